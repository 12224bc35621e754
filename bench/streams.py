"""Times streamed networks beside ONNX Runtime on the whole clip, and beside tract's pulsed mode."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import tract
from tract.transform import Pulse

from bench.cases import Array, Case
from bench.generative.comparison import session
from bench.report import duration, markdown, times
from bench.timing import best_time
from tools.project import INGOT

# Blocks beside the one in case.json.
OTHER_BLOCKS = {"wavenet": [16]}


@dataclass
class Stream:
    case: Case
    dimension: str
    axis: int
    block: int

    @property
    def clip(self) -> Array:
        return self.case.tensors("input")[0]


def streams_in(folder: Path) -> list[Stream]:
    streams = []
    for file in sorted(folder.glob("*/case.json")):
        description = json.loads(file.read_text())
        dimension, _, block = description["stream"].partition("=")
        case = Case(file.parent.name, "streams", file.parent)
        blocks = [int(block), *OTHER_BLOCKS.get(case.name, [])]
        streams += [Stream(case, dimension, description["axis"], each) for each in blocks]
    return streams


def whole_clip_time(stream: Stream) -> float:
    """A block's share of ONNX Runtime's run."""
    peer, clip = session(stream.case.model, 1), stream.clip
    whole = best_time(partial(peer.run, None, {peer.get_inputs()[0].name: clip}))
    return float(whole * stream.block / clip.shape[stream.axis])


def pulsed_time(stream: Stream) -> float | None:
    """Without the cost of a call from Python. Nothing if tract cannot stream the network."""
    block = np.ascontiguousarray(stream.clip.take(range(stream.block), stream.axis))
    shape = [stream.dimension if axis == stream.axis else str(extent) for axis, extent in enumerate(block.shape)]
    try:
        source = tract.onnx().load(stream.case.model)
        source.set_input_fact(0, ",".join([*shape, "f32"]))
        source.set_output_fact(0, None)
        model = source.into_model()
        model.transform(Pulse(stream.block, symbol=stream.dimension))
        state = model.into_runnable().spawn_state()
        return best_time(partial(state.run, [block])) - call_time(block)
    except tract.TractError:
        return None


def call_time(block: Array) -> float:
    port = partial(onnx.helper.make_tensor_value_info, elem_type=onnx.TensorProto.FLOAT, shape=block.shape)
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["x"], ["y"])], "g", [port("x")], [port("y")])
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(onnx.helper.make_model(graph), file.name)
        source = tract.onnx().load(file.name)
    return best_time(partial(source.into_model().into_runnable().spawn_state().run, [block]))


def row(stream: Stream, compiler: list[str]) -> list[str]:
    options = [str(stream.case.folder), f"--stream={stream.dimension}={stream.block}", *compiler]
    subprocess.run([INGOT, "verify", *options], check=True)
    report = json.loads(subprocess.check_output([INGOT, "bench", *options, "--json", "--seconds=2"]))
    ours, whole, pulsed = report["median_block_seconds"], whole_clip_time(stream), pulsed_time(stream)
    return [
        *(stream.case.name, str(stream.block), str(report["outputs"][0]["delay"])),
        *(duration(ours), duration(report["worst_block_seconds"])),
        *(duration(whole), times(whole / ours)),
        *((duration(pulsed), times(pulsed / ours)) if pulsed else ("refuses", "")),
    ]


def table(folder: Path, compiler: list[str]) -> str:
    heading = ["", "Block", "Delay", "ingot", "Worst block", "ONNX Runtime", "vs", "tract", "vs"]
    return markdown([heading, *(row(stream, compiler) for stream in streams_in(folder))])

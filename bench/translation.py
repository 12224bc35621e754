"""Measures how the translator's time and memory grow with a graph's nodes and with its weights."""

import argparse
import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

INGOT = Path(__file__).resolve().parent.parent / "build" / "bin" / "ingot"
TURNS = 10
Block = Callable[[int], str]

# Each is the text of block i, which reads t{i}, writes t{i + 1}, and may use the weight w{i}.
BLOCKS: dict[str, Block] = {
    "elementwise chain": lambda i: f"a{i} = Mul(t{i}, w{i})  t{i + 1} = Tanh(a{i})",
    "residual products": lambda i: (
        f"a{i} = MatMul(t{i}, w{i})  b{i} = Relu(a{i})  c{i} = Add(b{i}, t{i})  t{i + 1} = Softmax(c{i})"
    ),
    "convolutions": lambda i: f"a{i} = Conv(t{i}, w{i})  t{i + 1} = Relu(a{i})",
    "views": lambda i: f"a{i} = Transpose<perm = [0, 2, 3, 1]>(t{i})  t{i + 1} = Concat<axis = 1>(a{i})",
    "branches of one input": lambda i: f"a{i} = MatMul(t0, w{i})  t{i + 1} = Add(t{i}, a{i})",
}


def finish(statements: list[str], shape: str, blocks: int) -> onnx.ModelProto:
    graph = f"g (float[{shape}] t0) => (float[{shape}] t{blocks}) {{ {'  '.join(statements)} }}"
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {graph}')


def many_nodes(block: Block, nodes: int) -> onnx.ModelProto:
    blocks = nodes // (block(0).count(")  ") + 1)
    model = finish([block(i) for i in range(blocks)], "1, 4, 4, 4", blocks)
    random = np.random.default_rng(0)
    shape = (4, 4, 1, 1) if "Conv" in block(0) else (4, 4)
    for i in range(blocks):
        model.graph.initializer.append(numpy_helper.from_array(random.random(shape, np.float32), f"w{i}"))
    return model


def large_weights(folder: Path, layers: int = 16, width: int = 4096) -> onnx.ModelProto:
    model = finish([f"a{i} = MatMul(t{i}, w{i})  t{i + 1} = Relu(a{i})" for i in range(layers)], f"1, {width}", layers)
    random = np.random.default_rng(0)
    with (folder / "weights.bin").open("wb") as file:
        for i in range(layers):
            weight = model.graph.initializer.add(name=f"w{i}", data_type=TensorProto.FLOAT, dims=[width, width])
            weight.data_location = TensorProto.EXTERNAL
            weight.external_data.add(key="location", value="weights.bin")
            weight.external_data.add(key="offset", value=str(file.tell()))
            random.random((width, width), np.float32).tofile(file)
    return model


def children_seconds() -> float:
    """To the microsecond, where `time` truncates to hundredths."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def translate(model: onnx.ModelProto, folder: Path) -> tuple[float, float]:
    """The processor time in seconds, and the peak memory in MB."""
    path, record = folder / "net.onnx", folder / "usage"
    path.write_bytes(model.SerializeToString())
    # Through `time`, since a direct child would start with this process's peak memory.
    command: list[str | Path] = ["time", "-o", record, "-f", "%M", INGOT, "compile", path, "-o", folder]
    start = children_seconds()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return children_seconds() - start, float(record.read_text()) * 1.024 / 1000


def best_of_turns(models: list[onnx.ModelProto], folder: Path) -> list[tuple[float, float]]:
    """In turns, so that a slow spell of the machine falls on all of them."""
    turns = [[translate(model, folder) for model in models] for _ in range(TURNS)]
    return [min(results) for results in zip(*turns, strict=True)]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print("| Graph | 2,000 nodes | 20,000 nodes | Time | Memory |\n|---|---|---|---|---|")
        for name, block in BLOCKS.items():
            small, large = best_of_turns([many_nodes(block, nodes) for nodes in (2_000, 20_000)], folder)
            figures = " | ".join(f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in (small, large))
            print(
                f"| {name} | {figures} | {large[0] / small[0]:.1f} times | {large[1] / small[1]:.1f} times |",
                flush=True,
            )
        seconds, megabytes = translate(large_weights(folder), folder)
        print(f"\n1,074 MB of external weights: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()

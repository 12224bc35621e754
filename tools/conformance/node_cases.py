"""Writes ONNX's node tests to files. Its package holds only the code that makes them."""

import json
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import onnx
from onnx import numpy_helper
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests

# Two units in the last place, which the suite's own runner allows.
BFLOAT16_RTOL = 2**-6


def computes_in_bfloat16(graph: onnx.GraphProto) -> bool:
    return all(
        port.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for port in (*graph.input[:1], *graph.output)
    )


def serialized(value: Any, port: onnx.ValueInfoProto) -> bytes:
    message: onnx.SequenceProto | onnx.OptionalProto | onnx.TensorProto
    if port.type.HasField("sequence_type"):
        message = numpy_helper.from_list(value)
    elif port.type.HasField("optional_type"):
        message = numpy_helper.from_optional(value)
    else:
        message = value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(value)
    return bytes(message.SerializeToString())


def write_case(case: TestCase, folder: Path) -> None:
    assert case.model and case.data_sets
    folder.mkdir(parents=True)
    onnx.save(case.model, folder / "model.onnx")
    graph = case.model.graph
    rtol = max(case.rtol, BFLOAT16_RTOL) if computes_in_bfloat16(graph) else case.rtol
    (folder / "data.json").write_text(json.dumps({"rtol": rtol, "atol": case.atol}))
    for number, (inputs, outputs) in enumerate(case.data_sets):
        data = folder / f"test_data_set_{number}"
        data.mkdir()
        for stem, values, ports in (("input", inputs, graph.input), ("output", outputs, graph.output)):
            for index, value in enumerate(values):
                (data / f"{stem}_{index}.pb").write_bytes(serialized(value, ports[index]))


def node_folder() -> Path:
    """Holds a folder for each case. They are written on first use, and kept with the package."""
    folder = Path(sys.prefix, f"onnx-{onnx.__version__}-node-tests")
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=sys.prefix) as scratch, warnings.catch_warnings(action="ignore"):
            for case in load_model_tests(kind="node"):
                write_case(case, Path(scratch, "node", case.name))
            Path(scratch, "node").rename(folder)
    return folder

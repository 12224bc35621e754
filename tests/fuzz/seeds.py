"""Fills a folder with small models for the fuzzer `importer` or `tflite` to start from."""

import sys
from pathlib import Path

import onnx
from differential import grow
from test_tflite_operators import CASES
from tflite_models import serialized

LARGEST = 8000


def onnx_models():
    for seed in range(400):
        g, outputs = grow(seed)
        yield g.case(outputs).model.SerializeToString()
    # These reach the operators that the random graphs lack.
    for path in sorted((Path(onnx.__file__).parent / "backend" / "test" / "data").glob("*/*/model.onnx")):
        yield path.read_bytes()


def tflite_models():
    return (serialized(*case.graphs) for case in CASES.values())


if __name__ == "__main__":
    for number, contents in enumerate(tflite_models() if sys.argv[1] == "tflite" else onnx_models()):
        if len(contents) <= LARGEST:
            Path(sys.argv[2], f"seed_{number}").write_bytes(contents)

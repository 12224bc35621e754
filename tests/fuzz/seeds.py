"""Fills a folder with small models for the importer's fuzzer to start from."""

import sys
from pathlib import Path

import onnx
from differential import grow

LARGEST = 8000


def models():
    for seed in range(400):
        g, outputs = grow(seed)
        yield g.case(outputs).model.SerializeToString()
    # These reach the operators that the random graphs lack.
    for path in sorted((Path(onnx.__file__).parent / "backend" / "test" / "data").glob("*/*/model.onnx")):
        yield path.read_bytes()


if __name__ == "__main__":
    for number, contents in enumerate(models()):
        if len(contents) <= LARGEST:
            Path(sys.argv[1], f"seed_{number}").write_bytes(contents)

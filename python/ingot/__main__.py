"""The `ingot` command of an installed wheel."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from ingot._command import program


def main() -> None:
    # `verify` compares with ONNX Runtime, whose wheel has the library.
    if (runtime := find_spec("onnxruntime")) and runtime.origin:
        for library in Path(runtime.origin).parent.glob("capi/libonnxruntime.so*"):
            os.environ.setdefault("INGOT_ONNXRUNTIME", str(library))
    os.execv(program(), ["ingot", *sys.argv[1:]])


if __name__ == "__main__":
    main()

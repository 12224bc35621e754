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
    chosen = program()
    # $INGOT may lead back here, by any path or wrapper. The second time round, the wheel's own translator runs.
    os.environ.pop("INGOT", None)
    try:
        os.execvp(chosen, ["ingot", *sys.argv[1:]])
    except OSError as error:
        print(f"error: cannot run {chosen}: {error.strerror}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()

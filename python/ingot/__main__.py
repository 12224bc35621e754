"""The `ingot` command of an installed wheel."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from ingot._command import program


def main() -> None:
    # `verify` compares with ONNX Runtime, whose wheel has the library.
    if (runtime := find_spec("onnxruntime")) and runtime.origin:
        patterns = {"win32": "onnxruntime.dll", "darwin": "libonnxruntime.*dylib"}
        for library in Path(runtime.origin).with_name("capi").glob(patterns.get(sys.platform, "libonnxruntime.so*")):
            os.environ.setdefault("INGOT_ONNXRUNTIME", str(library))
    chosen = program()
    # $INGOT may lead back here, by any path or wrapper. The second time round, the wheel's own translator runs.
    os.environ.pop("INGOT", None)
    try:
        # Windows cannot replace a process: its exec would return to the shell at once.
        if sys.platform == "win32":
            sys.exit(subprocess.call([chosen, *sys.argv[1:]]))
        os.execvp(chosen, ["ingot", *sys.argv[1:]])
    except OSError as error:
        print(f"error: cannot run {chosen}: {error.strerror}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()

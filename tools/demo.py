"""./dev demo"""

import os
import shlex
import subprocess
import time
from pathlib import Path

from tools.environment import ROOT
from tools.project import BUILD, INGOT, build

DIGITS = Path("examples", "digits")


def show(*command: str | Path, stdin: Path | None = None) -> None:
    """Runs a command as if the user had typed it."""
    words = [str(word) for word in command]
    print(f"\n$ {shlex.join(words)}{f' < {stdin}' if stdin else ''}", flush=True)
    subprocess.run(words, cwd=ROOT, check=True, input=(ROOT / stdin).read_bytes() if stdin else None)


def classify_digits() -> None:
    build("ingot")
    folder = BUILD.relative_to(ROOT) / "demo"
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    includes = shlex.split(subprocess.check_output([INGOT, "config", "--cflags"], text=True))

    start = time.monotonic()
    show(INGOT.relative_to(ROOT), "compile", DIGITS / "digits.onnx", "-o", folder)
    show(
        *compiler,
        "-std=c++17",
        "-O2",
        "-I",
        folder,
        *includes,
        DIGITS / "main.cpp",
        "-o",
        folder / "digits",
    )
    seconds = time.monotonic() - start
    show(folder / "digits", stdin=DIGITS / "samples.txt")
    print(f"Translating and compiling took {seconds:.1f} s. The generated code is in {folder / 'digits.hpp'}.")

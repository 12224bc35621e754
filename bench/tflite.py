"""Times .tflite files beside LiteRT, which runs them with XNNPACK."""

import json
import subprocess
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from bench.report import duration, markdown, times
from bench.timing import best_time
from tools.project import INGOT

# The other files are either so small that the call from Python would count, or made for TFLite Micro alone.
NAMES = ("blazeface_float16", "mlperf_vww", "mlperf_resnet8", "mlperf_kws")


def litert_time(folder: Path) -> float:
    interpreter = Interpreter(str(folder / "model.tflite"), num_threads=1)
    interpreter.allocate_tensors()
    for index, port in enumerate(interpreter.get_input_details()):
        interpreter.set_tensor(port["index"], np.load(folder / f"input_{index}.npy")[0])
    return best_time(interpreter.invoke, 2)


def row(folder: Path, compiler: list[str]) -> list[str]:
    subprocess.run([INGOT, "verify", folder, *compiler], check=True)
    report = json.loads(subprocess.check_output([INGOT, "bench", folder, *compiler, "--json", "--seconds=2"]))
    ours, theirs = report["best_seconds"], litert_time(folder)
    return [folder.name, duration(ours), duration(theirs), times(theirs / ours)]


def table(folder: Path, compiler: list[str]) -> str:
    return markdown([["", "ingot", "LiteRT", "vs"], *(row(folder / name, compiler) for name in NAMES)])

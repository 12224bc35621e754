"""Quantises trained networks with no options, and measures their speed and their error on fresh inputs.

ONNX Runtime computes every error, also that of its own quantize_static on the same samples.
"""

import argparse
import json
import logging
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

from bench.quantization_inputs import SUBJECTS, Sample, draw

ROOT = Path(__file__).parent.parent
INGOT = os.environ.get("INGOT", str(ROOT / "build" / "bin" / "ingot"))
COLUMNS = (
    *("Model", "Layers in int8", "Error", "Error of `quantize_static`", "Float, ms", "Quantised, ms", "Gain"),
    *("Estimated gain", "Seconds to quantise", "Peak MB"),
)


def outputs_of(model: Path, samples: list[Sample]) -> list[NDArray[np.float64]]:
    """Unoptimised, since ONNX Runtime's integer kernels saturate on x86 without VNNI."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    runs = [session.run(None, sample) for sample in samples]
    return [np.array(output, np.float64) for output in zip(*runs, strict=True)]


def worst_error(model: Path, samples: list[Sample], expected: list[NDArray[np.float64]]) -> str:
    pairs = zip(outputs_of(model, samples), expected, strict=True)
    return f"{max(np.linalg.norm(actual - right) / np.linalg.norm(right) for actual, right in pairs):.1%}"


def quantize_with_onnx_runtime(model: onnx.ModelProto, samples: list[Sample], folder: Path) -> Path:
    """With a scale for each channel, after the preparation that its manual asks for."""

    class Reader:
        remaining = iter(samples)

        def get_next(self) -> Sample | None:
            return next(self.remaining, None)

    if any(not opset.domain and opset.version < 13 for opset in model.opset_import):
        model = onnx.version_converter.convert_version(model, 13)
        model.ir_version = max(model.ir_version, 7)
    onnx.save(model, folder / "converted.onnx")
    quantization.quant_pre_process(folder / "converted.onnx", folder / "prepared.onnx", skip_symbolic_shape=True)
    quantization.quantize_static(folder / "prepared.onnx", folder / "static.onnx", Reader(), per_channel=True)
    return folder / "static.onnx"


def quantize_with_ingot(folder: Path, flags: list[str]) -> tuple[dict[str, Any], float, float]:
    """The report, the seconds, and the megabytes of the largest process."""
    command = [INGOT, "quantize", "float.onnx", "--data", "samples.npz", "-o", "int8.onnx", "--json", *flags]
    started = time.monotonic()
    with (folder / "report.json").open("w") as report:
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=report).pid, 0)
    if status != 0:
        raise SystemExit(f"ingot could not quantise {folder.name}")
    return json.loads((folder / "report.json").read_text()), time.monotonic() - started, usage.ru_maxrss / 1000


def milliseconds(model: Path, flags: list[str]) -> float:
    command = [INGOT, "bench", model.name, "--data", "timed", "--json", *flags]
    result = subprocess.run(command, cwd=model.parent, check=True, stdout=subprocess.PIPE)
    model.with_suffix(".json").write_bytes(result.stdout)
    return 1000 * float(json.loads(result.stdout)["best_seconds"])


def measure(name: str, options: argparse.Namespace) -> list[str]:
    folder = options.output / name
    (folder / "timed").mkdir(parents=True, exist_ok=True)
    model = SUBJECTS[name].load(options.models / name)
    onnx.save(model, folder / "float.onnx")
    samples = draw(SUBJECTS[name], model, options.samples, seed=0)
    fresh = draw(SUBJECTS[name], model, options.fresh, seed=1)
    stacks: dict[str, Any] = {port: np.stack([sample[port] for sample in samples]) for port in samples[0]}
    np.savez(folder / "samples.npz", **stacks)
    for number, array in enumerate(fresh[0].values()):
        np.save(folder / "timed" / f"input_{number}.npy", array)

    flags = [f"--cxxflags={options.cxxflags}"]
    report, seconds, megabytes = quantize_with_ingot(folder, flags)
    expected = outputs_of(folder / "float.onnx", fresh)
    try:
        static_error = worst_error(quantize_with_onnx_runtime(model, samples, folder), fresh, expected)
    except Exception as error:  # It has no one kind of error.
        static_error = f"fails: {type(error).__name__}"
    speed = ["", "", "1", ""]
    if report["quantized"]:
        before, after = (milliseconds(folder / file, flags) for file in ("float.onnx", "int8.onnx"))
        speed = [f"{before:.3g}", f"{after:.3g}", f"{before / after:.2f}", f"{report['estimated_speedup']:.2f}"]
    layers = f"{sum(layer['type'] == 'int8' for layer in report['layers'])} of {len(report['layers'])}"
    own_error = worst_error(folder / "int8.onnx", fresh, expected)
    return [name, layers, own_error, static_error, *speed, f"{seconds:.0f}", f"{megabytes:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=SUBJECTS, metavar="NAME", help="the networks; all by default")
    parser.add_argument("--models", type=Path, default=os.environ.get("INGOT_MODELS", "."), help="the public models")
    parser.add_argument("--output", type=Path, default=ROOT / "build" / "quantization", help="where to leave the files")
    parser.add_argument("--samples", type=int, default=100, help="how many to quantise with")
    parser.add_argument("--fresh", type=int, default=50, help="how many others to measure the error on")
    parser.add_argument("--cxxflags", default="-O2 -march=native")
    options = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    logging.disable(logging.WARNING)
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for name in options.names or SUBJECTS:
        print("|", " | ".join(measure(name, options)), "|", flush=True)


if __name__ == "__main__":
    main()

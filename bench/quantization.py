"""Quantises trained networks with no options, and measures their speed and their error on fresh inputs.

ONNX Runtime computes every error, also that of its own quantize_static on the same samples.
"""

import argparse
import json
import os
import shlex
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from bench import builds, cases
from bench.quantization_inputs import SUBJECTS, Sample, draw
from bench.report import duration, markdown
from bench.timing import time_model
from tools.project import BUILD, INGOT

FOLDER = BUILD / "bench" / "quantization"
COLUMNS = ["Model", "Layers in int8", "Error", "Error of `quantize_static`", "Float", "Quantised", "Gain", "Quantising"]


def outputs_of(model: Path, samples: list[Sample]) -> list[NDArray[np.float64]]:
    return [np.array(output, np.float64) for output in zip(*cases.reference_outputs(model, samples), strict=True)]


def worst_error(model: Path, samples: list[Sample], expected: list[NDArray[np.float64]]) -> str:
    pairs = zip(outputs_of(model, samples), expected, strict=True)
    return f"{max(np.linalg.norm(actual - right) / np.linalg.norm(right) for actual, right in pairs):.1%}"


def quantize(before: cases.Case, after: cases.Case, samples: list[Sample], cxxflags: str) -> tuple[Any, builds.Cost]:
    data, report = before.folder / "samples.npz", after.folder / "report.json"
    stacks: dict[str, Any] = {port: np.stack([sample[port] for sample in samples]) for port in samples[0]}
    np.savez(data, **stacks)
    flags = [f"--data={data}", f"--output-file={after.model}", f"--cxxflags={cxxflags}", "--json"]
    cost = builds.measured("sh", "-c", 'exec "$@" > "$0"', report, INGOT, "quantize", before.model, *flags)
    return json.loads(report.read_text()), cost


def time_both(before: cases.Case, after: cases.Case, options: argparse.Namespace) -> list[str]:
    compiler = ["g++", *shlex.split(options.cxxflags)]
    libraries = {
        case.name: builds.build_ingot(case, builds.inspect(case, []), [], compiler, threaded=False)
        for case in (before, after)
    }
    seconds = time_model(before, libraries, [], 1, options.rounds).seconds
    return [*(duration(seconds[name]) for name in libraries), f"{seconds[before.name] / seconds[after.name]:.2f}"]


def measure(name: str, options: argparse.Namespace) -> list[str]:
    before, after = (cases.Case(each, "other", FOLDER / each) for each in (f"{name}_float", f"{name}_quantised"))
    for case in (before, after):
        (case.folder / "test_data_set_0").mkdir(parents=True, exist_ok=True)
    model = SUBJECTS[name].load(options.models / name)
    onnx.save(model, before.model)
    samples = draw(SUBJECTS[name], model, options.samples, seed=0)
    fresh = draw(SUBJECTS[name], model, options.fresh, seed=1)
    report, cost = quantize(before, after, samples, options.cxxflags)
    for case in (before, after):
        cases.store_tensors(case, fresh[0])

    expected = outputs_of(before.model, fresh)
    try:
        cases.quantize_static(model, samples, before.folder / "static.onnx")
        static_error = worst_error(before.folder / "static.onnx", fresh, expected)
    except Exception:  # It has no one kind of error.
        static_error = "fails"
    return [
        name,
        f"{sum(layer['type'] == 'int8' for layer in report['layers'])} of {len(report['layers'])}",
        worst_error(after.model, fresh, expected) if report["quantized"] else "",
        static_error,
        *(time_both(before, after, options) if report["quantized"] else ["", "unchanged", "1.00"]),
        f"{cost.seconds:.0f} s, {cost.bytes / 1e6:.0f} MB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(SUBJECTS)}; all by default")
    parser.add_argument("--models", type=Path, default=os.environ.get("INGOT_MODELS", "."), help="the public models")
    parser.add_argument("--samples", type=int, default=100, help="how many to quantise with")
    parser.add_argument("--fresh", type=int, default=50, help="how many others to measure the error on")
    parser.add_argument("--cxxflags", default="-O2 -march=native")
    parser.add_argument("--rounds", type=int, default=15, help="turns that each build gets")
    options = parser.parse_args()
    if unknown := set(options.names) - SUBJECTS.keys():
        parser.error(f"{unknown.pop()} is none of {', '.join(SUBJECTS)}")
    print(markdown([COLUMNS, *(measure(name, options) for name in options.names or SUBJECTS)]))


if __name__ == "__main__":
    main()

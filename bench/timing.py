"""Has bench_models time one model, and checks what each engine computed."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from bench.builds import Library
from bench.cases import Array, Case, tool_from
from tools.environment import ROOT
from tools.project import BUILD

PEERS = {
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "openvino_default": "OpenVINO, default precision",
    "mnn": "MNN",
    "emx": "emx-onnx-cgen",
}
STRING_BYTES = 128


@dataclass
class Timing:
    """By engine: the best time, or why there is none."""

    seconds: dict[str, float] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    # Those whose outputs miss the case's tolerance.
    inexact: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    peak_flops: float = 0


def as_bytes(array: Array) -> bytes:
    if array.dtype == object:
        return b"".join(str(word).encode().ljust(STRING_BYTES, b"\0") for word in array.flat)
    return array.tobytes()


def matches(written: bytes, expected: Array, atol: float | None) -> bool:
    """An output's buffer may be larger than its contents."""
    if expected.dtype == object:
        found = [written[i * STRING_BYTES : (i + 1) * STRING_BYTES].split(b"\0")[0] for i in range(expected.size)]
        return found == [str(word).encode() for word in expected.flat]
    if len(written) < expected.nbytes:
        return False
    actual = np.frombuffer(written, expected.dtype, expected.size).astype(np.float64)
    wanted = expected.ravel().astype(np.float64)
    if expected.dtype.kind != "f":
        return bool(np.allclose(actual, wanted, rtol=0, atol=atol or 0))
    atol = 1e-4 * min(1.0, np.abs(wanted[np.isfinite(wanted)]).max(initial=0)) if atol is None else atol
    return bool(np.allclose(actual, wanted, rtol=1e-3, atol=atol, equal_nan=True))


def is_exact(engine: str, case: Case, folder: Path) -> bool:
    outputs = zip(case.tensors("output"), case.absolute_tolerances(), strict=True)
    for index, (expected, atol) in enumerate(outputs):
        written = (folder / f"{engine}.{index}").read_bytes()
        # The strings and maps of a peer are not read back.
        if (written or engine not in PEERS) and not matches(written, expected, atol):
            return False
    return True


def describe_argument(parameter: dict[str, Any], folder: Path) -> dict[str, Any]:
    argument = {"bytes": parameter["bytes"], "executor": parameter["kind"] == "executor"}
    if parameter["kind"] == "input":
        argument["file"] = str(folder / f"input.{parameter['index']}")
    if parameter["kind"] == "output":
        argument["output"] = parameter["index"]
    return argument


def describe_runtime(name: str, folder: Path) -> dict[str, Any]:
    if name == "mnn":
        command = [tool_from(ROOT / "bench" / "mnn.txt", "python"), "-P", ROOT / "bench" / "mnn_worker.py", folder]
        return {"name": name, "command": list(map(str, command)), "outputs": str(folder / "output.")}
    if name == "onnxruntime":
        return {"name": name, "library": str(next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")))}
    return {"name": name}


def write_job(case: Case, libraries: dict[str, Library], runtimes: list[str], folder: Path, **settings: int) -> None:
    inputs = []
    for index, (name, array) in enumerate(case.inputs().items()):
        file = folder / f"input.{index}"
        file.write_bytes(as_bytes(array))
        element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        inputs.append({"name": name, "type": element, "shape": array.shape, "file": str(file)})
    engines: list[dict[str, Any]] = [
        {
            "name": name,
            "library": str(library.path),
            "arguments": [describe_argument(each, folder) for each in library.parameters],
        }
        for name, library in libraries.items()
    ]
    engines += [describe_runtime(name, folder) for name in runtimes]

    # Some files use one name for dimensions that differ.
    named = {(name, size) for _, _, name, size in case.open_dimensions() if name}
    dimensions = {name: size for name, size in named if sum(name == other for other, _ in named) == 1}
    job = {"model": str(case.model), "inputs": inputs, "outputs": case.ports[1], "dimensions": dimensions}
    (folder / "job.json").write_text(json.dumps({**job, "engines": engines, **settings}))


def time_model(case: Case, libraries: dict[str, Library], runtimes: list[str], threads: int, rounds: int) -> Timing:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_job(case, libraries, runtimes, folder, threads=threads, rounds=rounds)
        times = folder / "times.json"
        result = subprocess.run(
            [BUILD / "bench" / "bench_models", folder, f"--benchmark_out={times}"], capture_output=True, text=True
        )
        if result.returncode != 0:
            return time_apart(case, libraries, runtimes, threads, rounds, f"crashed: {result.stderr[-500:]}")

        timing = Timing(**json.loads((folder / "engines.json").read_text()))
        for batch in json.loads(times.read_text())["benchmarks"] if timing.versions else []:
            if batch["run_type"] == "iteration":
                engine, seconds = batch["name"].split("/")[0], batch["real_time"] * 1e-9
                timing.seconds[engine] = min(seconds, timing.seconds.get(engine, seconds))
        timing.inexact = [engine for engine in timing.seconds if not is_exact(engine, case, folder)]
        return timing


def time_apart(
    case: Case, libraries: dict[str, Library], runtimes: list[str], threads: int, rounds: int, crash: str
) -> Timing:
    """After a crash, finds the engines that crash alone, and times the others together."""
    engines = [*libraries, *runtimes]

    def time_only(chosen: list[str], turns: int) -> Timing:
        kept = {name: library for name, library in libraries.items() if name in chosen}
        return time_model(case, kept, [name for name in runtimes if name in chosen], threads, turns)

    errors = (
        {name: why for each in engines for name, why in time_only([each], 1).errors.items()} if len(engines) > 1 else {}
    )
    if not errors:
        return Timing(errors=dict.fromkeys(engines, crash))
    timing = time_only([name for name in engines if name not in errors], rounds)
    timing.errors |= errors
    return timing


def best_time(run: Callable[[], object], seconds: float = 0.5) -> float:
    best, end = float("inf"), time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        run()
        best = min(best, time.perf_counter() - start)
    return best

"""Times the public float models under node, beside a native build that is held to SSE2."""

import json
import subprocess
from pathlib import Path
from statistics import geometric_mean

from bench.cases import CLASSES
from bench.report import duration, markdown, times
from tools.platforms import webassembly
from tools.project import INGOT

SIMD = {"Scalar": "", "SIMD128": "-msimd128", "Relaxed": "-msimd128 -mrelaxed-simd"}


def seconds(folder: Path, options: list[str]) -> float:
    report = json.loads(subprocess.check_output([INGOT, "bench", folder, *options, "--json", "--seconds=0.5"]))
    return float(report["best_seconds"])


def table(folder: Path, compiler: list[str]) -> str:
    rows, gains, losses = [], [], []
    for case in sorted(folder.glob("*/case.json")):
        kind = json.loads(case.read_text())["class"]
        if kind not in CLASSES["float"]:
            continue
        native = seconds(case.parent, [*compiler[:1], "--cxxflags=-O2 -DINGOT_NO_DISPATCH"])
        scalar, vectors, relaxed = (seconds(case.parent, webassembly(flags).options()) for flags in SIMD.values())
        gains += [scalar / vectors] * (kind == "cnn")
        losses.append(vectors / native)
        cells = map(duration, (native, scalar, vectors, relaxed))
        rows.append([case.parent.name, *cells, times(scalar / vectors), times(vectors / native)])
    means = [
        "Geometric mean",
        "",
        "",
        "",
        "",
        f"{times(geometric_mean(gains))} for CNNs",
        times(geometric_mean(losses)),
    ]
    return markdown([["", "SSE2", *SIMD, "Scalar / SIMD128", "SIMD128 / SSE2"], *rows, means])

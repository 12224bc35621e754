"""Times engines in turns, and sets their times side by side."""

import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import onnxruntime

from bench.report import duration, markdown, times


@dataclass
class Comparison:
    task: str
    case: str
    threads: int
    # By engine, ours first.
    seconds: dict[str, float]
    # How many tokens that time is for, where the table is to show a rate.
    tokens: int = 0
    remark: str = ""

    def cell(self, engine: str) -> str:
        if engine not in self.seconds:
            return ""
        return f"{self.tokens / self.seconds[engine]:.0f}/s" if self.tokens else duration(self.seconds[engine])

    def ratio(self) -> float | None:
        ours, *peers = self.seconds.values()
        return min(peers) / ours if peers else None


def best_times(engines: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """A machine's speed drifts, so the engines take turns."""
    best = dict.fromkeys(engines, float("inf"))
    for _ in range(rounds):
        for name, run in engines.items():
            # The idle threads of the engine before go on polling for a while.
            time.sleep(0.2)
            start = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - start)
    print(", ".join(f"{name} {duration(seconds)}" for name, seconds in best.items()), file=sys.stderr, flush=True)
    return best


def session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def tables(comparisons: list[Comparison]) -> str:
    parts = []
    for task, group in groupby(comparisons, lambda comparison: comparison.task):
        rows = list(group)
        engines = list(dict.fromkeys(engine for row in rows for engine in row.seconds))
        cells = [[row.case, str(row.threads), *map(row.cell, engines), times(row.ratio())] for row in rows]
        remarks = "".join(f"\n{remark}\n" for remark in dict.fromkeys(row.remark for row in rows) if remark)
        parts.append(f"### {task}\n\n{markdown([['', 'Threads', *engines, 'vs best'], *cells])}{remarks}")
    return "\n".join(parts)

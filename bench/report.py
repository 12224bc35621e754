"""The results as tables in Markdown."""

import statistics
from dataclasses import dataclass, field
from itertools import groupby

from bench.builds import Cost
from bench.cases import TITLES
from bench.timing import PEERS, Timing


@dataclass
class Result:
    name: str
    group: str
    threads: int
    # Ours, the one that ratios refer to first.
    compilers: list[str]
    multiply_adds: int = 0
    costs: dict[str, Cost] = field(default_factory=dict)
    timing: Timing = field(default_factory=Timing)

    @property
    def ours(self) -> float | None:
        return None if self.compilers[0] in self.timing.inexact else self.timing.seconds.get(self.compilers[0])

    def ratio(self, *peers: str) -> float | None:
        """The fastest of these peers' times, or of all that keep the model's precision, over ours."""
        chosen = peers or PEERS.keys() - {"openvino_default"}
        theirs = [self.timing.seconds[peer] for peer in chosen if peer in self.timing.seconds]
        return min(theirs) / self.ours if theirs and self.ours else None

    def faults(self) -> list[str]:
        wrong = dict.fromkeys(self.timing.inexact, "its outputs miss the tolerance") | self.timing.errors
        return [f"{self.name} with {name}: {wrong[name].strip()}" for name in self.compilers if name in wrong]


def duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:#.3g}".rstrip(".") + f" {unit}"
    return f"{seconds:.2f} s"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}"


def mean_ratio(results: list[Result], *peers: str) -> float | None:
    ratios = [ratio for result in results if (ratio := result.ratio(*peers))]
    return statistics.geometric_mean(ratios) if ratios else None


def title(group: str, threads: int) -> str:
    return f"{TITLES.get(group, 'Other models')}, {'one thread' if threads == 1 else f'{threads} threads'}"


def sections(results: list[Result]) -> list[tuple[str, list[Result]]]:
    ordered = sorted(results, key=lambda result: (result.threads, [*TITLES, "other"].index(result.group)))
    return [(name, list(rows)) for name, rows in groupby(ordered, lambda result: title(result.group, result.threads))]


def time_cell(timing: Timing, engine: str) -> str:
    if engine not in timing.seconds:
        return "fails" if engine in timing.errors else ""
    return duration(timing.seconds[engine]) + ("*" if engine in timing.inexact else "")


def row(result: Result, engines: list[str], serial: Result | None) -> list[str]:
    timing, ours, cost = result.timing, result.ours, result.costs.get(result.compilers[0])
    cells = [result.name, *(time_cell(timing, engine) for engine in engines)]
    cells += [times(result.ratio("onnxruntime")), times(result.ratio())]
    cells.append(f"{2 * result.multiply_adds / ours / (timing.peak_flops * result.threads):.0%}" if ours else "")
    if result.threads > 1:
        return [*cells, times(serial.ours / ours if serial and serial.ours and ours else None)]
    return [*cells, f"{cost.seconds:.1f} s, {cost.bytes / 1e6:.0f} MB" if cost else ""]


def markdown(rows: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [
        [cells[0].ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))]
        for cells in [rows[0], rule, *rows[1:]]
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def table(results: list[Result], serial: dict[str, Result]) -> str:
    tried = {name for result in results for name in [*result.timing.seconds, *result.timing.errors]}
    engines = results[0].compilers + [peer for peer in PEERS if peer in tried]
    head = ["Model", *(PEERS.get(name, f"ingot, {name}") for name in engines), "vs ORT", "vs best", "Of peak"]
    head.append("Build" if results[0].threads == 1 else "Gain")
    rows = [row(result, engines, serial.get(result.name)) for result in results]
    means = [times(mean_ratio(results, "onnxruntime")), times(mean_ratio(results))]
    return markdown([head, *rows, *[["Geometric mean", *[""] * len(engines), *means, "", ""]] * (len(rows) > 1)])


def tables(results: list[Result]) -> str:
    serial = {result.name: result for result in results if result.threads == 1}
    parts = [f"### {name}\n\n{table(rows, serial)}" for name, rows in sections(results)]
    if any(result.timing.inexact for result in results):
        parts.append("A time marked * is that of outputs that miss the model's tolerance.\n")
    return "\n".join(parts)

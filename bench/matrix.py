"""Times ingot for each instruction set with each compiler, to find a build that takes a slow path."""

import platform
import shlex
import sys
from dataclasses import dataclass, field
from itertools import groupby, product
from typing import NamedTuple

from bench import builds
from bench.cases import TITLES, Case
from bench.report import markdown, time_cell
from bench.timing import Timing, time_model

COMPILERS = ("g++", "clang++")
# From the narrowest to the widest, with their flags. A plain build chooses at run time, and should match native.
INSTRUCTION_SETS = {
    "x86_64": {"SSE2": "-march=x86-64 -DINGOT_NO_DISPATCH", "v3": "-march=x86-64-v3"},
    "aarch64": {"NEON": "-march=armv8-a -DINGOT_NO_DISPATCH"},
}
WIDEST = {"native": "-march=native", "plain": ""}
MOST_BEHIND_OTHER_COMPILER = 1.15
# Two builds of the same code differ by this much, from where their loops and buffers lie.
MOST_BEHIND_NARROWER_SET = 1.05


class Cell(NamedTuple):
    compiler: str
    instruction_set: str

    def __str__(self) -> str:
        return f"{self.compiler} {self.instruction_set}"


def flags(seconds: dict[Cell, float]) -> dict[Cell, str]:
    """Why each slow cell is slow. A compiler's cells come in the order of their instruction sets."""
    found = {}
    for (index, cell), (other_index, other) in product(enumerate(seconds), repeat=2):
        ratio = seconds[cell] / seconds[other]
        is_narrower = other.compiler == cell.compiler and other_index < index
        is_same_set = other.instruction_set == cell.instruction_set
        if (is_narrower and ratio > MOST_BEHIND_NARROWER_SET) or (is_same_set and ratio > MOST_BEHIND_OTHER_COMPILER):
            found[cell] = f"takes {ratio:.2f} times as long as with {other}"
    return found


def instruction_sets() -> dict[str, str]:
    return INSTRUCTION_SETS.get(platform.machine(), {}) | WIDEST


def cells() -> list[Cell]:
    return [Cell(*pair) for pair in product(COMPILERS, instruction_sets())]


@dataclass
class Row:
    case: Case
    libraries: dict[str, builds.Library] = field(default_factory=dict)
    timing: Timing = field(default_factory=Timing)

    def flags(self) -> dict[Cell, str]:
        return flags({cell: self.timing.seconds[str(cell)] for cell in cells() if str(cell) in self.timing.seconds})

    def faults(self) -> list[str]:
        reasons = {str(cell): reason for cell, reason in self.flags().items()}
        reasons |= dict.fromkeys(self.timing.inexact, "misses the tolerance") | self.timing.errors
        return [f"{self.case.name} with {cell}: {reason.strip()}" for cell, reason in reasons.items()]

    def time(self, rounds: int) -> None:
        """A busy moment can flag a cell too, so a flagged row is timed again, for longer."""
        unbuilt = self.timing.errors
        for turns in (rounds, 4 * rounds):
            self.timing = time_model(self.case, self.libraries, [], 1, turns)
            if not self.flags():
                break
        self.timing.errors |= unbuilt
        print(" ".join(self.texts()), file=sys.stderr, flush=True)

    def texts(self) -> list[str]:
        flagged = self.flags()
        return [self.case.name, *(time_cell(self.timing, str(cell)) + " !" * (cell in flagged) for cell in cells())]


def build(case: Case, options: str, cxxflags: str) -> Row:
    row, words, report = Row(case), shlex.split(options), None
    for cell in cells():
        command = [cell.compiler, *shlex.split(f"{cxxflags} {instruction_sets()[cell.instruction_set]}")]
        try:
            report = report or builds.inspect(case, words)
            row.libraries[str(cell)] = builds.build_ingot(case, report, words, command, threaded=False)
        except builds.BuildError as error:
            row.timing.errors[str(cell)] = str(error)
    print(f"built {case.name}", file=sys.stderr, flush=True)
    return row


def tables(rows: list[Row]) -> str:
    head = ["Model", *map(str, cells())]
    return "\n".join(
        f"### {TITLES.get(group, 'Other models')}\n\n{markdown([head, *(row.texts() for row in members)])}"
        for group, members in groupby(rows, lambda row: row.case.group)
    )

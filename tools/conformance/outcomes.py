"""The file that records how each case ended."""

from dataclasses import dataclass, field

from tools.environment import ROOT

RECORD = ROOT / "tests" / "conformance" / "outcomes.tsv"


@dataclass(frozen=True)
class Outcome:
    """`verdict` is that of `ingot verify`; `bound` names the inputs that it had to make constant."""

    verdict: str
    bound: tuple[str, ...] = ()
    message: str = field(default="", compare=False)

    @property
    def passes(self) -> bool:
        return self.verdict == "pass"

    def is_worse_than(self, other: "Outcome") -> bool:
        return other.passes and not (self.passes and set(self.bound) <= set(other.bound))

    def __str__(self) -> str:
        return f"{self.verdict} with {', '.join(self.bound)} bound" if self.bound else self.verdict


def read() -> dict[str, Outcome]:
    rows = (line.split("\t") for line in RECORD.read_text().splitlines())
    return {name: Outcome(verdict, tuple(bound)) for name, verdict, *bound in rows}


def write(outcomes: dict[str, Outcome]) -> None:
    rows = ("\t".join((name, outcome.verdict, *outcome.bound)) for name, outcome in sorted(outcomes.items()))
    RECORD.write_text("".join(f"{row}\n" for row in rows))


def summary(outcomes: list[Outcome]) -> str:
    passed = [outcome for outcome in outcomes if outcome.passes]
    return f"{len(passed)} of {len(outcomes)} pass, {sum(1 for outcome in passed if outcome.bound)} with bound inputs"

"""Runs ONNX's backend tests through generated code, and fails if a case does worse than its record."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from tools.conformance import outcomes, page
from tools.conformance.element_types import RetypedCase, retyped_cases
from tools.conformance.outcomes import Outcome
from tools.conformance.suite import BackendCase, backend_cases
from tools.project import INGOT, JOBS

Case = BackendCase | RetypedCase


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev conformance", description=__doc__, epilog="Other options go to `ingot verify`, as --name=value."
    )
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="only cases like these: 'node/resize_*'")
    parser.add_argument("--full", action="store_true", help="add the light models and the element types")
    parser.add_argument("--failures", action="store_true", help="also say why the known failures fail")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--evaluate", action="store_true", help="use the translator's evaluator, and no compiler")
    mode.add_argument("--record", action="store_true", help="record the outcomes, and rewrite docs/operators.md")
    options, rest = parser.parse_known_args()
    # argparse takes an unknown option with a space in its value for a pattern.
    words = [*options.patterns, *rest]
    options.rest = [word for word in words if word.startswith("-")]
    options.patterns = [word for word in words if not word.startswith("-")]
    return options


def select_cases(patterns: list[str], full: bool) -> list[Case]:
    suite = list(backend_cases())
    cases: list[Case] = [*suite, *retyped_cases(suite)]
    if patterns:
        return [case for case in cases if any(fnmatch(case.name, pattern) for pattern in patterns)]
    return [case for case in cases if full or not case.name.startswith(("light/", "types/"))]


def verify(cases: Sequence[Case], options: list[str]) -> dict[str, Outcome]:
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases:
            Path(scratch, case.name).mkdir(parents=True)
            case.write(Path(scratch, case.name))
        command = [str(INGOT), "verify", "--json", "--against=evaluator", f"--jobs={JOBS}", "--timeout=300", *options]
        with subprocess.Popen([*command, *(case.name for case in cases)], cwd=scratch, stdout=subprocess.PIPE) as ingot:
            for verdict in map(json.loads, ingot.stdout or ()):
                results[verdict["case"]] = Outcome(verdict["outcome"], tuple(verdict["bound"]), verdict["message"])
                if sys.stderr.isatty():
                    print(f"{len(results)} of {len(cases)}", end="\r", file=sys.stderr)
    if len(results) != len(cases):
        sys.exit(f"ingot verify stopped after {len(results)} of {len(cases)} cases")
    return results


def main() -> None:
    options = parse_arguments()
    cases = select_cases(options.patterns, options.full)
    if not cases:
        sys.exit(f"no case matches; {outcomes.RECORD} lists them all")
    results = verify(cases, options.rest + ["--evaluate"] * options.evaluate)

    recorded = outcomes.read()
    before = {name: recorded.get(name, Outcome("unrecorded")) for name in results}
    worse = {name for name, outcome in results.items() if outcome.is_worse_than(before[name])}
    better = {name for name, outcome in results.items() if before[name] != outcome and outcome.passes} - worse
    for name, outcome in sorted(results.items()):
        if name in worse or (options.failures and not outcome.passes):
            print(f"{name}: {outcome}{' (was: ' + str(before[name]) + ')' if name in worse else ''}: {outcome.message}")
    print(f"{outcomes.summary(list(results.values()))}; {len(worse)} do worse than recorded, {len(better)} better")

    if options.record:
        current = {case.name for case in select_cases([], full=True)}
        kept = {name: outcome for name, outcome in (recorded | results).items() if name in current}
        outcomes.write(kept)
        page.write(kept)
    elif worse:
        sys.exit(1)


if __name__ == "__main__":
    main()

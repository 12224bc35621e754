"""Writes the tables of docs/operators.md."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import onnx

from tools.conformance.outcomes import Outcome
from tools.conformance.suite import backend_cases
from tools.environment import ROOT
from tools.project import INGOT

PAGE = ROOT / "docs" / "operators.md"
LIMITS = ROOT / "tests" / "conformance" / "limits.tsv"
MARKER = "<!-- `./dev conformance --record` writes the rest of this page. -->\n"

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
# Abbreviations, for where an operator has all types of a family.
FAMILIES = {
    "floats": ["float16", "bfloat16", "float", "double"],
    "integers": INTEGERS,
    "float8": ["float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz"],
    "complex": ["complex64", "complex128"],
}

Operator = tuple[str, str]


def table(heads: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (heads, ["---"] * len(heads), *rows))


def counts(outcomes: list[Outcome]) -> list[str]:
    """Cases, those that pass, and those of them that needed a bound input."""
    passed = [outcome for outcome in outcomes if outcome.passes]
    return [f"{count:,}" for count in (len(outcomes), len(passed), sum(1 for outcome in passed if outcome.bound))]


def first_opsets() -> dict[Operator, int]:
    listing = subprocess.run([INGOT, "config", "--operators"], check=True, capture_output=True, text=True).stdout
    return {(domain, name): int(opset) for domain, name, opset in map(str.split, listing.splitlines())}


def schemas_by_operator() -> dict[Operator, list[onnx.defs.OpSchema]]:
    schemas = defaultdict(list)
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda schema: schema.since_version):
        schemas[schema.domain or "ai.onnx", schema.name].append(schema)
    return schemas


def operators_in(model: Path) -> set[Operator]:
    return {(node.domain or "ai.onnx", node.op_type) for node in onnx.load(model).graph.node}


def is_supported(schema: onnx.defs.OpSchema, first: int | None) -> bool:
    """`first` is the opset of the operator's first rule, if it has any."""
    has_function = schema.has_function or schema.has_context_dependent_function  # type: ignore[attr-defined]
    return bool(has_function) or (first is not None and schema.since_version >= first)


def opsets_text(schemas: list[onnx.defs.OpSchema], first: int | None) -> str:
    if not schemas:
        return str(first)
    return ", ".join(str(schema.since_version) for schema in schemas if is_supported(schema, first)) or "none"


def abbreviated(types: list[str]) -> str:
    for family, members in FAMILIES.items():
        if set(members) <= set(types):
            types = [family, *(name for name in types if name not in members)]
    return ", ".join(types)


def types_text(operator: str, outcomes: dict[str, Outcome]) -> str:
    tried: dict[str, dict[str, bool]] = defaultdict(dict)
    for name, outcome in outcomes.items():
        # IsInf of a type without infinities shows nothing either way.
        if name.startswith(f"types/{operator}.") and outcome.verdict != "inconclusive":
            _, variable, element_type = name.split(".")
            tried[variable][element_type] = outcome.passes
    parts = []
    for variable, types in sorted(tried.items()):
        works = abbreviated(sorted(name for name in types if types[name])) or "none"
        fails = abbreviated(sorted(name for name in types if not types[name]))
        parts.append((f"{variable}: " if len(tried) > 1 else "") + works + (f"; **not** {fails}" if fails else ""))
    return "<br>".join(parts)


def totals(outcomes: dict[str, Outcome]) -> str:
    by_kind = defaultdict(list)
    for name, outcome in sorted(outcomes.items()):
        by_kind[name.partition("/")[0]].append(outcome)
    retyped = by_kind.pop("types", [])
    suite = [outcome for group in by_kind.values() for outcome in group]
    rows = [[kind, *counts(group)] for kind, group in by_kind.items()]
    rows += [["**ONNX's, in all**", *counts(suite)], ["ingot's own: element types", *counts(retyped)]]
    failing = [
        name for name, outcome in sorted(outcomes.items()) if not outcome.passes and not name.startswith("types/")
    ]
    listed = ", ".join(f"`{name}`" for name in failing)
    return table(["Suite", "Cases", "Pass", "Of those, bound"], rows) + f"\nThe backend cases that fail: {listed}.\n"


def operator_tables(outcomes: dict[str, Outcome]) -> str:
    cases = defaultdict(list)
    for case in backend_cases():
        if case.name in outcomes:
            for operator in operators_in(case.model):
                cases[operator].append(outcomes[case.name])
    schemas, firsts = schemas_by_operator(), first_opsets()
    limits = dict(line.split("\t") for line in LIMITS.read_text().splitlines())
    operators = sorted(schemas.keys() | firsts.keys())
    if unknown := limits.keys() - {name for _, name in operators}:
        sys.exit(f"{LIMITS} names operators that do not exist: {', '.join(sorted(unknown))}")

    rows = defaultdict(list)
    for operator in operators:
        domain, name = operator
        opsets = opsets_text(schemas.get(operator, []), firsts.get(operator))
        types = types_text(name, outcomes) if operator in schemas else ""
        rows[domain].append([name, opsets, types, *counts(cases[operator]), limits.get(name, "")])
    heads = ["Operator", "Opsets", "Types tested", "Cases", "Pass", "Bound", "Limits"]
    return "".join(f"\n## {domain}\n\n{table(heads, lines)}" for domain, lines in rows.items())


def write(outcomes: dict[str, Outcome]) -> None:
    introduction = PAGE.read_text().partition(MARKER)[0]
    PAGE.write_text(f"{introduction}{MARKER}\n## Results\n\n{totals(outcomes)}{operator_tables(outcomes)}")

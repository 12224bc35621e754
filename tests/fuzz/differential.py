"""Compares ONNX Runtime, the evaluator and generated code on seeded random graphs, and shrinks those that differ."""

import argparse
import platform
import shutil
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from choices import RECIPES, SIZES, between, chance, floats, pick
from growing_graph import SETS, GrowingGraph, Rejected
from layer_recipes import IMAGE_RECIPES, SEQUENCE_RECIPES
from support import verify, write_case

BATCH = 48
SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"
BASELINE, WIDER = ("x86-64", "x86-64-v3") if platform.machine() == "x86_64" else ("armv8-a", "native")


@dataclass(frozen=True)
class Build:
    name: str
    options: tuple


EVALUATED = [
    Build("evaluator, no passes", ("--evaluate", "--skip-pass", "all")),
    Build("evaluator", ("--evaluate",)),
    Build("evaluator, size", ("--evaluate", "--optimize", "size")),
]
COMPILED = [
    Build("native", ("--cxxflags", "-O2 -march=native")),
    Build("sanitized", ("--cxxflags", f"-O0 -march={BASELINE} {SANITIZERS}")),
    Build("scalar, size, sanitized", ("--optimize", "size", "--cxxflags", f"-O0 -DINGOT_SCALAR {SANITIZERS}")),
    Build("clang", ("--cxx", "clang++", "--cxxflags", f"-O0 -march={WIDER}")),
    Build("clang, size", ("--optimize", "size", "--cxx", "clang++", "--cxxflags", "-O0 -march=native")),
    Build("clang, no passes", ("--skip-pass", "all", "--cxx", "clang++", "--cxxflags", f"-O0 -march={WIDER}")),
]


def choose_kind(g):
    """The shape of the input, and the recipes to draw from."""
    if chance(g, 0.3):
        return [pick(g, [1, 1, 2]), pick(g, SIZES[2:]), between(g, 3, 30), between(g, 3, 30)], IMAGE_RECIPES
    if chance(g, 0.25):
        return [pick(g, [1, 1, 2, 3]), pick(g, SIZES), pick(g, [*SIZES, 48, 64, 100])], SEQUENCE_RECIPES
    rank = pick(g, [0, 1, 2, 2, 3, 3, 4, 4, 4, 4, 5])
    shape = [pick(g, SIZES[: len(SIZES) if rank < 4 or axis == 1 else 12]) for axis in range(rank)]
    if rank > 3:
        shape[0] = pick(g, [1, 1, 2])
    if rank and chance(g, 0.05):
        shape[between(g, 0, rank - 1)] = 0
    return shape, RECIPES


def add_input(g, shape):
    rank = len(shape)
    sizes, names = np.array([shape] * SETS, np.int64), {}
    for axis in range(rank):
        if chance(g, 0.15) and (axis != 1 or rank < 4):
            lowest, highest = between(g, 1, 4), max(shape[axis], between(g, 5, 9))
            sizes[:, axis] = highest, lowest, between(g, lowest, highest)
            names[axis] = g.name("n")
    g.input([floats(g, *each) for each in sizes], names)


def grow(seed):
    """A graph and its outputs: most of the tensors that nothing reads, and a few that something does."""
    g = GrowingGraph(seed)
    shape, recipes = choose_kind(g)
    add_input(g, shape)
    wanted = between(g, 2, 16)
    for _ in range(200):
        if len(g.nodes) >= wanted:
            break
        candidates = [tensor for tensor in g.tensors if tensor.dtype == np.float32]
        before = len(g.nodes), len(g.tensors)
        try:
            pick(g, recipes)(g, candidates[-1] if chance(g, 0.7) else pick(g, candidates))
        except Rejected:
            del g.nodes[before[0] :], g.tensors[before[1] :]
    read = {tensor for node in g.nodes for tensor in node.reads}
    return g, [tensor for tensor in g.tensors if chance(g, 0.08 if tensor in read else 0.9)] or g.tensors[-1:]


def faults(cases, build):
    """For each case, what is wrong with it, or None."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(index)) for index in range(len(cases))]
        for subject, folder in zip(cases, folders, strict=True):
            write_case(subject, folder)
        verdicts = verify(folders, "--jobs", 1, *build.options) if cases else []
    return [None if v["outcome"] == "pass" and not v["bound"] else f"{v['outcome']}: {v['message']}" for v in verdicts]


def shrink(g, outputs, build):
    """Ends the graph earlier and starts it later for as long as it still fails. Gives its outputs and cuts."""
    cuts = []
    while True:
        nodes, _ = g.part(outputs, cuts)
        inner = [tensor for node in nodes for tensor in node.outputs]
        options = [([tensor], cuts) for tensor in inner]
        options += [([t for t in outputs if t is not dropped], cuts) for dropped in outputs if len(outputs) > 1]
        options += [(outputs, [*cuts, *node.outputs]) for node in nodes if not set(node.outputs) & set(outputs)]

        def size(option):
            return len(g.part(*option)[0]), len(option[0])

        options = sorted((option for option in options if size(option) < size((outputs, cuts))), key=size)
        found = faults([g.case(*option) for option in options], build)
        failing = [option for option, fault in zip(options, found, strict=True) if fault]
        if not failing:
            return outputs, cuts
        outputs, cuts = failing[0]


def check(seeds, compiled):
    """Yields (seed, graph, outputs, build, fault) for the first build in which each graph fails."""
    graphs = {seed: grow(seed) for seed in seeds}
    for build in EVALUATED + compiled:
        found = faults([g.case(outputs) for g, outputs in graphs.values()], build)
        for seed, fault in zip(list(graphs), found, strict=True):
            if fault:
                yield seed, *graphs.pop(seed), build, fault


def report(failure, folder):
    seed, g, outputs, build, fault = failure
    smallest = shrink(g, outputs, build)
    fault = faults([g.case(*smallest)], build)[0] or fault
    subject = g.case(*smallest)
    shutil.rmtree(folder / str(seed), ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    write_case(subject, folder / str(seed))
    print(f"\nseed {seed}, {build.name}, in {folder / str(seed)}\n{fault[:1500]}\n{' '.join(subject.options)}")
    print("\n".join(line[:400] for line in onnx.printer.to_text(subject.model.graph).splitlines()), flush=True)


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz graphs", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument(
        "--builds", choices=["none", "one", "all"], default="one", help="compiled builds for each graph"
    )
    parser.add_argument("--failures", type=Path, default=Path("build/fuzz/graphs"), help="gets the shrunk cases")
    options = parser.parse_args()
    failures = done = 0
    seeds = range(options.first, options.first + options.count)
    with suppress(KeyboardInterrupt):
        for batch in (seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)):
            in_turn = [COMPILED[batch[0] // BATCH % len(COMPILED)]]
            for failure in check(batch, {"none": [], "one": in_turn, "all": COMPILED}[options.builds]):
                report(failure, options.failures)
                failures += 1
            done += len(batch)
            print(f"{done} graphs, {failures} failures", file=sys.stderr, flush=True)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()

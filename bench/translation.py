"""Measures how the time and memory of the translator, and of the C++ compiler, grow with a graph."""

import argparse
import resource
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto

from bench.large_graphs import SHAPES, model_of

INGOT = Path(__file__).resolve().parent.parent / "build" / "bin" / "ingot"
# The processor time in seconds, and the peak memory in MB.
Cost = tuple[float, float]


def large_weights(folder: Path, layers: int = 16, width: int = 4096) -> onnx.ModelProto:
    statements = [f"a{i} = MatMul(t{i}, w{i})  t{i + 1} = Relu(a{i})" for i in range(layers)]
    model = model_of(f"float[1, {width}] t0", f"float[1, {width}] t{layers}", statements)
    random = np.random.default_rng(0)
    with (folder / "weights.bin").open("wb") as file:
        for i in range(layers):
            weight = model.graph.initializer.add(name=f"w{i}", data_type=TensorProto.FLOAT, dims=[width, width])
            weight.data_location = TensorProto.EXTERNAL
            weight.external_data.add(key="location", value="weights.bin")
            weight.external_data.add(key="offset", value=str(file.tell()))
            random.random((width, width), np.float32).tofile(file)
    return model


def children_seconds() -> float:
    """To the microsecond, where `time` truncates to hundredths."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(folder: Path, *command: str | Path) -> Cost:
    record = folder / "usage"
    start = children_seconds()
    # Through `time`, since a direct child would start with this process's peak memory.
    subprocess.run(["time", "-o", record, "-f", "%M", *command], check=True, stdout=subprocess.DEVNULL, cwd=folder)
    return children_seconds() - start, float(record.read_text()) * 1.024 / 1000


def translate(folder: Path, model: onnx.ModelProto, *options: str) -> Cost:
    (folder / "net.onnx").write_bytes(model.SerializeToString())
    return cost_of(folder, INGOT, "compile", "net.onnx", "--quiet", *options)


def build(compiler: str, folder: Path, model: onnx.ModelProto, *options: str) -> Cost:
    translate(folder, model, "--c-api", *options)
    flags = shlex.split(subprocess.check_output([INGOT, "config", "--cflags"], text=True))
    return cost_of(folder, compiler, "-std=c++17", "-O2", "-march=native", *flags, "-c", "net.cpp")


def best_of_turns(jobs: list[Callable[[], Cost]], turns: int) -> list[Cost]:
    """In turns, so that a slow spell of the machine falls on all of them."""
    return [min(costs) for costs in zip(*([job() for job in jobs] for _ in range(turns)), strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"any of: {'; '.join(SHAPES)}")
    parser.add_argument("--compiler", help="measure this compiler on the generated code, in place of the translator")
    parser.add_argument("--nodes", type=int, nargs=2, default=[2_000, 20_000], help="the two sizes to compare")
    parser.add_argument("--turns", type=int, default=10, help="the runs of which the quickest counts")
    arguments = parser.parse_args()
    if unknown := set(arguments.shapes) - set(SHAPES):
        parser.error(f"there is no shape {unknown.pop()!r}")
    measure = partial(build, arguments.compiler) if arguments.compiler else translate
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print("| Graph | {:,} nodes | {:,} nodes | Time | Memory |\n|---|---|---|---|---|".format(*arguments.nodes))
        for name in arguments.shapes or SHAPES:
            shape = SHAPES[name]
            small, large = best_of_turns(
                [partial(measure, folder, shape.make(nodes), *shape.options) for nodes in arguments.nodes],
                arguments.turns,
            )
            figures = " | ".join(f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in (small, large))
            print(
                f"| {name} | {figures} | {large[0] / small[0]:.1f} times | {large[1] / small[1]:.1f} times |",
                flush=True,
            )
        if not arguments.shapes and not arguments.compiler:
            seconds, megabytes = translate(folder, large_weights(folder))
            print(f"\n1,074 MB of external weights: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()

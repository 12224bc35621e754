"""Times ingot beside other engines, checks every engine's outputs, and writes a table and a chart."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from bench import builds, cases, matrix, streams, tflite, webassembly
from bench.chart import chart
from bench.report import Result, tables, time_cell
from bench.timing import PEERS, Timing, time_model
from tools.environment import ROOT
from tools.project import BUILD, INGOT, JOBS, run

EXAMPLES = """examples:
  ./dev bench resnet18 mobilenet_v2
  ./dev bench large tiny --cxx g++,clang++
  ./dev bench large quantized --matrix
  ./dev bench chat transcribe speak --threads 1,2
  ./dev bench all --publish --build-only; ./dev bench all --publish"""
# The sets that --publish also times with clang++, and on two threads.
WITH_CLANG = ("large", "tiny", "minilm")
FLOAT_NETWORKS = ("large", "minilm")
# These have peers of their own, in bench/generative.
TASKS = ("chat", "transcribe", "speak")
# So have these, which time the public models, or those in folders of their names beside them.
TABLES = {"streams": streams.table, "tflite": tflite.table, "webassembly": webassembly.table}
RUNTIMES = ("onnxruntime", "openvino", "openvino_default", "mnn")
PAGE = ROOT / "docs" / "performance.md"

Libraries = dict[str, builds.Library]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__, epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    sets = ", ".join([*cases.TITLES, *TASKS, *TABLES])
    parser.add_argument(
        "models", nargs="*", default=["large", "tiny"], help=f"sets ({sets}, all), models or case folders"
    )
    parser.add_argument("--cxx", default="g++", help="compilers, with commas; ratios are for the first (default: g++)")
    parser.add_argument("--cxxflags", help="default: -O2 -march=native, or -O2 with --matrix")
    parser.add_argument("--options", default="", help="for the translator, as --options='--optimize size'")
    parser.add_argument("--threads", default="1", help="thread counts, with commas")
    parser.add_argument(
        "--peers", help=f"some of {','.join(RUNTIMES)}; by default the last two run only float networks"
    )
    parser.add_argument("--emx", action="store_true", help="add emx-onnx-cgen, on one thread")
    parser.add_argument(
        "--matrix", action="store_true", help="time no peer, but each instruction set with g++ and clang++"
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns that each engine gets (default: %(default)s)")
    parser.add_argument("--build-only", action="store_true", help="fill the cache of builds, and time nothing")
    parser.add_argument(
        "--publish",
        action="store_true",
        help="add clang++ and two threads for the networks, and write the figures of docs/performance.md",
    )
    arguments = parser.parse_args()
    if arguments.matrix and (arguments.cxx, arguments.threads, arguments.emx) != ("g++", "1", False):
        parser.error("--matrix times g++ and clang++ on one thread, so leave out --cxx, --threads and --emx")
    if arguments.cxxflags is None:
        arguments.cxxflags = "-O2" if arguments.matrix else "-O2 -march=native"
    arguments.cxx = list(matrix.COMPILERS) if arguments.matrix else arguments.cxx.split(",")
    if missing := [compiler for compiler in arguments.cxx if "/" in compiler or not shutil.which(compiler)]:
        parser.error(f"--cxx: there is no program {missing[0]} on the PATH")
    if unknown := set((arguments.peers or "").split(",")) - {"", *RUNTIMES}:
        parser.error(f"--peers: {unknown.pop()} is none of {', '.join(RUNTIMES)}")
    return arguments


def runtimes_for(case: cases.Case, peers: str | None) -> list[str]:
    if peers is not None:
        return [peer for peer in peers.split(",") if peer]
    return list(RUNTIMES if case.group in FLOAT_NETWORKS else RUNTIMES[:2])


def prepare(case: cases.Case, arguments: argparse.Namespace) -> list[tuple[Result, Libraries]]:
    counts = {int(count) for count in arguments.threads.split(",")}
    counts |= {2} if arguments.publish and case.group in FLOAT_NETWORKS else set()
    plans: list[tuple[Result, Libraries]] = []
    options, report = shlex.split(arguments.options), None
    for threads in sorted(counts):
        adds_clang = arguments.publish and threads == 1 and case.group in WITH_CLANG
        compilers = list(dict.fromkeys(arguments.cxx + ["clang++"] * adds_clang))
        result, libraries = Result(case.name, case.group, threads, compilers), {}
        for engine in compilers + ["emx"] * (arguments.emx and threads == 1):
            try:
                report = report or builds.inspect(case, options)
                result.multiply_adds = report["multiply_adds"]
                if engine == "emx":
                    libraries[engine] = builds.build_emx(case, report)
                else:
                    compiler = [engine, *shlex.split(arguments.cxxflags)]
                    libraries[engine] = builds.build_ingot(case, report, options, compiler, threads > 1)
                result.costs[engine] = libraries[engine].cost
            except builds.BuildError as error:
                result.timing.errors[engine] = str(error)
        plans.append((result, libraries))
    print(f"built {case.name}", file=sys.stderr, flush=True)
    return plans


def processor_name() -> str:
    processor = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    machine: str = processor.get("model name", os.uname().machine)
    if "cpu family" in processor:
        machine += f" (family {processor['cpu family']}, model {processor['model']})"
    return machine


def setting(timings: list[Timing], compilers: Iterable[str], arguments: argparse.Namespace) -> str:
    """The hardware, the versions and the command."""
    peak = max(timing.peak_flops for timing in timings) / 1e9
    versions = {PEERS[name]: number for timing in timings for name, number in timing.versions.items() if number}
    versions.pop(PEERS["openvino_default"], None)
    for compiler in dict.fromkeys(compilers):
        banner = subprocess.check_output([compiler, "--version"], text=True)
        versions[compiler] = re.findall(r"\d+\.\d+\.\d+", banner)[0]
    tools = ", ".join(f"{name} {number}" for name, number in versions.items())
    return (
        f"{processor_name()}, {os.cpu_count()} cores, each with a measured float32 peak of {peak:.0f} GFLOP/s.\n"
        f"{tools}; `{arguments.cxxflags}`.\nCommand: `./dev bench {shlex.join(sys.argv[1:])}`\n"
    )


def publish(marker: str, text: str) -> None:
    between = re.compile(f"(?<=<!-- {marker} -->\n).*(?=<!-- end of {marker} -->)", re.DOTALL)
    PAGE.write_text(between.sub(lambda _: text, PAGE.read_text()))


def write_reports(results: list[Result], arguments: argparse.Namespace) -> None:
    compilers = (name for result in results for name in result.compilers)
    text = f"{setting([result.timing for result in results], compilers, arguments)}\n{tables(results)}"
    folder = BUILD / "bench"
    (folder / "results.md").write_text(text)
    (folder / "results.svg").write_text(chart(results))
    (folder / "results.json").write_text(json.dumps([asdict(result) for result in results], indent=1))
    print(f"\n{text}\nThe table and the chart are in {folder}: results.md, results.svg and results.json")
    if arguments.publish:
        publish("figures", f"![Ratios by model](performance.svg)\n\n{text}")
        PAGE.with_suffix(".svg").write_text(chart(results))


def compare_with_peers(selected: list[cases.Case], arguments: argparse.Namespace) -> list[str]:
    """Returns the faults."""
    if arguments.emx:
        builds.emx_generator()
    with ThreadPoolExecutor(JOBS) as pool:
        plans = list(pool.map(lambda case: prepare(case, arguments), selected))
    results = [result for plan in plans for result, _ in plan]

    if not arguments.build_only:
        for case, plan in zip(selected, plans, strict=True):
            for result, libraries in plan:
                unbuilt = result.timing.errors
                result.timing = time_model(
                    case, libraries, runtimes_for(case, arguments.peers), result.threads, arguments.rounds
                )
                result.timing.errors |= unbuilt
                cells = (f"{name} {time_cell(result.timing, name)}" for name in result.timing.seconds)
                print(f"{case.name}: {', '.join(cells)}", file=sys.stderr, flush=True)
        write_reports(results, arguments)
    return [fault for result in results for fault in result.faults()]


def compare_builds(selected: list[cases.Case], arguments: argparse.Namespace) -> list[str]:
    """Returns the faults, flagged cells among them."""
    with ThreadPoolExecutor(JOBS) as pool:
        rows = list(pool.map(lambda case: matrix.build(case, arguments.options, arguments.cxxflags), selected))

    if not arguments.build_only:
        for row in rows:
            row.time(arguments.rounds)
        text = f"{setting([row.timing for row in rows], arguments.cxx, arguments)}\n{matrix.tables(rows)}"
        print(f"\n{text}")
        if arguments.publish:
            publish("matrix", text)
    return [fault for row in rows for fault in row.faults()]


def compare_tasks(tasks: list[str], arguments: argparse.Namespace) -> None:
    python = cases.tool_from(ROOT / "bench" / "generative.txt", "python")
    results = BUILD / "bench" / "generative.md"
    os.environ |= {"INGOT": str(INGOT), "PYTHONPATH": f"{ROOT}:{ROOT / 'python'}", "CXX": arguments.cxx[0]}
    options = [f"--threads={arguments.threads}", f"--rounds={arguments.rounds}", f"--output={results}"]
    run(python, "-P", "-m", "bench.generative", *tasks, *options)
    show("generative", results.read_text(), arguments)


def compare_folder(name: str, arguments: argparse.Namespace) -> None:
    if "INGOT_MODELS" not in os.environ:
        raise SystemExit(f"set INGOT_MODELS to the folder of the public models, beside which the folder {name} lies")
    compiler = [f"--cxx={arguments.cxx[0]}", f"--cxxflags={arguments.cxxflags}"]
    models = Path(os.environ["INGOT_MODELS"])
    show(name, TABLES[name](models if name == "webassembly" else models.parent / name, compiler), arguments)


def show(marker: str, figures: str, arguments: argparse.Namespace) -> None:
    text = f"{processor_name()}.\nCommand: `./dev bench {shlex.join(sys.argv[1:])}`\n\n{figures}"
    print(f"\n{text}")
    if arguments.publish:
        publish(marker, text)


def main() -> None:
    arguments = parse_arguments()
    if tasks := [word for word in arguments.models if word in TASKS]:
        compare_tasks(tasks, arguments)
    for name in sorted(TABLES.keys() & arguments.models):
        compare_folder(name, arguments)
    if not (models := [word for word in arguments.models if word not in (*TASKS, *TABLES)]):
        return
    compare = compare_builds if arguments.matrix else compare_with_peers
    if faults := compare(cases.select(models), arguments):
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()

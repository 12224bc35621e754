"""Times ingot beside ONNX Runtime and OpenVINO, checks every engine's outputs, and writes a table and a chart."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from bench import builds, cases
from bench.chart import chart
from bench.report import Result, tables, time_cell
from bench.timing import PEERS, time_model
from tools.environment import ROOT
from tools.project import BUILD, JOBS

EXAMPLES = """examples:
  ./dev bench resnet18 mobilenet_v2
  ./dev bench large tiny --cxx g++,clang++
  ./dev bench all --publish --build-only; ./dev bench all --publish"""
# The sets that --publish also times with clang++, and on two threads.
WITH_CLANG = ("large", "tiny", "minilm")
THREADED = ("large", "minilm")
FIGURES = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)

Libraries = dict[str, builds.Library]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__, epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    sets = ", ".join(cases.TITLES)
    parser.add_argument(
        "models", nargs="*", default=["large", "tiny"], help=f"sets ({sets}, all), models or case folders"
    )
    parser.add_argument("--cxx", default="g++", help="compilers, with commas; ratios are for the first (default: g++)")
    parser.add_argument("--cxxflags", default="-O2 -march=native", help="default: %(default)s")
    parser.add_argument("--options", default="", help="for the translator, as --options='--optimize size'")
    parser.add_argument("--threads", default="1", help="thread counts, with commas")
    parser.add_argument("--peers", default="onnxruntime,openvino", help="default: %(default)s")
    parser.add_argument("--emx", action="store_true", help="add emx-onnx-cgen, on one thread")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each engine gets (default: %(default)s)")
    parser.add_argument("--build-only", action="store_true", help="fill the cache of builds, and time nothing")
    parser.add_argument(
        "--publish",
        action="store_true",
        help="add clang++ and two threads for the networks, and write the figures of docs/performance.md",
    )
    arguments = parser.parse_args()
    arguments.cxx = arguments.cxx.split(",")
    arguments.peers = [peer for peer in arguments.peers.split(",") if peer]
    if missing := [compiler for compiler in arguments.cxx if "/" in compiler or not shutil.which(compiler)]:
        parser.error(f"--cxx: there is no program {missing[0]} on the PATH")
    if unknown := set(arguments.peers) - {"onnxruntime", "openvino"}:
        parser.error(f"--peers: {unknown.pop()} is neither onnxruntime nor openvino")
    return arguments


def prepare(case: cases.Case, arguments: argparse.Namespace) -> list[tuple[Result, Libraries]]:
    counts = {int(count) for count in arguments.threads.split(",")}
    counts |= {2} if arguments.publish and case.group in THREADED else set()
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


def setting(results: list[Result], arguments: argparse.Namespace) -> str:
    """The hardware, the versions and the command."""
    processor = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    machine = processor.get("model name", os.uname().machine)
    if "cpu family" in processor:
        machine += f" (family {processor['cpu family']}, model {processor['model']})"
    peak = max(result.timing.peak_flops for result in results) / 1e9
    versions = {PEERS[name]: number for each in results for name, number in each.timing.versions.items() if number}
    for compiler in dict.fromkeys(name for result in results for name in result.compilers):
        banner = subprocess.check_output([compiler, "--version"], text=True)
        versions[compiler] = re.findall(r"\d+\.\d+\.\d+", banner)[0]
    tools = ", ".join(f"{name} {number}" for name, number in versions.items())
    return (
        f"{machine}, {os.cpu_count()} cores, each with a measured float32 peak of {peak:.0f} GFLOP/s.\n"
        f"{tools}; `{arguments.cxxflags}`.\nCommand: `./dev bench {shlex.join(sys.argv[1:])}`\n"
    )


def write_reports(results: list[Result], arguments: argparse.Namespace) -> None:
    text = f"{setting(results, arguments)}\n{tables(results)}"
    folder = BUILD / "bench"
    (folder / "results.md").write_text(text)
    (folder / "results.svg").write_text(chart(results))
    (folder / "results.json").write_text(json.dumps([asdict(result) for result in results], indent=1))
    print(f"\n{text}\nThe table and the chart are in {folder}: results.md, results.svg and results.json")
    if arguments.publish:
        page = ROOT / "docs" / "performance.md"
        page.write_text(FIGURES.sub(lambda _: f"![Ratios by model](performance.svg)\n\n{text}", page.read_text()))
        page.with_suffix(".svg").write_text(chart(results))


def main() -> None:
    arguments = parse_arguments()
    selected = cases.select(arguments.models)
    if arguments.emx:
        builds.emx_generator()
    with ThreadPoolExecutor(JOBS) as pool:
        plans = list(pool.map(lambda case: prepare(case, arguments), selected))
    results = [result for plan in plans for result, _ in plan]

    if not arguments.build_only:
        for case, plan in zip(selected, plans, strict=True):
            for result, libraries in plan:
                unbuilt = result.timing.errors
                result.timing = time_model(case, libraries, arguments.peers, result.threads, arguments.rounds)
                result.timing.errors |= unbuilt
                cells = (f"{name} {time_cell(result.timing, name)}" for name in result.timing.seconds)
                print(f"{case.name}: {', '.join(cells)}", file=sys.stderr, flush=True)
        write_reports(results, arguments)
    if faults := [fault for result in results for fault in result.faults()]:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()

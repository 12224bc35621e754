"""./dev fuzz"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from tools.environment import ROOT, install_libraries
from tools.project import BUILD, ENVIRONMENT, JOBS, TOOLS, build, install_python_tools, run
from tools.tidy import host_flags

FUZZ = BUILD / "fuzz"
COMPILERS = ENVIRONMENT / "fuzz"
SANITIZERS = "-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
# A model may ask for as much folding as the limits allow, and the sanitizers slow that down many times.
RESOURCES = ["-timeout=120", "-rss_limit_mb=8000"]


def run_script(name: str, *arguments: str | Path) -> None:
    install_python_tools()
    command = [TOOLS / "python", ROOT / "tests" / "fuzz" / name, *arguments]
    modules = f"{ROOT / 'tests' / 'e2e'}:{ROOT / 'python'}"
    subprocess.run(command, cwd=ROOT, env={**os.environ, "PYTHONPATH": modules}, check=True)


def build_fuzzer(name: str) -> Path:
    install_libraries(ENVIRONMENT)
    install_libraries(COMPILERS, ROOT / "tools" / "fuzz-environment.yml")
    tree = FUZZ / "tree"
    if not (tree / "build.ninja").exists():
        compiler = f"-DCMAKE_CXX_COMPILER={COMPILERS / 'bin' / 'clang++-22'}"
        # Otherwise clang reaches the C++ library through the link /lib, where Ninja misses it and rebuilds everything.
        flags = f"-DCMAKE_CXX_FLAGS={' '.join(host_flags())} --gcc-toolchain=/usr -gline-tables-only {SANITIZERS}"
        run(TOOLS / "cmake", "--preset", "dev", "-B", tree, "--log-level=WARNING", compiler, flags)
    run(TOOLS / "cmake", "--build", tree, "--parallel", str(JOBS), "--target", f"fuzz_{name}")
    return tree / "tests" / "fuzz" / f"fuzz_{name}"


def run_fuzzer(name: str, minutes: float, arguments: list[str]) -> None:
    program, corpus = build_fuzzer(name), FUZZ / f"{name}_corpus"
    if not corpus.exists():
        corpus.mkdir()
        if name != "weight_file":
            run_script("seeds.py", name, corpus)
    limits = ["-max_len=16384", *RESOURCES, f"-max_total_time={round(minutes * 60)}"]
    run(program, corpus, f"-artifact_prefix={FUZZ}/{name}_", "-print_final_stats=1", *limits, *arguments)


def run_damaged_nodes(arguments: list[str]) -> None:
    program = build_fuzzer("importer")
    with tempfile.TemporaryDirectory() as models:
        run_script("damaged_nodes.py", models)
        run(program, models, "-runs=0", f"-artifact_prefix={FUZZ}/damaged_", *RESOURCES, *arguments)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="./dev fuzz", epilog="Other options go to tests/fuzz/differential.py, or to libFuzzer."
    )
    targets = ["graphs", "damaged_nodes", "importer", "tflite", "weight_file"]
    parser.add_argument("target", nargs="?", choices=targets, help="all in turn without one")
    parser.add_argument("--minutes", type=float, default=20, help="for each libFuzzer program")
    options, rest = parser.parse_known_args(arguments)
    for target in [options.target] if options.target else targets:
        if target == "graphs":
            build("ingot")
            run_script("differential.py", *rest)
        elif target == "damaged_nodes":
            run_damaged_nodes(rest)
        else:
            run_fuzzer(target, options.minutes, rest)

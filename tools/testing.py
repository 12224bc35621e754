"""./dev test"""

from pathlib import Path

from tools.environment import ROOT
from tools.platforms import web_tools
from tools.project import BUILD, JOBS, TOOLS, build, conformance_python, install_python_tools, run

# These tests need the newest onnx.
CONFORMANCE_TESTS = ROOT / "tests" / "conformance"


def run_pytest(*arguments: str) -> None:
    install_python_tools()
    # Once, since pytest's workers would install them at the same time.
    web_tools()
    run(TOOLS / "python", "-m", "pytest", *arguments)


def run_conformance(*arguments: str) -> None:
    run(conformance_python(), "-m", "tools.conformance", *arguments)


def run_conformance_tests(*arguments: str) -> None:
    run(conformance_python(), "-m", "pytest", *arguments)


def test_everything(full: bool) -> None:
    build("ingot", "full_tests" if full else "quick_tests")
    run(TOOLS / "ctest", "--preset", "dev", "--parallel", str(JOBS), *(["-C", "Full"] if full else []))
    # A file's models are built together, so they stay with one worker.
    run_pytest(
        "--numprocesses",
        str(JOBS),
        "--dist",
        "loadfile",
        f"--ignore={CONFORMANCE_TESTS}",
        *(["--full"] if full else []),
    )
    run_conformance_tests(str(CONFORMANCE_TESTS))
    run_conformance(*(["--full"] if full else []))


def test_file(file: Path, variants: list[str], arguments: list[str]) -> None:
    """Builds only what one test file needs, and passes `arguments` on to Catch2 or pytest."""
    if file.suffix != ".cpp":
        build("ingot")
        runner = run_conformance_tests if file.resolve().is_relative_to(CONFORMANCE_TESTS) else run_pytest
        runner(str(file.absolute()), *arguments)
        return
    if not file.exists():
        raise SystemExit(f"dev: there is no file {file}")
    if file.resolve().parent == ROOT / "tests" / "kernels":
        targets = [f"test_{file.stem}_{variant}" for variant in variants]
    else:
        targets = [f"test_{file.resolve().parent.name}_{file.stem}"]
    build(*targets)
    for target in targets:
        run(BUILD / "tests" / target, *arguments)

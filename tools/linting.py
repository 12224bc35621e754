"""./dev lint and ./dev format"""

import subprocess
from pathlib import Path

from tools.environment import ROOT, install_libraries
from tools.project import TOOLS, install_python_tools, run
from tools.tidy import LINTERS, clang_tidy

CLANG_FORMAT = LINTERS / "bin" / "clang-format-14"
C_FAMILY = ("*.c", "*.h", "*.cpp", "*.hpp")
PYTHON = ("*.py", "dev")


def install_linters() -> None:
    install_python_tools()
    install_libraries(LINTERS, ROOT / "tools" / "lint-environment.yml")


def source_files(paths: list[Path], patterns: tuple[str, ...]) -> list[Path]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    listing = subprocess.check_output([*command, *(path.resolve() for path in paths)], cwd=ROOT, text=True)
    files = (ROOT / name for name in listing.split("\0"))
    return [file for file in files if file.is_file() and any(file.match(pattern) for pattern in patterns)]


def succeeds(tool: Path, options: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([tool, *options, *files], cwd=ROOT).returncode == 0


def check(paths: list[Path]) -> None:
    install_linters()
    c_family, python = source_files(paths, C_FAMILY), source_files(paths, PYTHON)
    typed = [file for file in python if not file.is_relative_to(ROOT / "tests")]
    outcomes = {
        "clang-format": succeeds(CLANG_FORMAT, ["--dry-run", "--Werror"], c_family),
        "ruff format": succeeds(TOOLS / "ruff", ["format", "--check"], python),
        "ruff": succeeds(TOOLS / "ruff", ["check"], python),
        "mypy": succeeds(TOOLS / "mypy", [], typed),
        "clang-tidy": clang_tidy([file for file in c_family if file.suffix in (".c", ".cpp")]),
    }
    if failed := [tool for tool, passed in outcomes.items() if not passed]:
        raise SystemExit(f"dev: {', '.join(failed)} found faults")
    print(f"{len(c_family) + len(python)} files are clean")


def reformat(paths: list[Path]) -> None:
    install_linters()
    if c_family := source_files(paths, C_FAMILY):
        run(CLANG_FORMAT, "-i", *c_family)
    if python := source_files(paths, PYTHON):
        run(TOOLS / "ruff", "check", "--select", "I", "--fix", "--quiet", *python)
        run(TOOLS / "ruff", "format", *python)

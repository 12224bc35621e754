"""./dev lint and ./dev format"""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.environment import ROOT, install_libraries
from tools.project import BUILD, ENVIRONMENT, JOBS, TOOLS, build, install_python_tools, run

LINTERS = ENVIRONMENT / "lint"
CLANG_FORMAT = LINTERS / "bin" / "clang-format-14"
CLANG_TIDY = LINTERS / "bin" / "clang-tidy"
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


def write_compile_commands(folder: Path) -> None:
    """Copies the build's commands, one for each file and without GCC's precompiled headers, which clang cannot read."""
    commands: dict[Path, dict[str, str]] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        entry["command"] = re.sub(r"-include \S*cmake_pch\.hxx", "", entry["command"])
        # Of a kernel test's builds, take one with vectors.
        if Path(entry["file"]) not in commands or re.search(r"_(avx2|neon)\.dir", entry["command"]):
            commands[Path(entry["file"])] = entry
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(commands.values())))


def clang_tidy(files: list[Path]) -> bool:
    """Checks the sources, and with them the headers that they include."""
    build("generated_headers")
    database = BUILD / "lint"
    write_compile_commands(database)
    # Left alone, conda's clang looks for conda's own C++ library.
    target = subprocess.check_output(["c++", "-dumpmachine"], text=True).strip()
    options = [f"--extra-arg={flag}" for flag in (f"--target={target}", "--sysroot=/", "-Wno-everything")]

    def passes(file: Path) -> bool:
        result = subprocess.run([CLANG_TIDY, "--quiet", "-p", database, *options, file], capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(JOBS) as pool:
        return all(list(pool.map(passes, files)))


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

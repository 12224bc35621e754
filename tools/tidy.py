"""Runs clang-tidy over precompiled library headers, which otherwise take most of its time."""

import hashlib
import json
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tools.environment import ROOT
from tools.project import BUILD, ENVIRONMENT, JOBS, build

LINTERS = ENVIRONMENT / "lint"
STANDARD_HEADERS = (
    "algorithm array charconv chrono cmath cstdint cstring filesystem functional map memory numeric optional "
    "random set span stdexcept string unordered_map unordered_set variant vector"
)
# A file that includes any header of one of these libraries gets these precompiled.
LIBRARY_HEADERS = {
    "catch2": "catch2/catch_template_test_macros.hpp catch2/catch_test_macros.hpp",
    "onnx": "onnx/onnx_pb.h",
    "immintrin.h": "immintrin.h",
    "xtensor": "xtensor/containers/xadapt.hpp xtensor/containers/xarray.hpp xtensor/containers/xtensor.hpp "
    "xtensor/generators/xrandom.hpp xtensor/misc/xmanipulation.hpp xtensor/views/xview.hpp",
}


@dataclass(frozen=True)
class Prelude:
    """What a precompiled header depends on."""

    flags: tuple[str, ...]
    headers: tuple[str, ...]


@cache
def host_flags() -> tuple[str, ...]:
    """Left alone, conda's clang looks for conda's own C++ library."""
    target = subprocess.check_output(["c++", "-dumpmachine"], text=True).strip()
    return (f"--target={target}", "--sysroot=/", "-Wno-everything")


def flags_by_file() -> dict[Path, list[str]]:
    """The flags of the build that affect what a file means."""
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        command = (
            entry["command"].replace("-isystem ", "-isystem").replace(str(ENVIRONMENT), str(ENVIRONMENT.resolve()))
        )
        # Of a kernel test's builds, take one with vectors.
        if Path(entry["file"]) not in flags or re.search(r"_(avx2|neon)\.dir", command):
            kept = ("-std", "-march", "-D", "-I", "-isystem")
            flags[Path(entry["file"])] = [word for word in shlex.split(command) if word.startswith(kept)]
    return flags


def unity_sources(compiled: Iterable[Path]) -> dict[Path, list[Path]]:
    """The sources that each of CMake's unity units includes."""
    return {unit: [Path(name) for _, name in includes(unit)] for unit in compiled if unit.parent.name == "Unity"}


def merge_into_units(files: list[Path], units: dict[Path, list[Path]]) -> list[Path]:
    """Puts a unit in the place of its sources where all of them are wanted, so that their headers are read once."""
    whole = [unit for unit, sources in units.items() if set(sources) <= set(files)]
    covered = {source for unit in whole for source in units[unit]}
    return whole + [file for file in files if file not in covered]


def nearest_flags(file: Path, known: dict[Path, list[str]]) -> list[str]:
    """A file that this machine's build leaves out is read like its nearest neighbour."""
    if file in known:
        return known[file]
    return next(known[other] for folder in file.parents for other in known if other.is_relative_to(folder))


@cache
def includes(file: Path) -> list[tuple[str, str]]:
    return re.findall(r'^#include ([<"])(.+)[>"]', file.read_text(errors="replace"), re.MULTILINE)


def libraries_of(source: Path, folders: list[Path]) -> set[str]:
    libraries: set[str] = set()
    files = [source]
    for file in files:
        for bracket, name in includes(file):
            if bracket == "<":
                libraries.add(name.split("/")[0])
            else:
                candidates = (folder / name for folder in [file.parent, *folders])
                files += [path for path in candidates if path.exists() and path not in files]
    return libraries & LIBRARY_HEADERS.keys()


def prelude_of(source: Path, flags: list[str]) -> Prelude:
    folders = [Path(flag.removeprefix("-I")) for flag in flags if flag.startswith("-I")]
    libraries = sorted(libraries_of(source, folders))
    headers = " ".join([STANDARD_HEADERS, *(LIBRARY_HEADERS[library] for library in libraries)])
    return Prelude(tuple(flag for flag in flags if not flag.startswith(("-I", "-DINGOT"))), tuple(headers.split()))


def precompile(prelude: Prelude) -> Path:
    compiler = subprocess.check_output(["c++", "--version"], text=True)
    key = hashlib.sha256(f"{prelude}{compiler}{(ROOT / 'environment.yml').read_text()}".encode()).hexdigest()[:16]
    header = LINTERS.resolve() / "precompiled" / f"{key}.hpp"
    compiled = header.with_suffix(".pch")
    if not compiled.exists():
        header.parent.mkdir(exist_ok=True)
        header.write_text("".join(f"#include <{name}>\n" for name in prelude.headers))
        options = ["-xc++-header", "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
        with tempfile.TemporaryDirectory(dir=header.parent) as scratch:
            draft = Path(scratch, "draft.pch")
            clang = LINTERS / "bin" / "clang++-22"
            subprocess.run([clang, *host_flags(), *prelude.flags, *options, header, "-o", draft], check=True)
            draft.rename(compiled)
    return compiled


def passes(file: Path, flags: list[str]) -> bool:
    command = [LINTERS / "bin" / "clang-tidy", "--quiet", file, "--", *host_flags(), *flags]
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def clang_tidy(files: list[Path]) -> bool:
    """Checks the sources, and with them the headers that they include."""
    if not files:
        return True
    uses_generated_code = any(file.is_relative_to(ROOT / "examples") for file in files)
    build("generated_headers" if uses_generated_code else "build.ninja")
    known = flags_by_file()
    units = unity_sources(known)
    known |= {source: known[unit] for unit, sources in units.items() for source in sources}
    files = merge_into_units(files, units)
    flags = {file: nearest_flags(file, known) for file in files}
    preludes = {file: prelude_of(file, flags[file]) for file in files if file.suffix != ".c"}
    distinct = list(set(preludes.values()))

    with ThreadPoolExecutor(JOBS) as pool:
        compiled = dict(zip(distinct, pool.map(precompile, distinct), strict=True))

        def check(file: Path) -> bool:
            if file in preludes:
                return passes(file, [*flags[file], "-include-pch", str(compiled[preludes[file]])])
            return passes(file, [flag for flag in flags[file] if not flag.startswith("-std=")])

        return all(list(pool.map(check, files)))

"""Builds each model as a shared library for bench_models, and again only once something that went into it changes."""

import hashlib
import json
import shlex
import subprocess
import sys
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bench.cases import Case, tool_from
from tools.environment import ROOT
from tools.project import BUILD, INGOT

FOLDER = BUILD / "bench" / "libraries"
LIBRARY_FLAGS = ("-shared", "-fPIC", "-fvisibility=hidden")
EXPORT = '__attribute__((visibility("default"))) int bench_entry(void* const* arguments)'
# A child's peak of memory starts at that of its parent, so a small process stands in between.
MEASURE = """import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)"""


class BuildError(Exception):
    pass


@dataclass
class Cost:
    """Processor time, which other work on the machine hardly changes, and the peak of resident memory."""

    seconds: float
    bytes: int


@dataclass
class Library:
    path: Path
    # The parameters of its function, as `ingot inspect --json` lists them.
    parameters: list[dict[str, Any]]
    cost: Cost


def measured(*command: str | Path) -> Cost:
    result = subprocess.run([sys.executable, "-I", "-S", "-c", MEASURE, *command], capture_output=True, text=True)
    if result.returncode != 0:
        raise BuildError(result.stderr[:2000])
    seconds, kibibytes = result.stdout.split()[-2:]
    return Cost(float(seconds), int(kibibytes) * 1024)


def digest(files: list[str]) -> str:
    contents = (Path(file).read_bytes() if Path(file).exists() else b"" for file in files)
    return hashlib.sha256(b"".join(hashlib.sha256(each).digest() for each in contents)).hexdigest()


def compile_if_changed(command: list[str], sources: list[Path], library: Path) -> Cost:
    """`sources` are what the compiler does not list among the dependencies."""
    record, dependencies = library.with_suffix(".json"), library.with_suffix(".d")
    if record.exists() and library.exists():
        earlier = json.loads(record.read_text())
        if earlier["command"] == command and earlier["digest"] == digest(earlier["files"]):
            return Cost(**earlier["cost"])
    record.unlink(missing_ok=True)
    cost = measured(*command, *LIBRARY_FLAGS, "-MMD", "-MF", dependencies, "-o", library)
    files = shlex.split(dependencies.read_text().replace("\\\n", " "))[1:] + [str(source) for source in sources]
    record.write_text(json.dumps({"command": command, "files": files, "digest": digest(files), "cost": asdict(cost)}))
    return cost


@cache
def include_flags() -> list[str]:
    return shlex.split(subprocess.check_output([INGOT, "config", "--cflags"], text=True))


def shape_options(case: Case) -> list[str]:
    return [f"--shape={name}={'x'.join(map(str, array.shape))}" for name, array in case.inputs().items()]


def inspect(case: Case, options: list[str]) -> dict[str, Any]:
    command = [str(INGOT), "inspect", str(case.model), "--json", *shape_options(case), *options]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise BuildError(result.stderr)
    report: dict[str, Any] = json.loads(result.stdout)
    return report


def build_ingot(case: Case, report: dict[str, Any], options: list[str], compiler: list[str], threaded: bool) -> Library:
    """The cost is that of translating and compiling."""
    folder = FOLDER / case.name / ("threaded" if threaded else "serial")
    for stale in folder.glob("net*"):
        stale.unlink()
    api = "--c-executor" if threaded else "--c-api"
    translation = measured(
        INGOT, "compile", case.model, "-o", folder, "--name=net", api, *shape_options(case), *options
    )
    generated = sorted(folder.glob("net*"))
    sources = [file for file in generated if file.suffix == ".cpp"]
    if any(file.stem.endswith("_baseline") for file in sources):
        raise BuildError("--portable needs a translation unit for each build; time it with `ingot bench`")
    includes = "".join(f'#include "{file.name}"\n' for file in sources)
    call = f"ingot::harness::entry<{'net_run_on' if threaded else 'net_run'}>(arguments)"
    entry = folder / "entry.cpp"
    entry.write_text(f'{includes}#include "ingot/harness/entry.hpp"\nextern "C" {EXPORT} {{ return {call}; }}\n')

    path = folder / f"lib{hashlib.sha256(str(compiler).encode()).hexdigest()[:8]}.so"
    command = [*compiler, "-std=c++17", "-I", str(folder), *include_flags(), str(entry)]
    compilation = compile_if_changed(command, generated, path)
    cost = Cost(translation.seconds + compilation.seconds, max(translation.bytes, compilation.bytes))
    return Library(path, [{"kind": "executor", "bytes": 0}] * threaded + report["c_parameters"], cost)


def emx_generator() -> Path:
    return tool_from(ROOT / "bench" / "emx.txt", "emx-onnx-cgen")


def build_emx(case: Case, report: dict[str, Any]) -> Library:
    folder = FOLDER / case.name / "emx"
    folder.mkdir(parents=True, exist_ok=True)
    source = folder / "net.c"
    if not source.exists() or source.stat().st_mtime < case.model.stat().st_mtime:
        sizes = [f"--input-dim={name}:{axis}={size}" for name, axis, _, size in case.open_dimensions()]
        measured(emx_generator(), "compile", case.model, source, "--model-name", "net", *sizes)
    parameters = [parameter for parameter in report["c_parameters"] if parameter["kind"] in ("input", "output")]
    arguments = ", ".join(f"arguments[{index}]" for index in range(len(parameters)))
    entry = folder / "entry.c"
    entry.write_text(
        f'#include "net.c"\n{EXPORT} {{\n  static int loaded;\n'
        f"  if (!loaded && !(loaded = net_load({json.dumps(str(folder / 'net.bin'))}))) return 1;\n"
        f"  net({arguments});\n  return 0;\n}}\n"
    )
    path = folder / "libnet.so"
    return Library(path, parameters, compile_if_changed(["gcc", "-O3", "-march=native", str(entry), "-lm"], [], path))

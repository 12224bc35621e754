"""Generated code for Windows, macOS and WebAssembly: libraries, and weights that two source files embed."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import ziglang
from support import cflags, execute, parse, random, translate
from test_embedded_weights import PROGRAM, WIDTH, generate, table

from tools import platforms
from tools.platforms import WINE

windows = pytest.mark.skipif(not shutil.which("wine"), reason="needs the tools of ./dev platforms")
STRICT = ["-std=c++17", "-Wall", "-Wextra", "-Werror"]
FORMS = ["text", pytest.param("binary", marks=pytest.mark.full)]
CLANG = "clang++ --target=x86_64-w64-mingw32"


def two_sources(folder, form):
    generate(folder / "generated", form)
    (folder / "other.cpp").write_text(PROGRAM.replace("int main", "void other").replace("return 1", "return"))
    return [*STRICT, "-O1", *cflags(), "-I", folder / "generated", "main.cpp", "other.cpp"]


def assert_prints_the_table(form, *command, **options):
    np.testing.assert_array_equal(np.float32(execute(*command, **options).stdout.split()), table(form, 1)[-1])


def mingw(compiler):
    """Clang does not find the libraries of Debian's MinGW by itself."""
    libraries = Path(execute(platforms.MINGW, "-print-libgcc-file-name").stdout).parent
    return [*compiler.split(), "-static", "-pthread", f"-L{libraries}"]


@windows
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("compiler", [platforms.MINGW, pytest.param(CLANG, marks=pytest.mark.full)])
def test_a_windows_program_holds_the_weights_once(compiler, form, tmp_path):
    execute(*mingw(compiler), *two_sources(tmp_path, form), "-s", "-o", "a.exe", cwd=tmp_path)
    assert_prints_the_table(form, *WINE, tmp_path / "a.exe")
    assert (tmp_path / "a.exe").stat().st_size < 1.5 * table(form, 1).nbytes


CALLER = """#include <stdio.h>
#include "net.h"
int main(void) {
  static _Alignas(64) char workspace[NET_WORKSPACE_BYTES + 1];
  const int64_t last = -1;
  float y[NET_Y_COUNT];
  if (net_run(workspace, &last, y) != INGOT_OK) return 1;
  for (int i = 0; i < NET_Y_COUNT; ++i) printf("%.9g ", y[i]);
}"""


@windows
@pytest.mark.parametrize("compiler", [pytest.param(platforms.MINGW, marks=pytest.mark.full), CLANG])
def test_a_dll(compiler, tmp_path):
    generate(tmp_path / "generated", "text", "--c-api")
    execute(*mingw(compiler), *STRICT, "-O2", *cflags(), "-shared", "generated/net.cpp", "-o", "net.dll", cwd=tmp_path)
    (tmp_path / "caller.c").write_text(CALLER)
    execute("x86_64-w64-mingw32-gcc-posix", "-Igenerated", "caller.c", "net.dll", "-o", "a.exe", cwd=tmp_path)
    assert_prints_the_table("text", *WINE, tmp_path / "a.exe")


@windows
@pytest.mark.parametrize("form", FORMS)
def test_the_weights_link_as_they_would_with_msvc(form, tmp_path):
    """Clang and LLD take the place of Microsoft's tools, with no C library. The program gives a weight's byte."""
    generate(tmp_path / "generated", form, "--weights", "source")
    source = (tmp_path / "generated" / "net_weights.cpp").read_text()
    [address] = set(re.findall(r"net_weights_\w+_address", source))
    offset = table(form, 1).nbytes - 4 * (WIDTH - 77)
    start = f'extern "C" int start() {{ return static_cast<const unsigned char*>({address}())[{offset}]; }}'
    (tmp_path / "generated" / "start.cpp").write_text(f'#include "net_weights.cpp"\n{start}')
    (tmp_path / "math.h").touch()
    tools = platforms.web_tools()
    flags = ["--target=x86_64-pc-windows-msvc", "-ffreestanding", "-I.", *STRICT, *cflags()]
    execute(tools / "clang++", *flags, "-c", tmp_path / "generated" / "start.cpp", cwd=tmp_path)
    execute(tools / "lld-link", "/entry:start", "/subsystem:console", "start.o", cwd=tmp_path)
    execute(*WINE, tmp_path / "start.exe", status=77)
    assert ((tmp_path / "start.o").stat().st_size < 100_000) == (form == "binary")


@pytest.mark.parametrize("flags", ["-DINGOT_SCALAR", "-march=x86-64-v3"])
def test_weights_without_zeros_and_a_compiler_without_gnu_extensions(flags, tmp_path):
    values = np.tile(np.float32(np.pi) * np.arange(1, WIDTH + 1, dtype=np.float32), (1200, 1))
    values.view(np.uint8)[600:] |= 1
    values.view(np.uint8)[:600, ::2] = 0x80
    translate(parse(f"g (int64[1] i) => (float[1, {WIDTH}] y) {{ y = Gather(t, i) }}", t=values), tmp_path)
    rows = (tmp_path / "net.hpp.weights").read_text()
    assert "INGOT_BYTES" in rows
    assert max(map(len, rows.splitlines())) < 16_380
    (tmp_path / "main.cpp").write_text(PROGRAM)
    dialect = "-fgnuc-version=" + ("4.2.1" if "SCALAR" in flags else "0")
    # Without extensions, the C library spells infinity as a number that is too large.
    execute("clang++", dialect, flags, *STRICT, "-Wno-literal-range", *cflags(), "main.cpp", cwd=tmp_path)
    np.testing.assert_array_equal(np.float32(execute(tmp_path / "a.out").stdout.split()), values[-1])


def test_float16_weights_in_the_header_stay_within_the_constexpr_steps_of_msvc(tmp_path):
    values = random(1000, WIDTH).astype(np.float16)
    text = f"g (int64[1] i) => (float[1, {WIDTH}] y) {{ row = Gather(t, i)  y = Cast<to = 1>(row) }}"
    translate(parse(text, t=values), tmp_path)
    assert not (tmp_path / "net.hpp.weights").exists()
    (tmp_path / "main.cpp").write_text(PROGRAM)
    execute("clang++", "-fconstexpr-steps=100000", *STRICT, *cflags(), "main.cpp", cwd=tmp_path)
    np.testing.assert_array_equal(np.float32(execute(tmp_path / "a.out").stdout.split()), values[-1])


@pytest.mark.parametrize("form", FORMS)
def test_webassembly_holds_the_weights(form, tmp_path):
    environment = platforms.web_environment()
    execute("em++", "-msimd128", "-sEXIT_RUNTIME", *two_sources(tmp_path, form), cwd=tmp_path, env=environment)
    assert_prints_the_table(form, "node", tmp_path / "a.out.js", env=environment)


ZIG = Path(ziglang.__file__).parent


def is_mach_o(path):
    return path.read_bytes().startswith(b"\xcf\xfa\xed\xfe")


@pytest.mark.full
@pytest.mark.parametrize("form", ["text", "binary"])
@pytest.mark.parametrize("processor", ["aarch64", "x86_64"])
def test_zig_links_for_macos(processor, form, tmp_path):
    zig = [sys.executable, "-m", "ziglang", "cc", "-target", f"{processor}-macos", "-fno-exceptions", "-nostdinc++"]
    execute(*zig, *two_sources(tmp_path, form), "-o", "a.out", cwd=tmp_path)
    assert is_mach_o(tmp_path / "a.out")
    assert (tmp_path / "a.out").stat().st_size < 1.5 * table(form, 1).nbytes


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("processor", "lto"),
    [("arm64", "-flto"), pytest.param("x86_64", "-flto=thin", marks=pytest.mark.full)],
)
def test_link_time_optimisation_for_macos(processor, lto, form, tmp_path):
    """Zig's linker has none for Mach-O, so this takes its headers, and LLD leaves the C library to the loader."""
    tools = platforms.web_tools()
    [headers] = ZIG.glob("lib/libc/include/any-darwin-any")
    target = [f"--target={processor}-apple-macos13", "-nostdinc++", "-isystem", headers, "-fno-exceptions", lto]
    execute(tools / "clang++", *target, "-c", *two_sources(tmp_path, form), cwd=tmp_path)
    versions = ["-arch", processor, "-platform_version", "macos", "13", "13"]
    execute(tools / "ld64.lld", *versions, "main.o", "other.o", "-undefined", "dynamic_lookup", cwd=tmp_path)
    assert is_mach_o(tmp_path / "a.out")
    assert table(form, 1).nbytes < (tmp_path / "a.out").stat().st_size < 1.5 * table(form, 1).nbytes

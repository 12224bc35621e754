"""Weights inside the program: they are the header's own, however it is built, or the build fails."""

import shutil
import subprocess
from functools import cache

import numpy as np
import pytest
from support import cflags, execute, parse, random, translate

WIDTH = 256
# Of a table that goes into the header, into text beside it, and into a binary file beside it.
ROWS = {"literals": 4, "text": 1_200, "binary": 33_000}
COMPILERS = ["g++", pytest.param("clang++", marks=pytest.mark.full)]
PROGRAM = f"""
#include <stdio.h>
#include "net.hpp"
int main() {{
  static net::Model model;
  const int64_t last[] = {{-1}};
  float y[{WIDTH}];
  if (model.run(last, y) != ingot::Status::ok) return 1;
  for (float value : y) printf("%.9g ", value);
}}
"""


@cache
def table(form, seed):
    """Its last row holds every byte."""
    values = random(ROWS[form], WIDTH, seed=seed)
    values[-1].view(np.uint8)[::4] = np.arange(WIDTH)
    return values


def generate(folder, form, *options, seed=1):
    model = parse(f"g (int64[1] i) => (float[1, {WIDTH}] y) {{ y = Gather(table, i) }}", table=table(form, seed))
    translate(model, folder, *options)
    (folder.parent / "main.cpp").write_text(PROGRAM)


def compile_command(compiler, *words):
    return [compiler, "-std=c++17", "-DINGOT_SCALAR", *cflags(), *map(str, words)]


def assert_runs(program, form):
    np.testing.assert_array_equal(np.float32(execute(program).stdout.split()), table(form, 1)[-1])


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("form", "storage", "name"),
    [("text", "auto", "net.hpp"), ("text", "source", "net_weights.cpp"), ("binary", "auto", "net.hpp")],
)
def test_the_weights_of_another_training_do_not_build(tmp_path, compiler, form, storage, name):
    folders = [tmp_path / "first", tmp_path / "second"]
    for seed, folder in enumerate(folders):
        generate(folder, form, "--weights", storage, seed=seed)
    # Both ways round, since one binary file is the longer.
    files = [folder / f"{name}.weights" for folder in folders]
    for file, contents in zip(files, [file.read_bytes() for file in reversed(files)], strict=True):
        file.write_bytes(contents)
        source = file.with_suffix("") if storage == "source" else tmp_path / "main.cpp"
        errors = execute(*compile_command(compiler, "-I", file.parent, "-c", source), cwd=tmp_path, status=1).stderr
        assert any(sign in errors for sign in ("from another translation", ".org", "file size"))


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("form", ["text", "binary"])
def test_a_prefix_map_does_not_hide_the_weights(tmp_path, compiler, form):
    generate(tmp_path / "a folder", form)
    flags = [f"-ffile-prefix-map={tmp_path}=elsewhere", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    execute(*compile_command(compiler, *flags, "-I", tmp_path / "a folder", tmp_path / "main.cpp"), cwd=tmp_path)
    assert_runs(tmp_path / "a.out", form)


@pytest.mark.parametrize("storage", ["auto", "source"])
def test_link_time_optimisation_needs_no_file_of_weights(tmp_path, storage):
    folder = tmp_path / 'an "odd\\ folder'
    generate(folder, "text", "--weights", storage)
    (folder / "other.cpp").write_text('#include "net.hpp"')
    execute(*compile_command("g++", "-flto", "-I", folder.name, "-c", "main.cpp", *folder.glob("*.cpp")), cwd=tmp_path)
    shutil.rmtree(folder)
    execute("gcc-ar", "rcs", "library.a", *tmp_path.glob("net_*.o"), cwd=tmp_path)
    execute("g++", "-flto", "main.o", "other.o", "library.a", cwd=tmp_path)
    assert_runs(tmp_path / "a.out", "text")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_link_that_cannot_find_binary_weights_names_the_cure(tmp_path, compiler):
    generate(tmp_path / "generated", "binary")
    (tmp_path / "elsewhere").mkdir()

    def link(*flags, status):
        execute(*compile_command(compiler, "-flto", "-Igenerated", *flags, "-c", "main.cpp"), cwd=tmp_path)
        return execute(compiler, "-flto", "../main.o", cwd=tmp_path / "elsewhere", status=status)

    assert "define NET_WEIGHTS_PATH" in link(status=1).stderr
    link(f'-DNET_WEIGHTS_PATH="{tmp_path}/generated/net.hpp.weights"', status=0)
    assert_runs(tmp_path / "elsewhere" / "a.out", "binary")


@pytest.mark.parametrize(
    ("form", "storage"), [("literals", "auto"), ("literals", "source"), ("text", "auto"), ("text", "header")]
)
def test_a_shared_library_does_not_export_the_weights(tmp_path, form, storage):
    folder = tmp_path / "generated"
    generate(folder, form, "--weights", storage)
    sources = ["main.cpp", *folder.glob("*.cpp")]
    execute(*compile_command("g++", "-shared", "-fPIC", "-I", folder, *sources), cwd=tmp_path)
    exports = execute("nm", "--dynamic", "--defined-only", "--print-size", "--demangle", tmp_path / "a.out").stdout
    assert " main\n" in exports
    assert not [name for name in ("stored_weights", "weight_values", "weight_bytes", "net_weights_") if name in exports]


@pytest.mark.skipif(not shutil.which("arm-none-eabi-g++"), reason="needs arm-none-eabi-g++")
@pytest.mark.parametrize(
    ("form", "storage", "builds"),
    [
        ("literals", "auto", True),
        ("literals", "source", False),
        ("literals", "file", False),
        ("text", "auto", False),
        ("text", "header", False),
    ],
)
def test_big_endian_targets_refuse_weights_that_are_bytes(tmp_path, form, storage, builds):
    folder = tmp_path / "generated"
    generate(folder, form, "--weights", storage)
    command = compile_command("arm-none-eabi-g++", "-mbig-endian", "-fsyntax-only", "-I", folder, tmp_path / "main.cpp")
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode == 0, "little-endian" in result.stderr) == (builds, not builds), result.stderr

"""--portable: one program with a build for each instruction set, run on emulated older processors."""

import platform
import re

import numpy as np
import pytest
from support import assert_matches, build, cflags, execute, parse, random, reference, translate

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the builds are for x86-64")

MODEL = parse(
    """g (float[1, 3, 9, 9] x) => (float[1, 20, 7, 7] y) { a = Conv(x, w)  b = Tanh(a)  y = Softmax<axis = 1>(b) }""",
    w=random(20, 3, 3, 3),
)
MAIN = """
    #include <stdio.h>
    #include "net.hpp"
    int main() {
      static net::Model model;
      static float x[243], y[980];
      for (int i = 0; i < 243; ++i) x[i] = float(i % 7) / 8;
      if (model.run(x, y) != ingot::Status::ok) return 1;
      for (const float value : y) printf("%.9g ", value);
    }"""


@pytest.fixture(scope="module", params=["g++", "clang++"])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("portable")
    translate(MODEL, folder, "--portable")
    (folder / "main.cpp").write_text(MAIN)
    # Of a function that the builds shared, the linker would keep the first, and so the widest.
    sources = sorted(folder.glob("*.cpp"), reverse=True)
    return build(folder, *sources, compiler=request.param, flags=["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror"])


@pytest.mark.parametrize(
    "processor",
    [[], ["qemu-x86_64", "-cpu", "Haswell"], ["qemu-x86_64", "-cpu", "qemu64"]],
    ids=["host", "avx2", "sse2"],
)
def test_runs_on_each_processor(program, processor):
    (expected,) = reference(MODEL, {"x": (np.arange(243, dtype=np.float32) % 7 / 8).reshape(1, 3, 9, 9)})
    assert_matches(np.array(execute(*processor, program).stdout.split(), np.float32), expected.ravel())


@pytest.mark.parametrize(("processor", "best"), [("Haswell", "avx2"), ("qemu64", "sse2")])
def test_chooses_the_widest_build_that_runs(program, processor, best):
    """QEMU names each function that it enters."""
    trace = execute("qemu-x86_64", "-cpu", processor, "-d", "in_asm", program).stderr
    assert set(
        re.findall(r"^IN: \w+net_layers\d+content_[0-9a-f]+v\d+_\d+_(sse2|avx2|avx512)", trace, re.MULTILINE)
    ) == {best}


def test_has_wide_code_and_one_copy_of_the_weights(program):
    assert "%zmm" in execute("objdump", "--disassemble", program).stdout
    assert execute("nm", "--demangle", program).stdout.count("weight_values") == 1


def test_the_builds_share_no_function_even_without_inlining(tmp_path):
    translate(MODEL, tmp_path, "--portable")
    functions = []
    for source in tmp_path.glob("*.cpp"):
        execute("g++", "-std=c++17", *cflags(), "-c", source, "-o", tmp_path / "build.o")
        functions += re.findall(r" W (\w+)", execute("nm", tmp_path / "build.o").stdout)
    assert len(set(functions)) == len(functions) > 100

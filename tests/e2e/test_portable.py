"""--portable: one program with a build for each instruction set, run on emulated older processors."""

import json
import platform
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import assert_matches, build, cflags, execute, parse, random, reference, translate

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the builds are for x86-64")

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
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


def printed(*command):
    return np.array(execute(*command).stdout.split(), np.float32)


def expected():
    return reference(MODEL, {"x": (np.arange(243, dtype=np.float32) % 7 / 8).reshape(1, 3, 9, 9)})[0].ravel()


@pytest.fixture(scope="module", params=["g++", "clang++"])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("portable")
    translate(MODEL, folder, "--portable")
    (folder / "main.cpp").write_text(MAIN)
    # Of a function that the builds shared, the linker would keep the first, and so the widest.
    sources = sorted(folder.glob("*.cpp"), reverse=True)
    return build(folder, *sources, compiler=request.param, flags=["-O2", *STRICT])


@pytest.mark.parametrize(
    "processor",
    [[], ["qemu-x86_64", "-cpu", "Haswell"], ["qemu-x86_64", "-cpu", "qemu64"]],
    ids=["host", "avx2", "sse2"],
)
def test_runs_on_each_processor(program, processor):
    assert_matches(printed(*processor, program), expected())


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


def test_integer_convolutions_get_the_build_with_dot_products(tmp_path):
    model = parse(
        """g (uint8[1, 8, 5, 5] x) => (int32[1, 16, 3, 3] y) { y = ConvInteger(x, w) }""",
        w=np.ones((16, 8, 3, 3), np.int8),
    )
    translate(model, tmp_path, "--portable")
    assert (
        "vpdpbusd" in execute("g++", "-std=c++17", "-O1", *cflags(), "-S", "-o-", tmp_path / "net_3_avx512.cpp").stdout
    )


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_build_sets_no_macro_of_the_compiler_and_reads_no_system_header_after_its_pragma(compiler, tmp_path):
    translate(MODEL, tmp_path, "--portable")
    source = execute(compiler, "-std=c++17", *cflags(), "-E", "-dD", tmp_path / "net_3_avx512.cpp").stdout
    file, is_wide, wide_files = None, False, set()
    for line in source.splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            file = Path(marker[1])
        elif file.parent.parts[-2:] == ("simd", "x86"):
            assert not re.match(r"#(define|undef) __", line)
            is_wide |= bool(re.match(r"\s*#pragma (GCC target|clang attribute)", line))
        elif is_wide and re.match(r"\s*[^#\s]", line):
            wide_files.add(file)
    assert len(wide_files) > 20
    assert {file for file in wide_files if not re.search(r"/include/(ingot|xsimd)/|/net[^/]*$", str(file))} == set()


# An inline function of the user's, and one of a standard header that no kernel includes.
HALVE = """
    #include <valarray>
    #include "ingot/custom.hpp"
    inline ingot::Status halve(ingot::TensorRef<const float> x, ingot::TensorRef<float> y) {
      std::valarray<float> values(x.data, x.size());
      values *= 0.5F;
      for (ptrdiff_t i = 0; i < y.size(); ++i) y[i] = values[i];
      return ingot::Status::ok;
    }"""


@pytest.fixture(scope="module", params=["g++", "clang++"])
def unoptimised(request, tmp_path_factory):
    """A compiler, and its objects for MODEL with a custom operator after it. Every inline function is in them."""
    folder = tmp_path_factory.mktemp("unoptimised")
    model = onnx.ModelProto()
    model.CopyFrom(MODEL)
    model.graph.node[-1].output[0] = "scores"
    model.graph.node.append(onnx.helper.make_node("Halve", ["scores"], ["y"], domain="test"))
    model.opset_import.append(onnx.helper.make_opsetid("test", 1))
    halve = {"domain": "test", "name": "Halve", "header": "halve.hpp", "function": "halve"}
    (folder / "ops.json").write_text(json.dumps({"operators": [halve | {"inputs": ["T[...]"], "outputs": ["T[...]"]}]}))
    (folder / "halve.hpp").write_text(HALVE)
    (folder / "main.cpp").write_text(MAIN)
    translate(model, folder, "--portable", "--custom-ops", folder / "ops.json")
    execute(request.param, "-std=c++17", *STRICT, *cflags(), "-c", *folder.glob("*.cpp"), cwd=folder)
    return request.param, sorted(folder.glob("*.o"))


@pytest.mark.parametrize("processor", ["qemu64", "Haswell"])
@pytest.mark.parametrize("step", [1, -1], ids=["baseline first", "widest first"])
def test_links_in_either_order(unoptimised, step, processor, tmp_path):
    compiler, objects = unoptimised
    execute(compiler, *objects[::step], "-o", tmp_path / "program")
    assert_matches(printed("qemu-x86_64", "-cpu", processor, tmp_path / "program"), expected() / 2)


def test_a_function_with_wide_instructions_has_the_name_of_its_build(unoptimised):
    _, (*_, avx2, avx512) = unoptimised
    for build_name, path in {"_build1": avx2, "_build2": avx512}.items():
        shared = set(re.findall(r" [TW] (\w+)", execute("nm", path).stdout))
        functions = re.findall(
            r"<(\w+)>:\n(.*?)\n$", execute("objdump", "-d", path).stdout + "\n", re.DOTALL | re.MULTILINE
        )
        wide = {name for name, code in functions if re.search(r"\tv[a-z]", code)} & shared
        assert len(wide) > 50
        assert {name for name in wide if build_name not in name} == set()

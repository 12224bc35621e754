"""One program with a build for each instruction set, in the header or with --portable, on emulated processors."""

import json
import platform
import re
import shutil

import numpy as np
import onnx
import pytest
from support import ROOT, assert_matches, build, cflags, execute, parse, random, reference, translate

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
      return 0;
    }"""


def printed(*command):
    return np.array(execute(*command).stdout.split(), np.float32)


def expected():
    return reference(MODEL, {"x": (np.arange(243, dtype=np.float32) % 7 / 8).reshape(1, 3, 9, 9)})[0].ravel()


BUILDS = [
    "g++",
    "clang++ --portable",
    pytest.param("clang++", marks=pytest.mark.full),
    pytest.param("g++ --portable", marks=pytest.mark.full),
]


@pytest.fixture(scope="module", params=BUILDS)
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dispatch")
    compiler, *options = request.param.split()
    translate(MODEL, folder, *options)
    (folder / "main.cpp").write_text(MAIN)
    # Of a function that the builds shared, the linker would keep the first, and so the widest.
    sources = sorted(folder.glob("*.cpp"), reverse=True)
    return build(folder, *sources, compiler=compiler, flags=["-O2", *STRICT])


@pytest.mark.parametrize(
    "processor",
    [[], ["qemu-x86_64", "-cpu", "Haswell"], ["qemu-x86_64", "-cpu", "qemu64"]],
    ids=["host", "avx2", "sse2"],
)
def test_runs_on_each_processor(program, processor):
    assert_matches(printed(*processor, program), expected())


def builds_entered(*command):
    """QEMU names each function that it enters."""
    trace = execute(command[0], "-d", "in_asm", *command[1:]).stderr
    return set(re.findall(r"^IN: \w+?content_[0-9a-f]{16}\d+(avx2|avx512|dotprod)5ingot", trace, re.MULTILINE))


@pytest.mark.parametrize(("processor", "best"), [("Haswell", {"avx2"}), ("Haswell,-fma", set()), ("Nehalem", set())])
def test_chooses_the_widest_build_that_runs(program, processor, best):
    assert builds_entered("qemu-x86_64", "-cpu", processor, program) == best


def test_has_wide_code_and_one_copy_of_the_weights(program):
    assert "%zmm" in execute("objdump", "--disassemble", program).stdout
    assert execute("nm", "--demangle", program).stdout.count("weight_values") == 1


INTEGER_MODEL = parse(
    """g (uint8[1, 8, 5, 5] x) => (int32[1, 16, 3, 3] y) { y = ConvInteger(x, w) }""",
    w=random(16, 8, 3, 3, dtype=np.int8),
)
INTEGER_MAIN = (
    MAIN.replace("float x[243], y[980]", "uint8_t x[200]; static int32_t y[144]")
    .replace("243; ++i) x[i] = float(i % 7) / 8", "200; ++i) x[i] = uint8_t(i)")
    .replace('float value : y) printf("%.9g ", value)', 'int value : y) printf("%d ", value)')
)


@pytest.mark.full
def test_integer_convolutions_get_builds_with_dot_products(tmp_path):
    translate(INTEGER_MODEL, tmp_path, "--c-api")
    code = execute("g++", "-std=c++17", "-O1", *cflags(), "-S", "-o-", tmp_path / "net.cpp").stdout
    assert re.search(r"vpdpbusd.*%zmm", code)
    assert re.search(r"\{vex\} vpdpbusd.*%ymm", code)


@pytest.mark.skipif(not shutil.which("aarch64-linux-gnu-g++"), reason="needs g++-aarch64-linux-gnu")
@pytest.mark.parametrize(
    "compiler", ["aarch64-linux-gnu-g++", pytest.param("clang++ --target=aarch64-linux-gnu", marks=pytest.mark.full)]
)
def test_aarch64_chooses_dot_products(compiler, tmp_path):
    translate(INTEGER_MODEL, tmp_path)
    (tmp_path / "main.cpp").write_text(INTEGER_MAIN)
    execute(*compiler.split(), "-std=c++17", "-O1", "-static", *STRICT, *cflags(), "main.cpp", cwd=tmp_path)
    [sums] = reference(INTEGER_MODEL, {"x": np.arange(200, dtype=np.uint8).reshape(1, 8, 5, 5)})
    for processor, best in {"cortex-a53": set(), "neoverse-n1": {"dotprod"}}.items():
        command = ["qemu-aarch64", "-cpu", processor, tmp_path / "a.out"]
        np.testing.assert_array_equal(printed(*command), sums.ravel())
        assert builds_entered(*command) == best


@pytest.mark.parametrize(
    ("flags", "carries"),
    [("-O2", True), ("-O0", False), ("-O2 -march=x86-64-v3", False), ("-O2 -DINGOT_NO_DISPATCH", False)],
)
def test_only_an_optimised_narrow_build_carries_others(flags, carries, tmp_path):
    translate(MODEL, tmp_path)
    source = execute("g++", "-std=c++17", *flags.split(), *cflags(), "-E", "-xc++", tmp_path / "net.hpp").stdout
    assert ("namespace avx512" in source) == carries


def test_models_and_kernels_share_a_file_and_a_debug_file_takes_nothing_from_it(tmp_path):
    translate(MODEL, tmp_path)
    translate("g (float[40] x) => (float[40] y) { y = Softmax(x) }", tmp_path, "--name", "other")
    includes = ["ingot/kernels/pool.hpp", "other.hpp", "net.hpp", "other.hpp", "ingot/kernels/pool.hpp"]
    lanes = "static_assert(ingot::simd::lanes == 4 && INGOT_LANES == 4);"
    (tmp_path / "main.cpp").write_text("".join(f'#include "{name}"\n' for name in includes) + lanes + MAIN)
    (tmp_path / "debug.cpp").write_text(MAIN.replace("int main", "int unused"))
    # What main.cpp calls rather than inlines, the linker may take from debug.cpp.
    for name, level in {"debug.cpp": "-O0", "main.cpp": "-O1 -fno-inline-functions-called-once"}.items():
        execute("g++", "-std=c++17", *level.split(), *STRICT, *cflags(), "-c", name, cwd=tmp_path)
    execute("g++", "debug.o", "main.o", cwd=tmp_path)
    assert_matches(printed(tmp_path / "a.out"), expected())
    assert builds_entered("qemu-x86_64", "-cpu", "Haswell", tmp_path / "a.out") == {"avx2"}


def test_each_header_is_read_once_or_for_each_build():
    """A header that is read once would hide from a build the headers that it includes."""
    root = ROOT / "include"
    listed = (root / "ingot/simd/build_macros.hpp").read_text()
    saved = re.findall(r'STACK\("(\w+)"\)', listed)
    assert saved == re.findall(r"#undef (\w+)", listed)
    texts = {path.relative_to(root).as_posix(): path.read_text() for path in root.rglob("*.hpp")}
    guarded = {name: text for name, text in texts.items() if re.search(r"^#ifndef INGOT_\w+_HPP$", text, re.MULTILINE)}
    assert {re.sub(r"\W", "_", name).upper() for name in guarded} == {name for name in saved if name.endswith("_HPP")}
    assert [name for name in texts if name.startswith("ingot/kernels/") and name not in guarded] == []
    assert set(re.findall(r"#define (INGOT_SIMD_HAS_\w+)", "".join(guarded.values()))) <= set(saved)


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


@pytest.fixture(scope="module", params=["g++", pytest.param("clang++", marks=pytest.mark.full)])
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
    for build_name, path in {"4avx25ingot": avx2, "6avx5125ingot": avx512}.items():
        shared = set(re.findall(r" [TW] (\w+)", execute("nm", path).stdout))
        functions = re.findall(
            r"<(\w+)>:\n(.*?)\n$", execute("objdump", "-d", path).stdout + "\n", re.DOTALL | re.MULTILINE
        )
        wide = {name for name, code in functions if re.search(r"\tv[a-z]", code)} & shared
        assert len(wide) > 50
        assert {name for name in wide if build_name not in name} == set()

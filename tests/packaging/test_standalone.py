"""--standalone, and the compilers and standards that generated code is for."""

import os

import pytest
from outside import assert_classifies_digits, copy_digits, plainly
from support import ROOT, cflags, ingot, parse, random, translate

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
# One layer of each of the main kernels.
SAMPLER = parse(
    """g (float[n, 16, 14, 14] x, int64[2] i) => (float[n, 2, 8] y, int64[n, 2, 1] best) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w)
        b = Conv<group = 16, strides = [2, 2]>(a, d)
        c = MaxPool<kernel_shape = [2, 2]>(b)
        e = Reshape(c, rows)
        f = LayerNormalization(e, gain)
        g = MatMul(f, m)
        h = Gelu(g)
        s = Gather<axis = 1>(h, i)
        y = Softmax(s)
        best = ArgMax<axis = 2>(y)
    }""",
    **{
        "w": random(16, 16, 3, 3),
        "d": random(16, 1, 3, 3),
        "rows": [0, 16, 25],
        "gain": random(25),
        "m": random(25, 8),
    },
)


def test_two_standalone_folders_build_with_no_flag(tmp_path):
    digits = copy_digits(tmp_path / "digits")
    ingot("compile", digits / "digits.onnx", "-o", digits, "--standalone")
    translate("g (float[2] x) => (float[2] y) { y = Relu(x) }", tmp_path / "other", "--standalone")
    os.utime(tmp_path / "other" / "ingot" / "core" / "view.hpp", (0, 0))
    others = ["-include", "../other/net.hpp", "-include", "ingot/thread_pool.hpp"]
    plainly("c++", "-std=c++17", *STRICT, *others, "main.cpp", "-MD", "-o", "digits", cwd=digits)
    assert_classifies_digits(digits / "digits")
    assert str(ROOT) not in (digits / "digits.d").read_text()


def test_a_standalone_folder_has_only_what_it_needs_and_the_licences(tmp_path):
    translate("g (float[2] x) => (float[2] y) { y = Relu(x) }", tmp_path, "--standalone", "--c-api")
    assert (tmp_path / "ingot" / "kernels" / "map.hpp").exists()
    assert not (tmp_path / "ingot" / "kernels" / "conv.hpp").exists()
    assert not (tmp_path / "ingot" / "harness").exists()
    assert (tmp_path / "ingot" / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


@pytest.fixture(scope="module")
def sampler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sampler")
    translate(SAMPLER, folder, "--c-api", "--dim", "n=1..2", "--weights", "file")
    return folder


@pytest.mark.parametrize(
    "standard", [pytest.param(year, marks=[pytest.mark.full] * (year != "2b")) for year in ("17", "20", "2b")]
)
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_later_standards(sampler, compiler, standard):
    plainly(compiler, f"-std=c++{standard}", *STRICT, "-march=native", "-fsyntax-only", *cflags(), sampler / "net.cpp")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_c_header_is_c99(sampler, compiler):
    plainly(compiler, "-std=c99", *STRICT, "-fsyntax-only", "-xc", sampler / "net.h")

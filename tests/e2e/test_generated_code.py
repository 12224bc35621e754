"""What generated code promises of its builds, on a model that calls the main families of kernels."""

import re

import numpy as np
import pytest
from support import DIGITS, build, case, cflags, execute, parse, random, translate, verify, write_case

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fno-exceptions", "-fno-rtti"]
# All that generated code may ask of the C library.
MEMORY_AND_MATHS = (
    r"mem(cpy|set|move|cmp)|(sqrt|exp|log|tanh|erf|fma|floor|ceil|l?rint|nearbyint|fabs|pow)f?|__stack_chk_fail"
)


def many_kernels():
    return parse(
        """g (float[1, 3, 14, 14] image, int64[2] rows) => (float[2, 5] scores, int64[2, 3] best) {
            a = Conv<pads = [1, 1, 1, 1]>(image, first)
            b = Relu(a)
            c = Conv<pads = [1, 1, 1, 1]>(b, dense)
            d = Conv<pads = [1, 1, 1, 1], group = 32>(c, depthwise)
            e = MaxPool<kernel_shape = [4, 4], strides = [4, 4]>(d)
            f = Reshape(e, flat)
            steps = Transpose<perm = [2, 0, 1]>(f)
            h = LSTM<hidden_size = 8>(steps, w, r)
            i = Reshape(h, table)
            j = LayerNormalization(i, gain)
            k = Gather(j, rows)
            l = MatMul(k, last)
            scores = Softmax(l)
            top, best = TopK(scores, three)
        }""",
        first=random(32, 3, 3, 3) / 3,
        dense=random(32, 32, 3, 3) / 10,
        depthwise=random(32, 1, 3, 3) / 2,
        flat=np.array([1, 32, 9]),
        w=random(1, 32, 32) / 3,
        r=random(1, 32, 8),
        table=np.array([9, 8]),
        gain=random(8),
        last=random(8, 5),
        three=np.array([3]),
    )


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    translate(many_kernels(), folder, "--c-api")
    return folder


@pytest.mark.parametrize(
    ("compiler", "level"), [("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O0"), ("clang++", "-O2")]
)
def test_builds_without_warnings_and_runs_on_a_small_stack(compiler, level, tmp_path):
    write_case(case(many_kernels()), tmp_path / "case")
    flags = " ".join([level, "-march=native", *STRICT])
    (verdict,) = verify(
        [tmp_path / "case"], "--cxx", compiler, "--cxxflags", flags, "--emulator", "prlimit --stack=65536"
    )
    assert verdict["outcome"] == "pass", verdict["message"]


@pytest.mark.parametrize(
    "flags", [["-O0", "-march=native"], ["-O2", "-DINGOT_SCALAR", "-nostdinc++"]], ids=["vectors", "scalar"]
)
def test_needs_no_allocator_and_no_start_up_code(generated, flags, tmp_path):
    compiled = tmp_path / "net.o"
    execute(
        "g++", "-std=c++17", *flags, *STRICT, "-I", generated, *cflags(), "-c", generated / "net.cpp", "-o", compiled
    )
    needed = execute("nm", "--undefined-only", "--format=just-symbols", compiled).stdout.split()
    assert [
        name for name in needed if not re.fullmatch(f"{MEMORY_AND_MATHS}|__assert_fail|_GLOBAL_OFFSET_TABLE_", name)
    ] == []
    assert ".init_array" not in execute("objdump", "--section-headers", compiled).stdout


@pytest.mark.parametrize("weights", ["auto", "header", "source"])
def test_two_models_and_one_header_in_two_files(weights, tmp_path):
    """The second model's weights are large enough to leave the header."""
    matrices = {"small": random(4, 4), "large": random(4, 100_000)}
    for name, matrix in matrices.items():
        model = parse(f"g (float[1, 4] x) => (float[1, {matrix.shape[1]}] y) {{ y = MatMul(x, w) }}", w=matrix)
        translate(model, tmp_path, "--name", name, "--weights", weights)
    (tmp_path / "other.cpp").write_text("""
        #include "large.hpp"
        float last_of_large(const float (&x)[4]) {
          static large::Model model;
          static float y[100000];
          return model.run(x, y) == ingot::Status::ok ? y[99999] : 0;
        }""")
    (tmp_path / "main.cpp").write_text("""
        #include <stdio.h>
        #include "large.hpp"
        #include "small.hpp"
        float last_of_large(const float (&x)[4]);
        int main() {
          static small::Model first;
          static large::Model second;
          static float x[4] = {1, 2, 3, 4}, y[4], z[100000];
          if (first.run(x, y) != ingot::Status::ok || second.run(x, z) != ingot::Status::ok) return 1;
          printf("%f %f %f", y[0], z[0], last_of_large(x));
        }""")
    printed = execute(build(tmp_path, flags=["-O1", "-DINGOT_SCALAR", *STRICT])).stdout.split()
    small, large = (np.arange(1, 5) @ matrix for matrix in matrices.values())
    np.testing.assert_allclose(np.array(printed, float), [small[0], large[0], large[-1]], atol=1e-5)


def test_output_is_the_same_byte_for_byte(generated, tmp_path):
    translate(many_kernels(), tmp_path / "elsewhere", "--c-api")
    again = {file.name: file.read_bytes() for file in (tmp_path / "elsewhere").iterdir()}
    assert again == {file.name: file.read_bytes() for file in generated.iterdir()}


def test_digits_from_cpp(tmp_path):
    translate(DIGITS / "digits.onnx", tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["digits.hpp"]
    output = execute(build(tmp_path, DIGITS / "main.cpp"), input=(DIGITS / "samples.txt").read_text()).stdout
    assert re.findall(r"is a (\d)", output) == list("0123456789")


def test_digits_from_c(tmp_path):
    """The C driver links it, so there is no C++ library."""
    translate(DIGITS / "digits.onnx", tmp_path, "--c-api")
    compiled, program = tmp_path / "digits.o", tmp_path / "program"
    execute(
        "c++",
        "-std=c++17",
        "-O2",
        "-march=native",
        "-fno-exceptions",
        "-I",
        tmp_path,
        *cflags(),
        "-c",
        tmp_path / "digits.cpp",
        "-o",
        compiled,
    )
    execute("cc", "-Wall", "-Wextra", "-Werror", "-I", tmp_path, DIGITS / "main.c", compiled, "-lm", "-o", program)
    output = execute(program, input=(DIGITS / "samples.txt").read_text()).stdout
    assert output.splitlines() == [f"label {digit}, classified as {digit}" for digit in range(10)]

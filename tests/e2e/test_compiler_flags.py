"""Generated code under the flags that users' projects already have."""

import itertools
import platform

import numpy as np
import pytest
import quantized_models
from support import ROOT, case, cflags, execute, parse, random, translate, verify, write_case
from test_generated_code import many_kernels

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the flags are for x86-64")
full = pytest.mark.full


def elementary_functions():
    """Finite inputs, some of which pass through an infinity or a NaN on their way to a finite result."""
    model = parse(
        """g (float[260] x, double[260] wide) => (float[260] sine, float[260] cosine, float[260] gate,
                float[260] soft, float[260] spelled, float[260] root, float[260] logarithm, float[260] whole,
                float[260] absorbed, float[260] replaced, float[260] masked, float[1] least, double[260] bounded) {
            sine = Sin(x)
            cosine = Cos(x)
            gate = Sigmoid(x)
            soft = Softplus(x)
            power = Exp(x)
            more = Add(power, one)
            spelled = Div(one, more)
            size = Abs(x)
            root = Pow(size, third)
            unbounded = Log(size)
            logarithm = Max(unbounded, floor)
            whole = Round(x)
            raised = Add(x, huge)
            absorbed = Sub(raised, huge)
            ratio = Div(x, x)
            undefined = IsNaN(ratio)
            replaced = Where(undefined, floor, ratio)
            hidden = Greater(x, one)
            scores = Where(hidden, minus_infinity, x)
            masked = Softmax(scores)
            least = ReduceMin(x)
            bounded = Max(wide, wide_minus_infinity)
        }""",
        one=np.float32(1),
        third=np.float32(1 / 3),
        floor=np.float32(-50),
        huge=np.float32(1e8),
        minus_infinity=np.float32(-np.inf),
        wide_minus_infinity=np.float64(-np.inf),
    )
    extremes = [0, 0.5, 2.5, 88.5, 100, 1000.25, 8191, 1e5, 1e20, 3e38]
    x = np.concatenate([np.linspace(-12, 12, 240), extremes, np.negative(extremes)]).astype(np.float32)
    return case(model, inputs={"x": x}, rtol=1e-4, atol=2e-6)


def masked_attention():
    model = parse(
        """g (float[1, 2, 5, 8] q, float[1, 2, 19, 8] k, float[1, 2, 19, 8] v, bool[5, 19] seen)
                => (float[1, 2, 5, 8] y) { y = Attention(q, k, v, seen) }""",
        opset=23,
    )
    return case(model, inputs={"seen": random(5, 19, dtype=bool) & (np.arange(19) > 16 - np.arange(5)[:, None])})


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("g++", "-O3 -ffast-math -march=x86-64-v3"),
        ("clang++", "-Ofast -DINGOT_NO_DISPATCH"),
        pytest.param("g++", "-Ofast -DINGOT_NO_DISPATCH", marks=full),
        pytest.param("g++", "-Ofast", marks=full),
        pytest.param("g++", "-Ofast -march=native", marks=full),
        pytest.param("g++", "-Ofast -DINGOT_SCALAR", marks=full),
        pytest.param("g++", "-O2 -funsafe-math-optimizations -march=x86-64-v3", marks=full),
        pytest.param("clang++", "-Ofast -march=native", marks=full),
        pytest.param("clang++", "-Ofast -DINGOT_SCALAR", marks=full),
        pytest.param("clang++", "-O2 -ffast-math -fno-finite-math-only -march=x86-64-v3", marks=full),
    ],
)
def test_fast_math_gives_right_results(compiler, flags, tmp_path):
    cases = [elementary_functions(), masked_attention(), case(many_kernels()), case(quantized_models.network(), atol=1)]
    folders = [tmp_path / str(number) for number in range(len(cases))]
    for subject, folder in zip(cases, folders, strict=True):
        write_case(subject, folder)
    for verdict in verify(folders, "--jobs", 1, "--cxx", compiler, "--cxxflags", flags):
        assert verdict["outcome"] == "pass", verdict["message"]


SHARED_TYPES = """
    #include "ingot/api.hpp"
    #include "ingot/core/string.hpp"
    #include "ingot/custom.hpp"
    #include "ingot/simd/math.hpp"
    #include "ingot/thread_pool.hpp"
    using namespace ingot;
    float use(ThreadPool& pool, String& word, TensorRef<float> x) {
      const bool same = word.assign(describe(Status::ok)) == Status::ok && word == word;
      const Executor threads = pool;
      return float(Float16(x[0])) + simd::first(simd::exp(x[1])) + float(same && threads.context);
    }"""
ARM = ["--target=aarch64-linux-gnu"]


@pytest.mark.parametrize(
    ("compiler", "builds"),
    [
        ("g++", [[], ["-mavx"], ["-march=haswell"], ["-march=haswell", "-mavxvnni"], ["-ffast-math"]]),
        ("clang++", [ARM, [*ARM, "-march=armv8.2-a+dotprod"]]),
    ],
    ids=["x86-64", "aarch64"],
)
def test_builds_for_different_processors_share_no_function(compiler, builds, tmp_path):
    """A linker keeps one copy of each weak symbol, whichever processor it was built for."""
    (tmp_path / "use.cpp").write_text(SHARED_TYPES)
    symbols = []
    for flags in builds:
        execute(compiler, "-std=c++17", *flags, *cflags(), "-c", "use.cpp", cwd=tmp_path)
        listing = [line.split() for line in execute("nm", "--portability", tmp_path / "use.o").stdout.splitlines()]
        symbols.append({name for name, kind, *_ in listing if kind == "W" and "5ingot" in name[:10]})
    assert all(len(names) > 10 for names in symbols)
    for first, second in itertools.combinations(symbols, 2):
        assert first & second == set()


def test_all_kernels_build_together_under_conversion_warnings(tmp_path):
    translate(many_kernels(), tmp_path, "--c-api")
    translate(quantized_models.network(), tmp_path, "--c-api", "--name", "quantized")
    headers = sorted((ROOT / "include" / "ingot" / "kernels").glob("*.hpp"))
    includes = [f"ingot/kernels/{header.name}" for header in headers] + ["net.cpp", "quantized.cpp"]
    (tmp_path / "all.cpp").write_text("".join(f'#include "{name}"\n' for name in includes))
    warnings = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
    execute("clang++", "-std=c++17", "-march=x86-64-v3", "-fsyntax-only", *warnings, *cflags(), tmp_path / "all.cpp")

"""Reductions, softmax and the normalisations."""

from fractions import Fraction

import numpy as np
import pytest
from nodes import node_case
from support import batch, case, kernels, parse, random


def graph(inputs, body, outputs="float y", opset=21, **constants):
    results = ", ".join(output.strip().replace(" ", "[] ") for output in outputs.split(","))
    return parse(f"g ({inputs}) => ({results}) {{ {body} }}", opset=opset, **constants)


def layer_norm(x):
    centred = x.astype(np.float64) - x.mean(-1, keepdims=True, dtype=np.float64)
    return [(centred / np.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5)).astype(np.float32)]


def spelled_out(body):
    numbers = {"eps": np.float32(1e-3), "two": np.float32(2), "zero": np.float32(0)}
    return graph("float[3, 5, 20] x", body, opset=13, gamma=random(20), beta=random(20, seed=1), **numbers)


MEAN = "ReduceMean<axes = [-1]>"
VARIANCE = f"m = {MEAN}(x)  d = Sub(x, m)  q = Pow(d, two)  v = {MEAN}(q)  e = Add(v, eps)  s = Sqrt(e)"
SPELLED_OUT = {
    "pytorch": spelled_out(f"{VARIANCE}  n = Div(d, s)  h = Mul(n, gamma)  y = Add(h, beta)"),
    "tensorflow": spelled_out(
        f"""{VARIANCE}  r = Reciprocal(s)  f = Mul(r, gamma)
        a = Mul(x, f)  b = Mul(m, f)  c = Sub(beta, b)  y = Add(a, c)"""
    ),
    "flax": spelled_out(
        f"""m = {MEAN}(x)  q = Mul(x, x)  k = {MEAN}(q)  l = Mul(m, m)  u = Sub(k, l)  v = Max(zero, u)
        e = Add(v, eps)  s = Sqrt(e)  r = Reciprocal(s)  f = Mul(r, gamma)  d = Sub(x, m)  y = Mul(d, f)"""
    ),
    "root_mean_square": spelled_out(
        f"""q = Pow(x, two)  v = {MEAN}(q)  e = Add(v, eps)  s = Sqrt(e)  r = Reciprocal(s)
        n = Mul(x, r)  y = Mul(gamma, n)"""
    ),
}

test_lines = batch(
    {
        **SPELLED_OUT,
        "statistics_that_broadcast_across_lines": graph(
            "float[4, 4] x",
            "q = Mul(x, x)  v = ReduceMean<axes = [1], keepdims = 0>(q)  s = Sqrt(v)  y = Div(x, s)",
            opset=13,
        ),
        "scattered_axes": graph(
            "float[3, 4, 5, 18] x",
            """a = ReduceMean<axes = [0, 2]>(x)  b = ReduceL2<axes = [1, 3], keepdims = 0>(x)
            t = Transpose(x)  c = ReduceLogSumExp<axes = [0]>(t)  d = ArgMin<axis = 1>(t)""",
            "float a, float b, float c, int64 d",
            opset=13,
        ),
        "other_types": graph(
            "int32[4, 5] i, double[4, 5] d, bool[4, 5] b",
            "s = ReduceSum(i, one)  p = LogSoftmax(d)  m = ReduceMin(b, one)  a = ArgMax<select_last_index = 1>(i)",
            "int32 s, double p, bool m, int64 a",
            one=[1],
        ),
        "bounded_sizes": case(
            graph(
                "float[n, 6] x",
                "s = ReduceSum(x, zero)  p = Softmax<axis = 0>(x)  y = LayerNormalization(x, gamma)",
                "float s, float p, float y",
                zero=[0],
                gamma=random(6),
            ),
            *("--dim", "n=0..40"),
            inputs=[{"x": random(n, 6)} for n in (0, 1, 37)],
        ),
        "short_lines": graph("float[67, 2] x, float[35, 3] z", "y = Softmax(x)  w = Softmax(z)", "float y, float w"),
        "old_softmax_flattens": graph(
            "float[2, 3, 4] x", "y = Softmax<axis = 1>(x)  h = Hardmax<axis = 1>(x)", "float y, float h", opset=11
        ),
        "large_mean": case(
            graph("float[2, 50] x", "y = LayerNormalization(x, gamma)", gamma=np.ones(50, np.float32)),
            inputs={"x": random(2, 50) + 1000},
            expected=layer_norm,
        ),
        "by_channel": graph(
            "float[2, 16, 3, 5] x",
            """a = InstanceNormalization(x, gamma, beta)  b = GroupNormalization<num_groups = 2>(x, gamma, beta)
            c = GroupNormalization<num_groups = 8>(x, gamma, beta)  d = LRN<size = 5, alpha = 0.5, beta = 0.6>(x)""",
            "float a, float b, float c, float d",
            gamma=random(16),
            beta=random(16, seed=1),
        ),
        "skip_normalization": graph(
            "float[2, 3, 20] x, float[2, 3, 20] skip",
            """y, "", "", s = com.microsoft.SkipLayerNormalization<epsilon = 0.001>(x, skip, gamma, beta, bias)
            r = com.microsoft.SkipSimplifiedLayerNormalization<epsilon = 0.001>(x, skip, gamma)
            f = com.microsoft.FastGelu(x, bias)  b = com.microsoft.BiasGelu(x, bias)  q = com.microsoft.QuickGelu(x)""",
            "float y, float s, float r, float f, float b, float q",
            gamma=random(20),
            beta=random(20, seed=1),
            bias=random(20, seed=2),
        ),
        "embed_normalization": graph(
            "int32[2, 3] ids, int32[2, 3] segments, int32[2, 3] mask",
            "y, n = com.microsoft.EmbedLayerNormalization(ids, segments, words, places, kinds, gamma, gamma, mask)",
            "float y, int32 n",
            words=random(4, 8),
            places=random(5, 8),
            kinds=random(2, 8),
            gamma=random(8),
        ),
    }
)


@pytest.mark.parametrize("name", SPELLED_OUT)
def test_a_spelled_out_normalization_is_one_layer(name):
    assert kernels(SPELLED_OUT[name]) == ["normalize"]


def exact_means(x):
    return [np.array([[int(Fraction(sum(line), len(line) or 1))] for line in x.tolist()], x.dtype)]


def extreme_lines(dtype):
    """Every line of three from the type's ends and some small numbers."""
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = [least, least + 1, most - 1, most, 0, 1, 6, *([-1, -6] if least < 0 else [])]
    return np.array([[a, b, c] for a in values for b in values for c in values], dtype)


test_integer_means_do_not_wrap = batch(
    {
        **{
            dtype: node_case("ReduceMean", [extreme_lines(dtype)], constants=[[1]], expected=exact_means)
            for dtype in ("int32", "uint32", "int64", "uint64")
        },
        "of_operands": node_case(
            "Mean", [np.int32([17 * 10**8, -5]), np.int32([17 * 10**8])], expected=[np.int32([17 * 10**8, 849_999_997])]
        ),
        "bounded_length": case(
            graph("int64[2, n] x", "y = ReduceMean(x, one)", "int64 y", one=[1]),
            "--dim",
            "n=0..9",
            inputs=[{"x": np.int64([[1], [-1]]) * (17 * 10**17 + np.arange(n) ** 2)} for n in (0, 1, 9)],
            expected=exact_means,
        ),
    },
    "--rtol=0",
    "--atol=0",
)

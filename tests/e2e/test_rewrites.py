"""A rewrite keeps the graph's result at the edges of float32 too."""

import numpy as np
from support import batch, case, kernels, parse

INF = np.inf


def edge(body, x, **constants):
    """Judged by relative error alone, however small the results."""
    x = np.float32(x)
    arrays = {name: value if isinstance(value, np.ndarray) else np.float32(value) for name, value in constants.items()}
    model = parse(f"g (float{list(x.shape)} x) => (float[] y) {{ {body} }}", **arrays)
    return case(model, inputs={"x": x}, rtol=1e-4, atol=0)


PRODUCT = "y = MatMul(x, w)"
SCALED = "p = MatMul(x, w) y = Mul(p, s)"
QUANTIZED = """q = QuantizeLinear(x, one, zero) d = DequantizeLinear(q, one, zero) v = DequantizeLinear(w, one, zero)
               p = MatMul(d, v) y = Mul(p, s)"""
CODES = {"one": 1, "zero": np.array(0, np.int8), "w": np.int8([[1, -1], [2, -2]])}

test_edges = batch(
    {
        "a denormal weight of a huge feature": edge(PRODUCT, [[3e38, 1]], w=[[1e-38, 0], [1, 1]]),
        "a denormal weight of an infinite feature": edge(PRODUCT, [[INF, 1]], w=[[1e-39, -1e-39], [1, 1]]),
        "a denormal filter on a no-data pixel": edge(
            "n = Neg(x) y = Conv(n, w)", [[[[3e38, 2e38]]]], w=[[[[1e-38]]], [[[1]]]]
        ),
        "a later layer of denormals": edge(
            "h = MatMul(x, v) y = MatMul(h, w)", [[1, 2]], v=[[1e30, 0], [0, 1e30]], w=[[1e-39, 0], [0, 2e-39]]
        ),
        "a scale that would wipe weights out": edge(SCALED, [[1e30, 1]], w=[[1e-20, 1], [0, 1]], s=[1e-30, 1]),
        "a scale that would overflow the bias": edge(
            "c = Conv(x, w, b) y = Mul(c, s)", [[[[-(2.0**100)]]]], w=[[[[1]]]], b=[2.0**100], s=2.0**30
        ),
        "an infinite factor of an integer layer": edge(QUANTIZED, [[1, 2]], s=INF, **CODES),
        "adding zero before a division": edge("a = Add(x, zero) n = Neg(a) y = Reciprocal(n)", [-0.0, 0.0], zero=0),
        "subtracting minus zero before a power": edge("a = Sub(x, zero) y = Pow(a, e)", [-0.0, 2], zero=-0.0, e=-3),
        "the power of a half": edge("p = Pow(x, half) y = Reciprocal(p)", [-INF, -0.0, -1, 4, INF], half=0.5),
    }
)


def test_adding_zero_is_dropped_where_no_sign_can_show():
    model = parse("g (float[2, 4] x) => (float[] y) { a = Add(x, zero) y = Softmax(a) }", zero=np.float32(0))
    assert kernels(model) == ["softmax"]


def test_a_norm_with_the_power_of_a_half_is_rebuilt():
    body = """q = Mul(x, x) m = ReduceMean(q, axes) v = Add(m, epsilon) r = Pow(v, half) y = Div(x, r)"""
    constants = {"axes": np.int64([1]), "epsilon": np.float32(1e-5), "half": np.float32(0.5)}
    assert kernels(parse(f"g (float[2, 8] x) => (float[] y) {{ {body} }}", **constants)) == ["normalize"]

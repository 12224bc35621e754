"""Elementwise programs of every element type, and their fusion."""

import numpy as np
import pytest
from support import batch, case, kernels, parse, random

SPECIAL = np.array([0, -0.0, 0.5, -0.5, 1, -1, 2.5, -3.5, 30, -30, 1e30, -1e30, np.inf, -np.inf, np.nan, 1e-3, 7])
UNARY = "Neg Abs Floor Ceil Round Sqrt Exp Log Tanh Sigmoid Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh"
NUMPY_UNARY = [
    *(np.negative, np.abs, np.floor, np.ceil, np.round, np.sqrt, np.exp, np.log, np.tanh),
    lambda x: 1 / (1 + np.exp(-x)),
    *(np.sin, np.cos, np.tan, np.arcsin, np.arccos, np.arctan, np.sinh, np.cosh, np.arcsinh, np.arccosh, np.arctanh),
]


def each_of(element, size, inputs, calls):
    """A model with one output for each call."""
    parameters = ", ".join(f"{element}[{size}] {name}" for name in inputs)
    outputs = ", ".join(f"{element}[{size}] y{i}" for i in range(len(calls)))
    return f"g ({parameters}) => ({outputs}) {{ {' '.join(f'y{i} = {call}' for i, call in enumerate(calls))} }}"


def unary_functions(element, dtype):
    def expected(x):
        with np.errstate(all="ignore"):
            return [function(x.astype(np.float64)).astype(dtype) for function in NUMPY_UNARY]

    model = each_of(element, len(SPECIAL), "x", [f"{op}(x)" for op in UNARY.split()])
    return case(model, inputs={"x": SPECIAL.astype(dtype)}, expected=expected, rtol=1e-6, atol=1e-12)


def integer_arithmetic(element, dtype):
    limits = np.iinfo(dtype)
    a = np.array([limits.max, limits.min, limits.min, 7, limits.max - 6, 0], dtype)
    b = np.array([limits.max, 1, -1, -2, 3, 5]).astype(dtype)

    def expected(a, b):
        pairs = list(zip(a.tolist(), b.tolist(), strict=True))
        quotients = [abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) for x, y in pairs]
        exact = [[x + y for x, y in pairs], [x - y for x, y in pairs], [x * y for x, y in pairs], quotients]
        exact += [[x % y for x, y in pairs], [x ^ y for x, y in pairs], [max(pair) for pair in pairs]]
        return [np.array([value % 2**64 for value in row], np.uint64).astype(dtype) for row in exact]

    calls = [f"{op}(a, b)" for op in ("Add", "Sub", "Mul", "Div", "Mod", "BitwiseXor", "Max")]
    return case(each_of(element, 6, "ab", calls), inputs={"a": a, "b": b}, expected=expected)


GELU_AFTER_PRODUCT = parse(
    """g (float[2, 3, 20] x, float[6, 24] skip) => (float[6, 24] y) {
        p = MatMul(x, w)  r = Reshape(p, shape)  b = Add(r, bias)
        d = Div(b, root)  e = Erf(d)  f = Add(e, one)  m = Mul(b, f)  h = Mul(m, half)  y = Add(h, skip)
    }""",
    w=random(20, 24),
    bias=random(24),
    shape=[6, 24],
    root=np.float32(2**0.5),
    one=np.float32(1),
    half=np.float32(0.5),
)
GAIN_AFTER_TRANSPOSE = parse(
    """g (float[5, 20] x) => (float[24, 5] y) {
        p = MatMul(x, w)  t = Transpose(p)  s = Tanh(t)  y = Mul(s, gain)
    }""",
    w=random(20, 24),
    gain=random(24, 1),
)
DIAMOND = """g (float[3, 37] x, float[37] b, bool[3, 1] c) => (float[111] y) <int64[1] flat = {-1}> {
    a = Add(x, b)  s = Sigmoid(a)  m = Mul(a, s)  l = Less(m, b)  k = Xor(l, c)  w = Where(k, m, a)
    r = Reshape(w, flat)  y = Abs(r)
}"""
BROADCAST_PRODUCER = "g (float[9, 20] x, float[20] b) => (float[9, 20] y) { e = Exp(b)  y = Mul(x, e) }"
NEUTRAL_OPERANDS = parse(
    """g (float[1, 5] x) => (float[3, 5] y) {
        e = Expand(x, shape)  m = Mul(e, ones)  s = Sub(m, zeros)  y = Where(never, ones, s)
    }""",
    shape=[3, 5],
    ones=np.ones((3, 5), np.float32),
    zeros=np.zeros(5, np.float32),
    never=np.zeros((3, 1), bool),
)
SHARED_PRODUCT = parse(
    "g (float[5, 20] x) => (float[5, 24] p, float[5, 24] y) { p = MatMul(x, w)  y = Relu(p) }", w=random(20, 24)
)

test_maps = batch(
    {
        "float_functions": unary_functions("float", np.float32),
        "double_functions": unary_functions("double", np.float64),
        "int8_wraps": integer_arithmetic("int8", np.int8),
        "uint16_wraps": integer_arithmetic("uint16", np.uint16),
        "int64_wraps": integer_arithmetic("int64", np.int64),
        "division_by_zero": case(
            each_of("int32", 2, "ab", ["Div(a, b)"]),
            inputs={"b": np.array([1, 0], np.int32)},
            status="division_by_zero",
        ),
        "powers": case(
            parse(
                each_of("float", 5, "xe", ["Pow(x, e)", "Pow(x, five)", "Pow(x, part)", "Mod<fmod = 1>(x, e)"]),
                five=np.float32(-5),
                part=np.float32(1.5),
            ),
            inputs={"x": np.array([0, -2, 0.5, 3, 9], np.float32), "e": np.array([2, 3, -1.5, 0.25, 2], np.float32)},
        ),
        "conversions": case(
            """g (float[19] x, uint8[19] u, int64[19] n) => (int16[19] a, float[19] b, bool[19] c, int64[19] d) {
                f = Cast<to = 1>(u)  m = Mul(x, f)  a = Cast<to = 5>(m)
                g = Cast<to = 1>(n)  b = Add(g, x)  p = Relu(x)  c = Cast<to = 9>(p)  d = Cast<to = 7>(m)
            }"""
        ),
        "strings": case(
            parse(
                "g (string[3] x) => (bool[3] e, string[3] y) { e = Equal(x, word)  y = Where(e, other, x) }",
                word=np.array('a"\\n*/', object),
                other=np.array("é??/", object),
            ),
            inputs={"x": np.array(['a"\\n*/', "a", ""], object)},
        ),
        "transposed_operand": """g (float[19, 35] a, float[35, 19] b) => (float[35, 19] y) {
            t = Transpose(a)  y = Sub(t, b)
        }""",
        "bounded_sizes": case(
            "g (float[n, m] a, float[m] b) => (float[m, n] y) { s = Add(a, b)  y = Transpose(s) }",
            *("--dim", "n=0..40", "--dim", "m=1..20"),
            inputs=[{"a": random(n, m), "b": random(m)} for n, m in ((0, 3), (1, 1), (33, 17))],
        ),
        "gelu_after_product": GELU_AFTER_PRODUCT,
        "gain_after_transpose": GAIN_AFTER_TRANSPOSE,
        "diamond": DIAMOND,
        "neutral_operands": NEUTRAL_OPERANDS,
        "shared_product": SHARED_PRODUCT,
    }
)


@pytest.mark.parametrize(
    ("model", "layers"),
    [
        (GELU_AFTER_PRODUCT, ["matmul"]),
        (GAIN_AFTER_TRANSPOSE, ["matmul", "copy"]),
        (DIAMOND, ["map"]),
        (NEUTRAL_OPERANDS, ["copy"]),
        (BROADCAST_PRODUCER, ["map", "map"]),
        (SHARED_PRODUCT, ["matmul", "map"]),
    ],
    ids=[
        "through_reshape",
        "through_transpose",
        "diamond",
        "nothing_to_compute",
        "no_repeated_work",
        "result_is_read_twice",
    ],
)
def test_fusion_leaves_these_layers(model, layers):
    assert kernels(model) == layers

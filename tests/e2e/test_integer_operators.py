"""The operators between a quantised network's convolutions, against ONNX Runtime.

Each result is one layer away from the inputs, so it may be one step off where it lies at a half. A table is exact.
"""

import platform

import numpy as np
import pytest
from quantized_models import Coded, Qdq
from support import batch, case, ingot, inspect, kernels, parse, random, saved

SIZE = ("--optimize", "size")
F = np.float32


def coded_constant(g, *shape, scale=0.01):
    return Coded(g.constant(random(*shape, dtype=g.dtype)), scale, g.any_zero())


def activations(dtype=np.int8):
    """With a QuantizeLinear after each step, as quantisers write them."""
    g = Qdq(dtype)
    x = g.input(2, 300)
    lowest = dtype(np.iinfo(dtype).min)
    gate = {"scale": 1 / 255, "zero": lowest}
    three = Coded(g.constant(dtype(np.iinfo(dtype).max)), 3 / 255, lowest)
    relu6 = g.apply("Clip", g.apply("Add", x, three), F(0), F(6), scale=6 / 255, zero=lowest)
    erf = g.apply("Add", g.apply("Erf", g.apply("Div", x, F(np.sqrt(2))), scale=0.008), F(1))
    flat = g.apply("Reshape", x, np.int64([600]), scale=x.scale, zero=x.zero)
    return g.output(
        g.apply("Mul", x, g.apply("Sigmoid", x, **gate)),
        g.apply("Mul", g.apply("HardSigmoid", x, alpha=1 / 6, **gate), x),
        g.apply("Div", g.apply("Mul", x, relu6, scale=0.11), F(6)),
        g.apply("Mul", g.apply("Mul", x, erf, scale=0.04), F(0.5)),
        g.apply("Mul", flat, g.apply("Tanh", g.apply("Softplus", flat), **gate)),
    ).model()


def broadcasts(dtype=np.int8):
    g = Qdq(dtype)
    image = g.input(2, 19, 3, 5)
    column = g.input(7, 1)
    return g.output(
        g.apply("Mul", image, g.input(2, 19, 3, 5)),
        g.apply("Mul", g.input(2, 19, 1, 1), image),
        g.apply("Mul", image, g.input(2, 1, 3, 5)),
        g.apply("Mul", image, coded_constant(g, 5)),
        g.apply("Mul", g.input(), g.input()),
        g.apply("Mul", column, g.input(33)),
        g.apply("Add", image, coded_constant(g, 19, 1, 1)),
        g.apply("Add", column, g.input(1, 7)),
        g.apply("Sub", g.input(2, 1, 1, 5), image),
        g.apply("Sub", image, coded_constant(g, 3, 1)),
    ).model()


def transposed_conv(g, x, shape, symmetric=True, **attributes):
    scales = F(g.random.uniform(0.7, 1.3, shape[1]) / 100 / np.sqrt(shape[0]))
    zeros = np.int8(g.random.integers(-20, 20, shape[1]) * (not symmetric))
    weights = g.node("DequantizeLinear", *map(g.constant, (random(*shape, dtype=np.int8), scales, zeros)), axis=1)
    bias = g.constant(random(shape[1] * attributes.get("group", 1)))
    return g.node("ConvTranspose", g.real(x), weights, bias, **attributes)


def transposed_convs(height=4):
    g = Qdq()
    x = g.input(2, 6, height, 5)
    double = {"strides": [2, 2]}
    return g.output(
        g.coded(g.node("Relu", transposed_conv(g, x, (6, 5, 2, 2), **double))),
        g.coded(transposed_conv(g, x, (6, 17, 4, 4), pads=[1] * 4, **double)),
        g.coded(transposed_conv(g, x, (6, 9, 3, 3), False, pads=[1] * 4, output_padding=[1, 1], **double)),
        g.coded(transposed_conv(g, x, (6, 2, 3, 5), strides=[2, 3], pads=[0, 4, 1, 0], dilations=[2, 1])),
        g.coded(transposed_conv(g, x, (6, 3, 3, 1), strides=[1, 2], pads=[3, 0, 1, 0], dilations=[2, 1])),
        g.coded(transposed_conv(g, x, (6, 1, 4, 4), group=6, pads=[1] * 4, **double)),
        g.coded(transposed_conv(g, x, (6, 2, 2, 3), group=2, auto_pad="SAME_UPPER", **double)),
        g.coded(transposed_conv(g, g.input(1, 3, 9), (3, 4, 8), strides=[4], pads=[2, 2])),
    ).model()


def resizes():
    g = Qdq()

    def resize(x, scales, **attributes):
        return g.coded(g.node("Resize", g.real(x), "", g.constant(F(scales)), **attributes))

    pooled = g.apply("MaxPool", (x := g.input(2, 19, 4, 5)), kernel_shape=[1, 1], scale=x.scale, zero=x.zero)
    return g.output(
        resize(pooled, [1, 1, 2, 2], mode="linear"),
        resize(pooled, [1, 1, 2, 3], mode="nearest"),
        resize(g.input(1, 2, 9, 40), [1, 1, 0.7, 2.5], mode="linear", coordinate_transformation_mode="align_corners"),
        resize(g.input(1, 5, 6, 3), [1, 3, 1.5, 1], mode="linear", coordinate_transformation_mode="asymmetric"),
        resize(g.input(1, 3, 1, 7), [1, 1, 1, 4], mode="linear"),
    ).model()


def heads(g, x, order):
    same = {"scale": x.scale, "zero": x.zero}
    return g.apply("Transpose", g.apply("Reshape", x, np.int64([0, 0, 3, -1]), **same), perm=order, **same)


def activation_products(dtype=np.int8, tokens=19):
    g = Qdq(dtype)
    queries, keys, values = (g.input(2, tokens, 30) for _ in range(3))
    scores = g.node("MatMul", g.real(heads(g, queries, [0, 2, 1, 3])), g.real(heads(g, keys, [0, 2, 3, 1])))
    return g.output(
        g.coded(g.node("Div", scores, g.constant(F(np.sqrt(10)))), scale=0.05),
        g.apply("MatMul", g.input(2, 3, 5, tokens), heads(g, values, [0, 2, 1, 3]), scale=0.2),
        g.apply("MatMul", g.input(2, 3, 7), g.input(7, 33), scale=0.1),
        g.apply("MatMul", coded_constant(g, 4, 9), g.input(2, 9, 5), scale=0.1),
        g.apply("MatMul", g.input(2, 1, 6), coded_constant(g, 2, 6, 3), scale=0.1),
        g.apply("MatMul", g.input(6), g.input(6), scale=0.1),
    ).model()


def float_results():
    g = Qdq()
    upsampled = transposed_conv(g, g.input(1, 4, 3, 3), (4, 12, 3, 3), strides=[2, 2])
    product = g.node("MatMul", g.real(g.input(2, 9, 11)), g.real(g.input(2, 11, 17)))
    return g.output(g.node("Tanh", upsampled), product).model()


def norms():
    g = Qdq()
    x = g.input(2, 3, 70)
    return g.output(
        g.apply("LayerNormalization", x, coded_constant(g, 70), random(70)),
        g.apply("LayerNormalization", x, random(70), epsilon=0.5),
        g.apply("LayerNormalization", g.input(4, 3), np.ones(3, F), np.zeros(3, F)),
    ).model()


def qlinear_operators():
    return parse(
        """g (uint8[2, 5, 3, 4] a, uint8[2, 5, 1, 1] b, uint8[5, 4, 6] c)
              => (uint8[2, 5, 3, 4] gated, uint8[2, 5, 3, 4] silu, uint8[2, 5, 3, 6] product) {
            gated = com.microsoft.QLinearMul(a, s, z, b, s, z, t, z)
            gate = com.microsoft.QLinearSigmoid(a, s, z, p, n)
            silu = com.microsoft.QLinearMul(a, s, z, gate, p, n, t, z)
            product = QLinearMatMul(a, s, z, c, s, n, u, z)
        }""",
        s=F(0.021),
        t=F(0.033),
        u=F(0.19),
        p=F(1 / 256),
        z=np.uint8(120),
        n=np.uint8(0),
    )


def excited_block():
    """The inverted residual of MobileNetV3, with hard-swish and squeeze-and-excite."""
    g = Qdq(np.uint8)
    x = g.conv(g.input(1, 3, 8, 8), (8, 3, 1, 1))
    wide = g.conv(x, (24, 8, 1, 1))
    wide = g.conv(g.apply("Mul", wide, g.apply("HardSigmoid", wide)), (24, 1, 3, 3), group=24, pads=[1] * 4)
    squeezed = g.conv(g.apply("GlobalAveragePool", wide), (8, 24, 1, 1), relu=True)
    wide = g.apply("Mul", g.apply("HardSigmoid", g.conv(squeezed, (24, 8, 1, 1))), wide)
    return g.output(g.apply("GlobalAveragePool", g.apply("Add", x, g.conv(wide, (8, 24, 1, 1))))).model()


def at_sizes(model, name, sizes):
    """A case whose dimension `name` takes each of the sizes at run time."""

    def inputs(size):
        shapes = {x.name: [d.dim_value or size for d in x.type.tensor_type.shape.dim] for x in model.graph.input}
        return {key: random(*shape, dtype=np.int8, seed=seed) for seed, (key, shape) in enumerate(shapes.items())}

    return case(model, "--dim", f"{name}={min(sizes)}..{max(sizes)}", inputs=list(map(inputs, sizes)), atol=1)


MODELS = (broadcasts, transposed_convs, resizes, activation_products, norms)
OPERATORS = {"activations": activations} | {model.__name__: case(model, atol=1) for model in MODELS}
MICRO_OPERATORS = {model.__name__: case(model, *SIZE, atol=1) for model in MODELS}
VARIANTS = {
    "unsigned_activations": lambda: activations(np.uint8),
    "qlinear": case(qlinear_operators, atol=1),
    "float_results": float_results,
    "excited_block": case(excited_block, atol=1),
    "any_tokens": lambda: at_sizes(activation_products(tokens="n"), "n", (1, 8, 35)),
}
SLOW_VARIANTS = {
    "unsigned_broadcasts": case(lambda: broadcasts(np.uint8), atol=1),
    "unsigned_products": case(lambda: activation_products(np.uint8), atol=1),
    "any_height": lambda: at_sizes(transposed_convs("n"), "n", (2, 5)),
}

test_native = batch(OPERATORS | VARIANTS)
test_variants = pytest.mark.full(batch(SLOW_VARIANTS))
test_small = pytest.mark.full(batch(MICRO_OPERATORS, "--cxxflags", "-O1 -DINGOT_SCALAR"))
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 processor")
test_clang_avx2 = pytest.mark.full(on_x86(batch(OPERATORS, "--cxx", "clang++", "--cxxflags", "-O2 -march=x86-64-v3")))


@pytest.mark.parametrize("options", [(), SIZE])
@pytest.mark.parametrize("model", [activations, *MODELS, qlinear_operators, excited_block])
def test_nothing_stays_in_float(model, options):
    report = inspect(model, *options)
    assert (report["float_layers"], report["float_share"]) == ([], 0)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_an_activation_in_several_steps_is_one_table(dtype):
    assert kernels(activations(dtype)) == ["look_up"] * 5


def test_squeeze_and_excite_stays_channels_last():
    assert "copy" not in kernels(excited_block())


def test_attention_with_float_scores_stays_fused():
    g = Qdq()
    weights = g.node("Softmax", g.node("MatMul", g.real(g.input(2, 9, 8)), g.real(g.input(2, 8, 9))))
    model = g.output(g.coded(g.node("MatMul", weights, g.real(g.input(2, 9, 8))))).model()
    assert "attention" in kernels(model)


def test_the_summary_has_the_share_of_float_work():
    g = Qdq()
    x = g.input(10, 30)
    model = g.output(g.gemm(x, (60, 30)), g.node("MatMul", g.real(x), g.constant(random(30, 18)))).model()
    # Converting x counts for six multiply-adds an element.
    assert inspect(model)["float_share"] == pytest.approx((6 + 18) / (6 + 18 + 60))
    with saved(model) as (path, scratch):
        assert "28.6% of the work stays in float, in 1 node" in ingot("compile", path, "-o", scratch).stdout
    with saved(norms) as (path, scratch):
        assert "none of the work stays in float" in ingot("compile", path, "-o", scratch).stdout
    with saved("g (float[3] x) => (float[3] y) { y = Relu(x) }") as (path, scratch):
        assert "in float" not in ingot("compile", path, "-o", scratch).stdout

"""Convolutions, products and pools, in each form that the passes can give them."""

import numpy as np
import pytest
from support import batch, case, inspect, kernels, parse, random, refusal, run, translate


def weights(*shape, seed=0):
    return random(*shape, seed=seed) / np.float32(np.sqrt(np.prod(shape[1:])))


def graph(shape, body, outputs="float[] y", **constants):
    return parse(f"g (float{shape} x) => ({outputs}) {{ {body} }}".replace("'", ""), **constants)


def convolution(shape, filters, attributes="", op="Conv", channels=None):
    body = f"c = {op}{f'<{attributes}>' if attributes else ''}(x, w, b) y = Relu(c)"
    return graph(shape, body, w=weights(*filters), b=random(channels or filters[0]))


def inverted_residual(shape):
    body = """
        e = Conv(x, we, be) a = PRelu(e, slopes)
        d = Conv<group=40, pads=[1, 1, 1, 1]>(a, wd, bd) r = Relu(d)
        m = GlobalAveragePool(r) s = Sigmoid(m) g = Mul(r, s)
        p = Conv(g, wp) y = Add(p, x)"""
    constants = {"we": weights(40, 8, 1, 1), "be": random(40), "wd": weights(40, 1, 3, 3), "bd": random(40, seed=1)}
    return graph(shape, body, **constants, slopes=random(40, 1, 1), wp=weights(8, 40, 1, 1))


# Each with the kernels that it must become, copies apart.
FORMS = {
    "winograd": (convolution([1, 32, 13, 14], [32, 32, 3, 3], "pads=[1, 1, 0, 2]"), ["winograd_conv"]),
    "winograd_line": (convolution([1, 64, 90], [48, 64, 5], "pads=[4, 0]"), ["winograd_conv"]),
    "winograd_dilated": (
        convolution([1, 64, 23, 20], [64, 64, 3, 3], "dilations=[2, 3], pads=[2, 4, 2, 1]"),
        ["pad", "winograd_conv", "map"],
    ),
    "winograd_long": (convolution([2, 96, 301], [96, 96, 11], "pads=[6, 3]"), ["pad", "winograd_conv"]),
    "winograd_long_dilated": (
        convolution([1, 128, 400], [128, 128, 11], "dilations=[3], pads=[15, 15]"),
        ["pad", "pad", "winograd_conv", "map"],
    ),
    "winograd_planes": (
        convolution([2, 32, 3, 13, 14], [32, 32, 1, 3, 3], "pads=[0, 1, 1, 0, 1, 1]"),
        ["winograd_conv"],
    ),
    "widened": (convolution([1, 1, 700], [1, 1, 33], "strides=[2]"), ["conv", "map"]),
    "padded_lines": (convolution([1, 1, 20, 24], [16, 1, 8, 8], 'auto_pad="SAME_LOWER"'), ["pad", "conv"]),
    "channel_sum": (
        convolution([1, 32, 9, 11], [1, 32, 7, 3], "pads=[3, 1, 3, 1], dilations=[1, 2]"),
        ["conv", "reduce", "map"],
    ),
    "merged_groups": (convolution([1, 24, 5, 6], [24, 4, 2, 2], "group=6"), ["conv"]),
    "multiplier": (convolution([2, 5, 9], [15, 1, 3], "group=5"), ["conv"]),
    "phases": (
        convolution(
            [1, 6, 4, 5], [6, 3, 4, 3], "strides=[2, 3], pads=[1, 0, 2, 1], output_padding=[1, 0]", "ConvTranspose", 3
        ),
        ["conv", "map"],
    ),
    "inverted_residual": (inverted_residual([1, 8, 17, 15]), ["expand_depthwise", "reduce", "map", "map", "matmul"]),
    "folded": (
        graph(
            [1, 4, 7, 7],
            """p = Pad(x, pads) c = Conv<group=2, strides=[2, 2]>(p, w)
               n = BatchNormalization(c, scale, shift, mean, variance) y = Div(n, two)""",
            pads=np.array([0, 0, 0, 1, 0, 0, 1, 0]),
            w=weights(32, 2, 2, 2),
            **{name: random(32, seed=seed) + 2 for seed, name in enumerate(["scale", "shift", "mean", "variance"])},
            two=np.float32(2),
        ),
        ["conv"],
    ),
    "weights_on_the_left": (graph([9, 2], "y = MatMul(w, x)", w=weights(20, 9)), ["matmul"]),
    "one_column": (graph([3, 70], "y = MatMul(x, w)", w=weights(70, 1)), ["map", "reduce"]),
    "packed_at_run_time": (graph([130, 260], "t = Transpose(x) y = MatMul(t, x)"), ["matmul"]),
    "siblings": (
        graph(
            [9, 20],
            "a = Gemm(x, u, bias) b = MatMul(x, v)",
            "float[] a, float[] b",
            u=weights(20, 5),
            bias=random(5),
            v=weights(20, 7),
        ),
        ["matmul"],
    ),
}

ONE_HOT = parse(
    "g (int64[5] i) => (float[] y) { h = OneHot(i, depth, values) y = MatMul(h, w) }",
    depth=np.int64(6),
    values=np.array([0, 1], np.float32),
    w=random(6, 3),
)


def images(channels, *sizes):
    return [{"x": random(batch_size, channels, height, width)} for batch_size, height, width in sizes]


RANGES = ("--dim", "n=1..2", "--dim", "h=1..24", "--dim", "w=1..21")
SIZES = ((2, 24, 21), (1, 1, 1), (1, 7, 4))

test_compiled = batch(
    {name: model for name, (model, _) in FORMS.items()}
    | {
        "one_hot": case(ONE_HOT, inputs={"i": np.array([0, 5, 6, -1, -7])}),
        "bounded_winograd": case(
            convolution(["n", 32, "h", "w"], [32, 32, 3, 3], "pads=[1, 1, 1, 1]"), *RANGES, inputs=images(32, *SIZES)
        ),
        "bounded_long_dilated": case(
            convolution([1, 128, "n"], [128, 128, 11], "dilations=[3], pads=[15, 15]"),
            *("--dim", "n=1..400"),
            inputs=[{"x": random(1, 128, n)} for n in (1, 2, 3, 4, 47, 400)],
        ),
        "bounded_same_padding": case(
            convolution(["n", 3, "h", "w"], [4, 3, 3, 5], 'strides=[2, 2], auto_pad="SAME_UPPER"'),
            *RANGES,
            inputs=images(3, *SIZES),
        ),
        "bounded_inverted_residual": case(inverted_residual(["n", 8, "h", "w"]), *RANGES, inputs=images(8, *SIZES)),
        "bounded_overhang": case(
            graph(
                ["n", 3, "h", "w"],
                """y = AveragePool<kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1],
                                   ceil_mode=1, count_include_pad=1>(x)""",
            ),
            *RANGES,
            inputs=images(3, *SIZES),
        ),
        "no_depth": case(
            "g (float[2, k] a, float[k, 3] b) => (float[] y) { y = MatMul(a, b) }",
            "--dim",
            "k=0..4",
            inputs=[{"a": random(2, k), "b": random(k, 3)} for k in (0, 4)],
        ),
        "unpool_odd": graph(
            [2, 3, 5, 5],
            """p, i = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(x) s = Shape(x)
               y = MaxUnpool<kernel_shape=[2, 2], strides=[2, 2]>(p, i, s)""",
        ),
    }
)


def with_outliers(shape, filters, attributes, op="Conv", masked=False):
    """Each run has one odd value in the middle and one in a corner, or a block of them."""
    w = weights(*filters)
    if masked:
        w[..., -1] = -0.0
    runs = []
    for value in (np.nan, np.inf, 1e9, -9999, np.finfo(np.float32).min):
        x = random(*shape)
        x[(0, -1, *(size // 2 for size in shape[2:]))] = x.flat[0] = value
        runs.append({"x": x})
    block = random(*shape)
    block[..., shape[-1] // 2 :] = np.nan
    body = f"c = {op}<{attributes}>(x, w) y = Neg(c)"
    return case(graph(shape, body, w=w), inputs=[*runs, {"x": block}], atol=1e-4)


OUTLIERS = {
    "winograd": with_outliers([1, 35, 21, 22], [33, 35, 3, 3], "pads=[1, 1, 0, 2]"),
    "winograd_masked": with_outliers([1, 32, 13, 14], [32, 32, 3, 3], "pads=[1, 1, 1, 1]", masked=True),
    "winograd_five": with_outliers([1, 32, 24, 24], [32, 32, 5, 5], "pads=[2, 2, 2, 2]"),
    "winograd_long": with_outliers([1, 96, 301], [96, 96, 11], "pads=[6, 3]"),
    "widened": with_outliers([1, 1, 40, 256], [1, 1, 3, 3], "pads=[1, 1, 1, 1]"),
    "widened_masked": with_outliers([1, 1, 700], [1, 1, 33], "strides=[2]", masked=True),
    "merged_groups": with_outliers([1, 16, 32, 32], [16, 4, 3, 3], "group=4, pads=[1, 1, 1, 1]"),
    "merged_pointwise": with_outliers([1, 8, 5, 6], [8, 4, 1, 1], "group=2"),
    "merged_transposed": with_outliers([1, 8, 4, 9], [8, 4, 1, 5], "group=2, dilations=[1, 2]", "ConvTranspose"),
    "phases": with_outliers([1, 6, 4, 5], [6, 3, 3, 3], "strides=[2, 2]", "ConvTranspose"),
}
test_outliers_stay_in_their_windows = batch(OUTLIERS)


@pytest.mark.parametrize("name", OUTLIERS)
def test_outliers_meet_a_faster_form(name, tmp_path):
    translate(OUTLIERS[name].model, tmp_path)
    assert ("winograd_conv<" if "winograd" in name else "_with_gaps(") in (tmp_path / "net.hpp").read_text()


def with_unlike_units():
    """The first channel is 1e5 times as large as the second, whose outlier is no larger."""
    x, w = random(1, 32, 16, 16), weights(32, 32, 3, 3)
    x[:, 0] *= 1e5
    w[:, 0] /= 1e5
    x[0, 1, 6, 6] = 1e6
    return case(graph(list(x.shape), "y = Conv<pads=[1, 1, 1, 1]>(x, w)", w=w), inputs={"x": x}, atol=1e-4)


test_a_large_feature_hides_no_outlier = batch({"unlike_units": with_unlike_units()})


def einsum(equation, *shapes):
    names = "abc"[: len(shapes)]
    inputs = ", ".join(f"float{shape} {name}" for shape, name in zip(shapes, names, strict=True))
    model = f'g ({inputs}) => (float[] y) {{ y = Einsum<equation="{equation}">({", ".join(names)}) }}'
    return case(model, expected=lambda *operands: [np.asarray(np.einsum(equation, *operands))])


test_imported = batch(
    {
        "einsum_chain": einsum("ij,jk,kl->li", [2, 3], [3, 4], [4, 5]),
        "einsum_implicit": einsum("bA,cb", [2, 3], [4, 2]),
        "einsum_ellipsis": einsum("...ik,j...k->i...j", [2, 1, 3, 4], [5, 6, 4]),
        "einsum_trace": einsum("iji,k->jk", [3, 2, 3], [4]),
        "einsum_heads": einsum("bqhd,bkhd->bhqk", [2, 3, 4, 5], [2, 6, 4, 5]),
        "column_major_indices": graph(
            [2, 3, 4, 5, 6], "y, i = MaxPool<kernel_shape=[2, 2, 3], storage_order=1>(x)", "float[] y, int64[] i"
        ),
        "global_lp": graph([2, 3, 4, 5], "y = GlobalLpPool<p=3>(x)"),
        "padded_average": graph(
            [1, 2, 5], "p = Pad(x, pads) y = AveragePool<kernel_shape=[3]>(p)", pads=np.array([0, 0, 2, 0, 0, 1])
        ),
        "fused_conv": graph(
            [1, 3, 5, 5],
            'y = com.microsoft.FusedConv<activation="HardSigmoid", activation_params=[0.3, 0.4]>(x, w, b, z)',
            w=random(4, 3, 2, 2),
            b=random(4),
            z=random(1, 4, 4, 4),
        ),
        "fused_gemm": graph(
            [3, 2],
            'y = com.microsoft.FusedGemm<transA=1, activation="LeakyRelu", activation_alpha=0.2>(x, w, b)',
            w=random(3, 4),
            b=random(4),
        ),
        "fused_matmul": graph(
            [4, 2, 3], "y = com.microsoft.FusedMatMul<alpha=0.5, transA=1, transBatchA=1>(x, w)", w=random(2, 4, 5)
        ),
    },
)


@pytest.mark.parametrize("name", FORMS)
def test_form(name):
    model, expected = FORMS[name]
    assert [kernel for kernel in kernels(model) if kernel != "copy"] == expected


def test_one_hot_rows_are_looked_up():
    assert "matmul" not in kernels(ONE_HOT)


def test_small_code_keeps_its_weights_small():
    report = inspect(FORMS["winograd"][0], "--optimize", "size")
    assert report["weight_bytes"] == 4 * (32 * 32 * 9 + 32)


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (convolution([1, 3, 5, 5], [4, 2, 3, 3]), "has 3 channels"),
        (convolution([1, 3, 5, 5], [4, 3, 3, 3], "strides=[0, 1]"), "cannot be 0"),
        (convolution([1, 3, 5, 5], [4, 3, 9, 9]), "does not fit"),
        (convolution([1, 3, 5, 5], [4, 3, 3, 3], "group=3"), "3 groups"),
        (graph([2, 3], "y = MatMul(x, x)"), "cannot multiply"),
        (graph([2, 3], 'y = Einsum<equation="ij->k">(x)'), "no operand has"),
    ],
)
def test_refusals(model, complaint):
    assert complaint in refusal(model)


def test_denormal_weights_among_ordinary_ones_become_zero_after_the_first_layer():
    body = "h = MatMul(x, v) y = MatMul(h, w)"
    model = graph([1, 2], body, v=np.eye(2, dtype=np.float32), w=np.float32([[1e-39, 1], [0, 0]]))
    inputs = {"x": np.float32([[1e10, 0]])}
    np.testing.assert_allclose(run(model, "--evaluate", inputs=inputs)[0], [[0, 1e10]], rtol=1e-5)
    kept = run(model, "--evaluate", "--skip-pass", "flush_weights", inputs=inputs)[0]
    np.testing.assert_allclose(kept, [[1e-29, 1e10]], rtol=1e-5)

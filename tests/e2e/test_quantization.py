"""Quantised models against ONNX Runtime. A code may be one off where a result lies at a half."""

import platform

import numpy as np
import pytest
from onnx import TensorProto, helper
from quantized_models import Qdq, convolutions, network, products, weightless_layers
from support import batch, case, ingot, inspect, kernels, parse, random, reference, refusal, saved

SIZE = ("--optimize", "size")
F = np.float32


def integer_sums():
    """Exact, and at the extremes, where a product that saturates 16 bits would show."""
    model = parse(
        """g (uint8[5, 40] a, int8[1, 9] b, uint8[1, 6, 5, 5] x, uint8 z)
              => (int32[5, 18] p, int32[1, 3] q, int32[1, 16, 5, 5] c, int32[1, 6, 3, 3] d) {
            p = MatMulInteger(a, wa, z, za)
            q = MatMulInteger(b, wb)
            c = ConvInteger<pads = [1, 1, 1, 1]>(x, wc, z, zc)
            d = ConvInteger<group = 6>(x, wd, zc, zc)
        }""",
        wa=np.uint8(255) * (random(40, 18) > -0.7),
        za=random(18, dtype=np.uint8),
        wb=random(9, 3, dtype=np.int8),
        wc=random(16, 6, 3, 3, dtype=np.uint8),
        wd=random(6, 1, 3, 3, dtype=np.uint8),
        zc=np.uint8(201),
    )
    return case(model, inputs=[{}, {"a": np.full((5, 40), 255, np.uint8), "z": np.uint8(0)}])


def n_bits(rows, depth, columns, bits, block, zeros=False, level=0):
    blocks = -(-depth // block)
    constants = {"w": random(columns, blocks, block * bits // 8, dtype=np.uint8), "s": random(columns * blocks) / 64}
    if zeros:
        constants["z"] = random(columns * -(-blocks * bits // 8), dtype=np.uint8)
    attributes = f"K = {depth}, N = {columns}, bits = {bits}, block_size = {block}, accuracy_level = {level}"
    return parse(
        f"""g (float[{rows}, {depth}] x) => (float[{rows}, {columns}] y) {{
            p = com.microsoft.MatMulNBits<{attributes}>(x, {", ".join(constants)})
            y = Relu(p)
        }}""",
        **constants,
    )


def by_int8(rows, depth, *form, **options):
    """Rounding changes no input here, so the exact product is the judge."""
    x = np.trunc(random(rows, depth) * 127)
    x[:, ::16] = 127
    inputs = {"x": x / 128}
    exact = reference(n_bits(rows, depth, *form, **options), inputs)
    return case(n_bits(rows, depth, *form, **options, level=4), inputs=inputs, expected=exact)


def rows_of_a_table():
    model = parse(
        """g (int64[3] ids) => (float[3, 37] y) {
            table = DequantizeLinear<axis = 0>(codes, scales)  y = Gather(table, ids) }""",
        codes=random(20, 37, dtype=np.int8),
        scales=random(20),
    )
    return case(model, inputs={"ids": [19, 0, -3]})


def blocked_weights():
    model = parse(
        """g (float[2, 70] x) => (float[2, 33] y) {
            w = DequantizeLinear<axis = 0, block_size = 32>(codes, scales)
            y = MatMul(x, w)
        }""",
        scales=random(3, 33),
    )
    codes = random(70, 33, dtype=np.int8) // 16
    model.graph.initializer.append(helper.make_tensor("codes", TensorProto.INT4, codes.shape, codes.flatten()))
    return model


KERNELS = {
    "products": case(products, atol=1),
    "convolutions": case(convolutions, atol=1),
    "weightless_layers": case(weightless_layers, atol=1),
    "integer_sums": integer_sums(),
    "four_bits": n_bits(9, 80, 70, 4, 32, zeros=True),
    "eight_bits": n_bits(1, 33, 5, 8, 16),
    "four_bits_by_int8": by_int8(9, 80, 70, 4, 32, zeros=True),
    "eight_bits_by_int8": by_int8(1, 160, 5, 8, 128),
    "rows_of_a_table": rows_of_a_table,
}
MICRO_KERNELS = {
    "micro_products": case(products, *SIZE, atol=1),
    "compact_convolutions": case(convolutions, *SIZE, atol=1),
    "micro_network": case(network, *SIZE, atol=1),
}


def contrib(call, inputs, output, atol=1, **constants):
    constants |= {"s": F(0.021), "t": F(0.033), "z": np.uint8(120), "u": np.uint8(7)}
    used = {name: value for name, value in constants.items() if name in call.split("(")[-1][:-1].split(", ")}
    return case(parse(f"g ({inputs}) => ({output} y) {{ y = com.microsoft.{call} }}", **used), atol=atol)


ROWS = "uint8[3, 5] a, uint8[3, 5] b"
IMAGE = "uint8[1, 5, 5, 5] a"
WEIGHTS = {"w": random(4, 5, dtype=np.uint8), "bias": np.int32([900, -50, 0, 3000])}
OPERATORS = {
    "add": contrib("QLinearAdd(a, s, z, b, t, u, t, u)", ROWS, "uint8[3, 5]"),
    "mul": contrib("QLinearMul(a, s, z, b, s, z, t, z)", ROWS, "uint8[3, 5]"),
    "concat": contrib("QLinearConcat<axis = 0>(t, z, a, s, z, b, t, z)", ROWS, "uint8[6, 5]"),
    "sigmoid": contrib("QLinearSigmoid(a, t, z, s, u)", IMAGE, "uint8[1, 5, 5, 5]"),
    "leaky_relu": contrib("QLinearLeakyRelu<alpha = 0.2>(a, t, z, s, z)", IMAGE, "uint8[1, 5, 5, 5]"),
    "softmax": contrib(
        "QLinearSoftmax<axis = 2, opset = 11>(a, t, z, p, n)", IMAGE, "uint8[1, 5, 5, 5]", p=F(1 / 256), n=np.uint8(0)
    ),
    "pool": contrib(
        "QLinearAveragePool<kernel_shape = [3, 2], pads = [1, 0, 1, 0], channels_last = 1>(a, t, z, s, z)",
        IMAGE,
        "uint8[1, 5, 4, 5]",
    ),
    "pool_with_padding": contrib(
        "QLinearAveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1>(a, t, z, s, z)",
        IMAGE,
        "uint8[1, 5, 5, 5]",
    ),
    "global_pool": contrib("QLinearGlobalAveragePool<channels_last = 1>(a, t, z, s, z)", IMAGE, "uint8[1, 1, 1, 5]"),
    "gemm": contrib(
        "QGemm<transB = 1, alpha = 0.1>(a, s, z, w, s, z, bias, t, z)", "uint8[3, 5] a", "uint8[3, 4]", **WEIGHTS
    ),
    "float_gemm": contrib("QGemm<transB = 1>(a, s, z, w, s, u, bias)", "uint8[3, 5] a", "float[3, 4]", None, **WEIGHTS),
    "dynamic_matmul": contrib("DynamicQuantizeMatMul(a, w, s, z)", "float[2, 4] a", "float[2, 5]", None, **WEIGHTS),
    "matmul_to_float": contrib(
        "MatMulIntegerToFloat(a, w, s, t, u, z)", "uint8[2, 4] a", "float[2, 5]", None, **WEIGHTS
    ),
    "dynamic_quantization": case(
        "g (float[37] x) => (uint8[37] y, float s, uint8 z) { y, s, z = DynamicQuantizeLinear(x) }",
        inputs=[{}, {"x": np.zeros(37, F)}, {"x": random(37) + 3}, {"x": random(37) - 3}],
    ),
    "blocked_weights": blocked_weights,
    "network": case(network, atol=1),
    "unsigned_network": case(
        lambda: network(np.uint8, "n"),
        "--dim",
        "n=1..3",
        inputs=[{"x0": random(n, 3, 14, 12, dtype=np.uint8)} for n in (1, 3)],
        atol=1,
    ),
}

test_native = batch(KERNELS | MICRO_KERNELS | OPERATORS)

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 processor")
test_avx2 = pytest.mark.full(on_x86(batch(KERNELS, "--cxxflags", "-O1 -march=x86-64-v3")))
test_sanitized = pytest.mark.full(
    batch(KERNELS | MICRO_KERNELS, "--cxxflags", "-Og -fsanitize=address,undefined -fno-sanitize-recover=all")
)
test_clang_threads = pytest.mark.full(batch(KERNELS, "--cxx", "clang++", "--threads", "2"))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_a_qdq_network_has_no_float_layer(dtype):
    report = inspect(network(dtype))
    assert report["float_layers"] == []
    layers = [layer["kernel"] for layer in report["layers"]]
    assert {kernel for kernel in layers if not kernel.startswith("integer_")} <= {"look_up", "copy"}
    assert "integer_add" not in layers
    # One changes the scale of a part of the concatenation. Unsigned codes need one more at each end.
    assert layers.count("look_up") == (1 if dtype == np.int8 else 3)


def test_dead_channels_are_dropped():
    channels = [layer["outputs"][0]["shape"][-1] for layer in inspect(network())["layers"]]
    assert channels[:5] == [8, 8, 16, 8, 16]


def test_blocked_weights_stay_packed():
    report = inspect(n_bits(1, 256, 64, 4, 32))
    assert [layer["kernel"] for layer in report["layers"]] == ["weight_only_matmul"]
    assert report["weight_bytes"] == 256 * 64 // 2 + 4 * (256 // 32) * 64
    assert kernels(blocked_weights()) == ["weight_only_matmul"]
    assert kernels(n_bits(1, 256, 64, 4, 32, level=4)) == ["integer_block_matmul"]
    assert kernels(rows_of_a_table().model) == ["gather_columns"]


def test_verify_allows_for_rounded_inputs():
    with saved(n_bits(2, 64, 16, 4, 32, level=4)) as (path, _):
        assert "the model's own rounding" in (result := ingot("verify", path, "--evaluate")).stdout + result.stderr


def test_inspect_says_why_a_layer_stays_in_float():
    g = Qdq()
    x = g.input(1, 2, 3, 3, 3)
    g.output(g.conv(x, (2, 2, 1, 1, 1)), g.apply("Div", x, g.input(1, 2, 3, 3, 3)), g.node("Exp", g.real(x)))
    reasons = {layer["op"]: layer["reason"] for layer in inspect(g.model())["float_layers"]}
    assert reasons.keys() == {"Conv", "Div", "Exp"}
    assert "3-D" in reasons["Conv"]
    assert "no integer kernel" in reasons["Div"]
    assert "not quantised" in reasons["Exp"]


def test_ports_have_their_scales():
    g = Qdq()
    x = g.input(4)
    y = g.apply("Tanh", x)
    report = inspect(g.output(y).model())
    for port, coded in ((report["inputs"][0], x), (report["outputs"][0], y)):
        assert (F(port["scale"]), port["zero_point"]) == (F(coded.scale), coded.zero)


def test_four_bit_ports_are_packed():
    report = inspect(
        """g (int4[5] x, float s) => (uint4[5] y) {
            r = DequantizeLinear(x, s)
            y = QuantizeLinear<output_dtype = 21>(r, s)
        }"""
    )
    assert [parameter["bytes"] for parameter in report["c_parameters"][1:]] == [3, 4, 3]


def test_scales_of_the_wrong_shape_are_refused():
    model = parse("g () => (float[2, 3] y) { y = DequantizeLinear(w, s) }", w=random(2, 3, dtype=np.int8), s=random(4))
    assert "DequantizeLinear" in refusal(model)


def test_a_huge_window_does_not_overflow_the_sum():
    model = parse(
        """g (uint8[1, 1, 3000, 3001] x) => (uint8[1, 1, 1, 2] y) { a = DequantizeLinear(x, step, zero)
            b = AveragePool<kernel_shape = [3000, 3000]>(a)  y = QuantizeLinear(b, step, zero) }""",
        step=np.float32(1),
        zero=np.uint8(0),
    )
    assert "integer_average_pool" not in kernels(model)

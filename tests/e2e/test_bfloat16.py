"""--precision bfloat16. The oracle is ONNX Runtime, on factors that the test has rounded itself."""

import shutil

import numpy as np
import onnx
import pytest
from support import batch, case, ingot, inspect, kernels, parse, random, reference, run, translate, verify, write_case
from test_firmware import aarch64

BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
PRECISION = ("--precision", "bfloat16")


def rounded(x):
    return x.astype(BFLOAT16).astype(np.float32)


def layer(call, x, w, *options, outputs=0, inputs=None):
    """The tolerance is that of float32 sums, so a layer that rounds otherwise, or not at all, fails."""

    def model(weights):
        bias = {"b": random(outputs)} if outputs else {}
        return parse(f"g (float[{x}] x) => (y) {{ y = {call}({', '.join(['x', 'w', *bias])}) }}", w=weights, **bias)

    def expected(x):
        return reference(model(rounded(random(*w))), {"x": rounded(x)})

    return case(model(random(*w)), *PRECISION, *options, inputs=inputs, expected=expected, rtol=1e-5, atol=5e-5)


def block():
    """Small whole numbers make each sum exact, so that the rounding between the layers has no doubtful cases."""
    x, w, v = (np.round(random(*shape) * limit) for shape, limit in (((9, 64), 20), ((64, 96), 20), ((96, 64), 3)))
    model = parse("g (float[9, 64] x) => (y) { p = MatMul(x, w) r = Relu(p) q = MatMul(r, v) y = Add(q, x) }", w=w, v=v)
    return case(model, *PRECISION, inputs={"x": x}, expected=[rounded(np.maximum(x @ w, 0)) @ v + x], rtol=0, atol=0)


# Strides keep these from Winograd's method, which stays in float32.
PADS = "pads = [1, 1, 1, 1]"
LAYERS = {
    "product": layer("Gemm", "13, 70", (70, 83), outputs=83),
    "one_row": layer("MatMul", "1, 200", (200, 100)),
    "stack_of_weights": layer("MatMul", "3, 5, 32", (3, 32, 64)),
    "run_time_rows": layer(
        "MatMul", "n, 64", (64, 64), "--dim", "n=1..40", inputs=[{"x": random(n, 64)} for n in (1, 23)]
    ),
    "pointwise": layer("Conv", "1, 32, 5, 7", (72, 32, 1, 1), outputs=72),
    "conv": layer(f"Conv<strides = [2, 2], {PADS}>", "2, 34, 5, 7", (40, 34, 3, 3), outputs=40),
    "along_lines": layer(f"Conv<strides = [2, 2], {PADS}>", "1, 6, 9, 57", (48, 6, 3, 3)),
    "groups": layer(f"Conv<group = 2, {PADS}>", "1, 20, 6, 6", (40, 10, 3, 3)),
    "transposed": layer("ConvTranspose<strides = [2, 2]>", "1, 16, 5, 5", (16, 32, 3, 3)),
    "rounded_between_layers": block(),
}
FEW = {name: LAYERS[name] for name in ("product", "conv", "rounded_between_layers")}


def on_aarch64(architecture):
    flags = ("--cxx", "aarch64-linux-gnu-g++", "--cxxflags", f"-O1 -static -march={architecture}")
    return aarch64(batch(FEW, *flags, "--emulator", "qemu-aarch64 -cpu max", evaluate=False))


test_layers = batch(LAYERS)
test_arm_bf16 = pytest.mark.full(on_aarch64("armv8.6-a+bf16"))
test_arm_in_software = pytest.mark.full(on_aarch64("armv8-a"))
test_in_software = pytest.mark.full(
    batch(LAYERS, "--cxxflags", "-O2 -march=x86-64 -DINGOT_NO_DISPATCH", evaluate=False)
)
test_threads = pytest.mark.full(batch(LAYERS, "--threads", 2, evaluate=False))
test_for_size = pytest.mark.full(batch(FEW, "--optimize", "size"))


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_portable(compiler, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    subject = block()
    translate(subject.model, tmp_path, *PRECISION, "--portable")
    assert "AVX512_BF16" in (tmp_path / "net_3_avx512.cpp").read_text()
    [y] = run(subject.model, *PRECISION, "--portable", "--cxx", compiler, "--cxxflags", "-O1", inputs=subject.inputs[0])
    np.testing.assert_array_equal(y, subject.expected[0])


def test_a_layer_stores_its_result_rounded_for_the_next():
    assert kernels(block().model, *PRECISION) == ["map", "matmul", "matmul"]


def test_weights_take_half_the_bytes():
    assert 2 * inspect(block().model, *PRECISION)["weight_bytes"] == inspect(block().model)["weight_bytes"]


@pytest.mark.parametrize(("rows", "depth", "columns"), [(1, 32, 64), (100, 16, 100), (100, 100, 16), (100, 99, 100)])
def test_products_that_would_not_gain_stay_in_float32(rows, depth, columns):
    model = parse(f"g (float[{rows}, {depth}] x) => (y) {{ y = MatMul(x, w) }}", w=random(depth, columns))
    assert inspect(model, *PRECISION)["layers"] == inspect(model)["layers"]


def test_verify_allows_for_the_rounding_and_no_more(tmp_path):
    model = LAYERS["product"].model
    write_case(case(model, atol=1e-5), tmp_path / "sound")
    write_case(case(model, expected=lambda x: [1.05 * reference(model, {"x": x})[0]]), tmp_path / "wrong")
    sound, wrong = verify([tmp_path / "sound", tmp_path / "wrong"], "--evaluate", *PRECISION)
    assert (sound["outcome"], wrong["outcome"]) == ("pass", "mismatch")
    assert sound["largest_error"] > 1e-3
    [strict] = verify([tmp_path / "sound"], "--evaluate", *PRECISION, "--atol", 1e-5)
    assert strict["outcome"] == "mismatch"


def test_other_precisions_are_refused():
    assert "float32, bfloat16" in ingot("inspect", "net.onnx", "--precision", "float16", status=2).stderr

"""Weights stay as narrow as the model stored them, and give what the same numbers give as float32."""

import numpy as np
import onnx
import pytest
from migration import assert_same_weights, first_release, migrated, retrained, weights_of
from onnx import TensorProto
from support import batch, case, inspect, kernels, parse, random, reference, translate
from test_firmware import aarch64, arm

BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)
INT4 = onnx.helper.tensor_dtype_to_np_dtype(TensorProto.INT4)


def behind_casts(text, dtype=np.float16, /, **shapes):
    """A float32 model whose weights are stored as `dtype`."""
    casts = " ".join(f"{name} = Cast<to = 1>({name}_stored)" for name in shapes)
    weights = {
        f"{name}_stored": (random(*shape, seed=i) / 4).astype(dtype) for i, (name, shape) in enumerate(shapes.items())
    }
    return parse(text.replace("{", "{ " + casts, 1), **weights)


def layer(call, x, dtype=np.float16, /, **shapes):
    return behind_casts(f"g (float{list(x)} x) => (y) {{ y = {call}(x, {', '.join(shapes)}) }}", dtype, **shapes)


def quantised(call, x, shape, dtype=np.int8, axis=0, block=0, has_zeros=False):
    """A float convolution whose filters come from DequantizeLinear."""
    generator = np.random.default_rng(shape)
    low, high = {np.int8: (-127, 127), np.uint8: (0, 255), INT4: (-8, 7)}[dtype]
    sharing = [-(-size // block) if i == axis else size for i, size in enumerate(shape)] if block else [shape[axis]]
    outputs = shape[1] if call.startswith("ConvTranspose") else shape[0]
    return parse(
        f"""g (float{list(x)} x) => (y) {{
          w = DequantizeLinear<axis = {axis}, block_size = {block}>(q, scales, zeros)
          sums = {call}(x, w, b)
          y = Relu(sums)
        }}""",
        q=generator.integers(low, high, shape, endpoint=True).astype(dtype),
        scales=(generator.uniform(0.1, 0.2, sharing) / high).astype(np.float32),
        zeros=(generator.integers(low, high, sharing) * has_zeros).astype(dtype),
        b=random(outputs),
    )


def normalised():
    model = behind_casts(
        """g (float[1, 32, 5, 5] x) => (y) {
          sums = Conv<strides = [2, 2]>(x, w)
          y = BatchNormalization(sums, scale, shift, mean, variance)
        }""",
        w=(32, 32, 3, 3),
        scale=(32,),
        shift=(32,),
        mean=(32,),
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(random(32) + 2, "variance"))
    return model


PADS = "pads = [1, 1, 1, 1]"
STRIDED = "Conv<strides = [2, 2]>"
# All of these are at most a quarter larger than their files.
COMPACT = {
    "product": layer("MatMul", (7, 40), w=(40, 63)),
    "product_of_bfloat16": layer("Gemm<transB = 1>", (1, 70), BFLOAT16, w=(48, 70), b=(48,)),
    "product_of_many_rows": layer("MatMul", (600, 24), w=(24, 32)),
    "weights_on_the_left": behind_casts("g (float[40, 30] x) => (y) { y = MatMul(w, x) }", w=(33, 40)),
    "siblings": behind_casts(
        "g (float[3, 32] x) => (a, b, c) { a = MatMul(x, q) b = MatMul(x, k) c = MatMul(x, v) }",
        q=(32, 32),
        k=(32, 32),
        v=(32, 32),
    ),
    "conv": layer(STRIDED, (1, 9, 29, 29), w=(32, 9, 3, 3), b=(32,)),
    "transposed": layer("ConvTranspose<strides = [2, 2]>", (1, 8, 4, 4), w=(8, 32, 2, 2)),
    "depthwise": layer(f"Conv<group = 70, {PADS}>", (1, 70, 6, 6), w=(70, 1, 3, 3)),
    "expand_depthwise": behind_casts(
        f"g (float[1, 16, 12, 12] x) => (y) {{ wide = Conv(x, w) y = Conv<group = 48, {PADS}>(wide, d) }}",
        w=(48, 16, 1, 1),
        d=(48, 1, 3, 3),
    ),
    "batch_norm": normalised(),
    "lstm": layer("LSTM<hidden_size = 16>", (3, 2, 12), w=(1, 64, 12), r=(1, 64, 16)),
    "gru": layer("GRU<hidden_size = 16>", (3, 1, 12), w=(1, 48, 12), r=(1, 48, 16)),
    "embedding": behind_casts(
        "g (int64[5] ids) => (y) { rows = Gather(table, ids) y = Add(rows, positions) }",
        table=(50, 67),
        positions=(5, 67),
    ),
    "epilogue": behind_casts("g (float[20, 8] x) => (y) { p = MatMul(x, w) y = Add(p, e) }", w=(8, 32), e=(20, 32)),
    "int8": quantised(STRIDED, (1, 16, 9, 9), (32, 16, 3, 3)),
    "int8_pointwise": quantised("Conv", (1, 64, 3, 3), (48, 64, 1, 1)),
    "int8_depthwise": quantised("Conv<group = 40>", (1, 40, 9, 9), (40, 1, 5, 5)),
    "uint8_with_zero_points": quantised(STRIDED, (1, 16, 9, 9), (32, 16, 3, 3), np.uint8, has_zeros=True),
    "int4": quantised(STRIDED, (1, 33, 9, 9), (32, 33, 3, 3), INT4),
    "int4_blocks": quantised(STRIDED, (1, 64, 9, 9), (31, 64, 3, 3), INT4, axis=1, block=32),
    "int4_pointwise": quantised("Conv", (1, 128, 7, 7), (32, 128, 1, 1), INT4, axis=1, block=32),
    "int4_on_one_pixel": quantised("Conv", (1, 128, 1, 1), (32, 128, 1, 1), INT4, axis=1, block=32),
    "int4_transposed": quantised("ConvTranspose<strides = [2, 2]>", (1, 32, 3, 3), (32, 32, 2, 2), INT4, axis=1),
}
ENLARGED = {
    "winograd": layer(f"Conv<{PADS}>", (1, 32, 24, 24), w=(32, 32, 3, 3)),
    "widened": layer("Conv", (1, 4, 20, 40), w=(2, 4, 3, 3)),
    "int8_widened": quantised("Conv", (1, 4, 20, 40), (2, 4, 3, 3)),
    "int4_winograd": quantised(f"Conv<{PADS}>", (1, 32, 24, 24), (32, 32, 3, 3), INT4, axis=1, block=16),
}


def some(*names):
    return {name: COMPACT[name] for name in names}


test_results = batch(COMPACT | ENLARGED)
test_results_for_size = pytest.mark.full(batch(COMPACT, "--optimize", "size"))
FEW = some("product", "product_of_bfloat16", "conv", "int8_pointwise", "int4_blocks")
test_aarch64 = pytest.mark.full(
    aarch64(batch(FEW, "--cxx", "aarch64-linux-gnu-g++", "--cxxflags", "-O1 -static", "--emulator", "qemu-aarch64"))
)
test_cortex_m4 = pytest.mark.full(arm(batch(FEW, "--optimize", "size", "--board", "cortex-m4")))


def whole_float16():
    """Generated code computes in float32, so the oracle is the same network with casts at its ends."""
    body = "p = MatMul(x, w) r = Relu(p) y = MatMul(r, v)"
    weights = {"w": random(24, 32, dtype=np.float16), "v": random(32, 16, dtype=np.float16)}
    wide = parse(
        f"g (float[3, 24] x) => (y) {{ {body} }}", **{name: w.astype(np.float32) for name, w in weights.items()}
    )
    model = parse(f"g (float16[3, 24] x) => (float16[3, 16] y) {{ {body} }}", **weights)
    return case(model, expected=lambda x: [reference(wide, {"x": x.astype(np.float32)})[0].astype(np.float16)])


test_whole_model = batch({"float16": whole_float16})


def test_a_whole_float16_model_keeps_its_size():
    assert inspect(whole_float16().model)["weight_bytes"] == 2 * (24 * 32 + 32 * 16)


def stored_bytes(model):
    return sum(len(tensor.raw_data) for tensor in model.graph.initializer)


@pytest.mark.parametrize(("goal", "limit"), [("speed", 1.25), ("size", 1.1)])
@pytest.mark.parametrize("name", COMPACT)
def test_size(name, goal, limit):
    assert inspect(COMPACT[name], "--optimize", goal)["weight_bytes"] <= limit * stored_bytes(COMPACT[name])


@pytest.mark.parametrize("name", ["winograd", "int4_winograd"])
def test_the_summary_says_how_to_do_without_winograd(name, tmp_path):
    model = ENLARGED[name]
    assert "winograd_conv" in kernels(model)
    assert "--optimize size" in translate(model, tmp_path).stdout
    assert "--optimize size" not in translate(model, tmp_path, "--optimize", "size").stdout
    assert inspect(model, "--optimize", "size")["weight_bytes"] <= 1.1 * stored_bytes(model)


def test_the_summary_is_silent_if_nothing_grew(tmp_path):
    assert "--optimize size" not in translate(COMPACT["conv"], tmp_path).stdout


def test_weights_are_widened_in_the_workspace_only_under_many_rows():
    model = behind_casts("g (float[n, 24] x) => (y) { y = MatMul(x, w) }", w=(24, 32))
    assert kernels(model, "--dim", "n=600") == ["widen_weights", "matmul"]
    assert kernels(model, "--dim", "n=1..600") == ["matmul"]
    assert kernels(model, "--dim", "n=600", "--optimize", "size") == ["matmul"]


def test_float32_weights_stay_float32_whatever_their_values():
    model = parse("g (float[3, 32] x) => (y) { y = MatMul(x, w) }", w=np.ones((32, 32), np.float32).cumsum(0))
    assert inspect(model)["weight_bytes"] == stored_bytes(model)


@pytest.mark.full
@pytest.mark.parametrize("name", ["product", "conv", "batch_norm", "lstm", "embedding", "int8", "winograd", "widened"])
def test_files_of_the_first_release_migrate(name):
    model = (COMPACT | ENLARGED)[name]
    copy = retrained(model)
    old = weights_of(copy, translator=first_release())
    assert_same_weights(migrated(old, model, "--old-ingot", first_release()), weights_of(copy, "--strip"))

"""Files that release 0.1.0 writes for a retraining migrate to what today's translator writes for that retraining."""

import json

import numpy as np
import onnx
import pytest
from migration import assert_same_weights, first_release, migrated, retrained, weights_of
from support import parse, random, shared_model
from test_public_models import NAMES
from test_quantization import n_bits

pytestmark = pytest.mark.full


def check_migration(model, copy, *options, is_quantised=False):
    old = weights_of(copy, *options, translator=first_release())
    expected = weights_of(copy, *options, "--strip")
    assert expected != weights_of(model, *options, "--strip")
    new = migrated(old, model, *options, "--old-ingot", first_release())
    if is_quantised:
        assert new == expected
    else:
        assert_same_weights(new, expected)


def layer(call, x, **shapes):
    weights = {name: random(*shape, seed=i) for i, (name, shape) in enumerate(shapes.items())}
    return parse(f"g (float{list(x)} x) => (y) {{ y = {call}(x, {', '.join(shapes)}) }}", **weights)


def later_layer(call, x, **shapes):
    """Only after another layer does a convolution still take Winograd's method."""
    shapes["first"] = (x[1], x[1], *[1] * (len(x) - 2))
    weights = {name: random(*shape, seed=i) for i, (name, shape) in enumerate(shapes.items())}
    return parse(f"g (float{list(x)} x) => (y) {{ mixed = Conv(x, first) y = {call}(mixed, w) }}", **weights)


LAYERS = {
    "widened": layer("Conv", (1, 8, 32, 32), w=(2, 8, 3, 3), b=(2,)),
    "winograd_in_a_first_layer": layer("Conv", (1, 32, 26, 26), w=(32, 32, 3, 3), b=(32,)),
    "winograd": later_layer("Conv", (1, 32, 26, 26), w=(32, 32, 3, 3)),
    "winograd_of_8x8_samples": later_layer("Conv", (1, 32, 52, 52), w=(32, 32, 5, 5)),
    "winograd_of_stacked_taps": later_layer("Conv", (1, 32, 512), w=(32, 32, 11)),
    "merged_groups": layer("Conv<group = 2>", (1, 64, 50, 50), w=(16, 32, 3, 3)),
    "merged_pointwise_groups": layer("Conv<group = 4>", (1, 32, 8, 8), w=(16, 8, 1, 1), b=(16,)),
    "gathered_phases": layer("ConvTranspose<strides = [2, 2]>", (1, 32, 48, 48), w=(32, 4, 5, 5), b=(4,)),
    "lstm": layer(
        'LSTM<hidden_size = 8, direction = "bidirectional">', (4, 1, 6), w=(2, 32, 6), r=(2, 32, 8), b=(2, 64)
    ),
    "gru": layer("GRU<hidden_size = 8, linear_before_reset = 1>", (4, 1, 6), w=(1, 24, 6), r=(1, 24, 8), b=(1, 48)),
    "attention": layer("com.microsoft.Attention<num_heads = 2, unidirectional = 1>", (1, 5, 16), w=(16, 48), b=(48,)),
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("goal", ["speed", "size"])
def test_layer(name, goal):
    check_migration(LAYERS[name], retrained(LAYERS[name]), "--optimize", goal)


@pytest.mark.parametrize("name", ["widened", "merged_pointwise_groups"])
def test_a_weight_of_minus_zero_does_not_become_an_absent_tap(name):
    copy = retrained(LAYERS[name])
    filters = onnx.numpy_helper.to_array(copy.graph.initializer[0])
    copy.graph.initializer[0].raw_data = np.where(filters < 0, np.float32(-0.0), filters).tobytes()
    check_migration(LAYERS[name], copy)


@pytest.mark.parametrize("holder", ["model", "copy"])
def test_denormal_weights_stay_as_the_first_release_flushed_them(holder):
    def product(weights):
        return parse("g (float[2, 8] x) => (float[2, 20] y) { y = MatMul(x, w) }", w=weights)

    weights = {"model": random(8, 20), "copy": random(8, 20, seed=1)}
    weights[holder][0] = 1e-40
    old = weights_of(product(weights["copy"]), translator=first_release())
    new = migrated(old, product(weights["model"]), "--old-ingot", first_release())
    weights[holder][0] = 0
    assert new == weights_of(product(weights["copy"]), "--strip")


@pytest.mark.parametrize(("bits", "level"), [(4, 0), (4, 4), (8, 0)])
def test_block_quantized_weights(bits, level):
    model = n_bits(2, 80, 20, bits, 32, zeros=True, level=level)
    copy = onnx.load_from_string(model.SerializeToString())
    for tensor in copy.graph.initializer:
        tensor.raw_data = np.roll(onnx.numpy_helper.to_array(tensor), 1, axis=0).tobytes()
    check_migration(model, copy, is_quantised=True)


def test_a_long_chain_of_layers():
    steps = "\n".join(f"p{i} = MatMul(x{i}, w{i}) x{i + 1} = Tanh(p{i})" for i in range(600))
    weights = {f"w{i}": random(4, 4, seed=i) for i in range(600)}
    model = parse(f"g (float[1, 4] x0) => (float[1, 4] x600) {{ {steps} }}", **weights)
    check_migration(model, retrained(model))


@pytest.mark.parametrize("name", NAMES or ["all"])
def test_public_network(name):
    description = json.loads((shared_model(name) / "case.json").read_text())
    if description["class"] == "classical_ml":
        pytest.skip("it is no neural network")
    shapes = description["input_shapes"]
    options = [f"--shape={port}={'x'.join(map(str, shape))}" for port, shape in shapes.items() if shape]
    options += ["--const", "sr=16000"] * (name == "silero_vad")
    path = shared_model(name) / "model.onnx"
    check_migration(path, retrained(path), *options, is_quantised=description["class"] == "quantized")

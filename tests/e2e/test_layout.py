"""Transposes cancel, and views and concatenations need no copies."""

import numpy as np
import pytest
from support import batch, inspect, kernels, parse, random


def between_convolutions(middle, channels=8, **weights):
    """The model's input and output are channels-last, so that only `middle` could call for a copy."""
    text = f"""g (float[1, 6, 6, 8] x) => (float[] y) {{
        first = Transpose<perm = [0, 3, 1, 2]>(x)
        a = Conv<strides = [1, 1]>(first, w1)
        {middle}
        last = Conv(b, w2)
        y = Transpose<perm = [0, 2, 3, 1]>(last)
    }}"""
    return parse(text, w1=random(8, 8, 1, 1), w2=random(4, channels, 1, 1), **weights)


FREE = {
    "activation": between_convolutions("b = Tanh(a)"),
    "residual_of_the_input": between_convolutions("b = Add(a, first)"),
    "channel_scales": between_convolutions("m = GlobalAveragePool(a)  s = Sigmoid(m)  b = Mul(a, s)"),
    "concat": between_convolutions("t = Tanh(a)  s = Sigmoid(a)  b = Concat<axis = 1>(t, s)", 16),
    "split": between_convolutions("p, q = Split<axis = 1, num_outputs = 2>(a)  b = Mul(p, q)", 4),
    "through_reshapes": between_convolutions(
        "r = Reshape(a, flat)  t = Mul(r, scales)  b = Reshape(t, back)",
        flat=np.int64([1, 8, 36]),
        scales=random(36),
        back=np.int64([1, 8, 6, 6]),
    ),
}
SHUFFLE = between_convolutions(
    "r = Reshape(a, halves)  t = Transpose<perm = [0, 2, 1, 3, 4]>(r)  s = Reshape(t, back)  b = Add(s, a)",
    halves=np.int64([1, 2, 4, 6, 6]),
    back=np.int64([1, 8, 6, 6]),
)
REPEATS = parse(
    """g (float[64, 1] x) => (float[] y, float[] z, float[] zeros) {
        rows = Expand(row, shape)  y = Mul(x, rows)  zeros = ConstantOfShape(shape)  z = Concat<axis = 1>(x, rows)
    }""",
    row=random(48),
    shape=np.int64([64, 48]),
)

test_results = batch(FREE | {"shuffle": SHUFFLE, "repeats": REPEATS})


@pytest.mark.parametrize("name", FREE)
def test_nothing_is_copied(name):
    assert "copy" not in kernels(FREE[name])


def test_a_channel_shuffle_is_at_most_one_copy():
    assert kernels(SHUFFLE).count("copy") <= 1


def test_a_constant_that_repeats_is_stored_once():
    assert inspect(REPEATS)["weight_bytes"] < 1000


def test_a_chain_needs_two_buffers():
    statements = "  ".join(f"t{i + 1} = MatMul(t{i}, w)" for i in range(9))
    model = parse(f"g (float[16, 16] t0) => (float[16, 16] t9) {{ {statements} }}", w=random(16, 16))
    assert inspect(model)["workspace_bytes"] == 2 * 16 * 16 * 4

"""Fused attention gives what its graph gives, whatever the masks hide."""

import numpy as np
import pytest
from support import batch, case, kernels, parse, random

F = np.float32
LOWEST = np.finfo(F).min
NUMBERS = {"lowest": LOWEST, "low": F(-1e30), "endless": F(-np.inf), "zero": F(0), "half": F(0.5)}
TOKENS = 37
PADDED = 3
CAUSAL = np.tri(TOKENS, dtype=bool)


def graph(masking, guard=False, queries=TOKENS, keys=TOKENS, **constants):
    """`masking` turns the product p into the scores s."""
    weights = "u = Softmax(s)  n = IsNaN(u)  w = Where(n, zero, u)" if guard else "w = Softmax(s)"
    inputs = f"float[1, 2, {queries}, 4] q, float[1, 2, {keys}, 4] k, float[1, 2, {keys}, 4] v, bool[{keys}] keep"
    body = f"t = Transpose<perm = [0, 1, 3, 2]>(k)  p = MatMul(q, t)  {masking}  {weights}  y = MatMul(w, v)"
    return parse(f"g ({inputs}) => (float[] y) {{ {body} }}", **NUMBERS, causal=CAUSAL, **constants)


def spoiled(name, value, rows, tokens=TOKENS):
    """The second head stays clean."""
    x = random(1, 2, tokens, 4, seed=ord(name))
    x[0, 0, rows, 1] = value
    return {name: x}


def hard_inputs():
    """A sequence that is padded on the left, with trouble in the padding or in the last token."""
    troubles = [{}]
    for rows in (slice(PADDED), -1):
        troubles += [spoiled(name, value, rows) for name in "qkv" for value in (np.nan, np.inf)]
        troubles.append(spoiled("k", 1e33, rows))
    return [{"keep": np.arange(TOKENS) >= PADDED, **trouble} for trouble in troubles]


MASKS = {
    "selected_keys": graph("s = Where(keep, p, lowest)"),
    "selected_twice": graph("a = Where(causal, p, lowest)  s = Where(keep, a, lowest)"),
    "endless_then_finite": graph("a = Where(keep, p, endless)  s = Where(causal, a, low)"),
    "added_then_selected": graph("m = Where(keep, zero, lowest)  a = Add(p, m)  s = Where(causal, a, lowest)"),
    "selected_scaled_and_added": graph(
        "d = Not(keep)  a = Where(d, lowest, p)  b = Mul(a, half)  s = Add(b, m)", m=random(TOKENS, TOKENS)
    ),
    "selected_causal": graph("s = Where(causal, p, low)"),
    "added_causal": graph("s = Add(p, m)", m=np.where(CAUSAL, F(0), F(-1e30))),
    "guarded": graph("a = Where(causal, p, endless)  s = Where(keep, a, endless)", guard=True),
}


def softmax_in_order(masking, guard=False):
    """For what ONNX Runtime's softmax leaves open: it may lose a NaN or an infinity."""

    def expected(q, k, v, keep):
        with np.errstate(all="ignore"):
            scores = masking(q @ k.swapaxes(2, 3), keep).astype(F)
            weights = np.exp(scores - scores.max(-1, keepdims=True))
            weights /= weights.sum(-1, keepdims=True)
            return [(np.where(np.isnan(weights), F(0), weights) if guard else weights) @ v]

    return expected


EXPECTED = {
    "selected_keys": softmax_in_order(lambda p, keep: np.where(keep, p, LOWEST)),
    "selected_twice": softmax_in_order(lambda p, keep: np.where(keep & CAUSAL, p, LOWEST)),
    "endless_then_finite": softmax_in_order(lambda p, keep: np.where(CAUSAL, np.where(keep, p, -np.inf), -1e30)),
    "added_then_selected": softmax_in_order(lambda p, keep: np.where(CAUSAL, p + np.where(keep, F(0), LOWEST), LOWEST)),
    "selected_scaled_and_added": softmax_in_order(
        lambda p, keep: np.where(keep, p, LOWEST) / 2 + random(TOKENS, TOKENS)
    ),
    "selected_causal": softmax_in_order(lambda p, _: np.where(CAUSAL, p, -1e30)),
    "added_causal": softmax_in_order(lambda p, _: p + np.where(CAUSAL, F(0), F(-1e30))),
    "guarded": softmax_in_order(lambda p, keep: np.where(keep & CAUSAL, p, -np.inf), guard=True),
}


def no_data_values():
    """They fill the first chunk of keys, where their sum overflows."""
    inputs = {"keep": np.arange(200) >= 170, **spoiled("v", LOWEST, slice(170), tokens=200)}
    return case(graph("s = Where(keep, p, lowest)", queries=9, keys=200), inputs=inputs)


test_masks = batch(
    {name: case(model, inputs=hard_inputs(), expected=EXPECTED[name]) for name, model in MASKS.items()}
    | {"no_data_values": no_data_values}
)


@pytest.mark.parametrize("name", MASKS)
def test_masks_are_fused(name):
    assert [kernel for kernel in kernels(MASKS[name]) if kernel not in ("copy", "map")] == ["attention"]

"""LSTM and GRU layers with int8 inputs and weights, which run in integers under --optimize size."""

from functools import partial

import numpy as np
import pytest
from support import batch, case, kernels, parse, random
from test_firmware import SIZE, arm, on_board


def recurrence(op, features, units, attributes="", directions=1, ending="Identity(all)", step=1 / 64, states=""):
    rows = units * (4 if op == "LSTM" else 3)
    declared = "".join(f", float[{directions}, 2, {units}] {name}" for name in states.split())
    result = "int8" if "Quantize" in ending else "float"
    operands = ", ".join(["real, w, r, bias", '""', *states.split()])
    return parse(
        f"""g (int8[9, 2, {features}] x{declared}) => ({result}[?, ?, ?, ?] y, float[?, ?, ?] last) {{
            real = DequantizeLinear(x, x_scale, x_zero)
            w = DequantizeLinear<axis = 1>(w_values, w_scales)
            r = DequantizeLinear<axis = 1>(r_values, r_scales)
            all, last = {op}<hidden_size = {units}{attributes}>({operands})
            y = {ending}
        }}""",
        x_scale=np.float32(step),
        x_zero=np.int8(-20),
        w_values=random(directions, rows, features, dtype=np.int8),
        w_scales=np.float32(np.linspace(0.5, 2, rows) / 127 / np.sqrt(features)),
        r_values=random(directions, rows, units, dtype=np.int8, seed=1),
        r_scales=np.float32(np.linspace(2, 0.5, rows) / 127 / np.sqrt(units)),
        bias=random(directions, 2 * rows),
        y_scale=np.float32(1 / 120),
        y_zero=np.int8(3),
        final=np.int64([8]),
    )


AFTER = ", linear_before_reset = 1"
QUANTIZED = "QuantizeLinear(all, y_scale, y_zero)"
MODELS = {
    "lstm": partial(recurrence, "LSTM", 5, 7, states="h c"),
    "lstm_last_step": partial(recurrence, "LSTM", 8, 4, ending="Gather(all, final)"),
    "lstm_looped_depth": partial(recurrence, "LSTM", 100, 68, ', direction = "bidirectional"', 2),
    "lstm_saturated_gates": partial(recurrence, "LSTM", 4, 6, step=1.0),
    "gru": partial(recurrence, "GRU", 3, 5, ', direction = "reverse"', states="h"),
    "gru_reset_after": partial(recurrence, "GRU", 64, 9, AFTER),
    "gru_to_int8": partial(recurrence, "GRU", 6, 8, AFTER, ending=QUANTIZED),
}
CASES = {name: case(model, *SIZE, atol=[1 if "int8" in name else 2e-4, 2e-4]) for name, model in MODELS.items()}
# The error grows with the first state.
CASES["large_first_state"] = case(MODELS["gru"], *SIZE, inputs={"h": 5 * random(1, 2, 5)}, atol=1e-3)
test_layers = batch(CASES, "--cxxflags", "-O0 -DINGOT_SCALAR -fsanitize=undefined -fno-sanitize-recover")
test_cortex_m4 = pytest.mark.full(arm(on_board("cortex-m4", CASES)))
test_cortex_m55 = pytest.mark.full(arm(on_board("cortex-m55", CASES, "-Os -mno-unaligned-access")))


@pytest.mark.parametrize("name", MODELS)
def test_they_run_in_integers(name):
    names = set(kernels(MODELS[name], *SIZE))
    assert {"integer_lstm", "integer_gru"} & names
    assert "quantize" not in names


def test_other_activations_stay_in_float():
    model = partial(recurrence, "GRU", 4, 4, ', activations = ["Sigmoid", "Relu"]')
    assert "integer_gru" not in kernels(model, *SIZE)

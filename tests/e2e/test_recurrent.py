"""RNN, GRU and LSTM in their less common forms."""

import numpy as np
import onnx
from support import batch, case, complete_inputs, parse, random, reference, refusal

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def layer(op, hidden, attributes="", *, x="5, 3, 6", directions=1, lengths=False, state=None, peepholes=False):
    width = GATES[op] * hidden
    weights = {"W": random(directions, width, 6), "R": random(directions, width, hidden) / 2}
    weights["B"] = random(directions, 2 * width)
    if peepholes:
        weights["P"] = random(directions, 3 * hidden)
    states = ["h", "c"] if op == "LSTM" else ["h"]
    inputs = [f"float[{x}] x"] + ["int32[3] n"] * lengths + [f"float[{state}] {s}" for s in states if state]
    operands = ["x, W, R, B", "n" if lengths else '""', *(s if state else '""' for s in states)] + ["P"] * peepholes
    outputs = ["y", *(f"last_{s}" for s in states)]
    direction = ', direction = "bidirectional"' * (directions == 2)
    return parse(
        f"""g ({", ".join(inputs)}) => ({", ".join(f"float[] {name}" for name in outputs)}) {{
            {", ".join(outputs)} = {op}<hidden_size = {hidden}{direction}{attributes}>({", ".join(operands)})
        }}""",
        **weights,
    )


def batch_first(x, h):
    time_first = layer("GRU", 4, directions=2, state="2, 3, 4")
    y, last = reference(time_first, {"x": x.swapaxes(0, 1).copy(), "h": h.swapaxes(0, 1).copy()})
    return [y.transpose(2, 0, 1, 3), last.swapaxes(0, 1)]


def in_float64(model, inputs=None):
    """ONNX Runtime has no float64 layers, so the float32 model is the judge."""
    inputs = complete_inputs(model, inputs)
    expected = [np.float64(output) for output in reference(model, inputs)]
    for port in [*model.graph.input, *model.graph.output]:
        if port.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
            port.type.tensor_type.elem_type = onnx.TensorProto.DOUBLE
    for weight in model.graph.initializer:
        weight.CopyFrom(onnx.numpy_helper.from_array(np.float64(onnx.numpy_helper.to_array(weight)), weight.name))
    widened = {name: np.float64(x) if x.dtype == np.float32 else x for name, x in inputs.items()}
    return case(model, inputs=widened, expected=expected)


def timestamps():
    """A float32 cannot tell them apart."""
    model = parse(
        "g (double[2, 1, 2] x) => (double[] y) { y = RNN<hidden_size = 1>(x, w, r) }",
        w=np.float64([[[1, -1]]]),
        r=np.float64([[[0.1]]]),
    )
    x = 1.7e9 + np.float64([[[1, 0]], [[2.5, 2]]])
    expected = np.reshape([np.tanh(1), np.tanh(0.5 + 0.1 * np.tanh(1))], (2, 1, 1, 1))
    return case(model, inputs={"x": x}, expected=[expected], rtol=1e-14, atol=0)


RAGGED = {"n": np.array([5, 1, 3], np.int32)}

test_recurrent = batch(
    {
        "lstm_ragged_with_peepholes": case(
            layer("LSTM", 17, directions=2, lengths=True, state="2, 3, 17", peepholes=True), inputs=RAGGED
        ),
        "lstm_coupled_and_clipped": layer("LSTM", 4, ", input_forget = 1, clip = 0.6"),
        "lstm_one_step": layer("LSTM", 32, x="1, 1, 6", state="1, 1, 32"),
        "gru_reset_after": layer("GRU", 4, ", linear_before_reset = 1", x="7, 1, 6", directions=2),
        "gru_many_short_rows": layer("GRU", 8, ", linear_before_reset = 1", x="2, 11, 6", state="1, 11, 8"),
        "gru_batch_first": case(
            layer("GRU", 4, ", layout = 1", x="3, 5, 6", directions=2, state="3, 2, 4"), expected=batch_first
        ),
        "gru_bounded_sizes": case(
            layer("GRU", 9, ', direction = "reverse"', x="t, b, 6"),
            *("--dim", "t=1..9", "--dim", "b=1..4"),
            inputs=[{"x": random(1, 1, 6)}, {"x": random(9, 3, 6)}],
        ),
        "rnn_activations": layer(
            "RNN",
            5,
            ', activations = ["LeakyRelu", "HardSigmoid"], activation_alpha = [0.1, 0.3], activation_beta = [0.4]',
            directions=2,
        ),
        "float64_keeps_its_digits": timestamps,
        "float64_lstm": lambda: in_float64(
            layer("LSTM", 3, ", clip = 0.9", directions=2, lengths=True, state="2, 3, 3", peepholes=True), RAGGED
        ),
        "float64_lstm_coupled": lambda: in_float64(layer("LSTM", 3, ", input_forget = 1")),
        "float64_gru": lambda: in_float64(layer("GRU", 3, ', direction = "reverse"')),
        "float64_gru_reset_after": lambda: in_float64(layer("GRU", 3, ", linear_before_reset = 1")),
        "length_beyond_the_steps": case(
            layer("RNN", 2, lengths=True), inputs={"n": np.array([5, 6, 1], np.int32)}, status="invalid_value"
        ),
    }
)


def test_an_unknown_activation_is_named():
    assert "'Swish' is not an activation" in refusal(layer("RNN", 2, ', activations = ["Swish"]'))

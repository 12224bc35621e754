"""A node is refused if its rule does not understand an attribute, a value of one, or an input."""

import numpy as np
import onnx
import pytest
from support import batch, case, parse, random, refusal

WEIGHTS = {
    "w": random(2, 2, 3, 3),
    "taps": random(2, 1, 3),
    "four": random(4),
    "scales": np.float32([1, 1, 2, 2]),
    "codes": np.zeros((4, 1, 8), np.uint8),
    "gates": random(1, 3, 4),
    "loops": random(1, 3, 3),
}


def model(node, shape="1, 2, 4, 4", opset=21):
    return parse(f"g (float[{shape}] x) => (y) {{ [culprit] {node} }}", opset, **WEIGHTS)


def with_function(call):
    return parse(f"""
        <ir_version: 10, opset_import: ["" : 21, "local" : 1]>
        g (float[4] x) => (y) {{ [culprit] {call} }}
        <domain: "local", opset_import: ["" : 21]>
        leak <slope> (a) => (b) {{ b = LeakyRelu <alpha: float = @slope> (a) }}""")


REFUSED = {
    "unknown_attribute": (model("y = LeakyRelu <slope = 0.2> (x)"), "'slope'"),
    "attribute_of_an_older_opset": (model("y = Add <axis = 1> (x, four)"), "'axis'"),
    "attribute_given_twice": (model("y = Elu <alpha = 0.5, alpha = 2.0> (x)"), "two values"),
    "two_values_of_a_constant": (model("y = Constant <value_int = 1, value_float = 2.0> ()"), "'value_int'"),
    "surplus_input": (model("y = Relu(x, four)"), "'four'"),
    "surplus_input_of_identity": (model("y = Identity(x, four)"), "'four'"),
    "surplus_input_of_cast": (model("y = Cast <to = 1> (x, four)"), "'four'"),
    "unknown_mode": (model('y = Gelu <approximate = "sigmoid"> (x)'), "'sigmoid'"),
    "flag_beyond_one": (model("y = ReduceSum <keepdims = 2> (x)"), "0 or 1"),
    "pads_against_auto_pad": (model('y = Conv <auto_pad = "VALID", pads = [1, 1, 1, 1]> (x, w)'), "auto_pad"),
    "wrong_number_of_outputs": (model("y, z = Split <axis = 2, num_outputs = 4> (x)"), "2 outputs"),
    "wrong_hidden_size": (model("y = RNN <hidden_size = 5> (x, gates, loops)", "2, 1, 4"), "hidden_size"),
    "prepacked_weights": (
        model(
            "y = com.microsoft.MatMulNBits <K = 16, N = 4, block_size = 16, weight_prepacked = 1> (x, codes, four)",
            "1, 16",
        ),
        "weight_prepacked",
    ),
    "attribute_of_an_onnx_function": (
        model("y, z = CausalConvWithState <dilation = 2> (x, taps)", "1, 2, 8", 27),
        "'dilation'",
    ),
    "attribute_of_a_local_function": (with_function("y = local.leak <slop = 0.5> (x)"), "'slop'"),
    "input_of_a_local_function": (with_function("y = local.leak <slope = 0.5> (x, x)"), "input number 1"),
    "turkish_letter_case": (
        """g (string[2] x) => (y) {
            [culprit] y = StringNormalizer <case_change_action = "UPPER", locale = "tr_TR.UTF-8"> (x) }""",
        "locale",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused_by_name(name):
    subject, word = REFUSED[name]
    message = refusal(subject)
    assert "'culprit'" in message
    assert word in message


def with_note():
    noted = model("y = Relu(x)")
    noted.graph.node[0].attribute.append(onnx.helper.make_attribute("__origin", "a tool"))
    return noted


test_what_cannot_matter_is_accepted = batch(
    {
        "hint": case(model("y = Relu <consumed_inputs = [0]> (x)", opset=1), expected=lambda x: [np.maximum(x, 0)]),
        "note": with_note,
        "precision": model("y = LayerNormalization <stash_type = 1> (x, four)"),
        "other_modes": model("y = Resize <cubic_coeff_a = -0.5, extrapolation_value = 3.0> (x, four, scales)"),
        "pads_that_agree": model(
            'y = MaxPool <auto_pad = "SAME_UPPER", kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (x)'
        ),
        "training_only": model("y = Dropout <ratio = 0.3> (x)", opset=10),
    }
)

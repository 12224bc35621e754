"""What opsets 28 and 29 brought and their backend cases leave out, against ONNX's reference evaluator."""

import numpy as np
import pytest
from nodes import named, node_model
from onnx.reference import ReferenceEvaluator
from support import batch, case, parse, random, refusal, run


def judged(op, inputs, rtol=None, atol=None, **settings):
    model = node_model(op, inputs, opset=29, **settings)
    with np.errstate(all="ignore"):
        expected = ReferenceEvaluator(model).run(None, named(inputs))
    return case(model, inputs=named(inputs), expected=expected, rtol=rtol, atol=atol)


def below(limit, *shape, dtype=np.uint8):
    return np.random.default_rng([limit, *shape]).integers(0, limit, shape).astype(dtype)


# The elements and the bytes of a block.
FORMATS = {
    "q1_0": (128, 18), "q2_0": (64, 18), "q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22), "q5_1": (32, 24),
    "q8_0": (32, 34), "q8_1": (32, 36), "q2_k": (256, 84), "q3_k": (256, 110), "q4_k": (256, 144),
    "q5_k": (256, 176), "q6_k": (256, 210), "q8_k": (256, 292), "iq4_nl": (32, 18), "iq4_xs": (256, 136),
    "tq1_0": (256, 54), "tq2_0": (256, 66), "mxfp4": (32, 17), "nvfp4": (64, 36),
}  # fmt: skip


def blocks(name, is_weight):
    elements, size = FORMATS[name]
    payload = [below(256, 6 * size)]
    inputs, constants = ([], payload) if is_weight else (payload, [])
    return judged(
        "DequantizePacked", inputs, 1e-5, 0, constants=constants, format=f"gguf:{name}", shape=[3, 2 * elements]
    )


def packing(name, word, **grouping):
    codes = below(grouping.get("radix") or 2 ** grouping["bits"], 2, 43, 3)
    packed = judged("Pack", [codes], axis=1, output_type=word, **grouping)
    unpacking = node_model("Unpack", packed.expected, [np.int64(43)], opset=29, axis=1, **grouping)
    return {f"pack_{name}": packed, f"unpack_{name}": case(unpacking, inputs=named(packed.expected), expected=[codes])}


def experts(tokens, groups):
    return judged(
        "GroupedMatMul",
        [random(tokens, 5), random(groups, 5, 7), below(groups, tokens, 2, dtype=np.int64), random(groups, 7)],
    )


LARGEST = np.iinfo(np.int64).max

test_agrees_with_the_reference = batch(
    {
        **{f"weights_in_{name}": blocks(name, is_weight=True) for name in FORMATS},
        "input_in_q5_k": blocks("q5_k", is_weight=False),
        **packing("bits_in_words", 12, bits=1),
        **packing("across_words", 12, bits=7),
        **packing("wide_groups", 2, radix=3, group_size=39),
        "few_tokens": experts(2, 6),
        "many_tokens": experts(9, 3),
        "tokens_at_run_time": case(
            parse("g (float[n, 5] x, int64[n, 2] i) => (y) { y = GroupedMatMul(x, w, i) }", 29, w=random(3, 5, 7)),
            "--dim",
            "n=1..9",
            inputs=[{"x": random(n, 5), "i": below(3, n, 2, dtype=np.int64)} for n in (1, 9)],
            expected=lambda x, i: [np.einsum("mk,mskn->msn", x, random(3, 5, 7)[i])],
        ),
        "negative_group": case(
            parse("g (float[1, 5] x, int64[1, 1] i) => (y) { y = GroupedMatMul(x, w, i) }", 29, w=random(3, 5, 7)),
            inputs={"i": np.int64([[-1]])},
            status="index_out_of_range",
        ),
        "mean_without_overflow": case(
            parse(
                'g (int64[2] x, int64[3] i, int64[3] u) => (y) { y = ScatterElements <reduction = "mean"> (x, i, u) }',
                29,
            ),
            inputs={"x": np.int64([LARGEST, -4]), "i": np.int64([0, 0, 1]), "u": np.int64([LARGEST, LARGEST - 1, 1])},
            expected=[np.int64([LARGEST - 1, -2])],
        ),
        "log1p_of_all_sizes": judged("Log1p", [np.geomspace(1e-30, 3e38, 200, dtype=np.float32)], 1e-6, 0),
        "mean_variance_of_all_axes": judged(
            "MeanVarianceNormalization", [random(2, 3, 4)], axes=[0, 1, 2], epsilon=0.1
        ),
    }
)


def test_a_zero_remainder_has_the_sign_of_the_divisor():
    model = parse("g (float[4] a, float[4] b) => (y) { y = Mod(a, b) }", 28)
    (rest,) = run(model, inputs={"a": np.float32([0, -0.0, 4, -4]), "b": np.float32([-2, 2, -2, 2])})
    assert np.signbit(rest).tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("node", "opset", "words"),
    [
        ("Relu(x)", 30, "knows it up to 29"),
        ("Log1p(x)", 28, "not supported"),
        ("Cast <to = 27> (x)", 28, "6-bit"),
        ('DequantizePacked <format = "gguf:iq2_xs", shape = [256]> (x)', 29, "'gguf:iq2_xs'"),
    ],
)
def test_refusals(node, opset, words):
    assert words in refusal(parse(f"g (float[4] x) => (y) {{ y = {node} }}", opset))

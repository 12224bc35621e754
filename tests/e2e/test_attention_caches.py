"""Windows and caches in the attention operators."""

import numpy as np
import pytest
from support import batch, case, kernels, parse, random, refusal

F = np.float32


def onnx_attention(attributes, queries, keys, sequences=1, more="", operands="", outputs="y"):
    tensors = f"float[{sequences}, 4, {queries}, 8] q, " + ", ".join(
        f"float[{sequences}, 2, {keys}, 8] {x}" for x in "kv"
    )
    results = ", ".join(f"float[] {name}" for name in outputs.split(", "))
    call = f"Attention<{attributes}>(q, k, v{operands})"
    return parse(f"g ({tensors}{more}) => ({results}) {{ {outputs} = {call} }}", opset=25)


def filled_cache(attributes, queries, *lengths):
    count = len(lengths[0])
    model = onnx_attention(attributes, queries, 12, count, f", int64[{count}] n", ', "", "", "", n')
    return case(model, inputs=[{"n": np.int64(each)} for each in lengths])


def unused_slots():
    """What lies beyond the length is never read."""
    k, v = random(1, 2, 12, 8), np.ones((1, 2, 12, 8), F)
    k[:, :, 5:] = v[:, :, 5:] = np.nan
    model = filled_cache("is_causal = 1", 1, [5]).model
    return case(model, inputs={"k": k, "v": v, "n": [5]}, expected=[np.ones((1, 4, 1, 8), F)])


def fully_masked_nan():
    """A query that sees no key gets zeros, and one that does keeps its NaN."""
    model = onnx_attention("scale = 1.0", 9, 3, more=", bool[9, 3] m", operands=", m")
    inputs = {"q": np.full((1, 4, 9, 8), np.nan, F), "m": np.tri(9, 3, -2, bool)}
    expected = inputs["q"].copy()
    expected[:, :, :2] = 0
    return case(model, inputs=inputs, expected=[expected])


def multi_head(attributes, queries, keys, past=0, padded=False):
    inputs = [f"float[2, {queries}, 8] q", f"float[2, {keys}, 8] k", f"float[2, {keys}, 8] v"]
    inputs += [f"int32[2, {past + keys}] m"] * padded + [f"float[2, 2, {past}, 4] {x}" for x in ("pk", "pv") if past]
    operands = 'q, k, v, "", ' + ("m" if padded else '""') + ', "", pk, pv' * (past > 0)
    model = parse(
        f"""g ({", ".join(inputs)}) => (float[] y, float[] nk, float[] nv) {{
            y, nk, nv = com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1{attributes}>({operands})
        }}"""
    )
    return case(model, inputs={"m": np.int32(np.arange(past + keys) >= [[0], [2]])} if padded else None)


def group_query(attributes="", *, sequences=1, tokens="s", past="p", packed=False, more="", operands="", scores=False):
    """Four heads of 16 in two groups."""
    widths = {"q": 128} if packed else {"q": 64, "k": 32, "v": 32}
    inputs = [f"float[{sequences}, {tokens}, {width}] {name}" for name, width in widths.items()]
    inputs += [f"float[{sequences}, 2, {past}, 16] {name}" for name in ("pk", "pv")]
    outputs = ["y", "nk", "nv"] + ["scores"] * scores
    first = 'q, "", ""' if packed else "q, k, v"
    return parse(
        f"""g ({", ".join(inputs)}, int32[{sequences}] last, int32 total{more})
            => ({", ".join(f"float[] {name}" for name in outputs)}) {{
            {", ".join(outputs)} = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2{attributes}>(
                {first}, pk, pv, last, total{operands})
        }}""",
        **({"cos": random(32, 8), "sin": random(32, 8, seed=1)} if "cos" in operands else {}),
    )


def lengths(*each, total=None):
    return {"last": np.int32(each) - 1, "total": np.int32(total or max(each))}


def step(tokens, past):
    cache = {"pk": random(1, 2, past, 16), "pv": random(1, 2, past, 16, seed=1)}
    return {"q": random(1, tokens, 128), **cache, **lengths(past + tokens)}


def as_genai_writes_it():
    """The lengths come from the attention mask."""
    model = parse(
        """g (float[1, s, 128] q, float[1, 2, p, 16] pk, float[1, 2, p, 16] pv, int64[1, t] mask)
            => (float[] y, float[] nk, float[] nv) <int64 one = {1}, int64[1] axes = {1}> {
            count = ReduceSum(mask, axes)  less = Sub(count, one)  last = Cast<to = 6>(less)
            shape = Shape(mask)  width = Gather(shape, one)  total = Cast<to = 6>(width)
            y, nk, nv = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2, do_rotary = 1, scale = 0.25,
                rotary_interleaved = 0, softcap = 0.0, local_window_size = 5>(q, "", "", pk, pv, last, total, cos, sin)
        }""",
        cos=random(32, 8),
        sin=random(32, 8, seed=1),
    )
    inputs = [step(s, p) | {"mask": np.ones((1, s + p), np.int64)} for s, p in ((19, 0), (1, 11), (4, 3))]
    return case(model, "--dim", "s=1..20", "--dim", "p=0..12", "--dim", "t=1..32", inputs=inputs)


WINDOW = onnx_attention("is_causal = 1, left_window_size = 2", 70, 70)
STATIC = group_query(tokens=1, past=9)

test_caches = batch(
    {
        "sliding_window": WINDOW,
        "window_on_both_sides": onnx_attention("left_window_size = 170, right_window_size = 3", 210, 200),
        "window_after_a_past": onnx_attention(
            "left_window_size = 3",
            2,
            2,
            more=", float[2, 11] m, float[1, 2, 9, 8] pk, float[1, 2, 9, 8] pv",
            operands=", m, pk, pv",
            outputs="y, nk, nv",
        ),
        "filled_cache": filled_cache("is_causal = 1, left_window_size = 4", 3, [12], [7], [2]),
        "ragged_cache": filled_cache("is_causal = 1", 3, [12, 4], [2, 7]),
        "ragged_cache_with_a_cap": filled_cache("softcap = 0.5, right_window_size = 1", 3, [9, 4]),
        "unused_slots": unused_slots,
        "length_beyond_the_cache": case(
            filled_cache("is_causal = 1", 1, [13]).model, inputs={"n": [13]}, status="invalid_value"
        ),
        "fully_masked_nan": fully_masked_nan,
        "multi_head_single_query": multi_head("", 1, 5),
        "multi_head_more_keys_than_queries": multi_head("", 3, 4, past=2),
        "multi_head_with_a_past": multi_head("", 3, 3, past=2, padded=True),
        "multi_head_lowest_padding": multi_head(", mask_filter_value = -3.4028235e38", 4, 4, padded=True),
        "group_query_as_genai_writes_it": as_genai_writes_it,
        "group_query_static_cache": case(STATIC, inputs=[lengths(4), lengths(9), lengths(10), lengths(3, total=9)]),
        "group_query_ragged": case(
            group_query(
                ", do_rotary = 1, rotary_interleaved = 1", sequences=2, tokens=1, past=6, operands=", cos, sin"
            ),
            inputs=lengths(7, 3),
        ),
        "group_query_padded_prompt": case(
            group_query(", causal = 0", sequences=2, tokens=5, past=0), inputs=lengths(5, 2)
        ),
        "group_query_with_everything": case(
            group_query(
                ", do_rotary = 1, softcap = 0.7, local_window_size = 3, qk_output = 1",
                tokens=2,
                past=4,
                more=", int64[1, 2] at, float[1, 4, 2, 6] bias, float[4] sinks",
                operands=", cos, sin, at, bias, sinks",
                scores=True,
            ),
            inputs=lengths(6) | {"at": np.int64([[9, 3]])},
        ),
        "group_query_smooth": case(group_query(", smooth_softmax = 1", tokens=1, past=2), inputs=lengths(3)),
        "group_query_longer_than_its_total": case(STATIC, inputs=lengths(8, total=5), status="invalid_value"),
    }
)


def test_a_window_needs_no_mask():
    assert kernels(WINDOW) == ["attention"]


def test_a_static_cache_can_be_state():
    assert "attention" in kernels(STATIC, "--state", "nk=pk", "--state", "nv=pv")


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (onnx_attention("left_window_size = -2", 1, 1), "left_window_size must be -1 or more"),
        (group_query(", sliding_window_cache = 1", tokens=1, past=1), "sliding_window_cache is not supported"),
        (group_query(', k_quant_type = "PER_TENSOR"', tokens=1, past=1), "a quantised cache is not supported"),
    ],
    ids=["window", "sliding_cache", "quantized_cache"],
)
def test_refusals(model, complaint):
    assert complaint in refusal(model)

"""The attention operators, and attention as exporters spell it out."""

import numpy as np
import pytest
from support import batch, case, kernels, parse, random

LOWEST = np.finfo(np.float32).min
HEADS = "float[2, 3, 5, 8] q, float[2, 3, 7, 8] k, float[2, 3, 7, 4] v"
PRODUCT = "t = Transpose<perm = [0, 1, 3, 2]>(k)  p = MatMul(q, t)"


def spelled_out(body, more_inputs="", **constants):
    numbers = {"half": np.float32(0.5), "zero": np.float32(0), "lowest": LOWEST}
    return parse(f"g ({HEADS}{more_inputs}) => (float[] y) {{ {body} }}", **numbers, **constants)


def hiding_one_query(*shape):
    mask = random(*shape)
    mask[..., 2, :] = -np.inf
    return {"mask": mask}


SPELLED_OUT = {
    "bert": case(
        spelled_out(
            f"{PRODUCT}  d = Div(p, half)  s = Add(d, mask)  w = Softmax(s)  y = MatMul(w, v)", ", float[5, 7] mask"
        ),
        inputs=hiding_one_query(5, 7),
    ),
    "scaled_operands_and_nan_guard": case(
        spelled_out(
            """t = Transpose<perm = [0, 1, 3, 2]>(k)  a = Mul(q, half)  b = Mul(t, half)  p = MatMul(a, b)
            s = Add(p, mask)  w = Softmax(s)  n = IsNaN(w)  z = Where(n, zero, w)  y = MatMul(z, v)""",
            ", float[2, 1, 5, 7] mask",
        ),
        inputs=hiding_one_query(2, 1, 5, 7),
    ),
    "constant_causal_mask": case(
        spelled_out(
            f"{PRODUCT}  s = Where(visible, p, lowest)  w = Softmax(s)  y = MatMul(w, v)", visible=np.tri(5, 7, 2, bool)
        )
    ),
    "softmax_down_the_columns": case(
        spelled_out(
            """t = Transpose<perm = [0, 1, 3, 2]>(q)  p = MatMul(k, t)  s = Add(p, mask)  w = Softmax<axis = 2>(s)
            u = Transpose<perm = [0, 1, 3, 2]>(w)  y = MatMul(u, v)""",
            ", float[7, 5] mask",
        )
    ),
    "values_on_the_left": case(
        spelled_out(
            f"{PRODUCT}  w = Softmax(p)  u = Transpose<perm = [0, 1, 3, 2]>(w)  y = MatMul(planes, u)",
            ", float[2, 3, 4, 7] planes",
        )
    ),
    "einsum": case(
        spelled_out(
            """p = Einsum<equation = "ahkd,ahqd->ahqk">(k, q)  w = Softmax(p)
            y = Einsum<equation = "ahqk,ahkd->aqhd">(w, v)"""
        )
    ),
    "heads_as_batch": case(
        spelled_out(
            f"""{PRODUCT}  s = Add(p, mask)  r = Reshape(s, scores)  w = Softmax(r)
            u = Reshape(v, values)  y = MatMul(w, u)""",
            ", float[2, 1, 1, 7] mask",
            scores=[6, 5, 7],
            values=[6, 7, 4],
        )
    ),
    "shifted_windows": case(
        spelled_out(
            f"""{PRODUCT}  b = Add(p, bias)  r = Reshape(b, windows)  s = Add(r, mask)  j = Reshape(s, scores)
            w = Softmax(j)  y = MatMul(w, v)""",
            bias=random(1, 3, 5, 7),
            mask=np.where(random(1, 2, 1, 5, 7) > 0, np.float32(-100), np.float32(0)),
            windows=[1, 2, 3, 5, 7],
            scores=[2, 3, 5, 7],
        )
    ),
}


REPEATED_KEYS = parse(
    """g (float[2, 4, 1, 8] q, float[2, 2, 1, 7, 8] cache, float[2, 1, 1, 7] mask) => (float[] y) {
        e = Expand(cache, groups)  k = Reshape(e, heads)  t = Transpose<perm = [0, 1, 3, 2]>(k)
        p = MatMul(q, t)  s = Add(p, mask)  w = Softmax(s)  y = MatMul(w, k)
    }""",
    groups=[2, 2, 2, 7, 8],
    heads=[2, 4, 7, 8],
)


def onnx_attention(inputs, outputs, call):
    results = ", ".join(f"float[] {name}" for name in outputs.split(", "))
    return parse(f"g ({inputs}) => ({results}) {{ {outputs} = {call} }}", opset=23)


def decoder_inputs(new, past):
    cache = random(1, 2, past, 8)
    return {
        "q": random(1, new, 32),
        "k": random(1, new, 16),
        "v": random(1, new, 16, seed=1),
        "pk": cache,
        "pv": -cache,
    }


test_attention = batch(
    {
        **SPELLED_OUT,
        "repeated_keys": REPEATED_KEYS,
        "fully_masked_query_gets_zeros": case(
            onnx_attention(f"{HEADS}, bool[5, 7] mask", "y", "Attention(q, k, v, mask)"),
            inputs={"mask": np.zeros((5, 7), bool)},
            expected=[np.zeros((2, 3, 5, 4), np.float32)],
        ),
        "capped_scores": onnx_attention(
            HEADS, "y, pk, pv, s", "Attention<softcap = 0.5, qk_matmul_output_mode = 3, is_causal = 1>(q, k, v)"
        ),
        "grouped_heads_with_a_cache": case(
            onnx_attention(
                "float[1, n, 32] q, float[1, n, 16] k, float[1, n, 16] v, float[1, 2, p, 8] pk, float[1, 2, p, 8] pv",
                "y, nk, nv",
                'Attention<q_num_heads = 4, kv_num_heads = 2, is_causal = 1>(q, k, v, "", pk, pv)',
            ),
            *("--dim", "n=1..40", "--dim", "p=0..20"),
            inputs=[decoder_inputs(37, 0), decoder_inputs(1, 20), decoder_inputs(9, 3)],
        ),
        "microsoft_attention": case(
            parse(
                """g (float[2, 5, 6] x, int32[2] ends) => (float[] y) {
                    y = com.microsoft.Attention<num_heads = 2, qkv_hidden_sizes = [8, 8, 4]>(x, w, b, ends)
                }""",
                w=random(6, 20),
                b=random(20),
            ),
            inputs={"ends": np.array([5, 2], np.int32)},
        ),
        "microsoft_multi_head": case(
            parse(
                """g (float[2, 5, 8] q, float[2, 3, 8] k, float[2, 3, 8] v, int32[2, 3] mask, float[1, 2, 5, 3] more)
                    => (float[] y) { y = com.microsoft.MultiHeadAttention<num_heads = 2>(q, k, v, b, mask, more) }""",
                b=random(24),
            ),
            inputs={"mask": np.array([[1, 1, 0], [0, 1, 1]], np.int32)},
        ),
        "rotary_embeddings": parse(
            """g (float[2, 3, 16] x, int64[2, 3] at, int64[1] first) => (float[] y, float[] z) {
                y = RotaryEmbedding<num_heads = 1, rotary_embedding_dim = 8, interleaved = 1>(x, cos, sin, at)
                z = com.microsoft.RotaryEmbedding(x, first, cos, sin)
            }""",
            opset=23,
            cos=random(6, 4),
            sin=random(6, 4, seed=1),
        ),
    }
)


@pytest.mark.parametrize("name", SPELLED_OUT)
def test_spelled_out_attention_is_fused(name):
    assert [kernel for kernel in kernels(SPELLED_OUT[name].model) if kernel != "copy"] == ["attention"]


def test_repeated_keys_are_not_copied():
    assert kernels(REPEATED_KEYS) == ["attention"]


def test_weights_that_are_an_output_are_kept():
    model = parse(f"g ({HEADS}) => (float[] y, float[] w) {{ {PRODUCT}  w = Softmax(p)  y = MatMul(w, v) }}")
    assert "softmax" in kernels(model)

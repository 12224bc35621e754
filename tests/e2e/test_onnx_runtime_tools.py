"""What ONNX Runtime's quantisers and optimisers write."""

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from support import batch, case, complete_inputs, inspect, parse, random, reference, refusal, saved

F = np.float32


def quantized(model, **settings):
    with saved(model) as (path, scratch):
        options = {"DefaultTensorType": TensorProto.FLOAT}
        quantize_dynamic(path, scratch / "quantized.onnx", extra_options=options, **settings)
        return onnx.load(scratch / "quantized.onnx")


def lstm(directions, **settings):
    direction = "bidirectional" if directions == 2 else "forward"
    model = parse(
        f"""g (float[5, 1, 6] x, float[{directions}, 1, 8] h) => (float[] y, float[] last_h, float[] last_c) {{
            y, last_h, last_c = LSTM<hidden_size = 8, direction = "{direction}">(x, w, r, b, "", h)
        }}""",
        w=random(directions, 32, 6),
        r=random(directions, 32, 8),
        b=random(directions, 64),
    )
    return with_ranks(model, 4, 3, 3, **settings)


def with_ranks(model, *ranks, **settings):
    """Quantises a model whose outputs have no shapes yet."""
    for output, rank in zip(model.graph.output, ranks, strict=True):
        for _ in range(rank):
            output.type.tensor_type.shape.dim.add()
    # Seven bits keep ONNX Runtime's own sums from saturating on AVX2.
    return quantized(model, reduce_range=True, **settings)


def bert_block():
    model = parse(
        """g (int32[2, 5] ids, int32[2, 5] segments, int32[2, 5] mask) => (float[] y) {
            x, ends = com.microsoft.EmbedLayerNormalization<epsilon = 1e-5>(ids, segments, words, places, kinds, gamma,
                                                                           beta, mask)
            y = com.microsoft.Attention<num_heads = 2>(x, w, b, ends)
        }""",
        words=random(2, 8),
        places=random(7, 8),
        kinds=random(2, 8, seed=1),
        gamma=random(8),
        beta=random(8, seed=1),
        w=random(8, 24),
        b=random(24),
    )
    model = with_ranks(model, 3, per_channel=True)
    assert {"QEmbedLayerNormalization", "QAttention"} <= {node.op_type for node in model.graph.node}
    return case(model, inputs={"mask": np.int32(np.arange(5) < [[5], [3]])})


def block_gather(attributes, dtype, table, scales, zeros=None):
    operands = "table, ids, scales" + ", zeros" * bool(zeros)
    model = parse(
        f"""g (int64[2, 3] ids) => (float[] y) {{
            y = com.microsoft.GatherBlockQuantized<block_size = 16{attributes}>({operands})
        }}""",
        scales=random(*scales),
    )
    for name, shape in {"table": table, "zeros": zeros}.items():
        if shape:
            codes = random(*shape, dtype=np.int8 if dtype == TensorProto.INT4 else np.uint8)
            codes = codes if dtype == TensorProto.UINT8 else codes // 16
            model.graph.initializer.append(helper.make_tensor(name, dtype, shape, codes.flatten()))
    return case(model, inputs={"ids": np.int64([[0, 19, -1], [7, 7, -20]])})


def beyond_the_table():
    subject = block_gather("", TensorProto.INT4, (20, 32), (20, 2))
    return case(subject.model, inputs={"ids": np.int64([[0, 20, -21], [1, 2, 3]])})


def bnb4(kind):
    return parse(
        f"""g (float[2, 24] x) => (float[] y) {{
            y = com.microsoft.MatMulBnb4<K = 24, N = 5, block_size = 16, quant_type = {kind}>(x, w, largest)
        }}""",
        w=random(60, dtype=np.uint8),
        largest=random(8),
    )


def channels_last_codes():
    model = parse(
        """g (uint8[1, 7, 6, 3] x) => (uint8[] y) {
            c = com.microsoft.QLinearConv<channels_last = 1, pads = [1, 0, 1, 1]>(x, xs, xz, w, ws, wz, ys, xz, b)
            y = com.microsoft.NhwcMaxPool<kernel_shape = [2, 3], strides = [2, 2], ceil_mode = 1>(c)
        }""",
        xs=F(0.01),
        xz=np.uint8(120),
        w=random(8, 3, 3, 3, dtype=np.int8) // 2,
        ws=np.abs(random(8)) / 64,
        wz=np.zeros(8, np.int8),
        ys=F(0.03),
        b=np.int32(random(8) * 1000),
    )
    return case(model, atol=1)


def channels_last_floats():
    """ONNX Runtime has these only for other processors, so the judge is the graph that they replace."""
    ports = "g (float[2, 5, 4, 6] x, float[2, 6] skip) => (float[] y, float[] sum)"
    constants = {"w": random(6, 6, 3, 3), "b": random(6), "gamma": random(6, seed=1), "beta": random(6, seed=2)}
    fused = parse(
        ports
        + """{
            last = Transpose<perm = [0, 2, 3, 1]>(w)
            c = com.microsoft.NhwcConv<pads = [1, 1, 1, 1]>(x, last, b)
            d = com.microsoft.NhwcFusedConv<pads = [1, 1, 1, 1], activation = "Relu">(c, w, b, x)
            e = com.microsoft.GroupNorm<groups = 2, activation = 1>(d, gamma, beta)
            f, sum = com.microsoft.SkipGroupNorm<groups = 3, activation = 0>(e, gamma, beta, skip, b)
            y = com.microsoft.BiasAdd(f, b, x)
        }""",
        **constants,
    )
    plain = parse(
        ports
        + """<int64[2] space = {2, 3}> {
            planes = Transpose<perm = [0, 3, 1, 2]>(x)
            c = Conv<pads = [1, 1, 1, 1]>(planes, w, b)
            p = Conv<pads = [1, 1, 1, 1]>(c, w, b)  r = Add(p, planes)  d = Relu(r)
            n = GroupNormalization<num_groups = 2>(d, gamma, beta)  s = Sigmoid(n)  e = Mul(n, s)
            shift = Add(skip, b)  wide = Unsqueeze(shift, space)  shifted = Add(e, wide)
            sum = Transpose<perm = [0, 2, 3, 1]>(shifted)
            f = GroupNormalization<num_groups = 3>(shifted, gamma, beta)
            l = Transpose<perm = [0, 2, 3, 1]>(f)  y = Sum(l, b, x)
        }""",
        **constants,
    )
    return case(fused, expected=reference(plain, complete_inputs(fused)))


test_tools = batch(
    {
        "dynamic_lstm": lambda: lstm(1),
        "dynamic_lstm_per_channel": lambda: lstm(2, per_channel=True),
        "dynamic_lstm_unsigned": lambda: lstm(1, weight_type=QuantType.QUInt8),
        "quantized_bert_block": bert_block,
        "block_gather_signed": block_gather("", TensorProto.INT4, (20, 40), (20, 3)),
        "block_gather_with_zeros": block_gather("", TensorProto.UINT4, (20, 40), (20, 3), (20, 3)),
        "block_gather_packed": block_gather("", TensorProto.UINT8, (20, 24), (20, 3), (20, 2)),
        "block_gather_bytes": block_gather(", bits = 8", TensorProto.UINT8, (20, 32), (20, 2)),
        "block_gather_across_blocks": block_gather(", gather_axis = 1", TensorProto.INT4, (3, 20), (3, 2), (3, 2)),
        "block_gather_beyond_the_table": beyond_the_table,
        "bnb_floats": bnb4(0),
        "bnb_quantiles": bnb4(1),
        "channels_last_codes": channels_last_codes,
        "channels_last_floats": channels_last_floats,
        "integers_of_16_bits": case(
            parse(
                "g (int16[2, 3] x) => (int32[] y) { y = com.microsoft.MatMulInteger16(x, w) }",
                w=np.int16(random(3, 4) * 20000),
            ),
            inputs={"x": np.int16(random(2, 3) * 20000)},
        ),
    }
)


def test_a_dynamic_lstm_keeps_integer_weights():
    assert "matmul" not in [layer["kernel"] for layer in inspect(lstm(1))["layers"]]


def test_a_model_blocked_for_one_processor_is_refused_with_the_cure():
    header = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft.nchwc" : 1]>'
    model = parse(f"{header} g (float[1, 8, 2, 2] x) => (float[] y) {{ y = com.microsoft.nchwc.ReorderInput(x) }}")
    assert "ORT_ENABLE_EXTENDED" in refusal(model)

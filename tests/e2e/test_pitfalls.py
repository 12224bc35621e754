"""One small model for each kind of fault that ONNX code generators are known for."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from support import batch, case, check, parse, random, shared_model, verify


def graph(inputs, outputs, body, opset=21, **constants):
    """Outputs are given by name, and are float tensors unless a type precedes the name."""
    model = parse(f"g ({inputs}) => () {{ {body} }}", opset, **constants)
    for output in outputs.split(", "):
        dtype, _, name = output.rpartition(" ")
        model.graph.output.append(
            helper.make_tensor_value_info(name, TensorProto.DataType.Value(dtype.upper() or "FLOAT"), None)
        )
    return model


def ints(*values):
    return np.array(values, np.int64)


def renamed(names):
    """A model whose two inputs, weight, intermediate and two outputs have these names, as do its nodes."""
    a, b, weight, middle, y, z = names
    nodes = [
        helper.make_node("Mul", [a, weight], [middle], name=middle, doc_string=a),
        helper.make_node("Softmax", [middle], [y], name=weight),
        helper.make_node("Sub", [b, middle], [z], name=z),
    ]
    ports = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [2, 3]) for name in (a, b, y, z)]
    weights = [onnx.numpy_helper.from_array(random(2, 3), weight)]
    model = parse("g () => () {}")
    model.graph.CopyFrom(helper.make_graph(nodes, middle, ports[:2], ports[2:], weights, doc_string=" ".join(names)))
    model.doc_string = model.producer_name = "\n".join(names)
    helper.set_model_props(model, dict.fromkeys(names, a))
    return model


def reversed_nodes():
    model = graph("float[4] x", "y", "a = Exp(x)  b = Neg(a)  y = Add(a, b)")
    model.graph.node.reverse()
    return model


def weights_as_inputs():
    model = graph("float[3, 2] w, float[1, 3] x, float[2] b", "y", "y = Gemm(x, w, b)", 8, w=random(3, 2), b=random(2))
    model.ir_version = 3
    return model


def typed_fields():
    """Constants that are stored element by element, not as raw bytes."""
    model = graph(
        "float[2] x",
        "y, double d, int8 small, uint32 large, bool flags, float16 half",
        """one = Constant <value_float = 1.5> ()  two = Constant <value_floats = [2.0, -3.0]> ()
        size = Constant <value_ints = [2]> ()  zeros = ConstantOfShape(size)  y = Sum(x, one, two, zeros)
        d = Identity(d_)  small = Identity(small_)  large = Identity(large_)  flags = Identity(flags_)
        half = Identity(half_)""",
    )
    stored = {
        "d_": (TensorProto.DOUBLE, [0.1, 1e300]),
        "small_": (TensorProto.INT8, [-128, 127]),
        "large_": (TensorProto.UINT32, [2**32 - 1, 7]),
        "flags_": (TensorProto.BOOL, [False, True]),
        "half_": (TensorProto.FLOAT16, [-0.333, 65504]),
    }
    model.graph.initializer.extend(
        helper.make_tensor(name, dtype, [2], values) for name, (dtype, values) in stored.items()
    )
    return model


FUNCTIONS = """<ir_version: 10, opset_import: ["" : 21, "own" : 1]>
g (float[2, 3] x, float[4] v) => (float[2, 3] y, float[4] z) {
  y = own.Twice <slope = 0.25> (x)  w = own.Twice <slope = 2.0> (v)  z = own.Tanh(w)
}
<domain: "own", opset_import: ["" : 21, "own" : 1]>
Twice <slope> (a) => (c) { b = own.Leak <by: float = @slope> (a)  c = own.Leak <by: float = @slope> (b) }
<domain: "own", opset_import: ["" : 21]>
Leak <by> (a) => (b) { b = LeakyRelu <alpha: float = @by> (a) }
<domain: "own", opset_import: ["" : 21]>
Tanh (a) => (b) { b = Mul(a, a) }"""

test_files = batch(
    {
        "constant_encodings": case(typed_fields, rtol=0, atol=1e-6),
        "initializers_listed_as_inputs": weights_as_inputs,
        "local_functions": FUNCTIONS,
        "nodes_out_of_order": reversed_nodes,
        "names_of_keywords_and_macros": renamed(["new", "NULL", "float", "stdin", "workspace", "INFINITY"]),
        "names_with_special_characters": renamed(['*/ #error "', "a\\\n??/", "a b", "a_b", "größe/0:1", "1%s\\"]),
        "omitted_optional_operands": graph(
            "float[3, 1, 2] x, float[1, 1, 4] h",
            "last, clipped",
            '"", last = GRU <hidden_size = 4> (x, w, r, "", "", h)  clipped = Clip(x, "", top)',
            w=random(1, 12, 2),
            r=random(1, 12, 4),
            top=np.float32(0.1),
        ),
        "attributes_of_opset_9": graph(
            "float[2, 1, 4, 5] x",
            "big, best, int64 places",
            """cut = Slice <starts = [1], ends = [99], axes = [3]> (x)  low = Clip <max = 0.9> (cut)
            wide = Pad <pads = [0, 0, 1, 0, 0, 0, 0, 2], value = -2.0> (low)  big = Upsample(wide, scales)
            flat = Squeeze <axes = [1]> (wide)  a, b = Split <axis = 1, split = [2, 3]> (flat)
            total = ReduceSum <axes = [1], keepdims = 0> (b)  best, places = TopK <k = 3> (total)""",
            9,
            scales=np.float32([1, 1, 3, 2]),
        ),
        "softmax_before_opset_13": graph(
            "float[2, 3, 2] x", "a, b, c", "a = Softmax(x)  b = LogSoftmax <axis = 0> (x)  c = Hardmax(x)", 11
        ),
        "integer_extremes": case(
            graph(
                "int64[4] x, uint64[1] u, int32[1] n",
                "int64 y, int64 z, uint64 v, int32 m",
                "y = Add(x, many)  z = BitwiseOr(x, lowest)  v = BitwiseXor(u, highest)  m = Add(n, low)",
                many=ints(-(2**63), 2**63 - 2, 2**53 + 1, -(2**53) - 1),
                lowest=ints(-(2**63)),
                highest=np.uint64([2**64 - 1]),
                low=np.int32([-(2**31)]),
            ),
            atol=0,
        ),
        "special_floats": case(
            graph(
                "float[6] x, double[2] d",
                "y, signs, below, double e",
                "y = Mul(x, special)  signs = Div(x, zero)  below = Mul(x, endless)  e = Mul(d, digits)",
                special=np.float32([np.inf, -np.inf, np.nan, 1e-45, 1.00000012, 3.4028235e38]),
                zero=np.float32(-0.0),
                endless=np.float32(-np.inf),
                digits=np.float64([1 + 2**-52, 5e-324]),
            ),
            inputs={"x": np.ones(6, np.float32), "d": np.ones(2)},
            rtol=0,
            atol=0,
        ),
    }
)

BRANCHES = """hidden = Exp(x)
y = If (p) <
  then_branch = t () => (float[3] a) {
    a = If (q) <then_branch = tt () => (float[3] b) { b = Add(hidden, w) },
                else_branch = te () => (float[3] c) { c = Identity(x) }>
  },
  else_branch = e () => (float[3] d) { d = Mul(x, w) }>"""

HALVING = """y = Loop (forever, yes, x) <body = b (int64 i, bool going, float[3] v) => (bool more, float[3] less) {
  less = Mul(v, half)  size = ReduceL1 <keepdims = 0> (less)  more = Greater(size, small)
}>"""

test_structure = batch(
    {
        "output_is_input": graph(
            "float[3] x, float[2] idle", "x, a, b", "a = Identity(x)  b = Identity(a)  dead = Exp(x)"
        ),
        "intermediate_is_output": graph(
            "float[1, 2, 3, 3] x",
            "a, b, c, d, e, f",
            """a = Conv(x, w)  b = BatchNormalization(a, v, v, v, spread)  c = Relu(b)
            d = MatMul(c, m)  e = Add(d, v)  f = Relu(e)""",
            w=random(3, 2, 1, 1),
            v=random(3),
            spread=random(3) + 2,
            m=random(3, 3),
        ),
        "same_tensor_twice": graph(
            "float[4, 4] x",
            "y",
            "a = Neg(x)  t = Transpose(a)  b = Add(a, t)  c = MatMul(b, b)"
            "  d = Concat <axis = 0> (c, c)  y = Mul(d, d)",
        ),
        "rank_0": graph(
            "float[3] x, float s, int64 i",
            "picked, left, right, total",
            "picked = Gather(x, i)  left = Div(s, x)  right = Div(picked, two)  total = ReduceSum <keepdims = 0> (s)",
            two=np.float32(2),
        ),
        "empty_tensors": graph(
            "float[2, 0] none, float[2, 3] x",
            "product, joined, total, still_none",
            """product = MatMul(none, w)  joined = Concat <axis = 1> (none, x)  total = ReduceSum(none)
            still_none = Sigmoid(none)""",
            w=np.zeros((0, 3), np.float32),
        ),
        "intermediate_larger_than_a_stack": graph(
            "float[1800, 1] x",
            "y",
            "t = Transpose(x)  outer = MatMul(x, t)  soft = Softmax(outer)  y = ReduceMax(soft, axes)",
            axes=ints(0),
        ),
        "slices_backwards": graph(
            "float[7] x",
            "all, some, none",
            "all = Slice(x, top, bottom, axis, back)  some = Slice(x, back, axis, axis, leap)"
            "  none = Slice(x, axis, top, axis, back)",
            top=ints(2**63 - 2),
            bottom=ints(-(2**63)),
            axis=ints(0),
            back=ints(-1),
            leap=ints(-4),
        ),
        "shape_chain_with_a_batch": case(
            graph(
                "float[n, 8] x",
                "y",
                """shape = Shape(x)  count = Gather(shape, zero)  first = Unsqueeze(count, axes)
                small = Concat <axis = 0> (first, rest)  image = Reshape(x, small)
                large = Concat <axis = 0> (first, wanted)  y = Resize(image, "", "", large)""",
                zero=np.int64(0),
                axes=ints(0),
                rest=ints(-1, 2, 2),
                wanted=ints(2, 3, 5),
            ),
            "--dim",
            "n=1..4",
            inputs=[{"x": random(n, 8)} for n in (1, 4)],
        ),
        "branches_capture_outer_values": case(
            graph("float[3] x, bool p, bool q", "y", BRANCHES, w=random(3)),
            inputs=[{"p": p, "q": q} for p in (False, True) for q in (False, True)],
        ),
        "loop_without_a_trip_count": graph(
            "float[3] x",
            "y",
            HALVING,
            forever=np.int64(2**63 - 1),
            yes=True,
            half=np.float32(0.5),
            small=np.float32(0.01),
        ),
    }
)

ONE_ROW_MASKED = np.array([[True, False, True], [False, False, False]])
QUERIES = "float[1, 2, 2, 4] q, float[1, 2, 3, 4] k, float[1, 2, 3, 4] v, bool[2, 3] mask"
SPELLED_OUT = """t = Transpose <perm = [0, 1, 3, 2]> (k)  scores = MatMul(q, t)  bias = Where(mask, zero, low)
masked = Add(scores, bias)  weights = Softmax(masked)  """


def masked_attention(q, k, v, mask):
    weights = np.exp(q @ k.swapaxes(2, 3) / 2) * mask
    return [weights @ v / np.maximum(weights.sum(-1, keepdims=True), np.float32(1e-30))]


test_arithmetic = batch(
    {
        "activations_of_large_numbers": case(
            graph(
                "float[2, 5] x",
                "a, b, c, d, e, f, g",
                "a = Sigmoid(x)  b = Tanh(x)  c = Softplus(x)  d = Softmax(x)"
                "  e = LogSoftmax(x)  f = Gelu(x)  g = Elu(x)",
            ),
            inputs={"x": np.float32([[-1e30, -104, -88, 0, 89], [-7e3, 87, 200, 1e4, 1e30]])},
        ),
        "attention_with_a_masked_row": case(
            graph(QUERIES, "y", "y = Attention(q, k, v, mask)", 23),
            inputs={"mask": ONE_ROW_MASKED},
            expected=masked_attention,
        ),
        "spelled_out_attention_with_a_low_mask": case(
            graph(
                QUERIES, "y", SPELLED_OUT + "y = MatMul(weights, v)", zero=np.float32(0), low=np.finfo(np.float32).min
            ),
            inputs={"mask": ONE_ROW_MASKED},
        ),
        "spelled_out_attention_with_a_guard": case(
            graph(
                QUERIES,
                "y",
                SPELLED_OUT + "lost = IsNaN(weights)  safe = Where(lost, zero, weights)  y = MatMul(safe, v)",
                zero=np.float32(0),
                low=np.float32(-np.inf),
            ),
            inputs={"mask": ONE_ROW_MASKED},
        ),
        "asymmetric_padding": case(
            graph(
                "float[1, 2, 5, 4] x",
                "a, b, c",
                """a = Conv <pads = [2, 0, 1, 3]> (x, w)  b = MaxPool <kernel_shape = [3, 4], pads = [2, 0, 1, 3]> (x)
                c = AveragePool <kernel_shape = [3, 4], pads = [0, 3, 2, 1]> (x)""",
                w=random(3, 2, 3, 4),
            ),
            inputs={"x": random(1, 2, 5, 4) - 2},
        ),
        "pools_that_round_up": graph(
            "float[1, 3, 5, 8] x",
            "a, b, c",
            """a = MaxPool <kernel_shape = [2, 3], strides = [2, 2], pads = [1, 0, 1, 0], ceil_mode = 1> (x)
            b = AveragePool <kernel_shape = [2, 3], strides = [2, 2], ceil_mode = 1> (x)
            c = AveragePool <kernel_shape = [3, 3], strides = [3, 2], pads = [1, 1, 1, 1], ceil_mode = 1,
                             count_include_pad = 1> (x)""",
        ),
        "dilated_and_grouped_convolutions": graph(
            "float[2, 6, 8, 7] x, float[1, 6, 9] wave",
            "a, b, c",
            """a = Conv <group = 3, dilations = [2, 3], strides = [2, 1]> (x, w, bias)  b = Conv <group = 6> (x, twice)
            c = Conv <dilations = [3], pads = [3, 0]> (wave, causal)""",
            w=random(9, 2, 3, 2),
            bias=random(9),
            twice=random(12, 1, 3, 3),
            causal=random(2, 6, 2),
        ),
        "odd_channel_counts": graph(
            "float[1, 5, 3, 7] x",
            "y",
            "a = Conv <pads = [1, 1, 1, 1]> (x, v)  b = Conv(a, w)  y = MatMul(b, m)",
            v=random(19, 5, 3, 3),
            w=random(1, 19, 1, 1),
            m=random(7, 35),
        ),
        "bidirectional_lstm": graph(
            "float[3, 2, 4] x, float[2, 2, 3] h, float[2, 2, 3] c",
            "y, last, memory",
            'y, last, memory = LSTM <hidden_size = 3, direction = "bidirectional"> (x, w, r, b, "", h, c)',
            w=random(2, 12, 4),
            r=random(2, 12, 3),
            b=random(2, 24),
        ),
        "quantisation_along_each_axis": graph(
            "float[2, 2, 2] x",
            "a, b, c",
            "  ".join(
                f"q{name} = QuantizeLinear <axis = {axis}> (x, s, z)"
                f"  {name} = DequantizeLinear <axis = {axis}> (q{name}, s, z)"
                for name, axis in (("a", 0), ("b", 1), ("c", -1))
            ),
            s=np.float32([0.3, 0.004]),
            z=np.int8([3, -20]),
        ),
        "quantisation_rounds_ties_to_even": case(
            graph(
                "float[8] x", "uint8 y, r", "y = QuantizeLinear(x, s, z)  r = Round(x)", s=np.float32(1), z=np.uint8(5)
            ),
            inputs={"x": np.float32([-9, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 250.5])},
        ),
        "resizing_to_one_element": graph(
            "float[1, 1, 4, 3] x",
            "a, b",
            """a = Resize <mode = "cubic", coordinate_transformation_mode = "pytorch_half_pixel"> (x, "", "", s)
            b = Resize <mode = "linear", coordinate_transformation_mode = "align_corners"> (x, "", "", s)""",
            s=ints(1, 1, 1, 7),
        ),
    }
)


def test_external_data(tmp_path):
    model = graph(
        "float[2, 5] x",
        "y",
        "a = MatMul(x, w)  b = Gather <axis = 1> (a, i)  c = Cast <to = 1> (bytes)  y = Add(b, c)",
        bytes=np.int8([1, -2, 3]),
        w=random(5, 4),
        i=ints(3, 0, 2),
    )
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0)
    check(tmp_path / "net.onnx")


def test_the_cases_beside_the_public_models():
    folders = sorted(shared_model("../pitfalls").glob("*/"))
    if not folders:
        pytest.skip("there is no folder of pitfalls beside INGOT_MODELS")
    assert [
        f"{verdict['case']}: {verdict['message']}" for verdict in verify(folders) if verdict["outcome"] != "pass"
    ] == []

"""What exporters and editing tools leave in files needs no preparation."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from support import assert_matches, batch, case, ingot, inspect, kernels, parse, random, run

CHAIN = "g (float[2, 3] x) => (float[2, 3] y) { a = Mul(x, w)  b = Relu(a)  y = Add(b, x) }"
W = random(3)


def chain(x):
    return [np.maximum(x * W, 0) + x]


def edited(edit, text=CHAIN):
    model = parse(text, w=W)
    edit(model)
    return model


def reverse_nodes(model):
    model.graph.node.reverse()


def declare_wrong_shapes(model):
    model.graph.value_info.append(helper.make_tensor_value_info("a", TensorProto.FLOAT, [7]))
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_value = 9


def import_unused_opsets(model):
    model.opset_import.extend([helper.make_opsetid("com.example", 7), helper.make_opsetid("ai.onnx.training", 99)])


def list_weight_as_input(model):
    model.graph.input.insert(0, helper.make_tensor_value_info("w", TensorProto.FLOAT, [3]))


def spell_out_domain(model):
    model.opset_import[0].domain = "ai.onnx"
    for node in model.graph.node:
        node.domain = "ai.onnx"


def add_dead_unknown_node(model):
    model.graph.node.append(helper.make_node("Debug", ["a"], ["unused"], domain="com.example"))


def make_sparse(model):
    model.graph.sparse_initializer.append(
        helper.make_sparse_tensor(
            model.graph.initializer.pop(), numpy_helper.from_array(np.int64([[0], [1], [2]])), [3]
        )
    )


def stored_in_fields(values):
    tensor = helper.make_tensor("w", helper.np_dtype_to_tensor_dtype(values.dtype), values.shape, values)
    model = parse("g (float[3] x) => (float[3] y) { f = Cast<to = 1>(w)  y = Add(x, f) }")
    model.graph.initializer.append(tensor)
    return model


FUNCTIONS = """
<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[2, 3] x) => (float[2, 3] y) { a = local.Outer<slope = 0.5>(x)  y = local.Inner(a) }
<domain: "local", opset_import: ["" : 21, "local" : 1]>
Outer <slope> (p) => (q) { r = local.Inner<alpha: float = @slope>(p)  q = Add(r, p) }
<domain: "local", opset_import: ["" : 21]>
Inner <alpha: float = 0.25> (p) => (q) { q = LeakyRelu<alpha: float = @alpha>(p) }
"""
EDITS = [
    reverse_nodes,
    declare_wrong_shapes,
    import_unused_opsets,
    list_weight_as_input,
    spell_out_domain,
    add_dead_unknown_node,
    make_sparse,
]
FIELD_TYPES = ["float16", "float32", "float64", "int8", "uint16", "int32", "uint32", "int64", "uint64", "bool"]

test_files = batch(
    {edit.__name__: case(edited(edit), expected=chain) for edit in EDITS}
    | {f"field_of_{name}": stored_in_fields(np.array([1, 0, 77]).astype(name)) for name in FIELD_TYPES}
    | {
        "functions": FUNCTIONS,
        "input_as_output": """g (float[2] x, float[3] unused) => (float[2] x, float[2] y, float[2] z) {
            y = Relu(x)  z = Identity(y)
        }""",
        "constant_output": parse("g (float[2] x) => (float[3] y) { y = Neg(w) }", w=W),
        "half": case(
            parse("g (float16[2, 3] x) => (float16[2, 3] y) { a = Mul(x, w)  y = Tanh(a) }", w=W.astype(np.float16))
        ),
    }
)


def shapes(ports):
    return [port["shape"] for port in ports]


def test_minus_one_is_an_open_size():
    def open_batch(model):
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = -1

    assert shapes(inspect(edited(open_batch))["outputs"]) == [[1, 3]]
    assert shapes(inspect(edited(open_batch), "--shape", "x=5x3")["outputs"]) == [[5, 3]]


def test_shape_chains_fold_away():
    model = parse(
        """g (float[2, 3, 4] x) => (float[2, 12] y) {
            s = Shape(x)  n = Gather(s, zero)  t = Concat<axis = 0>(n, rest)  r = Reshape(x, t)  y = Relu(r)
        }""",
        zero=np.int64([0]),
        rest=np.int64([-1]),
    )
    assert kernels(model) == ["map"]


def test_cuts_drop_what_they_do_not_need():
    model = parse("g (float[2, 3] x, float[2, 3] z) => (float[2, 3] y) { a = Abs(x)  b = Neg(a)  y = Unknown(b, z) }")
    report = inspect(model, "--input", "a", "--output", "b")
    assert [(port["name"], port["shape"]) for port in report["inputs"] + report["outputs"]] == [
        ("a", [2, 3]),
        ("b", [2, 3]),
    ]


def test_external_data_in_a_folder_with_an_awkward_name(tmp_path):
    path = tmp_path / "modèle d'essai" / "réseau 1.onnx"
    path.parent.mkdir()
    onnx.save(parse(CHAIN, w=W), path, save_as_external_data=True, location="poids à part.bin", size_threshold=0)
    assert_matches(run(path, inputs={"x": random(2, 3)})[0], chain(random(2, 3))[0])


def test_a_download_cache_of_links(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    onnx.save(parse(CHAIN, w=W), blobs / "1", save_as_external_data=True, location="net.data", size_threshold=0)
    (snapshot / "net.data").symlink_to((blobs / "net.data").rename(blobs / "2"))
    (snapshot / "net.onnx").symlink_to(blobs / "1")
    assert "pass" in ingot("verify", snapshot / "net.onnx", "--evaluate", "--against", "evaluator", "--json").stdout

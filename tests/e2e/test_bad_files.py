"""Files that are no usable model get one clear message, and nothing is written."""

import pickle
import resource
import zipfile
from functools import partial

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from support import DIGITS, ingot, parse, random

ADD = "g (float[2, 3] x) => (float[2, 3] y) { y = Add(x, w) }"


def refusal_of(path, *options):
    message = ingot("compile", path, "-o", path.parent / "out", *options, status=2, timeout=60).stderr
    assert message.count("error:") == 1
    assert not (path.parent / "out").exists()
    return message


def saved_in(folder, model):
    (folder / "net.onnx").write_bytes(model.SerializeToString())
    return folder / "net.onnx"


@pytest.mark.parametrize(
    ("contents", "diagnosis"),
    [
        (b"", "empty"),
        ((DIGITS / "digits.onnx").read_bytes()[:-700], "cut short"),
        (b"version https://git-lfs.example/spec/v1\noid sha256:00\nsize 5\n", "git lfs pull"),
        (b"\x1c\0\0\0TFL3" + bytes(64), "TFLite"),
        (pickle.dumps({"weight": [1.0]}, protocol=2), "PyTorch checkpoint"),
        (b"\x89HDF\r\n\x1a\n" + bytes(64), "Keras"),
        (b"<!DOCTYPE html><html></html>", "web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_recognised(tmp_path, contents, diagnosis):
    (tmp_path / "net.onnx").write_bytes(contents)
    message = refusal_of(tmp_path / "net.onnx")
    assert "net.onnx" in message and diagnosis in message


def test_a_zipped_checkpoint_is_recognised(tmp_path):
    with zipfile.ZipFile(tmp_path / "net.onnx", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))
    assert "PyTorch checkpoint" in refusal_of(tmp_path / "net.onnx")


def with_weight(**fields):
    model = parse(ADD)
    model.graph.initializer.append(TensorProto(**{"name": "w", "data_type": TensorProto.FLOAT, "dims": [3]} | fields))
    return model


def functions_model(count, body):
    """Function i has the statements body(i), and the graph calls function 0."""
    header = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
    functions = "\n".join(f"{header} f{i} (a) => (b) {{ {body(i)} }}" for i in range(count))
    graph = "g (float[2] x) => (float[2] y) { y = local.f0(x) }"
    return parse(f'<ir_version: 10, opset_import: ["" : 21, "local" : 1]> {graph} {functions}')


def graph(statements, inputs="float[2, 3] x", **options):
    return parse(f"g ({inputs}) => (float[] y) {{ {statements} }}", **options)


ONE_WORD = """mode = "TF", min_gram_length = 1, max_gram_length = 1, max_skip_count = 0, ngram_counts = [0],
    pool_int64s = [7]"""
ONE_LEAF = """nodes_treeids = [0], nodes_nodeids = [0], nodes_featureids = [0], nodes_modes = ["LEAF"],
    nodes_values = [0.0], nodes_truenodeids = [0], nodes_falsenodeids = [0],
    target_treeids = [0, 0], target_nodeids = [0, 0], target_ids = [0, 1], target_weights = [1.0, 2.0]"""

FAULTY = {
    "cycle": (graph("a = Relu(y)  y = Add(x, a)"), "cycle"),
    "dangling_input": (graph("y = Add(x, nowhere)"), "'nowhere' is not an input"),
    "dangling_output": (graph("z = Relu(x)"), "'y' is not an input"),
    "duplicate_output": (graph("y = Relu(x)  y = Abs(x)"), "both write 'y'"),
    "output_over_input": (graph("x = Relu(x)  y = Abs(x)"), "'x'"),
    "output_over_weight": (graph("w = Relu(x)  y = Abs(w)", w=random(3)), "'w'"),
    "duplicate_input": (graph("y = Relu(x)", "float[2] x, float[3] x"), "two inputs"),
    "missing_operand": (graph("y = Add(x)"), "node 'y' (Add)"),
    "recurrence_without_weights": (
        graph('y = RNN(x, "", w)', "float[1, 2, 3] x", w=random(1, 4, 4)),
        "input number 1 is missing",
    ),
    "grid_without_size": (graph("y = AffineGrid(x, w)", "float[1, 2, 3] x", w=np.int64([])), "axis of space"),
    "overflowing_batch_axes": (graph(f"y = GatherND<batch_dims = {2**63 - 1}>(x, w)", w=np.int64([[0]])), "do not fit"),
    "far_ngram_column": (
        graph(f"y = TfIdfVectorizer<{ONE_WORD}, ngram_indexes = [{2**63 - 1}]>(x)", "int64[2] x"),
        "limit",
    ),
    "countless_targets": (graph(f"y = ai.onnx.ml.TreeEnsembleRegressor<{ONE_LEAF}, n_targets = {2**31}>(x)"), "limit"),
    "endless_hardmax": (graph("y = Hardmax(x)", f"float[{2**31}] x"), "limit"),
    "endless_transform": (graph("y = DFT(x)", f"float[1, {2**31}, 1] x"), "limit"),
    "long_prime_transform": (graph("y = DFT(x)", f"float[1, {2**24 - 3}, 1] x"), "prime factor"),
    "attribute_type": (graph("y = Softmax<axis = 0.5>(x)"), "'axis' is FLOAT, not INT"),
    "attribute_missing": (graph("y = Concat(x, x)"), "'axis' is missing"),
    "axis_out_of_range": (graph("y = Softmax<axis = 2>(x)"), "axis 2"),
    "shapes_differ": (graph("y = Add(x, w)", w=random(4)), "[2, 3] and [4]"),
    "types_differ": (graph("y = Add(x, w)", w=np.int32([1])), "int32"),
    "short_raw_data": (with_weight(raw_data=bytes(8)), "holds 8 bytes"),
    "long_field": (with_weight(float_data=[1, 2, 3, 4]), "holds 4 values"),
    "huge_tensor_without_data": (with_weight(dims=[2**40]), "holds 0 values"),
    "overflowing_tensor": (with_weight(dims=[2**40, 2**40]), "overflow"),
    "negative_tensor": (with_weight(dims=[-3]), "negative"),
    "unknown_element_type": (with_weight(data_type=99), "99"),
    "overflowing_input": (graph("y = Relu(x)", f"float[{2**40}, {2**40}] x"), "overflow"),
    "huge_input": (graph("y = Relu(x)", f"float[{2**40}] x"), "limit"),
    "huge_output": (graph("y = Expand(x, w)", w=np.int64([2**40, 1, 1])), "limit"),
    "huge_workspace": (graph("a = Expand(x, w)  b = Softmax(a)  y = ReduceMax(b)", w=np.int64([2**40, 1, 1])), "limit"),
    "huge_constant": (graph("a = ConstantOfShape(w)  y = Softmax(a)", w=np.int64([2**20, 2**20])), "limit"),
    "sizes_without_outputs": (graph("y = Split(x, w)", w=np.int64([1, 1])), "2 sizes for 1 outputs"),
    "old_sizes_without_outputs": (graph("y = Split<split = [1, 1]>(x)", opset=11), "2 sizes for 1 outputs"),
    "run_time_parts": (graph("y = SplitToSequence(x, n)", "float[2000] x, int64[1025] n"), "limit of 1024"),
    "more_cuts_than_axes": (graph("y = Slice(x, n, n, n)", "float[2, 3] x, int64[3] n"), "cuts 3 axes of [2, 3]"),
    "newer_opset": (graph("y = Relu(x)", opset=99), "opset 99"),
    "recursion": (functions_model(2, lambda i: f"b = local.f{1 - i}(a)"), "calls itself"),
    "nesting": (functions_model(99, lambda i: f"b = local.f{i + 1}(a)" if i < 98 else "b = Relu(a)"), "nested"),
    "function_bomb": (
        functions_model(41, lambda i: f"c = local.f{i + 1}(a)  b = local.f{i + 1}(c)" if i < 40 else "b = Relu(a)"),
        "expands to more than",
    ),
}


@pytest.mark.parametrize("name", FAULTY)
def test_faulty_models(tmp_path, name):
    model, complaint = FAULTY[name]
    message = refusal_of(saved_in(tmp_path, model))
    assert complaint in message
    assert len(message) < 1000


@pytest.mark.parametrize("is_constant", [True, False], ids=["constant", "input"])
@pytest.mark.parametrize(
    "call",
    [
        "AffineGrid(x, n)",
        "Col2Im(x, n, n)",
        "ConstantOfShape(n)",
        "Expand(x, n)",
        'Pad(x, n, "", n)',
        "ReduceSum(x, n)",
        "Reshape(x, n)",
        "Slice(x, n, n)",
        "Split(x, n)",
        "SplitToSequence(x, n)",
        "Squeeze(x, n)",
        "Tile(x, n)",
        "Unsqueeze(x, n)",
    ],
)
def test_overlong_lists_of_sizes_are_refused_unread(tmp_path, call, is_constant):
    if is_constant:
        model = graph(
            f"n = ConstantOfShape<value = int64[1] {{1}}>(w)  y = {call}", "float[4, 2, 3] x", w=np.int64([10**6])
        )
    else:
        model = graph(f"y = {call}", f"float[4, 2, 3] x, int64[{10**6}] n")
    message = refusal_of(saved_in(tmp_path, model))
    assert "1000000" in message and "limit" in message
    assert len(message) < 200


def test_folding_stays_within_two_gigabytes(tmp_path):
    statements = "  ".join(f"c{i} = ConstantOfShape(w)" for i in range(9))
    model = graph(
        f"{statements}  s = Sum(x, {', '.join(f'c{i}' for i in range(9))})  y = ReduceMax(s)",
        "float[1] x",
        w=np.int64([2**27]),
    )
    limit = partial(resource.setrlimit, resource.RLIMIT_AS, (2**31, 2**31))
    ingot("compile", saved_in(tmp_path, model), "-o", tmp_path, preexec_fn=limit)
    assert (tmp_path / "net.hpp").stat().st_size < 10_000


def test_all_unsupported_operators_are_listed_at_once(tmp_path):
    message = refusal_of(saved_in(tmp_path, graph("a = First(x)  b = Second(a)  y = Second(b)")))
    assert "'First'" in message and "'Second'" in message and "and 1 more" in message


@pytest.mark.parametrize(
    ("entries", "complaint"),
    [
        ({"location": "absent.bin"}, "missing"),
        ({"location": "data.bin", "offset": "4"}, "has only 12"),
        ({"location": "data.bin", "offset": "-4"}, "offset or length"),
        ({"location": "data.bin", "length": "8"}, "holds 8 bytes"),
        ({"location": "../outside.bin"}, "outside the model's folder"),
        ({"location": "link.bin"}, "outside the model's folder"),
        ({"location": "{outside}"}, "outside the model's folder"),
    ],
)
def test_faulty_external_data(tmp_path, entries, complaint):
    folder, outside = tmp_path / "model", tmp_path / "outside.bin"
    folder.mkdir()
    outside.write_bytes(bytes(12))
    (folder / "data.bin").write_bytes(bytes(12))
    (folder / "link.bin").symlink_to(outside)
    entries = [onnx.StringStringEntryProto(key=k, value=v.format(outside=outside)) for k, v in entries.items()]
    model = with_weight(data_location=TensorProto.EXTERNAL, external_data=entries)
    assert complaint in refusal_of(saved_in(folder, model))


def test_sparse_index_out_of_range(tmp_path):
    model = parse(ADD)
    values, indices = (
        helper.make_tensor("w", TensorProto.FLOAT, [1], [1]),
        helper.make_tensor("i", TensorProto.INT64, [1], [3]),
    )
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [3]))
    assert "index 3" in refusal_of(saved_in(tmp_path, model))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ((), "--dim length=N --shape m=1xN"),
        ((), "'x' [batch, length], 'm' [?, ?]"),
        (("--dim", "lenght=3"), "'length'"),
        (("--shape", "X=1x3"), "'x'"),
        (("--shape", "x=3"), "has 2"),
        (("--output", "z"), "no such tensor"),
    ],
)
def test_open_sizes_and_wrong_names(tmp_path, options, complaint):
    model = graph("y = Add(x, m)", "float[batch, length] x, float[?, ?] m")
    assert complaint in refusal_of(saved_in(tmp_path, model), *options)

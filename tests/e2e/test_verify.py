"""`ingot verify` must pass what is right, and catch each way of being wrong."""

import json
import shlex
import sys

import numpy as np
import onnx
import pytest
from support import case, ingot, parse, random, verify, write_case

QUICK = ("--cxxflags", "-O0 -DINGOT_SCALAR")
NEGATE = "g (float[4] x) => (float[4] y) { y = Neg(x) }"
X = np.float32([1, 2, 3, 4])


def folder_of(subject, parent, name="case"):
    write_case(subject, parent / name)
    return parent / name


def faulty_compiler(folder, pattern, replacement):
    """The option for a compiler that edits the generated files first."""
    script = folder / "faulty.py"
    script.write_text(f"""
import os, pathlib, re, sys
for source in [pathlib.Path(word) for word in sys.argv if word.endswith("main.cpp")]:
    for file in source.parent.glob("case_*pp"):
        file.write_text(re.sub({pattern!r}, {replacement!r}, file.read_text()))
os.execvp("c++", ["c++", *sys.argv[1:]])
""")
    return "--cxx", shlex.join([sys.executable, str(script)])


def test_a_mismatch_names_the_worst_element(tmp_path):
    folder = folder_of(case(NEGATE, inputs={"x": X}, expected=[np.float32([-1, -2, -3.5, -4])]), tmp_path)
    result = ingot("verify", folder / "model.onnx", "--data", folder / "test_data_set_0", *QUICK, status=1)
    assert "'y' differs in 1 of 4 elements; at [2] it is -3, but should be -3.5" in result.stdout


@pytest.mark.parametrize(
    ("expected", "stored", "options", "status"),
    [
        (-X * 1.0005, {}, [], 0),
        (-X * 1.002, {}, [], 1),
        (-X * 1.002, {}, ["--rtol", "0.01"], 0),
        (0.05 - X, {"atol": [0.1]}, [], 0),
        (0.05 - X, {"atol": [0.1]}, ["--atol", "0.01"], 1),
        (np.float32([-1, -2, -3, np.nan]), {"atol": 100}, [], 1),
        (-X.reshape(2, 2), {}, [], 1),
        (-X.astype(np.float64), {}, [], 1),
        (-X, {"atol": [0.1, 0.1]}, [], 2),
    ],
)
def test_tolerances(expected, stored, options, status, tmp_path):
    folder = folder_of(case(NEGATE, inputs={"x": X}, expected=[expected], **stored), tmp_path)
    ingot("verify", folder, "--evaluate", *options, status=status)


def test_says_which_oracle_judged(tmp_path):
    onnx.save(parse(NEGATE), tmp_path / "m.onnx")
    assert "matches ONNX Runtime 1." in ingot("verify", tmp_path / "m.onnx", *QUICK).stdout
    assert "matches the evaluator" in ingot("verify", tmp_path / "m.onnx", "--against", "evaluator", *QUICK).stdout


def test_binds_an_input_that_must_be_constant(tmp_path):
    model = "g (float[2, 3] x, int64[1] axes) => (float[n] y) { y = ReduceSum<keepdims = 0>(x, axes) }"
    folder = folder_of(case(model, inputs=[{"axes": [0]}, {"axes": [1]}]), tmp_path)
    assert "'axes' must be known when translating" in ingot("verify", folder, "--evaluate").stderr
    (verdict,) = verify([folder], *QUICK)
    assert (verdict["outcome"], verdict["bound"]) == ("pass", ["axes"])


def test_each_of_many_cases_has_its_own_outcome(tmp_path):
    subjects = {
        "pass": case(NEGATE),
        "mismatch": case(NEGATE, expected=[X]),
        "refused": case("g (float[4] x) => (float[4] y) { y = NoSuchOperator(x) }", expected=[X]),
        "status": case("g (int32 a, int32 b) => (int32 y) { y = Div(a, b) }", inputs={"b": np.int32(0)}, status="any"),
        "build_failed": case("g (float[4] sabotage) => (float[4] y) { y = Neg(sabotage) }"),
    }
    folders = [folder_of(subject, tmp_path, name) for name, subject in subjects.items()]
    options = [*faulty_compiler(tmp_path, r"float\* sabotage", "?"), *QUICK, "--jobs", "1"]
    lines = ingot("verify", *folders, tmp_path / "absent", "--json", *options, status=1).stdout.splitlines()
    outcomes = {verdict["case"]: verdict["outcome"] for verdict in map(json.loads, lines)}
    assert outcomes == {str(folder): folder.name for folder in folders} | {str(tmp_path / "absent"): "refused"}


@pytest.mark.parametrize(
    ("statement", "outcome", "message"),
    [
        ("y[4] = 0;", "crashed", "Segmentation fault"),
        ("y[0] = x[4];", "crashed", "Segmentation fault"),
        ("*const_cast<float*>(x) = 0;", "crashed", "Segmentation fault"),
        ("return 0;", "mismatch", "nan"),
        ("static int runs; if (runs++) return 0;", "crashed", "a second run gave other outputs"),
        ("for (volatile int spin = 0; spin == 0;) {}", "crashed", "ran out of time"),
    ],
)
def test_catches_faulty_code(statement, outcome, message, tmp_path):
    compiler = faulty_compiler(tmp_path, r"(int case_\w+_run\([^)]*\) \{)", rf"\1 {statement}")
    result = ingot(
        "verify",
        folder_of(case(NEGATE), tmp_path),
        "--json",
        "--timeout",
        "1",
        *compiler,
        *QUICK,
        status=1 if outcome == "mismatch" else 3,
    )
    verdict = json.loads(result.stdout)
    assert verdict["outcome"] == outcome
    assert message in verdict["message"]


def test_per_layer_finds_the_first_node_that_differs(tmp_path):
    model = parse(
        """g (float[1, 4] x) => (float[1, 4] y) {
            a = MatMul(x, w)  side = Abs(x)  [culprit] b = Mul(a, a)  c = Softmax(b)  d = Sub(c, side)  y = MatMul(d, w)
        }""",
        w=random(4, 4),
    )
    onnx.save(model, tmp_path / "m.onnx")
    compiler = faulty_compiler(tmp_path, r"\b(\w+) \* \1\b", r"\1 + \1")
    result = ingot("verify", tmp_path / "m.onnx", "--per-layer", *compiler, *QUICK, status=1)
    assert "is 'culprit' (Mul): 'b' differs" in result.stdout


@pytest.mark.parametrize("names", [["output"], ["output_1"], ["golden"], ["output_0", "y"], ["output_0", "output_5"]])
def test_an_expected_file_is_never_passed_over(names, tmp_path):
    onnx.save(parse(NEGATE), tmp_path / "model.onnx")
    for name, values in {"input_0": X, **dict.fromkeys(names, -X)}.items():
        np.save(tmp_path / name, values)
    assert f"{names[-1]}.npy" in ingot("verify", tmp_path, "--evaluate", status=2).stderr


def test_other_files_in_a_data_folder_get_a_note(tmp_path):
    folder = folder_of(case(NEGATE), tmp_path)
    np.save(folder / "test_data_set_0" / "labels", X)
    assert "labels.npy is not used" in ingot("verify", folder, "--evaluate").stderr


def test_data_sets_after_a_gap_count(tmp_path):
    folder = folder_of(case(NEGATE, inputs=[{"x": X}, {"x": -X}], expected=[-X]), tmp_path)
    (folder / "test_data_set_1").rename(folder / "test_data_set_7")
    assert "test_data_set_7: 'y' differs" in ingot("verify", folder, "--evaluate", status=1).stdout

"""The Python package, over the translator of the build."""

import os
import shlex
import shutil
import sys
import unittest
import warnings
from pathlib import Path

import ingot
import ingot.backend
import numpy as np
import onnx
import pytest
from support import INGOT, assert_matches, execute, parse, random, reference

QUICK = ["-DINGOT_SCALAR"]
MIXED = parse(
    """g (float[n, 3] x, int8[1] "a.b", float[3] total, float k) => (float[n, 3] y, int64[2, m] found, float[3] next) {
        c = Cast<to = 1>("a.b")
        s = Mul(x, w)
        t = Add(s, c)
        y = Add(t, total)
        found = NonZero(x)
        next = Add(total, k)
    }""",
    w=random(3),
)


@pytest.fixture(autouse=True)
def translator(monkeypatch):
    monkeypatch.setenv("INGOT", str(INGOT))


@pytest.fixture(scope="module")
def mixed():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INGOT", str(INGOT))
        options = {"dims": {"n": range(1, 5)}, "states": {"next": "total"}, "constants": {"k": 2}}
        return ingot.compile(MIXED, cxxflags=QUICK, flags=["--weights=file"], **options)


def test_sizes_state_and_shapes_that_depend_on_data(mixed):
    mixed.reset()
    for step, x in enumerate([random(4, 3).round(), random(3, 2).T, random(1, 3)]):
        inputs = {"x": x, "a.b": np.int8([3]), "total": np.full(3, 2 * step, np.float32), "k": np.float32(2)}
        outputs = mixed(x.astype(np.float64), **{"a.b": [3]})
        for actual, expected in zip(outputs, reference(MIXED, inputs)[:2], strict=True):
            assert_matches(actual, expected)
    assert [(port.name, port.dtype, port.shape) for port in mixed.inputs] == [
        ("x", "f4", ("n", 3)),
        ("a.b", "i1", (1,)),
    ]


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ([random(1, 3)], TypeError, "takes the inputs"),
        ([random(1, 4), [0]], ValueError, r"'x' has the shape \(1, 4\), but the model takes \(1, 3\)"),
        ([random(3), [0]], ValueError, "has the shape"),
        ([random(1, 3), np.array([300])], ValueError, "'a.b' is int8, which cannot hold"),
        ([random(5, 3), [0]], ingot.StatusError, "size_out_of_range"),
    ],
)
def test_bad_inputs_are_refused(mixed, inputs, error, message):
    with pytest.raises(error, match=message):
        mixed(*inputs)


def test_models_live_side_by_side():
    text = "g (string[2] x) => (string[2] y) { y = StringConcat(x, w) }"
    first, second = (ingot.compile(parse(text, w=np.array([end, end], object)), cxxflags=QUICK) for end in "!?")
    assert first(["é", ""])[0].tolist() == ["é!", "!"]
    assert second(["a", "bc"])[0].tolist() == ["a?", "bc?"]
    with pytest.raises(ValueError, match="more than 127 bytes"):
        first(["x" * 128, ""])


def test_translate_passes_on_options_notes_and_errors(tmp_path):
    model = parse("g (float[batch, width] x) => (float[batch, width] y) { y = Relu(x) }")
    with pytest.warns(UserWarning, match="batch"):
        ingot.translate(model, tmp_path, name="relu", c_api=True, dims={"width": 7})
    assert "#define RELU_X_COUNT 7" in (tmp_path / "relu.h").read_text()
    ingot.translate(model.SerializeToString(), tmp_path, c_api=True, shapes={"x": [2, range(1, 4)]})
    assert "#define NET_X_COUNT 6" in (tmp_path / "net.h").read_text()
    with pytest.raises(ingot.Error, match="--dim width"):
        ingot.translate(model, tmp_path)
    with pytest.raises(TypeError, match="unknown options"):
        ingot.translate(model, tmp_path, shape={})


@pytest.mark.parametrize("strip", [False, True])
def test_translate_can_strip_the_weight_file(tmp_path, strip):
    model = parse("g (float[2] x) => (float[2] y) { y = Mul(x, w) }", w=np.float32([2, 3]))
    ingot.translate(model, tmp_path, weights="file", strip=strip)
    assert (b"INGOTSRC" in (tmp_path / "net.weights").read_bytes()) == (not strip)


def test_backend_runs_a_node():
    outputs = ingot.backend.run_node(
        onnx.helper.make_node("Neg", ["x"], ["y"]), [np.int32([1, -2])], flags=["--evaluate"]
    )
    assert outputs["y"].tolist() == outputs[0].tolist() == [-1, 2]


@pytest.fixture(scope="module")
def onnx_tests():
    with warnings.catch_warnings(action="ignore"):
        import onnx.backend.test

        return onnx.backend.test.BackendTest(ingot.backend).test_cases["OnnxBackendNodeModelTest"]


@pytest.mark.parametrize(
    "name",
    ["reshape_negative_dim", "cast_FLOAT_to_BFLOAT16", "string_concat", "sequence_insert_at_back", "identity_opt"],
)
def test_onnx_test_runner_drives_the_backend(onnx_tests, name):
    result = unittest.TestResult()
    onnx_tests(f"test_{name}_cpu").run(result)
    assert (result.testsRun, result.errors, result.failures, result.skipped) == (1, [], [], [])


def test_the_command_does_not_start_itself_forever(tmp_path):
    package = shutil.copytree(Path(ingot.__file__).parent, tmp_path / "site" / "ingot")
    (package / "prefix" / "bin").mkdir(parents=True)
    (package / "prefix" / "bin" / "ingot").symlink_to(INGOT)
    command = tmp_path / "ingot"
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m ingot "$@"\n')
    command.chmod(0o755)
    environment = os.environ | {"INGOT": str(command), "PYTHONPATH": str(package.parent)}
    assert execute(command, "--version", env=environment, timeout=120).stdout == execute(INGOT, "--version").stdout

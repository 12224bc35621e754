"""Help, flags, exit codes, and the commands compile, inspect, run and bench."""

import json
import os
import pty
import re
import subprocess

import numpy as np
import onnx
import pytest
from support import DIGITS, INGOT, ingot, inspect, parse, random, refusal, run

MODEL = DIGITS / "digits.onnx"
# Builds in a fraction of the time.
QUICK = ("--cxxflags", "-O0 -DINGOT_SCALAR")
OPEN = "g (float[batch, length] x) => (float[batch, length] y) { y = Relu(x) }"


@pytest.fixture
def add(tmp_path):
    onnx.save(
        parse("g (float[2, 3] a, int32[3] b) => (float[2, 3] y) { c = Cast<to = 1>(b) y = Add(a, c) }"),
        tmp_path / "add.onnx",
    )
    return tmp_path / "add.onnx"


def test_version():
    assert re.fullmatch(r"ingot \d+\.\d+\.\d+\n", ingot("--version").stdout)


@pytest.mark.parametrize("command", ["compile", "inspect", "run", "verify", "bench", "quantize", "migrate", "config"])
def test_help_has_examples_and_the_manual_has_every_flag(command):
    assert command in ingot("--help").stdout
    text = ingot(command, "--help").stdout
    assert f"ingot {command}" in text.partition("Example")[2]
    manual = (DIGITS.parents[1] / "docs" / "command-line.md").read_text()
    assert [flag for flag in re.findall(r"^ +(?:-\w, +)?(--[a-z-]+)", text, re.MULTILINE) if flag not in manual] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a command"),
        (["complie"], "not one of compile"),
        (["compile"], "MODEL is required"),
        (["compile", "absent.onnx"], "absent.onnx"),
        (["compile", MODEL, "--frobnicate"], "--frobnicate"),
        (["compile", MODEL, "--name", "class"], "try class_net"),
        (["compile", MODEL, "--name", "../up"], "--name"),
        (["compile", MODEL, "--optimize", "fast"], "--optimize: 'fast' is not one of speed, size"),
        (["compile", MODEL, "--strip"], "--strip: only --weights file"),
        (["compile", MODEL, "--dim", "n"], "--dim: 'n' should be a name, '=' and a value"),
        (["compile", MODEL, "--dim", "n=8..2"], "at least 8"),
        (["compile", MODEL, "--shape", "x=1xx3"], "lacks an extent"),
        (["compile", MODEL, "--shape", "x=-1x3"], "at least 0"),
        (["compile", MODEL, "-o", MODEL], "digits.onnx"),
        (["run", MODEL], "no data for the input"),
        (["verify", MODEL, "--atol", "tiny"], "--atol"),
        (["verify", MODEL, "--cxx", "no-such-compiler"], "cannot start no-such-compiler"),
    ],
)
def test_refusals_name_their_cause(arguments, message, tmp_path):
    result = ingot(*arguments, status=2, cwd=tmp_path)
    assert message in result.stderr
    assert result.stdout == ""
    assert list(tmp_path.iterdir()) == []


def test_colour_only_on_a_terminal():
    def message(**environment):
        reader, terminal = pty.openpty()
        subprocess.run([INGOT, "compile"], stderr=terminal, env={"TERM": "xterm", **environment})
        text = os.read(reader, 1000)
        os.close(reader)
        os.close(terminal)
        return text

    assert b"\x1b[31merror:" in message()
    assert b"\x1b[31m" not in message(NO_COLOR="1")
    assert "\x1b" not in ingot("compile", status=2).stderr


def test_compile_summarises_and_leaves_unchanged_files_alone(tmp_path):
    folder = tmp_path / "a földer"
    summary = ingot("compile", MODEL, "-o", folder).stdout
    for part in ("float32[1, 64]", "of weights", "of workspace", "digits::Model", "ingot config --cflags"):
        assert part in summary
    os.utime(folder / "digits.hpp", (0, 0))
    assert ingot("compile", MODEL, "-o", folder, "--quiet").stdout == ""
    assert (folder / "digits.hpp").stat().st_mtime == 0


def test_inspect_counts_the_work():
    report = inspect(MODEL)
    assert report["multiply_adds"] == 64 * 32 + 32 * 10
    assert report["weight_bytes"] >= 4 * report["multiply_adds"]
    assert [port["shape"] for port in report["inputs"] + report["outputs"]] == [[1, 64], [1, 10]]
    assert "2.37 k multiply-adds" in ingot("inspect", MODEL).stdout


@pytest.mark.parametrize(
    ("options", "largest"),
    [
        (["--shape", "x=2x5"], [2, 5]),
        (["--shape", "x=2,5"], [2, 5]),
        (["--shape", "x=1x288..576"], [1, 576]),
        (["--shape", "x=nxn", "--dim", "n=3"], [3, 3]),
        (["--shape", "x=1,max_length", "--dim", "max_length=2..9"], [1, 9]),
        (["--dim", "length=7"], [1, 7]),
    ],
)
def test_shapes(options, largest):
    assert inspect(OPEN, *options)["outputs"][0]["max_shape"] == largest


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("3", [[3, 3], [3, 3]]),
        ("1,2,3,4", [[1, 2], [3, 4]]),
        ("[[1,2],[3,9007199254740993]]", [[1, 2], [3, 2**53 + 1]]),
    ],
)
def test_constant_values(value, expected, tmp_path):
    onnx.save(parse("g (int64[2, 2] k) => (int64[2, 2] y) { y = Identity(k) }"), tmp_path / "m.onnx")
    ingot("run", "m.onnx", "--const", f"k={value}", "--evaluate", "-o", "y.npy", cwd=tmp_path)
    assert np.load(tmp_path / "y.npy").tolist() == expected


@pytest.mark.parametrize(
    ("value", "message"), [("1.5", "int32 cannot hold"), ("[[1],[2,3]]", "differ in length"), ("b.npy", "cannot read")]
)
def test_bad_constant_values(add, value, message):
    assert message in refusal(add, "--const", f"b={value}")


def test_run_takes_files_by_order_and_by_name(add, tmp_path):
    a = random(2, 3)
    np.save(tmp_path / "a.npy", np.asfortranarray(a.astype(">f8")))
    onnx.save_tensor(onnx.numpy_helper.from_array(np.array([1, 2, 3])), tmp_path / "b.pb")
    ingot("run", add, "a.npy", "b.pb", *QUICK, cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), a + np.float32([1, 2, 3]))
    ingot("run", add, "b=1,2,3", "a=a.npy", "--evaluate", "-o", "y.npy", cwd=tmp_path)
    assert (tmp_path / "y.npy").read_bytes() == (tmp_path / "output_0.npy").read_bytes()


@pytest.mark.parametrize(
    ("b", "message"),
    [
        (np.array([1, 2, 2**40]), "element 2 is 1099511627776, which int32 cannot hold"),
        (np.zeros(4, np.int32), "the input 'b' is int32[3], but its data has the shape [4]"),
        (np.zeros(3, "datetime64[s]"), "save an array of numbers"),
    ],
)
def test_run_refuses_data_that_does_not_fit(add, b, message, tmp_path):
    np.save(tmp_path / "b.npy", b)
    assert message in ingot("run", add, "a=0", "b=b.npy", status=2, cwd=tmp_path).stderr


def test_run_refuses_a_file_that_is_cut_short(add, tmp_path):
    np.save(tmp_path / "a.npy", random(2, 3))
    (tmp_path / "a.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-1])
    assert "a.npy: it is cut short" in ingot("run", add, "a.npy", "b=0", status=2, cwd=tmp_path).stderr


def test_run_takes_shapes_from_the_data_and_keeps_strings():
    words = np.array([["naïve", ""], ["日本", "x"]], object)
    (result,) = run("g (string[n, m] x) => (string[n, m] y) { y = Transpose(x) }", *QUICK, inputs={"x": words})
    assert result.tolist() == words.T.tolist()


def test_a_status_has_its_own_exit_code(tmp_path):
    onnx.save(parse("g (int32 a, int32 b) => (int32 y) { y = Div(a, b) }"), tmp_path / "m.onnx")
    assert "division_by_zero" in ingot("run", "m.onnx", "a=1", "b=0", *QUICK, status=3, cwd=tmp_path).stderr
    assert not (tmp_path / "output_0.npy").exists()


def test_bench_times_each_layer():
    report = json.loads(ingot("bench", MODEL, "--json", "--seconds", "0.01", *QUICK).stdout)
    assert 0 < report["best_seconds"] <= report["median_seconds"]
    assert all(layer["seconds"] > 0 for layer in report["layers"] if layer["multiply_adds"] > 0)
    assert "GFLOP/s" in ingot("bench", MODEL, "--seconds", "0.01", "--threads", "2", *QUICK).stdout


def test_bench_counts_the_work_of_inputs_below_their_bound(tmp_path):
    model = parse("g (float[rows, 8] x) => (float[rows, 4] y) { y = MatMul(x, w) }", w=random(8, 4))
    onnx.save(model, tmp_path / "m.onnx")
    (tmp_path / "data").mkdir()
    np.save(tmp_path / "data" / "input_0.npy", random(3, 8))
    bounded = ("m.onnx", "--dim", "rows=1..100")
    bench = ("bench", *bounded, "--data", "data", "--seconds", "0.01", *QUICK)

    (tmp_path / "times.json").write_text(times := ingot(*bench, "--json", cwd=tmp_path).stdout)
    [layer] = json.loads(times)["layers"]
    assert (layer["multiply_adds"], layer["timed_multiply_adds"]) == (100 * 8 * 4, 3 * 8 * 4)
    assert f" {3 * (8 + 4) * 4 + layer['weight_bytes']} B " in ingot(*bench, cwd=tmp_path).stdout
    page = ingot("inspect", *bounded, "--html", "--times", "times.json", cwd=tmp_path).stdout
    assert f">{3 * 8 * 4}</td>" in page

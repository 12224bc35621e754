"""Whole .tflite files: public ones, their ports, signatures and damage."""

import json
import subprocess

import ingot as package
import numpy as np
import pytest
from support import INGOT, batch, ingot, inspect, random, refusal, shared_model, verify
from test_firmware import SIZE, arm
from test_tflite_operators import CASES, TANH, formula, q8, x
from tflite_models import LITERT, MICRO, Tensor, options, result, serialized, single

PUBLIC = (
    "blazeface_float16 conv_int16 dtln_lstm_int8 hello_world_int8 keyword_svdf micro_speech mlperf_kws mlperf_resnet8 "
    "mlperf_vww mnist_lstm_int8 person_detect wake_okay_nabu"
).split()


@pytest.fixture(autouse=True)
def translator_of_the_package(monkeypatch):
    monkeypatch.setenv("INGOT", str(INGOT))


def public(name):
    return shared_model(f"../tflite/{name}")


def written(folder, *graphs, **settings):
    (folder / "net.tflite").write_bytes(serialized(*graphs, **settings))
    return folder / "net.tflite"


@pytest.mark.parametrize(
    "flags",
    [
        ["--evaluate"],
        pytest.param([], marks=pytest.mark.full),
        pytest.param(SIZE, marks=pytest.mark.full),
        pytest.param([*SIZE, "--board", "cortex-m4"], marks=[pytest.mark.full, arm]),
    ],
    ids=" ".join,
)
def test_public_files(flags):
    verdicts = verify([public(name) for name in PUBLIC], *flags)
    assert {each["case"]: each["message"] for each in verdicts if each["outcome"] != "pass"} == {}


@arm
@pytest.mark.full
@pytest.mark.parametrize(("name", "rewrite"), [("kws", "kws_dscnn"), ("resnet8", "resnet8"), ("vww", "vww")])
def test_a_file_costs_no_more_than_its_onnx_rewrite(name, rewrite):
    folders = [public(f"mlperf_{name}"), shared_model(f"mlperf_{rewrite}_int8")]
    ours, rewritten = verify(folders, *SIZE, "--board", "cortex-m4")
    assert ours["instructions"] <= rewritten["instructions"]
    assert ours["ram_bytes"] <= rewritten["ram_bytes"]


def integer_lstm(steps, batch_size, depth, units, is_time_major, clip):
    shape = (steps, batch_size) if is_time_major else (batch_size, steps)
    weights = [
        Tensor(random(units, size, dtype=np.int8, seed=gate).clip(-127), scale=(2 + gate) / 300 / np.sqrt(size))
        for size in (depth, units)
        for gate in range(4)
    ]
    biases = [Tensor(np.int32(3000 * random(units, seed=gate)), scale=weights[gate].scale / 16) for gate in range(4)]
    state = result(batch_size, units, dtype=np.int8, scale=1 / 120, zero=-3, role="variable")
    memory = result(batch_size, units, dtype=np.int16, scale=2.0**-11, role="variable")
    signal = result(*shape, depth, dtype=np.int8, scale=1 / 16, zero=9, role="input")
    operands = [signal, *weights, *[None] * 3, *biases, None, None, state, memory, *[None] * 4]
    table = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=clip, timeMajor=is_time_major)
    out = result(*shape, units, dtype=np.int8, scale=1 / 120, zero=-3)
    return single("UNIDIRECTIONAL_SEQUENCE_LSTM", *operands, table=table, out=out, calls=3, judge=MICRO, atol=2)


LSTMS = {
    "by_batch": integer_lstm(5, 2, 7, 3, False, 0.75),
    "by_time": integer_lstm(5, 2, 4, 9, True, 0),
    "one_step": integer_lstm(1, 1, 70, 8, False, 10),
}
test_integer_lstms = batch(LSTMS, *SIZE, "--cxxflags", "-O0 -DINGOT_SCALAR -fsanitize=undefined -fno-sanitize-recover")


@pytest.mark.parametrize("name", LSTMS)
def test_an_integer_lstm_is_one_integer_layer_on_a_microcontroller(name, tmp_path):
    report = inspect(written(tmp_path, *LSTMS[name].graphs), *SIZE)
    assert {layer["kernel"] for layer in report["layers"]} - {"copy"} == {"integer_lstm8"}
    assert report["float_layers"] == []


def test_ports_keep_their_layout_type_and_scale(tmp_path):
    ingot("compile", written(tmp_path, *CASES["CONV_2D int8"].graphs), "-o", tmp_path, "--c-api")
    (port,) = inspect(tmp_path / "net.tflite")["inputs"]
    assert (port["type"], port["shape"]) == ("int8", [1, 8, 7, 3])
    macros = dict(
        line.split()[1:3] for line in (tmp_path / "net.h").read_text().splitlines() if "#define NET_T0" in line
    )
    assert float(macros["NET_T0_SCALE"].strip("f()")) == pytest.approx(0.02)
    assert int(macros["NET_T0_ZERO_POINT"].strip("()")) == -7


def test_variables_are_state_that_a_reset_restores():
    case = CASES["resource variables"]
    model = package.compile(serialized(*case.graphs), cxxflags=["-O0"])
    step = np.float32([1, 2, 3])
    np.testing.assert_allclose([model(step)[0] for _ in range(2)], [random(3) + step, random(3) + 2 * step], rtol=1e-6)
    model.reset()
    np.testing.assert_allclose(model(step)[0], random(3) + step)


def test_a_signature_chooses_the_subgraph(tmp_path):
    path = written(tmp_path, formula("MAXIMUM"), formula("MINIMUM"), signatures=["most", "least"])
    for flags in ([], ["--signature", "other"]):
        assert all(word in refusal(path, *flags) for word in ("--signature", "most", "least"))
    np.save(tmp_path / "input_0.npy", np.float32([1, 5, 3]))
    np.save(tmp_path / "input_1.npy", np.float32([2, 4, 3]))
    ingot("run", path, "--signature", "least", "--data", tmp_path, "-o", tmp_path, "--evaluate")
    assert np.load(tmp_path / "output_0.npy").tolist() == [1, 4, 3]


def test_a_bias_may_name_an_axis_that_it_lacks(tmp_path):
    """person_detect does, and TFLite Micro accepts it."""
    image, weights, bias = CASES["DEPTHWISE_CONV_2D int8"].graphs[0].operators[0][1]
    table = CASES["DEPTHWISE_CONV_2D int8"].graphs[0].operators[0][3]
    bias = Tensor(bias.values, scale=bias.scale, axis=3)
    out = result(1, 4, 7, 12, dtype=np.int8, scale=0.02)
    single("DEPTHWISE_CONV_2D", image, weights, bias, table=table, out=out, judge=MICRO, atol=1).write(
        tmp_path / "case"
    )
    assert verify([tmp_path / "case"], "--evaluate")[0]["outcome"] == "pass"


@pytest.mark.parametrize(
    ("name", "table", "words"),
    [
        ("SignalWindow", b"", ["SignalWindow", "--custom-ops"]),
        ("ethos-u", b"", ["compiled for"]),
        ("edgetpu-custom-op", b"", ["compiled for"]),
        ("FULLY_CONNECTED", options("FullyConnected"), ["FULLY_CONNECTED", "input"]),
    ],
)
def test_refusals_say_why(name, table, words, tmp_path):
    message = refusal(written(tmp_path, *single(name, q8(2, 3), table=table).graphs))
    assert all(word in message for word in words), message


def test_damaged_files_are_refused_or_translated(tmp_path):
    generator = np.random.default_rng(0)
    path = tmp_path / "net.tflite"
    for name in ("CONV_2D int8", "WHILE", "DENSIFY", "SVDF", "detection"):
        whole = np.frombuffer(serialized(*CASES[name].graphs), np.uint8)
        path.write_bytes(whole[: len(whole) // 2].tobytes())
        assert "net.tflite" in refusal(path)
        for _ in range(20):
            damaged = whole.copy()
            damaged[generator.integers(8, len(whole), 2)] = generator.choice([0, 1, 2, 5, 127, 255], 2)
            path.write_bytes(damaged.tobytes())
            ended = subprocess.run([INGOT, "inspect", path], capture_output=True, timeout=60)
            assert ended.returncode in (0, 2), ended.stderr


@pytest.mark.parametrize("judge", [LITERT, MICRO])
def test_python_judges_by_an_interpreter(judge):
    model = serialized(*single("TANH", x(2, 3)).graphs)
    calls = [random(4, 2, 3) * 3]
    assert package.verify(model, calls, judge=judge, flags=["--evaluate"])["outcome"] == "pass"
    verdict = package.verify(model, calls, judge=judge, rtol=0, atol=0, flags=["--evaluate"])
    assert verdict["outcome"] == "mismatch", json.dumps(verdict)

"""`ingot quantize`, with ONNX Runtime to judge the models that it writes.

Most tests use --optimize size, under which every layer gains, so that their outcome does not depend on the processor.
"""

import html
import json

import ingot as package
import numpy as np
import onnx
import pytest
from support import INGOT, ingot, inspect, parse, random, reference

SIZE = ("--optimize", "size")


def convolutional():
    """The ranges of its hidden channels differ a hundredfold."""
    spread = np.geomspace(0.01, 1, 16, dtype=np.float32)
    return parse(
        """g (float[1, 8, 8, 8] x) => (float[1, 10] y) {
          a = Conv<pads = [1, 1, 1, 1]>(x, first)
          b = BatchNormalization(a, spread, zeros, zeros, ones)
          c = Relu(b)
          d = Conv(c, second)
          e = Add(d, x)
          f = Flatten(e)
          y = Gemm<transB = 1>(f, third, bias)
        }""",
        opset=12,
        first=random(16, 8, 3, 3),
        spread=spread,
        zeros=0 * spread,
        ones=spread / spread,
        second=random(8, 16, 1, 1) / spread[:, None, None] / 8,
        third=random(10, 512),
        bias=random(10),
    )


def dense():
    text = "g (float[1, 64] x) => (float[1, 32] y) { a = MatMul(x, u) b = Relu(a) y = MatMul(b, v) }"
    return parse(text, u=random(64, 64), v=random(64, 32))


def command(model, folder, samples):
    onnx.save(model, folder / "float.onnx")
    if samples is not None:
        np.save(folder / "x.npy", samples)
    return ["quantize", "float.onnx", "-o", "out.onnx", *(["--data", "x.npy"] if samples is not None else [])]


def quantize(model, folder, samples, *options):
    report = json.loads(ingot(*command(model, folder, samples), "--json", *options, cwd=folder).stdout)
    onnx.checker.check_model(folder / "out.onnx", full_check=True)
    return report, onnx.load(folder / "out.onnx")


def outputs(model, samples):
    return np.array([reference(model, {"x": sample})[0] for sample in samples])


def error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def types(report):
    return [layer["type"] for layer in report["layers"]]


def test_a_network_runs_in_integers_within_the_budget(tmp_path):
    model, fresh = convolutional(), random(30, 8, 8, 8, seed=1)[:, None]
    report, result = quantize(model, tmp_path, random(60, 8, 8, 8), *SIZE)
    assert types(report) == ["int8"] * 3
    assert (report["calibration_samples"], report["held_back_samples"]) == (40, 20)
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    assert inspect(result)["float_layers"] == []
    measured = error(outputs(result, fresh), outputs(model, fresh))
    assert measured < 0.05
    assert report["outputs"][0]["error"] == pytest.approx(measured, rel=0.3)
    assert report["outputs"][0]["top1_agreement"] > 0.8
    assert report["bytes"] == (tmp_path / "out.onnx").stat().st_size < report["original_bytes"] / 2


@pytest.mark.parametrize(("op", "gates"), [("LSTM", 4), pytest.param("GRU", 3, marks=pytest.mark.full)])
def test_a_recurrent_layer_runs_in_integers_on_a_microcontroller(tmp_path, op, gates):
    model = parse(
        f"""g (float[9, 1, 6] x) => (float[9, 2, 1, 5] y) {{
          a = {op}<hidden_size = 5, direction = "bidirectional">(x, w, r)
          y = MatMul(a, v)
        }}""",
        w=random(2, gates * 5, 6),
        r=random(2, gates * 5, 5),
        v=random(5, 5),
    )
    report, result = quantize(model, tmp_path, random(30, 9, 1, 6), *SIZE)
    assert types(report) == ["int8"] * 2
    layers = inspect(result, *SIZE)
    assert [layer["kernel"] for layer in layers["layers"]].count(f"integer_{op.lower()}") == 2
    assert op not in str(layers["float_layers"])
    fresh = random(10, 9, 1, 6, seed=1)
    assert error(outputs(result, fresh), outputs(model, fresh)) < 0.05


def test_small_values_in_a_joined_output_keep_the_budget(tmp_path):
    """The scores are a small difference of large numbers, so the layers that they come from must stay in float."""
    model = parse(
        """g (float[1, 64] x) => (float[1, 68] y) {
          boxes = MatMul(x, u)
          hidden = MatMul(x, v)
          scores = MatMul(hidden, w)
          y = Concat<axis = 1>(boxes, scores)
        }""",
        u=100 * random(64, 64),
        v=np.hstack([random(64, 4), random(64, 4) + random(64, 4, seed=1) / 50]),
        w=np.vstack([np.eye(4), -np.eye(4)]).astype(np.float32),
    )
    report, result = quantize(model, tmp_path, random(60, 64), *SIZE)
    assert [output["name"] for output in report["outputs"]] == ["y[:, 0:64]", "y[:, 64:68]"]
    assert types(report) == ["int8", "float32", "float32"]
    assert "budget" in report["layers"][1]["reason"]
    fresh = random(30, 1, 64, seed=1)
    assert error(outputs(result, fresh)[..., 64:], outputs(model, fresh)[..., 64:]) < 0.05


def test_it_says_when_nothing_is_gained(tmp_path):
    model = parse("g (float[1, 4] x) => (float[1, 2] y) { y = MatMul(x, w) }", w=random(4, 2))
    assert "Nothing is gained" in ingot(*command(model, tmp_path, random(12, 4)), cwd=tmp_path).stdout
    assert onnx.load(tmp_path / "out.onnx") == model


def test_int8_inputs_and_outputs(tmp_path):
    report, result = quantize(dense(), tmp_path, random(60, 64), *SIZE, "--int8-io")
    x, y = report["int8_ports"]
    fresh = random(30, 1, 64, seed=1)
    quantized = outputs(result, np.clip(np.rint(fresh / x["scale"]) + x["zero_point"], -128, 127).astype(np.int8))
    assert quantized.dtype == np.int8
    assert error((quantized.astype(int) - y["zero_point"]) * y["scale"], outputs(dense(), fresh)) < 0.05


def test_state_is_calibrated_in_order(tmp_path):
    """The state grows to ten times what one run from a reset gives."""
    model = parse(
        """g (float[1, 16] x, float[1, 16] h) => (float[1, 8] y, float[1, 16] next) {
          kept = Mul(h, decay)
          next = Add(kept, x)
          y = MatMul(next, w)
        }""",
        decay=np.float32(0.9),
        w=random(16, 8),
    )
    report, result = quantize(model, tmp_path, 1 + random(60, 16) / 4, *SIZE, "--state", "next=h")
    assert types(report) == ["int8"]
    settled = {"x": 1 + random(1, 16) / 4, "h": np.full((1, 16), 9.5, np.float32)}
    assert error(reference(result, settled)[0], reference(model, settled)[0]) < 0.05


@pytest.mark.parametrize(
    ("kind", "share", "limit"), [("float16", 0.55, 1e-3), ("int8", 0.35, 0.01), ("int4", 0.2, 0.15)]
)
def test_weights_only_needs_no_data(tmp_path, kind, share, limit):
    report, result = quantize(dense(), tmp_path, None, "--weights-only", kind)
    assert types(report) == [kind] * 2
    assert report["bytes"] < share * report["original_bytes"]
    fresh = random(10, 1, 64)
    assert 0 < error(outputs(result, fresh), outputs(dense(), fresh)) < limit


def test_data_rounds_weights_better(tmp_path):
    samples, fresh = (1 + random(30, 1, 64, seed=seed) / 4 for seed in (0, 1))
    blind, informed = (quantize(dense(), tmp_path, data, "--weights-only", "int4")[1] for data in (None, samples))
    expected = outputs(dense(), fresh)
    assert error(outputs(informed, fresh), expected) < error(outputs(blind, fresh), expected) / 2


@pytest.mark.full
def test_weights_are_widened_to_keep_a_budget(tmp_path):
    report, result = quantize(dense(), tmp_path, random(30, 64), "--weights-only", "int4", "--max-error", "2%")
    assert types(report) == ["int8"] * 2
    fresh = random(30, 1, 64, seed=1)
    assert error(outputs(result, fresh), outputs(dense(), fresh)) < 0.02


def test_the_page_keeps_names_as_text(tmp_path):
    model = dense()
    model.graph.node[0].name = "<script>"
    page = ingot(*command(model, tmp_path, None), "--weights-only", "int8", "--html", cwd=tmp_path).stdout
    assert "Error by layer" in page and "<script>" in html.unescape(page) and "<script" not in page


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (random(5, 64), "too few samples in x.npy"),
        (random(20, 63), "x.npy: it has the shape [63]"),
        (np.where(np.arange(20)[:, None] == 7, np.nan, random(20, 64)), "sample 7 of x.npy: its element 0 is nan"),
        (None, "--data"),
    ],
)
def test_bad_samples_are_refused(tmp_path, samples, words):
    assert words in ingot(*command(dense(), tmp_path, samples), cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "out.onnx").exists()


def test_a_compressed_archive_is_read(tmp_path):
    np.savez_compressed(tmp_path / "x.npz", x=random(5, 64))
    assert "it has 5" in ingot(*command(dense(), tmp_path, None), "--data", "x.npz", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("name", ["float.onnx", "x.npy"])
def test_it_does_not_write_over_what_it_reads(tmp_path, name):
    command(dense(), tmp_path, random(20, 64))
    before = (tmp_path / name).read_bytes()
    assert name in ingot("quantize", "float.onnx", "--data", "x.npy", "-o", name, cwd=tmp_path, status=2).stderr
    assert (tmp_path / name).read_bytes() == before


def test_python_takes_an_iterable(tmp_path, monkeypatch):
    monkeypatch.setenv("INGOT", str(INGOT))
    samples = ([x, (x,), {"x": x}][i % 3] for i, x in enumerate(random(30, 1, 64)))
    report = package.quantize(dense(), tmp_path / "out.onnx", samples, optimize="size")
    assert (types(report), report["held_back_samples"]) == (["int8"] * 2, 10)
    fresh = random(30, 1, 64, seed=1)
    assert error(outputs(onnx.load(tmp_path / "out.onnx"), fresh), outputs(dense(), fresh)) < 0.05

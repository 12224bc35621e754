"""`ingot verify` must judge each model by what its precision allows, and say when a match shows nothing."""

import json
import platform
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from support import INGOT, case, execute, ingot, parse, random
from test_verify import QUICK, faulty_compiler, folder_of


def verdict_on(model, folder, *options):
    onnx.save(parse(model) if isinstance(model, str) else model, folder / "m.onnx")
    result = subprocess.run([INGOT, "verify", folder / "m.onnx", "--json", *options], capture_output=True, text=True)
    verdict = json.loads(result.stdout)
    assert result.returncode == {"pass": 0, "mismatch": 1, "inconclusive": 2}[verdict["outcome"]], verdict
    return verdict


def judged_by_onnx_runtime(verdict):
    return verdict["outcome"] == "pass" and verdict["reference"].startswith("ONNX Runtime")


def store(folder, inputs, outputs):
    (folder / "data").mkdir()
    for role, arrays in (("input", inputs), ("output", outputs)):
        for index, array in enumerate(arrays):
            np.save(folder / "data" / f"{role}_{index}.npy", array)
    return "--data", folder / "data"


WEIGHTS = {f"w{i}": (random(32, 32, seed=i) / 2).astype(np.float16) for i in range(3)}
HALF = parse(
    """g (float[8, 32] x) => (float[8, 32] y) {
        h = Cast<to = 10>(x)  a = MatMul(h, w0)  b = Tanh(a)  c = MatMul(b, w1)  d = Mul(c, c)  e = MatMul(d, w2)
        y = Cast<to = 1>(e)
    }""",
    **WEIGHTS,
)


def half_data(folder):
    """From NumPy, which rounds every result to float16."""
    x = random(8, 32)
    c = np.tanh(x.astype(np.float16) @ WEIGHTS["w0"]) @ WEIGHTS["w1"]
    return store(folder, [x], [((c * c) @ WEIGHTS["w2"]).astype(np.float32)])


def test_float16_inside_a_float32_interface(tmp_path):
    data = half_data(tmp_path)
    verdict = verdict_on(HALF, tmp_path, *data, *QUICK)
    assert verdict["outcome"] == "pass" and "the model's own rounding" in verdict["notes"][0]
    assert verdict_on(HALF, tmp_path, *data, "--evaluate", "--rtol", "1e-3")["outcome"] == "mismatch"
    assert judged_by_onnx_runtime(verdict_on(HALF, tmp_path, "--evaluate"))


@pytest.mark.parametrize("factor", ["1.05f", "1.003f"])
def test_a_broken_float16_kernel_fails(factor, tmp_path):
    compiler = faulty_compiler(tmp_path, r"\b(\w+) \* \1\b", rf"\1 * \1 * {factor}")
    assert verdict_on(HALF, tmp_path, *half_data(tmp_path), *compiler, *QUICK)["outcome"] == "mismatch"


def pooled_codes(dtype="uint8"):
    """A quarter of the averages lie halfway between two codes."""
    return parse(
        f"""g ({dtype}[1, 4, 16, 16] x) => ({dtype}[1, 4, 8, 8] y) {{
            a = DequantizeLinear(x, s, z)  b = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>(a)
            y = QuantizeLinear(b, s, z)
        }}""",
        s=np.float32(0.25),
        z=np.zeros((), dtype),
    )


@pytest.mark.parametrize(
    ("rounding", "outcome"),
    [
        (lambda mean: np.floor(mean + 0.5), "pass"),
        (lambda mean: np.round(mean) + 1, "mismatch"),
        (lambda mean: np.round(mean) + 3 * (np.arange(mean.size).reshape(mean.shape) == 7), "mismatch"),
    ],
    ids=["halves up", "one code off", "one element off"],
)
def test_codes_may_differ_only_as_rounding_explains(rounding, outcome, tmp_path):
    x = random(1, 4, 16, 16, dtype=np.uint8)
    mean = x.reshape(1, 4, 8, 2, 8, 2).mean(axis=(3, 5))
    data = store(tmp_path, [x], [rounding(mean).astype(np.uint8)])
    assert verdict_on(pooled_codes(), tmp_path, *data, "--evaluate")["outcome"] == outcome


def quantised_layers(count):
    layers = "\n".join(
        f"q{i} = QuantizeLinear(t{i}, s, z)  d{i} = DequantizeLinear(q{i}, s, z)"
        f"  v{i} = DequantizeLinear(w{i}, ws)  t{i + 1} = MatMul(d{i}, v{i})"
        for i in range(count)
    )
    return parse(
        f"g (float[64, 32] t0) => (float[64, 32] t{count}) {{ {layers} }}",
        s=np.float32(0.02),
        z=np.uint8(128),
        ws=np.float32(0.0025),
        **{f"w{i}": random(32, 32, dtype=np.int8, seed=i) for i in range(count)},
    )


def test_a_flipped_code_may_spread_through_later_layers(tmp_path):
    verdict = verdict_on(quantised_layers(6), tmp_path, *QUICK)
    assert judged_by_onnx_runtime(verdict) and "the model's own rounding" in verdict["notes"][0]


def test_a_broken_integer_kernel_fails(tmp_path):
    compiler = faulty_compiler(tmp_path, r"OutputQuantization\{0\}", "OutputQuantization{1}")
    assert verdict_on(quantised_layers(6), tmp_path, *compiler, *QUICK)["outcome"] == "mismatch"


SAMPLER = "g (float[64] x) => (float[64] noisy, float[64] y) { n = RandomNormalLike(x)  noisy = Mul(n, n)  y = Neg(x) }"


def test_sampled_outputs_are_judged_by_the_evaluator(tmp_path):
    verdict = verdict_on(SAMPLER, tmp_path, *QUICK)
    assert judged_by_onnx_runtime(verdict)
    assert verdict["notes"] == ["'noisy' is drawn at random, so its judge is the evaluator with the same seed"]


def test_a_broken_sampler_fails(tmp_path):
    compiler = faulty_compiler(tmp_path, r"\b(\w+) \* \1\b", r"\1 + \1")
    assert "'noisy' differs" in verdict_on(SAMPLER, tmp_path, *compiler, *QUICK)["message"]


def test_outputs_beside_sampled_ones_keep_their_judge(tmp_path):
    x = random(64)
    verdict = verdict_on(SAMPLER, tmp_path, *store(tmp_path, [x], [x, x]), "--evaluate")
    assert verdict["message"].startswith("'y' differs")


ROWS, CODES = np.full((4, 64), 255, np.uint8), np.full((64, 16), 127, np.int8)
SCALES = {"one": np.float32(1), "large": np.float32(1e4), "u": np.uint8(0), "i": np.int8(0)}
PRODUCTS = {
    "constant": ("(uint8[4, 64] a) => (int32[4, 16] y) { y = MatMulInteger(a, b) }", [ROWS]),
    "variable": ("(uint8[4, 64] a, int8[64, 16] c) => (int32[4, 16] y) { y = MatMulInteger(a, c) }", [ROWS, CODES]),
    "linear": ("(uint8[4, 64] a) => (uint8[4, 16] y) { y = QLinearMatMul(a, one, u, b, one, i, large, u) }", [ROWS]),
    "convolution": (
        "(uint8[1, 64, 2, 2] a) => (uint8[1, 16, 2, 2] y) { y = QLinearConv(a, one, u, f, one, i, large, u) }",
        [ROWS.reshape(1, 64, 2, 2)],
    ),
    "dynamic": (
        "(float[4, 64] a) => (float[4, 16] y) { y = com.microsoft.DynamicQuantizeMatMul(a, b, one) }",
        [ROWS.astype(np.float32)],
    ),
}


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64")
def test_onnx_runtime_does_not_saturate_without_vnni(tmp_path):
    for name, (graph, inputs) in PRODUCTS.items():
        (tmp_path / name).mkdir()
        model = parse(f"g {graph}", b=CODES, f=CODES.reshape(16, 64, 1, 1), **SCALES)
        onnx.save(model, tmp_path / name / "model.onnx")
        for index, array in enumerate(inputs):
            np.save(tmp_path / name / f"input_{index}.npy", array)
    folders = [tmp_path / name for name in PRODUCTS]
    result = execute("qemu-x86_64", "-cpu", "Haswell", INGOT, "verify", *folders, "--evaluate", "--json", "-j1")
    assert [judged_by_onnx_runtime(json.loads(line)) for line in result.stdout.splitlines()] == [True] * len(folders)


@pytest.mark.parametrize(
    "model",
    [
        """g (float[2, 3] x) => (seq(map(int64, float)) y) {
            p = Softmax(x)  y = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 2, 5]>(p)
        }""",
        "g (float[2, 3] x) => (seq(float[1, 3]) y) { y = SplitToSequence(x) }",
    ],
    ids=["maps", "tensors"],
)
def test_onnx_runtime_judges_sequences(model, tmp_path):
    assert judged_by_onnx_runtime(verdict_on(model, tmp_path, "--evaluate"))


def test_onnx_runtime_judges_a_sequence_input(tmp_path):
    model = "g (seq(float[2]) x) => (float[4] y) { y = ConcatFromSequence<axis = 0>(x) }"
    folder = folder_of(case(model, inputs={"x": [random(2), random(2, seed=1)]}), tmp_path)
    (folder / "test_data_set_0" / "output_0.pb").unlink()
    assert "matches ONNX Runtime" in ingot("verify", folder, "--evaluate").stdout


@pytest.mark.parametrize(
    ("body", "outcome", "words"),
    [
        ("a = Abs(x)  n = Neg(a)  y = Log(n)", "inconclusive", "'y' is all NaN"),
        ("y = Sub(x, x)", "inconclusive", "'y' holds nothing but zeros"),
        ("m = Greater(x, far)  y = Compress(x, m)", "inconclusive", "'y' is empty"),
        ("l = Log(x)  y = ReduceSum(l)", "pass", ""),
        ("y = Acosh(x)", "pass", ""),
    ],
)
def test_a_match_must_show_something(body, outcome, words, tmp_path):
    model = parse(f"g (float[16] x) => (float[n] y) {{ {body} }}", far=np.float32(1000))
    verdict = verdict_on(model, tmp_path, "--evaluate")
    assert verdict["outcome"] == outcome and words in verdict["message"]


def test_a_tolerance_must_not_swallow_the_outputs(tmp_path):
    model = "g (float[4] x) => (float[4] y) { y = Neg(x) }"
    data = store(tmp_path, [random(4)], [-random(4)])
    assert "zeros would pass too" in verdict_on(model, tmp_path, *data, "--evaluate", "--atol", "5")["message"]


def test_a_masks_fill_does_not_hide_the_other_values(tmp_path):
    x = np.float32([-1e9] * 6 + [1, 2])
    data = store(tmp_path, [x], [np.float32([-1e9] * 6 + [1, 3])])
    model = "g (float[8] x) => (float[8] y) { y = Identity(x) }"
    assert verdict_on(model, tmp_path, *data, "--evaluate")["outcome"] == "mismatch"

"""Sizes that the caller chooses for each run, and sizes that the data decides."""

import numpy as np
import onnx
import pytest
from support import batch, case, inspect, parse, random, refusal, shared_model

from bench import cases


def vectors(name, *values, **others):
    return [{name: np.array(value), **others} for value in values]


SIGNAL = parse(
    """g (float[batch, 2, frames] x) => (float[?, ?, 4] y, float[?, ?] best, float[?] ramp) {
        padded = Pad<mode = "reflect">(x, pads)
        strided = Conv<strides = [2]>(padded, w)
        pooled = MaxPool<kernel_shape = [2], strides = [2], ceil_mode = 1>(strided)
        larger = Resize<mode = "linear">(pooled, "", scales)
        tail = Slice(strided, minus_two, far, two)
        joined = Concat<axis = 2>(larger, tail)
        y = Transpose<perm = [0, 2, 1]>(joined)
        flat = Reshape(y, rows)
        count = Shape<start = 2>(strided)
        best, where = TopK(flat, count)
        length = Squeeze(count)
        steps = Range(zero, length, one)
        wide = Expand(half, count)
        real = Cast<to = 1>(steps)
        ramp = Mul(real, wide)
    }""",
    pads=[0, 0, 1, 0, 0, 1],
    w=random(4, 2, 3),
    scales=np.float32([1, 1, 2]),
    minus_two=[-2],
    far=[np.iinfo(np.int64).max],
    two=[2],
    rows=[0, -1],
    zero=0,
    one=1,
    half=np.float32(0.5),
)
SIGNAL_SIZES = ("--dim", "batch=1..3", "--dim", "frames=3..40")
RESHAPE = "g (float[2, 3, 4] x, int64[2] s) => (float[{}] y) {{ y = Reshape(x, s) }}"
FILL = "g (int64[2] s) => (float[{}] y) {{ y = ConstantOfShape<value = float[1] {{2}}>(s) }}"
EXPAND = "g (float[3, 1] x, int64[3] s) => (float[2, 3, 4] y) { y = Expand(x, s) }"
SLICE = """g (float[5, 4] x, int64[1] a, int64[1] b, int64[1] axes, int64[1] steps) => (float[?, ?] y) {
    y = Slice(x, a, b, axes, steps)
}"""
FOUND = "g (float[6] x) => (int64[1, ?] y) { y = NonZero(x) }"
THREE_FOUND = {"x": np.float32([0, 1, 0, 2, 3, 0])}
LARGEST = np.iinfo(np.int64).max


def cuts(*rows):
    return [dict(zip(("a", "b", "axes", "steps"), np.array(row)[:, None], strict=True)) for row in rows]


test_sizes = batch(
    {
        "arithmetic": case(
            SIGNAL, *SIGNAL_SIZES, inputs=[{"x": random(b, 2, n)} for b, n in ((1, 3), (2, 18), (1, 21), (3, 40))]
        ),
        "above_its_range": case(SIGNAL, *SIGNAL_SIZES, inputs={"x": random(1, 2, 41)}, status="size_out_of_range"),
        "reshape": case(RESHAPE.format("?, ?"), inputs=vectors("s", [4, 6], [0, -1], [-1, 1])),
        "reshape_to_another_count": case(RESHAPE.format("?, ?"), inputs=vectors("s", [5, 4]), status="shape_mismatch"),
        "reshape_as_declared": case(RESHAPE.format("4, 6"), inputs=vectors("s", [4, 6], [-1, 6])),
        "reshape_against_the_declaration": case(
            RESHAPE.format("4, 6"), inputs=vectors("s", [6, 4]), status="shape_mismatch"
        ),
        "fill": case(FILL.format("?, ?"), "--bound", "y=3x5", inputs=vectors("s", [3, 5], [1, 2], [0, 4])),
        "fill_beyond_the_declaration": case(FILL.format("3, 5"), inputs=vectors("s", [4, 1]), status="bound_exceeded"),
        "fill_with_a_negative_size": case(FILL.format("3, 5"), inputs=vectors("s", [-1, 1]), status="bound_exceeded"),
        "bound_from_the_computation": case(
            parse(
                """g (bool[7] mask) => (int64[?] y) {
                    ones = Cast<to = 7>(mask)
                    n = ReduceSum<keepdims = 0>(ones)
                    y = Range(zero, n, one)
                }""",
                zero=0,
                one=1,
            ),
            inputs=vectors("mask", [True] * 7, [False] * 7, [True, False] * 3 + [True]),
        ),
        "expand": case(EXPAND, inputs=vectors("s", [2, 3, 4], [2, 1, 4])),
        "expand_does_not_fit": case(EXPAND, inputs=vectors("s", [2, 2, 4]), status="shape_mismatch"),
        "tile": case(
            "g (float[2, 3] x, int64[2] r) => (float[?, ?] y) { y = Tile(x, r) }",
            "--bound",
            "y=6",
            inputs=vectors("r", [3, 2], [1, 1], [0, 2]),
        ),
        "range": case(
            "g (int32 a, int32 b, int32 d) => (int32[?] y) { y = Range(a, b, d) }",
            "--bound",
            "y=8",
            inputs=[
                dict(zip("abd", np.int32(row), strict=True)) for row in ((1, 9, 1), (9, 2, -3), (3, 3, 2), (1, 2, -5))
            ],
        ),
        "slice": case(
            SLICE,
            inputs=cuts(
                (1, 4, 0, 1),
                (-1, -LARGEST - 1, -1, -1),
                (4, 0, 0, -3),
                (0, LARGEST, 1, LARGEST),
                (9, 12, 0, 1),
                (-9, 2, 1, 1),
            ),
        ),
        "slice_with_no_step": case(SLICE, inputs=cuts((1, 4, 0, 0)), status="invalid_value"),
        "slice_of_no_axis": case(SLICE, inputs=cuts((1, 4, 2, 1)), status="index_out_of_range"),
        "split": case(
            "g (float[6] x, int64[2] s) => (float[?] y, float[?] z) { y, z = Split(x, s) }",
            inputs=vectors("s", [2, 4], [6, 0]),
        ),
        "within_a_chosen_bound": case(FOUND, "--bound", "y=3", inputs=THREE_FOUND),
        "beyond_a_chosen_bound": case(FOUND, "--bound", "y=2", inputs=THREE_FOUND, status="bound_exceeded"),
    }
)


def test_inspect_prints_symbolic_shapes():
    shapes = [output["shape"] for layer in inspect(SIGNAL, *SIGNAL_SIZES)["layers"] for output in layer["outputs"]]
    assert any("batch" in shape and "(frames+1)/2" in shape for shape in shapes)


def test_a_window_at_a_run_time_position_is_bounded_by_its_width():
    model = parse("g (float[99] x, int64[1] i) => (float[?] y) { end = Add(i, four) y = Slice(x, i, end) }", four=[4])
    assert inspect(model)["outputs"][0]["max_shape"] == [4]


def test_an_unbounded_size_names_the_flags():
    message = refusal(FILL.format("?, ?"))
    assert "--bound y=N" in message and "--const s=VALUE" in message


def test_a_bound_on_nothing_is_refused():
    assert "those are 'y'" in refusal(FOUND, "--bound", "x=2")


def test_a_wasteful_bound_gets_a_note():
    model = "g (float[1000] x) => (int64[?, ?] y) { i = NonZero(x) t = Transpose(i) y = Mul(i, t) }"
    assert any("--bound i=N" in note for note in inspect(model)["notes"])
    assert inspect(model, "--bound", "i=10")["notes"] == []


# Public models


def public(name):
    return onnx.load(shared_model(name) / "model.onnx")


def stored_input(name, index=0):
    return onnx.numpy_helper.to_array(onnx.load_tensor(shared_model(name) / "test_data_set_0" / f"input_{index}.pb"))


def speech(samples, rate):
    return {"input": random(1, samples), "state": random(2, 1, 128), "sr": np.array(rate)}


def silero(samples, inputs, **expectation):
    flags = ("--shape", f"input=1x{samples}", "--shape", "state=2x1x128")
    return lambda: case(public("silero_vad"), *flags, inputs=inputs, **expectation)


def faces():
    def asking(most, threshold):
        return {
            "input": stored_input("blazeface_e2e"),
            "max_output_boxes": np.array(most),
            "iou_threshold": stored_input("blazeface_e2e", 2),
            "score_threshold": np.float32(threshold),
        }

    low = stored_input("blazeface_e2e", 3)
    return case(public("blazeface_e2e"), inputs=[asking(8, 1), asking(1, low), asking(8, low)], atol=0.00018)


def tokens(batch_size, length, vocabulary):
    generator = np.random.default_rng(length)
    mask = np.arange(length) < generator.integers((length + 1) // 2, length, (batch_size, 1), endpoint=True)
    words = generator.integers(0, vocabulary, (batch_size, length))
    return {"input_ids": words, "attention_mask": mask.astype(np.int64), "token_type_ids": words % 2}


def bert():
    sizes = ((1, 1), (4, 32), (1, 32), (4, 1), (2, 7), (3, 15), (1, 16), (2, 17), (4, 24), (3, 31))
    flags = ("--dim", "batch=1..4", "--dim", "sequence=1..32")
    return case(public("tiny_bert"), *flags, inputs=[tokens(*size, 20) for size in sizes])


def text_lines():
    widths = (32, 33, 47, 64, 100, 128, 191, 250, 319, 320)
    return case(
        public("ppocr_rec_crnn"),
        "--shape",
        "x=1x3x32x32..320",
        inputs=[{"x": random(1, 3, 32, w)} for w in widths],
        atol=0.0002,
    )


def minilm():
    lengths = (1, 2, 15, 16, 17, 64, 100, 128, 255, 256)
    flags = ("--dim", "batch_size=1", "--dim", "sequence_length=1..256")
    return case(cases.minilm("minilm_16") / "model.onnx", *flags, inputs=[tokens(1, n, 30000) for n in lengths])


test_public_models = batch(
    {
        "silero_576": silero(576, speech(576, 16000)),
        "silero_576_at_8_khz": silero(576, speech(576, 8000), status="shape_mismatch"),
        "silero_288": silero(288, [speech(288, 16000), speech(288, 8000)]),
        "tiny_bert": bert,
    },
    evaluate=False,
)
test_large_public_models = pytest.mark.full(
    batch(
        {
            "blazeface": faces,
            "ppocr_rec_crnn": text_lines,
            "minilm": minilm,
            "silero_bounded": silero("288..576", [speech(n, 16000) for n in (288, 400, 576)]),
        },
        evaluate=False,
    )
)


def test_a_constant_rate_drops_the_other_branchs_weights():
    flags = (shared_model("silero_vad") / "model.onnx", "--shape", "input=1x288", "--shape", "state=2x1x128")
    assert inspect(*flags, "--const", "sr=16000")["weight_bytes"] < 0.65 * inspect(*flags)["weight_bytes"]

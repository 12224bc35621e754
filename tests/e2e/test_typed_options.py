"""Options as people type them, and errors that name all that is missing."""

import pytest
from support import inspect, refusal

IMAGE = "g (float[n, 3, h, w] x) => (float[n, 3, h, w] y) { y = Relu(x) }"


@pytest.mark.parametrize(
    "shape",
    [
        *("1x3x8x9", "1X3X8X9", "1 x 3 x 8 x 9", "1\u00d73\u00d78\u00d79", "1*3*8*9", "1 3 8 9", " 1, 3, 8, 9 "),
        *("[1,3,8,9]", "(1, 3, 8, 9)", "{1,3,8,9}", "[1 3 8 9]", "[1x3x8x9]", "(1, 3, 8, 9,)"),
        *("float32[1, 3, 8, 9]", "torch.Size([1, 3, 8, 9])", "[1, ?, 8, 9]"),
    ],
)
def test_spellings_of_a_shape(shape):
    assert inspect(IMAGE, "--shape", f"x={shape}")["inputs"][0]["shape"] == [1, 3, 8, 9]


@pytest.mark.parametrize(
    ("shape", "name"),
    [
        ("float32[n, 3, 8, 2 .. 9]", "n"),
        ("(None, 3, 8, 2..9)", "n"),
        ("['max size', 3, 8, 2..9]", "max size"),
        ("MAXx3x8x2..9", "MAX"),
        ("NX3X8X2..9", "N"),
    ],
)
def test_names_and_ranges_in_a_shape(shape, name):
    (port,) = inspect(IMAGE, "--shape", f"x={shape}", "--dim", f"{name}=1..4")["inputs"]
    assert (port["shape"][0], port["max_shape"]) == (name, [4, 3, 8, 9])


def test_all_missing_bounds_are_named_at_once():
    model = """g (int64[1] a, int64[2] b, int64 n) => (float[] x, float[] y, int64[] z) {
        x = ConstantOfShape(a)  y = ConstantOfShape(b)
        z = Loop(n, "") <body = step (int64 i, bool go) => (bool on, int64 row) { on = Identity(go)
        row = Identity(i) }>
    }"""
    assert "--bound x=N --bound y=N --bound z=N\n" in refusal(model)
    outputs = inspect(model, "--bound", "x=5", "--bound", "y=[2, 3]", "--bound", "z=7")["outputs"]
    assert [port["max_shape"] for port in outputs] == [[5], [2, 3], [7]]


def test_bounds_are_found_beyond_a_node_that_needs_a_large_one():
    model = """g (int64[1] a, int64[1] b) => (float[] top, float[] y) {
        x = ConstantOfShape(a)  k = Constant<value_ints = [300]>()  top, where = TopK(x, k)  y = ConstantOfShape(b)
    }"""
    assert "--bound x=N --bound y=N\n" in refusal(model)

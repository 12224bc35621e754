"""Sequences and optional values, as inputs, outputs and intermediates."""

import numpy as np
from support import batch, case, inspect, kernels, parse, random, refusal

RAGGED = [random(2, 3), random(1, 3), random(4, 3)]
RANGES = ("--shape", "s=0..4x1..4x3")
AT = "g (seq(float[?, 3]) s, int64 i) => (float[?, 3] y) { y = SequenceAt(s, i) }"
CONCATENATE = "g (seq(float[?, 3]) s) => (float[] y) {{ y = ConcatFromSequence<{}>(s) }}"
COLLECT = """g (int64 n, float[3] x) => (float[?, 3] y) {
    none = SequenceEmpty()
    last, all = Loop(n, "", x, none) <body = b (int64 i, bool go, float[3] v, seq(float[3]) s)
                                              => (bool more, float[3] w, seq(float[3]) t) {
        more = Identity(go)
        w = Cos(v)
        t = SequenceInsert(s, w)
    }>
    y = ConcatFromSequence<axis = 0, new_axis = 1>(all)
}"""
DEFAULT = """g (optional(float[3]) bias, float[3] x) => (float[3] y) {
    c = OptionalHasElement(bias)
    y = If(c) <then_branch = a () => (float[3] r) { b = OptionalGetElement(bias) r = Add(x, b) },
               else_branch = b () => (float[3] r) { r = Identity(x) }>
}"""


def positions(*values):
    return [{"s": RAGGED, "i": np.array(value)} for value in values]


test_sequences = batch(
    {
        "at": case(AT, *RANGES, inputs=positions(0, 2, -2)),
        "at_beyond_the_length": case(AT, *RANGES, inputs=positions(3), status="index_out_of_range"),
        "tensor_beyond_its_range": case(
            AT, "--shape", "s=0..4x2..4x3", inputs=positions(0), status="size_out_of_range"
        ),
        "insert_and_erase": case(
            """g (seq(float[?, 3]) s, int64 i, float[5, 3] x)
                => (seq(float[?, 3]) more, seq(float[?, 3]) fewer, int64 n) {
                more = SequenceInsert(s, x, i)
                fewer = SequenceErase(s, i)
                n = SequenceLength(more)
            }""",
            *RANGES,
            inputs=positions(0, 1, -1),
        ),
        "concatenate": case(CONCATENATE.format("axis = 0"), *RANGES, inputs=[{"s": RAGGED}, {"s": RAGGED[:1]}]),
        "concatenate_inner": case(
            "g (seq(float[2, ?, 2]) s) => (float[] y) { y = ConcatFromSequence<axis = -2>(s) }",
            inputs={"s": [random(2, n, 2) for n in (3, 0, 1)]},
        ),
        "concatenate_equal_axis": case(
            CONCATENATE.format("axis = 1"), *RANGES, inputs={"s": [random(2, 3), random(2, 3, seed=1)]}
        ),
        "stack_of_unequal_tensors": case(
            CONCATENATE.format("axis = 1, new_axis = 1"), *RANGES, inputs={"s": RAGGED}, status="shape_mismatch"
        ),
        "list_at_run_time": case(
            """g (int64 i, float[2] a, float[5] b) => (float[?] y) {
                s = SequenceConstruct(a, b, a)
                y = SequenceAt(s, i)
            }""",
            inputs=[{"i": np.array(i)} for i in (1, -1)],
        ),
        "split_by_a_run_time_size": case(
            "g (float[2, 7] x, int64 k) => (seq(float[2, ?]) y) { y = SplitToSequence<axis = 1>(x, k) }",
            inputs=[{"k": np.array(k)} for k in (1, 3, 7)],
        ),
        "split_a_bounded_axis": case(
            "g (float[2, N] x) => (seq(float[2]) y) { y = SplitToSequence<axis = 1, keepdims = 0>(x) }",
            "--dim",
            "N=1..5",
            inputs=[{"x": random(2, n)} for n in (1, 3, 5)],
        ),
        "map": case(
            """g (seq(float[?, 3]) s, float[3, 2] w) => (seq(float[?, 2]) y, seq(float) tops) {
                y, tops = SequenceMap(s, w) <body = b (float[?, 3] x, float[3, 2] m) => (float[?, 2] r, float top) {
                    r = MatMul(x, m)
                    top = ReduceMax<keepdims = 0>(r)
                }>
            }""",
            *RANGES,
            inputs={"s": RAGGED},
        ),
        "collected_in_a_loop": case(COLLECT, "--bound", "all=20", inputs=[{"n": np.array(n)} for n in (1, 20)]),
        "beyond_its_capacity": case(COLLECT, "--bound", "all=20", inputs={"n": np.array(21)}, status="bound_exceeded"),
        "strings": case(
            "g (seq(string[?]) s, int64 i) => (seq(string[?]) y) { y = SequenceErase(s, i) }",
            inputs={"s": [np.array(["a", "bc"], object), np.array(["def"], object)], "i": np.array(0)},
        ),
        "optional_input": case(DEFAULT, inputs=[{"bias": random(3)}, {"bias": None}]),
        "empty_optional_is_read": case(
            "g (optional(float[3]) x) => (float[3] y) { y = OptionalGetElement(x) }",
            inputs={"x": None},
            status="invalid_value",
        ),
        "optional_output": case(
            """g (bool c, float[3] x) => (optional(float[3]) y) {
                y = If(c) <then_branch = a () => (optional(float[3]) r) { r = Optional(x) },
                           else_branch = b () => (optional(float[3]) r) { r = Optional<type = float[3]>() }>
            }""",
            inputs=[{"c": np.array(c)} for c in (True, False)],
            expected=lambda c, x: [x if c else None],
        ),
    }
)


def test_a_sequence_that_is_known_when_translating_costs_nothing():
    model = parse(
        "g (float[4, 3] x) => (float[1, 3] y) { s = SplitToSequence(x) r = SequenceAt(s, i) y = Exp(r) }", i=2
    )
    assert kernels(model) == ["map"]


def test_a_loop_appends_in_place():
    report = inspect(COLLECT, "--bound", "all=1000")
    assert [layer["kernel"] for layer in report["layers"] if layer["depth"] > 0 and layer["bytes_written"] > 1000] == [
        "sequence_insert"
    ]


def test_a_default_capacity_gets_a_note():
    assert any("--bound all=N" in note for note in inspect(COLLECT)["notes"])


def test_open_shapes_name_the_flag():
    assert "--shape s=" in refusal(AT).replace("'", "")


def test_nested_sequences_are_refused():
    assert "other than tensors" in refusal("g (seq(seq(float[2])) s) => (int64 n) { n = SequenceLength(s) }")

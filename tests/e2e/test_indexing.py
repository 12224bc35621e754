"""Operators that move, choose or order elements."""

import numpy as np
from support import batch, case, kernels, parse, random, refusal


def ints(*values):
    return np.array(values, np.int64)


def graph(inputs, outputs, body, opset=21, **constants):
    return parse(f"g ({inputs}) => ({outputs}) {{ {body} }}", opset, **constants)


def lengths(*sizes, shape=lambda n: (n,)):
    return [{"x": random(*shape(n))} for n in sizes]


def padding(mode, pads, shape="2, 3, 4"):
    return graph(f"float[{shape}] x", "float[?, ?, ?] y", f'y = Pad <mode = "{mode}"> (x, pads)', pads=ints(*pads))


GATHER = graph("float[4, 3] x, int64[2] i", "float[2, 3] y", "y = Gather(x, i)")
GATHER_ND = graph("float[2, 3, 4, 2] x, int64[2, 1, 2] i", "float[2, 1, 2] y", "y = GatherND <batch_dims = 1> (x, i)")
TOP_K = graph("float[3, 40, 2] x, int64[1] k", "float[3, ?, 2] y, int64[3, ?, 2] i", "y, i = TopK <axis = 1> (x, k)")
REVERSE = graph("float[4, 2, 3] x, int64[2] n", "float[4, 2, 3] y", "y = ReverseSequence(x, n)")
CACHE = graph(
    "float[2, 2, 4, 3] x, float[2, 2, 2, 3] u, int64[2] i", "float[2, 2, 4, 3] y", "y = TensorScatter(x, u, i)", 24
)
RUNNING = graph("float[2, 3, 4] x, int64 a", "float[2, 3, 4] y", "y = CumSum <reverse = 1> (x, a)")
WINDOWS = graph(
    "float[2, 9, 2] x",
    "float[2, 3, 4, 2] y",
    "a = Exp(x)  b = Gather <axis = 1> (a, i)  y = Neg(b)",
    i=np.add.outer(ints(1, 3, 5), np.arange(4)),
)
SLICE_ASSIGNMENT = np.stack(np.meshgrid(range(2), range(2, 4), range(3), indexing="ij"), -1).astype(np.int64)

test_by_index = batch(
    {
        "gather": case(GATHER, inputs={"i": ints(-4, 3)}),
        "gather_outside": case(GATHER, inputs={"i": ints(0, 4)}, status="index_out_of_range"),
        "gather_from_a_slice": graph(
            "float[3, 4, 6] x, int32[2, 2] i",
            "float[3, 2, 2, 3] y",
            "a, b = Split <axis = 2, num_outputs = 2> (x)  y = Gather <axis = 1> (b, i)",
        ),
        "gather_windows": WINDOWS,
        "gather_shuffled": graph(
            "float[2, 7] x", "float[2, 6] y", "y = Gather <axis = 1> (x, i)", i=ints(6, 3, 5, 2, 4, 1)
        ),
        "gather_almost_evenly": graph("float[7] x", "float[6] y", "y = Gather(x, i)", i=ints(0, 1, 2, 4, 5, 5)),
        "gather_elements_broadcast": graph(
            "float[2, 3, 6] x, int64[2, 4, 1] i",
            "float[2, 4, 5] y",
            "wide = Expand(i, shape)  y = GatherElements <axis = 1> (x, wide)",
            shape=ints(2, 4, 5),
        ),
        "gather_nd_batches": case(GATHER_ND, inputs={"i": ints([[2, -1]], [[-3, 1]])}),
        "gather_nd_outside_one_axis": case(
            GATHER_ND, inputs={"i": ints([[0, 4]], [[0, 0]])}, status="index_out_of_range"
        ),
        "scatter_keeps_its_operand": graph(
            "float[3, 4] x, int64[2, 3] i, float[2, 3] u",
            "float[3, 4] y",
            'a = Relu(x)  b = ScatterElements <reduction = "add"> (a, i, u)  y = Mul(a, b)',
        ),
        "scatter_a_part_of_its_operand": graph(
            "float[4, 3] x",
            "float[4, 3] y",
            "a = Neg(x)  u, rest = Split <num_outputs = 2> (a)  b = ScatterND(a, i, u)  y = Abs(b)",
            i=ints([1], [0]),
        ),
        "slice_assignment": graph(
            "float[2, 4, 3] x, float[2, 2, 3] u", "float[2, 4, 3] y", "y = ScatterND(x, i, u)", i=SLICE_ASSIGNMENT
        ),
        "cache_overflow": case(CACHE, inputs={"i": ints(3, 0)}, status="index_out_of_range"),
        "reverse_sequence": case(REVERSE, inputs={"n": ints(3, 1)}),
        "reverse_too_much": case(REVERSE, inputs={"n": ints(5, 1)}, status="invalid_value"),
        "one_hot_outside": case(
            graph("int64[4] i", "float[3, 4] y", "y = OneHot <axis = 0> (i, n, v)", n=ints(3), v=np.float32([2, 5])),
            inputs={"i": ints(-4, -3, 2, 3)},
        ),
        "running_axis": case(RUNNING, inputs=[{"a": np.int64(axis)} for axis in (0, -2, 2)]),
        "running_axis_outside": case(RUNNING, inputs={"a": np.int64(3)}, status="invalid_value"),
    }
)

test_padding = batch(
    {
        "crop_and_pad": padding("constant", (0, -1, 2, 1, 2, -3)),
        "edge": padding("edge", (1, 2, 0, 0, 1, 0)),
        "reflect": padding("reflect", (0, 2, 3, 0, 1, 0)),
        "wrap_twice": case(
            padding("wrap", (0, 7, 5, 0, 1, 9)), expected=lambda x: [np.pad(x, ((0, 0), (7, 1), (5, 9)), "wrap")]
        ),
        "bounded": case(
            padding("reflect", (0, 1, 0, 0, 2, 0), "2, n, 4"),
            "--dim",
            "n=3..9",
            inputs=lengths(3, 9, shape=lambda n: (2, n, 4)),
        ),
        "amounts_at_run_time": case(
            graph("float[2, 3] x, int64[4] p, float v", "float[4, 6] y", "y = Pad(x, p, v)"),
            inputs=[{"p": ints(1, 3, 1, 0)}, {"p": ints(-1, 4, 3, -1)}],
        ),
        "between_convolutions": graph(
            "float[1, 3, 4, 4] x",
            "float[1, 2, 6, 5] y",
            'a = Conv(x, v)  b = Pad <mode = "edge"> (a, p)  y = Conv(b, w)',
            v=random(5, 3, 1, 1),
            w=random(2, 6, 1, 1),
            p=ints(0, 1, 1, 0, 0, 0, 1, 1),
        ),
    }
)

test_by_value = batch(
    {
        "top_k": case(TOP_K, inputs=[{"k": ints(k), "x": random(3, 40, 2).round(1)} for k in (0, 1, 40)]),
        "top_k_too_many": case(TOP_K, inputs={"k": ints(41)}, status="bound_exceeded"),
        "non_zero": case(
            graph("float[2, n, 3] x", "int64[3, ?] y", "r = Relu(x)  y = NonZero(r)"),
            "--dim",
            "n=1..5",
            inputs=[*lengths(1, 5, shape=lambda n: (2, n, 3)), {"x": np.zeros((2, 2, 3), np.float32)}],
        ),
        "compress": graph("float[3, 9] x, bool[7] c", "float[3, ?] y", "y = Compress <axis = 1> (x, c)"),
        "unique_columns_unsorted": graph(
            "int64[2, 9] x",
            "int64[2, ?] y, int64[?] first, int64[9] group, int64[?] count",
            "y, first, group, count = Unique <axis = 1, sorted = 0> (x)",
        ),
        "suppression": case(
            graph(
                "float[2, 70, 4] boxes, float[2, 3, 70] scores, float[1] least",
                "int64[?, 3] y",
                "y = NonMaxSuppression(boxes, scores, most, overlap, least)",
                most=ints(20),
                overlap=np.float32([0.3]),
            ),
            inputs=[{"least": np.float32([least])} for least in (-2, 0.9, 2)],
        ),
        "suppression_of_negative_scores": graph(
            "float[1, 9, 4] boxes, float[1, 1, 9] scores",
            "int64[?, 3] y",
            "y = NonMaxSuppression(boxes, scores, most, overlap)",
            most=ints(2**63 - 1),
            overlap=np.float32([0.5]),
        ),
        "determinants": graph("float[2, 5, 5] x", "float[2] y", "y = Det(x)"),
        "triangle": case(
            graph("float[n, n] x, int64 k", "float[n, n] y", "y = Trilu <upper = 0> (x, k)"),
            "--dim",
            "n=1..6",
            inputs=lengths(1, 6, shape=lambda n: (n, n)),
        ),
    }
)


def test_sliding_windows_need_no_gather():
    assert "gather" not in kernels(WINDOWS)


def test_assigning_a_whole_tensor_needs_no_scatter():
    everything = np.arange(4).reshape(4, 1)
    model = graph("float[4, 3] x, float[4, 3] u", "float[4, 3] y", "y = ScatterND(x, i, u)", i=everything)
    assert "scatter" not in kernels(model)


def test_a_constant_index_outside_its_axis_is_refused():
    model = graph("float[4, 3] x, float[1, 3] u", "float[4, 3] y", "y = ScatterND(x, i, u)", i=ints([4]))
    assert "index 4 lies outside" in refusal(model)

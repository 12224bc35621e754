"""If, Loop and Scan, with their conditions and trip counts given at run time."""

import numpy as np
import pytest
from support import batch, case, ingot, inspect, kernels, parse, random, refusal, saved

BOTH_WAYS = [{"c": np.array(True)}, {"c": np.array(False)}]


def counts(*values, **others):
    return [{"n": np.array(value), **others} for value in values]


def branches(then, otherwise, inputs="float[4, 3] x", outputs="float[?, ?] y", **weights):
    """Each branch computes `r`."""
    return parse(
        f"""g (bool c, {inputs}) => ({outputs}) {{
            y = If(c) <then_branch = a () => (ra) {{ {then} ra = Identity(r) }},
                       else_branch = b () => (rb) {{ {otherwise} rb = Identity(r) }}>
        }}""",
        **weights,
    )


NESTED = """g (bool c, bool d, float[5] x) => (float[5] y, float[5] z) {
    e = Exp(x)
    y, z = If(c) <
        then_branch = a () => (float[5] p, float[5] q) {
            p = If(d) <then_branch = aa () => (float[5] r) { r = Add(e, x) },
                       else_branch = ab () => (float[5] r) { r = Mul(e, x) }>
            q = Neg(p)
        },
        else_branch = b () => (float[5] p, float[5] q) { p = Identity(e) q = Identity(e) }>
}"""
ILL_SHAPED = branches("r = Relu(x)", "r = MatMul(x, x)")
SQUEEZE_IF_ONE = parse(
    """g (float[N, 3] x) => (float[3] y) {
        n = Shape<end = 1>(x)
        c = Equal(n, one)
        y = If(c) <then_branch = a () => (r) { r = Squeeze(x, zero) }, else_branch = b () => (r) { r = Identity(x) }>
    }""",
    zero=[0],
    one=[1],
)
DOUBLING = parse(
    """g (float[3] x) => (float[3] y, float[?] sums) {
        y, sums = Loop("", yes, x) <body = b (int64 i, bool go, float[3] v) => (bool more, float[3] w, float sum) {
            w = Add(v, v)
            sum = ReduceSum<keepdims = 0>(w)
            more = Less(sum, limit)
        }>
    }""",
    yes=True,
    limit=np.float32(100),
)
GROWING = """g (int64 n, float[2, 3] x) => (float[2, ?] y) {
    y = Loop(n, "", x) <body = b (int64 i, bool go, float[2, ?] v) => (bool more, float[2, ?] w) {
        more = Identity(go)
        mean = ReduceMean<axes = [1]>(v)
        next = Exp(mean)
        w = Concat<axis = 1>(next, v)
    }>
}"""
SCAN = """g (float[2] h, float[{}] a, float[{}] b) => (float[2] last, y, z) {{
    last, y, z = Scan(h, a, b) <num_scan_inputs = 2, {},
        body = s (float[2] old, float[2] p, float[2] q) => (float[2] new, float[2] r, float[2] t) {{
            product = Mul(old, p)
            new = Add(product, q)
            r = Identity(old)
            t = Tanh(new)
        }}>
}}""".replace("y, z) {{", "float[?, ?] y, float[?, ?] z) {{")


def ones(value):
    return {"x": np.full(3, value, np.float32)}


test_branches = batch(
    {
        "nested": case(
            NESTED, inputs=[{"c": np.array(c), "d": np.array(d)} for c in (True, False) for d in (True, False)]
        ),
        "shapes_differ": case(branches("r = Transpose(x)", "r = Concat<axis = 0>(x, x)"), inputs=BOTH_WAYS),
        "size_from_data_inside": case(
            branches(
                "b = Greater(x, zero) r = NonZero(b)",
                "r = Cast<to = 7>(x)",
                outputs="int64[?, ?] y",
                zero=np.float32(0),
            ),
            inputs=BOTH_WAYS,
        ),
        "only_the_taken_branch_runs": case(
            branches("r = Abs(x)", "r = Div(x, x)", "int32[2] x", "int32[2] y"),
            inputs={"c": np.array(True), "x": np.array([0, -3], np.int32)},
        ),
        "chooses_a_shape": case(
            """g (bool c, float[12] x) => (float[?, ?] y) {
                s = If(c) <then_branch = a () => (int64[2] r) { r = Constant<value_ints = [3, 4]>() },
                           else_branch = b () => (int64[2] r) { r = Constant<value_ints = [6, 2]>() }>
                z = Reshape(x, s)
                y = Softmax(z)
            }""",
            inputs=BOTH_WAYS,
        ),
        "float16": case(
            branches("r = Neg(x)", "r = Abs(x)", "float16[3] x", "float16[3] y"),
            inputs=BOTH_WAYS,
            expected=lambda c, x: [-x if c else abs(x)],
        ),
        "beside_an_ill_shaped_branch": case(ILL_SHAPED, inputs=BOTH_WAYS[0], expected=lambda c, x: [np.maximum(x, 0)]),
        "ill_shaped_branch": case(ILL_SHAPED, inputs=BOTH_WAYS[1], status="shape_mismatch"),
        "declared_rank": case(SQUEEZE_IF_ONE, "--dim", "N=1..4", inputs={"x": random(1, 3)}),
        "other_rank": case(SQUEEZE_IF_ONE, "--dim", "N=1..4", inputs={"x": random(2, 3)}, status="shape_mismatch"),
    }
)

test_loops = batch(
    {
        "while": case(DOUBLING, "--max-iterations", "6", inputs=[ones(1), ones(5), ones(99)]),
        "too_many_passes": case(DOUBLING, "--max-iterations", "5", inputs=ones(1), status="bound_exceeded"),
        "bound_on_the_output": case(DOUBLING, "--bound", "sums=6", inputs=ones(1)),
        "never_starts": case(
            """g (int64 n, bool c, float[3] x) => (float[3] y, float[4, 3] all) {
                y, all = Loop(n, c, x) <body = b (int64 i, bool go, float[3] v) => (bool go, float[3] w, float[3] old) {
                    w = Sin(v)
                    old = Identity(v)
                }>
            }""",
            inputs=counts(0, -2, c=np.array(True)) + counts(3, c=np.array(False)),
            expected=lambda n, c, x: [x, np.zeros((0, 3), np.float32)],
        ),
        "values_swap": case(
            """g (int64 n, float[3] a, float[3] b) => (float[3] y, float[3] z) {
                y, z = Loop(n, "", a, b) <body = s (int64 i, bool go, float[3] p, float[3] q)
                                                   => (bool more, float[3] r, float[3] t) {
                    more = Identity(go)
                    r = Identity(q)
                    t = Add(p, q)
                }>
            }""",
            inputs=counts(0, 1, 7, 40),
        ),
        "grows": case(parse(GROWING, opset=17), "--max-iterations", "9", inputs=counts(0, 1, 9)),
        "grows_to_a_bound": case(parse(GROWING, opset=17), "--bound", "y=7", inputs=counts(4)),
        "grows_past_a_bound": case(
            parse(GROWING, opset=17), "--bound", "y=7", inputs=counts(5)[0], status="bound_exceeded"
        ),
        "doubles_in_size": case(
            """g (int64 n, float[1] x) => (float[?] y) {
                y = Loop(n, "", x) <body = b (int64 i, bool go, float[?] v) => (bool more, float[?] w) {
                    more = Identity(go)
                    half = Cos(v)
                    w = Concat<axis = 0>(v, half)
                }>
            }""",
            "--max-iterations",
            "5",
            inputs=counts(2, 5),
        ),
        "shrinks": case(
            parse(
                """g (int64 n, float[6] x) => (float[?] y) {
                    y = Loop(n, "", x) <body = b (int64 i, bool go, float[?] v) => (bool more, float[?] w) {
                        more = Identity(go)
                        rest = Slice(v, one, far)
                        w = Neg(rest)
                    }>
                }""",
                one=[1],
                far=[100],
            ),
            inputs=counts(1, 6, 8),
        ),
        "nested_with_a_branch": case(
            parse(
                """g (float[N, 4] x) => (float[4] y, float[N, 4] partial) {
                    n = Shape<end = 1>(x)
                    y, partial = Loop(n, "", start) <body = outer (int64 i, bool go, float[4] h)
                                                           => (bool more, float[4] next, float[4] seen) {
                        more = Identity(go)
                        row = Gather(x, i)
                        next = Loop(i, "", h) <body = inner (int64 j, bool on, float[4] v) => (bool still, float[4] w) {
                            still = Identity(on)
                            parity = Mod(j, two)
                            odd = Cast<to = 9>(parity)
                            w = If(odd) <then_branch = a () => (float[4] r) { r = Add(v, row) },
                                         else_branch = b () => (float[4] r) { r = MatMul(v, mix) }>
                        }>
                        seen = Sub(next, row)
                    }>
                }""",
                start=random(4),
                mix=random(4, 4),
                two=2,
            ),
            "--dim",
            "N=1..6",
            inputs=[{"x": random(n, 4)} for n in (1, 4, 6)],
        ),
        "passes_a_shape_through": case(
            parse(
                """g (int64 n, float[6] x) => (float[6] y) {
                    y, same = Loop(n, "", x, axes) <body = b (int64 i, bool go, float[6] v, int64[1] along)
                                                           => (bool more, float[6] w, int64[1] kept) {
                        more = Identity(go)
                        kept = Identity(along)
                        total = ReduceSum(v, along)
                        w = Sub(v, total)
                    }>
                }""",
                axes=[0],
            ),
            inputs=counts(3),
        ),
        "collects_a_size_from_data": case(
            parse(
                """g (int64[1] k, float[3, 5] x) => (float[3, ?] y) {
                    y = Loop(three, "") <body = b (int64 i, bool go) => (bool more, float[?] best) {
                        more = Identity(go)
                        row = Gather(x, i)
                        best, where = TopK(row, k)
                    }>
                }""",
                three=3,
            ),
            inputs=[{"k": np.array([k])} for k in (1, 4)],
        ),
        "scan": case(
            SCAN.format("N, 2", "N, 2", "scan_input_axes = [0, 0]"),
            "--dim",
            "N=1..5",
            inputs=[{"a": random(n, 2), "b": random(n, 2, seed=1)} for n in (1, 5)],
        ),
        "scan_axes_and_directions": SCAN.format(
            "2, 4",
            "4, 2",
            "scan_input_axes = [-1, 0], scan_input_directions = [0, 1], "
            "scan_output_axes = [0, 1], scan_output_directions = [1, 0]",
        ),
        "scan_of_an_empty_constant": case(
            parse(
                """g (float[2] h) => (float[2] last) {
                    last = Scan(h, rows) <num_scan_inputs = 1,
                        body = s (float[2] old, float[2] row) => (float[2] new) { new = Add(old, row) }>
                }""",
                rows=random(0, 2),
            ),
            inputs={"h": random(2)},
            expected=[random(2)],
        ),
        "scan_of_opset_8": case(
            parse(
                """g (int64[2] lengths, float[2, 3] h, float[2, 4, 3] x) => (float[2, 3] last, float[2, 4, 3] y) {
                    last, y = Scan(lengths, h, x) <num_scan_inputs = 1, directions = [1],
                        body = s (float[3] old, float[3] p) => (float[3] new, float[3] r) {
                            new = Sub(p, old)
                            r = Identity(new)
                        }>
                }""",
                opset=8,
            ),
            inputs={"lengths": np.array([4, 2])},
        ),
    }
)


def test_a_constant_condition_drops_the_other_branch_unchecked():
    assert "if" not in kernels(ILL_SHAPED, "--const", "c=1")
    assert inspect(ILL_SHAPED, "--const", "c=1")["warnings"] == []


def test_an_ill_shaped_branch_gets_a_warning():
    (warning,) = inspect(ILL_SHAPED)["warnings"]
    assert "else_branch" in warning and "MatMul" in warning


def test_branches_share_their_workspace():
    work = "t = Softmax(x) u = Transpose(t) r = Softmax(u)"
    one, two = (inspect(branches(work, other, "float[64, 64] x")) for other in ("r = Neg(x)", work))
    assert one["workspace_bytes"] == two["workspace_bytes"] > 0


@pytest.mark.parametrize(("model", "output"), [(DOUBLING, "sums"), (parse(GROWING, opset=17), "y")])
def test_an_unbounded_loop_names_the_flags(model, output):
    message = refusal(model)
    assert f"--bound {output}=N" in message and "--max-iterations" in message


def test_random_numbers_differ_from_pass_to_pass(tmp_path):
    model = parse(
        """g () => (float[4, 2] y) {
            y = Loop(four, "") <body = b (int64 i, bool go) => (bool go, float[2] r) {
                r = RandomUniform<shape = [2]>()
            }>
        }""",
        four=4,
    )
    with saved(model) as (path, _):
        ingot("run", path, "--evaluate", "-o", tmp_path)
    assert len(np.unique(np.load(tmp_path / "output_0.npy"))) == 8

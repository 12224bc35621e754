"""Large graphs, and sizes with long histories: right results, in memory and code that grow no faster than they do."""

import re
import resource

import numpy as np
import pytest
from support import batch, case, ingot, inspect, parse, random, refusal, saved, translate

from bench.large_graphs import SHAPES, model_of, names


@pytest.mark.parametrize(
    ("name", "nodes"),
    [("live tensors", 12_000), ("live tensors, for size", 12_000), ("folded constants", 5_000)],
)
def test_memory_stays_small(name, nodes):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    with saved(SHAPES[name].make(nodes)) as (path, scratch):
        ingot("compile", path, "-o", scratch, *SHAPES[name].options, preexec_fn=limit_memory)


def crowd(count=1500):
    """Small tensors that stay alive, made between large ones that do not."""
    widths = np.random.default_rng(0).integers(1, 40, count)
    widths[::100] = np.arange(len(widths[::100])) * 2000 + 2000
    statements = []
    for i in range(count):
        statements.append(f"a{i} = Tile(t{i}, n{i})  b{i} = Softmax(a{i})  c{i} = ReduceMax(b{i})")
        statements.append(f"t{i + 1} = Add(x, c{i})")
    statements += [f"m{i} = Mul(t{i * 7 % count + 1}, t{count})" for i in range(count)]
    statements = ["t0 = Neg(x)", *statements, f"y = Concat<axis = 0>({names('m', count)})"]
    return model_of("float[4] x", "float[?] y", statements, **{f"n{i}": [width] for i, width in enumerate(widths)})


def test_a_crowd_of_tensors_is_packed_tightly():
    report = inspect(crowd())
    assert report["peak_live_bytes"] <= report["workspace_bytes"] <= 1.1 * report["peak_live_bytes"]


def constants_read_late():
    """Far more is folded than is kept, and early links are read again by a sequence, a branch and an output."""
    statements = ["t0 = Neg(w)", "list = SequenceConstruct(t1)", "alias = Identity(t2)"]
    statements[1:1] = [f"t{i + 1} = Add(t{i}, w)" for i in range(3)]
    statements += [f"t{i + 1} = Add(t{i}, w)" for i in range(3, 200)]
    arm = "{0}_branch = g () => (float[128, 128] {0}) {{ {0} = Add(x, {1}) }}"
    statements.append(f"picked = If<{arm.format('then', 't3')}, {arm.format('else', 't4')}>(c)")
    statements.append("first = SequenceAt(list, zero)  y = Sum(picked, first, alias, t200)")
    square = "float[128, 128]"
    return model_of(f"{square} x, bool c", f"{square} y, {square} t5", statements, w=random(128, 128), zero=0)


# `verify` also checks each plan.
test_large_graphs = batch(
    {
        "crowd": crowd,
        "crowd, for size": lambda: case(crowd(), "--optimize", "size"),
        "constants read late": constants_read_late,
        **{name: lambda shape=shape: shape.make(300) for name, shape in SHAPES.items() if not shape.options},
    },
    "--evaluate",
    evaluate=False,
)


def long_model():
    """A size that is measured early and used late, a long loop body, and an index that may be refused at the end."""
    chain = "  ".join(f"{{0}}{i + 1} = Softmax({{0}}{i})" for i in range(270))
    return parse(
        f"""g (float[n, 20] a0, bool[n] keep, int64[1] index) => (float[?, 20] y, float[1, 20] z) {{
          kept = Compress<axis = 0>(a0, keep)
          {chain.format("a")}
          looped = Loop<body = body (int64 i, bool c, float[n, 20] s) => (bool d, float[n, 20] r) {{
            d = Identity(c)  b0 = Add(s, a0)  {chain.format("b")}  r = Add(b270, b1)
          }}>(trips, "", a270)
          z = Gather(looped, index)
          y = Add(kept, z)
        }}""",
        trips=np.int64(2),
    )


def long_case(index, **expectation):
    inputs = {"a0": random(3, 20), "keep": [True, False, True], "index": [index]}
    return case(long_model(), "--dim", "n=1..4", inputs=inputs, **expectation)


test_stages = batch({"results": lambda: long_case(1), "status": lambda: long_case(3, status="index_out_of_range")})


def test_no_function_grows_with_the_graph(tmp_path):
    translate(SHAPES["residual products"].make(2000), tmp_path)
    stages = re.split(r"const auto stage_\d+ =", (tmp_path / "net.hpp").read_text())
    assert sum(stage.count("softmax(") for stage in stages) == 500
    assert max(stage.count("softmax(") for stage in stages) <= 32


def selections(count=5, rounds=12):
    """As in the splines of VITS: tensors that are selected by one mask, but each with a count of its own."""
    statements = ["mask = Greater(x, zero)"]
    for i in range(count):
        statements.append(f"p{i} = NonZero(mask)  q{i} = Transpose(p{i})  s{i} = GatherND(x, q{i})")
    statements.append("t0 = Identity(s0)")
    for i in range(rounds):
        statements.append(f"u{i} = Mul(s{(i + 1) % count}, s{i * 2 % count})  t{i + 1} = Sub(u{i}, t{i})")
    return model_of("float[n] x", f"float[?] t{rounds}", statements, zero=np.float32(0))


def trimmed(count):
    """Each slice may find its tensor empty, so each size holds the one before it several times."""
    statements = (f"t{i + 1} = Slice(t{i}, one, minus_one)" for i in range(count))
    return model_of("float[n] t0", f"float[?] t{count}", statements, one=[1], minus_one=[-1])


def broadcast_inputs(count=14):
    ports = ", ".join(f"float[n{i}] x{i}" for i in range(count))
    options = [word for i in range(count) for word in ("--dim", f"n{i}=1..1000")]
    inputs = {f"x{i}": random(5 if i % 3 == 1 else 1, seed=i) for i in range(count)}
    return case(model_of(ports, "float[?] y", [f"y = Sum({names('x', count)})"]), *options, inputs=inputs)


test_involved_sizes = batch(
    {
        **{
            f"selections of up to {most}": case(
                selections(), "--dim", f"n=1..{most}", inputs=[{"x": random(n)} for n in (1, 9, most)]
            )
            for most in (256, 100_000)
        },
        "slices": case(trimmed(30), "--dim", "n=1..100000", inputs=[{"t0": random(n)} for n in (1, 60, 61, 999)]),
        "broadcast inputs": broadcast_inputs,
    }
)


def test_the_code_of_a_size_grows_with_its_history(tmp_path):
    lengths = []
    for count in (40, 400):
        translate(trimmed(count), tmp_path, "--dim", "n=1..100000")
        lengths.append((tmp_path / "net.hpp").stat().st_size)
    assert lengths[1] < 11 * lengths[0]


@pytest.mark.full
def test_an_endless_history_is_refused():
    assert "more than 4096 divisions, minima and maxima" in refusal(trimmed(5000), "--dim", "n=1..100000")

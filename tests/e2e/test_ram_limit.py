"""Layers that run in bands to meet --max-ram, and recurrent layers that run in steps."""

import re
from functools import partial

import numpy as np
import pytest
from quantized_models import Qdq, random_chain
from support import batch, case, inspect, parse, random, refusal, run, shared_model, verify
from test_firmware import SIZE, arm, widening_chain


def least_ram(model):
    return int(re.search(r"needs (\d+) bytes", refusal(model, *SIZE, "--max-ram", 1))[1])


def in_least_ram(model, **tolerances):
    return lambda: case(model, *SIZE, "--max-ram", least_ram(model), **tolerances)


def bottlenecks():
    """Wide layers between narrow ends, with residuals, strides, a pool and a table."""
    g = Qdq()
    x = g.conv(g.input(1, 3, 29, 10), (4, 3, 3, 3), pads=[1] * 4)
    for stride in (1, 2, 1):
        wide = g.apply("HardSigmoid", g.conv(x, (40, 4, 1, 1)))
        wide = g.conv(wide, (40, 1, 3, 3), group=40, pads=[1] * 4, strides=[stride] * 2)
        y = g.conv(g.apply("MaxPool", wide, kernel_shape=[2, 2], pads=[0, 0, 1, 1]), (4, 40, 1, 1))
        x = g.apply("Add", x, y, scale=0.05) if stride == 1 else y
    return g.output(x).model()


def float_bottleneck(seed):
    generator = np.random.default_rng(seed)
    taps, stride, dilation = (int(generator.choice(each)) for each in ([1, 2, 3, 5], [1, 2, 3], [1, 2]))
    before, after = generator.integers((taps - 1) * dilation + 1, size=2)
    window = f"strides = [{stride}, 1], dilations = [{dilation}, 1], pads = [{before}, 1, {after}, 1]"
    return parse(
        f"""g (float[1, 2, 23, 6] x, float[1, 32, 1, 1] gain) => (float[1, 3, ?, 6] y) {{
            a = Conv<pads = [1, 1, 1, 1]>(x, w1)
            b = Mul(a, gain)
            c = Conv<group = 32, {window}>(b, w2)
            d = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(c)
            e = Max(c, d)
            y = Conv(e, w3)
        }}""",
        w1=random(32, 2, 3, 3),
        w2=random(32, 1, taps, 3),
        w3=random(3, 32, 1, 1),
    )


FLOATS = {f"floats_{seed}": in_least_ram(partial(float_bottleneck, seed)) for seed in range(12)}
CHAINS = {f"chain_{seed}": in_least_ram(partial(random_chain, seed), atol=1) for seed in range(16)}
AVERAGE = {"average": in_least_ram(widening_chain, atol=1)}
test_bands_evaluated = batch(FLOATS | CHAINS, "--evaluate", evaluate=False)
test_bands = batch(AVERAGE, "--cxxflags", "-O0 -DINGOT_SCALAR")
test_bands_compiled = pytest.mark.full(batch(FLOATS | CHAINS, "--cxxflags", "-O0", evaluate=False))


@pytest.mark.parametrize("model", [pytest.param(bottlenecks, marks=pytest.mark.full), widening_chain])
def test_bands_change_no_result_and_repeat_no_work(model):
    whole, least = inspect(model, *SIZE), least_ram(model)
    assert least < whole["workspace_bytes"] / 2
    (expected,) = run(model, *SIZE, "--evaluate")
    layers = []
    for limit in (least, (least + whole["workspace_bytes"]) // 2, whole["workspace_bytes"]):
        banded = inspect(model, *SIZE, "--max-ram", limit)
        assert banded["workspace_bytes"] <= limit
        assert banded["multiply_adds"] == whole["multiply_adds"]
        np.testing.assert_array_equal(run(model, *SIZE, "--max-ram", limit, "--evaluate")[0], expected)
        layers.append(len(banded["layers"]))
    assert layers[0] > layers[1] > layers[2] == len(whole["layers"])


@arm
@pytest.mark.full
@pytest.mark.parametrize(("name", "limit"), [("kws_dscnn", 8000), ("vww", 32000), ("resnet8", 16000)])
def test_mlperf_tiny_fits_for_little_more_work(name, limit):
    folder = shared_model(f"mlperf_{name}_int8")
    free, held = (verify([folder], *SIZE, "--board", "cortex-m4", *flags)[0] for flags in ((), ("--max-ram", limit)))
    assert held["outcome"] == "pass", held["message"]
    assert held["instructions"] < 1.1 * free["instructions"]
    assert held["stack_bytes"] < 1500


def recurrent(op, gates, attributes="", ending="Identity(all)", steps=40):
    directions = 2 if "bidirectional" in attributes else 1
    return parse(
        f"""g (float[{steps}, 2, 3] x) => (float[?, ?, 2, 16] y) {{
            all = {op}<hidden_size = 16{attributes}>(x, w, r, b)
            y = {ending}
        }}""",
        w=random(directions, gates * 16, 3),
        r=random(directions, gates * 16, 16) / 4,
        b=random(directions, gates * 32),
        first=np.int64([0]),
        last=np.int64([-1]),
    )


LAST_STEP = recurrent("LSTM", 4, ending="Gather(all, last)")
test_steps = batch(
    {
        "last_step": case(LAST_STEP, *SIZE),
        "first_step": case(recurrent("RNN", 1, ending="Gather(all, first)"), *SIZE),
        "backwards": case(recurrent("GRU", 3, ', direction = "reverse"', "Gather(all, first)"), *SIZE),
        "both_ways": case(recurrent("GRU", 3, ', direction = "bidirectional", linear_before_reset = 1'), *SIZE),
        "any_length": case(
            recurrent("LSTM", 4, ', direction = "reverse"', steps="n"),
            *(*SIZE, "--dim", "n=1..9"),
            inputs=[{"x": random(steps, 2, 3)} for steps in (1, 6)],
        ),
    },
    "--cxxflags",
    "-O0 -DINGOT_SCALAR",
)


def test_a_recurrent_layer_keeps_one_step():
    all_states = 40 * 2 * 16 * 4
    assert inspect(LAST_STEP, *SIZE)["workspace_bytes"] < all_states

"""Convolutions of 16-bit activations, which run in integers under --optimize size."""

from functools import partial

import numpy as np
import pytest
from support import batch, case, kernels, parse, random
from test_firmware import SIZE, arm, on_board


def convolution(channels, outputs, taps, groups=1, zeros=(0, 0), ending="Identity(sums)", window="", weights=None):
    shape = (outputs, channels // groups, *taps)
    depth = np.prod(shape[1:])
    return parse(
        f"""g (float[1, {channels}, 7, 5] x) => (int16[1, {outputs}, ?, ?] y) {{
            q = QuantizeLinear(x, x_scale, x_zero)
            real = DequantizeLinear(q, x_scale, x_zero)
            w = DequantizeLinear<axis = 0>(weights, w_scales)
            sums = Conv<group = {groups}{window}>(real, w, bias)
            result = {ending}
            y = QuantizeLinear(result, y_scale, y_zero)
        }}""",
        x_scale=np.float32(1 / 30000),
        x_zero=np.int16(zeros[0]),
        weights=random(*shape, dtype=np.int8) if weights is None else np.full(shape, weights, np.int8),
        w_scales=np.float32(np.linspace(0.5, 1, outputs) / 127),
        bias=random(outputs),
        y_scale=np.float32(np.sqrt(depth) / 20000),
        y_zero=np.int16(zeros[1]),
        low=np.float32(-0.2),
        high=np.float32(0.3),
    )


PADDED = ", pads = [1, 2, 1, 0]"
MODELS = {
    "odd_sizes": partial(convolution, 3, 5, (3, 3), zeros=(-5000, 900), window=PADDED),
    "looped_depth": partial(convolution, 12, 6, (3, 2), ending="Relu(sums)", window=", strides = [2, 1]"),
    "pointwise": partial(convolution, 32, 4, (1, 1), zeros=(-32768, -32768)),
    "depthwise": partial(convolution, 6, 6, (3, 3), 6, (-32768, 7), "Clip(sums, low, high)", PADDED),
    "dilated": partial(convolution, 2, 2, (2, 2), 2, window=", dilations = [3, 2], pads = [2, 2, 2, 2]"),
}
CASES = {name: case(model, *SIZE, atol=1) for name, model in MODELS.items()}
test_convolutions = batch(CASES, "--cxxflags", "-O0 -DINGOT_SCALAR")
test_cortex_m4 = pytest.mark.full(arm(on_board("cortex-m4", CASES)))
test_cortex_m55 = pytest.mark.full(arm(on_board("cortex-m55", CASES, "-O2 -mno-unaligned-access")))


@pytest.mark.parametrize("name", MODELS)
def test_they_run_in_integers(name):
    assert {"integer_conv16", "integer_depthwise16"} & set(kernels(MODELS[name], *SIZE))


def test_sums_that_could_overflow_stay_in_float():
    assert "integer_conv16" not in kernels(partial(convolution, 64, 2, (3, 3), weights=127), *SIZE)


AVERAGE = parse(
    """g (int16[1, 5, 3, 4] x) => (float[1, 5, 1, 1] y) {
        real = DequantizeLinear(x, scale, zero)
        y = GlobalAveragePool(real)
    }""",
    scale=np.float32(0.001),
    zero=np.int16(-700),
)
test_average = batch({"average": case(AVERAGE, *SIZE, inputs={"x": np.int16(random(1, 5, 3, 4) * 32767)})})

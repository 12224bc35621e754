"""Lowering is never skipped: without any optional pass, each layer still gets the kernel that suits the target."""

import re

import pytest
from quantized_models import network
from support import batch, case, parse, random, translate

NO_PASSES = ("--skip-pass", "all")


def float_network():
    return parse(
        """g (float[1, 32, 26, 26] x) => (y) <int64[3] steps = {32, 1, 576}> {
            mixed = Conv(x, pointwise)
            spread = Conv<pads = [1, 1, 1, 1]>(mixed, dense)
            filtered = Conv<group = 32>(spread, depthwise)
            sequence = Reshape(filtered, steps)
            y = GRU<hidden_size = 5>(sequence, w, r)
        }""",
        pointwise=random(32, 32, 1, 1) / 6,
        dense=random(32, 32, 3, 3, seed=1) / 17,
        depthwise=random(32, 1, 3, 3, seed=2) / 3,
        w=random(1, 15, 576, seed=3) / 24,
        r=random(1, 15, 5, seed=4),
    )


CALLS = {
    "float_speed": (float_network, "speed", {"matmul", "winograd_conv", "depthwise_conv"}),
    "float_size": (float_network, "size", {"matmul", "conv", "depthwise_conv"}),
    "int8_speed": (network, "speed", {"integer_conv", "integer_matmul"}),
    "int8_size": (network, "size", {"micro_conv", "micro_depthwise", "micro_matmul", "micro_matvec"}),
}


@pytest.mark.parametrize("name", CALLS)
def test_kernels_suit_the_target_without_passes(tmp_path, name):
    model, goal, expected = CALLS[name]
    translate(model(), tmp_path, "--optimize", goal, *NO_PASSES)
    calls = re.findall(
        r"^ +(\w*(?:conv|depthwise|matmul|matvec))[<(]", (tmp_path / "net.hpp").read_text(), re.MULTILINE
    )
    assert set(calls) == expected


# The evaluator reads each layer's weights back through its layout, and so judges the packing.
test_packed_weights_unpack = batch(
    {
        name: case(model, "--optimize", goal, *NO_PASSES, **({"atol": 1} if model is network else {}))
        for name, (model, goal, _) in CALLS.items()
    },
    "--evaluate",
)

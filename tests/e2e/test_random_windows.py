"""Seeded convolutions and pools of every kind, so that the passes' rewrites meet shapes that nobody chose."""

from functools import partial
from random import Random

import numpy as np
import pytest
from support import batch, case, parse, random


def windowed_layer(seed):
    choose = Random(seed).choice
    rank = choose([1, 2, 2, 2, 3])
    op = choose(["Conv"] * 5 + ["ConvTranspose"] * 2 + ["MaxPool", "AveragePool"])
    is_pool = op.endswith("Pool")
    plain = choose([True, False])
    taps = [choose([1, 2, 3, 3, 4, 5, 7][: 7 if rank < 3 else 3]) for _ in range(rank)]
    strides = [1 if plain else choose([1, 2, 3]) for _ in taps]
    dilations = [1 if plain or op == "AveragePool" else choose([1, 1, 2]) for _ in taps]
    pads = [choose(range(size)) for size in taps * 2]
    extra = [0, 1, 2, 5, 11, 24, 90][: {1: 7, 2: 6, 3: 4}[rank]]
    space = [size * dilation + choose(extra) for size, dilation in zip(taps, dilations, strict=True)]
    groups = choose([1, 1, 1, 1, 2, 6, 20])
    channels, outputs = (choose([1, 1, 3, 8, 17, 40] if groups == 1 else [1, 1, 2, 5]) for _ in range(2))

    attributes = f"kernel_shape={taps}, strides={strides}, dilations={dilations}, pads={pads}"
    shape = [choose([1, 1, 2]), groups * channels, *space]
    if is_pool:
        return parse(f"g (float{shape} x) => (float[] y) {{ y = {op}<{attributes}, ceil_mode={seed % 2}>(x) }}")
    sizes = [groups * outputs, channels] if op == "Conv" else [groups * channels, outputs]
    return parse(
        f"""g (float{shape} x) => (float[] y) {{
            c = {op}<{attributes}, group={groups}>(x, w, b) p = PRelu(c, slopes) y = Add(p, p)
        }}""",
        w=random(*sizes, *taps) / np.float32(np.sqrt(channels * np.prod(taps))),
        b=random(groups * outputs),
        slopes=random(groups * outputs, *[1] * rank),
    )


def seeded_case(seed):
    return case(windowed_layer(seed))


test_layers = pytest.mark.full(batch({str(seed): partial(seeded_case, seed) for seed in range(300)}))

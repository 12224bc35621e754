"""The list of recipes that extend a random graph, and the random choices that they make."""

import math

import numpy as np
from growing_graph import SETS, Rejected

RECIPES = []
# Continuous, and keep the shape: these also make up the bodies of branches and loops.
STEADY_RECIPES = []
# Around the widths of vectors and tiles.
SIZES = [1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 24, 32, 33]


def recipe(weight, steady=False):
    def register(function):
        RECIPES.extend([function] * weight)
        STEADY_RECIPES.extend([function] * weight * steady)
        return function

    return register


def pick(g, options):
    require(len(options) > 0)
    return options[g.random.integers(len(options))]


def between(g, low, high, count=None):
    return np.asarray(g.random.integers(low, high, count, endpoint=True)).tolist()


def chance(g, probability=0.5):
    return g.random.random() < probability


def require(condition):
    if not condition:
        raise Rejected


def floats(g, *shape, low=-1.0, high=1.0):
    require(None not in shape)
    return np.asarray(g.random.uniform(low, high, shape), np.float32)


def weights(g, *shape, fan_in):
    """Mostly constant."""
    require(None not in shape)
    scale = 1.5 / math.sqrt(max(fan_in or 1, 1))
    if chance(g, 0.1):
        return g.input([floats(g, *shape, low=-scale, high=scale) for _ in range(SETS)])
    return floats(g, *shape, low=-scale, high=scale)


def ints(*values):
    return np.array(values, np.int64)


def axis_of(g, x):
    require(x.rank > 0)
    return between(g, -x.rank, x.rank - 1)


def some_axes(g, x):
    require(x.rank > 0)
    return g.random.permutation(x.rank)[: between(g, 1, x.rank)].tolist()


def least(x, axis):
    return min(x.sizes[axis])


def partner(g, x):
    """Something of the same type that broadcasts to `x`."""
    fitting = [
        t
        for t in g.tensors
        if t.dtype == x.dtype
        and t.rank <= x.rank
        and all(a in (b, (1,) * SETS) for a, b in zip(t.sizes[::-1], x.sizes[::-1], strict=False))
    ]
    if chance(g, 0.6):
        return pick(g, fitting)
    shape = [size if size is not None and chance(g) else 1 for size in x.shape][between(g, 0, x.rank) :]
    return floats(g, *shape) if x.dtype.kind == "f" else g.random.integers(1, 9, shape).astype(x.dtype)

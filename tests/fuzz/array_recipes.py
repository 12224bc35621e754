"""Recipes for arithmetic, shapes and indexing. Each takes a float tensor and gives a new one, or raises Rejected."""

import numpy as np
from choices import axis_of, between, chance, floats, ints, least, partner, pick, recipe, require, some_axes
from growing_graph import SETS
from onnx import TensorProto


@recipe(10, steady=True)
def activation(g, x):
    ops = "Relu Relu Sigmoid Tanh Erf Neg Abs Softplus Softsign HardSwish HardSigmoid Elu Selu Celu Mish Sin Identity"
    return g.add(pick(g, ops.split()), x)


@recipe(4, steady=True)
def activation_with_settings(g, x):
    return pick(
        g,
        [
            lambda: g.add("LeakyRelu", x, alpha=pick(g, [0.1, 1.5, -0.5])),
            lambda: g.add("Clip", x, pick(g, [None, floats(g, high=0)]), floats(g, low=0)),
            lambda: g.add("Gelu", x, approximate=pick(g, ["none", "tanh"])),
            lambda: g.add("PRelu", x, partner(g, x)),
            lambda: g.add("Mul", x, g.add("Sigmoid", x)),
            lambda: g.add("Pow", x, np.float32(pick(g, [1, 2, 3]))),
        ],
    )()


@recipe(12, steady=True)
def arithmetic(g, x):
    operands = [x, partner(g, x)][:: pick(g, [1, -1])]
    return g.add(pick(g, ["Add", "Add", "Sub", "Mul", "Mul", "Min", "Max", "Sum"]), *operands)


@recipe(3)
def touchy_arithmetic(g, x):
    if chance(g):
        return g.add(pick(g, ["Floor", "Ceil", "Round", "Sign", "Exp"]), x)
    positive = g.add("Add", g.add("Abs", x), np.float32(0.5))
    return (
        g.add("Div", partner(g, x), positive) if chance(g) else g.add(pick(g, ["Sqrt", "Log", "Reciprocal"]), positive)
    )


@recipe(3)
def selection(g, x):
    mask = g.add(pick(g, ["Less", "GreaterOrEqual", "Equal"]), x, partner(g, x))
    if chance(g, 0.3):
        mask = g.add(pick(g, ["And", "Or", "Xor"]), g.add("Not", mask), g.add("Greater", x, floats(g)))
    return g.add("Where", mask, partner(g, x), x) if chance(g, 0.7) else g.add("Cast", mask, to=TensorProto.FLOAT)


@recipe(3)
def other_types(g, x):
    """Some steps in integers or doubles."""
    to = pick(g, [TensorProto.INT32, TensorProto.INT64, TensorProto.DOUBLE])
    y = g.add("Cast", g.add("Mul", x, np.float32(9)), to=to)
    for _ in range(between(g, 1, 3)):
        y = pick(g, [arithmetic, arithmetic, transpose, reshape, slice_, concat, reduction, gather])(g, y)
    return g.add("Cast", y, to=TensorProto.FLOAT)


@recipe(6)
def transpose(g, x):
    require(x.rank > 1)
    return g.add("Transpose", x, perm=g.random.permutation(x.rank).tolist())


@recipe(6)
def reshape(g, x):
    axis = axis_of(g, x) % x.rank
    before, size, after = [0] * axis, x.shape[axis], x.shape[axis + 1 :]
    if chance(g, 0.3):
        if size == 1 and chance(g):
            return g.add("Squeeze", x, ints(axis))
        return g.add("Flatten", x, axis=axis) if chance(g, 0.3) else g.add("Unsqueeze", x, ints(between(g, -1, x.rank)))
    if after and chance(g):
        require(None not in after[1:])
        return g.add("Reshape", x, ints(*before, -1, *after[1:]))
    require(size and after.count(None) < 2)
    factor = pick(g, [n for n in range(1, size + 1) if size % n == 0])
    return g.add("Reshape", x, ints(*before, factor, size // factor, *(-1 if n is None else n for n in after)))


@recipe(2)
def reshape_by_shape(g, x):
    """The chains that exporters write for sizes that they do not know."""
    require(x.rank > 1)
    sizes = [g.add("Gather", g.add("Shape", x), ints(axis)) for axis in g.random.permutation(x.rank)]
    if chance(g):
        sizes[:2] = [g.add("Mul", *sizes[:2])]
    require(all(run[0].size for run in x.runs))
    return g.add("Reshape", x, g.add("Concat", *sizes, axis=0))


@recipe(5)
def slice_(g, x):
    axes = some_axes(g, x)[:2]
    steps = [pick(g, [1, 1, 1, 2, 3, -1, -2]) for _ in axes]
    ranges = [(between(g, 0, least(x, axis) // 2), pick(g, [-1, 2**63 - 1, between(g, 1, 9)])) for axis in axes]
    ranges = [
        span if step > 0 else (pick(g, [-1, 3, 99]), pick(g, [-(2**62), 0]))
        for span, step in zip(ranges, steps, strict=True)
    ]
    return g.add("Slice", x, *(ints(*ends) for ends in zip(*ranges, strict=True)), ints(*axes), ints(*steps))


@recipe(3)
def split(g, x):
    axis = axis_of(g, x)
    require(x.shape[axis])
    first = between(g, 0, x.shape[axis])
    return pick(g, g.add("Split", x, ints(first, x.shape[axis] - first), axis=axis, outputs=2))


@recipe(6)
def concat(g, x):
    axis = axis_of(g, x) % x.rank
    rest = x.sizes[:axis], x.sizes[axis + 1 :]
    fitting = [
        t for t in g.tensors if (t.dtype, t.rank) == (x.dtype, x.rank) and (t.sizes[:axis], t.sizes[axis + 1 :]) == rest
    ]
    parts = [pick(g, fitting) for _ in range(between(g, 1, 2))]
    parts.insert(between(g, 0, len(parts)), x)
    return g.add("Concat", *parts, axis=axis)


@recipe(2)
def repeat(g, x):
    require(x.rank > 0)
    if chance(g):
        return g.add("Tile", x, ints(*between(g, 1, 2, x.rank)))
    return g.add("Expand", x, ints(*[2] * chance(g, 0.3), *(between(g, 1, 4) if size == 1 else 1 for size in x.shape)))


@recipe(3)
def gather(g, x):
    axis = axis_of(g, x)
    size, shape = least(x, axis), between(g, 1, 3, between(g, 0, 2))
    require(size > 0)
    values = [np.asarray(g.random.integers(-size, size, shape)) for _ in range(SETS)]
    return g.add("Gather", x, g.input(values) if chance(g) else values[0], axis=axis)


@recipe(3)
def pad(g, x):
    axes, mode = some_axes(g, x)[:2], pick(g, ["constant", "constant", "edge", "reflect", "wrap"])
    require(all(least(x, axis) > 2 for axis in axes))
    amounts = between(g, -1 if mode == "constant" else 0, 2, 2 * len(axes))
    return g.add("Pad", x, ints(*amounts), pick(g, [None, floats(g)]), ints(*axes), mode=mode)


@recipe(5)
def reduction(g, x):
    ops = ["Sum", "Mean", "Max", "Min"] + ["L1", "L2", "SumSquare", "LogSumExp"] * (x.dtype == np.float32)
    require(all(run[0].size for run in x.runs))
    return g.add("Reduce" + pick(g, ops), x, ints(*some_axes(g, x)), keepdims=between(g, 0, 1))


@recipe(2)
def ranking(g, x):
    axis = axis_of(g, x)
    require(all(run[0].size for run in x.runs))
    if chance(g):
        places = g.add(pick(g, ["ArgMax", "ArgMin"]), x, axis=axis, select_last_index=between(g, 0, 1))
    else:
        places = g.add("TopK", x, ints(between(g, 1, least(x, axis))), axis=axis, largest=between(g, 0, 1), outputs=2)[
            1
        ]
    if chance(g):
        return g.add("ScatterElements", x, places, g.add("Cast", places, to=TensorProto.FLOAT), axis=axis)
    return g.add("GatherElements", x, places, axis=axis)


@recipe(4, steady=True)
def along_axis(g, x):
    if chance(g, 0.2):
        return g.add("CumSum", x, np.int64(axis_of(g, x)), exclusive=between(g, 0, 1), reverse=between(g, 0, 1))
    return g.add(pick(g, ["Softmax", "Softmax", "LogSoftmax"]), x, axis=axis_of(g, x))

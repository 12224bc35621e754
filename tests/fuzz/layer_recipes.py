"""Recipes for the layers of networks, and for control flow around them."""

import math

import numpy as np
from array_recipes import (
    activation,
    activation_with_settings,
    along_axis,
    arithmetic,
    concat,
    pad,
    reduction,
    reshape,
    slice_,
    split,
    transpose,
)
from choices import (
    SIZES,
    STEADY_RECIPES,
    axis_of,
    between,
    chance,
    floats,
    ints,
    least,
    partner,
    pick,
    recipe,
    require,
    weights,
)
from growing_graph import SETS, Tensor, make_graph


@recipe(4, steady=True)
def normalization(g, x):
    require(x.rank > 1 and all(run[0].size for run in x.runs))
    if chance(g, 0.4):
        shape = x.shape[between(g, 1, x.rank - 1) :]
        return g.add("LayerNormalization", x, floats(g, *shape), floats(g, *shape), axis=-len(shape))
    scale, shift, mean = (floats(g, x.shape[1]) for _ in range(3))
    if chance(g, 0.3):
        return g.add("InstanceNormalization", x, scale, shift)
    return g.add("BatchNormalization", x, scale, shift, mean, floats(g, x.shape[1], low=0.5, high=2))


@recipe(2, steady=True)
def written_out_norm(g, x):
    axes = ints(axis_of(g, x))
    require(all(run[0].size for run in x.runs))
    centred = g.add("Sub", x, g.add("ReduceMean", x, axes)) if chance(g) else x
    variance = g.add("ReduceMean", g.add("Pow", centred, np.float32(2)), axes)
    return g.add("Div", centred, g.add("Sqrt", g.add("Add", variance, np.float32(0.01))))


@recipe(7)
def product(g, x):
    require(x.rank > 0)
    depth, width = x.shape[-1], pick(g, SIZES)
    if x.rank == 2 and chance(g):
        flip = between(g, 0, 1)
        matrix = weights(g, *[depth, width][:: -1 if flip else 1], fan_in=depth)
        return g.add("Gemm", x, matrix, pick(g, [None, floats(g, width)]), transB=flip, alpha=pick(g, [1.0, 0.5]))
    if x.rank > 1 and chance(g, 0.2):
        return g.add("MatMul", weights(g, width, x.shape[-2], fan_in=x.shape[-2]), x)
    return g.add("MatMul", x, weights(g, depth, *[width] * chance(g, 0.9), fan_in=depth))


@recipe(2, steady=True)
def attention(g, x):
    require(x.rank > 1)
    keys, values = (pick(g, [t for t in g.tensors if t.dtype == x.dtype and t.sizes == x.sizes]) for _ in range(2))
    scores = g.add("MatMul", x, g.add("Transpose", keys, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2]))
    if chance(g):
        scores = g.add(pick(g, ["Mul", "Div"]), scores, floats(g, low=0.5, high=3))
    if chance(g):
        scores = g.add("Add", scores, partner(g, scores))
    return g.add("MatMul", g.add("Softmax", scores, axis=-1), values)


def window(g, x):
    require(3 <= x.rank <= 5 and all(run[0].size for run in x.runs))
    same = between(g, 0, 1)

    def per_axis(*options):
        return [pick(g, options)] * (x.rank - 2) if same else [pick(g, options) for _ in range(x.rank - 2)]

    kernel, dilations = per_axis(1, 1, 2, 3, 3, 3, 5), per_axis(1, 1, 1, 1, 2)
    pads = [size // 2 if same else between(g, 0, size - 1) for size in kernel * 2]
    for axis, size in enumerate(kernel):
        require(least(x, axis + 2) + pads[axis] + pads[axis + len(kernel)] > (size - 1) * dilations[axis])
    return {"kernel_shape": kernel, "pads": pads, "strides": per_axis(1, 1, 1, 2, 2, 3), "dilations": dilations}


@recipe(16)
def convolution(g, x):
    settings = window(g, x)
    channels, kernel = x.shape[1], settings["kernel_shape"]
    require(channels)
    groups = pick(g, [1, 1, channels, pick(g, [n for n in range(1, channels + 1) if channels % n == 0])])
    each = pick(g, SIZES if groups == 1 else [1, 1, 2, 5])
    bias, fan_in = pick(g, [None, floats(g, groups * each)]), channels // groups * math.prod(kernel)
    if chance(g, 0.15):
        return g.add(
            "ConvTranspose", x, weights(g, channels, each, *kernel, fan_in=fan_in), bias, group=groups, **settings
        )
    return g.add(
        "Conv", x, weights(g, groups * each, channels // groups, *kernel, fan_in=fan_in), bias, group=groups, **settings
    )


@recipe(5)
def pooling(g, x):
    settings = window(g, x) | {"ceil_mode": between(g, 0, 1)}
    # The specification gives no result for a window that holds only padding.
    settings["dilations" if any(settings["pads"]) else "pads"] = None
    if chance(g, 0.3):
        return g.add(pick(g, ["GlobalAveragePool", "GlobalMaxPool"]), x)
    return (
        g.add("MaxPool", x, **settings)
        if chance(g)
        else g.add("AveragePool", x, count_include_pad=between(g, 0, 1), **settings)
    )


@recipe(3)
def image_block(g, x):
    """What CNNs put between their convolutions."""
    require(x.rank == 4 and x.shape[1] and all(run[0].size for run in x.runs))
    channels = x.shape[1]
    if chance(g, 0.3):
        gate = g.add("Conv", g.add("GlobalAveragePool", x), floats(g, channels, channels, 1, 1))
        return g.add("Mul", x, g.add("Sigmoid", gate))
    if chance(g, 0.3):
        return (
            g.add("DepthToSpace", x, blocksize=2, mode=pick(g, ["DCR", "CRD"]))
            if chance(g)
            else g.add("SpaceToDepth", x, blocksize=2)
        )
    if chance(g):
        scales = np.float32([1, 1, *[pick(g, [2, 2, 1.5, 0.5])] * 2])
        require(least(x, 2) > 1 and least(x, 3) > 1)
        return g.add(
            "Resize",
            x,
            None,
            scales,
            mode=pick(g, ["nearest", "linear"]),
            coordinate_transformation_mode=pick(g, ["half_pixel", "asymmetric"]),
        )
    require(None not in x.shape[2:])
    halves = g.add("Reshape", x, ints(0, 2, channels // 2, *x.shape[2:]))
    return g.add("Reshape", g.add("Transpose", halves, perm=[0, 2, 1, 3, 4]), ints(0, channels, *x.shape[2:]))


@recipe(2)
def recurrent(g, x):
    require(x.rank == 3 and all(run[0].size for run in x.runs))
    (op, gates), hidden = pick(g, [("RNN", 1), ("GRU", 3), ("LSTM", 4)]), pick(g, SIZES)
    direction, count = pick(g, [("forward", 1), ("reverse", 1), ("bidirectional", 2)])
    matrices = [weights(g, count, gates * hidden, depth, fan_in=depth) for depth in (x.shape[2], hidden)]
    bias = floats(g, count, 2 * gates * hidden)
    return pick(g, g.add(op, x, *matrices, bias, hidden_size=hidden, direction=direction, outputs=2))


def requantize(g, x):
    scale = np.float32(g.random.uniform(0.01, 0.05))
    zero = pick(g, [np.int8(between(g, -20, 20)), np.uint8(between(g, 100, 150)), np.int8(-128)])
    return g.add("DequantizeLinear", g.add("QuantizeLinear", x, scale, zero), scale, zero)


@recipe(4)
def quantized(g, x):
    x = requantize(g, x)
    if chance(g, 0.4):
        return requantize(g, pick(g, [activation, arithmetic, pooling, concat, reshape, along_axis])(g, x))
    require(x.rank > 1)
    width, settings = pick(g, SIZES), window(g, x) if x.rank > 2 and chance(g, 0.8) else None
    shape, axis = ([width, x.shape[1], *settings["kernel_shape"]], 0) if settings else ([x.shape[-1], width], 1)
    depthwise = bool(settings) and chance(g, 0.3)
    if depthwise:
        shape[:2] = x.shape[1], 1
    require(None not in shape)
    scales = floats(g, *[shape[axis]] * chance(g), low=0.001, high=0.004)
    matrix = g.add("DequantizeLinear", g.random.integers(-127, 128, shape).astype(np.int8), scales, axis=axis)
    y = (
        g.add("Conv", x, matrix, group=shape[0] if depthwise else 1, **settings)
        if settings
        else g.add("MatMul", x, matrix)
    )
    return requantize(g, y)


def steady_chain(g, x):
    for _ in range(between(g, 1, 3)):
        x = pick(g, STEADY_RECIPES)(g, x)
    return x


def captured(nodes, parameters=()):
    made = {tensor for node in nodes for tensor in node.outputs}
    return [tensor for node in nodes for tensor in node.reads if tensor not in made and tensor not in parameters]


@recipe(2, steady=True)
def branch(g, x):
    bodies, captures = {}, []
    for name in ("then_branch", "else_branch"):
        with g.body() as nodes:
            result = steady_chain(g, x)
        bodies[name] = make_graph(nodes, [], [result])
        captures += captured(nodes)
    return g.add("If", g.input([np.bool_(chance(g)) for _ in range(SETS)]), captures=captures, **bodies)


@recipe(2)
def loop(g, x):
    """Two carried values, which may swap, and a scan output."""
    with g.body() as nodes:
        count, going = (Tensor(g.name("p"), [[np.asarray(value)] * 3] * SETS) for value in (np.int64(0), True))
        carried = [Tensor(g.name("p"), x.runs) for _ in range(2)]
        g.tensors += carried
        results = [steady_chain(g, carried[0]), g.add("Identity", pick(g, carried))][:: pick(g, [1, -1])]
        results = [g.add("Identity", going), *results, steady_chain(g, pick(g, carried + results))]
    parameters = [count, going, *carried]
    body = make_graph(nodes, parameters, results, shaped=False)
    for position in range(2):
        body.input[position].CopyFrom(parameters[position].declare())
    trips = np.int64(between(g, 1, 3))
    return pick(
        g, g.add("Loop", trips, np.bool_(True), x, x, body=body, captures=captured(nodes, parameters), outputs=3)
    )


@recipe(1)
def inverted_bottleneck(g, x):
    require(x.rank == 4 and x.shape[1])
    channels, taps = x.shape[1], pick(g, [3, 3, 5])
    wide = channels * between(g, 2, 6)
    y = activation(g, g.add("Conv", x, weights(g, wide, channels, 1, 1, fan_in=channels), floats(g, wide)))
    settings = {"group": wide, "pads": [taps // 2] * 4, "strides": [pick(g, [1, 1, 2])] * 2}
    y = activation(g, g.add("Conv", y, weights(g, wide, 1, taps, taps, fan_in=taps * taps), **settings))
    return g.add("Conv", y, weights(g, pick(g, [channels, *SIZES]), wide, 1, 1, fan_in=wide))


@recipe(1)
def wide_convolution(g, x):
    """Large enough for Winograd's method."""
    require(x.rank == 4 and x.shape[1])
    width = pick(g, [16, 24, 32, 40, 64])
    return g.add("Conv", x, floats(g, width, x.shape[1], 3, 3) / math.sqrt(9 * x.shape[1]), pads=between(g, 0, 1, 4))


# What graphs of one kind are made of, so that the patterns that passes look for come up often.
IMAGE_RECIPES = [
    *[convolution, activation, wide_convolution, inverted_bottleneck, image_block, quantized] * 2,
    *[pooling, arithmetic, concat, split, pad, normalization, activation_with_settings, reduction, slice_],
]
SEQUENCE_RECIPES = [
    *[product, product, attention, recurrent, arithmetic, transpose, reshape] * 2,
    *[normalization, written_out_norm, activation_with_settings, convolution, split, concat, quantized, loop],
]

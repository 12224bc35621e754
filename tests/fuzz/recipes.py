"""Ways to extend a random graph. Each takes a float tensor and gives a new tensor, or raises Rejected."""

import math

import numpy as np
from growing_graph import SETS, Rejected, Tensor, make_graph
from onnx import TensorProto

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

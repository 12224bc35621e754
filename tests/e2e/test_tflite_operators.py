"""Each operator of .tflite files against LiteRT or TFLite Micro.

The interpreters round in several steps of fixed point where ingot rounds once, so a quantised result that is computed,
and not just moved, may differ by one.
"""

import re
import struct
from functools import partial

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from support import ROOT, batch, random
from tflite_models import MICRO, Graph, Tensor, TfliteCase, given, ints, like, options, result, single

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
RELU, RELU6, TANH = (getattr(schema.ActivationFunctionType, name) for name in ("RELU", "RELU6", "TANH"))
rounded = partial(single, atol=1)


def x(*shape, seed=0, times=1):
    return given(random(*shape, seed=seed) * np.float32(times))


def positive(*shape, seed=0):
    return given(random(*shape, seed=seed) + np.float32(1.25))


def whole(*shape, seed=0):
    return given(np.int32(random(*shape, dtype=np.int8, seed=seed)))


def truth(*shape, seed=0):
    return given(random(*shape, seed=seed) > 0)


def q8(*shape, seed=0, scale=0.02, zero=-7):
    return given(random(*shape, dtype=np.int8, seed=seed), scale, zero)


def u8(*shape, seed=0):
    return given(random(*shape, dtype=np.uint8, seed=seed), 0.02, 121)


def q16(*shape, seed=0):
    return given(np.int16(random(*shape, seed=seed) * 32000), 1 / 8192)


def r8(scale, zero=3, *shape):
    return result(*shape, dtype=np.int8, scale=scale, zero=zero)


def filters(*shape, axis=0, seed=0):
    """int8, with a scale for each output channel, or with one if `axis` is None."""
    scale = 0.004 if axis is None else np.linspace(0.002, 0.005, shape[axis])
    return Tensor(np.maximum(random(*shape, dtype=np.int8, seed=seed), -127), scale=scale, axis=axis or 0)


def bias(count, image, weights, dtype=np.int32):
    return Tensor(dtype(random(count) * 3000), scale=np.float32(image.scale) * np.float32(weights.scale))


def with_bias(image, weights, count, dtype=np.int32):
    return image, weights, bias(count, image, weights, dtype)


def window(kind, padding=SAME, strides=(2, 1), **fields):
    return options(kind, padding=padding, strideH=strides[0], strideW=strides[1], **fields)


def pool(padding=SAME, **fields):
    return window("Pool2D", padding, filterHeight=3, filterWidth=2, **fields)


def boolean():
    return result(dtype=np.bool_)


def int32():
    return result(dtype=np.int32)


UNARY = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND SIGN"
FUSING = {"ADD": "Add", "SUB": "Sub", "MUL": "Mul", "DIV": "Div"}
COMPARISONS = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split()
ELEMENTWISE = {
    **{name: single(name, x(3, 7, times=8)) for name in f"{UNARY} SIN SQUARE TANH ZEROS_LIKE".split()},
    **{name: single(name, positive(3, 7)) for name in ("LOG", "SQRT", "RSQRT")},
    **{
        f"{name} int8": rounded(name, q8(3, 40), out=r8(0.03))
        for name in "ABS ELU HARD_SWISH RELU RELU6 RELU_N1_TO_1 QUANTIZE".split()
    },
    **{
        name: single(name, x(2, 1, 5), positive(3, 1), table=options(kind, fusedActivationFunction=RELU))
        for name, kind in FUSING.items()
    },
    **{
        f"{name} {kind.__name__}": rounded(name, kind(2, 3, 8), kind(3, 8, seed=1), table=table, out=out)
        for name, table in (
            ("ADD", options("Add", potScaleInt16=False)),
            ("SUB", options("Sub", potScaleInt16=False)),
            ("MUL", options("Mul")),
        )
        for kind, out in ((q8, r8(0.05)), (u8, like(u8(1))), (q16, result(dtype=np.int16, scale=1 / 2048)))
    },
    **{
        name: single(name, x(2, 5, times=5), x(5, seed=1))
        for name in "MAXIMUM MINIMUM SQUARED_DIFFERENCE FLOOR_DIV FLOOR_MOD PRELU".split()
    },
    **{f"{name} int32": single(name, whole(4, 4), ints(3, -7, 1, 12)) for name in ("FLOOR_DIV", "FLOOR_MOD")},
    **{name: single(name, given(ints(1, 2, 3)), ints(2), out=boolean()) for name in COMPARISONS},
    **{name: single(name, truth(3, 6), truth(6)) for name in ("LOGICAL_AND", "LOGICAL_OR")},
    "LESS int8": single("LESS", q8(40), q8(40, seed=1, scale=0.013, zero=9), out=boolean()),
    "LOGICAL_NOT": single("LOGICAL_NOT", truth(9)),
    "POW": single("POW", positive(2, 5), x(5)),
    "ADD_N": single("ADD_N", x(2, 5), x(2, 5, seed=1), x(2, 5, seed=2)),
    "SELECT": single("SELECT", truth(4), x(4, 4), x(4, 4, seed=1), out=result()),
    "SELECT_V2": single("SELECT_V2", truth(4), x(4, 4), x(4, 1), out=result()),
    "LEAKY_RELU": single("LEAKY_RELU", x(9), table=options("LeakyRelu", alpha=0.3)),
    "LEAKY_RELU int8": rounded("LEAKY_RELU", q8(90), table=options("LeakyRelu", alpha=0.3)),
    "PRELU int8": rounded("PRELU", q8(1, 3, 3, 4), filters(1, 1, 4, axis=None)),
    "GELU": single("GELU", x(30, times=4), table=options("Gelu")),
    "GELU tanh": single("GELU", x(30, times=4), table=options("Gelu", approximate=True)),
    "LOGISTIC int8": rounded("LOGISTIC", q8(99), out=r8(1 / 256, -128)),
    "TANH int8": rounded("TANH", q8(99), out=r8(1 / 128, 0)),
    "CAST": single("CAST", x(9, times=40), out=int32()),
    "QUANTIZE": rounded("QUANTIZE", x(40), out=r8(0.007)),
    "QUANTIZE uint8": single("QUANTIZE", q8(40), out=result(dtype=np.uint8, scale=0.02, zero=121)),
    "DEQUANTIZE": single("DEQUANTIZE", q8(40), out=result()),
    "DEQUANTIZE float16": single("DEQUANTIZE", given(random(9, dtype=np.float16)), out=result()),
}

REDUCTIONS = {
    **{
        name: single(name, x(2, 3, 4), ints(0, -1, 2), table=options("Reducer", keepDims=name == "SUM"))
        for name in "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD".split()
    },
    **{name: single(name, truth(9, 2), ints(1), table=options("Reducer")) for name in ("REDUCE_ALL", "REDUCE_ANY")},
    "MEAN int8": rounded("MEAN", q8(1, 5, 4, 8), ints(1, 2), table=options("Reducer"), out=r8(0.006)),
    "ARG_MAX": single("ARG_MAX", q8(3, 9), ints(1), table=options("ArgMax", outputType=2), out=int32()),
    "ARG_MIN": single("ARG_MIN", x(3, 9), ints(0), table=options("ArgMin", outputType=4), out=result(dtype=np.int64)),
    "TOPK_V2": single("TOPK_V2", x(2, 9), np.int32(3), out=[result(), int32()]),
    "CUMSUM": single("CUMSUM", x(3, 5), np.int32(1), table=options("Cumsum", exclusive=True, reverse=True)),
    "SOFTMAX": single("SOFTMAX", x(3, 9), table=options("Softmax", beta=0.5)),
    "SOFTMAX int8": rounded("SOFTMAX", q8(3, 9), table=options("Softmax", beta=1), out=r8(1 / 256, -128)),
    "L2_NORMALIZATION": single("L2_NORMALIZATION", x(3, 9), table=options("L2Norm")),
}

DILATED = {"dilationHFactor": 1, "dilationWFactor": 2}
LAYERS = {
    "CONV_2D": single(
        "CONV_2D",
        x(2, 8, 7, 3),
        random(5, 3, 2, 3),
        random(5),
        table=window("Conv2D", fusedActivationFunction=RELU6, **DILATED),
    ),
    "CONV_2D groups": single("CONV_2D", x(1, 6, 6, 4), random(6, 3, 3, 2), random(6), table=window("Conv2D", VALID)),
    "CONV_2D int8": rounded(
        "CONV_2D",
        *with_bias(q8(1, 8, 7, 3), filters(9, 3, 3, 3), 9),
        table=window("Conv2D", fusedActivationFunction=RELU),
        out=r8(0.04),
    ),
    "CONV_2D uint8": rounded(
        "CONV_2D",
        *with_bias(u8(1, 6, 6, 3), Tensor(random(4, 3, 3, 3, dtype=np.uint8), scale=0.002, zero=140), 4),
        table=window("Conv2D"),
    ),
    "CONV_2D int16": rounded(
        "CONV_2D",
        *with_bias(q16(1, 6, 6, 3), filters(4, 3, 3, 3), 4, np.int64),
        table=window("Conv2D"),
        out=result(dtype=np.int16, scale=1 / 2048),
    ),
    "DEPTHWISE_CONV_2D": single(
        "DEPTHWISE_CONV_2D",
        x(1, 8, 7, 3),
        random(1, 3, 2, 6),
        random(6),
        table=window("DepthwiseConv2D", depthMultiplier=2, **DILATED),
    ),
    "DEPTHWISE_CONV_2D int8": rounded(
        "DEPTHWISE_CONV_2D",
        *with_bias(q8(1, 8, 7, 12), filters(1, 3, 3, 12, axis=3), 12),
        table=window("DepthwiseConv2D", depthMultiplier=1),
    ),
    **{
        f"TRANSPOSE_CONV {size}": single(
            "TRANSPOSE_CONV",
            *(ints(1, *size, 5), random(5, 3, 2, 3), x(1, 4, 3, 3), random(5)),
            table=window("TransposeConv", padding, (2, 2)),
        )
        for padding, size in ((SAME, (8, 6)), (SAME, (7, 5)), (VALID, (9, 6)))
    },
    "TRANSPOSE_CONV int8": rounded(
        "TRANSPOSE_CONV", ints(1, 8, 3, 4), filters(4, 3, 3, 3), q8(1, 4, 3, 3), table=window("TransposeConv")
    ),
    "FULLY_CONNECTED": single(
        "FULLY_CONNECTED",
        x(2, 2, 6),
        random(5, 12),
        random(5),
        table=options("FullyConnected", fusedActivationFunction=RELU),
    ),
    "FULLY_CONNECTED keeping the rank": single(
        "FULLY_CONNECTED", x(2, 3, 6), random(5, 6), None, table=options("FullyConnected", keepNumDims=True)
    ),
    "FULLY_CONNECTED int8": rounded(
        "FULLY_CONNECTED", *with_bias(q8(2, 21), filters(7, 21), 7), table=options("FullyConnected"), out=r8(0.04)
    ),
    # LiteRT quantises the input, which loses nothing of these values.
    "FULLY_CONNECTED int8 weights": single(
        "FULLY_CONNECTED",
        *(given(np.float32([[127, -3, 50, 8]])), filters(5, 4, axis=None), random(5)),
        table=options("FullyConnected"),
    ),
    "BATCH_MATMUL": single(
        "BATCH_MATMUL", x(2, 1, 4, 3), x(3, 5, 4), table=options("BatchMatMul", adjX=True, adjY=True)
    ),
    "BATCH_MATMUL int8": rounded("BATCH_MATMUL", q8(2, 3, 8), q8(2, 8, 5), table=options("BatchMatMul"), out=r8(0.15)),
    **{name: single(name, x(1, 8, 7, 3), table=pool()) for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D")},
    "AVERAGE_POOL_2D int8": rounded("AVERAGE_POOL_2D", q8(1, 8, 7, 5), table=pool()),
    "MAX_POOL_2D int8": single("MAX_POOL_2D", q8(1, 8, 7, 5), table=pool(VALID, fusedActivationFunction=RELU)),
    **{
        f"{name} {mode}": single(name, x(1, 4, 5, 2), ints(7, 3), table=options(kind, **({mode: True} if mode else {})))
        for name, kind in (("RESIZE_BILINEAR", "ResizeBilinear"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"))
        for mode in ("", "alignCorners", "halfPixelCenters")
    },
}


def strided(*bounds, **masks):
    return single("STRIDED_SLICE", q8(3, 4, 5), *map(np.int32, bounds), table=options("StridedSlice", **masks))


MOVES = {
    "RESHAPE": single("RESHAPE", q8(2, 6), ints(3, -1)),
    "RESHAPE by option": single("RESHAPE", x(2, 6), table=options("Reshape", newShape=[4, 3])),
    "SQUEEZE": single("SQUEEZE", x(1, 3, 1), table=options("Squeeze", squeezeDims=[-1])),
    "EXPAND_DIMS": single("EXPAND_DIMS", x(2, 3), np.int32(-1)),
    "TRANSPOSE": single("TRANSPOSE", q8(2, 3, 4), ints(2, 0, 1)),
    "CONCATENATION": single("CONCATENATION", q8(2, 3), q8(2, 5), table=options("Concatenation", axis=-1)),
    "CONCATENATION rescaling": rounded(
        "CONCATENATION",
        u8(2, 3),
        given(random(2, 5, dtype=np.uint8), 0.013, 99),
        table=options("Concatenation", axis=1),
    ),
    "PACK": single("PACK", x(2, 3), x(2, 3, seed=1), table=options("Pack", valuesCount=2, axis=-1)),
    "UNPACK": single("UNPACK", x(3, 2), table=options("Unpack", num=2, axis=1), out=[result(), result()]),
    "SPLIT": single("SPLIT", np.int32(1), x(3, 4), table=options("Split", numSplits=2), out=[result(), result()]),
    "SPLIT_V": single(
        "SPLIT_V", x(3, 5), ints(-1, 2), np.int32(1), table=options("SplitV", numSplits=2), out=[result(), result()]
    ),
    "PAD": single("PAD", q8(1, 3, 4, 2), ints([0, 0], [1, 2], [0, 1], [0, 3])),
    "PADV2": single("PADV2", x(3, 4), ints([1, 2], [0, 1]), np.float32([5])),
    **{
        f"MIRROR_PAD {mode}": single("MIRROR_PAD", x(3, 4), ints([1, 2], [3, 0]), table=options("MirrorPad", mode=mode))
        for mode in (0, 1)
    },
    "SPACE_TO_BATCH_ND": single("SPACE_TO_BATCH_ND", q8(2, 3, 4, 2), ints(2, 3), ints([1, 0], [0, 2])),
    "BATCH_TO_SPACE_ND": single("BATCH_TO_SPACE_ND", x(12, 2, 2, 2), ints(2, 3), ints([1, 0], [0, 2])),
    "SPACE_TO_DEPTH": single("SPACE_TO_DEPTH", x(1, 4, 6, 3), table=options("SpaceToDepth", blockSize=2)),
    "DEPTH_TO_SPACE": single("DEPTH_TO_SPACE", q8(1, 2, 3, 12), table=options("DepthToSpace", blockSize=2)),
    "TILE": single("TILE", x(2, 3), ints(2, 3)),
    "BROADCAST_TO": single("BROADCAST_TO", x(3, 1), ints(2, 3, 4)),
    "BROADCAST_ARGS": single("BROADCAST_ARGS", given(ints(3, 1)), given(ints(2, 1, 4))),
    "FILL": single("FILL", ints(2, 3), x()),
    "RANGE": single("RANGE", np.int32(2), np.int32(11), np.int32(4), out=int32()),
    "SHAPE": single("SHAPE", x(2, 3), table=options("Shape", outType=2), out=int32()),
    "SLICE": single("SLICE", q8(4, 5), ints(1, 2), ints(2, -1), out=like(q8(2, 3))),
    "STRIDED_SLICE": strided([0, -1, 1], [0, 0, 4], [1, -2, 2], endMask=1),
    "STRIDED_SLICE shrinking": strided([-1, 0], [0, 0], [1, -1], shrinkAxisMask=1, beginMask=2, endMask=2),
    "STRIDED_SLICE ellipsis": strided([0, 0, 1], [0, 0, 3], [1, 1, 1], ellipsisMask=1, newAxisMask=2),
    "REVERSE_V2": single("REVERSE_V2", x(3, 4), ints(1)),
    "GATHER": single("GATHER", q8(3, 5, 2), given(ints([4, 0], [1, 1])), table=options("Gather", axis=1)),
    "GATHER in batches": single(
        "GATHER", x(2, 3, 5), given(ints([4, 0], [1, 3])), table=options("Gather", axis=2, batchDims=1)
    ),
    "GATHER_ND": single("GATHER_ND", x(3, 5, 2), given(ints([2, 4], [1, 0]))),
    "EMBEDDING_LOOKUP": single("EMBEDDING_LOOKUP", given(ints(3, 0, 3)), random(5, 4), out=result()),
    "EMBEDDING_LOOKUP int8": single("EMBEDDING_LOOKUP", given(ints(3, 0)), filters(5, 4, axis=None), out=result()),
    "DYNAMIC_UPDATE_SLICE": single("DYNAMIC_UPDATE_SLICE", x(4, 5), x(2, 2), given(ints(1, 9))),
}


def sparse_weights():
    """Rows of blocks of 1 x 4, most of them zero."""
    dense = random(6, 3, 4) * (random(6, 3, 1, seed=1) > 0.2)
    rows, columns = np.nonzero(dense.any(axis=2))
    axes = [schema.DimensionMetadataT() for _ in range(3)]
    axes[0].denseSize, axes[1].format, axes[2].denseSize = 6, schema.DimensionType.SPARSE_CSR, 4
    for part, values in (("arraySegments", np.searchsorted(rows, range(7))), ("arrayIndices", columns)):
        vector = schema.Uint8VectorT()
        vector.values = np.uint8(values)
        vars(axes[1]).update({part: vector, f"{part}Type": schema.SparseIndexVector.Uint8Vector})
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.blockMap, sparsity.dimMetadata = [0, 1, 2], [1], axes
    g = Graph()
    weights = g.add(
        "DENSIFY", [Tensor(dense.reshape(6, 12), sparsity=sparsity, stored=dense[rows, columns])], [result(6, 12)]
    )
    g.outputs = [g.add("FULLY_CONNECTED", [x(2, 12), weights, None], [result()], options("FullyConnected"))]
    return TfliteCase([g])


def svdf():
    state = result(2, 6 * 4, role="variable")
    table = options("SVDF", rank=2, fusedActivationFunction=RELU)
    return single("SVDF", x(2, 5), random(6, 5), random(6, 4), random(3), state, table=table, out=result(2, 3), calls=7)


def integer_svdf():
    state = result(1, 6 * 4, dtype=np.int16, scale=1 / 1024, role="variable")
    time = Tensor(np.int16(random(6, 4) * 2000), scale=1 / 4096)
    operands = (q8(1, 5), filters(6, 5, axis=None), time, bias(6, state, time), state)
    table = options("SVDF", rank=1, fusedActivationFunction=RELU)
    return rounded("SVDF", *operands, table=table, out=r8(0.02, 3, 1, 6), judge=MICRO, calls=7)


def lstm(is_time_major):
    steps = (4, 2) if is_time_major else (2, 4)
    weights = [random(3, depth, seed=gate) for depth in (5, 3) for gate in range(4)]
    biases = [random(3, seed=gate) for gate in range(4)]
    state = [result(2, 3, role="variable") for _ in range(2)]
    operands = [x(*steps, 5), *weights, *[None] * 3, *biases, None, None, *state, *[None] * 4]
    table = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=0.8, timeMajor=is_time_major)
    return single("UNIDIRECTIONAL_SEQUENCE_LSTM", *operands, table=table, out=result(*steps, 3), calls=3)


def formula(name, table=None):
    """A graph of one operator on two vectors."""
    return single(name, x(3), x(3, seed=1), table=table).graphs[0]


def branch(condition):
    table = options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
    main = single("IF", given([condition]), x(3), x(3, seed=1), table=table, out=result(3)).graphs[0]
    return TfliteCase([main, formula("MAXIMUM"), formula("SQUARED_DIFFERENCE")])


def loop():
    condition, body = (Graph(inputs=[given(ints(0)), x(3)]) for _ in range(2))
    condition.outputs = [condition.add("LESS", [condition.inputs[0], ints(5)], [result(1, dtype=np.bool_)])]
    body.outputs = [
        body.add("ADD", [body.inputs[0], ints(1)], [result(1, dtype=np.int32)], options("Add")),
        body.add("COS", [body.inputs[1]], [result(3)]),
    ]
    table = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    main = single("WHILE", given(ints(2)), x(3), table=table, out=[result(1, dtype=np.int32), result(3)]).graphs[0]
    return TfliteCase([main, condition, body])


def running_sum():
    def handle(graph):
        return graph.add(
            "VAR_HANDLE", [], [result(role="handle")], options("VarHandle", container="", sharedName="sum")
        )

    main, start = Graph(), Graph()
    start.add("ASSIGN_VARIABLE", [handle(start), random(3)], [])
    main.add("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    variable = handle(main)
    before = main.add("READ_VARIABLE", [variable], [result(3)])
    main.outputs = [main.add("ADD", [before, x(3)], [result(3)], options("Add"))]
    main.add("ASSIGN_VARIABLE", [variable, main.outputs[0]], [])
    return TfliteCase([main, start], calls=4)


def detection(is_regular):
    """All five detections are found, since LiteRT may leave the other rows unwritten."""
    settings = {"max_detections": 5, "max_classes_per_detection": 1, "num_classes": 3, "use_regular_nms": is_regular}
    settings |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5, "detections_per_class": 3}
    settings |= {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    operands = (x(1, 30, 4), x(1, 30, 4, seed=1), random(30, 4) * np.float32(0.2) + np.float32(0.5))
    table = bytes(flexbuffers.Dumps(settings))
    return single("TFLite_Detection_PostProcess", *operands, table=table, out=[result() for _ in range(4)])


def transposed_with_bias():
    """LiteRT lacks MediaPipe's operator, so it judges the builtin one that means the same."""
    case = LAYERS["TRANSPOSE_CONV (8, 6)"]
    _, (_, weights, image, offsets), _, _ = case.graphs[0].operators[0]
    table = struct.pack("<3i", 1, 2, 2)
    custom = single("Convolution2DTransposeBias", image, weights, offsets, table=table, out=result(1, 8, 6, 5))
    return TfliteCase(custom.graphs, judged_as=case.graphs)


GRAPHS = {
    "DENSIFY": sparse_weights(),
    "SVDF": svdf(),
    "SVDF int8": integer_svdf(),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": lstm(False),
    "UNIDIRECTIONAL_SEQUENCE_LSTM by time": lstm(True),
    "IF then": branch(True),
    "IF else": branch(False),
    "WHILE": loop(),
    "resource variables": running_sum(),
    "detection": detection(False),
    "detection class by class": detection(True),
    "Convolution2DTransposeBias": transposed_with_bias(),
}

CASES = ELEMENTWISE | REDUCTIONS | LAYERS | MOVES | GRAPHS
test_rewritten = batch(CASES, "--evaluate", evaluate=False)
test_compiled = pytest.mark.full(batch(CASES, evaluate=False))
test_compiled_for_size = pytest.mark.full(batch(CASES, "--optimize", "size"))


def test_each_operator_has_a_case():
    sources = "".join(path.read_text() for path in (ROOT / "translator" / "frontend" / "tflite" / "ops").iterdir())
    known = set(re.findall(r'rules\.add\(\s*\d+,\s*"(\w+)"', sources))
    tested = {name for case in CASES.values() for graph in case.graphs for name, *_ in graph.operators}
    assert len(known) > 100
    assert known - tested == set()

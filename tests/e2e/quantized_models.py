"""QDQ models for the tests. Each has many small branches, so that one compilation tries many shapes."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper
from support import IR_VERSION


@dataclass
class Coded:
    name: str
    scale: float
    zero: np.integer


class Qdq:
    """Builds a graph in which each operator stands between DequantizeLinear and QuantizeLinear."""

    def __init__(self, dtype=np.int8):
        self.dtype = dtype
        self.random = np.random.default_rng(0)
        self.nodes, self.inputs, self.outputs, self.constants = [], [], [], []

    def constant(self, values):
        self.constants.append(numpy_helper.from_array(np.asarray(values), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, op, *inputs, **attributes):
        name = f"{op.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def any_zero(self):
        return self.dtype(np.iinfo(self.dtype).min + self.random.integers(100, 156))

    def input(self, *shape):
        name = f"x{len(self.inputs)}"
        element = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return Coded(name, self.random.uniform(0.015, 0.025), self.any_zero())

    def real(self, x):
        return self.node("DequantizeLinear", x.name, self.constant(np.float32(x.scale)), self.constant(x.zero))

    def coded(self, real, scale=None, zero=None):
        scale = scale or self.random.uniform(0.02, 0.03)
        zero = self.any_zero() if zero is None else zero
        return Coded(
            self.node("QuantizeLinear", real, self.constant(np.float32(scale)), self.constant(zero)), scale, zero
        )

    def apply(self, op, *operands, scale=None, zero=None, **attributes):
        inputs = [self.real(x) if isinstance(x, Coded) else self.constant(x) for x in operands]
        return self.coded(self.node(op, *inputs, **attributes), scale, zero)

    def weights_and_bias(self, x, shape, per_channel=True, symmetric=True, dead=()):
        """Scaled so that results are about as large as inputs."""
        codes = self.random.integers(-128, 128, shape).astype(np.int8)
        codes[list(dead)] = 0
        count = shape[:1] if per_channel else ()
        scales = np.float32(self.random.uniform(0.7, 1.3, count) / 100 / np.sqrt(np.prod(shape[1:])))
        zeros = np.int8(self.random.choice([-19, -7, 8, 20], count) * (not symmetric))
        weights = self.node("DequantizeLinear", *map(self.constant, (codes, scales, zeros)), axis=0)
        bias_scales = scales * np.float32(x.scale)
        sums = np.int32(self.random.uniform(-0.5, 0.5, shape[0]) / bias_scales)
        return weights, self.node("DequantizeLinear", self.constant(sums), self.constant(bias_scales), axis=0)

    def conv(self, x, shape, relu=False, weights=None, **attributes):
        real = self.node("Conv", self.real(x), *self.weights_and_bias(x, shape, **weights or {}), **attributes)
        return self.coded(self.node("Relu", real) if relu else real)

    def gemm(self, x, shape, relu=False, **weights):
        real = self.node("Gemm", self.real(x), *self.weights_and_bias(x, shape, **weights), transB=1)
        return self.coded(self.node("Relu", real) if relu else real)

    def output(self, *results):
        self.outputs += [onnx.ValueInfoProto(name=x.name if isinstance(x, Coded) else x) for x in results]
        return self

    def model(self):
        graph = helper.make_graph(self.nodes, "qdq", self.inputs, self.outputs, self.constants)
        model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", 21)])
        return onnx.shape_inference.infer_shapes(model, strict_mode=True)


def products():
    """Rows, depths and columns below, at and above the edges of every tile."""
    g = Qdq()
    shapes = [(1, 1, 1), (1, 35, 7), (1, 64, 4), (2, 3, 15), (3, 4, 16), (4, 5, 17), (5, 8, 33), (6, 15, 48)]
    for rows, depth, columns in [*shapes, (7, 16, 49), (8, 17, 64), (9, 33, 65), (72, 9, 8), (73, 7, 9)]:
        g.output(g.gemm(g.input(rows, depth), (columns, depth), relu=depth % 2, per_channel=rows % 3 != 1))
    for columns in (3, 16, 64):
        g.output(g.gemm(g.input(9, 6), (columns, 6), symmetric=False))
    for rows, columns in ((1, 9), (6, 9), (1, 64), (1, 179)):
        g.output(g.gemm(g.input(rows, 37), (columns, 37), symmetric=False, per_channel=False))
    return g.model()


def convolutions():
    g = Qdq()
    same = {"pads": [1, 1, 1, 1]}
    g.output(
        g.conv(g.input(1, 3, 9, 10), (8, 3, 3, 3), strides=[2, 2], pads=[0, 0, 1, 1]),
        g.conv(g.input(1, 1, 12, 7), (5, 1, 10, 4), strides=[2, 2], pads=[4, 1, 5, 1], relu=True),
        g.conv(g.input(2, 5, 7, 6), (17, 5, 3, 3), **same),
        g.conv(g.input(1, 16, 5, 5), (3, 16, 1, 1), strides=[2, 2]),
        g.conv(g.input(1, 6, 6, 7), (9, 2, 2, 3), group=3, dilations=[2, 2], pads=[4, 0, 1, 2]),
        g.conv(g.input(1, 3, 4, 4), (6, 1, 3, 3), group=3, weights={"symmetric": False}, **same),
        g.conv(g.input(1, 7, 11), (4, 7, 3), pads=[2, 0]),
        g.conv(g.input(1, 2, 3, 3), (4, 2, 3, 3), weights={"dead": [1]}),
    )
    for channels, stride in ((3, 1), (4, 2), (8, 1), (17, 2), (70, 1)):
        x = g.input(1 + channels % 2, channels, 5, 11)
        g.output(g.conv(x, (channels, 1, 3, 3), group=channels, strides=[stride] * 2, relu=channels > 4, **same))
    one_zero = {"symmetric": False, "per_channel": False}
    g.output(g.conv(g.input(1, 13, 4, 3), (13, 1, 3, 3), group=13, weights=one_zero, **same))
    g.output(g.conv(g.input(1, 4, 4, 3), (6, 2, 3, 3), group=2, weights=one_zero, **same))
    g.output(g.conv(g.input(1, 6, 9), (6, 1, 5), group=6, dilations=[2], pads=[9, 1]))
    g.output(g.conv(g.input(1, 5, 4, 4), (5, 1, 4, 4), group=5, weights={"symmetric": False}))
    return g.model()


def weightless_layers():
    g = Qdq()
    image, row = g.input(2, 19, 5, 6), g.input(3, 70)
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}
    bias = Coded(g.constant(g.random.integers(-128, 128, 70).astype(np.int8)), 0.004, np.int8(3))
    g.output(
        g.apply("MaxPool", image, scale=image.scale, zero=image.zero, **window),
        g.apply("AveragePool", image, **window),
        g.apply("AveragePool", image, count_include_pad=1, **window),
        g.apply("GlobalAveragePool", image, scale=0.003),
        g.apply("GlobalMaxPool", image),
        g.apply("Add", row, g.input(3, 70)),
        g.apply("Add", bias, row),
        g.apply("Concat", row, g.input(3, 5), axis=1),
        g.apply("HardSwish", row),
        g.apply("Softmax", row, scale=1 / 2560, zero=np.int8(-128)),
        g.apply("Softmax", image, axis=1, scale=1 / 256, zero=np.int8(-128)),
    )
    return g.model()


def network(dtype=np.int8, batch=1):
    """Layers that overwrite their inputs, padding, a residual, dead channels and a concatenation."""
    g = Qdq(dtype)
    x = g.input(batch, 3, 14, 12)
    x = g.conv(
        g.apply("Pad", x, np.int64([0, 0, 0, 0, 0, 0, 1, 1]), scale=x.scale, zero=x.zero), (8, 3, 3, 3), strides=[2, 2]
    )
    x = g.conv(x, (8, 1, 3, 3), group=8, pads=[1] * 4, relu=True)
    x = g.conv(x, (16, 8, 1, 1), relu=True)
    branch = g.conv(x, (12, 16, 3, 3), pads=[1] * 4, weights={"dead": [0, 5, 6, 7, 11]})
    x = g.apply("Add", x, g.conv(branch, (16, 12, 1, 1)), scale=0.05)
    x = g.apply("Add", x, g.conv(x, (16, 16, 3, 3), pads=[1] * 4), scale=0.07)
    x = g.apply("Concat", g.conv(x, (5, 16, 1, 1)), x, axis=1, scale=x.scale, zero=x.zero)
    x = g.apply("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], scale=x.scale, zero=x.zero)
    return g.output(g.gemm(g.apply("Flatten", x, scale=x.scale, zero=x.zero), (10, 21 * 9))).model()


def random_chain(seed):
    """Layers of any geometry in a row, so that the planner has each write over its input."""
    g = Qdq()
    g.random = np.random.default_rng(seed)

    def pick(*choices):
        return int(g.random.choice(choices))

    channels = pick(1, 3, 5)
    x = g.input(pick(1, 1, 2), channels, pick(9, 14), pick(1, 8, 13))
    for _ in range(5):
        taps, stride, dilation = pick(1, 2, 3, 3), pick(1, 1, 2), pick(1, 1, 2)
        reach = (taps - 1) * dilation
        before = pick(*range(reach + 1))
        window = {"strides": [stride] * 2, "dilations": [dilation] * 2, "pads": [before] * 2 + [reach - before] * 2}
        groups, outputs = (channels, channels) if pick(0, 1) else (1, pick(channels, 4, 9, 20))
        y = g.conv(x, (outputs, channels // groups, taps, taps), relu=pick(0, 1), group=groups, **window)
        x = g.apply("Add", x, y, scale=0.05) if stride == 1 and outputs == channels and pick(0, 1) else y
        channels = outputs
    return g.output(x).model()

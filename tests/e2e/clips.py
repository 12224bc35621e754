"""Networks over whole clips [batch, channels, time], built layer by layer or at random."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from support import IR_VERSION

END = 2**62


@dataclass(frozen=True)
class Signal:
    name: str
    channels: int
    rate: Fraction = Fraction(1)


class Net:
    def __init__(self, channels=3, batch=1, seed=0):
        self.random = np.random.default_rng(seed)
        self.nodes, self.weights = [], []
        self.x = Signal("x", channels)
        self.batch = batch
        self.period = 1

    def constant(self, values, dtype=None):
        self.weights.append(numpy_helper.from_array(np.asarray(values, dtype), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def trained(self, *shape):
        return self.constant(self.random.normal(size=shape) / math.sqrt(math.prod(shape[1:])), np.float32)

    def node(self, op, *inputs, **attributes):
        names = [
            each if isinstance(each, str) else getattr(each, "name", None) or self.constant(each) for each in inputs
        ]
        output = f"{op.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [output], output.upper(), **attributes))
        return output

    def layer(self, op, x, *inputs, channels=None, rate=1, **attributes):
        y = Signal(self.node(op, x, *inputs, **attributes), channels or x.channels, x.rate * rate)
        self.period = math.lcm(self.period, y.rate.denominator)
        return y

    def conv(self, x, taps, left=0, right=0, stride=1, dilation=1, channels=None):
        channels = channels or x.channels
        window = {"pads": [left, right], "strides": [stride], "dilations": [dilation]}
        weights = (self.trained(channels, x.channels, taps), self.trained(channels))
        return self.layer("Conv", x, *weights, channels=channels, rate=Fraction(1, stride), **window)

    def transposed(self, x, taps, stride, left=0, right=0, dilation=1):
        window = {"pads": [left, right], "strides": [stride], "dilations": [dilation]}
        weights = (self.trained(x.channels, x.channels, taps), self.trained(x.channels))
        return self.layer("ConvTranspose", x, *weights, rate=stride, **window)

    def pool(self, x, op, taps, left=0, right=0, stride=1, **attributes):
        window = {"kernel_shape": [taps], "pads": [left, right], "strides": [stride]}
        return self.layer(op, x, rate=Fraction(1, stride), **window, **attributes)

    def pad(self, x, left, right=0, mode="constant", value=0):
        return self.layer("Pad", x, [0, 0, left, 0, 0, right], np.float32(value), mode=mode)

    def cut(self, x, left, right=0, step=1):
        return self.layer("Slice", x, [left], [-right or END], [2], [step], rate=Fraction(1, step))

    def prefixed(self, x, count):
        return replace(x, name=self.node("Concat", self.trained(self.batch, x.channels, count), x, axis=2))

    def resize(self, x, factor, mode, mapping="half_pixel"):
        scales = np.array([1, 1, factor], np.float32)
        return self.layer("Resize", x, "", scales, rate=factor, mode=mode, coordinate_transformation_mode=mapping)

    def recurrent(self, x, op, initial=False, **attributes):
        size, gates = x.channels, {"RNN": 1, "GRU": 3, "LSTM": 4}[op]
        weights = [self.trained(1, gates * size, size), self.trained(1, gates * size, size)]
        weights += [self.trained(1, 2 * gates * size), "", self.trained(1, self.batch, size) if initial else ""]
        states = self.node(op, self.node("Transpose", x, perm=[2, 0, 1]), *weights, hidden_size=size, **attributes)
        return replace(x, name=self.node("Transpose", self.node("Squeeze", states, [1]), perm=[1, 2, 0]))

    def across_channels(self, x):
        rows = self.node("Transpose", x, perm=[0, 2, 1])
        rows = self.node("MatMul", self.node("Softmax", rows), self.trained(x.channels, x.channels))
        return replace(x, name=self.node("Transpose", rows, perm=[0, 2, 1]))

    def regrouped(self, x, channels):
        """Moves steps into the channels, or out of them."""
        rows = self.node("Reshape", self.node("Transpose", x, perm=[0, 2, 1]), [0, -1, channels])
        moved = Signal(rows, channels, x.rate)
        return self.layer("Transpose", moved, rate=Fraction(x.channels, channels), perm=[0, 2, 1])

    def model(self, *outputs):
        shape = [self.batch, self.x.channels, "time"]
        results = [helper.make_tensor_value_info(getattr(y, "name", y), TensorProto.FLOAT, None) for y in outputs]
        inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)]
        graph = helper.make_graph(self.nodes, "clip", inputs, results, self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=IR_VERSION)


class RandomNet(Net):
    def __init__(self, seed):
        choices = np.random.default_rng([seed, 1])
        super().__init__(int(choices.choice([1, 2, 4, 17])), int(choices.choice([1, 1, 2])), seed)
        self.y = self.x
        # Whether the length is still in proportion to the clip's, so that halving and doubling it gives it back.
        self.is_whole = True
        for _ in range(self.number(2, 6)):
            self.y = self.pick(self.any_length, self.same_length, self.branches)(self.y)

    def number(self, least, most):
        return int(self.random.integers(least, most, endpoint=True))

    def pick(self, *choices):
        return choices[self.number(0, len(choices) - 1)]

    def split(self, total):
        left = self.pick(total, total, total // 2, self.number(0, total))
        return left, total - left

    def padded(self, x, left, right):
        mode = self.pick("constant", "constant", "edge", "reflect")
        return self.pad(x, left, right, mode, self.pick(0, 0, 0.5))

    def same_length(self, x):
        taps, dilation, stride = self.number(2, 4), self.pick(1, 1, 2, 5), self.number(2, 3)
        reach = (taps - 1) * dilation
        left, right = self.split(reach)
        upsample = self.pick(
            lambda y: self.transposed(y, 2 * stride, stride, *reversed(self.split(stride))),
            lambda y: self.resize(y, stride, "nearest", "asymmetric"),
            lambda y: self.resize(y, stride, "linear"),
        )
        return self.pick(
            lambda: self.conv(x, taps, left, right, dilation=dilation),
            lambda: self.conv(self.padded(x, left, right), taps, dilation=dilation),
            lambda: self.cut(self.conv(x, taps, reach, reach, dilation=dilation), 0, reach),
            lambda: self.conv(self.layer("Tanh", self.conv(self.padded(x, 4, 1), 3)), 4),
            lambda: self.pool(x, "MaxPool", taps, *self.split(taps - 1)),
            lambda: self.pool(x, "AveragePool", taps, *self.split(taps - 1), count_include_pad=self.number(0, 1)),
            lambda: upsample(self.conv(x, 2 * stride, *self.split(stride), stride=stride)) if self.is_whole else x,
            lambda: self.cut(self.prefixed(x, reach), right, left),
            lambda: self.recurrent(x, self.pick("RNN", "GRU", "LSTM"), self.pick(False, True)),
            lambda: self.layer("Tanh", self.layer("CumSum", self.layer("Mul", x, np.float32(0.02)), np.int64(2))),
            lambda: self.across_channels(x),
            lambda: self.layer("Sigmoid", x),
        )()

    def any_length(self, x):
        self.is_whole = False
        taps, stride = self.number(1, 5), self.pick(1, 1, 2, 3) if self.period < 12 else 1
        pads = (self.number(0, taps - 1), self.number(0, taps - 1))
        return self.pick(
            lambda: self.conv(x, taps, *pads, stride, self.pick(1, 2), self.pick(1, 3, 8, 16)),
            lambda: self.pool(x, self.pick("MaxPool", "AveragePool"), taps, *pads, stride),
            lambda: self.transposed(x, taps, self.pick(1, 2, 3), *pads, self.pick(1, 1, 2)),
            lambda: self.padded(x, self.number(0, 6), self.number(0, 3)),
            lambda: self.cut(x, self.number(0, 6), self.number(0, 3), stride),
            lambda: self.resize(x, 2, self.pick("nearest", "linear"), self.pick("half_pixel", "asymmetric")),
            lambda: self.regrouped(x, 1) if x.channels <= 4 else x,
        )()

    def branches(self, x):
        first, second = self.same_length(x), self.pick(lambda y: y, self.same_length)(x)
        if self.number(0, 3) == 0:
            return self.layer("Concat", first, second, channels=2 * x.channels, axis=1)
        return self.layer(self.pick("Add", "Mul"), self.same_length(first), second)

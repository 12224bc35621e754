"""A graph that ONNX Runtime runs node by node as it grows, so that only valid, well-conditioned nodes join it.

Each tensor holds its values for several sets of inputs, and for each set two shadows that gather rounding-sized noise
of opposite signs. A node is rejected if a shadow strays: at a tie, a rounding edge or a cancellation, where two
correct programs may differ.
"""

from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from support import IR_VERSION, case

OPSET = 21
SETS = 3
RTOL, ATOL = 1e-3, 1e-4
NOISE = 1e-6
LARGEST_VALUE = 1000
MOST_ELEMENTS = 100_000


class Rejected(Exception):
    pass


@dataclass(eq=False)
class Tensor:
    name: str
    runs: list  # For each set of inputs: the value and its two shadows.
    dim_names: dict = field(default_factory=dict)

    @property
    def dtype(self):
        return self.runs[0][0].dtype

    @property
    def rank(self):
        return self.runs[0][0].ndim

    @property
    def sizes(self):
        """For each axis, its size in each set."""
        return list(zip(*(run[0].shape for run in self.runs), strict=True))

    @property
    def shape(self):
        """None where the sets differ."""
        return tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in self.sizes)

    def dim_name(self, axis):
        return self.dim_names.get(axis, f"{self.name}_{axis}")

    def declare(self, shaped=True):
        shape = [self.dim_name(axis) if size is None else size for axis, size in enumerate(self.shape)]
        return helper.make_tensor_value_info(
            self.name, helper.np_dtype_to_tensor_dtype(self.dtype), shape if shaped else None
        )


@dataclass(eq=False)
class Node:
    proto: onnx.NodeProto
    reads: list
    constants: list
    outputs: list


def as_text_tensor(name, array):
    """Not as raw bytes, which ONNX's printer leaves out for some types."""
    return helper.make_tensor(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape, array.ravel())


def make_graph(nodes, inputs, outputs, shaped=True):
    declared = [tensor.declare(shaped) for tensor in inputs]
    constants = [constant for node in nodes for constant in node.constants]
    return helper.make_graph(
        [node.proto for node in nodes], "g", declared, [t.declare(False) for t in outputs], constants
    )


def make_model(graph):
    return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])


def is_steady(value, shadow):
    if value.shape != shadow.shape:
        return False
    if value.dtype.kind != "f":
        return np.array_equal(value, shadow)
    return bool((np.abs(value - shadow) <= (ATOL + RTOL * np.abs(value)) / 4).all())


class GrowingGraph:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes = []
        self.tensors = []  # Those that the next node may read.
        self.name_count = 0

    def name(self, stem):
        self.name_count += 1
        return f"{stem}{self.name_count}"

    def input(self, values, dim_names=None):
        tensor = Tensor(self.name("x"), [[np.asarray(value)] * 3 for value in values], dim_names or {})
        self.tensors.append(tensor)
        return tensor

    def add(self, op, *operands, outputs=1, captures=(), **attributes):
        """Operands are tensors, arrays that become weights, or None. Gives the output, or a list of several."""
        names, constants = [], []
        for operand in operands:
            if operand is None or isinstance(operand, Tensor):
                names.append(operand.name if operand else "")
            else:
                constants.append(as_text_tensor(self.name("w"), np.asarray(operand)))
                names.append(constants[-1].name)
        reads = list(dict.fromkeys([*(x for x in operands if isinstance(x, Tensor)), *captures]))
        results = [Tensor(self.name("t"), []) for _ in range(outputs)]
        node = Node(helper.make_node(op, names, [t.name for t in results], **attributes), reads, constants, results)
        self.run(node)
        self.nodes.append(node)
        self.tensors += results
        return results[0] if outputs == 1 else results

    def run(self, node):
        graph = make_graph([node], node.reads, [], shaped=False)
        graph.output.extend(onnx.ValueInfoProto(name=tensor.name) for tensor in node.outputs)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            session = onnxruntime.InferenceSession(make_model(graph).SerializeToString(), options)
            feeds = [[{t.name: t.runs[i][j] for t in node.reads} for j in range(3)] for i in range(SETS)]
            results = [[session.run(None, feed) for feed in variants] for variants in feeds]
        except Exception as error:
            raise Rejected from error
        for index, tensor in enumerate(node.outputs):
            tensor.runs = [self.with_noise(*(outputs[index] for outputs in variants)) for variants in results]
            if len({run[0].ndim for run in tensor.runs}) > 1 or tensor.rank > 6:
                raise Rejected

    def with_noise(self, value, above, below):
        largest = np.abs(value.astype(np.float64)).max(initial=0)
        if (
            value.size > MOST_ELEMENTS
            or not largest <= LARGEST_VALUE
            or not (is_steady(value, above) and is_steady(value, below))
        ):
            raise Rejected
        if value.dtype.kind != "f":
            return [value] * 3
        noise = (self.random.choice([-NOISE, NOISE], value.shape) * largest * (value != 0)).astype(value.dtype)
        return [value, np.asarray(above + noise), np.asarray(below - noise)]

    @contextmanager
    def body(self):
        """Collects the nodes that are added meanwhile into a list of their own."""
        outer = self.nodes, self.tensors
        self.nodes, self.tensors = [], list(self.tensors)
        try:
            yield self.nodes
        finally:
            self.nodes, self.tensors = outer

    def part(self, outputs, cuts=()):
        """The nodes that `outputs` need if `cuts` are given, and the inputs of those."""
        needed, nodes = dict.fromkeys(outputs), []
        for node in reversed(self.nodes):
            if any(t in needed and t not in cuts for t in node.outputs):
                nodes.insert(0, node)
                needed |= dict.fromkeys(node.reads)
        made = {tensor for node in nodes for tensor in node.outputs}
        return nodes, [tensor for tensor in needed if tensor not in made]

    def case(self, outputs, cuts=(), options=()):
        nodes, inputs = self.part(outputs, cuts)
        ranges = {
            tensor.dim_name(axis): f"{min(sizes)}..{max(sizes)}"
            for tensor in inputs
            for axis, sizes in enumerate(tensor.sizes)
            if len(set(sizes)) > 1
        }
        flags = [word for name, span in ranges.items() for word in ("--dim", f"{name}={span}")]
        feeds = [{tensor.name: tensor.runs[i][0] for tensor in inputs} for i in range(SETS)]
        expected = iter([tensor.runs[i][0] for tensor in outputs] for i in range(SETS))
        model = make_model(make_graph(nodes, inputs, outputs))
        return case(model, *flags, *options, inputs=feeds, expected=lambda *_: next(expected), rtol=RTOL, atol=ATOL)

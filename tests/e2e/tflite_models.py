"""Writes .tflite files with LiteRT's own schema, and makes cases of them that an interpreter judges."""

import json
from dataclasses import dataclass, field, replace

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ingot._verify import interpret
from support import random

LITERT, MICRO = "ai-edge-litert", "tflite-micro"


@dataclass(eq=False)
class Tensor:
    """Its values are those of a constant or of an input. Of any other tensor they give the type and the shape."""

    values: np.ndarray
    role: str = "constant"
    scale: object = None
    zero: int = 0
    axis: int = 0
    sparsity: object = None
    stored: object = None


def given(values, scale=None, zero=0):
    return Tensor(np.asarray(values), "input", scale, zero)


def result(*shape, dtype=np.float32, scale=None, zero=0, role="result"):
    return Tensor(np.zeros(shape, dtype), role, scale, zero)


def like(tensor, *shape):
    return replace(tensor, values=np.zeros(shape or tensor.values.shape, tensor.values.dtype), role="result")


def ints(*values):
    return np.int32(values)


def options(kind, **fields):
    table = getattr(schema, f"{kind}OptionsT")()
    assert fields.keys() <= vars(table).keys()
    vars(table).update(fields)
    return table


@dataclass
class Graph:
    outputs: list = field(default_factory=list)
    operators: list = field(default_factory=list)
    # The inputs are those that the operators read, in their order, unless they are listed.
    inputs: list = None

    def add(self, name, inputs, outputs, table=None):
        """Takes arrays as constants, and bytes as the options of a custom operator. Gives the first output."""
        inputs = [each if each is None or isinstance(each, Tensor) else Tensor(np.asarray(each)) for each in inputs]
        self.operators.append((name, inputs, outputs, table))
        return outputs[0] if outputs else None

    def tensors(self):
        used = [each for _, inputs, outputs, _ in self.operators for each in (*inputs, *outputs) if each is not None]
        return list(dict.fromkeys([*(self.inputs or ()), *used, *self.outputs]))

    def ports(self):
        return [each for each in self.tensors() if each.role == "input"] if self.inputs is None else self.inputs


def tensor_table(tensor, name, buffers):
    table = schema.TensorT()
    table.name, table.shape, table.isVariable = name, list(tensor.values.shape), tensor.role == "variable"
    table.type = getattr(schema.TensorType, "RESOURCE" if tensor.role == "handle" else tensor.values.dtype.name.upper())
    table.sparsity = tensor.sparsity
    if tensor.scale is not None:
        table.quantization = schema.QuantizationParametersT()
        table.quantization.scale = np.atleast_1d(np.float32(tensor.scale))
        table.quantization.zeroPoint = np.full(len(table.quantization.scale), tensor.zero, np.int64)
        table.quantization.quantizedDimension = tensor.axis
    if tensor.role == "constant":
        table.buffer = len(buffers)
        buffers.append(schema.BufferT())
        buffers[-1].data = np.frombuffer(
            (tensor.values if tensor.stored is None else tensor.stored).tobytes(), np.uint8
        )
    return table


def operator_table(name, inputs, outputs, settings, tensors, codes):
    table, code = schema.OperatorT(), schema.OperatorCodeT()
    table.opcodeIndex = len(codes)
    codes.append(code)
    table.inputs, table.outputs = ([-1 if t is None else tensors.index(t) for t in side] for side in (inputs, outputs))
    if isinstance(settings, bytes):
        code.builtinCode, code.customCode, table.customOptions = schema.BuiltinOperator.CUSTOM, name, list(settings)
    else:
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        if settings is not None:
            table.builtinOptionsType = getattr(schema.BuiltinOptions, type(settings).__name__.removesuffix("T"))
            table.builtinOptions = settings
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    # LiteRT has no first version of this one.
    code.version = 2 if name == "BROADCAST_TO" else 1
    return table


def serialized(*graphs, signatures=()):
    """`signatures` has the keys of the first graphs."""
    model = schema.ModelT()
    model.version, model.buffers, model.operatorCodes, model.subgraphs = 3, [schema.BufferT()], [], []
    for graph in graphs:
        tensors, table = graph.tensors(), schema.SubGraphT()
        table.tensors = [tensor_table(tensor, f"t{index}", model.buffers) for index, tensor in enumerate(tensors)]
        table.inputs, table.outputs = (list(map(tensors.index, side)) for side in (graph.ports(), graph.outputs))
        table.operators = [operator_table(*each, tensors, model.operatorCodes) for each in graph.operators]
        model.subgraphs.append(table)
    model.signatureDefs = [schema.SignatureDefT() for _ in signatures]
    for index, (table, key) in enumerate(zip(model.signatureDefs, signatures, strict=True)):
        table.signatureKey, table.subgraphIndex = key, index
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@dataclass
class TfliteCase:
    """For support.batch(). With `calls`, that many calls in a row get random inputs."""

    graphs: list
    judge: str = LITERT
    calls: int = 0
    atol: float = None
    # Graphs that mean the same, for the judge.
    judged_as: list = None
    status = None

    def inputs(self):
        ports = [port.values for port in self.graphs[0].ports()]
        return [random(self.calls, *each.shape, dtype=each.dtype) for each in ports] if self.calls else ports

    def write(self, folder):
        folder.mkdir()
        if self.judge == LITERT and not self.calls and not self.judged_as:
            # LiteRT works out the shapes of results, which spares the tests from stating them.
            _, outputs = interpret(serialized(*self.graphs), self.inputs(), LITERT)
            for tensor, values in zip(self.graphs[0].outputs, outputs, strict=True):
                tensor.values = values
        (folder / "model.tflite").write_bytes(serialized(*self.graphs))
        model = serialized(*self.judged_as or self.graphs)
        for kind, arrays in zip(("input", "output"), interpret(model, self.inputs(), self.judge), strict=True):
            for index, array in enumerate(arrays):
                np.save(folder / f"{kind}_{index}.npy", array)
        (folder / "case.json").write_text(json.dumps({} if self.atol is None else {"atol": self.atol}))


def single(name, *operands, table=None, out=None, **judging):
    """A case of one operator. `out` is a result or a list of them, by default like the first input."""
    graph = Graph()
    out = out or like(next(each for each in operands if isinstance(each, Tensor) and each.role == "input"))
    graph.outputs = out if isinstance(out, list) else [out]
    graph.add(name, operands, graph.outputs, table)
    return TfliteCase([graph], **judging)

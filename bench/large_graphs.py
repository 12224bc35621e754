"""Graphs that can be made as large as wanted, each of a shape that a translator or a compiler may scale badly on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import onnx
from onnx import numpy_helper


@dataclass
class Shape:
    """`make` takes about the number of nodes. `options` are for `ingot compile`."""

    make: Callable[[int], onnx.ModelProto]
    options: tuple[str, ...] = ()


def model_of(inputs: str, outputs: str, statements: Iterable[str], **weights: npt.ArrayLike) -> onnx.ModelProto:
    graph = f"g ({inputs}) => ({outputs}) {{ {'  '.join(statements)} }}"
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items())
    return model


def random_weights(count: int, *shape: int) -> dict[str, npt.ArrayLike]:
    random = np.random.default_rng(0)
    return {f"w{i}": random.uniform(0.5, 1.5, shape).astype(np.float32) for i in range(count)}


def names(stem: str, count: int, declaration: str = "") -> str:
    return ", ".join(f"{declaration} {stem}{i}" for i in range(count))


def chain(block: str, shape: str = "1, 4, 4, 4", weights: tuple[int, ...] = (4, 4)) -> Callable[[int], onnx.ModelProto]:
    """Repeats a block that reads t{i}, writes t{j}, and may use the weight w{i}."""

    def make(nodes: int) -> onnx.ModelProto:
        count = nodes // (block.count(")  ") + 1)
        statements = (block.format(i=i, j=i + 1) for i in range(count))
        return model_of(f"float[{shape}] t0", f"float[{shape}] t{count}", statements, **random_weights(count, *weights))

    return make


def live_tensors(nodes: int) -> onnx.ModelProto:
    """Every result of a chain is read again after the last, in no order."""
    count = nodes // 2
    order = np.random.default_rng(0).permutation(count)
    statements = [f"t{i + 1} = Softmax(t{i})" for i in range(count)]
    statements += [f"m{i} = Mul(t{order[i] + 1}, t{count})" for i in range(count)]
    return model_of("float[1, 16] t0", "float[1, ?] y", [*statements, f"y = Concat<axis = 1>({names('m', count)})"])


def scatters(nodes: int) -> onnx.ModelProto:
    """Fills a tensor row by row."""
    statements = (f"t{i + 1} = ScatterND(t{i}, at{i}, row)" for i in range(nodes))
    positions = {f"at{i}": [[i]] for i in range(nodes)}
    return model_of(
        f"float[{nodes}, 4] t0, float[1, 4] row",
        f"float[{nodes}, 4] y",
        [*statements, f"y = Identity(t{nodes})"],
        **positions,
    )


def constants(nodes: int) -> onnx.ModelProto:
    """Each link folds to 64 kB."""
    statements = [f"t{i + 1} = Transpose(t{i})" for i in range(nodes)]
    weights = random_weights(1, 128, 128)
    return model_of(
        "float[128, 128] x", "float[128, 128] y", ["t0 = Neg(w0)", *statements, f"y = Add(x, t{nodes})"], **weights
    )


def scaled_product(nodes: int) -> onnx.ModelProto:
    """One product absorbs all the rest."""
    statements = ["t0 = MatMul(x, w0)", *(f"t{i + 1} = Add(t{i}, half)" for i in range(nodes))]
    return model_of(
        "float[1, 4] x", f"float[1, 4] t{nodes}", statements, half=np.float32(0.5), **random_weights(1, 4, 4)
    )


def sum_of_inputs(nodes: int) -> onnx.ModelProto:
    return model_of(names("x", nodes, "float[4]"), "float[4] y", [f"y = Sum({names('x', nodes)})"])


def many_outputs(nodes: int) -> onnx.ModelProto:
    statements = (f"y{i} = Mul(x, w{i})" for i in range(nodes))
    return model_of("float[4] x", names("y", nodes, "float[4]"), statements, **random_weights(nodes, 4))


def split_and_joined(nodes: int) -> onnx.ModelProto:
    statements = [f"{names('a', nodes)} = Split<num_outputs = {nodes}>(x)"]
    statements += [f"b{i} = Relu(a{nodes - 1 - i})" for i in range(nodes)]
    port = f"float[{nodes}, 4]"
    return model_of(f"{port} x", f"{port} y", [*statements, f"y = Concat<axis = 0>({names('b', nodes)})"])


def branches(nodes: int) -> onnx.ModelProto:
    arm = "{0}_branch = g () => (float[4] {0}{1}) {{ {0}{1} = {2}(t{1}) }}"
    statements = (
        f"t{i + 1} = If<{arm.format('then', i, 'Softmax')}, {arm.format('else', i, 'Neg')}>(c)"
        for i in range(nodes // 3)
    )
    return model_of("float[4] t0, bool c", f"float[4] t{nodes // 3}", statements)


def measured_sizes(nodes: int) -> onnx.ModelProto:
    """Each block has a size that the data decides."""
    block = "m{i} = Greater(t{i}, w{i})  a{i} = Compress(t{i}, m{i})  b{i} = ReduceSum(a{i})  t{j} = Sub(b{i}, t0)"
    return chain(block, "4", (4,))(nodes)


SHAPES = {
    "elementwise chain": Shape(chain("a{i} = Mul(t{i}, w{i})  t{j} = Tanh(a{i})", "1, 16", (16,))),
    "elementwise chain with forks": Shape(
        chain("a{i} = Mul(t{i}, w{i})  b{i} = Tanh(a{i})  t{j} = Add(b{i}, t{i})", "1, 16", (16,))
    ),
    "residual products": Shape(
        chain("a{i} = MatMul(t{i}, w{i})  b{i} = Relu(a{i})  c{i} = Add(b{i}, t{i})  t{j} = Softmax(c{i})")
    ),
    "convolutions": Shape(chain("a{i} = Conv(t{i}, w{i})  t{j} = Relu(a{i})", weights=(4, 4, 1, 1))),
    "views": Shape(chain("a{i} = Transpose<perm = [0, 2, 3, 1]>(t{i})  t{j} = Concat<axis = 1>(a{i})")),
    "branches of one input": Shape(chain("a{i} = MatMul(t0, w{i})  t{j} = Add(t{i}, a{i})")),
    "live tensors": Shape(live_tensors),
    "live tensors, for size": Shape(live_tensors, ("--optimize", "size")),
    "scatters": Shape(scatters),
    "scatters into state": Shape(scatters, ("--state", "y=t0")),
    "folded constants": Shape(constants),
    "shifts of one product": Shape(scaled_product),
    "sum of inputs": Shape(sum_of_inputs),
    "outputs": Shape(many_outputs),
    "wide split and concatenation": Shape(split_and_joined),
    "If nodes": Shape(branches),
    "sizes from the data": Shape(measured_sizes),
}

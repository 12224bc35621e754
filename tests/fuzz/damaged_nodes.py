"""Fills a folder with models that each have one operand or attribute of one node damaged.

The fuzzer would come upon these one at a time and by chance. Here every operator gets every kind of damage.
"""

import copy
import math
import sys
from pathlib import Path

import onnx
from onnx import AttributeProto, TensorProto, helper
from seeds import LARGEST, models

HUGE = 2**31
EXTREMES = {
    TensorProto.FLOAT: [0, -1, 1e30, 1e-30, math.nan, math.inf],
    TensorProto.INT32: [0, -1, HUGE - 1, -HUGE],
    TensorProto.INT64: [0, -1, -2, HUGE, 2**63 - 1, -(2**63)],
}


def type_of(graph, name):
    """A guess for tensors that nodes compute."""
    for weight in graph.initializer:
        if weight.name == name:
            return weight.data_type, list(weight.dims)
    for port in graph.input:
        if port.name == name and port.type.HasField("tensor_type"):
            return port.type.tensor_type.elem_type, [extent.dim_value for extent in port.type.tensor_type.shape.dim]
    return TensorProto.FLOAT, [2]


def wrong_operands(dtype, shape):
    """Inputs and weights of the name 'wrong'."""
    other_shapes = [[], [0] * len(shape), [*shape[:-1], 0], shape[1:], [*shape, 2]]
    for other in [*other_shapes, [HUGE] * len(shape), [HUGE, *shape[1:]], [*shape[:-1], HUGE]]:
        yield helper.make_tensor_value_info("wrong", dtype, other)
    for other in (TensorProto.INT64, TensorProto.STRING, TensorProto.BOOL):
        yield helper.make_tensor_value_info("wrong", other, shape)
    yield helper.make_tensor_sequence_value_info("wrong", dtype, shape)
    if dtype in EXTREMES and math.prod(shape) <= 64:
        for other, value in [(shape, extreme) for extreme in EXTREMES[dtype]] + [(each, 1) for each in other_shapes]:
            yield helper.make_tensor("wrong", dtype, other, [value] * math.prod(other))


def wrong_attributes(attribute):
    value = helper.get_attribute_value(attribute) if not attribute.ref_attr_name else None
    others = [value[:-1]] if isinstance(value, list) else []
    if attribute.type == AttributeProto.FLOAT:
        others += EXTREMES[TensorProto.FLOAT]
    elif attribute.type == AttributeProto.INT:
        others += EXTREMES[TensorProto.INT64]
    elif attribute.type == AttributeProto.INTS:
        others += [[extreme] * len(value) for extreme in EXTREMES[TensorProto.INT64]]
    for other in others:
        wrong = float(other) if attribute.type == AttributeProto.FLOAT else other
        yield helper.make_attribute(attribute.name, wrong, attr_type=attribute.type)


def damaged(model, index):
    """Copies of the model, each with other damage to the node at `index`."""
    node = model.graph.node[index]
    inputs, attributes = list(node.input), list(node.attribute)

    def changed(inputs=inputs, attributes=attributes, operand=None):
        result = copy.deepcopy(model)
        result.graph.node[index].input[:] = inputs
        result.graph.node[index].ClearField("attribute")
        result.graph.node[index].attribute.extend(attributes)
        if operand is not None:
            (result.graph.initializer if isinstance(operand, TensorProto) else result.graph.input).append(operand)
        return result

    yield changed(inputs + inputs[:1])
    for i, name in enumerate(inputs):
        yield changed(inputs[:i])
        yield changed([*inputs[:i], "", *inputs[i + 1 :]])
        for operand in wrong_operands(*type_of(model.graph, name)):
            yield changed([*inputs[:i], "wrong", *inputs[i + 1 :]], operand=operand)
    for i, attribute in enumerate(attributes):
        others = attributes[:i] + attributes[i + 1 :]
        yield changed(attributes=others)
        for wrong in wrong_attributes(attribute):
            yield changed(attributes=[*others, wrong])


def damaged_models():
    seen = set()
    for contents in sorted((each for each in models() if len(each) <= LARGEST), key=len):
        model = onnx.load_from_string(contents)
        for index, node in enumerate(model.graph.node):
            form = node.op_type, *map(bool, node.input), len(node.output), *sorted(a.name for a in node.attribute)
            if form not in seen:
                seen.add(form)
                yield from damaged(model, index)


if __name__ == "__main__":
    for number, model in enumerate(damaged_models()):
        Path(sys.argv[1], f"damaged_{number}").write_bytes(model.SerializeToString())

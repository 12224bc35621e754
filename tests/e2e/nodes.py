"""Models of a single node, for operators whose attributes are too long for the text syntax."""

import numpy as np
import onnx
from onnx import helper
from support import IR_VERSION, case

ML = "ai.onnx.ml"


def element_type(array):
    return onnx.TensorProto.STRING if array.dtype.kind in "OU" else helper.np_dtype_to_tensor_dtype(array.dtype)


def named(inputs):
    return {f"x{index}": np.asarray(array) for index, array in enumerate(inputs)}


def node_model(op, inputs, constants=(), outputs=1, domain="", opset=None, **attributes):
    """The node takes the arrays `inputs` at run time, and then `constants`, of which None is one left out."""
    weights = {f"c{index}": value for index, value in enumerate(constants) if value is not None}
    operands = [*named(inputs), *("" if value is None else f"c{index}" for index, value in enumerate(constants))]
    results = [f"y{index}" for index in range(outputs)]
    for name, value in attributes.items():
        if isinstance(value, np.ndarray):
            attributes[name] = onnx.numpy_helper.from_array(value)
    graph = helper.make_graph(
        [helper.make_node(op, operands, results, domain=domain, **attributes)],
        "g",
        [helper.make_tensor_value_info(name, element_type(x), x.shape) for name, x in named(inputs).items()],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()],
    )
    opsets = {"": 21} | {domain: opset or (1 if domain else 21)}
    imports = [helper.make_opsetid(name, version) for name, version in opsets.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=IR_VERSION)


def node_case(op, inputs, *, expected=None, status=None, rtol=None, atol=None, **settings):
    model = node_model(op, inputs, **settings)
    return case(model, inputs=named(inputs), expected=expected, status=status, rtol=rtol, atol=atol)

"""Backend cases repeated in every element type that their operator allows.

The suite has no outputs for these, so the generated code is judged by the translator's evaluator.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx

from tools.conformance.suite import BackendCase

# Their cases hold a subgraph, or attributes or sizes of one type, or their results are not specified.
UNSUITABLE = {
    "If",
    "Loop",
    "Scan",
    "SequenceMap",
    "LabelEncoder",
    "TfIdfVectorizer",
    "Bernoulli",
    "RandomUniformLike",
    "BitCast",
    "Unpack",
}


def schema_of(model: onnx.ModelProto) -> onnx.defs.OpSchema:
    node = model.graph.node[0]
    version = next(entry.version for entry in model.opset_import if entry.domain == node.domain)
    return onnx.defs.get_schema(node.op_type, version, node.domain)


def names_of_type(
    names: Iterable[str], formals: Sequence[onnx.defs.OpSchema.FormalParameter], variable: str
) -> set[str]:
    return {name for index, name in enumerate(names) if formals[min(index, len(formals) - 1)].type_str == variable}


def converted(values: npt.NDArray[np.generic], element_type: int) -> npt.NDArray[np.generic]:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(element_type)
    if element_type == onnx.TensorProto.STRING:
        return values if values.dtype == object else values.astype(np.float32).astype(str).astype(object)
    if values.dtype == object:
        values = np.array([len(str(text)) for text in values.flat]).reshape(values.shape)
    numbers = values.astype(np.float64)
    if "int" in dtype.name and "float" in values.dtype.name:
        # Fractions would become zeros, which hide faults and cannot divide.
        numbers = np.nan_to_num(np.copysign(np.ceil(np.abs(numbers)), numbers), posinf=1, neginf=1)
    with np.errstate(all="ignore"):
        return np.asarray(np.abs(numbers) if dtype.name.startswith("uint") else numbers).astype(dtype)


@dataclass(frozen=True)
class RetypedCase:
    name: str
    original: BackendCase
    variable: str
    element_type: int

    def write(self, folder: Path) -> None:
        model = onnx.load(self.original.model)
        node, schema = model.graph.node[0], schema_of(model)
        changed = names_of_type(node.input, schema.inputs, self.variable)
        changed |= names_of_type(node.output, schema.outputs, self.variable)
        for port in (*model.graph.input, *model.graph.output):
            if port.name in changed:
                port.type.tensor_type.elem_type = self.element_type
        onnx.save(model, folder / "model.onnx")
        (folder / "test_data_set_0").mkdir()
        for index, port in enumerate(model.graph.input):
            file = f"test_data_set_0/input_{index}.pb"
            tensor = onnx.load_tensor(self.original.model.parent / file)
            if port.name in changed:
                tensor = onnx.numpy_helper.from_array(converted(onnx.numpy_helper.to_array(tensor), self.element_type))
            onnx.save_tensor(tensor, folder / file)


def tells_types_apart(case: BackendCase, model: onnx.ModelProto) -> bool:
    """Not if its results are all zero or infinite, nor if it takes a mean, which only numbers have."""
    values = onnx.numpy_helper.to_array(onnx.load_tensor(case.model.parent / "test_data_set_0" / "output_0.pb"))
    takes_mean = any(attribute.s == b"mean" for attribute in model.graph.node[0].attribute)
    if takes_mean and model.graph.node[0].op_type.startswith("Scatter"):
        return False
    return values.dtype == object or bool(np.nan_to_num(values.astype(np.complex128), posinf=0, neginf=0).any())


def retyped_cases(cases: Iterable[BackendCase]) -> Iterator[RetypedCase]:
    """Takes, of each operator's cases in its newest opset, the one with the shortest name."""
    chosen: dict[str, tuple[BackendCase, onnx.ModelProto]] = {}
    for case in sorted((case for case in cases if case.name.startswith("node/")), key=lambda case: len(case.name)):
        model = onnx.load(case.model)
        graph = model.graph
        has_tensors = all(port.type.HasField("tensor_type") for port in (*graph.input, *graph.output))
        if len(graph.node) != 1 or not has_tensors or graph.initializer or graph.node[0].op_type in UNSUITABLE:
            continue
        if not tells_types_apart(case, model):
            continue
        known = chosen.get(graph.node[0].op_type)
        if known is None or schema_of(known[1]).since_version < schema_of(model).since_version:
            chosen[graph.node[0].op_type] = (case, model)

    for operator, (case, model) in sorted(chosen.items()):
        schema = schema_of(model)
        for constraint in schema.type_constraints:
            variable = constraint.type_param_str
            if not names_of_type(model.graph.node[0].input, schema.inputs, variable) - {""}:
                continue
            for allowed in constraint.allowed_type_strs:
                if allowed.startswith("tensor("):
                    name = allowed.removeprefix("tensor(").removesuffix(")")
                    element_type = onnx.TensorProto.DataType.Value(name.upper())
                    yield RetypedCase(f"types/{operator}.{variable}.{name}", case, variable, element_type)

"""ONNX's backend interface, through which ONNX's own test runner drives ingot.

Each run builds the model for the shapes of its inputs, so this takes any model. For repeated calls use ingot.compile.
"""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from ingot._command import Options, execute, model_file, option_flags, program


def _to_proto(value: Any, declared: onnx.TypeProto) -> bytes:
    if declared.HasField("optional_type"):
        return bytes(onnx.numpy_helper.from_optional(value).SerializeToString())
    if declared.HasField("sequence_type"):
        return bytes(onnx.numpy_helper.from_list(list(value)).SerializeToString())
    array = onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    array = array.astype(object) if array.dtype.kind in "SU" else array
    return bytes(onnx.numpy_helper.from_array(array).SerializeToString())


def _read_output(stem: Path, declared: onnx.TypeProto) -> Any:
    """None for an optional value that is absent."""
    if declared.HasField("optional_type"):
        return (
            _read_output(stem, declared.optional_type.elem_type) if any(stem.parent.glob(f"{stem.name}[._]*")) else None
        )
    if not stem.with_suffix(".npy").exists():
        count = len(list(stem.parent.glob(f"{stem.name}_*.npy")))
        return [_read_output(Path(f"{stem}_{i}"), declared.sequence_type.elem_type) for i in range(count)]
    # A .npy file holds the types that NumPy lacks in wider ones.
    array, element = np.load(stem.with_suffix(".npy")), declared.tensor_type.elem_type
    return array.astype(onnx.helper.tensor_dtype_to_np_dtype(element)) if element else array


class BackendRep(base.BackendRep):
    def __init__(self, model: onnx.ModelProto, options: Options) -> None:
        self._model = model
        self._options = options

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list in the order of the graph's inputs, a dictionary by name, or the only input."""
        graph = self._model.graph
        weights = {tensor.name for tensor in graph.initializer}
        weights |= {tensor.values.name for tensor in graph.sparse_initializer}
        ports = [port for port in graph.input if port.name not in weights]
        if isinstance(inputs, Mapping):
            inputs = [inputs[port.name] for port in ports]
        elif not isinstance(inputs, Sequence):
            inputs = [inputs]
        if len(inputs) != len(ports):
            raise TypeError(f"the model takes the inputs {[port.name for port in ports]}")

        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for number, (value, port) in enumerate(zip(inputs, ports, strict=True)):
                (folder / f"input_{number}.pb").write_bytes(_to_proto(value, port.type))
            flags = option_flags(self._options, folder)
            execute(program(), "run", model_file(self._model, folder), "--data", folder, "-o", folder, *flags)
            outputs = [_read_output(folder / f"output_{i}", port.type) for i, port in enumerate(graph.output)]
        named: tuple[Any, ...] = base.namedtupledict("Outputs", [port.name for port in graph.output])(*outputs)
        return named


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Takes the keywords of ingot.Options, and ignores others: the test runner passes its tolerances here."""
        if not cls.supports_device(device):
            raise ValueError(f"ingot runs on the CPU, not on {device}")
        options: Any = {key: value for key, value in kwargs.items() if key in Options.__optional_keys__}
        return BackendRep(model, options)

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        given = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        ports = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in given.items()
        ]
        outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
        newest = onnx.defs.onnx_ml_opset_version() if node.domain == "ai.onnx.ml" else onnx.defs.onnx_opset_version()
        opset = onnx.helper.make_opsetid(node.domain, kwargs.get("opset_version", newest))
        model = onnx.helper.make_model(onnx.helper.make_graph([node], "node", ports, outputs), opset_imports=[opset])
        return cls.prepare(model, device, **kwargs).run(given)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device

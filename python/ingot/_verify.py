"""Checks the code for a .tflite file against one of the format's interpreters."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ingot._command import Error, ModelSource, Options, model_file, option_flags, program

Judge = Literal["ai-edge-litert", "tflite-micro"]
Arrays = Sequence[NDArray[Any]]
# What each input is like, and a function that runs the model once.
Interpreter = tuple[Sequence[dict[str, Any]], Callable[[Arrays], Arrays]]


def litert(model: bytes) -> Interpreter:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    interpreter.allocate_tensors()
    ports = interpreter.get_input_details()

    def call(inputs: Arrays) -> Arrays:
        for port, values in zip(ports, inputs, strict=True):
            interpreter.set_tensor(port["index"], values)
        interpreter.invoke()
        return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]

    return ports, call


def micro(model: bytes) -> Interpreter:
    from tflite_micro.python.tflite_micro.runtime import Interpreter
    from tflite_micro.tensorflow.lite.micro.python.schema_py_generated import Model

    graph = Model.GetRootAs(model).Subgraphs(0)
    interpreter = Interpreter.from_bytes(model, arena_size=64 << 20)

    def call(inputs: Arrays) -> Arrays:
        for index, values in enumerate(inputs):
            interpreter.set_input(values, index)
        interpreter.invoke()
        return [interpreter.get_output(index).copy() for index in range(graph.OutputsLength())]

    return [interpreter.get_input_details(index) for index in range(graph.InputsLength())], call


def interpret(model: bytes, inputs: Sequence[ArrayLike], judge: Judge) -> tuple[Arrays, Arrays]:
    """The inputs in the model's types, and its outputs. If all inputs have one more axis, that counts calls."""
    judges = {"ai-edge-litert": litert, "tflite-micro": micro}
    if judge not in judges:
        raise ValueError(f"unknown judge {judge!r}; choose from {sorted(judges)}")
    try:
        ports, call = judges[judge](model)
    except ModuleNotFoundError as error:
        raise Error(f"{error}; install the judge with `pip install {judge}`") from None
    if len(inputs) != len(ports):
        raise ValueError(f"the model takes {len(ports)} inputs, not {len(inputs)}")
    arrays = [
        np.asarray(each).astype(port["dtype"], casting="same_kind") for each, port in zip(inputs, ports, strict=True)
    ]
    if not arrays or any(array.ndim != len(port["shape"]) + 1 for array, port in zip(arrays, ports, strict=True)):
        return arrays, call(arrays)
    calls = [call([np.asarray(part) for part in each]) for each in zip(*arrays, strict=True)]
    return arrays, [np.stack(outputs) for outputs in zip(*calls, strict=True)]


def verify(
    model: ModelSource,
    values: Sequence[ArrayLike],
    *,
    judge: Judge = "ai-edge-litert",
    rtol: float | None = None,
    atol: float | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """What `ingot verify --json` says of a .tflite file on these inputs, with the judge's outputs as expected."""
    if "signature" in options:
        raise ValueError("the judges run a file's first subgraph, so signature cannot be given")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        path = model_file(model, folder)
        for kind, arrays in zip(("input", "output"), interpret(path.read_bytes(), values, judge), strict=True):
            for index, array in enumerate(arrays):
                np.save(folder / f"{kind}_{index}.npy", array)
        flags = [f"--{flag}={value}" for flag, value in (("rtol", rtol), ("atol", atol)) if value is not None]
        flags += option_flags(options, folder)
        command = [str(program()), "verify", str(path), "--json", *flags, "--data", scratch]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if not result.stdout:
        raise Error(result.stderr.strip())
    verdict: dict[str, Any] = json.loads(result.stdout)
    return verdict

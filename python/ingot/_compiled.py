"""Builds a model's C ABI as a shared library, and calls it."""

import _ctypes
import ctypes
import json
import os
import shlex
import sys
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ingot._command import Error, ModelSource, Options, execute, program, translate

if sys.platform == "win32":
    unload = _ctypes.FreeLibrary
else:
    unload = _ctypes.dlclose

ALIGNMENT = 64
STATUS_NAMES = (
    *("ok", "wrong_size", "size_out_of_range", "bound_exceeded", "shape_mismatch"),
    *("index_out_of_range", "division_by_zero", "invalid_value", "bad_weights", "overlap", "state_mismatch"),
)
STRING = np.dtype("S128")
SPECIAL_TYPES = {"string": STRING.str, "int4": "int8", "uint4": "uint8", "int2": "int8", "uint2": "uint8"}
POOL_SOURCE = """#include "ingot/thread_pool.hpp"
extern "C" const ingot::Executor* net_executor() {
  static ingot::ThreadPool pool(%d);
  static const ingot::Executor executor = pool;
  return &executor;
}
"""


class StatusError(Error):
    """A run did not succeed. `status` is the name of its ingot::Status, and `layer` says where it came from."""

    def __init__(self, status: str, layer: str | None = None) -> None:
        super().__init__(f"the model returned the status {status}" + (f" in {layer}" if layer else ""))
        self.status = status
        self.layer = layer


@dataclass(frozen=True)
class Port:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]
    """A text stands for a size that varies."""
    time_axis: int | None = None
    delay: int = 0
    """The steps that a streamed output gives before the first of the whole clip's."""

    @staticmethod
    def of(description: Mapping[str, Any]) -> "Port":
        name, element = description["name"], description["type"]
        if description["part"] != "tensor":
            raise Error(f"{name!r} is a sequence or optional; run this model with ingot.backend")
        try:
            dtype = np.dtype(SPECIAL_TYPES.get(element, element))
        except TypeError:
            raise Error(f"{name!r} is {element}, which NumPy lacks; run this model with ingot.backend") from None
        return Port(name, dtype, tuple(description["shape"]), description.get("time_axis"), description.get("delay", 0))

    def accept(self, value: ArrayLike, sizes: dict[str, int]) -> NDArray[Any]:
        """The value as the model reads it. Adds the run-time sizes that it shows to `sizes`."""
        array = np.asarray(value)
        if self.dtype == STRING:
            array = array if array.dtype.kind == "S" else np.char.encode(array.astype(str))
            if np.any(np.char.str_len(array) >= STRING.itemsize):
                raise ValueError(f"input {self.name!r} has a string of more than {STRING.itemsize - 1} bytes")
        dense = np.require(array, self.dtype, ["C", "A"])
        if self.dtype.kind in "biu" and dense.dtype != array.dtype and not np.array_equal(dense, array):
            raise ValueError(f"input {self.name!r} is {self.dtype}, which cannot hold the values given")
        if dense.ndim != len(self.shape) or any(
            given != (sizes.setdefault(extent, given) if isinstance(extent, str) else extent)
            for given, extent in zip(dense.shape, self.shape, strict=True)
        ):
            expected = tuple(sizes.get(str(extent), extent) for extent in self.shape)
            raise ValueError(f"input {self.name!r} has the shape {dense.shape}, but the model takes {expected}")
        return dense


def aligned_bytes(count: int) -> NDArray[np.uint8]:
    memory = np.empty(count + ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % ALIGNMENT :][:count]


def address(array: NDArray[Any]) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


class CompiledModel:
    """What compile() returns. It owns one workspace and one state, so calls from several threads take turns."""

    def __init__(self, library: Path, report: Mapping[str, Any], weight_file: Path) -> None:
        self._parameters = report["c_parameters"]
        self._sizes = [size["name"] for size in report["sizes"]]
        self.inputs = [Port.of(report["inputs"][each["index"]]) for each in self._of_kind("input")]
        self.outputs = [Port.of(report["outputs"][each["index"]]) for each in self._of_kind("output")]
        self._memory = {
            each["kind"]: aligned_bytes(each["bytes"])
            for each in self._parameters
            if each["kind"] in ("workspace", "weights", "state", "shapes")
        }
        self._formulas = report["formulas"]
        # Views of the sizes that the state keeps.
        self._lengths = {
            self._sizes[size["index"]]: self._memory["state"][size["offset"] :][:8].view(np.int64)
            for state in self._of_kind("state")
            for size in state.get("sizes", ())
        }
        self._caches = [Port.of(port) for port in report["inputs"] if port.get("cache")]
        self._least = {size["name"]: size["min"] for size in report["sizes"]}
        self._lock = threading.Lock()
        self._library = ctypes.CDLL(str(library))
        weakref.finalize(self, unload, self._library._handle).atexit = False
        self._run: Callable[..., int] = self._library.net_run
        if hasattr(self._library, "net_executor"):
            self._library.net_executor.restype = ctypes.c_void_p
            self._run = partial(self._library.net_run_on, ctypes.c_void_p(self._library.net_executor()))
        if "weights" in self._memory:
            self._weights = np.memmap(weight_file, mode="r")
            size = ctypes.c_size_t(self._weights.size)
            self._check(self._library.net_load_weights(address(self._memory["weights"]), address(self._weights), size))
        self.reset()

    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> list[NDArray[Any]]:
        """The outputs, for inputs in the model's order or by name."""
        names = [port.name for port in self.inputs]
        if len(inputs) > len(names) or set(named) != set(names[len(inputs) :]):
            raise TypeError(f"the model takes the inputs {names}")
        values = dict(zip(names, inputs, strict=False)) | named
        sizes: dict[str, int] = {}
        arrays = [port.accept(values[port.name], sizes) for port in self.inputs]
        outputs = [np.empty(each["bytes"], np.uint8) for each in self._of_kind("output")]

        tensors = iter([*arrays, *outputs])
        arguments = [
            ctypes.c_int64(sizes[self._sizes[each["index"]]])
            if each["kind"] == "size"
            else address(self._memory[each["kind"]] if each["kind"] in self._memory else next(tensors))
            for each in self._parameters
        ]
        with self._lock:
            self._check_implied(sizes)
            self._check(self._run(*arguments))
            shapes = self._reported_shapes()
        return [
            self._as_tensor(memory, port, shapes.get(each["index"], port.shape))
            for memory, port, each in zip(outputs, self.outputs, self._of_kind("output"), strict=True)
        ]

    def reset(self) -> None:
        """Returns the state to what it was before the first call."""
        if "state" in self._memory:
            with self._lock:
                self._library.net_reset(address(self._memory["state"]))

    @property
    def lengths(self) -> dict[str, int]:
        """The sizes that the state keeps, such as the number of tokens in a cache."""
        return {name: int(length[0]) for name, length in self._lengths.items()}

    def truncate(self, /, **lengths: int) -> None:
        """Cuts the caches back to earlier lengths, which are named as in `lengths`."""
        with self._lock:
            for name, length in lengths.items():
                if name not in self._lengths or not any(name in port.shape for port in self._caches):
                    raise ValueError(f"{name!r} is not the length of a cache; the state keeps {list(self._lengths)}")
                if not self._least[name] <= length <= self.lengths[name]:
                    raise ValueError(f"{name} must be from {self._least[name]} to {self.lengths[name]}, not {length}")
            for name, length in lengths.items():
                self._lengths[name][0] = length

    def _check_implied(self, sizes: Mapping[str, int]) -> None:
        """The generated code takes on trust the extents that follow from the state, and sums such as past+new."""
        implied = self.lengths
        known = {**sizes, **implied}
        for text, formula in self._formulas.items():
            implied[text] = formula["constant"] + sum(known[name] * times for name, times in formula["factors"].items())
        for text, value in implied.items():
            if sizes.get(text, value) != value:
                raise ValueError(f"an input has {sizes[text]} elements along its axis {text}, which is {value} now")

    def _of_kind(self, kind: str) -> list[Any]:
        return [each for each in self._parameters if each["kind"] == kind]

    def _reported_shapes(self) -> dict[int, Any]:
        return {
            member["output"]: self._memory["shapes"][member["offset"] :][: member["bytes"]].view(np.int64).tolist()
            for each in self._of_kind("shapes")
            for member in each["members"]
        }

    @staticmethod
    def _as_tensor(memory: NDArray[np.uint8], port: Port, shape: Any) -> NDArray[Any]:
        tensor: NDArray[Any] = np.ndarray(shape, port.dtype, memory)
        if port.dtype != STRING:
            return tensor
        # What follows a string's end is not specified.
        return np.array([text.partition(b"\0")[0].decode() for text in tensor.flat], str).reshape(shape)

    def _check(self, status: int) -> None:
        if status == 0:
            return
        layer = None
        if hasattr(self._library, "net_failed_layer"):
            self._library.net_failed_layer.restype = ctypes.c_char_p
            layer = self._library.net_failed_layer(address(self._memory["workspace"]), status)
        raise StatusError(STATUS_NAMES[status], layer and layer.decode(errors="replace"))


def compile(
    model: ModelSource,
    *,
    cxx: str | None = None,
    cxxflags: Sequence[str] = ("-O2", "-march=native"),
    threads: int = 1,
    **options: Unpack[Options],
) -> CompiledModel:
    """Translates the model and builds it with `cxx`, which is $CXX or c++ by default."""
    # Windows does not remove a library that is loaded.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        options["flags"] = [*options.get("flags", ()), f"--report={folder}/report.json"]
        if threads > 1:
            options["flags"] = [*options["flags"], "--c-executor"]
            cxxflags = [*cxxflags, "-pthread"]
            (folder / "pool.cpp").write_text(POOL_SOURCE % threads)
        translate(model, folder, name="net", c_api=True, **options)
        # The loader would take a library for an earlier one of the same path.
        library = folder / f"{uuid.uuid4()}.so"
        # Each library keeps to its own symbols, since the custom operators of two models may have one name.
        exports = folder / "exports.map"
        exports.write_text("{ global: net_*; local: *; };")
        # Python for Windows does not look on the PATH for the compiler's libraries.
        linking = {"win32": "-static", "darwin": "-Wl,-exported_symbol,_net_*"}
        execute(
            *shlex.split((cxx or os.environ.get("CXX") or "c++").replace(os.sep, "/")),
            *("-std=c++17", "-shared", "-fPIC", "-fno-semantic-interposition", *cxxflags),
            *shlex.split(execute(program(), "config", "--cflags").stdout),
            *sorted(folder.glob("*.cpp")),
            *(linking.get(sys.platform, f"-Wl,--version-script={exports}"), "-o", library),
        )
        return CompiledModel(library, json.loads((folder / "report.json").read_bytes()), folder / "net.weights")

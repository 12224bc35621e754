"""Drives the command line, which does all the work."""

import os
import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike


class Error(Exception):
    """A model or an option was refused, or the generated code did not build."""


class Serializable(Protocol):
    def SerializeToString(self) -> bytes: ...


ModelSource = str | os.PathLike[str] | bytes | Serializable
Extent = int | str | range


class Options(TypedDict, total=False):
    """The translator's flags. `flags` takes any other, as on the command line."""

    shapes: Mapping[str, Sequence[Extent]]
    dims: Mapping[str, int | range]
    constants: Mapping[str, ArrayLike]
    states: Mapping[str, str]
    stream: Mapping[str, int | range]
    signature: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    optimize: Literal["speed", "size"]
    flags: Sequence[str]


def program() -> Path:
    name = "ingot.exe" if os.name == "nt" else "ingot"
    return Path(os.environ.get("INGOT") or Path(__file__).parent / "prefix" / "bin" / name)


def execute(*command: str | Path) -> subprocess.CompletedProcess[str]:
    try:
        result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    except OSError as error:
        raise Error(f"cannot run {command[0]}: {error.strerror}") from None
    if result.returncode != 0:
        raise Error(result.stderr.strip() or f"{command[0]} ended with status {result.returncode}")
    return result


def model_file(model: ModelSource, scratch: Path) -> Path:
    if isinstance(model, str | os.PathLike):
        return Path(model).absolute()
    path = scratch / "net.onnx"
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return path


def extent_text(extent: Extent) -> str:
    return f"{extent[0]}..{extent[-1]}" if isinstance(extent, range) else str(extent)


def option_flags(options: Options, scratch: Path) -> Iterator[str]:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown options {sorted(unknown)}; choose from {sorted(Options.__optional_keys__)}")
    for name, shape in options.get("shapes", {}).items():
        yield f"--shape={name}=" + "".join(f"{extent_text(extent)}," for extent in shape)
    for name, size in options.get("dims", {}).items():
        yield f"--dim={name}={extent_text(size)}"
    for number, (name, value) in enumerate(options.get("constants", {}).items()):
        np.save(scratch / f"constant_{number}.npy", value, allow_pickle=False)
        yield f"--const={name}={scratch}/constant_{number}.npy"
    yield from (f"--state={output}={name}" for output, name in options.get("states", {}).items())
    if len(stream := options.get("stream", {})) > 1:
        raise ValueError(f"stream names {sorted(stream)}, but only one dimension can be time")
    yield from (f"--stream={name}={extent_text(block)}" for name, block in stream.items())
    if "signature" in options:
        yield f"--signature={options['signature']}"
    yield from (f"--input={name}" for name in options.get("inputs", ()))
    yield from (f"--output={name}" for name in options.get("outputs", ()))
    if "optimize" in options:
        yield f"--optimize={options['optimize']}"
    yield from options.get("flags", ())


def translate(
    model: ModelSource,
    folder: str | os.PathLike[str],
    *,
    name: str | None = None,
    c_api: bool = False,
    standalone: bool = False,
    package: Literal["arduino", "zephyr", "esp-idf", "web"] | None = None,
    weights: Literal["header", "source", "file"] | None = None,
    strip: bool = False,
    **options: Unpack[Options],
) -> None:
    """Writes the model's C++ into `folder`, as `ingot compile` does."""
    choices = {"name": name, "package": package, "weights": weights}
    flags = [f"--{flag}={value}" for flag, value in choices.items() if value is not None]
    flags += ["--c-api"] * c_api + ["--standalone"] * standalone + ["--strip"] * strip
    with tempfile.TemporaryDirectory() as scratch:
        flags += option_flags(options, Path(scratch))
        source = model_file(model, Path(scratch))
        result = execute(program(), "compile", source, "--quiet", "-o", Path(folder).absolute(), *flags)
    if result.stderr:
        warnings.warn(result.stderr.strip(), stacklevel=2)

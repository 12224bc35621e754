"""Quantises a model, with samples from files or from any iterable."""

import json
import os
import shlex
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ingot._command import ModelSource, Options, execute, model_file, option_flags, program

Sample = Mapping[str, ArrayLike] | tuple[ArrayLike, ...] | ArrayLike
Data = str | os.PathLike[str] | Mapping[str, ArrayLike] | Iterable[Sample]


def save_by_name(path: Path, arrays: Mapping[str, ArrayLike]) -> None:
    """numpy.savez would take an input called "file" for its own argument."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def data_folder(data: Data, scratch: Path) -> Path:
    if isinstance(data, str | os.PathLike):
        return Path(data).absolute()
    folder = scratch / "data"
    folder.mkdir()
    if isinstance(data, Mapping):
        save_by_name(folder / "samples.npz", data)
        return folder
    for number, sample in enumerate(data):
        own = folder / f"sample_{number}"
        own.mkdir()
        if isinstance(sample, Mapping):
            save_by_name(own / "inputs.npz", sample)
            continue
        for position, array in enumerate(sample if isinstance(sample, tuple) else (sample,)):
            np.save(own / f"input_{position}.npy", array, allow_pickle=False)
    return folder


def quantize(
    model: ModelSource,
    output: str | os.PathLike[str],
    data: Data | None = None,
    *,
    max_error: float | None = None,
    weights_only: Literal["int8", "int4", "float16"] | None = None,
    int8_io: bool = False,
    cxx: str | None = None,
    cxxflags: Sequence[str] = ("-O2", "-march=native"),
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Writes the quantised model to `output` as `ingot quantize` does, and returns what its --json prints.

    `data` is a path, or an array of samples under the name of each input, or an iterable of samples. Each of those is
    an array, a tuple with one for each input, or a mapping from the inputs' names.
    """
    chosen = {"max-error": max_error, "weights-only": weights_only, "cxx": cxx, "cxxflags": shlex.join(cxxflags)}
    flags = [f"--{flag}={value}" for flag, value in chosen.items() if value is not None] + ["--int8-io"] * int8_io
    with tempfile.TemporaryDirectory() as scratch:
        flags += option_flags(options, Path(scratch))
        if data is not None:
            flags.append(f"--data={data_folder(data, Path(scratch))}")
        source = model_file(model, Path(scratch))
        result = execute(program(), "quantize", source, "--json", "-o", Path(output).absolute(), *flags)
    report: dict[str, Any] = json.loads(result.stdout)
    if result.stderr:
        warnings.warn(result.stderr.strip(), stacklevel=2)
    if not report["quantized"]:
        warnings.warn(f"the model is unchanged: {report['why_unchanged']}", stacklevel=2)
    return report

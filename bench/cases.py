"""The models that are compared, as folders in the layout of ONNX's backend tests."""

import copy
import json
import os
import shutil
import subprocess
import tempfile
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import version_converter
from onnxruntime import quantization

from tools.environment import ROOT, if_changed
from tools.project import ENVIRONMENT

Array = NDArray[np.generic]

NETWORKS = ENVIRONMENT / "networks"
TINY_NETWORKS = ("mlp", "lstm_step")
LARGE_NETWORKS = (
    *("resnet18", "resnet50", "mobilenet_v2", "mobilenet_v3_small", "efficientnet_b0"),
    *("shufflenet_v2_x1_0", "squeezenet1_1", "encoder"),
)
RECURRENT_NETWORKS = [f"{cell}_batch_{batch}" for cell in ("lstm", "gru") for batch in range(1, 17)]
MINILM_TOKENS = {"minilm_16": 16, "minilm_128": 128}
# What ONNX Runtime's quantiser makes of the float network that each names.
INT8_NETWORKS = {f"{name}_int8": name for name in ("resnet18", "resnet50", "mobilenet_v2", "minilm_128")}
# The sets of public models, by the classes in their case.json.
CLASSES = {
    "float": ("tiny_mlp", "cnn", "recurrent", "transformer"),
    "logic": ("control_flow", "detection_nms", "classical_ml"),
    "quantized": ("quantized",),
    "contrib": ("contrib",),
}
TITLES = {
    "large": "Large networks",
    "tiny": "Tiny networks",
    "recurrent": "Recurrent layers",
    "minilm": "all-MiniLM-L6-v2",
    "int8": "Networks from ONNX Runtime's quantiser",
    "float": "Public float models",
    "logic": "Control flow, detection and classical ML",
    "quantized": "Quantised models",
    "contrib": "Models with com.microsoft operators",
}


@dataclass
class Case:
    name: str
    group: str
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    @cached_property
    def ports(self) -> tuple[list[onnx.ValueInfoProto], list[str]]:
        """The inputs, without any weights among them, and the names of the outputs."""
        graph = onnx.load(self.model, load_external_data=False).graph
        weights = {tensor.name for tensor in graph.initializer}
        return [copy.deepcopy(port) for port in graph.input if port.name not in weights], [
            port.name for port in graph.output
        ]

    def inputs(self) -> dict[str, Array]:
        return {port.name: array for port, array in zip(self.ports[0], self.tensors("input"), strict=True)}

    def open_dimensions(self) -> list[tuple[str, int, str, int]]:
        """For each dimension that the file leaves open: its input, axis and name, and its size in the data."""
        return [
            (port.name, axis, dimension.dim_param, size)
            for port, array in zip(self.ports[0], self.tensors("input"), strict=True)
            for axis, (dimension, size) in enumerate(zip(port.type.tensor_type.shape.dim, array.shape, strict=False))
            if dimension.dim_value <= 0
        ]

    def tensors(self, role: str) -> list[Array]:
        data = self.folder / "test_data_set_0"
        files = (data / f"{role}_{index}.pb" for index in range(len(list(data.glob(f"{role}_*.pb")))))
        return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]

    def absolute_tolerances(self) -> list[float | None]:
        description = self.folder / "case.json"
        limits = json.loads(description.read_text()).get("atol") if description.exists() else None
        return limits if isinstance(limits, list) else [limits] * len(self.tensors("output"))


def tool_from(requirements: Path, name: str) -> Path:
    """A program from a Python environment of its own, since its packages are large or pin other versions."""
    prefix = ENVIRONMENT / requirements.stem
    with if_changed(requirements, prefix) as changed:
        if changed:
            print(f"Installing {requirements.relative_to(ROOT)} into {prefix}", flush=True)
            venv.create(prefix, with_pip=True, symlinks=True)
            subprocess.run([prefix / "bin" / "pip", "install", "--quiet", "--requirement", requirements], check=True)
    return prefix / "bin" / name


def network(name: str) -> Path:
    if not (NETWORKS / name).exists():
        python = tool_from(ROOT / "bench" / "torch.txt", "python")
        subprocess.run([python, "-P", ROOT / "bench" / "export_networks.py", NETWORKS], check=True)
    return NETWORKS / name


def reference_outputs(model: Path, samples: list[dict[str, Array]]) -> list[list[Array]]:
    """Unoptimised, since ONNX Runtime's integer kernels saturate on x86 without VNNI."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options)
    return [session.run(None, inputs) for inputs in samples]


def quantize_static(model: onnx.ModelProto, samples: list[dict[str, Array]], result: Path, **options: object) -> None:
    """ONNX Runtime's quantiser, with a scale for each channel, which needs opset 13."""
    if any(not opset.domain and opset.version < 13 for opset in model.opset_import):
        model = version_converter.convert_version(model, 13)
        model.ir_version = max(model.ir_version, 7)
    remaining = iter(samples)
    reader = SimpleNamespace(get_next=lambda: next(remaining, None))
    with tempfile.NamedTemporaryFile(suffix=".onnx") as prepared:
        quantization.quant_pre_process(model, prepared.name, skip_symbolic_shape=True)
        quantization.quantize_static(prepared.name, result, reader, per_channel=True, **options)


@contextmanager
def new_case(folder: Path) -> Iterator[Case]:
    """A case that appears at `folder` once it is whole."""
    folder.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        case = Case(folder.name, "other", Path(scratch, folder.name))
        (case.folder / "test_data_set_0").mkdir(parents=True)
        yield case
        case.folder.rename(folder)


def store_tensors(case: Case, inputs: dict[str, Array]) -> None:
    (outputs,) = reference_outputs(case.model, [inputs])
    tensors = {"input": [inputs[port.name] for port in case.ports[0]], "output": outputs}
    for role, arrays in tensors.items():
        for index, array in enumerate(arrays):
            onnx.save_tensor(onnx.numpy_helper.from_array(array), case.folder / f"test_data_set_0/{role}_{index}.pb")


def minilm(name: str) -> Path:
    if not (NETWORKS / name).exists():
        with new_case(NETWORKS / name) as case:
            shutil.copyfile(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), case.model)
            words = np.random.default_rng(0).integers(1000, 30000, (1, MINILM_TOKENS[name]))
            ones, zeros = np.ones_like(words), np.zeros_like(words)
            store_tensors(case, {"input_ids": words, "attention_mask": ones, "token_type_ids": zeros})
    return NETWORKS / name


def quantized(source: Case, folder: Path) -> Path:
    """In the form that ONNX Runtime runs fastest on x86-64, which has unsigned activations."""
    if folder.exists():
        return folder
    inputs = source.inputs()
    with new_case(folder) as case:
        quantize_static(
            onnx.load(source.model),
            [inputs],
            case.model,
            activation_type=quantization.QuantType.QUInt8,
            # A transformer's mask, which is added as the lowest float, does not survive quantising.
            op_types_to_quantize=["MatMul"] if source.group == "minilm" else None,
        )
        store_tensors(case, inputs)
        # One tie that rounds the other way changes every later layer, by up to the error of quantising itself.
        errors = [
            np.abs(np.subtract(*pair)) for pair in zip(case.tensors("output"), source.tensors("output"), strict=True)
        ]
        (case.folder / "case.json").write_text(json.dumps({"atol": [float(error.max()) for error in errors]}))
    return folder


def known_groups() -> dict[str, str]:
    """The set that each model belongs to."""
    groups = dict.fromkeys(LARGE_NETWORKS, "large") | dict.fromkeys(TINY_NETWORKS, "tiny")
    groups |= dict.fromkeys(MINILM_TOKENS, "minilm") | dict.fromkeys(INT8_NETWORKS, "int8")
    groups |= dict.fromkeys(RECURRENT_NETWORKS, "recurrent")
    if "INGOT_MODELS" in os.environ:
        for group, classes in CLASSES.items():
            for description in sorted(Path(os.environ["INGOT_MODELS"]).glob("*/case.json")):
                if json.loads(description.read_text()).get("class") in classes:
                    groups[description.parent.name] = group
    return groups


def fetch(name: str, group: str) -> Case:
    if group in CLASSES:
        return Case(name, group, Path(os.environ["INGOT_MODELS"], name).resolve())
    if group == "int8":
        source = INT8_NETWORKS[name]
        return Case(name, group, quantized(fetch(source, known_groups()[source]), NETWORKS / name).resolve())
    return Case(name, group, (minilm if group == "minilm" else network)(name).resolve())


def select(words: list[str]) -> list[Case]:
    """Each word is a set, a model of one, or a case folder."""
    groups = known_groups()
    cases = []
    for word in words:
        if chosen := [name for name, group in groups.items() if word in (name, group, "all")]:
            cases += [fetch(name, groups[name]) for name in chosen]
        elif Path(word, "test_data_set_0").is_dir():
            cases.append(Case(Path(word).resolve().name, "other", Path(word).resolve()))
        else:
            hint = "" if "INGOT_MODELS" in os.environ else "; the public models need INGOT_MODELS to name their folder"
            raise SystemExit(f"dev: {word} is no set, model or case folder{hint}")
    return list({case.name: case for case in cases}.values())

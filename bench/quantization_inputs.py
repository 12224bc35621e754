"""Models with trained weights for bench/quantization.py, and real photographs, digits and text to feed them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import skimage
import sklearn.datasets
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image
from safetensors.numpy import load_file
from tokenizers import Tokenizer

Sample = dict[str, NDArray[Any]]
Sampler = Callable[[np.random.Generator], list[NDArray[Any]]]
"""Draws the inputs of one run, in the model's order."""

PHOTOGRAPHS = (
    *("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "coins.png", "grass.png", "hubble_deep_field.jpg"),
    *("ihc.png", "motorcycle_left.png", "rocket.jpg"),
)
IMAGENET: dict[str, Any] = {"mean": (123.7, 116.3, 103.5), "deviation": (58.4, 57.1, 57.4)}
SIGNED: dict[str, Any] = {"mean": (127.5,), "deviation": (127.5,)}
MINILM = "Xenova/all-MiniLM-L6-v2"


@cache
def pictures(names: tuple[str, ...]) -> list[Image.Image]:
    found = [Image.open(Path(skimage.__file__).parent / "data" / name).convert("RGB") for name in names]
    if names == PHOTOGRAPHS:
        found += map(Image.fromarray, sklearn.datasets.load_sample_images().images)
    return found


def crop(
    height: int,
    width: int,
    generator: np.random.Generator,
    *,
    mean: tuple[float, ...] = (0,),
    deviation: tuple[float, ...] = (1,),
    mode: str = "RGB",
    names: tuple[str, ...] = PHOTOGRAPHS,
    axes: tuple[int, ...] = (2, 0, 1),
) -> list[NDArray[Any]]:
    picture = pictures(names)[generator.integers(len(pictures(names)))]
    zoom = min(picture.height / height, picture.width / width) * generator.uniform(0.4, 0.99)
    left, top = generator.uniform(0, (picture.width - zoom * width, picture.height - zoom * height))
    part = picture.resize((width, height), box=(left, top, left + zoom * width, top + zoom * height)).convert(mode)
    pixels = (np.atleast_3d(np.asarray(part)) - np.array(mean)) / deviation
    return [pixels.transpose(axes)[None]]


def digit(scale: float, generator: np.random.Generator) -> list[NDArray[Any]]:
    small = generator.choice(sklearn.datasets.load_digits().images).astype(np.float32)
    return [np.pad(np.asarray(Image.fromarray(small).resize((20, 20))).clip(0, 16), 4)[None, None] * scale / 16]


@cache
def prose() -> str:
    """The descriptions of scikit-learn's data sets."""
    files = sorted((Path(sklearn.datasets.__file__).parent / "descr").glob("*.rst"))
    return " ".join(re.findall(r"[A-Za-z][A-Za-z']*[,.]?", " ".join(file.read_text() for file in files)))


@cache
def tokens() -> list[int]:
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.no_truncation()
    return list(tokenizer.encode(prose()).ids)


def passage(length: int, generator: np.random.Generator) -> list[NDArray[Any]]:
    first, *words, last = tokens()
    start = generator.integers(len(words) - length)
    ids = np.array([[first, *words[start : start + length - 2], last]])
    return [ids, np.ones_like(ids), np.zeros_like(ids)]


def text_file(generator: np.random.Generator) -> list[NDArray[Any]]:
    files = sorted(
        file for ending in ("py", "rst", "csv") for file in Path(sklearn.datasets.__file__).parent.rglob(f"*.{ending}")
    )
    large = [file for file in files if file.stat().st_size > 4096]
    contents = large[generator.integers(len(large))].read_bytes()
    start = generator.integers(1024)
    return [np.frombuffer(contents[start : start + 1024] + contents[-1024:], np.uint8)[None]]


def resnet(repository: str, _: Path) -> onnx.ModelProto:
    """The graph that PyTorch exports, made from the names of the weights."""
    weights = load_file(hf_hub_download(repository, "model.safetensors"))
    nodes: list[onnx.NodeProto] = []

    def add(op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}_{len(nodes)}"
        nodes.append(onnx.helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def convolve(x: str, conv: str, norm: str, stride: int) -> str:
        pads = [weights[f"{conv}.weight"].shape[-1] // 2] * 4
        sums = add("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=pads)
        return add(
            "BatchNormalization",
            sums,
            *(f"{norm}.{each}" for each in ("weight", "bias", "running_mean", "running_var")),
        )

    x = add("Relu", convolve("image", "conv1", "bn1", 2))
    x = add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in sorted({name[:8] for name in weights if name.startswith("layer")}):
        depth = 3 if f"{block}.conv3.weight" in weights else 2
        stride = 2 if block.endswith(".0") and block != "layer1.0" else 1
        y = x
        for i in range(1, depth + 1):
            y = convolve(
                add("Relu", y) if i > 1 else y, f"{block}.conv{i}", f"{block}.bn{i}", stride if i == depth - 1 else 1
            )
        if f"{block}.downsample.0.weight" in weights:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = add("Relu", add("Add", y, x))
    scores = add("Gemm", add("Flatten", add("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1)
    graph = onnx.helper.make_graph(
        nodes,
        "resnet",
        [onnx.helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 224, 224])],
        [onnx.helper.make_tensor_value_info(scores, onnx.TensorProto.FLOAT, [1, 1000])],
        [onnx.numpy_helper.from_array(array, name) for name, array in weights.items() if array.ndim > 0],
    )
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)


@dataclass
class Subject:
    sampler: Sampler
    load: Callable[[Path], onnx.ModelProto] = lambda folder: onnx.load(folder / "model.onnx")
    """Gets the folder of this name among the public models."""


SUBJECTS = {
    "resnet18": Subject(partial(crop, 224, 224, **IMAGENET), partial(resnet, "timm/resnet18.a1_in1k")),
    "resnet50": Subject(partial(crop, 224, 224, **IMAGENET), partial(resnet, "timm/resnet50.a1_in1k")),
    "minilm": Subject(partial(passage, 128), lambda _: onnx.load(hf_hub_download(MINILM, "onnx/model.onnx"))),
    "magika": Subject(text_file),
    "mlperf_resnet8_fp16": Subject(partial(crop, 32, 32)),
    "mlperf_vww_fp16": Subject(partial(crop, 96, 96, deviation=(255,), axes=(0, 1, 2))),
    "mnist_cntk": Subject(partial(digit, 255)),
    "mnist_dynamo_external": Subject(partial(digit, 1)),
    "openseeface_detect": Subject(partial(crop, 224, 224, **IMAGENET)),
    "ppocr_det": Subject(partial(crop, 96, 160, names=("page.png", "text.png"), **IMAGENET)),
    "ppocr_rec_crnn": Subject(partial(crop, 32, 128, names=("page.png", "text.png"), **SIGNED)),
    "squeezenet_fp16": Subject(partial(crop, 224, 224, mean=IMAGENET["mean"])),
    "stm32_mobilenet_v2": Subject(partial(crop, 128, 128, **SIGNED)),
    "super_resolution": Subject(partial(crop, 224, 224, deviation=(255,), mode="L")),
    "ultraface_rfb320": Subject(partial(crop, 240, 320, **SIGNED)),
    "yunet_dynamic": Subject(partial(crop, 128, 160)),
}


def draw(subject: Subject, model: onnx.ModelProto, count: int, seed: int) -> list[Sample]:
    weights = {tensor.name for tensor in model.graph.initializer}
    types = {
        port.name: onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        for port in model.graph.input
        if port.name not in weights
    }
    generator = np.random.default_rng(seed)
    return [
        {
            name: np.ascontiguousarray(array, types[name])
            for name, array in zip(types, subject.sampler(generator), strict=True)
        }
        for _ in range(count)
    ]

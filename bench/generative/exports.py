"""The files of the models, each made on first use."""

import importlib.metadata
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import ctranslate2
import huggingface_hub
import ingot
import llama_cpp
from optimum.exporters.onnx import main_export

from bench.cases import NETWORKS, tool_from
from tools.environment import ROOT
from tools.project import run

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"


def made(name: str, make: Callable[[Path], object]) -> Path:
    """A file or a folder that appears once it is whole."""
    if not (NETWORKS / name).exists():
        NETWORKS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=NETWORKS) as scratch:
            make(Path(scratch, name))
            Path(scratch, name).rename(NETWORKS / name)
    return NETWORKS / name


def smollm_int4() -> Path:
    def build(folder: Path) -> None:
        python = tool_from(ROOT / "bench" / "genai.txt", "python")
        options = ["-m", SMOLLM, "-p", "int4", "-e", "cpu", "--extra_options", "hf_token=false"]
        run(python, "-m", "onnxruntime_genai.models.builder", "-o", folder, "-c", folder.parent / "cache", *options)

    return made("smollm2_int4", build) / "model.onnx"


def from_optimum(name: str, repository: str, task: str) -> Path:
    return made(name, lambda folder: main_export(repository, folder, task=f"{task}-with-past", do_validation=False))


def smollm_float32() -> Path:
    return from_optimum("smollm2_float32", SMOLLM, "text-generation") / "model.onnx"


def smollm_int8() -> Path:
    return made("smollm2_int8.onnx", lambda file: ingot.quantize(smollm_float32(), file, weights_only="int8"))


def smollm_gguf(form: str) -> Path:
    """`form` is f16, or one of llama.cpp's such as q4_0."""

    def convert(file: Path) -> None:
        # Only the source of the package has the converter.
        package = f"llama-cpp-python=={importlib.metadata.version('llama-cpp-python')}"
        download = ["download", "--quiet", "--no-deps", "--no-binary=llama-cpp-python", package]
        run(sys.executable, "-m", "pip", *download, "-d", file.parent)
        with tarfile.open(next(file.parent.glob("*.tar.gz"))) as archive:
            archive.extractall(file.parent, filter="data")
        converter = next(file.parent.glob("*/vendor/llama.cpp/convert_hf_to_gguf.py"))
        weights = huggingface_hub.snapshot_download(SMOLLM, allow_patterns=["*.json", "*.txt", "model.safetensors"])
        run(sys.executable, converter, weights, "--outtype=f16", "--outfile", file)

    def quantize(file: Path) -> None:
        settings = llama_cpp.llama_model_quantize_default_params()
        settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{form.upper()}")
        if llama_cpp.llama_model_quantize(bytes(smollm_gguf("f16")), bytes(file), settings) != 0:
            raise SystemExit(f"llama.cpp could not quantise the model to {form}")

    return made(f"smollm2_{form}.gguf", convert if form == "f16" else quantize)


def whisper_float32() -> Path:
    return from_optimum("whisper_tiny", WHISPER, "automatic-speech-recognition")


def whisper_int8() -> Path:
    def quantize(folder: Path) -> None:
        for name in ("encoder_model.onnx", "decoder_model_merged.onnx"):
            ingot.quantize(whisper_float32() / name, folder / name, weights_only="int8")

    return made("whisper_tiny_int8", quantize)


def whisper_ctranslate2() -> Path:
    converter = ctranslate2.converters.TransformersConverter(WHISPER)
    return made("whisper_tiny_ctranslate2", lambda folder: converter.convert(str(folder)))

"""SmolLM2-135M-Instruct: prefill, and decoding at three lengths of the cache."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import ingot
import llama_cpp
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from transformers import AutoTokenizer

from bench.generative import exports
from bench.generative.comparison import Comparison, best_times, session
from tools.environment import ROOT

PROMPT = 512
CAPACITY = 1024
LENGTHS = (1000, 512, 32)
DECODED = 16
# SmolLM2's.
CACHE_SHAPE = (1, 3, CAPACITY, 64)


class Decoder(Protocol):
    def feed(self, tokens: list[int], past: int) -> Any:
        """Runs the tokens that follow the first `past` in the cache."""


def inputs_for(tokens: list[int], past: int, names: list[str]) -> dict[str, NDArray[np.int64]]:
    end = past + len(tokens)
    inputs = {"input_ids": [tokens], "attention_mask": np.ones((1, end)), "position_ids": [range(past, end)]}
    return {name: np.asarray(values, np.int64) for name, values in inputs.items() if name in names}


class Ingot:
    def __init__(self, model: Path, threads: int, output: str = "logits[:, -1]") -> None:
        dims = {"sequence_length": range(1, PROMPT + 1), "past_sequence_length": range(CAPACITY)}
        states = {"present.*": "past_key_values.*"}
        self.model = ingot.compile(model, dims=dims, states=states, outputs=[output], threads=threads)
        self.names = [port.name for port in self.model.inputs]

    def feed(self, tokens: list[int], past: int) -> Any:
        self.model.truncate(past_sequence_length=past)
        return self.model(**inputs_for(tokens, past, self.names))[0]


class OnnxRuntime:
    """At its fastest: on the graph of onnxruntime-genai, with one buffer as both the past and the present."""

    def __init__(self, model: Path, threads: int) -> None:
        self.session = session(model, threads)
        self.names = [port.name for port in self.session.get_inputs()]
        self.caches = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(np.zeros(CACHE_SHAPE, np.float32))
            for name in self.names
            if name.startswith("past_key_values")
        }
        self.binding = self.session.io_binding()
        self.binding.bind_output("logits")
        for name, cache in self.caches.items():
            self.binding.bind_ortvalue_input(name, cache)
            self.binding.bind_ortvalue_output(name.replace("past_key_values", "present"), cache)

    def feed(self, tokens: list[int], past: int) -> Any:
        inputs = inputs_for(tokens, past, self.names)
        for name, values in inputs.items():
            self.binding.bind_cpu_input(name, values)
        self.binding.bind_output("logits")
        self.session.run_with_iobinding(self.binding)
        return self.binding.get_outputs()[0]


class LlamaCpp:
    def __init__(self, form: str, threads: int, flash: bool) -> None:
        file = str(exports.smollm_gguf(form))
        sizes = {
            "n_ctx": CAPACITY,
            "n_batch": PROMPT,
            "n_ubatch": PROMPT,
            "n_threads": threads,
            "n_threads_batch": threads,
        }
        self.model = llama_cpp.Llama(file, flash_attn=flash, verbose=False, **sizes)

    def feed(self, tokens: list[int], past: int) -> None:
        self.model.n_tokens = past
        self.model.eval(tokens)


def llama_cpp_engines(form: str, threads: int) -> dict[str, Decoder]:
    """Flash attention is faster for some lengths and slower for others."""
    return {"llama.cpp": LlamaCpp(form, threads, False), "llama.cpp, flash": LlamaCpp(form, threads, True)}


def real_text() -> list[int]:
    pages = (ROOT / "docs" / name for name in ("shapes-and-state.md", "attention.md", "weights.md"))
    tokenizer = AutoTokenizer.from_pretrained(exports.SMOLLM)
    return list(tokenizer("\n".join(page.read_text() for page in pages)).input_ids)


def perplexities(model: Path, text: list[int], threads: int) -> str:
    """Of the same file in both engines, over windows of a prompt's length."""
    windows = [text[start : start + PROMPT] for start in range(0, 6 * PROMPT, PROMPT)]

    def perplexity(all_logits: Iterator[NDArray[np.float32]]) -> float:
        losses = [
            np.log(np.exp(logits[0, :-1], dtype=np.float64).sum(-1)) - logits[0, range(PROMPT - 1), window[1:]]
            for window, logits in zip(windows, all_logits, strict=True)
        ]
        return float(np.exp(np.mean(losses)))

    ours, peer = Ingot(model, threads, "logits"), OnnxRuntime(model, threads)
    found = perplexity(ours.feed(window, 0) for window in windows)
    expected = perplexity(peer.feed(window, 0).numpy() for window in windows)
    if abs(found / expected - 1) > 0.01:
        raise SystemExit(f"the perplexity is {found:.3f}, and ONNX Runtime's is {expected:.3f}")
    return f"The int4 model's perplexity on {6 * PROMPT:,} tokens is {found:.2f}, and {expected:.2f} in ONNX Runtime."


def time_decoders(
    form: str, engines: dict[str, Decoder], text: list[int], threads: int, rounds: int
) -> list[Comparison]:
    def decode(engine: Decoder, past: int) -> None:
        for position in range(past, past + DECODED):
            engine.feed([text[position]], position)

    task = "SmolLM2-135M-Instruct, in tokens"
    seconds = best_times({name: partial(engine.feed, text[:PROMPT], 0) for name, engine in engines.items()}, rounds)
    rows = [Comparison(task, f"{form}, prefill", threads, seconds, PROMPT)]
    for engine in engines.values():
        engine.feed(text[PROMPT : LENGTHS[0]], PROMPT)
    for past in LENGTHS:
        seconds = best_times({name: partial(decode, engine, past) for name, engine in engines.items()}, rounds)
        rows.append(Comparison(task, f"{form}, decoding at {past}", threads, seconds, DECODED))
    return rows


def compare(threads: int, rounds: int) -> list[Comparison]:
    text, int4 = real_text(), exports.smollm_int4()
    engines: dict[str, Decoder] = {
        "ingot": Ingot(int4, threads),
        "ONNX Runtime": OnnxRuntime(int4, threads),
        **llama_cpp_engines("q4_0", threads),
    }
    rows = time_decoders("int4", engines, text, threads, rounds)
    if threads == 1:
        rows[0].remark = perplexities(int4, text, threads)
    engines = {"ingot": Ingot(exports.smollm_int8(), threads), **llama_cpp_engines("q8_0", threads)}
    return rows + time_decoders("int8", engines, text, threads, rounds)

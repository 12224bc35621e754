"""whisper-tiny, from the features of a spoken sentence to its tokens."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import ctranslate2
import numpy as np
import soxr
from numpy.typing import NDArray
from transformers import WhisperProcessor

from bench.generative import exports
from bench.generative.comparison import Comparison, best_times, session
from bench.generative.speak import SENTENCE, VOICE
from examples.speak.speak import Voice
from examples.transcribe.transcribe import Whisper, prompt_for

Features = NDArray[np.float32]


class OnnxRuntime:
    """With a decoder for the first step and one for the others, which is faster than the merged one."""

    def __init__(self, folder: Path, threads: int) -> None:
        names = ("encoder_model", "decoder_model", "decoder_with_past_model")
        self.encoder, self.first, self.later = (session(folder / f"{name}.onnx", threads) for name in names)

    def transcribe(self, features: Features, prompt: list[int], end: int) -> list[int]:
        [encoded] = self.encoder.run(None, {"input_features": features})
        known = {"input_ids": np.array([prompt]), "encoder_hidden_states": encoded}
        decoder, tokens = self.first, list[int]()
        while True:
            logits, *caches = decoder.run(None, {port.name: known[port.name] for port in decoder.get_inputs()})
            if (token := int(logits[0, -1].argmax())) == end:
                return tokens
            for port, values in zip(decoder.get_outputs()[1:], caches, strict=True):
                known[port.name.replace("present", "past_key_values")] = values
            known |= {"input_ids": np.array([[token]]), "cache_position": np.array([len(prompt) + len(tokens)])}
            tokens.append(token)
            decoder = self.later


class CTranslate2:
    def __init__(self, precision: str, threads: int) -> None:
        folder = str(exports.whisper_ctranslate2())
        self.model = ctranslate2.models.Whisper(folder, compute_type=precision, intra_threads=threads)

    def transcribe(self, features: Features, prompt: list[int], end: int) -> list[int]:
        greedy = {"beam_size": 1, "suppress_blank": False, "suppress_tokens": []}
        [result] = self.model.generate(ctranslate2.StorageView.from_array(features), [prompt], **greedy)
        return [token for token in result.sequences_ids[0] if token != end]


@cache
def spoken_features(processor: WhisperProcessor) -> Features:
    voice, extractor = Voice(VOICE), processor.feature_extractor
    sound = np.concatenate([voice.speak(ids) for ids in voice.sentences(SENTENCE)])
    sound = soxr.resample(sound, voice.config.sample_rate, extractor.sampling_rate)
    return np.ascontiguousarray(extractor(sound, sampling_rate=extractor.sampling_rate).input_features)


@cache
def whisper_processor() -> WhisperProcessor:
    return WhisperProcessor.from_pretrained(exports.whisper_float32())


def compare(threads: int, rounds: int) -> list[Comparison]:
    processor, folder = whisper_processor(), exports.whisper_float32()
    problem = (spoken_features(processor), prompt_for(processor, "en"), processor.tokenizer.eos_token_id)
    reference = OnnxRuntime(folder, threads)
    expected = reference.transcribe(*problem)
    forms: dict[str, dict[str, Whisper | OnnxRuntime | CTranslate2]] = {
        "float32": {"ingot": Whisper(folder, threads), "ONNX Runtime": reference},
        "int8": {"ingot": Whisper(exports.whisper_int8(), threads)},
    }
    rows = []
    for form, engines in forms.items():
        engines["CTranslate2"] = CTranslate2(form, threads)
        runs: dict[str, Callable[[], list[int]]] = {
            name: partial(each.transcribe, *problem) for name, each in engines.items()
        }
        others = [name for name, run in runs.items() if run() != expected]
        if form == "float32" and "ingot" in others:
            raise SystemExit("whisper-tiny gives other tokens than in ONNX Runtime")
        remark = f"In {form}, other tokens than ONNX Runtime's came from {' and '.join(others)}." if others else ""
        case = f"{form}, {len(expected)} tokens"
        rows.append(Comparison("whisper-tiny", case, threads, best_times(runs, rounds), remark=remark))
    return rows

"""Prints what is said in a sound file, with Whisper."""

import argparse
import warnings
from pathlib import Path

import ingot
import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from optimum.exporters.onnx import main_export
from transformers import WhisperProcessor

LONGEST_PROMPT = 4
LONGEST_TEXT = 448


def exported(name: str, folder: Path) -> Path:
    if not (folder / "decoder_model_merged.onnx").exists():
        main_export(name, folder, task="automatic-speech-recognition-with-past", do_validation=False)
    return folder


class Whisper:
    def __init__(self, folder: Path, threads: int = 1) -> None:
        self.encoder = ingot.compile(folder / "encoder_model.onnx", threads=threads)
        self.decoder = ingot.compile(
            folder / "decoder_model_merged.onnx",
            dims={
                "encoder_sequence_length": 1500,
                "decoder_sequence_length": range(1, LONGEST_PROMPT + 1),
                "past_decoder_sequence_length": range(LONGEST_TEXT),
            },
            states={"present.*": "past_key_values.*"},
            outputs=["logits[:, -1]"],
            threads=threads,
        )

    def transcribe(self, features: NDArray[np.float32], prompt: list[int], end: int) -> list[int]:
        [encoded] = self.encoder(features)
        self.decoder.truncate(past_decoder_sequence_length=0)
        # The first run fills the caches of the sound, and the others only read them.
        [logits] = self.decoder([prompt], encoded, [False])
        tokens: list[int] = []
        while (token := int(logits.argmax())) != end and len(prompt) + len(tokens) < LONGEST_TEXT:
            tokens.append(token)
            [logits] = self.decoder([[token]], encoded, [True])
        return tokens


def prompt_for(processor: WhisperProcessor, language: str) -> list[int]:
    words = ["<|startoftranscript|>", f"<|{language}|>", "<|transcribe|>", "<|notimestamps|>"]
    if words[1] not in processor.tokenizer.get_vocab():
        raise SystemExit(f"--language: Whisper does not know {language!r}; give a code such as en or de")
    return list(processor.tokenizer.convert_tokens_to_ids(words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound", type=Path)
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--language", default="en")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "note:")

    samples, rate = soundfile.read(arguments.sound, dtype="float32", always_2d=True)
    folder = exported(arguments.model, Path(arguments.model.rpartition("/")[2]))
    processor = WhisperProcessor.from_pretrained(folder)
    prompt = prompt_for(processor, arguments.language)
    whisper = Whisper(folder, arguments.threads)
    extractor = processor.feature_extractor
    sound = soxr.resample(samples.mean(axis=1), rate, extractor.sampling_rate)
    # The model hears 30 seconds at a time.
    for start in range(0, len(sound), extractor.n_samples):
        piece = sound[start : start + extractor.n_samples]
        features = extractor(piece, sampling_rate=extractor.sampling_rate).input_features
        tokens = whisper.transcribe(features, prompt, processor.tokenizer.eos_token_id)
        print(processor.decode(tokens, skip_special_tokens=True).strip())


if __name__ == "__main__":
    main()

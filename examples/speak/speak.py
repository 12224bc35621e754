"""Speaks a text into a WAV file, with a voice of Piper."""

import argparse
import json
import warnings
from pathlib import Path

import ingot
import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperConfig, PiperVoice

MOST_PHONEMES = 1000
# Piper puts a gap after each phoneme, and marks the start and the end.
MOST_IDS = 2 * MOST_PHONEMES + 3
# Of 256 samples each: 142 seconds, which leaves room for slow speech.
MOST_FRAMES = 12288


class Voice:
    def __init__(self, name: str, threads: int = 1) -> None:
        locale, speaker, quality = name.split("-")
        stem = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}"
        self.file, settings = (
            Path(hf_hub_download("rhasspy/piper-voices", stem + end)) for end in (".onnx", ".onnx.json")
        )
        self.config = PiperConfig.from_dict(json.loads(settings.read_bytes()))
        self.phonemizer = PiperVoice(session=None, config=self.config)
        self.model = ingot.compile(
            self.file,
            dims={"phonemes": range(1, MOST_IDS + 1)},
            flags=[f"--bound=/Range_output_0={MOST_FRAMES}"],
            threads=threads,
        )

    def sentences(self, text: str) -> list[list[int]]:
        """The ids of the phonemes of each."""
        return [
            self.phonemizer.phonemes_to_ids(phonemes[start : start + MOST_PHONEMES])
            for phonemes in self.phonemizer.phonemize(text)
            for start in range(0, len(phonemes), MOST_PHONEMES)
        ]

    def speak(self, ids: list[int]) -> NDArray[np.float32]:
        scales = [self.config.noise_scale, self.config.length_scale, self.config.noise_w_scale]
        [sound] = self.model([ids], [len(ids)], scales)
        return sound.ravel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text")
    parser.add_argument("-o", "--output", type=Path, default=Path("speech.wav"))
    parser.add_argument("--voice", default="en_US-ljspeech-medium")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "note:")

    voice = Voice(arguments.voice, arguments.threads)
    sound = np.concatenate([np.zeros(0, np.float32), *map(voice.speak, voice.sentences(arguments.text))])
    soundfile.write(arguments.output, sound, voice.config.sample_rate)
    print(f"{arguments.output}: {len(sound) / voice.config.sample_rate:.1f} seconds")


if __name__ == "__main__":
    main()

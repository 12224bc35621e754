"""A voice of Piper, from the ids of phonemes to sound."""

from functools import partial

import numpy as np

from bench.generative.comparison import Comparison, best_times, session
from examples.speak.speak import MOST_PHONEMES, Voice

VOICE = "en_US-ljspeech-medium"
SENTENCE = "The river had risen in the night, and by morning the old bridge to the village was under water."


def compare(threads: int, rounds: int) -> list[Comparison]:
    voice = Voice(VOICE, threads)
    peer = session(voice.file, threads)
    [phonemes] = voice.phonemizer.phonemize(SENTENCE)
    rows = []
    for count in (10, 100, MOST_PHONEMES):
        ids = voice.phonemizer.phonemes_to_ids((phonemes * count)[:count])
        # Without noise, both engines make the same sound.
        inputs = {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": np.array([0, 1, 0], "f")}
        [found], [expected] = voice.model(**inputs), peer.run(None, inputs)
        if found.shape != expected.shape or np.std(found - expected) > 0.01 * np.std(expected):
            raise SystemExit(f"{count} phonemes sound other than in ONNX Runtime")
        runs = {"ingot": partial(voice.model, **inputs), "ONNX Runtime": partial(peer.run, None, inputs)}
        rows.append(Comparison(f"Piper, {VOICE}", f"{count:,} phonemes", threads, best_times(runs, rounds)))
    return rows

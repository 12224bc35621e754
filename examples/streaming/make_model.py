"""Writes tones.onnx, a streaming model that tells how loud three notes are. Its weights are computed, not trained."""

from pathlib import Path

import numpy as np
import onnx

SAMPLE_RATE = 8000
NOTES_IN_HERTZ = (440, 660, 880)
TAPS = 128

# A bank of filters needs the last samples of the block before, and a running mean needs its last value.
GRAPH = f"""<ir_version: 10, opset_import: ["" : 21]>
tones (float[samples] audio, float[{TAPS - 1}] history, float[3] power)
    => (float[samples, 3] loudness, float[{TAPS - 1}] next_history, float[3] next_power)
    <int64[1] first_kept = {{{1 - TAPS}}}, int64[1] end = {{{np.iinfo(np.int64).max}}},
     int64[3] as_signal = {{1, 1, -1}}, int64[3] as_pairs = {{3, 2, -1}},
     int64[1] pair_axis = {{1}}, float rate = {{0.02}}>
{{
    window = Concat<axis = 0>(history, audio)
    next_history = Slice(window, first_kept, end)
    signal = Reshape(window, as_signal)
    bands = Conv(signal, filters)
    pairs = Reshape(bands, as_pairs)
    energy = ReduceSumSquare<keepdims = 0>(pairs, pair_axis)
    next_power, powers = Scan(power, energy) <num_scan_inputs = 1, scan_input_axes = [1],
        body = smooth (float[3] mean, float[3] now) => (float[3] next_mean, float[3] result) {{
            difference = Sub(now, mean)
            step = Mul(difference, rate)
            next_mean = Add(mean, step)
            result = Identity(next_mean)
        }}>
    loudness = Sqrt(powers)
}}"""


def main() -> None:
    window = np.hanning(TAPS)
    phases = 2 * np.pi * np.outer(NOTES_IN_HERTZ, np.arange(TAPS)) / SAMPLE_RATE
    filters = np.stack([np.cos(phases), np.sin(phases)], axis=1) * window * 2 / window.sum()
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.append(
        onnx.numpy_helper.from_array(filters.reshape(6, 1, TAPS).astype(np.float32), "filters")
    )
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name("tones.onnx"))


if __name__ == "__main__":
    main()

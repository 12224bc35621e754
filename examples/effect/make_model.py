"""Writes overdrive.onnx, an effect for whole clips that knows nothing of blocks. Its weights are computed."""

from pathlib import Path

import numpy as np
import onnx

# It clips at four times the sample rate, so that the overtones do not fold back.
FACTOR = 4
TAPS = 65

GRAPH = f"""<ir_version: 10, opset_import: ["" : 21]>
overdrive (float[1, 1, time] x) => (float[1, 1, time] y) <float drive = {{12}}, float level = {{0.5}}>
{{
    fine = ConvTranspose<strides = [{FACTOR}], pads = [{TAPS // 2}, {TAPS // 2 + 1 - FACTOR}]>(x, interpolation)
    loud = Mul(fine, drive)
    clipped = Tanh(loud)
    coarse = Conv<strides = [{FACTOR}], pads = [{TAPS // 2}, {TAPS // 2}]>(clipped, low_pass)
    y = Mul(coarse, level)
}}"""


def main() -> None:
    low_pass = np.sinc(0.9 * (np.arange(TAPS) - TAPS // 2) / FACTOR) * np.hanning(TAPS)
    low_pass = (low_pass / low_pass.sum()).reshape(1, 1, TAPS).astype(np.float32)
    model = onnx.parser.parse_model(GRAPH)
    for name, taps in (("interpolation", low_pass * FACTOR), ("low_pass", low_pass)):
        model.graph.initializer.append(onnx.numpy_helper.from_array(taps, name))
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name("overdrive.onnx"))


if __name__ == "__main__":
    main()

"""Trains the whistle classifier on synthetic sounds, and writes whistles.onnx beside this script.

The convolutions keep their random weights, and only the last layer is fitted, which is enough for four whistles.
"""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization
from sklearn.linear_model import LogisticRegression

FRAME_SAMPLES, FRAMES, BANDS, SOUNDS, CHANNELS = 64, 32, 16, 4, 48
RANDOM = np.random.default_rng(0)
Floats = NDArray[np.float32]

GRAPH = f"""
<ir_version: 8, opset_import: ["" : 17]>
whistles (float[1, 1, {FRAMES}, {BANDS}] real_levels) => (float[1, {SOUNDS}] real_scores, float[1, {CHANNELS}] means) {{
    [edges] a = Conv<strides = [2, 2], pads = [2, 1, 2, 1]>(real_levels, w1, b1)
    b = Relu(a)
    [depthwise] c = Conv<group = 16, strides = [2, 1]>(b, w2, b2)
    [pointwise] d = Conv(c, w3, b3)
    e = Relu(d)
    [pool] f = GlobalAveragePool(e)
    means = Flatten(f)
    [classify] logits = Gemm<transB = 1>(means, w4, b4)
    [softmax] real_scores = Softmax(logits)
}}
"""


def record(sound: int) -> Floats:
    """The levels of one sound, as audio.c computes them."""
    time = np.arange(FRAMES)[:, None] / FRAMES - 0.5
    pitch = RANDOM.uniform(5, 12) + [0 * time, 6 * time, -6 * time, 2 * np.sin(20 * time)][sound]
    tone = np.sin(2 * np.pi * pitch * np.arange(FRAME_SAMPLES) / FRAME_SAMPLES)
    samples = 0.5 * (sound > 0) * tone + RANDOM.uniform(-0.5, 0.5, tone.shape)
    power = np.abs(np.fft.rfft(samples)[:, 1 : BANDS + 1]) ** 2
    return np.asarray(np.log1p(power)[None, None], np.float32)


def with_weights(weights: dict[str, Floats]) -> onnx.ModelProto:
    model = onnx.parser.parse_model(GRAPH)
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))
    return model


def outputs(model: onnx.ModelProto, name: str, recordings: list[Floats]) -> Floats:
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return np.concatenate([session.run([name], {"real_levels": levels})[0] for levels in recordings])


def fit(recordings: list[Floats], labels: list[int]) -> onnx.ModelProto:
    shapes = {1: (16, 1, 5, 3), 2: (16, 1, 3, 3), 3: (CHANNELS, 16, 1, 1), 4: (SOUNDS, CHANNELS)}
    weights = {}
    for layer, shape in shapes.items():
        filters = RANDOM.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        weights[f"w{layer}"] = (filters - filters.mean(axis=tuple(range(1, len(shape))), keepdims=True)).astype(
            np.float32
        )
        weights[f"b{layer}"] = np.full(shape[0], -1.0 if layer in (1, 3) else 0.0, np.float32)
    weights["b3"] /= 4
    last = LogisticRegression(C=100, max_iter=2000).fit(outputs(with_weights(weights), "means", recordings), labels)
    model = with_weights(weights | {"w4": last.coef_, "b4": last.intercept_})
    del model.graph.output[1]
    return model


class Calibration:
    def __init__(self, recordings: list[Floats]) -> None:
        self.remaining = iter(recordings)

    def get_next(self) -> dict[str, Floats] | None:
        levels = next(self.remaining, None)
        return None if levels is None else {"real_levels": levels}


def with_integer_ports(model: onnx.ModelProto) -> onnx.ModelProto:
    """Cuts off the first QuantizeLinear and the last DequantizeLinear."""
    first = next(node for node in model.graph.node if node.input[0] == "real_levels")
    last = next(node for node in model.graph.node if node.output[0] == "real_scores")
    names = {first.output[0]: "levels", last.input[0]: "scores"}
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    model.graph.node.remove(first)
    model.graph.node.remove(last)
    for port, name in ((model.graph.input[0], "levels"), (model.graph.output[0], "scores")):
        port.name = name
        port.type.tensor_type.elem_type = onnx.TensorProto.INT8
    del model.graph.value_info[:]
    return model


def main() -> None:
    labels = list(range(SOUNDS)) * 500
    recordings = [record(sound) for sound in labels]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "quantized.onnx")
        quantization.quantize_static(fit(recordings, labels), path, Calibration(recordings[:200]), per_channel=True)
        model = onnx.load(path)
    heard = outputs(model, "real_scores", [record(sound) for sound in labels]).argmax(axis=1)
    print(f"{np.mean(heard == labels):.1%} of {len(labels)} new sounds are classified correctly")
    onnx.save(with_integer_ports(model), Path(__file__).with_name("whistles.onnx"))


if __name__ == "__main__":
    main()

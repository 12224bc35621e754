"""Exports the benchmark networks, with random weights, as folders in the layout of ONNX's backend tests."""

import argparse
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torchvision
from torch import nn

OPSET = 17
IMAGE_NETWORKS = (
    "resnet18",
    "resnet50",
    "mobilenet_v2",
    "mobilenet_v3_small",
    "efficientnet_b0",
    "shufflenet_v2_x1_0",
    "squeezenet1_1",
)


@dataclass
class Network:
    module: nn.Module
    inputs: dict[str, torch.Tensor]
    outputs: tuple[str, ...]
    kind: str


class LstmStep(nn.Module):
    """One sample of an audio effect, with the state passed in and out."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, 32)
        self.dense = nn.Linear(32, 1)

    def forward(self, sample: torch.Tensor, hidden: torch.Tensor, cell: torch.Tensor) -> tuple[torch.Tensor, ...]:
        features, (hidden, cell) = self.lstm(sample, (hidden, cell))
        return self.dense(features), hidden, cell


class Sequence(nn.Module):
    """A recurrent layer of which only the outputs at each step are used."""

    def __init__(self, cell: type[nn.RNNBase]) -> None:
        super().__init__()
        self.layer = cell(128, 128, bidirectional=True)

    def forward(self, steps: torch.Tensor) -> torch.Tensor:
        return self.layer(steps)[0]


def calibrate_batch_norm(module: nn.Module) -> None:
    """Sets the running statistics from one batch. With the initial ones, activations vanish layer by layer."""
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
            # Biases of zero would hide a fault in folding them.
            nn.init.uniform_(layer.weight, 0.5, 1.0)
            nn.init.uniform_(layer.bias, -0.2, 0.2)
    with torch.no_grad():
        module.train()(torch.randn(8, 3, 224, 224))


def image_network(name: str) -> Network:
    module = torchvision.models.get_model(name)
    calibrate_batch_norm(module)
    return Network(module, {"image": torch.randn(1, 3, 224, 224)}, ("scores",), "cnn")


def encoder() -> Network:
    # Layers made one by one have weights of their own, which nn.TransformerEncoder's copies do not.
    layers = [nn.TransformerEncoderLayer(384, 12, 1536, activation="gelu", batch_first=True) for _ in range(6)]
    return Network(nn.Sequential(*layers), {"tokens": torch.randn(1, 128, 384)}, ("encoded",), "transformer")


def mlp() -> Network:
    hidden = [nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU()]
    module = nn.Sequential(*hidden, nn.Linear(32, 5), nn.Softmax(-1))
    return Network(module, {"features": torch.randn(1, 16)}, ("probabilities",), "tiny_mlp")


def lstm_step() -> Network:
    inputs = {"sample": torch.randn(1, 1, 1), "hidden": torch.randn(1, 1, 32).tanh(), "cell": torch.randn(1, 1, 32)}
    return Network(LstmStep(), inputs, ("output", "next_hidden", "next_cell"), "recurrent")


def sequence(cell: type[nn.RNNBase], batch: int) -> Network:
    return Network(Sequence(cell), {"steps": torch.randn(100, batch, 128)}, ("outputs",), "recurrent")


NETWORKS: dict[str, Callable[[], Network]] = {
    **{name: partial(image_network, name) for name in IMAGE_NETWORKS},
    "encoder": encoder,
    "mlp": mlp,
    "lstm_step": lstm_step,
    **{f"lstm_batch_{batch}": partial(sequence, nn.LSTM, batch) for batch in range(1, 17)},
    **{f"gru_batch_{batch}": partial(sequence, nn.GRU, batch) for batch in range(1, 17)},
}


def write_case(network: Network, folder: Path) -> None:
    model = folder / "model.onnx"
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    torch.onnx.export(
        network.module.eval(),
        tuple(network.inputs.values()),
        str(model),
        input_names=list(network.inputs),
        output_names=list(network.outputs),
        opset_version=OPSET,
        dynamo=False,
    )

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    inputs = {name: tensor.numpy() for name, tensor in network.inputs.items()}
    outputs = dict(zip(network.outputs, onnxruntime.InferenceSession(model, options).run(None, inputs), strict=True))
    for role, tensors in (("input", inputs), ("output", outputs)):
        for index, (name, values) in enumerate(tensors.items()):
            onnx.save_tensor(onnx.numpy_helper.from_array(values, name), data / f"{role}_{index}.pb")

    description = {
        "class": network.kind,
        "input_shapes": {name: values.shape for name, values in inputs.items()},
        "dynamic": {},
        "ort_version": onnxruntime.__version__,
        "atol": [1e-4 * float(np.abs(values).max()) for values in outputs.values()],
    }
    (folder / "case.json").write_text(json.dumps(description, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets one folder for each network that it lacks")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, build in NETWORKS.items():
        if (folder / name).exists():
            continue
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            write_case(build(), Path(scratch, name))
            Path(scratch, name).rename(folder / name)
        print(f"exported {name}", flush=True)


if __name__ == "__main__":
    main()

"""The cases of ONNX's backend test suite, as folders that `ingot verify` takes."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
STORED_KINDS = ("node", "simple", "pytorch-converted", "pytorch-operator")
# Those of the suite's own runner.
TOLERANCES = {"rtol": 1e-3, "atol": 1e-7}


@dataclass(frozen=True)
class BackendCase:
    name: str
    model: Path
    tolerances: dict[str, float]

    def write(self, folder: Path) -> None:
        (folder / "model.onnx").symlink_to(self.model)
        (folder / "case.json").write_text(json.dumps(self.tolerances))
        if self.name.startswith("light/"):
            self._write_ramp(folder / "test_data_set_0")
        for data in self.model.parent.glob("test_data_set_*"):
            (folder / data.name).mkdir()
            for file in data.iterdir():
                (folder / data.name / file.name).symlink_to(file)

    def _write_ramp(self, data: Path) -> None:
        """The light models come without inputs: the suite feeds them a ramp from 0 to 1."""
        data.mkdir()
        for index, port in enumerate(real_inputs(onnx.load(self.model).graph)):
            shape = [dim.dim_value or 1 for dim in port.type.tensor_type.shape.dim]
            ramp = np.arange(math.prod(shape)).reshape(shape) / math.prod(shape)
            onnx.save_tensor(onnx.numpy_helper.from_array(ramp.astype(np.float32)), data / f"input_{index}.pb")
        (data / "output_0.pb").symlink_to(self.model.with_name(f"{self.model.stem}_output_0.pb"))


def real_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    weights = {initializer.name for initializer in graph.initializer}
    return [port for port in graph.input if port.name not in weights]


def backend_cases() -> Iterator[BackendCase]:
    for kind in STORED_KINDS:
        for model in sorted((DATA / kind).glob("*/model.onnx")):
            yield BackendCase(f"{kind}/{model.parent.name.removeprefix('test_')}", model, TOLERANCES)
    for path in sorted((DATA / "real").glob("*/data.json")):
        described = json.loads(path.read_text())
        model = DATA / "light" / Path(described["url"]).name
        yield BackendCase(f"light/{described['model_name']}", model, {key: described[key] for key in TOLERANCES})

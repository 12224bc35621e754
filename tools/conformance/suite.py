"""The cases of ONNX's backend test suite, as folders that `ingot verify` takes."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from tools.conformance.node_cases import node_folder
from tools.project import ENVIRONMENT

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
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


def folders_by_kind() -> dict[str, Path]:
    # ONNX has dropped PyTorch's cases, which alone try the early opsets. The environment's older onnx has them.
    older = next(ENVIRONMENT.glob("lib/python*/site-packages/onnx/backend/test/data"))
    exported = {kind: older / kind for kind in ("pytorch-converted", "pytorch-operator")}
    return {"node": node_folder(), "simple": DATA / "simple", **exported}


def backend_cases() -> Iterator[BackendCase]:
    for kind, folder in folders_by_kind().items():
        for model in sorted(folder.glob("*/model.onnx")):
            own = model.with_name("data.json")
            tolerances = json.loads(own.read_text()) if own.exists() else TOLERANCES
            yield BackendCase(f"{kind}/{model.parent.name.removeprefix('test_')}", model, tolerances)
    for path in sorted((DATA / "real").glob("*/data.json")):
        described = json.loads(path.read_text())
        model = DATA / "light" / Path(described["url"]).name
        yield BackendCase(f"light/{described['model_name']}", model, {key: described[key] for key in TOLERANCES})

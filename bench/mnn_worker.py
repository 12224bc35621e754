"""Runs a job of bench_models in MNN, whose own build has no C++ headers: mnn_worker.py FOLDER

It converts the model, runs it once and writes the outputs. Then it reads lines that each give a number of runs. It
reports on standard error, since MNN prints to standard output: its version and a zero byte, then one after each line.
"""

import json
import sys
from pathlib import Path
from typing import Any

# The package's Python wrappers report each use to its makers, so these are the modules beneath them.
import _mnncengine as mnn
import _tools as mnn_tools
import numpy as np

# By ONNX's numbers: the type in the job's files, and the one that MNN computes with.
TYPES = {1: (np.float32, np.float32, mnn.Halide_Type_Float), 7: (np.int64, np.int32, mnn.Halide_Type_Int)}


def start_session(job: dict[str, Any], converted: Path) -> tuple[Any, Any]:
    mnn_tools.mnnconvert(["mnnconvert", "-f", "ONNX", "--modelFile", job["model"], "--MNNModel", str(converted)])
    interpreter = mnn.Interpreter(str(converted))
    session = interpreter.createSession({"numThread": job["threads"], "precision": "high"})
    for port in job["inputs"]:
        interpreter.resizeTensor(interpreter.getSessionInput(session, port["name"]), tuple(port["shape"]))
    interpreter.resizeSession(session)
    return interpreter, session


def host_tensor(port: dict[str, Any]) -> Any:
    stored, computed, halide_type = TYPES[port["type"]]
    values = np.fromfile(port["file"], stored).astype(computed).reshape(port["shape"])
    return mnn.Tensor(tuple(port["shape"]), halide_type, values, mnn.Tensor_DimensionType_Caffe)


def main() -> None:
    folder = Path(sys.argv[1])
    job = json.loads((folder / "job.json").read_text())
    interpreter, session = start_session(job, folder / "model.mnn")
    inputs = [(interpreter.getSessionInput(session, port["name"]), host_tensor(port)) for port in job["inputs"]]

    def run(times: int) -> None:
        for _ in range(times):
            # A run may reuse the memory of its inputs.
            for tensor, values in inputs:
                tensor.copyFrom(values)
            interpreter.runSession(session)

    run(1)
    for index, name in enumerate(job["outputs"]):
        tensor = interpreter.getSessionOutput(session, name)
        zeros = np.zeros(tensor.getShape(), np.float32)
        host = mnn.Tensor(tensor.getShape(), mnn.Halide_Type_Float, zeros, mnn.Tensor_DimensionType_Caffe)
        tensor.copyToHostTensor(host)
        (folder / f"output.{index}").write_bytes(host.getNumpyData().tobytes())
    print(mnn.version(), end="\0", file=sys.stderr, flush=True)
    for line in sys.stdin:
        run(int(line))
        print(end="\0", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()

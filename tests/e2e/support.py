"""Drives the command line as a user would, with ONNX Runtime as the judge.

A model is an onnx.ModelProto, the path of one, a graph in ONNX's text syntax, or a function that returns any of these.
Compiling is what costs time, so give all of a file's models to one batch(), which makes a test of each and
builds them together:

    test_products = batch({
        "relu": "g (float[2, 3] x) => (float[2, 3] y) { y = Relu(x) }",
        "weights": parse("g (float[2, 3] x) => (float[2, 4] y) { y = MatMul(x, w) }", w=random(3, 4)),
        "sizes": case(model, "--dim", "n=1..8", inputs=[{"x": random(1, 3)}, {"x": random(8, 3)}], atol=1e-5),
    })

With pytest's option --evaluate, batch(), check() and run() use the translator's evaluator and compile nothing.
"""

import json
import os
import shlex
import subprocess
import tempfile
import zlib
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

ROOT = Path(__file__).resolve().parents[2]
INGOT = Path(os.environ.get("INGOT", ROOT / "build" / "bin" / "ingot"))
DIGITS = ROOT / "examples" / "digits"
IR_VERSION = 10
# conftest.py adds --evaluate.
RUN_OPTIONS = []


def execute(*command, status=0, **options):
    """Runs a program, and fails the test with its output unless it exits with `status`."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert result.returncode == status, f"{shlex.join(result.args)}\n{result.stdout}{result.stderr}"
    return result


def ingot(*arguments, **options):
    return execute(INGOT, *arguments, **options)


@cache
def cflags():
    return shlex.split(ingot("config", "--cflags").stdout)


def shared_model(name):
    """The folder of a public model under $INGOT_MODELS. Skips the test if that is not set."""
    if "INGOT_MODELS" not in os.environ:
        pytest.skip("INGOT_MODELS is not set")
    return ROOT / os.environ["INGOT_MODELS"] / name


def random(*shape, dtype=np.float32, seed=0):
    """Floats from -1 to 1, bytes over their whole range, and 0 or 1 for other types."""
    generator = np.random.default_rng([seed, *shape])
    if np.issubdtype(dtype, np.floating):
        return np.asarray(generator.uniform(-1, 1, shape), dtype)
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype in (np.int8, np.uint8) else (0, 1)
    return np.asarray(generator.integers(low, high, shape, endpoint=True), dtype)


def parse(text, /, opset=21, **initializers):
    """A model from ONNX's text syntax, where the header in angle brackets is optional."""
    if not text.lstrip().startswith("<"):
        imports = f'"" : {opset}, "ai.onnx.ml" : 3, "com.microsoft" : 1'
        text = f"<ir_version: {IR_VERSION}, opset_import: [{imports}]>\n{text}"
    model = onnx.parser.parse_model(text)
    for name, values in initializers.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
    return model


def load(model):
    if callable(model):
        return load(model())
    if isinstance(model, str):
        return parse(model)
    return onnx.load(model) if isinstance(model, Path) else model


@contextmanager
def saved(model):
    """Gives the path of the model's file, and a scratch folder."""
    with tempfile.TemporaryDirectory() as scratch:
        path = model if isinstance(model, Path) else Path(scratch, "net.onnx")
        if path is not model:
            onnx.save(load(model), path)
        yield path, Path(scratch)


def complete_inputs(model, inputs=None):
    """All of the model's inputs by name and in order: those given, and random ones for the rest."""
    graph = load(model).graph
    weights = {initializer.name for initializer in graph.initializer}
    complete = {}
    for port in graph.input:
        if inputs and port.name in inputs:
            given = inputs[port.name]
            complete[port.name] = np.asarray(given) if port.type.HasField("tensor_type") else given
        elif port.name not in weights:
            declared = port.type.tensor_type
            shape = [dim.dim_value if dim.HasField("dim_value") else 1 for dim in declared.shape.dim]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
            complete[port.name] = random(*shape, dtype=dtype, seed=zlib.crc32(port.name.encode()))
    return complete


def reference(model, inputs=None):
    """ONNX Runtime's outputs, with its graph optimisations off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(load(model).SerializeToString(), options)
    return session.run(None, complete_inputs(model, inputs))


def run(model, *options, inputs=None):
    """The outputs of the generated code, through `ingot run`."""
    with saved(model) as (path, scratch):
        for index, values in enumerate(complete_inputs(model, inputs).values()):
            np.save(scratch / f"input_{index}.npy", values.astype(str) if values.dtype == object else values)
        ingot("run", path, "--data", scratch, "-o", scratch, *options, *RUN_OPTIONS)
        return [np.load(scratch / f"output_{index}.npy") for index in range(len(list(scratch.glob("output_*"))))]


def assert_matches(actual, expected, rtol=1e-3, atol=None):
    """Without `atol`, floats get 1e-4 times their largest magnitude up to 1, and all else must be equal."""
    assert actual.shape == expected.shape
    if expected.dtype.kind in "OU":
        assert actual.tolist() == expected.tolist()
        return
    assert actual.dtype == expected.dtype
    if expected.dtype.kind == "f":
        scale = min(1.0, float(np.abs(expected[np.isfinite(expected)]).max(initial=0)))
        atol = 1e-4 * scale if atol is None else atol
        np.testing.assert_allclose(actual.astype(np.float64), expected.astype(np.float64), rtol=rtol, atol=atol)
    elif atol:
        np.testing.assert_allclose(actual.astype(np.float64), expected.astype(np.float64), rtol=0, atol=atol)
    else:
        np.testing.assert_array_equal(actual, expected)


def check(model, *options, inputs=None, rtol=1e-3, atol=None):
    """Translates, builds and runs the model, compares it with ONNX Runtime, and returns its outputs."""
    outputs = run(model, *options, inputs=inputs)
    for actual, expected in zip(outputs, reference(model, inputs), strict=True):
        assert_matches(actual, expected, rtol, atol)
    return outputs


@dataclass
class Case:
    model: object
    options: tuple
    inputs: list
    expected: object
    tolerances: dict
    status: str | None

    def write(self, folder):
        write_case(self, folder)


def case(model, *options, inputs=None, expected=None, rtol=None, atol=None, status=None):
    """A model for batch(), with the translator's options for it.

    inputs: arrays by name, or a list of such dictionaries for several runs. Missing ones are random.
    expected: in place of ONNX Runtime's outputs, a list of arrays, or a function from the inputs to one.
    status: what the run must return in place of outputs, such as "index_out_of_range".
    """
    tolerances = {key: value for key, value in (("rtol", rtol), ("atol", atol)) if value is not None}
    return Case(model, options, inputs if isinstance(inputs, list) else [inputs], expected, tolerances, status)


def serialize(value, declared):
    """As the ONNX backend tests store a tensor, a sequence or an optional value."""
    if declared.HasField("optional_type"):
        return onnx.numpy_helper.from_optional(value).SerializeToString()
    if declared.HasField("sequence_type") and isinstance(value, list):
        return onnx.numpy_helper.from_list(value).SerializeToString()
    array = np.asarray(value)
    return onnx.numpy_helper.from_array(array.astype(object) if array.dtype.kind == "U" else array).SerializeToString()


def write_case(subject, folder):
    """Writes a folder that `ingot verify` takes."""
    model = load(subject.model)
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    description = {"options": [str(option) for option in subject.options], **subject.tolerances}
    (folder / "case.json").write_text(json.dumps(description))
    ports = {port.name: port.type for port in model.graph.input}
    for number, given in enumerate(subject.inputs):
        data = folder / f"test_data_set_{number}"
        data.mkdir()
        inputs = complete_inputs(model, given)
        for index, (name, value) in enumerate(inputs.items()):
            (data / f"input_{index}.pb").write_bytes(serialize(value, ports[name]))
        if subject.status is not None:
            continue
        expected = reference(model, inputs) if subject.expected is None else subject.expected
        outputs = expected(*inputs.values()) if callable(expected) else expected
        for index, (value, port) in enumerate(zip(outputs, model.graph.output, strict=True)):
            (data / f"output_{index}.pb").write_bytes(serialize(value, port.type))


def verify(folders, *options):
    """The verdicts of `ingot verify --json`, in the order of the folders."""
    command = [str(word) for word in (INGOT, "verify", "--json", "--timeout", 120, *options, *folders)]
    result = subprocess.run(command, capture_output=True, text=True)
    verdicts = {verdict["case"]: verdict for verdict in map(json.loads, result.stdout.splitlines())}
    assert len(verdicts) == len(folders), result.stderr
    return [verdicts[str(folder)] for folder in folders]


def faults_of(cases, options, evaluate):
    """What is wrong with each case that fails, in the evaluator or else as generated code."""
    faults = {}
    with tempfile.TemporaryDirectory() as scratch:
        folders = {name: Path(scratch, str(index)) for index, name in enumerate(cases)}
        for name, subject in cases.items():
            try:
                subject.write(folders[name])
            except Exception as error:
                faults[name] = f"the test's own model or oracle fails: {error!r}"
        stages = ({"evaluator": ["--evaluate"]} if evaluate else {}) | ({} if RUN_OPTIONS else {"generated code": []})
        for stage, mode in stages.items():
            names = [name for name in cases if name not in faults]
            verdicts = verify([folders[name] for name in names], "--jobs", 1, *mode, *options) if names else []
            for name, verdict in zip(names, verdicts, strict=True):
                wanted = cases[name].status
                if verdict.get("status", verdict["outcome"]) != (wanted or "pass"):
                    faults[name] = f"{stage}: {verdict['outcome']}: {verdict['message']}"
                elif verdict["bound"]:
                    faults[name] = f"{stage}: the inputs {verdict['bound']} had to be constants"
    return faults


def batch(cases, *options, evaluate=True):
    """A test with one instance for each named model or case(). `options` go to `ingot verify`.

    A case that is costly to make may be a function that returns it.
    """

    def made(subject):
        subject = subject() if callable(subject) else subject
        return subject if hasattr(subject, "write") else case(subject)

    @cache
    def faults(session):
        selected = [item.callspec.params["name"] for item in session.items if getattr(item, "function", None) is test]
        return faults_of({name: made(cases[name]) for name in selected}, options, evaluate)

    @pytest.mark.parametrize("name", cases)
    def test(name, request):
        if name in faults(request.session):
            pytest.fail(faults(request.session)[name], pytrace=False)

    return test


def inspect(model, *options):
    """What `ingot inspect --json` says."""
    with saved(model) as (path, _):
        return json.loads(ingot("inspect", path, "--json", *options).stdout)


def kernels(model, *options):
    """The kernel of each layer, to check what was fused."""
    return [layer["kernel"] for layer in inspect(model, *options)["layers"]]


def refusal(model, *options):
    """The message with which `ingot compile` refuses the model."""
    with saved(model) as (path, scratch):
        return ingot("compile", path, "-o", scratch, *options, status=2).stderr


def translate(model, folder, *options):
    """Runs `ingot compile`. A model that is not a file yet gets the name `net`."""
    with saved(model) as (path, _):
        return ingot("compile", path, "-o", folder, *options)


def build(folder, *sources, compiler="c++", flags=("-O2", "-march=native")):
    """Builds a program from `sources` and the generated code in `folder`, as the README says to."""
    program = folder / "program"
    files = dict.fromkeys([*sources, *sorted(folder.glob("*.cpp"))])
    execute(compiler, "-std=c++17", *flags, "-I", folder, *cflags(), *files, "-o", program)
    return program

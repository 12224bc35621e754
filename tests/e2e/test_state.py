"""--state: models that run frame after frame, against ONNX Runtime fed its own states."""

import ctypes
import json
import re
import shlex

import numpy as np
import onnx
import onnxruntime
import pytest
from support import (
    ROOT,
    assert_matches,
    batch,
    build,
    case,
    cflags,
    execute,
    ingot,
    inspect,
    kernels,
    load,
    parse,
    random,
    refusal,
    shared_model,
    translate,
)

STREAMING = ROOT / "examples" / "streaming"
ACCUMULATE = "g (float[4] x, float[4] sum) => (float[4] y, float[4] next) { next = Add(sum, x) y = Neg(next) }"
CACHE = """g (float[2, 1, 3] x, float[2, past, 3] cache) => (float[2, 1, 3] y, float[2, ?, 3] next) {
    next = Concat<axis = 1>(cache, x)
    y = ReduceMean(next, one)
}"""
LOG = """g (float[1, 3] x, float[past, 3] log) => (float[1, 3] y, float[?, 3] next) {
    next = Concat<axis = 0>(log, x)
    y = ReduceMax(next, zero)
}"""
TWO_UPDATES = """g (float[1, 64] x, int64[1, 1] i, int64[1, 1] j, float[64, 64] ring)
    => (float[64] y, float[64, 64] next) {
    once = ScatterND(ring, i, x)
    y = ReduceSum<keepdims = 0>(once, zero)
    next = ScatterND(once, j, x)
}"""


def cache():
    return parse(CACHE, one=[1])


test_one_step = batch(
    {
        "old_value_is_read_last": case(
            "g (float[9] x, float[9] h) => (float[9] next, float[9] y) "
            "{ next = Softmax(x) t = Softmax(next) y = Mul(t, h) }",
            "--state",
            "next=h",
        ),
        "states_swap": case(
            "g (float[3] x, float[3] a, float[3] b) => (float[3] y, float[3] p, float[3] q) "
            "{ y = Add(x, a) p = Identity(b) q = Identity(a) }",
            *("--state", "p=a", "--state", "q=b"),
        ),
        "transposed": case("g (float[4, 4] h) => (float[4, 4] next) { next = Transpose(h) }", "--state", "next=h"),
        "appends_in_place": case(
            parse(LOG, zero=[0]),
            "--dim",
            "past=0..5",
            "--state",
            "next=log",
            inputs=[{"log": random(n, 3)} for n in (0, 2, 5)],
        ),
        "cache_of_a_batch": case(
            "g (float[n, 1] x, float[n, past] cache) => (float[n, 1] y, float[n, ?] next) "
            "{ next = Concat<axis = 1>(cache, x) y = Neg(x) }",
            *("--dim", "n=1..3", "--dim", "past=0..4", "--state", "next=cache"),
            inputs=[{"x": random(n, 1), "cache": random(n, past)} for n, past in ((1, 3), (3, 2))],
        ),
        "updates_in_place": case(
            parse(TWO_UPDATES, zero=[0]), "--state", "next=ring", inputs={"i": [[3]], "j": [[-1]]}
        ),
        "float16": case(
            "g (float16[3] x, float16[3] h) => (float16[3] y, float16[3] next) { y = Neg(h) next = Abs(x) }",
            *("--state", "next=h"),
            expected=lambda x, h: [-h, abs(x)],
        ),
    }
)


class Stream:
    """A model with float tensors and fixed sizes, through its C ABI."""

    def __init__(self, folder, model, states, *options):
        flags = [word for output, state in states.items() for word in ("--state", f"{output}={state}")]
        translate(model, folder, "--name", "net", "--c-api", *flags, *options)
        library = folder / "net.so"
        execute(
            "c++",
            "-std=c++17",
            "-O1",
            "-march=native",
            "-shared",
            "-fPIC",
            "-I",
            folder,
            *cflags(),
            *folder.glob("*.cpp"),
            "-o",
            library,
        )
        self.library = ctypes.CDLL(str(library))
        sizes = {
            parameter["kind"]: parameter["bytes"] for parameter in inspect(model, *flags, *options)["c_parameters"]
        }
        memory = np.full(sizes["workspace"] + 64, 0xFF, np.uint8)
        self.workspace = memory[-memory.ctypes.data % 64 :]
        self.state = np.full(sizes["state"], 0xFF, np.uint8).view(np.float32)
        self.library.net_reset(self.state.ctypes)

    def run(self, *tensors):
        return self.library.net_run(self.workspace.ctypes, self.state.ctypes, *(tensor.ctypes for tensor in tensors))


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(load(model).SerializeToString(), options)


@pytest.mark.parametrize(
    ("name", "states", "options"),
    [
        ("silero_vad", {"stateN": "state"}, ("--shape", "input=1x576", "--shape", "state=2x1x128")),
        ("dtln_stage1", {"tf_op_layer_stack_2": "input_3"}, ()),
        pytest.param(
            "gtcrn_stream",
            {f"{part}_cache_out": f"{part}_cache" for part in ("conv", "tra", "inter")},
            (),
            marks=pytest.mark.full,
        ),
    ],
)
def test_a_thousand_frames(name, states, options, tmp_path):
    folder = shared_model(name)
    stream = Stream(tmp_path, folder / "model.onnx", states, *options)
    session = session_of(folder / "model.onnx")
    tolerance = json.loads((folder / "case.json").read_text())["atol"][0]
    inputs = {
        port.name: onnx.numpy_helper.to_array(onnx.load_tensor(folder / "test_data_set_0" / f"input_{index}.pb"))
        for index, port in enumerate(session.get_inputs())
    }
    inputs |= {state: np.zeros_like(inputs[state]) for state in states.values()}
    signal, sample = next(iter(inputs.items()))
    generator = np.random.default_rng(0)
    for frame in range(1000):
        loudness = np.float32(np.sin(frame / 40) ** 2)
        inputs[signal] = loudness * generator.permutation(sample.ravel()).reshape(sample.shape)
        expected, *next_states = session.run(None, inputs)
        actual = np.empty_like(expected)
        assert stream.run(*(value for port, value in inputs.items() if port not in states.values()), actual) == 0
        assert_matches(actual, expected, atol=tolerance)
        inputs |= zip(states.values(), next_states, strict=True)


def test_a_cache_grows_to_its_bound(tmp_path):
    stream, session = Stream(tmp_path, cache(), {"next": "cache"}, "--dim", "past=0..4"), session_of(cache())
    held, actual = np.zeros((2, 0, 3), np.float32), np.empty((2, 1, 3), np.float32)
    for step in range(5):
        x = random(2, 1, 3, seed=step)
        expected, held = session.run(None, {"x": x, "cache": held})
        assert stream.run(x, actual) == 0
        assert_matches(actual, expected)
    assert stream.run(x, actual) == 3  # INGOT_BOUND_EXCEEDED
    assert_matches(stream.state[: held.size], held.ravel())


def test_a_decaying_state_skips_the_denormals(tmp_path):
    model = parse(
        "g (float[19] h) => (float[19] y, float[19] next) { next = Mul(h, half) y = Mul(h, tiny) }",
        half=np.float32(0.5),
        tiny=np.float32(1e-40),
    )
    stream, y = Stream(tmp_path, model, {"next": "h"}, "--const", "h=-1"), np.empty(19, np.float32)
    assert stream.run(y) == 0
    assert (y == np.float32(-1e-40)).all(), "only state is flushed, and the mode stays as it was"
    for _ in range(160):
        assert stream.run(y) == 0
        assert ((stream.state == 0) | (abs(stream.state) >= np.finfo(np.float32).tiny)).all()
    assert not stream.state.any()


def test_updates_need_no_copy_of_the_state():
    assert kernels(ACCUMULATE, "--state", "next=sum") == ["map", "map"]
    # One cache line, for the position of the new row.
    assert inspect(parse(LOG, zero=[0]), "--dim", "past=0..500", "--state", "next=log")["workspace_bytes"] == 64
    assert inspect(parse(TWO_UPDATES, zero=[0]), "--state", "next=ring")["workspace_bytes"] < 1000


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--state", "sum=next"), "OUTPUT=INPUT"),
        (("--state", "next=sum", "--state", "y=sum"), "state already"),
        (("--state", "next=sum", "--const", "sum=1,2,3"), "3"),
    ],
)
def test_bad_pairs(flags, message):
    assert message in refusal(ACCUMULATE, *flags)


def requantising(dtype, read, written, shape="2, 2", route="h"):
    """Reads its state with one scale and zero point, and writes it with another. y is what the state stood for."""
    text = f"""g ({dtype}[{shape}] h) => (float[{shape}] y, {dtype}[{shape}] next) {{
        row = Gather(h, rows)
        y = DequantizeLinear({route}, read_scale, read_zero)
        codes = QuantizeLinear(y, written_scale, written_zero)
        next = Gather(codes, rows)
    }}"""
    parameters = {"rows": [1, 0]}
    for role, (scale, zero) in {"read": read, "written": written}.items():
        parameters |= {f"{role}_scale": np.float32(scale), f"{role}_zero": np.array(zero, dtype)}
    return parse(text, **parameters)


@pytest.mark.parametrize(
    ("dtype", "read", "written"),
    [
        ("int8", (0.5, 3), (0.25, 3)),
        ("uint8", (0.5, 3), (0.5, 128)),
        ("int16", (0.5, 3), (0.5, 300)),
        ("int8", ([0.5, 0.25], [1, 2]), ([0.5, 0.25], [1, 3])),
    ],
)
@pytest.mark.parametrize("route", ["h", "row"])
def test_codes_must_keep_their_meaning(dtype, read, written, route):
    assert "quantise both alike" in refusal(requantising(dtype, read, written, route=route), "--state", "next=h")


def test_what_a_reset_leaves(tmp_path):
    """Each model gives out its state, and is run once at the largest batch."""
    echo = "g (float[{0}] h) => (float[{0}] y, float[{0}] next) {{ y = Identity(h) next = Neg(h) }}".format
    channels = ([0.5, 0.25], [7, -9])
    models = {
        "signed_codes": (requantising("int8", (0.5, -7), (0.5, -7), "2, n"), (), "0 0 0 0"),
        "moved_codes": (requantising("uint8", (0.5, 128), (0.5, 128), "2, n", "row"), (), "0 0 0 0"),
        "wide_codes": (requantising("int16", (0.5, 300), (0.5, 300), "2, n"), (), "0 0 0 0"),
        "channel_codes": (requantising("int8", channels, channels, "2, 2, n"), ("--dim", "n=2"), "0 0 0 0 0 0 0 0"),
        "given_codes": (requantising("int8", (0.5, -7), (0.5, -7), "2, n"), ("--const", "h=1"), "4 4 4 4"),
        "one_number": (echo("2, n"), ("--const", "h=5", "--dim", "n=0..2"), "5 5 5 5"),
        "each_stream": (echo("n, 2"), ("--const", "h=5,6"), "5 6 5 6"),
        "one_layout": (echo("2, n"), ("--const", "h=5,6"), "state_mismatch"),
    }
    source = """#include <stdio.h>
        #include <array>
        template <class Model, size_t Count, class... Sizes> void show(Sizes... sizes) {
          std::array<float, Count> y;
          const ingot::Status status = Model().run(sizes..., y);
          if (status == ingot::Status::state_mismatch) printf("state_mismatch");
          for (const float value : y) if (status == ingot::Status::ok) printf("%g ", value);
          puts("");
        }
        int main() {"""
    for name, (model, options, _) in models.items():
        sizes = () if "--dim" in options else ("--dim", "n=1..2")
        translate(model, tmp_path, "--name", name, "--state", "next=h", *options, *sizes)
        argument = "" if "n=2" in options else f"{name}::Sizes{{2}}"
        source = f'#include "{name}.hpp"\n{source} show<{name}::Model, {name}::output::y.count>({argument});'
    (tmp_path / "main.cpp").write_text(source + "}")
    printed = execute(build(tmp_path, flags=["-DINGOT_SCALAR"])).stdout
    assert [line.strip() for line in printed.splitlines()] == [expected for *_, expected in models.values()]


def test_a_growing_state_needs_a_range():
    assert "give the input's length a range" in refusal(cache(), "--dim", "past=4", "--state", "next=cache")


def test_inspect_suggests_pairs():
    result = ingot("inspect", STREAMING / "tones.onnx", "--dim", "samples=1..256")
    assert re.findall(r"--state (\S+)", result.stdout + result.stderr) == ["next_history=history", "next_power=power"]


def test_the_example_prints_what_its_readme_says(tmp_path):
    commands, output = re.findall(r"```\w*\n(.*?)```", (STREAMING / "README.md").read_text(), re.DOTALL)
    translate(STREAMING / "tones.onnx", tmp_path, *shlex.split(commands.splitlines()[0])[5:])
    assert execute(build(tmp_path, STREAMING / "main.cpp")).stdout == output

"""--stream, against ONNX Runtime on the whole clip."""

import json
import wave
from functools import partial

import ingot as package
import numpy as np
import pytest
from clips import Net, RandomNet
from support import (
    INGOT,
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
    reference,
    refusal,
    run,
    saved,
    shared_model,
    translate,
    verify,
)

from bench import cases


def network(layers, **options):
    net = Net(**options)
    return net.model(layers(net, net.x))


def streamed(model, block, *options, steps=96, **settings):
    shape = [dim.dim_value or steps for dim in model.graph.input[0].type.tensor_type.shape.dim]
    return case(model, "--stream", f"time={block}", *options, inputs={"x": random(*shape)}, **settings)


def attention(net, x, past, future=0, slope=0, filler=-np.inf):
    rows = net.node("Transpose", x, perm=[0, 2, 1])
    queries, keys, values = (net.node("MatMul", rows, net.trained(x.channels, 8)) for _ in range(3))
    steps = net.node("Range", np.int64(0), net.node("Gather", net.node("Shape", x), np.int64(2)), np.int64(1))
    back = net.node("Sub", net.node("Unsqueeze", steps, [1]), steps)
    visible = net.node("And", net.node("LessOrEqual", back, [past]), net.node("GreaterOrEqual", back, [-future]))
    scores = net.node("MatMul", queries, net.node("Transpose", keys, perm=[0, 2, 1]))
    if slope:
        scores = net.node("Sub", scores, net.node("Mul", net.node("Cast", back, to=1), np.float32(slope)))
    return net.node("MatMul", net.node("Softmax", net.node("Where", visible, scores, np.float32(filler))), values)


def spectra(net, x, mode):
    signal = net.node("Transpose", net.pad(x, 8, 8, mode), perm=[0, 2, 1])
    return net.node("STFT", signal, np.int64(4), np.hanning(16).astype(np.float32), onesided=0)


def overlap_add(net, x):
    frames = net.node("Gather", net.node("DFT", spectra(net, x, "reflect"), "", np.int64(2), inverse=1), 0, axis=3)
    count = net.node("Shape", frames, start=1, end=2)
    image = net.node("Concat", [1], net.node("Add", net.node("Mul", count, [4]), [12]), axis=0)
    sound = net.node("Col2Im", net.node("Transpose", frames, perm=[0, 2, 1]), image, [1, 16], strides=[1, 4])
    return net.node("Slice", sound, [8], [-8], [3])


def unfolded(net, x):
    padded = net.pad(x, 4)
    last = net.node("Sub", net.node("Gather", net.node("Shape", padded), np.int64(2)), np.int64(5))
    starts = net.node("Unsqueeze", net.node("Range", np.int64(0), last, np.int64(2)), [1])
    return net.node("Gather", padded, net.node("Add", starts, np.arange(6)), axis=2)


def scattered(net, x):
    """As PyTorch spells the inverse of an STFT."""
    frames = net.node("Reshape", net.node("Transpose", x, perm=[0, 2, 1]), [-1])
    length = net.node("Mul", net.node("Gather", net.node("Shape", x), np.int64(2)), np.int64(2))
    starts = net.node("Unsqueeze", net.node("Range", np.int64(0), length, np.int64(2)), [1])
    places = net.node("Reshape", net.node("Add", starts, np.arange(x.channels)), [-1, 1])
    zeros = net.node("ConstantOfShape", net.node("Add", length, [x.channels - 2]))
    return net.node("ScatterND", zeros, places, frames, reduction="add")


def interpolated(net, x):
    """As PyTorch's newer exporter spells linear upsampling."""
    length = net.node("Gather", net.node("Shape", x), np.int64(2))
    steps = net.node("Cast", net.node("Range", np.int64(0), net.node("Mul", length, np.int64(3)), np.int64(1)), to=1)
    centres = net.node("Mul", net.node("Add", steps, np.float32(0.5)), np.float32(1 / 3))
    positions = net.node("Relu", net.node("Sub", centres, np.float32(0.5)))
    below = net.node("Cast", positions, to=7)
    above = net.node("Min", net.node("Add", below, np.int64(1)), net.node("Sub", length, np.int64(1)))
    near, far = (net.node("Gather", x, indices, axis=2) for indices in (below, above))
    share = net.node("Sub", positions, net.node("Cast", below, to=1))
    return net.node("Add", near, net.node("Mul", net.node("Sub", far, near), share))


def running_mean(net, x):
    end = net.node("Add", net.node("Gather", net.node("Shape", x), np.int64(2)), np.int64(1))
    counts = net.node("Cast", net.node("Range", np.int64(1), end, np.int64(1)), to=1)
    return net.node("Div", net.node("CumSum", net.conv(x, 3, 1, 1), np.int64(2)), counts)


def planes(net, x, perm):
    image = net.node("Transpose", net.node("Reshape", x, [0, 2, 3, -1]), perm=perm)
    image = net.node("Conv", image, net.trained(4, 2, 3, 3), pads=[1, 1, 1, 1])
    image = net.node("MaxPool", image, kernel_shape=[2, 2], strides=[2, 2])
    return net.node("ConvTranspose", image, net.trained(4, 2, 3, 3), strides=[2, 2])


def along_frequency(net, x):
    """The steps are the batch of a layer that runs across the channels in both directions."""
    bins = net.node("Transpose", x, perm=[1, 2, 0])
    weights = (net.trained(2, 6, 1), net.trained(2, 6, 2))
    return net.node("GRU", bins, *weights, hidden_size=2, direction="bidirectional")


def shared_with_a_cut(net, x):
    y = net.conv(x, 3, 2)
    return net.layer("Add", net.pad(net.cut(y, 5), 5, value=2), y)


# The layers, the options of their network, its period and the least delay.
NETWORKS = {
    "pointwise": (lambda n, x: n.across_channels(n.conv(x, 1)), {}, 1, 0),
    "causal": (lambda n, x: n.conv(n.conv(x, 3, 18, dilation=9), 2, 1), {}, 1, 0),
    "chomped": (lambda n, x: n.cut(n.conv(x, 3, 4, 4, dilation=2), 0, 4), {}, 1, 0),
    "padded once": (lambda n, x: n.conv(n.recurrent(n.conv(n.pad(x, 9), 4), "GRU"), 4, dilation=2), {}, 1, 0),
    "centred": (lambda n, x: n.conv(n.conv(x, 5, 2, 2), 3, 1, 1), {"batch": 2}, 1, 3),
    "unpadded": (lambda n, x: n.conv(n.conv(x, 5), 3, stride=2), {}, 2, 3),
    "shortened": (lambda n, x: n.cut(x, 0, 5), {}, 1, 5),
    "residual": (lambda n, x: n.layer("Add", x, n.conv(x, 7, 3, 3)), {}, 1, 3),
    "shared with a cut": (shared_with_a_cut, {}, 1, 0),
    "reflected": (lambda n, x: n.conv(n.pad(x, 4, mode="reflect"), 5), {}, 1, 4),
    "replicated": (lambda n, x: n.conv(n.pad(x, 4, mode="edge"), 5), {}, 1, 0),
    "learnt start": (lambda n, x: n.conv(n.prefixed(x, 3), 4), {}, 1, 0),
    "codec": (lambda n, x: n.cut(n.transposed(n.conv(x, 8, 4, stride=4), 8, 4), 0, 4), {}, 4, 0),
    "vocoder": (lambda n, x: n.transposed(x, 8, 4, 2, 2), {}, 1, 2),
    "maximum": (lambda n, x: n.pool(x, "MaxPool", 3, 1, 1, 2), {}, 2, 0),
    "average inside": (lambda n, x: n.pool(n.conv(x, 3, 1, 1), "AveragePool", 7, 3, 3), {}, 1, 4),
    "nearest": (lambda n, x: n.resize(x, 3, "nearest"), {}, 1, 0),
    "linear": (lambda n, x: n.resize(x, 4, "linear"), {}, 1, 2),
    "interpolated": (interpolated, {}, 1, 1),
    "regrouped": (lambda n, x: n.regrouped(n.conv(x, 3, 1, 1), 12), {}, 4, 1),
    "recurrent": (lambda n, x: n.recurrent(n.conv(x, 7, 3, 3), "LSTM", initial=True), {"batch": 2}, 1, 3),
    "along frequency": (along_frequency, {}, 1, 0),
    "running mean": (running_mean, {}, 1, 1),
    "exclusive sum": (lambda n, x: n.layer("CumSum", x, np.int64(2), exclusive=1), {}, 1, 0),
    "time across": (partial(planes, perm=[0, 1, 2, 3]), {"channels": 6}, 2, 2),
    "time down": (partial(planes, perm=[0, 1, 3, 2]), {"channels": 6}, 2, 2),
    "spectra": (partial(spectra, mode="constant"), {"channels": 1, "batch": 2}, 4, 1),
    "overlap-add": (overlap_add, {"channels": 1}, 4, 16),
    "unfolded": (unfolded, {}, 2, 0),
    "scattered": (scattered, {"channels": 5}, 1, 0),
    "attention": (partial(attention, past=9, filler=-1e9), {}, 1, 0),
    "biased attention": (lambda n, x: attention(n, n.conv(x, 3, 1, 1), 5, 2, 0.1), {"batch": 2}, 1, 3),
}


def known_network(name, least, most):
    layers, options, period, _ = NETWORKS[name]
    block = least * period if least == most else f"{least * period}..{most * period}"
    return streamed(network(layers, **options), block)


def random_network(seed):
    net = RandomNet(seed)
    least, most = sorted(net.period * net.pick(1, 1, 2, 3, 8, 21) for _ in range(2))
    options = net.pick((), (), ("--optimize", "size"), ("--skip-pass", "all"))
    return streamed(net.model(net.y), net.pick(least, f"{least}..{most}"), *options, steps=net.period * 96)


VARYING = {name: partial(known_network, name, 1, 7) for name in NETWORKS}
test_varying_blocks_evaluated = batch(VARYING, "--evaluate", evaluate=False)
test_varying_blocks = pytest.mark.full(batch(VARYING, evaluate=False))
test_single_periods = pytest.mark.full(batch({name: partial(known_network, name, 1, 1) for name in NETWORKS}))
test_long_blocks = pytest.mark.full(batch({name: partial(known_network, name, 19, 19) for name in NETWORKS}))
test_random_networks = batch({f"seed {seed}": partial(random_network, seed) for seed in range(4)})
test_more_random_networks = pytest.mark.full(
    batch({f"seed {seed}": partial(random_network, seed) for seed in range(4, 100)})
)


@pytest.mark.parametrize("name", NETWORKS)
def test_the_delay_is_the_least(name):
    layers, options, period, delay = NETWORKS[name]
    assert inspect(network(layers, **options), "--stream", f"time={2 * period}")["outputs"][0]["delay"] == delay


@pytest.mark.parametrize("name", ["codec", "spotter", "vocoder", pytest.param("wavenet", marks=pytest.mark.full)])
def test_public_network(name):
    folder = shared_model("").parent / "streams" / name
    if not folder.exists():
        pytest.skip(f"there is no folder {folder}")
    block = int(json.loads((folder / "case.json").read_text())["stream"].removeprefix("time="))
    for options in ([f"--stream=time={block}"], [f"--stream=time={block}..{3 * block}", "--evaluate"]):
        (verdict,) = verify([folder], *options)
        assert (verdict["outcome"], verdict["reference"]) == ("pass", "the data"), verdict["message"]


def two_outputs():
    net = Net()
    halved = net.conv(net.x, 4, 1, 1, stride=2)
    return net.model(halved, net.transposed(halved, 4, 2, 1, 1))


def test_blocks_join_to_the_whole_clip_after_silence(monkeypatch):
    monkeypatch.setenv("INGOT", str(INGOT))
    model = package.compile(two_outputs(), stream={"time": range(2, 17)})
    clip = random(1, 3, 60)
    for cuts in ([2, 18, 20, 26, 42, 44], [16, 32, 48]):
        model.reset()
        runs = [model(block) for block in np.split(clip, cuts, axis=2)]
        wholes = reference(two_outputs(), {"x": clip})
        for port, parts, whole in zip(model.outputs, zip(*runs, strict=True), wholes, strict=True):
            silence, joined = np.split(np.concatenate(parts, port.time_axis), [port.delay], port.time_axis)
            assert port.delay > 0
            assert not silence.any()
            assert_matches(joined, whole[..., : -port.delay])
    with pytest.raises(package.StatusError, match="size_out_of_range"):
        model(clip[..., :3])


def test_run_gives_the_steps_that_the_clip_decides():
    model, clip = network(NETWORKS["centred"][0]), {"x": random(1, 3, 50)}
    assert_matches(run(model, "--stream", "time=16", inputs=clip)[0], reference(model, clip)[0][..., :47])


def test_verify_finds_a_wrong_step_in_a_later_block(tmp_path):
    model, clip = network(NETWORKS["centred"][0]), random(1, 3, 50)
    [expected] = reference(model, {"x": clip})
    expected[0, 0, 46] += 1
    np.save(tmp_path / "input_0.npy", clip)
    np.save(tmp_path / "output_0.npy", expected)
    with saved(model) as (path, _):
        ingot("verify", path, "--data", tmp_path, "--stream", "time=16", "--evaluate", status=1)


CONDITIONED = """g (float[n, 2, 32] x, float[n, 2, 1] gain) => (float[n, 2, 32] y) {
    louder = Mul(x, gain)
    y = Conv<pads = [2, 0]>(louder, w)
}"""


def conditioned():
    inputs = {"x": random(2, 2, 32), "gain": random(2, 2, 1)}
    options = ("--shape", "x=nx2xtime", "--dim", "n=1..3", "--stream", "time=5")
    return case(parse(CONDITIONED, w=random(2, 2, 3)), *options, inputs=inputs)


test_other_ports_and_options = batch(
    {
        "a named axis, a batch and a gain": conditioned,
        "weights in a file": lambda: streamed(network(NETWORKS["padded once"][0]), 4, "--weights", "file"),
    }
)


def test_histories_are_written_in_place():
    model = network(lambda n, x: n.conv(n.layer("Tanh", n.conv(n.conv(x, 1), 3, 128, dilation=64)), 3, 2), channels=1)
    layers = [kernel for kernel in kernels(model, "--stream", "time=16") if kernel not in ("measure", "sizes")]
    assert layers.count("write_ring") == 2
    assert not {"copy", "pad"} & set(layers)


BY_HAND = """g (float[1, 8, 4] x, float[1, 8, 200] past) => (float[1, 8, 4] y, float[1, 8, 200] next) {
    hidden = Conv(x, mix)
    window = Concat<axis = 2>(past, hidden)
    next = Slice(window, first, end, axes)
    y = Conv<dilations = [100]>(window, w)
}"""


def by_hand():
    return parse(BY_HAND, mix=random(8, 8, 1), w=random(8, 8, 3), first=[-200], end=[2**62], axes=[2])


test_a_written_history_takes_and_gives_its_declared_tensor = batch({"ring": case(by_hand, "--state", "next=past")})


def test_a_written_history_wraps_around(monkeypatch):
    monkeypatch.setenv("INGOT", str(INGOT))
    assert "write_ring" in kernels(by_hand(), "--state", "next=past")
    model, past = package.compile(by_hand(), states={"next": "past"}), np.zeros((1, 8, 200), np.float32)
    for block in random(120, 1, 8, 4):
        expected, past = reference(by_hand(), {"x": block, "past": past})
        assert_matches(model(block)[0], expected)


def quantized():
    net = Net(channels=8)
    y = net.layer("Relu", net.conv(net.x, 3, 4, dilation=2))
    y = net.layer("Add", y, net.conv(y, 3, 1, 1))
    y = net.transposed(net.pool(net.pool(y, "MaxPool", 3, 1, 1, 2), "AveragePool", 3, 1, 1), 4, 2, 1, 1)
    with saved(net.model(y)) as (path, scratch):
        samples = [{"x": random(1, 8, 96, seed=seed)} for seed in range(4)]
        cases.quantize_static(load(path), samples, scratch / "int8.onnx")
        return load(scratch / "int8.onnx")


def test_quantised_histories_are_integers():
    inputs = inspect(quantized(), "--stream", "time=2")["inputs"]
    assert {port["type"] for port in inputs if port["name"].startswith("history")} <= {"int8", "uint8"}


@pytest.mark.parametrize("options", [("time=2..10",), ("time=2", "--optimize", "size")])
def test_a_quantised_stream_gives_the_whole_clip_exactly(options):
    clip = {"x": random(1, 8, 96)}
    [joined] = run(quantized(), "--stream", *options, inputs=clip)
    [whole] = run(quantized(), "--evaluate", *options[1:], inputs=clip)
    assert joined.shape[2] > 80
    np.testing.assert_array_equal(joined, whole[..., : joined.shape[2]])


REFUSED = {
    "combines all steps": lambda n, x: n.node("Sub", x, n.node("ReduceMean", x, [2])),
    "runs backwards": lambda n, x: n.recurrent(x, "LSTM", direction="reverse"),
    "from an end of the clip": lambda n, x: n.node("Gather", x, np.int64(-1), axis=2),
    "starts from the end": lambda n, x: n.node("Slice", x, [-1], [-(2**62)], [2], [-1]),
    "with its end": lambda n, x: n.pad(x, 2, mode="wrap"),
    "one whole clip behind another": lambda n, x: n.node("Concat", x, x, axis=2),
    "depend on the length of the clip": lambda n, x: n.resize(x, 2, "linear", "align_corners"),
    "keep each query": partial(attention, past=10**6),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_cannot_stream_is_refused_with_a_cut_that_can(reason):
    model = network(lambda n, x: REFUSED[reason](n, n.conv(x, 3, 2)))
    message = refusal(model, "--stream", "time=8")
    assert reason in message
    assert message.startswith("error: --stream: node '")
    assert inspect(model, "--stream", "time=8", *message.split()[-2:])["outputs"][0]["delay"] == 0


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--stream=time=10"], "multiples of 4, such as 8 or 12"),
        (["--stream=time=1..30"], "multiples of 4, such as 4..28"),
        (["--stream=time=0"], "a block has from 1 to"),
        (["--stream=samples=4"], "no such dimension; it has 'time'"),
        (["--stream=time=4", "--dim=time=8"], "leave out one"),
    ],
)
def test_bad_options(options, complaint):
    assert complaint in refusal(network(NETWORKS["codec"][0]), *options)


def test_the_delay_is_in_both_headers_and_the_summary(tmp_path):
    model = parse(
        "g (float[1, 1, time] x) => (float[1, 1, time] y) { y = Conv<pads = [3, 3]>(x, w) }", w=random(1, 1, 7)
    )
    summary = translate(model, tmp_path, "--stream", "time=8", "--c-api").stdout
    assert ["delay", "y", "3", "steps"] in [line.split() for line in summary.splitlines()]
    (tmp_path / "check.cc").write_text(
        '#include "net.h"\n#include "net.hpp"\n'
        "static_assert(net::output::y.delay == 3 && NET_Y_DELAY == 3 && net::output::y.time_axis == 2);\n"
    )
    execute("c++", "-std=c++17", "-fsyntax-only", *cflags(), tmp_path / "check.cc")


def test_bench_reports_the_worst_block_and_real_time():
    with saved(network(NETWORKS["causal"][0])) as (path, _):
        times = json.loads(ingot("bench", path, "--stream=time=48", "--rate=48000", "--seconds=0.01", "--json").stdout)
    assert times["worst_block_seconds"] >= times["median_block_seconds"] > 0
    assert times["real_time_share"] == pytest.approx(times["median_seconds"] / 1e-3)


def test_the_example_processes_a_wav_file(tmp_path):
    example = ROOT / "examples" / "effect"
    samples = np.round(random(3000) * 8000).astype(np.int16)
    with wave.open(str(tmp_path / "in.wav"), "wb") as sound:
        sound.setparams((1, 2, 48000, 0, "NONE", ""))
        sound.writeframes(samples.tobytes())
    ingot("compile", example / "overdrive.onnx", "-o", tmp_path, "--stream", "time=1..256")
    libraries = ROOT / ".env" / "lib"
    flags = ("-O2", "-isystem", ROOT / ".env" / "include", f"-Wl,-rpath,{libraries}")
    execute(
        build(tmp_path, example / "main.cpp", libraries / "libsndfile.so", flags=flags),
        tmp_path / "in.wav",
        tmp_path / "out.wav",
    )
    with wave.open(str(tmp_path / "out.wav")) as sound:
        written = np.frombuffer(sound.readframes(sound.getnframes()), np.int16) / 32768
    [whole] = reference(example / "overdrive.onnx", {"x": np.pad(samples / np.float32(32768), (0, 64))[None, None]})
    np.testing.assert_allclose(written, whole[0, 0, :3000], atol=1e-4)

"""--weights file: what a program makes of retrained, foreign and damaged files."""

import io
import mmap
import struct

import numpy as np
import onnx
import pytest
import xxhash
from support import (
    ROOT,
    assert_matches,
    batch,
    build,
    case,
    execute,
    inspect,
    kernels,
    parse,
    random,
    reference,
    translate,
)

HEADER = struct.Struct("<8s4Q24s")
OK, BAD_WEIGHTS = 0, 8

NETWORK = """g (float[1, 4, 6, 6] x) => (float[1, 1] y) {
    a = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
    n = BatchNormalization(a, gain, shift, mean, variance)
    p = PRelu(n, slope)
    c = Conv<pads = [1, 1, 1, 1]>(p, w2, b2)
    f = Flatten(c)
    l = LayerNormalization(f, norm_gain, norm_shift)
    d = Gemm<transB = 1>(l, w3, b3)
    t = Tanh(d)
    s = Mul(t, temperature)
    y = Add(s, offset)
}"""
SHAPES = {"w1": (4, 4, 3, 3), "w2": (4, 4, 3, 3), "w3": (1, 144), "b3": (1,), "slope": (1,), "offset": (1, 1)}
SHAPES |= dict.fromkeys(["b1", "b2", "gain", "shift", "mean", "variance"], (4,))
SHAPES |= {"norm_gain": (144,), "norm_shift": (144,), "temperature": ()}
X = (np.arange(144, dtype=np.float32) % 7 / 4).reshape(1, 4, 6, 6)


def untrained(text=NETWORK):
    """Equal tensors and special numbers everywhere."""
    is_one = ("gain", "variance", "norm_gain", "temperature", "w1", "w2")
    return parse(text, **{name: np.full(shape, name in is_one, np.float32) for name, shape in SHAPES.items()})


def trained(seed, text=NETWORK):
    weights = {name: random(*shape, seed=100 * seed + i) / 8 for i, (name, shape) in enumerate(SHAPES.items())}
    model = parse(text, **weights | {"variance": weights["variance"] + 1})
    for node in model.graph.node:
        node.name = f"{node.output[0]}_{seed}"
    return model


def weight_file(model, folder, *options):
    translate(model, folder, "--weights", "file", "--c-api", *options)
    return (folder / "net.weights").read_bytes()


PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include "net.h"
#include "net.hpp"

void report(net::Model& model, ingot::Status loaded) {
  float x[144], y[1] = {};
  for (size_t i = 0; i < 144; ++i) x[i] = float(i % 7) / 4;
  const char* const error = model.weights().error;
  printf("%d|%s|%d|", int(loaded), error ? error : "", int(model.run(x, y)));
  for (float value : y) printf("%.9g ", value);
  puts("");
}

// Loads one file after another into the same model.
int main(int count, char** words) {
  static net::Model model;
  static net::Workspace workspace;
  net_weights in_c = {};
  for (int i = 1; i < count; i += 2) {
    const char mode = words[i][0];
    char* const file = static_cast<char*>(aligned_alloc(64, 1 << 16)) + (mode == 'm' ? 16 : 0);
    const size_t bytes = fread(file, 1, 1 << 15, fopen(words[i + 1], "rb"));
    if (mode == 'o') {
      uint64_t fingerprint;
      memcpy(&fingerprint, file + 16, 8);
      printf("%d||0|\n", ingot::detail::weight_file_fault(file, bytes, fingerprint, bytes - 64) != nullptr);
    } else if (mode == 'c') {
      float x[144], y = 0;
      for (int j = 0; j < 144; ++j) x[j] = float(j % 7) / 4;
      const int loaded = net_load_weights(&in_c, file, bytes);
      const int ran = net_run(workspace, &in_c, x, &y);
      printf("%d|%s|%d|%.9g\n", loaded, in_c.error ? in_c.error : "", ran, y);
    } else {
      report(model, model.weights().load(file, bytes));
    }
  }
}
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """Gives files to a program that was built from the untrained model."""
    folder = tmp_path_factory.mktemp("program")
    weight_file(untrained(), folder)
    (folder / "main.cpp").write_text(PROGRAM)
    program = build(folder, flags=["-O1", "-Wall", "-Wextra", "-Werror"])

    def results(*files, mode="net"):
        arguments = []
        for index, contents in enumerate(files):
            (folder / str(index)).write_bytes(contents)
            arguments += [mode, folder / str(index)]
        lines = [line.split("|") for line in execute(program, *arguments).stdout.splitlines()]
        return [(int(loaded), why, int(ran), np.array(y.split(), np.float32)) for loaded, why, ran, y in lines]

    return results


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return weight_file(trained(1), tmp_path_factory.mktemp("good"), "--strip")


@pytest.mark.parametrize("mode", ["net", "c"])
def test_retrained_models_run_without_recompiling(load, tmp_path, mode):
    models = [trained(1), untrained(), trained(2)]
    results = load(*(weight_file(model, tmp_path) for model in models), mode=mode)
    for model, (loaded, why, ran, y) in zip(models, results, strict=True):
        assert (loaded, why, ran) == (OK, "", OK)
        assert_matches(y, reference(model, {"x": X})[0].ravel())


def test_retraining_leaves_the_code_untouched(tmp_path):
    weight_file(untrained(), tmp_path)
    before = (tmp_path / "net.hpp").stat().st_mtime_ns
    retrained = trained(1)
    for node in retrained.graph.node:
        node.ClearField("name")
    weight_file(retrained, tmp_path)
    assert (tmp_path / "net.hpp").stat().st_mtime_ns == before


@pytest.mark.parametrize(
    "change", [("Tanh", "Sigmoid"), ("LayerNormalization", "LayerNormalization<epsilon = 0.5>"), ("Mul", "Div")]
)
def test_the_same_layout_with_other_code_is_refused(load, good, tmp_path, change):
    other = weight_file(trained(1, NETWORK.replace(*change)), tmp_path, "--strip")
    assert len(other) == len(good)
    why = "the weight file belongs to other generated code; after an upgrade, convert it with `ingot migrate`"
    assert load(other)[0][:3] == (BAD_WEIGHTS, why, BAD_WEIGHTS)


@pytest.mark.parametrize("mode", ["net", "c"])
def test_a_file_of_the_first_release_is_refused_with_the_cure(load, mode):
    stored = (ROOT / "tests" / "e2e" / "data" / "version_1.weights").read_bytes()
    why = "the weight file is from an earlier release; convert it with `ingot migrate`"
    assert load(stored, mode=mode)[0][:2] == (BAD_WEIGHTS, why)


@pytest.mark.parametrize("skipped", ["fuse_epilogues", "fuse_maps"])
def test_other_code_for_the_same_layers_takes_the_same_file(good, tmp_path, skipped):
    assert kernels(trained(1), "--skip-pass", skipped) != kernels(trained(1))
    assert weight_file(trained(1), tmp_path, "--strip", "--skip-pass", skipped) == good


@pytest.mark.parametrize("mode", ["net", "c"])
def test_any_damage_is_refused_and_the_earlier_weights_stay(load, good, mode):
    places = [*range(HEADER.size + 1), len(good) // 2, len(good) - 1]
    flipped = [good[:place] + bytes([good[place] ^ 4]) + good[place + 1 :] for place in places]
    first, *rest = load(good + b"spare", *flipped, *(good[:size] for size in (0, 63, 64, len(good) - 1)), mode=mode)
    assert first[0] == OK
    for loaded, why, ran, y in rest:
        assert (loaded, ran, y) == (BAD_WEIGHTS, OK, first[3])
        assert "weight file" in why


def test_misaligned_memory_is_refused(load, good):
    assert load(good, mode="misaligned")[0][:2] == (BAD_WEIGHTS, "the weight file's memory is not aligned to 64 bytes")


def test_the_format_is_the_documented_one(good):
    magic, version, _, size, checksum, reserved = HEADER.unpack_from(good)
    assert (magic, version, size, reserved) == (b"INGOTWTS", 2, len(good) - HEADER.size, bytes(24))
    assert checksum == xxhash.xxh64_intdigest(good[HEADER.size :])


def test_the_models_own_tensors_follow_as_documented(good, tmp_path):
    whole = weight_file(trained(1), tmp_path)
    assert whole.startswith(good)
    assert f"#define NET_WEIGHT_FILE_BYTES {len(good)}\n" in (tmp_path / "net.h").read_text()
    magic, size, checksum = struct.unpack_from("<8s2Q", whole, len(good))
    contents = whole[len(good) + 24 :]
    assert (magic, size, checksum) == (b"INGOTSRC", len(contents), xxhash.xxh64_intdigest(contents))

    stream = io.BytesIO(contents[8:])
    tensors = {}
    while stream.tell() < size - 8:
        description, values = (stream.read(int.from_bytes(stream.read(8), "little")) for _ in range(2))
        tensor = onnx.TensorProto.FromString(description)
        tensor.raw_data = values
        tensors[tensor.name] = tensor
    assert tensors == {tensor.name: tensor for tensor in trained(1).graph.initializer}


def test_the_checksum_is_xxh64_at_every_length(load):
    payloads = [random(size, dtype=np.uint8).tobytes() for size in range(100)]
    files = [HEADER.pack(b"INGOTWTS", 2, 7, len(data), xxhash.xxh64_intdigest(data), b"") + data for data in payloads]
    assert [result[0] for result in load(*files, mode="own")] == [OK] * len(files)


def test_a_weight_that_layers_share_is_stored_once():
    steps = "\n".join(f"x{i + 1} = Gemm<transB = 1>(x{i}, w)" for i in range(4))
    model = parse(f"g (float[2, 32] x0) => (float[2, 32] x4) {{ {steps} }}", w=random(32, 32))
    assert inspect(model, "--weights", "file")["weight_bytes"] == inspect(model)["weight_bytes"] == 32 * 32 * 4


test_verify = batch(
    {
        "network": case(trained(3), "--weights", "file"),
        "no_weights": case("g (float[3] x) => (float[3] y) { y = Relu(x) }", "--weights", "file"),
        "state_and_sizes": case(
            parse(
                "g (float[n, 2] x, float[2] s) => (float[n, 2] y, float[2] t) { y = Add(x, s) t = Mul(s, w) }",
                w=random(2),
            ),
            *("--weights", "file", "--dim", "n=1..4", "--state", "t=s"),
        ),
    }
)


@pytest.mark.full
def test_weights_above_two_gigabytes(tmp_path):
    rows, width = 600_000, 1024
    model = parse(f"g (int64[1] i) => (float[1, {width}] y) {{ r = Gather(table, i) y = Add(r, b) }}", b=random(width))
    table = model.graph.initializer.add(name="table", data_type=onnx.TensorProto.FLOAT, dims=[rows, width])
    table.data_location = onnx.TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table")
    np.memmap(tmp_path / "table", np.float32, "w+", shape=(rows, width))[-1] = np.arange(width)
    (tmp_path / "big.onnx").write_bytes(model.SerializeToString())

    translate(tmp_path / "big.onnx", tmp_path, "--weights", "file")
    (tmp_path / "main.cpp").write_text(f"""
        #include <fcntl.h>
        #include <stdio.h>
        #include <sys/mman.h>
        #include "big.hpp"
        int main() {{
          static big::Model model;
          void* file = mmap(nullptr, big::weight_file_bytes, PROT_READ, MAP_SHARED, open("big.weights", O_RDONLY), 0);
          const int64_t last[] = {{{rows - 1}}};
          float y[{width}];
          if (model.weights().load(file, big::weight_file_bytes) != ingot::Status::ok) return 1;
          if (model.run(last, y) != ingot::Status::ok) return 2;
          for (float value : y) printf("%.9g ", value);
        }}""")
    y = np.array(execute(build(tmp_path), cwd=tmp_path).stdout.split(), np.float32)
    assert_matches(y, np.arange(width, dtype=np.float32) + random(width))
    with (tmp_path / "big.weights").open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        assert HEADER.unpack_from(mapped)[3] > 2**31
    (tmp_path / "big.weights").unlink()

"""`ingot migrate` on files of today's format. test_migrate_first_release.py has those of version 1."""

import os
import shlex
import signal
import subprocess
import time

import numpy as np
import onnx
import pytest
from migration import HEADER_BYTES, assert_same_weights, migrated, retrained, weights_of
from support import INGOT, ROOT, ingot, kernels, parse, random

NETWORK = """g (float[1, 16, 24, 24] x) => (float[1, 5] y) {
  mixed = Conv(x, first)
  a = Conv<pads = [1, 1, 1, 1]>(mixed, dense, bias)
  b = BatchNormalization(a, gain, shift, mean, variance)
  c = Relu(b)
  d = Conv<pads = [1, 1, 1, 1], group = 4>(c, grouped)
  e = GlobalAveragePool(d)
  f = Flatten(e)
  h = Gemm(f, last, offsets)
  y = Mul(h, temperature)
}"""
SHAPES = {"dense": (16, 16, 3, 3), "grouped": (16, 4, 3, 3), "last": (16, 5), "offsets": (5,), "temperature": ()}
SHAPES |= dict.fromkeys(["bias", "gain", "shift", "mean", "variance"], (16,)) | {"first": (16, 16, 1, 1)}
SMALL = ("--optimize", "size")


def network(seed, text=NETWORK, **changes):
    weights = {name: random(*shape, seed=100 * seed + i) for i, (name, shape) in enumerate(SHAPES.items())}
    return parse(text, **weights | {"variance": weights["variance"] + 2} | changes)


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(("before", "now"), [(SMALL, ()), ((), SMALL), (("--skip-pass", "all"), ())])
def test_a_whole_file_becomes_that_of_a_fresh_translation(before, now):
    old, fresh = weights_of(network(1), *before), weights_of(network(1), *now)
    assert old != fresh
    assert migrated(old, network(2), *now) == fresh
    assert migrated(old, network(2), *now, "--strip") == weights_of(network(1), *now, "--strip")


def test_the_exporter_may_have_named_and_ordered_the_tensors_in_another_way():
    other = network(1, NETWORK.replace("dense", "conv_17"))
    other.graph.initializer[0].name = "conv_17"
    other.graph.initializer.reverse()
    assert migrated(weights_of(other, *SMALL), network(2)) == weights_of(other)


def test_a_file_that_loads_already_stays_as_it_is():
    stripped = weights_of(network(1), "--strip")
    assert migrated(stripped + b"\xff" * 100, network(2)) == stripped
    whole = weights_of(network(1, NETWORK.replace("c = Relu(b)", "same = Identity(b) c = Relu(same)")))
    assert migrated(whole, network(2)) == whole


def in_branches(seed):
    def constant(offset):
        return f"Constant<value = float[3, 2] {{{', '.join(map(str, random(6, seed=seed + offset)))}}}>()"

    return parse(f"""g (float[1, 3] x, bool which) => (float[1, 2] y) {{
      y = If(which) <then_branch = a () => (float[1, 2] p) {{ w = {constant(10)} p = MatMul(x, w) }},
                     else_branch = b () => (float[1, 2] q) {{ w = {constant(20)} q = MatMul(x, w) }}>
    }}""")


def in_attributes(seed):
    lists = f"coefficients = {random(6, seed=seed).tolist()}, intercepts = {random(2, seed=seed).tolist()}"
    return parse(f"g (float[1, 3] x) => (float[1, 2] y) {{ y = ai.onnx.ml.LinearRegressor<targets = 2, {lists}>(x) }}")


def of_four_bits(seed):
    text = "g (float[1, 33] x) => (float[1, 3] y) { w = DequantizeLinear(q, scales) y = MatMul(x, w) }"
    model = parse(text, scales=random(3, seed=seed) + 2)
    values = np.random.default_rng(seed).integers(-8, 8, 99).tolist()
    model.graph.initializer.append(onnx.helper.make_tensor("q", onnx.TensorProto.INT4, [33, 3], values))
    return model


def of_other_types(seed):
    text = """g (float16[4] x, int64[1] i) => (float16[4] y, string[1] word) {
      all = Concat<axis = 0>(x, nothing)
      y = Mul(all, w)
      word = Gather(words, i)
    }"""
    words = np.array(["yes", "", "né"], object)
    return parse(text, w=random(4, dtype=np.float16, seed=seed), nothing=np.float16([]), words=words)


@pytest.mark.parametrize("make", [in_branches, in_attributes, of_four_bits, of_other_types])
def test_every_kind_of_tensor_is_carried_over(make):
    assert weights_of(make(1), "--strip") != weights_of(make(2), "--strip")
    assert migrated(weights_of(make(1), *SMALL), make(2)) == weights_of(make(1))


def test_external_data_is_not_needed_again(tmp_path):
    onnx.save(network(1), tmp_path / "old.onnx", save_as_external_data=True, location="old.data")
    old = weights_of(tmp_path / "old.onnx", *SMALL)
    (tmp_path / "old.data").unlink()
    onnx.save(network(2), tmp_path / "new.onnx", save_as_external_data=True, location="new.data")
    assert migrated(old, tmp_path / "new.onnx") == weights_of(network(1))


def test_an_unreadable_tensor_beyond_a_cut_needs_strip(tmp_path):
    model = network(1)
    model.graph.initializer[list(SHAPES).index("last")].raw_data = b"1"
    onnx.save(model, tmp_path / "net.onnx")
    command = ["compile", "net.onnx", "--weights", "file", "--output", "c"]
    assert "add --strip" in ingot(*command, cwd=tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "net.onnx"]
    ingot(*command, "--strip", cwd=tmp_path)


@pytest.fixture
def release_that(tmp_path):
    """Makes a translator that packs weights in another way, as an earlier release might."""

    def make(*options):
        own = 'for word; do shift; case "$word" in --optimize=*) ;; *) set -- "$@" "$word";; esac; done'
        return script(tmp_path / "ingot", f'{own}\nexec {shlex.quote(str(INGOT))} "$@" {shlex.join(options)}')

    return make


def test_a_stripped_file_is_repacked_exactly(release_that):
    assert "winograd_conv" in kernels(network(1), "--weights", "file")
    assert "winograd_conv" not in kernels(network(1), "--weights", "file", *SMALL)
    grouped = random(16, 4, 3, 3)
    grouped[::2] = -0.0  # In merged groups this value marks an absent tap.
    old = weights_of(network(1, grouped=grouped), *SMALL, "--strip")
    new = migrated(old, network(2), "--old-ingot", release_that(*SMALL))
    assert new == weights_of(network(1, grouped=grouped), "--strip")


def test_filters_are_recovered_from_winograds_transform(release_that):
    new = migrated(weights_of(network(1), "--strip"), network(2), *SMALL, "--old-ingot", release_that())
    expected = weights_of(network(1), *SMALL, "--strip")
    assert new != expected
    assert_same_weights(new, expected)


def test_equal_tensors_in_the_model_are_told_apart(release_that):
    untrained = parse(NETWORK, **{name: np.ones(shape, np.float32) for name, shape in SHAPES.items()})
    new = migrated(weights_of(network(1), *SMALL, "--strip"), untrained, "--old-ingot", release_that(*SMALL))
    assert new == weights_of(network(1), "--strip")


def test_integers_that_are_all_zero_in_the_model_are_traced(release_that):
    def offset(values):
        text = "g (float[1, 8] x, int32[20] i) => (float[1, 5] y, int32[20] j) { y = MatMul(x, w) j = Add(i, b) }"
        return parse(text, w=random(8, 5), b=np.int32(values))

    old = weights_of(offset(range(20)), *SMALL, "--strip")
    new = migrated(old, offset([0] * 20), "--old-ingot", release_that(*SMALL))
    assert new == weights_of(offset(range(20)), "--strip")


@pytest.fixture
def refusal(tmp_path):
    """Gives the message with which the bytes `old` are refused, and checks that no file has changed."""

    def refuse(old, *options, output="new.weights"):
        (tmp_path / "old.weights").write_bytes(old)
        onnx.save(network(2), tmp_path / "net.onnx")
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        result = ingot("migrate", "old.weights", "net.onnx", "-o", output, *options, cwd=tmp_path, status=2)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
        return result.stderr

    return refuse


def test_bad_files_are_refused(refusal):
    good = weights_of(network(1), *SMALL)

    def flipped(place):
        return good[:place] + bytes([good[place] ^ 4]) + good[place + 1 :]

    for old, cause in [
        (b"", "is not a weight file"),
        (flipped(0), "is not a weight file"),
        (flipped(8), "has version 6 of the format"),
        (good[: HEADER_BYTES - 1], "is cut short"),
        (good[:-1], "is cut short"),
        (flipped(HEADER_BYTES), "is damaged"),
        (flipped(len(good) - 1), "is damaged"),
    ]:
        assert f"cannot migrate old.weights: it {cause}" in refusal(old)


def test_files_of_other_models_are_refused(refusal):
    assert "other operators" in refusal(weights_of(network(1, NETWORK.replace("Relu", "Tanh"))))
    wider = network(1, NETWORK.replace("[1, 5]", "[1, 6]"), last=random(16, 6), offsets=random(6))
    assert "its tensor 'last' is float32[16, 6], but the model's is float32[16, 5]" in refusal(weights_of(wider))


def test_values_that_are_part_of_the_code_are_refused(tmp_path):
    text = "g (float[3] x) => (float[3] y) { a = Mul(x, w) y = Pow(a, exponent) }"
    (tmp_path / "old").write_bytes(weights_of(parse(text, w=random(3), exponent=np.float32(2.5))))
    onnx.save(parse(text, w=random(3), exponent=np.float32(3.5)), tmp_path / "net.onnx")
    assert "part of the code" in ingot("migrate", "old", "net.onnx", "-o", "new", cwd=tmp_path, status=2).stderr


def test_packed_weights_need_the_translator_that_wrote_them(refusal, release_that, tmp_path):
    first = (ROOT / "tests" / "e2e" / "data" / "version_1.weights").read_bytes()
    assert "add --old-ingot with the path of the `ingot` program of release 0.1.0" in refusal(first)
    assert "writes version 2" in refusal(first, "--old-ingot", INGOT)
    stripped = weights_of(network(1), *SMALL, "--strip")
    assert "add --old-ingot" in refusal(stripped)
    assert "does not load it" in refusal(stripped, "--old-ingot", release_that())
    assert "cannot start ./absent" in refusal(stripped, "--old-ingot", "./absent")
    assert "wrote no weight file" in refusal(stripped, "--old-ingot", script(tmp_path / "idle", ""))
    assert "no such option" in refusal(stripped, "--old-ingot", script(tmp_path / "odd", "echo no such option; exit 2"))


def test_weights_that_cannot_be_traced_are_refused(refusal, release_that):
    """Folding a normalisation into the filters takes arithmetic, which no rearranging does."""
    options = ("--skip-pass", "fold_linear")
    old = weights_of(network(1), *options, "--strip")
    assert "cannot be matched" in refusal(old, "--old-ingot", release_that(*options))


@pytest.mark.parametrize("output", ["old.weights", "link", "net.onnx", "notes.txt"])
def test_only_another_weight_file_is_replaced(refusal, tmp_path, output):
    (tmp_path / "link").symlink_to("old.weights")
    (tmp_path / "notes.txt").write_text("mine")
    assert output in refusal(weights_of(network(1), *SMALL), output=output)


def test_the_file_of_a_fresh_translation_can_be_replaced(tmp_path):
    onnx.save(network(2), tmp_path / "net.onnx")
    (tmp_path / "old").write_bytes(weights_of(retrained(network(2)), *SMALL))
    ingot("compile", "net.onnx", "--weights", "file", cwd=tmp_path)
    ingot("migrate", "old", "net.onnx", "--weights", "file", "-o", "net.weights", cwd=tmp_path)
    assert (tmp_path / "net.weights").read_bytes() == weights_of(retrained(network(2)))
    ingot("compile", "net.onnx", "--weights", "file", cwd=tmp_path)
    assert (tmp_path / "net.weights").read_bytes() == weights_of(network(2))


def test_a_signal_leaves_no_copy_of_the_model(tmp_path):
    onnx.save(network(2), tmp_path / "net.onnx")
    (tmp_path / "old").write_bytes(weights_of(network(1), *SMALL, "--strip"))
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    slow = script(tmp_path / "slow", "touch started; exec sleep 100")
    command = [INGOT, "migrate", "old", "net.onnx", "-o", "new", "--old-ingot", slow]
    process = subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(scratch)})
    while not (tmp_path / "started").exists():
        assert process.poll() is None
        time.sleep(0.01)
    assert list(scratch.iterdir())
    process.terminate()
    assert process.wait() == -signal.SIGTERM
    assert not list(scratch.iterdir())
    assert not (tmp_path / "new").exists()

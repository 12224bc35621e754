"""Caches, and the short forms of the options that a decoder needs."""

import re

import ingot
import numpy as np
import onnx
import pytest
import support
from decoders import (
    SIZES,
    STATE,
    WORDS,
    causal_step,
    merged,
    step,
    weights,
    with_attention,
    with_concat,
    with_group_query,
    with_scatter,
)
from support import INGOT, assert_matches, batch, case, inspect, parse, random, reference, refusal, saved

LAST = ("--output", "logits[:, -1]")
STEPS = ((20, 0), (1, 17), (3, 40))
FIXED = ("--dim", "tokens=1..20", "--dim", "total_length=1..30", *STATE)


def steps(make=step):
    return [make(*each) for each in STEPS]


test_a_step_matches = batch(
    {
        "concat": case(with_concat(), *SIZES, *STATE, *LAST, inputs=steps(causal_step)),
        "group_query": case(with_group_query(), *SIZES, *STATE, "--dim", "total_length=1..60", inputs=steps()),
        "merged": case(merged(30), *SIZES, *STATE, inputs=step(2, 0)),
        "scatter": case(with_scatter(), "--dim", "tokens=1..3", *STATE, inputs=[step(1, 23, 24), step(3, 0, 24)]),
        "full_scatter": case(
            with_scatter(), "--dim", "tokens=1..3", *STATE, inputs=step(2, 23, 24), status="bound_exceeded"
        ),
    }
)

test_a_step_matches_in_other_forms = pytest.mark.full(
    batch(
        {
            "attention": case(with_attention(), *SIZES, *STATE, inputs=steps()),
            "fixed_group_query": case(with_group_query(24), *FIXED, inputs=[step(1, 23, 24), step(5, 0, 24)]),
            "full_group_query": case(with_group_query(24), *FIXED, inputs=step(1, 24, 24), status="bound_exceeded"),
            "without_passes": case(with_concat(), *SIZES, *STATE, *LAST, "--skip-pass=all", inputs=steps(causal_step)),
            "for_size": case(with_concat(), *SIZES, *STATE, "--optimize=size", inputs=steps(causal_step)),
        }
    )
)


@pytest.mark.full
@pytest.mark.parametrize("model", [with_concat, with_group_query])
def test_verify_allows_for_a_float16_cache(model):
    with saved(model) as (path, scratch):
        inputs = support.complete_inputs(model, (causal_step if model is with_concat else step)(3, 17))
        for name, values in inputs.items():
            np.save(scratch / f"{name}.npy", values)
        options = (*SIZES, *STATE, "--cache-type=float16", "--threads=2", "--data", scratch)
        assert "pass" in support.ingot("verify", path, *options).stdout


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setenv("INGOT", str(INGOT))

    def compile(model, longest_past=7, **options):
        dims = {"tokens": range(1, 21), "past_length": range(longest_past + 1)}
        with pytest.warns(UserWarning, match="the graph implies"):
            return ingot.compile(
                model, dims=dims, states={"present.*": "past.*"}, cxxflags=["-DINGOT_SCALAR"], **options
            )

    return compile


def test_a_chat_is_cut_back_and_runs_full(compiled):
    model = compiled(with_group_query(), outputs=["logits[0, -1]"], threads=2)
    ids = step(8, 0)["ids"]
    [expected] = reference(with_group_query(), step(8, 0))[0]

    def feed(start, end):
        return model(ids[:, start:end], np.ones((1, end)))[0]

    assert_matches(feed(0, 5), expected[4])
    model([[1, 2]], np.ones((1, 7)))
    model.truncate(past_length=5)
    assert_matches(feed(5, 7), expected[6])
    with pytest.raises(ingot.StatusError, match=r"index_out_of_range in layer \d+ \(Gather 'x'\)"):
        model([[WORDS]], np.ones((1, 8)))
    assert_matches(feed(7, 8), expected[7])

    with pytest.raises(ingot.StatusError, match="bound_exceeded") as full:
        model([[1]], np.ones((1, 9)))
    assert (full.value.layer, model.lengths) == (None, {"past_length": 8})
    model.truncate(past_length=7)
    assert_matches(feed(7, 8), expected[7])

    with pytest.raises(ValueError, match="from 0 to 8"):
        model.truncate(past_length=9)
    with pytest.raises(ValueError, match=r"3 elements along its axis .*, which is 9"):
        model([[1]], np.ones((1, 3)))


def test_a_merged_decoder_keeps_all_its_caches(compiled):
    model, state = compiled(merged()), {}
    for past, tokens in ((0, 3), (3, 1), (4, 1), (0, 2), (2, 1)):
        inputs = step(tokens, past) | {"sound": random(1, 2, 30, 8, seed=tokens)} | state
        expected, state["past.0.self"], heard = reference(merged(), inputs)
        state["past.0.cross"] = heard if past == 0 else state["past.0.cross"]
        assert_matches(model(inputs["ids"], inputs["sound"], inputs["has_past"])[0], expected)


@pytest.mark.parametrize("form", ["float32", "float16"])
@pytest.mark.parametrize("model", [with_concat, with_group_query, with_attention, with_scatter, merged])
def test_only_attention_reads_a_whole_cache(model, form):
    sizes = ["--dim=tokens=1..2", *["--dim=past_length=0..1000"] * (model is not with_scatter)]
    report = inspect(model, *sizes, *STATE, f"--cache-type={form}")
    assert all(port.get("cache") for port in report["inputs"] if port["name"].startswith("past"))
    layers = report["layers"]
    # What a merged decoder does for its first tokens follows what it does for the later ones.
    later = layers[: [layer["kernel"] for layer in layers].index("attention") + 1]
    large = {
        layer["kernel"] for layer in later if layer["bytes_written"] >= 2 * 24 * 8 * 2 and not layer["weight_bytes"]
    }
    assert large <= {"update_cache", "if"}


def test_the_last_row_of_logits_is_all_that_is_computed():
    layers = inspect(with_concat(), *SIZES, *STATE, *LAST)["layers"]
    assert layers[-1]["multiply_adds"] == 32 * WORDS


def test_a_rotary_embedding_is_one_layer():
    layers = inspect(with_concat(), *SIZES, *STATE)["layers"]
    rotations = [layer for layer in layers if {"op": "Neg", "name": "k_neg"} in layer["nodes"]]
    assert [layer["kernel"] for layer in rotations] == ["map"]


def test_tied_embeddings_are_stored_once():
    report = inspect(with_attention(), *SIZES, *STATE)
    assert report["layers"][0]["kernel"] == "gather_columns"
    assert report["weight_bytes"] < 1.4 * weights()["table"].nbytes


def widened_decoder(round_weights):
    """Its product is large enough to wait for memory."""
    return parse(
        """g (float[1, 256] x, float[n, 512] past) => (float[1, 512] y, float[] present) {
            y = MatMul(x, w)  present = Concat<axis = 0>(past, y) }""",
        w=round_weights(random(256, 512)).astype(np.float32),
    )


@pytest.mark.parametrize(
    ("round_weights", "size"),
    [(np.float16, 2), (lambda w: (w.view(np.uint32) & 0xFFFF0000).view(np.float32), 2), (np.float32, 4)],
    ids=["float16", "bfloat16", "float32"],
)
def test_a_decoder_stores_its_weights_as_narrow_as_they_are(round_weights, size):
    model, options = widened_decoder(round_weights), ("--dim=n=0..3", "--state=present=past")
    assert inspect(model, *options)["weight_bytes"] == 256 * 512 * size
    assert inspect(model, *options, "--weights=file")["weight_bytes"] == 256 * 512 * 4
    support.check(model, *options, "--evaluate")


@pytest.mark.parametrize(
    ("model", "name", "extent"),
    [
        (with_concat(), "mask", "past_length+tokens"),
        (with_concat("past_length + 1"), "mask", "past_length+tokens"),
        (with_concat("keys"), "mask", "past_length+tokens"),
        (with_group_query(), "mask", "past_length+tokens"),
        (with_group_query(), "past.0.key", 8),
    ],
    ids=["name", "wrong_name", "broadcast", "group_query", "depth"],
)
def test_sizes_follow_from_others(model, name, extent):
    report = inspect(model, *SIZES, *STATE)
    assert next(port["shape"][-1] for port in report["inputs"] if port["name"] == name) == extent
    assert [size["name"] for size in report["sizes"]] == ["tokens", "past_length"]


def test_only_the_sizes_that_follow_from_none_are_asked_for():
    assert re.findall(r"--dim (\w+)=N", refusal(with_group_query())) == ["tokens", "past_length"]


def test_inspect_suggests_a_pattern():
    with saved(with_attention()) as (path, _):
        assert "add --state 'present.*=past.*'\n" in support.ingot("inspect", path, *SIZES).stderr


@pytest.mark.parametrize("index", ["1", ":, -1", "..., ::-2", "None, -1:, 1:3,", "-1, ..., 0", "5:, 2::2"])
def test_an_output_takes_a_numpy_index(index):
    model = parse("g (float[2, 5, 6] x) => (float[] y) { h = MatMul(x, w)  y = Tanh(h) }", w=random(6, 7))
    [actual] = support.run(model, "--output", f"y[{index}]", "--evaluate")
    assert_matches(actual, eval(f"y[{index}]", {"y": reference(model)[0]}))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--state", "presents.*=past.*"], "no output fits"),
        (["--state", "present.*=past"], "the same number of *"),
        (["--state", "present.*=cache.*"], "'cache.0.key' is no input"),
        (["--output", "logits[0, 0, 0, 0]"], "more entries than"),
        (["--output", "logits[:, :, 300]"], "index 300 lies outside"),
        (["--output", "logits[last]"], "'last' is none of an integer"),
        (["--output", "logits[0]", "--output", "logits[:]"], "twice"),
        ([*STATE, "--output", "present.0.key[0]"], "a state takes no index"),
        (["--cache-type", "float16"], "the model has no cache"),
    ],
)
def test_refusals(options, complaint):
    assert complaint in refusal(with_attention(), *SIZES, *options)


def test_a_branch_that_can_never_feed_its_state_is_refused():
    assert "can never take" in refusal(merged(29), *SIZES, *STATE)


def test_a_large_file_is_read_in_pieces(tmp_path):
    model = parse("g (int64[2] ids) => (float[] y) { y = Gather(table, ids) }", table=random(1100, 16384))
    file = tmp_path / "large.onnx"
    onnx.save(model, file)
    inputs = {"ids": np.int64([0, 1099])}
    assert_matches(support.run(file, "--evaluate", inputs=inputs)[0], random(1100, 16384)[[0, 1099]])
    file.write_bytes(file.read_bytes()[:-100])
    assert "cut short" in refusal(file)


@pytest.mark.parametrize("form", ["int8", "int4"])
def test_quantised_embeddings_stay_tied(form, tmp_path):
    onnx.save(with_attention(), tmp_path / "float.onnx")
    support.ingot("quantize", tmp_path / "float.onnx", "--weights-only", form, "-o", tmp_path / "narrow.onnx")
    report = inspect(tmp_path / "narrow.onnx", *SIZES, *STATE)
    lookup, head = report["layers"][0], report["layers"][-1]
    assert (lookup["kernel"], head["kernel"]) == ("gather_columns", "weight_only_matmul")
    assert report["weight_bytes"] < sum(layer["weight_bytes"] for layer in report["layers"]) - head["weight_bytes"] / 2
    support.check(tmp_path / "narrow.onnx", *SIZES, *STATE, "--evaluate", inputs=step(3, 5))


def test_weights_are_quantised_inside_branches(tmp_path):
    model = parse(
        """g (float[1, 64] x, bool c) => (float[1, 48] y) {
            y = If(c)<then_branch = a () => (float[] p) { p = MatMul(x, w) },
                      else_branch = b () => (float[] q) { n = Neg(x)  q = MatMul(n, w) }> }""",
        w=random(64, 48),
    )
    onnx.save(model, tmp_path / "float.onnx")
    support.ingot("quantize", tmp_path / "float.onnx", "--weights-only=int8", "-o", tmp_path / "narrow.onnx")
    assert support.kernels(tmp_path / "narrow.onnx").count("weight_only_matmul") == 2
    support.check(tmp_path / "narrow.onnx", "--evaluate")

"""Real exporters' files. `./dev bench chat` installs the exporters, and without them these tests are skipped."""

import warnings

import ingot
import numpy as np
import onnxruntime
import pytest
from support import INGOT, ROOT, execute

OPTIMUM, GENAI = (ROOT / ".env" / name / "bin" / "python" for name in ("generative", "genai"))
pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not (OPTIMUM.exists() and GENAI.exists()), reason="the exporters are not installed"),
]

RANDOM_MODEL = """
import sys, torch, transformers
torch.manual_seed(0)
tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
config = transformers.AutoConfig.for_model(
    sys.argv[1], vocab_size=512, hidden_size=64, intermediate_size=96, num_hidden_layers=2, num_attention_heads=4,
    num_key_value_heads=2, head_dim=16, max_position_embeddings=64, original_max_position_embeddings=64,
    initializer_range=0.2, bos_token_id=1, eos_token_id=2, pad_token_id=0)
transformers.AutoModelForCausalLM.from_config(config).save_pretrained(sys.argv[2])
tokenizer.save_pretrained(sys.argv[2])
"""
EXPORT = """
import sys
from optimum.exporters.onnx import main_export
main_export(sys.argv[1], sys.argv[2], task=sys.argv[3] + "-with-past", do_validation=False)
"""
PROMPT = [464, 198, 286, 262, 13]


def compiled(model, monkeypatch, **dims):
    monkeypatch.setenv("INGOT", str(INGOT))
    with warnings.catch_warnings(action="ignore"):
        return ingot.compile(model, dims=dims, states={"present.*": "past_key_values.*"}, outputs=["logits[:, -1]"])


def assert_same_tokens(model, file, prompt, heads_by_depth, **given):
    """ONNX Runtime chooses each token, and ingot has to agree."""
    session = onnxruntime.InferenceSession(file)
    names = [port.name for port in session.get_inputs()]
    heads, depth = heads_by_depth
    known = given | {name: np.zeros((1, heads, 0, depth), np.float32) for name in names if name.startswith("past")}
    tokens, past = prompt, 0
    for _ in range(12):
        end = past + len(tokens)
        known |= {"input_ids": np.array([tokens]), "use_cache_branch": np.array([past > 0])}
        known |= {"attention_mask": np.ones((1, end), np.int64), "position_ids": np.arange(past, end)[None]}
        expected, *caches = session.run(None, {name: known[name] for name in names})
        [logits] = model(**{port.name: known[port.name] for port in model.inputs})
        np.testing.assert_allclose(logits, expected[:, -1], atol=1e-3 * np.abs(expected).max())
        assert logits.argmax() == expected[0, -1].argmax()
        for port, cache in zip(session.get_outputs()[1:], caches, strict=True):
            if cache.size > 0:
                known[port.name.replace("present", "past_key_values")] = cache
        tokens, past = [int(logits.argmax())], end


@pytest.mark.parametrize("exporter", ["optimum", "genai"])
@pytest.mark.parametrize("family", ["qwen2", "gemma", "phi3"])
def test_random_models(family, exporter, tmp_path, monkeypatch):
    source, folder = tmp_path / "source", tmp_path / "exported"
    execute(OPTIMUM if exporter == "optimum" else GENAI, "-c", RANDOM_MODEL, family, source)
    if exporter == "optimum":
        execute(OPTIMUM, "-c", EXPORT, source, folder, "text-generation")
    else:
        options = ["-i", source, "-o", folder, "-c", tmp_path / "cache", "-p", "fp32", "-e", "cpu"]
        execute(GENAI, "-m", "onnxruntime_genai.models.builder", *options, "--extra_options", "hf_token=false")
    model = compiled(folder / "model.onnx", monkeypatch, sequence_length=range(1, 9), past_sequence_length=range(32))
    assert_same_tokens(model, folder / "model.onnx", PROMPT, (2, 16))


def test_distilgpt2(tmp_path, monkeypatch):
    execute(OPTIMUM, "-c", EXPORT, "distilbert/distilgpt2", tmp_path, "text-generation")
    model = compiled(tmp_path / "model.onnx", monkeypatch, sequence_length=range(1, 9), past_sequence_length=range(32))
    assert_same_tokens(model, tmp_path / "model.onnx", PROMPT, (12, 64))


def test_t5_small(tmp_path, monkeypatch):
    execute(OPTIMUM, "-c", EXPORT, "google-t5/t5-small", tmp_path, "text2text-generation")
    # "translate English to German: The house is wonderful."
    ids = np.array([[13959, 1566, 12, 2968, 10, 37, 629, 19, 1627, 5, 1]])
    [encoded] = onnxruntime.InferenceSession(tmp_path / "encoder_model.onnx").run(
        None, {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    )
    file = tmp_path / "decoder_model_merged.onnx"
    dims = {"decoder_sequence_length": 1, "past_decoder_sequence_length": range(32)}
    model = compiled(file, monkeypatch, encoder_sequence_length=range(1, 17), **dims)
    assert_same_tokens(
        model, file, [0], (8, 64), encoder_hidden_states=encoded, encoder_attention_mask=np.ones_like(ids)
    )

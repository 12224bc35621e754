"""External data behind the links of Hugging Face's cache."""

import onnx
import pytest
from support import ingot, parse, random

FILES = ("model.onnx", "model.onnx_data")


def cached(root, shared):
    """The model's path in a cache. The files in `shared` lie in the store that all repositories use."""
    model = parse("g (float[1, 8] x) => (float[1, 8] y) { y = MatMul(x, w) }", w=random(8, 8))
    onnx.save(model, root / FILES[0], save_as_external_data=True, location=FILES[1], size_threshold=0)
    hub = root / "hub"
    blobs, snapshot = hub / "models--a--b" / "blobs", hub / "models--a--b" / "snapshots" / "main" / "onnx"
    for folder in (hub / "blobs" / "00", hub / "blobs" / "01", blobs, snapshot):
        folder.mkdir(parents=True)
    (hub / "blobs" / ".huggingface-shared-blobs").write_text("1\n")
    for number, name in enumerate(FILES):
        (snapshot / name).symlink_to(f"../../../blobs/{number}")
        if name in shared:
            (blobs / str(number)).symlink_to(f"../../blobs/0{number}/hash")
        (root / name).rename((blobs / str(number)).resolve())
    return snapshot / FILES[0]


@pytest.mark.parametrize("shared", [(), FILES[:1], FILES[1:], FILES])
def test_every_layout_is_read_and_judged(shared, tmp_path):
    assert "matches ONNX Runtime" in ingot("verify", cached(tmp_path, shared), "--evaluate").stdout


@pytest.mark.parametrize("place", ["secret", "hub/token", "hub/models--a--b/refs", "hub/models--c--d/blobs/1"])
def test_a_link_to_any_other_file_is_refused(place, tmp_path):
    model = cached(tmp_path, FILES)
    data = model.with_name(FILES[1])
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    data.resolve().rename(tmp_path / place)
    data.unlink()
    data.symlink_to(tmp_path / place)
    assert "outside the model's folder" in ingot("inspect", model, status=2).stderr


def test_a_folder_without_the_marker_is_no_store(tmp_path):
    model = cached(tmp_path, FILES)
    (tmp_path / "hub" / "blobs" / ".huggingface-shared-blobs").unlink()
    assert "outside the model's folder" in ingot("inspect", model, status=2).stderr

"""What the tests of `ingot migrate` share: the first release, retrained copies of models, and their weight files."""

import fcntl
import os
import sys
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from support import INGOT, ROOT, execute, ingot, load, saved

FIRST_RELEASE = "81206ab"
HEADER_BYTES = 64


@cache
def first_release():
    """The translator of release 0.1.0: $INGOT_FIRST_RELEASE, or else one that is built from the history, once."""
    if "INGOT_FIRST_RELEASE" in os.environ:
        return ROOT / os.environ["INGOT_FIRST_RELEASE"]
    folder = ROOT / "build" / "first_release"
    folder.mkdir(parents=True, exist_ok=True)
    tools = Path(sys.executable).parent
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Other workers need it too.
        if not (folder / "build" / "build.ninja").exists():
            execute("git", "archive", "--output", folder / "source.tar", FIRST_RELEASE, cwd=ROOT)
            execute("tar", "xf", "source.tar", cwd=folder)
            installer = ROOT / "tools" / "environment.py"
            execute(sys.executable, installer, folder / "env", "--listing", folder / "environment.yml")
            options = [f"-DCMAKE_MAKE_PROGRAM={tools / 'ninja'}", f"-DCMAKE_PREFIX_PATH={folder / 'env'}"]
            options += ["-DINGOT_BUILD_TESTS=OFF", "-DINGOT_FETCH_LIBRARIES=OFF"]
            execute(tools / "cmake", "-B", "build", "-G", "Ninja", *options, cwd=folder)
        execute(tools / "cmake", "--build", "build", "--target", "ingot", cwd=folder)
    return folder / "build" / "bin" / "ingot"


def weights_of(model, *options, translator=INGOT):
    """The weight file that `compile` writes."""
    with saved(model) as (path, scratch):
        execute(translator, "compile", path, "-o", scratch, "--name", "net", "--weights", "file", *options)
        return (scratch / "net.weights").read_bytes()


def migrated(old, model, *options):
    """The weight file that `migrate` makes of the bytes `old`."""
    with saved(model) as (path, scratch):
        (scratch / "old").write_bytes(old)
        ingot("migrate", scratch / "old", path, "-o", scratch / "new", *options)
        assert (scratch / "old").read_bytes() == old
        return (scratch / "new").read_bytes()


def assert_same_weights(actual, expected):
    """Two stripped files of floats agree, but for recovered Winograd filters and denormals that were flushed."""
    assert len(actual) == len(expected)
    assert actual[:32] == expected[:32]
    if actual != expected:
        floats, wanted = (np.frombuffer(file, np.float32, offset=HEADER_BYTES) for file in (actual, expected))
        differ = floats.view(np.uint32) != wanted.view(np.uint32)
        differ &= ~(np.maximum(np.abs(floats), np.abs(wanted)) < np.finfo(np.float32).smallest_normal)
        rounding = 1e-5 * np.abs(wanted[differ]).max(initial=0)
        np.testing.assert_allclose(floats[differ], wanted[differ], rtol=0, atol=rounding)
        assert np.array_equal(*(x.view(np.uint32) == 0x8000_0000 for x in (floats, wanted))), "absent taps differ"


def tensors_in(graph):
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.HasField("t"):
            yield attribute.t
        elif attribute.HasField("g"):
            yield from tensors_in(attribute.g)


def retrained(model):
    """A copy in which float weights have moved by a few percent and quantised ones by a step."""
    copy = onnx.ModelProto()
    copy.CopyFrom(load(model))
    settings = {name for node in copy.graph.node if node.op_type in ("Resize", "Upsample") for name in node.input[1:]}
    for tensor in tensors_in(copy.graph):
        values = onnx.numpy_helper.to_array(tensor)
        if len(np.unique(values)) < 2 or tensor.name in settings:
            continue
        # Equal Constant nodes are merged, so they must stay equal.
        generator = np.random.default_rng(zlib.crc32(values.tobytes()))
        if values.dtype.kind == "f":
            moved = values * generator.uniform(0.97, 1.03, values.shape)
        elif values.dtype in (np.int8, np.uint8) and values.ndim > 1:
            is_inner = (values > values.min()) & (values < values.max())
            moved = values + is_inner * generator.integers(-1, 2, values.shape)
        else:
            continue
        tensor.CopyFrom(onnx.numpy_helper.from_array(moved.astype(values.dtype), tensor.name))
    return copy

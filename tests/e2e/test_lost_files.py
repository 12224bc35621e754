"""No command writes over what it reads, or over expected outputs, and a signal leaves nothing behind."""

import json
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import INGOT, ingot, parse, random

X = random(2, 4)


@pytest.fixture
def folder(tmp_path):
    """A model with external data and a constant, custom operators, and data folders whose outputs are wrong."""
    model = parse(
        "g (float[2, 4] x, float[4] c) => (float[2, 4] y) { a = MatMul(x, w)  y = Add(a, c) }", w=random(4, 4)
    )
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data.npy", size_threshold=0)
    np.save(tmp_path / "c", random(4))
    np.save(tmp_path / "x", X)
    declaration = {"name": "Own", "function": "own", "header": "own.hpp", "inputs": ["T[n]"], "outputs": ["T[n]"]}
    (tmp_path / "ops.json").write_text(json.dumps({"operators": [declaration]}))
    (tmp_path / "own.hpp").write_text("// by hand\n")
    layouts = {"numbered": ("input_0", "output_0"), "named": ("x", "y"), "mixed": ("x", "output_0")}
    for name, stems in layouts.items():
        (tmp_path / name).mkdir()
        for stem in stems:
            np.save(tmp_path / name / stem, X)
    (tmp_path / "soft.npy").symlink_to("x.npy")
    (tmp_path / "hard.npy").hardlink_to(tmp_path / "x.npy")
    for name in ("source/net.cpp", "binary/program", "windows/program.exe", "letter/request"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("// by hand\n")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        *(f"compile --report {path}" for path in ("m.onnx", "m.data.npy", "c.npy", "ops.json", "own.hpp")),
        *(f"compile --depfile {path}" for path in ("new/../m.onnx", "numbered/output_0.npy")),
        *(f"run x.npy --evaluate -o {path}" for path in ("x.npy", "soft.npy", "hard.npy", "c.npy", "m.data.npy")),
        "run x=soft.npy --evaluate -o x.npy",
        "run x.npy --evaluate -o numbered",
        "run x.npy --evaluate -o numbered/output_0.npy",
        *(f"run x.npy --evaluate -o {path}" for path in ("mixed", "mixed/new/..", "mixed/output_0.npy", "named/y.npy")),
        "run --evaluate --data numbered -o numbered",
        "run --evaluate --data numbered -o numbered/input_0.npy",
        "run --evaluate --data named -o named",
        "run --evaluate --data named -o named/y.npy",
        *(f"run x.npy -o out --keep {path}" for path in ("source", "binary", "windows", "letter")),
    ],
)
def test_nothing_is_written_over(line, folder):
    before = contents(folder)
    command, *words = line.split()
    result = ingot(command, "m.onnx", *words, "--const", "c=c.npy", "--custom-ops", "ops.json", cwd=folder, status=2)
    assert "will not replace" in result.stderr or "in place of the expected output" in result.stderr
    assert contents(folder) == before


def test_results_of_an_earlier_run_are_replaced(folder):
    for constant in (1, 2):
        ingot("run", "m.onnx", "x.npy", f"c={constant}", "--evaluate", cwd=folder)
    np.testing.assert_allclose(np.load(folder / "output_0.npy"), X @ random(4, 4) + 2, rtol=1e-5)


@pytest.mark.parametrize("shape", [(), (3,), (2, 3)])
def test_only_the_results_of_run_are_replaced(shape, tmp_path):
    onnx.save(parse(f"g (float{list(shape) or ''} x) => (float[] y) {{ y = Neg(x) }}"), tmp_path / "m.onnx")
    result = tmp_path / "output_0.npy"
    for value in (1, 2):
        ingot("run", "m.onnx", f"x={value}", "--evaluate", cwd=tmp_path)
        np.testing.assert_array_equal(np.load(result, mmap_mode="r"), np.full(shape, -value, np.float32), strict=True)
    np.save(result, np.load(result))
    assert "output_0.npy" in ingot("run", "m.onnx", "x=3", "--evaluate", cwd=tmp_path, status=2).stderr
    assert (np.load(result) == -2).all()


def test_results_of_the_first_release_are_replaced(folder):
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (2,4,), }".ljust(117) + b"\n"
    (folder / "output_0.npy").write_bytes(b"\x93NUMPY\1\0\x76\0" + header + X.tobytes())
    ingot("run", "m.onnx", "x.npy", "c=0", "--evaluate", cwd=folder)
    np.testing.assert_allclose(np.load(folder / "output_0.npy"), X @ random(4, 4), rtol=1e-5)


def is_running(pid):
    """After SIGKILL it is for init to collect the children that have ended, and a container's may never do so."""
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("line", "number", "send"),
    [
        ("verify m.onnx", signal.SIGINT, os.killpg),
        ("verify m.onnx m.onnx --jobs 2", signal.SIGTERM, os.kill),
        ("run m.onnx x.npy c=1 -o out", signal.SIGHUP, os.kill),
        ("bench m.onnx", signal.SIGKILL, os.kill),
    ],
)
def test_a_signal_leaves_no_folder_and_no_child(line, number, send, folder):
    # Like a compiler's driver, this has a child of its own, and does not pass signals on.
    started, scratch = folder / "started", folder / "scratch"
    scratch.mkdir()
    compiler = shlex.join(
        ["sh", "-c", f'case "$*" in *-dM*) exit;; esac; sleep 100 & echo $$ $! >> {started}; wait', "-"]
    )
    process = subprocess.Popen(
        [INGOT, *line.split(), "--cxx", compiler],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(scratch), "XDG_CACHE_HOME": str(folder / "cache")},
        start_new_session=True,
        preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in (signal.SIGINT, signal.SIGHUP)],
    )
    wait_until(lambda: started.exists() and started.read_text())
    assert list(scratch.iterdir())
    send(process.pid, number)
    assert process.wait() == -number

    def is_clean():
        return not list(folder.rglob(".ingot-*")) and not any(map(is_running, started.read_text().split()))

    if number == signal.SIGKILL:
        wait_until(is_clean)
    assert is_clean()


def test_a_killed_worker_costs_one_case_and_leaves_nothing(folder):
    (folder / "bad.onnx").write_text("no model")
    (folder / "scratch").mkdir()
    compiler = shlex.join(["sh", "-c", "sleep 100 & echo $! >> started; kill -KILL $PPID", "-"])
    result = subprocess.run(
        [INGOT, "verify", "m.onnx", "bad.onnx", "--jobs", "1", "--json", "--cxx", compiler],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "scratch"), "XDG_CACHE_HOME": str(folder / "cache")},
        capture_output=True,
    )
    verdicts = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(each["case"], each["outcome"]) for each in verdicts] == [("m.onnx", "crashed"), ("bad.onnx", "refused")]
    assert "Killed" in verdicts[0]["message"]
    assert not list(folder.rglob(".ingot-*"))
    assert not any(map(is_running, (folder / "started").read_text().split()))


def test_a_child_that_was_there_before_is_left_alone(folder):
    line = 'sleep 100 > /dev/null 2>&1 & echo $! > started; exec "$0" verify m.onnx --evaluate --against evaluator'
    subprocess.run(["sh", "-c", line, INGOT], cwd=folder, check=True)
    pid = int((folder / "started").read_text())
    assert is_running(pid)
    os.kill(pid, signal.SIGTERM)


def test_a_kept_folder_can_be_used_again(folder):
    for constant in (1, 2):
        options = ("--const", f"c={constant}", "--keep", ".", "--cxxflags", "-O0 -DINGOT_SCALAR")
        ingot("run", "m.onnx", "x.npy", *options, cwd=folder)
    np.testing.assert_allclose(np.load(folder / "output_0.npy"), X @ random(4, 4) + 2, rtol=1e-5)

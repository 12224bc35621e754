"""The translator for Windows, from its wheel and under Wine, in a folder with a space and letters beyond ASCII."""

import json
import shutil
import zipfile

import numpy as np
import onnx
import pytest
from outside import ONLINE, copy_digits
from support import DIGITS, ROOT, execute, ingot, parse, random, shared_model

from tools.platforms import MINGW, WINE

pytestmark = [pytest.mark.full, pytest.mark.skipif(not shutil.which("wine"), reason="needs ./dev platforms")]


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel") / "Größe 模型"
    execute(ROOT / "dev", "wheel", "--windows", "-o", folder, env=ONLINE)
    [wheel] = folder.glob("ingot_onnx-*-py3-none-win_amd64.whl")
    zipfile.ZipFile(wheel).extractall(folder)
    return folder / "ingot" / "prefix"


@pytest.fixture
def exe(prefix):
    def call(*arguments, **options):
        return execute(*WINE, prefix / "bin" / "ingot.exe", *arguments, env=ONLINE | {"LC_ALL": "C.UTF-8"}, **options)

    return call


@pytest.fixture
def folder(tmp_path):
    return copy_digits(tmp_path / "my modèles 数字")


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_has_its_licences_and_finds_its_headers(exe, prefix):
    for name in ("ingot.txt", "onnx.txt", "protobuf.txt", "fmt/LICENSE"):
        assert (prefix / "share" / "ingot" / "licenses" / name).stat().st_size > 100
    assert exe("config", "--cflags").stdout == f'"-IZ:{prefix}/include"\n'


@pytest.mark.parametrize("options", [(), ("--c-api", "--standalone"), ("--weights", "file"), ("--package", "web")])
def test_it_writes_what_linux_does(exe, folder, options):
    exe("compile", windows_path(folder / "digits.onnx"), "-o", windows_path(folder / "from é"), *options)
    ingot("compile", folder / "digits.onnx", "-o", folder / "from Linux", *options)
    assert files_of(folder / "from é") == files_of(folder / "from Linux")


def test_the_code_builds_and_runs(exe, folder):
    exe("compile", "digits.onnx", "-o", "généré", "--standalone", cwd=folder)
    execute(MINGW, "-std=c++17", "-O2", "-static", "-Igénéré", "main.cpp", "-o", "digits.exe", cwd=folder)
    output = execute(*WINE, "digits.exe", cwd=folder, input=(DIGITS / "samples.txt").read_text()).stdout
    assert "10 of 10 digits match" in output


def test_external_data_and_quantising(exe, folder):
    model = parse("g (float[1, 64] x) => (float[1, 64] y) { y = MatMul(x, w) }", w=random(64, 64))
    onnx.save(model, folder / "réseau.onnx", save_as_external_data=True, location="poids é.data")
    exe("quantize", "réseau.onnx", "--weights-only", "int8", "-o", "petit é.onnx", cwd=folder)
    assert json.loads(exe("inspect", "petit é.onnx", "--json", cwd=folder).stdout)["weight_bytes"] < 2 * 64 * 64
    np.save(folder / "input_0.npy", np.eye(1, 64, dtype=np.float32))
    exe("run", "réseau.onnx", "--data", ".", "-o", "résultats", "--evaluate", cwd=folder)
    np.testing.assert_array_equal(np.load(folder / "résultats" / "output_0.npy"), random(64, 64)[:1])


def test_workers_verify_public_models(exe):
    cases = [windows_path(shared_model(name)) for name in ("mnist_cntk", "micro_kws_qdq", "tiny_bert", "silero_vad")]
    assert "4 of 4 cases pass" in exe("verify", "--evaluate", "--jobs", "2", *cases).stdout


def test_errors_name_the_file_and_nothing_is_lost(exe, folder):
    assert "não há.onnx" in exe("inspect", "não há.onnx", cwd=folder, status=2).stderr
    before = files_of(folder)
    assert "will not replace" in exe("compile", "digits.onnx", "--report", "DIGITS.ONNX", cwd=folder, status=2).stderr
    assert files_of(folder) == before

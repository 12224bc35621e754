"""The archive and the wheel, made from the build that is there."""

import sys
import tarfile

import pytest
from manual import blocks_of
from outside import (
    BUILD,
    ONLINE,
    PLAIN,
    TOOLS,
    assert_classifies_digits,
    assert_self_contained,
    configure,
    copy_digits,
    make,
    plainly,
    translate_and_run_digits,
    write_project,
)
from support import ROOT, execute


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    execute(TOOLS / "cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    [packed] = folder.glob("ingot-*.tar.gz")
    with tarfile.open(packed) as contents:
        contents.extractall(folder / "unpacked", filter="data")
    [prefix] = (folder / "unpacked").iterdir()
    return prefix.rename(folder / "moved here é")


def test_archive_translates_digits(archive, tmp_path):
    assert_self_contained(archive)
    (tmp_path / "ingot").symlink_to(archive / "bin" / "ingot")
    translate_and_run_digits(tmp_path / "ingot", tmp_path / "digits")


def test_archive_has_licences_and_no_path_of_the_checkout(archive):
    licences = archive / "share" / "ingot" / "licenses"
    for name in ("ingot.txt", "translator.txt", "libonnx/LICENSE", "libprotobuf/LICENSE"):
        assert (licences / name).stat().st_size > 100
    plainly("grep", "--recursive", "--fixed-strings", ROOT, archive / "share", archive / "include", status=1)


def test_archive_serves_pkg_config(archive):
    search = PLAIN | {"PKG_CONFIG_PATH": str(archive / "share" / "pkgconfig")}
    line = 'eval "c++ -std=c++17 $(pkg-config --cflags ingot) -xc++ -M -" > /dev/null'
    execute("sh", "-c", line, env=search, input='#include "ingot/kernels/map.hpp"')


def test_archive_serves_the_project_of_the_manual(archive, tmp_path):
    project = copy_digits(tmp_path / "project")
    (project / "CMakeLists.txt").write_text(blocks_of(ROOT / "docs" / "cmake.md", "cmake")[0].code)
    configure(project, f"-DCMAKE_PREFIX_PATH={archive}")
    make(project)
    assert_classifies_digits(project / "build" / "app")


def check_installed_package(requirement, tmp_path):
    execute(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    execute(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement, env=ONLINE)
    [prefix] = (tmp_path / "venv" / "lib").glob("python*/site-packages/ingot/prefix")
    assert_self_contained(prefix)
    assert (prefix.parent / "py.typed").exists()

    command = tmp_path / "venv" / "bin" / "ingot"
    translate_and_run_digits(command, tmp_path / "digits")
    project = write_project(tmp_path / "project", "find_package(ingot 0.1 REQUIRED)", "NONE")
    configure(project, "-Dingot_DIR=" + plainly(command, "config", "--cmake-dir").stdout.strip())
    script = """if True:
        import ingot, numpy
        label, *pixels = numpy.loadtxt("samples.txt")[3]
        [scores] = ingot.compile("digits.onnx", cxxflags=["-DINGOT_SCALAR"])(numpy.reshape(pixels, (1, 64)))
        assert scores.argmax() == label"""
    plainly(python, "-c", script, cwd=tmp_path / "digits")


def test_wheel(tmp_path):
    execute(ROOT / "dev", "wheel", "-o", tmp_path, env=ONLINE)
    [wheel] = tmp_path.glob("ingot_onnx-*-py3-none-manylinux_*.whl")
    tag = wheel.stem.rpartition("-")[2]
    verdict = " ".join(execute(sys.executable, "-m", "auditwheel", "show", wheel).stdout.split())
    assert f'is consistent with the following platform tag: "{tag}"' in verdict
    check_installed_package(wheel, tmp_path)

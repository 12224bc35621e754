"""The graph API from an installation, as examples/pipeline uses it."""

import shutil

import pytest
from outside import BUILD, TOOLS, configure, copy_digits, make, plainly
from support import ROOT, execute


@pytest.mark.full
def test_the_pipeline_example_builds_against_an_installation(tmp_path):
    prefix, project = tmp_path / "prefix", tmp_path / "pipeline"
    shutil.copytree(ROOT / "examples" / "pipeline", project)
    copy_digits(tmp_path / "digits")
    install = [TOOLS / "cmake", "--install", BUILD, "--prefix", prefix]
    search = f"-DCMAKE_PREFIX_PATH={prefix};{TOOLS.parent}"

    execute(*install)
    assert "--component graph" in " ".join(configure(project, search, status=1).stderr.split())
    execute(*install, "--component", "graph")
    configure(project, search)
    assert "map\nmatmul\n" in make(project, "--parallel", "1")
    assert plainly(project / "build" / "read_digit").stdout.startswith("a 0,")

"""Generated code builds without warnings, and matches, in each standard of C++ with old and new compilers."""

import pytest
import quantized_models
from support import ROOT, case, verify, write_case
from test_generated_code import STRICT, many_kernels

from tools.environment import install_libraries
from tools.project import ENVIRONMENT

NEWER = ENVIRONMENT / "newer-compilers"
COMPILERS = {
    "g++": "g++",
    "clang++": "clang++",
    "g++-15": NEWER / "bin" / "g++",
    "clang++-22": NEWER / "bin" / "clang++",
}


@pytest.mark.full
@pytest.mark.parametrize("standard", ["17", "20", "2b"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_standard(compiler, standard, tmp_path):
    install_libraries(NEWER, ROOT / "tests" / "e2e" / "newer-compilers.yml")
    folders = [tmp_path / "float", tmp_path / "quantized"]
    write_case(case(many_kernels()), folders[0])
    write_case(case(quantized_models.network(), atol=1), folders[1])
    flags = " ".join([f"-std=c++{standard}", "-O2", "-march=native", *STRICT])
    for verdict in verify(folders, "--cxx", COMPILERS[compiler], "--cxxflags", flags):
        assert verdict["outcome"] == "pass", verdict["message"]

"""The code in the README and docs/ works. manual.py says how to mark a block."""

import os
import re
import shlex
import sys

import pytest
from manual import blocks_of
from outside import copy_digits
from support import DIGITS, INGOT, ROOT, cflags, execute, ingot

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
AT_FILE_SCOPE = re.compile(
    r"^(?!(if|for|while|switch|else|do)\b)\w[^=;\[(]*\(.*\) *(\{.*|\n)$|^(namespace|template)\b", re.M
)
STANDARD_HEADERS = {
    "c": "stdio.h stdlib.h stdint.h string.h",
    "cpp": "algorithm array cstdint cstdio memory string vector",
}
USER = os.environ | {"INGOT": str(INGOT), "PYTHONPATH": str(ROOT / "python")}
USER["PATH"] = f"{INGOT.parent}:{USER['PATH']}"


def compiled_blocks(page, language):
    return [block for block in blocks_of(page, language) if not block.marked("not compiled")]


def generate_models(blocks, folder):
    models = {"digits": []} | {
        name: flags for block in blocks for name, *flags in map(shlex.split, block.marked("model"))
    }
    for name, flags in models.items():
        file = DIGITS / "digits.onnx" if name == "digits" else ROOT / "tests" / "docs" / f"{name}.onnxtxt"
        ingot("compile", file, "-o", folder, "--name", name, "--c-api", *flags, cwd=ROOT / "tests" / "docs")
    return models


def one_source(page, language, blocks, models):
    """Each block in a scope of its own, with errors reported at its lines in the page."""
    includes = [f"#include <{header}>" for header in STANDARD_HEADERS[language].split()]
    includes += [f'#include "{name}.{"h" if language == "c" else "hpp"}"' for name in models]
    bodies = []
    for block in blocks:
        includes += re.findall(r"^#include.*", block.code, re.M)
        code = re.sub(r"^#include.*", "", block.code, flags=re.M).replace("int main(", f"int main_{block.line}(")
        given, code = "\n".join(block.marked("given")), f'\n#line {block.line} "{page}"\n{code}'
        if not AT_FILE_SCOPE.search(block.code):
            result = "int" if language == "c" else "decltype(auto)"
            bodies.append(f"{result} block_{block.line}() {{\n{given}\n{{{code}}}\n}}")
        else:
            bodies.append(given + code)
    return "\n".join(includes + bodies)


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.stem}-{language}")
        for page in PAGES
        for language in ("c", "cpp")
        if compiled_blocks(page, language)
    ],
)
def test_c_and_cpp_compile(page, language, tmp_path):
    blocks = compiled_blocks(page, language)
    source = tmp_path / f"page.{language}"
    source.write_text(one_source(page, language, blocks, generate_models(blocks, tmp_path)))
    compiler = ["cc", "-std=c11", "-Werror"] if language == "c" else ["c++", "-std=c++20", "-Wno-return-type"]
    libraries = ["-idirafter", ROOT / ".env" / "include", "-idirafter", ROOT / "tests" / "docs"]
    libraries += ["-idirafter", ROOT / "graph" / "include"]
    execute(*compiler, "-fsyntax-only", "-DINGOT_SCALAR", *cflags(), *libraries, source)


def test_the_kernel_page_prints_what_it_says(tmp_path):
    page = ROOT / "docs" / "kernels.md"
    (tmp_path / "main.cpp").write_text(blocks_of(page, "cpp")[0].code)
    execute("c++", "-std=c++17", "-Wall", "-Werror", *cflags(), "main.cpp", cwd=tmp_path)
    assert execute(tmp_path / "a.out").stdout == blocks_of(page, "text")[0].code


def test_the_python_page_runs(tmp_path):
    blocks = [block for block in blocks_of(ROOT / "docs" / "python.md", "python") if not block.marked("not run")]
    folder = copy_digits(tmp_path / "digits")
    execute(sys.executable, "-c", "\n".join(block.code for block in blocks), cwd=folder, env=USER)
    assert (folder / "generated" / "digits.hpp").exists()


def follow_exporting_page(library, python, folder):
    """Does what the page's section for a library says, in order. Gives what each step printed."""
    page = ROOT / "docs" / "exporting.md"
    text = page.read_text().splitlines()
    start = text.index(f"## {library}")
    end = next(line for line in range(start + 1, len(text)) if text[line].startswith("## "))
    printed = []
    for block in blocks_of(page, "python", "cpp", "sh"):
        if not start < block.line < end or block.marked("not run"):
            continue
        if block.language == "cpp":
            (folder / "main.cpp").write_text(block.code)
        else:
            interpreter = [python] if block.language == "python" else ["sh", "-e"]
            printed.append(execute(*interpreter, "-c", block.code, cwd=folder, env=USER).stdout)
    return printed


def test_from_scikit_learn(tmp_path):
    assert "pass" in follow_exporting_page("scikit-learn", sys.executable, tmp_path)[-1]


@pytest.mark.full
@pytest.mark.skipif(
    "INGOT_TORCH_PYTHON" not in os.environ, reason="set INGOT_TORCH_PYTHON to a Python with torch and onnxscript"
)
def test_from_pytorch_to_a_program(tmp_path):
    from_python, *_, from_cpp = follow_exporting_page("PyTorch", os.environ["INGOT_TORCH_PYTHON"], tmp_path)
    expected = [float(word) for word in from_python.splitlines()[-1].split()]
    assert [float(word) for word in from_cpp.split()] == pytest.approx(expected, abs=1e-5)

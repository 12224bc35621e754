"""ingot_add_model in users' projects. The models are scalar builds, which compile fastest."""

import shutil

import numpy as np
import onnx
import pytest
from outside import BUILD, configure, copy_digits, make, plainly, write_project
from support import INGOT, ROOT, parse

PACKAGE = f"-DCMAKE_PREFIX_PATH={BUILD}"
MAIN = r"""
#include <stdio.h>
#include "scale.h"
int main(void) {
  static _Alignas(SCALE_WORKSPACE_ALIGN) char workspace[SCALE_WORKSPACE_BYTES + 1];
  float x[SCALE_X_COUNT] = {1, 1}, y[SCALE_Y_COUNT];
  return scale_run(workspace, x, y) || printf("%g", y[1]) < 0;
}
"""
TARGETS = """
ingot_add_model(scale MODEL "my models/m.onnx" C_API DIM n=1 CONST offset=offset.npy INSTRUCTION_SET scalar)
add_executable(app main.c)
target_link_libraries(app PRIVATE scale)
"""


def scale_project(folder, opening, targets=TARGETS):
    """y = x * 2 + 10, with the 2 in external data and the 10 in a file for --const."""
    write_project(folder, opening + targets, "C CXX")
    (folder / "main.c").write_text(MAIN)
    text = "g (float[n, 2] x, float[2] offset) => (float[n, 2] y) { p = Mul(x, w) y = Add(p, offset) }"
    (folder / "my models").mkdir()
    model = parse(text, w=np.float32([1, 2]))
    onnx.save(
        model, folder / "my models" / "m.onnx", save_as_external_data=True, location="m #1.data", size_threshold=0
    )
    np.save(folder / "offset.npy", np.float32([0, 10]))
    return folder


def result(project):
    make(project)
    return plainly(project / "build" / "app").stdout


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_translates_again_when_any_file_changes_and_only_then(tmp_path, generator):
    project = scale_project(tmp_path / "a project", "find_package(ingot REQUIRED)")
    configure(project, PACKAGE, generator=generator)
    assert result(project) == "12"
    assert "Translating" not in make(project)

    np.float32([1, 3]).tofile(project / "my models" / "m #1.data")
    assert result(project) == "13"
    np.save(project / "offset.npy", np.float32([0, 20]))
    assert result(project) == "23"

    (project / "my models" / "m.onnx").touch()
    log = make(project)
    assert "Translating" in log and "Building" not in log
    assert "Translating" not in make(project)


@pytest.mark.parametrize("options", ["", "C_API"])
def test_binary_weights_under_a_distributions_flags(tmp_path, options):
    project = tmp_path / "a project"
    write_project(
        project,
        f"""find_package(ingot REQUIRED)
        ingot_add_model(table MODEL m.onnx {options} INSTRUCTION_SET scalar)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE table)
        """,
        "CXX",
    )
    header, call = ("table.h", "table_run") if options else ("table.hpp", "table::run")
    (project / "main.cpp").write_text(f"""#include <stdio.h>
        #include "{header}"
        alignas(64) char workspace[64];
        int64_t i[] = {{-1}};
        float y[1];
        int main() {{ return int({call}(workspace, i, y)) || printf("%.0f", y[0]) < 0; }}""")
    model = parse("g (int64[1] i) => (float[1] y) { y = Gather(w, i) }", w=np.arange(9_000_000, dtype=np.float32))
    onnx.save(model, project / "m.onnx")
    configure(project, PACKAGE, f"-DCMAKE_CXX_FLAGS=-flto -ffile-prefix-map={tmp_path}=.")
    assert result(project) == "8999999"


@pytest.mark.parametrize(
    ("keywords", "is_optimized"),
    [("", True), ("DEBUGGABLE", False), pytest.param("C_API", True, marks=pytest.mark.full)],
)
def test_a_debug_build_optimises_the_layers(tmp_path, keywords, is_optimized):
    source = "main.c" if keywords == "C_API" else "main.cpp"
    body = f"""find_package(ingot REQUIRED)
        ingot_add_model(digits MODEL digits.onnx INSTRUCTION_SET scalar {keywords})
        add_executable(app {source})
        target_link_libraries(app PRIVATE digits)"""
    project = write_project(copy_digits(tmp_path / "project"), body, "C CXX")
    configure(project, PACKAGE, "-DCMAKE_BUILD_TYPE=Debug")
    make(project)
    output = plainly(project / "build" / "app", input=(project / "samples.txt").read_text()).stdout
    assert ("label 7, classified as 7" if keywords == "C_API" else "10 of 10 digits match") in output
    # Only a build without optimisation leaves so small a function standing.
    assert ("simd::fma" in plainly("nm", "--demangle", project / "build" / "app").stdout) != is_optimized


def test_add_subdirectory_with_a_translator_at_hand(tmp_path):
    project = scale_project(tmp_path, f'add_subdirectory("{ROOT}" ingot)')
    configure(project, f"-DINGOT_TRANSLATOR={INGOT}")
    assert result(project) == "12"


def test_the_runtime_installs_alone_and_uses_a_translator_from_elsewhere(tmp_path):
    configure(
        ROOT, "-B", tmp_path / "build", f"-DCMAKE_INSTALL_PREFIX={tmp_path}/runtime", "-DINGOT_BUILD_TRANSLATOR=OFF"
    )
    make(tmp_path, "--target", "install")
    assert sorted(folder.name for folder in (tmp_path / "runtime").iterdir()) == ["include", "share"]

    project = scale_project(tmp_path / "project", "find_package(ingot REQUIRED)")
    assert "set INGOT_TRANSLATOR" in configure(project, f"-DCMAKE_PREFIX_PATH={tmp_path}/runtime", status=1).stderr
    configure(project, f"-DINGOT_TRANSLATOR={INGOT}")
    assert result(project) == "12"


@pytest.mark.skipif(not shutil.which("aarch64-linux-gnu-g++"), reason="needs g++-aarch64-linux-gnu")
def test_cross_compiling_runs_the_translator_of_the_host(tmp_path):
    project = scale_project(tmp_path, "find_package(ingot REQUIRED)")
    (project / "arm.cmake").write_text("""
        set(CMAKE_SYSTEM_NAME Linux)
        set(CMAKE_SYSTEM_PROCESSOR aarch64)
        set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
        set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
        set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
        set(CMAKE_FIND_ROOT_PATH /usr/aarch64-linux-gnu)
        set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)""")
    configure(project, "--toolchain", project / "arm.cmake", f"-Dingot_DIR={BUILD}/share/ingot/cmake")
    make(project)
    assert plainly("qemu-aarch64", project / "build" / "app").stdout == "12"


@pytest.mark.parametrize("more", ["WEIGHTS source", pytest.param("PORTABLE", marks=pytest.mark.full)])
def test_options_that_add_source_files(tmp_path, more):
    project = scale_project(tmp_path, "find_package(ingot REQUIRED)", TARGETS.replace("C_API", f"C_API {more}"))
    configure(project, PACKAGE)
    assert result(project) == "12"


@pytest.mark.parametrize("strip", ["", "STRIP"])
def test_a_weight_file_is_a_property_of_the_target(tmp_path, strip):
    targets = f"""
        ingot_add_model(my-model NAME scale MODEL "my models/m.onnx" WEIGHTS file {strip})
        add_custom_target(ship ALL ${{CMAKE_COMMAND}} -E copy $<TARGET_PROPERTY:my-model,INGOT_WEIGHT_FILE> shipped)
        add_dependencies(ship my-model)"""
    configure(scale_project(tmp_path, "find_package(ingot REQUIRED)", targets), PACKAGE)
    make(tmp_path)
    shipped = (tmp_path / "build" / "shipped").read_bytes()
    assert shipped.startswith(b"INGOTWTS")
    assert (b"INGOTSRC" in shipped) == (not strip)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("m.onnx", "unknown arguments: m.onnx"),
        ("C_API", "give the .onnx or .tflite file with MODEL"),
        ("MODEL m.onnx DIM", "no value follows DIM"),
        ("MODEL m.onnx", "add CXX to the project's LANGUAGES"),
    ],
)
def test_mistakes_are_explained(tmp_path, arguments, message):
    write_project(tmp_path, f"find_package(ingot REQUIRED)\ningot_add_model(m {arguments})", "NONE")
    assert message in " ".join(configure(tmp_path, PACKAGE, status=1).stderr.split())

"""What --package writes, and generated code under the toolchains of firmware."""

import json
import subprocess

import pytest
from quantized_models import network
from support import cflags, execute, ingot, saved, shared_model, translate, verify
from test_firmware import SIZE, arm, needs

M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
NEWLIB = ["--specs=nano.specs", "--specs=nosys.specs"]

ARDUINO_CORE = """#pragma once
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define abs(x) ((x) > 0 ? (x) : -(x))
#define round(x) ((long)((x) + 0.5))
struct Port { void begin(long) {} void println(int) {} };
extern Port Serial;
inline void delay(long) {}
void setup();
void loop();
"""
ARDUINO_PLATFORM = """name=Cortex-M4
version=1.0.0
cpu={cpu}
recipe.c.o.pattern=arm-none-eabi-gcc {{cpu}} -c -Os {{includes}} "{{source_file}}" -o "{{object_file}}"
recipe.cpp.o.pattern=arm-none-eabi-g++ {{cpu}} -c -Os -std=gnu++17 -Wall -Wextra -Werror -fno-exceptions -fno-rtti \
{{includes}} "{{source_file}}" -o "{{object_file}}"
recipe.preproc.macros=arm-none-eabi-g++ {{cpu}} -w -x c++ -E -CC -std=gnu++17 {{includes}} "{{source_file}}" \
-o "{{preprocessed_file_path}}"
recipe.ar.pattern=arm-none-eabi-ar rcs "{{archive_file_path}}" "{{object_file}}"
recipe.c.combine.pattern=arm-none-eabi-gcc {{cpu}} {{object_files}} "{{build.path}}/{{archive_file}}" -lm \
-o "{{build.path}}/image.elf"
"""

# Stand-ins for the CMake functions of the two platforms, whose own builds need a whole SDK.
ZEPHYR = """
macro(zephyr_library)
  add_library(model STATIC)
endmacro()
macro(zephyr_include_directories)
  target_include_directories(model PUBLIC ${ARGN})
endmacro()
macro(zephyr_library_sources)
  target_sources(model PRIVATE ${ARGN})
endmacro()
macro(zephyr_library_compile_options)
  target_compile_options(model PRIVATE ${ARGN})
endmacro()
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -std=c++11 -Os -nostdinc++ -fno-exceptions -fno-rtti")
set(CONFIG_NET_MODEL y)
add_subdirectory(net/zephyr)
add_executable(image net/samples/basic/src/main.c)
"""
ESP_IDF = """
macro(idf_component_register)
  cmake_parse_arguments(arg "" "" "SRCS;INCLUDE_DIRS" ${ARGN})
  set(COMPONENT_LIB model)
  add_library(model STATIC ${arg_SRCS})
  target_include_directories(model PUBLIC ${arg_INCLUDE_DIRS})
endmacro()
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -std=gnu++2b -Og -fno-exceptions -fno-rtti")
add_subdirectory(net)
add_executable(image net/examples/basic/main/main.c)
target_link_options(image PRIVATE -Wl,--defsym=main=app_main)
"""


def write_tree(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(contents)


@needs("arduino-builder", "arm-none-eabi-gcc")
def test_arduino_builds_the_example(tmp_path):
    library = tmp_path / "libraries" / "net"
    translate(network, library, "--package", "arduino")
    assert json.loads((library / "library.json").read_text())["name"] == "net"
    core = {
        "boards.txt": "m4.name=M4\nm4.build.core=core\nm4.build.board=M4\n",
        "platform.txt": ARDUINO_PLATFORM.format(cpu=" ".join(M4 + NEWLIB)),
        "cores/core/Arduino.h": ARDUINO_CORE,
        "cores/core/main.cpp": '#include "Arduino.h"\nPort Serial;\nint main() { setup(); loop(); }\n',
    }
    write_tree(tmp_path / "hardware" / "test" / "arm", core)
    (tmp_path / "build").mkdir()
    execute(
        *("arduino-builder", "-hardware", "/usr/share/arduino-builder", "-hardware", tmp_path / "hardware"),
        *("-tools", "/usr/bin", "-libraries", library.parent, "-fqbn", "test:arm:m4"),
        *("-build-path", tmp_path / "build", library / "examples" / "net_example" / "net_example.ino"),
    )
    assert "net_run" in execute("arm-none-eabi-nm", tmp_path / "build" / "image.elf").stdout


@needs("arm-none-eabi-gcc", "riscv64-unknown-elf-gcc")
@pytest.mark.parametrize(
    ("platform", "functions", "prefix", "flags"),
    [
        ("zephyr", ZEPHYR, "arm-none-eabi", M4 + NEWLIB),
        (
            "esp-idf",
            ESP_IDF,
            "riscv64-unknown-elf",
            ["-march=rv32imac", "-mabi=ilp32", "--specs=picolibc.specs", "--oslib=semihost"],
        ),
    ],
    ids=["zephyr", "esp-idf"],
)
def test_cmake_builds_the_example(platform, functions, prefix, flags, tmp_path):
    translate(network, tmp_path / "net", "--package", platform)
    project = (
        f"cmake_minimum_required(VERSION 3.20)\nproject(image C CXX)\n{functions}target_link_libraries(image model m)\n"
    )
    (tmp_path / "CMakeLists.txt").write_text(project)
    settings = {"SYSTEM_NAME": "Generic", "TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY"}
    for language in ("C", "CXX"):
        settings[f"{language}_COMPILER"] = f"{prefix}-gcc"
        settings[f"{language}_FLAGS"] = " ".join([*flags, "-Wall", "-Wextra", "-Werror"])
    execute(
        "cmake",
        "-S",
        tmp_path,
        "-B",
        tmp_path / "build",
        *(f"-DCMAKE_{key}={value}" for key, value in settings.items()),
    )
    execute("cmake", "--build", tmp_path / "build")
    assert "net_run" in execute(f"{prefix}-nm", tmp_path / "build" / "image").stdout


def test_a_package_has_only_what_a_microcontroller_uses(tmp_path):
    for _ in range(2):
        translate(network, tmp_path, "--package", "zephyr")
    names = [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.hpp")]
    assert not [name for name in names if "x86/floats" in name or "thread_pool" in name]
    execute("c++", "-std=c++17", "-march=native", "-fsyntax-only", tmp_path / "src" / "net.cpp")


def test_a_package_leaves_a_project_s_own_files_alone(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("project(mine)\n")
    with saved(network) as (path, _):
        assert "a folder of its own" in ingot("compile", path, "--package", "esp-idf", "-o", tmp_path, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["CMakeLists.txt"]


def test_the_summary_suits_firmware(tmp_path):
    summary = translate(network, tmp_path, "--c-api", *SIZE).stdout
    assert "net_run(" in summary
    assert "arm-none-eabi-g++" in summary
    assert "-march=native" not in summary


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_an_old_standard_gets_one_error(compiler, tmp_path):
    translate(network, tmp_path, "--c-api", *SIZE)
    command = [compiler, "-std=gnu++14", "-fsyntax-only", *cflags(), tmp_path / "net.cpp"]
    (error,) = [
        line for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines() if "error:" in line
    ]
    assert "-std=gnu++17" in error


@arm
def test_code_for_speed_names_the_option_on_a_cortex_m(tmp_path):
    for flags, is_advised in (((), True), (SIZE, False)):
        translate(network, tmp_path, "--c-api", *flags)
        result = execute(
            "arm-none-eabi-g++", *M4, "-std=c++17", "-Werror", "-fsyntax-only", *cflags(), tmp_path / "net.cpp"
        )
        assert ("--optimize size" in result.stderr) == is_advised


# clang compiles, with GCC's C library, and GCC links.
CLANG = """#!/bin/bash
for word; do
  case $word in
    *.cpp) source=$word; linking+=("$word.o") ;;
    -[mfOI]* | -std=*) compiling+=("$word"); linking+=("$word") ;;
    *) linking+=("$word") ;;
  esac
done
headers=$(dirname "$(arm-none-eabi-gcc -print-file-name=libc.a)")/../include
clang++ --target=arm-none-eabi -fshort-enums -isystem "$headers" "${compiling[@]}" -c "$source" -o "$source.o" &&
  arm-none-eabi-gcc "${linking[@]}"
"""


@arm
@pytest.mark.full
@pytest.mark.parametrize("board", ["cortex-m4", "cortex-m55"])
def test_every_toolchain_gets_the_fast_kernels(board, tmp_path):
    (tmp_path / "clang").write_text(CLANG)
    counts = []
    for compiler in ("arm-none-eabi-gcc", f"bash {tmp_path / 'clang'}"):
        for flags in ("-O2 -munaligned-access", "-O2 -mno-unaligned-access"):
            options = ("--board", board, "--cxx", compiler, "--cxxflags", flags)
            (verdict,) = verify([shared_model("mlperf_kws_dscnn_int8")], *SIZE, *options)
            assert verdict["outcome"] == "pass", verdict["message"]
            counts.append(verdict["instructions"])
    assert max(counts) < 1.15 * min(counts)

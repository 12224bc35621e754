"""Builds the translator for Windows, with MinGW."""

import hashlib
import io
import itertools
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

from tools.debian import install_tools
from tools.environment import ROOT, install_libraries
from tools.platforms import NEWER_MINGW, newer_mingw
from tools.project import BUILD, ENVIRONMENT, JOBS, TOOLS, run

LIBRARIES = ENVIRONMENT / "windows"
FOLDER = BUILD / "windows"
CMAKE_OPTIONS = [
    *("-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={TOOLS / 'ninja'}", "--log-level=WARNING"),
    *(
        "-DCMAKE_SYSTEM_NAME=Windows",
        "-DCMAKE_SYSTEM_PROCESSOR=AMD64",
        f"-DCMAKE_PREFIX_PATH={LIBRARIES};{ENVIRONMENT}",
    ),
    *(
        f"-DCMAKE_{language}_COMPILER={NEWER_MINGW}/bin/x86_64-w64-mingw32-{program}"
        for language, program in (("C", "gcc"), ("CXX", "g++"), ("RC", "windres"))
    ),
    # Units with many templates have more sections than the ordinary object format counts.
    "-DCMAKE_CXX_FLAGS=-Wa,-mbig-obj",
]
PROTOC = "/usr/bin/protoc"
ONNX = "onnx==1.22.0"
# Paths on a Debian mirror, with their SHA-256. That protobuf is the one of Debian's protoc.
PROTOBUF = (
    "pool/main/p/protobuf/protobuf_3.21.12.orig.tar.gz",
    "930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53",
)
REPROC = (
    "pool/main/r/reproc/reproc_14.2.5.orig.tar.gz",
    "69467be0cfc80734b821c54ada263c8f1439f964314063f76b7cf256c3dc7ee8",
)
# Debian has no package of miniz 3, but this source carries its two files.
MINIZ = (
    "pool/main/w/woof-doom/woof-doom_15.2.0+dfsg.orig.tar.xz",
    "005bbe1c695dfa96368d171d7d8c138dd1a643337bfeb0d5cb5eec2b909c96b2",
)
MINIZ_PROJECT = """cmake_minimum_required(VERSION 3.25)
project(miniz C)
add_library(miniz STATIC miniz.c)
install(TARGETS miniz EXPORT minizConfig INCLUDES DESTINATION include)
install(EXPORT minizConfig NAMESPACE miniz:: DESTINATION lib/cmake/miniz)
install(FILES miniz.h DESTINATION include/miniz)
"""
# Only MSVC takes INVALID_HANDLE_VALUE, which no guarded handle has, as a template argument. Only Windows ignores case.
ONNX_REPAIRS = [("<INVALID_HANDLE_VALUE,", "<HANDLE{},"), ("<Windows.h>", "<windows.h>")]


def debian_source(path: str, digest: str) -> bytes:
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirror = subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()[0]
    with urllib.request.urlopen(mirror + path) as response:
        archive: bytes = response.read()
    if hashlib.sha256(archive).hexdigest() != digest:
        raise SystemExit(f"dev: {path} does not have the expected checksum")
    return archive


def python_source(requirement: str) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        options = ("--quiet", "--no-deps", "--no-binary", requirement.partition("=")[0], "--dest", scratch)
        run(TOOLS / "python", "-m", "pip", "download", *options, requirement)
        return next(Path(scratch).iterdir()).read_bytes()


def build_library(name: str, archive: bytes, *options: str) -> None:
    print(f"Building {name} for Windows", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(scratch, filter="data")
        source = next(Path(scratch).iterdir())
        if name == "miniz":
            source = source / "third-party" / "miniz"
            (source / "CMakeLists.txt").write_text(MINIZ_PROJECT)
        for file, (old, new) in itertools.product(source.glob("onnx/**/*.[hc]*"), ONNX_REPAIRS):
            file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
        flags = [f"-DCMAKE_{language}_FLAGS_RELEASE=-O1 -DNDEBUG" for language in ("C", "CXX")]
        settings = ("-DCMAKE_BUILD_TYPE=Release", *flags, "-DCMAKE_POLICY_VERSION_MINIMUM=3.10", *options)
        run(TOOLS / "cmake", "-S", source, "-B", source / "out", *CMAKE_OPTIONS, "--no-warn-unused-cli", *settings)
        run(TOOLS / "cmake", "--build", source / "out", "--parallel", str(JOBS))
        run(TOOLS / "cmake", "--install", source / "out", "--prefix", LIBRARIES)
        (LIBRARIES / "licenses").mkdir(exist_ok=True)
        shutil.copyfile(source / "LICENSE", LIBRARIES / "licenses" / f"{name}.txt")


def build_libraries() -> None:
    """conda-forge's C++ libraries for Windows are built with MSVC, whose objects MinGW cannot link."""
    install_tools({PROTOC: ["protobuf-compiler"]})
    newer_mingw()
    install_libraries(ENVIRONMENT)
    built = {path.stem for path in LIBRARIES.glob("licenses/*")}
    if "reproc" not in built:
        build_library("reproc", debian_source(*REPROC), "-DREPROC++=ON")
    if "miniz" not in built:
        build_library("miniz", debian_source(*MINIZ))
    if "protobuf" not in built:
        without = (f"-Dprotobuf_{part}=OFF" for part in ("BUILD_TESTS", "BUILD_PROTOC_BINARIES", "WITH_ZLIB"))
        build_library("protobuf", debian_source(*PROTOBUF), *without)
    if "onnx" not in built:
        protobuf = (f"-DProtobuf_LIBRARY={LIBRARIES}/lib/libprotobuf.a", f"-DProtobuf_INCLUDE_DIR={LIBRARIES}/include")
        build_library(
            "onnx",
            python_source(ONNX),
            *protobuf,
            f"-DProtobuf_PROTOC_EXECUTABLE={PROTOC}",
            "-DONNX_ML=ON",
            "-DONNX_USE_UNITY_BUILD=ON",
        )


def collect_licenses() -> None:
    """Adds those of the libraries that come as headers, and of the compiler's runtime."""
    packages = {
        ENVIRONMENT: "cli11 flatbuffers fmt nlohmann_json",
        NEWER_MINGW: "gcc_impl_win-64 *-crt-git *-winpthreads-git",
    }
    for prefix, name in ((prefix, name) for prefix, names in packages.items() for name in names.split()):
        record = json.loads(next(prefix.glob(f"conda-meta/{name}-[0-9]*.json")).read_text())
        [texts] = Path(record["extracted_package_dir"]).glob("*/licenses")
        shutil.copytree(texts, LIBRARIES / "licenses" / record["name"], dirs_exist_ok=True)


def build_translator() -> Path:
    """Gives the program, in a folder that is laid out like an installation."""
    build_libraries()
    if not (FOLDER / "build.ninja").exists():
        collect_licenses()
        switches = ("-DINGOT_FETCH_LIBRARIES=OFF", "-DINGOT_BUILD_TESTS=OFF", "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON")
        licenses = f"-DINGOT_LICENSES={LIBRARIES / 'licenses'}"
        run(TOOLS / "cmake", "-S", ROOT, "-B", FOLDER, *CMAKE_OPTIONS, *switches, licenses)
    run(TOOLS / "cmake", "--build", FOLDER, "--parallel", str(JOBS), "--target", "ingot")
    return FOLDER / "bin" / "ingot.exe"

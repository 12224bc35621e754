"""A user's machine: the system's tools, and nothing of the checkout's environment."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from support import DIGITS, INGOT, execute

BUILD = INGOT.parent.parent
# CMake and Ninja are taken from the environment, since the system need not have them.
TOOLS = Path(sys.executable).parent
PLAIN = {"PATH": "/usr/bin:/bin"}
# Installing needs the package managers' settings.
ONLINE = {name: value for name, value in os.environ.items() if not name.startswith(("INGOT", "PYTHON", "LD_"))}


def plainly(*command, **options):
    return execute(*command, env=PLAIN, **options)


def copy_digits(folder):
    shutil.copytree(DIGITS, folder)
    return folder


def assert_classifies_digits(program):
    assert "10 of 10 digits match" in plainly(program, input=(DIGITS / "samples.txt").read_text()).stdout


def translate_and_run_digits(ingot, folder):
    copy_digits(folder)
    plainly(ingot, "compile", "digits.onnx", "-o", "generated", cwd=folder)
    flags = shlex.split(plainly(ingot, "config", "--cflags").stdout)
    plainly("c++", "-std=c++17", "-I", "generated", *flags, "main.cpp", "-o", "digits", cwd=folder)
    assert_classifies_digits(folder / "digits")


def assert_self_contained(prefix):
    """Every library but the C library's own comes from the installation."""
    for line in plainly("ldd", prefix / "bin" / "ingot").stdout.splitlines():
        if "=>" in line and line.split(".")[0].strip() not in ("libc", "libm", "libdl", "libpthread", "librt"):
            assert line.partition("=> ")[2].startswith(str(prefix)), line


def configure(source, *options, generator="Ninja", env=PLAIN, **expectations):
    ninja = [f"-DCMAKE_MAKE_PROGRAM={TOOLS / 'ninja'}"] * (generator == "Ninja")
    command = [TOOLS / "cmake", "-S", source, "-B", source / "build", "-G", generator, *ninja, *options]
    return execute(*command, env=env, **expectations)


def make(source, *options, env=PLAIN):
    return execute(TOOLS / "cmake", "--build", source / "build", *options, env=env).stdout


def write_project(folder, body, languages="CXX"):
    folder.mkdir(exist_ok=True)
    head = f"cmake_minimum_required(VERSION 3.25)\nproject(app LANGUAGES {languages})\n"
    (folder / "CMakeLists.txt").write_text(head + body)
    return folder

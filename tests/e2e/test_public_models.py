"""Real models against their stored outputs. `verify` runs each twice through the C ABI, on a workspace of 0xFF."""

import os
import shutil
from functools import cache

import pytest
from support import ROOT, RUN_OPTIONS, verify

from bench import cases
from tools import platforms

MODELS = ROOT / os.environ["INGOT_MODELS"] if "INGOT_MODELS" in os.environ else None
NAMES = sorted(path.parent.name for path in MODELS.glob("*/case.json")) if MODELS else []
STRICT = "-Wall -Wextra -Wpedantic -Werror -fno-exceptions -fno-rtti"
SMALL_STACK = ("--emulator", "prlimit --stack=65536")
BUILDS = {
    "native": (),
    "unoptimised": ("--cxx", "g++", "--cxxflags", f"-O0 -march=native {STRICT}", *SMALL_STACK),
    "plain": ("--cxxflags", f"-O2 {STRICT}", *SMALL_STACK),
    "clang": ("--cxx", "clang++", "--cxxflags", f"-O2 -march=native {STRICT}", *SMALL_STACK),
    "small_scalar": ("--optimize", "size", "--cxxflags", f"-Os -DINGOT_SCALAR -nostdinc++ {STRICT}", *SMALL_STACK),
}
# The program that each needs, and how to build for it.
PLATFORMS = {
    "wine": ("wine", platforms.windows),
    "webassembly": ("env", platforms.webassembly),
    "armv7": ("arm-linux-gnueabihf-g++", platforms.armv7),
}
# Convolutions in float and in int8, attention, and quantising at run time.
FEW = ("mlperf_vww_fp16", "mlperf_kws_dscnn_int8", "tiny_bert", "mnist_dynamic_quant")
VARIANTS = {
    # Debian's MinGW has a patch that hides how GCC aligns the stack.
    "newer_mingw": ("wine", lambda: platforms.windows(platforms.newer_mingw())),
    "relaxed_simd": ("env", lambda: platforms.webassembly("-msimd128 -mrelaxed-simd")),
    "armv7_fma": ("arm-linux-gnueabihf-g++", lambda: platforms.armv7("neon-vfpv4", "cortex-a7")),
}


def pytest_generate_tests(metafunc):
    if "build" not in metafunc.fixturenames:
        return
    builds = BUILDS if metafunc.config.getoption("--all-builds") else ["native"]
    quick = [(build, name) for build in builds for name in NAMES or ["all"]]
    others = [
        pytest.param(build, name, marks=[] if name in FEW else pytest.mark.full)
        for build in PLATFORMS
        for name in NAMES
    ]
    variants = [
        pytest.param(build, name, marks=pytest.mark.full) for build in VARIANTS for name in NAMES if name in FEW
    ]
    metafunc.parametrize(("build", "name"), quick + others + variants)


def options_of(build):
    if build in BUILDS:
        return BUILDS[build]
    program, platform = (PLATFORMS | VARIANTS)[build]
    if not shutil.which(program):
        pytest.skip(f"needs {program}, which ./dev platforms installs")
    return platform().options(STRICT)


@cache
def verdicts(session, build):
    """Those of the selected tests, from one command so that it can use all cores."""
    selected = [item.callspec.params for item in session.items if getattr(item, "function", None) is test_model]
    names = [params["name"] for params in selected if params["build"] == build]
    return dict(zip(names, verify([MODELS / name for name in names], *options_of(build), *RUN_OPTIONS), strict=True))


@pytest.mark.skipif(MODELS is None, reason="INGOT_MODELS is not set")
def test_model(build, name, request):
    verdict = verdicts(request.session, build)[name]
    assert verdict["outcome"] == "pass", verdict["message"]
    assert verdict["reference"] == "the data"


@pytest.mark.full
@pytest.mark.parametrize("name", [*cases.LARGE_NETWORKS, *cases.TINY_NETWORKS])
def test_benchmark_network(name):
    (verdict,) = verify([cases.network(name)], *SMALL_STACK, *RUN_OPTIONS)
    assert verdict["outcome"] == "pass", verdict["message"]

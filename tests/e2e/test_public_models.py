"""Real models against their stored outputs. `verify` runs each twice through the C ABI, on a workspace of 0xFF."""

import os
from functools import cache

import pytest
from support import ROOT, RUN_OPTIONS, verify

from bench import cases

MODELS = ROOT / os.environ["INGOT_MODELS"] if "INGOT_MODELS" in os.environ else None
NAMES = sorted(path.parent.name for path in MODELS.glob("*/case.json")) if MODELS else []
STRICT = "-Wall -Wextra -Wpedantic -Werror -fno-exceptions -fno-rtti"
SMALL_STACK = ("--emulator", "prlimit --stack=65536")
BUILDS = {
    "native": (),
    "unoptimised": ("--cxx", "g++", "--cxxflags", f"-O0 -march=native {STRICT}", *SMALL_STACK),
    "clang": ("--cxx", "clang++", "--cxxflags", f"-O2 -march=native {STRICT}", *SMALL_STACK),
    "small_scalar": ("--optimize", "size", "--cxxflags", f"-Os -DINGOT_SCALAR -nostdinc++ {STRICT}", *SMALL_STACK),
}


def pytest_generate_tests(metafunc):
    if "build" in metafunc.fixturenames:
        metafunc.parametrize("build", BUILDS if metafunc.config.getoption("--all-builds") else ["native"])


@cache
def verdicts(session, build):
    """Those of the selected tests, from one command so that it can use all cores."""
    selected = [item.callspec.params for item in session.items if getattr(item, "function", None) is test_model]
    names = [params["name"] for params in selected if params["build"] == build]
    return dict(zip(names, verify([MODELS / name for name in names], *BUILDS[build], *RUN_OPTIONS), strict=True))


@pytest.mark.skipif(MODELS is None, reason="INGOT_MODELS is not set")
@pytest.mark.parametrize("name", NAMES or ["all"])
def test_model(build, name, request):
    verdict = verdicts(request.session, build)[name]
    assert verdict["outcome"] == "pass", verdict["message"]
    assert verdict["reference"] == "the data"


@pytest.mark.full
@pytest.mark.parametrize("name", [*cases.LARGE_NETWORKS, *cases.TINY_NETWORKS])
def test_benchmark_network(name):
    (verdict,) = verify([cases.network(name)], *SMALL_STACK, *RUN_OPTIONS)
    assert verdict["outcome"] == "pass", verdict["message"]

"""A quick slice of `./dev fuzz graphs`."""

import pytest
from differential import COMPILED, check

PER_BUILD = 8


def assert_agree(seeds, compiled):
    assert [f"seed {seed}, {build.name}: {fault}" for seed, _, _, build, fault in check(seeds, compiled)] == []


def test_evaluator_agrees_with_onnx_runtime():
    assert_agree(range(100), [])


@pytest.mark.parametrize("index", range(len(COMPILED)), ids=[build.name for build in COMPILED])
def test_generated_code_agrees_with_onnx_runtime(index):
    assert_agree(range(index * PER_BUILD, (index + 1) * PER_BUILD), [COMPILED[index]])

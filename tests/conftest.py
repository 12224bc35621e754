import importlib

import pytest

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")
    parser.addoption("--all-builds", action="store_true", help="build the public models in three more ways")
    parser.addoption("--evaluate", action="store_true", help="check models in the evaluator only, with no compiler")


def pytest_configure(config):
    if config.getoption("--evaluate"):
        importlib.import_module("support").RUN_OPTIONS.append("--evaluate")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]

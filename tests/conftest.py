import os

import hypothesis
import pytest

from tests.support import llvm, path_with_scripts

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--update",
        action="store_true",
        help="rewrite the lit suite's expected files and the outputs shown in the docs",
    )


def pytest_configure(config):
    os.environ["PATH"] = path_with_scripts()
    if llvm.MISSING and llvm.REQUIRED:
        raise pytest.UsageError(f"CI may not skip the tests that use LLVM: {llvm.MISSING}")


def pytest_runtest_setup(item):
    if llvm.MISSING and item.get_closest_marker("llvm"):
        pytest.skip(llvm.MISSING)

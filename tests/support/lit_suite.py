"""Runs one file of a lit suite in this process, which saves starting lit for each."""

import sys

import lit.discovery
import lit.LitConfig
import lit.Test
import pytest

from tests.support import llvm


def run_lit_file(path, output, update=False):
    """Pass, skip or fail the current test as lit would; `output` holds the `%t` files."""
    params = {"output": str(output)} | ({"update": "1"} if update else {})
    settings = lit.LitConfig.LitConfig(
        progname="lit",
        path=[],
        diagnostic_level="warning",
        useValgrind=False,
        valgrindLeakCheck=False,
        valgrindArgs=[],
        noExecute=False,
        debug=False,
        isWindows=sys.platform == "win32",
        order="lexical",
        params=params,
    )
    [test] = lit.discovery.find_tests_for_inputs(settings, [str(path)])
    test.setResult(test.config.test_format.execute(test, settings))
    if test.result.code.isFailure:
        pytest.fail(f"{test.result.code.label}\n{test.result.output}", pytrace=False)
    if test.result.code is lit.Test.UNSUPPORTED:
        # A misspelled feature would otherwise skip a test for ever.
        if not llvm.MISSING:
            pytest.fail(f"`llvm` is the only feature. {test.result.output}", pytrace=False)
        pytest.skip(llvm.MISSING)
    if test.result.code is lit.Test.XFAIL:
        pytest.xfail("marked XFAIL")

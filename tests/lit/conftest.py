"""Collects each lit file as one pytest test."""

import pytest

from tests.support.lit_suite import run_lit_file


def pytest_collect_file(parent, file_path):
    if file_path.suffix == ".mlir" and "Inputs" not in file_path.parts:
        return LitFile.from_parent(parent, path=file_path)
    return None


class LitFile(pytest.File):
    def collect(self):
        def test(tmp_path, pytestconfig):
            run_lit_file(self.path, tmp_path, update=pytestconfig.getoption("update"))

        yield pytest.Function.from_parent(self, name="lit", callobj=test)

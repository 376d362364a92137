import pytest

from tests.support import ROOT
from tests.support.lit_suite import run_lit_file


@pytest.fixture
def run(tmp_path):
    """Runs a text as a test of a suite that is configured like tests/lit."""
    (tmp_path / "lit.cfg.py").write_text(
        f"lit_config.load_config(config, {str(ROOT / 'tests/lit/lit.cfg.py')!r})\n"
        f"config.test_source_root = {str(tmp_path)!r}\n"
    )

    def run(text, update=False):
        (tmp_path / "case.mlir").write_text(text)
        run_lit_file(tmp_path / "case.mlir", tmp_path / "output", update)

    return run


def test_filecheck_decides(run):
    run("// RUN: echo yes | FileCheck %s\n// RUN: not false\n// CHECK: yes\n")
    with pytest.raises(pytest.fail.Exception, match="Couldn't match"):
        run("// RUN: echo no | FileCheck %s\n// CHECK: yes\n")


def test_expected_files_are_written_then_compared(run, tmp_path):
    text = "// RUN: echo one | %expect\n// RUN: echo two | %expect second\n"
    with pytest.raises(pytest.fail.Exception, match="does not exist"):
        run(text)
    run(text, update=True)
    assert (tmp_path / "case.second.expected").read_text() == "two\n"
    run(text)
    with pytest.raises(pytest.fail.Exception, match=r"(?s)-one.*\+three"):
        run(text.replace("one", "three"))


@pytest.mark.parametrize("text", ["// No RUN line.\n", "// RUN: false | cat\n"])
def test_a_broken_test_fails(run, text):
    with pytest.raises(pytest.fail.Exception):
        run(text)

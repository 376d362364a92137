"""`--golden=FOLDER`, and the file names in diffs."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.command import BROKEN, PROGRAM, TAGGED


@pytest.fixture
def tree(padopt):
    Path("in/deep").mkdir(parents=True)
    for name in ("in/a.mlir", "in/deep/a.mlir"):
        Path(name).write_text(PROGRAM)


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*.mlir"))


@pytest.mark.parametrize("inputs", [["in"], ["in/"], ["in/a.mlir", "in/deep"], ["in", "-j2"]])
def test_the_folder_mirrors_the_inputs(padopt, tree, inputs):
    assert padopt(*inputs, "--golden=want", "--update-golden") == (0, "", "")
    assert files_under("want") == ["a.mlir", "deep/a.mlir"]
    assert Path("want/deep/a.mlir").read_text() == padopt().out
    assert padopt(*inputs, "--golden=want") == (0, "", "")
    assert padopt("in/deep/a.mlir", "--golden=want/deep") == (0, "", "")


def test_every_difference_is_shown_past_bad_and_missing_files(padopt, tree):
    padopt("in", "--golden=want", "--update-golden")
    assert padopt("in", "--tag", "--golden=want").status == 3
    Path("in/0-bad.mlir").write_text(BROKEN)
    for n in range(12):
        Path(f"in/0-new{n}.mlir").write_text(PROGRAM)
    status, out, err = padopt("in", "--tag", "--golden=want")
    assert status == 1 and "+++ want/a.mlir" in out and "+++ want/deep/a.mlir" in out
    assert "0-bad.mlir:2" in err and err.count("does not exist") == 12


def test_a_bad_input_updates_nothing(padopt, tree):
    Path("in/z.mlir").write_text(BROKEN)
    assert padopt("in", "--golden=want", "--update-golden").status == 1
    assert not Path("want").exists()


def test_golden_files_among_the_inputs_are_skipped_and_strays_are_named(padopt, tree):
    for _ in range(2):
        assert padopt(".", "--golden=want", "--update-golden") == (0, "", "")
    assert files_under("want") == ["in/a.mlir", "in/deep/a.mlir"]
    Path("in/a.mlir").unlink()
    status, _, err = padopt(".", "--golden=want", "--update-golden")
    assert status == 0 and "want/in/a.mlir has no input" in err and Path("want/in/a.mlir").exists()


def test_inputs_are_never_overwritten(padopt, tree):
    status, _, err = padopt("in", "--tag", "--golden=in", "--update-golden")
    assert status == 2 and "both an input and a golden file" in err
    assert Path("in/a.mlir").read_text() == PROGRAM
    assert "cannot be stdin" in padopt("--golden=in").err


def test_a_file_that_exists_holds_the_output_of_all_inputs(padopt, tree):
    padopt("in", "-o", "all.golden")
    assert padopt("in", "--golden=all.golden") == (0, "", "")


@pytest.mark.parametrize("tool", [["git", "apply", "-p0"], ["patch", "-p0"]], ids=["git", "patch"])
@pytest.mark.parametrize(
    "given", [".", "{here}", "{here}/in/deep/a.mlir", "in/../in//deep", "link"]
)
def test_a_diff_applies_however_the_file_was_named(padopt, tree, tool, given):
    if not shutil.which(tool[0]):
        pytest.skip(f"needs {tool[0]}")
    Path("link").symlink_to("in")
    diff = padopt(given.format(here=Path.cwd()), "--tag", "--diff").out
    subprocess.run(tool, input=diff.encode(), check=True, capture_output=True)
    assert Path("in/deep/a.mlir").read_text() == TAGGED

"""No way of writing output may lose a file's text, a later save, or the file's metadata."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from padopt.cli import work
from tests.support.command import PROGRAM, TAGGED

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")


@pytest.fixture
def file(padopt):
    path = Path("a.mlir")
    path.write_text(PROGRAM)
    return path


def meanwhile(monkeypatch, action):
    """Run `action` after the input has been read, and before the output is written."""
    process = work.process
    monkeypatch.setattr(work, "process", lambda *given: (action(), process(*given))[1])


@pytest.mark.parametrize("words", [["-i"], ["-o", "./a.mlir"]])
def test_a_save_made_meanwhile_stays_even_with_the_same_size_and_time(
    padopt, file, monkeypatch, words
):
    saved, times = PROGRAM.replace("first", "FIRST"), file.stat()

    def save():
        file.write_text(saved)
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))

    meanwhile(monkeypatch, save)
    status, _, err = padopt("a.mlir", "--tag", *words)
    assert (status, file.read_text(), os.listdir()) == (1, saved, ["a.mlir"])
    assert "changed while padopt ran" in err


def test_a_file_deleted_meanwhile_is_not_brought_back(padopt, file, monkeypatch):
    meanwhile(monkeypatch, file.unlink)
    assert (padopt("a.mlir", "--tag", "-i").status, os.listdir()) == (1, [])


def test_a_save_of_the_same_text_is_no_conflict(padopt, file, monkeypatch):
    meanwhile(monkeypatch, lambda: file.write_text(PROGRAM))
    assert (padopt("a.mlir", "--tag", "-i").status, file.read_text()) == (0, TAGGED)


@pytest.mark.parametrize("words", [["-i", "a.mlir"], ["-o", "a.mlir"]])
def test_a_read_only_file_stays(padopt, file, words):
    file.chmod(0o444)
    status, _, err = padopt("--tag", *words)
    assert (status, file.read_text()) == (1, PROGRAM)
    assert "read-only" in err


@needs_root
def test_the_owner_stays(padopt, file):
    os.chown(file, 1234, 4321)
    assert (padopt("a.mlir", "--tag", "-i").status, file.read_text()) == (0, TAGGED)
    assert (file.stat().st_uid, file.stat().st_gid) == (1234, 4321)


def test_extended_attributes_stay(padopt, file):
    try:
        os.setxattr(file, "user.origin", b"export")
    except (AttributeError, OSError):
        pytest.skip("the file system has no extended attributes")
    assert (padopt("a.mlir", "--tag", "-i").status, file.read_text()) == (0, TAGGED)
    assert os.getxattr(file, "user.origin") == b"export"


def refuse(*_):
    raise PermissionError(1, "Operation not permitted")


def test_a_file_whose_metadata_cannot_be_copied_is_overwritten(padopt, file, monkeypatch):
    file.write_text(PROGRAM.replace("  return", "  %dead = arith.negf %x : f32\n  return"))
    inode = file.stat().st_ino
    monkeypatch.setattr(os, "chmod", refuse)
    assert padopt("a.mlir", "--cse", "-i").status == 0
    assert (file.read_text(), file.stat().st_ino, os.listdir()) == (PROGRAM, inode, ["a.mlir"])


def test_the_draft_stays_if_overwriting_fails(padopt, file, monkeypatch):
    outcomes = iter([os.fsync, refuse])
    monkeypatch.setattr(os, "chmod", refuse)
    monkeypatch.setattr(os, "fsync", lambda descriptor: next(outcomes)(descriptor))
    status, _, err = padopt("a.mlir", "--tag", "-i")
    (draft,) = Path().glob(".padopt-*")
    assert (status, draft.read_text()) == (1, TAGGED)
    assert draft.name in err


@pytest.mark.parametrize(
    "words",
    [
        "a.mlir --golden=./a.mlir --update-golden",
        "a.mlir --golden=link --update-golden",
        ". --golden=a.mlir --update-golden",
        "a.mlir --mlir-elide-elementsattrs-if-larger=0 -o link",
        ". --mlir-elide-resource-strings-if-larger=0 -o a.mlir",
        "--stdin-filename=a.mlir --mlir-elide-elementsattrs-if-larger=0 -o a.mlir",
        "a.mlir --mlir-print-local-scope -o a.mlir",
        "a.mlir --verify-diagnostics -o a.mlir",
        "--transform-preload-library=a.mlir -o a.mlir",
        "--transform-preload-library=. --golden=a.mlir --update-golden",
        "a.mlir -o b.mlirbc",
        "a.mlir --golden=b.mlirbc --update-golden",
    ],
)
def test_a_destination_that_would_lose_data_is_refused(padopt, file, words):
    Path("link").symlink_to(file)
    assert padopt(*words.split()).status == 2
    assert (file.read_text(), sorted(os.listdir())) == (PROGRAM, ["a.mlir", "link"])


def test_an_input_may_be_replaced_by_complete_output(padopt, file):
    assert padopt("a.mlir", "--mlir-elide-elementsattrs-if-larger=0", "-o", "b.mlir").status == 0
    assert padopt("a.mlir", "--tag", "--keep-names", "-o", "a.mlir").status == 0
    assert file.read_text() == TAGGED


@pytest.mark.parametrize("path", ["a.mlir/", "a.mlir/.", "missing/../a.mlir", "new/", "loop", ""])
def test_a_path_that_the_system_would_not_open_is_not_written(padopt, file, path):
    Path("loop").symlink_to("loop")
    assert padopt("-o", path).status == 1
    assert (file.read_text(), sorted(os.listdir())) == (PROGRAM, ["a.mlir", "loop"])


@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "link"])
def test_a_log_behind_a_descriptor_is_continued(padopt, name):
    with open("log", "w", buffering=1) as log:
        Path("link").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write("before\n")
        assert padopt("-o", name.format(log.fileno())).status == 0
        log.write("after\n")
    assert Path("log").read_text() == f"before\n{padopt().out}after\n"


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("--mlir-elide-elementsattrs-if-larger=0 -o a.mlir", 2),
        ("-i --mlir-print-op-generic /dev/stdin", 1),
    ],
)
def test_a_file_on_stdin_is_not_replaced(file, words, status):
    with file.open() as stdin:
        done = subprocess.run([sys.executable, "-m", "padopt", *words.split()], stdin=stdin)
    assert (done.returncode, file.read_text()) == (status, PROGRAM)

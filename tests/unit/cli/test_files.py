import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.command import BROKEN, PROGRAM, TAGGED

SAVED_AS = {
    "plain": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
}
every_saving = pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)


def write(name, text=PROGRAM):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@every_saving
def test_files_as_people_save_them(padopt, saved):
    assert padopt("--tag", text=saved(PROGRAM)) == padopt("--tag")
    assert padopt(text=saved(BROKEN)) == padopt(text=BROKEN)
    assert padopt("--check", text=saved(PROGRAM)) == (0, "", "")
    path = write("a.mlir", saved(PROGRAM))
    assert padopt("-i", "a.mlir", "--tag") == (0, "", "")
    assert path.read_bytes().decode() == saved(TAGGED)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"ML\xefR\r\x00", "<stdin>:1:1: error: this is MLIR bytecode"),
        (PROGRAM.encode("utf-16"), "<stdin>:1:1: error: the file is not UTF-8"),
        (b"\r\n" + PROGRAM.encode("latin-1"), "<stdin>:2:6: error: the file is not UTF-8"),
    ],
)
def test_bytes_that_are_not_text(padopt, data, says):
    status, out, err = padopt(text=data)
    assert (status, out) == (1, "")
    assert err.startswith(says)


@pytest.mark.parametrize(
    ("producer", "says"),
    [
        (b"MLIR21.1.8", "mlir-opt-21 FILE"),
        (b"MLIR24.0.0git", "written by 'MLIR24.0.0git'; turn it into text with the tool that"),
        (b"StableHLO_v1.9.3", "stablehlo-translate"),
        (b"\x1b[31m", "note: turn it into text with the tool that wrote it, such as iree-opt"),
    ],
)
def test_the_bytecode_hint_names_the_tool_that_wrote_the_file(padopt, producer, says):
    assert says in padopt(text=b"ML\xefR\r" + producer + b"\0\x01").err


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["nowhere.mlir"], "cannot read nowhere.mlir: No such file"),
        (["--check", "."], "no .mlir file under ."),
        (["-o", "no/folder"], "cannot write no/folder"),
        (["-o", "."], "cannot write .: Is a directory"),
        (["--golden=g"], "add --update-golden"),
    ],
)
def test_paths_that_lead_nowhere(padopt, words, says):
    status, out, err = padopt(*words)
    assert (status, out) == (1, "")
    assert says in err


def test_output_is_untouched_on_failure(padopt):
    assert padopt("-o", "out") == (0, "", "")
    text = f"{PROGRAM}// -----\n{BROKEN}"
    assert padopt("-o", "out", "--split-input-file", text=text)[:2] == (1, "")
    assert Path("out").read_text() == padopt().out


def test_a_write_that_fails_loses_nothing(padopt, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = write("a.mlir")
    monkeypatch.setattr(os, "fsync", full_disk)
    status, _, err = padopt("-i", "a.mlir", "--tag")
    assert (status, path.read_text(), os.listdir()) == (1, PROGRAM, ["a.mlir"])
    assert "No space left" in err


def test_a_pipe_is_written_to_and_not_replaced(padopt):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert padopt("-o", "pipe").status == 0
        assert reader.read() == padopt().out


def test_several_files_print_as_chunks_or_not_at_all(padopt):
    write("a.mlir"), write("b.mlir"), write("bad.mlir", BROKEN)
    assert padopt("a.mlir", "b.mlir").out.split("// -----\n") == [padopt().out] * 2
    assert padopt("a.mlir", "bad.mlir")[:2] == (1, "")


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_in_place_on_a_folder(padopt, jobs):
    good = [write("src/b.mlir"), write("src/deep/c.mlir")]
    passed_over = [write("src/.cache/d.mlir"), write("src/e.txt")]
    bad = write("src/a.mlir", BROKEN)
    status, out, err = padopt("-i", "-j", jobs, "src", "src/b.mlir", "--tag")
    assert (status, out, bad.read_text()) == (1, "", BROKEN)
    assert err.startswith("src/a.mlir:2:10: error: ")
    assert [path.read_text() for path in good + passed_over] == [TAGGED] * 2 + [PROGRAM] * 2


def test_in_place_keeps_mode_and_links_and_spares_unchanged_files(padopt):
    path = write("a.mlir")
    path.chmod(0o640)
    Path("link.mlir").symlink_to("a.mlir")
    inode = path.stat().st_ino
    assert padopt("-i", "link.mlir").status == 0
    assert path.stat().st_ino == inode
    assert padopt("-i", "link.mlir", "--tag", "--chatter").out == ""
    assert Path("link.mlir").is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == (TAGGED, 0o640)


def test_in_place_reads_its_output_back(padopt, monkeypatch):
    path = write("a.mlir")
    monkeypatch.setattr("padopt.driver.run.print_pieces", lambda *_: [BROKEN])
    assert (padopt("-i", "a.mlir").status, path.read_text()) == (70, PROGRAM)


def test_check_points_at_the_first_change(padopt):
    path = write("a.mlir")
    status, out, err = padopt("--check", "a.mlir", "--tag")
    assert (status, out, path.read_text()) == (3, "", PROGRAM)
    assert err.startswith("a.mlir:3:24: error: the file would change")
    write("bad.mlir", BROKEN)
    assert padopt("--check", ".", "--tag").status == 1


@pytest.mark.skipif(not shutil.which("patch"), reason="patch is not installed")
@pytest.mark.parametrize(
    "text",
    [
        *(saved(PROGRAM) for saved in SAVED_AS.values()),
        PROGRAM.rstrip(),
        PROGRAM.replace("\n", "\r\n", 2),
        PROGRAM.replace("größe", "a\u2028b\x85c"),
    ],
)
def test_patch_makes_of_a_diff_what_in_place_makes(padopt, text):
    patched, edited = write("my src/ä b.mlir", text), write("b.mlir", text)
    status, diff, _ = padopt("--diff", "my src", "--tag")
    assert status == 3
    subprocess.run(["patch", "-p0", "--batch"], input=diff.encode(), check=True)
    padopt("-i", "b.mlir", "--tag")
    assert patched.read_bytes() == edited.read_bytes() != text.encode()


@pytest.mark.skipif(not shutil.which("patch"), reason="patch is not installed")
@pytest.mark.parametrize("name", ["\x1b[31m.mlir", 'a\\b"\t\n.mlir', "\udcff\u202e.mlir"])
def test_a_file_name_is_printed_without_control_characters(padopt, name):
    path = write(name)
    _, diff, err = padopt(name, "--tag", "--diff", "--mlir-timing")
    assert err.split("\n")[0].endswith(".mlir:")
    assert (diff + err).replace("\n", "").replace("\t", "").isprintable()
    subprocess.run(["patch", "-p0", "--batch"], input=diff.encode(), check=True)
    assert path.read_text() == TAGGED


def test_golden_files(padopt):
    assert padopt("--golden=g", "--update-golden") == (0, "", "")
    assert Path("g").read_text() == padopt().out
    write("g", padopt().out.replace("\n", "\r\n"))
    assert padopt("--golden=g") == (0, "", "")
    status, out, _ = padopt("--golden=g", "--tag", "--lines=3")
    changes = [line[0] for line in out.splitlines()[2:] if line[0] in "+-"]
    assert (status, changes) == (3, ["-", "+"])
    assert padopt("--golden=g", "--update-golden", text=BROKEN).status == 1
    assert padopt("--golden=g").status == 0
    assert padopt("--golden=g", "--update-golden", "--tag").status == 0
    assert padopt("--golden=g", "--tag").status == 0

"""The editor settings in docs/recipes.md, and the pre-commit hooks."""

import json
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path
from string import Template

import pytest

from tests.support import ROOT
from tests.support.command import BROKEN, PROGRAM

MATMUL = (ROOT / "docs/examples/matmul.mlir").read_text()
PAD_OF_A, _, PAD_OF_C = (n for n, line in enumerate(MATMUL.split("\n"), 1) if "tensor.pad" in line)
TWO_CHUNKS = f"{MATMUL}// -----\n{MATMUL}"
UNTIDY = PROGRAM.replace("  return", "return")
needs_vim = pytest.mark.skipif(not shutil.which("vim"), reason="Vim is not installed")


def recipe(language):
    """The last block in that language. Those for the language server come first."""
    page = (ROOT / "docs/recipes.md").read_text()
    return re.findall(rf"```{language}\n(.*?)```", page, re.S)[-1]


def in_vim(text, command):
    """The buffer and the quickfix list after the command."""
    Path("my kernel.mlir").write_text(text)
    script = f"""{recipe("vim")}
        let edited = bufnr('%')
        {command}
        call writefile(getbufline(edited, 1, '$'), 'buffer')
        let entries = map(getqflist(), {{_, e -> [bufname(e.bufnr), e.lnum, e.col, e.type]}})
        call writefile([json_encode(entries)], 'quickfix')
        qall!
    """
    Path("script.vim").write_text(script)
    vim = ["vim", "-Nu", "NONE", "-i", "NONE", "-n", "-es", "-S", "script.vim", "my kernel.mlir"]
    subprocess.run(vim, stdin=subprocess.DEVNULL, timeout=60, check=True)
    return Path("buffer").read_text(), json.loads(Path("quickfix").read_text())


@needs_vim
def test_vim_hoists_the_pad_under_the_cursor(padopt):
    buffer, quickfix = in_vim(MATMUL, f"{PAD_OF_A}Padopt --hoist-padding=2")
    assert "tensor<?x2x4xf32>" in buffer and "tensor<?x?x4x3xf32>" not in buffer
    assert (
        buffer
        == padopt("--keep-names", "--hoist-padding=2", f"--lines={PAD_OF_A}", text=MATMUL).out
    )
    assert quickfix[0][:2] == ["my kernel.mlir", PAD_OF_A]


@needs_vim
def test_vim_drops_the_lines_that_a_shorter_result_leaves(padopt):
    dead = PROGRAM.replace("  return", "  %dead = arith.negf %x : f32\n  return")
    assert in_vim(dead, "Padopt --canonicalize")[0] == PROGRAM


@needs_vim
def test_vim_keeps_the_buffer_and_lists_the_error(padopt):
    assert in_vim(BROKEN, "Padopt --hoist-padding") == (BROKEN, [["my kernel.mlir", 2, 10, "e"]])


@needs_vim
def test_vim_rewrites_one_chunk_of_a_split_file(padopt):
    line = MATMUL.count("\n") + 1 + PAD_OF_A
    buffer, _ = in_vim(TWO_CHUNKS, f"{line}Padopt --hoist-padding=2")
    first, second = buffer.split("// -----\n")
    assert first == MATMUL and "tensor<?x2x4xf32>" in second


def test_the_helix_formatter(padopt):
    formatter = tomllib.loads(recipe("toml"))["language"][0]["formatter"]
    assert padopt(*formatter["args"], text=UNTIDY) == (0, PROGRAM, "")


def test_the_emacs_command(padopt):
    line = re.search(r'\(format "padopt (.*?)"', recipe("elisp"))[1]
    Path("a.mlir").write_text(TWO_CHUNKS)
    assert padopt(*(line % ("--hoist-padding", "a.mlir")).split()).status == 0
    assert "tensor<?x2x4xf32>" in Path("a.mlir").read_text()


def test_the_vs_code_task(padopt):
    (task,) = json.loads(recipe("json"))["tasks"]
    Path("a.mlir").write_text(TWO_CHUNKS)

    def run_at(line):
        return padopt(
            *(Template(a).substitute(file="a.mlir", lineNumber=line) for a in task["args"])
        )

    problem = re.match(task["problemMatcher"]["pattern"]["regexp"], run_at(PAD_OF_C).err, re.M)
    assert problem.group(1, 2, 4) == ("a.mlir", str(PAD_OF_C), "error")
    assert run_at(PAD_OF_A).status == 0
    assert "tensor<?x2x4xf32>" in Path("a.mlir").read_text()


def test_the_pre_commit_hooks(padopt):
    hooks = (ROOT / ".pre-commit-hooks.yaml").read_text()
    edit, check = map(shlex.split, re.findall(r"entry: padopt (.*)", hooks))
    Path("a.mlir").write_text(f"{UNTIDY}// -----\n{PROGRAM}")
    assert [padopt(*words, "a.mlir").status for words in (check, edit, check)] == [3, 0, 0]

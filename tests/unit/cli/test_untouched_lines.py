import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from padopt.driver.untouched_lines import keep_untouched_lines
from tests.support import ROOT

UNTIDY = (
    "// heading  \n\n\n"
    "func.func @f(%x: f32)\n\t\t-> f32 {\n"
    "\t%a   = arith.negf %x : f32 \n"
    "\t%b = arith.negf %x : f32\n"
    "\t%one = arith.constant 1.0 : f32   my.use %one : f32\n"
    "\n\t\n"
    "\t%s = arith.addf %a, %b : f32\n"
    "\t   return %s : f32 }"
)
CLEANED = UNTIDY.replace("\t%b = arith.negf %x : f32\n", "").replace("%a, %b", "%a, %a")
LINE_ENDS = {
    "lf": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "mixed": lambda text: text.replace("\n", "\r\n", 2),
}


@pytest.mark.parametrize("saved", LINE_ENDS.values(), ids=LINE_ENDS)
def test_only_the_lines_that_a_pass_changed_are_rewritten(padopt, saved):
    file = Path("a.mlir")
    file.write_bytes(saved(UNTIDY).encode())
    assert padopt("a.mlir", "--hoist-padding", "--check").status == 0
    assert padopt("a.mlir", "--check").status == 3
    assert padopt("a.mlir", "--cse", "-i").status == 0
    assert file.read_bytes().decode() == saved(CLEANED)


@pytest.mark.parametrize("seed", range(40))
def test_the_merged_text_has_the_words_of_the_new_text(seed):
    pick = random.Random(seed)
    words = [pick.choice(["}", "a", "b", f"w{n}"]) for n in range(40)]
    before = "".join(word + pick.choice([" ", "\n", "\n\n"]) for word in words) + "\n"
    written = "".join(word + pick.choice([" ", " \n", "\n\t", "\n\n"]) for word in words)
    lines = before.splitlines(keepends=True)
    for _ in range(3):
        at = pick.randrange(len(lines))
        lines[at : at + pick.randrange(2)] = pick.choice([[], ["new\n"], ["}\n", "a\n"]])
    after = "".join(lines)
    assert keep_untouched_lines(written, before, after).split() == after.split()


@pytest.mark.parametrize("saved", LINE_ENDS.values(), ids=LINE_ENDS)
def test_lines_with_weights_are_kept_too(padopt, saved, monkeypatch):
    monkeypatch.setattr("padopt.driver.run._LARGE_TEXT", 0)
    first, second = (random.Random(seed).randbytes(1200).hex() for seed in range(2))
    dead = f'  %dead = arith.constant dense<"0x{second}"> : tensor<300xi32>\n'
    text = (
        f'// "0x opens no string\n// {"long " * 500}\nfunc.func @f() {{\n{dead}'
        f'\t%w   = arith.constant dense<"0x{first}"> : tensor<300xi32> \n'
        "  %r = arith.constant dense_resource<r> : tensor<300xi32>\n"
        "  my.use %w, %r : tensor<300xi32>\n  return\n}\n"
        f'{{-#\n dialect_resources: {{ builtin: {{ r: "0x04000000{second}" }} }}\n#-}}\n'
    )
    file = Path("a.mlir")
    file.write_bytes(saved(text).encode())
    assert padopt("a.mlir", "--cse", "-i") == (0, "", "")
    assert file.read_bytes().decode() == saved(text.replace(dead, ""))


def test_untidy_lines_stay_in_a_long_file_of_similar_functions(padopt):
    def copies(text):
        return "".join(text.replace("@f", f"@f{n}") + "\n" for n in range(40))

    file = Path("a.mlir")
    file.write_text(copies(UNTIDY))
    assert padopt("a.mlir", "--cse", "-i").status == 0
    assert file.read_text() == copies(CLEANED)


def test_short_flags_may_be_joined_with_each_other_and_their_values(padopt):
    Path("a.mlir").write_text(UNTIDY)
    assert padopt("a.mlir", "--cse", "-oout.mlir").status == 0
    assert Path("out.mlir").read_text() == padopt("a.mlir", "--cse").out
    assert padopt("-ij", "2", "a.mlir", "--cse").status == 0
    assert Path("a.mlir").read_text() == CLEANED
    assert [padopt("a.mlir", word).status for word in ("-one-shot-bufferize", "-outptu")] == [2, 2]


def test_lines_may_be_given_only_once(padopt):
    result = padopt("--lines=2", "--cse", "--lines=3")
    assert result.status == 2 and "--lines" in result.err


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_no_file_changes_after_padopt_is_killed(tmp_path, stop):
    text = (ROOT / "docs/examples/matmul.mlir").read_text()
    files = [tmp_path / f"{n:03}.mlir" for n in range(300)]
    for file in files:
        file.write_text(text)
    command = [sys.executable, "-m", "padopt", tmp_path, "--hoist-padding=2", "-i", "-j2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        while files[0].read_text() == text and child.poll() is None:
            time.sleep(0.005)
        os.kill(child.pid, stop)
        child.wait()
        changed = [file.read_text() != text for file in files]
        # The workers hold the pipe too, so it closes only once they have ended.
        child.communicate(timeout=60)
    assert changed[0] and not changed[-1]
    assert [file.read_text() != text for file in files] == changed

"""`--verify-equivalence`, `--compare-with` and `--inputs` on the command line."""

import sys
from pathlib import Path

import numpy as np
import pytest

from padopt.cli import terminal
from tests.support.command import installed, padopt  # noqa: F401

# ruff: noqa: F811 (fixtures)

ADD = """func.func @f(%t: tensor<?xi8>, %n: index) -> tensor<?xi8> {
  %r = arith.addi %t, %t : tensor<?xi8>
  return %r : tensor<?xi8>
}
"""
MULTIPLY = ADD.replace("addi", "muli")


@pytest.fixture
def compare(padopt):
    def call(other, *words, text=ADD):
        Path("other.mlir").write_text(other)
        return padopt("--compare-with", "other.mlir", *words, text=text)

    return call


def test_the_output_is_written_only_if_they_agree(padopt, compare):
    assert compare(ADD) == padopt(text=ADD)
    assert compare(MULTIPLY, "-o", "out.mlir")[:2] == (3, "")
    assert not Path("out.mlir").exists()


def test_data_comes_from_a_file(compare):
    np.save("fine.npy", [2, 0])
    np.save("telling.npy", [2, 3])
    assert compare(MULTIPLY, "--inputs=fine.npy,0").status == 0
    status, _, err = compare(MULTIPLY, "--inputs=fine.npy 0", "--inputs=@f telling.npy ?")
    assert status == 3
    assert "element [1] of result 0 is 9, but should be 6" in err


@pytest.mark.parametrize(
    ("words", "status", "says"),
    [
        ("3", 2, "@f has 2 argument(s), not 1"),
        ("3x3 0", 2, "which the shape 3x3 cannot be"),
        ("-3 0", 2, "%t needs a shape"),
        ("3 0.5", 2, "%n needs a number of type index"),
        ("3 99999999999999999999999", 2, "does not fit %n"),
        ("%tt=3", 2, "has no argument %tt; did you mean %t?"),
        ("%t=3 %arg0=4", 2, "%arg0 is given twice"),
        ("%t=3 0", 2, "all must"),
        ("@g 3 0", 2, "no function @g"),
        ("'3 0", 2, "no closing quotation"),
        ("large.npy 0", 2, "does not fit %t"),
        ("missing.npy 0", 1, "cannot read missing.npy"),
        ("text.npy 0", 1, "cannot read text.npy"),
        ("99999999999 0", 4, "more than 33,554,432 elements"),
    ],
)
def test_wrong_inputs_are_refused(compare, words, status, says):
    np.save("large.npy", [256])
    Path("text.npy").write_text("1 2 3")
    ran = compare(ADD, f"--inputs={words}")
    assert (ran.status, ran.out) == (status, "")
    assert says in ran.err


@pytest.mark.parametrize("name", ["%a", "%arg0"])
def test_one_argument_is_given_by_name_and_the_others_follow(compare, name):
    text = ADD.replace("%t: tensor<?xi8>", "%a: tensor<?xi8>, %t: tensor<?xi8>")
    text = text.replace("%t, %t", "%a, %t")
    ran = compare(text, f"--inputs={name}=197", "--remarks", text=text)
    assert ran.status == 0
    assert "dim 0 of %t from 197 to 197" in ran.err


def test_flags_that_make_no_sense_are_refused(padopt, compare):
    assert padopt("--inputs=3").status == 2
    assert compare(ADD, "other.mlir", "other.mlir").status == 2
    assert padopt("--compare-with=missing.mlir").status == 1
    assert "other.mlir:1:" in compare("func.func (").err


def test_chunks_are_compared_in_pairs(compare):
    both = f"{ADD}// -----\n{MULTIPLY}"
    assert compare(both, "--split-input-file", "--inputs=3 0", text=both).status == 0
    ran = compare(f"{ADD}// -----\n{ADD}", "--split-input-file", "--inputs=3 0", text=both)
    assert ran.status == 3
    assert "addi" in ran.out and "muli" not in ran.out
    assert "has 1 chunk(s)" in compare(ADD, "--split-input-file", text=both).err


def test_a_long_check_shows_a_bar_on_a_terminal(compare, monkeypatch):
    monkeypatch.setattr(terminal, "_SECONDS_WITHOUT_A_BAR", 0)
    assert compare(ADD, "--inputs=3 0").err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "Checking @f" in compare(ADD, "--inputs=3 0").err

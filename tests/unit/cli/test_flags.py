import json
import shlex
from pathlib import Path

import pytest

from tests.support.command import BROKEN, PROGRAM


@pytest.mark.parametrize(
    "line",
    [
        "--tag=a --tag=b",
        "-tag=a a.mlir -tag=word=b",
        "--pass tag=a - --pass=tag=b",
        "--tag=a --pass-pipeline 'builtin.module(func.func(tag{word=b}))'",
        "--tag=a -allow-unregistered-dialect --tag=b --mlir-disable-threading -o -",
        "-j2 --tag=a --tag=b -diagnostics=text -- -dash.mlir",
    ],
)
def test_spellings_of_one_pipeline(padopt, line):
    Path("a.mlir").write_text(PROGRAM)
    Path("-dash.mlir").write_text(PROGRAM)
    status, out, err = padopt(*shlex.split(line))
    assert (status, out.count('tag = "ab"'), err) == (0, 2, "")


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("--all-knids=2", "did you mean '--all-kinds'"),
        ("-keep-name", "did you mean '--keep-names'"),
        ("--zzz", "unknown flag '--zzz'; see padopt --help"),
        ("--all-kinds 2", "after '=': --all-kinds='2'"),
        ("--all-kinds=2 transpose=1,0", "--all-kinds='2 transpose=1,0'"),
        ("--pass", "needs a value"),
        ("-o", "requires an argument"),
        ("--strict=no", "does not take a value"),
        ("--diagnostics=jsno", "did you mean 'json'"),
        ("--lines=5:4", "'5:4' is not A:B"),
        ("--lines=1:2 a b", "single file"),
        ("-j 0", "--jobs"),
        ("-i", "not stdin"),
        ("-i --check a", "cannot be used together"),
        ("--diff -o b", "cannot be used together"),
        ("--update-golden", "needs --golden"),
        ("--stdin-filename=b a", "the input is a file"),
        ("a -", "not both"),
    ],
)
def test_wrong_command_lines(padopt, line, says):
    status, out, err = padopt(*shlex.split(line))
    assert (status, out) == (2, "")
    assert err.startswith("padopt: error: ") and says in err


def test_the_value_of_a_flag_is_not_taken_for_a_pass(padopt):
    assert padopt("-o", "--tag").status == 0
    assert Path("--tag").read_text() == padopt().out


def test_version(padopt):
    assert padopt("--version").out.startswith("padopt 0.")


def test_every_flag_is_in_the_manual():
    from padopt.cli.flags import TAKES_VALUE

    manual = (Path(__file__).parents[3] / "docs/command-line.md").read_text()
    assert [flag for flag in TAKES_VALUE if f"`{flag}" not in manual] == []


@pytest.mark.parametrize(
    ("flag", "shows"),
    [
        ("--mlir-print-op-generic", '"func.func"'),
        ("--mlir-print-debuginfo", 'loc("<stdin>":3:12)'),
        ("--mlir-print-local-scope", "{map = affine_map<"),
    ],
)
def test_printing_flags(padopt, flag, shows):
    text = PROGRAM.replace("(%x) :", "(%x) {map = affine_map<(d0) -> (d0)>} :")
    assert shows in padopt(flag, text=text).out
    assert shows not in padopt(text=text).out


def test_no_implicit_module(padopt):
    assert padopt("--no-implicit-module").out.startswith("func.func")


def test_json_diagnostics_carry_the_name_of_stdin(padopt):
    status, out, err = padopt("--diagnostics=json", "--stdin-filename", "dir/x.mlir", text=BROKEN)
    (found,) = map(json.loads, err.splitlines())
    assert (status, out) == (1, "")
    assert (found["file"], found["line"], found["column"]) == ("dir/x.mlir", 2, 10)
    assert json.loads(padopt("--diagnostics", "json", "--zzz").err)["code"] == "usage"

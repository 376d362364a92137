"""`--help`, `--PASS --help`, `--help-all` and `--list-passes`."""

import re
import shlex
import subprocess
import sys

import pytest

from padopt.cli.flags import TAKES_VALUE
from padopt.cli.pass_help import GROUPS, help_on
from padopt.passes.lookup import names_builtin_pass, pass_names
from tests.support import ROOT

BUILT_IN = [name for name in pass_names() if names_builtin_pass(name, "")]
each_built_in = pytest.mark.parametrize("name", BUILT_IN)


def section(text, title):
    return " ".join(re.search(rf"^{title}:\n(.*?)(\n\n|\Z)", text, re.M | re.S)[1].split())


def test_help_fits_in_100_lines_of_80_columns():
    command = [sys.executable, "-m", "padopt", "--help"]
    lines = subprocess.check_output(command, text=True, env={"COLUMNS": "80"}).splitlines()
    assert len(lines) <= 100 and max(map(len, lines)) <= 80
    rows = [line.split() for line in lines]
    assert [n for n in BUILT_IN if [f"--{n}", *help_on(n).summary.split()] not in rows] == []


def test_plugins_stand_in_their_group_or_under_plugins(padopt):
    out = padopt("--help").out
    assert section(out, "Samples") == "--all-kinds Take an option of every kind."
    assert "--refuse Decline each return." in section(out, "Plugins")
    assert "cannot load the pass 'gone'" in section(out, "Plugins")
    assert "refuse Decline each return." in " ".join(padopt("--list-passes").out.split())


def test_the_help_of_a_plugin(padopt):
    status, out, _ = padopt("--all-kinds", "--help")
    assert status == 0 and "\n\n  It records itself, and changes nothing.\n\n" in out
    assert section(out, "Options").startswith("[loops=]N|auto Depth. [default: auto] max-bytes=N")
    assert out.endswith("Example:\n  padopt --all-kinds='2 transpose=1,0' --remarks\n")
    assert padopt("--refuse", "-h").out == (
        "Usage: padopt [FILE ...] --refuse\n\n  Decline each return.\n"
    )


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("--bucket --help", ["bucket"]),
        ("-help --bucket=no-such-option=1 missing.mlir", ["bucket"]),
        ("--pass tile=8 --pad --tile -h", ["tile", "pad"]),
        ("--resolve-shaped-type-result-dims --help", ["resolve-dims"]),
    ],
)
def test_help_is_on_the_passes_of_the_line_whatever_their_options(padopt, line, shown):
    status, out, err = padopt(*line.split())
    assert (status, re.findall(r"^Usage: .* --([\w-]+)", out, re.M), err) == (0, shown, "")


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("--gone --help", "cannot load the pass 'gone'"),
        ("--alignn --help", "did you mean '--align'"),
        ("--pass=alignn --help", "did you mean 'align'"),
        ("--help-all=false", "cannot be turned off"),
    ],
)
def test_help_that_cannot_be_given(padopt, line, says):
    status, out, err = padopt(*line.split())
    assert (status, out) == (2, "") and says in err


def test_help_all_has_every_flag_option_and_example(padopt):
    out = padopt("--align", "--help-all").out
    keys = [f"{option.key}=" for name in BUILT_IN for option in help_on(name).options]
    examples = [help_on(name).example for name in BUILT_IN]
    assert [text for text in (*TAKES_VALUE, *keys, *examples) if text not in out] == []
    assert "--mlir-timing" not in padopt("--help").out


@each_built_in
def test_a_built_in_pass_has_a_group_and_a_page(name):
    found = help_on(name)
    assert found.group in GROUPS
    page = re.search(r"See (docs/\S+\.md)", found.paragraphs[-1])[1]
    assert f"--{name}" in (ROOT / page).read_text(encoding="utf-8")


@each_built_in
def test_the_example_runs_and_needs_its_pass(padopt, monkeypatch, name):
    monkeypatch.chdir(ROOT)
    command, file, *flags = shlex.split(help_on(name).example)
    own = [flag for flag in flags if flag.partition("=")[0] == f"--{name}"]
    ran = padopt(file, *flags)
    assert (command, ran.status) == ("padopt", 0) and "warning" not in ran.err
    if name.startswith("require-"):
        assert padopt(file, *own).status == 1
    else:
        assert padopt(file, *(flag for flag in flags if flag not in own)).out != ran.out

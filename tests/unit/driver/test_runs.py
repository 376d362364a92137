import pytest

from padopt.passes import builtin
from tests.support import sample_passes
from tests.support.command import BROKEN, PROGRAM, TAGGED

MARKER = "// -----\n"


def test_remarks_appear_only_when_asked_for(padopt):
    assert padopt("--tag").err == ""
    assert "remark:" not in padopt("--tag", "--refuse").err
    status, _, err = padopt("--tag", "--refuse", "--remarks")
    assert status == 0
    assert "<stdin>:3:12: remark: appended x [tagged]" in err
    assert "<stdin>:5:3: remark: not done [no-way]" in err
    assert "<stdin>:4:13: note: %second is in the way" in err
    assert "note: hint: ask nicely" in err


def test_strict_stops_at_the_pass_that_declined(padopt):
    status, out, err = padopt("--refuse", "--crash", "--strict")
    assert (status, out) == (1, "")
    assert err.startswith("<stdin>:5:3: error: not done")


@pytest.mark.parametrize(("lines", "tags"), [("3", [1, 0]), ("4:9", [0, 1]), ("1:2", [0, 0])])
def test_lines_selects_ops(padopt, lines, tags):
    out = padopt("--tag", f"--lines={lines}").out
    assert [line.count("tag") for line in out.splitlines() if "my.op" in line] == tags


def test_a_crash_is_one_line_unless_debugging(padopt):
    status, out, err = padopt("--crash")
    assert (status, out, err.count("\n")) == (70, "", 1)
    assert "--crash" in err and "KeyError" in err
    assert "Traceback" in padopt("--crash", "--debug").err


def test_invalid_ir_is_our_fault_only_after_our_pass(padopt, monkeypatch):
    status, out, err = padopt("--corrupt")
    assert (status, out) == (1, "")
    assert "valid before the pass 'corrupt'" in err
    monkeypatch.setattr(sample_passes.Corrupt, "__module__", f"{builtin.__name__}.corrupt")
    assert padopt("--corrupt", "--verify-diagnostics")[:2] == (70, "")


def test_text_from_a_pass(padopt):
    assert padopt("--chatter") == (0, "ran on builtin.module\n" + padopt().out, "aside\n")
    assert padopt("--chatter", "--refuse", "--strict").out == ""


def test_dumps_after_each_pass_can_be_read_back(padopt):
    _, out, err = padopt("--tag=a", "--tag=b", "--mlir-print-ir-after-all")
    assert err.count("IR Dump After Tag (tag)") == 2
    dumps = padopt("--split-input-file", text=err).out.split(MARKER)
    assert dumps[1:] == [padopt("--tag=a").out, out]


def test_timing_names_each_stage(padopt):
    rows = padopt("--tag", "--mlir-timing").err.splitlines()[1:]
    stages = [row.split()[-1] for row in rows]
    assert stages == ["parsing", "verifying", "--tag", "printing", "total"]


def test_split_prints_the_chunks_that_succeed(padopt):
    status, out, err = padopt("--split-input-file", text=MARKER.join([PROGRAM, BROKEN, PROGRAM]))
    assert (status, out.split(MARKER)) == (1, [padopt().out, "", padopt().out])
    assert err.startswith("<stdin>:9:10: error: ")


@pytest.mark.parametrize("flags", [[], ["--split-input-file"]])
@pytest.mark.parametrize("marker", [MARKER, f"\n{MARKER}\n", MARKER * 2, "// ----- // two\n"])
def test_keep_names_keeps_markers(padopt, flags, marker):
    def twice(program):
        return f"{program}{marker}{program.replace('@f', '@g')}{MARKER}"

    assert padopt("--tag", "--keep-names", *flags, text=twice(PROGRAM)) == (0, twice(TAGGED), "")


def test_a_longer_rule_is_not_a_marker(padopt):
    text = PROGRAM.replace("  return", "// ----------\n  return")
    assert padopt("--split-input-file", text=text) == padopt()


@pytest.mark.parametrize(
    ("above", "beside", "says"),
    [
        ("// expected-error @+1 {{not done}}", "", ""),
        ("", "// expected-error {{[no-way]}}", ""),
        ("// expected-error @below {{not}}\n// expected-note@-2 {{%second}}", "", ""),
        ("// expected-error-re @+1 {{n{{[o]t}} d{{o{1}}}ne}}", "", ""),
        ("", "", "unexpected error: not done"),
        ("// expected-error @+1 {{other}}", "", 'expected error "other" was not produced'),
        ("// expected-error @above {{not done}}", "", "was not produced"),
        ("// expected-warning @+1 {{not done}}", "", "unexpected error"),
        ("// expected-error @+1 {{not}}", "// expected-error {{done}}", "was not produced"),
        ("// expected-note @+1 {{other}}", "// expected-error {{done}}", "expected note"),
        ("// expected-error-re {{a{{(}}}}", "", "bad regular expression"),
    ],
)
def test_verify_diagnostics(padopt, above, beside, says):
    text = PROGRAM.replace("  return %second : f32", f"{above}\n  return %second : f32 {beside}")
    status, out, err = padopt("--refuse", "--strict", "--verify-diagnostics", text=text)
    assert (status, out, bool(err)) == (bool(says), "", bool(says))
    assert says in err


def test_a_chunk_that_is_meant_to_fail_is_kept(padopt):
    expected = BROKEN.replace("f32\n", "f32 // expected-error {{undeclared}}\n")
    flags = ["--tag", "--keep-names", "--split-input-file", "--verify-diagnostics"]
    assert padopt(*flags, text=expected + MARKER + PROGRAM) == (0, expected + MARKER + TAGGED, "")

"""The spellings and flags that people bring from mlir-opt."""

import re
from pathlib import Path

import pytest

from tests.support import llvm
from tests.support.command import BROKEN, PROGRAM

TWICE = """func.func @f(%x: f32) -> (f32, f32) {
  %a = arith.negf %x : f32
  %b = arith.negf %x : f32
  return %a, %b : f32, f32
}
"""
WEIGHTS = f"""func.func @f() attributes {{
  few = dense<[1, 2]> : tensor<2xi32>, many = dense<[[1, 2], [3, 4]]> : vector<2x2xi32>,
  splat = dense<1> : tensor<9xi32>, hex = dense<"0x{bytes(range(200)).hex()}"> : tensor<200xi8>,
  sparse = sparse<[[0], [1], [2]], [4, 5, 6]> : tensor<5xi32>,
  text = "dense<[1, 2, 3]> : tensor<3xi32>",
  big = dense_resource<big> : tensor<3xi32>, small = dense_resource<small> : tensor<2xi32>
}} {{
  return
}}
{{-# dialect_resources: {{ builtin: {{
  big: "0x04000000010000000200000003000000", small: "0x040000000100000002000000"
}} }} #-}}
"""


@pytest.mark.parametrize("name", ["out", "my-file", "output", "one", "ne-shot.mlir", "a=b"])
def test_a_file_joined_to_o(padopt, name):
    assert padopt(f"-o{name}") == (0, "", "")
    assert Path(name).read_text() == padopt().out


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["-one-shot-bufferize"], "padopt FILE PASSES | mlir-opt --one-shot-bufferize"),
        (["--convert-scf-to-cf=a=1 b"], "| mlir-opt --convert-scf-to-cf='a=1 b'"),
        (["-p", "builtin.module(sccp)"], "| mlir-opt --sccp"),
        (["--emit-bytecode"], "a flag of mlir-opt"),
        (["-one-shot-bufferise"], "unknown flag"),
        (["-ouput=x"], "did you mean '--output'"),
        (["-otuput=x"], "did you mean '--output'"),
        (["-io", "out", "a.mlir"], "--in-place and --output cannot be used together"),
        (["--mlir-print-ir-after=ces"], "unknown pass 'ces'"),
        (["--verify-diagnostics=only-expcted"], "did you mean 'only-expected'"),
        (["--mlir-print-ir-module-scope=false"], "cannot be turned off"),
        (["-i", "a.mlir", "--mlir-elide-elementsattrs-if-larger=0"], "drops data"),
        (["--verify-equivalence", "--mlir-elide-resource-strings-if-larger=9"], "drops data"),
    ],
)
def test_refusals_write_no_file(padopt, words, says):
    status, out, err = padopt(*words)
    assert (status, out, list(Path().iterdir())) == (2, "", [])
    assert says in err


def test_the_last_value_of_a_switch_holds(padopt):
    flag = "--mlir-print-op-generic"
    assert padopt(f"{flag}=false", f"{flag}=true") == padopt(flag) != padopt()
    assert padopt(flag, f"{flag}=false") == padopt("--split-input-file=false") == padopt()


def test_p_is_the_pipeline(padopt):
    assert padopt("-p", "builtin.module(tag)") == padopt("-p=tag") == padopt("--tag") != padopt()


def test_unregistered_dialects_can_be_refused(padopt):
    assert "'my.op' is of a dialect" in padopt("--allow-unregistered-dialect=false").err
    assert padopt("--allow-unregistered-dialect=false", text=TWICE).status == 0


def test_verify_each_false_verifies_only_at_the_end(padopt, monkeypatch):
    verified = []
    monkeypatch.setattr("padopt.passes.manager.verify", verified.append)
    padopt("--tag", "--tag", "--tag", "--verify-each=false")
    assert len(verified) == 1
    padopt("--tag", "--tag", "--tag", "--verify-each")
    assert len(verified) == 4


def test_verify_roundtrip_sees_a_printer_that_loses_something(padopt, monkeypatch):
    text = TWICE.replace("%x : f32", "%x {note} : f32")
    assert padopt("--verify-roundtrip", "--cse", text=text) == padopt("--cse", text=text)
    assert padopt("--verify-roundtrip", text="my.op 1 by 2").status == 0
    monkeypatch.setattr("padopt.syntax.Printer.attributes", lambda *_, **__: "")
    status, out, err = padopt("--verify-roundtrip", text=text)
    assert (status, out) == (70, "") and "the custom form reads back as other IR" in err


def test_a_marker_of_ones_own(padopt):
    text = f"{TWICE}// cut\n{TWICE.rstrip()} // cut\n// CHECK: // cut\n{TWICE}"
    alone = padopt(text=TWICE).out
    assert padopt("--split-input-file=// cut", text=text).out == "// -----\n".join([alone] * 3)
    kept = padopt("--split-input-file=// cut", "--keep-names", text=f"{TWICE}// cut\n{TWICE}")
    assert kept.out == f"{TWICE}// cut\n{TWICE}"


def test_only_expected_allows_other_diagnostics(padopt):
    flag = "--verify-diagnostics=only-expected"
    assert [padopt(f, text=BROKEN).status for f in (flag, "--verify-diagnostics=all")] == [0, 1]
    assert padopt(flag, text="// expected-error {{never}}\n" + PROGRAM).status == 1


@pytest.mark.parametrize(
    ("flags", "dumps"),
    [
        (["--mlir-print-ir-before-all"], [("Before Cse", 2), ("Before Tag", 1)]),
        (["--mlir-print-ir-after=cse"], [("After Cse", 1)]),
        (
            ["--mlir-print-ir-before", "cse", "--mlir-print-ir-after=tag,canonicalize"],
            [("Before Cse", 2), ("After Tag", 1)],
        ),
    ],
)
def test_dumps_around_chosen_passes(padopt, flags, dumps):
    parts = re.split(
        r"// -----// IR Dump (\w+ \w+)", padopt("--cse", "--tag", *flags, text=TWICE).err
    )
    assert [(a, b.count("negf")) for a, b in zip(parts[1::2], parts[2::2], strict=True)] == dumps


def test_statistics_add_up_over_chunks(padopt):
    flags = "--cse", "--mlir-pass-statistics", "--split-input-file"
    err = padopt(*flags, text=f"{TWICE}// -----\n{TWICE}").err
    assert err.endswith(
        "Cse (cse)\n  (S) 8 ops before\n  (S) 6 ops after\n  (S) 2 erased arith.negf\n"
    )


@llvm.needs_llvm
@pytest.mark.parametrize(
    "flag",
    [
        *(f"--mlir-elide-elementsattrs-if-larger={n}" for n in (0, 2, 4)),
        *(f"--mlir-elide-resource-strings-if-larger={n}" for n in (27, 28, 36)),
    ],
)
def test_eliding_is_as_in_mlir_opt(padopt, flag):
    assert padopt(flag, text=WEIGHTS).out == llvm.mlir_opt(WEIGHTS, flag)


def test_eliding_reaches_unknown_ops_kept_text_and_dumps(padopt):
    text = "!t = tensor<3xi32>\n// dense<[1, 2, 3]> : !t\n%c = my.const dense<[1, 2, 3]> : !t\n"
    flags = "--keep-names", "--cse", "--mlir-print-ir-after-all"
    _, out, err = padopt("--mlir-elide-elementsattrs-if-larger=2", *flags, text=text)
    assert out == text.replace("const dense<[1, 2, 3]>", "const dense_resource<__elided__>")
    assert out in err

"""--pad-strides: the length of the rows, the choice of buffers, the budget, and the checks."""

import json

import pytest

from padopt.driver import Status
from padopt.passes import UsageError
from tests.support import llvm
from tests.support.equivalence import assert_equivalent, run_checked
from tests.support.scripts import diagnostics, run_text
from tests.unit.transforms.layout.strided_programs import FLAG, negate, program, remarks, spelled

SHARED = "#gpu.address_space<workgroup>"


def buffers(*types, op="alloc", name="f"):
    lines = (
        f"%m{n} = memref.{op}({', '.join(['%n'] * type_.count('?'))}) : memref<{type_}>"
        for n, type_ in enumerate(types)
    )
    return f"func.func @{name}(%n: index) {{\n" + "\n".join(lines) + "\nreturn\n}\n"


def allocated(text, options):
    """The type of each buffer afterwards. A second run must change nothing."""
    after = run_text(text, f"--pad-strides={options}").text
    assert run_text(after, f"--pad-strides={options}").text == after
    lines = (line for line in after.splitlines() if "memref.alloc" in line)
    return [line.split("memref<", 1)[1][:-1] for line in lines]


@pytest.mark.parametrize("op", ["alloc", "alloca"])
@pytest.mark.parametrize(
    ("before", "options", "after"),
    [
        ("4x10xf32", "64", "4x16xf32"),
        ("4x16xf32", "64", "4x16xf32"),
        ("2x3x10xf16", "64", "2x3x32xf16"),
        ("8x32xf32", "skew=4", "8x33xf32"),
        ("8x30xf32", "64 skew=4", "8x33xf32"),
        ("8x30xf32", "64 skew=64", "8x48xf32"),
        ("4x10xf32", "24", "4x12xf32"),
        ("4x3xvector<4xf32>", "64", "4x4xvector<4xf32>"),
        ("4x3xcomplex<f32>", "64", "4x8xcomplex<f32>"),
        ("?x10xi1", "16", "?x16xi1"),
        ("?x?xf32", "64 skew=4", "?x?xf32"),
        ("10xf32", "64", "10xf32"),
        ("0x10xf32", "64", "0x10xf32"),
    ],
)
def test_a_row_is_rounded_up_and_then_skewed(op, before, options, after):
    assert allocated(buffers(before, op=op), options) == [after]


@pytest.mark.parametrize(
    ("options", "own", "alignment"),
    [
        ("64", "", 64),
        ("64", "{alignment = 128}", 128),
        ("48", "", 16),
        ("8192", "", 4096),
        ("64 skew=4", "", None),
    ],
)
def test_the_first_row_starts_on_a_multiple_if_the_others_can(options, own, alignment):
    text = buffers("4x10xf32").replace("() :", f"() {own} :")
    after = run_text(text, f"--pad-strides={options}").text
    assert f"{{alignment = {alignment} : i64}}" in after if alignment else "alignment" not in after


@pytest.mark.parametrize(
    ("type_", "options", "code"),
    [
        ("4x10xf32, strided<[1, 4]>", "64", "has-layout"),
        ("4x10xi4", "64", "unknown-size"),
        ("4x10xi24", "48", "unknown-size"),
        ("4x10xvector<3xf32>", "48", "unknown-size"),
        ("4x10xvector<[4]xf32>", "64", "unknown-size"),
        ("4x10xf32", f"skew={2**62}", "size-too-large"),
    ],
)
def test_a_buffer_whose_rows_cannot_be_sized_is_declined(type_, options, code):
    assert remarks(buffers(type_), f"--pad-strides={options}") == [code]


@pytest.mark.parametrize("options", ["6", "skew=2"])
def test_bytes_must_be_whole_elements(options):
    outcome = run_text(buffers("4x12xf32"), f"--pad-strides={options}")
    [error] = diagnostics(outcome, "error")
    assert (error.code, error.location.line, outcome.text) == ("not-whole-elements", 2, "")


@pytest.mark.parametrize(
    "options", ["skew=0", "0", "skew=-4", "64 max-bytes=0", "64 memory-space=f32", "64 rows=2"]
)
def test_bad_options_are_errors(options):
    with pytest.raises(UsageError):
        run_text(buffers("4x10xf32"), f"--pad-strides={options}")


@pytest.mark.parametrize(("space", "chosen"), [("0", 0), ("3", 1), (SHARED, 2)])
def test_a_memory_space_selects_buffers(space, chosen):
    spaces = ["", ", 3 : i32", f", {SHARED}", ", #gpu.address_space<private>"]
    text = buffers(*(f"4x10xf32{each}" for each in spaces))
    after = allocated(text, f"64 memory-space={space}")
    assert [n for n, type_ in enumerate(after) if type_.startswith("4x16")] == [chosen]


@pytest.mark.parametrize(
    ("view", "more", "after"),
    [
        ("[0, 0] [8, 16] [1, 1] : !m to <8x16; 33, 1; 0>", "", "8x33xf32"),
        ("[0, 1] [8, 16] [1, 1] : !m to <8x16; 33, 1; 1>", "", "8x50xf32"),
        ("[0, 0] [8, 16] [1, 2] : !m to <8x16; 33, 2; 0>", "", "8x50xf32"),
        ("[0, 0] [8, 16] [1, 1] : !m to <8x16; 33, 1; 0>", negate("%m0", "!m"), "8x50xf32"),
    ],
)
def test_rows_are_padded_already_if_only_their_starts_are_used(view, more, after):
    uses = spelled(f"%v = memref.subview %m0{view}\n{more}\nreturn".replace("!m", "<8x33>"))
    assert allocated(buffers("8x33xf32").replace("return", uses), "skew=68") == [after]


def test_a_memory_space_without_buffers_is_a_warning():
    outcome = run_text(buffers("4x10xf32"), f"{FLAG} memory-space=3")
    assert [each.code for each in diagnostics(outcome, "warning")] == ["matches-no-op"]


@pytest.mark.parametrize(("limit", "padded"), [(455, 0), (456, 1), (551, 1), (552, 2)])
def test_the_budget_counts_every_buffer_of_one_function(limit, padded):
    types = "4x10xf32, 3", "4x10xf32, 3", "10xf32, 3", "99x99xf32"
    text = buffers(*types) + buffers(*types, name="g")
    after = allocated(text, f"64 memory-space=3 max-bytes={limit}")
    assert after.count("4x16xf32, 3") == 2 * padded


def test_the_budget_cannot_size_a_buffer_with_a_layout():
    text = buffers("4x10xf32", "4xf32, strided<[99]>")
    assert remarks(text, f"{FLAG} max-bytes=300") == ["over-budget"]


@pytest.mark.parametrize("space", ["", ", 3"])
def test_the_budget_leaves_out_globals_in_the_default_space(space):
    read = "%g = memref.get_global @g : memref<99xf32>\nreturn"
    text = buffers(f"4x10xf32{space}").replace("return", read) + "memref.global @g : memref<99xf32>"
    assert remarks(text, f"{FLAG} max-bytes=256") == ["padded-rows"]


def test_the_budget_needs_a_bound_on_each_size():
    text, flag = buffers("?x10xf32"), f"{FLAG} max-bytes=256"
    assert remarks(text, flag) == ["over-budget"]
    for most, code in ((4, "padded-rows"), (5, "over-budget")):
        size = f"%k = affine.min affine_map<()[n] -> (n, {most})>()[%n]\n%m0 = memref.alloc(%k)"
        assert remarks(text.replace("%m0 = memref.alloc(%n)", size), flag) == [code]


@pytest.mark.parametrize(("limit", "code"), [(295, "over-budget"), (296, "padded-rows")])
@pytest.mark.parametrize(
    "text",
    [
        """memref.global "private" @g : !other
        func.func @f() {
          %a = memref.get_global @g : !other
          %b = memref.get_global @g : !other
          %m = memref.alloc() : !tile
          return
        }""",
        """func.func @f() {
          "gpu.launch"() ({
          ^bb0(%a: !other):
            %m = memref.alloc() : !tile
            "gpu.terminator"() : () -> ()
          }) : () -> ()
          return
        }""",
    ],
    ids=["global", "launch"],
)
def test_the_budget_counts_shared_memory_that_is_not_allocated(text, limit, code):
    types = f"!other = memref<10xf32, {SHARED}>\n!tile = memref<4x10xf32, {SHARED}>\n"
    assert remarks(types + text, f"{FLAG} memory-space={SHARED} max-bytes={limit}") == [code]


@pytest.mark.parametrize(
    ("header", "code"), [("", "padded-rows"), ("workgroup(%a : memref<10xf32, 3>)", "over-budget")]
)
def test_the_budget_cannot_size_the_attributions_of_a_kernel(header, code):
    kernel = f"""gpu.func @f() {header} kernel {{
      %m = memref.alloc() : memref<4x10xf32, 3>
      gpu.return
    }}"""
    text = f"gpu.module @kernels {{ {kernel} {kernel.replace('@f', '@g')} }}"
    assert remarks(text, f"{FLAG} max-bytes=256") == [code, code]


def test_a_dealloc_frees_the_whole_buffer():
    text = program("""
    %b = memref.alloc() : !m
    %v = scf.for %i = %c0 to %n step %c1 iter_args(%p = %b) -> !m {
      linalg.negf ins(%m : !m) outs(%p : !m)
      memref.copy %p, %m : !m to !m
      scf.yield %p : !m
    }
    memref.dealloc %v : !m""")
    after = assert_equivalent(text, FLAG, "--keep-names", inputs=["4x10 true"])
    assert "memref.dealloc %b_padded : memref<4x16xf32>" in after


@llvm.needs_llvm
def test_a_row_may_depend_on_an_affine_loop():
    text = spelled("""func.func @f() {
      affine.for %i = 1 to 4 { %m = memref.alloca(%i) : <4x?> }
      return
    }""")
    assert "memref.subview" in llvm.mlir_opt(run_text(text, FLAG).text)


@pytest.mark.parametrize(("type_", "added"), [("4x10xf32", 96), ("?x10xf32", "24 * %n")])
def test_the_report_shows_the_added_bytes(type_, added):
    text = buffers(type_)
    assert f"Extra bytes: {added}\n" in run_text(text, FLAG, "--report").messages[-1]
    totals = json.loads(run_text(text, FLAG, "--report=json").messages[-1])["totals"]
    assert totals["extra_bytes"] == added


@pytest.mark.parametrize("shape", ["4x10", "?x?"])
def test_the_rewrite_is_proven(shape):
    text = program("", shape)
    assert run_text(text, f"{FLAG} skew=4", "--prove").status is Status.DONE


ANY = "%any = memref.cast %m : !m to <?x?; ?, ?; ?>\n"


@pytest.mark.parametrize(
    ("use", "status"),
    [
        (ANY + "%v = memref.cast %any : <?x?; ?, ?; ?> to <?x?; 10, 1; 0>", Status.DIFFERENT),
        (ANY + "%v = memref.cast %any : <?x?; ?, ?; ?> to <?x?>", Status.DIFFERENT),
        (
            "%s = memref.subview %m[%n, 0] [2, 2] [1, 1] : !m to <2x2; STRIDE, 1; ?>\n"
            "%v = memref.cast %s : <2x2; STRIDE, 1; ?> to <2x2; ?, 1; 10>",
            Status.DIFFERENT,
        ),
        (
            ANY + "%f = memref.collapse_shape %any [[0, 1]] : <?x?; ?, ?; ?> into <?; ?; ?>\n"
            "%e = memref.load %f[%d1] : <?; ?; ?>\n memref.store %e, %m[%c0, %c0] : !m",
            Status.UNDECIDED,
        ),
        (
            "%w = vector.broadcast %one : f32 to vector<4xf32>\n"
            "vector.store %w, %m[%c1, %c8] : !m, vector<4xf32>",
            Status.UNDECIDED,
        ),
    ],
    ids=["old-stride", "no-layout", "old-offset", "collapsed", "spans-rows"],
)
def test_the_check_refuses_longer_rows_where_the_layout_matters(use, status):
    text, padded = program(use.replace("STRIDE", "10")), spelled(" <4x10; 16, 1; 0>")
    wrong = program(use.replace("STRIDE", "16")).replace("memref<4x10xf32>", padded.strip())
    wrong = wrong.replace(
        f"%m = memref.alloc() :{padded}",
        spelled(f"""%whole = memref.alloc() : <4x16>
        %m = memref.subview %whole[0, 0] [4, 10] [1, 1] : <4x16> to {padded}"""),
    )
    assert "%whole" in wrong
    assert run_checked(text, other=wrong, inputs=["4x10 true"]).status is status

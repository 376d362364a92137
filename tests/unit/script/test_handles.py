"""Handles follow their ops through rewrites, until they are consumed."""

import pytest

from padopt.driver import Status
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import diagnostics, line_at, match, run_script, with_script

MATMUL = match("%op", "linalg.matmul")
TILE = """%tiled, %loops:3 = transform.structured.tile_using_for %op tile_sizes [2, 3, 4]
    : (!op) -> (!op, !op, !op, !op)
"""
PAD = """%padded, %pads, %copy = transform.structured.pad %tiled
    {padding_dimensions = [0, 1, 2], copy_back_op = "none"} : (!op) -> (!op, !op, !op)
"""
CANONICALIZE = """transform.apply_patterns to %f {
      transform.apply_patterns.canonicalization
    } {apply_cse} : !op
"""
FUNCTION = match("%f", "func.func")


def remark_at(handle, type_="!op"):
    return f'transform.debug.emit_remark_at {handle}, "here" : {type_}\n'


@pytest.mark.parametrize(
    ("script", "consumer"),
    [
        (MATMUL + TILE + remark_at("%op"), "tile_using_for"),
        (MATMUL + match("%alias", "linalg.matmul") + TILE + remark_at("%alias"), "tile_using_for"),
        (MATMUL + match("%inner", "arith.mulf") + TILE + remark_at("%inner"), "tile_using_for"),
        (match("%op", "linalg.matvec") + TILE + remark_at("%op"), "tile_using_for"),
        (
            f"{MATMUL} %v = transform.get_result %op[0] : (!op) -> !transform.any_value\n"
            + TILE
            + remark_at("%v", "!transform.any_value"),
            "tile_using_for",
        ),
        (
            f"{MATMUL} transform.foreach %op : !op {{\n^bb0(%tiled: !op):\n{PAD}}}\n"
            + remark_at("%op"),
            "structured.pad",
        ),
        (
            f"{MATMUL}{FUNCTION}"
            + '%g = transform.apply_registered_pass "lower-pack" to %f : (!op) -> !op\n'
            + remark_at("%op"),
            "apply_registered_pass",
        ),
    ],
)
def test_use_of_a_consumed_handle_points_at_the_consumer(script, consumer):
    (error,) = diagnostics(run_script(script), "error")
    assert "invalidated by a previously executed transform op" in error.message
    assert "emit_remark_at" in line_at(error.location)
    (note,) = [note for note in error.notes if "consumes its operand #0" in note.message]
    assert consumer in line_at(note.location)


def test_an_argument_that_is_marked_as_consumed_is_consumed():
    callee = "transform.named_sequence @eat(%x: !op {transform.consumed}) {\ntransform.yield\n}"
    call = "transform.include @eat failures(propagate) (%op) : (!op) -> ()\n"
    outcome = run_script(MATMUL + call + remark_at("%op"), more=callee)
    assert [error.code for error in diagnostics(outcome, "error")] == ["consumed-handle"]


def test_an_op_is_not_rewritten_twice():
    script = match("%once", "linalg.matmul") + "%op = transform.merge_handles %once, %once : !op\n"
    outcome = run_script(script + TILE)
    assert [error.code for error in diagnostics(outcome, "error")] == ["repeated-target"]


def test_handles_outlive_the_rebuilding_of_loops():
    script = f"""{MATMUL}{FUNCTION}{TILE}{PAD}
        %output = transform.get_producer_of_operand %padded[2] : (!op) -> !op
        %hoisted = transform.structured.hoist_pad %output by 1 loops : (!op) -> !op
        {CANONICALIZE}
        transform.apply_licm to %loops#2 : !op
        transform.apply_cse to %f : !op
        transform.apply_dce to %f : !op
        transform.annotate %loops#2 "innermost" : !op
        transform.annotate %padded "padded" : !op"""
    flags = "--transform-interpreter", "--erase-schedule"
    text = assert_equivalent(with_script(script), *flags, inputs=["7x9 9x5 7x5"])
    assert text.count("{innermost}") == 1
    assert text.count("linalg.matmul {kernel, padded}") == 1


SUMS = """func.func @f(%x: i32) -> (i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %a = arith.muli %x, %x : i32
  %b = arith.muli %x, %x : i32
  %dead = arith.subi %a, %x : i32
  %deader = arith.subi %dead, %x : i32
  %same = arith.addi %x, %zero : i32
  return %a, %b, %same : i32, i32, i32
}
"""


def test_a_merged_op_gives_way_to_its_twin():
    script = match("%op", "arith.muli") + "transform.apply_cse to %root : !op\n" + remark_at("%op")
    outcome = run_script(script, payload=SUMS)
    assert [remark.location.line for remark in diagnostics(outcome, "remark")] == [3, 3]


def test_an_erased_op_leaves_its_handles():
    script = match("%op", "arith.subi") + "transform.apply_dce to %root : !op\n" + remark_at("%op")
    outcome = run_script(script, payload=SUMS)
    assert (outcome.status, outcome.messages) == (Status.DONE, [])
    assert "subi" not in outcome.text


def test_use_of_a_handle_whose_op_was_folded_away_warns():
    script = match("%op", "arith.addi") + FUNCTION + CANONICALIZE + remark_at("%op")
    outcome = run_script(script, payload=SUMS)
    assert [message.code for message in outcome.messages] == ["lost-op"]


def test_a_decline_gives_its_reason_and_leaves_the_other_targets_their_turn():
    script = f"""{match("%all", "arith.constant", "linalg.matmul")}
        transform.sequence %all : !op failures(suppress) {{
        ^bb0(%targets: !op):
          %generic = transform.structured.generalize %targets : (!op) -> !op
          transform.annotate %generic "made" : !op
        }}"""
    text = assert_equivalent(with_script(script), "--transform-interpreter", "--erase-schedule")
    assert "linalg.matmul" not in text and "made" in text
    (error,) = diagnostics(run_script(script.replace("suppress", "propagate")), "error")
    assert error.message.endswith("it does not apply to arith.constant")


def test_a_registered_pass_takes_options_and_parameters():
    script = f"""{FUNCTION} %size = transform.param.constant 3 -> !n
        %g = transform.apply_registered_pass "tile"
            with options = {{sizes = [2, %size, 0], op = "linalg.matmul"}}
            to %f : (!op, !n) -> !op"""
    assert run_script(script).text == run_script("", "--tile=2,3,0 op=linalg.matmul").text
    assert "scf.for" in run_script(script).text

"""The script ops that find ops, show them and run other script ops."""

import pytest

from padopt.driver import Status
from tests.support import llvm
from tests.support.scripts import diagnostics, match, run_script, run_text, with_script

NEST = """\
func.func @main(%n: index, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %outer = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> (f32) {
    %inner = scf.for %j = %c0 to %n step %c1 iter_args(%b = %a) -> (f32) {
      %sum = arith.addf %b, %x {mark = 1} : f32
      %square = arith.mulf %sum, %sum {mark = 2} : f32
      %less = arith.subf %square, %sum : f32
      scf.yield %less : f32
    }
    scf.yield %inner : f32
  }
  return %outer : f32
}
"""
MATCH = "%out = transform.structured.match"
ONE = ": (!op) -> !op\n"
MATH = match("%math", "arith.addf", "arith.mulf", "arith.subf")
SUM = match("%sum", "arith.addf")
PARENT = MATH + "%out = transform.get_parent_op %math"
TO_VALUES = " : (!op) -> !transform.any_value\n"
DEFINING = "%out = transform.get_defining_op %v : (!transform.any_value) -> !op\n"

# A script that defines %out, and the lines of NEST on which the ops in it stand.
FOUND = [
    (match("%out", "scf.for", "arith.mulf"), [7, 5, 4]),
    (f"{MATCH} interface{{LoopLikeInterface}} in %root {ONE}", [5, 4]),
    (f"{MATCH} interface{{LinalgOp}} in %root {ONE}", []),
    (f"{MATCH} attributes {{mark = 2}} in %root {ONE}", [7]),
    (f'{MATCH} attributes {{sym_name = "main"}} in %root {ONE}', [1]),
    (f"{MATCH} filter_result_type = index in %root {ONE}", [2, 3]),
    (f'{MATCH} ops{{["arith.addf"]}} filter_operand_types = [f32, f32] in %root {ONE}', [6]),
    (f'{MATH} %out = transform.select "arith.subf" in %math {ONE}', [8]),
    (f"{PARENT} {ONE}", [5, 5, 5]),
    (f'{PARENT} {{op_name = "scf.for", nth_parent = 2, deduplicate}} {ONE}', [4]),
    (f"{PARENT} {{isolated_from_above, deduplicate}} {ONE}", [1]),
    (f'{PARENT} {{op_name = "scf.if", allow_empty_results}} {ONE}', []),
    (match("%sub", "arith.subf") + f"%out = transform.get_producer_of_operand %sub[1] {ONE}", [6]),
    (f"{MATH}{SUM} %out = transform.merge_handles %sum, %math : !op", [6, 6, 7, 8]),
    (f"{MATH}{SUM} %out = transform.merge_handles deduplicate %math, %sum : !op", [6, 7, 8]),
    (f"{MATH} %a, %out, %c = transform.split_handle %math : (!op) -> (!op, !op, !op)", [7]),
    (
        f"{MATH} %out, %b = transform.split_handle %math {{overflow_result = 0}}"
        " : (!op) -> (!op, !op)",
        [6, 8],
    ),
    (f"{MATH} %v = transform.get_result %math[-1] {TO_VALUES}{DEFINING}", [6, 7, 8]),
    (
        match("%sub", "arith.subf")
        + f"%v = transform.get_operand %sub[except(1)] {TO_VALUES}{DEFINING}",
        [7],
    ),
    (
        f"""{MATH} %out = transform.foreach %math : !op -> !op {{
        ^bb0(%one: !op):
          %loop = transform.get_parent_op %one {ONE}
          %both = transform.merge_handles %one, %loop : !op
          transform.yield %both : !op
        }}""",
        [6, 5, 7, 5, 8, 5],
    ),
    (
        f"""{SUM} %out = transform.sequence %sum : !op -> !op failures(suppress) {{
        ^bb0(%one: !op):
          %none = get_producer_of_operand %one[0] {ONE}
          %both = merge_handles %none, %one : !op
          yield %both : !op
        }}""",
        [6],
    ),
]


@pytest.mark.parametrize(("script", "lines"), FOUND)
def test_what_a_handle_holds(script, lines):
    outcome = run_script(f'{script}\ntransform.debug.emit_remark_at %out, "x" : !op', payload=NEST)
    assert outcome.status is Status.DONE
    assert [remark.location.line for remark in diagnostics(outcome, "remark")] == lines


@llvm.needs_llvm
@pytest.mark.parametrize("script", [script for script, _ in FOUND])
def test_printing_a_handle_agrees_with_mlir_opt(script):
    text = with_script(f'{script}\ntransform.print %out {{name = "out"}} : !op', NEST)
    ours = run_text(text, "--transform-interpreter")
    assert ours.printed + ours.text == llvm.mlir_opt(text, "--transform-interpreter")


def test_a_consumer_is_listed_once():
    script = f"""{SUM} %out = transform.get_consumers_of_result %sum[0] {ONE}
        %count = transform.num_associations %out : (!op) -> !n
        transform.debug.emit_param_as_remark %count, "users:" at %sum : !n, !op"""
    (remark,) = diagnostics(run_script(script, payload=NEST), "remark")
    assert (remark.message, remark.location.line) == ("users: 2 : i64", 6)


FAILURES = [
    (f"{SUM} %x = transform.get_producer_of_operand %sum[0] {ONE}", "no-producer", True),
    (f"{SUM} %x = transform.get_producer_of_operand %sum[2] {ONE}", "no-producer", True),
    (f'{PARENT} {{op_name = "scf.if"}} {ONE}', "no-parent", True),
    (f"{MATH} %x:2 = transform.split_handle %math : (!op) -> (!op, !op)", "handle-size", True),
    (f"{SUM} %v = transform.get_result %sum[1] {TO_VALUES}", "bad-position", True),
    (f"{SUM} transform.apply_licm to %sum : !op", "wrong-op-kind", True),
    (
        match("%c", "arith.constant") + 'transform.annotate %c "value" : !op',
        "cannot-annotate",
        True,
    ),
    (
        f"{MATH}{SUM} transform.foreach %math, %sum : !op, !op {{\n^bb0(%a: !op, %b: !op):\n}}",
        "handle-size",
        True,
    ),
    (MATH + match("%x", "a.b", within="%math"), "handle-size", False),
    (f"{SUM} %x = transform.get_consumers_of_result %sum[1] {ONE}", "bad-position", False),
    (f'{SUM} %x = transform.cast %sum : !op to !transform.op<"scf.for">', "handle-type", False),
    ("%x = transform.param.constant 1 : i32 -> !n", "handle-type", False),
    (f'%x = transform.apply_registered_pass "erase-schedule" to %root {ONE}', "bad-pass", False),
    (f'%x = transform.apply_registered_pass "vectorise" to %root {ONE}', "bad-pass", False),
    (
        f'%x = transform.apply_registered_pass "transform-interpreter" to %root {ONE}',
        "bad-pass",
        False,
    ),
]


@pytest.mark.parametrize(("script", "code", "is_silenceable"), FAILURES)
def test_only_a_silenceable_failure_can_be_suppressed(script, code, is_silenceable):
    assert [e.code for e in diagnostics(run_script(script, payload=NEST), "error")] == [code]
    callee = f"transform.named_sequence @try(%root: !op) {{\n{script}\ntransform.yield\n}}"
    call = "transform.include @try failures(suppress) (%root) : (!op) -> ()"
    outcome = run_script(call, "--remarks", payload=NEST, more=callee)
    assert outcome.status is (Status.DONE if is_silenceable else Status.BAD_INPUT)
    assert code in [d.code for d in diagnostics(outcome, "remark" if is_silenceable else "error")]


def test_a_script_sees_through_the_region_of_an_unknown_op():
    payload = """func.func @f(%x: f32) {
      %sum = arith.addf %x, %x : f32
      "other.scope"() ({
        %negated = arith.negf %sum : f32
      }) : () -> ()
      return
    }"""
    script = f"""{match("%use", "arith.negf")}{match("%scope", "other.scope")}
        %producer = transform.get_producer_of_operand %use[0] {ONE}
        %user = transform.get_consumers_of_result %producer[0] {ONE}
        %inside = transform.structured.match in %scope {ONE}
        %all = transform.merge_handles %producer, %user, %inside : !op
        transform.verify %scope : !op
        transform.print %all {{skip_regions}} : !op"""
    assert run_script(script, payload=payload).printed.splitlines()[1:] == [
        "%0 = arith.addf %arg0, %arg0 : f32",
        "%1 = arith.negf %0 : f32",
        "%1 = arith.negf %0 : f32",
        '"other.scope"() ({...}) : () -> ()',
    ]


def test_the_payload_root_can_be_tagged():
    payload = NEST.replace("%less : f32\n    }", '%less : f32\n    } {transform.target_tag = "a"}')
    text = with_script('transform.debug.emit_remark_at %root, "x" : !op', payload)
    outcome = run_text(text, "--transform-interpreter=debug-payload-root-tag=a")
    assert [remark.location.line for remark in diagnostics(outcome, "remark")] == [5]
    outcome = run_text(text, "--transform-interpreter=debug-payload-root-tag=b")
    assert [error.code for error in diagnostics(outcome, "error")] == ["no-payload-root"]


@pytest.mark.parametrize("dialect", ["util", "gpu"])
def test_another_projects_function_is_an_isolated_parent(dialect):
    functions = "".join(
        f"{dialect}.func @{op}(%x: f32) {{\n%y = arith.{op} %x, %x : f32\n{dialect}.return\n}}\n"
        for op in ("addf", "mulf")
    )
    parent = f"%out = transform.get_parent_op %sum {{isolated_from_above}} {ONE}"
    text = run_script(f"{SUM}{parent} transform.apply_dce to %out : !op", payload=functions).text
    assert "= arith.addf" not in text and "= arith.mulf" in text

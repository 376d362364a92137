"""Matchers, PDL patterns, and what is left to mlir-opt."""

import pytest

from tests.support.scripts import (
    PAYLOAD,
    codes,
    diagnostics,
    match,
    rewritten,
    run_script,
    run_text,
    signature,
)


def sequence(name, body, yielded=""):
    arrow, values = (" -> !op", f"{yielded} : !op") if yielded else ("", "")
    head = f"transform.named_sequence @{name}(%op: !op){arrow}"
    return f"{head} {{\n{body}\ntransform.yield {values}\n}}\n"


def matcher(name, *op_names):
    listed = ", ".join(f'"{each}"' for each in op_names)
    return sequence(name, f"transform.match.operation_name %op [{listed}] : !op", "%op")


def marking(name):
    return sequence(name, f'transform.annotate %op "{name}" : !op')


MATCHERS = matcher("is_matmul", "linalg.matmul") + matcher(
    "is_linalg", "linalg.fill", "linalg.matmul"
)
TILE = "%t, %loop = transform.structured.tile_using_for %op tile_sizes [2]" + signature(1, 2)


def test_each_op_gets_the_action_of_its_first_matcher():
    script = "transform.foreach_match in %root @is_matmul -> @first, @is_linalg -> @second"
    more = MATCHERS + marking("first") + marking("second")
    after = rewritten(script + signature(1, 1), PAYLOAD, more=more)
    assert "linalg.matmul {first, kernel}" in after and "linalg.fill {second}" in after


@pytest.mark.parametrize("restrict", ["", "restrict_root"])
def test_the_root_is_visited_only_on_request(restrict):
    script = match("%m", "linalg.matmul") + f"transform.foreach_match {restrict} in %m"
    script += " @is_matmul -> @seen" + signature(1, 1)
    after = rewritten(script, PAYLOAD, more=MATCHERS + marking("seen"))
    assert ("seen" in after) == bool(restrict)


def test_what_actions_yield_is_gathered_and_their_new_ops_are_not_visited():
    script = "%same, %loops = transform.foreach_match in %root @is_linalg -> @tile"
    script += signature(1, 2) + 'transform.annotate %loops "made" : !op'
    after = rewritten(script, PAYLOAD, more=MATCHERS + sequence("tile", TILE, "%loop"))
    assert after.count("scf.for") == after.count("{made}") == 2


def test_an_action_may_yield_several_ops_only_when_they_are_flattened():
    more = MATCHERS + sequence("twice", "%two = transform.merge_handles %op, %op : !op", "%two")
    script = "transform.foreach_match FLAG in %root @is_matmul -> @twice" + signature(1, 2)
    assert codes(script.replace("FLAG", ""), PAYLOAD, more=more) == ["handle-size"]
    assert codes(script.replace("FLAG", "flatten_results"), PAYLOAD, more=more) == []


def test_a_failed_action_is_reported_after_the_walk():
    failing = "transform.structured.interchange %op iterator_interchange = [0]" + signature(1, 1)
    script = "transform.foreach_match in %root @is_linalg -> @fail" + signature(1, 1)
    outcome = run_script(script, more=MATCHERS + sequence("fail", failing))
    (error,) = diagnostics(outcome, "error")
    assert error.code == "action-failed"
    assert sum("it does not apply to linalg." in note.message for note in error.notes) == 2


def test_collecting_what_a_matcher_yields():
    fed = sequence(
        "fed_by_fill",
        'transform.match.operation_name %op ["linalg.matmul"] : !op\n'
        "%p = transform.get_producer_of_operand %op[2] : (!op) -> !op\n"
        "%count = transform.num_associations %p : (!op) -> !n\n"
        "%one = transform.param.constant 1 : i64 -> !n\n"
        "transform.match.param.cmpi eq %count, %one : !n",
        "%p",
    )
    script = "%all = transform.collect_matching @fed_by_fill in %root" + signature(1, 1)
    script += 'transform.annotate %all "found" : !op'
    assert "linalg.fill {found}" in rewritten(script, PAYLOAD, more=fed)
    assert "found" not in rewritten(script, PAYLOAD, more=fed.replace("cmpi eq", "cmpi lt"))


def test_a_matcher_must_not_change_the_payload():
    script = "transform.collect_matching @tile in %root" + signature(1, 1)
    assert codes(script, PAYLOAD, more=sequence("tile", TILE, "%t")) == ["bad-matcher"]


def test_a_match_op_outside_a_matcher_fails_like_any_other():
    assert codes("transform.match.operation_empty %root : !op", PAYLOAD) == ["not-matched"]


def by_pattern(pattern):
    text = f"""{PAYLOAD}
    transform.with_pdl_patterns {{
    ^bb0(%module: !pdl.operation):
      pdl.pattern @p : benefit(1) {{
        %values = operands
        %types = types
        {pattern}
        rewrite %op with "transform.dialect"
      }}
      sequence %module {{
      ^bb0(%root: !pdl.operation):
        %found = pdl_match @p in %root
        transform.annotate %found "found" : !pdl.operation
      }}
    }}"""
    return run_text(text, "--test-transform-dialect-interpreter", "--erase-schedule")


ANY = "(%values : !pdl.range<value>) -> (%types : !pdl.range<type>)"
FED = f"""%p = operation "NAME"{ANY}
    %r = result 0 of %p
    %others = operands
    %op = operation (%others, %r : !pdl.range<value>, !pdl.value) -> (%types : !pdl.range<type>)"""


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        (f'%op = operation "linalg.fill"{ANY}', ["linalg.fill"]),
        (FED.replace("NAME", "linalg.fill"), ["linalg.matmul"]),
        (FED.replace("NAME", "linalg.copy"), []),
        (
            "%a = attribute = 0.0 : f32\n%op = operation" + ANY.replace("->", '{"value" = %a} ->'),
            ["arith.constant"],
        ),
    ],
)
def test_pdl_patterns(pattern, found):
    lines = by_pattern(pattern).text.splitlines()
    assert [line.split()[2] for line in lines if "found" in line] == found


def test_a_native_constraint_is_refused():
    pattern = f'%op = operation{ANY}\napply_native_constraint "c"(%op : !pdl.operation)'
    assert [each.code for each in diagnostics(by_pattern(pattern), "error")] == ["unsupported-op"]


@pytest.mark.parametrize("level", ["test-hoist-padding-2-level", "test-hoist-padding=2"])
def test_the_first_run_lines_for_hoisting(level):
    padded = run_text(PAYLOAD, "--tile=sizes=2,3,4", "--pad").text
    hoisted = run_text(padded, f"-test-linalg-transform-patterns={level}").text
    assert hoisted == run_text(padded, "--hoist-padding=2").text != padded


@pytest.mark.parametrize(
    "step",
    [
        "%f = transform.structured.hoist_redundant_vector_transfers %root : (!op) -> !op",
        "%b = transform.bufferization.one_shot_bufferize %root : (!op) -> !op",
        '%b = transform.apply_registered_pass "one-shot-bufferize" to %root : (!op) -> !op',
    ],
)
def test_what_is_left_to_mlir_opt_says_how_to_split_the_script(step):
    (error,) = diagnostics(run_script(step), "error")
    assert error.message.endswith("is mlir-opt's job")
    assert "mlir-opt --transform-interpreter=entry-point=rest" in error.notes[-1].message

"""What is checked before a script changes anything."""

import pytest

from padopt.driver import Status
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import PAYLOAD, diagnostics, match, run_script, run_text, with_script

HOIST = "%f = transform.structured.hoist_redundant_vector_transfers %root : (!op) -> !op\n"
TOP_LEVEL = "transform.sequence failures(propagate) {{\n^bb0(%root: !pdl.operation):\n{}\n}}\n"


def sequence(name, body=""):
    return f"transform.named_sequence @{name}(%root: !op) {{\n{body}\ntransform.yield\n}}\n"


def include(name):
    return f"transform.include @{name} failures(suppress) (%root) : (!op) -> ()\n"


def test_every_unsupported_op_is_named_before_anything_runs():
    script = f"""transform.print
        {include("later")}
        transform.apply_patterns to %root {{
          transform.apply_patterns.vector.lower_contraction lowering_strategy = "dot"
        }} : !op"""
    outcome = run_script(script, more=sequence("later", HOIST))
    job = "beyond transform.structured.vectorize, work on vectors is mlir-opt's job"
    names = "structured.hoist_redundant_vector_transfers", "apply_patterns.vector.lower_contraction"
    assert [str(message).partition("error: ")[2] for message in outcome.messages] == [
        f"padopt does not implement 'transform.{name}'; {job}" for name in names
    ]


def test_an_unsupported_op_that_is_not_run_passes_through():
    assert run_script("", more=sequence("unused", HOIST)).status is Status.DONE
    assert "hoist_redundant_vector_transfers %arg0" in run_text(with_script(HOIST)).text


def test_recursion_is_refused():
    outcome = run_script(
        include("a"), more=sequence("a", include("b")) + sequence("b", include("a"))
    )
    assert [error.code for error in diagnostics(outcome, "error")] == ["recursion"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (PAYLOAD, "could not find a nested named sequence with name: __transform_main"),
        (TOP_LEVEL.format("") * 2, "more than one top-level transform op"),
        (with_script("").replace("(%root: !transform.any_op)", "()"), "must take one argument"),
    ],
)
def test_the_entry_point_must_be_clear(text, words):
    (error,) = diagnostics(run_text(text, "--transform-interpreter"), "error")
    assert words in error.message


def test_an_unknown_attribute_gets_a_warning():
    script = match("%op", "linalg.matmul") + (
        "%p:3 = transform.structured.pad %op {padding_dimension = [0]} : (!op) -> (!op, !op, !op)"
    )
    (warning,) = diagnostics(run_script(script), "warning")
    assert "'padding_dimension' has no effect" in warning.message
    assert "padding_dimensions" in warning.notes[0].message


def test_a_script_of_2023_runs():
    script = """%op = transform.structured.match ops{["linalg.matmul"]} in %root
        %tiled, %loops:3 = transform.structured.tile_to_scf_for %op [2, 3, 4]
        %padded = transform.structured.pad %tiled {pack_paddings = [1, 1, 0],
            padding_dimensions = [0, 1, 2], pad_to_multiple_of = [1, 1, 8]}
        %pad = get_producer_of_operand %padded[1]
        transform.structured.hoist_pad %pad by 2 loops"""
    flags = "--transform-interpreter", "--erase-schedule"
    text = assert_equivalent(PAYLOAD + TOP_LEVEL.format(script), *flags, inputs=["7x9 9x5 7x5"])
    assert text.count("nofold") == 2
    assert "tensor<2x8xf32>, tensor<8x3xf32>" in text


PAD = "%p:3 = transform.structured.pad %root {} : (!op) -> (!op, !op, !op)"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (PAD.format("{nofold_flags = [2]}"), "to contain booleans"),
        (PAD.format("{padding_dimensions = [-1]}"), "to contain positive integers"),
        (PAD.format("pad_to_multiple_of [2]"), "as many multiples as padding_dimensions"),
        (PAD.format('{copy_back_op = "memcpy"}'), "invalid copy_back_op"),
        (PAD.format("{transpose_paddings = [[1, 1]]}"), "to be a permutation"),
        (PAD.format("{pack_paddings = [1], nofold_flags = [0]}"), "as well as today's form"),
        (PAD.format('{pad_to_multiple_of = ["a"]}'), "must be a list of integers"),
        (
            "%t = transform.structured.tile_using_for %root tile_sizes [2] : (!op) -> !op",
            "expected number of loops to tile (1)",
        ),
        (
            "%h = transform.structured.hoist_pad %root by 1 loops, transpose by [1] : (!op) -> !op",
            "to be a permutation",
        ),
        ("%x = transform.get_parent_op %root : (!op) -> !n", "must be a handle to ops"),
        ("%x = transform.split_handle %root : (!op) -> !n", "same kind of handle"),
        ("%x = transform.get_result %root[0, 0] : (!op) -> !transform.any_value", "unique"),
        ("transform.foreach %root : !op {\n^bb0(%x: !n):\n}", "block arguments"),
        ("transform.apply_patterns to %root {\ntransform.print\n} : !op", "only sets of patterns"),
        (include("nowhere"), "does not reference a named transform sequence"),
    ],
)
def test_a_malformed_op_is_refused(script, words):
    (error,) = diagnostics(run_text(with_script(script)), "error")
    assert words in error.message


def test_a_readonly_argument_may_not_be_consumed():
    text = with_script(PAD.format("")).replace("any_op) {", "any_op {transform.readonly}) {")
    (error,) = diagnostics(run_text(text), "error")
    assert "argument #0 is consumed in the body" in error.message

"""What sampling needs for exported networks: token ids, tied sizes, buckets and uint8."""

import pytest

from padopt.checking.sampling import verdicts
from padopt.driver import Status
from tests.support.equivalence import run_checked, said
from tests.support.programs import exports
from tests.support.scripts import run_text

IDS, ROWS = "tensor<?x?xi64>", "tensor<?x?xf32>"


def embedding(extra=""):
    """Adds a row of a large table to one of a table of two, as BERT does with token types."""
    return f"""func.func @f(%ids: {IDS}, %types: {IDS}, %words: tensor<3000xf32>,
        %kinds: tensor<2xf32>, %out: {ROWS}) -> {ROWS} {{
      %r = linalg.map ins(%ids, %types : {IDS}, {IDS}) outs(%out : {ROWS})
          (%id: i64, %type: i64, %old: f32) {{
        %row = arith.index_cast %id : i64 to index
        %kind = arith.index_cast %type : i64 to index
        {extra}
        %a = tensor.extract %words[{"%other" if extra else "%row"}] : tensor<3000xf32>
        %b = tensor.extract %kinds[%kind] : tensor<2xf32>
        %sum = arith.addf %a, %b : f32
        linalg.yield %sum : f32
      }}
      return %r : {ROWS}
    }}"""


def test_token_ids_come_from_the_whole_vocabulary():
    agreement = run_checked(embedding(), "--remarks", "--pad=4")
    assert agreement.status is Status.DONE, said(agreement)
    assert "data: ids" in said(agreement)
    narrowed = (
        "%low = arith.trunci %id : i64 to i11\n%other = arith.index_castui %low : i11 to index"
    )
    assert run_checked(embedding(), other=embedding(narrowed)).status is Status.DIFFERENT


@pytest.mark.parametrize("outline", ["false", "true"])
def test_a_fault_in_only_the_last_bucket_is_found(outline):
    text = exports.decode_step(0, []).text
    bucketed = run_text(text, f"--bucket=4,11 otherwise=assert outline={outline}").text
    before, found, after = bucketed.rpartition("math.exp ")
    assert found in before
    outcome = run_checked(text, other=f"{before}math.exp2 {after}")
    assert outcome.status is Status.DIFFERENT, said(outcome)


def test_a_piece_is_not_run_past_the_assertion_of_its_bucket(monkeypatch):
    text = """func.func @f(%t: tensor<?xf32>, %start: tensor<f32>) -> tensor<f32> {
      %r = linalg.reduce { arith.addf } ins(%t : tensor<?xf32>) outs(%start : tensor<f32>)
        dimensions = [0]
      %s = arith.mulf %r, %r : tensor<f32>
      return %s : tensor<f32>
    }"""
    monkeypatch.setattr(verdicts, "_SHARE_FOR_A_SMALL_FUNCTION", 0)
    outcome = run_checked(text, "--bucket=8 otherwise=assert", "--remarks")
    assert outcome.status is Status.DONE, said(outcome)
    assert "pieces" in said(outcome)


def test_a_network_that_is_all_one_piece_gets_the_budget_as_a_whole(monkeypatch):
    monkeypatch.setattr(verdicts, "_SHARE_FOR_A_SMALL_FUNCTION", 0)
    outcome = run_checked(exports.prefill(0, []).text, "--bucket=8 otherwise=assert", "--remarks")
    assert outcome.status is Status.DONE, said(outcome)
    assert "piece" not in said(outcome)


def quantized(value):
    return f"""func.func @f(%t: tensor<4xf32>) -> tensor<4xi8> {{
      %low = arith.constant dense<{value}> : tensor<4xf32>
      %bytes = arith.fptosi %low : tensor<4xf32> to tensor<4xi8>
      %bits = arith.bitcast %t : tensor<4xf32> to tensor<4xi32>
      %short = arith.trunci %bits : tensor<4xi32> to tensor<4xi8>
      %r = arith.addi %bytes, %short : tensor<4xi8>
      return %r : tensor<4xi8>
    }}"""


def test_a_signed_conversion_to_uint8_is_compared_by_its_bits_with_a_warning():
    outcome = run_checked(quantized(200.0), other=quantized(200.25))
    assert outcome.status is Status.DONE, said(outcome)
    assert "fits only as an unsigned number" in said(outcome)
    assert run_checked(quantized(200.0), other=quantized(201.0)).status is Status.DIFFERENT
    assert run_checked(quantized(300.0), other=quantized(300.25)).status is Status.UNDECIDED


def test_an_original_that_is_defined_allows_no_such_conversion():
    assert run_checked(quantized(-56.0), other=quantized(200.0)).status is Status.DIFFERENT

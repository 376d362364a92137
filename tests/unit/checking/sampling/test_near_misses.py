"""Faults that random data misses are found, and right rewrites that resemble them pass."""

import pytest

from padopt.checking.sampling import verdicts
from padopt.driver import Status
from tests.support.equivalence import run_checked, said
from tests.unit.checking.sampling.networks import residual_network
from tests.unit.checking.sampling.pairs import HIDDEN, RIGHT, WRONG, function


def compared(pair, status):
    outcome = run_checked(pair[0], other=pair[1])
    assert outcome.status is status, said(outcome)
    return said(outcome)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_rewrite_is_refuted(name):
    compared(WRONG[name], Status.DIFFERENT)


@pytest.mark.parametrize("name", HIDDEN)
def test_a_fault_that_no_run_shows_is_not_approved(name):
    compared(HIDDEN[name], Status.UNDECIDED)


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_rewrite_is_approved(name):
    compared(RIGHT[name], Status.DONE)


def test_a_lone_extreme_is_reported_with_its_place():
    assert "1024.0 at [999]" in compared(WRONG["maximum skips its last tile"], Status.DIFFERENT)


def test_a_near_miss_is_reported_with_its_operands():
    message = compared(HIDDEN["threshold after a product is off by one"], Status.UNDECIDED)
    assert "on 70001, this gives 70001, but the original gives 0" in message


def test_a_lost_assertion_is_reported_with_its_message():
    message = compared(WRONG["assertion on a size is off by one"], Status.DIFFERENT)
    assert "has lost an assertion" in message
    assert 'fails: "refused"' in message
    assert "--inputs='513 513'" in message


def test_pieces_notice_a_lost_assertion_and_allow_a_moved_one(monkeypatch):
    monkeypatch.setattr(verdicts, "_SHARE_FOR_A_SMALL_FUNCTION", 1e-6)
    plain = residual_network(1)
    check = """%c0 = arith.constant 0 : index
    %first = tensor.extract %x[%c0, %c0] : tensor<5x12xf32>
    %is_number = arith.cmpf ord, %first, %first : f32
    cf.assert %is_number, "a NaN"
    """
    late = plain.replace("return", check + "return")
    compared((late, plain), Status.DIFFERENT)
    compared((late, plain.replace("%zero =", check + "%zero =")), Status.DONE)


def test_a_rank_past_numpys_limit_cannot_be_told():
    tall = f"tensor<{'1x' * 65}f32>"
    pair = [
        function(f"%t: {tall}", f"%r = {op} %t : {tall}", tall) for op in ("math.absf", "math.exp")
    ]
    assert "more than 32 dims" in compared(pair, Status.UNDECIDED)

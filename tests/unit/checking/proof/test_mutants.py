"""No mutant of a right rewrite is both proved and shown to differ."""

import pytest

import padopt
from tests.support import proof_mutants
from tests.support.proof_mutants import MUTANTS_PER_REWRITE, REWRITES, fate_of


@pytest.mark.parametrize("rewrite", range(len(REWRITES)))
def test_a_mutant_that_is_proved_does_not_differ(rewrite):
    first = rewrite * MUTANTS_PER_REWRITE
    for seed in range(first, first + 4):
        fate, mutant = fate_of(seed)
        assert fate != "false proof", padopt.to_text(mutant)


def test_a_prover_that_approves_everything_is_caught(monkeypatch):
    proof_mutants.right_rewrite(0)
    monkeypatch.setattr(proof_mutants, "is_proved", lambda before, after: True)
    assert any(fate_of(seed)[0] == "false proof" for seed in range(MUTANTS_PER_REWRITE))

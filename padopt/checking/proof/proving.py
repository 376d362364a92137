"""Gives the verdict of `--prove` on one function: proved, shown to differ by a run, or neither."""

from collections.abc import Sequence

import numpy as np

from padopt.checking.input_spec import ArgumentSpec
from padopt.checking.outcomes import DIFFERENT, EQUAL, CheckOptions, Versions, equivalent, undecided
from padopt.checking.proof.prover import Proved, Witness, prove
from padopt.checking.sampling.verdicts import FunctionCheck
from padopt.diagnostics import Diagnostic, Note
from padopt.interpreter.calling import parameters
from padopt.ir import Operation, TensorType

_SHARE_FOR_A_WITNESS = 0.05


def proof_verdict(versions: Versions, options: CheckOptions, sampling: FunctionCheck) -> Diagnostic:
    """Tries a proof, and then runs `sampling`: briefly after a proof, and in full without one."""
    outcome = prove(versions, options)
    if isinstance(outcome, Proved):
        # A proof says nothing where its assumptions fail, and they may fail on every input.
        if objection := sampling.objection_to_a_proof():
            return objection
        note = Note(f"assuming that {'; '.join(outcome.assumptions)}")
        return equivalent(
            versions.old, "is proved to compute the same for all sizes and data", note
        )
    budget = int(sampling.budget * _SHARE_FOR_A_WITNESS)
    for witness in outcome.witnesses:
        replay = FunctionCheck(versions, [_as_input(witness, versions.old)], options, budget)
        if (verdict := replay.verdict()).code == DIFFERENT:
            return verdict
    if (verdict := sampling.verdict()).code == DIFFERENT:
        return verdict
    notes = [Note("the proof stopped here", outcome.op.location)] if outcome.op else []
    found = "found no difference" if verdict.code == EQUAL else "could not tell either"
    return undecided(
        versions.old, outcome.reason, *notes, Note(f"sampling {found}: {verdict.message}")
    )


def _as_input(witness: Witness, function: Operation) -> Sequence[ArgumentSpec]:
    """Turns a witness into a test input of its sizes and integers. Sampling chooses the data."""
    specs = []
    for numbers, value in zip(witness, parameters(function), strict=True):
        if isinstance(value.type, TensorType):
            specs.append(ArgumentSpec(numbers))
        else:
            specs.append(ArgumentSpec((), np.array(numbers[0])) if numbers else ArgumentSpec())
    return specs

"""The verdict of `--prove` on one function: a proof, a difference that was run, or neither."""

from collections.abc import Sequence

import numpy as np

from padopt.checking.input_spec import ArgumentSpec
from padopt.checking.outcomes import DIFFERENT, EQUAL, CheckOptions, Versions, undecided
from padopt.checking.proof.prover import Proved, Witness, prove
from padopt.checking.sampling.verdicts import FunctionCheck
from padopt.diagnostics import Diagnostic, Note
from padopt.interpreter.calling import parameters
from padopt.ir import Operation, TensorType

_SHARE_FOR_A_WITNESS = 0.05


def proof_verdict(versions: Versions, options: CheckOptions, sampling: FunctionCheck) -> Diagnostic:
    """`sampling` is the check without `--prove`, which is made if there is no proof."""
    outcome = prove(versions, options)
    if isinstance(outcome, Proved):
        message = f"{versions.name} is proved to compute the same for all sizes and data"
        note = Note(f"assuming that {'; '.join(outcome.assumptions)}")
        return Diagnostic("remark", EQUAL, message, versions.old.location, (note,))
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
    """The sizes and integers of a witness. The data is left to the search."""
    specs = []
    for numbers, value in zip(witness, parameters(function), strict=True):
        if isinstance(value.type, TensorType):
            specs.append(ArgumentSpec(numbers))
        else:
            specs.append(ArgumentSpec((), np.array(numbers[0])) if numbers else ArgumentSpec())
    return specs

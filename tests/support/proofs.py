"""Runs the prover in this process, without the sampling that follows a failed proof."""

from functools import lru_cache

import padopt
from padopt.checking.outcomes import CheckOptions, Versions
from padopt.checking.proof.prover import Proved, prove
from padopt.checking.snapshots import snapshot
from padopt.interpreter.functions import functions_of


@lru_cache(maxsize=4)
def main_of(program):
    """The first function of a module, or of its text. It must not be changed."""
    module = padopt.parse(program) if isinstance(program, str) else program
    return next(iter(functions_of(snapshot(module)).values()))


def proof_of(before, after, **options):
    """`Proved` or `Unproved`, for the first functions of two modules or texts."""
    versions = Versions(main_of(before), [("afterwards", main_of(after))])
    return prove(versions, CheckOptions(**options), with_witnesses=False)


def is_proved(before, after, **options):
    return isinstance(proof_of(before, after, **options), Proved)

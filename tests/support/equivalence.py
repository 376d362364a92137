"""padopt's own checker as a judge of rewrites. It runs in this process, and needs no LLVM."""

import numpy as np

import padopt
from padopt.checking.snapshots import snapshot
from padopt.cli.request import read_request
from padopt.diagnostics import Source
from padopt.driver import Status, process
from padopt.interpreter.calling import parameters, run_function
from padopt.interpreter.traps import FailedAssertion
from tests.support.data import make_arguments


def words_for(given):
    """An input as `tests.support.programs` holds it, as a value of `--inputs`."""
    return " ".join(
        ("x".join(map(str, x)) or "?") if isinstance(x, tuple) else str(x).lower() for x in given
    )


def run_checked(text, *flags, other=None, inputs=()):
    """The outcome of `padopt FLAGS --verify-equivalence`, or of a comparison with `other`."""
    words = [f"--inputs={x if isinstance(x, str) else words_for(x)}" for x in inputs]
    settings = read_request([*flags, *words, "--verify-equivalence", "--debug"]).settings
    if other is not None:
        settings = settings._replace(compare_with=Source("other.mlir", other))
    return process(Source("input.mlir", text), settings)


def said(outcome):
    """Every message of an outcome, with its notes."""
    return "\n".join(
        line
        for message in outcome.messages
        for line in [str(message), *(note.message for note in getattr(message, "notes", ()))]
    )


def assert_equivalent(text, *flags, inputs=()):
    """Run passes on `text`, assert that the result computes the same, and return it.

    With `inputs` (such as `program.inputs`) only those shapes and scalars are tried, which is
    several times as fast as the search.
    """
    outcome = run_checked(text, *flags, inputs=inputs)
    if outcome.status is Status.UNDECIDED and "is the same on all data" in said(outcome):
        # A random program may be constant, as a product with a zero in it is. All runs agreed.
        return process(Source("input.mlir", text), read_request(list(flags)).settings).text
    assert outcome.status is Status.DONE, f"{' '.join(flags)}\n{said(outcome)}\n{text}"
    return outcome.text


def assert_same(before, after, inputs=()):
    """Assert that two texts compute the same."""
    outcome = run_checked(before, other=after, inputs=inputs)
    assert outcome.status is Status.DONE, f"{said(outcome)}\n{before}\n{after}"


def assert_same_or_stopped(text, flags, inputs):
    """Run passes on `text`, and interpret its first function on each input, before and after.

    Both must give the same results, or both stop at an assertion. Returns the new text.
    """
    outcome = process(Source("input.mlir", text), read_request([*flags, "--debug"]).settings)
    assert outcome.status is Status.DONE, f"{said(outcome)}\n{text}"
    functions = [
        next(op for op in snapshot(padopt.parse(each)).walk() if op.is_function)
        for each in (text, outcome.text)
    ]
    for given in inputs:
        types = [str(value.type) for value in parameters(functions[0])]
        arguments = make_arguments(types, given, "mixed")
        before, after = (_results_unless_stopped(each, arguments) for each in functions)
        context = f"on {given} of\n{outcome.text}"
        assert (before is None) == (after is None), f"only one version stops {context}"
        for got, want in zip(after or [], before or [], strict=True):
            np.testing.assert_allclose(got, want, 1e-5, 1e-5, err_msg=context, strict=True)
    return outcome.text


def _results_unless_stopped(function, arguments):
    try:
        return run_function(function, *arguments)
    except FailedAssertion:
        return None

"""Vectorizes a program, and has both LLVM and padopt's interpreter run it before and after.

LLVM shows what the lowering gets wrong. The interpreter shows a transfer that is falsely
`in_bounds`, and poison that reaches a result.
"""

import re

from padopt.driver import Status
from tests.support import llvm
from tests.support.equivalence import run_checked, said
from tests.support.scripts import diagnostics, run_text


def vectorized(text, *inputs, before=(), left=0, **options):
    """The program after the flags `before` and `--vectorize`, which leave `left` ops to do."""
    outcome = run_text(text, *before, "--vectorize")
    assert outcome.text, outcome.messages
    found = re.findall(r"= (?:linalg\.(?!index)|tensor\.pad)", outcome.text)
    assert len(found) == left, outcome.text
    assert_runs_the_same(text, outcome.text, *inputs, **options)
    return outcome.text


def assert_runs_the_same(before, after, *inputs, **options):
    llvm.assert_same_results(before, after, *inputs, **options)
    shapes = [[getattr(value, "shape", value) for value in given] for given in inputs]
    outcome = run_checked(before, other=after, inputs=shapes)
    # On a tensor without elements a result may be constant. All runs agreed even so.
    assert outcome.status is Status.DONE or "is the same on all data" in said(outcome), said(
        outcome
    )


def declined(text, flag="--vectorize"):
    """The code with which the program's first op is declined. The program must stay as it is."""
    outcome = run_text(text, flag, "--remarks")
    assert outcome.text and outcome.text == run_text(text).text
    return diagnostics(outcome, "remark")[0].code


def at_most(f, source, *limits):
    """A slice of a tensor of `Function` f, in which each dynamic size has the next limit."""
    given, sizes = iter(limits), re.findall(r"([\d?]+)x", f.types[source])
    for dim in (dim for dim, size in enumerate(sizes) if size == "?"):
        limit = f"affine.min affine_map<(n) -> (n, {next(given)})>({f.dim(source, dim)})"
        sizes[dim] = f.op(limit, "index")
    return f.slice(source, [0] * len(sizes), sizes, f.types[source])

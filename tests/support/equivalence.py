"""padopt's own checker as a judge of rewrites. It runs in this process, and needs no LLVM."""

from padopt.cli.request import read_request
from padopt.diagnostics import Source
from padopt.driver import Status, process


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

"""`--verify-equivalence` and `--compare-with`, for one chunk."""

from typing import TYPE_CHECKING

from padopt.checking.equivalence import check
from padopt.checking.outcomes import DIFFERENT, UNDECIDED, WrongInputs
from padopt.diagnostics import Diagnostic
from padopt.driver.outcome import Status, worst
from padopt.ir import Operation, verify
from padopt.passes import Context, UsageError
from padopt.syntax import parse

if TYPE_CHECKING:
    from padopt.driver.run import Settings

_STATUSES = {DIFFERENT: Status.DIFFERENT, UNDECIDED: Status.UNDECIDED}


def check_equivalence(history: list[Operation], settings: "Settings", context: Context) -> Status:
    """`history` is the IR before each pass, if those are to be checked, and then the result."""
    # A pass that was told to assume finite numbers is not held to others.
    finite = any(getattr(step.pass_, "finite_math", False) for step in settings.steps)

    def compare(old: Operation, *later: tuple[str, Operation], changed: bool) -> list[Diagnostic]:
        try:
            return check(
                old,
                later,
                only_changed=changed,
                inputs=settings.inputs,
                finite=finite,
                progress=settings.progress,
            )
        except WrongInputs as fault:
            raise UsageError(f"--inputs: {fault}") from None

    verdicts = []
    if settings.verify_equivalence and settings.steps:
        verdicts += compare(
            history[0], *zip(_labels(settings), history[1:], strict=True), changed=True
        )
    if (other := settings.compare_with) is not None:
        root = parse(other, implicit_module=not settings.no_implicit_module, warn=context.emit)
        verify(root)
        verdicts += compare(history[-1], (f"in {other.name}", root), changed=False)
    for verdict in verdicts:
        if verdict.severity == "error" or settings.remarks:
            context.emit(verdict)
    return worst(_STATUSES.get(verdict.code, Status.DONE) for verdict in verdicts)


def _labels(settings: "Settings") -> list[str]:
    names = [step.pass_.name for step in settings.steps]
    return [
        f"after --{name}" + f" (pass {n} of {len(names)})" * (names.count(name) > 1)
        for n, name in enumerate(names, 1)
    ]

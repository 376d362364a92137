"""`--bucket`."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from padopt.analysis.functions import defined_functions
from padopt.analysis.shapes.arguments import dynamic_dims
from padopt.diagnostics import Diagnostic, Note
from padopt.ir import Extent, Operation
from padopt.passes import Context, Pass, UsageError, option
from padopt.passes.builtin._alignment import report_barriers
from padopt.rewrite.declined import Declined
from padopt.transforms.cleanup.resolve_shapes import keeping_lowerable
from padopt.transforms.padding.function import bucket, outline
from padopt.transforms.padding.function.dispatch import Choice
from padopt.transforms.padding.function.dynamic_ops import dynamic_ops

MAX_BUCKETS = 32
"""How many bodies a function may get. Each nests one more scf.if."""


@dataclass(frozen=True)
class Bucket(Pass):
    """Make a dynamic dim static, with a body for each size.

    The smallest body that fits is picked at run time. Arguments are padded to it, results are
    unpadded, and the signature stays. See docs/passes/bucket.md.

    Group: Pad
    Example: padopt docs/examples/model.mlir --bucket='4,8 otherwise=assert'
    """

    sizes: tuple[int, ...] = option(
        (), "The static sizes, rising.", main=True, minimum=1, maximum=2**62
    )
    dim: str | None = option(None, "ARGUMENT:DIM, as in 0:1. Give the flag once for each dim.")
    otherwise: Literal["keep", "assert"] = option(
        "keep", "For larger inputs, keep the original code, or stop at an assertion."
    )
    outline: bool = option(False, "Put each body in a function with a static signature.")

    def check(self) -> None:
        if not 0 < len(self.sizes) <= MAX_BUCKETS:
            raise UsageError(f"needs 1 to {MAX_BUCKETS} sizes, as in --bucket=64,128")
        for first, second in pairwise(self.sizes):
            if first >= second:
                raise UsageError(f"the sizes must rise, but {second} follows {first}")
        if self.dim is not None and not re.fullmatch(r"[0-9]{1,9}:[0-9]{1,9}", self.dim):
            raise UsageError(f"'dim' takes ARGUMENT:DIM, as in 0:1, not '{self.dim}'")

    @property
    def place(self) -> tuple[int, ...] | None:
        return tuple(map(int, self.dim.split(":"))) if self.dim else None

    @property
    def assumptions(self) -> tuple[str, ...]:
        """The message of the assertion by which the result refuses an input, for the checks."""
        message = f"the size is above the largest bucket, {self.sizes[-1]}"
        return (message,) if self.otherwise == "assert" else ()

    def _joined_with(self, following: Pass) -> Pass | None:
        return Buckets([self])._joined_with(following)

    def run(self, root: Operation, context: Context) -> None:
        Buckets([self]).run(root, context)


class Buckets(Pass):
    """Flags that follow each other and name different dims, which make every combination."""

    name = "bucket"

    def __init__(self, flags: Sequence[Bucket]) -> None:
        self._flags = flags
        if (count := math.prod(len(flag.sizes) for flag in flags)) > MAX_BUCKETS:
            raise UsageError(
                f"bucket: the flags make {count} bodies, but {MAX_BUCKETS} is the limit"
            )

    @property
    def assumptions(self) -> tuple[str, ...]:
        return tuple(message for flag in self._flags for message in flag.assumptions)

    def _joined_with(self, following: Pass) -> Pass | None:
        places = [flag.place for flag in self._flags]
        if (
            isinstance(following, Bucket)
            and None not in places
            and following.place not in (None, *places)
        ):
            return Buckets([*self._flags, following])
        return None

    def _flags_for(self, function: Operation, context: Context) -> list[Bucket]:
        flags = [flag for flag in self._flags if _dims_for(flag, function)]
        return flags if flags and any(map(context.selected, function.walk())) else []

    def run(self, root: Operation, context: Context) -> None:
        functions = defined_functions(root)
        chosen = {f: own for f in functions if (own := self._flags_for(f, context))}
        # Sizes are compared before any function changes.
        outgrown = {flag: _outgrown(flag, chosen) for flag in self._flags if flag.assumptions}
        declined = []
        for function, flags in chosen.items():
            dims = [dim for flag in flags if flag.place for dim in _dims_for(flag, function)]
            plan = bucket.plan(function, dims)
            if isinstance(plan, Declined):
                context.declined(function, plan)
                declined.append((function, plan))
                continue
            lenient = [flag for flag in flags if function in outgrown.get(flag, ())]
            with keeping_lowerable(function, context.rewriter):
                _apply(plan, flags, lenient, context)
        # Where all are declined, or under --strict, that has been said.
        is_unsaid = len(declined) < len(chosen) and not context.strict
        for function, reason in declined if is_unsaid else ():
            _warn_of_dynamic(dynamic_ops(function), reason.message, context)
        unmatched = [
            flag for flag in self._flags if all(flag not in own for own in chosen.values())
        ]
        for flag in unmatched if root.parent is None else ():
            wanted = (
                f"dim {flag.dim} is dynamic in no function"
                if flag.dim
                else "no argument has a dynamic dim"
            )
            context.unmatched("matches-no-op", f"--bucket matches no op: {wanted}")


def _dims_for(flag: Bucket, function: Operation) -> list[Extent]:
    return [dim for dim, place in dynamic_dims(function).items() if flag.place in (None, place)]


def _outgrown(flag: Bucket, chosen: Mapping[Operation, Sequence[Bucket]]) -> set[Operation]:
    dims = {function: _dims_for(flag, function) for function in chosen if flag in chosen[function]}
    return bucket.outgrown_callees(dims, flag.sizes[-1])


def _apply(
    plan: bucket.Bucketing, flags: Sequence[Bucket], lenient: Sequence[Bucket], context: Context
) -> None:
    """Bucket one function. Past the sizes of the `lenient` flags, it must not stop."""
    function, outlines = plan.shapes.function, any(flag.outline for flag in flags)
    for dim, flag in zip(plan.dims, flags, strict=True):
        message = f"dim {dim.dim} of {dim.value} has a static body for each of"
        context.applied(function, "bucketed", f"{message} {', '.join(map(str, flag.sizes))}")
    choices = [
        Choice(flag.sizes, None if flag in lenient else next(iter(flag.assumptions), None))
        for flag in flags
    ]
    built = bucket.apply(plan, choices, context.rewriter, to_outline=outlines)
    for body in built.bodies[:1]:
        report_barriers(body.outcome, context)
    # The original may stay where it was asked for, and each fault of the bodies counts once.
    dynamic = dict.fromkeys(dynamic_ops(function))
    in_bodies = [[op for op in _within(body.ops) if op in dynamic] for body in built.bodies]
    excused = {op for own in in_bodies for op in own}
    excused.update(_within(built.original) if not all(f.assumptions for f in flags) else ())
    left = [*max(in_bodies, key=len, default=[]), *(op for op in dynamic if op not in excused)]
    _warn_of_dynamic(left, _hint(plan, bool(lenient)), context)
    if outlines:
        outline.apply(plan, built.bodies, context.rewriter)


def _within(ops: Sequence[Operation]) -> list[Operation]:
    return [inner for op in ops for inner in op.walk()]


def _hint(plan: bucket.Bucketing, is_outgrown: bool) -> str:
    """What would help a function that keeps a dynamic op."""
    if is_outgrown:
        return "hint: a call may pass a size above the largest bucket; run --inline first"
    left: dict[int, str] = {}
    for dim, (argument, n) in dynamic_dims(plan.shapes.function).items():
        if (
            symbol := plan.shapes.independent_symbol(dim)
        ) is not None and symbol not in plan.symbols:
            left.setdefault(symbol, f"dim={argument}:{n}")
    if not left:
        return "hint: --remarks says where padding stops"
    return (
        f"hint: give --bucket once for each independent dim; none has {' or '.join(left.values())}"
    )


def _warn_of_dynamic(ops: Sequence[Operation], note: str, context: Context) -> None:
    if ops:
        more = f", and so do {len(ops) - 1} more ops" if ops[1:] else ""
        message = f"{ops[0].mlir_name} still computes on a dynamic shape{more}"
        severity: Literal["error", "warning"] = "error" if context.strict else "warning"
        context.emit(Diagnostic(severity, "stays-dynamic", message, ops[0].location, (Note(note),)))

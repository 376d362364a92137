"""`--bucket`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from padopt.analysis.shapes.arguments import dynamic_dims
from padopt.diagnostics import Diagnostic, Note
from padopt.ir import Operation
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

    def run(self, root: Operation, context: Context) -> None:
        unmatched = list(self._flags)
        for function in [op for op in root.walk() if op.is_function and op.regions[0].blocks]:
            dims = {place: dim for dim, place in dynamic_dims(function).items()}
            flags = [flag for flag in self._flags if dims and flag.place in (None, *dims)]
            if flags and any(map(context.selected, function.walk())):
                unmatched = [flag for flag in unmatched if flag not in flags]
                chosen = [
                    dim for flag in flags for place, dim in dims.items() if place == flag.place
                ]
                plan = bucket.plan(function, chosen)
                if isinstance(plan, Declined):
                    context.declined(function, plan)
                else:
                    with keeping_lowerable(function, context.rewriter):
                        _apply(plan, flags, context)
        for flag in unmatched if root.parent is None else ():
            wanted = (
                f"dim {flag.dim} is dynamic in no function"
                if flag.dim
                else "no argument has a dynamic dim"
            )
            context.unmatched("matches-no-op", f"--bucket matches no op: {wanted}")


def _apply(plan: bucket.Bucketing, flags: Sequence[Bucket], context: Context) -> None:
    function, outlines = plan.shapes.function, any(flag.outline for flag in flags)
    for dim, flag in zip(plan.dims, flags, strict=True):
        message = f"dim {dim.dim} of {dim.value} has a static body for each of"
        context.applied(function, "bucketed", f"{message} {', '.join(map(str, flag.sizes))}")
    choices = [Choice(flag.sizes, next(iter(flag.assumptions), None)) for flag in flags]
    bodies = bucket.apply(plan, choices, context.rewriter, to_outline=outlines)
    for body in bodies[:1]:
        report_barriers(body.outcome, context)
        inside = {inner for op in body.ops for inner in op.walk()}
        _warn_of_dynamic([op for op in dynamic_ops(function) if op in inside], plan, context)
    if outlines:
        outline.apply(plan, bodies, context.rewriter)


def _unbucketed_dims(plan: bucket.Bucketing) -> list[str]:
    left: dict[int, str] = {}
    for dim, (argument, n) in dynamic_dims(plan.shapes.function).items():
        if (symbol := plan.shapes.of(dim).lone_symbol) is not None and symbol not in plan.symbols:
            left.setdefault(symbol, f"dim={argument}:{n}")
    return list(left.values())


def _warn_of_dynamic(ops: Sequence[Operation], plan: bucket.Bucketing, context: Context) -> None:
    if ops:
        more = f", and so do {len(ops) - 1} more ops" if ops[1:] else ""
        message = f"in each bucket {ops[0].mlir_name} still computes on a dynamic shape{more}"
        hint = "hint: --remarks says where padding stops"
        if left := _unbucketed_dims(plan):
            hint = (
                f"hint: give --bucket once for each independent dim; none has {' or '.join(left)}"
            )
        severity: Literal["error", "warning"] = "error" if context.strict else "warning"
        context.emit(Diagnostic(severity, "stays-dynamic", message, ops[0].location, (Note(hint),)))

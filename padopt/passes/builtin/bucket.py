"""`--bucket`."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from padopt.ir import Operation
from padopt.passes import Context, Pass, UsageError, option
from padopt.passes.builtin._alignment import report_barriers
from padopt.rewrite.declined import Declined
from padopt.transforms.padding.function import bucket

MAX_BUCKETS = 32
"""Each bucket nests one more scf.if."""


@dataclass(frozen=True)
class Bucket(Pass):
    """Make a dynamic dim static: build a body for each size, and pick one at run time."""

    sizes: tuple[int, ...] = option(
        (), "The static sizes, rising.", main=True, minimum=1, maximum=2**62
    )
    dim: str | None = option(None, "ARGUMENT:DIM, as in 0:1, if several dims are dynamic.")
    otherwise: Literal["keep", "assert"] = option(
        "keep", "For larger inputs, keep the original code, or stop at an assertion."
    )

    def check(self) -> None:
        if not 0 < len(self.sizes) <= MAX_BUCKETS:
            raise UsageError(f"needs 1 to {MAX_BUCKETS} sizes, as in --bucket=64,128")
        for first, second in pairwise(self.sizes):
            if first >= second:
                raise UsageError(f"the sizes must rise, but {second} follows {first}")
        if self.dim is not None and not re.fullmatch(r"[0-9]{1,9}:[0-9]{1,9}", self.dim):
            raise UsageError(f"'dim' takes ARGUMENT:DIM, as in 0:1, not '{self.dim}'")

    @property
    def assumptions(self) -> tuple[str, ...]:
        """The message of the assertion by which the result refuses an input, for the checks."""
        message = f"the size is above the largest bucket, {self.sizes[-1]}"
        return (message,) if self.otherwise == "assert" else ()

    def run(self, root: Operation, context: Context) -> None:
        chosen = self.dim and tuple(map(int, self.dim.split(":")))
        is_matched = False
        for function in [op for op in root.walk() if op.is_function and op.regions[0].blocks]:
            found = bucket.dynamic_dims(function)
            dims = {dim: place for dim, place in found.items() if chosen in (None, place)}
            if not (dims and any(map(context.selected, function.walk()))):
                continue
            is_matched = True
            plan = bucket.plan(function, dims, context.rewriter.analyses)
            if isinstance(plan, Declined):
                context.declined(function, plan)
                continue
            message = f"dim {plan.dim.dim} of {plan.dim.value} has a static body for each of"
            context.applied(function, "bucketed", f"{message} {', '.join(map(str, self.sizes))}")
            assertion = next(iter(self.assumptions), None)
            report_barriers(bucket.apply(plan, self.sizes, assertion, context.rewriter)[0], context)
        if not is_matched and root.parent is None:
            wanted = (
                f"dim {self.dim} is dynamic in no function"
                if self.dim
                else "no argument has a dynamic dim"
            )
            context.unmatched("matches-no-op", f"--bucket matches no op: {wanted}")

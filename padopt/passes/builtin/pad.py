"""The `--pad` pass."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, cast

from padopt.analysis.loop_roles import roles_of
from padopt.analysis.neutral import PaddingValue, zero_of
from padopt.diagnostics import Note
from padopt.dialects.linalg import LinalgOp
from padopt.ir import (
    ArrayAttr,
    ComplexType,
    IntegerAttr,
    Operation,
    Tileable,
    Value,
    element_of,
    number_attr,
)
from padopt.passes import Context, Pass, UsageError, option
from padopt.passes.builtin._linalg_targets import RoleOptions, find_targets
from padopt.passes.builtin._unknown_ops import IgnoreOption, opaque_ops, warn_left_alone
from padopt.rewrite.declined import Declined
from padopt.transforms.padding import one_op as padding
from padopt.transforms.padding.core.model import loop_nest_ops


@dataclass(frozen=True)
class Pad(RoleOptions, IgnoreOption, Pass):
    """Pad each linalg op or tile, with safe padding values.

    Each loop is padded to the smallest static size that bounds it, or to a multiple, and the
    results are unpadded. The padding values are derived from the op's body. To pad a whole network,
    use --align. See docs/passes/pad.md.

    Group: Pad
    Example: padopt docs/examples/plain-matmul.mlir --tile=8,8,4 --pad
    """

    multiple_of: tuple[int, ...] = option(
        (), "Round sizes up to this: one number, or one for each dim.", main=True, minimum=1
    )
    dims: tuple[int, ...] = option((), "The loops of the op to pad; all of them if not given.")
    values: tuple[int | float | Literal["nan"], ...] = option(
        (),
        "One padding value for each operand; derived from the op's body if not given.",
        minimum=-(2**63),
        maximum=2**64 - 1,
    )
    nofold: tuple[bool, ...] = option((), "For each operand, whether to pad it even if it fits.")
    op: str | None = option(None, "Pad only ops of these names, as in linalg.matmul,linalg.conv*.")
    copy_back: padding.CopyBack = option("none", "The op that copies a result to its destination.")
    finite_math: bool = option(
        False, "Assume that no data is infinite or NaN, to need fewer masks."
    )

    def check(self) -> None:
        if self.by_role and (self.dims or len(self.multiple_of) > 1):
            raise UsageError("give loops either by role, or by 'dims' and a list of multiples")
        if len(set(self.dims)) < len(self.dims):
            raise UsageError("'dims' names a dim twice")
        if self.dims and len(self.multiple_of) not in (0, 1, len(self.dims)):
            count = len(self.multiple_of)
            raise UsageError(f"'multiple-of' has {count} numbers, but 'dims' has {len(self.dims)}")
        if self.values and self.nofold and len(self.values) != len(self.nofold):
            raise UsageError("'values' and 'nofold' must both have one item for each operand")

    def run(self, root: Operation, context: Context) -> None:
        warn_left_alone(self.unignored(opaque_ops(root, context)), "--pad", context)
        needs = {**self._needs(), **self.role_needs()}
        kinds = cast(type[Tileable], loop_nest_ops())
        for op in find_targets(root, context, "--pad", self.op, needs, kinds):
            # `values` and `nofold` are for the operands of a body.
            if isinstance(op, LinalgOp) or not (self.values or self.nofold):
                self._pad(op, context)

    def _pad(self, op: Tileable, context: Context) -> None:
        options, analyses = self._options(op), context.rewriter.analyses
        plan = options if isinstance(options, Declined) else padding.plan(op, options, analyses)
        if isinstance(plan, Declined):
            context.declined(op, plan)
        elif not plan.padded:
            context.remark(op, "already-fits", f"left {op.name} alone: its operands fit")
        else:
            is_plain = not (self.dims or self.by_role) and len(self.multiple_of) == 1
            for code, message, hint in [*plan.caveats, *(plan.grown_windows() if is_plain else ())]:
                context.warn(op, code, message, Note(f"hint: {hint}"))
            context.applied(op, "padded", plan.summary())
            padding.apply(plan, context.rewriter)

    def _needs(self) -> dict[str, Callable[[Tileable], bool]]:
        needs: dict[str, Callable[[Tileable], bool]] = {}
        if self.dims:
            needs[f"a dim {max(self.dims)}"] = lambda op: len(op.iterators) > max(self.dims)
        elif (loops := len(self.multiple_of)) > 1:
            needs[f"{loops} loops"] = lambda op: len(op.iterators) == loops
        if count := len(self.values or self.nofold):
            needs[f"{count} operand{'s' * (count != 1)}"] = lambda op: len(op.operands) == count
        return needs

    def _multiples(self, op: Tileable) -> Mapping[int, int | None]:
        """The loops to pad, each with its multiple if it has one."""
        if self.by_role and (roles := roles_of(op)):
            return roles.multiples(next(iter(self.multiple_of), None), self.by_role)
        dims, multiples = self.dims or range(len(op.iterators)), self.multiple_of or (None,)
        return {loop: multiples[n % len(multiples)] for n, loop in enumerate(dims)}

    def _options(self, op: Tileable) -> padding.Options | Declined:
        values = {}
        for n, (number, operand) in enumerate(zip(self.values, op.operands, strict=False)):
            if getattr(operand.type, "shape", ()):
                values[n] = _as_padding_value(math.nan if number == "nan" else number, operand)
                if values[n] is None:
                    message = f"not padded: {number} is not a value of {element_of(operand.type)}"
                    return Declined(
                        "value-does-not-fit", message, operand, hint="choose ops by op="
                    )
        return padding.Options(
            self._multiples(op),
            values=values,
            nofold=self.nofold,
            copy_back=self.copy_back,
            finite_math=self.finite_math,
            grows_empties=True,
        )


def _as_padding_value(number: float, operand: Value) -> PaddingValue:
    """The number as an element of the operand, rounded if it is a float; None if it cannot be."""
    type_ = element_of(operand.type)
    zero = zero_of(type_)
    if isinstance(zero, IntegerAttr):
        half = 1 << zero.type.width >> 1
        fits = -half <= number < 2 * half and number == int(number)
        return IntegerAttr(int(number), type_) if fits else None
    if zero is None:
        return None
    part = type_.element if isinstance(type_, ComplexType) else type_
    real = number_attr(number, part)
    if math.isfinite(real.value) != math.isfinite(number) or math.isnan(real.value) != math.isnan(
        number
    ):
        return None
    return real if part is type_ else ArrayAttr((real, number_attr(0, part)))

"""Whether an op is speculatable: harmless even where the program would not have run it.

It must have no effects, be defined for the operands that it can get, be steered by no poison, and
allocate only what a constant or an existing tensor bounds.
"""

from collections.abc import Collection

from padopt.affine import constant
from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion.poison import may_be_poison
from padopt.analysis.effects import is_effect_free
from padopt.dialects.common.elementwise import ElementwiseOp
from padopt.dialects.tensor import PadOp
from padopt.dialects.tensor.basics import Sized
from padopt.ir import (
    DYNAMIC,
    INDEX,
    Extent,
    Formula,
    IntegerType,
    LoopLike,
    Operation,
    Quantity,
    TensorType,
    Value,
)
from padopt.ir.sizes import Atom

LARGEST_HARMLESS_SIZE = 1 << 16
"""The largest constant that counts as a bound on a size. A larger one is likely a type's range."""


def is_speculatable(op: Operation, bounds: Bounds) -> bool:
    """Whether the op is harmless wherever its operands, and the values that it captures, exist."""
    return is_effect_free(op) and all(
        (conditions := inner.preconditions()) is not None
        and all(map(bounds.is_nonnegative, conditions))
        and not is_steered_by_poison(inner)
        and has_bounded_results(inner, bounds)
        for inner in op.walk()
    )


def is_steered_by_poison(op: Operation) -> bool:
    """Whether an index, a size, a divisor, a loop bound or a condition of the op may be poison."""
    if isinstance(op, ElementwiseOp):
        return not op.is_total and may_be_poison(op.operands[1:])
    if op.is_terminator or (not op.regions and op.preconditions() == ()):
        return False
    data = len(op.results) if isinstance(op, LoopLike) else 0
    return may_be_poison(
        value
        for value in op.operands[: len(op.operands) - data]
        if value.type is INDEX or (op.regions and isinstance(value.type, IntegerType))
    )


def has_bounded_results(op: Operation, bounds: Bounds) -> bool:
    """Whether, where the op is defined, a constant or an existing tensor bounds its results."""
    if not isinstance(op, Sized | PadOp | LoopLike):
        return True
    for result in op.results:
        shape = result.type.shape if isinstance(result.type, TensorType) else ()
        # A loop has no shape rule for a tensor that it may grow.
        sizes = (op.size_of(result, dim) for dim, size in enumerate(shape) if size == DYNAMIC)
        if not all(size is not None and is_bounded(size, bounds, op.operands) for size in sizes):
            return False
    return True


def is_bounded(size: Quantity, bounds: Bounds, existing: Collection[Value] = ()) -> bool:
    """Whether a modest constant, or the sizes of tensors that exist, bound the quantity.

    A tensor with a shape rule counts only if it is in `existing`: code motion may use the rule and
    leave the tensor where it is.
    """

    def is_real(atom: Atom) -> bool:
        if not isinstance(atom, Extent):
            return False
        return atom.value in existing or atom.value.owner.size_of(atom.value, atom.dim) is None

    def is_modest(formula: Formula) -> bool:
        for_tiny_tensors = Formula(formula.expr.replace((), [constant(1)] * len(formula.atoms)))
        return (for_tiny_tensors.constant or 0) <= LARGEST_HARMLESS_SIZE

    formula = Formula.of(size)
    if all(map(is_real, formula.atoms)):
        return is_modest(formula)
    if (most := bounds.upper(formula)) is not None and most <= LARGEST_HARMLESS_SIZE:
        return True
    bound = bounds.upper_in_terms_of(formula, is_real)
    quantifier = any if bound and bound.combine == "min" else all
    return bound is not None and quantifier(map(is_modest, bound.formulas))

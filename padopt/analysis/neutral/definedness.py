"""Whether an op of a body may trap, given partly known operands."""

from collections.abc import Sequence

from padopt.analysis.neutral.abstract_scalar import AbstractScalar
from padopt.ir import IntegerAttr, Operation, TensorType
from padopt.ir.algebra import Special


def is_harmless(op: Operation, operands: Sequence[AbstractScalar], original_runs: bool) -> bool:
    """Whether an op without effects is defined for these operands, and the values it captures.

    `original_runs` says that the op is known to have run on real data, and so is defined for that.
    """
    if original_runs and all(operand.is_real for operand in operands):
        return True
    if op.algebra.integer_division:
        return _can_divide(op, operands[0], operands[1], original_runs)
    if op.algebra.operator == "look-up":
        return _can_look_up(op, operands, original_runs)
    if op.regions and not all(operand.is_defined for operand in operands):
        return False
    # Not `is_speculatable`: value bounds know linalg.index by the sizes before padding.
    return all(
        (conditions := inner.preconditions()) is not None
        and all(each.constant is not None and each.constant >= 0 for each in conditions)
        for inner in op.walk()
    )


def _can_divide(
    op: Operation, dividend: AbstractScalar, divisor: AbstractScalar, original_runs: bool
) -> bool:
    if divisor.is_zero or (divisor.number is None and not (divisor.is_real and original_runs)):
        return False
    may_be_minus_one = divisor.number is None or divisor.equals(Special.ALL_ONES)
    if op.algebra.integer_division == "unsigned" or not may_be_minus_one:
        return True
    return dividend.number is not None and not dividend.equals(Special.LOWEST)


def _can_look_up(op: Operation, operands: Sequence[AbstractScalar], original_runs: bool) -> bool:
    table = op.operands[0].type
    # A table that the original reads is not empty, so index 0 is within it.
    is_read = original_runs and operands[0].is_real

    def fits(index: AbstractScalar, extent: int) -> bool:
        if is_read and (index.is_real or index.is_zero):
            return True
        return isinstance(index.number, IntegerAttr) and 0 <= index.number.signed < extent

    return isinstance(table, TensorType) and all(map(fits, operands[1:], table.shape))

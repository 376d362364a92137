"""Integer arithmetic: constants are gathered, and negations and extensions absorbed."""

from padopt.dialects.arith import CmpIOp, SelectOp
from padopt.ir import TRUE, IntegerAttr, Operation, Value, constant_of, integer_of
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.refine_types import defining_op

PATTERNS = Patterns()

_SWAPPED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}
_NEGATED = {"lt": "ge", "gt": "le", "le": "gt", "ge": "lt", "eq": "ne", "ne": "eq"}


def _as_offset(op: Operation | None) -> tuple[int, Value, int] | None:
    """The sign, the value and the offset of a sum or difference with one constant."""
    if op is None or op.name not in ("arith.addi", "arith.subi"):
        return None
    (lhs, rhs), sign = op.operands, 1 if op.name == "arith.addi" else -1
    if (offset := integer_of(rhs)) is not None:
        return 1, lhs, sign * offset
    return None if (offset := integer_of(lhs)) is None else (sign, rhs, offset)


@PATTERNS.on("arith.addi", "arith.subi")
def gather_offsets(op: Operation, rewriter: Rewriter) -> bool:
    """Merge two additions or subtractions of constants. The overflow flags are dropped.

    arith.addi (arith.subi %x, %c1), %c4  =>  arith.addi %x, %c3
    """
    if not (outer := _as_offset(op)) or not (inner := _as_offset(outer[1].op)):
        return False
    sign, value, offset = outer[0] * inner[0], inner[1], outer[0] * inner[2] + outer[2]
    is_difference = outer[0] == inner[0] == 1 and op.name == "arith.subi" == outer[1].owner.name
    builder = rewriter.before(op)
    number = builder.materialize(IntegerAttr(-offset if is_difference else offset, value.type))
    name = "arith.subi" if is_difference or sign < 0 else "arith.addi"
    lhs, rhs = (value, number) if sign > 0 else (number, value)
    rewriter.replace(op, builder.create(name, lhs=lhs, rhs=rhs).results)
    return True


@PATTERNS.on("arith.muli")
def gather_factors(op: Operation, rewriter: Rewriter) -> bool:
    """Merge two multiplications by constants. The overflow flags are dropped.

    arith.muli (arith.muli %x, %c2), %c4  =>  arith.muli %x, %c8
    """
    inner, first = defining_op(op.operands[0], op.name), integer_of(op.operands[1])
    if inner is None or first is None or (second := integer_of(inner.operands[1])) is None:
        return False
    builder = rewriter.before(op)
    factor = builder.materialize(IntegerAttr(first * second, op.result.type))
    rewriter.replace(op, builder.create(op.name, lhs=inner.operands[0], rhs=factor).results)
    return True


@PATTERNS.on("arith.cmpi")
def constant_goes_right(op: CmpIOp, rewriter: Rewriter) -> bool:
    """Put the constant of a comparison on the right, if the other operand is no constant.

    arith.cmpi slt, %c4, %x  =>  arith.cmpi sgt, %x, %c4
    """
    if constant_of(op.lhs) is None or constant_of(op.rhs) is not None:
        return False
    predicate = op.predicate[:-2] + _SWAPPED[op.predicate[-2:]]
    rewriter.update(op, predicate=predicate, lhs=op.rhs, rhs=op.lhs)
    return True


def negated(condition: Value) -> Value | None:
    """Return %c if the condition is `arith.xori %c, %true`."""
    flip = defining_op(condition, "arith.xori")
    return flip.operands[0] if flip and constant_of(flip.operands[1]) is TRUE else None


@PATTERNS.on("arith.xori")
def negate_comparison(op: Operation, rewriter: Rewriter) -> bool:
    """Replace the negation of an integer comparison by the opposite comparison.

    arith.xori (arith.cmpi slt, %a, %b), %true  =>  arith.cmpi sge, %a, %b
    """
    value = negated(op.result)
    if value is None or not isinstance(test := value.op, CmpIOp):
        return False
    predicate = test.predicate[:-2] + _NEGATED[test.predicate[-2:]]
    opposite = CmpIOp.create(predicate=predicate, lhs=test.lhs, rhs=test.rhs)
    rewriter.replace(op, rewriter.before(op).insert(opposite).results)
    return True


@PATTERNS.on("arith.select")
def simplify_choices(op: SelectOp, rewriter: Rewriter) -> bool:
    """Absorb a negated condition, or an inner select on the same condition.

    arith.select (arith.xori %c, %true), %a, %b     =>  arith.select %c, %b, %a
    arith.select %c, (arith.select %c, %a, %x), %b  =>  arith.select %c, %a, %b
    """
    condition, *choices = op.operands
    if (opposite := negated(condition)) is not None:
        rewriter.set_operands(op, [opposite, *reversed(choices)])
        return True
    for position, choice in enumerate(choices, 1):
        inner = defining_op(choice, op.name)
        if inner is not None and inner.operands[0] is condition:
            rewriter.set_operand(op, position, inner.operands[position])
            return True
    return False


@PATTERNS.on("arith.extsi", "arith.extui")
def extend_once(op: Operation, rewriter: Rewriter) -> bool:
    """Merge two extensions of the same kind.

    arith.extsi (arith.extsi %x : i8 to i16) : i16 to i32  =>  arith.extsi %x : i8 to i32
    """
    if (inner := defining_op(op.operands[0], op.name)) is not None:
        rewriter.set_operands(op, inner.operands)
    return inner is not None

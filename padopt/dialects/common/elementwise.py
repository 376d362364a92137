"""What ops on numbers share: fast-math flags, type rules, and folding element by element."""

from collections.abc import Callable, Sequence
from typing import Any

from padopt.ir import (
    DYNAMIC,
    I1,
    I32,
    PURE,
    Attribute,
    DenseElementsAttr,
    DialectAttr,
    DialectEnum,
    Extent,
    Folded,
    Formula,
    IntegerAttr,
    Invalid,
    Operand,
    Operation,
    Result,
    ShapedType,
    TensorType,
    Type,
    Value,
    constant_of,
    constraints,
    element_of,
    with_element,
)
from padopt.ir import properties as prop
from padopt.ir.algebra import Number

MOST_FOLDED_ELEMENTS = 1024
"""A larger constant folds only as a splat."""

FLOATS = constraints.elementwise(constraints.FLOAT)
INTEGERS = constraints.elementwise(constraints.SIGNLESS_OR_INDEX)
BOOLS = constraints.elementwise(constraints.BOOL)

FASTMATH = prop.enum(
    DialectEnum(
        "arith.fastmath",
        ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"),
        separator=",",
        everything="fast",
    )
)
OVERFLOW = prop.enum(DialectEnum("arith.overflow", ("nsw", "nuw"), separator=", "))
_POISON_FLAGS = frozenset(("nnan", "ninf", "nsw", "nuw", "exact"))
ROUNDING_MODE = prop.keyword(
    "to_nearest_even",
    "downward",
    "upward",
    "toward_zero",
    "to_nearest_away",
    type_=I32,
).optional()

REDUCTIONS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)
"""The kinds of atomic updates and parallel reductions, in the order of their numbers."""

FLAGS_AND_TYPE = "{fastmath? fastmath{fastmath}}{attrs} : {type(result)}"


def bools_like(type_: Type) -> Type:
    return with_element(type_, I1)


def verify_same_shape(first: Type, second: Type) -> None:
    if bools_like(first) is not bools_like(second):
        raise Invalid(f"needs {first} and {second} to differ in nothing but the element type")


class ElementwiseOp(Operation):
    """An op that works on scalars, or on each element of vectors or tensors."""

    effects = PURE
    is_total = True

    def poison_flags(self) -> frozenset[str]:
        flags = {"exact"} if "isExact" in self.attributes else set()
        for key in ("fastmath", "overflowFlags"):
            if isinstance(attribute := self.attributes.get(key), DialectAttr):
                flags.update(word.strip() for word in attribute.body[1:-1].split(","))
        if "fast" in flags:
            flags |= {"nnan", "ninf"}
        return _POISON_FLAGS & flags

    """Defined for all elements. The sizes of its operands must still agree."""

    def element_conditions(self) -> Sequence[Formula] | None:
        """The preconditions that concern the values of the operands, and not their sizes."""
        return () if self.is_total else None

    def preconditions(self) -> Sequence[Formula] | None:
        conditions, tensors = self.element_conditions(), self._tensor_operands()
        if conditions is None or len(tensors) < 2:
            return conditions
        first, *others = tensors
        if not isinstance(first.type, TensorType):
            return None
        for dim in (dim for dim, size in enumerate(first.type.shape) if size == DYNAMIC):
            for other in others:
                difference = Formula.extent(first, dim) - Extent(other, dim)
                conditions = (*conditions, difference, -difference)
        return conditions

    def size_of(self, value: Value, dim: int) -> Formula | None:
        tensors = self._tensor_operands()
        return Formula.extent(tensors[0], dim) if tensors else None

    def _tensor_operands(self) -> list[Value]:
        """The distinct tensors whose elements the op combines."""
        return [v for v in dict.fromkeys(self.operands) if constraints.TENSOR.accepts(v.type)]


class FloatUnaryOp(ElementwiseOp):
    operand = Operand(FLOATS, like="result")
    fastmath = FASTMATH.default("none")
    result = Result(FLOATS, like="operand")
    format = " {operand}" + FLAGS_AND_TYPE


class FloatBinaryOp(ElementwiseOp):
    lhs = Operand(FLOATS, like="result")
    rhs = Operand(FLOATS, like="result")
    fastmath = FASTMATH.default("none")
    result = Result(FLOATS, like="lhs")
    format = " {lhs}, {rhs}" + FLAGS_AND_TYPE


def constant_scalar(value: Value) -> Number | None:
    """The number that a constant is, or is filled with."""
    known = constant_of(value)
    if isinstance(known, DenseElementsAttr):
        return known.splat_value
    return known if isinstance(known, Number) else None


def operands_of(value: Value, name: str) -> Sequence[Value]:
    """The operands of the value's producer if that op has this name, and otherwise none."""
    return value.op.operands if value.op is not None and value.op.name == name else ()


def _as_constant(scalars: Sequence[Number], type_: Type) -> Attribute | None:
    if element_of(type_) is type_:
        return scalars[0]
    if isinstance(type_, ShapedType) and type_.is_static and type_.element_count:
        return DenseElementsAttr.of(type_, scalars)
    return None


def fold_to_integer(number: int, type_: Type) -> Folded:
    """A fold to `number` in every element, or None for a shape that no constant can have."""
    filled = _as_constant([IntegerAttr(number, element_of(type_))], type_)
    return None if filled is None else [filled]


def fold_elements(
    operands: Sequence[Value], type_: Type, compute: Callable[..., Number | None]
) -> Folded:
    """Apply `compute` to the scalars of constant operands. It gives None to decline."""
    constants = [constant_of(operand) for operand in operands]
    if None in constants or constraints.MEMREF.accepts(type_):
        return None
    columns: list[list[Any]] = []
    for known in constants:
        if isinstance(known, Number):
            columns.append([known])
        elif isinstance(known, DenseElementsAttr) and (
            known.is_splat or 0 < known.type.element_count <= MOST_FOLDED_ELEMENTS
        ):
            columns.append(known.scalars())
        else:
            return None
    count = max(map(len, columns))
    scalars: list[Any] = list(map(compute, *(c * (count // len(c)) for c in columns)))
    folded = None if None in scalars else _as_constant(scalars, type_)
    return None if folded is None else [folded]

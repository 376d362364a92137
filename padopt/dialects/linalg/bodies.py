"""The implicit bodies of named ops, written as functions of their scalar arguments."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from padopt.diagnostics import Location
from padopt.dialects.linalg.structured import YieldOp
from padopt.ir import (
    F64,
    I1,
    I32,
    I64,
    INDEX,
    NOWHERE,
    Attribute,
    Block,
    ComplexType,
    FloatType,
    IntegerAttr,
    IntegerType,
    Invalid,
    Operation,
    Type,
    Value,
    constant_of,
    number_attr,
    op_class,
)
from padopt.memo import memoized

# The op for floats, for integers, for i1 and for complex numbers.
_OPS: dict[str, tuple[str | None, ...]] = {
    "add": ("arith.addf", "arith.addi", "arith.ori", "complex.add"),
    "sub": ("arith.subf", "arith.subi", None, "complex.sub"),
    "mul": ("arith.mulf", "arith.muli", "arith.andi", "complex.mul"),
    "div": ("arith.divf", "arith.divsi", None, "complex.div"),
    "div_unsigned": (None, "arith.divui", None, None),
    "max_signed": ("arith.maximumf", "arith.maxsi", "arith.maxsi", None),
    "min_signed": ("arith.minimumf", "arith.minsi", "arith.minsi", None),
    "max_unsigned": (None, "arith.maxui", None, None),
    "min_unsigned": (None, "arith.minui", None, None),
    "abs": ("math.absf", None, None, None),
    "negf": ("arith.negf", None, None, None),
}
MULTIPLY_ADD_PAIRS = set(zip(_OPS["mul"], _OPS["add"], strict=True))


class BodyValue(NamedTuple):
    """A value in an implied body. The arguments are numbered first, and then each op's result."""

    number: int
    type: Type


class _BodyOp(NamedTuple):
    kind: type[Operation]
    operands: Sequence[int]
    result_types: Sequence[Type]
    attributes: dict[str, Attribute]


class ImpliedBody:
    """The ops of a body, worked out once for each combination of element types."""

    def __init__(self, types: Sequence[Type], is_unsigned: bool) -> None:
        self._types = types
        self._is_unsigned = is_unsigned
        self._ops: list[_BodyOp] = []
        self._yielded = 0

    def instantiate(self, location: Location) -> Block:
        block = Block(self._types)
        values: list[Value] = [*block.arguments]
        for kind, operands, types, attributes in self._ops:
            op = kind([values[n] for n in operands], types, dict(attributes), (), location)
            block.insert(op)
            values += op.results
        block.insert(YieldOp([values[self._yielded]], location=location))
        return block

    def matches(self, block: Block) -> bool:
        """Whether the block is this body.

        The order of commutative operands, the place of constants, and unused ops that have no
        effect make no difference. Every attribute does, such as a rounding mode.
        """
        known = self._numbering
        numbers: dict[Value, int] = {argument: argument.index for argument in block.arguments}
        op = block.first
        while op is not None:
            number = known.get(_numbering_key(op, numbers))
            if op.is_unknown or op.regions or (number is None and op.own_effects()):
                return False
            if op.next is None:
                return number is not None
            if number is not None and op.results:
                numbers[op.results[0]] = number
            op = op.next
        return False

    @cached_property
    def _numbering(self) -> dict[Hashable, int]:
        """A number for each distinct computation in the body, its yield included."""
        block = self.instantiate(NOWHERE)
        numbers: dict[Value, int] = {argument: argument.index for argument in block.arguments}
        known: dict[Hashable, int] = {}
        for op in block.ops:
            if op.constant_value() is None:
                number = known.setdefault(_numbering_key(op, numbers), len(numbers))
                numbers.update(dict.fromkeys(op.results, number))
        return known

    def emit(
        self, name: str, type_: Type, *operands: BodyValue, **attributes: Attribute
    ) -> BodyValue:
        self._ops.append(_BodyOp(op_class(name), [o.number for o in operands], [type_], attributes))
        return BodyValue(len(self._types) + len(self._ops) - 1, type_)

    def constant(self, number: float, type_: Type) -> BodyValue:
        return self.emit("arith.constant", type_, value=number_attr(number, type_))

    def apply(self, function: str, *operands: BodyValue) -> BodyValue:
        """Emit one of the functions of linalg.elementwise, and return its result."""
        type_ = operands[-1].type
        if function == "select":
            return self.emit("arith.select", type_, *operands)
        if any(operand.type is not type_ for operand in operands):
            raise Invalid(f"cannot apply '{function}' to {operands[0].type} and {type_}")
        if isinstance(type_, FloatType):
            if function == "reciprocal":
                return self.apply("div", self.constant(1, type_), *operands)
            if function == "square":
                return self.apply("mul", *operands, *operands)
        is_integer = isinstance(type_, IntegerType) and type_ is not I1
        fits = isinstance(type_, FloatType), is_integer, type_ is I1, isinstance(type_, ComplexType)
        for name, is_right in zip(_OPS.get(function, [f"math.{function}"]), fits, strict=False):
            if name and is_right:
                return self.emit(name, type_, *operands)
        raise Invalid(f"cannot apply '{function}' to elements of type {type_}")

    def cast(self, value: BodyValue, target: Type) -> BodyValue:
        if value.type is target:
            return value
        if isinstance(target, ComplexType) and isinstance(target.element, FloatType):
            if isinstance(value.type, ComplexType):
                part = value.type.element
                parts = [self.emit(name, part, value) for name in ("complex.re", "complex.im")]
                parts = [self.cast(scalar, target.element) for scalar in parts]
            else:
                parts = [self.cast(value, target.element), self.constant(0, target.element)]
            return self.emit("complex.create", target, *parts)
        name = _conversion(value.type, target, "u" if self._is_unsigned else "s")
        if name is None:
            raise Invalid(f"cannot convert elements of type {value.type} to {target}")
        return self.emit(f"arith.{name}", target, value)


def _numbering_key(op: Operation, numbers: dict[Value, int]) -> Hashable:
    """What an op computes, with each operand given by its number or its constant value."""
    operands = [numbers[v] if v in numbers else constant_of(v) for v in op.operands]
    return (
        op.name,
        frozenset(operands) if op.is_commutative else tuple(operands),
        frozenset(op.attributes.items() - op.schema.usual.items()),
        *op.result_types,
    )


def _conversion(source: Type, target: Type, sign: str) -> str | None:
    match source, target:
        case IntegerType(width=before), IntegerType(width=after) if before != after:
            return f"ext{sign}i" if before < after else "trunci"
        case FloatType(width=before), FloatType(width=after) if before != after:
            return "extf" if before < after else "truncf"
        case IntegerType(), FloatType():
            return f"{sign}itofp"
        case FloatType(), IntegerType():
            return f"fpto{sign}i"
    return "index_cast" if source is INDEX and isinstance(target, IntegerType) else None


BodyBuilder = Callable[..., BodyValue]
"""Takes the body and a scalar for each operand, and returns the new element of the output."""


@memoized
def implied_body(
    body_builder: BodyBuilder, types: tuple[Type, ...], is_unsigned: bool
) -> ImpliedBody:
    """The body for these element types. Raises Invalid if they do not suit it."""
    body = ImpliedBody(types, is_unsigned)
    body._yielded = body_builder(body, *map(BodyValue, range(len(types)), types)).number
    return body


def converted(body: ImpliedBody, value: BodyValue, out: BodyValue) -> BodyValue:
    return body.cast(value, out.type)


def unchanged(body: ImpliedBody, value: BodyValue, out: BodyValue) -> BodyValue:
    return value


def multiply_add(body: ImpliedBody, lhs: BodyValue, rhs: BodyValue, out: BodyValue) -> BodyValue:
    product = body.apply("mul", body.cast(lhs, out.type), body.cast(rhs, out.type))
    return body.apply("add", out, product)


def quantized_multiply_add(
    body: ImpliedBody,
    lhs: BodyValue,
    rhs: BodyValue,
    lhs_zero: BodyValue,
    rhs_zero: BodyValue,
    out: BodyValue,
) -> BodyValue:
    factors = [
        body.apply("sub", body.cast(value, out.type), body.cast(zero, out.type))
        for value, zero in ((lhs, lhs_zero), (rhs, rhs_zero))
    ]
    return body.apply("add", out, body.apply("mul", *factors))


@cache
def pooled(function: str) -> BodyBuilder:
    return lambda body, value, window, out: body.apply(function, out, body.cast(value, out.type))


@cache
def applied(function: str) -> BodyBuilder:
    return lambda body, *scalars: body.apply(function, *scalars[:-1])


def random(
    body: ImpliedBody, low: BodyValue, high: BodyValue, seed: BodyValue, out: BodyValue
) -> BodyValue:
    """The body of fill_rng_2d: a linear congruential step for each index, scaled to the range."""
    offset = body.cast(body.constant(2**31 - 1, I64), F64)
    indices = [
        body.cast(body.emit("linalg.index", INDEX, dim=IntegerAttr(loop)), I32) for loop in (1, 0)
    ]
    state = seed
    for index in reversed(indices):
        state = body.apply("add", index, state)
        state = body.apply("mul", state, body.cast(body.constant(1103515245, I64), I32))
        state = body.apply("add", state, body.cast(body.constant(12345, I64), I32))
    drawn = body.apply("add", offset, body.cast(state, F64))
    scale = body.apply("mul", body.apply("sub", high, low), body.constant(2.3283064e-10, F64))
    return body.cast(body.apply("add", body.apply("mul", drawn, scale), low), out.type)

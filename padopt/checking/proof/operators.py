"""The ops of arith, index and math, on symbolic elements.

Arithmetic on indices is exact, and on constants the interpreter does it. On data, an op is an
uninterpreted function, apart from the identities in `laws`.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from padopt.checking.proof import elements, integers, laws
from padopt.checking.proof.elements import POISON, boolean, integer, value_of
from padopt.checking.proof.integers import floordiv, if_else, less, negation, not_negative
from padopt.checking.proof.tensors import unfolded
from padopt.checking.proof.terms import ONE, ZERO, Term, is_size, make, polynomial, subterms
from padopt.interpreter.formats import format_of
from padopt.interpreter.machine import Evaluator, Machine
from padopt.interpreter.ops import kernels
from padopt.interpreter.ops.attributes import flags
from padopt.interpreter.ops.elementwise import predicate_of
from padopt.interpreter.traps import Trap
from padopt.interpreter.values import Array, as_array
from padopt.ir import IndexType, Operation, Type, element_of

_FLAGS = ("fastmath", "overflowFlags")
_PREDICATES = ("predicate", "pred")
_POISON_FLAGS = frozenset({"nnan", "ninf", "fast", "nsw", "nuw"})
LARGEST_FACTOR = 1 << 32
"""Adding or multiplying by more than this is likely meant to overflow, so it is not exact."""


@dataclass(frozen=True)
class Operator:
    """What an op does to elements. Calling it gives the term for its result."""

    name: str
    operand_types: tuple[Type, ...]
    result_type: Type
    predicate: int | None = None
    flags: frozenset[str] = frozenset()
    properties: frozenset[Hashable] = frozenset()
    """All other attributes, such as `isExact`. No law applies to an op that has one."""
    evaluate: Evaluator | None = field(default=None, compare=False)

    @classmethod
    def of(cls, op: Operation, machine: Machine) -> "Operator":
        dialect, _, name = op.name.partition(".")
        name = kernels.INDEX_OPS[name] if dialect == "index" else name
        return cls(
            name,
            tuple(map(element_of, op.operand_types)),
            element_of(op.result.type),
            predicate_of(op) if name in ("cmpi", "cmpf") else None,
            frozenset(flag for key in _FLAGS for flag in flags(op, key)),
            frozenset(
                item for item in op.attributes.items() if item[0] not in _FLAGS + _PREDICATES
            ),
            machine.evaluator(op),
        )

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def width(self) -> int:
        return format_of(self.operand_types[0]).width

    @property
    def is_plain(self) -> bool:
        return not self.flags and not self.properties

    @property
    def without_flags(self) -> "Operator":
        return replace(self, flags=frozenset())

    @property
    def keeps_value(self) -> bool:
        """Whether this is a cast between integers that cannot change the signed value."""
        is_cast = self.name in ("extsi", "index_cast") and self.is_plain
        return is_cast and format_of(self.result_type).width >= self.width

    def on_data(self, operands: Sequence[Term]) -> Term | None:
        """The integer that a comparison of integers, or an op on truths, gives if it is defined."""
        is_on_truths = self.width == 1 and self.name in _ON_TRUTHS
        if not self.is_plain or not (is_on_truths or self.name == "cmpi"):
            return None
        result = self._on_integers(*map(elements.integer_of, operands))
        return None if result is None else result.args[0]

    def may_give_poison(self, operands: Sequence[Term]) -> bool:
        """Whether the result can be poison though no operand is."""
        if self.properties or self.flags & _POISON_FLAGS:
            return True
        if self.name in kernels.SHIFTS:
            return value_of(operands[1]) not in range(self.width)
        return self.name in ("fptosi", "fptoui")

    def other_than_neutral(self, operands: Sequence[Term]) -> Term | None:
        """The `x` of `x op c`, if `c` is the op's neutral value."""
        neutral = laws.neutral_value(self.name, self.width)
        for other, term in self.orders(operands):
            if laws.is_same_number(neutral, value_of(term)):
                return other
        return None

    def orders(self, operands: Sequence[Term]) -> list[tuple[Term, Term]]:
        """The orders in which a binary op may take its operands. Other ops have none."""
        if len(operands) != 2:
            return []
        a, b = operands
        return [(a, b), (b, a)] if self.name in laws.COMMUTATIVE else [(a, b)]

    def __call__(self, *operands: Term) -> Term:
        if any(term is POISON for term in operands):
            return POISON
        if (result := self._on_constants(operands)) is not None:
            return result
        if self.name == "bitcast" and (source := self._bitcast_source(operands[0])) is not None:
            return source
        if self.is_plain:
            if (other := self.other_than_neutral(operands)) is not None:
                return other
            if self.name in laws.IDEMPOTENT and operands[0] is operands[1]:
                return operands[0]
        exact = [found for term in operands if (found := elements.exact_integer(term)) is not None]
        # `nsw` only promises what is assumed of all index math.
        is_exact = len(exact) == len(operands) and not self.properties and self.flags <= {"nsw"}
        if is_exact and (result := self._on_integers(*exact)) is not None:
            return result
        return make("apply", self, operands)

    def _bitcast_source(self, operand: Term) -> Term | None:
        """The value of this op's result type of which the operand is a bitcast, if there is one."""
        while operand.kind == "element":
            operand = unfolded(operand)
        is_bitcast = operand.kind == "apply" and operand.payload.name == "bitcast"
        is_undone = is_bitcast and operand.payload.operand_types == (self.result_type,)
        return operand.args[0] if is_undone else None

    def _on_constants(self, operands: Sequence[Term]) -> Term | None:
        values = [value_of(term) for term in operands]
        if self.evaluate is None or None in values or self.flags - _POISON_FLAGS:
            return None
        if "fast" in self.flags or self.properties:
            return None
        try:
            with np.errstate(all="ignore"):
                result = as_array(self.evaluate(*[Array(np.array(value)) for value in values]))
        except Trap:
            return POISON  # The op's own trap is recorded where it runs.
        is_poison = result.trimmed().poison is not None
        if is_poison:
            return POISON
        constant = elements.constant(result.data.item())
        # The bits of a NaN that arithmetic makes depend on the machine, and a bitcast shows them.
        is_new_nan = np.isnan(result.data) and constant not in operands
        return None if is_new_nan and self.name not in kernels.BITWISE_FLOAT else constant

    def _on_integers(self, a: Term, b: Term = ZERO, *_: Term) -> Term | None:
        name = self.name
        if self.keeps_value:
            return integer(a)
        if name == "cmpi":
            assert self.predicate is not None
            return boolean(_compare(self.predicate, a, b))
        if name in _ON_ANY_WIDTH:
            return integer(_ON_ANY_WIDTH[name](a, b))
        if self.width == 1 and name in _ON_TRUTHS:
            return _ON_TRUTHS[name](less(a, 0), less(b, 0))
        types = (*self.operand_types, self.result_type)
        is_index_math = all(isinstance(x, IndexType) for x in types)
        is_wide = all(format_of(x).width == 64 for x in types)
        if not is_index_math and not (is_wide and _is_shape_math(a) and _is_shape_math(b)):
            return None
        if any(x.kind == "number" and abs(x.payload) > LARGEST_FACTOR for x in (a, b)):
            return None
        if name in _ON_INDICES:
            return _unless_huge(_ON_INDICES[name](a, b))
        if name in ("shli", "shrsi") and b.kind == "number" and 0 <= b.payload < 32:
            return _unless_huge(a * 2**b.payload if name == "shli" else floordiv(a, 2**b.payload))
        if name in _UNSIGNED_DIVISIONS:
            opaque = elements.integer_of(make("apply", self, [integer(a), integer(b)]))
            is_small = integers.both(not_negative(a), not_negative(b))
            return integer(if_else(is_small, _UNSIGNED_DIVISIONS[name](a, b), opaque))
        return None


def _is_shape_math(term: Term) -> bool:
    """Whether an i64 is made of sizes, loop indices and small numbers, as front ends write shapes.

    It is then index math in another type. An i64 that comes from an argument may well wrap.
    """
    for part in subterms(term):
        numbers = {"number": [part.payload], "sum": part.payload}.get(part.kind, ())
        if part.kind == "integer_of" or (part.kind == "parameter" and not is_size(part)):
            return False
        if any(abs(number) > LARGEST_FACTOR for number in numbers):
            return False
    return True


def _unless_huge(result: Term) -> Term | None:
    """The exact result, or None if a chain of factors makes it likely to overflow."""
    factors = [factor for monomial, factor in polynomial(result).items() if monomial]
    return None if any(abs(factor) > LARGEST_FACTOR for factor in factors) else integer(result)


def _below_unsigned(a: Term, b: Term) -> Term:
    is_below = less(a, b)
    return integers.either_case(
        less(a, 0),
        integers.both(less(b, 0), is_below),
        integers.any_of([less(b, 0), is_below]),
    )


def _compare(predicate: int, a: Term, b: Term) -> Term:
    below = _below_unsigned if predicate >= kernels.FIRST_UNSIGNED_PREDICATE else less
    name = kernels.INTEGER_PREDICATES[predicate]
    if name in ("eq", "ne"):
        holds = integers.equal(a, b)
    else:
        holds = below(a, b) if name in ("lt", "ge") else below(b, a)
    return holds if name in ("eq", "lt", "gt") else negation(holds)


def _truncating_quotient(a: Term, b: Term) -> Term:
    is_positive = integers.either_case(not_negative(b), not_negative(a), less(a, 0))
    return if_else(is_positive, floordiv(a, b), integers.ceildiv(a, b))


_Binary = dict[str, Callable[[Term, Term], Term]]
_ON_ANY_WIDTH: _Binary = {
    "minsi": integers.minimum,
    "maxsi": integers.maximum,
    "minui": lambda a, b: if_else(_below_unsigned(a, b), a, b),
    "maxui": lambda a, b: if_else(_below_unsigned(a, b), b, a),
}
_ON_TRUTHS: _Binary = {
    "andi": lambda a, b: boolean(integers.both(a, b)),
    "ori": lambda a, b: boolean(integers.any_of([a, b])),
    "xori": lambda a, b: boolean(integers.either_case(a, negation(b), b)),
    "extui": lambda a, _: integer(if_else(a, ONE, ZERO)),
    "index_castui": lambda a, _: integer(if_else(a, ONE, ZERO)),
}
_ON_INDICES: _Binary = {
    "addi": lambda a, b: a + b,
    "subi": lambda a, b: a - b,
    "muli": lambda a, b: a * b,
    "floordivsi": floordiv,
    "ceildivsi": integers.ceildiv,
    "divsi": _truncating_quotient,
    "remsi": lambda a, b: a - _truncating_quotient(a, b) * b,
}
_UNSIGNED_DIVISIONS: _Binary = {
    "divui": floordiv,
    "ceildivui": integers.ceildiv,
    "remui": integers.mod,
}

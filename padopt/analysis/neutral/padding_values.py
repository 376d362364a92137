"""Finds and checks padding values for which a linalg op's added iterations change no result.

An added iteration is past the end of one or more loops. If such a loop indexes an output by itself,
the iteration writes to padding that is thrown away, and need only be harmless. Otherwise it must be
neutral too: it must yield the accumulator as it is.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, islice, product
from typing import NamedTuple

from padopt.analysis.effects import is_effect_free
from padopt.analysis.neutral.abstract_scalar import AbstractScalar
from padopt.analysis.neutral.definedness import is_harmless
from padopt.analysis.neutral.evaluation import evaluate
from padopt.analysis.neutral.guesses import guess_values
from padopt.analysis.used_values import used_values
from padopt.dialects.linalg import IndexOp, LinalgOp
from padopt.ir import (
    ArrayAttr,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    Type,
    Value,
    constant_of,
    element_of,
    number_attr,
)
from padopt.ir.algebra import Number, Special

PaddingValue = Number | ArrayAttr | Value | None
"""A number, a complex pair, a scalar from outside the op, or None for any."""

MAX_KINDS = 256
MAX_TRIES = 400
"""Past these limits on the kinds of iteration and on the search, a mask takes over."""


class _IterationKind(NamedTuple):
    """A kind of added iteration, as bit sets."""

    in_padding: int = 0
    """The operands whose padding the iteration reads."""
    shifted: int = 0
    """The operands that it may read at any position, because a window has grown."""
    indices: int = 0
    """The loops whose real range it is past, among those that `linalg.index` reads."""

    def __or__(self, other: "_IterationKind") -> "_IterationKind":
        return _IterationKind(*(a | b for a, b in zip(self, other, strict=True)))


def zero_of(type_: Type) -> PaddingValue:
    """The zero of an element type, or None for a type that has no constants."""
    if isinstance(type_, ComplexType) and isinstance(type_.element, FloatType):
        return ArrayAttr((number_attr(0, type_.element),) * 2)
    is_signless = isinstance(type_, IntegerType) and not type_.sign
    return (
        number_attr(0, type_) if is_signless or isinstance(type_, FloatType | IndexType) else None
    )


class AddedIterations:
    """Judges padding for one op: `accept` checks given contents, and `search` finds values."""

    def __init__(
        self, op: LinalgOp, grown: Sequence[int], *, original_runs: bool, finite_math: bool
    ) -> None:
        """`grown` lists the loops that get longer.

        `original_runs` says that if the padded op has any iteration, so has the original.
        """
        self._op, self._body = op, op.region.block
        self._original_runs, self._finite_math = original_runs, finite_math
        self._ops = self._body.ops[:-1]
        self._is_pure = not grown or all(map(is_effect_free, self._ops))
        self._kinds = self._find_kinds(grown)
        self._outside = self._find_outside()

    def _find_kinds(self, grown: Sequence[int]) -> list[_IterationKind] | None:
        kinds: dict[_IterationKind, None] = {}
        for alone in (self._kind_of([loop]) for loop in grown):
            kinds |= dict.fromkeys([alone, *(alone | kind for kind in kinds)])
            if len(kinds) > MAX_KINDS:
                return None
        return list(kinds)

    def _kind_of(self, past: Collection[int]) -> _IterationKind:
        """The kind of the iterations that are past the end of these loops."""
        maps = list(enumerate(self._op.maps))
        return _IterationKind(
            sum(any(loop in past for loop in m.dim_positions()) << n for n, m in maps),
            sum(any(loop in past for loop in m.used_dims()) << n for n, m in maps),
            sum({1 << op.dim for op in self._ops if isinstance(op, IndexOp) and op.dim in past}),
        )

    def _find_outside(self) -> dict[Value, AbstractScalar]:
        """The scalars that are the same in every iteration."""
        found = {value: self._real(value) for value in self._op.captured_values()}
        for operand, argument in zip(self._op.operands, self._body.arguments, strict=True):
            if operand.type is argument.type:
                found[argument] = self._real(operand)
        return found

    def _real(self, value: Value) -> AbstractScalar:
        """What is known about a scalar of the original program."""
        if (constant := constant_of(value)) is not None:
            return AbstractScalar.of_constant(constant)._replace(is_real=True)
        known = AbstractScalar(None, value, True, True, self._finite_math)
        op = value.op
        if op and op.algebra.operator == "extend" and isinstance(value.type, IntegerType):
            # The identity that `evaluate` gives the same cast inside the body.
            return known._replace(identity=(op.name, value.type, op.operands[0]))
        return known

    def _abstract(self, value: PaddingValue | AbstractScalar) -> AbstractScalar:
        if isinstance(value, AbstractScalar):
            return value
        if isinstance(value, Value):
            return self._real(value)._replace(is_real=False)
        return AbstractScalar.of_constant(value)

    def accept(
        self, values: Sequence[PaddingValue | AbstractScalar], *, masked: bool = False
    ) -> bool:
        """Whether the results stay the same when each operand's padding holds its value.

        If `masked`, the added iterations need only be harmless: what they yield is dropped.
        """
        if self._kinds is None or not self._is_pure:
            return False
        padding = [self._abstract(value) for value in values]
        return all(self._is_accepted(kind, padding, masked) for kind in self._kinds)

    def accept_iteration(
        self, past: Collection[int], padding: Sequence[AbstractScalar], *, masked: bool = False
    ) -> bool:
        """Like `accept`, for only those iterations that are past the end of these loops."""
        return self._is_pure and self._is_accepted(self._kind_of(past), padding, masked)

    def run(
        self,
        past: Collection[int],
        padding: Sequence[AbstractScalar],
        *,
        rereads_outputs: bool = False,
    ) -> list[AbstractScalar] | None:
        """What an iteration past the end of these loops yields, or None if it may trap.

        `rereads_outputs` says that `padding` also covers whatever the body yields into an output.
        """
        return self._run(self._kind_of(past), padding, rereads_outputs)

    def _is_accepted(
        self, kind: _IterationKind, padding: Sequence[AbstractScalar], masked: bool
    ) -> bool:
        """Whether an iteration of this kind is harmless and, where it must be, neutral."""
        yielded = self._run(kind, padding)
        return yielded is not None and all(
            masked or kind.in_padding >> n & 1 or scalar.identity == ("accumulator", n)
            for n, scalar in enumerate(yielded, len(self._op.inputs))
        )

    def _run(
        self, kind: _IterationKind, padding: Sequence[AbstractScalar], rereads_outputs: bool = False
    ) -> list[AbstractScalar] | None:
        known = dict(self._outside)
        for n, argument in enumerate(self._body.arguments):
            if argument not in known:
                is_given = rereads_outputs and kind.in_padding >> n & 1
                known[argument] = padding[n] if is_given else self._read(n, kind, padding[n])
        for op in self._ops:
            if isinstance(op, IndexOp):
                is_real = not kind.indices >> op.dim & 1
                known[op.result] = AbstractScalar(is_real=is_real, is_defined=True)
                continue
            operands = [known[value] for value in used_values(op)]
            if not is_harmless(op, operands, self._original_runs):
                return None
            known |= dict.fromkeys(
                op.results, evaluate(op, operands, finite_math=self._finite_math)
            )
        return [known[value] for value in self._body.terminator.operands]

    def _read(self, operand: int, kind: _IterationKind, padding: AbstractScalar) -> AbstractScalar:
        """What an iteration of this kind reads from an operand."""
        data = AbstractScalar(is_real=True, is_defined=True, is_finite=self._finite_math)
        if operand >= len(self._op.inputs):
            if kind.in_padding >> operand & 1:
                return padding if self._is_read_once(operand) else AbstractScalar()
            return data._replace(identity=("accumulator", operand), is_real=False)
        if kind.in_padding >> operand & 1:
            return padding
        if kind.shifted >> operand & 1:
            is_finite = data.is_finite and padding.is_finite
            return AbstractScalar(is_defined=padding.is_defined, is_finite=is_finite)
        return data

    def _is_read_once(self, output: int) -> bool:
        """Whether the body sees only the output's initial elements, never what it has yielded."""
        indexed = self._op.maps[output].dim_positions()
        return all(loop in indexed for loop in range(len(self._op.iterators)))

    def search(
        self, given: Mapping[int, PaddingValue], *, masked: bool = False
    ) -> list[PaddingValue] | None:
        """Values for all operands that `accept` accepts, with zeros where they will do."""
        types = [element_of(operand.type) for operand in self._op.operands]
        values = [given.get(n, zero_of(type_)) for n, type_ in enumerate(types)]
        if self.accept(values, masked=masked):
            return values
        touched = 0
        for kind in self._kinds or ():
            touched |= kind.shifted
        free = [
            n
            for n, argument in enumerate(self._body.arguments)
            if touched >> n & 1 and n not in given and argument.users
            if n < len(self._op.inputs) or self._is_read_once(n)
        ]
        guesses = guess_values(self._body)
        choices = [
            list(
                dict.fromkeys(self._candidates(types[n], guesses.get(self._body.arguments[n], [])))
            )
            for n in free
        ]
        for choice in islice(chain(zip(*choices, strict=False), product(*choices)), MAX_TRIES):
            for n, value in zip(free, choice, strict=True):
                values[n] = value
            if self.accept(values, masked=masked):
                return values
        return None

    def _candidates(self, type_: Type, guesses: list[float]) -> Iterator[PaddingValue]:
        """The neutral values of all combiners, then what may cancel the scalars of the body."""
        yield (zero := zero_of(type_))
        if not isinstance(zero, Number):
            return
        specials = [Special.ONE, Special.ALL_ONES, Special.LOWEST, Special.HIGHEST]
        if isinstance(type_, FloatType):
            specials.append(Special.NAN)
        numbers = [*(special.value_in(type_) for special in specials), *guesses]
        constants = [op.constant_value() for op in self._ops]
        for constant in [*constants, *(known.number for known in self._outside.values())]:
            if isinstance(constant, Number) and math.isfinite(constant.value):
                numbers += [constant.value, -constant.value, constant.value + 1]
        yield from (number_attr(number, type_) for number in numbers)
        for known in self._outside.values():
            value = known.identity[-1] if isinstance(known.identity, tuple) else known.identity
            if isinstance(value, Value) and value.type is type_:
                yield value

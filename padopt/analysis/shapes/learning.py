"""Learns how a function's sizes relate, from the ops that always run.

    cf.assert (%rows == %other_rows)                 other_rows is rows
    cf.assert (min(%length, 64) == %length)    =>    length <= 64
    linalg.matmul ins(%a, %b)                        dim 0 of %b is dim 1 of %a

Facts are taken from one run of ops in the entry block, which ends at the first op that may never
return. A run that breaks a fact would stop at an assertion or be undefined, so a rewrite may rely
on the facts from the start of that run, once it has put the `guards` there.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from padopt.analysis import iree
from padopt.analysis.shapes.evaluation import Evaluator
from padopt.analysis.shapes.polynomial import Poly
from padopt.analysis.shapes.symbols import Derived, Symbols
from padopt.analysis.tensor_ops import dynamic_extents, tensor_ops
from padopt.dialects.cf import AssertOp
from padopt.dialects.common.elementwise import ElementwiseOp
from padopt.dialects.func import CallIndirectOp, CallOp
from padopt.dialects.linalg import SoftmaxOp
from padopt.dialects.linalg.structured import IndexedOp
from padopt.dialects.tensor import ConcatOp, ExpandShapeOp, InsertSliceOp, ReshapeOp
from padopt.ir import (
    DYNAMIC,
    I1,
    I64,
    INDEX,
    Extent,
    Operation,
    Quantity,
    SymbolTables,
    TensorType,
    Value,
    is_available,
)

MAX_ROUNDS = 8
"""Exported models take three."""


class Guard(NamedTuple):
    """A fact as an assertion: `lhs == rhs`, or `lhs >= rhs`."""

    lhs: Poly
    is_equality: bool
    rhs: Poly
    origin: Operation
    """The assertion that states the fact, or an op that is undefined without it."""


class Shapes:
    """The sizes in one function. The answers hold for the ops that it `covers`."""

    def __init__(self, function: Operation, keep: Sequence[Extent] = ()) -> None:
        """Other sizes are given in terms of the dims in `keep`, and then of the first arguments."""
        self.function, self._block = function, function.regions[0].blocks[0]
        self.symbols = Symbols()
        self._evaluator = Evaluator(self.symbols)
        self._stops: dict[Operation, bool | None] = {}
        self._tables = SymbolTables()
        run = self._first_run()
        self.entry = run[0] if run else self._block.ops[-1]
        """The first op that the facts hold for."""
        self._has_assertions = any(map(self._may_stop, run))
        self._facts: list[Guard] = []
        for extent in (*keep, *dynamic_extents(self._block.arguments)):
            self.symbols.symbol(extent)
        self._kept = len(keep)
        ops, teachers = list(tensor_ops([function]))[1:], set(run)
        for _ in range(MAX_ROUNDS):
            count = len(self._facts)
            self._evaluator.known.clear()
            for op in ops:
                self._evaluate(op)
                if op in teachers:
                    self._learn_from(op)
            if len(self._facts) == count:
                break
        self.implied: list[Operation] = [
            op
            for op in ops
            if isinstance(op, AssertOp) and self.covers(op) and self.integer(op.arg) == Poly.of(1)
        ]
        """The assertions that cannot fail once the guards have held."""

    @property
    def guards(self) -> list[Guard]:
        """What to assert at the entry, in this order. Without assertions there is none to lose."""
        stated = (fact for fact in self._facts if self.is_known_at_entry(fact.lhs))
        return list(stated) if self._has_assertions else []

    def of(self, quantity: Quantity) -> Poly:
        """A dim or an index value."""
        return self._evaluator.of(quantity)

    def integer(self, value: Value) -> Poly | None:
        """An i64 that is computed from sizes, or an i1 that they decide."""
        return self._evaluator.integer(value)

    def independent_symbol(self, dim: Extent) -> int | None:
        """The symbol that a dim is, unless its size is computed from others."""
        symbol = self.of(dim).lone_symbol
        return None if symbol is None or self._is_derived(symbol) else symbol

    def depends(self, quantity: Quantity, symbols: Iterable[int]) -> bool:
        """Whether a size is computed from one of these symbols."""
        size = self.of(quantity)
        return any(self.symbols.mentions(size, symbol) for symbol in symbols)

    def covers(self, op: Operation) -> bool:
        """Whether the op runs only after the entry."""
        outer = next((each for each in (op, *op.ancestors()) if each.parent is self._block), None)
        return outer is not None and not outer.is_before(self.entry)

    def is_known_at_entry(self, poly: Poly) -> bool:
        """Whether the polynomial can be computed before the entry."""
        atoms = self.symbols.atoms(poly)
        return all(is_available(a.value if isinstance(a, Extent) else a, self.entry) for a in atoms)

    def add_copies(self, copies: Mapping[Value, Value]) -> None:
        """Give each cloned value the sizes of its original."""
        known = self._evaluator.known
        for old, new in copies.items():
            known |= {Extent(new, e.dim): self.of(e) for e in dynamic_extents([old])}
            if old in known:
                known[new] = known[old]

    # Where facts are learnt

    def _first_run(self) -> list[Operation]:
        """The ops around the first that computes a dynamic tensor, among which each one returns."""
        ops = self._block.ops[:-1]
        opaque = [n for n, op in enumerate(ops) if self._may_stop(op) is None]
        computing = (n for n, op in enumerate(ops) if any(dynamic_extents(op.results)))
        first = next((n for n in computing if n not in opaque), 0)
        start = max((n + 1 for n in opaque if n < first), default=0)
        return list(takewhile(lambda op: self._may_stop(op) is not None, ops[start:]))

    def _may_stop(self, op: Operation) -> bool | None:
        """Whether the op may stop at an assertion; None if it may fail to return in another way."""
        if op not in self._stops:
            self._stops[op] = None  # Recursion may not end.
            inner = [each for region in op.regions for b in region.blocks for each in b.ops]
            if isinstance(op, CallOp):
                callee = self._tables.lookup(op, op.callee)
                if callee is None or not callee.regions[0].blocks:
                    return None
                inner = [callee]
            elif isinstance(op, CallIndirectOp) or (
                op.is_unknown and not iree.is_constant_load(op)
            ):
                return None
            answers = [isinstance(op, AssertOp), *map(self._may_stop, inner)]
            self._stops[op] = None if None in answers else any(answers)
        return self._stops[op]

    def _evaluate(self, op: Operation) -> None:
        extents = list(dynamic_extents(op.results))
        sizes = [self.of(extent) for extent in extents]
        if op.is_unknown and iree.imported_from(op):
            stated = [value for value in op.operands if value.type is INDEX]
            if len(stated) == len(sizes):
                self._evaluator.known |= dict(zip(stated, sizes, strict=True))
        for result in op.results:
            if result.type in (INDEX, I64, I1):
                self._evaluator.integer(result)

    # What is learnt

    def _learn_from(self, op: Operation) -> None:
        if isinstance(op, AssertOp):
            self._learn_condition(op.arg, op)
        elif any(dynamic_extents(op.operands)) or isinstance(op, ReshapeOp | ExpandShapeOp):
            for lhs, rhs in self._equal_sizes(op):
                self._learn_zero(lhs - rhs, op)

    def _equal_sizes(self, op: Operation) -> Iterator[tuple[Poly, Poly]]:
        """Pairs of sizes without whose equality the op is undefined."""

        def product(value: Value, dims: Iterable[int]) -> Poly:
            return math.prod((self.of(Extent(value, dim)) for dim in dims), start=Poly.of(1))

        tensors = [value for value in op.operands if isinstance(value.type, TensorType)]
        groups: Sequence[Sequence[Quantity]] = ()
        if isinstance(op, IndexedOp):
            groups = op.extents_by_loop()
        elif isinstance(op, InsertSliceOp):
            groups = [(Extent(op.source, n), size) for n, size in enumerate(op.kept_sizes)]
        elif isinstance(op, ElementwiseOp | SoftmaxOp | ConcatOp) and tensors:
            # A select on one scalar may choose between tensors of different sizes.
            dims = range(tensors[0].tensor_type.rank * (len(tensors) == len(op.operands)))
            joined = op.dim if isinstance(op, ConcatOp) else None
            groups = [[Extent(value, n) for value in tensors] for n in dims if n != joined]
        for first, *others in groups:
            yield from ((self.of(first), self.of(other)) for other in others)
        for result in op.results:
            for dim, size in enumerate(
                result.type.shape if isinstance(result.type, TensorType) else ()
            ):
                if size != DYNAMIC and (ruled := self._evaluator.by_rule(Extent(result, dim))):
                    yield ruled, Poly.of(size)
        if isinstance(op, ExpandShapeOp):
            for dim, group in enumerate(op.reassociation):
                yield self.of(Extent(op.src, dim)), product(op.result, group)
        elif (
            isinstance(op, ReshapeOp)
            and len(tensors) == 2
            and isinstance(op.result.type, TensorType)
        ):
            before, after = (product(v, range(v.tensor_type.rank)) for v in (op.source, op.result))
            yield before, after

    def _learn_condition(self, condition: Value, assertion: Operation) -> None:
        if condition.op is not None and condition.op.name == "arith.andi":
            for operand in condition.op.operands:
                self._learn_condition(operand, assertion)
        elif comparison := self._evaluator.comparison(condition):
            relation, poly = comparison
            if relation == "==":
                self._learn_zero(poly, assertion)
            elif relation == ">=":
                self._learn_nonnegative(poly, assertion)
            elif self.symbols.is_nonnegative(poly):
                self._learn_nonnegative(poly - 1, assertion)

    def _learn_nonnegative(self, poly: Poly, origin: Operation) -> None:
        low, high = self.symbols.range(poly)
        if low < 0 <= high and self.is_known_at_entry(poly) and self.symbols.narrow(poly):
            lhs = Poly({monomial: c for monomial, c in poly if c > 0})
            self._facts.append(Guard(lhs, False, lhs - poly, origin))

    def _is_derived(self, symbol: int) -> bool:
        return isinstance(self.symbols.meanings[symbol], Derived)

    def _learn_zero(self, poly: Poly, origin: Operation) -> None:
        """Solve `poly == 0` for its newest symbol that allows it."""
        symbols, poly = self.symbols, self.symbols.normal(poly)
        low, high = symbols.range(poly)
        if not (poly.symbols and low <= 0 <= high):
            return
        poly = Poly({monomial: c // poly.known_divisor for monomial, c in poly})
        # A size that equals a quotient or an extreme of others follows from them.
        for number in sorted(poly.symbols, key=lambda n: (self._is_derived(n), -n)):
            symbol, slope = Poly.symbol(number), poly.terms.get((number,))
            value = symbol - poly * (slope or 0)
            meaning = symbols.meanings[number]
            if slope not in (1, -1) or not self.is_known_at_entry(value):
                continue
            if isinstance(meaning, Derived):
                lhs, rhs = symbols.normal(meaning.lhs), symbols.normal(meaning.rhs)
                if meaning.kind != "floordiv" and value in (lhs, rhs):
                    beyond = lhs + rhs - value * 2
                    self._learn_nonnegative(beyond if meaning.kind == "min" else -beyond, origin)
                    return
            is_kept = number < self._kept and not value.symbols <= set(range(self._kept))
            # A size that no guard can compute could be used before the assertion that protects it.
            is_unguarded = self._has_assertions and not self.is_known_at_entry(symbol)
            if not (is_kept or is_unguarded or symbols.mentions(value, number)):
                symbols.solve(number, value)
                self._facts.append(Guard(symbol, True, value, origin))
                return

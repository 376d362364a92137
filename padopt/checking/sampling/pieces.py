"""Splits a large function and its rewritten form into pieces that are checked one by one.

    %a = linalg.exp ins(%x)                   %a = linalg.exp ins(%x)
    %b = linalg.matmul ins(%a, %w)            %p = tensor.pad %a
                                              %q = linalg.matmul ins(%p, ...)
                                              %b = tensor.extract_slice %q
    %c = linalg.tanh ins(%b)                  %c = linalg.tanh ins(%b)

The ops of the two bodies are aligned as `diff` would align lines. Ops that match compute the same
if their operands do, so they need not run. Where two operands are not known to be equal (`%b`), the
code that leads to them becomes a pair of functions, from the nearest values that are (`%a`, `%w`).
If every pair computes the same on all data, the whole does. An alignment that is wrong can only
make a pair differ, so a difference is no more than a suspicion.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from padopt.checking.changes import structure
from padopt.checking.sampling.weights import fan_in
from padopt.diagnostics import Location
from padopt.dialects.func import FuncOp, ReturnOp
from padopt.interpreter.functions import with_callees
from padopt.ir import (
    Attribute,
    Block,
    FunctionType,
    MemRefType,
    Operation,
    Region,
    StringAttr,
    SymbolTables,
    TensorType,
    TypeAttr,
    Value,
)

_MAKERS = ("arith.constant", "tensor.empty", "tensor.splat", "linalg.fill")
_FEWEST_OPS_FOR_A_ROUGH_DIFF = 3000

Cut = Value | Attribute
"""An input of a piece: a value of the original that both functions compute, or a weight."""


class Piece(NamedTuple):
    """Two detached functions of one type, and the place in the original that they end at."""

    old: Operation
    new: Operation
    location: Location
    checks_assertions: bool = False
    """Whether the new function must stop at an assertion wherever the old one does."""


class _Slice(NamedTuple):
    """The ops that lead to some values, and the values at which they start."""

    ops: set[Operation]
    inputs: dict[Value, Cut]


def can_be_split(function: Operation) -> bool:
    """Whether a function is one block without memrefs, so that operands carry all data flow."""
    region = function.regions[0]
    values = [*region.block.arguments, *(r for op in region.block.ops for r in op.results)]
    return len(region.blocks) == 1 and not any(isinstance(v.type, MemRefType) for v in values)


def _is_copied(op: Operation) -> bool:
    """Whether a piece holds its own copy of an op, since a rewrite may rely on what it gives."""
    gives_tensors = any(isinstance(type_, TensorType) for type_ in op.result_types)
    return op.name in _MAKERS or (bool(op.results) and not gives_tensors)


def _constant(value: Value) -> Attribute | None:
    return value.op.attributes["value"] if value.op and value.op.name == "arith.constant" else None


class Alignment:
    """The ops that two versions of a function share, and the values that are left to compare."""

    def __init__(self, old: Operation, new: Operation) -> None:
        self._blocks = old.regions[0].block, new.regions[0].block
        self._symbols = SymbolTables()
        self._order = {op: n for block in self._blocks for n, op in enumerate(block.ops)}
        self._uses: dict[Operation, list[Value]] = {}
        self._keys = {op: self._key(op) for op in self._order}
        self._cuts: dict[Value, Value] = {}
        """Maps each value that both functions compute to the original's version of it."""
        self._vouched: set[Operation] = set()
        """The ops of the new function that are the same as the original's."""
        self._matched: set[Operation] = set()
        self.pairs: list[tuple[Value, Value]] = []
        """The values of the original and the new function that a piece must show to be equal."""
        self._pair_all(*[block.arguments for block in self._blocks])
        for old_op, new_op in self._matches():
            self._vouched.add(new_op)
            self._matched |= {old_op, new_op}
            for pair in zip(self._uses[old_op], self._uses[new_op], strict=True):
                if not self._is_same(*pair) and pair not in self.pairs:
                    self.pairs.append(pair)
                    if all(value.op and not _is_copied(value.op) for value in pair):
                        self._pair_all(pair[:1], pair[1:])
            self._pair_all(old_op.results, new_op.results)

    def _key(self, op: Operation) -> Hashable:
        """A key that is equal for ops that compute the same from the same operands."""
        uses = self._uses[op] = []

        def outer(value: Value) -> Hashable:
            uses.append(value)
            return value.type, _constant(value)

        callees = with_callees(op, self._symbols)[1:]
        return structure(op, outer), tuple(map(structure, callees))

    def _matches(self) -> Iterable[tuple[Operation, Operation]]:
        olds, news = ([op for op in b.ops[:-1] if not _is_copied(op)] for b in self._blocks)
        numbers: dict[Hashable, int] = {}
        a, b = (
            [numbers.setdefault(self._keys[op], len(numbers)) for op in x] for x in (olds, news)
        )
        matcher = SequenceMatcher(None, a, b, autojunk=len(b) >= _FEWEST_OPS_FOR_A_ROUGH_DIFF)
        for i, j, count in matcher.get_matching_blocks():
            yield from zip(olds[i : i + count], news[j : j + count], strict=True)
        yield self._blocks[0].terminator, self._blocks[1].terminator

    def _pair_all(self, olds: Sequence[Value], news: Sequence[Value]) -> None:
        for old, new in zip(olds, news, strict=True):
            self._cuts.setdefault(new, self._cuts.setdefault(old, old))

    def _is_same(self, old: Value, new: Value, depth: int = 4) -> bool:
        if self._cuts.get(new) is old:
            return True
        if not (depth and old.op and new.op and _is_copied(old.op) and old.index == new.index):
            return False
        uses = zip(self._uses[old.op], self._uses[new.op], strict=True)
        if self._keys[old.op] != self._keys[new.op] or not all(
            self._is_same(*x, depth - 1) for x in uses
        ):
            return False
        self._vouched.add(new.op)
        return True

    def piece(self, pair: tuple[Value, Value], *, with_weights: bool) -> Piece:
        """Builds the piece that computes `pair`. Unless `with_weights`, weights are arguments."""

        def slices(opened: set[Cut]) -> tuple[_Slice, _Slice]:
            # The pair itself is what must be shown, so its new value is no input.
            old = self._slice(pair[:1], opened, with_weights=with_weights)
            return old, self._slice(pair[1:], opened, with_weights=with_weights, goal=pair)

        sides = self._with_common_inputs(slices)
        self._vouched |= sides[1].ops
        sides = sides[0], self._guarded(sides[1])
        return self._build(sides, (pair[:1], pair[1:]), pair[0].location)

    def _guarded(self, side: _Slice) -> _Slice:
        """Adds the new function's own assertions on the inputs of a slice, such as a bucket's."""
        ops = set(side.ops)
        for op in self._blocks[1].ops:
            if op.name == "cf.assert" and op not in self._matched:
                found = self._slice(op.operands, set(), with_weights=True)
                is_on_scalars = all(map(_is_copied, found.ops))
                if is_on_scalars and found.inputs.keys() <= side.inputs.keys():
                    ops |= {op, *found.ops}
        return side._replace(ops=ops)

    def assertions(self) -> Piece | None:
        """The piece that holds the assertions of both functions which have no match.

        One piece holds them all, since an assertion may have moved or been merged with another.
        It is None if the original has no such assertion.
        """
        olds, news = (
            [op for op in block.ops if op not in self._matched and self._may_assert(op)]
            for block in self._blocks
        )

        def slice_of(ops: Sequence[Operation], opened: set[Cut]) -> _Slice:
            found = self._slice(
                [x for op in ops for x in self._uses[op]], opened, with_weights=True
            )
            inputs = {value: cut for value, cut in found.inputs.items() if value.op not in ops}
            return _Slice({*ops, *found.ops}, inputs)

        if not olds:
            return None
        sides = self._with_common_inputs(lambda x: (slice_of(olds, x), slice_of(news, x)))
        self._vouched |= sides[1].ops
        return self._build(sides, ((), ()), olds[0].location)._replace(checks_assertions=True)

    def _may_assert(self, op: Operation) -> bool:
        code = with_callees(op, self._symbols)
        return any(inner.name == "cf.assert" for outer in code for inner in outer.walk())

    def _with_common_inputs(
        self, slices: Callable[[set[Cut]], tuple[_Slice, _Slice]]
    ) -> tuple[_Slice, _Slice]:
        """Extends two slices backwards until both start at the same values."""
        opened: set[Cut] = set()
        while True:
            old, new = slices(opened)
            one_sided = set(old.inputs.values()) ^ set(new.inputs.values())
            values = [cut for cut in one_sided if isinstance(cut, Value) and cut.op]
            weights = {cut for cut in one_sided if not isinstance(cut, Value)}
            more = ({max(values, key=self._rank)} if values else weights) - opened
            if not more:
                return old, new
            opened |= more

    def rest(self) -> Piece | None:
        """Builds a piece of the remaining new ops, whose results are unused but which may trap."""
        ops = [
            op
            for op in self._blocks[1].ops
            if op not in self._vouched
            and not (
                op.name in _MAKERS and all(getattr(t, "is_static", True) for t in op.result_types)
            )
        ]
        if not ops:
            return None
        new = self._slice([x for op in ops for x in self._uses[op]], set(), with_weights=True)
        inputs = {value: cut for value, cut in new.inputs.items() if value.op not in ops}
        sides = _Slice(set(), {}), _Slice({*ops, *new.ops}, inputs)
        return self._build(sides, ((), ()), ops[0].location)

    def _rank(self, value: Value) -> tuple[int, int]:
        return self._order[value.owner], value.index

    def _slice(
        self,
        roots: Sequence[Value],
        opened: set[Cut],
        *,
        with_weights: bool,
        goal: tuple[Value, Value] | None = None,
    ) -> _Slice:
        found, pending = _Slice(set(), {}), list(roots)
        for value in pending:
            cut: Cut | None = self._cuts.get(value)
            if goal and value is goal[1] and cut is goal[0]:
                cut = None
            if not with_weights and _constant(value) and fan_in(value, self._symbols):
                cut = _constant(value)
            if cut is not None and (value.op is None or cut not in opened):
                found.inputs[value] = cut
            elif value.op and value.op not in found.ops:
                found.ops.add(value.op)
                pending += self._uses[value.op]
        return found

    def _build(
        self, sides: Sequence[_Slice], results: Sequence[Sequence[Value]], location: Location
    ) -> Piece:
        models: dict[Cut, Value] = {}
        for side in sides:
            for value, cut in side.inputs.items():
                models.setdefault(cut, value)
        functions = []
        for side, returned in zip(sides, results, strict=True):
            block = Block(value.type for value in models.values())
            arguments = dict(zip(models, block.arguments, strict=True))
            for cut, argument in arguments.items():
                argument.name = models[cut].name
            mapping: dict[Value, Value] = {x: arguments[cut] for x, cut in side.inputs.items()}
            for op in sorted(side.ops, key=self._order.__getitem__):
                block.insert(op.clone(mapping))
            block.insert(ReturnOp([mapping[value] for value in returned], location=location))
            inputs = tuple(argument.type for argument in block.arguments)
            type_ = TypeAttr(FunctionType(inputs, tuple(value.type for value in returned)))
            attributes = {"sym_name": StringAttr("piece"), "function_type": type_}
            functions.append(FuncOp((), (), attributes, [Region(block)], location))
        return Piece(functions[0], functions[1], location)

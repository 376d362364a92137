"""Makes ops at one place, and folds as it does, so that no needless index math is left behind."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from padopt.affine import AffineMap
from padopt.affine.operands import compose_operands
from padopt.diagnostics import Location
from padopt.dialects.affine import OPERAND_RULES
from padopt.ir import (
    INDEX,
    NOWHERE,
    Attribute,
    Block,
    Extent,
    Folded,
    Formula,
    IntegerAttr,
    MemRefType,
    Operation,
    Quantity,
    Region,
    Size,
    Type,
    Value,
    may_capture,
    op_class,
    static_if_constant,
)
from padopt.ir.sizes import Atom, split_sizes
from padopt.rewrite.listener import Listener

Op = TypeVar("Op", bound=Operation)


class Builder:
    """Inserts into `block` before `anchor`, or at its end. Get one from a `Rewriter`."""

    def __init__(
        self,
        block: Block,
        anchor: Operation | None,
        location: Location,
        listeners: Sequence[Listener] = (),
    ) -> None:
        self.block = block
        self.anchor = anchor
        self.location = location
        self._listeners = listeners

    def at_end_of(self, block: Block) -> "Builder":
        return Builder(block, None, self.location, self._listeners)

    # Ops

    def insert(self, op: Op) -> Op:
        """Insert a detached op. Each op in it that has no location gets the builder's."""
        self.block.insert(op, self.anchor)
        for inner in op.walk() if op.regions else (op,):
            if inner.location is NOWHERE:
                inner.location = self.location
        for listener in self._listeners:
            listener.inserted(op)
        return op

    def create(self, name: str, **fields: Any) -> Operation:
        """Insert an op by name, without folding."""
        return self.insert(op_class(name).create(**fields))

    def clone(self, op: Op, mapping: dict[Value, Value]) -> Op:
        return self.insert(op.clone(mapping))

    def fold(self, op: Operation) -> list[Value]:
        """The results of a detached op, which is inserted only if it does not fold."""
        return [self.materialize(each) for each in self._insert_or_fold(op)]

    def _insert_or_fold(self, op: Operation) -> Sequence[Value | Attribute]:
        folded = self._fold(op)
        if not folded:
            return self.insert(op).results
        op.erase()
        return folded

    def _fold(self, op: Operation) -> Folded:
        folded = op.fold()
        return folded if folded and self.may_use(folded) else None

    def may_use(self, items: Iterable[Size | Attribute]) -> bool:
        """Whether the regions around the insertion point may capture each value among these."""
        return all(may_capture(self.block, item) for item in items if isinstance(item, Value))

    def value(self, name: str, **fields: Any) -> Value:
        """The one result of an op by name, folded: `value("arith.addi", lhs=a, rhs=b)`."""
        return self.fold(op_class(name).create(**fields))[0]

    def materialize(self, item: Value | Attribute | int) -> Value:
        """Return a value as it is, and build a constant for an attribute or an index number."""
        if isinstance(item, Value):
            return item
        attribute = IntegerAttr(item, INDEX) if isinstance(item, int) else item
        return self.create("arith.constant", value=attribute).result

    # Sizes

    def dim(self, value: Value, position: int) -> Size:
        """The size of a dim: a number if it is static, or else a `dim` op, folded if possible."""
        if (static := Formula.extent(value, position).constant) is not None:
            return static
        name = "memref.dim" if isinstance(value.type, MemRefType) else "tensor.dim"
        index = op_class("arith.constant").create(value=IntegerAttr(position, INDEX))
        op = op_class(name).create(source=value, index=index.result)
        if folded := self._fold(op):
            op.erase()
            return _as_size(folded[0])
        self.insert(index)
        return self.insert(op).result

    def sizes(self, value: Value) -> list[Size]:
        """A tensor's mixed sizes."""
        return [self.dim(value, position) for position in range(value.shaped_type.rank)]

    def compute(self, quantity: Quantity) -> Size:
        """Compute a formula, as a number, an existing value, or a composed `affine.apply`."""
        return self.apply(*self._as_map([quantity]))

    def minimum(self, *quantities: Quantity) -> Size:
        return self.apply(*self._as_map(quantities), name="affine.min")

    def maximum(self, *quantities: Quantity) -> Size:
        return self.apply(*self._as_map(quantities), name="affine.max")

    def _as_map(self, quantities: Sequence[Quantity]) -> tuple[AffineMap, list[Size]]:
        atoms: list[Atom] = []
        results = tuple(Formula.of(quantity).over(atoms) for quantity in quantities)
        map_ = AffineMap(0, len(atoms), results).simplified()
        used = map_.used_symbols()
        return map_, [
            0 if n not in used else self.dim(*atom) if isinstance(atom, Extent) else atom
            for n, atom in enumerate(atoms)
        ]

    def apply(self, map_: AffineMap, operands: Sequence[Size], name: str = "affine.apply") -> Size:
        """Like `compute`, for a map that is given. `name` may be `affine.min` or `affine.max`."""
        rules = OPERAND_RULES._replace(producer_of=self._usable_producer)
        map_, inputs = compose_operands(map_, operands, rules)
        results = list(dict.fromkeys(map_.results))
        numbers = [result for result in results if result.kind == "constant"]
        if numbers:
            best = (max if name == "affine.max" else min)(numbers, key=lambda n: n.value)
            results = [result for result in results if result is best or result not in numbers]
        if len(results) == 1:
            only, name = results[0], "affine.apply"
            if only.kind == "constant":
                return only.value
            if only.kind in ("dim", "symbol"):
                return inputs[only.value + map_.num_dims * (only.kind == "symbol")]
        op = op_class(name).create(map=map_.with_results(results), inputs=inputs)
        return _as_size(self._insert_or_fold(op)[0])

    def _usable_producer(self, size: Size) -> tuple[AffineMap, Sequence[Size]] | None:
        producer = OPERAND_RULES.producer_of(size)
        return producer if producer and self.may_use(producer[1]) else None

    # Control flow

    def region(
        self,
        types: Sequence[Type],
        terminator: str,
        body: "Callable[[Builder, Sequence[Value]], Sequence[Value]]",
    ) -> Region:
        """A detached region. `body` gets a builder and the arguments, and returns what to yield."""
        block = Block(types)
        inside = Builder(block, None, self.location)
        inside.insert(op_class(terminator)(body(inside, block.arguments)))
        return Region(block)

    def for_loop(
        self, lower: Size, upper: Size, step: Size, inits: Sequence[Value] = ()
    ) -> "tuple[Operation, Builder]":
        """An `scf.for` that yields its iter_args as they are, and a builder before that yield."""
        bounds = [self.materialize(bound) for bound in (lower, upper, step)]
        types = [init.type for init in inits]
        body = self.region([bounds[0].type, *types], "scf.yield", lambda _, given: given[1:])
        loop = self.insert(op_class("scf.for")([*bounds, *inits], types, regions=[body]))
        return loop, Builder(body.block, body.block.last, self.location, self._listeners)

    def forall_loop(
        self, ranges: Sequence[tuple[Size, Size, Size]], outputs: Sequence[Value] = ()
    ) -> "tuple[Operation, Builder]":
        """An `scf.forall` over these lower bounds, upper bounds and steps, which writes nothing
        into its shared outputs yet, and a builder before its terminator."""
        fields: dict[str, Any] = {}
        for n, name in enumerate(("lower_bound", "upper_bound", "step")):
            sizes = [static_if_constant(range_[n]) for range_ in ranges]
            fields[f"static_{name}"], fields[f"dynamic_{name}"] = split_sizes(sizes)
        types = [output.type for output in outputs]
        end = op_class("scf.forall.in_parallel").create()
        block = Block([*[INDEX] * len(ranges), *types], ops=[end])
        loop = self.create(
            "scf.forall", outputs=outputs, result_tensors=types, body=Region(block), **fields
        )
        return loop, Builder(block, end, self.location, self._listeners)

    def if_else(
        self,
        condition: Value,
        then: "Callable[[Builder], Sequence[Value]]",
        otherwise: "Callable[[Builder], Sequence[Value]]",
    ) -> Operation:
        """An `scf.if`. Each callback builds one branch, and returns what it yields."""
        blocks = Block(), Block()
        op = self.insert(op_class("scf.if")([condition], regions=[Region(b) for b in blocks]))
        for block, build in zip(blocks, (then, otherwise), strict=True):
            inside = self.at_end_of(block)
            inside.insert(op_class("scf.yield")(build(inside)))
        op.results = [Value(t, op, n) for n, t in enumerate(blocks[0].terminator.operand_types)]
        return op


def _as_size(folded: Value | Attribute) -> Size:
    if isinstance(folded, IntegerAttr):
        return folded.signed
    assert isinstance(folded, Value)
    return static_if_constant(folded)

"""Finds the changed blocks, in either function, that no test input has reached."""

from collections.abc import Collection, Sequence
from functools import cache

from padopt.checking.sampling.reachability import Reachability
from padopt.ir import Block, Operation, ShapedType, SymbolRefAttr, SymbolTables, Value


def steered_blocks(functions: Sequence[Operation]) -> list[Block]:
    """Returns the non-empty blocks whose execution depends on the arguments.

    `functions` are the function whose arguments those are, and then its callees.
    """
    ops = [op for function in functions for op in function.walk()]
    calls: dict[Operation | None, list[Operation]] = {}
    symbols = SymbolTables()
    for op in ops:
        if isinstance(name := op.attributes.get("callee"), SymbolRefAttr):
            calls.setdefault(symbols.lookup(op, name.path), []).append(op)
    return [
        block
        for op in ops
        if op.name.partition(".")[0] in ("func", "scf", "affine")
        and op.name not in ("scf.reduce", "scf.forall.in_parallel")
        for region in op.regions
        for block in region.blocks
        if (block.first is not block.last or block.terminator.operands)
        and (
            block is not region.block
            or op is functions[0]
            or _depends_on_arguments(op, functions[0], calls)
        )
    ]


def _steering(op: Operation) -> Sequence[Value]:
    """The operands that decide whether, and how often, the regions of an op run."""
    if op.name == "scf.for":
        return op.operands[:3]
    if op.name in ("scf.forall", "scf.parallel", "affine.for"):
        return op.operands[: len(op.operands) - len(op.results)]
    return op.operands


def _depends_on_arguments(
    op: Operation, function: Operation, calls: dict[Operation | None, list[Operation]]
) -> bool:
    pending = list(_steering(op))
    seen = set(pending)
    while pending:
        value = pending.pop()
        owner = value.owner
        if owner is function:
            return True
        if owner.name.endswith(".dim"):
            type_ = owner.operands[0].type
            if isinstance(type_, ShapedType) and type_.is_static:
                continue
        is_induction = value.op is None and value.index == 0
        more = _steering(owner) if is_induction else [*owner.operands, *owner.captured_values()]
        if owner.name == "func.func":
            more = [operand for call in calls.get(owner, ()) for operand in call.operands]
            more = more[value.index :: len(value.block.arguments)]
        pending += [other for other in more if other not in seen]
        seen.update(more)
    return False


def _outline(block: Block) -> object:
    """A key that is equal for blocks of the same ops, wired alike, on the same constants."""
    ops = [inner for op in block.ops for inner in op.walk()]
    numbers: dict[Value, int] = {}

    def name(value: Value) -> object:
        constant = value.op.attributes.get("value") if value.op and not value.op.operands else None
        return constant or numbers.setdefault(value, len(numbers))

    return [
        (op.name, op.attributes, op.result_types, [*map(name, (*op.operands, *op.results))])
        for op in ops
        if not op.name.endswith(".constant")
    ]


class Coverage:
    """The blocks of two versions of a function that a test input may or may not reach."""

    def __init__(self, old: Sequence[Operation], new: Sequence[Operation]) -> None:
        """`old` and `new` each list a function and then its callees."""
        self._sides = steered_blocks(old), steered_blocks(new)
        self.blocks = {block for side in self._sides for block in side}
        reachability = cache(Reachability)
        self._never_runs = cache(lambda block: reachability(_function_of(block)).never_runs(block))
        self._outline = cache(_outline)

    def _missed(self, blocks: Sequence[Block], covered: Collection[Block]) -> list[Block]:
        """The outermost blocks that never ran, though they may be able to."""
        return [
            block
            for block in blocks
            if block not in covered
            and ((around := _enclosing(block)) is None or around in covered)
            and not self._never_runs(block)
        ]

    def is_whole(self, covered: Collection[Block]) -> bool:
        """Whether every block of either version that may be able to run is in `covered`."""
        return not any(self._missed(side, covered) for side in self._sides)

    def unchecked(self, covered: Collection[Block]) -> Block | None:
        """A block that never ran, and that is not the same in the other version."""
        for side, other in self._sides, self._sides[::-1]:
            for block in self._missed(side, covered):
                outline = self._outline(block)
                if not any(self._outline(x) == outline for x in other if x not in covered):
                    return block
        return None


def _function_of(block: Block) -> Operation:
    owner = block.terminator
    return next(op for op in owner.ancestors() if op.name == "func.func")


def _enclosing(block: Block) -> Block | None:
    """The block around the op that holds this one; None in a function's own body."""
    op = block.parent_op
    return None if op is None or op.name == "func.func" else op.parent

"""Finds code that a check would vouch for without having run it."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache

from padopt.checking.sampling.reachability import Reachability
from padopt.interpreter.functions import with_callees
from padopt.ir import Block, Operation, ShapedType, SymbolTables, Value


def steered_blocks(function: Operation) -> list[Block]:
    """The blocks with work in them that run or not according to the arguments."""
    return [
        block
        for op in function.walk()
        if op.name.partition(".")[0] in ("func", "scf", "affine")
        and op.name not in ("scf.reduce", "scf.forall.in_parallel")
        for region in op.regions
        for block in region.blocks
        if (block.first is not block.last or block.terminator.operands)
        and (block is not region.block or op is function or _depends_on_arguments(op))
    ]


def _steering(op: Operation) -> Sequence[Value]:
    """The operands that decide whether, and how often, the regions of an op run."""
    if op.name == "scf.for":
        return op.operands[:3]
    if op.name in ("scf.forall", "scf.parallel", "affine.for"):
        return op.operands[: len(op.operands) - len(op.results)]
    return op.operands


def _depends_on_arguments(op: Operation) -> bool:
    pending = list(_steering(op))
    seen = set(pending)
    while pending:
        value = pending.pop()
        owner = value.owner
        if owner.name == "func.func":
            return True
        if owner.name.endswith(".dim"):
            type_ = owner.operands[0].type
            if isinstance(type_, ShapedType) and type_.is_static:
                continue
        is_induction = value.op is None and value.index == 0
        more = _steering(owner) if is_induction else [*owner.operands, *owner.captured_values()]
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
    """The blocks of two versions of a function that an input may or may not reach."""

    def __init__(self, old: Operation, new: Operation) -> None:
        self.old, self.new = steered_blocks(old), steered_blocks(new)
        self._never_runs = cache(Reachability(old).never_runs)

    def _missed(self, covered: Collection[Block]) -> list[Block]:
        """The outermost blocks of the original that never ran, though they may be able to."""
        return [
            block
            for block in self.old
            if block not in covered
            and ((around := _enclosing(block)) is None or around in covered)
            and not self._never_runs(block)
        ]

    def is_whole(self, covered: Collection[Block]) -> bool:
        """Whether every block of the original that may be able to run is among some."""
        return not self._missed(covered)

    def unchecked(self, covered: Collection[Block]) -> Block | None:
        """A block of the original that never ran, and that the rewrite did not leave as it was."""
        missed = self._missed(covered)
        kept = [_outline(block) for block in self.new if missed and block not in covered]
        return next(
            (block for block in missed if _outline(block) not in kept),
            None,
        )


def unchecked_rounding(
    old: Operation, new: Operation, tied: Collection[Operation]
) -> Operation | None:
    """A new op that rounds halves another way than the one it replaces, which runs may not show.

    `tied` are the ops that some run has given such a half.
    """
    symbols = SymbolTables()
    before, after = (
        [op for each in with_callees(function, symbols) for op in each.walk()]
        for function in (old, new)
    )
    gained = Counter(op.name for op in after)
    gained.subtract(op.name for op in before)
    if gained["math.round"] * gained["math.roundeven"] >= 0:
        return None
    name = max("math.round", "math.roundeven", key=gained.__getitem__)
    # In a network halves are rare, and a later layer may round their effect away.
    reduces = any("reduction" in getattr(op, "iterators", ()) for op in after)
    return next((op for op in after if op.name == name and (reduces or op not in tied)), None)


def _enclosing(block: Block) -> Block | None:
    """The block around the op that holds this one; None in a function's own body."""
    op = block.parent_op
    return None if op is None or op.name == "func.func" else op.parent

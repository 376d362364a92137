"""The rewriter: every change to IR goes through it, so that listeners and analyses keep up."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from padopt.analysis.cache import Analyses
from padopt.analysis.effects import is_trivially_dead
from padopt.diagnostics import Location
from padopt.ir import Block, LoopLike, Operation, Region, Size, Type, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.listener import Listener


def name_after(value: Value, origin: Value, suffix: str) -> Value:
    """Suggest a name such as `%a_box_packed` for a new value, for `--keep-names`."""
    value.name = f"{origin.name}_{suffix}" if origin.name else suffix
    return value


def name_size(size: Size, origin: Value, suffix: str) -> Size:
    """The same for what a builder returns, which may be a number or a value that has a name."""
    if isinstance(size, Value) and size.name is None:
        name_after(size, origin, suffix)
    return size


class _Invalidator(Listener):
    def __init__(self, analyses: Analyses) -> None:
        self._analyses = analyses

    def inserted(self, op: Operation) -> None:
        self._analyses.invalidate(op)

    modified = erasing = inserted


class Rewriter:
    """Changes IR, and tells its listeners. A pass gets it from its context."""

    def __init__(self, *listeners: Listener) -> None:
        self.analyses = Analyses()
        self.listeners = (_Invalidator(self.analyses), *listeners)

    def with_listener(self, listener: Listener) -> "Rewriter":
        """A view of this rewriter that also tells `listener` of the changes made through it."""
        view = Rewriter()
        view.analyses, view.listeners = self.analyses, (*self.listeners, listener)
        return view

    def before(self, op: Operation, origin: Operation | None = None) -> Builder:
        """New ops get the location of `origin`, which is `op` unless it is given."""
        assert op.parent is not None
        return Builder(op.parent, op, (origin or op).location, self.listeners)

    def after(self, op: Operation, origin: Operation | None = None) -> Builder:
        assert op.parent is not None
        return Builder(op.parent, op.next, (origin or op).location, self.listeners)

    def at_start(self, block: Block, location: Location) -> Builder:
        return Builder(block, block.first, location, self.listeners)

    def replace(self, op: Operation, values: Sequence[Value]) -> None:
        """Erase the op, and use `values` for its results. Those with no name take over theirs."""
        for listener in self.listeners:
            listener.replacing(op, values)
        for result, value in zip(op.results, values, strict=True):
            value.name = value.name or result.name
            self.replace_uses(result, value)
        self.erase(op)

    def replace_uses(
        self, old: Value, new: Value, where: Callable[[Operation], bool] | None = None
    ) -> None:
        for user in list(old.users):
            if where is None or where(user):
                user.replace_operand(old, new)
                self.modified(user)

    def set_operands(self, op: Operation, operands: Sequence[Value]) -> None:
        op.set_operands(operands)
        self.modified(op)

    def update(self, op: Operation, **fields: Any) -> None:
        op.update(**fields)
        self.modified(op)

    def set_operand(self, op: Operation, index: int, value: Value) -> None:
        op.set_operand(index, value)
        self.modified(op)

    def set_type(self, value: Value, type_: Type) -> None:
        """Change the type of a result or a block argument. The caller mends its users."""
        value.type = type_
        for op in (value.owner, *value.users):
            self.modified(op)

    def add_argument(self, block: Block, type_: Type) -> Value:
        argument = block.add_argument(type_)
        self.modified(argument.owner)
        return argument

    def erase_argument(self, block: Block, index: int) -> None:
        """Remove a block argument that has no users."""
        owner = block.arguments[index].owner
        block.erase_argument(index)
        self.modified(owner)

    def set_blocks(self, op: Operation, region: Region, blocks: Sequence[Block]) -> None:
        """Give one of the op's regions these blocks, and erase the ops of those that it loses."""
        kept = set(blocks)
        for block in region.blocks:
            if block not in kept:
                for inner in reversed(block.ops):
                    self.erase(inner)
        region.blocks = []
        for block in blocks:
            region.append(block)
        self.modified(op)

    def insert_blocks(self, blocks: Sequence[Block], after: Block) -> None:
        """Add blocks to the region of `after`."""
        region = after.parent
        assert region is not None and region.parent is not None
        position = region.blocks.index(after) + 1
        region.blocks[position:position] = blocks
        for block in blocks:
            block.parent = region
        self.modified(region.parent)

    def swap_regions(self, op: Operation) -> None:
        op.regions = op.regions[::-1]
        self.modified(op)

    def add_results(self, op: Operation, types: Sequence[Type]) -> list[Value]:
        """Give an op more results. The caller has its regions yield them."""
        added = [Value(type_, op, n) for n, type_ in enumerate(types, len(op.results))]
        op.results = [*op.results, *added]
        self.modified(op)
        return added

    def drop_results(self, op: Operation, positions: Collection[int]) -> None:
        """Remove unused results, and what each of the op's regions yields for them."""
        op.results = [result for result in op.results if result.index not in positions]
        for position, result in enumerate(op.results):
            result.index = position
        for region in op.regions:
            if region.blocks:
                end = region.block.terminator
                kept = [v for n, v in enumerate(end.operands) if n not in positions]
                self.set_operands(end, kept)
        self.modified(op)

    def add_iter_args(self, loop: LoopLike, inits: Sequence[Value]) -> list[Value]:
        """Have the loop carry more values, yielded unchanged, and return their iter_args."""
        loop.update(**{loop.inits_field: [*loop.initial_values, *inits]})
        added: list[Value] = [loop.loop_body.add_argument(init.type) for init in inits]
        self.add_results(loop, [init.type for init in inits])
        if not loop.is_parallel:
            self.set_operands(loop.loop_body.terminator, [*loop.yielded, *added])
        return added

    def drop_iter_args(self, loop: LoopLike, positions: Collection[int]) -> None:
        """Stop carrying these values. Only the loop's terminator may still use them."""
        dropped = [loop.iter_args[n].index for n in sorted(positions, reverse=True)]
        kept = [init for n, init in enumerate(loop.initial_values) if n not in positions]
        self.drop_results(loop, positions)
        for index in dropped:
            loop.loop_body.erase_argument(index)
        self.update(loop, **{loop.inits_field: kept})

    def set_initial_value(self, loop: LoopLike, position: int, init: Value) -> None:
        """Start a carried value from `init`. Its iter_arg and its result take that type."""
        self.set_operand(loop, len(loop.operands) - len(loop.results) + position, init)
        for carried in (loop.iter_args[position], loop.results[position]):
            if carried.type is not init.type:
                self.set_type(carried, init.type)

    def inline(self, op: Operation, block: Block, arguments: Sequence[Value] = ()) -> None:
        """Put one of the op's blocks in its place, and use what that yields for its results."""
        for argument, value in zip(block.arguments, arguments, strict=True):
            self.replace_uses(argument, value)
        for inner in block.ops[:-1]:
            self.move(inner, before=op)
        self.replace(op, block.terminator.operands)

    def modified(self, op: Operation) -> None:
        """Announce a change that was made to the op directly."""
        for listener in self.listeners:
            listener.modified(op)

    def move(self, op: Operation, before: Operation) -> None:
        op.detach()
        self.before(before).insert(op)

    def erase(self, op: Operation) -> None:
        assert not op.is_used, op
        for listener in self.listeners:
            listener.erasing(op)
        op.erase()

    def erase_dead(self, values: Iterable[Value]) -> None:
        """Erase the producers of those values that nothing needs any more, and then theirs."""
        pending = list(values)
        while pending:
            op = pending.pop().op
            if op is not None and op.parent is not None and is_trivially_dead(op):
                pending += [*op.operands, *(op.captured_values() if op.regions else ())]
                self.erase(op)

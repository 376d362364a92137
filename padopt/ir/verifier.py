"""Checks types, dominance and each op's own rules, and reports every fault at once."""

from padopt.diagnostics import Diagnostic, InputError, Note
from padopt.ir.blocks import Block, Region
from padopt.ir.dominance import immediate_dominators
from padopt.ir.operation import Operation
from padopt.ir.protocols import Invalid, OpRules
from padopt.ir.symbols import SymbolTables, symbol_of
from padopt.ir.values import Value, type_of
from padopt.memo import memo_table

_VALID_SIGNATURES: set[tuple[object, ...]] = memo_table(set())


def verify(root: Operation) -> None:
    """Verify `root`, which must use no value from outside, and all in it. Raises InputError."""
    verifier = Verifier()
    verifier.check_op(root)
    if not verifier.errors:
        verifier.check_symbols()
    if verifier.errors:
        raise InputError(*verifier.errors)


def verify_signature(op: Operation) -> None:
    """Raises Invalid unless the op's attributes and types are right for its kind."""
    # Real IR repeats a few signatures thousands of times.
    signature = (
        type(op),
        len(op.operands),
        *map(type_of, op.operands),
        *map(type_of, op.results),
        *op.attributes.items(),
    )
    if signature not in _VALID_SIGNATURES:
        op.schema.verify(op)
        op.verify_signature()
        _VALID_SIGNATURES.add(signature)


class _Traits(dict[type[Operation], tuple[bool, bool, tuple[str, ...], bool, bool, bool]]):
    """What `check_op` asks of each class of op. One look-up is quicker than six attributes."""

    def __missing__(self, kind: type[Operation]) -> tuple[object, ...]:
        self[kind] = (
            not kind.is_unknown,
            bool(kind.schema.regions or kind.schema.successors),
            kind.parents,
            kind.is_terminator,
            kind.verify_structure is not OpRules.verify_structure,
            kind.verify_symbols is not OpRules.verify_symbols,
        )
        return self[kind]


_TRAITS = _Traits()


class Verifier:
    """Gathers errors. `check_op` leaves the uses of symbols for `check_symbols`."""

    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []
        self.visible: set[Value] = set()
        self.symbol_users: list[Operation] = []
        self.symbols = SymbolTables()

    def report(self, op: Operation, message: str, *notes: Note) -> None:
        text = f"'{op.name}' op {message}"
        self.errors.append(Diagnostic("error", "invalid-op", text, op.location, notes))

    def check_op(self, op: Operation) -> None:
        is_known, has_parts, parents, is_terminator, has_rules, uses_symbols = _TRAITS[type(op)]
        regions, successors = op.regions, op.successors
        try:
            if is_known:
                verify_signature(op)
                if regions or successors or has_parts:
                    verify_regions_and_successors(op)
                if parents:
                    parent = op.parent_op
                    if parent is not None and parent.is_unknown:
                        # Other dialects borrow terminators, and have their own rules for them.
                        return self.check_regions(op)
                    if parent is None or parent.name not in parents:
                        raise Invalid(f"expects its parent op to be {' or '.join(parents)}")
            if (is_terminator or successors) and op.next is not None:
                raise Invalid("must be the last operation in its block")
            if regions:
                self.check_regions(op)
            # Structural rules rely on valid producers, which come earlier, and on valid bodies.
            if has_rules and not self.errors:
                op.verify_structure()
            if uses_symbols:
                self.symbol_users.append(op)
        except Invalid as fault:
            self.report(op, str(fault))

    def check_regions(self, op: Operation) -> None:
        outer = self.visible
        if op.is_isolated:
            self.visible = set()
        for region in op.regions:
            if len(region.blocks) == 1:
                if op.has_graph_regions:
                    self.visible.update(r for inner in region.block.ops for r in inner.results)
                self.visible.difference_update(self.check_block(region.block, op))
            elif region.blocks:
                self.check_blocks(region, op)
        self.visible = outer
        if op.is_symbol_table:
            self.check_symbols_are_unique(op)

    def check_blocks(self, region: Region, holder: Operation) -> None:
        dominators = immediate_dominators(region)
        children: dict[Block, list[Block]] = {block: [] for block in dominators}
        for block in list(dominators)[1:]:
            children[dominators[block]].append(block)
        pending: list[Block | list[Value]] = [region.block]
        while pending:
            item = pending.pop()
            if isinstance(item, Block):
                pending += [self.check_block(item, holder), *reversed(children[item])]
            else:
                self.visible.difference_update(item)
        # In a block that is never reached, any value of the region may be used.
        unreached = [block for block in region.blocks if block not in dominators]
        everything = [value for block in region.blocks for value in _defined_in(block)]
        self.visible.update(everything)
        for block in unreached:
            self.check_block(block, holder)
        self.visible.difference_update(everything)

    def check_block(self, block: Block, holder: Operation) -> list[Value]:
        """Check a block's ops. Returns the values that it defines, and leaves them visible."""
        visible = self.visible
        defined: list[Value] = [*block.arguments]
        visible.update(defined)
        op = block.first
        while op is not None:
            if not visible.issuperset(op.operands):
                self.report_hidden_operand(op)
            self.check_op(op)
            results = op.results
            visible.update(results)
            defined += results
            op = op.next
        assert block.parent is not None
        last = block.last
        if holder.needs_terminator or len(block.parent.blocks) > 1:
            if last is None:
                self.report(holder, "has an empty block: it needs at least a terminator")
            elif not (last.is_terminator or last.is_unknown):
                self.report(last, "ends a block, but is not a terminator")
        if last is not None and block.parent.block in last.successors:
            self.report(last, "branches to the entry block of its region")
        return defined

    def report_hidden_operand(self, op: Operation) -> None:
        index, value = next((n, v) for n, v in enumerate(op.operands) if v not in self.visible)
        if value.op is not None and value.op.parent is None:
            self.report(op, f"uses {value}, which was erased")
            return
        note = Note("operand defined here", value.location)
        isolated = next((holder for holder in op.ancestors() if holder.is_isolated), None)
        if isolated is not None and not isolated.defines(value):
            self.report(op, f"uses {value}, which is defined outside the {isolated.name}", note)
        else:
            message = f"operand #{index} does not dominate this use"
            self.errors.append(Diagnostic("error", "dominance", message, op.location, (note,)))

    def check_symbols_are_unique(self, holder: Operation) -> None:
        table = self.symbols.table(holder)
        for op in holder.regions[0].block.ops:
            name = symbol_of(op)
            if name is not None and table[name] is not op:
                note = Note("see the existing definition here", table[name].location)
                self.report(op, f"is a redefinition of symbol named '{name}'", note)

    def check_symbols(self) -> None:
        for op in self.symbol_users:
            try:
                op.verify_symbols(self.symbols)
            except Invalid as fault:
                self.report(op, str(fault))


def _defined_in(block: Block) -> list[Value]:
    return [*block.arguments, *(result for op in block.ops for result in op.results)]


def _verify_count(noun: str, actual: int, declared: int, may_have_more: bool) -> None:
    if actual < declared or not may_have_more:
        raise Invalid(f"needs {declared} {noun}{'s' * (declared != 1)}, but has {actual}")


def verify_regions_and_successors(op: Operation) -> None:
    """Check the number of regions, blocks and successors, and each region's terminator."""
    schema = op.schema
    if len(op.regions) != len(schema.regions):
        _verify_count("region", len(op.regions), len(schema.regions), schema.more_regions)
    if len(op.successors) != len(schema.successors):
        declared = len(schema.successors)
        _verify_count("successor", len(op.successors), declared, schema.more_successors)
    for body, region in zip(schema.regions, op.regions, strict=False):
        count = len(region.blocks)
        if (body.blocks != "any" and count > 1) or (body.blocks == "one" and count == 0):
            raise Invalid(f"needs one block in '{body.name}', but has {count}")
        for block in region.blocks:
            if body.terminator and (block.last is None or block.last.name != body.terminator):
                found = f", not {block.last.name}" if block.last else ""
                raise Invalid(f"expects '{body.name}' to end with {body.terminator}{found}")

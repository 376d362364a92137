"""Reads the weights that IREE keeps in globals, and makes new globals for what is folded.

    util.global private @w = #flow.parameter.named<"w">       util.global private @w_folded
    util.func @f() {                                           util.initializer {
      %w = util.global.load @w                           =>      %w = util.global.load @w
      %p = tensor.pad %w ...                                     %p = tensor.pad %w ...
                                                                 util.global.store %p, @w_folded
                                                               util.func @f() {
                                                                 %p = util.global.load @w_folded

If the file holds the elements, the new global has them as its initial value instead.

A global must be immutable, and nothing but loads and the stores of initializers may name it. An
initializer is added only if no other one makes a call, which might load the global too early.
"""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

from padopt.analysis import iree
from padopt.analysis.symbol_uses import SymbolUsers
from padopt.ir import (
    Attribute,
    Block,
    DictionaryAttr,
    FunctionType,
    Operation,
    Region,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    Type,
    TypeAttr,
    UnknownOp,
    Value,
)
from padopt.ir.attributes import quote_unless_bare
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter
from padopt.syntax.preserving.trivia import Slot, Template, WrittenOp, is_foreign
from padopt.transforms.utils.slicing import cast_to

_VALUE = "initial_value"


class Weight(NamedTuple):
    """An immutable global."""

    definition: iree.Global
    value: Attribute | None
    """Its initial value, if that is a builtin attribute and no initializer replaces it."""
    ready: Operation
    """The op of the module after which it has its value."""


class Globals:
    """The globals of one file, during one run of constant folding."""

    def __init__(self, inside: Operation, rewriter: Rewriter) -> None:
        self._top, self._rewriter = [inside, *inside.ancestors()][-1], rewriter
        self._weights: dict[Operation, Weight | None] = {}
        self._read: dict[Operation, Weight] = {}
        """The globals that may be unused at the end."""
        self._made: dict[Hashable, Weight] = {}

    @cached_property
    def _users(self) -> SymbolUsers:
        return SymbolUsers(self._top)

    @cached_property
    def _taken(self) -> set[str | None]:
        symbols = (op for op in self._top.walk() if not op.results)
        return {iree.symbol_name(op) for op in symbols}

    def weight_of(self, op: Operation) -> Weight | None:
        """What the op loads, if it is a load of a static tensor that never changes."""
        if not iree.is_constant_load(op) or (found := iree.loaded_global(op)) is None:
            return None
        if not isinstance(type_ := op.result.type, TensorType) or not type_.is_static:
            return None
        if found.op not in self._weights:
            self._weights[found.op] = self._weight(found)
        return self._weights[found.op]

    def _weight(self, found: iree.Global) -> Weight | None:
        ready, value = found.op, iree.initial_value(found)
        for user in self._mentions(found, self._users):
            if user.name != iree.LOAD:
                holder = next((op for op in user.ancestors() if op.parent is found.op.parent), None)
                if user.name != iree.STORE or holder is None or holder.name != iree.INITIALIZER:
                    return None
                ready, value = holder if ready.is_before(holder) else ready, None
        return Weight(found, value, ready)

    def _mentions(self, found: iree.Global, users: SymbolUsers) -> list[Operation]:
        """The ops that refer to a global, and do not just have a word in common with its name."""

        def refers(op: Operation) -> bool:
            # Another module may have a global of the same name.
            if loaded := iree.loaded_global(op):
                return loaded.op is found.op
            if op.name == iree.GLOBAL and iree.named_symbol(op, "sym_name") == found.name:
                return False
            return not is_foreign(op) or found.name in iree.named_symbols(op)

        return list(filter(refers, users.named(found.name)))

    @cached_property
    def early_call(self) -> Operation | None:
        """A call in an initializer."""
        initializers = (op for op in self._top.walk() if op.name == iree.INITIALIZER)
        return next((op for each in initializers for op in each.walk() if "call" in op.name), None)

    def add(self, sources: Sequence[Weight], type_: TensorType, value: Attribute | None) -> Weight:
        """A private global for what was made from `sources`, with the attributes of the first."""
        first, last = sources[0].definition, sources[0].ready
        for source in sources:
            last = source.ready if last.is_before(source.ready) else last
            self._read[source.definition.op] = source
        attributes = iree.global_parts(first)[0]
        # Where a call may load it early, a global must stand right after its own sources.
        key = value, attributes, last if self.early_call else last.parent
        if value and key in self._made:
            return self._made[key]
        names = (f"{first.name}_folded{f'_{n}' * bool(n)}" for n in count())
        self._taken.add(name := next(name for name in names if name not in self._taken))
        properties = {k: v for k, v in iree.generic_fields(first.op).items() if k != _VALUE}
        properties |= {"sym_name": StringAttr(name), "sym_visibility": StringAttr("private")}
        properties |= {"type": TypeAttr(type_), **({_VALUE: value} if value else {})}
        head = f" private @{quote_unless_bare(name)} {attributes}".rstrip()
        text: Template = [head, " = ", value] if value else [head, " : ", type_]
        op = self._rewriter.after(last, first.op).insert(
            _like(first.op, iree.GLOBAL, text, properties)
        )
        self._made[key] = Weight(
            iree.Global(op, name, is_mutable=False, is_private=True), value, op
        )
        self._read[op] = self._made[key]
        return self._made[key]

    def initialize(
        self, made: Weight, ops: Sequence[Operation], value: Value, type_: TensorType
    ) -> Weight:
        """Add an initializer that runs copies of the ops, and stores `value` in the global."""
        block, mapping, found = Block(), dict[Value, Value](), made.definition
        inside = Builder(block, None, value.owner.location)
        for op in ops:
            inside.clone(op, mapping)
        stored = cast_to(inside, mapping[value], type_)
        text: Template = [" ", Slot("operand", 0), f", @{quote_unless_bare(found.name)} : ", type_]
        inside.insert(_like(found.op, iree.STORE, text, _reference(found), operands=[stored]))
        inside.insert(_like(found.op, "util.return", (), {}))
        signature: dict[str, Attribute] = {"function_type": TypeAttr(FunctionType((), ()))}
        initializer = _like(
            found.op, iree.INITIALIZER, [" ", Slot("region", 0)], signature, regions=[Region(block)]
        )
        return made._replace(ready=self._rewriter.after(found.op).insert(initializer))

    def load(self, made: Weight, type_: Type, builder: Builder) -> Value:
        found = made.definition
        text: Template = [f" @{quote_unless_bare(found.name)} : ", type_]
        load = _like(found.op, iree.LOAD, text, _reference(found), types=[type_])
        return builder.insert(load).result

    def erase_unused(self) -> None:
        """Erase the unused loads of the folded globals, and the private ones left unused."""
        if not self._read:
            return
        users = SymbolUsers(self._top)
        for weight in self._read.values():
            found = weight.definition
            mentions = self._mentions(found, users)
            dead = [op for op in mentions if op.name == iree.LOAD and not op.is_used]
            for op in dead:
                self._rewriter.erase(op)
            if found.is_private and len(dead) == len(mentions):
                self._rewriter.erase(found.op)


def _reference(found: iree.Global) -> dict[str, Attribute]:
    return {"global": SymbolRefAttr((found.name,))}


def _like(
    model: Operation,
    name: str,
    text: Template,
    properties: dict[str, Attribute],
    *,
    operands: Sequence[Value] = (),
    types: Sequence[Type] = (),
    regions: Sequence[Region] = (),
) -> Operation:
    """An unknown op in the form that `model` has: with this text, or generic with properties."""
    made = UnknownOp(operands, types, {}, regions)
    made.name = name
    if is_foreign(model):
        made.written = written = WrittenOp(is_foreign=True)
        written.text = [name, *text]
    elif properties:
        made.properties = DictionaryAttr.of(properties)
    return made

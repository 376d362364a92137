"""The names of values and blocks while a file is read."""

from collections.abc import Sequence

from padopt.diagnostics import Note
from padopt.ir import UNKNOWN, Block, Type, Value
from padopt.syntax.lexing.lexer import Tokens, abbreviate


class Scope:
    """The values and blocks that one region has named."""

    def __init__(self, may_shadow: bool) -> None:
        self.may_shadow = may_shadow
        self.hidden: dict[str, Value | None] = {}
        """For each name defined here, the outer value of that name."""
        self.doubtful: dict[str, int] = {}
        """Names that were taken for an unknown op's arguments, but may be uses of later values."""
        self.blocks: dict[str, Block] = {}
        self.undefined_blocks: dict[str, int] = {}


class Scopes:
    """The names in scope. Of a group `%a:2`, "%a" is the first value and "%a#1" the second."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self.visible: dict[str, Value] = {}
        self._stack = [Scope(may_shadow=False)]
        # For each value that is used before its definition, a placeholder and its first use.
        self._forward_refs: dict[str, tuple[Value, int]] = {}

    def enter(self, *, may_shadow: bool) -> None:
        self._stack.append(Scope(may_shadow or self._stack[-1].may_shadow))

    def leave(self) -> None:
        scope = self._stack.pop()
        for name, index in scope.undefined_blocks.items():
            raise self._tokens.error(index, f"reference to an undefined block {abbreviate(name)}")
        for name, outer in scope.hidden.items():
            if outer is None:
                del self.visible[name]
            else:
                self.visible[name] = outer

    def finish(self) -> None:
        self.leave()
        for _, index in self._forward_refs.values():
            name = abbreviate(self._tokens.texts[index])
            raise self._tokens.error(
                index, f"use of undeclared SSA value {name}", code="undeclared"
            )

    def doubt(self, index: int) -> None:
        self._stack[-1].doubtful[self._tokens.texts[index]] = index

    def find(self, name: str) -> Value | None:
        return self.visible.get(name) or self.visible.get(name.removesuffix("#0"))

    def use_all(self, indices: Sequence[int], types: Sequence[Type]) -> list[Value]:
        texts, visible = self._tokens.texts, self.visible
        values: list[Value] = []
        for index in indices:
            value, type_ = visible.get(texts[index]), types[len(values)]
            values.append(value if value and value.type is type_ else self._use(index, type_))
        return values

    def _use(self, index: int, type_: Type) -> Value:
        """The value that a token names. A value of unknown type learns it here."""
        name = self._tokens.texts[index]
        value = self.find(name)
        if value is None:
            group = name.partition("#")[0]
            if group in self.visible:
                raise self._tokens.error(index, f"{abbreviate(group)} has no such result")
            value, _ = self._forward_refs.setdefault(
                name.removesuffix("#0"), (Value(type_, None, 0), index)
            )
        if value.type is not type_:
            self._agree(value, type_, index)
        return value

    def _agree(self, value: Value, type_: Type, index: int) -> None:
        if value.type is UNKNOWN:
            value.type = type_
        elif type_ is not UNKNOWN:
            name = abbreviate(self._tokens.texts[index])
            message = f"{name} is used as {type_} here, but has type {value.type}"
            notes = [Note("defined here", value.location)] if value.name else []
            raise self._tokens.error(index, message, *notes, code="type-mismatch")

    def define(self, index: int, values: list[Value]) -> None:
        """Give the name at `index` to one value, or to a group."""
        name = self._tokens.texts[index]
        if "#" in name:
            raise self._tokens.error(index, "a definition cannot have a result number")
        scope = self._stack[-1]
        outer = self.visible.get(name)
        if outer is None and len(values) == 1 and not (scope.doubtful or self._forward_refs):
            # The usual case: one new name, with no forward reference or doubtful name to resolve.
            scope.hidden[name] = None
            self.visible[name] = value = values[0]
            value.name = name[1:]
            return
        if outer is not None and (name in scope.hidden or not scope.may_shadow):
            note = Note("previously defined here", outer.location)
            message = f"redefinition of SSA value {abbreviate(name)}"
            raise self._tokens.error(index, message, note, code="redefinition")
        if name in scope.doubtful:
            message = (
                f"cannot tell whether {abbreviate(name)} is an argument of this op's region or the"
                " value that is defined later; rename one of them, or write the op in generic form"
            )
            note = Note("defined here", self._tokens.location(index))
            raise self._tokens.error(scope.doubtful[name], message, note, code="ambiguous")
        self._bind(name, values[0])
        if len(values) > 1:
            values[0].name = f"{name[1:]}#0"
            for position, later in enumerate(values[1:], 1):
                self._bind(f"{name}#{position}", later)

    def _bind(self, name: str, value: Value) -> None:
        self._stack[-1].hidden[name] = self.visible.get(name)
        self.visible[name] = value
        value.name = name[1:]
        if self._forward_refs and name in self._forward_refs:
            placeholder, index = self._forward_refs.pop(name)
            if placeholder.type is not value.type:
                self._agree(value, placeholder.type, index)
            placeholder.replace_uses(value)

    def block_named(self, index: int) -> Block:
        scope, name = self._stack[-1], self._tokens.texts[index]
        if name not in scope.blocks:
            scope.blocks[name] = Block()
            scope.undefined_blocks[name] = index
        return scope.blocks[name]

    def define_block(self, index: int) -> Block:
        block, name = self.block_named(index), self._tokens.texts[index]
        if self._stack[-1].undefined_blocks.pop(name, None) is None:
            raise self._tokens.error(index, f"redefinition of block {abbreviate(name)}")
        block.name = name[1:]
        return block

"""The cursor over an op's tokens that formats and hand-written directives read with."""

import builtins
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeVar

from padopt.affine import AffineExpr, AffineMap, dim, symbol
from padopt.diagnostics import Diagnostic, InputError, Location, error
from padopt.ir import (
    DYNAMIC,
    Attribute,
    Block,
    DictionaryAttr,
    FunctionType,
    Operation,
    Region,
    Type,
)
from padopt.ir.locations import AnnotatedLocation, LocationAttr
from padopt.ir.registry import BASE_LLVM
from padopt.syntax.lexing.kinds import NAMES, Kind
from padopt.syntax.lexing.lexer import Tokens, abbreviate
from padopt.syntax.lexing.literals import BadTerm, size, unquote
from padopt.syntax.parsing.affine_builder import Node
from padopt.syntax.parsing.outline import OpOutline, RegionOutline
from padopt.syntax.parsing.terms import Terms
from padopt.syntax.parsing.type_builder import scalar_type

T = TypeVar("T")
Use = int
"""A value's name, as the index of its token. It is looked up once the whole op has been read."""

_CONTAINERS = {"tensor", "memref", "vector", "complex", "tuple"}
_ELEMENTS = {"dense", "sparse", "dense_resource", "opaque"}


class Argument(NamedTuple):
    """A region argument that is named outside the region."""

    name: Use
    type: Type
    location: Location | None = None


class PendingRegion(NamedTuple):
    region: Region
    outline: RegionOutline
    arguments: Sequence[Argument]


class Draft:
    """An op that is being read. `uses`, `types` and `regions` are keyed by the name of the field.

    Types that follow from the op's declaration may be left out. `notes` is for directives to
    hand things on to each other.
    """

    def __init__(self, kind: type[Operation]) -> None:
        self.kind = kind
        self.uses: dict[str, list[Use]] = {}
        self.types: dict[str, list[Type]] = {}
        self.attributes: dict[str, Attribute] = {}
        self.regions: dict[str, Region] = {}
        self.more_regions: list[Region] = []
        self.successors: list[Block] = []
        self.notes: dict[str, Any] = {}

    def set(self, **properties: Any) -> None:
        """Set declared properties from Python values."""
        for name, value in properties.items():
            self.kind.schema.properties[name].store(self.attributes, value)


class Reader:
    """A cursor over the tokens of one op. A method that finds the wrong thing raises InputError."""

    def __init__(
        self,
        tokens: Tokens,
        terms: Terms,
        block_named: Callable[[int], Block],
        warn: Callable[[Diagnostic], None] | None,
    ) -> None:
        self._warn = warn
        self.tokens = tokens
        self.terms = terms
        self._texts = tokens.texts
        self._kinds = tokens.kinds
        self._block_named = block_named
        self.llvm = BASE_LLVM
        """The newest version of LLVM whose spelling of an op has been read so far."""
        self.mismatch: InputError | None = None
        """The last error that `expected` made."""
        self.named_results = 0
        """How many results the op's text names. An op that relies on this is not cacheable."""
        self.begin(OpOutline(0, 0, []), 0)

    def begin(self, outline: OpOutline, position: int) -> None:
        self.position = position
        self.end = outline.end
        self.region_outlines = outline.regions
        self.pending: list[PendingRegion] = []
        # The op cache may keep an op whose tokens read the same with any other value names.
        self.is_repeatable = True

    # Tokens

    def at(self, position: int) -> Self:
        """Move to a token, and return the reader."""
        self.position = position
        return self

    def peek(self, ahead: int = 0) -> str:
        """A coming token, or "" past the end of the op. A whole `<...>` is one token."""
        index = self.position + ahead
        return self._texts[index] if index < self.end else ""

    def kind(self, ahead: int = 0) -> str:
        """The kind of a coming token, as `Kind` names them."""
        index = self.position + ahead
        return self._kinds[index] if index < self.end else Kind.END

    def accept(self, word: str) -> bool:
        if self._texts[self.position] == word and self.position < self.end:
            self.position += 1
            return True
        return False

    def expect(self, *tokens: str) -> None:
        for word in tokens:
            if self._texts[self.position] != word or self.position >= self.end:
                raise self.expected(f"'{word}'")
            self.position += 1

    def error(self, message: str, at: int | None = None) -> InputError:
        return self.tokens.error(self.position if at is None else at, message)

    def warn(self, code: str, message: str, at: int) -> None:
        self.is_repeatable = False
        if self._warn is not None:
            self._warn(Diagnostic("warning", code, message, self.tokens.location(at)))

    def expected(self, what: str) -> InputError:
        if self.position < self.end:
            self.mismatch = self.error(f"expected {what}, found '{abbreviate(self.peek())}'")
        else:
            place = Location(self.tokens.source, self.tokens.end_offset(self.end - 1))
            self.mismatch = error("syntax", f"expected {what}", place)
        return self.mismatch

    def _take(self, what: str, *kinds: str) -> str:
        index = self.position
        if index >= self.end or self._kinds[index] not in kinds:
            raise self.expected(what)
        self.position += 1
        return self._texts[index]

    def _convert(self, convert: Callable[[str, int], T], text: str) -> T:
        try:
            return convert(text, 0)
        except BadTerm as fault:
            raise self.tokens.error(self.position - 1, str(fault), code=fault.code) from None

    def keyword(self, cases: Sequence[str] = ()) -> str:
        """A bare word, which must be one of `cases` if any are given."""
        if cases and self.peek() not in cases:
            raise self.expected("one of " + ", ".join(cases))
        return self._take("a name", *NAMES)

    def integer(self) -> int:
        sign = -1 if self.accept("-") else 1
        if "." in self.peek():
            raise self.expected("an integer")
        return sign * self._convert(size, self._take("an integer", Kind.NUMBER))

    def string(self) -> str:
        return self._convert(unquote, self._take("a string", Kind.STRING))

    def symbol(self) -> str:
        return self._convert(unquote, self._take("a symbol such as @name", Kind.SYMBOL)[1:])

    def angles(self) -> str:
        """The text between `<` and `>`."""
        return self._take("'<...>'", Kind.ANGLES)[1:-1]

    def separated(self, read: Callable[[], T]) -> list[T]:
        """Read one or more items, with commas between them."""
        items = [read()]
        while self.accept(","):
            items.append(read())
        return items

    def delimited(self, brackets: str, read: Callable[[], T]) -> list[T]:
        """Read a comma-separated list, which may be empty, inside `brackets` such as "()"."""
        self.expect(brackets[0])
        items = [] if self.peek() == brackets[1] else self.separated(read)
        self.expect(brackets[1])
        return items

    # Values

    def at_value(self) -> bool:
        return self.kind() == Kind.VALUE

    def use(self) -> Use:
        self._take("a value such as %name", Kind.VALUE)
        return self.position - 1

    def uses(self) -> list[Use]:
        """Read a list of values, which may be empty. A comma that no value follows is left."""
        found = [self.use()] if self.at_value() else []
        while found and self.kind() == "," and self.kind(1) == Kind.VALUE:
            found.append(self.position + 1)
            self.position += 2
        return found

    def typed_uses(self) -> tuple[list[Use], list[Type]]:
        """`%a, %b : i32, f32`, or nothing."""
        uses = self.uses()
        if not uses:
            return [], []
        self.expect(":")
        return uses, self.separated(self.type)

    def mixed(self, brackets: str = "[]") -> tuple[tuple[int, ...], list[Use]]:
        """`[%a, 4]` as static sizes with DYNAMIC for each value, and those values."""
        sizes: list[int] = []
        uses: list[Use] = []
        self.expect(brackets[0])
        has_more = self.peek() != brackets[1]
        while has_more:
            if self.kind() == Kind.VALUE:
                sizes.append(DYNAMIC)
                uses.append(self.position)
                self.position += 1
            else:
                sizes.append(self.integer())
            has_more = self.accept(",")
        self.expect(brackets[1])
        return tuple(sizes), uses

    def subscripts(self, brackets: str = "[]") -> tuple[AffineMap, list[Use]]:
        """`[%i + 1, symbol(%n)]` as a map and its operands: dims, then symbols."""
        start = self.position
        self.expect(brackets[0])
        found = self.expressions(self.tokens.closer(start))
        self.position += 1
        return found

    def expressions(self, end: int) -> tuple[AffineMap, list[Use]]:
        """Subscripts without brackets, up to the token at `end`."""
        start, self.position = self.position, end
        self.is_repeatable = False
        offset = self.tokens.offsets[start]
        text = self.tokens.span(start, end) if start < end else ""
        nodes = self.terms.parse(text, offset, "expressions")
        index_at = {self.tokens.offsets[n] - offset: n for n in range(start, self.position)}
        bound: dict[str, AffineExpr] = {}
        dims: list[Use] = []
        symbols: list[Use] = []

        def lookup(leaf: Node) -> AffineExpr:
            name = leaf.token
            if name.type != "VALUE":
                raise BadTerm("expected a value such as %name", name.offset)
            if name.value not in bound:
                group, make = (symbols, symbol) if leaf.is_symbol else (dims, dim)
                bound[name.value] = make(len(group))
                group.append(index_at[name.offset])
            return bound[name.value]

        try:
            results = tuple(node.bind(lookup) for node in nodes)
        except BadTerm as fault:
            raise self.error(str(fault), index_at.get(fault.offset, start)) from None
        return AffineMap(len(dims), len(symbols), results), dims + symbols

    # Types

    def at_type(self) -> bool:
        word = self.peek()
        if self.kind() != Kind.NAME:
            return self.kind() in (Kind.BANG_NAME, "(")
        return word in _CONTAINERS or self._convert(scalar_type, word) is not None

    def skip_type(self) -> None:
        """Move past a type without looking inside it."""
        if self.kind() == "(":
            self.position = self.tokens.closer(self.position) + 1
            self.expect("->")
        if self.kind() == "(":
            self.position = self.tokens.closer(self.position) + 1
        else:
            self._take("a type", Kind.NAME, Kind.BANG_NAME)
            self._skip_angles()

    def _skip_angles(self) -> None:
        if self.kind() == "<":
            raise self.error("this '<' is never closed")
        self.position += self.kind() == Kind.ANGLES

    def type(self) -> Type:
        start = self.position
        spelling, end = self._texts[start], start + 1
        if self._kinds[end] == Kind.ANGLES:
            spelling, end = spelling + self._texts[end], end + 1
        known = self.terms.types.get(spelling)
        if known is not None and start < self.end:
            self.position = end
            return known
        self.skip_type()
        return self.terms.type(self.tokens.span(start, self.position), self.tokens.offsets[start])

    def types(self) -> list[Type]:
        """Read a comma-separated list of types, which may be empty."""
        return self.separated(self.type) if self.at_type() else []

    def function_type(self) -> FunctionType:
        start = self.position
        found = self.type()
        if not isinstance(found, FunctionType):
            raise self.error(f"expected a function type, found {found}", start)
        return found

    def arrow_types(self) -> list[Type]:
        """`-> a`, `-> (a, b)` or nothing."""
        if not self.accept("->"):
            return []
        return self.delimited("()", self.type) if self.peek() == "(" else [self.type()]

    # Attributes

    def attribute(self, type_: Type | None = None, *, typed: bool = True) -> Attribute:
        """Read an attribute. With `type_`, or with `typed` off, a `: type` after it is left."""
        start = self.position
        may_have_type = self._skip_attribute()
        if may_have_type and typed and type_ is None and self.accept(":"):
            self.skip_type()
        spelling = self.tokens.span(start, self.position)
        if may_have_type and type_ is not None:
            spelling += f" : {type_}"
        return self.terms.attribute(spelling, self.tokens.offsets[start])

    def _skip_attribute(self) -> bool:
        """Move past an attribute, and return whether `: type` may follow it."""
        word, kind = self.peek(), self.kind()
        if kind in (Kind.BANG_NAME, "("):
            self.skip_type()
            return False
        if kind == Kind.SYMBOL:
            self.position += 1
            while self.kind() == self.kind(1) == ":" and self.kind(2) == Kind.SYMBOL:
                self.position += 3
            return False
        self.position += kind == "-" or word in ("loc", "distinct")
        if self.kind() in "([{":
            self.position = self.tokens.closer(self.position) + 1 + (word == "distinct")
            return False
        self._take("an attribute", Kind.NUMBER, Kind.STRING, Kind.HASH_NAME, Kind.NAME)
        before = self.position
        self._skip_angles()
        is_dialect = kind == Kind.HASH_NAME and ("." in word or self.position > before)
        return kind in ("-", Kind.NUMBER, Kind.STRING) or is_dialect or word in _ELEMENTS

    def angled_attribute(self) -> Attribute:
        """The attribute between `<` and `>`."""
        offset = self.tokens.offsets[self.position] + 1
        return self.terms.attribute(self.angles(), offset)

    def dictionary(self) -> dict[str, Attribute]:
        """`{key = value}`, or nothing."""
        if self.kind() != "{":
            return {}
        found = self.attribute()
        assert isinstance(found, DictionaryAttr)
        return dict(found.entries)

    def attributes(self, draft: Draft, *, keyword: bool = False) -> None:
        """Add an optional dictionary to the draft; with `keyword`, one after `attributes`."""
        if keyword and not self.accept("attributes"):
            return
        if self.kind() != "{":
            if keyword:
                raise self.expected("'{'")
            return
        start = self.position
        given = self.dictionary()
        if twice := sorted(given.keys() & draft.attributes.keys()):
            raise self.error(f"attribute '{twice[0]}' is given twice", start)
        draft.attributes |= given

    def location(self, index: int) -> Location:
        """The place of the token at `index`, with the `loc(...)` that comes next, if one does."""
        place = self.tokens.location(index)
        if self._texts[self.position] != "loc" or self.kind(1) != "(":
            return place
        annotation = self.attribute()
        assert isinstance(annotation, LocationAttr)
        return AnnotatedLocation(place, annotation)

    # Regions and blocks

    def newer_short_form(
        self, name: str, attributes: dict[str, Attribute]
    ) -> "builtins.type[Operation] | None":
        """The class for a body written as `{ name {attributes} }`, if only a newer LLVM has it."""
        from padopt.syntax.versions import short_form_class

        if (kind := short_form_class(name, attributes)) is not None:
            self.llvm = max(self.llvm, kind.llvm)
        return kind

    def argument(self) -> Argument:
        """`%name: type`, with an optional location."""
        name = self.use()
        self.expect(":")
        return Argument(name, self.type(), self.location(name))

    def region(self, arguments: Sequence[Argument] = ()) -> Region:
        """Take the next region. It stays empty until the op has been read: see `after_reading`."""
        found = bisect_left(self.region_outlines, self.position, key=lambda each: each.opening)
        outline = self.region_outlines[found] if found < len(self.region_outlines) else None
        if outline is None or outline.opening != self.position:
            if self.accept("{"):
                raise self.expected("an operation")
            raise self.expected("'{' to begin a region")
        self.position = outline.closing + 1
        self.pending.append(PendingRegion(Region(), outline, arguments))
        return self.pending[-1].region

    def successor(self) -> Block:
        self._take("a block name such as ^bb1", Kind.BLOCK)
        self.is_repeatable = False
        return self._block_named(self.position - 1)

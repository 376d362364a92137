"""Reads the types and attributes of one file (grammars/terms.lark), and holds its aliases."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple, cast

from padopt.diagnostics import Diagnostic, Location, Source, error
from padopt.ir.interning import Attribute, Term, Type
from padopt.ir.locations import LocationAttr
from padopt.ir.registry import BASE_LLVM, REGISTRY, dialect_names
from padopt.ir.types import DYNAMIC, TensorType
from padopt.syntax.lexing.grammar import END, Grammar, Token, Unexpected, master_pattern
from padopt.syntax.lexing.lexer import abbreviate
from padopt.syntax.lexing.literals import BadTerm
from padopt.syntax.limits import MAX_ALIAS_EXPANSION, MAX_NESTING, TOO_DEEP
from padopt.syntax.parsing.element_literals import UnpackedBits
from padopt.syntax.parsing.term_builder import TermBuilder
from padopt.syntax.parsing.type_builder import scalar_type

STRING = r'"[^"\\\n]*+(?>\\.[^"\\\n]*+)*+"'
ALIAS_USE = r"[#!][\w$-]++(?![.<])"
_OPENERS = {"TENSOR", "MEMREF", "VECTOR"}
_ELEMENTS = {name: scalar_type(name) for name in ("f16", "bf16", "f32", "f64", "i8", "i32", "i64")}
_PLAIN_TENSOR = re.compile(rf"tensor<((?:[1-9][0-9]{{0,17}}x|\?x)*)({'|'.join(_ELEMENTS)})>")
_MOST_REPAIRS = 16
_LONGEST_REMEMBERED = 10_000
_UNPACKS_BITS = 24
_STARTS = ["type", "attribute", "expressions", "resources"]


class Alias(NamedTuple):
    term: Term
    offset: int
    length: int
    """The length of its spelling, with every alias expanded."""
    depth: int


@cache
def _grammar(packs_bits: bool = True) -> tuple[Grammar, re.Pattern[str]]:
    grammar = Grammar("terms", _STARTS, TermBuilder(packs_bits))
    return grammar, master_pattern(grammar.patterns)


def body_end(text: str, start: int) -> int:
    """Where the `<...>` of a dialect type or attribute ends."""
    closing: list[str] = []
    for found in re.compile(rf"{STRING}|//.*|->|[<>]=(?= )|[][<>(){{}}]").finditer(text, start):
        mark = found[0]
        if mark in ("<", "(", "[", "{"):
            closing.append(">)]}"["<([{".index(mark)])
        elif mark in (">", ")", "]", "}"):
            if closing.pop() != mark:
                raise BadTerm(f"unbalanced '{mark}'", found.start())
            if not closing:
                return found.end()
    raise BadTerm("this '<' is never closed", start)


def _plain_string(text: str, start: int) -> str:
    """The string at `start`, unless it has an escape. On weights this far outruns a regex."""
    literal = text[start : text.find('"', start + 1) + 1]
    return "" if "\\" in literal or "\n" in literal else literal


def _plain_tensor(spelling: str) -> Type | None:
    """The commonest kind of type, read without the cost of following the grammar."""
    if (found := _PLAIN_TENSOR.fullmatch(spelling)) is None:
        return None
    element = _ELEMENTS[found[2]]
    sizes = [DYNAMIC if size == "?" else int(size) for size in found[1].split("x")[:-1]]
    return element and TensorType(tuple(sizes), element, None)


def squeeze(text: str) -> str:
    """The text without its comments, and with one space for each run of white space."""
    return re.sub(rf"({STRING})|(?>\s|//.*)++", lambda found: found[1] or " ", text)


def respell(text: str) -> str:
    """The text with today's spellings of types and attributes in place of older ones."""
    for upgrader in REGISTRY.upgraders:
        text = upgrader.respell(text)
    return text


class Terms:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.aliases: dict[str, Alias] = {}
        self.types: dict[str, Type] = {}
        self._attributes: dict[str, Attribute] = {}
        self.tolerated: list[Diagnostic] = []
        """Errors that were repaired in order to read on: `1 : f32` was read as `1.0 : f32`."""
        self.old_spellings: set[str] = set()
        """The spellings that were read as an older LLVM's."""
        self.aliased_bodies: dict[tuple[str, str], list[str]] = {}
        """For the name and body of another dialect's term, that body split at its aliases."""
        self.llvm = BASE_LLVM
        """The newest version of LLVM whose spelling of a term has been read so far."""
        # These describe the spelling that is being parsed.
        self._offset = self._expansion = self._depth = 0

    def type(self, spelling: str, offset: int) -> Type:
        if spelling not in self.types:
            self.types[spelling] = _plain_tensor(spelling) or self.parse(spelling, offset, "type")
        return self.types[spelling]

    def attribute(self, spelling: str, offset: int) -> Attribute:
        if len(spelling) > _LONGEST_REMEMBERED:  # Weights do not repeat, and are costly to keep.
            return cast(Attribute, self.parse(spelling, offset, "attribute"))
        if spelling not in self._attributes:
            self._attributes[spelling] = self.parse(spelling, offset, "attribute")
        return self._attributes[spelling]

    def define(self, name: str, spelling: str, offset: int) -> None:
        term = self.parse(spelling, offset, "type" if name[0] == "!" else "attribute")
        self.aliases[name] = Alias(term, offset, len(spelling) + self._expansion, self._depth + 1)

    def parse(self, spelling: str, offset: int, start: str, repairs: int = 0) -> Any:
        """Parse a spelling, which is at `offset` in the file, by the grammar's rule `start`."""
        self._offset, self._expansion, self._depth = offset, 0, 0
        try:
            try:
                return _grammar()[0].parse(self._lex(spelling), start)
            except UnpackedBits:
                self.llvm, self._expansion = _UNPACKS_BITS, 0
                return _grammar(False)[0].parse(self._lex(spelling), start)
        except Unexpected as unexpected:
            fault = _explain(unexpected, spelling)
        except BadTerm as bad:
            fault = bad
        if not repairs and (respelt := respell(spelling)) != spelling:
            self.old_spellings.add(spelling)
            return self.parse(respelt, offset, start)
        offset = min(offset, len(self._source.text) - fault.offset)
        failure = error(fault.code, str(fault), Location(self._source, offset + fault.offset))
        if fault.code != "whole-number-as-float" or repairs >= _MOST_REPAIRS:
            raise failure
        self.tolerated += failure.diagnostics
        rest = re.sub("[0-9]+", r"\g<0>.", spelling[fault.offset :], count=1)
        return self.parse(spelling[: fault.offset] + rest, offset, start, repairs + 1)

    def _lex(self, text: str) -> Iterator[Token]:
        grammar, pattern = _grammar()
        position = depth = 0
        while position < len(text):
            if text.startswith('"0x', position) and (blob := _plain_string(text, position)):
                yield Token("STRING", blob, position)
                position += len(blob)
                continue
            found = pattern.match(text, position)
            assert found is not None
            kind, value, offset = found.lastgroup or "", found[0], position
            position = found.end()
            if kind == "SPACE":
                continue
            if kind == "OTHER" or kind == "WORD":
                if text.startswith("->", offset):
                    value, position = "->", offset + 2
                kind = grammar.literals.get(value, kind)
            elif kind.startswith("DIALECT"):
                if text.startswith("<", position):
                    position = body_end(text, position)
                yield self._dialect_term(kind, value, text[found.end() : position], offset)
                continue
            if value[-1] in "([{<" or kind in _OPENERS:
                depth += 1
                self._reach(depth, offset)
            elif value in ")]}>":
                depth = max(depth - 1, 0)
            yield Token(kind, value, offset)

    def _reach(self, depth: int, offset: int) -> None:
        if depth > self._depth:
            self._depth = depth
            if depth > MAX_NESTING:
                raise BadTerm(TOO_DEEP, offset, "limit")

    def _dialect_term(self, kind: str, name: str, body: str, offset: int) -> Token:
        if not body and "." not in name:
            kind = "TYPE_ALIAS" if name[0] == "!" else "ATTRIBUTE_ALIAS"
            return Token(kind, self._resolve(name, offset), offset)

        body = squeeze(body)
        # `#dialect<name<...>>` and `#dialect.name<...>` are one attribute.
        if "." not in name and (found := re.fullmatch(r"<([a-zA-Z][\w.]*)(<.*>)?>", body)):
            name, body = f"{name}.{found[1]}", found[2] or ""
        parts = re.split(rf"({STRING}|{ALIAS_USE})", body)
        if used := [part for part in parts if part in self.aliases]:
            # The term holds the expansion, so that it equals one that was written in full.
            terms = {alias: self._resolve(alias, offset) for alias in used}
            body = "".join(str(terms.get(part, part)) for part in parts)
            if name[1:].partition(".")[0] not in dialect_names():
                self.aliased_bodies.setdefault((name[1:], body), parts)
        return Token(kind, (name[1:], body), offset)

    def _resolve(self, name: str, offset: int) -> Term:
        alias = self.aliases.get(name)
        if alias is None or (
            alias.offset > self._offset and not isinstance(alias.term, LocationAttr)
        ):
            raise BadTerm(f"undefined alias '{abbreviate(name)}'", offset)
        self._expansion += alias.length
        if self._expansion > MAX_ALIAS_EXPANSION + len(self._source.text):
            message = f"aliases expand past the limit of {MAX_ALIAS_EXPANSION:,} characters here"
            raise BadTerm(message, offset, "limit")
        self._reach(alias.depth + 1, offset)
        return alias.term


def _explain(unexpected: Unexpected, spelling: str) -> BadTerm:
    at_end = unexpected.token is END
    offset = len(spelling) if at_end else unexpected.token.offset
    word = re.compile(r"[#!%@]?[\w$.]+|.?").match(spelling, offset)
    assert word is not None
    found = "nothing more" if at_end else f"'{abbreviate(word[0])}'"
    marks = sorted(
        f"'{text}'" for text, name in _grammar()[0].literals.items() if name in unexpected.expected
    )
    if "TENSOR" in unexpected.expected:
        wanted = "an attribute" if "_DENSE" in unexpected.expected else "a type"
    elif 0 < len(marks) == len(unexpected.expected) <= 3:
        wanted = " or ".join(marks)
    else:
        return BadTerm("this ends too early" if at_end else f"unexpected {found}", offset)
    return BadTerm(f"expected {wanted}, found {found}", offset)

"""Parses result lists, the generic form and block labels, by grammars/operation.lark.

A rule sees only the kinds of the tokens, and yields the positions of its parts, counted from its
first token. So each distinct run of kinds is parsed once, however often a file has it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from padopt.diagnostics import InputError
from padopt.syntax.lexing.grammar import END, Grammar, Token, Unexpected
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.parsing.reader import Reader

_TERMINALS = {
    Kind.VALUE: "VALUE",
    Kind.BLOCK: "BLOCK",
    Kind.NUMBER: "NUMBER",
    Kind.STRING: "STRING",
    Kind.ANGLES: "ANGLES",
}
# A syntax error describes the first of these terminals that the grammar would accept.
_DESCRIPTIONS = {
    "VALUE": "a value such as %name",
    "BLOCK": "a block name such as ^bb1",
    "REGION": "'{' to begin a region",
    "COLON": "':'",
    "RPAR": "')'",
    "RSQB": "']'",
    "LPAR": "'('",
}


class ResultName(NamedTuple):
    name: int
    size: int | None
    """The number in `%name:2`."""


class GenericForm(NamedTuple):
    name: int
    operands: Sequence[int]
    successors: Sequence[int] | None
    properties: int | None
    regions: Sequence[int] | None
    dictionary: int | None
    type: int


class LabelArgument(NamedTuple):
    name: int
    type: int
    location: int | None


def _positions(children: list[Any]) -> list[Any]:
    return [child.offset if isinstance(child, Token) else child for child in children]


class _Builder:
    """Has a method for each rule."""

    results = operands = successors = regions = arguments = staticmethod(_positions)

    def result(self, children: list[Any]) -> ResultName:
        return ResultName(*_positions(children))

    def generic_form(self, children: list[Any]) -> GenericForm:
        return GenericForm(*_positions(children))

    def label(self, children: list[Any]) -> Sequence[LabelArgument]:
        return children[1] or ()

    def argument(self, children: list[Any]) -> LabelArgument:
        return LabelArgument(*_positions(children))


@cache
def _grammar() -> Grammar:
    return Grammar("operation", ["results", "generic_form", "label"], _Builder())


class OpSyntax:
    """Each method parses from the reader's position, and may leave that anywhere."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._kinds = reader.tokens.kinds
        # The rules start with different kinds of token, so they can share one cache.
        self._parsed: dict[str, Any] = {}
        self._with_regions: dict[tuple[str, ...], tuple[GenericForm, int]] = {}

    def results(self) -> Sequence[ResultName]:
        names: Sequence[ResultName] = self._parse_once("results")
        return names

    def label(self) -> Sequence[LabelArgument]:
        arguments: Sequence[LabelArgument] = self._parse_once("label")
        return arguments

    def generic_form(self) -> GenericForm:
        if self._reader.region_outlines:
            return self._generic_form_with_regions()
        form: GenericForm = self._parse_once("generic_form")
        return form

    def _generic_form_with_regions(self) -> GenericForm:
        """Reuse the parse of an op that differs only in what its regions hold."""
        reader = self._reader
        start = position = reader.position
        pieces, openings = [], []
        for opening, _, closing in reader.region_outlines:
            pieces.append(self._kinds[position:opening])
            openings.append(opening - start)
            position = closing
        key = (*pieces, self._kinds[position : reader.end])
        if key not in self._with_regions:
            form: GenericForm = self._parse("generic_form")
            if form.regions == openings:  # The outline also takes `{}` and `{name}` for regions.
                self._with_regions[key] = form, position - start
            return form
        form, last_closing = self._with_regions[key]
        shift = position - start - last_closing
        dictionary = form.dictionary and form.dictionary + shift
        return GenericForm(*form[:4], openings, dictionary, form.type + shift)

    def _parse_once(self, rule: str) -> Any:
        kinds = self._kinds[self._reader.position : self._reader.end]
        if kinds not in self._parsed:
            self._parsed[kinds] = self._parse(rule)
        return self._parsed[kinds]

    def _parse(self, rule: str) -> Any:
        reader, start = self._reader, self._reader.position
        with suppress(Unexpected, InputError):
            return _grammar().parse(self._terminals(rule, reads_terms=False), rule)
        # A fault inside an earlier type or attribute is the likelier cause, so look for that first.
        reader.position = start
        try:
            return _grammar().parse(self._terminals(rule, reads_terms=True), rule)
        except Unexpected as fault:
            reader.position = reader.end if fault.token is END else start + fault.token.offset
            wanted = next(text for name, text in _DESCRIPTIONS.items() if name in fault.expected)
            raise reader.expected(wanted) from None

    def _terminals(self, rule: str, *, reads_terms: bool) -> Iterator[Token]:
        """The tokens, with each region, dictionary, type and location joined into one."""
        reader, literals = self._reader, _grammar().literals
        start, depth = reader.position, 0
        while (index := reader.position) < reader.end:
            kind = self._kinds[index]
            name = _TERMINALS.get(kind) or literals.get(kind, "OTHER")
            reader.position += 1
            depth += (kind == "(") - (kind == ")")
            if kind == "{":
                name = "REGION" if depth else "DICTIONARY"
                reader.position = reader.tokens.closer(index) + 1
            elif kind == Kind.NAME and reader.kind() == "(":
                name = "LOCATION"
                reader.position = reader.tokens.closer(index + 1) + 1
            yield Token(name, None, index - start)
            if reads_terms and name == "ANGLES":
                reader.at(index).angled_attribute()
            elif reads_terms and name == "DICTIONARY":
                reader.at(index).dictionary()
            elif kind == ":" and (depth or rule == "generic_form"):
                yield Token("TYPE", None, reader.position - start)
                (reader.type if reads_terms else reader.skip_type)()
                if not depth:
                    return  # An op with a bare name may follow, which the lexer cannot mark.

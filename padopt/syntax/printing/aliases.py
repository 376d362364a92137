"""Spells types and attributes, with aliases such as `#map` where mlir-opt has them."""

import re
from collections.abc import Mapping, Sequence

from padopt.ir import (
    UNIT,
    AffineMapAttr,
    DenseElementsAttr,
    DialectAttr,
    DialectType,
    IntegerSetAttr,
    Type,
)
from padopt.ir.attributes import DistinctAttr
from padopt.ir.elements import SparseElementsAttr
from padopt.ir.interning import Speller, Term
from padopt.ir.locations import LocationAttr
from padopt.ir.types import TupleType
from padopt.syntax.parsing.terms import STRING

_MOST_TUPLE_MEMBERS_INLINE = 16
_ELEMENTS = (DenseElementsAttr, SparseElementsAttr)


def _alias_stem(term: Term) -> str | None:
    if isinstance(term, AffineMapAttr):
        return "#map"
    if isinstance(term, IntegerSetAttr):
        return "#set"
    if isinstance(term, LocationAttr):
        return "#loc"
    if isinstance(term, DistinctAttr) and term.value is not UNIT:
        return "#distinct"
    if isinstance(term, DialectAttr) and term.name == "sparse_tensor.encoding":
        return "#sparse"
    is_long = isinstance(term, TupleType) and len(term.members) > _MOST_TUPLE_MEMBERS_INLINE
    return "!tuple" if is_long else None


def renumber_distinct(text: str) -> str:
    """Renumber each `distinct[n]` from 0 in the order of the text, inside unknown ops too."""
    if "distinct[" not in text:
        return text
    numbers: dict[int, int] = {}

    def renumber(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        old = int(found[1], 16 if "x" in found[1] else 10)
        return f"distinct[{numbers.setdefault(old, len(numbers))}]"

    number = r"0x[0-9a-fA-F]{1,20}|[0-9]{1,20}"
    return re.sub(rf"{STRING}|\bdistinct\s*\[\s*({number})\s*\](?=\s*<)", renumber, text)


class Spellings(dict[Term, str]):
    """The text of each type and attribute: in full, unless an alias has been entered for it."""

    packs_bits = True
    """Whether hexadecimal i1 elements take a bit each, and not a byte."""

    def __missing__(self, term: Term) -> str:
        text = self[term] = self._spell(term, self.__getitem__)
        return text

    def without_new_alias(self, term: Term) -> str:
        """The term's text in a place that may use aliases, but gives rise to none."""
        return self[term]

    def _spell(self, term: Term, nested: Speller) -> str:
        if isinstance(term, _ELEMENTS):
            return term.spell(nested, packs_bits=self.packs_bits)
        return term.spell(nested)


class AliasingSpellings(Spellings):
    """Makes an alias for a term when it is first spelt. `chosen` names some terms beforehand.

    With `is_final`, `chosen` is the result of `final_names`, and the definitions keep its order.

    `bodies` has the aliases that were written inside other dialects' types and attributes.
    """

    def __init__(
        self,
        chosen: Mapping[Term, str],
        bodies: Mapping[tuple[str, str], Sequence[str | Term]],
        is_final: bool = False,
    ) -> None:
        super().__init__()
        self._bodies = bodies
        self._chosen = chosen
        self._taken = set(chosen.values())
        self._counts: dict[str, int] = {}
        # For each term, how many aliases deep its spelling goes, its own alias included.
        self._depths: dict[Term, int] = {}
        self._definitions: dict[Term, str] = {}
        self._met: list[Term] = []
        self._weights: list[str] = []
        self._is_final = is_final
        self._inline: set[Term] = set()
        """The terms that `without_new_alias` has spelt in full."""

    def without_new_alias(self, term: Term) -> str:
        has_aliases = (
            isinstance(term, DialectAttr | DialectType) and (term.name, term.body) in self._bodies
        )
        if has_aliases or term in self or term in self._chosen:
            return self[term]
        self._inline.add(term)
        return self._spell(term, self.without_new_alias)

    def _set_aside(self, digits: str) -> str:
        """A placeholder for weights, which each enclosing op would copy. IR holds no raw CR."""
        self._weights.append(digits)
        return f"\r{len(self._weights) - 1}\r"

    def with_weights(self, text: str) -> list[str]:
        """The text in pieces, with the hex digits that were set aside put back."""
        pieces = text.split("\r") if self._weights else [text]
        pieces[1::2] = [self._weights[int(number)] for number in pieces[1::2]]
        return pieces

    def __missing__(self, term: Term) -> str:
        stem, depth = _alias_stem(term), 0
        is_aliased = stem is not None or term in self._chosen
        if is_aliased:
            self._met.append(term)

        def nested(inner: Term) -> str:
            nonlocal depth
            text = self[inner]
            depth = max(depth, self._depths[inner])
            return text

        if isinstance(term, DenseElementsAttr):
            text = term.spell(nested, self._set_aside, self.packs_bits)
        else:
            text = self._spell(term, nested)
        if isinstance(term, DialectAttr | DialectType) and (term.name, term.body) in self._bodies:
            parts = self._bodies[term.name, term.body]
            body = "".join(part if isinstance(part, str) else nested(part) for part in parts)
            text = text.replace(term.body, body, 1)
        self._depths[term] = depth + 1 if depth or is_aliased else 0
        if is_aliased:
            self._definitions[term] = text
            text = self._chosen.get(term) or self._next_name(stem or "")
        self[term] = text
        return text

    def _next_name(self, stem: str) -> str:
        while True:
            number = self._counts[stem] = self._counts.get(stem, -1) + 1
            if (name := f"{stem}{number or ''}") not in self._taken:
                return name

    def _in_order(self) -> list[Term]:
        def key(term: Term) -> tuple[int, bool, str]:
            return self._depths[term], not isinstance(term, Type), _alias_stem(term) or ""

        if self._is_final:
            return [term for term in self._chosen if term in self._definitions]
        return sorted(self._met, key=key)

    def final_names(self) -> dict[Term, str] | None:
        """The aliases' names in mlir-opt's order, which is by depth; None if they have those."""
        is_right = all(self._depths[term] == 1 or term in self._chosen for term in self._met)
        if self._is_final or (is_right and self._inline.isdisjoint(self._met)):
            return None
        self._counts.clear()
        return {
            term: self._chosen.get(term) or self._next_name(_alias_stem(term) or "")
            for term in self._in_order()
        }

    def definitions(self) -> dict[Term, str]:
        """The line that defines each alias."""
        return {term: f"{self[term]} = {self._definitions[term]}\n" for term in self._in_order()}

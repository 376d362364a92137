"""Dialect attributes that hold one case, or a set of flags."""

from collections.abc import Sequence

from padopt.ir.attributes import DialectAttr
from padopt.ir.registry import REGISTRY


class DialectEnum:
    """An enum attribute of a dialect. Once it is declared, the parser checks and normalises it.

    With a `separator` the cases are flags: `none` is the empty set, `everything` the full one.
    """

    def __init__(
        self, name: str, cases: Sequence[str], *, separator: str = "", everything: str = ""
    ) -> None:
        self.name = name
        self.cases = cases
        self.separator = separator
        self.everything = everything
        REGISTRY.find_or_add(name).enums.add(name, self)

    def attribute(self, text: str) -> DialectAttr:
        """The attribute for a case or a list of flags. Raises ValueError for any other word."""
        words = [word.strip() for word in text.split(",")] if self.separator else [text.strip()]
        known = [*self.cases, *filter(None, ["none" * bool(self.separator), self.everything])]
        if not set(words) <= set(known):
            raise ValueError(f"expected #{self.name} to be one of: {', '.join(known)}")
        chosen = [case for case in self.cases if case in words or self.everything in words]
        if self.everything and len(chosen) == len(self.cases):
            chosen = [self.everything]
        return DialectAttr(self.name, f"<{self.separator.join(chosen) or 'none'}>")

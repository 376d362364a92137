"""Types and attributes are immutable, and equal ones are the same object."""

from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from padopt.memo import memo_table

Speller = Callable[["Term"], str]
"""Gives the text of a nested type or attribute; the printer's one substitutes aliases."""

_LIVING: "WeakValueDictionary[tuple[Any, ...], Term]" = WeakValueDictionary()
"""Every term that is still in use, by its class and fields."""


class Interning(type):
    """The metaclass of terms: calling a class returns the one instance with those fields.

    Arguments are positional. A term that nothing uses any more is freed.
    """

    def __init__(cls, *declaration: Any) -> None:
        super().__init__(*declaration)
        cls._by_arguments: dict[tuple[Any, ...], Any] = memo_table({})

    def __call__(cls, *arguments: Any) -> Any:
        found = cls._by_arguments.get(arguments)
        if found is None:
            made = super().__call__(*arguments)
            # Defaults and normalisation let different arguments give the same fields.
            found = _LIVING.setdefault((cls, *vars(made).values()), made)
            cls._by_arguments[arguments] = found
        return found


class Term(metaclass=Interning):
    """A type or an attribute."""

    def spell(self, nested: Speller) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.spell(str)

    def __repr__(self) -> str:
        return str(self)


class Type(Term):
    pass


class Attribute(Term):
    def spell_short(self, nested: Speller) -> str:
        """The spelling where i64 and f64 go without saying, as inside an array."""
        return nested(self)

"""`@frozen`, which does for a built-in pass what `@dataclass(frozen=True)` does for a plugin.

Importing `dataclasses`, and with it `inspect`, would take a tenth of a run on one kernel.
"""

from functools import cache
from typing import Any, NamedTuple, NoReturn, TypeVar, dataclass_transform

T = TypeVar("T")

REQUIRED: Any = object()
"""The default of a field that has none."""
_FROZEN: set[type] = set()


class Field(NamedTuple):
    name: str
    default: object


@dataclass_transform(frozen_default=True, kw_only_default=True)
def frozen(cls: type[T]) -> type[T]:
    """Make each annotated name of the class a keyword argument and a read-only attribute."""
    _FROZEN.add(cls)
    methods = {"init": _init, "setattr": _refuse, "eq": _equal, "hash": _hash, "repr": _repr}
    for name, method in methods.items():
        setattr(cls, f"__{name}__", method)
    return cls


def has_fields(cls: type) -> bool:
    return not _FROZEN.isdisjoint(cls.__mro__) or hasattr(cls, "__dataclass_fields__")


@cache
def fields_of(cls: type) -> list[Field]:
    """The fields of a dataclass or a `@frozen` class. Shared ones, such as roles, come last."""
    if cls in _FROZEN or not hasattr(cls, "__dataclass_fields__"):
        own = [Field(name, vars(cls).get(name, REQUIRED)) for name in cls.__annotations__]
        bases = filter(has_fields, cls.__bases__)
        shared = {field.name: field for base in bases for field in fields_of(base)}
        return own + [field for name, field in shared.items() if name not in dict(own)]
    from dataclasses import MISSING, fields

    ordered = sorted(fields(cls), key=lambda field: bool(field.kw_only))
    return [Field(f.name, REQUIRED if f.default is MISSING else f.default) for f in ordered]


def _init(self: Any, **given: object) -> None:
    defaults = dict(fields_of(self.__class__))
    values = defaults | given
    if wrong := [name for name in values if name not in defaults or values[name] is REQUIRED]:
        raise TypeError(f"{type(self).__name__} got an unknown field, or lacks one: {wrong[0]}")
    vars(self).update(values)
    self.__post_init__()


def _refuse(self: object, name: str, _value: object) -> NoReturn:
    raise AttributeError(f"cannot assign to '{name}' of a {type(self).__name__}")


def _equal(self: object, other: object) -> bool:
    return type(self) is type(other) and vars(self) == vars(other)


def _hash(self: object) -> int:
    return hash(tuple(vars(self).values()))


def _repr(self: object) -> str:
    return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in vars(self).items())})"

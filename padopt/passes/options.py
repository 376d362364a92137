"""A pass's options: declared as fields of its class, and read from `key=value` words."""

import re
from dataclasses import MISSING, fields
from functools import cache
from types import NoneType, UnionType
from typing import (
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

from padopt.passes.usage import UsageError, did_you_mean

T = TypeVar("T")

_LARGEST = 2**63 - 1
_DETAILS = "_details_of_"
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_PLACEHOLDERS = {int: "N", float: "X", bool: "true|false", str: "TEXT"}
_WORD = r"""(?>[^\s'"{}]+|'[^']*'|"[^"]*"|\{[^{}]*\})++|(\S)"""


def option(
    default: T, help: str, *, main: bool = False, minimum: int = 0, maximum: int = _LARGEST
) -> T:
    """Declare an option of a pass.

    The `main` option may be given without its key. `minimum` and `maximum` apply to each integer in
    the value.
    """
    details = {"help": help, "main": main, "minimum": minimum, "maximum": maximum}
    return cast(T, _Declaration(default, details))


class _Declaration:
    """What `option` returns.

    It replaces itself in the class by the default, for `dataclass` to find.
    """

    def __init__(self, default: object, details: dict[str, Any]) -> None:
        self._default = default
        self._details = details

    def __set_name__(self, owner: type, name: str) -> None:
        setattr(owner, _DETAILS + name, self._details)
        setattr(owner, name, self._default)


class Option(NamedTuple):
    field: str
    kinds: tuple[object, ...]
    """What a value, or an item of a list, may be: types, and the words of a `Literal`."""
    is_list: bool
    default: object
    help: str = ""
    main: bool = False
    minimum: int = 0
    maximum: int = _LARGEST

    @property
    def key(self) -> str:
        return self.field.replace("_", "-")

    @property
    def placeholder(self) -> str:
        """How help shows the values that it takes."""
        words = (_PLACEHOLDERS[k] if isinstance(k, type) else str(k) for k in self.kinds)
        item = "|".join(word or "''" for word in words)
        return f"{item},..." if self.is_list else item

    def read(self, text: str) -> object:
        if len(text) > 1 and text[0] + text[-1] in ("''", '""', "{}"):
            text = text[1:-1]
        if self.is_list:
            return tuple(self._read_item(item.strip(), text) for item in text.split(","))
        return self._read_item(text, text)

    def _read_item(self, item: str, whole: str) -> object:
        for kind in self.kinds:
            if kind == item or (kind is str and item):
                return item
            if kind is bool and item.lower() in _BOOLEANS:
                return _BOOLEANS[item.lower()]
            if kind is int and re.fullmatch(r"[-+]?[0-9]{1,100}", item):
                return int(item)
            if kind is float and re.fullmatch(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf)", item):
                return float(item)
        hint = did_you_mean(item, [kind for kind in self.kinds if isinstance(kind, str)])
        raise UsageError(f"'{self.key}' takes {self.placeholder}, not '{whole}'{hint}")

    def check(self, value: object) -> None:
        """Raises UsageError unless the value has this option's type and is in its range."""
        if value == self.default:
            return
        items = value if isinstance(value, tuple) else (value,)
        fits = all(type(item) in self.kinds or item in self.kinds for item in items)
        if not fits or self.is_list != isinstance(value, tuple):
            raise UsageError(f"'{self.key}' takes {self.placeholder}, not {value!r}")
        for item in items:
            if type(item) is int and item < self.minimum:
                raise UsageError(f"'{self.key}' must be at least {self.minimum}, not {item}")
            if type(item) is int and item > self.maximum:
                raise UsageError(f"'{self.key}' must be at most {self.maximum}, not {item}")


@cache
def options_of(pass_class: Any) -> dict[str, Option]:
    """The options by key, in the order of the fields. Shared ones, such as roles, come last."""
    hints = get_type_hints(pass_class)
    options = []
    for field in sorted(fields(pass_class), key=lambda field: bool(field.kw_only)):
        kinds = _alternatives(hints[field.name])
        is_list = get_origin(kinds[0]) is tuple
        if is_list:
            kinds = _alternatives(get_args(kinds[0])[0])
        if not all(isinstance(kind, str) or kind in _PLACEHOLDERS for kind in kinds):
            raise TypeError(f"an option cannot have the type {hints[field.name]}")
        details = getattr(pass_class, _DETAILS + field.name, {})
        options.append(Option(field.name, tuple(kinds), is_list, field.default, **details))
    return {option.key: option for option in options}


def _alternatives(hint: object) -> list[object]:
    if get_origin(hint) in (Union, UnionType, Literal):
        return [kind for part in get_args(hint) for kind in _alternatives(part)]
    return [] if hint is NoneType else [hint]


def read_options(options: dict[str, Option], text: str) -> dict[str, object]:
    """Values by field name, from words such as `2 transpose=1,0`."""
    values: dict[str, object] = {}
    words = list(re.finditer(_WORD, text))
    if stray := next((word[1] for word in words if word[1]), None):
        raise UsageError(f"unmatched {stray} in '{text}'")
    for word in words:
        option, value = _find_option(options, word[0])
        if option.field in values:
            raise UsageError(f"'{option.key}' is given twice, the second time by '{word[0]}'")
        values[option.field] = option.read(value)
    for option in options.values():
        if option.default is MISSING and option.field not in values:
            raise UsageError(f"needs {option.key}={option.placeholder}")
    return values


def _find_option(options: dict[str, Option], word: str) -> tuple[Option, str]:
    if not options:
        raise UsageError(f"takes no options, but got '{word}'")
    key, equals, value = word.partition("=")
    if key in options:
        # As in mlir-opt, a switch is turned on by its key alone.
        is_switch = options[key].kinds == (bool,) and not options[key].is_list
        return options[key], "true" if is_switch and not equals else value
    main = next((option for option in options.values() if option.main), None)
    if main is not None and not equals:
        return main, word
    hint = did_you_mean(key, options) or f"; its options are {', '.join(options)}"
    raise UsageError(f"unknown option '{key}'{hint}")

"""Parses `--inputs` into shapes and data for the arguments of a function."""

import re
import shlex
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from padopt.checking.outcomes import WrongInputs
from padopt.diagnostics import error
from padopt.interpreter.calling import as_elements, parameters
from padopt.interpreter.formats import IntegerFormat, format_of
from padopt.interpreter.values import Data, format_shape
from padopt.ir import DYNAMIC, Operation, ShapedType, Value, shapes_agree
from padopt.ir.symbols import symbol_of


class ArgumentSpec(NamedTuple):
    """The shape and the data of an argument, where they are given. DYNAMIC leaves a size open."""

    shape: tuple[int, ...] | None = None
    data: Data | None = None


def split_inputs(text: str) -> tuple[str | None, list[str]]:
    """Splits a value of `--inputs` into the name of a function, if it has one, and the rest."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\n,", True, ""
    try:
        words = list(lexer)
    except ValueError as fault:
        raise WrongInputs(str(fault).lower()) from None
    return (words[0][1:], words[1:]) if words and words[0].startswith("@") else (None, words)


def read_inputs(words: list[str], function: Operation) -> list[ArgumentSpec]:
    """Reads one word for each argument of a function, or `%name=word` for some of them."""
    values = parameters(function)
    if any(word.startswith("%") for word in words):
        words = _in_order(words, function)
    if len(words) != len(values):
        raise WrongInputs(f"@{symbol_of(function)} has {len(values)} argument(s), not {len(words)}")
    return list(map(_read_word, words, values))


def _in_order(named: list[str], function: Operation) -> list[str]:
    """Puts `%name=word` entries in the order of the arguments, with `?` for the missing ones."""
    values = parameters(function)
    # Printing renames the arguments, so their canonical names serve as well.
    positions = {f"%arg{n}": n for n in range(len(values))}
    positions |= {repr(value): n for n, value in enumerate(values)}
    words: dict[int, str] = {}
    for entry in named:
        name, _, word = entry.partition("=")
        if not name.startswith("%") or not word:
            raise WrongInputs(
                f"where one word names its argument, all must, as in %arg0=7x9, not '{entry}'"
            )
        if name not in positions:
            close = get_close_matches(name, positions, n=1)
            hint = f"; did you mean {close[0]}?" if close else ""
            raise WrongInputs(f"@{symbol_of(function)} has no argument {name}{hint}")
        if positions[name] in words:
            raise WrongInputs(f"{name} is given twice")
        words[positions[name]] = word
    return [words.get(n, "?") for n in range(len(values))]


def _read_word(word: str, value: Value) -> ArgumentSpec:
    shape = value.type.shape if isinstance(value.type, ShapedType) else ()
    if word == "?":
        return ArgumentSpec()
    if word.endswith(".npy"):
        given = _with_data(_load(word), word, value)
    elif not shape:
        given = _with_data(_number(word, value), word, value)
    elif re.fullmatch(r"([0-9]{1,18}|\?)(x([0-9]{1,18}|\?))*", word):
        given = ArgumentSpec(
            tuple(DYNAMIC if size == "?" else int(size) for size in word.split("x"))
        )
    else:
        raise WrongInputs(f"{value!r} needs a shape such as 7x9, or a .npy file, not '{word}'")
    assert given.shape is not None
    if not shapes_agree(given.shape, shape):
        said = word if given.data is None else f"{format_shape(given.shape)} of {word}"
        raise WrongInputs(f"{value!r} has the type {value.type}, which the shape {said} cannot be")
    return given


def _number(word: str, value: Value) -> Data:
    try:
        if not isinstance(format_of(value.type), IntegerFormat):
            return np.array(float(word))
        return np.array(word == "true" if word in ("true", "false") else int(word))
    except ValueError:
        raise WrongInputs(f"{value!r} needs a number of type {value.type}, not '{word}'") from None


def _load(path: str) -> Data:
    try:
        return np.array(np.lib.format.open_memmap(path, mode="r"))
    except (OSError, ValueError, EOFError) as fault:
        cause = getattr(fault, "strerror", None) or fault
        raise error("cannot-read", f"cannot read {path}: {cause}", None) from None


def _with_data(data: Data, word: str, value: Value) -> ArgumentSpec:
    format_ = format_of(value.type)
    fits = data.dtype.kind in "biuf"
    if isinstance(format_, IntegerFormat):
        fits = data.dtype.kind in "biu" and (
            data.size == 0
            or format_.lowest <= int(data.min()) <= int(data.max()) < 2**format_.width
        )
    if not fits:
        raise WrongInputs(f"'{word}' does not fit {value!r}, which has the type {value.type}")
    return ArgumentSpec(data.shape, as_elements(data, value.type))

"""Older spellings of types and attributes, rewritten as text so that `--keep-names` gains too.

    memref<4x6xf32, offset: 0, strides: [6, 1]>

becomes

    memref<4x6xf32, affine_map<(d0, d1) -> (d0 * 6 + d1)>>
"""

import re
from collections.abc import Callable

from padopt.syntax.parsing.terms import STRING

_NUMBER = r"(?:\?|-?\d{1,19})"


def _layout(found: re.Match[str]) -> str:
    """`offset: 0, strides: [4, 1]` as an affine map, since files used both for one type."""
    numbers = re.findall(_NUMBER, found[0])
    symbols = [f"s{n}" for n in range(numbers.count("?"))]
    unused = iter(symbols)
    offset, *strides = (next(unused) if number == "?" else number for number in numbers)
    dims = [f"d{n}" for n in range(len(strides))]
    terms = [dim if by == "1" else f"{dim} * {by}" for dim, by in zip(dims, strides, strict=True)]
    # The simplifier sees the same sum as it did, with a constant at the end.
    terms = (
        [offset, *terms]
        if offset == "s0"
        else [*terms, offset][: len(terms) + (offset != "0") or 1]
    )
    inputs = f"({', '.join(dims)})" + f"[{', '.join(symbols)}]" * bool(symbols)
    return f"affine_map<{inputs} -> ({' + '.join(terms)})>"


def _dense_array(found: re.Match[str]) -> str:
    element, _, items = found[0][2:-1].strip().partition(" ")
    return f"array<{element}: {items}>" if items else f"array<{element}>"


def _scalable(found: re.Match[str]) -> str:
    return "x".join(f"[{size}]" for size in found[0][1:-1].split("x"))


_RULES: dict[str, Callable[[re.Match[str]], str]] = {
    rf"\boffset\s*:\s*{_NUMBER}\s*,\s*strides\s*:\s*\[(?>\s*{_NUMBER}\s*,?)*+\s*\]": _layout,
    r"\[:[if]\d+[^][]*+\]": _dense_array,
    r"(?<=[<x])\[\d+(?>x\d+)++\](?=x)": _scalable,
    r'\bopaque<"(?:_|elided_large_const|)",\s*"0xDEADBEEF">': lambda _: (
        "dense_resource<__elided__>"
    ),
    # What these mean depends on the op, which reads the string.
    r"#vector\.kind<(?:min|max)f?>": lambda found: f'"{found[0][13:-1]}"',
    r"#linalg\.iterator_type<window>": lambda _: "#linalg.iterator_type<reduction>",
    r"#linalg\.type_fn<cast>": lambda _: "#linalg.type_fn<cast_signed>",
    r"#linalg\.binary_fn<(?:min|max)>": lambda found: found[0][:-1] + "_signed>",
}
_PATTERN = re.compile("|".join([*(f"({rule})" for rule in _RULES), STRING, "//.*"]))
_REWRITES = list(_RULES.values())


def respell(text: str) -> str:
    """The text with today's spellings. Strings and comments stay as they are."""
    return _PATTERN.sub(lambda m: _REWRITES[m.lastindex - 1](m) if m.lastindex else m[0], text)

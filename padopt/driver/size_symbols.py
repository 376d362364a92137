"""The short names that the tables of `--report` give to the dims of arguments.

1024 * ((dim(%ids, 1) ceildiv 16) * 16) * dim(%ids, 0)    =>    1024 * S_16 * B
"""

import re

from padopt.analysis.shapes.arguments import ArgumentSizes
from padopt.ir import Operation

_DIM = re.compile(r"dim\((%[^\s,]+), (\d+)\)")
_ROUNDED = re.compile(r"(\()?\(\b([A-Z]\d*) ceildiv (\d+)\) \* \3\b(?(1)\))")
_BRANCHES = re.compile(r"\[[^][]*\](?: \* \[[^][]*\])*")
_FIRST_DIMS, _OTHER_DIMS = "BCDEFGH", "STUVWXYZ"


class SizeSymbols:
    """Names each dim when it is first met: a dim 0 from B on, and any other from S on."""

    def __init__(self) -> None:
        self._dims: set[str] = set()
        self._symbols: dict[str, str] = {}
        self._meanings: dict[str, str] = {}
        self._cases: dict[str, int] = {}

    def add_arguments(self, root: Operation) -> None:
        for function in (op for op in root.walk() if op.is_function):
            self._dims.update(ArgumentSizes(function).names.values())

    def shorten(self, text: str) -> str:
        return self._short_sizes(_BRANCHES.sub(self._case, text))

    def legend(self) -> list[str]:
        """A line for each symbol that has been used."""
        sizes = [f"{symbol} is {meaning}." for symbol, meaning in sorted(self._meanings.items())]
        return sizes + [f"[case {n}] is {tests}." for tests, n in self._cases.items()]

    def _short_sizes(self, text: str) -> str:
        return _ROUNDED.sub(self._rounded, _DIM.sub(self._dim, text))

    def _case(self, found: re.Match[str]) -> str:
        """One factor for all the tests of sizes that lead to a branch, such as a bucket."""
        tests = self._short_sizes(found[0])
        if tests == found[0]:
            return tests
        return f"[case {self._cases.setdefault(tests, len(self._cases) + 1)}]"

    def _dim(self, found: re.Match[str]) -> str:
        text, argument, dim = found[0], *found.groups()
        if text in self._dims and text not in self._symbols:
            letters = _FIRST_DIMS if dim == "0" else _OTHER_DIMS
            taken = sum(symbol[0] in letters for symbol in self._symbols.values())
            lap, letter = divmod(taken, len(letters))
            self._symbols[text] = symbol = f"{letters[letter]}{lap or ''}"
            self._meanings[symbol] = f"dim {dim} of {argument}"
        return self._symbols.get(text, text)

    def _rounded(self, found: re.Match[str]) -> str:
        _, symbol, multiple = found.groups()
        self._meanings[f"{symbol}_{multiple}"] = f"{symbol} rounded up to a multiple of {multiple}"
        return f"{symbol}_{multiple}"

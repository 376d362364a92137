"""Keeps out the regular expressions that CPython mishandles before 3.11.5.

There, a possessive repeat of a group, such as `(?:ab?c)*+`, goes on from wherever its last attempt
failed. An atomic group restores the position when it fails, so `(?>ab?c)*+` is safe. It also takes
constant memory, which `(?>(?:ab?c)*)` does not. A possessive repeat of one character is safe.
"""

import ast
import re

import pytest

from tests.support import ROOT

POSSESSIVE = r"(?:[*+?]|\{[0-9,]+\})\+"
PIECE = re.compile(rf"\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\(\?>|\(|[)\0](?:{POSSESSIVE})?", re.DOTALL)


def is_unsafe(pattern):
    """Whether a possessive repeat follows a group that is not atomic, or a NUL."""
    opened = []
    for piece in PIECE.findall(pattern):
        if piece[0] == "(":
            opened.append(piece)
        elif piece[0] in ")\0":
            opener = opened.pop() if opened and piece[0] == ")" else None
            if len(piece) > 1 and opener != "(?>":
                return True
    return False


def strings_in(source):
    """Each string of a Python text. A NUL stands for a field of an f-string."""
    pending = [ast.parse(source)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.JoinedStr):
            yield "".join(p.value if isinstance(p, ast.Constant) else "\0" for p in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        else:
            pending += ast.iter_child_nodes(node)


@pytest.mark.parametrize(
    ("source", "unsafe"),
    [
        ("'(?:ab?c)*+'", True),
        ("'(a|bc){2,}+'", True),
        ("'(?>x(?:ab)?+)'", True),
        ("f'(?:{A}|b)++'", True),
        ("f'{A}*+'", True),
        ("f'(?>{A}|(?:b)|[(])*+'", False),
        (r"r'[^)]*+\)++'", False),
    ],
)
def test_the_scan_tells_safe_from_unsafe(source, unsafe):
    assert any(map(is_unsafe, strings_in(source))) == unsafe


def test_only_atomic_groups_are_repeated_possessively():
    patterns = [
        (path.name, line)
        for path in ROOT.glob("grammars/*.lark")
        for line in path.read_text().splitlines()
    ]
    for folder in ("padopt", "benchmarks", "tests/support"):
        for path in (ROOT / folder).rglob("*.py"):
            if re.search(POSSESSIVE, source := path.read_text()):
                patterns += [(path.name, text) for text in strings_in(source)]
    assert {"marks.py", "terms.lark"} <= dict(patterns).keys()
    assert [(name, text) for name, text in patterns if is_unsafe(text)] == []

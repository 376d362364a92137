from pathlib import Path

import pytest
from lark import Lark

from padopt.ir import op_class
from padopt.ir.registry import dialect_names, op_names
from padopt.syntax.formats import compiled_format
from padopt.syntax.grammar import GRAMMARS, PassThrough


@pytest.mark.parametrize(
    ("name", "starts"),
    [
        ("structure", ["file", "word"]),
        ("terms", ["type", "attribute", "expressions", "resources"]),
        ("format", ["format"]),
    ],
)
def test_a_grammar_has_no_conflict(name, starts):
    text = Path(GRAMMARS, f"{name}.lark").read_text()
    assert Lark(text, parser="lalr", lexer=PassThrough, start=starts, strict=True).rules


@pytest.mark.parametrize("dialect", dialect_names())
def test_every_format_compiles(dialect):
    kinds = [op_class(name) for name in op_names(dialect)]
    assert [compiled_format(kind) for kind in kinds if kind.format is not None]

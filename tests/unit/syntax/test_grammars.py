import re
from pathlib import Path

import pytest
from lark import Token
from lark.exceptions import GrammarError

from padopt.diagnostics import Source
from padopt.ir import op_class
from padopt.ir.registry import dialect_names, op_names
from padopt.syntax.formats import compiled_format
from padopt.syntax.lexing import grammar
from padopt.syntax.lexing.grammar_tables import compile_tables, load_into_lark
from padopt.syntax.parsing.terms import Terms

BUILTINS = Path(__file__).parents[2] / "lit/syntax/builtins.mlir"


def test_a_conflict_is_refused():
    with pytest.raises(GrammarError):
        compile_tables('sum: sum "+" sum | "1"', ["sum"])


def test_our_loop_builds_what_larks_own_does():
    class Trees:
        def __getattr__(self, rule):
            if not rule[:1].islower():
                raise AttributeError(rule)
            return lambda children: (rule, [getattr(child, "type", child) for child in children])

    text = BUILTINS.read_text()
    dictionary = text[text.index("{a = #arr") : text.index("} : () -> ()") + 1]
    samples = re.findall(r"^#\w+ = (.*)", text, re.M) + re.findall(r"loc\(fused.*", text)
    ours = grammar.Grammar("terms", ["attribute"], Trees())
    source = Path(grammar.GRAMMARS, "terms.lark").read_text()
    larks = load_into_lark(source, ["attribute"], transformer=Trees())
    for sample in [dictionary, *samples]:
        sample = re.sub(r"[#!](arr|m|s|e|t|l1)\b", "unknown", sample)
        lexemes = list(Terms(Source("", sample))._lex(sample))
        tokens = [Token(lexeme.type, "text") for lexeme in lexemes]
        assert ours.parse(lexemes, "attribute") == larks.parse(tokens, "attribute")


def test_damaged_or_stale_tables_are_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(grammar, "CACHE", str(tmp_path))
    monkeypatch.setattr(grammar, "GRAMMARS", str(tmp_path))
    for word in ("old", "new"):
        (tmp_path / "tiny.lark").write_text(f'start: "{word}"')
        assert list(grammar.Grammar("tiny", ["start"], None).literals) == [word]
    (tmp_path / "tiny.tables").write_bytes(b"\xff")
    assert list(grammar.Grammar("tiny", ["start"], None).literals) == ["new"]


@pytest.mark.parametrize("dialect", dialect_names())
def test_every_format_compiles(dialect):
    kinds = [op_class(name) for name in op_names(dialect)]
    assert [compiled_format(kind) for kind in kinds if kind.format is not None]

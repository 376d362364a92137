"""Has Lark compile a grammar, and writes its LALR tables out as plain data."""

from typing import Any

from lark import Lark
from lark.grammar import Rule
from lark.lexer import Lexer
from lark.parsers.lalr_analysis import Shift

from padopt.syntax.lexing.grammar import RuleChildren


class PassThrough(Lexer):
    """Lets Lark take tokens that are made elsewhere, in place of text."""

    __future_interface__ = 2

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any) -> Any:
        return lexer_state.text


def load_into_lark(text: str, starts: list[str], **options: Any) -> Lark:
    """Compile a grammar with Lark. A conflict in it is an error."""
    return Lark(text, parser="lalr", lexer=PassThrough, start=starts, strict=True, **options)


def compile_tables(text: str, starts: list[str]) -> dict[str, Any]:
    """The LALR tables as plain data.

    In `states`, n shifts to state n, and ~n reduces by `rules[n]`.
    """
    lark = load_into_lark(text, starts)
    table = lark.parse_interactive("", starts[0]).parser_state.parse_conf.parse_table
    numbers = {rule: number for number, rule in enumerate(lark.rules)}
    terminals = sorted(lark.terminals, key=lambda terminal: -terminal.priority)
    return {
        "states": [
            {str(s): to if act is Shift else ~numbers[to] for s, (act, to) in actions.items()}
            for _, actions in sorted(table.states.items())
        ],
        "starts": {start: (table.start_states[start], table.end_states[start]) for start in starts},
        "rules": [_describe(rule) for rule in lark.rules],
        "patterns": {
            str(t.name): t.pattern.to_regexp() for t in terminals if t.pattern.type == "re"
        },
        "literals": {t.pattern.value: str(t.name) for t in terminals if t.pattern.type == "str"},
    }


def _describe(rule: Rule) -> tuple[str, int, str, bool, RuleChildren | None]:
    """A rule's name, length, builder method, whether a lone child replaces it, and child layout.

    The layout is None if the children are just the rule's symbols.
    """
    name, options = str(rule.origin.name), rule.options
    symbols = enumerate(rule.expansion)
    children: RuleChildren = []
    for is_absent in options.empty_indices or [False] * len(rule.expansion):
        if is_absent:
            children.append(None)
            continue
        position, symbol = next(symbols)
        if options.keep_all_tokens or not getattr(symbol, "filter_out", False):
            children.append((position, not symbol.is_term and symbol.name.startswith("_")))
    method = "" if name.startswith("_") else str(rule.alias or name)
    length = len(rule.expansion)
    layout = None if children == [(position, False) for position in range(length)] else children
    return name, length, method, options.expand1 and not rule.alias, layout

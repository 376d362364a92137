"""Marks where each op, label and region starts, since line ends do not delimit them.

The tokens between two marks become one terminal of grammars/structure.lark.
"""

from collections.abc import Iterator

from padopt.ir.registry import dialect_names
from padopt.syntax.lexing.grammar import Token
from padopt.syntax.lexing.kinds import Kind, kind_pattern
from padopt.syntax.lexing.lexer import FLAT_GROUP, Tokens

_RESULTS = "VALUE (?: : NUMBER)? (?> , VALUE (?: : NUMBER)?)*+ ="
_ANY_NAME = "[DOTTED_NAME NAME OP_KEYWORD]"
_GENERIC_NAME = r"STRING (?= \( )"
_OP_START = (
    f"(?: {_RESULTS} (?: {_ANY_NAME} | {_GENERIC_NAME})"
    f" | [DOTTED_NAME OP_KEYWORD] (?! =) | {_GENERIC_NAME})"
)
_MARK = f"(?<! [, : = ARROW]) (?: {_OP_START} | [HASH_NAME BANG_NAME] =)"
_NEVER_MARKS = f"[, : = ARROW ANGLES NUMBER NAME]++ | {FLAT_GROUP}"
_BRACKETS = r"(){}\[\]"
_REGION_CONTENT = f"(?: [}} BLOCK NAME] | {_OP_START})"

RESULT_LIST = kind_pattern(_RESULTS)
_NEXT_MARK = kind_pattern(
    f"(?> {_NEVER_MARKS} | (?! {_MARK}) [^{_BRACKETS} BLOCK RESOURCES END])*+ ({_MARK} | .)"
)
_NEXT_BRACKET = kind_pattern(f"(?> {FLAT_GROUP} | [^{_BRACKETS}]++)*+ (.)")
_REGION = kind_pattern(rf"\{{ (?! {_ANY_NAME} [= ,]) {_REGION_CONTENT}")
_UP_TO_NAME = kind_pattern(f"(?: {_RESULTS})? .")
_AFTER_LABEL = kind_pattern(f": {_REGION_CONTENT}")

_ALIAS_NAMES = (Kind.HASH_NAME, Kind.BANG_NAME)
_OP_NAMES = (Kind.DOTTED_NAME, Kind.STRING)
_NEVER_OP_NAMES = ("(", "[", "{", "}", Kind.END)
# `affine.for %i = max ...` does not start an op named `max`.
_LOOP_BOUNDS = {"min", "max", "affine_map"}
# In PDL, `operation "name"(%x : ...)` is one op, though the string looks like the start of another.
_BEFORE_PDL_STRING = ("operation", "with", "apply_native_constraint", "apply_native_rewrite")


def mark_runs(tokens: Tokens) -> Iterator[Token]:
    """Yield a token for each run between marks.

    Its `offset` is the index of the run's first token, and its `value` the index after the last.
    """
    kinds = tokens.kinds
    in_region = [True]
    # The run of tokens that is being gathered, if any, as its terminal and its first index.
    run: str | None = None
    start = position = 0
    value, dotted_name = Kind.VALUE, Kind.DOTTED_NAME
    while True:
        pattern = _UP_TO_NAME if run is None else _NEXT_MARK if in_region[-1] else _NEXT_BRACKET
        found = pattern.match(kinds, position)
        assert found is not None
        index, position = found.span(found.lastindex or 0)
        kind = kinds[index]
        # Most marks are `%result = dialect.op`, which needs none of the tests below.
        if kind == value and kinds[position - 1] == dotted_name:
            if run is not None:
                yield Token(run, index, start)
            run, start = "CUSTOM_HEAD", index
            continue
        at_top = len(in_region) == 1
        if run and kind in "([{" and (run == "ALIAS" or not _REGION.match(kinds, index)):
            in_region.append(False)
            continue
        if not in_region[-1] and kind != "{":
            in_region.pop()
            continue
        is_block = kind == Kind.BLOCK
        label_end = _label_end(tokens, index) if is_block and not at_top else None
        is_alias = at_top and kind in _ALIAS_NAMES and kinds[index + 1] == "="
        if run is not None:
            if (is_block and not label_end) or (kind in _ALIAS_NAMES and not is_alias):
                continue
            if kind == Kind.VALUE and tokens.texts[position - 1] in _LOOP_BOUNDS:
                continue
            if kind in _OP_NAMES and run == "CUSTOM_HEAD" and _continues_op(tokens, start, index):
                continue
            yield Token(run, index, start)
        elif kind in "([{":
            raise tokens.error(index, f"expected an operation, found '{kind}'")
        run, start = None, index
        if kind == Kind.END:
            return
        if kind == "{":
            in_region.append(True)
            yield Token("REGION_OPEN", position, index)
        elif kind == "}":
            in_region.pop()
            yield Token("REGION_CLOSE", position, index)
            run, start = "TAIL", position
        elif label_end:
            position = label_end
            yield Token("LABEL", position, index)
        elif at_top and kind == Kind.RESOURCES:
            yield Token("RESOURCE_SECTION", position, index)
        elif is_alias:
            run, position = "ALIAS", index + 2
        elif (name := kinds[position - 1]) in _NEVER_OP_NAMES:
            raise tokens.error(position - 1, "expected the name of an operation after '='")
        else:
            run = "GENERIC_HEAD" if name == Kind.STRING else "CUSTOM_HEAD"


def _label_end(tokens: Tokens, index: int) -> int | None:
    """Where the label at `index` ends; None if that block name is a successor."""
    colon = tokens.closer(index + 1) + 1 if tokens.kinds[index + 1] == "(" else index + 1
    return colon + 1 if _AFTER_LABEL.match(tokens.kinds, colon) else None


def _continues_op(tokens: Tokens, start: int, index: int) -> bool:
    """Whether a token that could start an op belongs to the unknown op at `start` instead.

    Only line breaks can decide this, as in `my.reduce %x applies my.add` or `my.call "name"(%x)`.
    """
    if "\n" in tokens.gap_before(index):
        return False
    is_string = tokens.kinds[index] == Kind.STRING
    if is_string and tokens.texts[index - 1].removeprefix("pdl.") in _BEFORE_PDL_STRING:
        return True
    if "\n" not in tokens.gap_before(start):
        return False
    head = _UP_TO_NAME.match(tokens.kinds, start)
    assert head is not None
    names = tokens.texts[head.end() - 1], tokens.texts[index]
    return not any(name.partition(".")[0] in dialect_names() for name in names)

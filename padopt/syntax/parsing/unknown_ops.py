"""Works out the values, regions and successors of an op that we do not know, in custom syntax."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from padopt.ir import UNKNOWN, UnknownOp
from padopt.syntax.lexing.grammar import Token
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.lexing.lexer import Tokens
from padopt.syntax.parsing.operation_state import OperationState
from padopt.syntax.parsing.outline import OpOutline, RegionOutline
from padopt.syntax.parsing.reader import Argument, PendingRegion, Reader, Use
from padopt.syntax.parsing.scopes import Scopes


class _Header(NamedTuple):
    """The values that are named between one region and the next."""

    uses: list[Use]
    arguments: list[Argument]


def read_unknown(
    reader: Reader, outline: OpOutline, scopes: Scopes, result_count: int
) -> OperationState:
    """Read an unknown op in custom syntax, up to its location if it has one.

    A name that is not in scope is an argument of the next region. One that is in scope is a use;
    if it also looks like a definition, it is both, and the two are always printed with one name.
    That is right whichever the dialect meant.
    """
    tokens = reader.tokens
    end = tokens.before_location(reader.position, outline.end)
    uses: list[Use] = []
    regions, successors = [], []
    start = reader.position
    for region in (*outline.regions, None):
        stop = end if region is None else region.opening
        header = _read_header(tokens, scopes, start, stop, region)
        is_last = region is not None and region is outline.regions[-1]
        if region and _may_be_a_dictionary(region) and not (is_last and header.arguments):
            continue
        uses += header.uses
        for index in range(start, stop):
            if tokens.kinds[index] == Kind.BLOCK:
                reader.position = index
                successors.append(reader.successor())
        if region is not None:
            reader.position = region.opening
            arguments = header.arguments or _shared_arguments(tokens, region, reader.pending)
            regions.append(reader.region(arguments))
            start = reader.position
    reader.position = end
    operand_types, result_types = [UNKNOWN] * len(uses), [UNKNOWN] * result_count
    return OperationState(
        UnknownOp, uses, operand_types, result_types, {}, regions, reader.pending, successors
    )


def doubtful_arguments(tokens: Tokens, pending: Sequence[PendingRegion]) -> Iterator[Use]:
    """The region arguments that may be uses: they are unused, and have no `:` or `=` after them."""
    for region, _, arguments in pending:
        for position, (name, _, _) in enumerate(arguments):
            if not region.block.arguments[position].users and tokens.kinds[name + 1] not in ":=":
                yield name


def _shared_arguments(
    tokens: Tokens, region: RegionOutline, earlier: Sequence[PendingRegion]
) -> Sequence[Argument]:
    """The arguments that a region shares with the one before, as in `while(%i = ...) {} do {}`."""
    if not earlier or tokens.kinds[region.opening + 1] == Kind.BLOCK:
        return ()
    names = {tokens.texts[argument.name] for argument in earlier[-1].arguments}
    first = next((n for n in range(region.opening, region.closing) if tokens.texts[n] in names), 0)
    return earlier[-1].arguments if first and tokens.kinds[first + 1] != "=" else ()


def _may_be_a_dictionary(region: RegionOutline) -> bool:
    """Whether it is `{}` or `{name}`, which hold no value and so can stay text."""
    return region.closing - region.opening <= 2


def _read_header(
    tokens: Tokens, scopes: Scopes, start: int, stop: int, region: RegionOutline | None
) -> _Header:
    kinds, texts = tokens.kinds, tokens.texts
    has_label = region is not None and any(isinstance(item, Token) for item in region.items[:1])
    # MLIR allows no label on an entry block whose arguments the op has named.
    may_define = region is not None and not has_label
    uses: list[Use] = []
    arguments: dict[str, Argument] = {}
    depth = 0
    for index in range(start, stop):
        depth += (kinds[index] == "(") - (kinds[index] == ")")
        if kinds[index] != Kind.VALUE:
            continue
        is_typed = depth > 0 and kinds[index + 1] == ":"
        is_visible = scopes.find(texts[index]) is not None
        looks_defined = is_typed or kinds[index + 1] == "=" or texts[index - 1] == "as"
        if may_define and "#" not in texts[index] and (looks_defined or not is_visible):
            arguments.setdefault(texts[index], Argument(index, UNKNOWN))
        # The parameters of a declaration, such as a function with no body, are not values and stay
        # text.
        is_parameter = region is None and is_typed and Kind.SYMBOL in kinds[start:index]
        if is_visible or not (texts[index] in arguments or is_parameter):
            uses.append(index)
    return _Header(uses, list(arguments.values()))

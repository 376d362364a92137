"""A map together with its operands: canonical form, and composition through producers.

Operands are any hashable objects, listed for the dims and then for the symbols.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from padopt.affine.expr import AffineExpr, constant, dim, symbol
from padopt.affine.maps import AffineMap

T = TypeVar("T", bound=Hashable)

MAX_PRODUCERS = 64
MAX_COMPOSED_SIZE = 256
"""Shared producers can double a map at each step, so composition stops at these limits."""


class OperandRules(NamedTuple, Generic[T]):
    """What the caller knows about an operand."""

    constant_of: Callable[[T], int | None]
    is_valid_symbol: Callable[[T], bool]
    is_valid_dim: Callable[[T], bool]
    """This test is applied only to operands that are not valid symbols."""
    producer_of: Callable[[T], tuple[AffineMap, Sequence[T]] | None]
    """The map and operands of the affine.apply that defines an operand, if one does."""


def canonicalize_operands(
    map_: AffineMap, operands: Sequence[T], rules: OperandRules[T]
) -> tuple[AffineMap, list[T]]:
    """Bind each operand as a symbol or a dim, inline constants and drop unused or repeated ones."""
    dims, symbols = list(operands[: map_.num_dims]), list(operands[map_.num_dims :])

    moves = [rules.is_valid_symbol(operand) for operand in dims]
    if any(moves):
        exprs, dims, symbols = _move(dims, moves, dim, symbols, symbol)
        map_ = map_.replace(exprs, (), len(dims), len(symbols))

    moves = [not rules.is_valid_symbol(each) and rules.is_valid_dim(each) for each in symbols]
    if any(moves):
        exprs, fewer_symbols, more_dims = _move(symbols, moves, symbol, dims, dim)
        demoted = map_.replace((), exprs, len(more_dims), len(fewer_symbols))
        if demoted.is_well_formed:
            map_, dims, symbols = demoted, more_dims, fewer_symbols

    dim_exprs, dims = _compact(dims, map_.used_dims(), dim, rules)
    symbol_exprs, symbols = _compact(symbols, map_.used_symbols(), symbol, rules)
    return map_.replace(dim_exprs, symbol_exprs, len(dims), len(symbols)), dims + symbols


def compose_operands(
    map_: AffineMap, operands: Sequence[T], rules: OperandRules[T]
) -> tuple[AffineMap, list[T]]:
    """Substitute the producers of the operands, and theirs; then canonicalize and simplify.

    A producer stays an operand if the map would grow too large, or MLIR could not read it.
    """
    dims, symbols = list(operands[: map_.num_dims]), list(operands[map_.num_dims :])
    next_dim = next_symbol = composed = 0
    while composed < MAX_PRODUCERS and (next_dim < len(dims) or next_symbol < len(symbols)):
        if next_dim < len(dims):
            target, operand = dim(next_dim), dims[next_dim]
            next_dim += 1
        else:
            target, operand = symbol(next_symbol), symbols[next_symbol]
            next_symbol += 1
        producer = rules.producer_of(operand)
        if producer is None:
            continue
        inner, inputs = canonicalize_operands(*producer, rules)
        wider = _substitute(map_, target, inner)
        is_small = all(result.size <= MAX_COMPOSED_SIZE for result in wider.results)
        if is_small and wider.is_well_formed:
            map_ = wider
            dims += inputs[: inner.num_dims]
            symbols += inputs[inner.num_dims :]
            composed += 1
    map_, remaining = canonicalize_operands(map_, dims + symbols, rules)
    return map_.simplified(), remaining


def _substitute(map_: AffineMap, target: AffineExpr, inner: AffineMap) -> AffineMap:
    """Put the result of `inner` in the place of `target`. The inputs of `inner` are appended."""
    dims = [dim(n) for n in range(map_.num_dims + inner.num_dims)]
    symbols = [symbol(n) for n in range(map_.num_symbols + inner.num_symbols)]
    result = inner.results[0].replace(dims[map_.num_dims :], symbols[map_.num_symbols :])
    (dims if target.kind == "dim" else symbols)[target.value] = result
    return map_.replace(dims, symbols, len(dims), len(symbols))


def _move(
    source: list[T],
    moves: list[bool],
    source_expr: Callable[[int], AffineExpr],
    target: list[T],
    target_expr: Callable[[int], AffineExpr],
) -> tuple[list[AffineExpr], list[T], list[T]]:
    """Move the marked operands to the end of `target`: their new names, and both new lists."""
    exprs: list[AffineExpr] = []
    kept: list[T] = []
    target = list(target)
    for operand, is_moved in zip(source, moves, strict=True):
        exprs.append(target_expr(len(target)) if is_moved else source_expr(len(kept)))
        (target if is_moved else kept).append(operand)
    return exprs, kept, target


def _compact(
    operands: list[T], used: list[int], expr_at: Callable[[int], AffineExpr], rules: OperandRules[T]
) -> tuple[list[AffineExpr], list[T]]:
    exprs = [constant(0)] * len(operands)
    positions: dict[T, int] = {}
    for old in used:
        known = rules.constant_of(operands[old])
        if known is None:
            exprs[old] = expr_at(positions.setdefault(operands[old], len(positions)))
        else:
            exprs[old] = constant(known)
    return exprs, list(positions)

"""Patterns that compose and merge affine.apply, affine.min and affine.max."""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter

from padopt.affine import AffineExpr, AffineMap, dim, symbol
from padopt.affine.operands import OperandRules, canonicalize_operands, compose_operands
from padopt.dialects.affine import OPERAND_RULES, ApplyOp, MapOp
from padopt.ir import Size, Value, integer_of
from padopt.memo import memoized
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter

PATTERNS = Patterns()

_MAX_MERGED_RESULTS = 16
"""Without a limit, each op in a chain would copy the results of all those before it."""
_MAX_PRODUCER_OPERANDS = 16
"""Without a limit, each sum in a chain would copy the operands of all those before it."""

_OperandCase = tuple[int, int | None, bool, bool]
"""An operand's first position, its constant, and whether it is a valid symbol or only a dim."""


def _small_producer(size: Size) -> tuple[AffineMap, Sequence[Size]] | None:
    producer = OPERAND_RULES.producer_of(size)
    return producer if producer and len(producer[1]) <= _MAX_PRODUCER_OPERANDS else None


@PATTERNS.on("affine.min", "affine.max")
def single_result_is_an_apply(op: MapOp, rewriter: Rewriter) -> bool:
    """Turn an affine.min or affine.max of one result into an affine.apply.

    affine.min (d0) -> (d0 + 1)  =>  affine.apply (d0) -> (d0 + 1)
    """
    if len(op.map.results) > 1:
        return False
    made = ApplyOp(op.operands, op.result_types, dict(op.attributes))
    rewriter.replace(op, rewriter.before(op).insert(made).results)
    return True


@PATTERNS.on("affine.min", "affine.max")
def drop_results_that_never_win(op: MapOp, rewriter: Rewriter) -> bool:
    """Keep one of the results that differ only by a constant.

        affine.min (d0) -> (d0, d0 + 4, 8, 16)  =>  affine.min (d0) -> (d0, 8)

    Index arithmetic is assumed not to overflow.
    """
    return _use_map(op, _without_losers(op.map, 1 if op.relation == "min" else -1), rewriter)


def _use_map(op: MapOp, map_: AffineMap | None, rewriter: Rewriter) -> bool:
    if map_ is not None:
        rewriter.update(op, map=map_)
    return map_ is not None


@memoized
def _without_losers(map_: AffineMap, sign: int) -> AffineMap | None:
    best: dict[AffineExpr | None, tuple[int, AffineExpr]] = {}
    for result in map_.results:
        rest, offset = _split_offset(result)
        if rest not in best or sign * offset < best[rest][0]:
            best[rest] = sign * offset, result
    if len(best) == len(map_.results):
        return None
    return map_.with_results(result for _, result in best.values())


def _split_offset(expr: AffineExpr) -> tuple[AffineExpr | None, int]:
    if expr.kind == "constant":
        return None, expr.value
    has_offset = expr.kind == "+" and expr.rhs.kind == "constant"
    return (expr.lhs, expr.rhs.value) if has_offset else (expr, 0)


@PATTERNS.on("affine.min", "affine.max")
def merge_producers_of_the_same_kind(op: MapOp, rewriter: Rewriter) -> bool:
    """Merge a min of a min, or a max of a max, into one op.

        %m = affine.min (d0) -> (d0, 4) (%a)
        affine.min (d0, d1) -> (d0, d1) (%m, %b)  =>  affine.min (d0, d1) -> (d0, d1, 4) (%b, %a)

    The inner op must be a whole result of the outer one, and the merged map must stay small.
    """
    if type(op) not in [type(value.op) for value in op.operands]:
        return False
    map_ = op.map
    dims, symbols = list(op.operands[: map_.num_dims]), list(op.operands[map_.num_dims :])
    own: list[AffineExpr] = []
    merged: list[AffineExpr] = []
    for result in map_.results:
        inputs = {"dim": dims, "symbol": symbols}.get(result.kind)
        inner = inputs[result.value].op if inputs else None
        if not isinstance(inner, type(op)) or inner is op:
            own.append(result)
            continue
        inner_map = inner.map
        new_dims = [dim(len(dims) + n) for n in range(inner_map.num_dims)]
        new_symbols = [symbol(len(symbols) + n) for n in range(inner_map.num_symbols)]
        merged += [each.replace(new_dims, new_symbols) for each in inner_map.results]
        dims += inner.operands[: inner_map.num_dims]
        symbols += inner.operands[inner_map.num_dims :]
    if not merged or len(own) + len(merged) > _MAX_MERGED_RESULTS:
        return False
    wider = AffineMap(len(dims), len(symbols), (*own, *merged))
    rewriter.update(op, map=wider, inputs=dims + symbols)
    return True


@PATTERNS.on("affine.apply", "affine.min", "affine.max")
def compose_with_producers(op: MapOp, rewriter: Rewriter) -> bool:
    """Fold constants and affine.apply operands into the map, and drop unused or repeated operands.

        %x = affine.apply (d0) -> (d0 * 4) (%i)
        affine.min (d0, d1) -> (d0, d1) (%x, %c8)  =>  affine.min (d0) -> (d0 * 4, 8) (%i)

    A producer with many operands is left alone.
    """
    map_, inputs = _composed(op) if _has_producer(op) else _canonical(op)
    if map_ == op.map and tuple(inputs) == op.operands:
        return False
    rewriter.update(op, map=map_, inputs=[each for each in inputs if isinstance(each, Value)])
    return True


def _has_producer(op: MapOp) -> bool:
    return any(map(OPERAND_RULES.producer_of, op.operands))


def _composed(op: MapOp) -> tuple[AffineMap, Sequence[Size]]:
    operands: Sequence[Size] = op.operands
    # Each operand is asked about several times, and the answer traces its producers.
    is_valid_symbol = cache(OPERAND_RULES.is_valid_symbol)
    rules = OPERAND_RULES._replace(producer_of=_small_producer, is_valid_symbol=is_valid_symbol)
    return canonicalize_operands(*compose_operands(op.map, operands, rules), rules)


def _canonical(op: MapOp) -> tuple[AffineMap, Sequence[Size]]:
    """The canonical map and operands of an op with no producer to compose. The answer is cached."""
    map_, operands = op.map, op.operands
    cases: list[_OperandCase] = []
    for value in operands:
        is_symbol = OPERAND_RULES.is_valid_symbol(value)
        may_move = not is_symbol and value in operands[map_.num_dims :]
        is_dim = may_move and OPERAND_RULES.is_valid_dim(value)
        cases.append((operands.index(value), integer_of(value), is_symbol, is_dim))
    map_, kept = _canonical_for(map_, tuple(cases))
    return map_, [operands[case[0]] for case in kept]


@memoized
def _canonical_for(
    map_: AffineMap, cases: tuple[_OperandCase, ...]
) -> tuple[AffineMap, list[_OperandCase]]:
    rules = OperandRules[_OperandCase](itemgetter(1), itemgetter(2), itemgetter(3), lambda _: None)
    return canonicalize_operands(*compose_operands(map_, cases, rules), rules)


@PATTERNS.on("affine.min", "affine.max")
def sort_results(op: MapOp, rewriter: Rewriter) -> bool:
    """Sort the results by their coefficients, so that CSE sees equal ops as equal.

        affine.min (d0) -> (d0, 4)  =>  affine.min (d0) -> (4, d0)

    Every result must be linear.
    """
    return _use_map(op, _sorted(op.map), rewriter)


@memoized
def _sorted(map_: AffineMap) -> AffineMap | None:
    inputs = [*map(dim, range(map_.num_dims)), *map(symbol, range(map_.num_symbols))]
    rows: dict[AffineExpr, list[int]] = {}
    for result in map_.results:
        if (form := result.linear_form()) is None:
            return None
        rows[result] = [*(form.get(term, 0) for term in inputs), form.constant]
    ordered = map_.with_results(sorted(map_.results, key=rows.__getitem__))
    return None if ordered == map_ else ordered

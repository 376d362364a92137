"""affine.apply, affine.min and affine.max: composed, merged, and in one order of terms."""

from collections.abc import Sequence
from functools import cache

from padopt.affine import AffineExpr, AffineMap, dim, symbol
from padopt.affine.operands import canonicalize_operands, compose_operands
from padopt.dialects.affine import OPERAND_RULES, ApplyOp, MapOp
from padopt.ir import Size, Value
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter

PATTERNS = Patterns()

_MAX_MERGED_RESULTS = 16
"""Without a limit, each op in a chain would copy the results of all those before it."""
_MAX_PRODUCER_OPERANDS = 16
"""The same for a chain of sums."""


def _small_producer(size: Size) -> tuple[AffineMap, Sequence[Size]] | None:
    producer = OPERAND_RULES.producer_of(size)
    return producer if producer and len(producer[1]) <= _MAX_PRODUCER_OPERANDS else None


@PATTERNS.on("affine.min", "affine.max")
def single_result_is_an_apply(op: MapOp, rewriter: Rewriter) -> bool:
    if len(op.map.results) > 1:
        return False
    made = ApplyOp(op.operands, op.result_types, dict(op.attributes))
    rewriter.replace(op, rewriter.before(op).insert(made).results)
    return True


@PATTERNS.on("affine.min", "affine.max")
def drop_results_that_never_win(op: MapOp, rewriter: Rewriter) -> bool:
    """Of the results that differ by a constant, one is always the extreme."""
    map_, sign = op.map, 1 if op.relation == "min" else -1
    best: dict[AffineExpr | None, tuple[int, AffineExpr]] = {}
    for result in map_.results:
        rest, offset = _split_offset(result)
        if rest not in best or sign * offset < best[rest][0]:
            best[rest] = sign * offset, result
    if len(best) == len(map_.results):
        return False
    rewriter.update(op, map=map_.with_results(result for _, result in best.values()))
    return True


def _split_offset(expr: AffineExpr) -> tuple[AffineExpr | None, int]:
    if expr.kind == "constant":
        return None, expr.value
    has_offset = expr.kind == "+" and expr.rhs.kind == "constant"
    return (expr.lhs, expr.rhs.value) if has_offset else (expr, 0)


@PATTERNS.on("affine.min", "affine.max")
def merge_producers_of_the_same_kind(op: MapOp, rewriter: Rewriter) -> bool:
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
    operands: Sequence[Size] = op.operands
    # Each operand is asked about several times, and the answer traces its producers.
    is_valid_symbol = cache(OPERAND_RULES.is_valid_symbol)
    rules = OPERAND_RULES._replace(producer_of=_small_producer, is_valid_symbol=is_valid_symbol)
    map_, inputs = canonicalize_operands(*compose_operands(op.map, operands, rules), rules)
    if map_ == op.map and tuple(inputs) == op.operands:
        return False
    rewriter.update(op, map=map_, inputs=[each for each in inputs if isinstance(each, Value)])
    return True


@PATTERNS.on("affine.min", "affine.max")
def sort_results(op: MapOp, rewriter: Rewriter) -> bool:
    """By their coefficients, so that equal ops look alike."""
    map_ = op.map
    rows: dict[AffineExpr, list[int]] = {}
    for result in map_.results:
        if (form := result.linear_form()) is None:
            return False
        rows[result] = [
            *(form.dims.get(n, 0) for n in range(map_.num_dims)),
            *(form.symbols.get(n, 0) for n in range(map_.num_symbols)),
            form.constant,
        ]
    ordered = map_.with_results(sorted(map_.results, key=rows.__getitem__))
    if ordered == map_:
        return False
    rewriter.update(op, map=ordered)
    return True

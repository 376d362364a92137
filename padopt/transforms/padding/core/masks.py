"""Keeps the iterations that padding adds to a linalg op from changing its results.

The cheapest remedy is a padding value that is neutral for the body. Without one,

    linalg.yield %sum

becomes, for a reduction loop 1 whose real size is %n,

    %k = linalg.index 1
    %in_bounds = arith.cmpi slt, %k, %n
    %masked = arith.select %in_bounds, %sum, %acc
    linalg.yield %masked

A select is enough if the body is harmless on the padding. Otherwise the body moves into an `scf.if`
on the same condition.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from padopt.affine import AffineMap
from padopt.analysis.neutral import AbstractScalar, AddedIterations, PaddingValue, zero_of
from padopt.dialects.linalg import IndexOp, LinalgOp
from padopt.dialects.tensor import EmptyOp
from padopt.ir import Size, Value, element_of
from padopt.ir.algebra import Number
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter

Masking = Literal["none", "select", "branch"]
"""select: added iterations yield the accumulator. branch: they skip the body."""


class Digit(NamedTuple):
    """One factor of a loop over a merged dim."""

    stride: Size
    radix: Size | None
    """Its padded size; None for the outermost factor."""
    real: Size
    is_padded: bool


Limits = Mapping[int, Value | Sequence[Digit]]
"""The real size of each of some loops, or of each of its factors."""


class Remedy(NamedTuple):
    """A padding value for each operand, and the mask that the op needs with those."""

    values: list[PaddingValue]
    masking: Masking
    accepts: Callable[[Sequence[PaddingValue | AbstractScalar]], bool]
    """Whether, under that mask, the results stay the same if the padding holds this instead."""


def choose_remedy(
    op: LinalgOp, added: AddedIterations, given: Mapping[int, PaddingValue]
) -> Remedy:
    """Neutral values, or else a select, or else a branch.

    Values that the user has given are obeyed and never masked, so that remedy may accept nothing.
    """
    if (values := added.search(given)) is not None:
        return Remedy(values, "none", added.accept)
    if not given and (values := added.search({}, masked=True)) is not None:
        return Remedy(values, "select", lambda contents: added.accept(contents, masked=True))
    values = [given.get(n, zero_of(element_of(type_))) for n, type_ in enumerate(op.operand_types)]
    return Remedy(values, "none" if given else "branch", lambda contents: not given)


def cheapest(accepts: Callable[[bool], bool]) -> Masking:
    """The mask for padding that is given. `accepts` judges it without a select, and with one."""
    return "none" if accepts(False) else "select" if accepts(True) else "branch"


def masked_loops(outputs: Sequence[AffineMap], grown: Iterable[int], masking: Masking) -> list[int]:
    """The grown loops that a mask tests: for a select, those that some output sums over."""
    if masking != "select":
        return list(grown) if masking == "branch" else []
    kept = [map_.dim_positions() for map_ in outputs]
    return [loop for loop in grown if any(loop not in own for own in kept)]


def mask(op: LinalgOp, masking: Masking, limits: Limits, rewriter: Rewriter) -> None:
    """Switch off the iterations of a generic that are past the limits of its `masked_loops`."""
    if masking != "none":
        (_select_accumulators if masking == "select" else _branch_around_body)(op, limits, rewriter)


def _select_accumulators(op: LinalgOp, limits: Limits, rewriter: Rewriter) -> None:
    """Past a loop's limit, yield each accumulator as it is, unless it lies in the padding."""
    body, inputs = op.region.block, len(op.inputs)
    builder = rewriter.before(body.terminator, op)
    conditions: dict[tuple[int, ...], Value] = {}
    yielded = list(body.terminator.operands)
    for n, map_ in enumerate(op.maps[inputs:]):
        loops = tuple(loop for loop in limits if loop not in map_.dim_positions())
        if not loops:
            continue
        if loops not in conditions:
            conditions[loops] = _is_within(builder, {loop: limits[loop] for loop in loops})
        yielded[n] = builder.create(
            "arith.select",
            condition=conditions[loops],
            true_value=yielded[n],
            false_value=body.arguments[inputs + n],
        ).result
        yielded[n].name = "masked"
    rewriter.set_operands(body.terminator, yielded)


def _branch_around_body(op: LinalgOp, limits: Limits, rewriter: Rewriter) -> None:
    """Run the body only within the limits: elsewhere it could trap, or have an effect."""
    body = op.region.block
    # linalg.index must stay directly inside its op.
    work = [inner for inner in body.ops[:-1] if not isinstance(inner, IndexOp)]
    builder = rewriter.before(body.terminator, op)
    yielded = body.terminator.operands
    skipped: list[Value] = list(body.arguments[len(op.inputs) :])
    for n, (output, map_) in enumerate(zip(op.outputs, op.maps[len(op.inputs) :], strict=True)):
        # IREE warns of a body that reads an empty tensor, even for an element that is padding.
        is_unread = isinstance(output.op, EmptyOp) and set(limits) <= set(map_.dim_positions())
        if is_unread and isinstance(zero := zero_of(skipped[n].type), Number):
            skipped[n] = builder.materialize(zero)
    branch = builder.if_else(_is_within(builder, limits), lambda _: yielded, lambda _: skipped)
    for inner in work:
        rewriter.move(inner, before=branch.regions[0].block.terminator)
    rewriter.set_operands(body.terminator, branch.results)


def select_padding_value(
    op: LinalgOp, result: int, limits: Limits, value: Value, rewriter: Rewriter
) -> None:
    """Past a loop's limit, yield `value` for one result of an op that has no reduction."""
    ending = op.region.block.terminator
    builder = rewriter.before(ending, op)
    chosen = builder.create(
        "arith.select",
        condition=_is_within(builder, limits),
        true_value=ending.operands[result],
        false_value=value,
    ).result
    chosen.name = "masked"
    rewriter.set_operand(ending, result, chosen)


def renumber_indices(
    op: LinalgOp, factored: Mapping[int, Sequence[Digit]], rewriter: Rewriter
) -> None:
    """Have each `linalg.index` of these loops skip the padding inside, as the original counted."""
    for index in [each for each in op.region.block.ops if isinstance(each, IndexOp)]:
        if index.dim in factored:
            builder = rewriter.before(index)
            padded = builder.insert(IndexOp.create(dim=index.dim)).result
            outermost, *inner = factored[index.dim]
            real = _digit(builder, padded, outermost)
            for digit in inner:
                start = builder.value("arith.muli", lhs=real, rhs=builder.materialize(digit.real))
                real = builder.value("arith.addi", lhs=start, rhs=_digit(builder, padded, digit))
            rewriter.replace(index, [real])


def _digit(builder: Builder, index: Value, digit: Digit) -> Value:
    if digit.stride != 1:
        index = builder.value("arith.divui", lhs=index, rhs=builder.materialize(digit.stride))
    if digit.radix is not None:
        index = builder.value("arith.remui", lhs=index, rhs=builder.materialize(digit.radix))
    return index


def _is_within(builder: Builder, limits: Limits) -> Value:
    condition = None
    for loop, limit in limits.items():
        index = builder.insert(IndexOp.create(dim=loop)).result
        for digit in [Digit(1, None, limit, True)] if isinstance(limit, Value) else limit:
            if digit.is_padded:
                lhs, rhs = _digit(builder, index, digit), builder.materialize(digit.real)
                test = builder.create("arith.cmpi", predicate="slt", lhs=lhs, rhs=rhs).result
                condition = (
                    builder.value("arith.andi", lhs=condition, rhs=test) if condition else test
                )
    assert condition is not None
    condition.name = "in_bounds"
    return condition

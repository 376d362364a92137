"""Rewrites a tensor.pad as a tensor full of padding, with the source inserted into it.

    %p = tensor.pad %t low[1] high[2] { tensor.yield %v } : tensor<4xf32> to tensor<7xf32>
    =>
    %empty = tensor.empty() : tensor<7xf32>
    %background = linalg.fill ins(%v) outs(%empty)
    %p = tensor.insert_slice %t into %background[1] [4] [1]

No amount may be a negative constant, and the element type must stay. If the padding depends on the
position, the background is a tensor.generate. That also runs the region at the positions of the
source, so a region that is not speculatable is guarded by an scf.if.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.code_motion.speculation import is_speculatable
from padopt.analysis.effects import only_reads
from padopt.dialects.linalg import FillOp
from padopt.dialects.tensor import EmptyOp, GenerateOp, PadOp
from padopt.ir import (
    DYNAMIC,
    I1,
    INDEX,
    IntegerAttr,
    Region,
    Size,
    Slice,
    Value,
    integer_of,
    split_sizes,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.utils import slicing
from padopt.transforms.utils.pads import unfit_for_lowering


class Plan(NamedTuple):
    pad: PadOp
    form: Literal["fill", "generate", "guarded"]
    """`guarded` is for a region that is not proven harmless at the positions of the source."""


def plan(pad: PadOp, analyses: Analyses) -> Plan | Declined:
    if refusal := unfit_for_lowering(pad):
        return refusal
    if pad.padding_value is not None and only_reads(pad):
        return Plan(pad, "fill")
    block, bounds = pad.region.block, analyses.get(Bounds)
    if not all(is_speculatable(op, bounds) for op in block.ops):
        return Plan(pad, "guarded")
    return Plan(pad, "generate" if any(index.users for index in block.arguments) else "fill")


def apply(plan: Plan, rewriter: Rewriter) -> Value:
    """Rewrite the pad, and return the value that replaced it."""
    pad = plan.pad
    with slicing.replacing(pad, rewriter) as builder:
        sizes = _sizes_by_addition(builder, pad)
        if plan.form == "fill":
            background = build_fill(builder, pad, sizes)
        else:
            generate = GenerateOp.create(
                dynamic_sizes=split_sizes(sizes)[1],
                body=background_region(builder, plan),
                result=pad.result.type,
            )
            background = name_after(builder.insert(generate).result, pad.result, "background")
        result = insert_source(builder, pad, background)
        rewriter.replace(pad, [result])
    return result


def _sizes_by_addition(builder: Builder, pad: PadOp) -> list[Size]:
    """Like `slicing.padded_sizes`, but with the arith.addi that mlir-opt emits here."""
    sizes: list[Size] = list(pad.result.tensor_type.shape)
    for dim, amounts in enumerate(zip(pad.mixed_low, pad.mixed_high, strict=True)):
        if sizes[dim] == DYNAMIC:
            total = builder.materialize(builder.dim(pad.source, dim))
            for amount in map(builder.materialize, amounts):
                lhs, rhs = (total, amount) if integer_of(total) is None else (amount, total)
                total = builder.value("arith.addi", lhs=lhs, rhs=rhs)
            sizes[dim] = total
    return sizes


def build_empty(builder: Builder, like: Value, sizes: Sequence[Size]) -> Value:
    type_ = like.tensor_type
    empty = builder.insert(EmptyOp.build(sizes, type_.element, type_.encoding))
    return name_after(empty.result, like, "empty")


def build_padding_value(builder: Builder, pad: PadOp) -> Value:
    """The pad's one padding value, built outside the pad if its region defines it."""
    value = pad.yielded
    if not pad.defines(value):
        return value
    copies: dict[Value, Value] = {}
    is_constant = pad.padding_value is not None
    for op in [value.owner] if is_constant else pad.region.block.ops[:-1]:
        builder.clone(op, copies)
    return copies[value]


def build_fill(builder: Builder, pad: PadOp, sizes: Sequence[Size]) -> Value:
    """Build a tensor of these sizes that is filled with the pad's one padding value."""
    value = build_padding_value(builder, pad)
    fill = builder.insert(FillOp.build(value, build_empty(builder, pad.result, sizes)))
    return name_after(fill.result, pad.result, "background")


def insert_source(builder: Builder, pad: PadOp, background: Value) -> Value:
    sizes = slicing.stated_sizes(builder, pad.source)
    return slicing.insert(builder, pad.source, background, Slice.of(pad.mixed_low, sizes)).result


def background_region(builder: Builder, plan: Plan) -> Region:
    """Takes the pad's region, and makes it fit to run at every position of the result."""
    pad = plan.pad
    region = pad.region.take()
    if plan.form == "generate":
        return region
    source_sizes = builder.sizes(pad.source)

    def guard(inside: Builder, position: Sequence[Value]) -> Sequence[Value]:
        in_source = None
        indices = []
        for index, low, size in zip(position, pad.mixed_low, source_sizes, strict=True):
            indices.append(inside.value("arith.subi", lhs=index, rhs=inside.materialize(low)))
            # As an unsigned number, an index before the source is too large as well.
            limit = inside.materialize(size)
            fits = inside.value("arith.cmpi", predicate="ult", lhs=indices[-1], rhs=limit)
            in_source = inside.value("arith.andi", lhs=in_source, rhs=fits) if in_source else fits
        return inside.if_else(
            in_source or inside.materialize(IntegerAttr(1, I1)),
            lambda then: [then.create("tensor.extract", tensor=pad.source, indices=indices).result],
            lambda otherwise: [inline(otherwise, region, position)],
        ).results

    return builder.region([INDEX] * len(source_sizes), "tensor.yield", guard)


def inline(builder: Builder, region: Region, position: Sequence[Value]) -> Value:
    """Moves the ops of a detached pad or generate region to the builder, and returns its value."""
    block = region.block
    for argument, index in zip(block.arguments, position, strict=True):
        index.name = index.name or argument.name
        argument.replace_uses(index)
    value = block.terminator.operands[0]
    block.terminator.erase()
    for op in block.ops:
        op.detach()
        builder.insert(op)
    return value

"""Rewrites ops that make a tensor from nothing as ops that write into a tensor.empty.

    %t = tensor.generate %n { ^bb0(%i): tensor.yield f(%i) }
    =>
    %empty = tensor.empty(%n)
    %t = linalg.generic outs(%empty) { %i = linalg.index 0; linalg.yield f(%i) }

A tensor.from_elements becomes a chain of tensor.insert. A tensor.pad is rewritten as
`decompose_pad` does it and on its conditions, with a linalg.generic for its tensor.generate.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from padopt.affine import AffineMap
from padopt.analysis.cache import Analyses
from padopt.dialects.bufferization import AllocTensorOp
from padopt.dialects.linalg import CopyOp, GenericOp
from padopt.dialects.tensor import FromElementsOp, GenerateOp, PadOp
from padopt.ir import Operation, Region, Size, Value, integer_of, split_sizes
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.padding.lowering import decompose_pad
from padopt.transforms.utils import slicing


class Plan(NamedTuple):
    op: PadOp | GenerateOp | FromElementsOp
    decomposition: decompose_pad.Plan | None = None


def plan(op: Operation, analyses: Analyses) -> Plan | Declined:
    if isinstance(op, GenerateOp | FromElementsOp):
        return Plan(op)
    if isinstance(op, PadOp):
        decomposition = decompose_pad.plan(op, analyses)
        return decomposition if isinstance(decomposition, Declined) else Plan(op, decomposition)
    return Declined(
        "unsupported-op",
        f"{op.name} has no form with a destination",
        hint="match only tensor.pad, tensor.generate and tensor.from_elements",
    )


def apply(plan: Plan, rewriter: Rewriter) -> Operation:
    """Returns the op whose result replaced the old one's."""
    op = plan.op
    with slicing.replacing(op, rewriter) as builder:
        if plan.decomposition is not None:
            result = _pad(builder, plan.decomposition)
        elif isinstance(op, GenerateOp):
            result = _by_position(builder, op.result, op.mixed_sizes, op.body.take())
        else:
            result = _element_by_element(builder, op)
        result.name = op.result.name
        rewriter.replace(op, [result])
    return result.owner


def _pad(builder: Builder, plan: decompose_pad.Plan) -> Value:
    pad = plan.pad
    sizes = slicing.padded_sizes(builder, pad)
    if pad.nofold and all(integer_of(amount) == 0 for amount in pad.mixed_low + pad.mixed_high):
        # The pad only asks for a buffer of its own, and a tensor.empty might be optimised away.
        fresh = AllocTensorOp.create(dynamic_sizes=split_sizes(sizes)[1], result=pad.result.type)
        name_after(builder.insert(fresh).result, pad.result, "empty")
        return builder.insert(CopyOp.build(pad.source, fresh.result)).result
    if plan.form == "fill":
        background = decompose_pad.build_fill(builder, pad, sizes)
    else:
        region = decompose_pad.background_region(builder, plan)
        background = _by_position(builder, pad.result, sizes, region)
        name_after(background, pad.result, "background")
    return decompose_pad.insert_source(builder, pad, background)


def _by_position(builder: Builder, like: Value, sizes: Sequence[Size], region: Region) -> Value:
    return fill_by_position(builder, decompose_pad.build_empty(builder, like, sizes), region).result


def fill_by_position(
    builder: Builder, dest: Value, region: Region, offsets: Sequence[Size] = ()
) -> GenericOp:
    """Build a generic that fills a tensor or a memref from a detached pad or generate region.

    With `offsets`, the destination is a part of what the region describes, and starts there.
    """
    type_ = dest.shaped_type

    def body(inside: Builder, _: Sequence[Value]) -> list[Value]:
        position = [inside.create("linalg.index", dim=dim).result for dim in range(type_.rank)]
        for dim, offset in enumerate(offsets):
            if integer_of(offset) != 0:
                start = inside.materialize(offset)
                position[dim] = inside.create("arith.addi", lhs=position[dim], rhs=start).result
        return [decompose_pad.inline(inside, region, position)]

    payload = builder.region([type_.element], "linalg.yield", body)
    maps, iterators = [AffineMap.identity(type_.rank)], ["parallel"] * type_.rank
    return builder.insert(GenericOp.build([], [dest], maps, iterators, payload))


def _element_by_element(builder: Builder, op: Operation) -> Value:
    shape = op.result.tensor_type.shape
    tensor = decompose_pad.build_empty(builder, op.result, shape)
    indices = [builder.materialize(n) for n in range(max(shape, default=0) if op.operands else 0)]
    positions = product(*(indices[:size] for size in shape))
    for scalar, position in zip(op.operands, positions, strict=True):
        tensor = builder.create(
            "tensor.insert", scalar=scalar, dest=tensor, indices=position
        ).result
    return tensor

"""Gives a tensor.pad a buffer of its own.

    %p = tensor.pad %t low[1] high[2] { tensor.yield %v } : tensor<4xf32> to tensor<7xf32>
    =>
    %buffer = memref.alloc() : memref<7xf32>
    linalg.fill ins(%v) outs(%buffer)
    %interior = memref.subview %buffer[1] [4] [1]
    bufferization.materialize_in_destination %t in writable %interior
    %p = bufferization.to_tensor %buffer restrict writable

The conditions are those of `decompose_pad`, and the tensors may have no encoding. If the padding
depends on the position, a linalg.generic takes the place of the fill.
"""

from typing import NamedTuple

from padopt.analysis.cache import Analyses
from padopt.dialects.linalg import FillOp
from padopt.dialects.tensor import PadOp
from padopt.ir import Slice, Value, integer_of
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.buffers.allocation import Options, allocate, as_tensor, copy_into
from padopt.transforms.buffers.destination_style import fill_by_position
from padopt.transforms.padding.lowering import decompose_pad
from padopt.transforms.utils import slicing
from padopt.transforms.utils.pads import has_encoding


class Plan(NamedTuple):
    decomposition: decompose_pad.Plan
    options: Options


def plan(pad: PadOp, options: Options, analyses: Analyses) -> Plan | Declined:
    decomposition = has_encoding(pad) or decompose_pad.plan(pad, analyses)
    return decomposition if isinstance(decomposition, Declined) else Plan(decomposition, options)


def apply(plan: Plan, rewriter: Rewriter) -> tuple[Value, Value]:
    """Rewrite the pad. Returns the buffer, and the tensor that stands for it."""
    pad, options = plan.decomposition.pad, plan.options
    builder = rewriter.before(pad)
    buffer = allocate(builder, pad.result, slicing.padded_sizes(builder, pad), options, rewriter)
    if any(integer_of(amount) != 0 for amount in pad.mixed_low + pad.mixed_high):
        _fill(builder, plan.decomposition, buffer)
    sizes = slicing.stated_sizes(builder, pad.source)
    interior = slicing.subview(builder, buffer, Slice.of(pad.mixed_low, sizes))
    copy_into(builder, pad.source, name_after(interior, pad.result, "interior"), options)
    tensor = as_tensor(builder, buffer, pad.result.type)
    rewriter.replace(pad, [tensor])
    return buffer, tensor


def _fill(builder: Builder, decomposition: decompose_pad.Plan, buffer: Value) -> None:
    if decomposition.form == "fill":
        value = decompose_pad.build_padding_value(builder, decomposition.pad)
        builder.insert(FillOp.build(value, buffer))
        return
    region = decompose_pad.background_region(builder, decomposition)
    fill_by_position(builder, buffer, region)

"""Gives a pad a producer that can always write into its interior: a copy of its source.

    %p = tensor.pad %x        =>   %c = linalg.copy ins(%x) outs(tensor.empty)
                                   %p = tensor.pad %c

Tiling then makes vectors of the copy, or fuses it into the loops that compute the source. A pad in
a loop is left for hoisting.
"""

from padopt.dialects.linalg import CopyOp
from padopt.dialects.tensor import DimOp, EmptyOp, PadOp
from padopt.ir import LoopLike, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.utils.pads import effect_in_region, has_encoding, unfit_for_lowering
from padopt.transforms.utils.slicing import stated_sizes


def can_copy_source(pad: PadOp) -> bool:
    """Whether the pad is outside any loop, and only its producer keeps it from being fused."""
    is_in_loop = any(isinstance(op, LoopLike) for op in pad.ancestors())
    return not (is_in_loop or unfit_for_lowering(pad) or has_encoding(pad) or effect_in_region(pad))


def has_other_readers(pad: PadOp) -> bool:
    """Whether the source is also read elsewhere. Fusion may move such a read below the insertion of
    the interior, and one-shot bufferization then copies the interior out and back, by scalars."""
    return any(user is not pad and not isinstance(user, DimOp) for user in pad.source.users)


def copy_source(pad: PadOp, rewriter: Rewriter) -> None:
    rewriter.set_operand(pad, 0, copy_of(pad.source, rewriter.before(pad)))


def copy_of(tensor: Value, builder: Builder) -> Value:
    """A `linalg.copy` of the tensor into a new one."""
    empty = builder.insert(EmptyOp.build(stated_sizes(builder, tensor), tensor.tensor_type.element))
    return name_after(builder.insert(CopyOp.build(tensor, empty.result)).result, tensor, "copy")

"""Spells out the copy that a `tensor.insert_slice` makes, so that it can be tiled and fused.

    %r = tensor.insert_slice %x into %d[1] [4] [2]
    =>
    %s = tensor.extract_slice %d[1] [4] [2]
    %c = linalg.copy ins(%x) outs(%s)
    %r = tensor.insert_slice %c into %d[1] [4] [2]

LLVM lowers a copy into a strided buffer one element at a time. A transposed convolution has one,
to spread its input. The elements must be numbers, and no tensor may have an encoding.
"""

from padopt.dialects.linalg import CopyOp
from padopt.dialects.tensor import ExtractSliceOp, InsertSliceOp
from padopt.ir import FloatType, IntegerType, LoopLike
from padopt.rewrite.rewriter import Rewriter, name_after


def hides_a_copy(op: InsertSliceOp) -> bool:
    """Whether the op is outside any loop, and does not put back a slice that was updated."""
    types = op.source.tensor_type, op.dest.tensor_type
    slices = (user for user in op.dest.users if isinstance(user, ExtractSliceOp))
    return (
        isinstance(types[0].element, FloatType | IntegerType)
        and all(type_.encoding is None for type_ in types)
        and not any(isinstance(outer, LoopLike) for outer in op.ancestors())
        and not any(each.slice == op.slice for each in slices)
    )


def spell_out(op: InsertSliceOp, rewriter: Rewriter) -> None:
    builder, source = rewriter.before(op), op.source
    place = builder.insert(ExtractSliceOp.build(op.dest, *op.slice, source.tensor_type)).result
    copy = builder.insert(CopyOp.build(source, place))
    rewriter.set_operand(op, 0, name_after(copy.result, source, "copy"))

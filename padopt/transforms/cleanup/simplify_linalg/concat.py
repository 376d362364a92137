"""Spells out `tensor.concat` as copies, which can be tiled, and fused into their producers.

    %c = tensor.concat dim(0) %a, %b : (tensor<3xf32>, tensor<5xf32>)
    =>
    %e = bufferization.alloc_tensor() : tensor<8xf32>
    %0 = %e with [0, 3) replaced by linalg.copy ins(%a) outs(%e[0, 3))
    %c = %0 with [3, 8) replaced by linalg.copy ins(%b) outs(%0[3, 8))

The elements must be numbers, and no tensor may have an encoding. With a `tensor.empty`, CSE would
merge the slices of two concats, and bufferization would then copy them.
"""

from padopt.dialects.bufferization import AllocTensorOp
from padopt.dialects.tensor import ConcatOp
from padopt.ir import FloatType, Formula, IntegerType, Size, Slice
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.utils import slicing


def can_decompose(op: ConcatOp) -> bool:
    types = [value.tensor_type for value in (*op.operands, op.result)]
    is_number = isinstance(types[0].element, FloatType | IntegerType)
    return is_number and all(type_.encoding is None for type_ in types)


def decompose(op: ConcatOp, rewriter: Rewriter) -> None:
    builder, type_ = rewriter.before(op), op.result.tensor_type
    sizes = builder.sizes(op.operands[0])
    lengths = (Formula.extent(part, op.dim) for part in op.operands)
    sizes[op.dim] = builder.compute(sum(lengths, Formula.of(0)))
    whole = builder.insert(AllocTensorOp.build(sizes, type_.element)).result
    offsets: list[Size] = [0] * type_.rank
    for part in op.operands:
        sizes[op.dim] = builder.dim(part, op.dim)
        place = Slice.of(offsets, sizes)
        destination = slicing.extract(builder, whole, place).result
        copy = builder.create("linalg.copy", inputs=[part], outputs=[destination])
        whole = slicing.insert(builder, copy.result, whole, place).result
        offsets[op.dim] = builder.compute(Formula.of(offsets[op.dim]) + sizes[op.dim])
    rewriter.replace(op, [slicing.cast_to(builder, whole, type_)])

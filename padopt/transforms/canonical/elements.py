"""tensor.extract and tensor.insert look through the producer of their tensor."""

from padopt.analysis.effects import is_effect_free
from padopt.dialects.tensor import CastOp, ExtractOp, GenerateOp, InsertOp
from padopt.ir import TensorType, Value
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.canonical.revising import revise, uncast

PATTERNS = Patterns()

_MAX_COPIED_OPS = 32
"""Without a limit, each generator in a chain could double the size of the one before."""


@PATTERNS.on("tensor.extract")
def extract_before_cast(op: ExtractOp, rewriter: Rewriter) -> bool:
    cast = op.tensor.op
    is_ranked = isinstance(cast, CastOp) and isinstance(cast.source.type, TensorType)
    return cast is not None and is_ranked and revise(op, rewriter, tensor=cast.operands[0])


@PATTERNS.on("tensor.extract")
def compute_the_one_element(op: ExtractOp, rewriter: Rewriter) -> bool:
    generator = op.tensor.op
    if not isinstance(generator, GenerateOp) or not is_effect_free(generator):
        return False
    if len(list(generator.walk())) > _MAX_COPIED_OPS:
        return False
    block, builder = generator.body.block, rewriter.before(op)
    copies: dict[Value, Value] = dict(zip(block.arguments, op.indices, strict=True))
    for inner in block.ops[:-1]:
        builder.clone(inner, copies)
    rewriter.replace(op, [copies.get(generator.yielded, generator.yielded)])
    return True


@PATTERNS.on("tensor.insert")
def insert_before_cast(op: InsertOp, rewriter: Rewriter) -> bool:
    dest = uncast(op.dest)
    return dest is not op.dest and revise(op, rewriter, [dest.tensor_type.shape], dest=dest)

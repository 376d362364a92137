"""tensor.extract and tensor.insert look through the producer of their tensor."""

from padopt.analysis.effects import is_effect_free
from padopt.dialects.tensor import CastOp, ExtractOp, GenerateOp, InsertOp
from padopt.ir import TensorType, Value
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.refine_types import uncast, update_if_valid

PATTERNS = Patterns()

_MAX_COPIED_OPS = 32
"""Without a limit, each generator in a chain could double the size of the one before."""


@PATTERNS.on("tensor.extract")
def extract_before_cast(op: ExtractOp, rewriter: Rewriter) -> bool:
    """Read an element from the source of a cast, if that is ranked.

    tensor.extract (tensor.cast %t)[%i]  =>  tensor.extract %t[%i]
    """
    cast = op.tensor.op
    is_ranked = isinstance(cast, CastOp) and isinstance(cast.source.type, TensorType)
    return cast is not None and is_ranked and update_if_valid(op, rewriter, tensor=cast.operands[0])


@PATTERNS.on("tensor.extract")
def compute_the_one_element(op: ExtractOp, rewriter: Rewriter) -> bool:
    """Compute the one element that is read from a tensor.generate.

        %t = tensor.generate { ^bb0(%x): tensor.yield f(%x) }
        tensor.extract %t[%i]  =>  f(%i)

    The generator must be small and free of effects.
    """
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
    """Insert an element into the source of a cast that only forgets sizes.

    tensor.insert %x into (tensor.cast %t)[%i]  =>  tensor.cast (tensor.insert %x into %t[%i])
    """
    dest = uncast(op.dest)
    return dest is not op.dest and update_if_valid(
        op, rewriter, [dest.tensor_type.shape], dest=dest
    )

"""Replaces an op that only rearranges `tensor.empty` ops by an empty tensor of its own shape.

    %e = tensor.empty(%n) : tensor<?x8xf32>
    %s = tensor.extract_slice %e[0, 0] [%m, 4] [1, 1]  =>  %s = tensor.empty(%m) : tensor<?x4xf32>

The same goes for expand_shape, collapse_shape and concat. It is always legal, since no element of
the result was initialised.
"""

from padopt.dialects.tensor import EmptyOp
from padopt.ir import Operation, Size
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.utils.slicing import fit_sizes


def patterns(single_use_only: bool = False) -> Patterns:
    """The patterns that fold empties. With `single_use_only`, a view of a shared empty stays."""
    made = Patterns()

    @made.on("tensor.extract_slice", "tensor.expand_shape", "tensor.collapse_shape")
    def fold_view(op: Operation, rewriter: Rewriter) -> bool:
        source = op.operands[0]
        if not isinstance(source.op, EmptyOp) or (single_use_only and source.use_count > 1):
            return False
        _replace_by_empty(op, rewriter)
        return True

    @made.on("tensor.concat")
    def fold_concat(op: Operation, rewriter: Rewriter) -> bool:
        if not all(isinstance(part.op, EmptyOp) for part in op.operands):
            return False
        _replace_by_empty(op, rewriter)
        return True

    return made


def _replace_by_empty(op: Operation, rewriter: Rewriter) -> None:
    builder, type_ = rewriter.before(op), op.result.tensor_type
    sizes: dict[int, Size] = {}
    # As in mlir-opt, the size along which a concat joins is computed last.
    for dim in sorted(range(type_.rank), key=lambda dim: dim == getattr(op, "dim", None)):
        formula = op.size_of(op.result, dim)
        assert formula is not None
        sizes[dim] = builder.compute(formula)
    fitted = fit_sizes(builder, [sizes[dim] for dim in range(type_.rank)], type_.shape)
    empty = builder.insert(EmptyOp.build(fitted, type_.element, type_.encoding))
    rewriter.replace(op, empty.results)

"""tensor.gather and tensor.scatter."""

from collections.abc import Sequence

from padopt.dialects.tensor.basics import fold_constant
from padopt.ir import PURE, Folded, Formula, Invalid, Operand, Operation, Result, TensorType, Value
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_TENSOR, SIGNLESS_OR_INDEX, Constraint

_INDICES = Constraint(
    "a ranked tensor of signless integers or indices",
    lambda type_: isinstance(type_, TensorType) and SIGNLESS_OR_INDEX.accepts(type_.element),
)


def _verify(key: str, dims: Sequence[int], whole: Value, indices: Value, pieces: Value) -> None:
    """Check that `pieces` holds one slice of `whole` for each coordinate in `indices`."""
    type_, coordinates = whole.tensor_type, indices.tensor_type.shape
    if not dims or list(dims) != [dim for dim in range(type_.rank) if dim in dims]:
        raise Invalid(f"'{key}' must be one or more dims of {type_}, in increasing order")
    if coordinates[-1:] != (len(dims),):
        raise Invalid(f"'{key}' must be as long as the last dim of the indices")
    full = [1 if dim in dims else size for dim, size in enumerate(type_.shape)]
    reduced = [size for dim, size in enumerate(type_.shape) if dim not in dims]
    allowed = [type_.with_shape((*coordinates[:-1], *rest)) for rest in (full, reduced)]
    if pieces.type not in allowed:
        raise Invalid(f"expected type {allowed[0]} or {allowed[1]}, not {pieces.type}")


class GatherOp(Operation):
    name = "tensor.gather"
    source = Operand(RANKED_TENSOR)
    indices = Operand(_INDICES)
    gather_dims = prop.dense_integers()
    unique = prop.flag()
    result = Result(RANKED_TENSOR)
    format = (
        " {source}[{indices}] gather_dims({gather_dims}){unique? unique}{attrs}"
        " : {signature(operands, results)}"
    )

    result_hint = "gather"
    effects = PURE

    def verify_signature(self) -> None:
        _verify("gather_dims", self.gather_dims, self.source, self.indices, self.result)

    def fold(self) -> Folded:
        return fold_constant(self.source, self.result.type, only_splat=True)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        batch, rank = self.indices.tensor_type.rank - 1, self.source.tensor_type.rank
        sizes = [Formula.extent(self.indices, d) for d in range(batch)]
        for d in range(rank):
            if d not in self.gather_dims:
                sizes.append(Formula.extent(self.source, d))
            elif value.tensor_type.rank == batch + rank:
                sizes.append(Formula.of(1))
        return sizes[dim]


class ScatterOp(Operation):
    name = "tensor.scatter"
    source = Operand(RANKED_TENSOR)
    dest = Operand(RANKED_TENSOR)
    indices = Operand(_INDICES)
    scatter_dims = prop.dense_integers()
    unique = prop.flag()
    result = Result(RANKED_TENSOR)
    format = (
        " {source} into {dest}[{indices}] scatter_dims({scatter_dims}){unique? unique}{attrs}"
        " : {signature(operands, results)}"
    )

    result_hint = "scatter"
    effects = PURE

    def verify_signature(self) -> None:
        _verify("scatter_dims", self.scatter_dims, self.dest, self.indices, self.source)
        if not self.unique:
            raise Invalid("requires 'unique' attribute to be set")

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.dest, dim) if value.type is self.dest.type else None

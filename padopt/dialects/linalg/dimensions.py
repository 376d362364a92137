"""linalg.transpose and linalg.broadcast, which copy elements into other dims."""

from collections.abc import Sequence
from typing import Self

from padopt.affine import AffineMap
from padopt.affine.permutation import apply, invert, is_permutation
from padopt.dialects.linalg import bodies
from padopt.dialects.linalg.named import NamedOp
from padopt.dialects.linalg.structured import TENSOR_OR_MEMREF, shape_of, tensors_among
from padopt.ir import Folded, Invalid, Operand, Value
from padopt.ir import properties as prop
from padopt.syntax import Draft, Reader


def without(dims: Sequence[int], rank: int) -> list[int]:
    """The other dims of that rank. Raises Invalid unless `dims` are distinct and in range."""
    others = [dim for dim in range(rank) if dim not in dims]
    if len(others) + len(dims) != rank:
        raise Invalid(f"'dimensions' must be distinct dims below {rank}, not {list(dims)}")
    return others


class _Rearrangement(NamedOp):
    input = Operand(TENSOR_OR_MEMREF)
    init = Operand(TENSOR_OR_MEMREF)
    body_builder = staticmethod(bodies.unchanged)

    @property
    def input_dims(self) -> Sequence[int]:
        """For each dim of the input, the dim of the output that it becomes."""
        raise NotImplementedError

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        rank = len(self.iterators)
        return AffineMap.projection(rank, self.input_dims), AffineMap.identity(rank)

    @classmethod
    def read_operands(cls, reader: Reader, draft: Draft) -> None:
        reader.attributes(draft)
        super().read_operands(reader, draft)
        cls.check_counts(len(draft.uses["inputs"]), len(draft.uses["outputs"]), {})
        cls.check_counts(len(draft.types["inputs"]), len(draft.types["outputs"]), {})
        for field, group in (("input", "inputs"), ("init", "outputs")):
            draft.uses[field], draft.types[field] = draft.uses[group], draft.types[group]
        draft.types["result_tensors"] = tensors_among(draft.types["init"])

    def verify_kind(self) -> None:
        if list(shape_of(self.input.type)) != apply(self.input_dims, shape_of(self.init.type)):
            raise Invalid(f"cannot turn the shape of {self.input.type} into {self.init.type}")


class TransposeOp(_Rearrangement):
    name = "linalg.transpose"
    permutation = prop.dense_integers()
    format = "{@operands} permutation = {permutation} {attrs}"
    result_hint = "transposed"

    @classmethod
    def build(cls, source: Value, output: Value, permutation: Sequence[int]) -> Self:
        """A transpose in which dim n of the output is dim `permutation[n]` of the source."""
        return cls.create(input=source, init=output, permutation=permutation)

    @property
    def input_dims(self) -> Sequence[int]:
        return invert(self.permutation)

    def verify_kind(self) -> None:
        rank = len(self.iterators)
        if len(self.permutation) != rank or not is_permutation(self.permutation):
            raise Invalid(f"{list(self.permutation)} is not a permutation of {rank} dims")
        super().verify_kind()

    def fold(self) -> Folded:
        is_copy = self.copied_operand() == 0
        is_identity = self.maps[0].is_identity and self.input.type is self.init.type
        return [self.input] if self.results and is_copy and is_identity else None


class BroadcastOp(_Rearrangement):
    name = "linalg.broadcast"
    dimensions = prop.dense_integers()
    format = "{@operands} dimensions = {dimensions} {attrs}"
    result_hint = "broadcasted"

    @classmethod
    def build(cls, source: Value, output: Value, dimensions: Sequence[int]) -> Self:
        """A broadcast along `dimensions`, the dims of the output that the source lacks."""
        return cls.create(input=source, init=output, dimensions=dimensions)

    @property
    def input_dims(self) -> Sequence[int]:
        return without(self.dimensions, len(self.iterators))

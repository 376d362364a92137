"""Reading and writing a vector at a place in a tensor or memref, with padding at the edges."""

from collections.abc import Sequence

from padopt.affine import AffineMap, constant
from padopt.dialects.common.memory import check_index_count
from padopt.dialects.vector.common import (
    MASK,
    Dim,
    Maskable,
    bit_width,
    check_type,
    dims_of,
    lane_type,
    vector_of,
    vector_type,
)
from padopt.ir import (
    I1,
    INDEX,
    PURE,
    Effect,
    Formula,
    Invalid,
    MemRefType,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Results,
    ShapedType,
    TensorType,
    Value,
    VectorType,
    element_of,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_MEMREF, RANKED_TENSOR, VECTOR, either
from padopt.syntax import Draft, Printer, Reader

BASE = either(RANKED_TENSOR, RANKED_MEMREF)


def _usual_map(base: ShapedType, vector: VectorType) -> AffineMap | None:
    rank = vector.rank - len(dims_of(base.element))
    return AffineMap.minor_identity(base.rank, rank) if 0 <= rank <= base.rank else None


def _mask_type(vector: VectorType, map_: AffineMap) -> VectorType:
    """The type of a transfer's mask: the dims that are really read, in the order of the base."""
    pairs = zip(map_.dim_positions(), dims_of(vector), strict=False)
    dims = [dim for _, dim in sorted((at, dim) for at, dim in pairs if at is not None)]
    return vector_of(dims or [Dim(1)], I1)


class _Transfer(Maskable):
    permutation_map = prop.affine_map()
    in_bounds = prop.array_of(prop.boolean())

    base: Operand
    indices: Operands
    mask: OptionalOperand

    @property
    def vector_type(self) -> VectorType:
        raise NotImplementedError

    @property
    def on_tensors(self) -> bool:
        return isinstance(self.base.type, TensorType)

    def mask_type(self) -> VectorType:
        return _mask_type(self.vector_type, self.permutation_map)

    @classmethod
    def read_attributes(cls, reader: Reader, draft: Draft) -> None:
        reader.attributes(draft)

    def write_attributes(self, printer: Printer) -> str:
        elided = ["operandSegmentSizes"]
        elided += ["permutation_map"] * self.permutation_map.is_minor_identity
        elided += ["in_bounds"] * (not any(self.in_bounds))
        return printer.attributes(self, elided)

    @classmethod
    def _complete(cls, reader: Reader, draft: Draft, vector_field: str) -> ShapedType:
        """Add what the custom form leaves out, and return the type of the base."""
        (base,), (vector,) = draft.types["base"], draft.types[vector_field]
        at = reader.position - 1
        if not isinstance(base, TensorType | MemRefType):
            raise reader.error(f"expected a memref or a ranked tensor, found {base}", at)
        if not isinstance(vector, VectorType):
            raise reader.error(f"expected a vector, found {vector}", at)
        given = draft.attributes.get("permutation_map")
        map_ = _usual_map(base, vector) if given is None else getattr(given, "value", None)
        if not isinstance(map_, AffineMap):
            raise reader.error(f"expected a permutation_map from {base} to {vector}", at)
        draft.set(permutation_map=map_)
        if "in_bounds" not in draft.attributes:
            draft.set(in_bounds=[False] * len(map_.results))
        draft.types["mask"] = [_mask_type(vector, map_)] * len(draft.uses.get("mask", ()))
        return base

    def verify_signature(self) -> None:
        base, vector, map_ = self.base.shaped_type, self.vector_type, self.permutation_map
        check_index_count(self.base, self.indices)
        inner = dims_of(base.element)
        row = bit_width(vector.element) * (vector.shape or [1])[-1]
        unit = bit_width(lane_type(base.element)) * (inner[-1].size if inner else 1)
        if not unit or row % unit:
            raise Invalid(f"needs rows of {vector} that hold a whole number of {base.element}")
        if "masked" in self.attributes:
            raise Invalid("has the attribute 'masked', which 'in_bounds' has replaced")
        rank = vector.rank - len(inner)
        if (map_.num_dims, map_.num_symbols, len(map_.results)) != (base.rank, 0, rank):
            raise Invalid(f"needs a permutation_map from {base.rank} dims to {rank}, not {map_}")
        moved = [result for result in map_.results if result is not constant(0)]
        if not map_.with_results(moved).is_projected_permutation:
            raise Invalid(f"needs distinct dims or zeros in its permutation_map, not {map_}")
        if len(self.in_bounds) != rank:
            raise Invalid(f"needs {rank} values in 'in_bounds', but has {len(self.in_bounds)}")
        if self.mask is not None:
            if isinstance(base.element, VectorType):
                raise Invalid("cannot have a mask where the elements are vectors")
            check_type("mask", self.mask, self.mask_type())

    def preconditions(self) -> Sequence[Formula] | None:
        """Only the far end of a dim that is not claimed to be in bounds is checked at run time."""
        base, vector = self.base.shaped_type, self.vector_type
        if base.element is not vector.element:
            return None
        conditions = [Formula.of(index) for index in self.indices]
        lengths = dict.fromkeys(range(base.rank), 1)
        positions = self.permutation_map.dim_positions()
        for at, dim, is_inside in zip(positions, dims_of(vector), self.in_bounds, strict=True):
            if at is None:
                continue
            if not is_inside:
                del lengths[at]
            elif dim.is_scalable:
                return None
            else:
                lengths[at] = dim.size
        room = (Formula.extent(self.base, d) - self.indices[d] - n for d, n in lengths.items())
        return [*conditions, *room]


class TransferReadOp(_Transfer):
    name = "vector.transfer_read"
    base = Operand(BASE)
    indices = Operands(INDEX)
    padding = Operand(like="base", via=element_of)
    mask = OptionalOperand(MASK)
    vector = Result(VECTOR)
    format = " {base}[{indices}], {padding}{mask?, {mask}}{@attributes} : {@types}"

    takes_passthru = True

    @property
    def vector_type(self) -> VectorType:
        return vector_type(self.vector)

    @classmethod
    def read_types(cls, reader: Reader, draft: Draft) -> None:
        draft.types["base"] = [reader.type()]
        reader.expect(",")
        draft.types["vector"] = [reader.type()]
        cls._complete(reader, draft, "vector")

    def write_types(self, printer: Printer) -> str:
        return printer.types([self.base.type, self.vector.type])

    def memory_effects(self) -> tuple[Effect, ...]:
        return PURE if self.on_tensors else ("read",)


class TransferWriteOp(_Transfer):
    name = "vector.transfer_write"
    value_to_store = Operand(VECTOR)
    base = Operand(BASE)
    indices = Operands(INDEX)
    mask = OptionalOperand(MASK)
    outputs = Results(RANKED_TENSOR)
    format = " {value_to_store}, {base}[{indices}]{mask?, {mask}}{@attributes} : {@types}"

    @property
    def vector_type(self) -> VectorType:
        return vector_type(self.value_to_store)

    @classmethod
    def read_types(cls, reader: Reader, draft: Draft) -> None:
        draft.types["value_to_store"] = [reader.type()]
        reader.expect(",")
        draft.types["base"] = [reader.type()]
        base = cls._complete(reader, draft, "value_to_store")
        draft.types["outputs"] = [base] if isinstance(base, TensorType) else []

    def write_types(self, printer: Printer) -> str:
        return printer.types([self.value_to_store.type, self.base.type])

    def verify_signature(self) -> None:
        super().verify_signature()
        if None in self.permutation_map.dim_positions():
            raise Invalid("cannot broadcast: its permutation_map must have no zeros")
        if self.result_types != [self.base.type] * self.on_tensors:
            raise Invalid("must return the updated tensor, or nothing for a memref")

    def memory_effects(self) -> tuple[Effect, ...]:
        return PURE if self.on_tensors else ("write",)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.base, dim)

"""Making masks, and running an op under one."""

from padopt.dialects.vector.common import (
    ANY_MASK,
    MASK,
    Computation,
    Dim,
    Maskable,
    check_type,
    dims_of,
)
from padopt.ir import (
    INDEX,
    PURE,
    Body,
    Formula,
    Invalid,
    Operand,
    Operands,
    Operation,
    OptionalOperand,
    Result,
    Results,
    Value,
    VectorType,
)
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader


class CreateMaskOp(Computation):
    name = "vector.create_mask"
    sizes = Operands(INDEX)
    result = Result(ANY_MASK)
    format = " {sizes}{attrs} : {type(result)}"

    def verify_signature(self) -> None:
        wanted = max(self.result.shaped_type.rank, 1)
        if len(self.sizes) != wanted:
            raise Invalid(f"needs {wanted} sizes for {self.result.type}, but has {len(self.sizes)}")


class ConstantMaskOp(Computation):
    name = "vector.constant_mask"
    mask_dim_sizes = prop.dense_integers()
    result = Result(ANY_MASK)
    format = " {mask_dim_sizes}{attrs} : {type(result)}"

    def verify_signature(self) -> None:
        sizes, dims = self.mask_dim_sizes, dims_of(self.result.type) or [Dim(1)]
        if len(sizes) != len(dims):
            raise Invalid(f"needs {len(dims)} sizes for {self.result.type}, but has {len(sizes)}")
        for size, dim in zip(sizes, dims, strict=True):
            if not 0 <= size <= dim.size:
                raise Invalid(f"has the size {size}, which is not from 0 to {dim.size}")
            if dim.is_scalable and size not in (0, dim.size):
                raise Invalid("must set all of a scalable dim, or none of it")
        if 0 in sizes and any(sizes):
            raise Invalid("must have only zero sizes if it has one")


class YieldOp(Computation):
    name = "vector.yield"
    values = Operands()
    format = "{attrs}{values? {values} : {type(values)}}"

    is_terminator = True


class MaskOp(Operation):
    name = "vector.mask"
    mask = Operand(MASK)
    passthru = OptionalOperand()
    outputs = Results()
    mask_region = Body("vector.yield")
    format = " {mask}{passthru?, {passthru}} {@region}{attrs} : {type(mask)}{@outputs}"
    has_inline_region = True

    effects = PURE
    is_total = True

    @property
    def masked_op(self) -> Operation | None:
        first = self.mask_region.block.first
        return None if isinstance(first, YieldOp) else first

    @classmethod
    def read_region(cls, reader: Reader, draft: Draft) -> None:
        draft.regions["mask_region"] = reader.region()

    def write_region(self, printer: Printer) -> str:
        first = self.mask_region.block.first
        assert first is not None
        return f"{{ {printer.inline(first)} }}"

    @classmethod
    def read_outputs(cls, reader: Reader, draft: Draft) -> None:
        types = reader.arrow_types()
        draft.types["outputs"] = types
        if draft.uses.get("passthru"):
            if not types:
                raise reader.expected("'->' and the type of the result that passes through")
            draft.types["passthru"] = types[:1]

    def write_outputs(self, printer: Printer) -> str:
        return printer.arrow_types(self.result_types)

    def after_reading(self) -> None:
        block = self.mask_region.block
        if not isinstance(block.last, YieldOp):
            block.insert(YieldOp.create(values=block.last.results if block.last else []))

    def verify_structure(self) -> None:
        block = self.mask_region.block
        *held, end = block.ops
        if block.arguments or len(held) > 1:
            raise Invalid("can hold only one op, and no region arguments")
        if end.operand_types != self.result_types:
            raise Invalid(f"has results {self.result_types}, but yields {end.operand_types}")
        if not held:
            return
        op = held[0]
        if list(end.operands) != op.results:
            raise Invalid("must yield the results of the op that it masks")
        if sum(isinstance(type_, VectorType) for type_ in self.result_types) > 1:
            raise Invalid("can have only one vector result")
        if op.is_unknown:
            return
        if not isinstance(op, Maskable):
            raise Invalid(f"cannot mask {op.name}")
        check_type("mask", self.mask, op.mask_type())
        if self.passthru is not None:
            if not op.takes_passthru or len(op.results) != 1:
                raise Invalid(f"cannot pass a value through {op.name}")
            check_type("passthru", self.passthru, op.result.type)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        op = self.masked_op
        return None if op is None else op.size_of(op.results[value.index], dim)

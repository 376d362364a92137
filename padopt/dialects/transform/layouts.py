"""The script ops that pack tensors into tiles, and those that give tensors buffers."""

from collections.abc import Sequence

from padopt.affine.permutation import is_permutation
from padopt.dialects.transform.cleanup import PatternsOp
from padopt.dialects.transform.handles import (
    ANY_OP,
    OPS,
    SIZE,
    TYPES,
    ReplacingOp,
    TargetOp,
    check_sizes,
    handle_to,
)
from padopt.ir import (
    AffineMapAttr,
    Attribute,
    DialectType,
    Invalid,
    Operand,
    Operands,
    Result,
    StridedLayoutAttr,
    Value,
    define_op,
)
from padopt.ir import properties as prop

_ALLOC_OPS = ("memref.alloc", "memref.alloca")
_COPY_OPS = ("bufferization.materialize_in_destination", "memref.copy", "linalg.copy")


class PackOp(ReplacingOp):
    name = "transform.structured.pack"
    packed_sizes = Operands(SIZE)
    static_packed_sizes = prop.dense_integers().default(())
    packed_op = Result(OPS)
    format = " {target} packed_sizes = {mixed(packed_sizes, static_packed_sizes)}" + TYPES

    def verify_signature(self) -> None:
        check_sizes("static_packed_sizes", self.static_packed_sizes, self.packed_sizes)


class PackGreedilyOp(ReplacingOp):
    name = "transform.structured.pack_greedily"
    matmul_packed_sizes = Operands(SIZE)
    static_matmul_packed_sizes = prop.dense_integers().default(())
    matmul_padded_sizes_next_multiple_of = prop.dense_integers().default(())
    matmul_inner_dims_order = prop.dense_integers().default(())
    packed_op = Result(OPS)
    format = (
        " {target} matmul_packed_sizes = {mixed(matmul_packed_sizes, static_matmul_packed_sizes)}"
        "{matmul_padded_sizes_next_multiple_of?"
        " matmul_padded_sizes_next_multiple_of = {matmul_padded_sizes_next_multiple_of}}"
        " matmul_inner_dims_order = {matmul_inner_dims_order}" + TYPES
    )

    def verify_signature(self) -> None:
        sizes, multiples = (
            self.static_matmul_packed_sizes,
            self.matmul_padded_sizes_next_multiple_of,
        )
        check_sizes("static_matmul_packed_sizes", sizes, self.matmul_packed_sizes)
        if {len(sizes), len(self.matmul_inner_dims_order), len(multiples) or 3} != {3}:
            raise Invalid("needs three items in each list, for m, n and k")
        if not is_permutation(self.matmul_inner_dims_order):
            raise Invalid("matmul_inner_dims_order is not a valid permutation")
        if any(multiple < 0 for multiple in multiples):
            raise Invalid("matmul_padded_sizes_next_multiple_of must not be negative")
        if any(size and multiple for size, multiple in zip(sizes, multiples, strict=False)):
            raise Invalid(
                "at most one of the packed_size and the padded_sizes_next_multiple_of can be"
                " nonzero for the matmul strategy"
            )


class PackTransposeOp(ReplacingOp):
    name = "transform.structured.pack_transpose"
    compute_op = Operand(OPS)
    outer_perm = prop.dense_integers().implied(())
    inner_perm = prop.dense_integers().implied(())
    packed_op = Result(OPS)
    pack_op = Result(OPS)
    un_pack_op = Result(OPS)
    format = (
        " {target} with_compute_op({compute_op}){outer_perm? outer_perm = {outer_perm}}"
        "{inner_perm? inner_perm = {inner_perm}}" + TYPES
    )

    def consumed_handles(self) -> Sequence[Value]:
        return self.operands

    def verify_signature(self) -> None:
        for key, order in (("inner_perm", self.inner_perm), ("outer_perm", self.outer_perm)):
            if not is_permutation(order):
                raise Invalid(f"{key} is not a valid permutation")
        if not (self.inner_perm or self.outer_perm):
            raise Invalid("at least one of inner_perm or outer_perm must be specified")


class BufferizeToAllocationOp(ReplacingOp):
    name = "transform.structured.bufferize_to_allocation"
    memory_space = prop.attribute(Attribute, "an attribute").optional()
    memcpy_op = prop.string().default(_COPY_OPS[0])
    alloc_op = prop.string().default(_ALLOC_OPS[0])
    bufferize_destination_only = prop.flag()
    emit_dealloc = prop.flag()
    allocated_buffer = Result(DialectType("transform.any_value"))
    new_ops = Result(ANY_OP)
    format = " {target}{attrs} : {type(target)}"

    def consumed_handles(self) -> Sequence[Value]:
        return () if self.bufferize_destination_only else (self.target,)

    def verify_signature(self) -> None:
        if self.memcpy_op not in _COPY_OPS:
            raise Invalid(f"unsupported memcpy op; it is one of {', '.join(_COPY_OPS)}")
        if self.alloc_op not in _ALLOC_OPS:
            raise Invalid(f"unsupported alloc op; it is one of {', '.join(_ALLOC_OPS)}")
        if isinstance(self.memory_space, AffineMapAttr | StridedLayoutAttr):
            raise Invalid("has a layout for its 'memory_space'")


class EliminateEmptyTensorsOp(TargetOp):
    name = "transform.bufferization.eliminate_empty_tensors"
    format = " {target}{attrs} : {type(target)}"


class EmptyTensorToAllocTensorOp(ReplacingOp):
    name = "transform.bufferization.empty_tensor_to_alloc_tensor"
    target = Operand(handle_to("tensor.empty"))
    result = Result(handle_to("bufferization.alloc_tensor"))


class RewriteAsConstantOp(PatternsOp):
    name = "transform.apply_patterns.tensor.rewrite_as_constant"
    aggressive = prop.flag()
    format = "{aggressive? aggressive}{attrs}"


for _name in ("linalg.decompose_pack_unpack", "tensor.fold_into_pack_and_unpack"):
    define_op(PatternsOp, f"transform.apply_patterns.{_name}")

"""The script ops that pad, hoist and lower."""

from padopt.dialects.transform.handles import (
    OPS,
    SIZE,
    TYPES,
    ReplacingOp,
    TargetOp,
    check_permutation,
    check_sizes,
    handle_to,
)
from padopt.ir import (
    Attribute,
    Invalid,
    Operand,
    Operands,
    Result,
)
from padopt.ir import properties as prop

_INTEGERS = prop.array_of(prop.integer())
_VALUES = prop.array_of(prop.attribute(Attribute, "an attribute"))
_COPY_BACK_OPS = ("bufferization.materialize_in_destination", "linalg.copy", "none")


class PadOp(ReplacingOp):
    name = "transform.structured.pad"
    padding_values = _VALUES.default(())
    padding_dimensions = _INTEGERS.default(())
    pad_to_multiple_of = Operands(SIZE)
    static_pad_to_multiple_of = prop.dense_integers().implied(())
    nofold_flags = _INTEGERS.default(())
    transpose_paddings = prop.array_of(_INTEGERS).default(())
    copy_back_op = prop.string().default(_COPY_BACK_OPS[0])
    use_prescribed_tensor_shapes = prop.flag()
    padded = Result(OPS)
    pad = Result(OPS)
    copy = Result(OPS)
    format = (
        " {target}{static_pad_to_multiple_of?"
        " pad_to_multiple_of {mixed(pad_to_multiple_of, static_pad_to_multiple_of)}}"
        "{use_prescribed_tensor_shapes? use_prescribed_tensor_shapes}" + TYPES
    )

    def verify_signature(self) -> None:
        # mlir-opt would ignore these. Refusing them here has the op read as one of 2023.
        for key in ("pack_paddings", "pad_to_multiple_of", "copy_back"):
            if key in self.attributes:
                raise Invalid(f"has the older attribute '{key}'")
        multiples = self.static_pad_to_multiple_of
        check_sizes("static_pad_to_multiple_of", multiples, self.pad_to_multiple_of)
        if not set(self.nofold_flags) <= {0, 1}:
            found = list(self.nofold_flags)
            raise Invalid(f"expects nofold_flags to contain booleans (0/1), found {found}")
        if any(dim < 0 for dim in self.padding_dimensions):
            found = list(self.padding_dimensions)
            raise Invalid(f"expects padding_dimensions to contain positive integers, found {found}")
        if multiples and len(multiples) != len(self.padding_dimensions):
            raise Invalid("expects as many multiples as padding_dimensions")
        for order in self.transpose_paddings:
            check_permutation("transpose_paddings", order)
        if self.copy_back_op not in _COPY_BACK_OPS:
            raise Invalid(f"invalid copy_back_op; it is one of {', '.join(_COPY_BACK_OPS)}")


class PadTilingInterfaceOp(ReplacingOp):
    name = "transform.structured.pad_tiling_interface"
    padding_values = _VALUES.default(())
    padding_sizes = Operands(SIZE)
    static_padding_sizes = prop.dense_integers().implied(())
    pad_to_multiple_of = prop.flag()
    padded = Result(OPS)
    pad = Result(OPS)
    format = (
        " {target} to"
        "{static_padding_sizes? padding_sizes {mixed(padding_sizes, static_padding_sizes)}}"
        "{pad_to_multiple_of? pad_to_multiple_of}" + TYPES
    )

    def verify_signature(self) -> None:
        check_sizes("static_padding_sizes", self.static_padding_sizes, self.padding_sizes)


class _HoistingOp(TargetOp):
    transpose = prop.dense_integers().default(())
    result = Result(OPS)

    def verify_signature(self) -> None:
        check_permutation("transpose", self.transpose)


class HoistPadOp(_HoistingOp):
    name = "transform.structured.hoist_pad"
    num_loops = prop.integer()
    format = " {target} by {num_loops} loops{transpose?, transpose by {transpose}}" + TYPES

    consumes_target = True


class BuildPackingLoopNestOp(_HoistingOp):
    name = "transform.structured.hoist_pad.build_packing_loop_nest"
    loop = Operand(OPS)
    format = " {target} above {loop}{transpose?, transpose by {transpose}}" + TYPES


class MakeLoopIndependentOp(ReplacingOp):
    name = "transform.tensor.make_loop_independent"
    num_loops = prop.integer()
    result = Result(OPS)


class RewriteInDestinationPassingStyleOp(ReplacingOp):
    name = "transform.structured.rewrite_in_destination_passing_style"
    result = Result(OPS)


class GeneralizeOp(ReplacingOp):
    name = "transform.structured.generalize"
    result = Result(OPS)


class LowerPackOp(ReplacingOp):
    name = "transform.structured.lower_pack"
    target = Operand(handle_to("linalg.pack"))
    with_insert_slice = prop.boolean().stored_as("lowerPadLikeWithInsertSlice").default(True)
    pad_op = Result(handle_to("tensor.pad"))
    expand_shape_op = Result(handle_to("tensor.expand_shape"))
    transpose_op = Result(handle_to("linalg.transpose"))


class LowerUnPackOp(ReplacingOp):
    name = "transform.structured.lower_unpack"
    target = Operand(handle_to("linalg.unpack"))
    with_extract_slice = prop.boolean().stored_as("lowerUnpadLikeWithExtractSlice").default(True)
    empty_op = Result(handle_to("tensor.empty"))
    transpose_op = Result(handle_to("linalg.transpose"))
    collapse_shape_op = Result(handle_to("tensor.collapse_shape"))
    extract_slice_op = Result(handle_to("tensor.extract_slice"))


class SimplifyMinMaxAffineOpsOp(ReplacingOp):
    name = "transform.affine.simplify_min_max_affine_ops"
    format = " {target}{attrs} : {type(target)}"

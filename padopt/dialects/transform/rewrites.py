"""The script ops that tile, pad, hoist and lower."""

from collections.abc import Sequence

from padopt.dialects.transform.handles import OPS, PARAMS, TargetOp, handle_to
from padopt.ir import (
    DYNAMIC,
    I1,
    Attribute,
    Invalid,
    Operand,
    Operands,
    Result,
    Results,
    Value,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import either
from padopt.syntax import Draft, Printer, Reader

_TYPES = "{attrs} : {signature(operands, results)}"
_SIZE = either(PARAMS, OPS)
_INTEGERS = prop.array_of(prop.integer())
_VALUES = prop.array_of(prop.attribute(Attribute, "an attribute"))
_COPY_BACK_OPS = ("bufferization.materialize_in_destination", "linalg.copy", "none")


def _check_sizes(name: str, static: Sequence[int], dynamic: Sequence[Value]) -> None:
    if static.count(DYNAMIC) != len(dynamic):
        raise Invalid(f"needs one operand for each dynamic entry of '{name}'")


def _check_permutation(name: str, order: Sequence[int]) -> None:
    if sorted(order) != list(range(len(order))):
        raise Invalid(f"expects {name} to be a permutation, found {list(order)}")


class _ReplacingOp(TargetOp):
    consumes_target = True
    format = " {target}" + _TYPES

    def result_hints(self) -> Sequence[str]:
        fields = self.schema.results
        return [field.name for field in fields if field.values(self)] if len(fields) > 1 else ()


class TileUsingForOp(_ReplacingOp):
    name = "transform.structured.tile_using_for"
    dynamic_sizes = Operands(_SIZE)
    static_sizes = prop.dense_integers().implied(())
    interchange = prop.dense_integers().implied(())
    scalable_sizes = prop.dense_integers(I1).implied(())
    tiled_linalg_op = Result(OPS)
    loops = Results(OPS)
    format = " {target} tile_sizes {@sizes}{interchange? interchange = {interchange}}" + _TYPES
    elided = ("static_sizes", "scalable_sizes")

    @classmethod
    def read_sizes(cls, reader: Reader, draft: Draft) -> None:
        uses = draft.uses.setdefault("dynamic_sizes", [])

        def read_size() -> tuple[int, int]:
            is_scalable, size = reader.accept("["), DYNAMIC
            if reader.at_value():
                uses.append(reader.use())
            else:
                size = reader.integer()
            if is_scalable:
                reader.expect("]")
            return size, int(is_scalable)

        sizes = reader.delimited("[]", read_size)
        draft.set(static_sizes=[s for s, _ in sizes], scalable_sizes=[s for _, s in sizes])

    def write_sizes(self, printer: Printer) -> str:
        dynamic = map(printer.value, self.dynamic_sizes)
        sizes = [next(dynamic) if size == DYNAMIC else str(size) for size in self.static_sizes]
        pairs = zip(sizes, self.scalable_sizes, strict=True)
        return f"[{', '.join(f'[{size}]' if is_scalable else size for size, is_scalable in pairs)}]"

    def verify_signature(self) -> None:
        _check_sizes("static_sizes", self.static_sizes, self.dynamic_sizes)
        if len(self.scalable_sizes) != len(self.static_sizes):
            raise Invalid("needs one entry of 'scalable_sizes' for each size")
        count = sum(size != 0 for size in self.static_sizes)
        if count != len(self.loops):
            raise Invalid(
                f"expected number of loops to tile ({count}) to match number of `loops` results"
                f" ({len(self.loops)})"
            )


class PadOp(_ReplacingOp):
    name = "transform.structured.pad"
    padding_values = _VALUES.default(())
    padding_dimensions = _INTEGERS.default(())
    pad_to_multiple_of = Operands(_SIZE)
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
        "{use_prescribed_tensor_shapes? use_prescribed_tensor_shapes}" + _TYPES
    )

    def verify_signature(self) -> None:
        # mlir-opt would ignore these. Refusing them here has the op read as one of 2023.
        for key in ("pack_paddings", "pad_to_multiple_of", "copy_back"):
            if key in self.attributes:
                raise Invalid(f"has the older attribute '{key}'")
        multiples = self.static_pad_to_multiple_of
        _check_sizes("static_pad_to_multiple_of", multiples, self.pad_to_multiple_of)
        if not set(self.nofold_flags) <= {0, 1}:
            found = list(self.nofold_flags)
            raise Invalid(f"expects nofold_flags to contain booleans (0/1), found {found}")
        if any(dim < 0 for dim in self.padding_dimensions):
            found = list(self.padding_dimensions)
            raise Invalid(f"expects padding_dimensions to contain positive integers, found {found}")
        if multiples and len(multiples) != len(self.padding_dimensions):
            raise Invalid("expects as many multiples as padding_dimensions")
        for order in self.transpose_paddings:
            _check_permutation("transpose_paddings", order)
        if self.copy_back_op not in _COPY_BACK_OPS:
            raise Invalid(f"invalid copy_back_op; it is one of {', '.join(_COPY_BACK_OPS)}")


class PadTilingInterfaceOp(_ReplacingOp):
    name = "transform.structured.pad_tiling_interface"
    padding_values = _VALUES.default(())
    padding_sizes = Operands(_SIZE)
    static_padding_sizes = prop.dense_integers().implied(())
    pad_to_multiple_of = prop.flag()
    padded = Result(OPS)
    pad = Result(OPS)
    format = (
        " {target} to"
        "{static_padding_sizes? padding_sizes {mixed(padding_sizes, static_padding_sizes)}}"
        "{pad_to_multiple_of? pad_to_multiple_of}" + _TYPES
    )

    def verify_signature(self) -> None:
        _check_sizes("static_padding_sizes", self.static_padding_sizes, self.padding_sizes)


class _HoistingOp(TargetOp):
    transpose = prop.dense_integers().default(())
    result = Result(OPS)

    def verify_signature(self) -> None:
        _check_permutation("transpose", self.transpose)


class HoistPadOp(_HoistingOp):
    name = "transform.structured.hoist_pad"
    num_loops = prop.integer()
    format = " {target} by {num_loops} loops{transpose?, transpose by {transpose}}" + _TYPES

    consumes_target = True


class BuildPackingLoopNestOp(_HoistingOp):
    name = "transform.structured.hoist_pad.build_packing_loop_nest"
    loop = Operand(OPS)
    format = " {target} above {loop}{transpose?, transpose by {transpose}}" + _TYPES


class MakeLoopIndependentOp(_ReplacingOp):
    name = "transform.tensor.make_loop_independent"
    num_loops = prop.integer()
    result = Result(OPS)


class RewriteInDestinationPassingStyleOp(_ReplacingOp):
    name = "transform.structured.rewrite_in_destination_passing_style"
    result = Result(OPS)


class GeneralizeOp(_ReplacingOp):
    name = "transform.structured.generalize"
    result = Result(OPS)


class LowerPackOp(_ReplacingOp):
    name = "transform.structured.lower_pack"
    target = Operand(handle_to("linalg.pack"))
    with_insert_slice = prop.boolean().stored_as("lowerPadLikeWithInsertSlice").default(True)
    pad_op = Result(handle_to("tensor.pad"))
    expand_shape_op = Result(handle_to("tensor.expand_shape"))
    transpose_op = Result(handle_to("linalg.transpose"))


class LowerUnPackOp(_ReplacingOp):
    name = "transform.structured.lower_unpack"
    target = Operand(handle_to("linalg.unpack"))
    with_extract_slice = prop.boolean().stored_as("lowerUnpadLikeWithExtractSlice").default(True)
    empty_op = Result(handle_to("tensor.empty"))
    transpose_op = Result(handle_to("linalg.transpose"))
    collapse_shape_op = Result(handle_to("tensor.collapse_shape"))
    extract_slice_op = Result(handle_to("tensor.extract_slice"))


class SimplifyMinMaxAffineOpsOp(_ReplacingOp):
    name = "transform.affine.simplify_min_max_affine_ops"
    format = " {target}{attrs} : {type(target)}"

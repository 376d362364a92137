"""The script ops that tile, fuse, split and vectorize linalg ops, or restructure loops."""

from collections.abc import Sequence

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
    DYNAMIC,
    I1,
    ArrayAttr,
    Invalid,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Results,
    Value,
    join_sizes,
)
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader


def _read_scalable_sizes(reader: Reader, draft: Draft, dynamic: str, static: str) -> None:
    """Read a list such as `[4, [8], %size]` into those two fields and `scalable_sizes`."""
    uses = draft.uses.setdefault(dynamic, [])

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
    draft.set(**{static: [s for s, _ in sizes]}, scalable_sizes=[s for _, s in sizes])


def _write_scalable_sizes(
    printer: Printer, static: Sequence[int], dynamic: Sequence[Value], scalable: Sequence[int]
) -> str:
    values = map(printer.value, dynamic)
    sizes = [next(values) if size == DYNAMIC else str(size) for size in static]
    pairs = zip(sizes, scalable, strict=True)
    return f"[{', '.join(f'[{size}]' if is_scalable else size for size, is_scalable in pairs)}]"


class VectorizeOp(ReplacingOp):
    name = "transform.structured.vectorize"
    vector_sizes = Operands(SIZE)
    static_vector_sizes = prop.dense_integers().implied(())
    scalable_sizes = prop.dense_integers(I1).implied(())
    vectorize_nd_extract = prop.flag()
    assume_dynamic_dims_match_vec_sizes = prop.flag()
    create_named_contraction = prop.flag()
    format = " {target}{@sizes}{attrs} : {type(operands)}"
    elided = ("static_vector_sizes", "scalable_sizes")

    @classmethod
    def read_sizes(cls, reader: Reader, draft: Draft) -> None:
        if reader.accept("vector_sizes"):
            _read_scalable_sizes(reader, draft, "vector_sizes", "static_vector_sizes")

    def write_sizes(self, printer: Printer) -> str:
        sizes = self.static_vector_sizes, self.vector_sizes, self.scalable_sizes
        return f" vector_sizes {_write_scalable_sizes(printer, *sizes)}" if sizes[0] else ""

    def verify_signature(self) -> None:
        check_sizes("static_vector_sizes", self.static_vector_sizes, self.vector_sizes)
        if len(self.scalable_sizes) != len(self.static_vector_sizes):
            raise Invalid("needs one entry of 'scalable_sizes' for each size")


class TileUsingForOp(ReplacingOp):
    name = "transform.structured.tile_using_for"
    dynamic_sizes = Operands(SIZE)
    static_sizes = prop.dense_integers().implied(())
    interchange = prop.dense_integers().implied(())
    scalable_sizes = prop.dense_integers(I1).implied(())
    tiled_linalg_op = Result(OPS)
    loops = Results(OPS)
    format = " {target} tile_sizes {@sizes}{interchange? interchange = {interchange}}" + TYPES
    elided = ("static_sizes", "scalable_sizes")

    @classmethod
    def read_sizes(cls, reader: Reader, draft: Draft) -> None:
        _read_scalable_sizes(reader, draft, "dynamic_sizes", "static_sizes")

    def write_sizes(self, printer: Printer) -> str:
        return _write_scalable_sizes(
            printer, self.static_sizes, self.dynamic_sizes, self.scalable_sizes
        )

    def verify_signature(self) -> None:
        check_sizes("static_sizes", self.static_sizes, self.dynamic_sizes)
        if len(self.scalable_sizes) != len(self.static_sizes):
            raise Invalid("needs one entry of 'scalable_sizes' for each size")
        count = sum(size != 0 for size in self.static_sizes)
        if count != len(self.loops):
            raise Invalid(
                f"expected number of loops to tile ({count}) to match number of `loops` results"
                f" ({len(self.loops)})"
            )


class TileUsingForallOp(ReplacingOp):
    """Each of its two lists is `[4, %size]`, or `*(%sizes)` for a handle that holds all of it."""

    name = "transform.structured.tile_using_forall"
    num_threads = Operands(SIZE)
    tile_sizes = Operands(SIZE)
    packed_num_threads = OptionalOperand(SIZE)
    packed_tile_sizes = OptionalOperand(SIZE)
    static_num_threads = prop.dense_integers().implied(())
    static_tile_sizes = prop.dense_integers().implied(())
    mapping = prop.attribute(ArrayAttr, "an array").optional()
    tiled_op = Result(OPS)
    forall_op = Result(OPS)
    format = " {target}{@lists}{mapping?(mapping = {mapping})}" + TYPES
    elided = ("static_num_threads", "static_tile_sizes")

    @classmethod
    def read_lists(cls, reader: Reader, draft: Draft) -> None:
        left = ["num_threads", "tile_sizes"]
        while reader.peek() in left:
            left.remove(word := reader.keyword())
            static: Sequence[int] = ()
            if reader.accept("*"):
                draft.uses[f"packed_{word}"] = reader.delimited("()", reader.use)
            else:
                static, draft.uses[word] = reader.mixed()
            draft.set(**{f"static_{word}": static})

    def write_lists(self, printer: Printer) -> str:
        word = "num_threads" if self.counts_threads else "tile_sizes"
        if self.packed is not None:
            return f" {word} *({printer.value(self.packed)})"
        return f" {word} [{printer.sizes(join_sizes(self.static_sizes, self.operands[1:]))}]"

    @property
    def counts_threads(self) -> bool:
        """Whether the list holds the number of tiles along each loop, rather than their size."""
        return bool(self.static_num_threads) or self.packed_num_threads is not None

    @property
    def static_sizes(self) -> Sequence[int]:
        return self.static_num_threads or self.static_tile_sizes

    @property
    def packed(self) -> Value | None:
        return self.packed_num_threads or self.packed_tile_sizes

    def verify_signature(self) -> None:
        check_sizes("static_num_threads", self.static_num_threads, self.num_threads)
        check_sizes("static_tile_sizes", self.static_tile_sizes, self.tile_sizes)
        static = self.static_num_threads, self.static_tile_sizes
        if sum(map(bool, (*static, self.packed_num_threads, self.packed_tile_sizes))) != 1:
            raise Invalid("needs either num_threads or tile_sizes, as a list or as one handle")


class FuseOp(ReplacingOp):
    name = "transform.structured.fuse"
    tile_sizes = Operands(SIZE)
    tile_interchange = Operands(SIZE)
    static_tile_sizes = prop.dense_integers().implied(())
    static_tile_interchange = prop.dense_integers().implied(())
    apply_cleanup = prop.flag()
    use_forall = prop.flag()
    transformed = Result(OPS)
    loops = Results(OPS)
    format = (
        " {target}{anyorder:"
        "{static_tile_sizes? tile_sizes {mixed(tile_sizes, static_tile_sizes)}}"
        "{static_tile_interchange? interchange {mixed(tile_interchange, static_tile_interchange)}}}"
        + TYPES
    )

    def verify_signature(self) -> None:
        # mlir-opt would ignore these. Refusing them here has the op read as an older one.
        for key in ("tile_sizes", "tile_interchange"):
            if key in self.attributes:
                raise Invalid(f"has the older attribute '{key}'")
        order = self.static_tile_interchange
        check_sizes("static_tile_sizes", self.static_tile_sizes, self.tile_sizes)
        check_sizes("static_tile_interchange", order, self.tile_interchange)
        if DYNAMIC not in order:
            check_permutation("interchange", order)
        count = 1 if self.use_forall else sum(size != 0 for size in self.static_tile_sizes)
        if count != len(self.loops):
            raise Invalid(f"expects {count} loop results")


class FuseIntoContainingOp(ReplacingOp):
    name = "transform.structured.fuse_into_containing_op"
    containing_op = Operand(OPS)
    fused_op = Result(OPS)
    new_containing_op = Result(OPS)
    format = " {target} into {containing_op}" + TYPES

    allows_repeated_targets = True


class SplitOp(ReplacingOp):
    name = "transform.structured.split"
    dynamic_chunk_sizes = OptionalOperand(SIZE)
    dimension = prop.integer()
    static_chunk_sizes = prop.integer()
    multiway = prop.flag()
    split_list = Result(OPS, like="target")
    format = (
        " {target} after {@size} {attrs}"
        " : {type(target)}{dynamic_chunk_sizes?, {type(dynamic_chunk_sizes)}}"
    )
    elided = ("static_chunk_sizes",)

    @classmethod
    def read_size(cls, reader: Reader, draft: Draft) -> None:
        uses = draft.uses["dynamic_chunk_sizes"] = [reader.use()] if reader.at_value() else []
        draft.set(static_chunk_sizes=DYNAMIC if uses else reader.integer())

    def write_size(self, printer: Printer) -> str:
        return printer.sizes([self.dynamic_chunk_sizes or self.static_chunk_sizes])

    def verify_signature(self) -> None:
        if (self.static_chunk_sizes == DYNAMIC) != (self.dynamic_chunk_sizes is not None):
            raise Invalid("expects either a dynamic or a static split point to be provided")


class InterchangeOp(ReplacingOp):
    name = "transform.structured.interchange"
    iterator_interchange = prop.dense_integers().implied(())
    transformed = Result(OPS)
    format = (
        " {target}{iterator_interchange? iterator_interchange = {iterator_interchange}}" + TYPES
    )

    def verify_signature(self) -> None:
        check_permutation("iterator_interchange", self.iterator_interchange)


class PeelOp(ReplacingOp):
    name = "transform.loop.peel"
    target = Operand(handle_to("scf.for"))
    peel_front = prop.boolean().default(False)
    fail_if_already_divisible = prop.boolean().default(False)
    peeled_loop = Result(OPS)
    remainder_loop = Result(OPS)


class HoistLoopInvariantSubsetsOp(TargetOp):
    name = "transform.loop.hoist_loop_invariant_subsets"
    format = " {target}{attrs} : {type(target)}"

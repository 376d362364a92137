"""Folds a pad or a transpose into a pack, and a slice or a transpose into an unpack."""

from collections.abc import Sequence

from padopt.affine import permutation
from padopt.analysis.bounds import Bounds
from padopt.dialects.linalg import GenericOp, LinalgOp, TransposeOp
from padopt.dialects.linalg.relayout import PackOp, RelayoutOp, UnPackOp
from padopt.dialects.tensor import EmptyOp, ExtractSliceOp
from padopt.ir import Formula, Operation, Size, Value, integer_of
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.cleanup.canonical.pads import is_foldable_pad, is_same_scalar
from padopt.transforms.cleanup.canonical.refine_types import replace_if_valid, update_if_valid
from padopt.transforms.layout.canonical_patterns import trims_only_the_last_tiles
from padopt.transforms.layout.pack.layout import (
    Layout,
    build_pack,
    build_packed_empty,
    build_unpack,
    tiles_by_dim,
)
from padopt.transforms.utils import slicing

PATTERNS = Patterns()


@PATTERNS.on("linalg.pack")
def fold_pad_into_pack(pack: PackOp, rewriter: Rewriter) -> bool:
    """Have a pack add the padding itself.

        linalg.pack (tensor.pad %t low[0] high[1] { tensor.yield %v }) inner_tiles = [4]
        =>  linalg.pack %t padding_value(%v) inner_tiles = [4]

    The pad must be foldable, add nothing at the low end, and be proven to add no whole tile. If the
    pack has a padding value, it must be the pad's.
    """
    pad = pack.source.op
    if not is_foldable_pad(pad) or any(integer_of(low) != 0 for low in pad.mixed_low):
        return False
    value, bounds, tiles = pad.yielded, rewriter.analyses.get(Bounds), tiles_by_dim(pack)
    if pack.padding_value is not None and not is_same_scalar(value, pack.padding_value):
        return False
    for dim, high in enumerate(pad.mixed_high):
        size, tile = Formula.extent(pad.source, dim), tiles.get(dim, 1)
        # Without a padding value, the padded size is whole tiles.
        adds_no_tile = integer_of(high) == 0 or (
            bounds.proves(high, "<", tile)
            if pack.padding_value is None
            else bounds.proves(size.ceildiv(tile), "==", (size + high).ceildiv(tile))
        )
        if not adds_no_tile:
            return False
    value = pack.padding_value or value
    if pad.defines(value):
        value = rewriter.before(pack).clone(value.owner, {}).result
    is_folded = update_if_valid(pack, rewriter, source=pad.source, padding_value=value)
    rewriter.erase_dead([pad.result, value])
    return is_folded


@PATTERNS.on("tensor.extract_slice")
def fold_slice_into_unpack(part: ExtractSliceOp, rewriter: Rewriter) -> bool:
    """Have an unpack leave out what a slice drops.

        tensor.extract_slice (linalg.unpack %t inner_tiles = [4])[0] [7] [1]
        =>  linalg.unpack %t inner_tiles = [4] into (tensor.empty() : tensor<7xf32>)

    The slice must have zero offsets and unit strides, drop no dim, and be proven to leave out only
    part of the last tiles.
    """
    unpack = part.source.op
    if not isinstance(unpack, UnPackOp):
        return False
    if not trims_only_the_last_tiles(part, unpack, rewriter.analyses.get(Bounds)):
        return False
    type_ = part.result.tensor_type
    dest = EmptyOp.build(part.mixed_sizes, type_.element, type_.encoding)
    smaller = unpack.clone()
    smaller.set_operand(1, dest.result)
    smaller.result.type, smaller.result.name = type_, None
    is_folded = replace_if_valid(part, rewriter, dest, smaller)
    rewriter.erase_dead([unpack.result])
    return is_folded


def _permutation_of(op: Operation | None) -> Sequence[int] | None:
    """If the op only transposes a tensor: for each dim of its result, the dim of its input."""
    if not isinstance(op, TransposeOp | GenericOp) or not op.on_tensors:
        return None
    if (len(op.inputs), len(op.outputs)) != (1, 1) or op.copied_operand() != 0 or not op.iterators:
        return None
    if not all(map_.is_permutation for map_ in op.maps):
        return None
    source, result = (map_.dim_positions() for map_ in op.maps)
    return [source.index(loop) for loop in result]


def _renamed(layout: Layout, new_dim: Sequence[int]) -> Layout:
    """The same packed tensor, seen from an unpacked one in which dim n has become `new_dim[n]`."""
    return Layout(*(tuple(new_dim[dim] for dim in dims) for dims in layout))


def _reordered(op: RelayoutOp, order: Sequence[int]) -> tuple[Layout, list[Size]] | None:
    """The layout and tiles of the packed tensor transposed; None if outer and inner dims mix."""
    layout = Layout.of(op)
    rank = len(layout.outer)
    if not permutation.is_permutation(order[:rank]):
        return None
    inner = [position - rank for position in order[rank:]]
    outer = permutation.apply(order[:rank], layout.outer)
    tiles = permutation.apply(inner, op.mixed_tiles)
    return Layout(tuple(outer), tuple(permutation.apply(inner, layout.inner))), tiles


def _replace(op: Operation, value: Value, rewriter: Rewriter) -> bool:
    operands, value.name = op.operands, None
    rewriter.replace(op, [slicing.cast_to(rewriter.before(op), value, op.result.tensor_type)])
    rewriter.erase_dead(operands)
    return True


@PATTERNS.on("linalg.pack")
def fold_transpose_into_pack(pack: PackOp, rewriter: Rewriter) -> bool:
    """Pack the input of a transpose, with the dims renamed.

    linalg.pack (linalg.transpose %t permutation = [1, 0]) inner_dims_pos = [0]
    =>  linalg.pack %t outer_dims_perm = [1, 0] inner_dims_pos = [1]
    """
    if (order := _permutation_of(pack.source.op)) is None:
        return False
    source, layout = pack.source.owner.operands[0], _renamed(Layout.of(pack), order)
    transposed = pack.source
    fields = {"inner_dims_pos": layout.inner, "outer_dims_perm": layout.outer_dims_perm or None}
    is_folded = update_if_valid(pack, rewriter, None, None, source=source, **fields)
    rewriter.erase_dead([transposed])
    return is_folded


@PATTERNS.on("linalg.unpack")
def fold_transpose_into_unpack(unpack: UnPackOp, rewriter: Rewriter) -> bool:
    """Unpack the input of a transpose, which must keep outer dims outside and inner ones inside.

    linalg.unpack (linalg.transpose %t permutation = [1, 0, 2]) inner_dims_pos = [0]
    =>  linalg.unpack %t outer_dims_perm = [1, 0] inner_dims_pos = [0]
    """
    order = _permutation_of(unpack.source.op)
    if order is None or (found := _reordered(unpack, permutation.invert(order))) is None:
        return False
    (layout, tiles), source = found, unpack.source.owner.operands[0]
    direct = UnPackOp.build(source, unpack.dest, layout.inner, tiles, layout.outer_dims_perm)
    return replace_if_valid(unpack, rewriter, direct)


@PATTERNS.on("linalg.transpose", "linalg.generic")
def fold_into_earlier_relayout(op: LinalgOp, rewriter: Rewriter) -> bool:
    """Have a pack or an unpack give its result already transposed.

        linalg.transpose (linalg.pack %t inner_dims_pos = [0]) permutation = [1, 0, 2]
        =>  linalg.pack %t outer_dims_perm = [1, 0] inner_dims_pos = [0]

    After a pack, the transpose must keep outer dims outside and inner ones inside.
    """
    order = _permutation_of(op)
    if order is None or not isinstance(earlier := op.operands[0].op, RelayoutOp):
        return False
    builder, source = rewriter.before(op), earlier.source
    if isinstance(earlier, PackOp):
        if (found := _reordered(earlier, order)) is None:
            return False
        dest = build_packed_empty(builder, source, *found)
        pack = build_pack(builder, source, dest, *found, earlier.padding_value)
        return _replace(op, pack.result, rewriter)
    sizes = permutation.apply(order, slicing.stated_sizes(builder, earlier.dest))
    dest = builder.insert(EmptyOp.build(sizes, earlier.dest.tensor_type.element)).result
    name_after(dest, op.result, "empty")
    layout = _renamed(Layout.of(earlier), permutation.invert(order))
    unpack = build_unpack(builder, source, dest, layout, earlier.mixed_tiles)
    return _replace(op, unpack.result, rewriter)

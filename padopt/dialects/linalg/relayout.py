"""linalg.pack and linalg.unpack, which cut a tensor into tiles and put it together again."""

from collections.abc import Sequence
from typing import Self

from padopt.affine.permutation import apply, is_permutation
from padopt.dialects.linalg.structured import equal, undecided
from padopt.ir import (
    DYNAMIC,
    INDEX,
    PURE,
    DenseElementsAttr,
    Extent,
    Folded,
    Formula,
    Invalid,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Shape,
    Size,
    Tileable,
    Value,
    constant_of,
    integer_of,
    join_sizes,
    shapes_agree,
    split_sizes,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_TENSOR

_TILING = (
    "{outer_dims_perm? outer_dims_perm = {outer_dims_perm}} inner_dims_pos = {inner_dims_pos}"
    " inner_tiles = {mixed(inner_tiles, static_inner_tiles)} into {dest}{attrs}"
    " : {type(source)} -> {type(dest)}"
)


def packed_shape(
    shape: Shape,
    inner_dims_pos: Sequence[int],
    tiles: Sequence[int],
    outer_dims_perm: Sequence[int],
) -> Shape:
    """The shape after packing. Sizes and tiles may be DYNAMIC; no permutation is the identity."""
    outer = list(shape)
    for dim, tile in zip(inner_dims_pos, tiles, strict=True):
        outer[dim] = DYNAMIC if DYNAMIC in (outer[dim], tile) else -(-outer[dim] // tile)
    return (*(apply(outer_dims_perm, outer) or outer), *tiles)


class RelayoutOp(Tileable):
    source = Operand(RANKED_TENSOR)
    dest = Operand(RANKED_TENSOR)
    outer_dims_perm = prop.dense_integers().implied(())
    inner_dims_pos = prop.dense_integers()
    static_inner_tiles = prop.dense_integers()
    result = Result(like="dest")

    effects = PURE

    @classmethod
    def build(
        cls,
        source: Value,
        dest: Value,
        inner_dims_pos: Sequence[int],
        tiles: Sequence[Size],
        outer_dims_perm: Sequence[int] = (),
        **fields: Value | None,
    ) -> Self:
        """A detached pack or unpack. A pack also takes `padding_value`."""
        static, dynamic = split_sizes(tiles)
        return cls.create(
            source=source,
            dest=dest,
            inner_tiles=dynamic,
            static_inner_tiles=static,
            inner_dims_pos=inner_dims_pos,
            outer_dims_perm=outer_dims_perm or None,
            **fields,
        )

    @property
    def mixed_tiles(self) -> list[Size]:
        return join_sizes(self.static_inner_tiles, self.schema.operands[-1].values(self))

    @property
    def packed(self) -> Value:
        """Whichever of the source and the destination is in tiles."""
        raise NotImplementedError

    @property
    def unpacked(self) -> Value:
        raise NotImplementedError

    @property
    def outer_order(self) -> Sequence[int]:
        """For each outer dim of the packed tensor, the unpacked dim whose tiles it counts."""
        return self.outer_dims_perm or range(self.unpacked.shaped_type.rank)

    @property
    def allows_partial_tiles(self) -> bool:
        return True

    @property
    def outputs(self) -> Sequence[Value]:
        return [self.dest]

    @property
    def output_positions(self) -> Sequence[int]:
        return (1,)

    @property
    def iterators(self) -> tuple[str, ...]:
        return ("parallel",) * self.unpacked.shaped_type.rank

    def iteration_domain(self) -> Sequence[Extent]:
        """The dims of the result, without a pack's inner tiles."""
        return [Extent(self.dest, dim) for dim in range(self.unpacked.shaped_type.rank)]

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.dest, dim)

    def preconditions(self) -> Sequence[Formula] | None:
        """The packed tensor has just the tiles that cover the unpacked one."""
        tiles = dict(zip(self.inner_dims_pos, map(integer_of, self.mixed_tiles), strict=True))
        needed: list[Formula] = []
        for position, dim in enumerate(self.outer_order):
            tile = tiles.get(dim, 1)
            if tile is None or tile < 1:
                return None
            size = Formula.extent(self.unpacked, dim)
            covered = Formula.extent(self.packed, position) * tile
            spare = tile - 1 if self.allows_partial_tiles else 0
            needed += [covered - size, size + spare - covered]
        for position, inner in enumerate(self.mixed_tiles, len(self.outer_order)):
            needed += equal(Formula.extent(self.packed, position), Formula.of(inner))
        return undecided(needed)

    def verify_tiling(self) -> None:
        tiles, dims = self.static_inner_tiles, self.inner_dims_pos
        rank, order = self.unpacked.shaped_type.rank, self.outer_dims_perm
        if tiles.count(DYNAMIC) != len(self.schema.operands[-1].values(self)):
            raise Invalid("needs one operand for each dynamic tile size")
        if any(tile < 1 and tile != DYNAMIC for tile in tiles):
            raise Invalid("tile sizes must be positive")
        if len(set(dims) & set(range(rank))) != len(dims):
            raise Invalid(f"'inner_dims_pos' must be distinct dims below {rank}")
        if order and not (len(order) == rank and is_permutation(order)):
            raise Invalid(f"'outer_dims_perm' must be empty or a permutation of {rank} dims")
        if len(tiles) != len(dims):
            raise Invalid(f"has {len(tiles)} tile sizes for {len(dims)} tiled dims")

    def verify_signature(self) -> None:
        self.verify_tiling()
        unpacked, packed = self.unpacked.shaped_type, self.packed.shaped_type
        tiles = self.static_inner_tiles
        wanted = packed_shape(unpacked.shape, self.inner_dims_pos, tiles, self.outer_dims_perm)
        if not shapes_agree(wanted, packed.shape) or packed.shape[unpacked.rank :] != tiles:
            raise Invalid(f"the packed type must be {packed.with_shape(wanted)}, not {packed}")

    def verify_structure(self) -> None:
        if 0 in map(integer_of, self.mixed_tiles):
            raise Invalid("tile sizes must be positive")

    def _splat_result(self) -> DenseElementsAttr | None:
        source, type_ = constant_of(self.source), self.result.shaped_type
        if isinstance(source, DenseElementsAttr) and source.is_splat and type_.is_static:
            is_alike = source.type.element is type_.element and type_.element_count
            return DenseElementsAttr(type_, source.digits) if is_alike else None
        return None


class PackOp(RelayoutOp):
    name = "linalg.pack"
    padding_value = OptionalOperand()
    inner_tiles = Operands(INDEX)
    format = (
        " {source}{padding_value? padding_value({padding_value} : {type(padding_value)})}" + _TILING
    )
    result_hint = "pack"

    @property
    def packed(self) -> Value:
        return self.dest

    @property
    def unpacked(self) -> Value:
        return self.source

    @property
    def allows_partial_tiles(self) -> bool:
        return self.padding_value is not None

    def verify_signature(self) -> None:
        super().verify_signature()
        padding, element = self.padding_value, self.source.shaped_type.element
        if padding is not None and padding.type is not element:
            raise Invalid(f"'padding_value' must have type {element}, not {padding.type}")

    def verify_structure(self) -> None:
        super().verify_structure()
        if self.padding_value is not None:
            return
        for dim, tile in zip(self.inner_dims_pos, self.mixed_tiles, strict=True):
            size = self.source.shaped_type.shape[dim]
            # Where the tile size is unknown, the number of tiles must divide the size too.
            divisor = integer_of(tile) or self.dest.shaped_type.shape[self.outer_order.index(dim)]
            if DYNAMIC not in (size, divisor) and divisor and size % divisor:
                raise Invalid(f"needs a 'padding_value', since dim {dim} is not whole tiles")

    def fold(self) -> Folded:
        splat, padding = self._splat_result(), self.padding_value
        if splat is None or (padding is not None and splat.scalars() != [constant_of(padding)]):
            return None
        return [splat]


class UnPackOp(RelayoutOp):
    name = "linalg.unpack"
    inner_tiles = Operands(INDEX)
    format = " {source}" + _TILING
    result_hint = "unpack"

    @property
    def packed(self) -> Value:
        return self.source

    @property
    def unpacked(self) -> Value:
        return self.dest

    def fold(self) -> Folded:
        splat = self._splat_result()
        return None if splat is None else [splat]

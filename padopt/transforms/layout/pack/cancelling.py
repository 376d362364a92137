"""Keeps tensors in tiles from one packed op to the next.

    %y = linalg.unpack %y_packed inner_tiles = [4, 4]
    %z = linalg.generic ins(%y) { relu }
    %z_packed = linalg.pack %z padding_value(%zero) inner_tiles = [4, 4]
    =>
    %z_packed = linalg.generic ins(%y_packed) { in bounds ? relu : %zero }

An unpack and a pack with the same layout and tiles cancel if they change no element that matters.
The pack sets the padding, so along each dim with a partial tile the padding must be unread, or be
known to hold the padding value already. Zero weights do not prove that for floats, since `inf * 0`
is NaN. An elementwise op between the two is packed too, and then it can always set the padding.
A reshape between them is applied to the tiles, where `reshapes` finds that legal.
"""

from collections.abc import Callable, Collection, Mapping
from itertools import islice

from padopt.analysis.bounds import Bounds
from padopt.analysis.padding_contents import Contents, Demand, PaddedIterations, scalar_of
from padopt.dialects.linalg import FillOp, GenericOp, LinalgOp
from padopt.dialects.linalg.relayout import PackOp, UnPackOp
from padopt.dialects.tensor import DimOp, EmptyOp, ExtractSliceOp
from padopt.ir import Extent, Operation, Size, Value, constant_of
from padopt.ir.dominance import is_available
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.cleanup.canonical.pads import is_same_scalar
from padopt.transforms.layout.pack import building, folds, planning, reshapes
from padopt.transforms.layout.pack.layout import Layout, tiles_by_dim
from padopt.transforms.layout.pack.planning import Options, Plan
from padopt.transforms.layout.pack.reshapes import Crossing, Reshape
from padopt.transforms.utils import slicing

MAX_ELEMENTWISE_OPS = 24
"""The longest chain between an unpack and a pack that is looked through."""
MAX_RESHAPES = 4
"""The most reshapes in a row that are looked through."""

_OTHER_TILES = "the tiles or their order before it differ from those after it"


def _uniform(dims: Collection[int], value: Value | None) -> Contents:
    """The contents of padding that holds one value along these dims of the unpacked tensor."""
    return Contents() if value is None else Contents.tabulate(dims, lambda _: scalar_of(value))


class Canceller:
    """Packs ops in program order, and remembers what the padding of their results holds."""

    def __init__(self, rewriter: Rewriter, selected: Callable[[Operation], bool]) -> None:
        self._rewriter, self._selected = rewriter, selected
        self._contents: dict[UnPackOp, Contents] = {}
        self._maskable: set[Operation] = set()
        """The elementwise ops that were packed here."""
        self.cancelled = 0
        """How many packs have cancelled against an unpack so far."""
        self.obstacles: dict[Reshape, str] = {}
        """The reshapes that keep a pack from an unpack, each with the reason."""

    def pack(self, plan: Plan) -> GenericOp:
        """Apply a plan, and remove each new pack that is not needed. Returns the packed op."""
        packed = building.apply(plan, self._rewriter)
        body, held = packed.op.region.block, {}
        for n, pack in packed.packs.items():
            grown = plan.dims_along(plan.grown, n)
            is_overwritten = plan.maps[n].is_permutation and not body.arguments[n].users
            if n in packed.unpacks and is_overwritten:
                self._replace(pack, pack.dest)
            else:
                held[n] = self._simplify(pack, grown, grown - plan.dims_along(plan.unread, n))
        for n, unpack in packed.unpacks.items():
            self._contents[unpack] = _result_contents(plan, packed.op, n, held)
            self._skip_overwritten_destinations(unpack)
            self.fold_slices(unpack)
        return packed.op

    def simplify(self, pack: PackOp) -> bool:
        """Fold or cancel a pack all of whose padding may be read. Returns whether that happened."""
        bounds, source = self._rewriter.analyses.get(Bounds), pack.source
        grown = frozenset(
            dim
            for dim, tile in tiles_by_dim(pack).items()
            if pack.allows_partial_tiles and not bounds.is_multiple(Extent(source, dim), tile)
        )
        self._simplify(pack, grown, grown)
        return pack.parent is None or pack.source is not source

    def fold_slices(self, unpack: UnPackOp) -> bool:
        """Fold a slice into an unpack that has no other use. Returns whether that happened."""
        users = [user for user in unpack.result.users if not isinstance(user, DimOp)]
        part = users[0] if len(users) == 1 else None
        if not isinstance(part, ExtractSliceOp) or not self._selected(part):
            return False
        self._measure_the_destination(unpack)
        return folds.fold_slice_into_unpack(part, self._rewriter)

    def _simplify(self, pack: PackOp, grown: frozenset[int], read: frozenset[int]) -> Contents:
        """Remove or improve a pack, whose padding matters along the `read` ones of `grown` dims.

        Returns what the padding holds afterwards.
        """
        source, padding = pack.source.op, pack.padding_value
        if source is not None and not self._selected(source):
            return _uniform(grown, padding)
        if isinstance(source, EmptyOp) and not read:
            self._replace(pack, pack.dest)
            return Contents()
        if isinstance(source, FillOp) and (not read or is_same_scalar(source.inputs[0], padding)):
            fill = self._rewriter.before(pack).insert(
                source.with_operands(source.inputs, [pack.dest])
            )
            self._replace(pack, fill.result)
            is_converted = fill.inputs[0].type is not fill.result.tensor_type.element
            if not is_converted:
                return _uniform(grown, fill.inputs[0])
            return Contents()
        if isinstance(source, Reshape) and (crossing := self._plan_crossing(pack)):
            moved, dims = reshapes.apply(crossing, pack, self._rewriter), crossing.dims
            partial = (
                frozenset(dims[d] for d in each - crossing.divided) for each in (grown, read)
            )
            return self._simplify(moved, *partial).renamed({new: old for old, new in dims.items()})
        if isinstance(source, LinalgOp) and (not read or _can_be_used_in(padding, source)):
            self._pack_elementwise(source, pack)
        if (contents := self._cancel(pack, read)) is not None:
            return contents
        if folds.fold_pad_into_pack(pack, self._rewriter):
            return _uniform(grown, padding)
        folds.fold_transpose_into_pack(pack, self._rewriter)
        return _uniform(grown, padding)

    def _cancel(self, pack: PackOp, read: frozenset[int]) -> Contents | None:
        unpack, padding = pack.source.op, pack.padding_value
        if not isinstance(unpack, UnPackOp) or Layout.of(unpack) != Layout.of(pack):
            return None
        same_elements = unpack.source.tensor_type.element is pack.dest.tensor_type.element
        if tiles_by_dim(unpack) != tiles_by_dim(pack) or not same_elements:
            return None
        contents = self._contents.get(unpack, Contents())
        if read and not (padding and Demand(read, padding, is_exact=True).is_met(contents, read)):
            producer = unpack.source.owner
            # Another user of the tiles may count on what their padding holds now.
            if producer not in self._maskable or len(unpack.source.users) > 1:
                return None
            if padding is None or not _can_be_used_in(padding, producer):
                return None
            _set_padding(unpack, read, padding, self._rewriter)
            contents = self._contents[unpack] = _uniform(read, padding)
        self._measure_the_destination(unpack)
        builder = self._rewriter.before(pack)
        self._replace(pack, slicing.cast_to(builder, unpack.source, pack.result.tensor_type))
        self.cancelled += 1
        return contents

    def _plan_crossing(self, pack: PackOp) -> Crossing | None:
        """How to move a pack above the reshape that feeds it, if that brings it to an unpack."""
        crossings, origin, tiles = self._trace(pack.source, tiles_by_dim(pack))
        layout = Layout.of(pack)
        for crossing in crossings:
            if (earlier := crossing.layout_before(layout)) is None:
                self._note(crossing.op, "the packed layout reorders the dims that it splits")
                return None
            layout = earlier
        if not crossings:
            return None
        if isinstance(origin, LinalgOp):
            is_saved = self._plan_elementwise(origin, tiles, MAX_ELEMENTWISE_OPS, {}) is not None
            return crossings[0] if is_saved else None
        if not isinstance(origin, UnPackOp):
            return None
        if (tiles_by_dim(origin), Layout.of(origin)) != (tiles, layout):
            self._note(crossings[0].op, _OTHER_TILES)
            return None
        return crossings[0]

    def _trace(
        self, tensor: Value, tiles: dict[int, Size]
    ) -> tuple[list[Crossing], Operation | None, dict[int, Size]]:
        """The reshapes that a tensor's tiles can cross, the op before those, and its tiles."""
        crossings: list[Crossing] = []
        while isinstance(op := tensor.op, Reshape) and self._selected(op):
            crossing = reshapes.plan(op, tiles, self._rewriter.analyses.get(Bounds))
            if isinstance(crossing, str):
                self._note(op, crossing)
                break
            if len(crossings) == MAX_RESHAPES:
                self._note(op, f"it is followed by {MAX_RESHAPES} more reshapes")
                break
            crossings.append(crossing)
            tensor, tiles = op.src, {crossing.dims[dim]: tile for dim, tile in tiles.items()}
        return crossings, op, tiles

    def _note(self, reshape: Reshape, reason: str) -> None:
        if _follows_an_unpack(reshape):
            self.obstacles.setdefault(reshape, reason)

    def _pack_elementwise(self, op: LinalgOp, pack: PackOp) -> None:
        """Pack the op that feeds a pack in that pack's layout, if it is fed by unpacks itself."""
        plan = self._plan_elementwise(op, tiles_by_dim(pack), MAX_ELEMENTWISE_OPS, {})
        if plan is not None:
            layouts = [*plan.layouts[:-1], Layout.of(pack)]
            self._maskable.add(self.pack(plan._replace(layouts=layouts)))

    def _plan_elementwise(
        self, op: LinalgOp, tiles: dict[int, Size], depth: int, seen: dict[object, Plan | None]
    ) -> Plan | None:
        """A plan to pack an elementwise op whose result has these tiles, if that saves packs."""
        if not (depth and self._selected(op) and len(op.results) == 1):
            return None
        if not op.maps[-1].is_permutation:
            return None
        if (key := (op, frozenset(tiles.items()))) in seen:
            return seen[key]
        seen[key] = None
        by_loop = {op.maps[-1].results[dim].value: tile for dim, tile in tiles.items()}
        layouts, saved, added = {}, 0, 0
        for n, (operand, map_) in enumerate(zip(op.operands, op.maps, strict=True)):
            loops = map_.dim_positions()
            wanted = {loops.index(loop): tile for loop, tile in by_loop.items() if loop in loops}
            if len(wanted) < len(by_loop) or not op.argument_of(n).users:
                continue  # A broadcast operand is small, and an unread one needs no pack.
            crossings, producer, wanted = self._trace(operand, wanted)
            layout = None
            if isinstance(producer, UnPackOp) and tiles_by_dim(producer) == wanted:
                layout = Layout.of(producer)
            for crossing in reversed(crossings):
                layout = layout and crossing.layout_after(layout)
            if layout is not None:
                layouts[n], saved = layout, saved + 1
            elif isinstance(producer, UnPackOp) and crossings:
                self._note(crossings[0].op, _OTHER_TILES)
                added += 1
            elif isinstance(producer, LinalgOp):
                is_packable = self._plan_elementwise(producer, wanted, depth - 1, seen) is not None
                saved, added = saved + is_packable, added + (not is_packable)
            else:
                added += 1
        if saved < max(added, 1):
            return None
        plan = planning.plan(op, Options(by_loop, layouts=layouts), self._rewriter.analyses)
        if isinstance(plan, Plan) and plan.masking == "none" and plan.unread == plan.grown:
            seen[key] = plan
        return seen[key]

    def _skip_overwritten_destinations(self, unpack: UnPackOp) -> None:
        """Have an unpack write past the fill or the unpack that made its destination."""
        while isinstance(earlier := unpack.dest.op, FillOp | UnPackOp):
            self._rewriter.set_operand(unpack, 1, earlier.operands[1])
            self._measure_the_destination(earlier)
            self._rewriter.erase_dead(earlier.results)

    def _measure_the_destination(self, op: FillOp | UnPackOp) -> None:
        """Take sizes from the op's destination, so that they do not keep the op alive."""
        self._rewriter.replace_uses(op.result, op.operands[1], lambda user: isinstance(user, DimOp))

    def _replace(self, pack: PackOp, value: Value) -> None:
        operands = pack.operands
        self._rewriter.replace(pack, [value])
        self._rewriter.erase_dead(operands)


def _follows_an_unpack(reshape: Reshape) -> bool:
    """Whether an unpack feeds the reshape, through a few other reshapes and elementwise ops."""
    ops: list[Operation | None] = [reshape]
    for op in islice(ops, 2 * MAX_ELEMENTWISE_OPS):
        if isinstance(op, UnPackOp):
            return True
        if isinstance(op, Reshape) or (isinstance(op, LinalgOp) and op.maps[-1].is_permutation):
            ops += [operand.op for operand in op.operands if operand.op not in ops]
    return False


def _can_be_used_in(value: Value | None, op: Operation) -> bool:
    return value is not None and (constant_of(value) is not None or is_available(value, op))


def _result_contents(
    plan: Plan, packed: GenericOp, output: int, held: Mapping[int, Contents]
) -> Contents:
    """What a packed op leaves in an output's padding, given what its operands hold in theirs.

    The padding of a packed tensor lies along its inner dims, so those stand for the tiled ones.
    """

    def inner_dims(operand: int) -> dict[int, int]:
        outer, inner = plan.layouts[operand]
        return {dim: position for position, dim in enumerate(inner, len(outer))}

    inner_loops = [
        n for n, loop in enumerate(plan.tiles, len(plan.loop_order)) if loop in plan.grown
    ]
    iterations = PaddedIterations(packed, inner_loops, original_runs=False, finite_math=False)
    operands = [held.get(n, Contents()).renamed(inner_dims(n)) for n in range(len(plan.layouts))]
    contents = iterations.result(output - len(packed.inputs), operands)
    return contents.renamed({position: dim for dim, position in inner_dims(output).items()})


def _set_padding(unpack: UnPackOp, dims: frozenset[int], value: Value, rewriter: Rewriter) -> None:
    """Have the elementwise op that feeds an unpack yield `value` past the end of these dims."""
    op, layout, tiles = unpack.source.owner, Layout.of(unpack), tiles_by_dim(unpack)
    assert isinstance(op, GenericOp)
    loops = [subscript.value for subscript in op.maps[-1].results]
    end = op.region.block.terminator
    outside, inside = rewriter.before(op), rewriter.before(end, op)
    if not is_available(value, op):
        value = outside.clone(value.owner, {}).result
    result = end.operands[0]
    for dim in sorted(dims):
        outer, inner = layout.outer.index(dim), len(layout.outer) + layout.inner.index(dim)
        index = building.build_index(inside, loops[outer], loops[inner], tiles[dim])
        size = outside.materialize(outside.dim(unpack.dest, dim))
        is_real = inside.create("arith.cmpi", predicate="slt", lhs=index, rhs=size).result
        result = inside.value(
            "arith.select", condition=is_real, true_value=result, false_value=value
        )
        is_real.name = "in_bounds"
    rewriter.set_operands(end, [name_after(result, end.operands[0], "masked")])

"""The `--tile` pass."""

from collections import deque
from dataclasses import dataclass
from typing import Literal

from padopt.analysis.loop_roles import roles_of
from padopt.diagnostics import Diagnostic, Note
from padopt.dialects.linalg import LinalgOp
from padopt.ir import LoopLike, Operation, Tileable, Value
from padopt.passes import Context, Pass, UsageError, option
from padopt.passes.builtin._linalg_targets import Needs, RoleOptions, find_targets, is_named
from padopt.passes.builtin._target_options import TargetOptions
from padopt.rewrite.declined import Declined
from padopt.transforms import tiling
from padopt.transforms.tiling import schedule
from padopt.transforms.tiling.fusion import Fusion
from padopt.transforms.tiling.fusion.rules import is_view


@dataclass(frozen=True)
class Tile(TargetOptions, RoleOptions, Pass):
    """Tile linalg ops into loops, and fuse if asked.

    Give a size for each loop, sizes by role (m, n, k and batch), or auto. See docs/passes/tile.md.

    Group: Schedule
    Example: padopt docs/examples/dense.mlir --tile='m=6 n=16 k=8 fuse=true'
    """

    sizes: tuple[int | Literal["auto"], ...] = option(
        (),
        "One tile size for each loop of the op; 0 leaves a dim whole. auto chooses them all.",
        main=True,
    )
    interchange: tuple[int, ...] = option((), "The order of the loops, outermost first.")
    op: str | None = option(None, "Tile only ops of these names, as in linalg.matmul,linalg.conv*.")
    fuse: bool = option(False, "Compute producers and elementwise consumers on each tile.")
    parallel: bool = option(False, "Make the parallel loops one scf.forall.")
    peel: bool = option(False, "Split off the last, partial tile of each loop.")
    all: bool = option(False, "With auto, also tile elementwise ops, reductions and transposes.")

    def check(self) -> None:
        if not (self.sizes or self.by_role):
            raise UsageError("needs sizes, as in --tile=8,32,4 or --tile='m=8 n=32'")
        if self.by_role and "auto" in self.sizes:
            raise UsageError("auto chooses every size, so it cannot be given with roles")
        if self.by_role and (self.sizes or self.interchange):
            other = "sizes" if self.sizes else "interchange"
            raise UsageError(f"'{other}' counts an op's loops, so it cannot be given with roles")
        if "auto" in self.sizes and (len(self.sizes) > 1 or self.interchange):
            raise UsageError(
                "auto chooses every size and the order, so it cannot be given with any"
            )
        if self.all and "auto" not in self.sizes:
            raise UsageError("'all' is used only with --tile=auto")
        self.check_target(is_used="auto" in self.sizes)
        if self.interchange and sorted(self.interchange) != list(range(len(self.sizes))):
            raise UsageError(f"'interchange' must name each of 0 to {len(self.sizes) - 1} once")

    def run(self, root: Operation, context: Context) -> None:
        if self.all:
            self._tile_all(root, context)
            return
        for op in self._targets(root, context):
            # An op that is gone was fused into the loops of an earlier target.
            if root.contains(op):
                self._tile(op, context)

    def _tile_all(self, root: Operation, context: Context) -> None:
        """Tile every structured op, and then the tiles that fusion left larger than the model's."""
        ops: list[LinalgOp] = find_targets(root, context, "--tile", self.op, {})
        pending = deque(sorted(ops, key=_fusion_order) if self.fuse else ops)
        while pending:
            if root.contains(op := pending.popleft()):
                made = [
                    each for each in self._tile(op, context) if is_named(each.name, self.op or ())
                ]
                pending.extendleft(sorted(made, key=_fusion_order)[::-1])

    def _tile(self, op: Tileable, context: Context) -> list[LinalgOp]:
        """Returns the tiles that may need tiling again: those of fused ops, and copies."""
        choice = None
        # Threads are not nested: a tile that is tiled again stays on its thread.
        parallel = self.parallel and not (self.all and _is_in_forall(op))
        if "auto" in self.sizes:
            choice = self.choose(
                op, context, fuse=self.fuse, parallel=parallel, in_network=self.all
            )
        if choice and choice.transposed_operand:
            from padopt.transforms.cleanup.simplify_linalg import transposed_factors

            assert isinstance(op, LinalgOp)
            turn = transposed_factors.Plan(op, *choice.transposed_operand)
            return [transposed_factors.apply(turn, context.rewriter)]
        levels = choice.levels if choice else self._levels(op)
        peel = self.peel or bool(choice and choice.peel)
        wanted = schedule.Schedule(levels, self.fuse, parallel, peel, recompute=choice is None)
        plan = schedule.plan(op, wanted, context.rewriter.analyses)
        if isinstance(plan, Declined):
            context.declined(op, plan)
            return []
        if not plan.bands:
            return []
        sizes = ", then ".join("x".join(map(str, level.sizes)) for level in levels)
        context.applied(op, "tiled", f"tiled {op.name} by {sizes}")
        if parallel and plan.bands[0].options.loops == "for":
            message = "made no scf.forall: the tiles of each tiled dim depend on each other"
            context.remark(op, "not-parallel", message)
        if choice is None:
            _explain(op, schedule.apply(plan, context.rewriter, context.selected), context)
            return []
        from padopt.transforms.tiling.sizes import NewTiles

        tiles, operands = NewTiles(), list(op.operands)
        apart = None if choice.whole_operand is None else _producer(operands[choice.whole_operand])
        watched = context.rewriter.with_listener(tiles)
        fusion = schedule.apply(
            plan,
            watched,
            lambda other: other is not apart and context.selected(other),
        )
        if choice.packed_columns:
            from padopt.transforms.tiling.sizes.packed_filters import read_packed

            position, width = choice.packed_columns
            read_packed(tiles.products(), position, operands[position], width, context.rewriter)
        if choice.vector_loop:
            from padopt.transforms.tiling.sizes.odd_widths import widen

            widen(tiles.products(), *choice.vector_loop, watched)
        if choice.stored_operand is not None:
            store = tiles.pad_blocks if choice.stores_blocks else tiles.pad_operand
            store(choice.stored_operand, watched)
        if self.all:
            tiles.own_destinations(context.rewriter)
        _explain(op, fusion, context)
        if choice.is_first_cut:
            return [*tiles.products(), *tiles.elementwise()]
        return tiles.elementwise() if fusion.fused or choice.vector_loop else []

    def _levels(self, op: Tileable) -> list[tiling.Options]:
        """The tile sizes and loop order for the op, outermost level first."""
        if self.by_role and (roles := roles_of(op)):
            sizes = roles.by_loop(self.by_role)
            return [tiling.Options([sizes.get(loop, 0) for loop in range(len(op.iterators))])]
        return [tiling.Options([size for size in self.sizes if size != "auto"], self.interchange)]

    def _needs(self) -> Needs[Tileable]:
        if "auto" in self.sizes:
            return {"the loops of a contraction or a convolution": lambda op: bool(roles_of(op))}
        count = len(self.sizes)
        by_count: Needs[Tileable] = {
            f"{count} loop{'s' * (count != 1)}": lambda op: len(op.iterators) == count
        }
        return self.role_needs() or by_count

    def _targets(self, root: Operation, context: Context) -> list[Tileable]:
        needs = self._needs()

        def fitting(holder: Operation) -> set[bool]:
            """For each op that meets the needs, whether it is structured."""
            ops = context.ops(holder, Tileable)
            return {isinstance(op, LinalgOp) for op in ops if all(m(op) for m in needs.values())}

        # A pad or a pack is not tiled along with structured ops that happen to have its rank.
        top = [root, *root.ancestors()][-1]
        takes_any = self.op is not None or (fitting(root) == {False} and True not in fitting(top))
        kind = Tileable if takes_any else LinalgOp
        targets = find_targets(root, context, "--tile", self.op, needs, kind)
        if self.fuse:
            # Reductions go first, since they take in elementwise ops and are never taken in.
            targets.sort(key=lambda op: (-_nesting(op), "reduction" not in op.iterators))
        return targets


def _fusion_order(op: Tileable) -> tuple[int, bool, bool]:
    """Contractions go first, then other reductions: they take in elementwise ops, and none is
    taken in itself."""
    return -_nesting(op), roles_of(op) is None, "reduction" not in op.iterators


def _producer(tensor: Value) -> Operation | None:
    """The op that computes the tensor, behind any reshapes and slices."""
    while (op := tensor.op) is not None and is_view(op):
        tensor = op.operands[0]
    return op


def _is_in_forall(op: Operation) -> bool:
    return any(isinstance(outer, LoopLike) and outer.is_parallel for outer in op.ancestors())


def _nesting(op: Operation) -> int:
    return sum(isinstance(outer, Tileable) for outer in op.ancestors())


def _explain(op: Tileable, fusion: Fusion, context: Context) -> None:
    """What stays unfused is only ever a remark: the op itself was tiled."""
    if not context.remarks:
        return
    for fused in fusion.fused:
        context.remark(fused, "fused", f"fused {fused.name} into the tiles of {op.name}")
    tiled = Note(f"while tiling this {op.name}", op.location)
    for other, reason in fusion.unfused.items():
        notes = reason.notes if other is op else (tiled, *reason.notes)
        context.emit(Diagnostic("remark", reason.code, reason.message, other.location, notes))

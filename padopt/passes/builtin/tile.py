"""The `--tile` pass."""

from dataclasses import dataclass

from padopt.ir import Operation
from padopt.passes import Context, Pass, UsageError, option
from padopt.passes.builtin._linalg_targets import find_targets
from padopt.rewrite.declined import Declined
from padopt.transforms import tiling


@dataclass(frozen=True)
class Tile(Pass):
    """Tile linalg ops into nests of scf.for loops."""

    sizes: tuple[int, ...] = option(
        (), "One tile size for each loop of the op; 0 leaves a dim whole.", main=True
    )
    interchange: tuple[int, ...] = option((), "The order of the loops, outermost first.")
    op: str | None = option(None, "Tile only ops of these names, as in linalg.matmul,linalg.conv*.")

    def check(self) -> None:
        if not self.sizes:
            raise UsageError("needs sizes, as in --tile=8,32,4")
        if self.interchange and sorted(self.interchange) != list(range(len(self.sizes))):
            raise UsageError(f"'interchange' must name each of 0 to {len(self.sizes) - 1} once")

    def run(self, root: Operation, context: Context) -> None:
        count, rewriter = len(self.sizes), context.rewriter
        options = tiling.Options(self.sizes, self.interchange)
        needs = {f"{count} loop{'s' * (count != 1)}": lambda op: len(op.iterators) == count}
        for op in find_targets(root, context, "--tile", self.op, needs):
            plan = tiling.plan(op, options, rewriter.analyses)
            if isinstance(plan, Declined):
                context.declined(op, plan)
            elif plan.sizes:
                sizes = "x".join(map(str, self.sizes))
                context.applied(op, "tiled", f"tiled {op.name} by {sizes}")
                tiling.apply(plan, rewriter)

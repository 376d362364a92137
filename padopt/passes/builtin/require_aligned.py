"""`--require-aligned`."""

from dataclasses import dataclass

from padopt.analysis.bounds import Bounds
from padopt.analysis.sizes import Sizes
from padopt.diagnostics import Diagnostic, Note
from padopt.dialects.linalg.structured import IndexedOp
from padopt.ir import Operation
from padopt.passes import Context
from padopt.passes.builtin._alignment import AlignmentOptions
from padopt.passes.builtin._unknown_ops import cannot_judge
from padopt.transforms.padding.function import align
from padopt.transforms.padding.function.remarks import describe_loops
from padopt.transforms.utils.iteration_space import static_size


@dataclass(frozen=True)
class RequireAligned(AlignmentOptions):
    """Fail at each matmul or convolution that is not aligned.

    An op passes only if it is proven to be aligned. One that cannot be judged gives status 4. The
    IR is not changed. See docs/passes/gates.md.

    Group: Gate in CI
    Example: padopt docs/examples/mlp.mlir --align=16 --require-aligned=16
    """

    def run(self, root: Operation, context: Context) -> None:
        wanted = self.multiples(root, context)
        hint = (Note("hint: run --align with the same options first"),)
        for op, loops in self._faults(root, wanted, context).items():
            faults = [_describe(op, loop, wanted[op][loop]) for loop in loops]
            if faults:
                message = f"{op.name} is not aligned: {'; '.join(faults)}"
                context.emit(Diagnostic("error", "not-aligned", message, op.location, hint))
        cannot_judge(self.unjudged(root, context), "--require-aligned", context)

    def _faults(
        self, root: Operation, wanted: align.Multiples, context: Context
    ) -> dict[IndexedOp, list[int]]:
        """The unaligned loops of each op, but for those that `max-work` excuses."""
        analyses = context.rewriter.analyses
        sizes, bounds = analyses.get(Sizes), analyses.get(Bounds)
        faults = {
            op: [
                loop
                for loop in align.unaligned_loops(op, multiples, sizes, bounds)
                if not self._is_too_costly(
                    static_size(op.iteration_domain()[loop]), multiples[loop]
                )
            ]
            for op, multiples in wanted.items()
        }
        if self.max_work and any(faults.values()):
            # A dim is also left alone for the sake of another one that would have to grow with it.
            excused = align.plan(root, wanted, analyses, self.max_work, False).too_costly
            return {op: [n for n in faults[op] if n not in excused.get(op, ())] for op in faults}
        return faults

    def _is_too_costly(self, size: int | None, multiple: int) -> bool:
        if not (size and self.max_work):
            return False
        return -(-size // multiple) * multiple > self.max_work * size


def _describe(op: IndexedOp, loop: int, multiple: int) -> str:
    verb = "is not proven to be" if op.static_loop_sizes[loop] < 0 else "is not"
    return f"{describe_loops(op, [loop])} {verb} a multiple of {multiple}"

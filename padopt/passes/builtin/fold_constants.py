"""`--fold-constants`."""

from dataclasses import dataclass

from padopt.ir import Operation, TensorType
from padopt.passes import Context, Pass, option
from padopt.rewrite.declined import Declined
from padopt.transforms.constants import DEFAULT_MAX_BYTES


@dataclass(frozen=True)
class FoldConstants(Pass):
    """Pad, pack and transpose weights at compile time.

    It also folds unpacks, reshapes, concats and copy nests of constants. It moves bytes, and does
    no arithmetic. See docs/passes/constants.md.

    Group: Pad
    Example: padopt docs/examples/model.mlir --align=4 --fold-constants
    """

    max_bytes: int = option(DEFAULT_MAX_BYTES, "The most that one new constant may take.")

    def run(self, root: Operation, context: Context) -> None:
        # `--help` loads every pass, and should not wait for NumPy.
        from padopt.transforms.constants.folding import fold_constants

        def report(op: Operation, outcome: TensorType | Declined) -> None:
            if isinstance(outcome, Declined):
                context.declined(op, outcome)
            else:
                context.applied(op, "folded", f"replaced {op.name} by a constant of type {outcome}")

        fold_constants(root, self.max_bytes, context.rewriter, context.selected, report)

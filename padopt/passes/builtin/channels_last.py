"""The `--channels-last` pass."""

from dataclasses import dataclass

from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.rewrite.declined import Declined


@dataclass(frozen=True)
class ChannelsLast(Pass):
    """Put channels last in convolutions and pools.

    The ops between them follow, so a network is transposed once at its entry. Float sums are
    reordered. See docs/passes/layouts.md.

    Group: Change layouts and buffers
    Example: padopt docs/examples/conv.mlir --channels-last
    """

    def run(self, root: Operation, context: Context) -> None:
        # `--help` loads every pass, and should not wait for the table of named ops.
        from padopt.transforms.layout.channels_last import move_channels_last

        def report(op: Operation, outcome: str | Declined) -> None:
            if isinstance(outcome, Declined):
                context.declined(op, outcome)
            else:
                context.applied(op, "channels-last", f"replaced {op.name} by {outcome}")

        ops = context.ops(root, Operation)
        for op in move_channels_last(ops, context.rewriter, report):
            message = f"{op.name} needs the old layout, so its operand is transposed back"
            context.remark(op, "transposed-back", message)

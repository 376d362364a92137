"""`--erase-schedule`."""

from dataclasses import dataclass

from padopt.dialects.builtin import ModuleOp
from padopt.dialects.transform.control import HOLDS_SEQUENCES
from padopt.dialects.transform.handles import outermost_script_ops
from padopt.ir import Operation
from padopt.passes import Context, Pass


@dataclass(frozen=True)
class EraseSchedule(Pass):
    """Remove transform scripts.

    The modules that held nothing else go too. See docs/scripts.md.

    Group: Run scripts
    Example: padopt docs/examples/scripted.mlir --transform-interpreter --erase-schedule
    """

    def run(self, root: Operation, context: Context) -> None:
        for op in reversed(list(outermost_script_ops(root))):
            if not op.is_used:
                context.applied(op, "erased-script", f"erased {op.name}")
                op.erase()
        for op in reversed(list(root.walk())):
            was_marked = op.attributes.pop(HOLDS_SEQUENCES, None) is not None
            if was_marked and isinstance(op, ModuleOp) and op is not root and not op.body.block.ops:
                op.erase()

"""`--strip-debuginfo`."""

from dataclasses import dataclass

from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.syntax.preserving.stripping import strip_locations


@dataclass(frozen=True)
class StripDebuginfo(Pass):
    """Make every location unknown.

    See docs/passes/cleanup.md.

    Group: Clean up
    Example: padopt docs/examples/calls.mlir --strip-debuginfo --keep-names
    """

    def run(self, root: Operation, context: Context) -> None:
        ops = list(context.ops(root, Operation))
        strip_locations(ops, [root, *root.ancestors()][-1])
        context.applied(root, "stripped", f"ops whose location is now unknown: {len(ops)}")

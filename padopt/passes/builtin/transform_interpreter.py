"""`--transform-interpreter`."""

from dataclasses import dataclass

from padopt.diagnostics import InputError
from padopt.ir import Operation, StringAttr
from padopt.passes import Context, Pass, UsageError, option
from padopt.passes.lookup import create_pass
from padopt.script.control import run_entry
from padopt.script.failures import Silenceable, definite
from padopt.script.left_to_mlir_opt import how_to_split, whose_job
from padopt.script.program import MAIN, Program
from padopt.script.state import State


@dataclass(frozen=True)
class TransformInterpreter(Pass):
    """Run a transform script.

    The script is in the file, or in a preloaded library. See docs/scripts.md.

    Group: Run scripts
    Example: padopt docs/examples/scripted.mlir --transform-interpreter
    """

    entry_point: str = option(MAIN, "The named sequence to run.", main=True)
    debug_payload_root_tag: str | None = option(
        None, "Start at the op whose transform.target_tag is this, not at the module."
    )

    def run(self, root: Operation, context: Context) -> None:
        program = Program(root, context.libraries, self.entry_point, context)

        def run_pass(op: Operation, target: Operation, name: str, options: str) -> None:
            try:
                created = create_pass(name, options)
            except UsageError as fault:
                message = f"cannot run the pass: {fault}{whose_job(name)}"
                hints = how_to_split(op) if whose_job(name) else ()
                raise definite(op, "bad-pass", message, *hints) from None
            if created.name in (self.name, "erase-schedule"):
                raise definite(op, "bad-pass", f"a running script cannot use '{created.name}'")
            context.run_pass(target, name, options)

        state = State(root, context, program.callees, run_pass)
        try:
            run_entry(program.entry, [self._payload_root(root)], state)
        except Silenceable as failure:
            raise InputError(*failure.diagnostics) from None

    def _payload_root(self, root: Operation) -> Operation:
        if self.debug_payload_root_tag is None:
            return root
        tag = StringAttr(self.debug_payload_root_tag)
        tagged = [op for op in root.walk() if op.attributes.get("transform.target_tag") is tag]
        if len(tagged) != 1:
            message = f"expected one op with transform.target_tag = {tag}, found {len(tagged)}"
            raise definite(root, "no-payload-root", message)
        return tagged[0]

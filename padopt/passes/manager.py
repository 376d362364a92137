"""The pass manager: runs passes on one module, and verifies what each one leaves."""

from padopt.diagnostics import InputError, Note
from padopt.ir import Operation, verify
from padopt.passes import builtin
from padopt.passes.base import Pass
from padopt.passes.context import Context
from padopt.passes.lookup import create_pass
from padopt.passes.pipeline import AnchoredPass


class BrokenIRError(InputError):
    """padopt itself made IR that is not valid."""


class PassManager:
    """Owns the context, in which passes find the one rewriter and its cached analyses."""

    def __init__(
        self, *, remarks: bool = False, strict: bool = False, lines: range | None = None
    ) -> None:
        self.context = Context(
            remarks=remarks, strict=strict, lines=lines, run_nested=self._run_nested
        )
        self._unverified: list[Pass] = []
        self._has_verified = False

    def run(self, anchored: AnchoredPass, root: Operation, *, verifies: bool = True) -> None:
        """Run a pass and verify the result. Raises InputError; see also `context.failed`."""
        pass_, context = anchored.pass_, self.context
        changes = context.rewriter.analyses.changes
        self._run_on(pass_, root, self._targets(anchored, root))
        context.end_pass(pass_.name)
        if context.failed:
            return
        is_quiet = changes == context.rewriter.analyses.changes
        is_untouched = is_quiet and pass_._announces_every_change
        if is_untouched and self._has_verified and not self._unverified:
            return
        self._unverified.append(pass_)
        if verifies:
            self._verify(root)
        self._generalize_edited_ops(root)

    def _verify(self, root: Operation) -> None:
        suspects, self._unverified = self._unverified, []
        self._has_verified = True
        try:
            verify(root)
        except InputError as fault:
            blame = Note(f"the IR was valid before the pass '{suspects[0].name}' ran")
            errors = [found._replace(notes=(*found.notes, blame)) for found in fault.diagnostics]
            is_ours = all(map(_is_builtin, suspects))
            raise (BrokenIRError if is_ours else InputError)(*errors) from None

    def _generalize_edited_ops(self, root: Operation) -> None:
        """Replace each named op whose body the pass changed, since the name no longer fits."""
        rewriter = self.context.rewriter
        for op in root.walk():
            if op.has_implied_body and op.parent and (equal := op.faithful_form()) is not None:
                rewriter.replace(op, rewriter.before(op).insert(equal).results)

    def _run_nested(self, root: Operation, name: str, options: str) -> None:
        """Run `--name=options` on `root`, as part of the current pass. Raises UsageError."""
        self._run_on(create_pass(name, options), [root, *root.ancestors()][-1], [root])

    def _run_on(self, pass_: Pass, module: Operation, targets: list[Operation]) -> None:
        from padopt.rewrite.capture_barriers import capture_barriers

        # Barriers are added and removed without the rewriter, and a plugin may bypass it too, so
        # cached analyses can be stale.
        self.context.rewriter.analyses.clear()
        with capture_barriers(module, present=_is_builtin(pass_)):
            for target in targets:
                pass_.run(target, self.context)
        self.context.rewriter.analyses.clear()

    def _targets(self, anchored: AnchoredPass, root: Operation) -> list[Operation]:
        """The ops on which to run a pass, found by following its anchors down from the root."""
        anchors = anchored.anchors
        if anchors[:1] in [(root.name,), ("any",)]:
            anchors = anchors[1:]
        targets = [root]
        for anchor in anchors:
            children = [
                op
                for target in targets
                for region in target.regions
                for block in region.blocks
                for op in block.ops
            ]
            matches = [
                op for op in children if op.name == anchor or (anchor == "any" and op.regions)
            ]
            if children and not matches:
                name = anchored.pass_.name
                message = f"'{name}' did not run: no {anchor} is directly inside this op"
                self.context.warn(targets[0], "unmatched-anchor", message)
            # If every child matches, run once on the parent, so that an option that matches nothing
            # is reported once.
            if len(anchors) == 1 and matches == children:
                break
            targets = matches
        return targets


def _is_builtin(pass_: Pass) -> bool:
    return type(pass_).__module__.startswith(builtin.__name__)

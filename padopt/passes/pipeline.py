"""Lists of passes: reading mlir-opt's pipeline syntax, and running one step of it."""

import re
from typing import NamedTuple

from padopt.diagnostics import InputError, Note
from padopt.ir import Operation, verify
from padopt.passes import builtin
from padopt.passes.base import Pass
from padopt.passes.context import Context
from padopt.passes.lookup import create_pass
from padopt.passes.usage import UsageError

_OPTIONS = r"""(?:[^'"{}]|'[^']*'|"[^"]*"|\{[^{}]*\})*+"""
_ELEMENT = rf"\s*(?P<name>[\w.$-]+)\s*(?:(?P<opens>\()|\{{(?P<options>{_OPTIONS})\}})?\s*"


class Step(NamedTuple):
    pass_: Pass
    anchors: tuple[str, ...] = ()
    """The names of the ops that lead down to those on which the pass runs."""


class BrokenIRError(InputError):
    """padopt itself made IR that is not valid."""


def parse_pipeline(text: str) -> list[Step]:
    """Reads `builtin.module(func.func(a{key=value},b))`, or just `a,b`. Raises UsageError."""
    steps: list[Step] = []
    anchors: list[str] = []
    rest = text.strip()

    def expected(what: str) -> UsageError:
        place = f"at '{rest}'" if rest else "at the end"
        return UsageError(f"expected {what} {place} in the pipeline '{text}'")

    while rest:
        element = re.match(_ELEMENT, rest)
        if element is None:
            raise expected("a pass")
        rest = rest[element.end() :]
        if element["opens"]:
            anchors.append(element["name"])
            if not rest.startswith(")"):
                continue
        else:
            pass_ = create_pass(element["name"], element["options"] or "")
            steps.append(Step(pass_, tuple(anchors)))
        while anchors and rest.startswith(")"):
            anchors.pop()
            rest = rest[1:].lstrip()
        if rest and not rest.startswith(","):
            raise expected("',' or ')'" if anchors else "','")
        rest = rest[1:]
    if anchors:
        raise expected("')'")
    return steps


def run_step(step: Step, root: Operation, context: Context) -> None:
    """Run a pass and verify what it leaves. Raises InputError; see also `context.failed`."""
    from padopt.rewrite.sealing import sealed

    with sealed(root):
        for target in _targets(step, root, context):
            step.pass_.run(target, context)
    if context.failed:
        return
    try:
        verify(root)
    except InputError as fault:
        blame = Note(f"the IR was valid before the pass '{step.pass_.name}' ran")
        errors = [found._replace(notes=(*found.notes, blame)) for found in fault.diagnostics]
        is_ours = type(step.pass_).__module__.startswith(builtin.__name__)
        raise (BrokenIRError if is_ours else InputError)(*errors) from None


def _targets(step: Step, root: Operation, context: Context) -> list[Operation]:
    anchors = step.anchors[1:] if step.anchors[:1] in [(root.name,), ("any",)] else step.anchors
    targets = [root]
    for anchor in anchors:
        children = [
            op
            for target in targets
            for region in target.regions
            for block in region.blocks
            for op in block.ops
        ]
        matches = [op for op in children if op.name == anchor or (anchor == "any" and op.regions)]
        if children and not matches:
            message = f"'{step.pass_.name}' did not run: no {anchor} is directly inside this op"
            context.warn(targets[0], "unmatched-anchor", message)
        # One run on all of them lets a pass say once that an option matched nothing.
        if len(anchors) == 1 and matches == children:
            break
        targets = matches
    return targets

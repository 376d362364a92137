"""Reads mlir-opt's pipeline syntax into a list of passes."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from padopt.passes.base import Pass
from padopt.passes.lookup import create_pass
from padopt.passes.usage import UsageError

_OPTIONS = r"""(?>[^'"{}]|'[^']*'|"[^"]*"|\{[^{}]*\})*+"""
_ELEMENT = rf"\s*(?P<name>[\w.$-]+)\s*(?:(?P<opens>\()|\{{(?P<options>{_OPTIONS})\}})?\s*"


class AnchoredPass(NamedTuple):
    """A pass, with the place in the module where it runs."""

    pass_: Pass
    anchors: tuple[str, ...] = ()
    """The op names that the pass is nested in, outermost first, such as `builtin.module`,
    `func.func`."""


def joined(pipeline: Iterable[AnchoredPass]) -> list[AnchoredPass]:
    """The pipeline with one pass for each run of flags that work together. Raises UsageError."""
    passes: list[AnchoredPass] = []
    for pass_, anchors in pipeline:
        if (
            passes
            and passes[-1].anchors == anchors
            and (both := passes[-1].pass_._joined_with(pass_))
        ):
            passes[-1] = AnchoredPass(both, anchors)
        else:
            passes.append(AnchoredPass(pass_, anchors))
    return passes


def parse_pipeline(text: str) -> list[AnchoredPass]:
    """Reads `builtin.module(func.func(a{key=value},b))`, or just `a,b`. Raises UsageError."""
    passes: list[AnchoredPass] = []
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
            passes.append(AnchoredPass(pass_, tuple(anchors)))
        while anchors and rest.startswith(")"):
            anchors.pop()
            rest = rest[1:].lstrip()
        if rest and not rest.startswith(","):
            raise expected("',' or ')'" if anchors else "','")
        rest = rest[1:]
    if anchors:
        raise expected("')'")
    return passes

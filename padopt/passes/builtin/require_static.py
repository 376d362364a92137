"""`--require-static`."""

import re
from dataclasses import dataclass

from padopt.analysis import iree
from padopt.diagnostics import Diagnostic, Note
from padopt.ir import DialectType, Operation
from padopt.passes import Context, Pass
from padopt.passes.builtin._unknown_ops import IgnoreOption, cannot_judge
from padopt.transforms.padding.function.dynamic_ops import dynamic_ops, is_dynamic

_OPEN_SHAPE = re.compile(r"(?:tensor|memref)\w*\s*<[^>]*[?*]|![\w.]*tensor\b(?!\s*<)")


@dataclass(frozen=True)
class RequireStatic(IgnoreOption, Pass):
    """Fail at each op that computes on a dynamic shape.

    The pads of arguments and the unpads of results pass. The IR is not changed. See
    docs/passes/gates.md.

    Group: Gate in CI
    Example: padopt docs/examples/model.mlir --bucket='8 otherwise=assert' --require-static
    """

    def run(self, root: Operation, context: Context) -> None:
        hint = (Note("hint: run --bucket with otherwise=assert first, once for each dynamic dim"),)
        faulty = self.unignored(list(filter(context.selected, dynamic_ops(root))))
        for op in faulty:
            type_ = next(value.type for value in (*op.results, *op.operands) if is_dynamic(value))
            message = f"{op.mlir_name} computes on a dynamic shape: {type_}"
            context.emit(
                Diagnostic(
                    "error", "not-static", message, op.location, hint if op is faulty[-1] else ()
                )
            )
        judged = set(faulty)
        hiding = [op for op in root.walk() if op not in judged and _may_hide_dynamic_shape(op)]
        cannot_judge(
            self.unignored(list(filter(context.selected, hiding))), "--require-static", context
        )


def _may_hide_dynamic_shape(op: Operation) -> bool:
    """Whether an unknown op spells a type with an open shape, which padopt cannot follow."""
    if not op.is_unknown or op.is_function or iree.is_boundary(op) or op.name.endswith(".return"):
        return False
    types = (str(t) for t in (*op.operand_types, *op.result_types) if isinstance(t, DialectType))
    return bool(_OPEN_SHAPE.search(" ".join([iree.spelling(op), *types])))

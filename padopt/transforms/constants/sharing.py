"""Keeps one copy of a large constant that stands in several places, such as in each bucket.

    scf.if %c { %a = arith.constant dense<"0x...">           %w = arith.constant dense<"0x...">
    } else {    %b = arith.constant dense<"0x...">     =>    scf.if %c { ... %w ... } else ...

Within a function, one constant at its start serves all. Across functions, and across the regions of
unknown ops, which must capture nothing new, the constants name one blob with `dense_resource`.
"""

from collections.abc import Callable

from padopt.dialects.arith import ConstantOp
from padopt.ir import DenseElementsAttr, Operation, Region, TensorType
from padopt.rewrite.rewriter import Rewriter
from padopt.syntax.preserving.blobs import Blobs

MIN_SHARED_BYTES = 512


def share_constants(
    root: Operation, rewriter: Rewriter, selected: Callable[[Operation], bool] = lambda op: True
) -> None:
    copies: dict[DenseElementsAttr, list[Operation]] = {}
    for op in root.walk():
        value = op.constant_value() if isinstance(op, ConstantOp) else None
        if not (isinstance(value, DenseElementsAttr) and isinstance(value.type, TensorType)):
            continue
        if len(value.digits) >= 2 * MIN_SHARED_BYTES and selected(op):
            copies.setdefault(value, []).append(op)
    blobs = Blobs(root)
    for value, ops in copies.items():
        scopes: dict[Region, list[Operation]] = {}
        for op in ops:
            scopes.setdefault(_scope_of(op), []).append(op)
        for scope, (first, *others) in scopes.items():
            if others and first is not scope.block.first:
                assert scope.block.first is not None
                rewriter.move(first, before=scope.block.first)
            for op in others:
                rewriter.replace(op, first.results)
        if len(scopes) > 1 and (resource := blobs.adopt(value)):
            for first, *_ in scopes.values():
                rewriter.update(first, value=resource)


def _scope_of(op: Operation) -> Region:
    """The outermost region from whose start a value can reach the op."""
    while (outer := op.parent_op) and outer.parent and not (outer.is_isolated or outer.is_unknown):
        op = outer
    assert op.parent is not None and op.parent.parent is not None
    return op.parent.parent

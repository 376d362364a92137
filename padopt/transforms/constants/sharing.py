"""Keeps one copy of a large constant that stands in several places, such as in each bucket.

    scf.if %c { %a = arith.constant dense<"0x...">           %w = arith.constant dense<"0x...">
    } else {    %b = arith.constant dense<"0x...">     =>    scf.if %c { ... %w ... } else ...

Within a function, one constant at its start serves all. Across functions, and across the regions of
unknown ops, which must capture nothing new, the constants name one blob with `dense_resource`.

The same elements in another shape, such as a weight broadcast to a batch of one, become a reshape
of that constant. It too names a blob then, since a reshape of inline elements folds to a copy.
"""

from collections.abc import Callable, Hashable

from padopt.dialects.arith import ConstantOp
from padopt.dialects.tensor import CollapseShapeOp, ExpandShapeOp
from padopt.ir import DenseElementsAttr, DenseResourceAttr, Operation, Region, TensorType, Value
from padopt.ir.elements import ELIDED, element_bytes
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter
from padopt.syntax.preserving.blobs import Blobs

MIN_SHARED_BYTES = 512


def share_constants(
    root: Operation, rewriter: Rewriter, selected: Callable[[Operation], bool] = lambda op: True
) -> None:
    copies: dict[Hashable, list[ConstantOp]] = {}
    for op in root.walk():
        if isinstance(op, ConstantOp) and (elements := _large_elements(op)) and selected(op):
            copies.setdefault(elements, []).append(op)
    blobs = Blobs(root)
    for ops in copies.values():
        value, shapes = ops[0].value, {op.result.type for op in ops}
        scopes: dict[Region, list[ConstantOp]] = {}
        for op in sorted(ops, key=lambda op: op.result.tensor_type.rank):
            scopes.setdefault(_scope_of(op), []).append(op)
        for scope, (first, *others) in scopes.items():
            if others and first is not scope.block.first:
                assert scope.block.first is not None
                rewriter.move(first, before=scope.block.first)
            for op in others:
                view = _reshaped(first.result, op.result.tensor_type, rewriter.before(op))
                rewriter.replace(op, [view])
        needs_blob = len(scopes) > 1 or len(shapes) > 1
        if needs_blob and isinstance(value, DenseElementsAttr) and (blob := blobs.adopt(value)):
            for first, *_ in scopes.values():
                rewriter.update(first, value=DenseResourceAttr(first.result.tensor_type, blob.key))


def _large_elements(op: ConstantOp) -> Hashable:
    """What constants that differ only in shape have in common; None for a small one."""
    type_, value = op.result.type, op.value
    if not (isinstance(type_, TensorType) and type_.is_static):
        return None
    # An encoding may tie the order of the elements to the shape.
    kind = type_.element if type_.encoding is None else type_
    if isinstance(value, DenseElementsAttr) and len(value.digits) >= 2 * MIN_SHARED_BYTES:
        return kind, type_.element_count, value.digits
    is_large = type_.element_count * (element_bytes(type_.element) or 0) >= MIN_SHARED_BYTES
    if isinstance(value, DenseResourceAttr) and is_large and value.key != ELIDED:
        return kind, type_.element_count, DenseResourceAttr, value.key
    return None


def _reshaped(tensor: Value, type_: TensorType, builder: Builder) -> Value:
    if tensor.type is not type_ and (rank := tensor.tensor_type.rank) > 1:
        tensor = builder.insert(CollapseShapeOp.build(tensor, [list(range(rank))])).result
    if tensor.type is not type_:
        groups = [list(range(type_.rank))]
        tensor = builder.insert(ExpandShapeOp.build(tensor, groups, type_.shape)).result
    return tensor


def _scope_of(op: Operation) -> Region:
    """The outermost region from whose start a value can reach the op."""
    while (outer := op.parent_op) and outer.parent and not (outer.is_isolated or outer.is_unknown):
        op = outer
    assert op.parent is not None and op.parent.parent is not None
    return op.parent.parent

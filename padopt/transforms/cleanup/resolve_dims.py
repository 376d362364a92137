"""Computes a `dim` from the operands of its tensor's producers, which may then become dead.

    %p = tensor.pad %t low[1] high[%h]
    %size = tensor.dim %p, %c0
    =>
    %dim = tensor.dim %t, %c0
    %size = affine.apply ()[s0, s1] -> (s0 + s1 + 1) ()[%dim, %h]

The dim must be a constant below the rank, and its size must be static or have a shape rule in the
tensor's producer. A pad with a negative amount has none.
"""

from collections.abc import Callable

from padopt.affine import AffineMap
from padopt.analysis.sizes import Sizes, shape_rule
from padopt.dialects.common.dims import DimLike
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import CastOp, EmptyOp, PadOp
from padopt.ir import (
    Extent,
    Formula,
    Operation,
    ShapedType,
    TensorType,
    Value,
    integer_of,
)
from padopt.ir.sizes import Atom
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.utils.pads import negative_amount

_MAX_FORMULA_SIZE = 64
"""A larger size is computed once, after its tensor, and not again for each later tensor."""


def resolve_dims(
    root: Operation,
    rewriter: Rewriter,
    selected: Callable[[Operation], bool] = lambda op: True,
    report: Callable[[DimLike, Declined | None], None] = lambda op, refusal: None,
) -> None:
    """Resolve the selected dims inside `root`.

    `report` is called with each dim before it is replaced, and with each dim of a known op's result
    that stays, together with the reason.
    """
    sizes = _ResolvedSizes(rewriter)
    resolved: list[Value] = []
    for op in root.walk():
        if not (isinstance(op, DimLike) and selected(op)):
            continue
        decision = plan(op)
        if isinstance(decision, Extent):
            report(op, None)
            builder = rewriter.before(op)
            size = builder.materialize(builder.compute(sizes.of(decision)))
            size.name = size.name or op.result.name
            rewriter.replace_uses(op.result, size)
            resolved += [op.result, size]
        elif op.source.op is not None and not op.source.op.is_unknown:
            report(op, decision)
    # Not before now, since the remembered formulas may name what dies.
    rewriter.erase_dead(resolved)


def plan(op: DimLike) -> Extent | Declined:
    source = op.source
    position = integer_of(op.index)
    if position is not None and (ranked := _before_rank_was_lost(source, position)):
        return ranked
    if (position := op.constant_index) is None:
        is_ranked = isinstance(source.type, ShapedType)
        why = f"{op.index} is no constant below the rank" if is_ranked else "the rank is unknown"
        return Declined("unknown-dim", f"cannot tell which dim is meant: {why}", source)
    extent = Extent(source, position)
    if Formula.of(extent).constant is not None or _rule_for(extent) is not None:
        return extent
    if isinstance(source.op, PadOp) and (refusal := negative_amount(source.op)):
        return refusal
    message = f"dim {position} of {source} does not follow from the operands of {source.owner.name}"
    return Declined("no-shape-rule", message, source)


def _before_rank_was_lost(tensor: Value, dim: int) -> Extent | None:
    """Return the same dim of the ranked source, if the tensor is an unranked cast of one."""
    if isinstance(tensor.type, TensorType) or not isinstance(cast := tensor.op, CastOp):
        return None
    type_ = cast.source.type
    has_dim = isinstance(type_, TensorType) and 0 <= dim < type_.rank
    return Extent(cast.source, dim) if has_dim else None


def _rule_for(extent: Atom) -> Formula | None:
    if not isinstance(extent, Extent):
        return None
    tensor, producer = extent.value, extent.value.owner
    if isinstance(producer, CastOp) and (had := _before_rank_was_lost(producer.source, extent.dim)):
        return Formula.of(had)
    if isinstance(producer, PadOp) and producer.has_negative_amount:
        return None
    if isinstance(producer, LinalgOp) and tensor.op is producer:
        # As in mlir-opt, the first operand that the loop indexes gives its size.
        position = producer.input_count + tensor.index
        index = producer.maps[position].results[extent.dim]
        if index.kind == "dim" and not isinstance(producer.operands[position].op, EmptyOp):
            return Formula.of(producer.loop_extents()[index.value])
    return shape_rule(extent)


class _ResolvedSizes(Sizes):
    """Traces sizes by mlir-opt's choice of rules, and computes a large formula in the IR."""

    def __init__(self, rewriter: Rewriter) -> None:
        super().__init__(_rule_for, _MAX_FORMULA_SIZE)
        self._rewriter = rewriter

    def _stand_in(self, atom: Atom, too_large: Formula) -> Formula:
        assert isinstance(atom, Extent)
        builder = self._rewriter.before(atom.value.owner)
        sizes = [builder.compute(a) if isinstance(a, Extent) else a for a in too_large.atoms]
        map_ = AffineMap(0, len(sizes), (too_large.expr,))
        inputs = list(map(builder.materialize, sizes))
        return Formula.of(builder.value("affine.apply", map=map_, inputs=inputs))

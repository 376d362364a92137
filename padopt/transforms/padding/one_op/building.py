"""Builds the pads, the padded op, and the slices of its results."""

from typing import NamedTuple

from padopt.affine import AffineMap, constant, dim
from padopt.dialects.tensor import EmptyOp, PadOp
from padopt.ir import (
    DYNAMIC,
    Extent,
    Formula,
    Operation,
    Size,
    Slice,
    Value,
)
from padopt.ir.sizes import Atom
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.padding.core import masks
from padopt.transforms.padding.core.tensors import materialize_padding
from padopt.transforms.padding.one_op.planning import Plan
from padopt.transforms.padding.one_op.shapes import PaddedDim
from padopt.transforms.utils.slicing import extract, fit_sizes, stated_sizes


class Padded(NamedTuple):
    op: Operation
    pads: list[Operation]
    """The pads that feed the op, whether they are new or not."""
    copies: list[Operation]


def apply(plan: Plan, rewriter: Rewriter) -> Padded:
    op, builder = plan.op, rewriter.before(plan.op)
    sizer = _Sizer(plan, builder)
    operands = list(op.operands)
    for n in plan.padded:
        enlarge = _grow if n in plan.grown else _pad
        operands[n] = plan.reused.get(n) or enlarge(plan, n, sizer, builder)
    result_sizes = [stated_sizes(builder, output) for output in op.outputs]

    grown = [n for n, loop in enumerate(plan.loops) if loop.grows]
    limits = {
        n: builder.materialize(builder.dim(*plan.loops[n].extent))
        for n in masks.masked_loops(plan.model.maps[-len(op.outputs) :], grown, plan.masking)
    }
    padded = plan.model.rebuild(operands, plan.masking, limits, rewriter)

    results = []
    for n, (result, sizes) in enumerate(zip(padded.results, result_sizes, strict=True)):
        name_after(result, op.results[n], "padded")
        results.append(_corner(result, sizes, builder))
    copies = []
    if plan.options.copy_back != "none":
        pairs = zip(results, op.outputs, strict=True)
        copies = [builder.insert(_copy(plan.options.copy_back, *pair)) for pair in pairs]
        results = [copy.result for copy in copies]
    unpadded = [op.operands[n] for n in (*plan.reused, *plan.grown)]
    rewriter.replace(op, results)
    rewriter.erase_dead(unpadded)
    return Padded(padded, [each.op for each in operands if isinstance(each.op, PadOp)], copies)


class _Sizer:
    """Computes sizes. Where the domain is padded, each loop's extent is asked for only once."""

    def __init__(self, plan: Plan, builder: Builder) -> None:
        self._builder = builder
        shared = plan.loops if plan.options.pads_domain else []
        self._extents: dict[Atom, Size | None] = {loop.extent: None for loop in shared}

    def _resolve(self, atom: Atom) -> Size:
        if not isinstance(atom, Extent):
            return atom
        if (size := self._extents.get(atom)) is None:
            size = self._builder.dim(*atom)
            if atom in self._extents:
                self._extents[atom] = size
        return size

    def compute(self, size: Formula, less: Extent | None = None, *, clamp: bool = False) -> Size:
        """Build `size - less`, at least 0 if `clamp`. As in mlir-opt, the map has only dims."""
        operands = [self._resolve(atom) for atom in size.atoms]
        expr = size.expr.replace((), [dim(n) for n in range(len(operands))]) - dim(len(operands))
        operands.append(self._builder.dim(*less) if less else 0)
        results = (expr, constant(0)) if clamp else (expr,)
        return self._builder.apply(AffineMap(len(operands), 0, results), operands, "affine.max")


def _pad(plan: Plan, position: int, sizer: _Sizer, builder: Builder) -> Value:
    operand, shape = plan.op.operands[position], plan.shapes[position]
    type_ = operand.tensor_type
    value = materialize_padding(plan.values[position], type_.element, builder)
    source = operand
    for n, target in enumerate(shape):
        if target and target.excess == "trim":
            source = _trimmed(Extent(source, n), target, sizer, builder)
    high: list[Size] = [0] * type_.rank
    sizes = list(type_.shape)
    for n, target in enumerate(shape):
        if target:
            is_clamped, size = target.excess == "keep", target.size.constant
            high[n] = sizer.compute(target.size, Extent(source, n), clamp=is_clamped)
            sizes[n] = DYNAMIC if size is None or is_clamped else size
            if type_.shape[n] != DYNAMIC and isinstance(added := high[n], int):
                sizes[n] = type_.shape[n] + added
    pad = PadOp.build(
        source,
        [0] * type_.rank,
        high,
        value,
        plan.options.is_nofold(position),
        type_.with_shape(sizes),
    )
    return name_after(builder.insert(pad).result, operand, "padded")


def _grow(plan: Plan, position: int, sizer: _Sizer, builder: Builder) -> Value:
    """A `tensor.empty` of the size that a pad of this one would have."""
    operand = plan.op.operands[position]
    sizes = []
    for n, target in enumerate(plan.shapes[position]):
        if target is None:
            sizes += fit_sizes(builder, [builder.dim(operand, n)], (operand.tensor_type.shape[n],))
        elif target.excess == "keep":
            sizes.append(builder.maximum(target.size, Extent(operand, n)))
        else:
            sizes.append(sizer.compute(target.size))
    empty = builder.insert(EmptyOp.build(sizes, operand.tensor_type.element))
    return name_after(empty.result, operand, "padded")


def _trimmed(extent: Extent, target: PaddedDim, sizer: _Sizer, builder: Builder) -> Value:
    """The operand without the elements, if there are any, that lie past the padded window."""
    source = extent.value
    actual = builder.materialize(builder.dim(*extent))
    needed = builder.materialize(sizer.compute(target.size))

    def trim(inside: Builder) -> list[Value]:
        sizes = stated_sizes(inside, source)
        sizes[extent.dim] = needed
        return [_corner(source, sizes, inside)]

    is_larger = builder.value("arith.cmpi", predicate="sgt", lhs=actual, rhs=needed)
    return name_after(
        builder.if_else(is_larger, trim, lambda _: [source]).result, source, "trimmed"
    )


def _corner(source: Value, sizes: list[Size], builder: Builder) -> Value:
    return extract(builder, source, Slice.from_origin(sizes)).result


def _copy(name: str, source: Value, destination: Value) -> Operation:
    if name == "linalg.copy":
        from padopt.dialects.linalg import CopyOp

        return CopyOp.build(source, destination)
    from padopt.dialects.bufferization import MaterializeInDestinationOp

    return MaterializeInDestinationOp([source, destination], [destination.type])

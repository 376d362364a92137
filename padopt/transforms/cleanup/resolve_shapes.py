"""Computes a function's sizes from its few independent dims, and says plainly what it reshapes.

    %n = arith.divsi (%rows_i64 * 24), (%rows_i64 * 12)
    %shape = tensor.from_elements %rows_i64, %n, %c12
    %heads = tensor.reshape %x(%shape) : (tensor<?x24xf32>, ...) -> tensor<?x2x12xf32>
    cf.assert (%rows == %mask_rows), "mismatched size"
    =>
    cf.assert (%rows == %mask_rows), "mismatched size"
    %heads = tensor.expand_shape %x [[0], [1, 2]] output_shape [%rows, 2, 12]

The facts that `analysis.shapes` has learnt are asserted once, before anything relies on them, so a
run that stopped at an assertion still stops. The assertions that they imply go. Arithmetic on sizes
is taken not to overflow.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from padopt.analysis.shapes import Guard, Poly, Shapes
from padopt.analysis.shapes.symbols import Derived
from padopt.analysis.tensor_ops import tensor_ops
from padopt.dialects.cf import AssertOp
from padopt.dialects.common.dims import DimLike
from padopt.dialects.common.reshapes import collapsed_shape
from padopt.dialects.func import CallOp
from padopt.dialects.tensor import CollapseShapeOp, ExpandShapeOp, ReshapeOp
from padopt.ir import (
    DYNAMIC,
    I64,
    INDEX,
    Extent,
    Formula,
    Operation,
    Size,
    TensorType,
    Value,
    integer_of,
)
from padopt.ir.dominance import may_capture
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.utils.slicing import cast_to

_MISMATCH = "the sizes of the arguments do not match"
_TAKE_SIZES = tuple(
    f"tensor.{name}"
    for name in (
        "empty",
        "expand_shape",
        "extract_slice",
        "generate",
        "insert_slice",
        "pad",
        "splat",
    )
)

_Groups = list[tuple[list[int], list[int]]]
"""Groups of dims of a reshape's source, each with the result's dims that hold its elements."""


def may_apply(function: Operation) -> bool:
    """A quick test for the ops with which front ends compute and check shapes."""
    return any(
        isinstance(op, ReshapeOp | AssertOp | CallOp)
        or (op.name == "arith.index_cast" and op.result.type is INDEX)
        for op in function.walk()
    )


def is_worthwhile(shapes: Shapes) -> bool:
    """Whether `apply` would remove a reshape, an assertion, or arithmetic in i64."""
    return bool(shapes.implied) or any(
        _groups(op, shapes) is not None
        if isinstance(op, ReshapeOp)
        else op.name == "arith.index_cast"
        and op.result.type is INDEX
        and shapes.is_known_at_entry(shapes.of(op.result))
        for op in tensor_ops([shapes.function])
        if shapes.covers(op)
    )


class EntrySizes:
    """Computes polynomials of the independent dims at one place, each once."""

    def __init__(self, shapes: Shapes, builder: Builder) -> None:
        self._symbols, self._builder = shapes.symbols, builder
        self._built: dict[Poly, Value] = {}

    def value(self, poly: Poly) -> Value:
        if poly not in self._built:
            self._built[poly] = self._builder.materialize(self._compute(poly))
        return self._built[poly]

    def _compute(self, poly: Poly) -> Size:
        builder, symbol = self._builder, poly.lone_symbol
        if symbol is None:
            given = {n: Formula.of(self.value(Poly.symbol(n))) for n in sorted(poly.symbols)}
            return builder.compute(self._symbols.formula(poly, given) or 0)
        meaning = self._symbols.meanings[symbol]
        if not isinstance(meaning, Derived):
            return builder.compute(meaning)
        lhs, rhs = (self.size(operand) for operand in (meaning.lhs, meaning.rhs))
        if meaning.kind == "floordiv":
            return builder.compute(Formula.of(lhs) // rhs)
        return builder.minimum(lhs, rhs) if meaning.kind == "min" else builder.maximum(lhs, rhs)

    def size(self, poly: Poly) -> Size:
        return self.value(poly) if poly.constant is None else poly.constant


@contextmanager
def keeping_entry(shapes: Shapes, rewriter: Rewriter) -> Iterator[None]:
    """In this block a constant marks the entry, so that the op that did may be erased."""
    shapes.entry = marker = rewriter.before(shapes.entry).materialize(0).owner
    yield
    assert marker.next is not None
    shapes.entry = marker.next
    rewriter.erase(marker)


def apply(shapes: Shapes, rewriter: Rewriter) -> None:
    """Rewrite the function. `shapes` stays valid for it."""
    with keeping_entry(shapes, rewriter):
        _resolve(shapes, rewriter)


def _resolve(shapes: Shapes, rewriter: Rewriter) -> None:
    ops = [op for op in list(tensor_ops([shapes.function]))[1:] if shapes.covers(op)]
    builder = rewriter.before(shapes.entry, shapes.function)
    sizes, unused = EntrySizes(shapes, builder), []
    for guard in shapes.guards:
        _assert(guard, sizes, rewriter.before(shapes.entry, guard.origin))
    for op in ops:
        if not (op.parent and may_capture(op.parent, shapes.entry.result)):
            continue
        if isinstance(op, DimLike) and op.constant_index is not None:
            if shapes.is_known_at_entry(poly := shapes.of(op.result)):
                rewriter.replace_uses(op.result, sizes.value(poly))
                unused.append(op.result)
        elif isinstance(op, ReshapeOp) and (groups := _groups(op, shapes)) is not None:
            unused.append(op.shape)
            reshaped = _regrouped(op, groups, shapes, sizes, rewriter.before(op))
            if reshaped is not op.source:
                shapes.add_copies({op.result: reshaped})
            rewriter.replace(op, [reshaped])
        elif op.name in _TAKE_SIZES:
            for n, operand in enumerate(list(op.operands)):
                is_computed = operand.type is INDEX and integer_of(operand) is None
                if is_computed and shapes.is_known_at_entry(poly := shapes.of(operand)):
                    rewriter.set_operand(op, n, sizes.value(poly))
                    unused.append(operand)
    for op in shapes.implied:
        unused += op.operands
        rewriter.erase(op)
    rewriter.erase_dead(unused)


@contextmanager
def keeping_lowerable(root: Operation, rewriter: Rewriter) -> Iterator[None]:
    """After this block, each new expand of one dim into several dynamic ones is a reshape again.

    LLVM 22 crashes when it lowers such an expand. IR that had one before is not meant for it.
    """
    had_one = any(map(_splits_into_dynamic, root.walk()))
    yield
    for op in [] if had_one else list(filter(_splits_into_dynamic, root.walk())):
        assert isinstance(op, ExpandShapeOp)
        builder, type_ = rewriter.before(op), op.result.tensor_type
        # It also fails to lower a reshape whose sizes are listed as indices.
        sizes = [
            builder.value("arith.index_cast", operand=builder.materialize(size), result=I64)
            for size in op.mixed_output_shape
        ]
        shape = builder.create(
            "tensor.from_elements", elements=sizes, result=TensorType((type_.rank,), I64)
        )
        reshape = builder.create("tensor.reshape", source=op.src, shape=shape.result, result=type_)
        rewriter.replace(op, reshape.results)


def _splits_into_dynamic(op: Operation) -> bool:
    if not isinstance(op, ExpandShapeOp):
        return False
    shape = op.result.tensor_type.shape
    return any([shape[dim] for dim in group].count(DYNAMIC) > 1 for group in op.reassociation)


def _assert(guard: Guard, sizes: EntrySizes, builder: Builder) -> None:
    lhs, rhs = sizes.value(guard.lhs), sizes.value(guard.rhs)
    predicate = "eq" if guard.is_equality else "sge"
    holds = builder.create("arith.cmpi", predicate=predicate, lhs=lhs, rhs=rhs).result
    message = guard.origin.msg if isinstance(guard.origin, AssertOp) else _MISMATCH
    builder.create("cf.assert", arg=holds, msg=message)


def _dims(tensor: Value, shapes: Shapes) -> list[Poly]:
    return [shapes.of(Extent(tensor, dim)) for dim in range(tensor.tensor_type.rank)]


def _groups(op: ReshapeOp, shapes: Shapes) -> _Groups | None:
    """The finest groups of a reshape whose sizes are all known at the entry."""
    types = op.source.type, op.result.type
    if not all(isinstance(t, TensorType) and t.rank and not t.encoding for t in types):
        return None
    sides, one = (_dims(op.source, shapes), _dims(op.result, shapes)), Poly.of(1)
    if not all(shapes.is_known_at_entry(size) and size.terms for side in sides for size in side):
        return None
    if math.prod(sides[0], start=one) != math.prod(sides[1], start=one):
        return None
    groups: _Groups = []
    starts = 0, 0
    while ends := _next_ends(sides, starts):
        groups.append((list(range(starts[0], ends[0])), list(range(starts[1], ends[1]))))
        starts = ends
    # Only unit dims are left, on one side.
    for dims, side, start in zip(groups[-1], sides, starts, strict=True):
        dims += range(start, len(side))
    return groups


def _next_ends(sides: Sequence[Sequence[Poly]], starts: tuple[int, int]) -> tuple[int, int] | None:
    """Where the shortest runs of dims end that have the same number of elements on both sides."""
    for source_end in range(starts[0] + 1, len(sides[0]) + 1):
        elements = math.prod(sides[0][starts[0] : source_end], start=Poly.of(1))
        for result_end in range(starts[1] + 1, len(sides[1]) + 1):
            if elements == math.prod(sides[1][starts[1] : result_end], start=Poly.of(1)):
                return source_end, result_end
    return None


def _regrouped(
    op: ReshapeOp, groups: _Groups, shapes: Shapes, sizes: EntrySizes, builder: Builder
) -> Value:
    """Collapse each group of the source, and expand it to that of the result."""
    tensor, wanted = op.source, _dims(op.result, shapes)
    sources, results = ([group[side] for group in groups] for side in (0, 1))
    if len(groups) < tensor.tensor_type.rank:
        tensor = builder.insert(CollapseShapeOp.build(tensor, sources)).result
    if len(groups) < len(wanted):
        shape = tuple(DYNAMIC if size.constant is None else size.constant for size in wanted)
        tensor = cast_to(
            builder, tensor, tensor.tensor_type.with_shape(collapsed_shape(shape, results))
        )
        tensor = builder.insert(
            ExpandShapeOp.build(tensor, results, list(map(sizes.size, wanted)))
        ).result
    return cast_to(builder, tensor, op.result.tensor_type)

"""Spells out `linalg.softmax`, which neither vectorizes nor lowers to loops as one op.

    %y = linalg.softmax dimension(1) ins(%x) outs(%e)
    =>
    %max = the maximum of each row of %x
    %exp = exp(%x - %max)
    %sum = the sum of each row of %exp
    %y   = %exp / %sum

The op must work on tensors of floats that can hold -inf, from which the maximum starts.
"""

import math
from collections.abc import Callable, Sequence

from padopt.affine import AffineMap
from padopt.dialects.linalg import GenericOp, SoftmaxOp
from padopt.dialects.tensor import EmptyOp
from padopt.ir import FloatType, Value, number_attr
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter

Step = Callable[[Builder, Value, Value], Value]


def can_decompose(op: SoftmaxOp) -> bool:
    element = op.input.shaped_type.element
    is_float = isinstance(element, FloatType)
    return op.on_tensors and is_float and math.isinf(number_attr(-math.inf, element).value)


def decompose(op: SoftmaxOp, rewriter: Rewriter) -> None:
    builder, element, rank = rewriter.before(op), op.input.tensor_type.element, len(op.iterators)
    kept = [dim for dim in range(rank) if dim != op.dimension]
    each, row = AffineMap.identity(rank), AffineMap.projection(rank, kept)
    rows = builder.insert(EmptyOp.build([builder.dim(op.input, n) for n in kept], element)).result

    def generic(
        operands: Sequence[Value], maps: Sequence[AffineMap], iterators: Sequence[str], step: Step
    ) -> Value:
        types = [element] * len(operands)
        body = builder.region(types, "linalg.yield", lambda b, given: [step(b, *given[:2])])
        made = GenericOp.build(operands[:-1], operands[-1:], maps, iterators, body)
        return builder.insert(made).result

    def reduce_rows(source: Value, start: float, step: Step) -> Value:
        scalar = builder.materialize(number_attr(start, element))
        filled = builder.create("linalg.fill", inputs=[scalar], outputs=[rows]).result
        return generic([source, filled], [each, row], op.iterators, step)

    def combine(source: Value, by_row: Value, step: Step) -> Value:
        return generic([source, by_row, op.output], [each, row, each], ["parallel"] * rank, step)

    largest = reduce_rows(op.input, -math.inf, _binary("arith.maximumf"))
    powers = combine(op.input, largest, _exp_of_difference)
    total = reduce_rows(powers, 0.0, _binary("arith.addf"))
    rewriter.replace(op, [combine(powers, total, _binary("arith.divf"))])


def _binary(name: str) -> Step:
    return lambda builder, lhs, rhs: builder.value(name, lhs=lhs, rhs=rhs)


def _exp_of_difference(builder: Builder, lhs: Value, rhs: Value) -> Value:
    return builder.value("math.exp", operand=builder.value("arith.subf", lhs=lhs, rhs=rhs))

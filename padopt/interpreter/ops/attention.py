"""The meaning of iree_linalg_ext.attention, which follows IREE's decomposition of it.

Scores are f32 and in base 2, also where the region sees them. A row's maximum starts at the lowest
finite number. So a row whose keys are all hidden is NaN, and so is one whose mask overflows when it
is changed to base 2.
"""

import math
from collections.abc import Sequence

import numpy as np

from padopt.dialects.iree_linalg_ext import KEY, MASK, QUERY, SCALE, VALUE, AttentionOp
from padopt.interpreter.formats import FloatFormat, format_of
from padopt.interpreter.machine import Evaluator, Machine, implements
from padopt.interpreter.ops.attributes import is_vectorizable
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import (
    Array,
    Data,
    RuntimeValue,
    as_array,
    assembled,
    either,
    require_shape,
)
from padopt.ir import F32, Operation, Type

_LOG2_E = math.log2(math.e)


@implements("iree_linalg_ext.attention")
def _attention(op: Operation, machine: Machine) -> Evaluator:
    assert isinstance(op, AttentionOp)
    if not op.maps_scores or not is_vectorizable(op.region.block):
        raise Unsupported("its region does more than arithmetic on an f32 score")
    change_scores = machine.block(op.region.block)
    batch, queries, keys, features, columns = op.loops
    indices = [[n for n in map_.dim_positions() if n is not None] for map_ in op.maps]
    of_query, _, of_value, of_scale = (_float_format(value.type) for value in op.inputs[:MASK])
    of_scores, of_result = _float_format(F32), _float_format(op.output.type)
    adds_mask = op.mask is not None and isinstance(format_of(op.mask.type), FloatFormat)

    def run(*operands: Array) -> RuntimeValue:
        sizes: dict[int, int] = {}
        for operand, own in zip(operands, indices, strict=True):
            wanted = [sizes.setdefault(n, size) for n, size in zip(own, operand.shape, strict=True)]
            require_shape(operand.shape, wanted, "has an operand of {} where it needs {}")

        def matrices(position: int, rows: Sequence[int], others: Sequence[int]) -> Array:
            """An operand as a batch of matrices, repeated along the loops that it lacks."""
            own, order = indices[position], [*batch, *rows, *others]
            moved = [own.index(n) for n in order if n in own]
            spread = [sizes[n] if n in own else 1 for n in order]
            shape = [math.prod(sizes[n] for n in group) for group in (batch, rows, others)]
            machine.allocate(shape)
            return operands[position].map_layers(
                lambda data: np.broadcast_to(
                    data.transpose(moved).reshape(spread), [sizes[n] for n in order]
                ).reshape(shape)
            )

        query, key = matrices(QUERY, queries, features), matrices(KEY, features, keys)
        value, scale = matrices(VALUE, keys, columns), operands[SCALE]
        machine.allocate((*query.shape[:2], key.shape[2]), passes=40)
        machine.allocate((*query.shape[:2], value.shape[2]), passes=10)
        machine.charge(query.shape[1] * (key.data.size + value.data.size) / 10_000)
        machine.has_reduced, rounding = True, machine.rounding

        def product(left: Data, right: Data) -> Data:
            if not (left.size and right.size):
                return left @ right
            return rounding.sum(np.zeros(()), [left, right], np.matmul, of_scores)

        factor = rounding.determined(np.asarray(scale.data * _LOG2_E), of_scale)
        scores = product(rounding.determined(query.data * factor, of_query), key.data)
        poison = either(either(scale.poison, _along(query, (2,))), _along(key, (1, 2)))
        if not op.keeps_scores and scores.size:
            changed = as_array(change_scores([Array(scores)])[0])
            changed = changed.map_layers(lambda layer: np.broadcast_to(layer, scores.shape))
            scores, poison = changed.data, either(poison, _along(changed, (2,)))
        if op.mask is not None:
            mask = matrices(MASK, queries, keys)
            added = mask.data * _LOG2_E if adds_mask else np.where(mask.data & 1, 0.0, -np.inf)
            scores = rounding.add(scores, rounding.determined(added, of_scores), of_scores)
            poison = either(poison, _along(mask, (2,)))
        highest = scores.max(2, keepdims=True, initial=of_scores.lowest)
        powers = rounding.approximate(np.exp2(scores - highest), of_scores)
        total = product(rounding.determined(powers, of_value), value.data)
        data = rounding.approximate(total / powers.sum(2, keepdims=True), of_result)
        order = [*batch, *queries, *columns]
        return assembled(data, either(poison, _along(value, (1,)))).map_layers(
            lambda layer: layer.reshape([sizes[n] for n in order]).transpose(
                [order.index(n) for n in indices[-1]]
            )
        )

    return run


def _float_format(type_: Type) -> FloatFormat:
    found = format_of(type_)
    assert isinstance(found, FloatFormat)
    return found


def _along(array: Array, axes: tuple[int, ...]) -> Data | None:
    """Where any element along those axes is poison."""
    return None if array.poison is None else np.asarray(array.poison.any(axes, keepdims=True))

"""Finds the weights of a network, so that their data can be scaled to keep its layers in range."""

import math
from typing import Any

from padopt.ir import DYNAMIC, Operation, ShapedType, SymbolRefAttr, SymbolTables, Value

_USUAL_DYNAMIC_SIZE = 4


def fan_in(value: Value, symbols: SymbolTables) -> int | None:
    """The number of terms in the sums that a tensor is a weight of; None if it is no weight.

    A weight reaches a contraction or a convolution through ops that have no other tensor input.
    It is the right operand, or the left one where the right one is computed.
    """
    if not isinstance(value.type, ShapedType):
        return None
    pending, seen = [value], {value}
    for current in pending:
        for user in current.users:
            if len(inputs := _tensor_inputs(user)) == 2 and _summed_loops(user):
                if current is inputs[1] or (current is inputs[0] and _is_computed(inputs[1])):
                    return _terms(user, current)
            elif following := _followers(user, current, symbols):
                pending += [other for other in following if other not in seen]
                seen.update(following)
    return None


def _tensor_inputs(op: Operation) -> list[Value]:
    inputs = getattr(op, "inputs", ()) if hasattr(op, "maps") else op.operands[:1]
    return [value for value in inputs if isinstance(value.type, ShapedType)]


def _summed_loops(op: Any) -> set[int]:
    if not hasattr(op, "maps"):
        return set()
    kept = {result.value for result in op.maps[-1].results if result.kind == "dim"}
    return set(range(op.maps[-1].num_dims)) - kept


def _terms(op: Any, weight: Value) -> int:
    summed = _summed_loops(op)
    dims = zip(op.maps[op.operands.index(weight)].results, weight.shaped_type.shape, strict=True)
    sizes = [size for result, size in dims if result.kind == "dim" and result.value in summed]
    return math.prod(_USUAL_DYNAMIC_SIZE if size == DYNAMIC else size for size in sizes) or 1


def _followers(user: Operation, value: Value, symbols: SymbolTables) -> list[Value]:
    """The values that hold the elements of `value` once `user` has moved or converted them."""
    if isinstance(name := user.attributes.get("callee"), SymbolRefAttr):
        callee = symbols.lookup(user, name.path)
        blocks = callee.regions[0].blocks[:1] if callee and callee.name == "func.func" else []
        return [block.arguments[user.operands.index(value)] for block in blocks]
    is_move = _tensor_inputs(user) == [value] and not _summed_loops(user)
    return [result for result in user.results if is_move and isinstance(result.type, ShapedType)]


def _is_computed(value: Value) -> bool:
    while value.op is not None and len(inputs := _tensor_inputs(value.op)) == 1:
        value = inputs[0]
    return value.op is not None and bool(value.op.operands)

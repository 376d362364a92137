"""Reads and writes of vectors in tensors and memrefs.

Only the lanes that touch memory can trap. A lane does not if its mask is off, or if it lies past
the *end* of a dim that is not `in_bounds`. LLVM does not test for a negative index, so that traps.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from padopt.interpreter.formats import format_of, uninitialised
from padopt.interpreter.machine import Evaluator, Machine, implements, integers
from padopt.interpreter.ops.attributes import attribute, groups
from padopt.interpreter.ops.elementwise import select
from padopt.interpreter.ops.in_place import may_be_private, writable
from padopt.interpreter.ops.vectors.masks import enabled, enclosing_mask, is_masked
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import Array, Data, Shape, as_array, require_inside
from padopt.ir import Operation, Value


class _Transfer:
    """Where the lanes of a transfer lie. Its *box* is its vector, with the dims of the base."""

    def __init__(self, op: Operation, base: Value, vector: Value, machine: Machine) -> None:
        format_of(base.type)
        if base.shaped_type.element is not vector.shaped_type.element:
            raise Unsupported("its vector and its base have different elements")
        self.shape = vector.shaped_type.shape
        results = attribute(op, "permutation_map").results
        dims = [None if result.kind == "constant" else result.value for result in results]
        claims: Any = op.attributes["in_bounds"]
        self.may_overrun = [
            dim
            for dim, claim in zip(dims, claims.items, strict=True)
            if dim is not None and not claim.value
        ]
        sizes = dict(zip(dims, self.shape, strict=True))
        self.box = tuple(sizes.get(dim, 1) for dim in range(base.shaped_type.rank))
        moved = [dim for dim in dims if dim is not None]
        self._order = moved + [dim for dim in range(len(self.box)) if dim not in moved]
        self._inverse = sorted(range(len(self.box)), key=self._order.__getitem__)
        self._unbroadcast = tuple(1 if dim is None else sizes[dim] for dim in dims)
        self._outer_mask = enclosing_mask(op, machine)
        self._own_mask = groups(op)[-1]
        first = op.operands.index(base) + 1
        self._indices = slice(first, first + len(self.box))
        if op.operands[self._own_mask] and is_masked(op):
            raise Unsupported("it has two masks, of which LLVM 22 drops one")
        self._machine = machine

    def to_vector(self, box: Array) -> Array:
        lanes = box.map_layers(lambda data: data.transpose(self._order).reshape(self._unbroadcast))
        return lanes.broadcast_to(self.shape)

    def to_box(self, vector: Array) -> Array:
        shape = [self.box[dim] for dim in self._order]
        return vector.map_layers(lambda data: data.reshape(shape).transpose(self._inverse))

    def locate(self, operands: Sequence[Any], shape: Shape) -> tuple[Any, Any]:
        """NumPy indices of the lanes that touch memory: in the base, and in the box.

        The second is `...` if all lanes do, and None if none does. Traps out of bounds.
        """
        starts = integers(operands[self._indices])
        own = operands[self._own_mask]
        mask = enabled(own[0]) if own else self._outer_mask()
        sizes = list(self.box)
        for dim in self.may_overrun:
            sizes[dim] = max(0, min(sizes[dim], shape[dim] - starts[dim]))
        if not all(sizes):
            return None, None
        if mask is not None and not mask.all():
            return self._masked(mask.reshape(self.box)[tuple(map(slice, sizes))], starts, shape)
        where = []
        for start, size, end in zip(starts, sizes, shape, strict=True):
            if start < 0 or start + size > end:
                require_inside(starts, shape)
                require_inside([a + n - 1 for a, n in zip(starts, sizes, strict=True)], shape)
            where.append(slice(start, start + size))
        return (*where, ...), ... if tuple(sizes) == self.box else tuple(map(slice, sizes))

    def _masked(self, mask: Data, starts: Sequence[int], shape: Shape) -> tuple[Any, Any]:
        if not mask.any():
            return None, None
        self._machine.allocate(self.box, passes=6 + 2 * len(shape))
        lanes = np.nonzero(mask)
        where = tuple([lane + start for lane, start in zip(lanes, starts, strict=True)])
        require_inside(where, shape)
        return where, lanes


@implements("vector.transfer_read")
def _read(op: Operation, machine: Machine) -> Evaluator:
    transfer = _Transfer(op, op.operands[0], op.result, machine)

    def run(*operands: Any) -> Array:
        base: Array = operands[0]
        machine.allocate(transfer.box, passes=4)
        where, lanes = transfer.locate(operands, base.shape)
        if lanes is ...:
            box = base.at(where)
            box = box.copy() if base.is_private or base.storage else box
        else:
            machine.charge(8)
            box = as_array(operands[len(transfer.box) + 1]).broadcast_to(transfer.box).copy()
            if lanes is not None:
                box.write(lanes, base.at(where))
        return transfer.to_vector(box.trimmed())

    return run


@implements("vector.transfer_write")
def _write(op: Operation, machine: Machine) -> Evaluator:
    transfer = _Transfer(op, op.operands[1], op.operands[0], machine)
    stays_private = bool(op.results) and may_be_private(op.result)

    def run(*operands: Any) -> Array:
        vector: Array = operands[0]
        dest: Array = operands[1]
        machine.allocate(transfer.box, passes=5)
        where, lanes = transfer.locate(operands, dest.shape)
        if op.results:
            dest = writable(dest, machine, stays_private=stays_private)
        if lanes is not None:
            dest.write(where, transfer.to_box(vector).at(lanes))
        return dest if stays_private or not op.results else dest.trimmed()

    return run


@implements("vector.gather")
def _gather(op: Operation, machine: Machine) -> Evaluator:
    """Adds each index to the offset in the last dim, which it must not leave."""
    outer_mask, shape = enclosing_mask(op, machine), op.result.shaped_type.shape
    poison = uninitialised(shape, format_of(op.operands[0].type))
    if not op.operands[0].shaped_type.rank:
        raise Unsupported("its base has no dim")

    def run(base: Array, *operands: Any) -> Array:
        *offsets, indices, mask, pass_thru = operands
        machine.allocate(shape, passes=12)
        # Under a `vector.mask`, LLVM 22 ignores the op's own mask and the values that pass through.
        outer = outer_mask()
        lanes, result = (enabled(mask), pass_thru) if outer is None else (outer, poison)
        if lanes.any():
            *rows, start = integers(offsets)
            where = (*rows, start + indices.at(lanes).defined_data())
            require_inside(where, base.shape)
            result = result.copy()
            result.write(lanes, base.at(where))
        return result.trimmed() if outer is None else select(mask, result, poison)

    return run

"""Bounds the bytes that the buffers of one function take, as a GPU bounds its shared memory."""

import re
from collections.abc import Iterator, Sequence
from math import prod

from padopt.analysis.bounds import Bounds
from padopt.dialects.common.memory import memref_type
from padopt.ir import Formula, MemRefType, Operation, Quantity, Value
from padopt.ir.elements import element_bytes
from padopt.rewrite.declined import Declined
from padopt.syntax.preserving.trivia import written_of
from padopt.transforms.layout.strides.rows import Allocation, Plan, sizes_of


class Budget:
    """Counts each buffer once, at its largest, as if all of them were live together."""

    def __init__(
        self, limit: int, function: Operation, buffers: Sequence[Allocation], bounds: Bounds
    ) -> None:
        self._limit, self._bounds, self._total = limit, bounds, 0
        self._unsized: Operation | None = None
        for op in buffers:
            self._count(op.memref, sizes_of(op))
        if spaces := {memref_type(op.memref).space for op in buffers} - {None}:
            self._unsized = next(filter(_hides_attributions, function.walk()), self._unsized)
            for value in _declared_buffers(function):
                if isinstance(value.type, MemRefType) and value.type.space in spaces:
                    self._count(value, [Formula.extent(value, n) for n in range(value.type.rank)])

    def spend(self, plan: Plan) -> Declined | None:
        """Take the bytes that a plan adds, or say why they are not there."""
        buffer, sizes = plan.op.memref, sizes_of(plan.op)
        old, new = (self._most_bytes(buffer, [*sizes[:-1], row]) for row in (sizes[-1], plan.row))
        if self._unsized or old is None or new is None:
            message = (
                "rows not padded: a buffer's size has no known bound, so max-bytes may not hold"
            )
            hint = "bound dynamic sizes with affine.min, and print gpu ops in generic form"
            return Declined("over-budget", message, self._unsized or plan.op, hint=hint)
        if (total := self._total + new - old) > self._limit:
            message = f"rows not padded: the buffers would take {total} bytes, over {self._limit}"
            hint = "raise max-bytes, or select fewer buffers with memory-space="
            return Declined("over-budget", message, hint=hint)
        self._total = total
        return None

    def _count(self, buffer: Value, sizes: Sequence[Quantity]) -> None:
        if (size := self._most_bytes(buffer, sizes)) is None:
            self._unsized = buffer.owner
        else:
            self._total += size

    def _most_bytes(self, buffer: Value, sizes: Sequence[Quantity]) -> int | None:
        type_ = memref_type(buffer)
        factors = [element_bytes(type_.element), *map(self._bounds.upper, sizes)]
        is_known = None not in factors and type_.layout is None
        return prod(factor or 0 for factor in factors) if is_known else None


def _declared_buffers(function: Operation) -> Iterator[Value]:
    """Each global that the function names, and the attributions of `gpu.func` and `gpu.launch`."""
    names = set()
    for op in function.walk():
        if op.name == "memref.get_global" and op.attributes["name"] not in names:
            names.add(op.attributes["name"])
            yield op.result
        elif op.name in ("gpu.func", "gpu.launch"):
            yield from (
                value for r in op.regions for block in r.blocks[:1] for value in block.arguments
            )


def _hides_attributions(op: Operation) -> bool:
    """Whether an op declares shared memory in custom syntax, whose types are not read."""
    written = written_of(op) if op.name in ("gpu.func", "gpu.launch") else None
    parts = written.text if written and written.is_foreign else ()
    return any(isinstance(part, str) and re.search(r"\bworkgroup\s*\(", part) for part in parts)

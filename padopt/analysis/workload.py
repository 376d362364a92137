"""The multiply-adds, copies and memory of a program, as numbers or as formulas in its sizes."""

from collections import defaultdict
from collections.abc import Callable
from math import prod
from typing import NamedTuple

from padopt.analysis.code_motion import constant_trips
from padopt.analysis.counting import Count, Counter, Sum
from padopt.analysis.functions import function_around
from padopt.analysis.loop_roles import roles_of
from padopt.analysis.shapes.arguments import ModuleSizes
from padopt.analysis.sizes import Sizes
from padopt.analysis.tensor_ops import is_uniform, tensor_ops
from padopt.diagnostics import Location
from padopt.dialects.iree_linalg_ext import AttentionOp
from padopt.dialects.linalg import PackOp, UnPackOp
from padopt.dialects.linalg.structured import DestinationStyleOp, IndexedOp
from padopt.dialects.tensor import (
    ConcatOp,
    ExtractSliceOp,
    GenerateOp,
    InsertSliceOp,
    PadOp,
    ParallelInsertSliceOp,
)
from padopt.ir import (
    DYNAMIC,
    AnyLoop,
    Extent,
    Formula,
    LoopLike,
    Operation,
    Shape,
    TensorType,
    Value,
)
from padopt.ir.elements import element_bytes

_TYPICAL_SIZE = 128


class Product(NamedTuple):
    """One matmul, convolution or attention op."""

    location: Location
    op: str
    name: str | None
    sizes: dict[str, Count]
    """The size of the loop in each of the roles m, n, k and keys."""
    multiply_adds: Sum


class Workload(NamedTuple):
    """What one call of each function does, all together."""

    products: list[Product]
    bytes_copied: Sum
    """The bytes that pads, slices, concats and packs write."""
    bytes_allocated: Sum
    """The bytes needed if each tensor that starts a buffer is allocated once, and never reused."""
    memref_bytes: Sum
    """The bytes of each `memref.alloc` and `memref.alloca`, once."""


def measure(root: Operation, names: ModuleSizes) -> Workload:
    """The workload of all that is in `root`."""
    sizes, products = Sizes(), []
    copied, allocated, in_memrefs = Sum(), Sum(), Sum()

    def counter_of(op: Operation) -> Counter:
        return Counter(op, names.around(op))

    def shape(value: Value) -> list[Formula]:
        element = Formula.of(element_bytes(value.shaped_type.element) or 0)
        return [element, *(sizes.of(Extent(value, n)) for n in range(value.shaped_type.rank))]

    for op in tensor_ops([root]):
        if isinstance(op, IndexedOp) and (roles := roles_of(op)):
            counter, loops = counter_of(op), list(map(sizes.of, op.iteration_domain()))
            by_role = {
                r: counter.number_or_formula(loops[n]) for n, r in enumerate(roles.of_loop) if r
            }
            name = repr(op.result) if op.results and op.result.name else None
            shown: dict[str, Count] = {
                role: by_role[role] for role in ("m", "n", "k", "keys") if role in by_role
            }
            totals = (counter.total([loops[n] for n in own]) for own in _products(op))
            products.append(Product(op.location, op.name, name, shown, sum(totals, Sum())))
        if moved := _copied(op):
            copied += counter_of(op).total(shape(moved))
        for buffer in _buffers(op):
            allocated += counter_of(op).once(shape(buffer))
        if op.name in ("memref.alloc", "memref.alloca"):
            in_memrefs += counter_of(op).once(shape(op.result))
    return Workload(products, copied, allocated, in_memrefs)


def work_growths(
    root: Operation, padded_shape: Callable[[IndexedOp, int], Shape]
) -> dict[Operation, float]:
    """For each function, about the factor by which padding would raise its multiply-adds.

    `padded_shape` gives the shape that an op's operand would have. This is far cheaper than
    `measure`: a dynamic size counts as 128 before and after, and a dynamic trip count as 1.
    """
    before: dict[Operation, int] = defaultdict(int)
    after: dict[Operation, int] = defaultdict(int)
    for op in tensor_ops([root]):
        function = function_around(op)
        if function and isinstance(op, IndexedOp) and op.on_tensors and roles_of(op):
            loops = (each for each in op.ancestors() if isinstance(each, AnyLoop))
            trips = prod(constant_trips(loop) or 1 for loop in loops)
            sizes = {
                loop: pair
                for n, map_ in enumerate(op.maps)
                if map_.results
                for loop, *pair in zip(
                    map_.dim_positions(),
                    op.operands[n].tensor_type.shape,
                    padded_shape(op, n),
                    strict=True,
                )
                if pair[0] != DYNAMIC
            }
            for own in _products(op):
                pairs = [sizes.get(loop, (_TYPICAL_SIZE, _TYPICAL_SIZE)) for loop in own]
                before[function] += trips * prod(size for size, _ in pairs)
                after[function] += trips * prod(size for _, size in pairs)
    return {function: after[function] / real for function, real in before.items() if real}


def _products(op: IndexedOp) -> list[list[int]]:
    """The loops of each product that the op computes."""
    absent = (op.loops.columns, op.loops.features) if isinstance(op, AttentionOp) else ([],)
    return [[n for n in range(len(op.iterators)) if n not in these] for these in absent]


def _copied(op: Operation) -> Value | None:
    if isinstance(op, InsertSliceOp | ParallelInsertSliceOp):
        return op.source
    is_copy = isinstance(op, PadOp | ExtractSliceOp | ConcatOp | PackOp | UnPackOp)
    return op.result if is_copy else None


def _buffers(op: Operation) -> list[Value]:
    """The results that need memory of their own, whether or not CSE has shared their fills."""
    results = [result for result in op.results if isinstance(result.type, TensorType)]
    if isinstance(op, PadOp | ConcatOp | GenerateOp) or op.constant_value() is not None:
        return [result for result in results if not is_uniform(result)]
    if isinstance(op, DestinationStyleOp | PackOp | UnPackOp):
        return [r for r in results if is_uniform(op.outputs[r.index]) and not is_uniform(r)]
    if isinstance(op, LoopLike):
        return [result for result in results if is_uniform(op.initial_value_of(result))]
    return []

"""Rebuilds an elementwise op or a reduction with its loops, and so its operands, in another order.

    linalg.generic (n, c, h, w) -> (n, c, h, w), (c)   =>   (n, h, w, c) -> (n, h, w, c), (c)

This is legal if each subscript is a loop or a constant, and each output has every parallel loop
as a subscript, so that those loops are independent. The reduction loops keep their order.
"""

from collections.abc import Sequence

from padopt.affine import AffineMap, dim
from padopt.affine.permutation import apply, invert
from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg import BroadcastOp, GenericOp, IndexOp, LinalgOp, ReduceOp
from padopt.dialects.linalg.matmul import ContractionOp
from padopt.ir import Value
from padopt.transforms.layout.channels_last.tensor_ops import Permutation


def can_reorder(op: LinalgOp) -> bool:
    """Whether the op may follow its operands. A contraction keeps the layout that it was given."""
    parallel = {loop for loop, kind in enumerate(op.iterators) if kind == "parallel"}
    return (
        all(index.kind in ("dim", "constant") for map_ in op.maps for index in map_.results)
        and all(parallel <= set(map_.dim_positions()) for map_ in op.maps[op.input_count :])
        and not isinstance(op, ContractionOp)
        and roles_of(op) is None
    )


def loop_order(op: LinalgOp, position: int, order: Permutation) -> Permutation:
    """The order of the loops that walks through that transpose of an operand row by row."""
    subscripts = apply(order, op.maps[position].dim_positions())
    own = list(dict.fromkeys(loop for loop in subscripts if loop is not None))
    loops = _put_in_order(range(len(op.iterators)), own)
    sums = [loop for loop, kind in enumerate(op.iterators) if kind == "reduction"]
    return _put_in_order(loops, sums)


def operand_order(map_: AffineMap, loops: Permutation) -> Permutation:
    """The transpose that sorts an operand's dims as the loops are. Constant subscripts stay."""
    subscripts = map_.dim_positions()
    ranks = {n: loops.index(loop) for n, loop in enumerate(subscripts) if loop is not None}
    return _put_in_order(range(len(subscripts)), sorted(ranks, key=ranks.__getitem__))


def input_order(operand: Value, map_: AffineMap, loops: Permutation) -> Permutation:
    """`operand_order`, but the unit dims of a tensor of one value for each channel come first.

    LLVM loads a vector element by element unless it lies along the last dim.
    """
    subscripts = map_.dim_positions()
    if not loops or [loop for loop in subscripts if loop is not None] != [loops[-1]]:
        return operand_order(map_, loops)
    own, shape = subscripts.index(loops[-1]), operand.tensor_type.shape
    others = [n for n in range(len(shape)) if n != own]
    return (*others, own) if all(shape[n] == 1 for n in others) else operand_order(map_, loops)


def _put_in_order(items: Sequence[int], some: Sequence[int]) -> Permutation:
    """The items, with the places of `some` of them refilled in the order that `some` has."""
    refill = iter(some)
    return tuple(next(refill) if item in some else item for item in items)


def reordered_op(
    op: LinalgOp, loops: Permutation, operands: Sequence[Value], orders: Sequence[Permutation]
) -> LinalgOp:
    """A detached op with that loop order, on operands that are those transposes of the op's."""
    places = invert(loops)
    renamed = [dim(place) for place in places]
    maps = tuple(
        map_.with_results(index.replace(renamed, ()) for index in apply(order, map_.results))
        for map_, order in zip(op.maps, orders, strict=True)
    )
    inputs, outputs = operands[: op.input_count], operands[op.input_count :]
    iterators = tuple(apply(loops, op.iterators))
    new = op.with_operands(inputs, outputs)
    if isinstance(op, BroadcastOp | ReduceOp):
        new.update(dimensions=sorted(places[n] for n in op.dimensions))
    if (new.maps, new.iterators) != (maps, iterators):
        new.erase()
        new = GenericOp.build(inputs, outputs, maps, iterators, op.region.clone({}))
    for index in new.region.block.ops:
        if isinstance(index, IndexOp):
            index.update(dim=places[index.dim])
    return new

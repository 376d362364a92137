"""Transposes the right operand of a product, so that it can be loaded as vectors of columns.

    %y = linalg.generic {(m, k), (n, k), (m, n)} ins(%x, %w)
    =>
    %t = linalg.transpose ins(%w) permutation = [1, 0]
    %y = linalg.generic {(m, k), (k, n), (m, n)} ins(%x, %t)

Each element keeps its place in the sum, so this is legal for any plain tensor whose indexing map
only permutes loops. It is done where it pays: for a constant, and where several rows read the copy.
"""

from math import prod
from typing import NamedTuple

from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg import GenericOp, LinalgOp, TransposeOp
from padopt.dialects.tensor import EmptyOp
from padopt.ir import DYNAMIC
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.hoisting.pads.constants import is_made_of_constants

MIN_ROWS = 4
"""With fewer rows, summing across the lanes of each dot product costs less than the copy."""


class Plan(NamedTuple):
    op: LinalgOp
    position: int
    permutation: list[int]


def plan(op: LinalgOp) -> Plan | None:
    roles = roles_of(op)
    if roles is None or roles.kind != "contraction" or not op.results:
        return None
    kept, sizes = op.maps[-1].dim_positions(), op.static_loop_sizes
    columns = kept[-1] if kept else None
    users = [n for n in roles.factors if columns in op.maps[n].used_dims()]
    if columns is None or sizes[columns] == 1 or len(users) != 1:
        return None
    operand, map_ = op.operands[users[0]], op.maps[users[0]]
    if not map_.is_projected_permutation or operand.tensor_type.encoding is not None:
        return None
    loops, shape = map_.dim_positions(), operand.tensor_type.shape
    dim = loops.index(columns)
    if not pays_for_a_copy(op, users[0]) or all(size == 1 for size in shape[dim + 1 :]):
        return None
    return Plan(op, users[0], [*(n for n in range(len(loops)) if n != dim), dim])


def pays_for_a_copy(op: LinalgOp, position: int) -> bool:
    """Whether a product's operand is a constant, or each of its elements is read several times."""
    loops = op.maps[position].used_dims()
    rows = [size for loop, size in enumerate(op.static_loop_sizes) if loop not in loops]
    return DYNAMIC in rows or prod(rows) >= MIN_ROWS or is_made_of_constants(op.operands[position])


def apply(plan: Plan, rewriter: Rewriter) -> GenericOp:
    """Returns the op that takes the product's place."""
    op, position, order = plan
    builder, source, maps = rewriter.before(op), op.operands[position], list(op.maps)
    sizes = [builder.dim(source, dim) for dim in order]
    empty = builder.insert(EmptyOp.build(sizes, source.tensor_type.element)).result
    turned = builder.insert(TransposeOp.build(source, empty, order))
    maps[position] = maps[position].with_results(maps[position].results[dim] for dim in order)
    generic = op.generalized()
    generic.set_operand(position, turned.result)
    generic.update(indexing_maps=maps)
    rewriter.replace(op, builder.insert(generic).results)
    return generic

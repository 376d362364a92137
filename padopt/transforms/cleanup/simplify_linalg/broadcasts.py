"""Has a structured op read the source of a broadcast, so that the copies are never made.

    %b = linalg.generic {(b, k, n) -> (k, n), identity} ins(%w) outs(%e) { yield %in }
    %y = linalg.batch_matmul ins(%x, %b) outs(%z)
    =>
    %y = linalg.generic {(b, m, k), (k, n), (b, m, n)} ins(%x, %w) outs(%z) { multiply and add }

The broadcast must only copy elements, and write each element of its result once. The reader's
other operands must still give each loop its size. Both ops must work on tensors. A convolution or a
pool keeps its name, and so its broadcast. A `tensor.collapse_shape` may stand between the two, if
it merges each dim of the source only with dims of size 1.

A transpose is folded likewise into a product of few rows, such as the scores of one new token.
"""

from typing import NamedTuple

from padopt.affine import AffineMap, constant
from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg import GenericOp, LinalgOp
from padopt.dialects.tensor import CollapseShapeOp
from padopt.ir import DYNAMIC, TensorType, Value
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.simplify_linalg.transposed_factors import pays_for_a_copy
from padopt.transforms.utils.iteration_space import sizes_every_loop


class Plan(NamedTuple):
    op: LinalgOp
    position: int
    source: Value
    maps: list[AffineMap]


def plan(op: LinalgOp) -> Plan | None:
    """The first input that can be read from a broadcast's source."""
    if not op.results or not all(map(_is_plain, op.maps)):
        return None
    for position, operand in enumerate(op.inputs):
        collapse = operand.op if isinstance(operand.op, CollapseShapeOp) else None
        producer = (collapse.src if collapse else operand).op
        if isinstance(producer, LinalgOp) and _is_needless_copy(producer, op, position):
            maps = list(op.maps)
            read = _uncollapsed(maps[position], collapse, producer) if collapse else maps[position]
            if read is None:
                continue
            maps[position] = _through(producer, read)
            if sizes_every_loop(maps) and _keeps_static_sizes(producer):
                return Plan(op, position, producer.inputs[0], maps)
    return None


def _is_plain(map_: AffineMap) -> bool:
    return all(each.kind in ("dim", "constant") for each in map_.results)


def _is_needless_copy(op: LinalgOp, reader: LinalgOp, position: int) -> bool:
    if len(op.inputs) != 1 or len(op.outputs) != 1 or op.copied_operand() != 0:
        return False
    read, written = op.maps
    type_ = op.inputs[0].type
    return (
        isinstance(type_, TensorType)
        and type_.encoding is None
        and written.is_permutation
        and _is_plain(read)
        and (len(read.used_dims()) < len(op.iterators) or _is_read_once(reader, position))
    )


def _is_read_once(op: LinalgOp, position: int) -> bool:
    """Whether the op is a contraction with too few rows to gain from a transpose of that factor."""
    roles = roles_of(op)
    is_factor = roles is not None and roles.kind == "contraction" and position in roles.factors
    return is_factor and not pays_for_a_copy(op, position)


def _keeps_static_sizes(broadcast: LinalgOp) -> bool:
    """Whether the result's type has each static size of the source, which readers then fit."""
    read, written = (map_.dim_positions() for map_ in broadcast.maps)
    source, result = (value.tensor_type.shape for value in broadcast.operands)
    pairs = zip(read, source, strict=True)
    return all(n is None or size in (DYNAMIC, result[written.index(n)]) for n, size in pairs)


def _uncollapsed(
    reader: AffineMap, collapse: CollapseShapeOp, broadcast: LinalgOp
) -> AffineMap | None:
    """The map to an element of the broadcast that equals the one read from the collapse."""
    shape, loops = collapse.src.tensor_type.shape, broadcast.maps[1].dim_positions()
    subscripts = [constant(0)] * len(shape)
    for group, subscript in zip(collapse.reassociation, reader.results, strict=True):
        long = [dim for dim in group if shape[dim] != 1]
        if len(long) <= 1:
            subscripts[(long or group)[-1]] = subscript
        elif any(loops[dim] in broadcast.maps[0].used_dims() for dim in long):
            return None
    return reader.with_results(subscripts)


def _through(broadcast: LinalgOp, reader: AffineMap) -> AffineMap:
    """The map from the reader's loops to the element of the broadcast's source."""
    read, written = broadcast.maps
    subscript_of = dict(zip(written.dim_positions(), reader.results, strict=True))
    subscripts = [subscript_of[loop] for loop in range(read.num_dims)]
    return read.replace(subscripts, (), reader.num_dims, reader.num_symbols)


def apply(plan: Plan, rewriter: Rewriter) -> GenericOp:
    """Returns the op that takes the reader's place."""
    op, generic = plan.op, plan.op.generalized()
    broadcast = op.operands[plan.position]
    generic.set_operand(plan.position, plan.source)
    generic.update(indexing_maps=plan.maps)
    rewriter.replace(op, rewriter.before(op).insert(generic).results)
    rewriter.erase_dead([broadcast])
    return generic

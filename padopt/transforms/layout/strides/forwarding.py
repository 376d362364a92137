"""The edges along which loops, branches and selects pass a memref on unchanged."""

from padopt.ir import LoopLike, Operation, Value

_YIELDS = ("scf.yield", "affine.yield", "memref.alloca_scope.return")
_YIELD_TO_RESULTS = (
    *("scf.if", "scf.index_switch", "scf.execute_region"),
    *("affine.if", "memref.alloca_scope"),
)


def targets(op: Operation, position: int) -> list[Value]:
    """The results and block arguments that an operand may become. They have the operand's type."""
    parent = op.parent_op
    if op.name == "arith.select":
        return [op.result]
    if isinstance(op, LoopLike) and not op.is_parallel:
        carried = position - len(op.operands) + len(op.results)
        return [op.iter_args[carried], op.results[carried]]
    if op.name == "scf.while":
        return [op.regions[0].block.arguments[position]]
    if op.name in ("cf.br", "cf.cond_br", "cf.switch"):
        arguments = [argument for block in op.successors for argument in block.arguments]
        return [arguments[position - len(op.operands)]]
    if op.name == "scf.condition" and parent is not None and not parent.is_unknown:
        return [parent.regions[1].block.arguments[position - 1], parent.results[position - 1]]
    if op.name not in _YIELDS or parent is None:
        return []
    if parent.name in _YIELD_TO_RESULTS:
        return [parent.results[position]]
    return targets(parent, len(parent.operands) - len(op.operands) + position)


def edges_into(value: Value) -> list[tuple[Operation, int]]:
    """Each op and operand position that has this value among its `targets`."""
    return [
        (op, position)
        for op in (value.owner, *terminators_in(value.owner))
        for position, operand in enumerate(op.operands)
        if operand.type is value.type and value in targets(op, position)
    ]


def terminators_in(op: Operation) -> list[Operation]:
    return [block.last for region in op.regions for block in region.blocks if block.last]

"""Chooses the place of a memref.alloca, so that it runs once for each call of its function.

    scf.for ... {                          %buffer = memref.alloca()
      %buffer = memref.alloca()      =>    scf.for ... {

The stack is freed only when a function returns, so it would grow in each iteration. The iterations
may share a buffer if its size is static, they run one after another, and it never outlives its
block, which `escapes` sees to.
"""

from padopt.dialects.scf import ForallOp
from padopt.ir import LoopLike, Operation
from padopt.ir.dominance import is_on_a_cycle
from padopt.rewrite.declined import Declined

_RUN_ONCE = ("affine.if", "scf.execute_region", "scf.if", "scf.index_switch")


def place_of_alloca(op: Operation, *, is_static: bool) -> Operation | Declined:
    """The op before which to allocate a buffer that `op` needs, or why the stack will not do."""
    place = inner = op
    for holder in op.ancestors():
        block = inner.parent
        assert block is not None and block.parent is not None
        if is_on_a_cycle(block):
            if not is_static:
                return _grows("its size is dynamic", block.terminator)
            place = block.parent.block.terminator
        if holder.is_symbol_table and not holder.is_unknown:
            return Declined("stack-grows", "outside a function there is no stack")
        if _has_its_own_stack(holder):
            break
        if (isinstance(holder, LoopLike) and not holder.is_parallel) or holder.name == "scf.while":
            if not is_static:
                return _grows("its size is dynamic", holder)
            place = holder
        elif holder.name not in _RUN_ONCE:
            return _grows("parallel iterations cannot share it", holder)
        inner = holder
    return place


def _has_its_own_stack(op: Operation) -> bool:
    """A forall with a mapping runs as threads. Nothing leaves the region of an unknown op."""
    is_threads = isinstance(op, ForallOp) and bool(op.mapping and op.mapping.items)
    return is_threads or op.is_isolated or op.is_unknown or op.name == "memref.alloca_scope"


def _grows(cause: str, loop: Operation) -> Declined:
    message = f"{cause}, so each iteration would take more of the stack"
    return Declined("stack-grows", message, loop, "in this loop")

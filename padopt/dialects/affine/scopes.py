"""Which values may stand for the dims and the symbols of a map.

A symbol is fixed throughout its scope, usually a function. A dim may also vary with affine loops.
"""

from collections.abc import Sequence

from padopt.ir import DYNAMIC, INDEX, Invalid, MemRefType, Operation, Value, integer_of

MOST_VALUES_TRACED = 200
"""Past this many producers the answer is in doubt, so its cost does not grow with the function."""

_LOOPS = ("affine.for", "affine.parallel")
_KEEPS_DIMS = ("affine.apply", "affine.delinearize_index", "affine.linearize_index")
_DIMS = ("tensor.dim", "memref.dim")
_SIZED_BY_OPERANDS = {
    "memref.alloc": "dynamic_sizes",
    "memref.view": "sizes",
    "memref.subview": "sizes",
}
# MLIR counts these as pure although they may divide by zero.
_COUNTED_AS_PURE = ("affine.", "arith.remsi", "arith.remui", "arith.floordivsi")


def is_valid_symbol(value: Value) -> bool:
    """Whether the value is a valid affine symbol. False if an unknown op leaves it in doubt."""
    holder = value.op.parent_op if value.op else value.block.parent_op
    # The two usual cases need no tracing.
    if holder is not None and not holder.is_unknown and (holder.is_isolated or value.op is None):
        return holder.is_isolated and value.type is INDEX
    return _ScopeChecker(lenient=False).accepts(value, as_dim=False)


def is_valid_dim(value: Value) -> bool:
    """Whether the value is a valid dim, as every symbol is. False if an unknown op leaves doubt."""
    return _ScopeChecker(lenient=False).accepts(value, as_dim=True)


def is_only_a_dim(value: Value, user: Operation) -> bool:
    """Whether the value is certain to be a valid dim, and certain not to be a valid symbol."""
    return (
        any(op.name in _LOOPS for op in user.ancestors())
        and not _ScopeChecker(lenient=True, user=user).accepts(value, as_dim=False)
        and is_valid_dim(value)
    )


def verify_dims_and_symbols(user: Operation, operands: Sequence[Value], num_dims: int) -> None:
    for position, operand in enumerate(operands):
        as_dim = position < num_dims
        if not _ScopeChecker(lenient=True, user=user).accepts(operand, as_dim=as_dim):
            raise Invalid(f"cannot use {operand} as an affine {'dim' if as_dim else 'symbol'}")


class _ScopeChecker:
    """Decides which values are valid dims and symbols. A `lenient` one trusts unknown ops."""

    def __init__(self, *, lenient: bool, user: Operation | None = None) -> None:
        self.lenient = lenient
        around = user.ancestors() if user is not None else ()
        self.scope = next(filter(self._is_scope, around), None)

    def _is_scope(self, op: Operation) -> bool:
        if op.is_unknown:
            return self.lenient or op.parent_op is None or op.parent_op.is_symbol_table
        return op.is_isolated

    def _is_top_level(self, value: Value) -> bool:
        if value.op is not None and value.op.parent is None:
            return False
        holder = value.block.parent_op
        if holder is None or self._is_scope(holder):
            return True
        return self.scope is not None and holder.contains(self.scope)

    def accepts(self, value: Value, *, as_dim: bool) -> bool:
        pending = [(value, as_dim)]
        seen = set(pending)
        while pending:
            if len(seen) > MOST_VALUES_TRACED:
                return self.lenient
            needs = self._needs(*pending.pop())
            if needs is None:
                return False
            pending += [need for need in needs if need not in seen]
            seen.update(needs)
        return True

    def _needs(self, value: Value, as_dim: bool) -> list[tuple[Value, bool]] | None:
        """The values that must be valid for this one to be; None if it is not."""
        op = value.op
        if op is not None and op.is_unknown and self.lenient:
            return []
        if value.type is not INDEX:
            return None
        if self._is_top_level(value):
            return []
        if op is None:
            loop = value.owner.name
            is_induction = loop in _LOOPS and (value.index == 0 or loop == "affine.parallel")
            return [] if as_dim and is_induction else None
        if op.name in _DIMS:
            return self._needs_of_dim(*op.operands)
        if op.is_unknown or op.own_effects() or (op.regions and not self.lenient):
            return None
        if not (op.name.startswith(_COUNTED_AS_PURE) or op.regions or op.preconditions() == ()):
            return None
        return [(operand, as_dim and op.name in _KEEPS_DIMS) for operand in op.operands]

    def _needs_of_dim(self, source: Value, index: Value) -> list[tuple[Value, bool]] | None:
        if self._is_top_level(source):
            return []
        while source.op is not None and source.op.name == "memref.cast":
            source = source.op.operands[0]
        maker, dim, type_ = source.op, integer_of(index), source.type
        if maker is None or dim is None or not isinstance(type_, MemRefType):
            return None
        if maker.is_unknown:
            return [] if self.lenient else None
        if maker.name not in _SIZED_BY_OPERANDS or not 0 <= dim < type_.rank:
            return None
        if type_.shape[dim] != DYNAMIC:
            return []
        sizes = getattr(maker, _SIZED_BY_OPERANDS[maker.name])
        return [(sizes[type_.shape[:dim].count(DYNAMIC)], False)]

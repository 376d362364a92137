"""What running an op may do to memory, whether it may make poison, and whether it may be erased."""

from collections.abc import Iterator

from padopt.ir import Effect, Operation

_DIALECTS_THAT_DECLARE_POISON = ("arith", "math", "complex", "index", "affine", "tensor", "linalg")


def _nested(op: Operation) -> Iterator[Operation]:
    """Like `walk`, but lazy: a search through a long body can stop at its first hit."""
    # No recursion: each op would be handed up through every generator above it.
    pending = [op]
    while pending:
        inner = pending.pop()
        yield inner
        if inner is not op and inner.next is not None:
            pending.append(inner.next)
        for region in inner.regions[::-1]:
            for block in region.blocks[::-1]:
                if block.first is not None:
                    pending.append(block.first)


def first_with_effects(op: Operation, ignoring: tuple[Effect, ...] = ()) -> Operation | None:
    """The op itself or the first one nested in it that has an effect outside `ignoring`."""
    for inner in _nested(op) if op.regions else (op,):
        for effect in ("unknown",) if inner.is_unknown else inner.own_effects():
            if effect not in ignoring:
                return inner
    return None


def is_effect_free(op: Operation) -> bool:
    """Whether the op has no effects. It may still be undefined: see `is_speculatable`."""
    return first_with_effects(op) is None


def only_reads(op: Operation) -> bool:
    """Whether the op has no effect other than reading memory."""
    return first_with_effects(op, ("read",)) is None


def holds_unknown_op(op: Operation) -> bool:
    """Whether the op is or holds an unknown op, which no rewrite may erase even if it is dead."""
    return any(inner.is_unknown for inner in _nested(op))


def is_removable(op: Operation) -> bool:
    """Whether the op may be erased once its results are unused."""
    if op.is_terminator or op.feeds_parent or "sym_name" in op.attributes or op.is_symbol_table:
        return False
    return first_with_effects(op, ("read", "allocate")) is None


def is_trivially_dead(op: Operation) -> bool:
    return not op.is_used and is_removable(op)


def may_create_poison(op: Operation) -> bool:
    """Whether a result may be poison although no operand is."""
    if op.is_unknown or op.name.partition(".")[0] not in _DIALECTS_THAT_DECLARE_POISON:
        return True
    return bool(op.regions or op.algebra.may_poison or op.poison_flags())

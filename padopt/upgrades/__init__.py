"""Older spellings of ops, which the parser turns into today's on the way in."""

from collections.abc import Sequence
from importlib import import_module

from padopt.ir import Operation, find_op, op_class

LOOKALIKES = frozenset(("linalg.map", "scf.parallel", "affine.parallel", "memref.atomic_rmw"))
"""Ops whose older form reads as today's; see repairs.py."""

# For each prefix, the modules that declare its old ops. The standard dialect's have none.
_TOPICS = {
    "": ("standard", "buffers"),
    "bufferization": ("buffers",),
    "memref": ("buffers", "reshapes"),
    "tensor": ("standard", "reshapes"),
    "linalg": ("padding", "reshapes", "structured", "named", "loops"),
    "scf": ("loops",),
    "affine": ("loops",),
    "vector": ("vector",),
    **dict.fromkeys(("arith", "builtin", "cf", "func", "math"), ()),
}


def old_ops(name: str) -> Sequence[type[Operation]]:
    """What the name, as it was written, meant to older versions of LLVM."""
    name = name.removeprefix("std.")
    prefix = name.partition(".")[0] if "." in name else ""
    if prefix == "transform":
        from padopt.upgrades import transform

        return transform.old_ops(name)
    return _meanings(name, _TOPICS[prefix]) if prefix in _TOPICS else ()


def _meanings(name: str, topics: Sequence[str]) -> list[type[Operation]]:
    # Imported here, so that a file in today's syntax does not pay for them.
    from padopt.upgrades.declaring import DECLARED
    from padopt.upgrades.names import RENAMED
    from padopt.upgrades.old_attributes import with_old_attributes

    for topic in topics:
        import_module(f"{__name__}.{topic}")
    renamed = [op_class(new) for new in RENAMED.get(name, "").split()]
    current = [kind] if "." in name and (kind := find_op(name)) else []
    return [*renamed, *DECLARED.get(name, ()), *map(with_old_attributes, current + renamed)]

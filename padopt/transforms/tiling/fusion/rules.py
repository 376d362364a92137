"""The options and the record of a fusion, and the tests and reasons that its steps share."""

from collections.abc import Callable
from dataclasses import dataclass, field

from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import DimOp
from padopt.ir import Operation, Tileable
from padopt.rewrite.declined import Declined

_VIEWS = ("tensor.cast", "tensor.collapse_shape", "tensor.expand_shape", "tensor.extract_slice")


@dataclass
class Fusion:
    """The limits on one fusion, and the record of what it has done."""

    recompute: bool = True
    """An input's producer may be computed again for each tile that reads the same part of it."""
    selected: Callable[[Operation], bool] = lambda op: True
    """Only these ops may be fused."""
    greedy: bool = False
    """Fuse as `structured.fuse` does: each producer at each slice, at any cost, and no consumer."""
    through_views: bool = True
    """A producer may stand behind a reshape, a cast or a slice."""
    fused: list[Operation] = field(default_factory=list)
    """The original ops, which may have been erased since."""
    unfused: dict[Operation, Declined] = field(default_factory=dict)


def is_elementwise(op: Operation | None) -> bool:
    """Whether the op is structured and has no reduction, like a fill or a broadcast."""
    return isinstance(op, LinalgOp) and "reduction" not in op.iterators


def is_view(op: Operation | None) -> bool:
    """Whether the op only gives its source another shape, or takes a part of it."""
    return op is not None and op.name in _VIEWS


def is_size_query(op: Operation) -> bool:
    """Whether the op needs only a size of its operand, which is known without computing that."""
    return isinstance(op, DimOp) and op.constant_index is not None


def not_elementwise(op: Tileable) -> Declined:
    message = f"not fused: {op.name} is not elementwise"
    return Declined("not-elementwise", message, hint="tile it by itself")


def behind_view(op: Operation, view: Operation) -> Declined:
    message = f"not fused: a tile does not pass the {view.name} between {op.name} and the tiled op"
    hint = "leave whole the dims that it changes"
    return Declined("behind-reshape", message, view, hint=hint)


def unfinished_tile(op: Operation) -> Declined:
    return Declined(
        "reduction-outermost",
        f"not fused: {op.name} must run once for each element, but the outermost new loop is a"
        " reduction",
        hint="tile a parallel loop first",
    )


def may_be_skipped(op: Operation) -> Declined:
    message = f"not fused: {op.name} must run even if the window is empty, and then no tile does"
    return Declined("may-be-empty", message, hint="give the window a static size")


def not_owned(op: Operation) -> Declined:
    message = (
        f"not fused: the loop starts from the result of {op.name}, and its iterations are not"
        " proven to read and write a tile each that is theirs alone"
    )
    return Declined("tiles-not-owned", message, hint="fuse before tiling a reduction")


def uncovered(op: Operation) -> Declined:
    message = f"not fused: the loop's tiles are not proven to cover the result of {op.name}"
    return Declined("tiles-do-not-cover", message, hint="take the loop's bounds from that result")

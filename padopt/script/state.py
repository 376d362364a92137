"""The state that adapters share: the payload of handles, the rewriter, and diagnostics."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from padopt.diagnostics import Diagnostic, Location, Note
from padopt.dialects.transform.control import NamedSequenceOp
from padopt.dialects.transform.handles import OPS, PARAMS, TargetOp, parameter_of
from padopt.ir import (
    DYNAMIC,
    INDEX,
    AffineMapAttr,
    Attribute,
    DialectType,
    Extent,
    IntegerAttr,
    Operation,
    Size,
    TypeAttr,
    Value,
)
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.script.failures import (
    Payloads,
    Silenceable,
    declined,
    definite,
    silenceable,
    wrong_kind,
)

if TYPE_CHECKING:
    from padopt.transforms.hoisting.pads.costs import PadCost
from padopt.script.handles import Handles, Payload

Op = TypeVar("Op", bound=Operation)
Made = Sequence[Operation | Sequence[Operation] | None]
"""What a rewrite of one op adds to each result: an op, several, or None."""


class Host(Protocol):
    """The part of a pass's context that scripts use."""

    remarks: bool
    wants_records: bool
    records: "list[PadCost]"

    @property
    def rewriter(self) -> Rewriter: ...
    def selected(self, op: Operation) -> bool: ...
    def applied(self, place: Operation | Location, code: str, message: str) -> None: ...
    def remark(self, place: Operation | Location, code: str, message: str) -> None: ...
    def warn(
        self, place: Operation | Location | None, code: str, message: str, *notes: Note
    ) -> None: ...
    def emit(self, diagnostic: Diagnostic) -> None: ...
    def write(self, text: str, *, stdout: bool = False) -> None: ...


class State:
    def __init__(
        self,
        root: Operation,
        context: Host,
        callees: dict[Operation, list[NamedSequenceOp]],
        run_pass: Callable[[Operation, Operation, str, str], None],
    ) -> None:
        self.root = root
        self.context = context
        self.callees = callees
        """The definitions of each script op's `sequence_names`."""
        self.run_pass = run_pass
        """Runs a pass, given the script op, the op to run on, and the pass's name and options."""
        self.handles = Handles(root)
        self.rewriter = context.rewriter.with_listener(self.handles)
        """The context's rewriter, with the handles listening to it."""
        self._shapes: dict[Value, tuple[int, dict[int, Extent]]] = {}

    def ops(self, handle: Value) -> list[Operation]:
        return self.handles[handle]

    def bind(self, handle: Value, items: Sequence[Payload], since: int | None = None) -> None:
        """Make a handle hold the items. Raises InputError if they do not fit its type."""
        assert isinstance(handle.type, DialectType)
        for item in items:
            _check_type(handle, handle.type, item)
        self.handles.bind(handle, items, since)

    def each(
        self,
        op: TargetOp,
        kind: type[Op],
        rewrite: Callable[[Op], Made | Declined],
        *,
        works_inside: bool = False,
    ) -> Payloads:
        """Rewrites the targets one by one, and gathers what that adds to the op's results.

        If one target is declined or raises Silenceable, the others are still rewritten.
        A rewrite that `works_inside` its target must honour `--lines` itself.
        """
        results: list[list[Operation]] = [[] for _ in op.results]
        failures: list[Diagnostic] = []
        start = self.handles.now()
        for listed in self.ops(op.target):
            target = self.handles.current(listed, start)
            if target is None or not (works_inside or self.context.selected(target)):
                continue
            try:
                made = _rewrite_one(op, target, kind, rewrite)
            except Silenceable as failure:
                failures += failure.diagnostics
                continue
            for result, more in zip(results, made, strict=True):
                result += [more] if isinstance(more, Operation) else more or ()
        results = [self.current(result, start) for result in results]
        if failures:
            raise Silenceable(*failures, results=results)
        return results

    def current(self, items: Iterable[Payload], since: int) -> list[Any]:
        """The items that were read at the time `since`, with replacements applied and erased ones
        dropped."""
        return [new for old in items if (new := self.handles.current(old, since)) is not None]

    def remember_shapes(self, loop: Operation, shapes: Sequence[dict[int, Extent]]) -> None:
        """Record which dims the results of a tiled op equal, since its loops no longer imply
        that."""
        now = self.handles.now()
        self._shapes |= {r: (now, shape) for r, shape in zip(loop.results, shapes, strict=True)}

    def known_shapes(self, loop: Operation) -> dict[Value, dict[int, Extent]]:
        """The shapes that `remember_shapes` recorded for a loop, less those of erased tensors."""
        shapes: dict[Value, dict[int, Extent]] = {}
        for result in filter(self._shapes.__contains__, loop.results):
            since, shape = self._shapes[result]
            shapes[result] = {
                dim: Extent(tensor, extent.dim)
                for dim, extent in shape.items()
                if (tensor := self.handles.current(extent.value, since)) is not None
            }
        return shapes

    def sizes(
        self, op: TargetOp, static: Sequence[int], dynamic: Sequence[Value]
    ) -> dict[Operation, list[Size]]:
        """A list such as `[4, %size]`, for each of the op's targets.

        A handle in it holds one item for all targets, or one for each: an integer parameter, or
        an op with one result of type index.
        """
        targets, handles = self.ops(op.target), iter(dynamic)
        sizes: dict[Operation, list[Size]] = {target: [] for target in targets}
        for size in static:
            column = [size] if size != DYNAMIC else self._column(op, next(handles), len(targets))
            for position, target in enumerate(targets):
                sizes[target].append(column[position % len(column)])
        return sizes

    def _column(self, op: Operation, handle: Value, count: int) -> list[Size]:
        items, is_param = self.handles[handle], PARAMS.accepts(handle.type)
        if len(items) not in (1, count):
            what = "parameter values" if is_param else "dynamic size-producing operations"
            message = f"expected as many {what} ({len(items)}) as target ops ({count})"
            raise silenceable(op, "bad-size", message, Note("for this handle", handle.location))
        return self.sizes_in(op, handle)

    def sizes_in(self, op: Operation, handle: Value) -> list[Size]:
        """The size that each item of the handle stands for."""
        items, is_param = self.handles[handle], PARAMS.accepts(handle.type)
        if is_param and all(isinstance(item, IntegerAttr) for item in items):
            return [item.signed for item in items]
        if not is_param and all(item.result_types == [INDEX] for item in items):
            return [item.result for item in items]
        message = "expected sizes to be integers, or produced by ops with a single index result"
        raise silenceable(op, "bad-size", message, Note("for this handle", handle.location))


def _rewrite_one(
    op: Operation, target: Operation, kind: type[Op], rewrite: Callable[[Op], Made | Declined]
) -> Made:
    if not isinstance(target, kind):
        raise wrong_kind(op, target)
    made = rewrite(target)
    if isinstance(made, Declined):
        raise declined(op, target, made)
    return made


def _check_type(handle: Value, type_: DialectType, item: Payload) -> None:
    wanted = parameter_of(type_)
    if OPS.accepts(type_) and isinstance(item, Operation) and wanted not in ("", item.name):
        message = f"incompatible payload operation name expected {wanted} vs {item.name}"
        note = Note("payload operation", item.location)
        raise definite(handle.owner, "handle-type", message, note)
    if isinstance(item, Attribute):
        fits = {
            "transform.param": isinstance(item, IntegerAttr) and str(item.type) == wanted,
            "transform.affine_map": isinstance(item, AffineMapAttr),
            "transform.type": isinstance(item, TypeAttr),
        }
        if not fits.get(type_.name, True):
            message = f"expected the parameter to fit {type_}, but it is {item}"
            raise definite(handle.owner, "handle-type", message)

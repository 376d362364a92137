"""What gates and padding passes say of the ops that they cannot see into."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from padopt.analysis import iree
from padopt.diagnostics import Diagnostic, Note
from padopt.dialects.linalg.structured import IndexedOp
from padopt.ir import UNKNOWN, ContainerType, Operation, Type, Value, VectorType
from padopt.passes import Context, option
from padopt.passes.builtin._linalg_targets import is_named
from padopt.passes.context import CANNOT_JUDGE
from padopt.rewrite.capture_barriers import seen_through
from padopt.syntax.preserving.trivia import written_of

_TO_LINALG = "--torch-backend-to-linalg-on-tensors-backend-pipeline"
LOWERINGS = {
    "tosa.": (
        "mlir-opt --pass-pipeline='builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg,"
        "tosa-to-arith,tosa-to-tensor,tosa-to-scf,canonicalize))'"
    ),
    "stablehlo.": "iree-opt --iree-stablehlo-input-transformation-pipeline",
    "torch.operator": f"iree-opt --torch-onnx-to-torch-backend-pipeline {_TO_LINALG}",
    "torch.aten.": f"iree-opt --torch-function-to-torch-backend-pipeline {_TO_LINALG}",
    "iree_linalg_ext.attention": (
        "iree-opt --pass-pipeline='builtin.module(any("
        "iree-linalg-ext-convert-attention-to-online-attention,iree-linalg-ext-decompose-attention))'"
    ),
}
"""For the start of an op's name, the command that lowers such ops to linalg."""

_LEFT_ALONE = "ops-left-alone"
_MAX_ERRORS = 4
_MAX_NAMES = 24
_TENSOR_TYPE = re.compile(
    r"(?<![\w.])(?:tensor|memref)\s*<|![\w.]*(?:tensor|memref)", re.IGNORECASE
)
_LIKELY_PRODUCT = re.compile(r"matmul|dot|conv(?!ert)|attention|linear|gemm|einsum|\.\w*mm$")


@dataclass(frozen=True, kw_only=True)
class IgnoreOption:
    """The option of a pass that speaks up about ops that it cannot see into."""

    ignore: str | None = option(
        None, "Ops that padopt cannot judge and need not report, as in my.add,util.*."
    )

    def unignored(self, ops: Sequence[Operation]) -> list[Operation]:
        if self.ignore is None:
            return list(ops)
        return [op for op in ops if not is_named(op.mlir_name, self.ignore)]


def opaque_ops(root: Operation, context: Context) -> list[Operation]:
    """The selected foreign ops that take two or more tensors, and so may hide a matmul."""
    ops = (op for op in root.walk() if op.operands[1:])
    foreign = (op for op in ops if op.is_unknown or (op.is_borrowed and isinstance(op, IndexedOp)))
    working = (op for op in foreign if not (_only_returns(op) or iree.is_boundary(op)))
    return [op for op in working if context.selected(op) and _tensors(op) > 1]


def cannot_judge(ops: Sequence[Operation], flag: str, context: Context) -> None:
    """Fail a gate with status 4, unless it also finds a fault. Ops of one name share an error."""
    groups = _by_name(ops)
    shown = list(groups.items())[:_MAX_ERRORS]
    for name, (first, *others) in shown:
        why = "padopt does not know it" if first.is_unknown else "it sums products without roles"
        more = f" (and {len(others)} more of that name)" if others else ""
        notes = []
        if name == shown[-1][0]:
            if rest := list(groups)[_MAX_ERRORS:]:
                notes.append(Note(f"nor can it judge {_listed(rest)}"))
            notes += _hints(list(groups), "to pass ops that you have checked yourself")
        message = f"{flag} cannot judge {name}{more}: {why}"
        context.emit(Diagnostic("error", CANNOT_JUDGE, message, first.location, tuple(notes)))


def warn_left_alone(ops: Sequence[Operation], flag: str, context: Context) -> None:
    """Warn that a pass has skipped these ops, unless the run has said so already."""
    if ops and not context.has_said(_LEFT_ALONE):
        groups = _by_name(ops)
        count = "an op" if len(ops) == 1 else f"{len(ops)} ops"
        message = f"{flag} left {count} alone that may do a matmul's work: {_listed(list(groups))}"
        first = next(iter(groups.values()))[0]
        context.warn(first, _LEFT_ALONE, message, *_hints(list(groups), "to silence this warning"))


def _by_name(ops: Sequence[Operation]) -> dict[str, list[Operation]]:
    """The ops by name, with the names that sound like a matmul first."""
    groups: dict[str, list[Operation]] = {}
    for op in ops:
        groups.setdefault(op.mlir_name, []).append(op)
    return dict(sorted(groups.items(), key=lambda item: not _LIKELY_PRODUCT.search(item[0])))


def _listed(names: Sequence[str]) -> str:
    more = f", and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(names[:_MAX_NAMES]) + more


def _hints(names: Sequence[str], purpose: str) -> list[Note]:
    lowerings = [
        Note(f"hint: lower the file to linalg first: {command}")
        for prefix, command in LOWERINGS.items()
        if any(name.startswith(prefix) for name in names)
    ]
    return [*lowerings, Note(f"hint: {purpose}, list them as in ignore={names[-1]}")]


def _only_returns(op: Operation) -> bool:
    """Whether the op is another project's `return` or `yield`."""
    is_bare_ending = op.next is None and not op.results and not op.regions
    return is_bare_ending and op.name.endswith((".return", ".yield"))


def _tensors(op: Operation) -> int:
    """How many operands of an unknown op may be tensors, memrefs or another dialect's tensors."""
    operands = list(map(seen_through, op.operands))
    count = sum(map(_may_be_tensor, operands))
    if any(value.type is UNKNOWN for value in operands):
        inputs, arrow, _ = _text(op).rpartition("->")
        count = max(count, len(_TENSOR_TYPE.findall(inputs)) if arrow else 0)
    return count


def _may_be_tensor(value: Value) -> bool:
    if isinstance(value.type, ContainerType):
        return not isinstance(value.type, VectorType)
    if value.type is not UNKNOWN:
        return bool(_TENSOR_TYPE.search(str(value.type)))
    # A value that only unknown ops in custom syntax touch has no type but in their text.
    text = _text(value.owner)
    if _TENSOR_TYPE.search(text):
        return True
    is_scalar_constant = value.op is not None and "const" in value.op.name
    return ":" not in text and not is_scalar_constant


def _text(op: Operation) -> str:
    """The op's custom syntax without its values and regions, and with type aliases spelled out."""
    parts = written.text if (written := written_of(op)) else ()
    return "".join(str(part) for part in parts if isinstance(part, str | Type))

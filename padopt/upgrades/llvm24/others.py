"""The rules of LLVM 24 for single ops outside arith and linalg."""

from typing import Any

from padopt.ir import (
    DYNAMIC,
    INDEX,
    DialectType,
    IntegerAttr,
    IntegerType,
    Operation,
    Result,
    Type,
    Value,
    VectorType,
)
from padopt.ir.constraints import Constraint
from padopt.syntax import Printer
from padopt.syntax.parsing.operation_state import OperationState
from padopt.syntax.versions import NewerOp, view_of

_COPY_HANDLE = DialectType("transform.op", '<"linalg.copy">')


class InBraces(NewerOp, register=False):
    """An op that writes its properties as the generic form does: `<{key = value}>`."""

    def write_angled(self, printer: Printer) -> str:
        angled = super().write_angled(printer)
        return angled and f" <{{{angled[2:-1]}}}>"


class SignedCases(NewerOp, register=False):
    """cf.switch, with `-1` where LLVM 22 prints `4294967295`. Both versions read both."""

    def case_label(self, value: IntegerAttr) -> int:
        return value.signed


def _is_step_vector(type_: Type) -> bool:
    if not isinstance(type_, VectorType) or type_.rank != 1:
        return False
    lane = type_.element
    return lane is INDEX or (isinstance(lane, IntegerType) and not lane.sign and lane.width >= 8)


class IntegerStep(NewerOp, register=False):
    """vector.step, which may count in an integer type."""

    result = Result(Constraint("a 1-D vector of indices, or of i8 or wider", _is_step_vector))

    @classmethod
    def novelty(cls, op: Operation | OperationState) -> str | None:
        types = op.result_types
        is_new = any(
            _is_step_vector(t) and getattr(t, "element", INDEX) is not INDEX for t in types
        )
        return " on integers" if is_new else None


class WithCopyHandle(NewerOp, register=False):
    """transform.structured.lower_unpack, with a fifth result for the linalg.copy."""

    copy_op = Result(_COPY_HANDLE)

    @classmethod
    def novelty(cls, op: Operation | OperationState) -> str | None:
        return " with a handle to the copy" if len(op.result_types) == 5 else None

    @classmethod
    def stand_in(cls, op: Operation) -> Operation:
        view = view_of(op, cls)
        if not isinstance(op, NewerOp):
            view.results = [*op.results, Value(_COPY_HANDLE, view, len(op.results))]
            view.results[-1].name = "copy_op"
        return view

    def to_plain(self) -> Operation | None:
        if self.copy_op.users or self.plain is None:
            return None
        view = view_of(self, self.plain)
        view.results = self.results[:-1]
        return view

    def is_respelt(self, text: str) -> bool:
        return True


def negative_padding(pad: Any) -> str | None:
    amounts = (*pad.static_low, *pad.static_high)
    return "negative padding" if any(n < 0 and n != DYNAMIC for n in amounts) else None

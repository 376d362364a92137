"""The ub dialect."""

from padopt.ir import PURE, DialectAttr, Operation, Result
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader
from padopt.syntax.lexing.kinds import Kind

_POISON = DialectAttr("ub.poison")


class PoisonOp(Operation):
    """A poison value. It has no `constant_value`, since no arith.constant could stand for it."""

    name = "ub.poison"
    value = prop.attribute(DialectAttr, "a poison attribute").default(_POISON)
    result = Result()
    format = "{attrs}{@value} : {type(result)}"
    elided = ("value",)

    effects = PURE
    is_total = True

    @classmethod
    def read_value(cls, reader: Reader, draft: Draft) -> None:
        if reader.kind() == Kind.ANGLES:
            draft.attributes["value"] = reader.angled_attribute()

    def write_value(self, printer: Printer) -> str:
        return "" if self.value is _POISON else f" <{printer.term(self.value)}>"


class UnreachableOp(Operation):
    name = "ub.unreachable"
    format = "{attrs}"

    is_terminator = True

"""The cf dialect."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from padopt.ir import (
    I1,
    I32,
    PURE,
    Block,
    DenseElementsAttr,
    IntegerAttr,
    IntegerType,
    Invalid,
    Operand,
    Operands,
    Operation,
    Successor,
    Value,
    VectorType,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import instance_of
from padopt.syntax import Draft, Printer, Reader


def _destination(block: str, operands: str) -> str:
    """The format of `^bb1(%a : i32)`."""
    return f"{{{block}}}{{{operands}?({{{operands}}} : {{type({operands})}})}}"


class AssertOp(Operation):
    name = "cf.assert"
    arg = Operand(I1)
    msg = prop.string()
    format = " {arg}, {msg}{attrs}"

    # It may stop the program, so nothing that may be undefined moves past it.
    effects = ("unknown",)


class _Branch(Operation):
    is_terminator = True
    effects = PURE

    def successor_operands(self) -> Sequence[Sequence[Value]]:
        """What is passed to each successor."""
        raise NotImplementedError

    def verify_structure(self) -> None:
        passed = zip(self.successors, self.successor_operands(), strict=True)
        for position, (block, operands) in enumerate(passed):
            given, wanted = [v.type for v in operands], [a.type for a in block.arguments]
            if given != wanted:
                raise Invalid(f"passes {given} to successor #{position}, which takes {wanted}")


class BranchOp(_Branch):
    name = "cf.br"
    dest_operands = Operands()
    dest = Successor()
    format = f" {_destination('dest', 'dest_operands')}{{attrs}}"

    def successor_operands(self) -> Sequence[Sequence[Value]]:
        return [self.operands]


class CondBranchOp(_Branch):
    name = "cf.cond_br"
    condition = Operand(I1)
    true_operands = Operands()
    false_operands = Operands()
    branch_weights = prop.dense_integers(I32).optional()
    true_dest = Successor()
    false_dest = Successor()
    format = (
        " {condition}{branch_weights? weights({branch_weights})}"
        f", {_destination('true_dest', 'true_operands')}"
        f", {_destination('false_dest', 'false_operands')}{{attrs}}"
    )

    def successor_operands(self) -> Sequence[Sequence[Value]]:
        return [self.true_operands, self.false_operands]

    def verify_signature(self) -> None:
        weights = self.branch_weights
        if weights and (len(weights) != 2 or not any(weights)):
            raise Invalid("needs two weights that are not both zero")


class SwitchOp(_Branch):
    name = "cf.switch"
    flag = Operand(instance_of("an integer", IntegerType))
    default_operands = Operands()
    case_operands = Operands()
    case_values = prop.attribute(DenseElementsAttr, "dense integers").optional()
    case_operand_segments = prop.dense_integers(I32)
    default_destination = Successor()
    more_successors = True
    format = " {flag} : {type(flag)}, [{@cases}]{attrs}"
    elided = ("case_values", "case_operand_segments")

    def successor_operands(self) -> Sequence[Sequence[Value]]:
        ends = pairwise(accumulate(self.case_operand_segments, initial=0))
        return [self.default_operands, *(self.case_operands[start:end] for start, end in ends)]

    @classmethod
    def read_cases(cls, reader: Reader, draft: Draft) -> None:
        type_ = draft.types["flag"][0]
        if not isinstance(type_, IntegerType):
            raise Invalid(f"'flag' must be an integer, but is {type_}")

        def read_destination(field: str) -> int:
            reader.expect(":")
            draft.successors.append(reader.successor())
            if not reader.accept("("):
                return 0
            uses, types = reader.typed_uses()
            if len(uses) != len(types):
                raise reader.error(f"expected {len(uses)} types", reader.position - 1)
            reader.expect(")")
            draft.uses.setdefault(field, []).extend(uses)
            draft.types.setdefault(field, []).extend(types)
            return len(uses)

        reader.expect("default")
        read_destination("default_operands")
        values, counts = [], []
        while reader.accept(","):
            values.append(IntegerAttr(reader.integer(), type_))
            counts.append(read_destination("case_operands"))
        draft.set(case_operand_segments=counts)
        if values:
            draft.set(case_values=DenseElementsAttr.of(VectorType((len(values),), type_), values))

    def case_label(self, value: IntegerAttr) -> int:
        return value.unsigned

    def write_cases(self, printer: Printer) -> str:
        def write(label: object, block: Block, operands: Sequence[Value]) -> str:
            passed = f"({printer.typed_values(operands)})" if operands else ""
            return f"\n{printer.indent}  {label}: {printer.block_name(block)}{passed}"

        values = self.case_values.integers() if self.case_values else []
        labels = ["default", *(self.case_label(IntegerAttr(n, self.flag.type)) for n in values)]
        text = ",".join(map(write, labels, self.successors, self.successor_operands()))
        return f"{text}\n{printer.indent}" if values else text

    def verify_signature(self) -> None:
        counts = self.case_operand_segments
        if sum(counts) != len(self.case_operands) or min(counts, default=0) < 0:
            raise Invalid("needs 'case_operand_segments' to add up to the operands of its cases")
        if self.case_values and self.case_values.type.element is not self.flag.type:
            raise Invalid(f"needs case values of type {self.flag.type}")

    def verify_structure(self) -> None:
        values = self.case_values.type.element_count if self.case_values else 0
        if not values == len(self.case_operand_segments) == len(self.successors) - 1:
            raise Invalid("needs one value, one successor and one operand segment for each case")
        super().verify_structure()

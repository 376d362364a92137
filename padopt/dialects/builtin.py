"""The builtin dialect."""

from padopt.ir import PURE, Body, Folded, Invalid, Operands, Operation, Results
from padopt.ir import properties as prop


class ModuleOp(Operation):
    name = "builtin.module"
    sym_name = prop.symbol_name().optional()
    sym_visibility = prop.string().optional()
    body = Body()
    format = "{sym_name? {sym_name}}{attrs(keyword)} {body}"

    default_dialect = "builtin"
    is_isolated = is_symbol_table = has_graph_regions = True
    needs_terminator = False

    def verify_signature(self) -> None:
        for key in self.discardable_attributes:
            if "." not in key:
                raise Invalid(f"can only have attributes with a dialect prefix, not '{key}'")

    def verify_structure(self) -> None:
        if self.body.block.arguments:
            raise Invalid("must have no region arguments")


class UnrealizedConversionCastOp(Operation):
    name = "builtin.unrealized_conversion_cast"
    inputs = Operands()
    outputs = Results()
    format = "{inputs? {inputs} : {type(inputs)}} to {type(outputs)}{attrs}"

    effects = PURE
    is_total = True

    def verify_signature(self) -> None:
        if not self.outputs:
            raise Invalid("needs at least one result")

    def fold(self) -> Folded:
        if self.operand_types == self.result_types:
            return self.inputs
        producer = self.inputs[0].op if self.inputs else None
        if isinstance(producer, UnrealizedConversionCastOp) and (
            producer.results == list(self.inputs) and producer.operand_types == self.result_types
        ):
            return producer.inputs
        return None

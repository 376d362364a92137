"""The script ops that make handles out of handles, and change nothing."""

from padopt.dialects.transform.handles import (
    HANDLE,
    MOVED_OPS,
    OPS,
    PARAMS,
    TYPES,
    VALUES,
    ScriptOp,
    TargetOp,
    same_kind,
)
from padopt.ir import I32, Attribute, DictionaryAttr, Invalid, Operand, Operands, Result, Results
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader

_INTERFACES = ("LinalgOp", "TilingInterface", "LoopLikeInterface")


class MatchOp(TargetOp):
    name = "transform.structured.match"
    ops = prop.array_of(prop.string()).optional()
    interface = prop.keyword(*_INTERFACES, type_=I32).optional()
    op_attrs = prop.attribute(DictionaryAttr, "a dictionary").optional()
    filter_result_type = prop.type_value().optional()
    filter_operand_types = prop.array_of(prop.type_value()).optional()
    result = Result(OPS)
    format = (
        "{@kinds}{op_attrs? attributes {op_attrs}}"
        "{filter_result_type? filter_result_type = {filter_result_type}}"
        "{filter_operand_types? filter_operand_types = {filter_operand_types}}"
        " in {target}" + TYPES
    )
    elided = ("ops", "interface")

    @classmethod
    def read_kinds(cls, reader: Reader, draft: Draft) -> None:
        if reader.accept("ops"):
            reader.expect("{")
            draft.set(ops=reader.delimited("[]", reader.string))
            reader.expect("}")
        if reader.accept("interface"):
            reader.expect("{")
            draft.set(interface=reader.keyword(_INTERFACES))
            reader.expect("}")

    def write_kinds(self, printer: Printer) -> str:
        ops = "" if self.ops is None else f" ops{{{printer.term(self.attributes['ops'])}}}"
        return ops + (f" interface{{{self.interface}}}" if self.interface else "")

    def verify_signature(self) -> None:
        for name in self.ops or ():
            if name in MOVED_OPS:
                raise Invalid(f"can never match {name}, which is now {MOVED_OPS[name]}")


class SelectOp(TargetOp):
    name = "transform.select"
    op_name = prop.string()
    result = Result(OPS)
    format = " {op_name} in {target}" + TYPES


class GetProducerOfOperandOp(TargetOp):
    name = "transform.get_producer_of_operand"
    operand_number = prop.integer()
    result = Result(OPS)
    format = " {target}[{operand_number}]" + TYPES


class GetConsumersOfResultOp(TargetOp):
    name = "transform.get_consumers_of_result"
    result_number = prop.integer()
    result = Result(OPS)
    format = " {target}[{result_number}]" + TYPES


class GetParentOp(TargetOp):
    name = "transform.get_parent_op"
    isolated_from_above = prop.flag()
    allow_empty_results = prop.flag()
    op_name = prop.string().optional()
    deduplicate = prop.flag()
    nth_parent = prop.integer().default(1)
    result = Result(OPS)
    format = " {target}" + TYPES

    def verify_signature(self) -> None:
        if self.nth_parent < 1:
            raise Invalid("attribute 'nth_parent' must be positive")


class GetDefiningOp(ScriptOp):
    name = "transform.get_defining_op"
    target = Operand(VALUES)
    result = Result(OPS)
    format = " {target}" + TYPES


class GetValuesOp(TargetOp):
    """Picks operands or results by position: `[0, -1]`, `[except(0)]` or `[all]`."""

    raw_position_list = prop.dense_integers()
    is_inverted = prop.flag()
    is_all = prop.flag()
    result = Result(VALUES)
    format = " {target}[{@positions}]" + TYPES
    elided = ("raw_position_list", "is_inverted", "is_all")

    @classmethod
    def read_positions(cls, reader: Reader, draft: Draft) -> None:
        if reader.accept("all"):
            draft.set(is_all=True, raw_position_list=())
        elif reader.accept("except"):
            draft.set(is_inverted=True, raw_position_list=reader.delimited("()", reader.integer))
        else:
            draft.set(raw_position_list=reader.separated(reader.integer))

    def write_positions(self, printer: Printer) -> str:
        listed = printer.sizes(self.raw_position_list)
        return "all" if self.is_all else f"except({listed})" if self.is_inverted else listed

    def verify_signature(self) -> None:
        positions = self.raw_position_list
        if self.is_all == bool(positions) or (self.is_all and self.is_inverted):
            raise Invalid("needs either 'all' or a list of positions")
        if len(set(positions)) < len(positions):
            raise Invalid("expected the listed values to be unique")


class GetOperandOp(GetValuesOp):
    name = "transform.get_operand"


class GetResultOp(GetValuesOp):
    name = "transform.get_result"


class SplitHandleOp(ScriptOp):
    name = "transform.split_handle"
    handle = Operand(HANDLE)
    pass_through_empty_handle = prop.boolean().default(True)
    fail_on_payload_too_small = prop.boolean().default(True)
    overflow_result = prop.integer().optional()
    outputs = Results(HANDLE)
    format = " {handle}" + TYPES

    def verify_signature(self) -> None:
        if self.overflow_result is not None and not 0 <= self.overflow_result < len(self.results):
            raise Invalid("overflow_result is not a valid result index")
        if not all(same_kind(self.handle.type, type_) for type_ in self.result_types):
            raise Invalid("expects its results to be the same kind of handle as its operand")


class MergeHandlesOp(ScriptOp):
    name = "transform.merge_handles"
    deduplicate = prop.flag()
    handles = Operands(HANDLE, like="result")
    result = Result(HANDLE)
    format = "{deduplicate? deduplicate} {handles}{attrs} : {type(result)}"

    def verify_signature(self) -> None:
        if not self.handles:
            raise Invalid("needs at least one handle")


class CastOp(TargetOp):
    name = "transform.cast"
    result = Result(OPS)
    format = " {target}{attrs} : {type(target)} to {type(result)}"


class NumAssociationsOp(ScriptOp):
    name = "transform.num_associations"
    handle = Operand(HANDLE)
    result = Result(PARAMS)
    format = " {handle}" + TYPES


class ParamConstantOp(ScriptOp):
    name = "transform.param.constant"
    value = prop.attribute(Attribute, "an attribute")
    result = Result(PARAMS)
    format = " {value}{attrs} -> {type(result)}"

"""The script ops that test ops, and those that run a named sequence as a matcher."""

from collections.abc import Sequence

from padopt.dialects.transform.control import NamedSequenceOp, check_kinds, find_sequence
from padopt.dialects.transform.handles import HANDLE, OPS, PARAMS, TYPES, ScriptOp, TargetOp
from padopt.ir import I32, Invalid, Operand, Operands, Result, Results, SymbolTables
from padopt.ir import properties as prop
from padopt.ir.attributes import SymbolRefAttr
from padopt.syntax import Draft, Printer, Reader


class MatchOperationNameOp(TargetOp):
    name = "transform.match.operation_name"
    op_names = prop.array_of(prop.string())
    format = " {target} {op_names}{attrs} : {type(target)}"


class MatchOperationEmptyOp(TargetOp):
    name = "transform.match.operation_empty"
    format = " {target}{attrs} : {type(target)}"


class MatchParamCmpIOp(ScriptOp):
    name = "transform.match.param.cmpi"
    predicate = prop.keyword("eq", "ne", "lt", "le", "gt", "ge", type_=I32)
    param = Operand(PARAMS)
    reference = Operand(like="param")
    format = " {predicate} {param}, {reference}{attrs} : {type(param)}"


def _check_matcher(op: ScriptOp, matcher: NamedSequenceOp) -> None:
    inputs = matcher.signature.inputs
    check_kinds(f"the arguments of the matcher @{matcher.sym_name}", inputs, op.operand_types)
    for position in range(len(inputs)):
        if matcher.is_marked(position, "consumed"):
            raise Invalid(f"does not expect matcher symbol to consume its operand #{position}")


class CollectMatchingOp(TargetOp):
    name = "transform.collect_matching"
    matcher = prop.symbol_ref()
    outputs = Results(HANDLE)
    format = " {matcher} in {target}" + TYPES

    def sequence_names(self) -> Sequence[tuple[str, ...]]:
        return [self.matcher]

    def verify_symbols(self, symbols: SymbolTables) -> None:
        matcher = find_sequence(self, self.matcher, symbols)
        _check_matcher(self, matcher)
        check_kinds("its results", self.result_types, matcher.signature.outputs)


class ForeachMatchOp(TargetOp):
    name = "transform.foreach_match"
    forwarded_inputs = Operands(HANDLE)
    restrict_root = prop.flag()
    flatten_results = prop.flag()
    matchers = prop.array_of(prop.symbol_ref())
    actions = prop.array_of(prop.symbol_ref())
    updated_root = Result(OPS)
    forwarded_outputs = Results(HANDLE)
    format = (
        "{anyorder:{restrict_root? restrict_root}{flatten_results? flatten_results}}"
        " in {target}{forwarded_inputs?, {forwarded_inputs}} {@pairs}" + TYPES
    )
    elided = ("matchers", "actions")

    consumes_target = True

    def result_hints(self) -> Sequence[str]:
        return ["updated_root", *["yielded"] * len(self.forwarded_outputs)]

    @classmethod
    def read_pairs(cls, reader: Reader, draft: Draft) -> None:
        def read_pair() -> tuple[str, str]:
            matcher = reader.symbol()
            reader.expect("->")
            return matcher, reader.symbol()

        pairs = reader.separated(read_pair)
        draft.set(matchers=[(m,) for m, _ in pairs], actions=[(a,) for _, a in pairs])

    def write_pairs(self, printer: Printer) -> str:
        pairs = zip(self.matchers, self.actions, strict=True)
        start = f"\n{printer.indent}    "
        return ", ".join(f"{start}{SymbolRefAttr(m)} -> {SymbolRefAttr(a)}" for m, a in pairs)

    def sequence_names(self) -> Sequence[tuple[str, ...]]:
        return [*self.matchers, *self.actions]

    def verify_signature(self) -> None:
        if len(self.matchers) != len(self.actions) or not self.matchers:
            raise Invalid("expected the same number of matchers and actions, and at least one")

    def verify_symbols(self, symbols: SymbolTables) -> None:
        for names in zip(self.matchers, self.actions, strict=True):
            matcher, action = (find_sequence(self, name, symbols) for name in names)
            _check_matcher(self, matcher)
            what = f"the arguments of the action @{action.sym_name}"
            check_kinds(what, action.signature.inputs, matcher.signature.outputs)
            what = f"the results of the action @{action.sym_name}"
            check_kinds(what, action.signature.outputs, self.result_types[1:])


class PdlMatchOp(TargetOp):
    name = "transform.pdl_match"
    pattern_name = prop.symbol_ref()
    matched = Result(OPS)
    format = " {pattern_name} in {target}" + TYPES

"""The script ops that run patterns and passes on all that is inside an op."""

import re
from collections.abc import Iterator

from padopt.dialects.transform.handles import OPS, PARAMS, ScriptOp, TargetOp, is_script_op
from padopt.ir import (
    ArrayAttr,
    Attribute,
    Block,
    Body,
    DialectAttr,
    DictionaryAttr,
    Invalid,
    Operands,
    Result,
    define_op,
)
from padopt.ir import properties as prop
from padopt.ir.attributes import quote
from padopt.syntax import Draft, Printer, Reader
from padopt.syntax.lexing.kinds import Kind

_PARAM_OPERAND = "transform.param_operand"


class PatternsOp(ScriptOp):
    """An op inside `transform.apply_patterns`, which names a set of patterns."""

    format = "{attrs}"


for _name in (
    "canonicalization",
    "linalg.decompose_pad",
    "linalg.tiling_canonicalization",
    "scf.for_loop_canonicalization",
    "tensor.fold_tensor_subset_ops",
):
    define_op(PatternsOp, f"transform.apply_patterns.{_name}")


class FoldTensorEmptyOp(PatternsOp):
    name = "transform.apply_patterns.tensor.fold_tensor_empty"
    fold_single_use_only = prop.boolean().default(False)


class ApplyPatternsOp(TargetOp):
    name = "transform.apply_patterns"
    apply_cse = prop.flag()
    max_iterations = prop.integer().default(-1)
    max_num_rewrites = prop.integer().default(-1)
    patterns = Body(blocks="optional")
    format = " to {target} {patterns}{attrs} : {type(target)}"

    needs_terminator = False

    def after_reading(self) -> None:
        if not self.patterns.blocks:
            self.patterns.append(Block())

    def verify_structure(self) -> None:
        for op in (op for block in self.patterns.blocks for op in block.ops):
            if not (isinstance(op, PatternsOp) or (op.is_unknown and is_script_op(op))):
                raise Invalid(f"may hold only sets of patterns, not {op.name}")


class _ApplyOp(TargetOp):
    format = " to {target}{attrs} : {type(target)}"


class ApplyCseOp(_ApplyOp):
    name = "transform.apply_cse"


class ApplyDceOp(_ApplyOp):
    name = "transform.apply_dce"


class ApplyLicmOp(_ApplyOp):
    name = "transform.apply_licm"


def param_position(option: Attribute) -> int | None:
    """Which of the dynamic options an option's value stands for, if any."""
    if not (isinstance(option, DialectAttr) and option.name == _PARAM_OPERAND):
        return None
    found = re.match(r"<\s*index\s*=\s*(\d{1,9})\b", option.body)
    return int(found[1]) if found else -1


def option_items(option: Attribute) -> Iterator[Attribute]:
    """The value itself, or all that is in an array."""
    if isinstance(option, ArrayAttr):
        for item in option.items:
            yield from option_items(item)
    else:
        yield option


class ApplyRegisteredPassOp(TargetOp):
    name = "transform.apply_registered_pass"
    pass_name = prop.string()
    options = prop.attribute(DictionaryAttr, "a dictionary").default(DictionaryAttr(()))
    dynamic_options = Operands(PARAMS)
    result = Result(OPS)
    format = (
        " {pass_name}{options? with options = {@options}} to {target}{attrs}"
        " : {signature(operands, results)}"
    )

    consumes_target = True

    @classmethod
    def read_options(cls, reader: Reader, draft: Draft) -> None:
        uses = draft.uses.setdefault("dynamic_options", [])
        options: dict[str, Attribute] = {}

        def read_value() -> Attribute:
            if reader.peek() == "[":
                return ArrayAttr(tuple(reader.delimited("[]", read_value)))
            if not reader.at_value():
                return reader.attribute()
            uses.append(reader.use())
            return DialectAttr(_PARAM_OPERAND, f"<index = {len(uses) - 1} : i64>")

        def read_option() -> None:
            key = reader.string() if reader.kind() == Kind.STRING else reader.keyword()
            if key in options:
                raise reader.error(f"option '{key}' is given twice", reader.position - 1)
            reader.expect("=")
            options[key] = read_value()

        reader.delimited("{}", read_option)
        draft.set(options=DictionaryAttr.of(options))

    def write_options(self, printer: Printer) -> str:
        def spell(option: Attribute) -> str:
            if isinstance(option, ArrayAttr):
                return f"[{', '.join(map(spell, option.items))}]"
            if (position := param_position(option)) is not None:
                return printer.value(self.dynamic_options[position])
            return printer.term(option)

        return "{" + ", ".join(f"{quote(k)} = {spell(v)}" for k, v in self.options.entries) + "}"

    def verify_signature(self) -> None:
        items = (item for _, option in self.options.entries for item in option_items(option))
        positions = [n for item in items if (n := param_position(item)) is not None]
        if sorted(positions) != list(range(len(self.dynamic_options))):
            raise Invalid("needs its options to name each of its parameters once")

"""Turns the functions of other projects, such as IREE's `util.func`, into `func.func`.

padopt keeps such ops as text, so their names and types are read from that text. This is done only
on a snapshot, which no rewriter watches. What cannot be converted stays unknown, and cannot be run.
"""

import re

from padopt.checking.changes import text_of
from padopt.diagnostics import InputError, Source
from padopt.dialects.func import CallOp, FuncOp, ReturnOp
from padopt.ir import (
    UNKNOWN,
    Attribute,
    DenseElementsAttr,
    DenseResourceAttr,
    FloatAttr,
    FunctionType,
    IntegerAttr,
    Operation,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    Type,
    TypeAttr,
)
from padopt.syntax import parse

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_SYMBOL = re.compile(rf'(?:@|\bsym_name = (?="))({_STRING}|[\w$.-]+)')
_NUMBERS = (DenseElementsAttr, IntegerAttr, FloatAttr)
_IDENTITIES = ("util.optimization_barrier",)


def convert_foreign_functions(root: Operation) -> None:
    """Converts each unknown op that is named `DIALECT.func` and has one region."""
    unknown = [op for op in root.walk() if op.is_unknown and op is not root]
    functions = [op for op in unknown if op.name.endswith(".func") and len(op.regions) == 1]
    if not functions:
        return
    definitions = [text_of(op) for op in unknown if op.name == "util.global"]
    globals_ = {_symbol(text): text for text in definitions}
    for function in functions:
        _convert(function, globals_)


def _symbol(text: str) -> str:
    found = _SYMBOL.search(text)
    return found[1].strip('"') if found else ""


def _parsed(text: str) -> Operation | None:
    """The one op in a text, if it can be read."""
    try:
        return parse(Source("<signature>", text)).regions[0].block.first
    except InputError:
        return None


def _parenthesized(text: str) -> str:
    """The first list in parentheses."""
    depth, start = 0, text.find("(")
    for found in re.finditer(rf"{_STRING}|[()]", text):
        depth += (found[0] == "(") - (found[0] == ")")
        if found[0] == ")" and not depth:
            return text[start : found.end()]
    return ""


def _types(spelling: str) -> tuple[Type, ...] | None:
    """The types in a parenthesized list, which may name them as a signature does."""
    declaration = _parsed(f"func.func private @f{spelling}")
    return declaration.signature.inputs if isinstance(declaration, FuncOp) else None


def _convert(function: Operation, globals_: dict[str, str]) -> None:
    text, region = text_of(function), function.regions[0]
    name = _SYMBOL.search(text)
    if not name or not region.blocks or not all(block.last for block in region.blocks):
        return
    arguments = region.block.arguments
    inputs: tuple[Type, ...] | None = tuple(argument.type for argument in arguments)
    if inputs and UNKNOWN in inputs:
        inputs = _types(_parenthesized(text[name.end() :]))
    dialect = function.name.removesuffix(".func")
    returns = [b.terminator for b in region.blocks if b.terminator.name == f"{dialect}.return"]
    if inputs is None or len(inputs) != len(arguments) or not returns:
        return
    for argument, type_ in zip(arguments, inputs, strict=True):
        argument.type = type_
    for op in region.walk():
        if op.is_unknown and not op.regions:
            _convert_inner(op, dialect, globals_)
    outputs = tuple(returns[0].operand_types)
    for op in returns:
        _replace(op, ReturnOp(op.operands))
    attributes: dict[str, Attribute] = {
        "sym_name": StringAttr(_symbol(text)),
        "function_type": TypeAttr(FunctionType(inputs, outputs)),
    }
    if re.search(r"\bprivate\b", text[: name.start()]):
        attributes["sym_visibility"] = StringAttr("private")
    _replace(function, FuncOp((), (), attributes, [region.take()]))


def _convert_inner(op: Operation, dialect: str, globals_: dict[str, str]) -> None:
    if op.name == f"{dialect}.call":
        text = text_of(op)
        types = _result_types(op, text)
        if types is not None:
            _replace(op, CallOp(op.operands, types, {"callee": SymbolRefAttr((_symbol(text),))}))
    elif op.name in _IDENTITIES and len(op.operands) == len(op.results):
        for result, operand in zip(op.results, op.operands, strict=True):
            result.replace_uses(operand)
        op.erase()
    elif op.name == "util.unfoldable_constant":
        if constant := _constant(text_of(op).partition(op.name)[2]):
            _replace(op, constant)
    elif op.name == "util.global.load":
        name = _symbol(text_of(op))
        if constant := _global_value(name, globals_.get(name, "")):
            _replace(op, constant)


def _result_types(call: Operation, text: str) -> tuple[Type, ...] | None:
    types: tuple[Type, ...] | None = tuple(call.result_types)
    if types and UNKNOWN in types:
        spelling = text.rpartition(") -> ")[2].strip()
        types = _types(spelling if spelling.startswith("(") else f"({spelling})")
    return types if types is not None and len(types) == len(call.results) else None


def _constant(spelling: str) -> Operation | None:
    constant = _parsed(f"%value = arith.constant {spelling}")
    return constant and constant.clone()


def _global_value(name: str, definition: str) -> Operation | None:
    """The value of a global; for a tensor whose value the file does not fix, a missing resource."""
    head, _, rest = re.sub(r"\{.*?\}", "", definition).partition(f"@{name}")
    rest = rest.strip()
    constant = _constant(rest[1:]) if rest.startswith("=") and "mutable" not in head else None
    if constant and isinstance(constant.attributes["value"], _NUMBERS):
        return constant
    types = _types(f"({rest.rpartition(': ')[2].partition(' = ')[0]})")
    if not types or not isinstance(type_ := types[0], TensorType) or not type_.is_static:
        return None
    constant = _constant(f"dense_resource<global> : {type_}")
    if constant:
        constant.attributes["value"] = DenseResourceAttr(type_, name)
    return constant


def _replace(old: Operation, new: Operation) -> None:
    assert old.parent is not None
    new.location = old.location
    old.parent.insert(new, before=old)
    for result, replacement in zip(old.results, new.results, strict=True):
        replacement.name = result.name
        result.replace_uses(replacement)
    old.erase()

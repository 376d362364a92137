"""Turns the functions of other projects, such as IREE's `util.func`, into `func.func`.

padopt keeps such ops as text, so their names and types are read from that text. This is done only
on a snapshot, which no rewriter watches. What cannot be converted stays unknown, and cannot be run.
"""

import re

from padopt.analysis.symbol_uses import SymbolMentions
from padopt.checking.changes import text_of
from padopt.checking.elided import ELIDED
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
    """Converts each unknown op `DIALECT.func` that has one region, and IREE's ops in functions."""
    unknown = [op for op in root.walk() if op.is_unknown and op is not root]
    if not unknown:
        return
    _inline_globals(root, unknown)
    for op in unknown:
        if op.name.endswith(".func") and len(op.regions) == 1:
            _convert(op)
    for op in list(root.walk()):
        if op.is_unknown and not op.regions and any(x.name == "func.func" for x in op.ancestors()):
            _convert_inner(op, "util")


def _inline_globals(root: Operation, unknown: list[Operation]) -> None:
    """Replaces each `util.global.load` by a constant.

    A private global whose value the file fixes is then erased, so that a program which has
    inlined it does not differ outside its functions.
    """
    definitions = [op for op in unknown if op.name == "util.global"]
    if not definitions:
        return
    mentions = SymbolMentions(root)
    users: dict[str, list[Operation]] = {}
    for op in root.walk():
        for name in set(mentions.of(op)[1]):
            users.setdefault(name, []).append(op)
    for definition in definitions:
        text = text_of(definition)
        name = _symbol(text)
        others = [op for op in users.get(name, ()) if op.name != "util.global"]
        loads = [op for op in others if _is_load_of(op, definition, name)]
        # An initializer may store to a global that is not mutable.
        is_only_loaded = not any(_may_write(op, name) for op in others)
        fixed = _fixed_value(name, text) if is_only_loaded else None
        if (value := fixed or _open_value(name, text)) is None:
            continue
        for load in loads:
            _replace(load, value.clone())
        if fixed and re.search(r"\bprivate\b", text.partition("@")[0]):
            definition.erase()


def _is_load_of(op: Operation, definition: Operation, name: str) -> bool:
    is_beside = op.name == "util.global.load" and _module_of(op) is _module_of(definition)
    return is_beside and _symbol(text_of(op)) == name


def _may_write(op: Operation, name: str) -> bool:
    """Whether an op other than a load refers to the global, and does not just share a word."""
    if op.name == "util.global.load":
        return False
    symbols = _SYMBOL.findall(text_of(op)) if not op.regions else []
    return not op.is_unknown or name in [symbol.strip('"') for symbol in symbols]


def _module_of(op: Operation) -> Operation | None:
    return next((outer for outer in op.ancestors() if outer.is_symbol_table), None)


def _symbol(text: str) -> str:
    found = _SYMBOL.search(text)
    return found[1].strip('"') if found else ""


def _parsed(text: str) -> Operation | None:
    """The first op of a text, or None if the text does not parse."""
    try:
        return parse(Source("<signature>", text)).regions[0].block.first
    except InputError:
        return None


def _parenthesized(text: str) -> str:
    """The first parenthesized list in a text, with its parentheses."""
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


def _convert(function: Operation) -> None:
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
            _convert_inner(op, dialect)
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


def _convert_inner(op: Operation, dialect: str) -> None:
    if op.name == f"{dialect}.call":
        text = text_of(op)
        types = _result_types(op, text)
        if types is not None:
            _replace(op, CallOp(op.operands, types, {"callee": SymbolRefAttr((_symbol(text),))}))
    elif op.name in _IDENTITIES and len(op.operands) == len(op.results):
        for result, operand in zip(op.results, op.operands, strict=True):
            result.replace_uses(operand)
        op.erase()
    elif op.name == "util.unfoldable_constant" and (
        constant := _constant(text_of(op).partition(op.name)[2])
    ):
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


def _around_name(name: str, definition: str) -> tuple[str, str]:
    """The text of a global before and after its name, without its attributes."""
    head, _, rest = re.sub(r"\{.*?\}", "", definition).partition(f"@{name}")
    return head, rest.strip()


def _fixed_value(name: str, definition: str) -> Operation | None:
    """A constant with the initial value of an immutable global, if it has numbers or a resource."""
    head, rest = _around_name(name, definition)
    constant = _constant(rest[1:]) if rest.startswith("=") and "mutable" not in head else None
    value = constant.attributes["value"] if constant else None
    is_named = isinstance(value, DenseResourceAttr) and value.key != ELIDED
    return constant if is_named or isinstance(value, _NUMBERS) else None


def _open_value(name: str, definition: str) -> Operation | None:
    """A constant for a tensor global whose value the file leaves open: a resource without data."""
    rest = _around_name(name, definition)[1]
    types = _types(f"({rest.rpartition(': ')[2].partition(' = ')[0]})")
    if not types or not isinstance(type_ := types[0], TensorType) or not type_.is_static:
        return None
    constant = _constant(f"dense_resource<global> : {type_}")
    if constant:
        # The "@" keeps the global apart from a resource of the same name.
        constant.attributes["value"] = DenseResourceAttr(type_, f"@{name}")
    return constant


def _replace(old: Operation, new: Operation) -> None:
    assert old.parent is not None
    new.location = old.location
    old.parent.insert(new, before=old)
    for result, replacement in zip(old.results, new.results, strict=True):
        replacement.name = result.name
        result.replace_uses(replacement)
    old.erase()

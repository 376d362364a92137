"""Turns the functions of other projects, such as IREE's `util.func`, into `func.func`.

padopt keeps such ops as text, so their names and types are read from that text. This is done only
on a snapshot, which no rewriter watches. What cannot be converted stays unknown, and cannot be run.
"""

import re

from padopt.analysis import iree
from padopt.analysis.backward_slice import backward_slice
from padopt.analysis.bounds.assumptions import STATING_OPS, stated_facts
from padopt.analysis.effects import first_with_effects
from padopt.analysis.symbol_uses import SymbolMentions
from padopt.checking.changes import text_of
from padopt.diagnostics import InputError, Source
from padopt.dialects.arith import ConstantOp
from padopt.dialects.func import CallOp, FuncOp, ReturnOp
from padopt.dialects.tensor import EmptyOp
from padopt.ir import (
    I1,
    UNKNOWN,
    Attribute,
    DenseElementsAttr,
    DenseResourceAttr,
    Extent,
    FloatAttr,
    Formula,
    FunctionType,
    IntegerAttr,
    Operation,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    Type,
    TypeAttr,
    Value,
)
from padopt.ir.elements import ELIDED
from padopt.rewrite.builder import Builder
from padopt.syntax import parse
from padopt.syntax.preserving.trivia import is_foreign

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_SYMBOL = re.compile(rf'(?:@|\bsym_name = (?="))({_STRING}|[\w$.-]+)')
_NUMBERS = (DenseElementsAttr, IntegerAttr, FloatAttr)
_IDENTITIES = ("util.optimization_barrier", *STATING_OPS)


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
    if any(map(iree.is_boundary, unknown)):
        from padopt.checking.iree_boundary import convert_entry_points

        convert_entry_points(root)


def _inline_globals(root: Operation, unknown: list[Operation]) -> None:
    """Replaces each `util.global.load` by a constant, or by the ops that initialize the global.

    A private global whose value the file fixes is then erased, so that a program which has
    inlined it does not differ outside its functions.
    """
    definitions = [op for op in unknown if op.name == iree.GLOBAL]
    if not definitions:
        return
    mentions = SymbolMentions(root)
    users: dict[str, list[Operation]] = {}
    for op in root.walk():
        for name in set(mentions.of(op)[1]):
            users.setdefault(name, []).append(op)
    initializers = [op for op in unknown if op.name == iree.INITIALIZER]
    # A function that an initializer calls may load a global before it is stored.
    has_calls = any("call" in op.name for each in initializers for op in each.walk())
    for definition in definitions:
        if (found := iree.as_global(definition)) is None:
            continue
        others = [op for op in users.get(found.name, ()) if op.name != iree.GLOBAL]
        loads = [op for op in others if _is_load_of(op, definition, found.name)]
        # An initializer may store to a global that is not mutable.
        writers = [op for op in others if _may_write(op, found.name)]
        fixed = None if writers or found.is_mutable else _fixed_value(found)
        is_set_once = len(writers) == 1 and found.is_private and not (has_calls or found.is_mutable)
        is_inlined = is_set_once and _inline_store(writers[0], loads)
        if not is_inlined and (value := fixed or _open_value(found)):
            for load in loads:
                _replace(load, value.clone())
        if (fixed or is_inlined) and found.is_private:
            definition.erase()
    for op in initializers:
        *work, _ = [inner for block in op.regions[0].blocks for inner in block.ops] or [op]
        if len(op.regions[0].blocks) == 1 and not any(map(first_with_effects, work)):
            op.erase()


def _inline_store(store: Operation, loads: list[Operation]) -> bool:
    """Replaces each load by the ops behind the one store, if they have no effects and run first."""
    initializer = store.parent_op
    if store.name != iree.STORE or initializer is None or initializer.name != iree.INITIALIZER:
        return False
    stored = store.operands[0]
    if len(initializer.regions[0].blocks) > 1 or stored.op is None:
        return False
    ops = backward_slice(stored.op)
    holders = (op for load in loads for op in load.ancestors() if op.name == iree.INITIALIZER)
    if any(map(first_with_effects, ops)) or not all(map(initializer.is_before, holders)):
        return False
    for load in loads:
        assert load.parent is not None
        mapping: dict[Value, Value] = {}
        for op in ops:
            load.parent.insert(op.clone(mapping), before=load)
        load.result.replace_uses(mapping[stored])
        load.erase()
    store.erase()
    return True


def _is_load_of(op: Operation, definition: Operation, name: str) -> bool:
    is_beside = op.name == iree.LOAD and _module_of(op) is _module_of(definition)
    return is_beside and iree.named_symbol(op, "global") == name


def _may_write(op: Operation, name: str) -> bool:
    """Whether an op other than a load refers to the global, and does not just share a word."""
    return op.name != iree.LOAD and (not is_foreign(op) or name in iree.named_symbols(op))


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
    elif iree.tied_sizes(op) or (op.name in _IDENTITIES and len(op.operands) == len(op.results)):
        _require_what_is_stated(op)
        for result, operand in zip(op.results, op.operands, strict=False):
            result.replace_uses(operand)
        op.erase()
    elif op.name == "util.unfoldable_constant" and (
        constant := _constant(text_of(op).partition(op.name)[2])
    ):
        _replace(op, constant)


def _require_what_is_stated(op: Operation) -> None:
    """Makes the program undefined where an op's statement about sizes is false, as IREE has it.

    A tensor of negative size does that, and shows the search how far an input is from valid.
    """
    margins: list[Formula] = []
    for dim, size in iree.tied_sizes(op).items():
        difference = Formula.of(Extent(op.operands[0], dim)) - size
        margins += [difference, difference * -1]
    for result in op.results if op.name in STATING_OPS else ():
        number = Formula.of(op.operands[result.index])
        for relation, (limit, *_), _ in stated_facts(op, result):
            if relation == "multiple":
                margins.append(number % limit * -1)
            elif relation != "equal":
                margins.append(number - limit if relation == "at-least" else limit - number)
    if margins:
        assert op.parent is not None
        builder = Builder(op.parent, op, op.location)
        builder.insert(EmptyOp.build([builder.materialize(builder.minimum(0, *margins))], I1))


def _result_types(call: Operation, text: str) -> tuple[Type, ...] | None:
    types: tuple[Type, ...] | None = tuple(call.result_types)
    if types and UNKNOWN in types:
        spelling = text.rpartition(") -> ")[2].strip()
        types = _types(spelling if spelling.startswith("(") else f"({spelling})")
    return types if types is not None and len(types) == len(call.results) else None


def _constant(spelling: str) -> Operation | None:
    constant = _parsed(f"%value = arith.constant {spelling}")
    return constant and constant.clone()


def _fixed_value(found: iree.Global) -> Operation | None:
    """A constant with the initial value of a global, if that has numbers or a resource."""
    value = iree.initial_value(found)
    is_named = isinstance(value, DenseResourceAttr) and value.key != ELIDED
    return ConstantOp.create(value=value) if is_named or isinstance(value, _NUMBERS) else None


def _open_value(found: iree.Global) -> Operation | None:
    """A constant for a tensor global whose value the file leaves open: a resource without data."""
    _, written, value = iree.global_parts(found)
    stated = iree.generic_fields(found.op).get("type")
    type_ = iree.parse_type(written or value.rpartition(": ")[2]) if written or value else None
    type_ = stated.value if isinstance(stated, TypeAttr) else type_
    if not isinstance(type_, TensorType) or not type_.is_static:
        return None
    # The "@" keeps the global apart from a resource of the same name.
    return ConstantOp.create(value=DenseResourceAttr(type_, f"@{found.name}"))


def _replace(old: Operation, new: Operation) -> None:
    assert old.parent is not None
    new.location = old.location
    old.parent.insert(new, before=old)
    for result, replacement in zip(old.results, new.results, strict=True):
        replacement.name = result.name
        result.replace_uses(replacement)
    old.erase()

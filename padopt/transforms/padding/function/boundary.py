"""Moves the pads at a function's entry, and the unpads at its exit, into its signature.

    func.func @f(%x: tensor<13x50xf32>)          func.func @f(%x: tensor<16x64xf32>
      %p = tensor.pad %x ... {0.0}         =>        {padopt.padding = 0.0 : f32,
                                                      padopt.shape = array<i64: 13, 50>})

Calls in the module pad their arguments and unpad their results instead, so nothing but calls may
name the function. Only static tensors move, since a padded tensor does not tell its real size.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from padopt.analysis.symbol_uses import SymbolUsers
from padopt.dialects.func import CallOp, FuncOp, ReturnOp
from padopt.dialects.tensor import PadOp
from padopt.ir import (
    I64,
    Attribute,
    DenseArrayAttr,
    DictionaryAttr,
    FunctionType,
    Operation,
    Slice,
    TensorType,
    Type,
    Value,
    constant_of,
)
from padopt.ir.algebra import Number
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.padding.core.engine import Outcome
from padopt.transforms.utils.slicing import extract


class Plan(NamedTuple):
    function: FuncOp
    pads: dict[int, PadOp]
    """For each argument that grows, the pad that it replaces."""
    unpads: dict[int, Operation]
    """For each result that grows, the slice that it no longer needs."""
    calls: list[CallOp]
    kept: list[Value]
    """The arguments whose pad stays, since it is not constant, or they are padded already."""


def plan(function: Operation, outcome: Outcome, symbols: SymbolUsers) -> Plan | Declined | None:
    """Choose the pads and unpads to move; None if the function has none at its boundary."""
    entry, pads = function.regions[0].block, {}
    kept: list[Value] = []
    for source, pad in [(a, op) for a in entry.arguments for op in a.users if op in outcome.pads]:
        assert isinstance(pad, PadOp)
        if outcome.pads[pad] is source and source.index not in pads:
            is_new = not _has_stated_padding(function, source)
            if (
                is_new
                and source.tensor_type.is_static
                and isinstance(constant_of(pad.yielded), Number)
            ):
                pads[source.index] = pad
            else:
                kept.append(source)
    returns = [op for op in function.walk() if isinstance(op, ReturnOp)]
    unpads = {
        n: value.owner
        for n, value in enumerate(returns[0].operands if len(returns) == 1 else ())
        if value in outcome.unpadded and value.tensor_type.is_static
    }
    if not (pads or unpads or kept):
        return None
    if not isinstance(function, FuncOp):
        message = f"the signature of {function.name} stays: padopt does not know that op"
        return Declined("signature-fixed", message, hint="use func.func, or boundary=same")
    users = symbols.of(function)
    if other := next((user for user in users if not isinstance(user, CallOp)), None):
        message = f"the signature of @{function.sym_name} stays: more than calls refer to it"
        return Declined("signature-fixed", message, other, hint="use boundary=same")
    return Plan(function, pads, unpads, [user for user in users if isinstance(user, CallOp)], kept)


def _has_stated_padding(function: Operation, argument: Value) -> bool:
    """Whether an earlier run has padded the argument, perhaps with another value."""
    stated = function.arg_attrs if isinstance(function, FuncOp) else None
    return stated is not None and "padopt.padding" in dict(stated[argument.index].entries)


def apply(plan: Plan, rewriter: Rewriter) -> None:
    function = plan.function
    entry, old = function.body.block, function.signature
    padding = {n: constant_of(pad.yielded) for n, pad in plan.pads.items()}
    for n, pad in plan.pads.items():
        argument, scalar = entry.arguments[n], pad.yielded
        real, users = argument.tensor_type, set(argument.users) - {pad}
        rewriter.set_type(argument, pad.result.type)
        unpadded = _corner(rewriter.at_start(entry, argument.location), argument, real)
        rewriter.replace_uses(argument, unpadded, users.__contains__)
        rewriter.replace(pad, [argument])
        rewriter.erase_dead([scalar, unpadded])
    outputs = list(old.outputs)
    for n, unpad in plan.unpads.items():
        ending = next(user for user in unpad.result.users if isinstance(user, ReturnOp))
        rewriter.set_operand(ending, n, unpad.operands[0])
        outputs[n] = unpad.operands[0].type
    rewriter.erase_dead([op.result for op in plan.unpads.values()])
    arguments = {n: {**_shape(old.inputs[n]), "padopt.padding": v} for n, v in padding.items() if v}
    results = {n: _shape(old.outputs[n]) for n in plan.unpads}
    rewriter.update(
        function,
        function_type=FunctionType(tuple(a.type for a in entry.arguments), tuple(outputs)),
        arg_attrs=_with_entries(function.arg_attrs, len(old.inputs), arguments),
        res_attrs=_with_entries(function.res_attrs, len(outputs), results),
    )
    for call in plan.calls:
        _adapt_call(call, function.signature, padding, rewriter)


def _corner(builder: Builder, padded: Value, real: TensorType) -> Value:
    unpadded = extract(builder, padded, Slice.from_origin(real.shape)).result
    return name_after(unpadded, padded, "unpadded")


def _shape(type_: Type) -> dict[str, Attribute]:
    assert isinstance(type_, TensorType)
    return {"padopt.shape": DenseArrayAttr(I64, type_.shape)}


def _with_entries(
    old: Sequence[DictionaryAttr] | None, count: int, new: Mapping[int, Mapping[str, Attribute]]
) -> Sequence[DictionaryAttr] | None:
    """The attributes of arguments or results, with new entries. An earlier real shape stays."""
    if not new:
        return old
    entries = [dict(each.entries) for each in old] if old else [{}] * count
    return [DictionaryAttr.of({**new.get(n, {}), **own}) for n, own in enumerate(entries)]


def _adapt_call(
    call: CallOp,
    signature: FunctionType,
    padding: Mapping[int, Attribute | None],
    rewriter: Rewriter,
) -> None:
    builder = rewriter.before(call)
    for n, value in padding.items():
        given, wanted = call.operands[n], signature.inputs[n]
        assert isinstance(wanted, TensorType) and value is not None
        high = [b - a for a, b in zip(given.tensor_type.shape, wanted.shape, strict=True)]
        pad = builder.insert(PadOp.build(given, [0] * len(high), high, builder.materialize(value)))
        rewriter.set_operand(call, n, name_after(pad.result, given, "padded"))
    for result, type_ in zip(call.results, signature.outputs, strict=True):
        if result.type is not type_:
            real, users = result.tensor_type, set(result.users)
            rewriter.set_type(result, type_)
            unpadded = _corner(rewriter.after(call), result, real)
            rewriter.replace_uses(result, unpadded, users.__contains__)

"""`transform.structured.pad` and `transform.structured.pad_tiling_interface`."""

from collections.abc import Callable, Sequence
from typing import cast

from padopt.analysis.neutral import PaddingValue, zero_of
from padopt.diagnostics import InputError, Note, Source
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.transform.rewrites import PadOp, PadTilingInterfaceOp
from padopt.ir import (
    ArrayAttr,
    Attribute,
    ComplexType,
    DialectAttr,
    Operation,
    Size,
    StringAttr,
    Type,
    Value,
    element_of,
    integer_of,
)
from padopt.ir.algebra import Number
from padopt.rewrite.declined import Declined
from padopt.script.adapters import adapter
from padopt.script.failures import Payloads, declined, definite, silenceable
from padopt.script.state import Made, State
from padopt.syntax.parsing.terms import Terms
from padopt.transforms.padding import one_op as padding

PaddingOp = PadOp | PadTilingInterfaceOp


@adapter(PadOp)
def pad(op: PadOp, state: State) -> Payloads:
    if any(list(order) != sorted(order) for order in op.transpose_paddings):
        message = "'transpose_paddings' has no effect; use 'transpose by' on hoist_pad"
        state.context.warn(op, "ignored-attribute", message)

    def options(multiples: list[int]) -> padding.Options:
        dims = op.padding_dimensions
        return padding.Options(
            dict(zip(dims, multiples, strict=True)) if multiples else dict.fromkeys(dims),
            "run-time" if op.use_prescribed_tensor_shapes else "box",
            nofold=[bool(flag) for flag in op.nofold_flags],
            copy_back=cast(padding.CopyBack, op.copy_back_op),
        )

    return _pad_each(op, state, op.static_pad_to_multiple_of, op.pad_to_multiple_of, options)


@adapter(PadTilingInterfaceOp)
def pad_tiling_interface(op: PadTilingInterfaceOp, state: State) -> Payloads:
    def options(sizes: list[int]) -> padding.Options:
        return padding.Options(
            {loop: size for loop, size in enumerate(sizes) if size},
            "domain-multiple" if op.pad_to_multiple_of else "domain-exact",
        )

    return _pad_each(op, state, op.static_padding_sizes, op.padding_sizes, options)


def _pad_each(
    op: PaddingOp,
    state: State,
    static: Sequence[int],
    dynamic: Sequence[Value],
    options_for: Callable[[list[int]], padding.Options],
) -> Payloads:
    sizes = state.sizes(op, static, dynamic)

    def pad_one(target: Operation) -> Made:
        if not isinstance(target, LinalgOp):
            note = Note("target op", target.location)
            raise silenceable(op, "wrong-op-kind", "expected LinalgOp target", note)
        options = options_for([_number(op, size) for size in sizes[target]])
        options = options._replace(values=_values(op, target))
        plan = padding.plan(target, options, state.rewriter.analyses)
        if isinstance(plan, Declined):
            raise declined(op, target, plan, "failed to pad op", "target op")
        for code, message, hint in plan.caveats:
            notes = Note("target op", target.location), Note(f"hint: {hint}")
            state.context.warn(op, code, message, *notes)
        state.context.applied(target, "padded", plan.summary())
        padded = padding.apply(plan, state.rewriter)
        return (padded.op, padded.pads, padded.copies)[: len(op.results)]

    return state.each(op, Operation, pad_one)


def _number(op: PaddingOp, size: Size) -> int:
    least = int(isinstance(op, PadOp))
    if (number := integer_of(size)) is None or number < least:
        message = f"expected a constant size of at least {least}, got {size!r}"
        raise silenceable(op, "bad-size", message)
    return number


def _values(op: PaddingOp, target: LinalgOp) -> dict[int, PaddingValue]:
    values: dict[int, PaddingValue] = {}
    for n, (given, operand) in enumerate(zip(op.padding_values, target.operands, strict=False)):
        type_ = element_of(operand.type)
        value = _parsed(given.value, type_) if isinstance(given, StringAttr) else given
        if isinstance(value, DialectAttr) and value.name == "ub.poison":
            values[n] = None
        elif isinstance(value, Number | ArrayAttr) and _has_type(value, type_):
            values[n] = value
        else:
            wanted = "that parses to" if isinstance(given, StringAttr) else "value of type"
            message = f"'{op.name}' op expects a padding {wanted} '{type_}', got {given}"
            note = Note("when applied to this op", target.location)
            raise definite(op, "value-does-not-fit", message, note)
    return values


def _parsed(text: str, type_: Type) -> Attribute | None:
    spelling = text if text in ("true", "false") else f"{text} : {type_}"
    try:
        return Terms(Source("padding value", spelling)).attribute(spelling, 0)
    except InputError:
        return None


def _has_type(value: Attribute, type_: Type) -> bool:
    if isinstance(value, ArrayAttr) and isinstance(type_, ComplexType):
        return len(value.items) == 2 and all(_has_type(x, type_.element) for x in value.items)
    return isinstance(value, Number) and value.type is type_ and zero_of(type_) is not None

"""Turns IREE's entry points, which take buffer views and fences, into functions on tensors.

    func.func @f(%view, %ready, %done) -> !hal.buffer_view        func.func @f(%x: tensor<?xf32>)
      %n = hal.buffer_view.dim<%view>[0]                            %n = tensor.dim %x, 0
      %x = hal.tensor.import wait(%ready) => %view ...{%n}    =>    ...
      %z = hal.tensor.barrier join(%y) => %done                     return %y[0] [%m] [1]
      return hal.tensor.export %z ...{%m}

An import or an export is a slice of the sizes that it states, so that a wrong size shows. Fences
cannot be run. Their uses are written into an op beside the function, where a change is noticed as
any other outside the functions. This is done only on a snapshot.
"""

import re

from padopt.analysis import iree
from padopt.dialects.func import CallOp, FuncOp, ReturnOp
from padopt.dialects.tensor import ExtractSliceOp
from padopt.ir import (
    DYNAMIC,
    I32,
    Block,
    FunctionType,
    IntegerAttr,
    Operation,
    Size,
    StringAttr,
    SymbolTables,
    TensorType,
    Type,
    TypeAttr,
    UnknownOp,
    Value,
    constant_of,
    integer_of,
)
from padopt.rewrite.builder import Builder

_VIEW, _FENCE = "!hal.buffer_view", "!hal.fence"
_AWAIT = "hal.fence.await"
_MAKE_HANDLES = ("util.null", "hal.fence.create", "hal.devices.get")


def convert_entry_points(root: Operation) -> None:
    """Converts each `func.func` whose buffer views and fences are only used in the known ways."""
    converter = _Converter()
    for op in root.walk():
        converter.convert(op)


class _Converter:
    def __init__(self) -> None:
        self._symbols = SymbolTables()
        self._kept: dict[Operation, list[int] | None] = {}
        """For each function that was converted, the positions of the arguments that remain."""

    def convert(self, function: Operation | None) -> list[int] | None:
        """Converts a function after its callees. Returns its entry of `_kept`."""
        if not isinstance(function, FuncOp) or len(function.body.blocks) != 1:
            return None
        if function not in self._kept:
            self._kept[function] = None  # It may call itself.
            block = function.body.block
            calls = {op: found for op in block.ops if (found := self._converted_callee(op))}
            if (calls or any(map(iree.is_boundary, block.ops))) and (
                types := _view_types(block, calls)
            ) is not None:
                _note_protocol(function)
                self._kept[function] = _rewrite(function, types, calls)
        return self._kept[function]

    def _converted_callee(self, op: Operation) -> tuple[FunctionType, list[int]] | None:
        callee = self._symbols.lookup(op, op.callee) if isinstance(op, CallOp) else None
        kept = self.convert(callee)
        return (callee.signature, kept) if isinstance(callee, FuncOp) and kept is not None else None


_Calls = dict[Operation, tuple[FunctionType, list[int]]]
"""For each call of a converted function, its new type and the operands that it still takes."""


def _view_types(block: Block, calls: _Calls) -> dict[Value, Type] | None:
    """The tensor type of each buffer view, or None if the function cannot be converted."""
    stated: list[tuple[Value, Type | None]] = []
    handles: list[Value] = [a for a in block.arguments if str(a.type) in (_VIEW, _FENCE)]
    for op in block.ops:
        if view := iree.imported_from(op):
            stated.append((view, _stated_type(op)))
        elif op.name == iree.EXPORT:
            stated.append((op.result, _stated_type(op)))
        elif op.name in _MAKE_HANDLES:
            handles += op.results
        elif op in calls:
            signature, kept = calls[op]
            passed = [*(op.operands[n] for n in kept), *op.results]
            pairs = zip(passed, [*signature.inputs, *signature.outputs], strict=True)
            stated += [(value, type_) for value, type_ in pairs if value.type is not type_]
    types = {view: type_ for view, type_ in stated if type_ is not None}
    if any(type_ is None or types[view] is not type_ for view, type_ in stated):
        return None
    if any(view.op is None and view not in handles for view in types):
        return None

    def is_understood(user: Operation, handle: Value) -> bool:
        if user.name == iree.DIM:
            return handle in types and _dim_position(user) is not None
        if isinstance(user, ReturnOp):
            return handle in types
        is_known = iree.is_boundary(user) or user.name in (_AWAIT, *_MAKE_HANDLES)
        return user.parent is block and (is_known or user in calls)

    understood = (is_understood(user, h) for h in (*handles, *types) for user in h.users)
    return types if all(understood) else None


def _stated_type(op: Operation) -> TensorType | None:
    """The tensor type of an import or an export, unless its buffer view has another."""
    if text := iree.spelling(op):
        found = re.search(r"(?:->|:)\s*(tensor<.*>)\s*(?:\{|->|$)", text, re.DOTALL)
        type_ = iree.parse_type(found[1]) if found and _VIEW in text else None
    else:
        type_ = op.result.type if op.name == iree.IMPORT else op.operands[0].type
        fields = iree.generic_fields(op)
        encoding = fields.get("target_encoding") or fields.get("source_encoding")
        type_ = type_ if encoding is TypeAttr(type_) else None
    return type_ if isinstance(type_, TensorType) else None


def _dim_position(op: Operation) -> int | None:
    if found := re.search(r"\[\s*(\d+)\s*\]", iree.spelling(op)):
        return int(found[1])
    index = iree.generic_fields(op).get("index")
    return index.value if isinstance(index, IntegerAttr) else None


def _note_protocol(function: FuncOp) -> None:
    """Records the fences that each op waits for or signals, and the names of the buffer views."""
    block = function.body.block
    roles: dict[Value, str] = {
        a: f"argument {a.index}" for a in block.arguments if str(a.type) in (_VIEW, _FENCE)
    }
    lines: list[str] = []
    for op in block.ops:
        is_listed = op.name in (iree.IMPORT, iree.EXPORT, iree.BARRIER, _AWAIT, *_MAKE_HANDLES)
        if is_listed or (isinstance(op, CallOp) and not roles.keys().isdisjoint(op.operands)):
            text = re.sub(r"\s", "", iree.spelling(op)).partition(":")[0]
            fields = {k: v for k, v in iree.generic_fields(op).items() if isinstance(v, StringAttr)}
            used = [
                roles.get(v) or str(constant_of(v))
                for v in op.operands
                if v in roles or op.name in (_AWAIT, *_MAKE_HANDLES)
            ]
            if op.name != iree.IMPORT:
                roles |= {result: f"line {len(lines)}:{result.index}" for result in op.results}
            lines.append(f"{op.name} {text} {fields} {used}")
    note = UnknownOp((), (), {"uses": StringAttr("\n".join(lines))}, (), function.location)
    note.name = f"the boundary of @{function.sym_name}"
    assert function.parent is not None
    function.parent.insert(note, before=function)


def _rewrite(function: FuncOp, types: dict[Value, Type], calls: _Calls) -> list[int]:
    """Puts tensors in the place of the buffer views. Returns the arguments that remain."""
    block = function.body.block
    dropped = [
        a.index for a in block.arguments if a not in types and str(a.type) in (_VIEW, _FENCE)
    ]
    kept = [a.index for a in block.arguments if a.index not in dropped]
    for view, type_ in types.items():
        view.type = type_
    views = set(types)
    for op in [user for view in views for user in view.users if user.name == iree.DIM]:
        position = _dim_position(op)
        assert op.parent is not None and position is not None
        builder = Builder(op.parent, op, op.location)
        _replace(op, [builder.materialize(builder.dim(op.operands[0], position))])
    for op in block.ops:
        builder = Builder(block, op, op.location)
        if source := iree.imported_from(op) or (op.name == iree.EXPORT and op.operands[0]):
            sizes = op.operands[op.operands.index(source) + 1 :]
            stated = _stated_type(op)
            assert stated is not None
            _replace(op, [_with_sizes(source, stated, sizes, builder)])
        elif op.name == iree.BARRIER and len(op.operands) == len(op.results) + 1:
            _replace(op, list(op.operands[:-1]))
        elif op.name == _AWAIT:
            _replace(op, [builder.materialize(IntegerAttr(0, I32))])
        elif op in calls:
            op.set_operands([op.operands[n] for n in calls[op][1]])
    for op in reversed(block.ops):
        if op.name in _MAKE_HANDLES and not op.is_used:
            op.erase()
    for position in reversed(dropped):
        block.erase_argument(position)
    inputs, outputs = [a.type for a in block.arguments], block.terminator.operand_types
    signature = FunctionType(tuple(inputs), tuple(outputs))
    function.update(function_type=signature, arg_attrs=None, res_attrs=None)
    return kept


def _with_sizes(
    tensor: Value, type_: TensorType, given: tuple[Value, ...], builder: Builder
) -> Value:
    """The leading corner of a tensor, with the given dynamic sizes."""
    dynamic = dict(zip((n for n, s in enumerate(type_.shape) if s == DYNAMIC), given, strict=False))
    if all(_is_dim(size, tensor, n) for n, size in dynamic.items()):
        return tensor
    sizes: list[Size] = [dynamic.get(n, size) for n, size in enumerate(type_.shape)]
    return builder.insert(ExtractSliceOp.build(tensor, [0] * len(sizes), sizes)).result


def _is_dim(size: Value, tensor: Value, position: int) -> bool:
    op = size.op
    if op is None or op.name != "tensor.dim":
        return False
    return op.operands[0] is tensor and integer_of(op.operands[1]) == position


def _replace(op: Operation, values: list[Value]) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_uses(value)
    op.erase()

"""Ops that read as today's, but that older versions allowed more of, or meant otherwise.

    %r = linalg.fill ins(%x : f32) outs(%t : tensor<4xf16>) -> tensor<4xf16>

becomes

    %y = arith.truncf %x : f32 to f16
    %r = linalg.fill ins(%y : f16) outs(%t : tensor<4xf16>) -> tensor<4xf16>

These are looked at once every old spelling of the file has been replaced. What was well defined is
always repaired. What today's verifier refuses as a mistake, and what has changed its meaning, is
repaired only in a file that other spellings show to be old enough.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from padopt.diagnostics import Diagnostic
from padopt.dialects.common.elementwise import REDUCTIONS
from padopt.dialects.linalg import FillOp, LinalgOp
from padopt.dialects.linalg.structured import MEMOIZED_MAPS, scalar_of, tensors_among
from padopt.ir import (
    ArrayAttr,
    Attribute,
    FloatType,
    IntegerAttr,
    Invalid,
    MemRefType,
    Operation,
    TensorType,
    op_class,
)
from padopt.ir.verifier import verify_regions_and_successors, verify_signature
from padopt.syntax.parsing.finalize_op import replace
from padopt.upgrades import slices
from padopt.upgrades.buffers import tensor_like
from padopt.upgrades.declaring import OpSequence
from padopt.upgrades.names import LAST_OLD_VERSION, last_version

_GENERIC_HEAD = re.compile(r'"[\w.]+"\s*\([^)]*\)\s*(?P<properties><)?')
_TODAY = LAST_OLD_VERSION + 1
_OLD_REDUCTIONS = (
    *("addf", "addi", "assign", "maximumf", "maxs", "maxu", "minimumf", "mins", "minu"),
    *("mulf", "muli", "ori", "andi", "maxnumf", "minnumf"),
)


class File(NamedTuple):
    version: int
    """The last version of LLVM that can have written it."""
    report: Callable[[Diagnostic], None] | None
    may_be_13: bool
    """Nothing shows that it is from after the arith dialect came, in LLVM 14."""

    def warn(self, code: str, op: Operation, message: str) -> None:
        if self.report is not None:
            self.report(Diagnostic("warning", code, message, op.location))

    @property
    def is_old(self) -> bool:
        return self.version < _TODAY


def repair(
    root: Operation, old_names: Iterable[str], warn: Callable[[Diagnostic], None] | None
) -> None:
    """Repair the ops in `root`. `old_names`, the spellings that were upgraded, date the file."""
    version = min(map(last_version, old_names), default=_TODAY)
    file = File(version, warn, version <= 15 and "arith." not in root.location.source.text)
    for op in root.walk():
        if op.is_unknown or op.parent is None:
            continue
        try:
            op.schema.verify(op)
            verify_regions_and_successors(op)
        except Invalid:
            if op.name != "scf.parallel":
                continue
        made = _replacement(op, file)
        if made and all(map(_is_valid, made)):
            replace(op, made)
            continue
        for unused in made:
            unused.erase()


def _is_valid(op: Operation) -> bool:
    try:
        verify_signature(op)
    except Invalid:
        return False
    return True


def _replacement(op: Operation, file: File) -> Sequence[Operation]:
    """The ops to put in this one's place; none if it is mended in place or left to the verifier."""
    try:
        made = _CHANGED[op.name](op, file) if op.name in _CHANGED else ()
        if made or _is_valid(op):
            return made
        if isinstance(op, FillOp):
            return _converting_fill(op)
        if isinstance(op, LinalgOp) and file.is_old:
            return _mixed_operands(op)
        if op.name in slices.REPAIRS:
            return slices.REPAIRS[op.name](op, file.is_old)
    except Invalid:
        pass
    return ()


def _converting_fill(op: FillOp) -> Sequence[Operation]:
    """Up to LLVM 21, the value was converted to the type of the elements."""
    op.check_counts(len(op.inputs), len(op.outputs), op.attributes)
    if op.result_types != tensors_among([op.outputs[0].type]):
        return ()
    built = OpSequence()
    fill = FillOp.build(built.converted(op.value, scalar_of(op.outputs[0].type)), op.outputs[0])
    fill.attributes |= op.discardable_attributes
    return [*built, fill]


def _mixed_operands(op: LinalgOp) -> Sequence[Operation]:
    """Up to LLVM 17, the inputs could be memrefs where the outputs were tensors, or the reverse."""
    built, inputs = OpSequence(), list(op.inputs)
    for n, value in enumerate(inputs):
        type_ = value.type
        if isinstance(type_, MemRefType) and op.results:
            inputs[n] = built.emit(
                "bufferization.to_tensor", buffer=value, result=tensor_like(type_)
            )
        elif isinstance(type_, TensorType) and not op.results:
            buffer = MemRefType(type_.shape, type_.element)
            inputs[n] = built.emit(
                "bufferization.to_buffer", tensor=value, buffer=buffer, read_only=True
            )
    is_plain = op.result_types == tensors_among([value.type for value in op.outputs])
    return [*built, op.with_operands(inputs, op.outputs)] if built and is_plain else ()


def _map_body(op: Any, file: File) -> Sequence[Operation]:
    """Up to LLVM 21, the body had no argument for the output."""
    if op.operands and len(op.region.block.arguments) == len(op.operands) - 1:
        op.region.block.add_argument(scalar_of(op.operands[-1].type))
    return ()


def _gather_reductions(op: Operation, file: File) -> Sequence[Operation]:
    """Up to LLVM 17, the body had an scf.reduce for each result, and ended with scf.yield."""
    ops = [inner for region in op.regions for block in region.blocks[:1] for inner in block.ops]
    if not ops or ops[-1].name not in ("scf.yield", "scf.reduce") or ops[-1].operands:
        return ()
    reductions = [inner for inner in ops[:-1] if inner.name == "scf.reduce"]
    if reductions or ops[-1].name == "scf.yield":
        values = [value for inner in reductions for value in inner.operands]
        regions = [region.take() for inner in reductions for region in inner.regions]
        attributes = {k: v for inner in reductions for k, v in inner.attributes.items()}
        replace(ops[-1], [op_class("scf.reduce")(values, (), attributes, regions)])
        for inner in reductions:
            inner.erase()
    return ()


def _renumber_reductions(op: Operation, file: File) -> Sequence[Operation]:
    """LLVM 22 sorted the kinds, which the generic form gives by number."""

    def renumbered(kind: Attribute) -> Attribute:
        if isinstance(kind, ArrayAttr):
            return ArrayAttr(tuple(map(renumbered, kind.items)))
        assert isinstance(kind, IntegerAttr)
        if kind.value >= len(_OLD_REDUCTIONS):
            return kind
        return IntegerAttr(REDUCTIONS.index(_OLD_REDUCTIONS[kind.value]))

    generic = _GENERIC_HEAD.match(op.location.source.text, op.location.offset)
    key = "reductions" if op.regions else "kind"
    if generic and file.is_old:
        op.attributes[key] = renumbered(op.attributes[key])
    elif (
        generic
        and not generic["properties"]
        and renumbered(op.attributes[key]) is not op.attributes[key]
    ):
        message = (
            f"this op is written as LLVM 16 did, whose '{key}' had other numbers; they are read as"
            " today's, so print the file in custom form with the tool that wrote it"
        )
        file.warn("ambiguous-upgrade", op, message)
    return ()


def _compared_pooling(op: LinalgOp, file: File) -> Sequence[Operation]:
    """Up to LLVM 13, a max or min pooling could drop a NaN that today's named op spreads."""
    if not _is_valid(op) or not isinstance(scalar_of(op.outputs[0].type), FloatType):
        return ()
    if file.version > 13:
        if file.may_be_13:
            message = (
                "this op spreads a NaN from LLVM 14 on, but could drop one in LLVM 13; nothing"
                " shows which wrote the file, so it is read as the later"
            )
            file.warn("ambiguous-upgrade", op, message)
        return ()
    from padopt.upgrades import structured

    new = structured.generic(op, op.operands, op.maps, structured.POOLING_BODIES[op.name[-3:]])
    new.attributes |= op.discardable_attributes
    return [new]


def _unsigned_pooling(op: LinalgOp, file: File) -> Sequence[Operation]:
    """Generalize an unsigned pooling on floats, which today's custom form cannot express."""
    is_old = file.is_old and _is_valid(op) and isinstance(scalar_of(op.outputs[0].type), FloatType)
    return [op.generalized()] if is_old else ()


def _grouped_filter(op: Operation, file: File) -> Sequence[Operation]:
    """Up to LLVM 17, the filter had the groups first, whatever the name said."""
    if file.version <= 17 or not _is_valid(op):
        attributes = {k: v for k, v in op.attributes.items() if k != MEMOIZED_MAPS}
        kind, regions = op_class("linalg.conv_2d_ngchw_gfchw"), [op.regions[0].clone({})]
        return [kind(op.operands, op.result_types, attributes, regions)]
    if file.is_old:
        message = (
            "up to LLVM 17 this op took its filter as gfchw; it is read as fgchw, so rename it"
            " to linalg.conv_2d_ngchw_gfchw if the file is that old"
        )
        file.warn("ambiguous-upgrade", op, message)
    return ()


def _transposed_mask(op: Any, file: File) -> Sequence[Operation]:
    """Up to LLVM 15, a mask had its dims in the order of the vector, not in that of the base."""
    mask = op.mask
    if mask is None or (file.version > 15 and _is_valid(op)):
        return ()
    dims = [dim for dim in op.permutation_map.dim_positions() if dim is not None]
    order = sorted(range(len(dims)), key=dims.__getitem__)
    if dims == sorted(dims) or mask.shaped_type.rank != len(dims):
        return ()
    built, new = OpSequence(), op.clone()
    type_ = mask.shaped_type.with_shape(mask.shaped_type.shape[n] for n in order)
    new.update(mask=built.emit("vector.transpose", vector=mask, permutation=order, result=type_))
    return [*built, new]


_CHANGED: dict[str, Callable[[Any, File], Sequence[Operation]]] = {
    "linalg.map": _map_body,
    "scf.parallel": _gather_reductions,
    "affine.parallel": _renumber_reductions,
    "memref.atomic_rmw": _renumber_reductions,
    "linalg.conv_2d_ngchw_fgchw": _grouped_filter,
    "vector.transfer_read": _transposed_mask,
    "vector.transfer_write": _transposed_mask,
    **{
        f"linalg.pooling_{kind}_unsigned": _unsigned_pooling
        for kind in ("nwc_max", "nwc_min", "nhwc_max", "nhwc_min")
    },
    **{
        f"linalg.pooling_{kind}": _compared_pooling
        for kind in ("nhwc_max", "nhwc_min", "nchw_max", "ndhwc_max", "ndhwc_min")
    },
}

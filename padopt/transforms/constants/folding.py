"""Finds the tensors that only constants flow into, and replaces each by a constant."""

from collections.abc import Callable, Sequence

import numpy as np

from padopt.analysis.backward_slice import backward_slice
from padopt.analysis.tensor_ops import tensor_ops
from padopt.analysis.used_values import used_values
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import CastOp, ExtractSliceOp
from padopt.ir import (
    ArrayAttr,
    Attribute,
    ComplexType,
    DenseElementsAttr,
    DenseResourceAttr,
    FloatType,
    IndexType,
    IntegerType,
    Operation,
    TensorType,
    Value,
)
from padopt.ir.algebra import Number
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.syntax.preserving.blobs import Blobs
from padopt.transforms.constants.evaluation import (
    NotFoldedError,
    Tensor,
    can_evaluate,
    dtype_of,
    is_splat,
)
from padopt.transforms.constants.repeated_nests import NestEvaluator, SeenNests
from padopt.transforms.utils.slicing import cast_to

MAX_SPLAT_BYTES = 1 << 16
"""The most that a constant may take if it is made of splats alone, which take no room as text."""
_BYTES_AT_ONCE = 1 << 20

Report = Callable[[Operation, TensorType | Declined], None]


def fold_constants(
    root: Operation,
    max_bytes: int,
    rewriter: Rewriter,
    selected: Callable[[Operation], bool],
    report: Report,
) -> None:
    """Fold each tensor that is constant, and that an op uses which is not."""
    folder = _Folder(list(tensor_ops([root])), max_bytes, rewriter, selected, report)
    pending = [
        result
        for op in folder.constant_ops
        for result in op.results
        if not all(map(folder.is_constant, result.users))
    ]
    for value in pending:
        # What could not be folded as a whole may still have parts that can.
        pending += [part for part in folder.fold(value) if part not in pending]


def fold_on_constants(op: Operation, max_bytes: int, rewriter: Rewriter) -> bool:
    """Fold one op that uses nothing but constants. Returns whether it was folded."""
    producers = [value.op for value in used_values(op) if value.op and not value.op.operands]
    folder = _Folder([*producers, op], max_bytes, rewriter, lambda op: True, lambda op, _: None)
    if op in folder.constant_ops:
        folder.fold(op.result)
    return op.parent is None


class _Folder:
    def __init__(
        self,
        ops: Sequence[Operation],
        max_bytes: int,
        rewriter: Rewriter,
        selected: Callable[[Operation], bool],
        report: Report,
    ) -> None:
        self._max_bytes, self._rewriter, self._report = max_bytes, rewriter, report
        self._selected = selected
        self._nests: SeenNests = {}
        self.blobs = Blobs(ops[0])
        self.constant_ops: dict[Operation, int] = {}
        """The outermost ops whose results can be computed now, numbered in order."""
        for op in ops:
            is_inside = op.parent_op is not None and self.is_constant(op.parent_op)
            if op.results and not is_inside and self._can_compute(op):
                self.constant_ops.setdefault(op, len(self.constant_ops))

    def is_constant(self, op: Operation) -> bool:
        return any(each in self.constant_ops for each in (op, *op.ancestors()))

    def _can_compute(self, op: Operation) -> bool:
        if not all(value.op in self.constant_ops for value in used_values(op)):
            return False
        return all(map(self._is_supported, tensor_ops([op])))

    def _is_supported(self, op: Operation) -> bool:
        if op.is_unknown or not all(map(_is_stored, op.results)):
            return False
        if (constant := op.constant_value()) is None:
            return op.is_terminator or can_evaluate(op)
        if isinstance(constant, DenseResourceAttr):
            return self.blobs.holds(constant)
        return isinstance(constant, DenseElementsAttr | Number | ArrayAttr)

    def fold(self, value: Value) -> list[Value]:
        """Replace a value by a constant if that saves work. Returns its operands if it cannot."""
        op = value.owner
        is_work = op.constant_value() is None and op.parent is not None and value.users
        if not (is_work and isinstance(value.type, TensorType)):
            return []
        ops = sorted(backward_slice(op), key=lambda each: self.constant_ops.get(each, -1))
        constants = [inner.constant_value() for each in ops for inner in each.walk()]
        weights = [c for c in constants if isinstance(c, DenseElementsAttr | DenseResourceAttr)]
        if not weights or not any(_moves_data(each) and self._selected(each) for each in ops):
            return []
        are_splats = all(isinstance(each, DenseElementsAttr) and each.is_splat for each in weights)
        limit = min(self._max_bytes, MAX_SPLAT_BYTES) if are_splats else self._max_bytes
        resources = [each for each in weights if isinstance(each, DenseResourceAttr)]
        evaluator = NestEvaluator(self._read, limit, self._nests)
        try:
            tensor = evaluator.run(ops, value)
            if resources or not is_splat(tensor):
                evaluator.check_size(tensor.shape, tensor.dtype, op)
        except NotFoldedError as stop:
            hint = "a splat is never expanded that far" if limit < self._max_bytes else ""
            self._report(op, stop.declined._replace(hint=hint or stop.declined.hint))
            return used_values(op)
        del evaluator
        type_ = value.type.with_shape(tensor.shape)
        self._report(op, type_)
        digits = _digits(tensor, repeats=bool(resources))
        del tensor
        made = (
            self.blobs.add(type_, digits, resources)
            if resources
            else DenseElementsAttr(type_, digits)
        )
        self._replace(value, made)
        return []

    def _read(self, op: Operation) -> Tensor:
        constant, type_ = op.constant_value(), op.result.tensor_type
        assert isinstance(constant, DenseElementsAttr | DenseResourceAttr)
        is_dense = isinstance(constant, DenseElementsAttr)
        digits = (
            constant.digits
            if isinstance(constant, DenseElementsAttr)
            else self.blobs.digits(constant)
        )
        elements = np.frombuffer(bytes.fromhex(digits), dtype_of(type_.element))
        if is_dense and len(elements) == 1:
            return np.broadcast_to(elements.reshape(()), type_.shape)
        return elements.reshape(type_.shape)

    def _replace(self, value: Value, constant: Attribute) -> None:
        builder = self._rewriter.before(value.owner)
        made = builder.materialize(constant)
        made.name = value.name
        self.constant_ops[made.owner] = -2  # It comes before its cast, and both before the rest.
        self._rewriter.replace_uses(value, cast_to(builder, made, value.tensor_type))
        self._rewriter.erase_dead([value])


def _is_stored(value: Value) -> bool:
    """Whether the value is a number, or a plain tensor of the numbers that constants can hold."""
    type_ = value.type
    if isinstance(type_, TensorType) and type_.encoding is None:
        type_ = type_.element
    return isinstance(type_, IntegerType | IndexType | FloatType | ComplexType)


def _moves_data(op: Operation) -> bool:
    """Whether the op does more with a tensor than take a view of it, or fill it."""
    if isinstance(op, LinalgOp):
        return any(map_.results for map_ in op.maps[:-1])
    takes_tensor = any(isinstance(value.type, TensorType) for value in used_values(op))
    gives_tensor = any(isinstance(type_, TensorType) for type_ in op.result_types)
    return takes_tensor and gives_tensor and not isinstance(op, CastOp | ExtractSliceOp)


def _digits(tensor: Tensor, *, repeats: bool) -> str:
    """The elements as upper-case hex. Unless `repeats` is set, a splat gives only one."""
    elements = tensor.flat
    count = min(tensor.size, 1) if is_splat(tensor) and not repeats else tensor.size
    step = _BYTES_AT_ONCE // tensor.itemsize + 1
    # In pieces, so that the bytes and two spellings of them are never all in memory.
    pieces = (elements[at : min(at + step, count)].tobytes() for at in range(0, count, step))
    return "".join(piece.hex().upper() for piece in pieces)

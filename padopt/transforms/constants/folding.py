"""Finds the tensors that only constants flow into, and replaces each by a constant."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from padopt.analysis.backward_slice import backward_slice
from padopt.analysis.tensor_ops import gives_tensor, tensor_ops
from padopt.analysis.used_values import used_values
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import CastOp, CollapseShapeOp, ExpandShapeOp, ExtractSliceOp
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
from padopt.transforms.cleanup.cse import signature_of, structure_of
from padopt.transforms.constants.evaluation import (
    NotFoldedError,
    Tensor,
    can_evaluate,
    dtype_of,
    is_splat,
)
from padopt.transforms.constants.globals import Globals, Weight
from padopt.transforms.constants.repeated_nests import NestEvaluator, SeenNests
from padopt.transforms.constants.sharing import share_constants
from padopt.transforms.utils.slicing import cast_to

MAX_SPLAT_BYTES = 1 << 16
"""The most that a constant may take if it is made of splats alone, which take no room as text."""
_BYTES_AT_ONCE = 1 << 20

Report = Callable[[Operation, TensorType | Declined], None]


class _Folded(NamedTuple):
    type: TensorType
    source: Attribute | Weight


def fold_constants(
    root: Operation,
    max_bytes: int,
    rewriter: Rewriter,
    selected: Callable[[Operation], bool],
    report: Report,
) -> None:
    """Fold each tensor that is constant, and that an op uses which is not."""
    globals_ = Globals(root, rewriter)
    folder = _Folder(list(tensor_ops([root])), max_bytes, rewriter, selected, report, globals_)
    pending = [
        result
        for op in folder.constant_ops
        for result in op.results
        if not all(map(folder.is_constant, result.users))
    ]
    for value in pending:
        # What could not be folded as a whole may still have parts that can.
        pending += [part for part in folder.fold(value) if part not in pending]
    globals_.erase_unused()
    share_constants(root, rewriter, selected)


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
        globals_: Globals | None = None,
    ) -> None:
        """Loads of globals count as constants if `globals_` is given."""
        self._max_bytes, self._rewriter, self._report = max_bytes, rewriter, report
        self._selected = selected
        self._nests: SeenNests = {}
        self._globals = globals_
        self._loads: dict[Operation, Weight] = {}
        self._numbers: dict[Hashable, int] = {}
        self._folded: dict[Hashable, _Folded] = {}
        """The result of each computation, by its number."""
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
        if self._globals and (weight := self._globals.weight_of(op)) and _is_stored(op.result):
            self._loads[op] = weight
            return True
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
        constants = [self._constant(inner) for each in ops for inner in each.walk()]
        weights = [c for c in constants if isinstance(c, DenseElementsAttr | DenseResourceAttr)]
        loads = [each for each in ops if each in self._loads]
        is_elsewhere = any(self._constant(each) is None for each in loads)
        # A reshape of a global is free in each call, so it is not worth an initializer.
        free = (CollapseShapeOp, ExpandShapeOp) if is_elsewhere else ()
        work = (each for each in ops if _moves_data(each) and not isinstance(each, free))
        if not (weights or loads) or not any(map(self._selected, work)):
            return []
        key = self._number_of(ops), value.index
        if key not in self._folded:
            try:
                self._folded[key] = (
                    self._in_initializer(ops, value)
                    if is_elsewhere
                    else self._computed(ops, value, weights)
                )
            except NotFoldedError as stop:
                self._report(op, stop.declined)
                return used_values(op)
        self._report(op, self._folded[key].type)
        self._replace(value, self._folded[key])
        return []

    def _number_of(self, ops: Sequence[Operation]) -> int:
        """A number that is the same for two slices if their last ops compute the same."""
        numbers: dict[Operation, int] = {}
        for op in ops:
            used = used_values(op)
            blocks = [block for region in op.regions for block in region.blocks]
            key = (
                self._loads[op].definition.op if op in self._loads else signature_of(op),
                tuple(map(used.index, op.operands)),
                structure_of(blocks, used),
                *((numbers[value.owner], value.index) for value in used),
            )
            numbers[op] = self._numbers.setdefault(key, len(self._numbers))
        return numbers[ops[-1]]

    def _computed(
        self,
        ops: Sequence[Operation],
        value: Value,
        weights: Sequence[DenseElementsAttr | DenseResourceAttr],
    ) -> _Folded:
        """The elements of a value, which go into a global if they came from one."""
        are_splats = all(isinstance(each, DenseElementsAttr) and each.is_splat for each in weights)
        limit = min(self._max_bytes, MAX_SPLAT_BYTES) if are_splats else self._max_bytes
        resources = [each for each in weights if isinstance(each, DenseResourceAttr)]
        tensor = self._evaluated(ops, value, limit, repeats=bool(resources))
        type_ = value.tensor_type.with_shape(tensor.shape)
        digits = _digits(tensor, repeats=bool(resources))
        del tensor
        made = (
            self.blobs.add(type_, digits, resources)
            if resources
            else DenseElementsAttr(type_, digits)
        )
        sources = [self._loads[op] for op in ops if op in self._loads]
        if not (self._globals and sources):
            return _Folded(type_, made)
        return _Folded(type_, self._globals.add(sources, type_, made))

    def _in_initializer(self, ops: Sequence[Operation], value: Value) -> _Folded:
        """A global that an initializer fills with the value."""
        assert self._globals is not None
        if call := self._globals.early_call:
            message = "not folded: an initializer makes a call, which might need the result first"
            raise NotFoldedError(Declined("initializer-calls", message, call, hint="inline it"))
        # A run on zeros shows that the ops are defined, so they may leave a branch.
        shape = self._evaluated(ops, value, self._max_bytes, repeats=True).shape
        type_ = value.tensor_type.with_shape(shape)
        sources = [self._loads[op] for op in ops if op in self._loads]
        made = self._globals.add(sources, type_, None)
        return _Folded(type_, self._globals.initialize(made, ops, value, type_))

    def _evaluated(
        self, ops: Sequence[Operation], value: Value, limit: int, *, repeats: bool
    ) -> Tensor:
        """Runs the ops. With `repeats`, a splat is held to the limit as any other result."""
        evaluator = NestEvaluator(self._read, limit, self._nests)
        try:
            tensor = evaluator.run(ops, value)
            if repeats or not is_splat(tensor):
                evaluator.check_size(tensor.shape, tensor.dtype, value.owner)
        except NotFoldedError as stop:
            if limit < self._max_bytes:
                stop.declined = stop.declined._replace(hint="a splat is never expanded that far")
            raise
        return tensor

    def _constant(self, op: Operation) -> Attribute | None:
        """The value of a constant, or that of a loaded global if the file holds it."""
        if op not in self._loads:
            return op.constant_value()
        value = self._loads[op].value
        if not isinstance(value, DenseElementsAttr | DenseResourceAttr):
            return None
        is_held = isinstance(value, DenseElementsAttr) or self.blobs.holds(value)
        return value if is_held and value.type is op.result.type else None

    def _read(self, op: Operation) -> Tensor:
        """The elements of a constant or a global. Zeros stand for those that are elsewhere."""
        constant, type_ = self._constant(op), op.result.tensor_type
        if constant is None:
            return np.broadcast_to(np.zeros((), dtype_of(type_.element)), type_.shape)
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

    def _replace(self, value: Value, folded: _Folded) -> None:
        builder = self._rewriter.before(value.owner)
        if isinstance(folded.source, Weight):
            assert self._globals is not None
            made = self._globals.load(folded.source, folded.type, builder)
            self._loads[made.owner] = folded.source
        else:
            made = builder.materialize(folded.source)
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
    return takes_tensor and gives_tensor(op) and not isinstance(op, CastOp | ExtractSliceOp)


def _digits(tensor: Tensor, *, repeats: bool) -> str:
    """The elements as upper-case hex. Unless `repeats` is set, a splat gives only one."""
    elements = tensor.flat
    count = min(tensor.size, 1) if is_splat(tensor) and not repeats else tensor.size
    step = _BYTES_AT_ONCE // tensor.itemsize + 1
    # In pieces, so that the bytes and two spellings of them are never all in memory.
    pieces = (elements[at : min(at + step, count)].tobytes() for at in range(0, count, step))
    return "".join(piece.hex().upper() for piece in pieces)

"""Memrefs, and the ops of bufferization that lead to and from them."""

from typing import Any

import numpy as np

from padopt.interpreter.formats import format_of, uninitialised
from padopt.interpreter.machine import Evaluator, Machine, implements, integers, results_of
from padopt.interpreter.ops.affine import compile_map
from padopt.interpreter.ops.attributes import attribute, groups
from padopt.interpreter.ops.constants import constant_value
from padopt.interpreter.ops.tensors import empty, extract, store
from padopt.interpreter.traps import Trap, Unsupported
from padopt.interpreter.values import (
    Array,
    Data,
    RuntimeValue,
    Storage,
    as_array,
    require_shape,
    require_type,
)
from padopt.ir import DYNAMIC, UNIT, MemRefType, Operation, StridedLayoutAttr, SymbolRefAttr


@implements("memref.alloc", "memref.alloca")
def _allocate(op: Operation, machine: Machine) -> Evaluator:
    make, is_on_stack = empty(op, machine), op.name == "memref.alloca"
    is_dense = isinstance(op.result.type, MemRefType) and op.result.type.layout is None

    def run(*operands: RuntimeValue) -> Any:
        storage = Storage("stack" if is_on_stack else "heap", has_true_strides=is_dense)
        if is_on_stack:
            machine.stack.append(storage)
        return make(*operands).as_buffer(storage)

    return run


@implements("memref.alloca_scope")
def _scope(op: Operation, machine: Machine) -> Evaluator:
    body = machine.region(op.regions[0])

    def run() -> Any:
        with machine.allocation_scope():
            return results_of(op, body(()))

    return run


@implements("memref.dealloc", "bufferization.dealloc_tensor")
def _free(op: Operation, machine: Machine) -> Evaluator:
    def run(buffer: Array) -> None:
        if buffer.storage is None:
            return  # It is a tensor that has no buffer yet.
        if buffer.storage.kind != "heap":
            raise Trap(f"frees a {buffer.storage.kind} buffer")
        buffer.mark_poison(...)
        buffer.storage.end = "after it has been freed"

    return run


def _is_dense(view: Data) -> bool:
    """Whether a view starts where its allocation does, and has no gaps."""
    whole = view.base if isinstance(view.base, np.ndarray) else view
    return not view.size or (view.flags.c_contiguous and view.ctypes.data == whole.ctypes.data)


def _fits(view: Data, layout: StridedLayoutAttr) -> bool:
    """Whether the layout's static numbers find each element of a view where it lies."""
    whole = view.base if isinstance(view.base, np.ndarray) else view
    dims = zip(view.shape, layout.strides, view.strides, strict=True)
    pairs = [(stated, real) for size, stated, real in dims if size > 1]
    pairs.append((layout.offset, view.ctypes.data - whole.ctypes.data))
    return not view.size or all(n in (DYNAMIC, real // view.itemsize) for n, real in pairs)


@implements("memref.cast", "memref.memory_space_cast")
def _cast_buffer(op: Operation, machine: Machine) -> Evaluator:
    type_ = op.result.type
    is_dense = isinstance(type_, MemRefType) and type_.layout is None
    layout = type_.layout if isinstance(type_, MemRefType) else None

    def run(source: Array) -> Array:
        require_type(source.shape, type_)
        if is_dense and not _is_dense(source.data):
            raise Trap(f"casts a view with an offset or with gaps to {type_}")
        is_known = source.storage is not None and source.storage.has_true_strides
        if is_known and isinstance(layout, StridedLayoutAttr) and not _fits(source.data, layout):
            raise Trap(f"casts a view with other strides or another offset to {type_}")
        return source

    return run


@implements("memref.transpose")
def _transpose(op: Operation, machine: Machine) -> Evaluator:
    order = [result.value for result in attribute(op, "permutation").results]
    return lambda source: source.map_layers(lambda data: data.transpose(order))


def _indexer(op: Operation) -> Evaluator:
    if not op.name.startswith("affine."):
        return integers
    results = compile_map(attribute(op, "map"))
    return lambda operands: [result(integers(operands)) for result in results]


@implements("memref.load", "affine.load")
def _load(op: Operation, machine: Machine) -> Evaluator:
    read, indices_of = extract(op, machine), _indexer(op)
    return lambda buffer, *operands: read(buffer, *indices_of(operands))


@implements("memref.store", "affine.store")
def _store(op: Operation, machine: Machine) -> Evaluator:
    indices_of = _indexer(op)

    def run(element: RuntimeValue, buffer: Array, *operands: RuntimeValue) -> None:
        machine.charge(5)
        store(buffer, indices_of(operands), element)

    return run


def _refuse_overlap(source: Data, dest: Data) -> None:
    """LLVM copies with `memcpy`, whose operands must be disjoint or the same."""
    if source.__array_interface__ != dest.__array_interface__ and np.shares_memory(source, dest):
        raise Trap("copies between views that overlap")


@implements("memref.copy", "bufferization.materialize_in_destination")
def _copy(op: Operation, machine: Machine) -> Evaluator:
    def run(source: Array, dest: Array) -> Array | None:
        require_shape(source.shape, dest.shape, "copies {} to {}")
        if op.results:
            return source
        machine.allocate(source.shape, passes=3)
        _refuse_overlap(source.data, dest.data)
        dest.write(..., source)
        return None

    return run


@implements("bufferization.to_tensor", "bufferization.to_buffer", "bufferization.clone")
def _convert(op: Operation, machine: Machine) -> Evaluator:
    def run(source: Array) -> Array:
        require_type(source.shape, op.result.type)
        if source.storage is not None and op.name != "bufferization.clone":
            return source
        machine.allocate(source.shape, passes=3)
        return source.as_buffer(Storage(is_read_only="read_only" in op.attributes))

    return run


@implements("bufferization.alloc_tensor")
def _allocate_tensor(op: Operation, machine: Machine) -> Evaluator:
    copied = groups(op)[1]
    if copied.start == copied.stop:
        return empty(op, machine)
    return lambda *operands: operands[copied.start]


@implements("memref.get_global")
def _global(op: Operation, machine: Machine) -> Evaluator:
    name = op.attributes["name"]
    assert isinstance(name, SymbolRefAttr)
    found = machine.symbols.lookup(op, name.path)
    if found is None or "initial_value" not in found.attributes:
        raise Unsupported(f"{name} has no value here")
    initial, type_ = found.attributes["initial_value"], op.result.shaped_type
    value = (
        uninitialised(type_.shape, format_of(type_))
        if initial is UNIT
        else as_array(constant_value(initial, machine))
    )
    is_constant = "constant" in found.attributes
    if not is_constant:
        machine.mutable_global = op

    def run() -> Array:
        if found not in machine.globals:
            machine.allocate(value.shape, passes=3)
            machine.globals[found] = value.as_buffer(Storage("global", is_constant))
        return machine.globals[found]

    return run

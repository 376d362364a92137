"""Memrefs, and the ops of bufferization that lead to and from them."""

from typing import Any

from padopt.interpreter.machine import Evaluator, Machine, implements, integers
from padopt.interpreter.ops.affine import compile_map
from padopt.interpreter.ops.attributes import attribute, groups
from padopt.interpreter.ops.constants import constant_value
from padopt.interpreter.ops.tensors import empty, extract, store
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import Array, RuntimeValue, as_array, require_shape, require_type
from padopt.ir import Operation, SymbolRefAttr


@implements("memref.alloc", "memref.alloca")
def _allocate(op: Operation, machine: Machine) -> Evaluator:
    make = empty(op, machine)
    return lambda *operands: make(*operands).as_buffer()


@implements("memref.dealloc")
def _free(op: Operation, machine: Machine) -> Evaluator:
    return lambda buffer: buffer.poison.fill(True)


@implements("bufferization.dealloc_tensor")
def _free_tensor(op: Operation, machine: Machine) -> Evaluator:
    return lambda tensor: None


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


@implements("memref.copy", "bufferization.materialize_in_destination")
def _copy(op: Operation, machine: Machine) -> Evaluator:
    def run(source: Array, dest: Array) -> Array | None:
        require_shape(source.shape, dest.shape, "copies {} to {}")
        if op.results:
            return source
        machine.allocate(source.shape, passes=3)
        dest.write(..., source)
        return None

    return run


@implements("bufferization.to_tensor", "bufferization.to_buffer", "bufferization.clone")
def _convert(op: Operation, machine: Machine) -> Evaluator:
    def run(source: Array) -> Array:
        require_type(source.shape, op.result.type)
        machine.allocate(source.shape, passes=3)
        copy = source.as_buffer()
        return copy.trimmed() if op.name.endswith("to_tensor") else copy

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
    if found is None or not {"constant", "initial_value"} <= found.attributes.keys():
        raise Unsupported(f"{name} is not a constant with a value")
    value = as_array(constant_value(found.attributes["initial_value"], machine))

    def run() -> Any:
        machine.allocate(value.shape, passes=3)
        return value.as_buffer()

    return run

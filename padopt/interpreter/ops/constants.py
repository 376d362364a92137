"""Constants and poison."""

import numpy as np

from padopt.interpreter.formats import format_of, uninitialised
from padopt.interpreter.machine import MAX_ELEMENTS, Evaluator, Machine, implements
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import Array, RuntimeValue
from padopt.ir import (
    Attribute,
    ContainerType,
    DenseElementsAttr,
    FloatAttr,
    IntegerAttr,
    Operation,
    ShapedType,
    Type,
)


def _fixed_shape(type_: Type) -> tuple[int, ...]:
    if not isinstance(type_, ContainerType):
        return ()
    if not isinstance(type_, ShapedType) or not type_.is_static or vars(type_).get("scalable"):
        raise Unsupported(f"the size of {type_} is not known")
    if type_.element_count > MAX_ELEMENTS:
        raise Unsupported(f"it has more than {MAX_ELEMENTS:,} elements")
    return type_.shape


def decoded(value: Attribute) -> RuntimeValue:
    if isinstance(value, IntegerAttr):
        format_of(value.type)
        return value.signed
    if isinstance(value, FloatAttr):
        return Array(np.asarray(format_of(value.type).from_bits(np.array(value.bits, np.uint64))))
    if not isinstance(value, DenseElementsAttr):
        raise Unsupported("the interpreter reads only numbers and dense<...> constants")
    format_, shape = format_of(value.type), _fixed_shape(value.type)
    size = (format_.width + 7) // 8
    stored = np.frombuffer(bytes.fromhex(value.digits), np.uint8).reshape(-1, size)
    bits = np.pad(stored, [(0, 0), (0, 8 - size)]).view("<u8").ravel()
    data = format_.from_bits(bits)
    return Array(np.broadcast_to(data[0], shape) if value.is_splat else data.reshape(shape))


@implements("arith.constant", "index.constant", "index.bool.constant", vectorizable=True)
def _constant(op: Operation, machine: Machine) -> Evaluator:
    value = decoded(op.attributes["value"])
    return lambda: value


@implements("index.sizeof", vectorizable=True)
def _index_width(op: Operation, machine: Machine) -> Evaluator:
    return lambda: 64


@implements("ub.poison", vectorizable=True)
def _poison(op: Operation, machine: Machine) -> Evaluator:
    value = uninitialised(_fixed_shape(op.result.type), format_of(op.result.type))
    return lambda: value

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
    DenseResourceAttr,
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
        raise Unsupported(
            "the interpreter reads only numbers, dense<...> and resources that fit their types"
        )
    format_, shape = format_of(value.type), _fixed_shape(value.type)
    size = (format_.width + 7) // 8
    stored = np.frombuffer(bytes.fromhex(value.digits), np.uint8).reshape(-1, size)
    bits = np.zeros(len(stored), "<u8")
    bits.view(np.uint8).reshape(-1, 8)[:, :size] = stored
    data = format_.from_bits(bits)
    return Array(np.broadcast_to(data[0], shape) if value.is_splat else data.reshape(shape))


def constant_value(value: Attribute, machine: Machine) -> RuntimeValue:
    """The value of a constant, cached. A resource without data gets the machine's stand-in."""
    if value not in machine.constants:
        if isinstance(value, DenseResourceAttr) and value.key and machine.stand_in:
            _fixed_shape(value.type)
            machine.constants[value] = Array(machine.stand_in(value))
        else:
            machine.constants[value] = decoded(value)
    return machine.constants[value]


@implements("arith.constant", "index.constant", "index.bool.constant", vectorizable=True)
def _constant(op: Operation, machine: Machine) -> Evaluator:
    value = constant_value(op.attributes["value"], machine)
    return lambda: value


@implements("index.sizeof", vectorizable=True)
def _index_width(op: Operation, machine: Machine) -> Evaluator:
    return lambda: 64


@implements("ub.poison", vectorizable=True)
def _poison(op: Operation, machine: Machine) -> Evaluator:
    value = uninitialised(_fixed_shape(op.result.type), format_of(op.result.type))
    return lambda: value

"""The ops of arith, index and math, on scalars, on lanes and on whole tensors."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from padopt.interpreter.formats import FloatFormat, Format, IntegerFormat, format_of
from padopt.interpreter.machine import Evaluator, Machine, implements
from padopt.interpreter.ops import kernels
from padopt.interpreter.ops.attributes import attribute, flags
from padopt.interpreter.ops.kernels import Kernel
from padopt.interpreter.rounding import Rounding
from padopt.interpreter.traps import Trap, Unsupported
from padopt.interpreter.values import (
    Array,
    Data,
    RuntimeValue,
    as_array,
    as_scalar,
    assembled,
    either,
    require_shape,
)
from padopt.ir import ContainerType, IntegerAttr, Operation

OnArrays = Callable[..., Array]

_ON_PYTHON_INTS: dict[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "maxsi": max,
    "minsi": min,
    "index_cast": int,
    "select": lambda condition, a, b: a if condition else b,
}
"""Index arithmetic is most of a tiled loop, and is ten times as fast without NumPy."""
_TABLES = (
    kernels.SIGNED,
    kernels.UNSIGNED,
    kernels.BIT_COUNTS,
    kernels.EXACT_FLOAT,
    kernels.APPROXIMATE_FLOAT,
)
_NAMES = ["addf", "subf", "cmpi", "cmpf", "select", "bitcast", *kernels.FORMAT_DEPENDENT]
_NAMES += [name for table in _TABLES for name in table]
ELEMENTWISE_OPS = (
    *(f"{dialect}.{name}" for dialect in ("arith", "math") for name in _NAMES),
    *(f"index.{name}" for name in kernels.INDEX_OPS),
    "tensor.bitcast",
)


@implements(*ELEMENTWISE_OPS, vectorizable=True)
def _elementwise(op: Operation, machine: Machine) -> Evaluator:
    dialect, _, name = op.name.partition(".")
    name = kernels.INDEX_OPS[name] if dialect == "index" else name
    source, target = format_of(op.operands[0].type), format_of(op.result.type)
    compute = _with_poison(op, name, _on_arrays(op, name, source, target, machine), machine)
    shaped = [n for n, type_ in enumerate(op.operand_types) if isinstance(type_, ContainerType)]
    passes = 100 if name in kernels.ONE_BY_ONE else 8 if name in kernels.INEXACT else 3

    def on_arrays(*operands: RuntimeValue) -> RuntimeValue:
        arrays = list(map(as_array, operands))
        for n in shaped[1:]:
            require_shape(arrays[n].shape, arrays[shaped[0]].shape, "has operands of {} and {}")
        result = compute(*arrays)
        machine.charge(5 + (passes + 10 * machine.rounding.is_wide) * result.data.size / 700)
        return result if shaped else as_scalar(result)

    if name == "select" and shaped and not isinstance(op.operands[0].type, ContainerType):
        return _select_whole

    quick = _ON_PYTHON_INTS.get(name)
    if name == "cmpi" and predicate_of(op) < kernels.FIRST_UNSIGNED_PREDICATE:
        holds = getattr(operator, kernels.INTEGER_PREDICATES[predicate_of(op)])
        quick = lambda a, b: -holds(a, b)  # noqa: E731
    if quick is None or isinstance(target, FloatFormat) or flags(op, "overflowFlags"):
        return on_arrays

    def on_ints(*operands: Any) -> RuntimeValue:
        if Array in map(type, operands):
            return on_arrays(*operands)
        result = quick(*operands)
        return result if target.lowest <= result <= target.highest else on_arrays(*operands)

    return on_ints


def predicate_of(op: Operation) -> int:
    if isinstance(op.attributes.get("predicate"), IntegerAttr):
        return int(attribute(op, "predicate"))
    spelt = str(op.attributes["pred"]).removesuffix(">")
    names = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
    return next(n for n, name in enumerate(names) if spelt.endswith(name))


def _on_arrays(
    op: Operation, name: str, source: Format, target: Format, machine: Machine
) -> OnArrays:
    if name == "select":
        return select
    if "roundingmode" in op.attributes and attribute(op, "roundingmode"):
        raise Unsupported("the interpreter rounds only to the nearest")
    on_data = _on_data(op, name, source, target, machine)
    fastmath = flags(op, "fastmath")

    def compute(*operands: Array) -> Array:
        if name in kernels.DIVISIONS:
            _require_divisible(name, operands[0], operands[1], source)
        if name == "ipowi":
            _require_power(*operands)
        result = on_data(*[operand.data for operand in operands])
        if fastmath and isinstance(target, FloatFormat):
            result = machine.rounding.relaxed(result, fastmath, target)
        return assembled(result, reduce(either, [operand.poison for operand in operands]))

    return compute


def _on_data(op: Operation, name: str, source: Format, target: Format, machine: Machine) -> Kernel:
    """The op's kernel, followed by the wrapping or rounding of its result."""
    if name in ("addf", "subf"):
        assert isinstance(target, FloatFormat)
        return lambda x, y: machine.rounding.add(x, y, target, subtract=name == "subf")
    kernel = _kernel(op, name, source, target)
    if name in ("cmpi", "cmpf", "isnan", "isinf", "isfinite", "isnormal"):
        return lambda *operands: -np.asarray(kernel(*operands)).astype(np.int64)
    if isinstance(target, FloatFormat) and name in kernels.BITWISE_FLOAT:
        return kernel
    if not isinstance(target, FloatFormat) or name in kernels.CONVERSIONS:
        return lambda *operands: target.fit(np.asarray(kernel(*operands)))
    if name == "rsqrt":
        kernel = _with_wide_variant(kernel, lambda a: 1 / np.sqrt(a), machine)
    rounded = Rounding.approximate if name in kernels.INEXACT else Rounding.determined
    return lambda *operands: rounded(machine.rounding, np.asarray(kernel(*operands)), target)


def _with_wide_variant(kernel: Kernel, wide: Kernel, machine: Machine) -> Kernel:
    return lambda *operands: (wide if machine.rounding.is_wide else kernel)(*operands)


def _kernel(op: Operation, name: str, source: Format, target: Format) -> Kernel:
    if name == "cmpf":
        return kernels.float_predicate(predicate_of(op))
    if name == "bitcast":
        return lambda a: target.from_bits(source.to_bits(a))
    if name in kernels.FORMAT_DEPENDENT:
        assert isinstance(source, FloatFormat)
        return kernels.FORMAT_DEPENDENT[name](source)
    if name in kernels.BIT_COUNTS:
        return lambda a: kernels.BIT_COUNTS[name](source.width, source.to_bits(a))
    if name == "cmpi":
        kernel: Kernel = getattr(operator, kernels.INTEGER_PREDICATES[predicate_of(op)])
        is_unsigned = predicate_of(op) >= kernels.FIRST_UNSIGNED_PREDICATE
    else:
        kernel = next(table[name] for table in _TABLES if name in table)
        is_unsigned = name in kernels.UNSIGNED
    return (lambda *operands: kernel(*map(source.to_bits, operands))) if is_unsigned else kernel


def _require_divisible(name: str, a: Array, b: Array, format_: Format) -> None:
    if not b.defined_data().all():
        raise Trap("divides by zero", 1)
    if name in kernels.SIGNED_DIVISIONS and np.any((a.data == format_.lowest) & (b.data == -1)):
        raise Trap("overflows: it divides the lowest integer by -1")


def _require_power(base: Array, exponent: Array) -> None:
    if np.any((base.data == 0) & (exponent.data < 0)):
        raise Trap("divides by zero: it raises 0 to a negative power", 1)


def select(condition: Array, a: Array, b: Array) -> Array:
    poison = condition.poison
    if a.poison is not None or b.poison is not None:
        sides = [False if side.poison is None else side.poison for side in (a, b)]
        poison = either(poison, np.where(condition.data, *sides))
    return assembled(np.where(condition.data, a.data, b.data), poison)


def _select_whole(condition: RuntimeValue, a: Array, b: Array) -> Array:
    """A select on one i1 takes either tensor or memref whole, whatever their shapes."""
    truth = as_array(condition).trimmed()
    chosen = a if truth.data else b
    return chosen if truth.poison is None else assembled(chosen.data, truth.poison)


def _conversion_overflow(op: Operation, target: Format, machine: Machine) -> Kernel:
    """A kernel that marks the floats which an `fptosi` or `fptoui` cannot convert."""
    low = float(target.lowest) if op.name == "arith.fptosi" else 0.0
    end, unsigned_end = low + 2.0**target.width, 2.0**target.width

    def overflows(_: Data, a: Data) -> Any:
        fits = (np.trunc(a) >= low) & (a < end)
        if target.width < 32 and (is_unsigned := (a >= end) & (a < unsigned_end)).any():
            machine.unsigned_conversion = machine.unsigned_conversion or op
            return ~(fits | is_unsigned) if machine.allows_unsigned else ~fits
        return ~fits

    return overflows


def _with_poison(op: Operation, name: str, compute: OnArrays, machine: Machine) -> OnArrays:
    """Marks as poison the results that the op's definition, or one of its flags, makes poison."""
    source, target = format_of(op.operands[0].type), format_of(op.result.type)
    # Each takes the result and then the operands.
    tests: list[Kernel] = []
    if name in kernels.SHIFTS:
        tests.append(lambda _, a, b: source.to_bits(b) >= source.width)
    if name in ("fptosi", "fptoui"):
        tests.append(_conversion_overflow(op, target, machine))
    if isinstance(source, IntegerFormat) and isinstance(target, IntegerFormat):
        for flag in flags(op, "overflowFlags"):
            broken = kernels.overflows(name, flag, source, target)
            tests.append(lambda _, *operands, broken=broken: broken(*operands))
    if "nonNeg" in op.attributes:
        tests.append(lambda _, a: a < 0)
    if "isExact" in op.attributes:
        undo = np.left_shift if name in kernels.SHIFTS else np.multiply
        tests.append(lambda result, a, b: source.fit(undo(result, b)) != a)
    for flag, is_ruled_out in (("nnan", np.isnan), ("ninf", np.isinf)):
        if {flag, "fast"} & {*flags(op, "fastmath")}:
            tests.append(lambda *all_, test=is_ruled_out: reduce(operator.or_, map(test, all_)))
    if not tests:
        return compute

    def poisoned(*operands: Array) -> Array:
        result = compute(*operands)
        marks = [test(result.data, *[operand.data for operand in operands]) for test in tests]
        return assembled(result.data, reduce(either, marks, result.poison))

    return poisoned

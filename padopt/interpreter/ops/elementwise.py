"""The ops of arith, index and math, on scalars, on lanes and on whole tensors."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from padopt.interpreter.formats import SIGN_ONLY, FloatFormat, Format, IntegerFormat, format_of
from padopt.interpreter.machine import Evaluator, Machine, implements
from padopt.interpreter.ops import kernels, rounding
from padopt.interpreter.ops.attributes import attribute, flags
from padopt.interpreter.ops.kernels import Kernel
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
_NAMES = ["addf", "subf", "cmpi", "cmpf", "select", "bitcast", *(n for t in _TABLES for n in t)]


@implements(
    *(f"{dialect}.{name}" for dialect in ("arith", "math") for name in _NAMES),
    *(f"index.{name}" for name in kernels.INDEX_OPS),
    "tensor.bitcast",
    vectorizable=True,
)
def _elementwise(op: Operation, machine: Machine) -> Evaluator:
    dialect, _, name = op.name.partition(".")
    name = kernels.INDEX_OPS[name] if dialect == "index" else name
    source, target = format_of(op.operands[0].type), format_of(op.result.type)
    compute = _with_poison(op, name, _on_arrays(op, name, source, target))
    shaped = [n for n, type_ in enumerate(op.operand_types) if isinstance(type_, ContainerType)]
    passes = 3 if isinstance(target, FloatFormat) else 2

    def on_arrays(*operands: RuntimeValue) -> RuntimeValue:
        arrays = list(map(as_array, operands))
        for n in shaped[1:]:
            require_shape(arrays[n].shape, arrays[shaped[0]].shape, "has operands of {} and {}")
        result = compute(*arrays)
        machine.charge((passes if result.slack is None else 20) * (4 + result.data.size / 700))
        return result if shaped else as_scalar(result)

    quick = _ON_PYTHON_INTS.get(name)
    if name == "cmpi" and _predicate(op) < kernels.FIRST_UNSIGNED_PREDICATE:
        holds = getattr(operator, kernels.INTEGER_PREDICATES[_predicate(op)])
        quick = lambda a, b: -holds(a, b)  # noqa: E731
    if quick is None or isinstance(target, FloatFormat) or flags(op, "overflowFlags"):
        return on_arrays

    def on_ints(*operands: Any) -> RuntimeValue:
        if Array in map(type, operands):
            return on_arrays(*operands)
        result = quick(*operands)
        return result if target.lowest <= result <= target.highest else on_arrays(*operands)

    return on_ints


def _predicate(op: Operation) -> int:
    if isinstance(op.attributes.get("predicate"), IntegerAttr):
        return int(attribute(op, "predicate"))
    spelt = str(op.attributes["pred"]).removesuffix(">")
    names = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
    return next(n for n, name in enumerate(names) if spelt.endswith(name))


def _on_arrays(op: Operation, name: str, source: Format, target: Format) -> OnArrays:
    if name == "select":
        return _select
    if name in ("addf", "subf"):
        assert isinstance(target, FloatFormat)
        return lambda a, b: rounding.add(a, b, target, subtract=name == "subf")
    if name == "cmpf":
        return _float_comparison(kernels.float_predicate(_predicate(op)))
    if "roundingmode" in op.attributes and attribute(op, "roundingmode"):
        raise Unsupported("the interpreter rounds only to the nearest")
    kernel = _kernel(op, name, source, target)
    is_approximate = name in kernels.APPROXIMATE_FLOAT or bool(
        {"fast", "reassoc", "arcp", "contract", "afn"} & {*flags(op, "fastmath")}
    )
    is_truth = name in ("cmpi", "isnan", "isinf", "isfinite")

    def compute(*operands: Array) -> Array:
        if name in kernels.DIVISIONS:
            _require_divisible(name, operands[0], operands[1], source)
        exact = np.asarray(kernel(*[operand.data for operand in operands]))
        result = -exact.astype(np.int64) if is_truth else target.fit(exact)
        slack = rounding.carried(kernel, operands, result, target)
        if slack is not None and name == "divf" and (reach := operands[1].slack) is not None:
            slack = np.where((reach > 0) & (abs(operands[1].data) <= reach), np.inf, slack)
        if is_approximate and isinstance(target, FloatFormat):
            # A fused product is not rounded, whatever is left of it after the sum.
            scale = abs(result) + abs(operands[2].data) if name == "fma" else result
            slack = rounding.plus(slack, rounding.last_places(scale, target, 2))
        return assembled(result, reduce(either, [operand.poison for operand in operands]), slack)

    return compute


def _kernel(op: Operation, name: str, source: Format, target: Format) -> Kernel:
    if name == "bitcast":
        return lambda a: target.from_bits(source.to_bits(a))
    if name in kernels.BIT_COUNTS:
        return lambda a: kernels.BIT_COUNTS[name](source.width, source.to_bits(a))
    if name == "cmpi":
        kernel: Kernel = getattr(operator, kernels.INTEGER_PREDICATES[_predicate(op)])
        is_unsigned = _predicate(op) >= kernels.FIRST_UNSIGNED_PREDICATE
    else:
        kernel = next(table[name] for table in _TABLES if name in table)
        is_unsigned = name in kernels.UNSIGNED
    return (lambda *operands: kernel(*map(source.to_bits, operands))) if is_unsigned else kernel


def _require_divisible(name: str, a: Array, b: Array, format_: Format) -> None:
    if not b.defined_data().all():
        raise Trap("divides by zero", 1)
    if name.endswith("divsi") and np.any((a.data == format_.lowest) & (b.data == -1)):
        raise Trap("overflows: it divides the lowest integer by -1")


def _select(condition: Array, a: Array, b: Array) -> Array:
    def chosen(first: Data | None, second: Data | None) -> Data | None:
        if first is None and second is None:
            return None
        return np.where(condition.data, *[False if x is None else x for x in (first, second)])

    slack = chosen(a.slack, b.slack)
    if condition.slack is not None:
        other_way = abs(a.data - b.data) + sum(x for x in (a.slack, b.slack) if x is not None)
        other_way = np.where(np.isnan(other_way), np.inf, other_way)
        slack = np.where(condition.slack > 0, other_way, 0.0 if slack is None else slack)
    poison = either(condition.poison, chosen(a.poison, b.poison))
    return assembled(np.where(condition.data, a.data, b.data), poison, slack)


def _float_comparison(holds: Kernel) -> OnArrays:
    def compute(a: Array, b: Array) -> Array:
        slack = rounding.plus(a.slack, b.slack)
        if slack is not None:
            is_close = (slack > 1024 * SIGN_ONLY) & (abs(a.data - b.data) <= slack)
            slack = np.where(is_close | np.isinf(slack), np.inf, 0.0)
        result = -np.asarray(holds(a.data, b.data)).astype(np.int64)
        return assembled(result, either(a.poison, b.poison), slack)

    return compute


def _with_poison(op: Operation, name: str, compute: OnArrays) -> OnArrays:
    """Marks as poison the results that the op's definition, or one of its flags, makes poison."""
    source, target = format_of(op.operands[0].type), format_of(op.result.type)
    # Each takes the result and then the operands.
    tests: list[Kernel] = []
    if name in kernels.SHIFTS:
        tests.append(lambda _, a, b: source.to_bits(b) >= source.width)
    if name in ("fptosi", "fptoui"):
        low = target.lowest if name == "fptosi" else 0
        end = float(low + 2**target.width)
        tests.append(lambda _, a: ~((np.trunc(a) >= float(low)) & (a < end)))
    if isinstance(source, IntegerFormat) and isinstance(target, IntegerFormat):
        for flag in flags(op, "overflowFlags"):
            broken = kernels.overflows(name, flag, source, target)
            tests.append(lambda _, *operands, broken=broken: broken(*operands))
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
        return assembled(result.data, reduce(either, marks, result.poison), result.slack)

    return poisoned

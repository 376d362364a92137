"""Calls a function on arrays, and gives what a caller could observe."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import padopt.interpreter.ops  # noqa: F401 (declares what each op means)
from padopt.interpreter.formats import FloatFormat, format_of
from padopt.interpreter.machine import Machine
from padopt.interpreter.storage import require_live
from padopt.interpreter.traps import Trap
from padopt.interpreter.values import Array, Data, RuntimeValue, as_array, as_scalar
from padopt.ir import ContainerType, MemRefType, Operation, Type, UnrankedMemRefType, Value


def parameters(function: Operation) -> Sequence[Value]:
    return function.regions[0].block.arguments


def _is_memref(type_: Type) -> bool:
    return isinstance(type_, MemRefType | UnrankedMemRefType)


def observables(function: Any) -> list[tuple[str, Type]]:
    """The name and the type of each array that `observe` gives."""
    results = [(f"result {n}", type_) for n, type_ in enumerate(function.signature.outputs)]
    buffers = [value for value in parameters(function) if _is_memref(value.type)]
    return results + [(f"what is left in {value!r}", value.type) for value in buffers]


def as_elements(given: Any, type_: Type) -> Data:
    """Converts numbers to the machine's form for a type, by wrapping or rounding them."""
    format_, data = format_of(type_), np.asarray(given)
    with np.errstate(all="ignore"):
        return np.asarray(
            format_.fit(data.astype(np.float64) if isinstance(format_, FloatFormat) else data)
        )


def _as_argument(data: Data, type_: Type) -> RuntimeValue:
    if _is_memref(type_):
        return Array(data).as_buffer()
    return Array(data) if isinstance(type_, ContainerType) else as_scalar(Array(data))


def observe(
    machine: Machine,
    function: Operation,
    inputs: Sequence[Data],
    budget: float = math.inf,
    *,
    is_wide: bool = False,
) -> list[Array]:
    """The results, and then the final contents of the memref arguments. Raises a `Stop`."""
    types = [value.type for value in parameters(function)]
    arguments = list(map(_as_argument, inputs, types))
    results = machine.run(function, arguments, budget, is_wide=is_wide)
    results += [x for x, type_ in zip(arguments, types, strict=True) if _is_memref(type_)]
    seen = []
    try:
        for n, result in enumerate(map(as_array, results)):
            require_live(result)
            seen.append(array := result.trimmed())
            if array.poison is not None:
                where = np.argwhere(array.poison)
                place = f"at {where[0].tolist()} of" if array.shape else "as"
                name = observables(function)[n][0]
                raise Trap(f"gives an uninitialised or poison value {place} {name}", len(where), n)
    except Trap as trap:
        trap.op = function.regions[0].blocks[-1].terminator
        raise
    return seen


def run_function(function: Operation, *inputs: Any) -> list[Data]:
    """Runs a function on plain arrays and numbers. Integers come back signed, an i1 as a bool."""
    types = [value.type for value in parameters(function)]
    seen = observe(Machine(), function, [as_elements(*x) for x in zip(inputs, types, strict=True)])
    return [
        array.data != 0 if format_of(type_).width == 1 else array.data
        for array, (_, type_) in zip(seen, observables(function), strict=True)
    ]

"""Writes a function that calls another and prints its results, and reads those back."""

import math

import numpy as np

from tests.support.data import DTYPES, is_float, split_type, tensor_type
from tests.support.instrument import PAD_MARK

ENTRY = "test.caller"
RUN_MARK = "run"


def write_caller(name, argument_types, result_types, calls):
    """One loop over tables of arguments: a call each would take LLVM far longer to compile."""
    lines = [
        f"func.func @{ENTRY}() {{",
        "%zero = arith.constant 0 : index",
        "%one = arith.constant 1 : index",
        f"%calls = arith.constant {len(calls)} : index",
        "scf.for %call = %zero to %calls step %one {",
        f'vector.print str "{RUN_MARK}\\n"',
    ]
    names = [f"%a{n}" for n in range(len(argument_types))]
    for n, kind in enumerate(argument_types):
        lines += load_argument(names[n], kind, [arguments[n] for arguments in calls])
    results = f"%r:{len(result_types)} = " if result_types else ""
    signature = f"({', '.join(argument_types)}) -> ({', '.join(result_types)})"
    lines.append(f"{results}func.call @{name}({', '.join(names)}) : {signature}")
    for n, kind in enumerate(result_types):
        lines += ["scf.execute_region {", *print_value(f"%r#{n}", kind), "scf.yield }"]
    return "\n".join([*lines, "}", "return }"])


def look_up(name, table, element, indices=()):
    """Lines that read the current call's entry of `table`."""
    if element == "bf16":
        table = (table.view(np.uint32) >> 16).astype(np.uint16)
    literal = str(table.tolist()).lower() if element == "i1" else f'"0x{table.tobytes().hex()}"'
    kind = tensor_type(table.shape, element)
    return [
        f"{name}.table = arith.constant dense<{literal}> : {kind}",
        f"{name} = tensor.extract {name}.table[{', '.join(['%call', *indices])}] : {kind}",
    ]


def load_argument(name, kind, arrays):
    shape, element = split_type(kind)
    if shape is None:
        return look_up(name, np.array(arrays), element)
    lines, sizes = [], []
    for d, size in enumerate(shape):
        if size is None:
            sizes.append(f"{name}.size{d}")
            lines += look_up(sizes[-1], np.array([array.shape[d] for array in arrays]), "index")
    largest = [max(1, *(array.shape[d] for array in arrays)) for d in range(len(shape))]
    table = np.zeros([len(arrays), *largest], DTYPES[element])
    for call, array in enumerate(arrays):
        table[call, *map(slice, array.shape)] = array
    indices = [f"%i{d}" for d in range(len(shape))]
    return [
        *lines,
        f"{name} = tensor.generate {', '.join(sizes)} {{",
        f"^bb0({', '.join(f'{index}: index' for index in indices)}):",
        *look_up("%element", table, element, indices),
        f"tensor.yield %element : {element}",
        f"}} : {kind}",
    ]


def print_value(value, kind):
    """Lines that print the sizes and then the elements as integers: a float as an f64's bits."""
    shape, element = split_type(kind)
    dims = range(len(shape or ()))
    lines = [f"%c{n} = arith.constant {n} : index" for n in range(len(dims) + 2)]
    for d in dims:
        lines += [f"%n{d} = tensor.dim {value}, %c{d} : {kind}", f"vector.print %n{d} : index"]
    lines += [f"scf.for %i{d} = %c0 to %n{d} step %c1 {{" for d in dims]
    if shape is not None:
        lines.append(f"%x = tensor.extract {value}[{', '.join(f'%i{d}' for d in dims)}] : {kind}")
        value = "%x"
    if is_float(element) and element != "f64":
        lines.append(f"%wide = arith.extf {value} : {element} to f64")
        value, element = "%wide", "f64"
    if cast := {"f64": "bitcast", "index": "index_cast"}.get(element):
        lines.append(f"%bits = arith.{cast} {value} : {element} to i64")
        value, element = "%bits", "i64"
    return [*lines, f"vector.print {value} : {element}", "}" * len(dims)]


def read_results(output, types):
    numbers = (int(word) for word in output.split() if word != PAD_MARK)
    results = []
    for static_shape, element in map(split_type, types):
        shape = [next(numbers) for _ in static_shape or ()]
        array = np.fromiter(numbers, np.int64, math.prod(shape)).reshape(shape)
        if is_float(element):
            array = array.view(np.float64)
        results.append(array.astype(DTYPES[element]))
    return results

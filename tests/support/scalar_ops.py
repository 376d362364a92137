"""A use of every scalar op for each type, the types' edge values, and what LLVM computes on them.

A number is held as its bits, in an unsigned Python int.
"""

import itertools
import math
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from tests.support import llvm
from tests.support.caller import ENTRY

INTEGERS = {"i1": 1, "i8": 8, "i32": 32, "i64": 64, "index": 64}
FLOATS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
WIDTHS = INTEGERS | FLOATS | {"i16": 16}
_CARRIERS = {"f16": "f2", "bf16": "f4", "f32": "f4", "f64": "f8"}
_ORDERINGS = ["eq", "ne", *(sign + name for sign in "su" for name in ("lt", "le", "gt", "ge"))]
_FLOAT_ORDERINGS = [nan + name for nan in "ou" for name in ("eq", "gt", "ge", "lt", "le", "ne")]
_TRIGONOMETRIC = [a + f + h for a in ("", "a") for f in ("sin", "cos", "tan") for h in ("", "h")]
LIBRARY_FUNCTIONS = ["cbrt", "erf", "erfc", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2"]
LIBRARY_FUNCTIONS += _TRIGONOMETRIC


class Use(NamedTuple):
    """An op on %x, %y and %z, which have the type under test, or on the i32 %n."""

    text: str
    results: tuple[str, ...]
    is_defined: Callable = lambda *operands: True
    """Whether the op neither traps nor gives poison, by its documentation."""

    @property
    def name(self):
        return self.text.split()[0]

    @property
    def operands(self):
        return [name for name in "xyzn" if f"%{name}" in self.text]


def signed(bits, width):
    return bits - (bits >> width - 1 << width)


def number_of(bits, type_):
    if type_ not in FLOATS:
        return signed(bits, WIDTHS[type_])
    carrier = np.dtype(_CARRIERS[type_])
    return float(np.array(bits << 16 * (type_ == "bf16"), f"u{carrier.itemsize}").view(carrier))


def bits_of(number, type_):
    carrier = np.dtype(_CARRIERS[type_])
    with np.errstate(over="ignore"):
        return int(np.array(number).astype(carrier).view(f"u{carrier.itemsize}")) >> 16 * (
            type_ == "bf16"
        )


def _smallest(type_):
    """The smallest positive number, but a normal one for bf16, as some CPUs flush the others."""
    return 0x80 if type_ == "bf16" else 1


def _edge_values(type_, *, for_unary):
    width = WIDTHS[type_]
    top = 1 << width - 1
    if type_ in INTEGERS:
        numbers = [0, 1, 2, 7, width, -1, -3, top - 1, top]
        # Each of these is just above a tie of bf16 or f32, by less than a wider float can tell.
        numbers += for_unary * [top // 8 + top // 2**11 + 1, top + top // 2**24 + 1, 2049, 65520]
        return sorted({number % (2 * top) for number in numbers})
    numbers = [0.0, -0.0, 1.0, -1.0, 0.1, -2.5, math.inf, -math.inf, math.nan]
    numbers += for_unary * [0.5, -0.5, 1.5, 127.5, -128.5, 255.5, 2.0**31, 2.0**63, 1 + 2**-11]
    infinity, half = bits_of(math.inf, type_), bits_of(0.5, type_)
    # The smallest number, the largest, a signalling NaN, and the last number below a half.
    bits = [_smallest(type_), infinity - 1, top + infinity + 1, *[half - 1] * for_unary]
    return sorted({*bits, *(bits_of(number, type_) for number in numbers)})


def _multiply_add_inputs(type_):
    one, half, infinity = (bits_of(number, type_) for number in (1, 0.5, math.inf))
    unit = number_of(one + 1, type_) - 1
    top = 1 << WIDTHS[type_] - 1
    tiny = _smallest(type_)
    factors = [0, tiny, one + 1, bits_of(1.5, type_), bits_of(0.1, type_), infinity - 1]
    addends = [top, tiny, top + tiny, top + one, top + infinity - 1, top + infinity]
    # This product lies just below half a unit of the addend, and rounds to that tie in f64.
    near_tie = (bits_of(unit * (1 + unit), type_), half - 2, one + 1)
    tenth = [bits_of(number, type_) for number in (0.1, 10, -1)]
    return [*itertools.product(factors, factors, addends), near_tie, tuple(tenth)]


def inputs_of(use, type_):
    """Each combination of edge values, with a number for each of the use's operands."""
    if use.name == "math.fma":
        return _multiply_add_inputs(type_)
    values = _edge_values(type_, for_unary=len(use.operands) == 1)
    values = values[::2] + values[-1:] if len(use.operands) == 3 else values
    exponents = [0, 1, 2, 3, 2**32 - 1]
    return list(itertools.product(*[exponents if x == "n" else values for x in use.operands]))


def _integer_uses(type_):
    width = WIDTHS[type_]
    top = 1 << width - 1
    same = (type_,)

    def divides(x, y):
        return y != 0 and (x, y) != (-top, -1)

    def shifts(x, y):
        return y % (2 * top) < width

    def unsigned(x):
        return x % (2 * top)

    always = Use._field_defaults["is_defined"]
    binary = {
        **dict.fromkeys(
            ["add", "sub", "mul", "and", "or", "xor", "maxs", "mins", "maxu", "minu"], always
        ),
        **dict.fromkeys(["divs", "ceildivs", "floordivs", "rems"], divides),
        **dict.fromkeys(["divu", "ceildivu", "remu"], lambda x, y: y != 0),
        **dict.fromkeys(["shl", "shrs", "shru"], shifts),
    }
    for name, is_defined in binary.items():
        yield Use(f"arith.{name}i %x, %y : {type_}", same, is_defined)
        if type_ == "index":
            yield Use(f"index.{name} %x, %y", same, is_defined)
    for ordering in _ORDERINGS:
        yield Use(f"arith.cmpi {ordering}, %x, %y : {type_}", ("i1",))
    if type_ == "index":
        yield from _index_uses()
        return
    for name, compute in {"addi": int.__add__, "subi": int.__sub__, "muli": int.__mul__}.items():
        text = f"arith.{name} %x, %y overflow<{{}}> : {type_}"
        yield Use(text.format("nsw"), same, lambda x, y, f=compute: -top <= f(x, y) < top)
        yield Use(
            text.format("nuw"),
            same,
            lambda x, y, f=compute: 0 <= f(unsigned(x), unsigned(y)) < 2 * top,
        )
    flagged = {
        "shli %x, %y overflow<nsw>": lambda x, y: shifts(x, y) and -top <= x << y < top,
        "shli %x, %y overflow<nuw>": lambda x, y: shifts(x, y) and unsigned(x) << y < 2 * top,
        "divsi %x, %y exact": lambda x, y: divides(x, y) and x % y == 0,
        "divui %x, %y exact": lambda x, y: y != 0 and unsigned(x) % unsigned(y) == 0,
        "shrsi %x, %y exact": lambda x, y: shifts(x, y) and x % 2**y == 0,
        "shrui %x, %y exact": lambda x, y: shifts(x, y) and x % 2**y == 0,
    }
    for text, is_defined in flagged.items():
        yield Use(f"arith.{text} : {type_}", same, is_defined)
    yield Use(f"arith.addui_extended %x, %y : {type_}, i1", (type_, "i1"))
    for sign in "su":
        yield Use(f"arith.mul{sign}i_extended %x, %y : {type_}", same * 2)
        yield Use(f"index.cast{sign} %x : {type_} to index", ("index",))
        yield from (Use(f"arith.{sign}itofp %x : {type_} to {to}", (to,)) for to in FLOATS)
        if width < 64:
            yield Use(f"arith.ext{sign}i %x : {type_} to i64", ("i64",))
    yield from (Use(f"arith.index_cast{ui} %x : {type_} to index", ("index",)) for ui in ("", "ui"))
    yield from (
        Use(f"math.{name} %x : {type_}", same) for name in ["absi", "ctlz", "cttz", "ctpop"]
    )
    if width == 1:
        yield Use("arith.select %x, %y, %z : i1", same)
    else:
        yield Use(f"math.ipowi %x, %y : {type_}", same, lambda x, y: x != 0 or y >= 0)
        yield Use(f"arith.trunci %x : {type_} to i1", ("i1",))
    if width > 8:
        yield Use(f"arith.bitcast %x : {type_} to f{width}", (f"f{width}",))
        text = f"arith.trunci %x overflow<{{}}> : {type_} to i8"
        yield Use(text.format("nsw"), ("i8",), lambda x: -128 <= x < 128)
        yield Use(text.format("nuw"), ("i8",), lambda x: 0 <= x < 256)


def _index_uses():
    index = ("index",)
    for ordering in _ORDERINGS:
        yield Use(f"index.cmp {ordering}(%x, %y)", ("i1",))
    for name in ("arith.index_cast", "arith.index_castui", "index.casts", "index.castu"):
        yield from (Use(f"{name} %x : index to {to}", (to,)) for to in ("i8", "i64"))
    for name in ("floordiv", "ceildiv", "mod"):
        text = f"affine.apply affine_map<()[a, b] -> (a {name} b)>()[%x, %y]"
        yield Use(text, index, lambda x, y: y > 0)
    for name in ("min", "max"):
        yield Use(f"affine.{name} affine_map<(a, b) -> (a, b)>(%x, %y)", index)
    yield Use("affine.delinearize_index %x into (%y) : index, index", index * 2, lambda x, y: y > 0)
    yield Use("affine.linearize_index [%x, %y] by (7) : index", index)
    yield Use(
        "affine.linearize_index disjoint [%x, %y] by (2, 7) : index",
        index,
        lambda x, y: x < 2 and 0 <= y < 7,
    )


def _float_uses(type_):
    same, width = (type_,), WIDTHS[type_]
    binary = ["addf", "subf", "mulf", "divf", "remf", "maximumf", "minimumf", "maxnumf", "minnumf"]
    for name in [*(f"arith.{name}" for name in binary), "math.copysign", "math.powf", "math.atan2"]:
        yield Use(f"{name} %x, %y : {type_}", same)
    for name in [
        "absf",
        "ceil",
        "floor",
        "round",
        "roundeven",
        "trunc",
        "sqrt",
        "rsqrt",
    ] + LIBRARY_FUNCTIONS:
        yield Use(f"math.{name} %x : {type_}", same)
    for name in ("isfinite", "isinf", "isnan", "isnormal"):
        yield Use(f"math.{name} %x : {type_}", ("i1",))
    for ordering in [*_FLOAT_ORDERINGS, "ord", "uno", "true", "false"]:
        yield Use(f"arith.cmpf {ordering}, %x, %y : {type_}", ("i1",))
    yield Use(f"arith.negf %x : {type_}", same)
    yield Use(f"arith.negf %x fastmath<nnan> : {type_}", same, lambda x: not math.isnan(x))
    yield Use(f"arith.negf %x fastmath<ninf> : {type_}", same, lambda x: not math.isinf(x))
    yield Use(f"arith.bitcast %x : {type_} to i{width}", (f"i{width}",))
    yield Use(f"math.fma %x, %y, %z : {type_}", same)
    yield Use(f"math.clampf %x to [%y, %z] : {type_}", same)
    yield Use(f"math.fpowi %x, %n : {type_}, i32", same)
    for to, to_width in FLOATS.items():
        if to_width != width:
            yield Use(
                f"arith.{'ext' if to_width > width else 'trunc'}f %x : {type_} to {to}", (to,)
            )
    for to, (sign, start) in itertools.product(("i8", "i64"), [("s", -1), ("u", 0)]):
        low = start << WIDTHS[to] - 1
        yield Use(
            f"arith.fpto{sign}i %x : {type_} to {to}",
            (to,),
            lambda x, low=low, to=to: math.isfinite(x) and 0 <= int(x) - low < 1 << WIDTHS[to],
        )


@cache
def uses_of(type_):
    return list(_float_uses(type_) if type_ in FLOATS else _integer_uses(type_))


def operand_types(use, type_):
    return ["i32" if name == "n" else type_ for name in use.operands]


def function_text(use, type_, name="f"):
    pairs = zip(use.operands, operand_types(use, type_), strict=True)
    arguments = ", ".join(f"%{operand}: {kind}" for operand, kind in pairs)
    results, types = ", ".join(f"%r{n}" for n in range(len(use.results))), ", ".join(use.results)
    return f"""func.func @{name}({arguments}) -> ({types}) {{
      {results} = {use.text}
      return {results} : {types}
    }}"""


def is_defined(use, type_, bits):
    return use.is_defined(*map(number_of, bits, operand_types(use, type_)))


def _is_compared(use, type_, bits):
    """Whether the op is defined, and LLVM 22's lowering of it does not overflow by itself."""
    rounds = use.name in ("index.ceildivs", "index.floordivs") or "a ceildiv" in use.text
    is_extreme = rounds and any(abs(signed(x, 64)) >= 2**63 - 1 for x in bits)
    return is_defined(use, type_, bits) and not is_extreme


def _converted(value, types):
    """Lines that take `value` through a chain of types without changing its low bits."""
    lines = []
    for n, (old, new) in enumerate(itertools.pairwise(dict.fromkeys(types))):
        if "index" in (old, new):
            cast = "index_cast"
        elif WIDTHS[old] == WIDTHS[new]:
            cast = "bitcast"
        else:
            cast = "extui" if WIDTHS[old] < WIDTHS[new] else "trunci"
        lines.append(f"{value}_{n} = arith.{cast} {value} : {old} to {new}")
        value = f"{value}_{n}"
    return lines, value


def _loop_over(inputs, use, type_, number):
    """A loop that loads each input from a table, so that LLVM folds nothing, and prints results."""
    types, table = operand_types(use, type_), np.array(inputs, "<u8")
    kind = f"tensor<{len(inputs)}x{len(types)}xi64>"
    lines, arguments = [], []
    for n, operand in enumerate(types):
        lines.append(f"%a{n} = tensor.extract %table{number}[%i, %c{n}] : {kind}")
        casts, value = _converted(f"%a{n}", ["i64", f"i{WIDTHS[operand]}", operand])
        lines += casts
        arguments.append(value)
    results = [f"%r{n}" for n in range(len(use.results))]
    signature = f"({', '.join(types)}) -> ({', '.join(use.results)})"
    lines.append(
        f"{', '.join(results)} = func.call @f{number}({', '.join(arguments)}) : {signature}"
    )
    for result, result_type in zip(results, use.results, strict=True):
        casts, value = _converted(result, [result_type, f"i{WIDTHS[result_type]}", "i64"])
        lines += [*casts, f"vector.print {value} : i64"]
    return [
        f'%table{number} = arith.constant dense<"0x{table.tobytes().hex()}"> : {kind}',
        f"%count{number} = arith.constant {len(inputs)} : index",
        f"scf.for %i = %c0 to %count{number} step %c1 {{",
        *lines,
        "}",
    ]


@cache
def llvm_results(type_):
    """For each use, a dict from its defined inputs to its results. It takes one run of LLVM."""
    uses = uses_of(type_)
    inputs = [[x for x in inputs_of(use, type_) if _is_compared(use, type_, x)] for use in uses]
    lines = [function_text(use, type_, f"f{n}") for n, use in enumerate(uses)]
    lines.append(f"func.func @{ENTRY}() {{")
    lines += [f"%c{n} = arith.constant {n} : index" for n in range(3)]
    for n, use in enumerate(uses):
        lines += _loop_over(inputs[n], use, type_, n)
    done = llvm.execute(_lowered_math("\n".join([*lines, "return }"]), type_))
    assert done.returncode == 0, done.stderr
    printed = (int(word) % 2**64 for word in done.stdout.split())
    return {
        use: {bits: tuple(next(printed) for _ in use.results) for bits in rows}
        for use, rows in zip(uses, inputs, strict=True)
    }


_INTRINSICS = {
    # LLVM 22 has no lowering of these two for a CPU.
    "math.isinf %x": '"llvm.intr.is.fpclass"(%x) <{bit = 0x204 : i32}> : (T) -> i1',
    "math.isnormal %x": '"llvm.intr.is.fpclass"(%x) <{bit = 0x108 : i32}> : (T) -> i1',
    # `--arith-expand` takes the two zeros for equal, against the ops' definitions.
    "arith.maximumf %x, %y": "llvm.intr.maximum(%x, %y) : (T, T) -> T",
    "arith.minimumf %x, %y": "llvm.intr.minimum(%x, %y) : (T, T) -> T",
    # LLVM 22 expands this with its bounds swapped. Later versions have this formula.
    "math.clampf %x to [%y, %z]": """llvm.intr.minimum(%x, %z) : (T, T) -> T
      %clamped = llvm.intr.maximum(%r0, %y) : (T, T) -> T""",
}


def _lowered_math(text, type_):
    """Lowers the ops that `llvm.execute` leaves, approximates or gets wrong."""
    for op, intrinsic in _INTRINSICS.items():
        text = text.replace(f"{op} : {type_}", intrinsic.replace("T", type_))
    return llvm.mlir_opt(
        re.sub(r"(%clamped = .*\s+return) %r0", r"\1 %clamped", text),
        "--affine-expand-index-ops",
        "--convert-math-to-funcs=min-width-of-fpowi-exponent=64",
        "--convert-math-to-llvm=approximate-log1p=false",
        "--convert-math-to-libm",
    )

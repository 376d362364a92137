"""Adds to a module, as mlir-opt prints it, the run-time checks that LLVM's own leave out."""

import itertools
import re

from tests.support.data import DTYPES, is_float, split_type

PAD_MARK = "pad"

PAD = re.compile(
    r"^(?=( *)%\S+ = tensor\.pad (\S+) (?:nofold )? *low\[(.*?)\] high\[(.*?)\].*\n"
    r"(?:\1[ ^].*\n)*\1\}.* : (tensor<.*>) to (tensor<.*>)$)",
    re.M,
)
INSERT = re.compile(
    r"^(?= *%\S+ = tensor\.insert_slice (\S+) into \S+?\[.*?\] \[(.*?)\].* : (tensor<.*>) into)",
    re.M,
)
DIVISION = re.compile(
    r"^(?= *%\S+ = arith\.(?:ceildiv|floordiv|div|rem)[su]i \S+ (\S+).* : (\w+)$)", re.M
)
EMPTY = re.compile(r"^ *(%\S+) = (tensor\.empty\((.*?)\).* : (tensor<.*>))$", re.M)


def instrument(module):
    """Check sizes and divisors, print a mark for each pad, and fill empty tensors with junk."""
    names = itertools.count()
    for pattern, write in [
        (PAD, Checks.pad),
        (INSERT, Checks.insert),
        (DIVISION, Checks.division),
        (EMPTY, Checks.empty),
    ]:

        def replace(found, write=write):
            checks = Checks(names)
            write(checks, *found.groups())
            return "\n".join(checks.lines) + "\n"

        module = pattern.sub(replace, module)
    return module


def items(text):
    return text.split(", ") if text else []


class Checks:
    """The lines that go before one op."""

    def __init__(self, names):
        self.names = names
        self.lines = []

    def emit(self, op):
        name = f"%check.{next(self.names)}"
        self.lines.append(f"{name} = {op}")
        return name

    def value(self, size, kind="index"):
        return size if str(size).startswith("%") else self.emit(f"arith.constant {size} : {kind}")

    def dim(self, tensor, dim, kind):
        return self.emit(f"tensor.dim {tensor}, {self.value(dim)} : {kind}")

    def require(self, left, predicate, right, message, kind="index"):
        left, right = self.value(left, kind), self.value(right, kind)
        holds = self.emit(f"arith.cmpi {predicate}, {left}, {right} : {kind}")
        self.lines.append(f'cf.assert {holds}, "ERROR: {message}"')

    def pad(self, _indent, source, lows, highs, source_type, result_type):
        sizes = split_type(result_type)[0]
        for dim, (size, *amounts) in enumerate(zip(sizes, items(lows), items(highs), strict=True)):
            total = self.dim(source, dim, source_type)
            for amount in map(self.value, amounts):
                self.require(amount, "sge", 0, "negative pad amount")
                total = self.emit(f"arith.addi {total}, {amount} : index")
            if size is not None:
                self.require(total, "eq", size, "a pad does not add up to its result type")
        self.lines.append(f'vector.print str "{PAD_MARK}\\n"')

    def insert(self, source, sizes, source_type):
        dims = [dim for dim, size in enumerate(split_type(source_type)[0]) if size is None]
        dynamic = [size for size in items(sizes) if size.startswith("%")]
        for dim, size in zip(dims, dynamic, strict=True):
            actual = self.dim(source, dim, source_type)
            self.require(actual, "eq", size, "an inserted tensor does not have its slice's size")

    def division(self, divisor, kind):
        self.require(divisor, "ne", 0, "division by zero", kind)

    def empty(self, name, op, sizes, kind):
        for size in items(sizes):
            self.require(size, "sge", 0, "negative size")
        element = split_type(kind)[1]
        if element not in DTYPES:
            self.lines.append(f"{name} = {op}")
            return
        if is_float(element):
            junk = self.value("0x7FF8000000000000", "f64")  # NaN
        else:
            junk = self.value(1 if element == "i1" else 113, element)
        if is_float(element) and element != "f64":
            junk = self.emit(f"arith.truncf {junk} : f64 to {element}")
        operands = f"ins({junk} : {element}) outs({self.emit(op)} : {kind})"
        self.lines.append(f"{name} = linalg.fill {operands} -> {kind}")

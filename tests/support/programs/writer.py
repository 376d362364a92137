"""Writes a function, and beside it the value of each argument in each of a few inputs."""

import itertools
import random
from dataclasses import dataclass

from tests.support.data import is_float, tensor_type

INPUTS = 3


@dataclass(frozen=True)
class Program:
    text: str  # One function, @main.
    types: list[str]  # Of its arguments.
    inputs: list[tuple]  # As `llvm.run` takes them.
    loops: int  # The linalg op's iteration dims, or the depth of the nest.


def join(items):
    return ", ".join(map(str, items))


def literal(number, element):
    return f"{float(number) if is_float(element) else number} : {element}"


class Writer:
    """A "column" is a list with one value for each input."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.arguments = []
        self.constants = {}
        self.lines = []
        self.names = (f"%v{n}" for n in itertools.count())

    def chance(self, probability):
        return self.random.random() < probability

    def column(self, low, high, varies):
        if varies:
            return [self.random.randint(low, high) for _ in range(INPUTS)]
        return [self.random.randint(low, high)] * INPUTS

    def argument(self, kind, column):
        name = f"%arg{len(self.arguments)}"
        self.arguments.append((name, kind, column))
        return name

    def tensor_argument(self, columns, element, static):
        """The name and shape of an argument; a size that never varies is static by that chance."""
        shape = [c[0] if len(set(c)) == 1 and self.chance(static) else None for c in columns]
        sizes = [tuple(column[n] for column in columns) for n in range(INPUTS)]
        return self.argument(tensor_type(shape, element), sizes), shape

    def constant(self, number, element="index"):
        return self.constants.setdefault(literal(number, element), f"%c{len(self.constants)}")

    def index(self, column):
        """A constant if the column allows it, or else an argument."""
        if len(set(column)) == 1:
            return self.constant(column[0])
        return self.argument("index", column)

    def emit(self, op):
        name = next(self.names)
        self.lines.append(f"{name} = {op}")
        return name

    def pad(self, source, lows, highs, types, element, ivs=()):
        """Pad with a constant, an argument, or a value made from the position or one of `ivs`."""
        position = [next(self.names) for _ in lows]
        nofold = " nofold" if self.chance(0.2) else ""
        padded = self.emit(f"tensor.pad {source}{nofold} low[{join(lows)}] high[{join(highs)}] {{")
        self.lines.append(f"^bb0({join(f'{name}: index' for name in position)}):")
        match self.random.choice(["outside"] * 4 + ["inside", "argument", "computed"]):
            case "outside":
                value = self.constant(self.random.choice([0, 0, 7]), element)
            case "inside":
                value = self.emit(f"arith.constant {literal(-8, element)}")
            case "argument":
                value = self.argument(element, self.column(-9, 9, varies=True))
            case "computed":
                value = self.from_index(self.random.choice([*position, *ivs]), element)
        self.lines += [f"tensor.yield {value} : {element}", "}} : {} to {}".format(*types)]
        return padded

    def from_index(self, value, element):
        if not is_float(element):
            return self.emit(f"arith.index_cast {value} : index to {element}")
        return self.emit(f"arith.sitofp {self.from_index(value, 'i32')} : i32 to {element}")

    def finish(self, results, loops=0):
        """`results` pairs each returned value with its type."""
        values, types = (join(part) for part in zip(*results, strict=True))
        parameters = join(f"{name}: {kind}" for name, kind, _ in self.arguments)
        lines = [
            f"func.func @main({parameters}) -> ({types}) {{",
            *(f"{name} = arith.constant {value}" for value, name in self.constants.items()),
            *self.lines,
            f"return {values} : {types}",
            "}",
        ]
        text, depth = "", 0
        for line in lines:
            depth -= line.startswith("}")
            text += "  " * (depth - line.startswith("^")) + line + "\n"
            depth += line.endswith("{")
        inputs = dict.fromkeys(zip(*(column for _, _, column in self.arguments), strict=True))
        return Program(text, [kind for _, kind, _ in self.arguments], list(inputs), loops)

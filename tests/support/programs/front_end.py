"""Writes single ops as the importers of ONNX and PyTorch models spell them."""

import math

import numpy as np

from tests.support.data import tensor_type
from tests.support.programs.networks import Tensor
from tests.support.programs.writer import Writer, join


class FrontEnd(Writer):
    """The sizes of a reshape's result are read anew, and assertions say which sizes are equal."""

    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.known_sizes = {}

    def make(self, op, shape, element="f32"):
        return Tensor(self.emit(op), tuple(shape), element)

    def input(self, shape, element="f32"):
        return Tensor(self.argument(tensor_type(shape, element), [()]), tuple(shape), element)

    def table(self, array, element):
        literal = f'dense<"0x{array.tobytes().hex()}"> : {tensor_type(array.shape, element)}'
        name = self.constants.setdefault(literal, f"%w{len(self.constants)}")
        return Tensor(name, array.shape, element)

    def weights(self, *shape):
        return self.table(self.numbers.normal(0.1, 0.4, shape).astype("f4"), "f32")

    def scalar(self, number):
        if number == -math.inf:
            return self.constants.setdefault("0xFF800000 : f32", "%lowest")
        return self.constants.setdefault(f"{number:e} : f32", f"%c{len(self.constants)}")

    # A size is a number, or the name of an index value.

    def size(self, x, dim):
        sizes = self.known_sizes.setdefault(x.name, list(x.shape))
        if sizes[dim] is None:
            sizes[dim] = self.emit(f"tensor.dim {x.name}, {self.constant(dim)} : {x.type}")
        return sizes[dim]

    def sized(self, x, sizes):
        self.known_sizes[x.name] = list(sizes)
        return x

    def sizes(self, x):
        return [self.size(x, dim) for dim in range(len(x.shape))]

    def as_index(self, size):
        return self.constant(size) if isinstance(size, int) else size

    def as_i64(self, size):
        if isinstance(size, int):
            return self.constant(size, "i64")
        return self.emit(f"arith.index_cast {size} : index to i64")

    def i64(self, op, *operands):
        return self.emit(f"arith.{op} {join(operands)} : i64")

    def require(self, predicate, a, b, message, kind="index"):
        holds = self.emit(f"arith.cmpi {predicate}, {a}, {b} : {kind}")
        self.lines.append(f'cf.assert {holds}, "{message}"')

    def require_equal(self, a, b):
        if a != b:
            self.require("eq", self.as_index(a), self.as_index(b), "sizes disagree")

    def empty(self, sizes, element="f32"):
        dynamic = join(size for size in sizes if not isinstance(size, int))
        op = f"tensor.empty({dynamic}) : {tensor_type(_shape(sizes), element)}"
        return self.sized(self.make(op, _shape(sizes), element), sizes)

    def fill(self, sizes, number=0.0):
        out = self.empty(sizes)
        operands = f"ins({self.scalar(number)} : f32) outs({out.name} : {out.type})"
        return self.sized(self.make(f"linalg.fill {operands} -> {out.type}", out.shape), sizes)

    def named(self, name, inputs, out, suffix=None):
        operands = f"{join(x.name for x in inputs)} : {join(x.type for x in inputs)}"
        op = f"linalg.{name} ins({operands}) outs({out.name} : {out.type})"
        name = self.emit(f"{op} {suffix or '-> ' + out.type}")
        return self.sized(out._replace(name=name), self.sizes(out))

    def generic(self, maps, inputs, *body, sizes=None, start=None, element="f32"):
        """`maps` is like "ij,0j,ij", where 0 indexes a unit dim.

        The body takes %a, %b, ... and then %out, and defines %y; an empty one copies. `sizes`
        gives the loops that no input has, and `start` is the initial value of a reduction.
        """
        *input_maps, out_map = maps.split(",")
        known = {"0": 1, **(sizes or {})}
        for letters, x in zip(input_maps, inputs, strict=True):
            for letter, size in zip(letters, self.sizes(x), strict=True):
                self.require_equal(known.setdefault(letter, size), size)
        loops = [c for c in dict.fromkeys(out_map + "".join(input_maps)) if c != "0"]
        out_sizes = [known[letter] for letter in out_map]
        out = self.empty(out_sizes, element) if start is None else self.fill(out_sizes, start)
        kinds = ["parallel" if c in out_map else "reduction" for c in loops]
        results = [join(each) for each in (*input_maps, out_map)]
        return self.raw_generic(join(loops), results, kinds, inputs, out, body)

    def raw_generic(self, loops, results, kinds, inputs, out, body):
        maps = join(f"affine_map<({loops}) -> ({each})>" for each in results)
        iterators = join(f'"{kind}"' for kind in kinds)
        ins = f"ins({join(x.name for x in inputs)} : {join(x.type for x in inputs)}) "
        name = self.emit(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}"
            f" {ins if inputs else ''}outs({out.name} : {out.type}) {{"
        )
        scalars = [f"%{letter}: {x.element}" for letter, x in zip("abcd", inputs, strict=False)]
        self.lines += [
            f"^bb0({join([*scalars, f'%out: {out.element}'])}):",
            *body,
            f"linalg.yield {'%y' if body else '%a'} : {out.element}",
            f"}} -> {out.type}",
        ]
        return self.sized(out._replace(name=name), self.sizes(out))

    def elementwise(self, op, *inputs):
        """The later inputs broadcast along leading dims and unit dims."""
        first = inputs[0]
        letters = "ijklm"[: len(first.shape)]
        maps = [
            "".join(
                "0" if size == 1 != full else letter
                for letter, size, full in zip(
                    letters[::-1], x.shape[::-1], first.shape[::-1], strict=False
                )
            )[::-1]
            for x in inputs
        ]
        body = f"%y = {op} {join(['%a', '%b'][: len(inputs)])} : f32"
        return self.generic(",".join([*maps, letters]), inputs, body)

    def with_scalar(self, op, x, number):
        letters = "ijklm"[: len(x.shape)]
        return self.generic(
            f"{letters},{letters}", [x], f"%y = {op} %a, {self.scalar(number)} : f32"
        )

    def reduce_last(self, op, x, start):
        letters = "ijklm"[: len(x.shape)]
        body = f"%y = {op} %a, %out : f32"
        return self.generic(f"{letters},{letters[:-1]}0", [x], body, start=start)

    def transpose(self, x, *order):
        out = self.empty([self.size(x, dim) for dim in order])
        return self.named("transpose", [x], out, f"permutation = {list(order)}")

    def collapse(self, x, *groups):
        parts = [[x.shape[dim] for dim in group] for group in groups]
        shape = [None if None in part else math.prod(part) for part in parts]
        types = f"{x.type} into {tensor_type(shape, x.element)}"
        op = f"tensor.collapse_shape {x.name} {list(groups)} : {types}"
        return self.make(op, shape, x.element)

    def expand(self, x, groups, sizes):
        types = f"{x.type} into {tensor_type(_shape(sizes), x.element)}"
        op = f"tensor.expand_shape {x.name} {groups} output_shape [{join(sizes)}] : {types}"
        return self.make(op, _shape(sizes), x.element)

    def reshape(self, x, sizes):
        """A `tensor.reshape`, in which a negative size would stand for "whatever is left"."""
        zero, one = self.constant(0, "i64"), self.constant(1, "i64")
        total = given = one
        for size in self.sizes(x):
            total = self.i64("muli", total, self.as_i64(size))
        entries = []
        for size in sizes:
            entry, is_left = self.as_i64(size), None
            factor = entry
            if not isinstance(size, int):
                self.require("sgt", entry, zero, "a size is not positive", "i64")
                is_left = self.i64("cmpi slt,", entry, zero)
                factor = self.i64("select", is_left, one, entry)
            given = self.i64("muli", given, factor)
            entries.append((entry, is_left))
        left = self.i64("divsi", total, given)
        values = [self.i64("select", test, left, n) if test else n for n, test in entries]
        kind = f"tensor<{len(sizes)}xi64>"
        shape = self.emit(f"tensor.from_elements {join(values)} : {kind}")
        types = f"({x.type}, {kind}) -> {tensor_type(_shape(sizes), x.element)}"
        return self.make(f"tensor.reshape {x.name}({shape}) : {types}", _shape(sizes), x.element)

    def slice(self, x, dim, offset, size):
        offsets = [offset if d == dim else 0 for d in range(len(x.shape))]
        sizes = [size if d == dim else self.size(x, d) for d in range(len(x.shape))]
        where = f"[{join(offsets)}] [{join(sizes)}] [{join([1] * len(sizes))}]"
        types = f"{x.type} to {tensor_type(_shape(sizes), x.element)}"
        op = f"tensor.extract_slice {x.name}{where} : {types}"
        return self.make(op, _shape(sizes), x.element)

    def concat(self, dim, *parts):
        lengths = [x.shape[dim] for x in parts]
        shape = list(parts[0].shape)
        shape[dim] = None if None in lengths else sum(lengths)
        types = f"({join(x.type for x in parts)}) -> {tensor_type(shape, 'f32')}"
        return self.make(f"tensor.concat dim({dim}) {join(x.name for x in parts)} : {types}", shape)

    def border(self, x, widths, number):
        """Pad both ends of each dim."""
        shape = [n and n + 2 * width for n, width in zip(x.shape, widths, strict=True)]
        name = self.emit(f"tensor.pad {x.name} low[{join(widths)}] high[{join(widths)}] {{")
        self.lines += [
            f"^bb0({join(f'%i{dim}: index' for dim in range(len(shape)))}):",
            f"tensor.yield {self.scalar(number)} : f32",
            f"}} : {x.type} to {tensor_type(shape, 'f32')}",
        ]
        return Tensor(name, tuple(shape))

    def window_count(self, size, window, stride):
        """How often a window fits, computed in i64."""
        if isinstance(size, int):
            return (size - window) // stride + 1
        room = self.i64("subi", self.as_i64(size), self.as_i64(window))
        count = self.i64("addi", self.i64("floordivsi", room, self.as_i64(stride)), self.as_i64(1))
        return self.emit(f"arith.index_cast {count} : i64 to index")

    def gather(self, table, ids):
        """The rows of a table. An id outside it fails an assertion in the body."""
        letters, rows = "ij"[: len(ids.shape)], self.constant(table.shape[0])
        return self.generic(
            f"{letters},{letters}k",
            [ids],
            "%row = arith.index_cast %a : i64 to index",
            f"%column = linalg.index {len(letters)} : index",
            f"%below = arith.cmpi slt, %row, {rows} : index",
            'cf.assert %below, "an id is past the table"',
            f"%above = arith.cmpi sge, %a, {self.constant(0, 'i64')} : i64",
            'cf.assert %above, "an id is negative"',
            f"%y = tensor.extract {table.name}[%row, %column] : {table.type}",
            sizes={"k": table.shape[1]},
        )


def _shape(sizes):
    return tuple(size if isinstance(size, int) else None for size in sizes)

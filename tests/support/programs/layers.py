"""Random chains of linalg ops, in which each layer takes the matrix that the last one gave."""

from typing import NamedTuple

from tests.support.data import is_float, tensor_type
from tests.support.programs.writer import Writer, join

MAPS = {"ij": "(i, j)", "ji": "(j, i)", "j": "(j)"}


class Matrix(NamedTuple):
    name: str
    columns: list  # For each dim, its size in each input.
    shape: list  # For each dim, its static size or None.


class Layers(Writer):
    def __init__(self, seed, largest=6):
        super().__init__(seed)
        self.element = self.random.choice(["f32", "f32", "i32"])
        self.suffix = "f" if is_float(self.element) else "i"
        self.largest = largest

    def type_of(self, matrix):
        return tensor_type(matrix.shape, self.element)

    def typed(self, *matrices):
        return f"{join(m.name for m in matrices)} : {join(map(self.type_of, matrices))}"

    def extent(self):
        return self.column(1, self.largest, varies=self.chance(0.25))

    def given(self, *columns):
        name, shape = self.tensor_argument(columns, self.element, static=1)
        return Matrix(name, list(columns), shape)

    def empty(self, *dims):
        """A tensor.empty whose sizes are those of some `(matrix, dim)` pairs."""
        sizes = [
            self.emit(f"tensor.dim {m.name}, {self.constant(dim)} : {self.type_of(m)}")
            for m, dim in dims
            if m.shape[dim] is None
        ]
        like = Matrix("", [m.columns[d] for m, d in dims], [m.shape[d] for m, d in dims])
        name = self.emit(f"tensor.empty({join(sizes)}) : {self.type_of(like)}")
        return like._replace(name=name)

    def named(self, op, inputs, out):
        name = self.emit(
            f"linalg.{op} ins({inputs}) outs({self.typed(out)}) -> {self.type_of(out)}"
        )
        return out._replace(name=name)

    def matmul(self, x):
        """The matrix times weights, or weights times the matrix."""
        if self.chance(0.8):
            left, right = x, self.given(x.columns[1], self.extent())
        else:
            left, right = self.given(self.extent(), x.columns[0]), x
        start = self.constant(self.random.choice([0, 0, 0, 2]), self.element)
        out = self.named("fill", f"{start} : {self.element}", self.empty((left, 0), (right, 1)))
        return self.named("matmul", self.typed(left, right), out)

    def elementwise(self, x, earlier=()):
        """A bias, a residual or a position is added, and the result may be transposed."""
        alike = [each for each in earlier if each.columns == x.columns]
        has_residual = alike and self.chance(0.5)
        other = self.random.choice(alike) if has_residual else self.given(x.columns[1])
        order = "ji" if self.chance(0.15) else "ij"
        if order == "ji":
            out = self.empty((x, 1), (x, 0))
        else:
            out = x if self.chance(0.2) else self.empty((x, 0), (x, 1))
        used = ("ij", "ij" if has_residual else "j", order)
        maps = join(f"affine_map<(i, j) -> {MAPS[each]}>" for each in used)
        name = self.emit(
            f"linalg.generic {{indexing_maps = [{maps}],"
            ' iterator_types = ["parallel", "parallel"]}'
            f" ins({self.typed(x, other)}) outs({self.typed(out)}) {{"
        )
        a, b, c = (next(self.names) for _ in range(3))
        self.lines.append(f"^bb0({join(f'{each}: {self.element}' for each in (a, b, c))}):")
        if self.chance(0.2):
            position = self.emit(f"linalg.index {self.random.randint(0, 1)} : index")
            b = self.from_index(position, self.element)
        if earlier and out is x and self.chance(0.5):
            a = c
        kind = self.random.choice(["add", "sub", "mul"]) + self.suffix
        value = self.emit(f"arith.{kind} {a}, {b} : {self.element}")
        self.lines += [f"linalg.yield {value} : {self.element}", f"}} -> {self.type_of(out)}"]
        return out._replace(name=name)

    def padded(self, x):
        low, high = ([self.random.choice([0, 1, 1, 2]) for _ in range(2)] for _ in "lh")
        columns = [[n + a + b for n in c] for c, a, b in zip(x.columns, low, high, strict=True)]
        shape = [size and column[0] for size, column in zip(x.shape, columns, strict=True)]
        result = Matrix("", columns, shape)
        if None in shape and self.chance(0.5):
            dim = shape.index(None)
            low[dim] = self.argument("index", [low[dim]] * len(columns[0]))
        types = [self.type_of(x), self.type_of(result)]
        return result._replace(name=self.pad(x.name, low, high, types, self.element))

    def returning(self, *matrices):
        return self.finish([(each.name, self.type_of(each)) for each in matrices])


def network(seed):
    """Two or three matmuls, with up to two elementwise ops after each, and some results kept."""
    main = Layers(seed)
    values = [main.given(main.extent(), main.extent())]
    for _ in range(main.random.randint(2, 3)):
        values.append(main.matmul(values[-1]))
        for _ in range(main.random.choice([0, 1, 1, 2])):
            values.append(main.elementwise(values[-1], values[1:]))
    if main.chance(0.3):
        values.append(main.matmul(main.random.choice(values[1:])))
        return main.returning(*values[-2:])
    return main.returning(values[-1])


def padded_layers(seed):
    """One or two pads, each of the result of a matmul or an elementwise op."""
    main = Layers(seed, largest=20 if seed % 2 else 4)
    x = main.given(main.extent(), main.extent())
    for _ in range(main.random.randint(1, 2)):
        x = main.padded(main.random.choice([main.matmul, main.elementwise])(x))
    return main.returning(x)

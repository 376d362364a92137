"""Chains of tensor ops, each of which takes the result of the one before."""

import math

from tests.support.data import tensor_type
from tests.support.programs.writer import INPUTS, Writer, join

LARGEST_RANK = 4
STEPS = [
    *["pad", "extract_slice"] * 3,
    *["insert_slice", "cast", "collapse", "expand", "concat", "pack", "unpack", "dim"],
]


def tensor_chain(seed, steps=None):
    """A function that returns the last tensor, and some sizes on the way. `steps` names the ops."""
    chain = Chain(Writer(seed))
    random = chain.writer.random
    for step in steps or random.choices(STEPS, k=random.randint(2, 5)):
        getattr(chain, step)()
    return chain.writer.finish([(chain.value, chain.type), *chain.dims])


def each(function, *columns):
    return list(map(function, *columns))


def add(*columns):
    return each(lambda *terms: sum(terms), *columns)


class Chain:
    """Tracks the current tensor: its `shape` as its type has it, and its `sizes` as columns."""

    def __init__(self, writer):
        self.writer, self.random = writer, writer.random
        self.element = self.random.choice(["f32", "f32", "i32", "i8", "f64"])
        self.varies = self.random.choice([0, 0.4, 0.8])
        self.sizes = [self.column(1, 6) for _ in range(self.random.randint(1, 3))]
        self.value, self.shape = writer.tensor_argument(self.sizes, self.element, static=0.8)
        self.dims = []

    @property
    def type(self):
        return tensor_type(self.shape, self.element)

    def column(self, low, high):
        return self.writer.column(low, high, self.writer.chance(self.varies))

    def mixed(self, columns):
        """For each column an int or the name of a value."""
        return [
            c[0] if len(set(c)) == 1 and self.writer.chance(0.8) else self.writer.index(c)
            for c in columns
        ]

    def advance(self, op, shape, sizes, arrow="to"):
        types = f"{self.type} {arrow} {tensor_type(shape, self.element)}"
        self.value, self.shape, self.sizes = self.writer.emit(f"{op} : {types}"), shape, sizes

    def empty(self, shape, sizes):
        dynamic = [self.writer.index(c) for c, n in zip(sizes, shape, strict=True) if n is None]
        kind = tensor_type(shape, self.element)
        return self.writer.emit(f"tensor.empty({join(dynamic)}) : {kind}")

    def pad(self):
        lows, highs = ([self.column(0, most) for _ in self.sizes] for most in (2, 3))
        sizes = each(add, self.sizes, lows, highs)
        lows, highs = self.mixed(lows), self.mixed(highs)
        shape = [
            sum(parts) if all(isinstance(part, int) for part in parts) else None
            for parts in zip(self.shape, lows, highs, strict=True)
        ]
        types = self.type, tensor_type(shape, self.element)
        self.value = self.writer.pad(self.value, lows, highs, types, self.element)
        self.shape, self.sizes = shape, sizes

    def window(self):
        """A slice within the tensor: its text, its shape and its sizes. It may drop a dim."""
        offsets, sizes, strides = [], [], []
        for extents in self.sizes:
            if not self.writer.chance(self.varies):
                extents = [min(extents)]
            stride = self.random.choice([1, 1, 1, 1, 2])
            offset = [self.random.choice([0, self.random.randrange(n)]) for n in extents]
            room = [-((start - n) // stride) for start, n in zip(offset, extents, strict=True)]
            size = [self.random.choice([n, self.random.randint(1, n)]) for n in room]
            offsets.append(offset * (INPUTS // len(extents)))
            sizes.append(size * (INPUTS // len(extents)))
            strides.append(stride)
        spelled = self.mixed(sizes)
        text = f"[{join(self.mixed(offsets))}] [{join(spelled)}] [{join(strides)}]"
        shape = [size if isinstance(size, int) else None for size in spelled]
        # LLVM 22 may crash when it lowers a strided slice that drops a dim.
        if 1 in shape and len(shape) > 1 and set(strides) == {1} and self.writer.chance(0.5):
            del sizes[shape.index(1)], shape[shape.index(1)]
        return text, shape, sizes

    def extract_slice(self):
        window, shape, sizes = self.window()
        self.advance(f"tensor.extract_slice {self.value}{window}", shape, sizes)

    def insert_slice(self):
        window, shape, sizes = self.window()
        kind = tensor_type(shape, self.element)
        source = self.writer.argument(kind, list(zip(*sizes, strict=True)))
        op = f"tensor.insert_slice {source} into {self.value}{window}"
        self.value = self.writer.emit(f"{op} : {kind} into {self.type}")

    def cast(self):
        shape = [c[0] if len(set(c)) == 1 and self.writer.chance(0.5) else None for c in self.sizes]
        self.advance(f"tensor.cast {self.value}", shape, self.sizes)

    def groups(self, rank, first):
        """The reassociation of `rank` dims that joins `first` and the next."""
        return [[d, d + 1] if d == first else [d] for d in range(rank) if d != first + 1]

    def collapse(self):
        if len(self.shape) == 1:
            self.expand()
        d = self.random.randrange(len(self.shape) - 1)
        shape, sizes = list(self.shape), list(self.sizes)
        shape[d : d + 2] = [None if None in shape[d : d + 2] else shape[d] * shape[d + 1]]
        sizes[d : d + 2] = [each(int.__mul__, sizes[d], sizes[d + 1])]
        op = f"tensor.collapse_shape {self.value} {self.groups(len(self.shape), d)}"
        self.advance(op, shape, sizes, "into")

    def expand(self):
        d = self.random.randrange(len(self.shape))
        factor = self.random.choice([n for n in (1, 2, 3) if math.gcd(*self.sizes[d]) % n == 0])
        shape, sizes = list(self.shape), list(self.sizes)
        shape[d : d + 1] = [shape[d] and shape[d] // factor, factor]
        sizes[d : d + 1] = [[n // factor for n in sizes[d]], [factor] * INPUTS]
        output = join(n or self.writer.index(c) for n, c in zip(shape, sizes, strict=True))
        groups = self.groups(len(shape), d)
        op = f"tensor.expand_shape {self.value} {groups} output_shape [{output}]"
        self.advance(op, shape, sizes, "into")

    def concat(self):
        d = self.random.randrange(len(self.shape))
        shape, sizes = list(self.shape), list(self.sizes)
        sizes[d] = self.column(1, 3)
        shape[d] = sizes[d][0] if len(set(sizes[d])) == 1 else None
        kind = tensor_type(shape, self.element)
        other = self.writer.argument(kind, list(zip(*sizes, strict=True)))
        operands = f"{self.value}, {other} : ({self.type}, {kind})"
        sizes[d] = add(sizes[d], self.sizes[d])
        shape[d] = shape[d] and self.shape[d] and shape[d] + self.shape[d]
        self.shape, self.sizes = shape, sizes
        self.value = self.writer.emit(f"tensor.concat dim({d}) {operands} -> {self.type}")

    def pack(self):
        """Returns the layout's text."""
        while len(self.shape) >= LARGEST_RANK:
            self.collapse()
        rank = len(self.shape)
        tiled = self.random.sample(range(rank), self.random.randint(1, min(rank, 2)))
        tiles = {d: self.random.randint(1, 4) for d in tiled}
        layout = f"inner_dims_pos = {tiled} inner_tiles = {list(tiles.values())}"
        order = list(range(rank))
        if self.writer.chance(0.4):
            self.random.shuffle(order)
            layout = f"outer_dims_perm = {order} {layout}"
        sizes = [[-(-n // tiles.get(d, 1)) for n in self.sizes[d]] for d in order]
        shape = [self.shape[d] and column[0] for d, column in zip(order, sizes, strict=True)]
        sizes += [[tile] * INPUTS for tile in tiles.values()]
        shape += tiles.values()
        padding = ""
        if any(n % tiles[d] for d in tiled for n in self.sizes[d]) or self.writer.chance(0.3):
            padding = f"padding_value({self.writer.constant(9, self.element)} : {self.element}) "
        op = f"linalg.pack {self.value} {padding}{layout} into {self.empty(shape, sizes)}"
        self.advance(op, shape, sizes, "->")
        return layout

    def unpack(self):
        """Pack, then unpack a changed copy, so that the two do not simply cancel."""
        while len(self.shape) >= LARGEST_RANK:
            self.collapse()
        shape, sizes = self.shape, self.sizes
        layout = self.pack()
        if self.writer.chance(0.7):
            self.insert_slice()
        op = f"linalg.unpack {self.value} {layout} into {self.empty(shape, sizes)}"
        self.advance(op, shape, sizes, "->")

    def dim(self):
        position = self.writer.constant(self.random.randrange(len(self.shape)))
        size = self.writer.emit(f"tensor.dim {self.value}, {position} : {self.type}")
        self.dims.append((size, "index"))

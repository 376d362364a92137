"""Random graphs of products, windows and elementwise ops, which share values in every way."""

import random
from typing import NamedTuple

SIZES = {"a": 5, "b": 7}
MAPS = {"same": "i, j", "transposed": "j, i", "row": "j", "column": "i"}


class Layers(NamedTuple):
    text: str
    inputs: list


def layers(seed, steps=7):
    """A function of matrices whose dims have the sizes a and b, each static or dynamic."""
    graph = _Graph(random.Random(seed))
    kinds = [graph.product, graph.window, graph.row_sums, graph.pair, *[graph.elementwise] * 5]
    for step in range(steps):
        (graph.product if step == 2 else graph.pick.choice(kinds))()
    return graph.finish()


class _Graph:
    def __init__(self, pick):
        self.pick, self.lines = pick, []
        self.static = {dim: pick.random() < 0.6 for dim in SIZES}
        self.arguments = {f"%{dims}": dims for dims in ("aa", "ab", "ba", "bb", "a", "b")}
        self.values = dict(self.arguments)

    def shape(self, dims, grown=0):
        sizes = (str(SIZES[dim] + grown) if self.static[dim] else "?" for dim in dims)
        return f"tensor<{'x'.join(sizes)}xf32>"

    def typed(self, *names):
        types = (self.shape(self.values[name]) for name in names)
        return f"{', '.join(names)} : {', '.join(types)}"

    def emit(self, text, dims=None):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        if dims:
            self.values[name] = dims
        return name

    def recent(self, fits=lambda dims: len(dims) == 2):
        names = [name for name, dims in self.values.items() if fits(dims)]
        return names[-1] if self.pick.random() < 0.7 else self.pick.choice(names)

    def of(self, dims):
        return self.recent(dims.__eq__)

    def empty(self, dims):
        sizes = []
        for dim in (dim for dim in dims if not self.static[dim]):
            source = self.recent(lambda own, dim=dim: dim in own)
            position = self.values[source].index(dim)
            sizes.append(
                self.emit(f"tensor.dim {source}, %c{position} : {self.shape(self.values[source])}")
            )
        return self.emit(f"tensor.empty({', '.join(sizes)}) : {self.shape(dims)}")

    def start(self, dims):
        """The initial value of a sum."""
        kind, type_ = self.pick.choice(["fill", "fill", "broadcast", "value"]), self.shape(dims)
        if kind == "value":
            return self.of(dims)
        outs = f"outs({self.empty(dims)} : {type_})"
        if kind == "fill" or len(dims) == 1:
            return self.emit(f"linalg.fill ins(%one : f32) {outs} -> {type_}", dims)
        ins = f"ins({self.typed(self.of(dims[1]))})"
        return self.emit(f"linalg.broadcast {ins} {outs} dimensions = [0]", dims)

    def product(self):
        left = self.recent()
        m, k = self.values[left]
        dims = m + self.pick.choice("ab")
        ins, outs = self.typed(left, self.of(k + dims[1])), self.typed(self.start(dims))
        self.emit(f"linalg.matmul ins({ins}) outs({outs}) -> {self.shape(dims)}", dims)

    def window(self):
        source = self.recent()
        dims, low = self.values[source], self.pick.randrange(3)
        amounts = f"low[{low}, 1] high[{2 - low}, 1]"
        padded = self.emit(
            f"tensor.pad {source} {amounts} {{\n^bb0(%i: index, %j: index):\n"
            f"tensor.yield %one : f32\n}} : {self.shape(dims)} to {self.shape(dims, 2)}"
        )
        ins = f"{padded}, %taps : {self.shape(dims, 2)}, tensor<3x3xf32>"
        outs = self.typed(self.start(dims))
        self.emit(f"linalg.conv_2d ins({ins}) outs({outs}) -> {self.shape(dims)}", dims)

    def row_sums(self):
        source = self.recent()
        dims = self.values[source][0]
        operands = f"ins({self.typed(source)}) outs({self.typed(self.start(dims))})"
        self.emit(f"linalg.reduce {{ arith.addf }} {operands} dimensions = [1]", dims)

    def generic(self, inputs, maps, dims, outputs, body):
        listed = ", ".join(f"affine_map<(i, j) -> ({MAPS[each]})>" for each in maps)
        types = ", ".join([self.shape(dims)] * len(outputs))
        elements = ", ".join(f"%e{n}: f32" for n in range(len(maps)))
        return (
            f"linalg.generic {{indexing_maps = [{listed}],"
            ' iterator_types = ["parallel", "parallel"]}'
            f" ins({self.typed(*inputs)}) outs({', '.join(outputs)} : {types})"
            f" {{\n^bb0({elements}):\n{body}\n}} -> ({types})"
        )

    def elementwise(self):
        first, own = self.recent(), self.pick.choice(["same", "same", "same", "transposed"])
        dims = self.values[first][:: 1 if own == "same" else -1]
        other = self.pick.choice(list(MAPS))
        second = self.of(
            {"same": dims, "transposed": dims[::-1], "row": dims[1], "column": dims[0]}[other]
        )
        in_place = self.pick.random() < 0.3
        output = self.of(dims) if in_place else self.empty(dims)
        third = self.pick.choice(["index", "extract", "none", "none", "none", "none"])
        operand = "%e2" if in_place and third == "none" else "%one" if third == "none" else "%t"
        body = f"%s = arith.{self.pick.choice(['addf', 'subf', 'maximumf'])} %e0, %e1 : f32\n"
        if third == "index":
            body += f"%i = linalg.index {self.pick.randrange(2)} : index\n"
            body += "%n = arith.index_cast %i : index to i32\n%t = arith.sitofp %n : i32 to f32\n"
        elif third == "extract":
            whole = self.recent()
            body += f"%t = tensor.extract {whole}[%c1, %c0] : {self.shape(self.values[whole])}\n"
        body += f"%u = arith.subf %s, {operand} : f32\nlinalg.yield %u : f32"
        self.emit(self.generic([first, second], [own, other, "same"], dims, [output], body), dims)

    def pair(self):
        """An elementwise op with two results."""
        source = self.recent()
        dims = self.values[source]
        outputs = [self.empty(dims), self.of(dims)]
        body = "%s = arith.addf %e0, %e2 : f32\nlinalg.yield %s, %e0 : f32, f32"
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name}:2 = {self.generic([source], ['same'] * 3, dims, outputs, body)}")
        self.values |= {f"{name}#1": dims, f"{name}#0": dims}

    def finish(self):
        computed = [name for name in self.values if name not in self.arguments]
        unused = [
            name
            for name in computed
            if not any(
                f"{name}{end}" in line.partition("=")[2] for line in self.lines for end in " ,["
            )
        ]
        returned = list(dict.fromkeys([computed[-1], *unused, self.pick.choice(computed)]))
        arguments = ", ".join(
            f"{name}: {self.shape(dims)}" for name, dims in self.arguments.items()
        )
        types = ", ".join(self.shape(self.values[name]) for name in returned)
        text = "\n".join(
            [
                f"func.func @main({arguments}, %taps: tensor<3x3xf32>) -> ({types}) {{",
                "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index",
                "%one = arith.constant 1.0 : f32",
                *self.lines,
                f"return {self.typed(*returned)}\n}}\n",
            ]
        )
        shapes = [tuple(SIZES[dim] for dim in dims) for dims in self.arguments.values()]
        return Layers(text, [[*shapes, (3, 3)]])

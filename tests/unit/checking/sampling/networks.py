"""Small networks as text, built layer by layer."""

MAPS = {
    "same": "affine_map<(i, j) -> (i, j)>",
    "row": "affine_map<(i, j) -> (i)>",
}


class Network:
    """A function of `%x`, a matrix, and of one weight for each dense layer."""

    def __init__(self, rows=5, width=12, element="f32"):
        self.element, self.width = element, width
        self.matrix, self.column = f"tensor<{rows}x{width}x{element}>", f"tensor<{rows}x{element}>"
        self.arguments = [f"%x: {self.matrix}"]
        self.lines = [f"%zero = arith.constant 0.0 : {element}"]

    def _define(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def constant(self, number):
        return self._define(f"arith.constant {number} : {self.element}")

    def _zeros(self, type_):
        empty = self._define(f"tensor.empty() : {type_}")
        fill = f"linalg.fill ins(%zero : {self.element}) outs({empty} : {type_}) -> {type_}"
        return self._define(fill)

    def dense(self, x, splat=None):
        type_ = f"tensor<{self.width}x{self.width}x{self.element}>"
        if splat is None:
            weight = f"%w{len(self.arguments)}"
            self.arguments.append(f"{weight}: {type_}")
        else:
            weight = self._define(f"arith.constant dense<{splat}> : {type_}")
        return self._define(
            f"linalg.matmul ins({x}, {weight} : {self.matrix}, {type_}) "
            f"outs({self._zeros(self.matrix)} : {self.matrix}) -> {self.matrix}"
        )

    def _generic(self, inputs, output, line):
        """`inputs` are pairs of a value and the name of its map; the body names them %a and %b."""
        types = {"same": self.matrix, "row": self.column}
        maps = ", ".join(MAPS[name] for name in [*(name for _, name in inputs), output])
        last = "parallel" if output == "same" else "reduction"
        scalars = ", ".join(f"{n}: {self.element}" for n in [*["%a", "%b"][: len(inputs)], "%o"])
        return self._define(
            f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "{last}"]}} '
            f"ins({', '.join(x for x, _ in inputs)} : {', '.join(types[n] for _, n in inputs)}) "
            f"outs({self._zeros(types[output])} : {types[output]}) {{\n^bb0({scalars}):\n"
            f"%r = {line} : {self.element}\nlinalg.yield %r : {self.element}\n}} -> {types[output]}"
        )

    def each(self, line, *values):
        return self._generic([(value, "same") for value in values], "same", line)

    def over_row_sums(self, x, terms):
        sums = self._generic([(terms, "same")], "row", "arith.addf %o, %a")
        return self._generic([(x, "same"), (sums, "row")], "same", "arith.divf %a, %b")

    def softmax(self, x):
        powers = self.each("math.exp %a", x)
        return self.over_row_sums(powers, powers)

    def text(self, result):
        body = "\n".join([*self.lines, f"return {result} : {self.matrix}"])
        return f"func.func @net({', '.join(self.arguments)}) -> {self.matrix} {{\n{body}\n}}\n"


def residual_network(depth, **options):
    """Blocks of two dense layers, gated by a softmax and joined by a residual sum."""
    net, x = Network(**options), "%x"
    for _ in range(depth):
        hidden = net.each("math.tanh %a", net.dense(x))
        gated = net.each("arith.mulf %a, %b", net.dense(hidden), net.softmax(hidden))
        x = net.each("arith.addf %a, %b", x, net.each(f"arith.mulf %a, {net.constant(1.5)}", gated))
    return net.text(x)


def uniform_classifier(last="arith.maximumf %a, %zero"):
    """Its weights are splats, so its softmax is 1/12 in every place, whatever it is given."""
    net, x = Network(), "%x"
    for splat in (0.125, 0.0625):
        x = net.each("arith.maximumf %a, %zero", net.dense(x, splat))
    return net.text(net.softmax(net.dense(net.each(last, x), 0.03125)))

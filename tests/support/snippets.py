"""Writes a small function op by op, for tests that aim one input at one condition.

A type is spelled by its shape, as "3x?" for `tensor<3x?xf32>`, or with its elements, as "3xi32".
"""

import re


def tensor(shape):
    if re.fullmatch(r"index|[if]\d+|.*<.*", shape):
        return shape
    return (
        f"tensor<{shape}>"
        if re.search(r"[if]\d", shape)
        else f"tensor<{shape}{'x' * bool(shape)}f32>"
    )


def element(type_):
    return re.search(r"(?:[if]\d+\w*|index)(?=[>,]|$)", type_)[0]


class Function:
    """`Function("3x5", "index")` has the arguments %a0 and %a1. Each method returns a new name."""

    def __init__(self, *shapes):
        self.types = {f"%a{n}": tensor(shape) for n, shape in enumerate(shapes)}
        self.arguments, self.lines = list(self.types), []

    def op(self, text, shape):
        """Add an op. In its text, `$T` is the result's type, and `$(%x)` is the type of %x."""
        name = f"%v{len(self.types)}"
        self.types[name] = tensor(shape)
        self.line(f"{name} = {text}".replace("$T", tensor(shape)))
        return name

    def line(self, text):
        self.lines.append(re.sub(r"\$\((%\w+)\)", lambda found: self.types[found[1]], text))

    def typed(self, *names):
        return f"{', '.join(names)} : {', '.join(self.types[name] for name in names)}"

    def constant(self, value, type_="f32"):
        return self.op(f"arith.constant {value} : $T", type_)

    def dim(self, source, n):
        return self.op(f"tensor.dim {source}, {self.constant(n, 'index')} : $({source})", "index")

    def empty(self, shape, *sizes):
        return self.op(f"tensor.empty({', '.join(sizes)}) : $T", shape)

    def fill(self, shape, *sizes, value=0):
        type_ = element(tensor(shape))
        scalar = self.constant(float(value) if type_[0] == "f" else value, type_)
        return self.named("fill", [scalar], self.empty(shape, *sizes))

    def named(self, name, inputs, output, attributes=""):
        operands = f"ins({self.typed(*inputs)}) outs({self.typed(output)})"
        return self.op(f"linalg.{name} {attributes} {operands} -> $T", self.types[output])

    def matmul(self, left, right, shape, *sizes):
        name = "batch_matmul" if re.fullmatch(r"([\d?]+x){2}[\d?]+", shape) else "matmul"
        return self.named(name, [left, right], self.fill(shape, *sizes))

    def softmax(self, source, dim, *sizes):
        output = self.empty(self.types[source], *sizes)
        return self.named("softmax", [source], output, f"dimension({dim})")

    def transpose(self, source, order, shape, *sizes):
        operands = f"ins({self.typed(source)}) outs({self.typed(self.empty(shape, *sizes))})"
        return self.op(f"linalg.transpose {operands} permutation = {list(order)}", shape)

    def generic(self, maps, inputs, output, body):
        """`maps` is as "i, j: i, j; i". The body has %x0, %x1, ... and %out, and yields %y."""
        loops, subscripts = maps.split(":")
        subscripts = subscripts.split(";")
        listed = ", ".join(f"affine_map<({loops}) -> ({each})>" for each in subscripts)
        kept = re.findall(r"\w+", subscripts[-1])
        kinds = ['"parallel"' if n in kept else '"reduction"' for n in re.findall(r"\w+", loops)]
        names = [*(f"%x{n}" for n in range(len(inputs))), "%out"]
        types = [element(self.types[value]) for value in (*inputs, output)]
        arguments = ", ".join(map(": ".join, zip(names, types, strict=True)))
        return self.op(
            f"linalg.generic {{indexing_maps = [{listed}], iterator_types = [{', '.join(kinds)}]}}"
            + (f" ins({self.typed(*inputs)})" if inputs else "")
            + f" outs({self.typed(output)}) {{\n^bb0({arguments}):\n{body}\n"
            + f"linalg.yield %y : {types[-1]}\n}} -> $T",
            self.types[output],
        )

    def total(self, source):
        """The sum of all elements."""
        rank = len(re.findall(r"[\d?]x", self.types[source]))
        loops = ", ".join(f"i{n}" for n in range(rank))
        add = "%y = arith.addf %x0, %out : f32"
        return self.generic(f"{loops}: {loops};", [source], self.fill(""), add)

    def pad(self, source, low, high, shape, value=0.0, flag=""):
        scalar, indices = self.constant(value), ", ".join(f"%i{n}: index" for n in range(len(low)))
        amounts = f"low[{', '.join(map(str, low))}] high[{', '.join(map(str, high))}]"
        region = f"{{\n^bb0({indices}):\ntensor.yield {scalar} : f32\n}}"
        return self.op(f"tensor.pad {source} {flag} {amounts} {region} : $({source}) to $T", shape)

    def slice(self, source, offsets, sizes, shape, strides=None):
        lists = (offsets, sizes, strides or [1] * len(sizes))
        box = " ".join(f"[{', '.join(map(str, each))}]" for each in lists)
        return self.op(f"tensor.extract_slice {source}{box} : $({source}) to $T", shape)

    def concat(self, dim, parts, shape):
        types = ", ".join(self.types[part] for part in parts)
        return self.op(f"tensor.concat dim({dim}) {', '.join(parts)} : ({types}) -> $T", shape)

    def collapse(self, source, groups, shape):
        return self.op(f"tensor.collapse_shape {source} {groups} : $({source}) into $T", shape)

    def expand(self, source, groups, shape, *sizes):
        given = iter(sizes)
        stated = [next(given) if n == "?" else n for n in re.findall(r"(\d+|\?)x", tensor(shape))]
        how = f"{groups} output_shape [{', '.join(stated)}]"
        return self.op(f"tensor.expand_shape {source} {how} : $({source}) into $T", shape)

    def text(self, *results):
        arguments = ", ".join(f"{name}: {self.types[name]}" for name in self.arguments)
        types = ", ".join(self.types[name] for name in results)
        body = "\n".join([*self.lines, f"return {self.typed(*results)}"])
        return f"func.func @main({arguments}) -> ({types}) {{\n{body}\n}}\n"

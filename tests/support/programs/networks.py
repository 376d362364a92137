"""Random networks: chains of the layers that front ends emit, in sizes that are not aligned."""

from typing import NamedTuple

from tests.support.data import tensor_type
from tests.support.programs.writer import INPUTS, Writer, join


class Tensor(NamedTuple):
    name: str
    shape: tuple  # Each size is a number, or None for the dynamic batch.
    element: str = "f32"

    @property
    def type(self):
        return tensor_type(self.shape, self.element)


def network(seed, layers=None, *, dynamic=None):
    """A network on a matrix, with matmuls at both ends; some begin with convolutions."""
    writer = _NetworkWriter(seed)
    is_dynamic = writer.chance(0.3) if dynamic is None else dynamic
    rows = None if is_dynamic else writer.random.choice([1, 2, 3, 5, 6])
    x = writer.image(rows) if layers is None and writer.chance(0.25) else writer.input(rows, 5)
    x, results = writer.dense(x), []
    for layer in layers or writer.random.choices(LAYERS, k=writer.random.randint(2, 6)):
        x = getattr(writer, layer)(x)
        if layers is None and writer.chance(0.15):
            results.append(x)
    return writer.finish([(each.name, each.type) for each in (*results, writer.dense(x))])


LAYERS = (
    *("dense", "bias", "relu", "exponential", "residual", "softmax", "decomposed_softmax"),
    *("layer_norm", "attention", "transposes", "heads", "unit_dims", "concat", "sliced"),
    *("inserted", "spatial_pad", "gather", "division", "quantized", "loop", "branch", "arith"),
    *("row_product", "shifted_sum", "casts"),
)


class _NetworkWriter(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.batches = [self.random.choice([1, 3]), 4, 7][:INPUTS]
        self.batch = None

    def width(self):
        return self.random.choice([1, 2, 3, 4, 5, 6, 7, 9])

    def input(self, *shape, element="f32"):
        sizes = [tuple(batch if n is None else n for n in shape) for batch in self.batches]
        x = Tensor(self.argument(tensor_type(shape, element), sizes), shape, element)
        if None in shape and self.batch is None:
            self.batch = self.emit(f"tensor.dim {x.name}, {self.constant(0)} : {x.type}")
        return x

    def make(self, op, shape, element="f32"):
        return Tensor(self.emit(op), tuple(shape), element)

    def empty(self, shape, element="f32"):
        sizes = join(self.batch for n in shape if n is None)
        return self.make(f"tensor.empty({sizes}) : {tensor_type(shape, element)}", shape, element)

    def number(self, value, element="f32"):
        if value == "-inf":
            return self.constants.setdefault("0xFF800000 : f32", "%lowest")
        return self.constant(value, element)

    def fill(self, shape, value, element="f32"):
        out, scalar = self.empty(shape, element), self.number(value, element)
        op = f"linalg.fill ins({scalar} : {element}) outs({out.name} : {out.type}) -> {out.type}"
        return self.make(op, shape, element)

    def named(self, name, inputs, out, suffix=None):
        operands = f"{join(x.name for x in inputs)} : {join(x.type for x in inputs)}"
        op = f"linalg.{name} ins({operands}) outs({out.name} : {out.type})"
        return self.make(f"{op} {suffix or '-> ' + out.type}", out.shape, out.element)

    def generic(self, maps, inputs, out, *body):
        """`maps` is like "ij,j,ij". The body takes %a, %b, ... and then %out, and defines %y."""
        maps = maps.split(",")
        loops = sorted(set("".join(maps)))
        spelled = join(f"affine_map<({join(loops)}) -> ({join(each)})>" for each in maps)
        kinds = join('"parallel"' if loop in maps[-1] else '"reduction"' for loop in loops)
        traits = f"generic {{indexing_maps = [{spelled}], iterator_types = [{kinds}]}}"
        result = self.named(traits, inputs, out, "{")
        arguments = [f"%{'abc'[n]}: {x.element}" for n, x in enumerate(inputs)]
        self.lines += [f"^bb0({join(arguments)}, %out: {out.element}):", *body]
        self.lines += [f"linalg.yield %y : {out.element}", f"}} -> {out.type}"]
        return result

    def pointwise(self, op, *inputs, maps=None):
        maps = maps or ",".join(["ij"] * (len(inputs) + 1))
        operands = join(f"%{'abc'[n]}" for n in range(len(inputs)))
        return self.generic(
            maps, inputs, self.empty(inputs[0].shape), f"%y = {op} {operands} : f32"
        )

    def reduce(self, x, op, start):
        out = self.fill(x.shape[:1], start)
        return self.generic("ij,i", [x], out, f"%y = arith.{op} %out, %a : f32")

    def transposed(self, x):
        return self.named("transpose", [x], self.empty(x.shape[::-1]), "permutation = [1, 0]")

    def pad(self, x, low, high, value):
        shape = [n and n + a + b for n, a, b in zip(x.shape, low, high, strict=True)]
        result = self.make(f"tensor.pad {x.name} low[{join(low)}] high[{join(high)}] {{", shape)
        self.lines += [f"^bb0({join(f'%i{n}: index' for n in range(len(shape)))}):"]
        self.lines += [
            f"tensor.yield {self.number(value)} : f32",
            f"}} : {x.type} to {result.type}",
        ]
        return result

    def image(self, batch):
        """A convolution, perhaps a depthwise one and a pool, and the mean of each channel."""
        x, channels = (
            self.pad(self.input(batch, 3, 5, 3), [0, 1, 1, 0], [0, 1, 1, 0], 0),
            self.width(),
        )
        out = self.fill((batch, 3, 5, channels), 0)
        x = self.named("conv_2d_nhwc_hwcf", [x, self.input(3, 3, 3, channels)], out)
        if self.chance(0.5):
            out = self.fill((batch, 3, 4, channels), 1)
            x = self.named("depthwise_conv_2d_nhwc_hwc", [x, self.input(1, 2, channels)], out)
        if self.chance(0.5):
            out = self.fill((batch, 2, x.shape[2] - 1, channels), "-inf")
            x = self.named("pooling_nhwc_max", [x, self.empty((2, 2))], out)
        out = self.fill((*x.shape[:3], 3), 0)
        x = self.named("conv_2d_nhwc_hwcf", [x, self.input(1, 1, channels, 3)], out)
        return self.generic(
            "ijkl,il", [x], self.fill((batch, 3), 0), "%y = arith.addf %out, %a : f32"
        )

    def dense(self, x, width=None):
        width = width or self.width()
        out = self.fill((x.shape[0], width), self.random.choice([0, 0, 1]))
        if self.chance(0.7):
            return self.named("matmul", [x, self.input(x.shape[1], width)], out)
        body = "%p = arith.mulf %a, %b : f32", "%y = arith.addf %out, %p : f32"
        return self.generic("ik,jk,ij", [x, self.input(width, x.shape[1])], out, *body)

    def bias(self, x):
        out = self.empty(x.shape)
        spread = self.named("broadcast", [self.input(x.shape[1])], out, "dimensions = [0]")
        return self.named("add", [x, spread], x if self.chance(0.5) else out)

    def relu(self, x):
        return self.generic("ij,ij", [x], x, f"%y = arith.maximumf %a, {self.number(0)} : f32")

    def squashed(self, x):
        """Elements between -1 and 1, or NaN, so that an exponential stays finite."""
        body = "%m = math.absf %a : f32", f"%d = arith.addf %m, {self.number(1)} : f32"
        return self.generic(
            "ij,ij", [x], self.empty(x.shape), *body, "%y = arith.divf %a, %d : f32"
        )

    def exponential(self, x):
        return self.named("exp", [self.squashed(x)], self.empty(x.shape))

    def residual(self, x):
        return self.pointwise("arith.addf", x, self.dense(self.relu(x), x.shape[1]))

    def softmax(self, x):
        name = f"softmax dimension({self.random.randint(0, 1)})"
        return self.named(name, [self.squashed(x)], self.empty(x.shape))

    def decomposed_softmax(self, x):
        shifted = self.pointwise(
            "arith.subf", x, self.reduce(x, "maximumf", "-inf"), maps="ij,i,ij"
        )
        powers = self.pointwise("math.exp", shifted)
        return self.pointwise("arith.divf", powers, self.reduce(powers, "addf", 0), maps="ij,i,ij")

    def layer_norm(self, x):
        mean = self.reduce(x, "addf", 0)
        body = "%c = arith.subf %a, %b : f32", "%p = arith.mulf %c, %c : f32"
        spread = self.generic(
            "ij,i,i", [x, mean], self.fill(mean.shape, 1), *body, "%y = arith.addf %out, %p : f32"
        )
        return self.pointwise("arith.divf", x, spread, maps="ij,i,ij")

    def attention(self, x):
        rows = x.shape[0]
        scores = self.named("matmul", [x, self.transposed(x)], self.fill((rows, rows), 0))
        return self.named("matmul", [self.decomposed_softmax(scores), x], self.fill(x.shape, 0))

    def transposes(self, x):
        return self.transposed(self.exponential(self.transposed(x)))

    def reshaped(self, x, groups, shape):
        sizes = join(self.batch if n is None else n for n in shape)
        expanded = tensor_type(shape, "f32")
        op = f"tensor.expand_shape {x.name} {groups} output_shape [{sizes}]"
        op += f" : {x.type} into {expanded}"
        y = self.named("negf", [self.make(op, shape)], self.empty(shape))
        return self.make(
            f"tensor.collapse_shape {y.name} {groups} : {y.type} into {x.type}", x.shape
        )

    def heads(self, x):
        return self.reshaped(self.dense(x, 6), [[0], [1, 2]], (x.shape[0], 2, 3))

    def unit_dims(self, x):
        return self.reshaped(x, [[0, 1], [2, 3]], (1, *x.shape, 1))

    def concat(self, x):
        y = self.dense(x)
        shape = x.shape[0], x.shape[1] + y.shape[1]
        types = f"({x.type}, {y.type}) -> {tensor_type(shape, 'f32')}"
        return self.make(f"tensor.concat dim(1) {x.name}, {y.name} : {types}", shape)

    def sliced(self, x):
        shape = x.shape[0], self.random.randint(1, x.shape[1])
        start = self.random.choice([0, x.shape[1] - shape[1]])
        box = f"[0, {start}] [{x.shape[0] or self.batch}, {shape[1]}] [1, 1]"
        op = f"tensor.extract_slice {x.name}{box} : {x.type} to {tensor_type(shape, 'f32')}"
        return self.make(op, shape)

    def inserted(self, x):
        column = self.reduce(x, "addf", 2)
        box = f"[0, {x.shape[1] - 1}] [{x.shape[0] or self.batch}, 1] [1, 1]"
        op = f"tensor.insert_slice {column.name} into {x.name}{box} : {column.type} into {x.type}"
        return self.make(op, x.shape)

    def spatial_pad(self, x):
        return self.pad(x, [0, self.random.randint(0, 1)], [0, 2], self.random.choice([0, 3]))

    def gather(self, x):
        """Reads each row backwards, so that an added column would be out of bounds."""
        return self.generic(
            "ij,ij",
            [x],
            self.empty(x.shape),
            "%i = linalg.index 0 : index",
            "%j = linalg.index 1 : index",
            f"%k = arith.subi {self.constant(x.shape[1] - 1)}, %j : index",
            f"%e = tensor.extract {x.name}[%i, %k] : {x.type}",
            "%y = arith.addf %a, %e : f32",
        )

    def to_float(self, x, y):
        body = f"%f = arith.sitofp %b : {y.element} to f32", "%y = arith.addf %a, %f : f32"
        return self.generic("ij,ij,ij", [x, y], self.empty(x.shape), *body)

    def division(self, x):
        top, bottom = (self.input(*x.shape, element="i32") for _ in range(2))
        if self.chance(0.5):
            bottom = self.named("mul", [bottom, bottom], self.empty(x.shape, "i32"))
        return self.to_float(x, self.named("div", [top, bottom], self.empty(x.shape, "i32")))

    def quantized(self, x):
        depth, out = self.width(), self.fill(x.shape, 0, "i32")
        left, right = (
            self.input(x.shape[0], depth, element="i8"),
            self.input(depth, x.shape[1], element="i8"),
        )
        zero = (
            self.argument("i32", [2, -1, 300][:INPUTS])
            if self.chance(0.3)
            else self.constant(3, "i32")
        )
        operands = f"{left.name}, {right.name}, {zero}, {self.constant(-2, 'i32')}"
        op = f"linalg.quantized_matmul ins({operands} : {left.type}, {right.type}, i32, i32)"
        return self.to_float(
            x, self.make(f"{op} outs({out.name} : {out.type}) -> {out.type}", x.shape, "i32")
        )

    def loop(self, x):
        steps, carried = (
            self.argument("index", [2, 0, 1][:INPUTS]),
            x._replace(name=next(self.names)),
        )
        bounds = f"{next(self.names)} = {self.constant(0)} to {steps} step {self.constant(1)}"
        result = self.make(
            f"scf.for {bounds} iter_args({carried.name} = {x.name}) -> ({x.type}) {{", x.shape
        )
        y = self.dense(carried, x.shape[1])
        y = self.exponential(y) if self.chance(0.5) else y
        self.lines += [f"scf.yield {y.name} : {y.type}", "}"]
        return result

    def branch(self, x):
        condition = self.argument("i1", [True, False, True][:INPUTS])
        result = self.make(f"scf.if {condition} -> ({x.type}) {{", x.shape)
        for layer, closing in (
            (self.residual, "} else {"),
            (self.random.choice([self.relu, lambda y: y]), "}"),
        ):
            self.lines += [f"scf.yield {layer(x).name} : {x.type}", closing]
        return result

    def arith(self, x):
        """Elementwise arith on whole tensors, as a splat constant allows."""
        other = (
            self.input(*x.shape).name
            if None in x.shape
            else self.emit(f"arith.constant dense<2.0> : {x.type}")
        )
        return self.make(
            f"arith.{self.random.choice(['addf', 'mulf'])} {x.name}, {other} : {x.type}", x.shape
        )

    def row_product(self, x):
        product = self.named(
            "reduce { arith.mulf }",
            [self.squashed(x)],
            self.fill(x.shape[:1], 1),
            "dimensions = [1]",
        )
        return self.pointwise("arith.addf", x, product, maps="ij,i,ij")

    def shifted_sum(self, x):
        """Adds 1 in each step of a sum, so that zero is not its neutral value."""
        count = self.generic(
            "ij,i",
            [x],
            self.fill(x.shape[:1], 0),
            f"%s = arith.addf %out, {self.number(1)} : f32",
            "%y = arith.addf %s, %a : f32",
        )
        return self.pointwise("arith.subf", x, count, maps="ij,i,ij")

    def casts(self, x):
        loose = self.make(f"tensor.cast {x.name} : {x.type} to tensor<?x?xf32>", (None, None))
        y = self.named("negf", [loose], loose)
        return self.make(f"tensor.cast {y.name} : {y.type} to {x.type}", x.shape)

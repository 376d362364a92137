"""Loop nests that pad a tile in each iteration, and add it to an accumulator."""

from dataclasses import dataclass

from tests.support.data import is_float, tensor_type
from tests.support.programs.writer import INPUTS, Writer, join

LARGEST_STEP = 4


@dataclass(eq=False)
class Loop:
    """Its bounds are columns. A "tile" covers one step of `outer`; a "triangle" ends at its iv."""

    form: str
    outer: "Loop | None"
    lower: list[int]
    upper: list[int]
    step: list[int]
    iv: str = ""
    upper_value: str = ""
    step_value: str = ""

    def range(self, n, around):
        """The iv's values in input `n`; `around` holds the iv and the range of each outer loop."""
        lower, upper = self.lower[n], self.upper[n]
        if self.outer:
            iv, span = around[self.outer]
            tile = (iv, min(iv + span.step, span.stop))
            lower, upper = tile if self.form == "tile" else (lower, iv)
        return range(lower, upper, self.step[n])


def tiled_nest(seed, depth=None):
    """A nest of `scf.for`. Sources are no larger than it needs, so that a stray slice shows."""
    writer = Writer(seed)
    random = writer.random
    element = random.choice(["f32", "f32", "i32", "f64"])
    loops = choose_loops(writer, depth or random.choice([1, 2, 2, 3, 3]))
    box = [LARGEST_STEP + random.randint(0, 2) for _ in range(random.choice([1, 2, 2, 3]))]
    box_type = tensor_type(box, element)
    tiles = [Tile(writer, loops, box, element) for _ in range(random.choice([1, 1, 2]))]
    carried = writer.argument(box_type, [tuple(box)] * INPUTS)
    results = []
    for loop in loops:
        lower = write_bounds(writer, loop)
        loop.iv, inner = f"%i{len(results)}", f"%sum{len(results)}"
        header = f"scf.for {loop.iv} = {lower} to {loop.upper_value} step {loop.step_value}"
        results.append(writer.emit(f"{header} iter_args({inner} = {carried}) -> ({box_type}) {{"))
        carried = inner
    for tile in tiles:
        carried = accumulate(writer, tile.write(loops), carried, loops, box, element)
    for result in reversed(results):
        writer.lines += [f"scf.yield {carried} : {box_type}", "}"]
        carried = result
    return writer.finish([(carried, box_type)], len(loops))


def choose_loops(writer, depth):
    loops = []
    for _ in range(depth):
        form = writer.random.choice(["free"] * 4 + ["tile", "triangle"]) if loops else "free"
        lower = writer.column(0, writer.random.choice([0, 3]), writer.chance(0.5))
        upper = writer.column(4, 10, writer.chance(0.7))
        if len(set(upper)) > 1 and writer.chance(0.5):
            upper[-1] = lower[-1] - writer.random.choice([0, 1, 6])
        elif writer.chance(0.05):
            upper = list(lower)
        step = writer.column(1, LARGEST_STEP, writer.chance(0.25))
        outer = None if form == "free" else writer.random.choice(loops)
        loops.append(Loop(form, outer, lower, upper, step))
    return loops


def iterations(loops, n):
    points = [{}]
    for loop in loops:
        spans = [(point, loop.range(n, point)) for point in points]
        points = [point | {loop: (iv, span)} for point, span in spans for iv in span]
    return points


def write_bounds(writer, loop):
    """Set the values of the loop's upper bound and step, and return that of its lower bound."""
    loop.step_value = writer.index(loop.step)
    if loop.form == "tile":
        size = write_tile_size(writer, loop.outer)
        loop.upper_value = index_math(writer, "+", loop.outer.iv, size)
        return loop.outer.iv
    if loop.form == "triangle":
        loop.upper_value = loop.outer.iv
    loop.upper_value = loop.upper_value or writer.index(loop.upper)
    return writer.index(loop.lower)


def index_math(writer, operator, left, right):
    if writer.chance(0.5):
        name = {"+": "addi", "-": "subi"}[operator]
        return writer.emit(f"arith.{name} {left}, {right} : index")
    return writer.emit(f"affine.apply affine_map<(d0, d1) -> (d0 {operator} d1)>({left}, {right})")


def write_tile_size(writer, loop):
    iv, upper, step = loop.iv, loop.upper_value, loop.step_value
    if writer.chance(0.4):
        return writer.emit(f"arith.minsi {step}, {index_math(writer, '-', upper, iv)} : index")
    if len(set(loop.step)) == 1:
        results, operands = f"(d0, d1) -> ({loop.step[0]}, d1 - d0)", [iv, upper]
    else:
        results, operands = "(d0, d1, d2) -> (d2, d1 - d0)", [iv, upper, step]
    return writer.emit(f"affine.min affine_map<{results}>({join(operands)})")


class Tile:
    """A padded slice of an argument. Each dim follows a loop, or has a size given by a column."""

    def __init__(self, writer, loops, box, element):
        self.writer, self.box, self.element = writer, box, element
        self.dims = [
            writer.random.choice(loops)
            if writer.chance(0.75)
            else writer.column(1, LARGEST_STEP, writer.chance(0.5))
            for _ in box
        ]
        points = [iterations(loops, n) for n in range(INPUTS)]
        extents = [[self.reach(dim, n, points[n]) for n in range(INPUTS)] for dim in self.dims]
        self.source, shape = writer.tensor_argument(extents, element, static=0.5 * all(points))
        self.source_type = tensor_type(shape, element)
        for position, (dim, extent) in enumerate(zip(self.dims, extents, strict=True)):
            if isinstance(dim, Loop) and dim.form == "free" and dim.upper == extent:
                operands = f"{self.source}, {writer.constant(position)}"
                dim.upper_value = writer.emit(f"tensor.dim {operands} : {self.source_type}")

    @staticmethod
    def reach(dim, n, points):
        if not isinstance(dim, Loop):
            return dim[n] if points else 0
        steps = (point[dim] for point in points)
        return max((min(iv + span.step, span.stop) for iv, span in steps), default=0)

    def write(self, loops):
        writer = self.writer
        offsets, sizes, lows, highs = [], [], [], []
        for dim, full in zip(self.dims, self.box, strict=True):
            follows = isinstance(dim, Loop)
            offsets.append(dim.iv if follows else 0)
            sizes.append(write_tile_size(writer, dim) if follows else writer.index(dim))
            lows.append(writer.random.choice([0, full - LARGEST_STEP]))
            highs.append(index_math(writer, "-", writer.constant(full - lows[-1]), sizes[-1]))
        tile_type = tensor_type([None] * len(sizes), self.element)
        window = f"[{join(offsets)}] [{join(sizes)}] [{join([1] * len(sizes))}]"
        tile = writer.emit(
            f"tensor.extract_slice {self.source}{window} : {self.source_type} to {tile_type}"
        )
        types = tile_type, tensor_type(self.box, self.element)
        return writer.pad(tile, lows, highs, types, self.element, [loop.iv for loop in loops])


def accumulate(writer, padded, total, loops, box, element):
    """Weigh the tile by the ivs, so that using it in another iteration changes the sum."""
    terms = " + ".join(f"d{n} * {n + 1}" for n in range(len(loops)))
    dims, ivs = join(f"d{n}" for n in range(len(loops))), join(loop.iv for loop in loops)
    index = writer.emit(f"affine.apply affine_map<({dims}) -> ({terms} + 1)>({ivs})")
    weight = writer.from_index(index, element)
    dims, kind = join(f"d{n}" for n in range(len(box))), tensor_type(box, element)
    maps = join([f"affine_map<({dims}) -> ({dims})>"] * 2)
    iterators = join(['"parallel"'] * len(box))
    result = writer.emit(
        f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}"
        f" ins({padded} : {kind}) outs({total} : {kind}) {{"
    )
    writer.lines.append(f"^bb0(%in: {element}, %out: {element}):")
    suffix = "f" if is_float(element) else "i"
    product = writer.emit(f"arith.mul{suffix} %in, {weight} : {element}")
    added = writer.emit(f"arith.add{suffix} %out, {product} : {element}")
    writer.lines += [f"linalg.yield {added} : {element}", f"}} -> {kind}"]
    return result

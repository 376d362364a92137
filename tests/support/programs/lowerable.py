"""Random pads, slices of pads, packs and pads in loops, each size static, constant or dynamic."""

from tests.support.data import tensor_type
from tests.support.programs.writer import INPUTS, Writer, join


class OneInput(Writer):
    """Writes a function on i32 tensors that has one input."""

    def blur(self, shape):
        return [None if self.chance(0.35) else size for size in shape]

    def tensor(self, shape, static):
        return self.argument(tensor_type(static, "i32"), [tuple(shape)] * INPUTS)

    def value(self, number):
        if self.chance(0.3):
            return self.constant(number)
        return self.argument("index", [number] * INPUTS)

    def size(self, number):
        return number if self.chance(0.55) else self.value(number)

    def padded(self, source, static, low, high, sizes):
        """The pad and its static shape, which may state any of `sizes`."""
        known = [
            sum(parts) if all(isinstance(part, int) for part in parts) else self.blur([size])[0]
            for *parts, size in zip(static, low, high, sizes, strict=True)
        ]
        types = [tensor_type(shape, "i32") for shape in (static, known)]
        return self.pad(source, low, high, types, "i32", ivs=[self.value(5)]), known

    def returning(self, result, type_):
        program = self.finish([(result, type_)])
        del program.inputs[1:]
        return program


def listed(items):
    return f"[{join(items)}]"


def _stacked_pads(main):
    shape = [main.random.choice([0, 1, 2, 3, 4, 5]) for _ in range(main.random.randint(1, 3))]
    static = main.blur(shape)
    value = main.tensor(shape, static)
    for _ in range(main.random.choice([1, 1, 2])):
        low, high = ([main.random.choice([0, 0, 1, 3]) for _ in shape] for _ in "lh")
        shape = list(map(sum, zip(shape, low, high, strict=True)))
        amounts = ([main.size(n) for n in side] for side in (low, high))
        value, static = main.padded(value, static, *amounts, shape)
    return value, shape, static


def pads(seed):
    main = OneInput(seed)
    value, _, static = _stacked_pads(main)
    return main.returning(value, tensor_type(static, "i32"))


def slice_of_pad(seed):
    main = OneInput(seed)
    value, shape, static = _stacked_pads(main)
    offsets, sizes = [], []
    for extent in shape:
        offset = main.random.randint(0, max(extent - 1, 0))
        offsets.append(main.size(offset) if extent else main.value(0))
        left = extent - offset
        sizes.append(
            main.size(main.random.choice([left, min(left, 1), main.random.randint(0, left)]))
        )
    kept = [size for size in sizes if size != 1 or main.random.random() < 0.5]
    type_ = tensor_type([size if isinstance(size, int) else None for size in kept], "i32")
    lists = f"{listed(offsets)} {listed(sizes)} {listed([1] * len(shape))}"
    whole = tensor_type(static, "i32")
    return main.returning(
        main.emit(f"tensor.extract_slice {value}{lists} : {whole} to {type_}"), type_
    )


def relayout(seed):
    main = OneInput(seed)
    pick, rank = main.random, main.random.randint(1, 3)
    tiled = pick.sample(range(rank), pick.randint(0, rank))
    tiles = [pick.choice([1, 2, 4]) for _ in tiled]
    shape = [pick.choice([0, 1, 1, 2, 3, 4, 4, 5]) for _ in range(rank)]
    tile_of = dict(zip(tiled, tiles, strict=True))
    order = pick.choice([[], pick.sample(range(rank), rank)])
    outer = [-(-shape[dim] // tile_of.get(dim, 1)) for dim in order or range(rank)]
    written = [tile if pick.random() < 0.8 else main.value(tile) for tile in tiles]
    plain = main.blur(shape)
    packed = main.blur(outer) + [tile if isinstance(tile, int) else None for tile in written]
    ends = [(main.tensor(shape, plain), plain), (main.tensor(outer + tiles, packed), packed)]
    name, filler = pick.choice(["pack", "unpack"]), ""
    if name == "unpack":
        ends.reverse()
    elif any(shape[dim] % tile for dim, tile in tile_of.items()) or pick.random() < 0.3:
        filler = f"padding_value({main.constant(77, 'i32')} : i32)"
    (source, before), (dest, after) = ((value, tensor_type(s, "i32")) for value, s in ends)
    result = main.emit(
        f"linalg.{name} {source} {filler} {f'outer_dims_perm = {order}' if order else ''}"
        f" inner_dims_pos = {tiled} inner_tiles = {listed(written)}"
        f" into {dest} : {before} -> {after}"
    )
    return main.returning(result, after)


def pad_in_loops(seed):
    """Two loops that add a pad, or a filled empty, whose sizes vary, into a larger tensor."""
    main = OneInput(seed)
    pick, canvas = main.random, "tensor<64xi32>"
    static = main.blur(shape := [pick.randint(0, 4)])
    source, total, carried = main.tensor(shape, static), main.tensor([64], [64]), []
    amounts = []
    for depth in range(2):
        lower, upper, step = (main.value(pick.randint(*r)) for r in [(0, 2), (1, 7), (1, 3)])
        if depth and pick.random() < 0.3:
            lower = "%i0"
        carried.append(
            main.emit(
                f"scf.for %i{depth} = {lower} to {upper} step {step}"
                f" iter_args(%so_far{depth} = {total}) -> {canvas} {{"
            )
        )
        total, iv = f"%so_far{depth}", f"%i{depth}"
        amounts += [
            iv,
            main.emit(f"arith.subi {upper}, {iv} : index"),
            main.emit(f"affine.min affine_map<(i)[n] -> (3, n - i)>({iv})[{upper}]"),
            main.emit(f"affine.max affine_map<(i) -> (i - 2, 3 - i)>({iv})"),
            main.emit(
                f"affine.apply affine_map<(i)[n] -> (i floordiv 2 + n mod 3)>({iv})[{upper}]"
            ),
        ]
    low, high = (pick.choice([*amounts, 0, 2, main.value(1)]) for _ in "lh")
    if pick.random() < 0.2:
        empty = main.emit(f"tensor.empty({pick.choice(amounts)}) : tensor<?xi32>")
        place = main.emit("arith.index_cast %i1 : index to i32")
        fill = f"linalg.fill ins({place} : i32) outs({empty} : tensor<?xi32>) -> tensor<?xi32>"
        part, static = main.emit(fill), [None]
    elif isinstance(low, str) and pick.random() < 0.4:
        high = main.emit(f"affine.apply affine_map<(i) -> (9 - i)>({low})")
        part, static = main.padded(source, static, [low], [high], [shape[0] + 9])
    else:
        part, static = main.padded(source, static, [low], [high], [None])
    type_ = tensor_type(static, "i32")
    zero = main.constant(0)
    size = static[0] if static[0] is not None else main.emit(f"tensor.dim {part}, {zero} : {type_}")
    drawn = main.emit(
        f"tensor.insert_slice {part} into {total}[%i0] [{size}] [1] : {type_} into {canvas}"
    )
    terms = f"ins({drawn}, {total} : {canvas}, {canvas})"
    total = main.emit(f"linalg.add {terms} outs({drawn} : {canvas}) -> {canvas}")
    for loop in reversed(carried):
        main.lines += [f"scf.yield {total} : {canvas}", "}"]
        total = loop
    return main.returning(total, canvas)

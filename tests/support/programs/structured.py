"""Programs of one linalg op on tensors."""

from tests.support.data import is_float, tensor_type
from tests.support.programs.writer import INPUTS, Writer, join

# The subscripts of the inputs and the output. Two letters are a window: the first is scaled by a
# stride, the second by a dilation.
NAMED = {
    "matmul": {
        "matmul": "m k, k n, m n",
        "matvec": "m k, k, m",
        "vecmat": "k, k n, n",
        "dot": "k, k, ",
    },
    "batch": {
        "batch_matmul": "b m k, b k n, b m n",
        "batch_matvec": "b m k, b k, b m",
        "batch_reduce_matmul": "b m k, b k n, m n",
    },
    "conv": {
        "conv_1d_nwc_wcf": "n wx c, x c f, n w f",
        "conv_1d_ncw_fcw": "n c wx, f c x, n f w",
        "conv_2d_nhwc_hwcf": "n hy wx c, y x c f, n h w f",
        "conv_2d_nchw_fchw": "n c hy wx, f c y x, n f h w",
        "depthwise_conv_1d_nwc_wc": "n wx c, x c, n w c",
        "depthwise_conv_2d_nhwc_hwc": "n hy wx c, y x c, n h w c",
    },
    "pooling": {
        **{f"pooling_nwc_{kind}": "n wx c, x, n w c" for kind in ("sum", "max", "min")},
        **{f"pooling_nhwc_{kind}": "n hy wx c, y x, n h w c" for kind in ("sum", "max", "min")},
        "pooling_nchw_max": "n c hy wx, y x, n c h w",
    },
    "quantized": {
        "quantized_matmul": "m k, k n, m n",
        "quantized_batch_matmul": "b m k, b k n, b m n",
        "conv_2d_nhwc_hwcf_q": "n hy wx c, y x c f, n h w f",
    },
}
LINALG_KINDS = (*NAMED, "generic")
# Of the inputs and of the output, which is wide enough for every sum to be exact.
ELEMENTS = [("f32", "f32")] * 3 + [
    ("f64", "f64"),
    ("i32", "i32"),
    ("i64", "i64"),
    ("f16", "f32"),
    ("i8", "i32"),
]
FLOAT_COMBINERS = ["addf", "addf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf"]
INTEGER_COMBINERS = ["addi", "addi", "muli", "maxsi", "minsi", "maxui", "minui", "andi", "ori"]
FLOAT_TERMS = ["mulf", "mulf", "addf", "subf", "maximumf"]
INTEGER_TERMS = ["muli", "muli", "addi", "subi", "minsi", "divsi", "divui", "remsi"]


def linalg_op(seed, kind=None):
    """A function of one op, of one of `LINALG_KINDS`, with static, dynamic or mixed shapes."""
    writer = Writer(seed)
    kind = kind or writer.random.choice([*LINALG_KINDS, "generic", "generic"])
    if kind == "generic":
        return generic(writer)
    return named(writer, kind)


def make_operands(writer, subscripts, elements):
    """Arguments and their types. A subscript maps each loop in it to its coefficient."""
    loops = sorted({loop for operand in subscripts for subscript in operand for loop in subscript})
    static = writer.random.choice([0, 0.6, 1])
    largest = 7 if len(loops) <= 3 else 3
    extents = {loop: writer.column(1, largest, not writer.chance(static)) for loop in loops}

    def size(subscript, n):
        return 1 + sum(factor * (extents[loop][n] - 1) for loop, factor in subscript.items())

    operands = []
    for operand, element in zip(subscripts, elements, strict=True):
        columns = [[size(subscript, n) for n in range(INPUTS)] for subscript in operand]
        name, shape = writer.tensor_argument(columns, element, static**0.5)
        operands.append((name, tensor_type(shape, element)))
    return operands, len(loops)


def ins_and_outs(operands):
    *inputs, (output, output_type) = operands
    names, types = zip(*inputs, strict=True)
    return f"ins({join(names)} : {join(types)}) outs({output} : {output_type})"


def named(writer, kind):
    name, spelled = writer.random.choice(list(NAMED[kind].items()))
    words = [operand.split() for operand in spelled.split(",")]
    factors = {word: writer.random.choices([1, 1, 2, 3], k=2) for word in words[0] if word[1:]}
    subscripts = [
        [dict(zip(word, factors.get(word, [1]), strict=True)) for word in operand]
        for operand in words
    ]
    narrow, wide = ("i8", "i32") if kind == "quantized" else writer.random.choice(ELEMENTS)
    operands, loops = make_operands(writer, subscripts, [narrow, narrow, wide])
    if kind == "quantized":
        operands[2:2] = [(zero_point(writer), "i32") for _ in range(2)]
    attributes = ""
    if factors:
        strides, dilations = (
            f"dense<[{join(part)}]> : tensor<{len(part)}xi64>"
            for part in zip(*factors.values(), strict=True)
        )
        attributes = f"{{dilations = {dilations}, strides = {strides}}} "
    result_type = operands[-1][1]
    result = writer.emit(f"linalg.{name} {attributes}{ins_and_outs(operands)} -> {result_type}")
    return writer.finish([(result, result_type)], loops)


def zero_point(writer):
    if writer.chance(0.5):
        return writer.constant(writer.random.randint(-3, 3), "i32")
    return writer.argument("i32", writer.column(-3, 3, varies=True))


def generic(writer):
    random = writer.random
    dims = [f"d{n}" for n in range(random.randint(1, 3))]
    parallel = [dim for dim in dims if writer.chance(0.6)]
    # The first input names every loop, so that each has an extent.
    inputs = [[{dim: 1} for dim in random.sample(dims, len(dims))]]
    for _ in range(random.randint(0, 2)):
        inputs.append([{dim: 1} for dim in random.sample(dims, random.randint(0, len(dims)))])
    if len(dims) > 1 and writer.chance(0.2):
        inputs.append([{dim: random.randint(1, 2) for dim in random.sample(dims, 2)}])
    subscripts = [*inputs, [{dim: 1} for dim in random.sample(parallel, len(parallel))]]
    narrow, wide = random.choice(ELEMENTS)
    operands, loops = make_operands(writer, subscripts, [narrow] * len(inputs) + [wide])

    def spell(subscript):
        return " + ".join(dim if n == 1 else f"{dim} * {n}" for dim, n in subscript.items())

    maps = join(f"affine_map<({join(dims)}) -> ({join(map(spell, s))})>" for s in subscripts)
    iterators = join('"parallel"' if dim in parallel else '"reduction"' for dim in dims)
    attributes = f"{{indexing_maps = [{maps}], iterator_types = [{iterators}]}}"
    result = writer.emit(f"linalg.generic {attributes} {ins_and_outs(operands)} {{")
    write_body(writer, len(inputs), narrow, wide, loops, reduces=parallel != dims)
    writer.lines.append(f"}} -> {operands[-1][1]}")
    return writer.finish([(result, operands[-1][1])], loops)


def write_body(writer, inputs, narrow, wide, loops, reduces):
    random, floats = writer.random, is_float(wide)
    values = [f"%in{n}" for n in range(inputs)]
    writer.lines.append(f"^bb0({join(f'{value}: {narrow}' for value in values)}, %out: {wide}):")
    if narrow != wide:
        extend = "extf" if floats else "extsi"
        values = [writer.emit(f"arith.{extend} {value} : {narrow} to {wide}") for value in values]
    if writer.chance(0.2):
        values.append(writer.constant(random.choice([-2, 3]), wide))

    def combine(names, left, right):
        return writer.emit(f"arith.{random.choice(names)} {left}, {right} : {wide}")

    # Only an input or a constant is a divisor, and neither is ever zero.
    term, *others = values
    for value in others:
        term = combine(FLOAT_TERMS if floats else INTEGER_TERMS, term, value)
    if writer.chance(0.2):
        index = writer.emit(f"linalg.index {random.randrange(loops)} : index")
        term = combine(["addf" if floats else "addi"], term, writer.from_index(index, wide))
    if reduces or writer.chance(0.4):
        combiners = FLOAT_COMBINERS if floats else INTEGER_COMBINERS
        if floats and (loops > 1 or others):
            # A long product overflows at a point that depends on the order of its factors.
            combiners = [name for name in combiners if name != "mulf"]
        term = combine(combiners, *random.sample(["%out", term], 2))
    writer.lines.append(f"linalg.yield {term} : {wide}")

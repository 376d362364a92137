"""Tiny transformers with random weights, in the styles of models exported from ONNX and PyTorch."""

import math
from dataclasses import dataclass

import numpy as np

from tests.support.programs.front_end import FrontEnd
from tests.support.programs.writer import Program

VOCABULARY = 11
POSITIONS = 14  # Less than a bucket of 16, so that padded positions lie past the table.
STYLES = (
    "reshapes",  # tensor.reshape with shapes computed in i64, instead of expands and collapses
    "flat_rows",  # a linear layer flattens batch and length, instead of broadcasting its weights
    "fused_qkv",
    "shared_keys",  # two query heads for each key head
    "rotary",
    "gate_and_up",
    "block_scales",  # int8 weights, with a scale for each block of rows
    "named_softmax",
)


@dataclass(frozen=True)
class Export(Program):
    malformed: list[tuple]  # Inputs on which an assertion fails.


def encoder(seed, styles=None, layers=1):
    """Token ids and a mask, both `?x?`. One input has a row whose mask hides every key."""
    model = _Model(seed, styles)
    ids, mask = model.input((None, None), "i64"), model.input((None, None), "i64")
    x = model.elementwise("arith.addf", model.embed(ids), model.first_positions(model.size(ids, 1)))
    bias = model.mask_bias(mask)
    for _ in range(layers):
        x = model.layer(x, bias)
    shapes = [(1, 1), (2, 5), (3, 8), (1, 9), (4, POSITIONS)]
    inputs = [(model.ids(*shape), model.numbers.integers(0, 2, shape)) for shape in shapes]
    inputs[1][1][0] = 0
    malformed = [
        (model.ids(2, 5), np.ones((2, 4))),
        (model.ids(2, 5), np.ones((3, 5))),
        (np.full((2, 5), VOCABULARY), np.ones((2, 5))),
        (model.ids(1, POSITIONS + 1), np.ones((1, POSITIONS + 1))),
    ]
    return model.export([x], inputs, malformed)


def prefill(seed, styles=None, layers=1):
    """A causal decoder on `1x?` token ids. It returns logits."""
    model = _Model(seed, styles)
    ids = model.input((1, None), "i64")
    length = model.size(ids, 1)
    x = model.elementwise("arith.addf", model.embed(ids), model.positions(0, length))
    bias = model.causal_bias(length)
    for _ in range(layers):
        x = model.layer(x, bias)
    inputs = [(model.ids(1, length),) for length in (1, 5, 8, 9, POSITIONS)]
    malformed = [(np.full((1, 3), -1),), (model.ids(1, POSITIONS + 1),)]
    return model.export([model.linear(x, VOCABULARY)], inputs, malformed)


def decode_step(seed, styles=None, layers=1):
    """One token, and each layer's keys and values. It returns logits and the longer cache."""
    model = _Model(seed, styles)
    token = model.input((1, 1), "i64")
    cache = [model.input((1, model.key_heads, None, model.head)) for _ in range(2 * layers)]
    model.past = model.size(cache[0], 2)
    x = model.elementwise("arith.addf", model.embed(token), model.positions(model.past, 1))
    length = model.emit(f"arith.addi {model.past}, {model.constant(1)} : index")
    bias = model.fill([length])  # It hides nothing, but ties all layers' caches to one length.
    for layer in range(layers):
        x = model.layer(x, bias, cache[2 * layer : 2 * layer + 2])

    def given(*lengths):
        return (model.ids(1, 1), *((1, model.key_heads, n, model.head) for n in lengths))

    inputs = [given(*[past] * len(cache)) for past in (1, 6, 7, 8, POSITIONS - 1)]
    malformed = [given(3, *[4] * (len(cache) - 1)), given(*[POSITIONS] * len(cache))]
    return model.export([model.linear(x, VOCABULARY), *model.new_cache], inputs, malformed)


def vision(seed, styles=None, layers=1):
    """A static image, a grouped convolution that makes patches, and a class token."""
    model = _Model(seed, styles)
    image = model.input((1, 4, 6, 4))
    groups = model.expand(image, [[0], [1, 2], [3], [4]], [1, 2, 2, 6, 4])
    filters = model.expand(
        model.weights(model.width, 2, 2, 2), [[0, 1], [2], [3], [4]], [2, model.width // 2, 2, 2, 2]
    )
    out = model.fill([1, 2, model.width // 2, 3, 2])
    patches = model.named(f"conv_2d_ngchw_gfchw {_window(2, rank=2)}", [groups, filters], out)
    x = model.transpose(model.collapse(patches, [0], [1, 2], [3, 4]), 0, 2, 1)
    x = model.concat(1, model.weights(1, 1, model.width), x)
    x = model.elementwise("arith.addf", x, model.weights(1, 7, model.width))
    for _ in range(layers):
        x = model.layer(x)
    return model.export([x, model.linear(model.slice(x, 1, 0, 1), 5)], [(image.shape,)], [])


def speech(seed, styles=None, layers=1):
    """Convolutions and a pool along the time axis of `1x3x?` features, and then attention."""
    model = _Model(seed, styles)
    x = model.convolve(model.input((1, 3, None)), 5, stride=1)
    x = model.convolve(model.elementwise("math.exp", x), model.width, model.random.choice([1, 2]))
    x = model.transpose(model.pool(x, model.random.choice([1, 2])), 0, 2, 1)
    for _ in range(layers):
        x = model.layer(x)
    return model.export([x], [((1, 3, frames),) for frames in (1, 4, 7, 8, 9, 16)], [])


def _window(stride, rank=1):
    kind = f"vector<{rank}xi64>"
    return f"{{dilations = dense<1> : {kind}, strides = dense<{stride}> : {kind}}}"


class _Model(FrontEnd):
    """Activations are [batch, length, width]."""

    def __init__(self, seed, styles):
        super().__init__(seed)
        drawn = self.random.sample(STYLES, self.random.randint(2, 5))
        self.styles = set(drawn if styles is None else styles)
        assert self.styles <= set(STYLES)
        self.key_heads = 2
        self.heads = 4 if "shared_keys" in self.styles else 2
        self.head = 6
        self.width = self.heads * self.head
        self.past = 0
        self.new_cache = []

    def ids(self, *shape):
        return self.numbers.integers(0, VOCABULARY, shape)

    def export(self, results, inputs, malformed):
        program = self.finish([(x.name, x.type) for x in results])
        return Export(program.text, program.types, inputs, 0, malformed)

    def embed(self, ids):
        table = self.weights(VOCABULARY, self.width)
        if "reshapes" not in self.styles:
            return self.gather(table, ids)
        rows = self.gather(table, self.collapse(ids, [0, 1]))
        return self.reshape(rows, [*self.sizes(ids), self.width])

    def first_positions(self, length):
        """A slice of the position table, clamped to it as a Python slice is."""
        end = self.emit(f"arith.minsi {length}, {self.constant(POSITIONS)} : index")
        end = self.emit(f"arith.maxsi {end}, {self.constant(0)} : index")
        return self.slice(self.weights(1, POSITIONS, self.width), 1, 0, end)

    def count(self, first, length):
        return self.generic(
            "i",
            [],
            "%step = linalg.index 0 : index",
            "%wide = arith.index_cast %step : index to i64",
            f"%y = arith.addi %wide, {self.as_i64(first)} : i64",
            sizes={"i": length},
            element="i64",
        )

    def positions(self, first, length):
        return self.gather(self.weights(POSITIONS, self.width), self.count(first, length))

    def mask_bias(self, mask):
        """0 for a key that is seen, and the least finite float for one that is hidden."""
        batch, length = self.sizes(mask)
        return self.generic(
            "ijkl,ijkl",
            [self.expand(mask, [[0], [1, 2, 3]], [batch, 1, 1, length])],
            "%seen = arith.sitofp %a : i64 to f32",
            f"%hidden = arith.subf {self.scalar(1)}, %seen : f32",
            f"%y = arith.mulf %hidden, {self.scalar(-3.402823e38)} : f32",
        )

    def causal_bias(self, length):
        steps = self.count(0, length)
        return self.generic(
            "i,j,ij",
            [steps, steps],
            "%seen = arith.cmpi sle, %b, %a : i64",
            f"%y = arith.select %seen, {self.scalar(0)}, {self.scalar(-math.inf)} : f32",
        )

    def matrix(self, rows, columns):
        block = next((size for size in (4, 2) if rows % size == 0), None)
        if "block_scales" not in self.styles or not block:
            return self.weights(rows, columns)
        whole = self.table(self.numbers.integers(-2, 3, (rows, columns), np.int8), "i8")
        return self.raw_generic(
            "k, n",
            ["k, n", f"k floordiv {block}, n", "k, n"],
            ["parallel"] * 2,
            [whole, self.weights(rows // block, columns)],
            self.empty([rows, columns]),
            ["%real = arith.sitofp %a : i8 to f32", "%y = arith.mulf %real, %b : f32"],
        )

    def linear(self, x, columns):
        batch, length, rows = self.sizes(x)
        matrix = self.matrix(rows, columns)
        if "flat_rows" in self.styles:
            flat = self.collapse(x, [0, 1], [2])
            y = self.named("matmul", [flat, matrix], self.fill([self.size(flat, 0), columns]))
            y = self.split(y, [[0, 1], [2]], [batch, length, columns])
        else:
            copies = self.generic("jk,ijk", [matrix], sizes={"i": batch})
            y = self.named("batch_matmul", [x, copies], self.fill([batch, length, columns]))
        return self.elementwise("arith.addf", y, self.weights(columns))

    def split(self, x, groups, sizes):
        if "reshapes" in self.styles:
            return self.reshape(x, sizes)
        return self.expand(x, groups, sizes)

    def norm(self, x):
        def mean(y):
            return self.with_scalar("arith.divf", self.reduce_last("arith.addf", y, 0), y.shape[-1])

        centred = self.elementwise("arith.subf", x, mean(x))
        variance = mean(self.elementwise("arith.mulf", centred, centred))
        scale = self.elementwise("math.rsqrt", self.with_scalar("arith.addf", variance, 1e-5))
        return self.elementwise("arith.mulf", centred, scale)

    def softmax(self, x):
        if "named_softmax" in self.styles:
            return self.named("softmax dimension(3)", [x], self.empty(self.sizes(x)))
        largest = self.reduce_last("arith.maximumf", x, -math.inf)
        powers = self.elementwise("math.exp", self.elementwise("arith.subf", x, largest))
        return self.elementwise("arith.divf", powers, self.reduce_last("arith.addf", powers, 0))

    def split_heads(self, x):
        batch, length, width = self.sizes(x)
        x = self.split(x, [[0], [1], [2, 3]], [batch, length, width // self.head, self.head])
        return self.transpose(x, 0, 2, 1, 3)

    def rotate(self, x):
        half = self.head // 2
        angles = self.generic(
            "i,j,ij",
            [self.count(self.past, self.size(x, 2)), self.weights(half)],
            "%step = arith.sitofp %a : i64 to f32",
            "%y = arith.mulf %step, %b : f32",
        )
        angles = self.concat(1, angles, angles)
        negated = self.elementwise("arith.negf", self.slice(x, 3, half, half))
        turned = self.concat(3, negated, self.slice(x, 3, 0, half))
        return self.elementwise(
            "arith.addf",
            self.elementwise("arith.mulf", x, self.elementwise("math.cos", angles)),
            self.elementwise("arith.mulf", turned, self.elementwise("math.sin", angles)),
        )

    def repeat_heads(self, x):
        x = self.generic("ijlm,ijklm", [x], sizes={"k": self.heads // self.key_heads})
        return self.collapse(x, [0], [1, 2], [3], [4])

    def product_by_head(self, a, b):
        batch, heads, rows, terms = self.sizes(a)
        columns = self.size(b, 3)
        self.require_equal(terms, self.size(b, 2))
        a, b = (self.collapse(x, [0, 1], [2], [3]) for x in (a, b))
        y = self.named("batch_matmul", [a, b], self.fill([self.size(a, 0), rows, columns]))
        return self.expand(y, [[0, 1], [2], [3]], [batch, heads, rows, columns])

    def projections(self, x, widths, is_fused):
        if not is_fused:
            return [self.linear(x, width) for width in widths]
        fused = self.linear(x, sum(widths))
        return [self.slice(fused, 2, sum(widths[:n]), width) for n, width in enumerate(widths)]

    def attention(self, x, bias, cache):
        widths = [self.width, *[self.key_heads * self.head] * 2]
        q, k, v = map(self.split_heads, self.projections(x, widths, "fused_qkv" in self.styles))
        if "rotary" in self.styles:
            q, k = self.rotate(q), self.rotate(k)
        if cache:
            k, v = self.concat(2, cache[0], k), self.concat(2, cache[1], v)
            self.new_cache += [k, v]
        if "shared_keys" in self.styles:
            k, v = self.repeat_heads(k), self.repeat_heads(v)
        scores = self.product_by_head(q, self.transpose(k, 0, 1, 3, 2))
        scores = self.with_scalar("arith.mulf", scores, 0.125)
        if bias:
            scores = self.elementwise("arith.addf", scores, bias)
        mixed = self.transpose(self.product_by_head(self.softmax(scores), v), 0, 2, 1, 3)
        if "reshapes" in self.styles:
            return self.reshape(mixed, [*self.sizes(mixed)[:2], self.width])
        return self.collapse(mixed, [0], [1], [2, 3])

    def feed_forward(self, x):
        if "gate_and_up" not in self.styles:
            return self.elementwise("math.tanh", self.linear(x, 10))
        gate, up = self.projections(x, [10, 10], is_fused=True)
        return self.elementwise("arith.mulf", self.elementwise("math.tanh", gate), up)

    def layer(self, x, bias=None, cache=None):
        mixed = self.attention(self.norm(x), bias, cache)
        x = self.elementwise("arith.addf", x, self.linear(mixed, self.width))
        hidden = self.feed_forward(self.norm(x))
        return self.elementwise("arith.addf", x, self.linear(hidden, self.width))

    def convolve(self, x, channels, stride):
        x = self.border(x, [0, 0, 1], 0)
        out = self.fill([1, channels, self.window_count(self.size(x, 2), 3, stride)])
        filters = self.with_scalar("arith.mulf", self.weights(channels, x.shape[1], 3), 0.25)
        return self.named(f"conv_1d_ncw_fcw {_window(stride)}", [x, filters], out)

    def pool(self, x, stride):
        kind, start = self.random.choice([("max", -math.inf), ("sum", 0)])
        x = self.border(x, [0, 0, 1], start)
        out = self.fill([1, x.shape[1], self.window_count(self.size(x, 2), 3, stride)], start)
        return self.named(f"pooling_ncw_{kind} {_window(stride)}", [x, self.empty([3])], out)

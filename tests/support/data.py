"""Types as text, and the data on which the tests run programs."""

import re

import numpy as np

# Small whole numbers keep float sums exact, and there is no zero to divide by. Negative data
# exposes a pad of 0 under a max, positive data one under a min, infinities one in a product.
POOLS = {
    "mixed": [-4, -3, -2, -1, 1, 2, 3, 5],
    "negative": [-6, -5, -3, -2, -1],
    "positive": [1, 2, 3, 5, 6],
    "infinite": [-np.inf, np.inf, -3, -2, -1, 1, 2, 3],
}
DATA = tuple(POOLS)
DTYPES = {
    "f16": np.float16,
    "bf16": np.float32,
    "f32": np.float32,
    "f64": np.float64,
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "index": np.int64,
}


def tensor_type(shape, element):
    """`None` stands for a dynamic size."""
    return "tensor<" + "".join("?x" if n is None else f"{n}x" for n in shape) + f"{element}>"


def split_type(text):
    """The shape (`None` for a scalar) and the element type."""
    found = re.fullmatch(r"tensor<((?:[\d?]+x)*)(.*)>", text)
    if not found:
        return None, text
    return [None if n == "?" else int(n) for n in found[1].split("x")[:-1]], found[2]


def is_float(element):
    return element.startswith(("f", "bf"))


def make_arguments(types, given, data):
    """One array for each argument. `given` holds a tensor's shape or elements, a scalar's value."""
    arguments = []
    for position, (text, value) in enumerate(zip(types, given, strict=True)):
        shape, element = split_type(text)
        if isinstance(value, tuple):
            pool = [n for n in POOLS[data] if is_float(element) or np.isfinite(n)]
            value = np.random.default_rng(position).choice(pool, size=value)
            if element == "i1":
                value = value > 0
        sizes = np.shape(value)
        fits = all(n in (None, size) for n, size in zip(shape or (), sizes, strict=True))
        assert fits, f"argument {position} is a {text}, but is given the shape {sizes}"
        arguments.append(np.asarray(value).astype(DTYPES[element]))
    return arguments


def assert_same_arrays(actual, expected, context=""):
    """Equal shapes and elements, up to rounding; a NaN equals a NaN, and -0.0 equals 0.0."""
    for position, (got, want) in enumerate(zip(actual, expected, strict=True)):
        got, want = np.asarray(got), np.asarray(want)
        message = f"result {position} {context}"
        assert got.shape == want.shape, f"{message} has shape {got.shape}, not {want.shape}"
        if want.dtype.kind == "f":
            tolerance = 8 * np.finfo(want.dtype).eps if want.itemsize > 2 else 0
            np.testing.assert_allclose(got, want, rtol=tolerance, err_msg=message)
        else:
            np.testing.assert_array_equal(got, want, err_msg=message)

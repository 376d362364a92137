"""The flags, the checks and the small programs that the tests of `--bucket` share."""

import re

import numpy as np

from tests.support.equivalence import assert_equivalent, assert_same_or_stopped
from tests.support.snippets import Function

ADD = "%y = arith.addf %x0, %out : f32"
MULTIPLY_ADD = "%p = arith.mulf %x0, %x1 : f32\n%y = arith.addf %out, %p : f32"
BUCKET = "--bucket=4,8 otherwise=assert"
GATE = "--canonicalize", "--cse", "--require-static", "--strict"
LENGTHS = 0, 1, 3, 4, 5, 8
TWO_FLAGS = "--bucket=2,4 dim=0:1 otherwise=assert", "--bucket=1,3 dim=0:0 otherwise=assert"


def static(text, pattern, *flags, lengths=LENGTHS):
    """The bucketed text, which is static and right for each length in place of S in `pattern`."""
    inputs = [
        [tuple(map(int, re.findall(r"\d+", word))) for word in pattern.replace("S", str(n)).split()]
        for n in lengths
    ]
    return assert_same_or_stopped(text, [*(flags or [BUCKET]), *GATE], inputs)


def checked(text, *flags):
    """As `static`, by the checker, which also loads the resources that outlining makes."""
    return assert_equivalent(text, *flags, *GATE, inputs=["3x20", "5x20"])


def weighted():
    f = Function("?x20")
    weights = f.constant(f"dense<{(np.arange(400).reshape(20, 20) % 7.0).tolist()}>", "20x20")
    product = f.matmul("%a0", f.transpose(weights, [1, 0], "20x20"), "?x20", f.dim("%a0", 0))
    return f.text(product, f.generic("i, j: i, j; j", ["%a0"], f.fill("20"), ADD))


def apply(f, expression, size):
    return f.op(f"affine.apply affine_map<()[n] -> ({expression})>()[{size}]", "index")


def cosine(f, tensor):
    return f.op(f"math.cos {tensor} : $T", f.types[tensor])

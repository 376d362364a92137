"""The files that the tools are timed on. Each is made in pieces, from a fixed seed."""

import random
from collections.abc import Iterator
from pathlib import Path
from string import Template

HERE = Path(__file__).parent
KERNEL = HERE.parent.parent / "docs/examples/matmul.mlir"
_NEST = Template((HERE / "nest.mlir.in").read_text())
_LAYER = Template((HERE / "layer.mlir.in").read_text())
_FLOATS = ("f16", "f32", "f64")


def _nest(pick: random.Random, n: int, element: str, accumulator: str) -> str:
    """A tiled and padded matmul with its own names and tile sizes. Its result is `%out<n>`."""
    tm, tn, tk = (pick.randint(2, 64) for _ in range(3))
    return _NEST.substitute(n=n, e=element, acc=accumulator, tm=tm, tn=tn, tk=tk)


def _function(name: str, element: str, nests: range, pick: random.Random) -> Iterator[str]:
    matrix = f"tensor<?x?x{element}>"
    yield f"func.func @{name}(%A: {matrix}, %B: {matrix}, %C: {matrix}) -> {matrix} {{\n"
    result = "%C"
    for n in nests:
        yield _nest(pick, n, element, result)
        result = f"%out{n}"
    yield f"  return {result} : {matrix}\n}}\n"


def many_functions(lines: int) -> Iterator[str]:
    pick = random.Random(1)
    for n in range(lines // (_NEST.template.count("\n") + 3)):
        yield from _function(f"matmul{n}", pick.choice(_FLOATS), range(n, n + 1), pick)


def small_file(seed: int) -> Iterator[str]:
    """One tiled matmul, as a test would have it."""
    pick = random.Random(seed)
    return _function(f"matmul{seed}", pick.choice(_FLOATS), range(seed, seed + 1), pick)


def one_function(lines: int) -> Iterator[str]:
    """Each nest adds to the result of the one before."""
    return _function("chain", "f32", range(lines // _NEST.template.count("\n")), random.Random(1))


def model(layers: int) -> Iterator[str]:
    """A residual network. Every four layers, the image shrinks and the channels change."""
    pick = random.Random(1)
    side = 4 + layers
    image = f"tensor<1x{side}x{side}x3xf32>"
    yield f"func.func @network(%x0: {image}) -> tensor<1x?x?x?xf32> {{\n"
    yield "  %zero = arith.constant 0.0 : f32\n"
    channels = 3
    for n in range(layers):
        filters, shrink = (channels, 0) if n % 4 else (16 * pick.randint(1, 32), 2)
        result = f"tensor<1x{side - shrink}x{side - shrink}x{filters}xf32>"
        yield _LAYER.substitute(
            n=n,
            next=n + 1,
            image=image,
            padded=f"tensor<1x{side + 2 - shrink}x{side + 2 - shrink}x{channels}xf32>",
            margin=0 if shrink else 1,
            kernel=f"tensor<3x3x{channels}x{filters}xf32>",
            vector=f"tensor<{filters}xf32>",
            result=result,
            shortcut=f"%scaled{n}" if shrink else f"%x{n}",
            weight=f"{pick.random():.6f}",
        )
        image, side, channels = result, side - shrink, filters
    yield f"  %y = tensor.cast %x{layers} : {image} to tensor<1x?x?x?xf32>\n"
    yield "  return %y : tensor<1x?x?x?xf32>\n}\n"


def weights(size: int) -> Iterator[str]:
    """Ten constants whose hexadecimal digits take `size` bytes in all."""
    pick, columns = random.Random(1), 500
    rows = size // (10 * columns * 8)
    matrix = f"tensor<{rows}x{columns}xf32>"
    for n in range(10):
        yield f'func.func @layer{n}() -> {matrix} {{\n  %0 = arith.constant dense<"0x'
        for _ in range(rows):
            yield pick.randbytes(4 * columns).hex().upper()
        yield f'"> : {matrix}\n  return %0 : {matrix}\n}}\n'


def save(path: Path, pieces: Iterator[str]) -> Path:
    """Never holds the whole text: a child's peak memory starts at that of its parent."""
    with path.open("w") as file:
        file.writelines(pieces)
    return path

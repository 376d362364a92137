"""The ops that make, pad, join, reshape and pack tensors."""

from collections.abc import Sequence
from typing import Any

from padopt.checking.proof import integers
from padopt.checking.proof.elements import POISON, integer
from padopt.checking.proof.execution import Execution, means
from padopt.checking.proof.integers import delinearized, if_else, inside, linearized
from padopt.checking.proof.tensors import Tensor
from padopt.checking.proof.terms import ZERO, Term, number, product, total
from padopt.interpreter.ops.attributes import attribute, groups, numbers, reassociation
from padopt.interpreter.traps import Unsupported
from padopt.ir import Operation


def _new_shape(run: Execution, op: Operation, dynamic: Sequence[Term]) -> tuple[Term, ...]:
    shape = run.mixed(op.result.shaped_type.shape, dynamic)
    run.require_sizes(shape)
    return tuple(shape)


@means("tensor.empty")
def empty(run: Execution, op: Operation, *sizes: Term) -> Tensor:
    return Tensor(_new_shape(run, op, sizes), POISON)


@means("bufferization.alloc_tensor")
def _allocate(run: Execution, op: Operation, *operands: Any) -> Tensor:
    sizes, copied = (operands[group] for group in groups(op)[:2])
    return Tensor(*copied[0]) if copied else empty(run, op, *sizes)


@means("tensor.splat")
def _splat(run: Execution, op: Operation, element: Term, *sizes: Term) -> Tensor:
    return Tensor(_new_shape(run, op, sizes), element)


@means("tensor.from_elements")
def _from_elements(run: Execution, op: Operation, *given: Term) -> Tensor:
    shape = _new_shape(run, op, [])

    def element(indices: list[Term]) -> Term:
        position, result = linearized(indices, shape), given[-1] if given else POISON
        for n in reversed(range(len(given) - 1)):
            result = if_else(integers.equal(position, n), given[n], result)
        return result

    return Tensor.of(shape, element)


@means("tensor.generate")
def _generate(run: Execution, op: Operation, *sizes: Term) -> Tensor:
    return run.generate(_new_shape(run, op, sizes), lambda at: _yielded(run, op, at))


def _yielded(run: Execution, op: Operation, indices: Sequence[Term]) -> Term:
    element: Term = run.region(op, 0, [integer(index) for index in indices])[0]
    return element


@means("tensor.dim")
def size_in_dim(run: Execution, op: Operation, source: Tensor, dim: Term) -> Term:
    position, size = run.index(dim), ZERO
    run.require(integers.in_range(position, number(source.rank)), "its dim exists")
    for n, candidate in enumerate(source.shape):
        size = if_else(integers.equal(position, n), candidate, size)
    return integer(size)


@means("tensor.rank")
def _rank(run: Execution, op: Operation, source: Tensor) -> Term:
    return integer(source.rank)


@means("tensor.cast")
def _cast(run: Execution, op: Operation, source: Tensor) -> Tensor:
    return Tensor(run.typed(source.shape, op.result.type), source.body)


def _place(run: Execution, tensor: Tensor, indices: Sequence[Term]) -> list[Term]:
    place = run.indices(indices)
    run.require(inside(place, tensor.shape), "its indices are in bounds")
    return place


@means("tensor.extract")
def _extract(run: Execution, op: Operation, source: Tensor, *indices: Term) -> Term:
    return source.at(_place(run, source, indices))


@means("tensor.insert")
def _insert(run: Execution, op: Operation, element: Term, dest: Tensor, *indices: Term) -> Tensor:
    place = _place(run, dest, indices)
    return Tensor.of(
        dest.shape, lambda at: if_else(integers.all_equal(at, place), element, dest.body)
    )


@means("tensor.pad")
def _pad(run: Execution, op: Operation, *operands: Any) -> Tensor:
    source: Tensor = operands[0]
    _, low_group, high_group = groups(op)
    lows = run.mixed("static_low", operands[low_group])
    highs = run.mixed("static_high", operands[high_group])
    run.require(
        integers.all_of(map(integers.not_negative, lows + highs)), "no pad amount is negative"
    )
    sizes = [total(parts) for parts in zip(lows, source.shape, highs, strict=True)]

    def element(indices: list[Term]) -> Term:
        inner = [index - low for index, low in zip(indices, lows, strict=True)]
        # Only the sides that are padded need a test, since the element lies in the result.
        tests = [
            integers.not_negative(x) for x, low in zip(inner, lows, strict=True) if low is not ZERO
        ]
        ends = zip(inner, source.shape, highs, strict=True)
        tests += [integers.less(x, size) for x, size, high in ends if high is not ZERO]
        is_source = integers.all_of(tests)
        with run.where(integers.negation(is_source)):
            return if_else(is_source, source.at(inner), _yielded(run, op, indices))

    return run.generate(run.typed(sizes, op.result.type), element)


@means("tensor.concat")
def _concat(run: Execution, op: Operation, *parts: Tensor) -> Tensor:
    dim, shape = attribute(op, "dim"), list(parts[0].shape)
    for part in parts:
        shape[dim] = part.shape[dim]
        run.require_shape(part.shape, shape)
    shape[dim] = total(part.shape[dim] for part in parts)

    def element(indices: list[Term]) -> Term:
        result, start = POISON, ZERO
        for n, part in enumerate(parts):
            inner = [index - start if d == dim else index for d, index in enumerate(indices)]
            is_reached = integers.at_most(start, indices[dim]) if n else integers.TRUE
            result, start = if_else(is_reached, part.at(inner), result), start + part.shape[dim]
        return result

    return Tensor.of(run.typed(shape, op.result.type), element)


@means("tensor.collapse_shape")
def _collapse(run: Execution, op: Operation, source: Tensor) -> Tensor:
    merged = [[source.shape[dim] for dim in dims] for dims in reassociation(op)]
    shape = [product(sizes) for sizes in merged]
    run.require_shape([product(source.shape)], [product(shape)])

    def element(indices: list[Term]) -> Term:
        digits = [x for n, sizes in enumerate(merged) for x in _digits(indices[n], sizes)]
        return source.at(digits if merged else [ZERO] * source.rank)

    return Tensor.of(run.typed(shape, op.result.type), element)


def _digits(position: Term, shape: Sequence[Term]) -> list[Term]:
    """The indices of an in-bounds row-major position. A dim of size 1 has the index 0."""
    wide = [n for n, size in enumerate(shape) if size is not number(1)]
    digits = dict(zip(wide, delinearized(position, [shape[n] for n in wide]), strict=True))
    return [digits.get(n, ZERO) for n in range(len(shape))]


def _position(indices: Sequence[Term], shape: Sequence[Term]) -> Term:
    """The row-major position of in-bounds indices."""
    pairs = zip(indices, shape, strict=True)
    return linearized([ZERO if size is number(1) else index for index, size in pairs], shape)


@means("tensor.expand_shape")
def _expand(run: Execution, op: Operation, source: Tensor, *dynamic: Term) -> Tensor:
    shape, split = run.mixed("static_output_shape", dynamic), reassociation(op)
    run.require_sizes(shape)
    run.require_shape(source.shape, [product(shape[dim] for dim in dims) for dims in split])
    if not split:
        run.require_shape([product(shape)], [number(1)])

    def element(at: list[Term]) -> Term:
        return source.at([_position([at[d] for d in x], [shape[d] for d in x]) for x in split])

    return Tensor.of(run.typed(shape, op.result.type), element)


@means("tensor.reshape")
def _reshape(run: Execution, op: Operation, source: Tensor, sizes: Tensor) -> Tensor:
    if sizes.shape[0].kind != "number":
        raise Unsupported("the rank of its result is not known")
    shape = run.indices([sizes.at([number(n)]) for n in range(sizes.shape[0].payload)])
    run.require_sizes(shape)
    run.require_shape([product(source.shape)], [product(shape)])
    return Tensor.of(
        run.typed(shape, op.result.type),
        lambda indices: source.at(_digits(_position(indices, shape), source.shape)),
    )


class _Packing:
    """Maps indices between a tensor and its packed form."""

    def __init__(
        self, run: Execution, op: Operation, dynamic: Sequence[Term], plain: Tensor, packed: Tensor
    ) -> None:
        tiles = run.mixed("static_inner_tiles", dynamic)
        run.require(integers.all_of(integers.less(0, x) for x in tiles), "its tiles are not empty")
        self.tiles = dict(zip(numbers(op, "inner_dims_pos"), tiles, strict=True))
        self.order = numbers(op, "outer_dims_perm") or range(plain.rank)
        counts = [integers.ceildiv(plain.shape[d], self.tiles.get(d, 1)) for d in self.order]
        run.require_shape(packed.shape, [*counts, *tiles])

    def plain_indices(self, packed: Sequence[Term]) -> list[Term]:
        indices = dict(zip(self.order, packed, strict=False))
        for (dim, tile), inner in zip(self.tiles.items(), packed[len(self.order) :], strict=True):
            indices[dim] = indices[dim] * tile + inner
        return [indices[dim] for dim in range(len(self.order))]

    def packed_indices(self, plain: Sequence[Term]) -> list[Term]:
        outer = [integers.floordiv(plain[dim], self.tiles.get(dim, 1)) for dim in self.order]
        return outer + [integers.mod(plain[dim], tile) for dim, tile in self.tiles.items()]


@means("linalg.pack")
def _pack(run: Execution, op: Operation, *operands: Any) -> Tensor:
    source, dest = operands[:2]
    padding, dynamic = (operands[group] for group in groups(op)[-2:])
    packing = _Packing(run, op, dynamic, source, dest)
    if not padding:
        rests = [integers.mod(source.shape[dim], tile) for dim, tile in packing.tiles.items()]
        run.require(integers.all_of(map(integers.is_zero, rests)), "it needs no padding value")

    def element(indices: list[Term]) -> Term:
        plain = packing.plain_indices(indices)
        is_source = integers.all_of(integers.less(plain[d], source.shape[d]) for d in packing.tiles)
        found: Term = source.at(plain)
        return if_else(is_source, found, padding[0]) if padding else found

    return Tensor.of(dest.shape, element)


@means("linalg.unpack")
def _unpack(run: Execution, op: Operation, source: Tensor, dest: Tensor, *tiles: Term) -> Tensor:
    packing = _Packing(run, op, tiles, dest, source)
    return Tensor.of(dest.shape, lambda indices: source.at(packing.packed_indices(indices)))

"""What the padding of a tensor holds, and how ops carry that from operands to results.

A padded tensor has its real elements in its leading corner. The rest falls into borders, each named
by the dims along which its elements lie past the corner. For a matrix:

    real | {1}
    -----+-------
    {0}  | {0, 1}

A matmul's real results read only border {1} of its left operand, so each border is followed apart.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analysis
from padopt.analysis.effects import may_create_poison
from padopt.analysis.neutral import AbstractScalar, AddedIterations, PaddingValue
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import EmptyOp, PadOp
from padopt.ir import Extent, Quantity, TensorType, Value, constant_of, integer_of
from padopt.ir.algebra import Number

Border = frozenset[int]
Corner = tuple[Quantity | None, ...]
"""The real size of each dim, or None for a dim that is not padded."""

MAX_PADDED_DIMS = 6
"""With more padded dims or loops than this, nothing is known about the borders."""
MAX_PRODUCERS = 32
"""How many ops one question follows back in IR that is padded already."""

_ANYTHING = AbstractScalar()


def borders(dims: Collection[int]) -> Iterator[Border]:
    """Each non-empty set of the dims."""
    ordered = sorted(dims)
    return (frozenset(b) for n in range(len(ordered)) for b in combinations(ordered, n + 1))


def scalar_of(value: PaddingValue) -> AbstractScalar:
    """What is known about an element that was set to this padding value."""
    if isinstance(value, Value):
        constant = constant_of(value)
        return (
            scalar_of(constant)
            if isinstance(constant, Number)
            else AbstractScalar(None, value, False, True)
        )
    return AbstractScalar.of_constant(value)


def join(*scalars: AbstractScalar) -> AbstractScalar:
    """What is known about an element that is any one of these. It is never real data."""
    first = scalars[0]
    is_fixed = isinstance(first.identity, Number | Value) and all(map(first.is_same, scalars))
    return AbstractScalar(
        first.number if is_fixed else None,
        first.identity if is_fixed else None,
        is_defined=all(scalar.is_defined for scalar in scalars),
        is_finite=all(scalar.is_finite for scalar in scalars),
        is_zero=all(scalar.is_zero for scalar in scalars),
    )


class Contents(NamedTuple):
    """What each border of one tensor holds. The default is anything, poison included."""

    rest: AbstractScalar = _ANYTHING
    """What the borders hold that are not listed."""
    listed: Mapping[Border, AbstractScalar] = {}

    @classmethod
    def tabulate(
        cls, dims: Collection[int], held: Callable[[Border], AbstractScalar]
    ) -> "Contents":
        """The contents of a tensor that is padded along `dims`, given those of each border."""
        if len(dims) > MAX_PADDED_DIMS:
            return cls()
        return cls(_ANYTHING, {border: join(held(border)) for border in borders(dims)})

    def at(self, border: Iterable[int]) -> AbstractScalar:
        return self.listed.get(frozenset(border), self.rest)

    @property
    def everywhere(self) -> AbstractScalar:
        """What is known about the elements of all borders."""
        return join(*self.listed.values()) if self.listed else self.rest

    def renamed(self, dims: Mapping[int, int]) -> "Contents":
        """The same contents, in a tensor that has each padded dim at another position."""
        listed = {frozenset(dims[n] for n in border): held for border, held in self.listed.items()}
        return Contents(self.rest, listed)

    def joined(self, other: "Contents", dims: Collection[int]) -> "Contents":
        """The contents of a tensor that is either of two, both padded along `dims`."""
        return Contents.tabulate(dims, lambda border: join(self.at(border), other.at(border)))

    def overwritten(
        self, dims: Collection[int], along: Collection[int], value: AbstractScalar
    ) -> "Contents":
        """The contents once all that lies past the corner `along` some of `dims` is `value`."""
        return Contents.tabulate(dims, lambda b: self.at(b) if b.isdisjoint(along) else value)


class Demand(NamedTuple):
    """The elements that lie past the real size along only some of `dims` should be `value`."""

    dims: frozenset[int]
    value: PaddingValue
    is_exact: bool = False
    """A zero of the other sign will not do."""

    def contents(self, grown: Collection[int]) -> Contents:
        """All that is known of a tensor that meets the demand exactly, with these dims padded."""
        return Contents.tabulate(self.dims.intersection(grown), lambda _: scalar_of(self.value))

    def is_met(self, contents: Contents, grown: Collection[int]) -> bool:
        """Whether a tensor that is padded along the `grown` dims meets the demand."""
        wanted = scalar_of(self.value)
        return all(
            held.is_same(wanted) or (held.is_zero and wanted.is_zero and not self.is_exact)
            for held in map(contents.at, borders(self.dims.intersection(grown)))
        )


class PaddedIterations:
    """Runs a linalg op's body on what its operands' borders hold, for loops that have grown."""

    def __init__(
        self, op: LinalgOp, grown: Sequence[int], *, original_runs: bool, finite_math: bool
    ) -> None:
        self.op, self.grown, self._maps = op, grown, op.maps
        self.added = AddedIterations(
            op, grown, original_runs=original_runs, finite_math=finite_math
        )

    def _read(self, past: Border, operands: Sequence[Contents]) -> list[AbstractScalar]:
        """What an iteration that is past the end of these loops finds in each operand's padding."""
        scalars = []
        for map_, contents in zip(self._maps, operands, strict=True):
            dims = [n for n, index in enumerate(map_.results) if past & set(index.used_dims())]
            # A window that has moved past the end may cover real elements and padding.
            is_plain = all(map_.results[n].kind == "dim" for n in dims)
            scalars.append(contents.at(dims) if is_plain else _ANYTHING)
        return scalars

    def accept(self, operands: Sequence[Contents], *, masked: bool = False) -> bool:
        """Whether every added iteration is harmless and, unless `masked`, keeps the results."""
        return len(self.grown) <= MAX_PADDED_DIMS and all(
            self.added.accept_iteration(past, self._read(past, operands), masked=masked)
            for past in borders(self.grown)
        )

    def result(self, index: int, operands: Sequence[Contents]) -> Contents:
        """The contents of a result. A mask that selects the accumulator keeps them true."""
        position = len(self.op.inputs) + index
        loops = self._maps[position].dim_positions()
        if len(self.grown) > MAX_PADDED_DIMS:
            return Contents()

        def held(border: Border) -> AbstractScalar:
            past = frozenset(
                loop for n, loop in enumerate(loops) if n in border and loop is not None
            )
            if self._maps[position].is_permutation:
                return self._yielded(index, past, operands)
            if len(self.op.outputs) > 1:
                return _ANYTHING
            return self._accumulated(past, operands, operands[position].at(border))

        return Contents.tabulate([n for n, loop in enumerate(loops) if loop in self.grown], held)

    def _yielded(self, index: int, past: Border, operands: Sequence[Contents]) -> AbstractScalar:
        yielded = self.added.run(past, self._read(past, operands))
        return yielded[index] if yielded else _ANYTHING

    def _accumulated(
        self, past: Border, operands: Sequence[Contents], start: AbstractScalar
    ) -> AbstractScalar:
        """What an accumulator in the padding holds after any number of steps: a fixed point."""
        kept = self._maps[-1].dim_positions()
        steps = [past, *(past | b for b in borders([n for n in self.grown if n not in kept]))]
        while True:
            held = [start]
            for step in steps:
                padding = [*self._read(step, operands)[:-1], start]
                held += self.added.run(step, padding, rereads_outputs=True) or [_ANYTHING]
            if (joined := join(*held)) == start:
                return start
            start = joined


class PaddingContents(Analysis):
    """Finds the contents of tensors in IR that is padded already, from their producers."""

    def __init__(self) -> None:
        self._bounds = Bounds()
        self._found: dict[tuple[Value, Corner], Contents] = {}

    def outside(self, whole: Value, corner: Value) -> Contents:
        """What `whole` holds outside its leading slice `corner`."""
        sizes = [Extent(corner, n) for n in range(corner.tensor_type.rank)]
        is_whole = [self._bounds.proves(Extent(whole, size.dim), "==", size) for size in sizes]
        real = tuple(None if is_whole[size.dim] else size for size in sizes)
        if _is_free_of_poison(whole):
            return self._of(whole, real, MAX_PRODUCERS)
        return self._traced(whole, real, 0) if isinstance(whole.op, PadOp) else Contents()

    def _of(self, tensor: Value, corner: Corner, depth: int) -> Contents:
        """The contents of a tensor into whose padding no poison can have come."""
        dims = [n for n, size in enumerate(corner) if size is not None]
        if dims and (tensor, corner) not in self._found:
            traced = self._traced(tensor, corner, depth)

            def held(border: Border) -> AbstractScalar:
                scalar = traced.at(border)
                # The body took its other operands for real data, but they may be padding too.
                is_known = scalar.identity is not None or scalar.is_zero
                return scalar if is_known else AbstractScalar(is_defined=True)

            self._found[tensor, corner] = Contents.tabulate(dims, held)
        return self._found.get((tensor, corner), Contents())

    def _traced(self, tensor: Value, corner: Corner, depth: int) -> Contents:
        op, dims = tensor.op, [n for n, size in enumerate(corner) if size is not None]
        if isinstance(op, PadOp):
            past_source = [
                n
                for n, (low, size) in enumerate(zip(op.mixed_low, corner, strict=True))
                if size is not None and integer_of(low) == 0
                if self._bounds.proves(Extent(op.source, n), "<=", size)
            ]
            return Contents().overwritten(dims, past_source, scalar_of(op.padding_value))
        if not isinstance(op, LinalgOp) or not depth:
            return Contents()
        own = op.maps[len(op.inputs) + tensor.index].dim_positions()
        sizes = {loop: corner[n] for n, loop in enumerate(own) if n in dims and loop is not None}
        if len(sizes) < len(dims):
            return Contents()
        operands = []
        for n, (operand, map_) in enumerate(zip(op.operands, op.maps, strict=True)):
            real = tuple(None if loop is None else sizes.get(loop) for loop in map_.dim_positions())
            is_read = op.argument_of(n).users or (n >= len(op.inputs) and not map_.is_permutation)
            operands.append(self._of(operand, real, depth - 1) if is_read else Contents())
        iterations = PaddedIterations(op, list(sizes), original_runs=False, finite_math=False)
        return iterations.result(tensor.index, operands)


def _is_free_of_poison(tensor: Value) -> bool:
    """Whether no producer can have left poison or an uninitialised element in the padding."""
    pending = [tensor]
    for _ in range(MAX_PRODUCERS):
        if not pending:
            return True
        value = pending.pop()
        op = value.op
        if op is None and not value.owner.is_function:
            return False  # A loop may carry a `tensor.empty`.
        if isinstance(op, LinalgOp | PadOp):
            inside = op.region.block.ops[:-1]
            outside = [each.op for each in op.captured_values() if each.op]
            if any(map(may_create_poison, [*inside, *outside])):
                return False
            if isinstance(op, LinalgOp):
                pairs = zip(op.operands, op.region.block.arguments, strict=True)
                pending += [operand for operand, argument in pairs if argument.users]
                # Where an output may not be written, it keeps what it held.
                outputs = zip(op.outputs, op.maps[len(op.inputs) :], strict=True)
                pending += [output for output, map_ in outputs if not map_.is_permutation]
        elif op is not None:
            if isinstance(op, EmptyOp) or may_create_poison(op):
                return False
            pending += [each for each in op.operands if isinstance(each.type, TensorType)]
    return False

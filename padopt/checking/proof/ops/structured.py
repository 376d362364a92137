"""The ops of linalg that have indexing maps and a body, and softmax."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from padopt.affine import AffineMap
from padopt.checking.proof import integers, laws
from padopt.checking.proof.buffers import Buffer
from padopt.checking.proof.elements import carried, floating, integer
from padopt.checking.proof.execution import Execution, means, require_modelled
from padopt.checking.proof.operators import Operator
from padopt.checking.proof.ops.scalars import evaluate_map
from padopt.checking.proof.summaries import Loop
from padopt.checking.proof.tensors import Carried, Tensor, axes, fold, substitute
from padopt.checking.proof.terms import ONE, ZERO, Term, variable
from padopt.interpreter.ops.attributes import attribute
from padopt.interpreter.traps import Unsupported
from padopt.ir import MemRefType, Operation


def _extents(run: Execution, maps: Sequence[AffineMap], operands: Sequence[Tensor]) -> list[Term]:
    """The number of iterations of each loop. All dims that a loop alone indexes must agree."""
    sizes: list[list[Term]] = [[] for _ in range(maps[0].num_dims)]
    for map_, operand in zip(maps, operands, strict=True):
        for result, size in zip(map_.results, operand.shape, strict=True):
            if result.kind == "dim":
                sizes[result.value].append(size)
    if not all(sizes):
        raise Unsupported("no operand gives the size of one of its loops")
    extents = [min(found, key=lambda size: size.kind != "number") for found in sizes]
    for extent, found in zip(extents, sizes, strict=True):
        run.require_shape(found, [extent] * len(found))
    return extents


def _kept_loops(map_: AffineMap) -> frozenset[int]:
    """The loops that index an output. Iterations that differ in the others share an element."""
    loops = [result.value for result in map_.results if result.kind == "dim"]
    constants = sum(result.kind == "constant" for result in map_.results)
    if len(set(loops)) + constants != len(map_.results):
        raise Unsupported("the indexing map of an output is no projected permutation")
    return frozenset(loops)


@means("linalg.*", on_buffers=True)
def _structured(run: Execution, op: Any, *given: Any) -> list[Tensor]:
    buffers = [x for x in given if isinstance(x, Buffer)]
    if len({buffer.storage for buffer in buffers}) < len(buffers):
        raise Unsupported("two of its operands may overlap")
    if buffers and any(isinstance(value.type, MemRefType) for value in op.captured_values()):
        raise Unsupported("its body may read what it writes")
    contents = [x.read() if isinstance(x, Buffer) else x for x in given]
    results = _on_tensors(
        run, op, [x if isinstance(x, Tensor) else Tensor((), x) for x in contents]
    )
    outputs = list(zip(given[len(op.inputs) :], results, strict=True))
    for output, result in outputs:
        if isinstance(output, Buffer):
            output.write(result, run.place)
    return [result for output, result in outputs if not isinstance(output, Buffer)]


def _on_tensors(run: Execution, op: Any, operands: Sequence[Tensor]) -> list[Tensor]:
    maps, first, block = op.maps, len(op.inputs), op.regions[0].block
    if any(map_.num_symbols for map_ in maps):
        raise Unsupported("one of its indexing maps has symbols")
    for argument in block.arguments:
        require_modelled(argument.type)
    extents = _extents(run, maps, operands)
    kept, *others = {_kept_loops(map_) for map_ in maps[first:]} or [frozenset()]
    if others:
        raise Unsupported("its outputs are reduced along different loops")
    reduced = [loop for loop in range(len(extents)) if loop not in kept]

    with ExitStack() as nest:
        counters = [nest.enter_context(run.iteration(extent)) for extent in extents]
        places = [evaluate_map(run, map_, counters) for map_ in maps]
        for map_, place, operand in zip(maps, places, operands, strict=True):
            for result, index, size in zip(map_.results, place, operand.shape, strict=True):
                if result.kind != "dim":
                    run.require(integers.in_range(index, size), "its indices are in bounds")
        arguments = [operand.at(place) for operand, place in zip(operands, places, strict=True)]
        starts = arguments[first:]
        states = [run.new_state(n) for n in range(len(starts))]
        if reduced:
            arguments[first:] = map(carried, states)
        run.frame[block] = counters
        values = run.region(op, 0, arguments)
    for loop in reversed(reduced):
        entry = starts if loop == reduced[0] else map(carried, states)
        parts = zip(states, entry, values, strict=True)
        results = Loop(run.solver, counters[loop], extents[loop], integers.TRUE).results(
            [Carried(state, Tensor((), start), update) for state, start, update in parts]
        )
        values = [result.body for result in results]
    outputs = zip(operands[first:], places[first:], values, strict=True)
    return [_written(output, place, value) for output, place, value in outputs]


def _written(output: Tensor, place: Sequence[Term], value: Term) -> Tensor:
    """The output with `value` at `place`, each index of which is a counter or a number."""
    dims = list(zip(place, axes(output.rank), output.shape, strict=True))
    element = substitute(value, {index: axis for index, axis, _ in dims if index.kind != "number"})
    fixed = [
        integers.equal(axis, index)
        for index, axis, size in dims
        if index.kind == "number" and (index, size) != (ZERO, ONE)
    ]
    return Tensor(output.shape, integers.if_else(integers.all_of(fixed), element, output.body))


@means("linalg.index")
def _index(run: Execution, op: Operation) -> Term:
    block = next(outer for outer in op.ancestors() if hasattr(outer, "maps")).regions[0].block
    return integer(run.frame[block][attribute(op, "dim")])


@means("linalg.softmax")
def _softmax(run: Execution, op: Operation, source: Tensor, dest: Tensor) -> Tensor:
    """Models each element as an uninterpreted function of its score and of a fold over its row."""
    run.require_shape(source.shape, dest.shape)
    dim, type_ = attribute(op, "dimension"), op.result.shaped_type.element
    if op.operands[0].shaped_type.element is not type_:
        raise Unsupported("its input and its output have different element types")
    take, share = (Operator(name, (type_, type_), type_) for name in (laws.SOFTMAX_ROW, "softmax"))
    counter, state = variable("score"), variable("row", kind="state")

    def element(indices: list[Term]) -> Term:
        score = source.at([counter if d == dim else index for d, index in enumerate(indices)])
        row = fold(source.shape[dim], floating(0.0), take(carried(state), score), counter, state)
        return share(source.body, row)

    return Tensor.of(dest.shape, element)

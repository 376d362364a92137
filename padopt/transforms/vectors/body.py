"""Unrolls a linalg op: runs its body once for each row, on vectors.

A value that is the same in all lanes stays a scalar, and so does an index that rises evenly from
lane to lane, until a vector op needs it. So an operand that the lanes share is loaded as a scalar,
and a look-up at such an index reads a row. Any other op that has no vector form runs on each lane.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from padopt.affine import AffineExpr, AffineMap
from padopt.dialects.linalg import IndexOp, LinalgOp
from padopt.dialects.tensor import ExtractOp
from padopt.ir import F32, F64, Formula, Operation, Size, TensorType, Value, element_of, op_class
from padopt.transforms.vectors.access import Access, has_vector_layout
from padopt.transforms.vectors.emitter import Emitter, Index, lanes_of, moved, row_type, rows_of
from padopt.transforms.vectors.planning import (
    REDUCTION_KINDS,
    WIDEST_STRIDE,
    accumulator_of,
    has_vector_form,
    lane_stride,
    reduction_combiner,
    small_exponent,
)
from padopt.transforms.vectors.strips import Strip
from padopt.transforms.vectors.tiles import PendingWrite


class Ramp(NamedTuple):
    """An index that is `first + lane * step`."""

    first: Value
    step: int


Lanes = Value | Ramp
"""A value of the body in all lanes: a vector, a scalar that they share, or a ramp."""


def neutral_row(emitter: Emitter, combiner: str, like: Value, lanes: int | None) -> Value:
    """The row that a combiner leaves any other unchanged with, in the element type of `like`."""
    neutral, element = op_class(combiner).algebra.neutral, element_of(like.type)
    assert neutral is not None
    return emitter.splat(emitter.number(neutral.value_in(element), element), lanes)


def unroll(op: LinalgOp, strip: Strip, dests: Sequence[Value], access: Access) -> list[Value]:
    """Build a strip of each planned output, as a pending write to its slice among `dests`."""
    return _Unroller(op, strip, dests, access).run()


class _Unroller:
    def __init__(self, op: LinalgOp, strip: Strip, dests: Sequence[Value], access: Access) -> None:
        plan = strip.plan
        self._op, self._plan, self._offsets, self._access = op, plan, strip.offsets, access
        self._dests = dict(zip(plan.outputs, dests, strict=True))
        self._maps = op.maps
        self._output_maps = self._maps[op.input_count :]
        self._extents = op.iteration_domain()
        self._yielded = op.region.block.terminator.operands
        self._combiners = {n: reduction_combiner(op, plan, n) for n in plan.outputs}
        self._fused = self._find_multiply_adds()
        self._running: dict[tuple[int, Index], dict[int | None, Value]] = {}
        """The latest row of each output at each start. Partial results of a reduction along the
        lanes have one row for each width."""
        # The row that is being computed:
        self._point: Index = ()
        self._lanes: int | None = None
        self._values: dict[Value, Lanes] = {}

    def run(self) -> list[Value]:
        plan = self._plan
        for n, extents in enumerate(self._op.extents_by_loop()):
            for extent in () if n in self._offsets else extents:
                self._access.assume(extent, *plan.loops[n])
        for point, lanes in self._rows():
            self._point, self._lanes, self._values = point, lanes, {}
            for inner in plan.body:
                if inner not in self._fused.values():
                    self._values.update(zip(inner.results, self._run(inner), strict=True))
            updates = [(n, self._updated(n)) for n in plan.outputs]
            for n, row in updates:
                self._running.setdefault((n, self._start(n)), {})[self._lanes] = row
        return [self._result(n) for n in plan.outputs]

    def _rows(self) -> Iterator[tuple[Index, int | None]]:
        """The iterations, with the reduction loops outermost, as in a matmul's register tile.

        The loops that index every output may go anywhere. The others keep their order, unless it
        does not matter: then those of a window come last, so that an element of the image is done
        with soon after it is loaded, and frees its register.
        """
        plan = self._plan
        maps = [self._output_maps[n] for n in plan.outputs]
        windows = [at.used_dims() for m in self._maps for at in m.results if at.kind != "dim"]
        if None in self._combiners.values():
            windows = []

        def depth(loop: int) -> tuple[bool, bool, bool]:
            is_free = all(loop in map_.used_dims() for map_ in maps)
            return is_free, loop == plan.lane_loop, not is_free and any(loop in w for w in windows)

        order = sorted(range(len(plan.loops)), key=depth)
        places = [order.index(loop) for loop in range(len(order))]
        lane_place = None if plan.lane_loop is None else places[plan.lane_loop]
        for start, lanes in rows_of([plan.shape[loop] for loop in order], lane_place):
            yield tuple(start[place] for place in places), lanes

    def _find_multiply_adds(self) -> dict[Operation, Operation]:
        """Each add of a product to the running sum of a reduction, with that product."""
        found = {}
        for n, combiner in self._combiners.items():
            accumulator = accumulator_of(self._op, n)
            is_reduction = len(self._output_maps[n].used_dims()) < len(self._plan.loops)
            if combiner != "arith.addf" or not is_reduction or self._plan.lane_loop is None:
                continue
            for add in accumulator.users:
                if add.name == "arith.addf" and accumulator.type in (F32, F64):
                    term = add.operands[add.operands[0] is accumulator]
                    is_product = term.op in self._plan.body and term.owner.name == "arith.mulf"
                    if is_product and term.use_count == 1:
                        found[add] = term.owner
        return found

    # Outputs

    def _start(self, output: int) -> Index:
        return self._output_maps[output].evaluate(self._point)

    def _lane_dim(self, output: int) -> int | None:
        loop, loops = self._plan.lane_loop, self._output_maps[output].dim_positions()
        return loops.index(loop) if loop is not None and loop in loops else None

    def _accumulator(self, output: int) -> Value:
        start, dest = self._start(output), self._dests[output]
        if row := self._running.get((output, start), {}).get(self._lanes):
            return row
        dim = self._lane_dim(output)
        if dim is None and self._lanes is not None:
            return neutral_row(self._access, self._combiners[output] or "", dest, self._lanes)
        return self._access.read(dest, start, dim, self._lanes)

    def _updated(self, output: int) -> Value:
        """An output's row after this iteration, which a masked reduction loop leaves as it was."""
        access, used = self._access, self._output_maps[output].used_dims()
        row = self._vector(self._get(self._yielded[output]))
        for n, (loop, at) in enumerate(zip(self._plan.loops, self._point, strict=True)):
            lanes = self._lanes if n == self._plan.lane_loop else None
            if n in used or at + (lanes or 1) <= loop.least:
                continue
            size = access.size(self._extents[n])
            if lanes is None:
                is_real = access.is_less(at, size)
            else:
                is_real = access.first_lanes(access.compute(Formula.of(size) - at), lanes)
            row = access.select(is_real, row, self._accumulator(output))
        return row

    def _result(self, output: int) -> Value:
        dest, dim = self._dests[output], self._lane_dim(output)
        loops = self._output_maps[output].dim_positions()
        shape = tuple(1 if loop is None else self._plan.shape[loop] for loop in loops)
        rows = []
        for start, lanes in rows_of(shape, dim):
            running = self._running[output, start]
            rows.append(running.get(lanes) or self._reduced(output, start, [*running.values()]))
        return PendingWrite.build(self._access.builder, dest, rows, shape, dim)

    def _reduced(self, output: int, start: Index, partials: Sequence[Value]) -> Value:
        combiner = self._combiners[output] or ""
        total = self._access.read(self._dests[output], start)
        for partial in partials:
            total = self._access.value(
                "vector.reduction",
                kind=REDUCTION_KINDS[combiner],
                vector=partial,
                acc=total,
                fastmath="reassoc" if combiner == "arith.addf" else "none",
            )
        return total

    # Inputs

    def _get(self, value: Value) -> Lanes:
        if value not in self._values:
            if value.op is not None or value.block is not self._op.region.block:
                return value
            output = value.index - self._op.input_count
            self._values[value] = (
                self._input(self._op.operands[value.index], self._maps[value.index])
                if output < 0
                else self._accumulator(output)
            )
        return self._values[value]

    def _place(self, map_: AffineMap, point: Index) -> Sequence[Size]:
        """The indices of an input at a point of the strip."""
        if not self._offsets:
            return map_.evaluate(point)
        access, loops = self._access, [self._iteration(n, at) for n, at in enumerate(point)]

        def index(expr: AffineExpr) -> Size:
            key = expr, *(loops[n] for n in sorted(expr.used_dims()))
            at: Size = access.once(
                key, lambda: access.builder.apply(map_.with_results([expr]), loops)
            )
            return at

        return [index(expr) for expr in map_.results]

    def _iteration(self, loop: int, at: int) -> Size:
        """The index in a loop of the op, given that in the strip."""
        offset = self._offsets.get(loop)
        return at if offset is None else self._access.compute(Formula.of(offset) + at)

    def _input(self, operand: Value, map_: AffineMap) -> Value:
        access, loop, lanes = self._access, self._plan.lane_loop, self._lanes
        if not isinstance(operand.type, TensorType):
            return operand
        start = self._place(map_, self._point)
        if loop is None or lanes is None or loop not in map_.used_dims():
            return access.read(operand, start)
        dim, stride = lane_stride(map_, loop) or (0, 0)
        if stride == 1 or (1 < stride <= WIDEST_STRIDE and dim == len(start) - 1):
            wide = access.read(operand, start, dim, (lanes - 1) * stride + 1)
            return access.shuffle(wide, wide, range(0, lanes * stride, stride))
        places = (self._place(map_, moved(self._point, loop, lane)) for lane in range(lanes))
        return access.gathered([access.read(operand, place) for place in places])

    # The ops of the body

    def _vector(self, value: Lanes) -> Value:
        access, lanes = self._access, self._lanes
        if isinstance(value, Ramp) and lanes is not None:
            first = access.splat(value.first, lanes)
            return access.value("arith.addi", lhs=first, rhs=access.steps(lanes, value.step))
        return access.splat(_first(value), lanes)

    def _run(self, inner: Operation) -> Sequence[Lanes]:
        access, lanes = self._access, self._lanes
        if isinstance(inner, IndexOp):
            index = access.index(self._iteration(inner.dim, self._point[inner.dim]))
            return [Ramp(index, 1) if inner.dim == self._plan.lane_loop else index]
        if product := self._fused.get(inner):
            total = inner.operands[inner.operands[0] is product.result]
            lhs, rhs, acc = (self._vector(self._get(v)) for v in (*product.operands, total))
            return [access.value("vector.fma", lhs=lhs, rhs=rhs, acc=acc)]
        operands = [self._get(value) for value in inner.operands]
        steps = [_step_of(operand) for operand in operands]
        if lanes is None or all(step == 0 for step in steps):
            return self._copy(inner, [_first(operand) for operand in operands])
        if step := _step_through(inner, steps):
            return [Ramp(self._copy(inner, [_first(operand) for operand in operands])[0], step)]
        if exponent := small_exponent(inner):
            power = base = self._vector(operands[0])
            for _ in range(exponent - 1):
                power = access.value("arith.mulf", lhs=power, rhs=base)
            return [power]
        if has_vector_form(inner):
            return self._copy(inner, [self._vector(operand) for operand in operands], lanes)
        is_row = set(steps) == {0, 1} and steps.count(1) == 1
        if isinstance(inner, ExtractOp) and is_row and has_vector_layout(inner.tensor):
            return [self._look_up_row(operands, steps.index(1) - 1)]
        rows = [_first(o) if _step_of(o) == 0 else self._vector(o) for o in operands]
        by_lane = [self._copy(inner, [access.lane(r, n) for r in rows]) for n in range(lanes)]
        return [access.gathered(scalars) for scalars in zip(*by_lane, strict=True)]

    def _look_up_row(self, operands: Sequence[Lanes], dim: int) -> Value:
        """A `tensor.extract` in every lane. It is in bounds, since no lane is masked."""
        table, *indices = map(_first, operands)
        return self._access.value(
            "vector.transfer_read",
            base=table,
            indices=tuple(indices),
            padding=self._access.number(0, table.tensor_type.element),
            vector=row_type(table.tensor_type.element, self._lanes),
            permutation_map=AffineMap.projection(len(indices), [dim]),
            in_bounds=(True,),
        )

    def _copy(
        self, inner: Operation, operands: Sequence[Value], lanes: int | None = None
    ) -> Sequence[Value]:
        """The op on other operands; on vectors, if `lanes` is given."""

        def build() -> Sequence[Value]:
            types = [row_type(type_, lanes) for type_ in inner.result_types]
            op = type(inner)(operands, types, dict(inner.attributes), location=inner.location)
            return self._access.builder.insert(op).results

        results: Sequence[Value] = self._access.once((inner, *operands), build)
        return results


def _first(value: Lanes) -> Value:
    return value.first if isinstance(value, Ramp) else value


def _step_of(value: Lanes) -> int | None:
    """How much the value grows from lane to lane; None for a vector."""
    if isinstance(value, Ramp):
        return value.step
    return None if lanes_of(value) else 0


def _step_through(inner: Operation, steps: Sequence[int | None]) -> int | None:
    """The step of an index that is linear in operands with these steps."""
    known = [step for step in steps if step is not None]
    if len(known) < len(steps):
        return None
    if inner.name == "arith.addi":
        return sum(known)
    if inner.name != "affine.apply":
        return None
    map_: AffineMap = inner.map  # type: ignore[attr-defined]
    if map_.results[0].linear_form() is None:
        return None
    at_zero = map_.evaluate([0] * map_.num_dims, [0] * map_.num_symbols)[0]
    return map_.evaluate(known[: map_.num_dims], known[map_.num_dims :])[0] - at_zero

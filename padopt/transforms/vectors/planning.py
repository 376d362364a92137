"""Decides whether an op can be vectorized, and which of its loops runs along the lanes.

An op is legal if it works on tensors of plain numbers, constants bound its loops, it writes every
element of its outputs, and its body is a list of ops with no effect other than an assertion.

A loop whose size varies is run to its bound, and the added iterations are masked. They still
compute, so then no op of the body may trap.

A loop may run along the lanes if every output is indexed by it; the order in which each element is
updated then stays. It may also if no output is, and each is a reduction that may be reordered.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import NamedTuple

from padopt.affine import AffineMap, constant
from padopt.analysis.backward_slice import post_order
from padopt.analysis.bounds import Bounds
from padopt.analysis.effects import is_effect_free
from padopt.analysis.neutral.reductions import combiner_of
from padopt.dialects.common.elementwise import ElementwiseOp
from padopt.dialects.linalg import IndexOp, LinalgOp
from padopt.dialects.tensor import ExtractOp, ExtractSliceOp, InsertSliceOp, PadOp
from padopt.ir import (
    Extent,
    FloatType,
    Formula,
    Operation,
    Quantity,
    TensorType,
    Type,
    Value,
    VectorType,
    constraints,
    integer_of,
)
from padopt.rewrite.declined import Declined
from padopt.transforms.utils import pads
from padopt.transforms.utils.iteration_space import find_obstacle
from padopt.transforms.vectors.access import has_vector_layout
from padopt.transforms.vectors.emitter import MOST_LANES, pieces_of
from padopt.transforms.vectors.tiles import VIEWS

Vectorizable = LinalgOp | PadOp | InsertSliceOp

MAX_ELEMENTS = 8192
"""The default limit on the iterations of an op, all of which are unrolled."""
MOST_SCALAR_ITERATIONS = 64
"""An op that has no loop for the lanes is unrolled into scalar code up to this size."""
MOST_ROWS = 32
"""An op that writes more rows than this runs as a loop over strips."""
STRIP_ROWS = 8
WIDEST_STRIDE = 4
"""Up to this stride, a row is read with its gaps, and then shuffled."""

REDUCTION_KINDS = {
    "arith.addf": "add",
    "arith.addi": "add",
    "arith.muli": "mul",
    "arith.andi": "and",
    "arith.ori": "or",
    "arith.xori": "xor",
    **{f"arith.{kind}": kind for kind in ("minui", "minsi", "maxui", "maxsi")},
    **{f"arith.{kind}": kind for kind in ("minnumf", "maxnumf", "minimumf", "maximumf")},
}
"""The combiners whose terms may be reordered, with their names in `vector.reduction`. A product of
floats is none: it would round differently, which only a sum may."""


class Loop(NamedTuple):
    """The range of a loop's size."""

    least: int
    most: int

    @property
    def is_masked(self) -> bool:
        return self.least < self.most


class Plan(NamedTuple):
    op: Vectorizable
    loops: tuple[Loop, ...]
    lane_loop: int | None
    outputs: tuple[int, ...] = ()
    """The outputs to compute. The others are unused, as the index of an argmax often is."""
    body: tuple[Operation, ...] = ()
    """The ops of the body that those outputs need, and the assertions."""
    steps: tuple[tuple[int, int], ...] = ()
    """The loops that are cut into strips, outermost first, each with its step."""

    @property
    def output_loops(self) -> list[Sequence[int | None]]:
        """For each output, the loop that runs along each of its dims."""
        op = self.op
        if not isinstance(op, LinalgOp):
            return [range(len(self.loops))]
        return [op.maps[op.input_count + n].dim_positions() for n in self.outputs]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(loop.most for loop in self.loops)

    @property
    def remark(self) -> str:
        shape = "x".join(map(str, self.shape)) or "1"
        lanes = "no dim" if self.lane_loop is None else f"dim {self.lane_loop}"
        masked = [str(n) for n, loop in enumerate(self.loops) if loop.is_masked]
        masks = f", and masks on dim {' and '.join(masked)}" if masked else ""
        masks += ", in a loop over strips" if self.steps else ""
        return f"vectorized {self.op.name} as {shape}, with {lanes} along the lanes{masks}"


def plan(
    op: Operation,
    bounds: Bounds,
    max_elements: int = MAX_ELEMENTS,
    limits: Sequence[int] = (),
) -> Plan | Declined:
    """`limits` are the user's upper bounds on the loops, which are believed without proof."""
    if not isinstance(op, Vectorizable):
        message = f"not vectorized: {op.name} is neither a structured op nor a pad"
        hint = "decompose a softmax first, and run --lower-pack on a pack or an unpack"
        return Declined("unsupported-op", message, hint=hint)
    if refusal := _check(op):
        return refusal
    sizes = sizes_of(op)
    if limits and (refusal := _check_limits(sizes, limits, bounds)):
        return refusal
    loops = []
    for n, equal in enumerate(sizes):
        if (loop := _range_of(equal, bounds, limits[n] if limits else None)) is None:
            message = f"not vectorized: no constant bounds the size of dim {n}"
            return Declined("no-static-bound", message, hint="tile the op first")
        loops.append(loop)
    if (count := prod(loop.most for loop in loops)) > max_elements:
        message = (
            f"not vectorized: its loops span {count} elements, over the limit of {max_elements}"
        )
        return Declined("too-large", message, hint="tile the op first, or raise max-elements")
    if not isinstance(op, LinalgOp):
        long_dims = [n for n, loop in enumerate(loops) if loop.most > 1]
        return _with_steps(Plan(op, tuple(loops), long_dims[-1] if long_dims else None))
    found = _plan_body(op, tuple(loops))
    return found if isinstance(found, Declined) else _with_steps(found)


def _with_steps(plan: Plan) -> Plan:
    """The plan, with strips of a few rows if it writes too many."""
    shape, outputs, steps = list(plan.shape), plan.output_loops, []
    is_by_element = not all(has_vector_layout(plan.op.results[n]) for n in plan.outputs or [0])

    def writes_along(loop: int) -> int:
        is_row = loop == plan.lane_loop and not is_by_element
        return len(pieces_of(shape[loop])) if is_row else shape[loop]

    def writes() -> int:
        return max(prod(writes_along(n) for n in loops if n is not None) for loops in outputs)

    if not outputs or 0 in shape or writes() <= MOST_ROWS:
        return plan
    free = [n for n in outputs[0] if n is not None and all(n in loops for loops in outputs)]
    for n in sorted(free, key=lambda n: n == plan.lane_loop):
        if writes() <= STRIP_ROWS:
            break
        size = shape[n]
        shape[n] = 1
        step = max(STRIP_ROWS // writes(), 1)
        if n == plan.lane_loop:
            step *= 1 if is_by_element else MOST_LANES
        elif plan.loops[n].is_masked:
            step = 1  # The loop then needs no mask.
        shape[n] = min(step, size)
        if step < size:
            steps.append((n, step))
    return plan._replace(steps=tuple(steps))


def sizes_of(op: Vectorizable) -> Sequence[Sequence[Quantity]]:
    """For each loop, the quantities that equal its size, the static ones first."""
    if isinstance(op, LinalgOp):
        return op.extents_by_loop()
    sizes = op.iteration_domain() if isinstance(op, PadOp) else op.kept_sizes
    return [[size] for size in sizes]


def pads_read_by(ops: Iterable[Operation]) -> list[PadOp]:
    producers = (value.op for op in ops for value in op.operands)
    return list(dict.fromkeys(each for each in producers if isinstance(each, PadOp)))


def is_copy(op: Operation, plans: Mapping[Operation, Plan]) -> bool:
    """Whether the op inserts a slice of another tensor, which is not at hand in vectors.

    LLVM would make that a call of a routine that copies element by element.
    """
    if not isinstance(op, InsertSliceOp) or any(v.tensor_type.encoding for v in op.operands[:2]):
        return False
    producer, is_slice = op.source.op, False
    while isinstance(producer, VIEWS):
        is_slice |= isinstance(producer, ExtractSliceOp)
        producer = producer.operands[0].op
    made_by = plans.get(producer) if producer else None
    return is_slice and (made_by is None or bool(made_by.steps))


def _range_of(equal: Sequence[Quantity], bounds: Bounds, limit: int | None) -> Loop | None:
    """The range of a size, given the quantities that equal it."""
    if (static := Formula.of(equal[0]).constant) is not None:
        return Loop(static, static)
    uppers = [upper for upper in (*map(bounds.upper, equal), limit) if upper is not None]
    if not uppers:
        return None
    most = max(min(uppers), 0)
    return Loop(min(max(0, *(bounds.lower(size) or 0 for size in equal)), most), most)


def _check_limits(
    sizes: Sequence[Sequence[Quantity]], limits: Sequence[int], bounds: Bounds
) -> Declined | None:
    if len(limits) != len(sizes):
        message = f"not vectorized: it has {len(sizes)} loops, but {len(limits)} sizes are given"
        return Declined("bad-vector-size", message)
    for n, (equal, limit) in enumerate(zip(sizes, limits, strict=True)):
        if limit < (least := max(1, *(bounds.lower(size) or 0 for size in equal))):
            message = (
                f"not vectorized: dim {n} needs a vector size of at least {least}, not {limit}"
            )
            return Declined("bad-vector-size", message, hint="tile the op first")
    return None


def _is_number(type_: Type) -> bool:
    return isinstance(type_, FloatType) or constraints.SIGNLESS_OR_INDEX.accepts(type_)


def _check_numbers(values: Sequence[Value]) -> Declined | None:
    for value in values:
        type_ = value.type.element if isinstance(value.type, TensorType) else value.type
        if not _is_number(type_):
            message = f"not vectorized: {value} holds {type_}, not a float or a signless integer"
            return Declined("unsupported-element", message, value)
    return None


def _check(op: Vectorizable) -> Declined | None:
    if isinstance(op, InsertSliceOp):
        return _check_numbers([op.source])
    return _check_pad(op) if isinstance(op, PadOp) else _check_linalg(op)


def _check_pad(op: PadOp) -> Declined | None:
    if op.padding_value is None:
        message = "not vectorized: the padding value is computed for each position"
        return Declined("varying-padding", message, op.yielded, hint="run --decompose-pad first")
    return (
        pads.negative_amount(op)
        or pads.mixed_elements(op.source, op.result)
        or pads.effect_in_region(op)
        or pads.has_encoding(op)
        or _check_numbers([op.result])
    )


def _check_linalg(op: LinalgOp) -> Declined | None:
    if not op.on_tensors:
        message = "not vectorized: it works on memrefs, which may overlap"
        return Declined("on-buffers", message, hint="vectorize before bufferizing")
    if refusal := find_obstacle(op, "vectorized") or _check_numbers(op.operands):
        return refusal
    for output, map_ in zip(op.outputs, op.maps[op.input_count :], strict=True):
        dims = zip(map_.results, output.tensor_type.shape, strict=True)
        moving = [index for index, size in dims if (index, size) != (constant(0), 1)]
        if not map_.with_results(moving).is_projected_permutation:
            message = f"not vectorized: {output} is written at {map_}, not at distinct loops"
            return Declined("unsupported-map", message, output)
    for inner in op.region.block.ops[:-1]:
        if inner.regions or not (is_effect_free(inner) or inner.name == "cf.assert"):
            reason = "has a region" if inner.regions else "may have an effect"
            message = f"not vectorized: the body holds {inner.name}, which {reason}"
            return Declined("unsupported-body", message, inner)
        odd = [type_ for type_ in inner.result_types if not _is_number(type_)]
        if odd := odd or [type_ for type_ in inner.operand_types if isinstance(type_, VectorType)]:
            message = f"not vectorized: the body works on a {odd[0]}, which fits no lane"
            return Declined("unsupported-body", message, inner)
    return None


def _plan_body(op: LinalgOp, loops: tuple[Loop, ...]) -> Plan | Declined:
    outputs, body = _needed(op)
    masked = next((n for n, loop in enumerate(loops) if loop.is_masked), None)
    if masked is not None and (culprit := next(filter(_may_trap, body), None)):
        return Declined(
            "may-trap",
            f"not vectorized: the size of dim {masked} varies,"
            f" and {culprit.name} could trap in a masked lane",
            culprit,
            hint="give the op static sizes, by --pad or by peeling its loop",
        )
    scalar = Plan(op, loops, None, outputs, body)
    choices = [scalar._replace(lane_loop=n) for n, loop in enumerate(loops) if loop.most > 1]
    if legal := [choice for choice in choices if _has_legal_lanes(op, choice)]:
        return min(reversed(legal), key=lambda choice: _cost(op, choice))
    if prod(scalar.shape) <= MOST_SCALAR_ITERATIONS:
        return scalar
    message = "not vectorized: it has no parallel loop, and its reduction may not be reordered"
    return Declined("not-reorderable", message, hint="keep several rows in a tile")


def accumulator_of(op: LinalgOp, output: int) -> Value:
    return op.argument_of(op.input_count + output)


def _needed(op: LinalgOp) -> tuple[tuple[int, ...], tuple[Operation, ...]]:
    """The outputs and the ops of the body that a used result or an assertion depends on."""
    block = op.region.block
    yielded = {accumulator_of(op, n): v for n, v in enumerate(block.terminator.operands)}
    used = [result.index for result in op.results if result.users] or range(len(op.results))
    assertions = [inner for inner in block.ops if not is_effect_free(inner)]

    def inputs_of(value: Value) -> Sequence[Value]:
        if value in yielded:
            return [yielded[value]]
        return value.op.operands if value.op and value.op.parent is block else ()

    roots = [accumulator_of(op, n) for n in used] + [v for a in assertions for v in a.operands]
    values = set(post_order(roots, inputs_of))
    outputs = tuple(n for n, accumulator in enumerate(yielded) if accumulator in values)
    body = (i for i in block.ops[:-1] if i in assertions or not values.isdisjoint(i.results))
    return outputs, tuple(body)


def _may_trap(op: Operation) -> bool:
    """Whether some operands make the op undefined, or fail it. Value bounds cannot answer this:
    what they know of `linalg.index` does not hold in a masked lane."""
    conditions = op.preconditions()
    if conditions is None or not is_effect_free(op):
        return True
    return any(each.constant is None or each.constant < 0 for each in conditions)


def reduction_combiner(op: LinalgOp, plan: Plan, output: int) -> str | None:
    """The combiner of an output whose terms may be reordered."""
    yielded = [op.region.block.terminator.operands[n] for n in plan.outputs]
    name = combiner_of(plan.body, accumulator_of(op, output), yielded, plan.outputs.index(output))
    return name if name in REDUCTION_KINDS else None


def _has_legal_lanes(op: LinalgOp, plan: Plan) -> bool:
    indexed = [plan.lane_loop in op.maps[op.input_count + n].used_dims() for n in plan.outputs]
    if all(indexed):
        return True
    combiners = [reduction_combiner(op, plan, n) for n in plan.outputs]
    if any(indexed) or None in combiners:
        return False
    # Each lane of a maximum starts at -inf or NaN, which `ninf` or `nnan` would turn into poison.
    is_sum = set(combiners) == {"arith.addf"}
    return is_sum or not any(inner.poison_flags() & {"nnan", "ninf"} for inner in plan.body)


def has_vector_form(op: Operation) -> bool:
    """Whether the op takes vectors. LLVM cannot lower a `math.fpowi` with a vector of exponents."""
    is_numeric = isinstance(op, ElementwiseOp) and op.name.startswith(("arith.", "math."))
    return is_numeric and op.name != "math.fpowi"


def small_exponent(op: Operation) -> int | None:
    """The exponent of a square or a cube, which LLVM would compute by multiplying too."""
    exponent = integer_of(op.operands[1]) if op.name == "math.fpowi" else None
    return exponent if exponent in (2, 3) else None


def lane_stride(map_: AffineMap, loop: int) -> tuple[int, int] | None:
    """The one dim of an operand that a loop moves along, and by how much, if that is regular."""
    moving = [(d, index) for d, index in enumerate(map_.results) if loop in index.used_dims()]
    form = moving[0][1].linear_form() if len(moving) == 1 else None
    return None if form is None else (moving[0][0], form.dims.get(loop, 0))


def _cost(op: LinalgOp, plan: Plan) -> float:
    """A rough count of the machine instructions, on registers of eight lanes."""
    assert plan.lane_loop is not None
    loop, shape = plan.lane_loop, plan.shape
    lanes = shape[loop]
    registers = -(-lanes // 8)

    def rows(map_: AffineMap) -> int:
        return prod(shape[n] for n in map_.used_dims() if n != loop)

    cost = 0.0
    for n, (operand, map_) in enumerate(zip(op.operands, op.maps, strict=True)):
        if loop not in map_.used_dims():
            # A scalar is loaded, or the lanes are reduced to one.
            cost += rows(map_) * (1 if n < op.input_count else 6)
            continue
        dim, stride = lane_stride(map_, loop) or (0, 0)
        inner = (Formula.of(Extent(operand, d)) for d in range(dim + 1, len(map_.results)))
        is_dense = 1 <= stride <= WIDEST_STRIDE and all(size.constant == 1 for size in inner)
        # The unit dims of a tile are likely not those of the tensor that it is a slice of.
        doubt = 1 if dim == len(map_.results) - 1 else 2
        cost += rows(map_) * (registers * stride * doubt if is_dense else 2 * lanes)
    per_row = sum(
        registers
        if has_vector_form(inner) or small_exponent(inner) or isinstance(inner, IndexOp)
        else _gather_cost(inner, loop, lanes)
        for inner in plan.body
    )
    return cost + per_row * prod(shape) / lanes


def _gather_cost(inner: Operation, loop: int, lanes: int) -> int:
    """A look-up in the body reads a row if its last index counts the lanes."""
    last = inner.operands[-1].op if isinstance(inner, ExtractOp) else None
    counters = [last, *(value.op for value in last.operands)] if last else []
    return 1 if any(isinstance(op, IndexOp) and op.dim == loop for op in counters) else lanes

"""Recognises sums of products in scalar code: in the body of a linalg op, or in plain loops."""

from collections.abc import Sequence

from padopt.analysis.backward_slice import backward_slice, post_order
from padopt.analysis.used_values import used_values
from padopt.dialects.linalg import LinalgOp
from padopt.ir import I1, AnyLoop, MemRefType, Operation, TensorType, Value, element_of

_CONVERSIONS = ("arith.truncf", "arith.trunci", "arith.sitofp", "arith.uitofp", "complex.conj")
_VECTOR_SUMS = ("vector.reduction", "vector.multi_reduction")


def accumulated_factors(op: LinalgOp) -> list[Value]:
    """The factors of the one term that the body adds to its last output, or subtracts from it.

    For `acc + alpha * (a * b)` these are alpha, a and b. The list is empty for any other body.
    """
    body = op.region.block
    accumulator, total = body.arguments[-1], body.terminator.operands[-1]
    while (unmasked := _without_mask(total, accumulator)) is not None:
        total = unmasked
    if total.op is None or not _adds(total.op):
        return []
    position = total.op.algebra.accumulates[1] if total.op.algebra.accumulates else None
    terms = list(total.op.operands)
    if accumulator not in terms or (position is not None and terms[position] is not accumulator):
        return []
    terms.remove(accumulator)
    return _factors(terms, op)


def operands_behind(scalar: Value, op: LinalgOp) -> frozenset[int]:
    """The positions of the operands, other than scalars, from which the body computes a value."""
    used = _values_behind(scalar, op)
    arguments = op.region.block.arguments
    return frozenset(a.index for a in arguments if a in used and op.maps[a.index].results)


def sums_products(op: Operation) -> bool:
    """Whether the op does the work of a matmul or a convolution, in any form that we can tell.

    A sum of the squares of one tensor, as in a variance, does not count.
    """
    if isinstance(op, LinalgOp):
        is_reduction = "reduction" in op.iterators and bool(op.outputs)
        return is_reduction and (_body_sums_products(op) or _sums_a_product_op(op))
    if op.name in _VECTOR_SUMS:
        return _is_product_of_reads(op.operands[:1], op.parent_op)
    if op.name == "vector.contract" or (op.name == "vector.outerproduct" and len(op.operands) > 2):
        return True
    return _adds(op) and _accumulates_in_a_loop(op)


def _adds(op: Operation) -> bool:
    is_sum = op.algebra.operator in ("add", "subtract", "multiply-add") or op.name == "vector.fma"
    return is_sum or (op.name == "arith.ori" and element_of(op.result.type) is I1)


def _without_mask(value: Value, accumulator: Value) -> Value | None:
    """For a select or an scf.if that otherwise keeps the accumulator, the value that it chooses."""
    if value.op is None:
        return None
    if value.op.name == "scf.if":
        chosen, other = (r.block.terminator.operands[value.index] for r in value.op.regions)
    elif value.op.algebra.operator == "select":
        chosen, other = value.op.operands[1:]
    else:
        return None
    return chosen if other is accumulator else None


def _factors(terms: Sequence[Value], scope: Operation | None) -> list[Value]:
    """The distinct values whose product the terms are, apart from signs, divisors and widths."""

    def parts(value: Value) -> Sequence[Value]:
        if (op := value.op) is None or scope is None or not scope.contains(op):
            return ()
        operator = op.algebra.operator
        if operator == "multiply" or (op.name == "arith.andi" and element_of(value.type) is I1):
            return op.operands
        keeps_first = operator in ("extend", "negate", "divide") or op.name in _CONVERSIONS
        return op.operands[:1] if keeps_first else ()

    return [value for value in post_order(terms, parts) if not parts(value)]


def _values_behind(value: Value, scope: Operation) -> set[Value]:
    """The value, and all that the ops in `scope` use to compute it."""
    is_inside = value.op is not None and scope.defines(value)
    ops = backward_slice(value.owner, scope.defines) if is_inside else []
    return {value, *(used for op in ops for used in used_values(op))}


def _multiplied(op: Operation) -> Sequence[Value]:
    """The two operands that the op multiplies, if it is a multiplication or a fused one."""
    is_product = op.algebra.operator in ("multiply", "multiply-add") or op.name == "vector.fma"
    is_and = op.name == "arith.andi" and element_of(op.result.type) is I1
    return op.operands[:2] if is_product or is_and else ()


def _tensors_behind(value: Value, op: LinalgOp) -> frozenset[Value]:
    """The inputs' elements, and the tensors that the body indexes itself, behind a value."""
    positions = operands_behind(value, op)
    elements = (op.argument_of(n) for n in positions if n < op.input_count)
    return frozenset({*elements, *filter(_is_array, _values_behind(value, op))})


def _is_array(value: Value) -> bool:
    return isinstance(value.type, TensorType | MemRefType)


def _body_sums_products(op: LinalgOp) -> bool:
    """Whether a product of two tensors' elements reaches an addition to an accumulator."""
    accumulators = set(op.region.block.arguments[op.input_count :])
    summed = {n for n, kind in enumerate(op.iterators) if kind == "reduction"}

    def is_summed(source: Value) -> bool:
        return _is_array(source) or not summed.isdisjoint(op.maps[source.index].used_dims())

    def joins_two_tensors(product: Operation) -> bool:
        sources = [_tensors_behind(factor, op) for factor in _multiplied(product)]
        if not sources or not all(sources):
            return False
        return sources[0] != sources[1] or sum(map(is_summed, sources[0])) > 1

    return any(
        any(map(joins_two_tensors, backward_slice(total, op.defines)))
        for total in op.region.walk()
        if _adds(total) and not accumulators.isdisjoint(_values_behind(total.result, op))
    )


def _sums_a_product_op(op: LinalgOp) -> bool:
    """Whether the op sums the result of another, which multiplies two broadcast tensors."""
    terms = accumulated_factors(op)
    if len(terms) != 1 or terms[0] not in op.region.block.arguments:
        return False
    producer = op.operands[terms[0].index].op
    if not isinstance(producer, LinalgOp) or "reduction" in producer.iterators:
        return False
    factors = _factors(producer.region.block.terminator.operands[:1], producer)
    positions = {n for factor in factors for n in operands_behind(factor, producer)}
    return len(factors) > 1 and len(positions) > 1 and all(_repeats(producer, n) for n in positions)


def _repeats(op: LinalgOp, position: int) -> bool:
    """Whether the op reads each element of an operand several times, or a broadcast made it."""
    for _ in range(2):
        used = op.maps[position].used_dims()
        if any(size != 1 and n not in used for n, size in enumerate(op.static_loop_sizes)):
            return True
        producer = op.operands[position].op
        if not isinstance(producer, LinalgOp) or (copied := producer.copied_operand()) is None:
            break
        op, position = producer, copied
    return False


def _is_product_of_reads(terms: Sequence[Value], scope: Operation | None) -> bool:
    """Whether at least two distinct factors of the terms are vectors or are read from arrays."""

    def is_data(factor: Value) -> bool:
        assert scope is not None
        is_vector = element_of(factor.type) is not factor.type
        if is_vector:
            return factor.op is None or factor.op.constant_value() is None
        return any(map(_is_array, _values_behind(factor, scope)))

    return sum(map(is_data, _factors(terms, scope))) > 1


def _accumulates_in_a_loop(total: Operation) -> bool:
    """Whether an addition adds a product to an iter_arg, or to one element again and again."""
    loops = [op for op in total.ancestors() if isinstance(op, AnyLoop)]
    for n, accumulator in enumerate(total.operands if loops else ()):
        terms = [*total.operands[:n], *total.operands[n + 1 :]]
        is_carried = accumulator.op is None and accumulator.owner in loops
        recurs = is_carried or _is_updated_in_place(accumulator, total, loops)
        if recurs and _is_product_of_reads(terms, loops[-1]):
            return True
    return False


def _is_updated_in_place(accumulator: Value, total: Operation, loops: Sequence[AnyLoop]) -> bool:
    """Whether the total goes back to the array that it was read from, at a place that recurs."""
    read = accumulator.op
    if read is None or not read.operands or not _is_array(array := read.operands[0]):
        return False
    if not any(array in user.operands for user in total.result.users):
        return False
    indices = {used for index in read.operands[1:] for used in _values_behind(index, loops[-1])}
    variables = (
        v for loop in loops for v in loop.regions[0].block.arguments[: len(loop.loop_ranges)]
    )
    return not indices.issuperset(variables)

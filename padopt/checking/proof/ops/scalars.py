"""Constants, elementwise arithmetic, and the ops of the affine dialect that compute indices."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from padopt.affine import AffineExpr, AffineMap
from padopt.checking.proof import elements, integers
from padopt.checking.proof.elements import POISON, integer, integer_of
from padopt.checking.proof.execution import Execution, Symbolic, means
from padopt.checking.proof.integers import TRUE, if_else, negation
from padopt.checking.proof.operators import LARGEST_FACTOR, Operator
from padopt.checking.proof.tensors import Tensor, spelt_out
from padopt.checking.proof.terms import ONE, Term, number
from padopt.interpreter.ops import kernels
from padopt.interpreter.ops.attributes import attribute, groups
from padopt.interpreter.ops.constants import decoded
from padopt.interpreter.ops.elementwise import ELEMENTWISE_OPS
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import as_array
from padopt.ir import Operation, TensorType


@means("arith.constant", "index.constant", "index.bool.constant")
def _constant(run: Execution, op: Operation) -> Symbolic:
    value = op.attributes["value"]
    if isinstance(op.result.type, TensorType):
        return run.constants.tensor(value)
    return elements.constant(as_array(decoded(value)).data.item())


@means("ub.poison")
def _poison(run: Execution, op: Operation) -> Symbolic:
    type_ = op.result.type
    if not isinstance(type_, TensorType):
        return POISON
    if not type_.is_static:
        raise Unsupported(f"the size of {type_} is not known")
    return Tensor(tuple(map(number, type_.shape)), POISON)


@means(*ELEMENTWISE_OPS)
def _elementwise(run: Execution, op: Operation, *operands: Symbolic) -> Symbolic:
    shapes = [x.shape for x in operands if isinstance(x, Tensor)]
    if not shapes:
        return _on_elements(run, op, [x for x in operands if isinstance(x, Term)])
    if op.name == "arith.select" and isinstance(condition := operands[0], Term):
        if elements.is_defined(condition) is not TRUE or elements.depends_on_state(condition):
            raise Unsupported("its condition may be poison")
        return choice(elements.is_true(condition), *operands[1:])
    for shape in shapes[1:]:
        run.require_shape(shape, shapes[0])
    return run.generate(
        shapes[0],
        lambda at: _on_elements(
            run, op, [x.at(at) if isinstance(x, Tensor) else x for x in operands]
        ),
    )


def choice(condition: Term, then: Symbolic, otherwise: Symbolic) -> Symbolic:
    """One of two scalars, or of two tensors, whatever their shapes."""
    if isinstance(then, Term) and isinstance(otherwise, Term):
        return if_else(condition, then, otherwise)
    assert isinstance(then, Tensor) and isinstance(otherwise, Tensor)
    sizes = zip(then.shape, otherwise.shape, strict=True)
    shape = tuple(if_else(condition, a, b) for a, b in sizes)
    return Tensor(shape, if_else(condition, then.body, otherwise.body))


def _on_elements(run: Execution, op: Operation, operands: Sequence[Term]) -> Term:
    if op.name == "arith.select":
        return elements.select(*operands)
    operator = Operator.of(op, run.machine)
    if operator.name in kernels.DIVISIONS:
        top, bottom = map(spelt_out, operands)
        dividend, divisor = integer_of(top), integer_of(bottom)
        run.require(elements.is_defined(bottom), "its divisor is initialised and not poison")
        run.require(negation(integers.is_zero(divisor)), "its divisor is not zero")
        if operator.name in kernels.SIGNED_DIVISIONS:
            lowest = integers.equal(dividend, -(1 << operator.width - 1))
            overflows = integers.both(lowest, integers.equal(divisor, -1))
            run.require(negation(overflows), "it does not divide the lowest integer by -1")
    if operator.name == "ipowi":
        base, exponent = (integer_of(spelt_out(x)) for x in operands)
        divides = integers.both(integers.is_zero(base), integers.less(exponent, 0))
        run.require(negation(divides), "it does not raise 0 to a negative power")
    return operator(*operands)


def evaluate(run: Execution, expr: AffineExpr, dims: int, inputs: Sequence[Term]) -> Term:
    """The value of an affine expression. `inputs` holds `dims` dims, and then the symbols."""
    if expr.kind == "constant":
        if abs(expr.value) > LARGEST_FACTOR:
            raise Unsupported(f"{expr.value} is so large that index math may well overflow")
        return number(expr.value)
    if expr.kind in ("dim", "symbol"):
        return inputs[expr.value + dims * (expr.kind == "symbol")]
    a, b = (evaluate(run, side, dims, inputs) for side in (expr.lhs, expr.rhs))
    if expr.kind in ("+", "*"):
        return a + b if expr.kind == "+" else a * b
    run.require(integers.less(0, b), "its divisor is positive")
    if expr.kind == "mod":
        return integers.mod(a, b)
    return integers.floordiv(a, b) if expr.kind == "floordiv" else integers.ceildiv(a, b)


def evaluate_map(run: Execution, map_: AffineMap, inputs: Sequence[Term]) -> list[Term]:
    return [evaluate(run, result, map_.num_dims, inputs) for result in map_.results]


def _exact(operands: Sequence[Term]) -> list[Term]:
    """The integer values of operands. Raises Unsupported if any of them may be poison."""
    if any(elements.is_defined(x) is not TRUE for x in operands):
        raise Unsupported("one of its operands may be poison, or depends on what a loop carries")
    return [integer_of(x) for x in operands]


@means("affine.apply", "affine.min", "affine.max")
def _apply(run: Execution, op: Operation, *operands: Term) -> Term:
    results = evaluate_map(run, attribute(op, "map"), _exact(operands))
    return integer(
        reduce(integers.minimum if op.name == "affine.min" else integers.maximum, results)
    )


@means("affine.delinearize_index")
def _delinearize(run: Execution, op: Operation, position: Term, *dynamic: Term) -> list[Term]:
    basis = run.mixed("static_basis", dynamic)
    run.require(integers.all_of(integers.less(0, size) for size in basis), "its basis is positive")
    shape = [ONE, *basis][-len(op.results) :]
    return [integer(digit) for digit in integers.delinearized(_exact([position])[0], shape)]


@means("affine.linearize_index")
def _linearize(run: Execution, op: Any, *operands: Term) -> Term:
    if op.disjoint:
        raise Unsupported("the prover does not check that its indices are disjoint")
    digits, dynamic = (operands[group] for group in groups(op))
    shape = [ONE, *run.mixed("static_basis", dynamic)][-len(digits) :]
    return integer(integers.linearized(_exact(digits), shape))

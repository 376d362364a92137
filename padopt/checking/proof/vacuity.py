"""Finds proofs that hold only because the original is defined on no input that matters.

Anything refines poison, so an original that always returns some would be proved equal to programs
that compute something else. A linalg op that accumulates into a `tensor.empty` is the usual case.
"""

from collections.abc import Sequence

from padopt.checking.proof import elements, integers
from padopt.checking.proof.elements import POISON
from padopt.checking.proof.integers import FALSE, TRUE, any_of, both, less
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tensors import Tensor, axes, substitute, update_of
from padopt.checking.proof.terms import ZERO, Term, variable


def why_vacuous(
    solver: Solver, arguments: Sequence[Tensor], results: Sequence[Tensor]
) -> str | None:
    """The reason why a proof would say nothing, if one is found.

    The solver must hold the original's obligations as facts.
    """
    sizes = [size for argument in arguments for size in argument.shape if size.kind != "number"]
    is_filled = integers.all_of(less(0, size) for size in sizes)
    if solver.is_impossible(is_filled):
        is_filled = TRUE
    has_elements = any_of(integers.all_of(less(0, size) for size in x.shape) for x in results)
    is_meant_empty = has_elements is FALSE or any(ZERO in x.shape for x in arguments)
    if not is_meant_empty and solver.is_impossible(has_elements):
        return "the original is defined only where its results are empty"
    poison = _Poison(solver)
    for n, result in enumerate(results):
        if (condition := poison.of_tensor(result)) is not FALSE:
            is_clean = integers.negation(both(_inside(result), condition))
            if solver.proves_with(is_filled, FALSE, [is_clean]):
                return f"result {n} of the original always has an uninitialised or poison element"
    return None


def _inside(tensor: Tensor) -> Term:
    return integers.inside(axes(tensor.rank), tensor.shape)


class _Poison:
    """Computes conditions under which elements are surely poison. They may miss some cases."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._tensors: dict[Tensor, Term] = {}
        self._terms: dict[Term, Term] = {}

    def of_tensor(self, tensor: Tensor) -> Term:
        """The condition for the element at `axes`."""
        if tensor not in self._tensors:
            condition = self._of(tensor.body)
            is_clean = self._solver.is_impossible(both(_inside(tensor), condition))
            self._tensors[tensor] = FALSE if is_clean else condition
        return self._tensors[tensor]

    def _of(self, term: Term) -> Term:
        if term not in self._terms:
            self._terms[term] = self._compute(term)
        return self._terms[term]

    def _compute(self, term: Term) -> Term:
        args = term.args
        match term.kind:
            case "poison":
                return TRUE
            case "if":
                return integers.either_case(args[0], self._of(args[1]), self._of(args[2]))
            case "apply":
                return any_of(map(self._of, args))
            case "select":
                return any_of([self._of(args[0]), both(self._of(args[1]), self._of(args[2]))])
            case "element":
                indices = dict(zip(axes(len(args)), args, strict=True))
                return substitute(self.of_tensor(term.payload), indices)
            case "fold":
                trips, start = args[:2]
                last = self._of(update_of(term, trips - 1, elements.unknown("so far")))
                keeps_poison = self._of(update_of(term, variable("any step"), POISON)) is TRUE
                from_start = self._of(start) if keeps_poison else FALSE
                return any_of([from_start, both(less(0, trips), last)])
        return FALSE

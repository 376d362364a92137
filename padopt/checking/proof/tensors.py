"""Symbolic tensors, the terms that stand for loops, and substitution.

A `fold` is one element that a loop updates from its own last value:

    fold(trips, start, update)   is   x = start; for k in range(trips): x = update(k, x)

A `loop` is an element of the first of several tensors that a loop updates in any other way. Both
bind variables. Those are named by a level, one above every level inside, so that loops which differ
only in their names are one term.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from padopt.checking.proof import elements, integers
from padopt.checking.proof.elements import carried
from padopt.checking.proof.terms import Term, make, product, subterms, total, variable

_SPELT_OUT_LEVELS = 8


def axes(rank: int) -> list[Term]:
    """The variables by which the body of a tensor refers to the indices of an element."""
    return [variable("axis", dim) for dim in range(rank)]


class Tensor(NamedTuple):
    """A symbolic tensor: a shape, and a term for the element at `axes` inside that shape."""

    shape: tuple[Term, ...]
    body: Term

    @classmethod
    def of(cls, shape: Sequence[Term], element: Callable[[list[Term]], Term]) -> "Tensor":
        return cls(tuple(shape), element(axes(len(shape))))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_closed(self) -> bool:
        """Whether the tensor is the same in every iteration of the loops around it."""
        is_fixed = not any(size.free for size in self.shape)
        return is_fixed and self.body.free <= set(axes(self.rank))

    @property
    def is_view(self) -> bool:
        """Whether the tensor only moves elements, and computes none."""
        computing = ("apply", "select", "fold", "loop")
        return not any(term.kind in computing for term in subterms(self.body))

    def at(self, indices: Sequence[Term]) -> Term:
        return substitute(self.body, dict(zip(axes(self.rank), indices, strict=True)))


def named(tensor: Tensor) -> Tensor:
    """Returns the same tensor, with elements that refer to it instead of repeating its body.

    Terms then stay small however long a function is, and a fact about the tensor is proved once.
    """
    if not tensor.is_closed:
        return tensor
    return Tensor.of(tensor.shape, lambda indices: make("element", tensor, indices))


def unfolded(element: Term) -> Term:
    """The body of a named tensor, at the indices of one of its elements."""
    tensor: Tensor = element.payload
    return tensor.at(element.args)


def spelt_out(root: Term) -> Term:
    """Inlines a few levels of named elementwise tensors, so that the solver sees their values."""

    @cache
    def visit(term: Term, depth: int) -> Term:
        if term.kind == "element" and depth:
            inner = subterms(term.payload.body)
            is_elementwise = all(x.kind not in ("fold", "loop") for x in inner)
            return visit(unfolded(term), depth - 1) if is_elementwise else term
        if term.kind == "if":
            return integers.if_else(term.args[0], *[visit(x, depth) for x in term.args[1:]])
        if term.kind in ("apply", "select"):
            build = term.payload if term.kind == "apply" else elements.select
            return _by_cases(build, [visit(x, depth) for x in term.args])
        return term

    return root if root.kind == "int" else visit(root, _SPELT_OUT_LEVELS)


def _by_cases(build: Callable[..., Term], operands: Sequence[Term]) -> Term:
    """Applies an op to both branches of its padded operands, so that it folds on the padding."""
    condition = next((x.args[0] for x in operands if x.kind == "if"), None)
    if condition is None:
        return build(*operands)
    then, otherwise = (
        build(*[x.args[side] if x.kind == "if" and x.args[0] is condition else x for x in operands])
        for side in (1, 2)
    )
    return integers.if_else(condition, then, otherwise)


Replacements = Mapping[Term, Term | Tensor]
"""Maps an integer variable to an integer, and a state to another state or to a tensor."""

_CONSTRUCTORS: dict[str, Callable[..., Term]] = {
    "product": lambda *factors: product(factors),
    "floordiv": integers.floordiv,
    "not_negative": integers.not_negative,
    "is_zero": integers.is_zero,
    "and": integers.both,
    "not": integers.negation,
    "if": integers.if_else,
    "select": elements.select,
    "integer_of": elements.integer_of,
    "is_defined": elements.is_defined,
}


def substitute(root: Term, replacements: Replacements) -> Term:
    """Makes all the replacements at once, and simplifies the result."""
    changes = {old: new for old, new in replacements.items() if old in root.free and old is not new}
    done: dict[Term, Term] = {old: new for old, new in changes.items() if isinstance(new, Term)}

    def visit(term: Term) -> Term:
        if term.free.isdisjoint(changes):
            return term
        if term not in done:
            done[term] = rebuild(term)
        return done[term]

    def rebuild(term: Term) -> Term:
        kind = term.kind
        if kind in ("fold", "loop"):
            return _substitute_under(term, changes)
        if kind == "carried" and isinstance(held := changes.get(term.args[0]), Tensor):
            return held.at([visit(index) for index in term.args[1:]])
        return _with_args(term, [visit(arg) for arg in term.args])

    return visit(root)


def rewritten(root: Term, rule: Callable[[Term], Term]) -> Term:
    """Applies a rule to each part of a term, innermost first. Folds and loops stay as they are."""

    @cache
    def visit(term: Term) -> Term:
        if term.kind in ("fold", "loop"):
            return term
        args = tuple(map(visit, term.args))
        return rule(term if args == term.args else _with_args(term, args))

    return visit(root)


def replaced(root: Term, parts: Mapping[Term, Term]) -> Term:
    """Like `substitute`, for any terms outside folds and loops, and not only for variables."""
    return rewritten(root, lambda part: parts.get(part, part))


def _with_args(term: Term, args: Sequence[Term]) -> Term:
    kind = term.kind
    if kind == "sum":
        return total(part * factor for part, factor in zip(args, term.payload, strict=True))
    if kind in ("apply", "table"):
        result: Term = term.payload(*args)
        return result
    if kind in _CONSTRUCTORS:
        return _CONSTRUCTORS[kind](*args)
    return make(kind, term.payload, args)


def _substitute_under(binder: Term, replacements: Replacements) -> Term:
    changes = {old: new for old, new in replacements.items() if old in binder.free}
    incoming = [new.body if isinstance(new, Tensor) else new for new in changes.values()]
    level, ranks = binder.payload
    if any(name.height == level for term in incoming for name in term.free):
        # The binder would capture a variable of an outer one, so it moves to a level of its own.
        higher = 1 + max(term.height for term in [binder, *incoming])
        changes |= zip(_bound(level, ranks), _bound(higher, ranks), strict=True)
        level = higher
    return _binder(binder.kind, level, ranks, [substitute(arg, changes) for arg in binder.args])


def _bound(level: int, ranks: Sequence[int]) -> list[Term]:
    """The counter, the states and the axes that a binder of this level binds."""
    return [
        variable("counter", level=level),
        *[variable(n, kind="state", level=level) for n in range(len(ranks))],
        *[variable("axis", dim, level=level) for dim in range(max(ranks))],
    ]


def _binder(kind: str, level: int, ranks: tuple[int, ...], args: Sequence[Term]) -> Term:
    term = make(kind, (level, ranks), args)
    term.free = frozenset(name for name in term.free if name.height != level)
    term.height = max(term.height, level)
    return term


def fold(trips: Term, start: Term, update: Term, counter: Term, state: Term) -> Term:
    """The fold whose `update` is written in terms of `counter` and `carried(state)`."""
    if update is carried(state):
        return start
    level = 1 + max(trips.height, start.height, update.height)
    update = substitute(update, dict(zip([counter, state], _bound(level, [0]), strict=True)))
    return _binder("fold", level, (0,), [trips, start, update])


def update_of(term: Term, counter: Term, so_far: Term) -> Term:
    """The result of step `counter` of a fold, when its accumulator is `so_far`."""
    own_counter, own_state = _bound(*term.payload)
    return substitute(term.args[2], {own_counter: counter, own_state: Tensor((), so_far)})


class Carried(NamedTuple):
    """One value that a loop carries. `update` is in terms of the counter and of the states."""

    state: Term
    start: Tensor
    update: Term


def loop(trips: Term, counter: Term, values: Sequence[Carried]) -> Tensor:
    """Builds the `loop` term for the final contents of the first carried value."""
    ranks = tuple(value.start.rank for value in values)
    parts = [part for x in values for part in (*x.start.shape, x.start.body, x.update)]
    level = 1 + max(part.height for part in [trips, *parts])
    names = [counter, *[value.state for value in values], *axes(max(ranks))]
    renaming = dict(zip(names, _bound(level, ranks), strict=True))
    # Only an update refers to this loop's counter. Elsewhere the name means an earlier iteration.
    on_axes = {name: renaming[name] for name in axes(max(ranks))}
    args = [trips, *axes(ranks[0])]
    for value in values:
        args += [*value.start.shape, substitute(value.start.body, on_axes)]
        args.append(substitute(value.update, renaming))
    return Tensor(values[0].start.shape, _binder("loop", level, ranks, args))


def values_of(term: Term, counter: Term, states: Sequence[Term]) -> list[Carried]:
    """Takes a `loop` term apart into its carried values. The term must not depend on `axes`."""
    level, ranks = term.payload
    names = dict(zip(_bound(level, ranks), [counter, *states, *axes(max(ranks))], strict=True))
    parts = iter(substitute(arg, names) for arg in term.args[1 + ranks[0] :])
    return [
        Carried(state, Tensor(tuple(next(parts) for _ in range(rank)), next(parts)), next(parts))
        for state, rank in zip(states, ranks, strict=True)
    ]

"""Terms for the value of a scalar, or of an element of a tensor. Any of them may be poison.

| Kind | Value |
|---|---|
| `int` | a symbolic integer, signed and in the range of its type, so that true is -1 |
| `float`, `poison` | a constant; an uninitialised or poison value |
| `argument`, `table` | an element of an argument; of a dense constant |
| `element` | an element of a tensor that has been given a name; see `tensors.named` |
| `carried` | an element of what a loop carries |
| `if`, `select` | a choice by a condition on integers; by an i1 that depends on data |
| `apply` | an op of arith or math, of which only `laws` says anything |
| `fold`, `loop` | the result of a loop; see `tensors` |
"""

import struct
from collections.abc import Hashable, Sequence
from typing import cast

from padopt.checking.proof import integers
from padopt.checking.proof.integers import FALSE, TRUE, either_case, if_else
from padopt.checking.proof.terms import ZERO, Term, as_term, make, number

POISON = make("poison")
NEVER_POISON = ("int", "float", "argument", "table")


def integer(value: Term | int) -> Term:
    return make("int", None, [as_term(value)])


def boolean(condition: Term) -> Term:
    return integer(if_else(condition, number(-1), ZERO))


def floating(value: float) -> Term:
    # As bytes, 0.0 and -0.0 differ, and a NaN equals itself.
    return make("float", struct.pack("d", value))


def constant(value: float) -> Term:
    return floating(value) if isinstance(value, float) else integer(value)


def value_of(term: Term) -> float | None:
    """The value of an element that is a constant, or else None."""
    if term.kind == "float":
        return float(struct.unpack("d", term.payload)[0])
    if term.kind == "int" and term.args[0].kind == "number":
        return int(term.args[0].payload)
    return None


def unknown(name: Hashable, *indices: Term) -> Term:
    """An element of the named argument. It is not poison, and is otherwise arbitrary."""
    return make("argument", name, indices)


def carried(state: Term, indices: Sequence[Term] = ()) -> Term:
    return make("carried", None, [state, *indices])


def depends_on_state(term: Term) -> bool:
    return any(variable.kind == "state" for variable in term.free)


def exact_integer(term: Term) -> Term | None:
    """The integer value of an element, if it follows from sizes and indices alone."""
    if term.kind == "int":
        return term.args[0]
    if term.kind == "if" and (then := exact_integer(term.args[1])) is not None:
        otherwise = exact_integer(term.args[2])
        return None if otherwise is None else if_else(term.args[0], then, otherwise)
    return None


def integer_of(term: Term) -> Term:
    """The signed value of an element of an integer type. It is arbitrary for poison."""
    if term.kind == "int":
        return term.args[0]
    if term.kind in ("if", "select"):
        return if_else(condition_of(term), *map(integer_of, term.args[1:]))
    if term.kind == "apply" and term.payload.keeps_value:
        return integer_of(term.args[0])
    if term.kind == "apply" and (exact := term.payload.on_data(term.args)) is not None:
        return cast(Term, exact)
    return make("integer_of", None, [term])


def is_true(term: Term) -> Term:
    return integers.negation(integers.is_zero(integer_of(term)))


def condition_of(choice: Term) -> Term:
    return choice.args[0] if choice.kind == "if" else is_true(choice.args[0])


def is_defined(term: Term) -> Term:
    """The condition that an element is not poison."""
    if term.kind in NEVER_POISON:
        return TRUE
    if term is POISON:
        return FALSE
    if term.kind in ("if", "select"):
        chosen = either_case(condition_of(term), *map(is_defined, term.args[1:]))
        return chosen if term.kind == "if" else integers.both(is_defined(term.args[0]), chosen)
    if term.kind == "apply" and not term.payload.may_give_poison(term.args):
        return integers.all_of(map(is_defined, term.args))
    return make("is_defined", None, [term])


def select(condition: Term, then: Term, otherwise: Term) -> Term:
    """Builds the term for the result of `arith.select`."""
    if exact_integer(condition) is not None:
        return if_else(is_true(condition), then, otherwise)
    return POISON if condition is POISON else make("select", None, [condition, then, otherwise])

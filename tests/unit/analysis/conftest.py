"""Small ops that state facts as the dialects do, and that can be run by brute force."""

import pytest

from padopt.ir import (
    DYNAMIC,
    F32,
    INDEX,
    PURE,
    Block,
    Fact,
    Formula,
    Operation,
    Region,
    TensorType,
)

TENSOR = TensorType((DYNAMIC,), F32)


class Toy(Operation, register=False):
    name = "toy.op"
    effects = PURE
    facts = conditions = ()
    extent = None

    def facts_about(self, value):
        return self.facts

    def size_of(self, value, dim):
        return self.extent

    def preconditions(self):
        return self.conditions


class Program:
    """Builds one function. Values come back as formulas, so that they take operators."""

    def __init__(self):
        self.block = Block()
        self.function = Toy(regions=[Region(self.block)])

    def argument(self, type_=INDEX):
        value = self.function.regions[0].block.add_argument(type_)
        return Formula.of(value) if type_ is INDEX else Formula.extent(value, 0)

    def tensor_argument(self):
        return self.argument(TENSOR)

    def op(self, *operands, result=INDEX, body=None, **members):
        op = Toy(operands, [result], regions=[Region(body)] if body else ())
        vars(op).update(members)
        self.block.insert(op)
        return op

    def value(self, relation, *formulas, given=()):
        fact = Fact(relation, [Formula.of(formula) for formula in formulas], given)
        return Formula.of(self.op(facts=[fact]).result)

    def min(self, *formulas):
        return self.value("min", *formulas)

    def max(self, *formulas):
        return self.value("max", *formulas)

    def slice(self, size):
        """The extent of a new tensor."""
        return Formula.extent(self.op(result=TENSOR, extent=Formula.of(size)).result, 0)

    def loop(self, lower, upper, step):
        """Goes on inside the loop, and returns its induction variable."""
        body = Block([INDEX])
        self.op(body=body, facts=[Fact("induction", [*map(Formula.of, (lower, upper, step))])])
        self.block = body
        return Formula.of(body.arguments[0])


@pytest.fixture
def new_program():
    return Program


@pytest.fixture
def p():
    return Program()

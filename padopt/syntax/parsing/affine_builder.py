"""The rules of grammars/terms.lark for affine expressions, maps and sets."""

from collections.abc import Callable
from typing import Any, NamedTuple

from padopt.affine import AffineExpr, AffineMap, IntegerSet, constant, dim, symbol
from padopt.ir.attributes import AffineMapAttr, IntegerSetAttr
from padopt.syntax.lexing.grammar import Token
from padopt.syntax.lexing.lexer import abbreviate
from padopt.syntax.lexing.literals import BadTerm, size
from padopt.syntax.limits import MAX_NESTING, TOO_DEEP

_OPERATORS: dict[str, Callable[[AffineExpr, AffineExpr], AffineExpr]] = {
    "+": lambda left, right: left + right,
    "-": lambda left, right: left - right,
    "*": lambda left, right: left * right,
    "floordiv": lambda left, right: left // right,
    "ceildiv": lambda left, right: left.ceildiv(right),
    "mod": lambda left, right: left % right,
}


class Node(NamedTuple):
    """An expression whose names are not yet bound: a leaf, or an operator and its operands."""

    token: Token
    operands: "tuple[Node, ...]" = ()
    depth: int = 0
    is_symbol: bool = False

    def bind(self, lookup: "Callable[[Node], AffineExpr]") -> AffineExpr:
        text, offset = self.token.value, self.token.offset
        if not self.operands:
            return constant(size(text, offset)) if self.token.type == "INTEGER" else lookup(self)
        if len(self.operands) == 1:
            return -self.operands[0].bind(lookup)
        left, right = self.operands[0].bind(lookup), self.operands[1].bind(lookup)
        if text not in "+-" and not (right.is_symbolic or (text == "*" and left.is_symbolic)):
            side = "one side" if text == "*" else "the right side"
            raise BadTerm(f"non-affine expression: {side} of '{text}' must have no dim", offset)
        return _OPERATORS[text](left, right)


def _apply(operator: Token, *operands: Node) -> Node:
    depth = 1 + max(operand.depth for operand in operands)
    if depth > MAX_NESTING:
        raise BadTerm(TOO_DEEP, operator.offset, "limit")
    return Node(operator, operands, depth)


class _Inputs:
    def __init__(self, dims: list[Token], symbols: list[Token]) -> None:
        self.counts = len(dims), len(symbols)
        self._bound: dict[str, AffineExpr] = {}
        for names, make in ((dims, dim), (symbols, symbol)):
            for position, name in enumerate(names):
                if name.value in self._bound:
                    raise BadTerm(f"redefinition of '{abbreviate(name.value)}'", name.offset)
                self._bound[name.value] = make(position)

    def lookup(self, leaf: Node) -> AffineExpr:
        name = leaf.token
        if name.value not in self._bound:
            raise BadTerm(f"use of undeclared identifier '{abbreviate(name.value)}'", name.offset)
        return self._bound[name.value]


class AffineBuilder:
    names = expressions = list

    def leaf(self, children: list[Token]) -> Node:
        return Node(children[0])

    def symbol_leaf(self, children: list[Token]) -> Node:
        if children[0].value != "symbol":
            raise BadTerm("expected 'symbol'", children[0].offset)
        return Node(children[1], is_symbol=True)

    def negation(self, children: list[Any]) -> Node:
        return _apply(*children)

    def binary(self, children: list[Any]) -> Node:
        left, operator, right = children
        return _apply(operator, left, right)

    def inputs(self, children: list[Any]) -> _Inputs:
        return _Inputs(children[0], children[1] or [])

    def affine_map(self, children: list[Any]) -> AffineMapAttr:
        inputs, nodes = children
        results = tuple(node.bind(inputs.lookup) for node in nodes)
        return AffineMapAttr(AffineMap(inputs.counts[0], inputs.counts[1], results))

    def relation(self, children: list[Token]) -> str:
        return str(children[0].value)

    def constraint(self, children: list[Any]) -> tuple[Node, Node, bool]:
        left, relation, right = children
        return (right, left, False) if relation == "<" else (left, right, relation == "=")

    def affine_set(self, children: list[Any]) -> IntegerSetAttr:
        inputs, *rows = children
        bound = tuple(a.bind(inputs.lookup) - b.bind(inputs.lookup) for a, b, _ in rows)
        equalities = tuple(is_equality for _, _, is_equality in rows)
        dims, symbols = inputs.counts
        return IntegerSetAttr(
            IntegerSet(dims, symbols, bound or (constant(0),), equalities or (True,))
        )

"""The dynamic dims of a function's arguments, and other sizes spelled in terms of those."""

from collections.abc import Mapping
from functools import cached_property

from padopt.analysis import iree
from padopt.analysis.functions import function_around
from padopt.analysis.shapes.learning import Shapes
from padopt.analysis.shapes.polynomial import Poly
from padopt.analysis.shapes.symbols import Derived
from padopt.analysis.tensor_ops import dynamic_extents
from padopt.ir import INDEX, Extent, Operation, Quantity, TensorType, Value

_RELATIONS = {"eq": "==", "ne": "!=", "slt": "<", "sle": "<=", "sgt": ">", "sge": ">="}
_CONNECTIVES = {"arith.andi": " and ", "arith.ori": " or "}
_MAX_CONNECTIVES = 4


def dynamic_dims(function: Operation) -> Mapping[Extent, tuple[int, int]]:
    """The dynamic dims of a function's arguments, each with its argument and dim as numbers."""
    return {
        extent: (argument.index, extent.dim)
        for argument in function.regions[0].block.arguments
        for extent in dynamic_extents(_tensors_passed_as(argument))
    }


def _tensors_passed_as(argument: Value) -> list[Value]:
    """The argument, or the tensor that IREE's entry point imports from it and ties to sizes."""
    later = [
        tensor
        for op in argument.users
        if op.parent is argument.block
        if iree.imported_from(op) is argument
        or (iree.tied_sizes(op) and op.operands[0] is argument)
        for tensor in _tensors_passed_as(op.results[0])
    ]
    return later or [argument] * isinstance(argument.type, TensorType)


class ArgumentSizes:
    """Spells the sizes of one function in its independent dims, as in `2 * dim(%x, 0)`."""

    def __init__(self, function: Operation) -> None:
        self._function = function
        blocks = function.regions[0].blocks
        self.names = {
            extent: f"dim({blocks[0].arguments[argument]}, {dim})"
            for extent, (argument, dim) in (
                dynamic_dims(function) if len(blocks) == 1 else {}
            ).items()
        }

    @cached_property
    def _shapes(self) -> Shapes:
        return Shapes(self._function)

    def factors(self, quantity: Quantity, user: Operation) -> list[int | str] | None:
        """A size as a product; None if the arguments' dims do not give it where `user` stands."""
        if not (self.names and self._shapes.covers(user)):
            return None
        try:
            size = self._shapes.of(quantity)
        except ValueError:  # It divides by a size.
            return None
        return self._factors(size) if self._shapes.symbols.atoms(size) <= set(self.names) else None

    def condition(self, value: Value, user: Operation, depth: int = 0) -> str | None:
        """A test of such sizes, as in `dim(%x, 0) <= 8`; None for any other i1."""
        if (op := value.op) is None or depth > _MAX_CONNECTIVES:
            return None
        if op.name in _CONNECTIVES:
            parts = [self.condition(operand, user, depth + 1) for operand in op.operands]
            known = (f"({p})" if " or " in p and op.name != "arith.ori" else p for p in parts if p)
            return _CONNECTIVES[op.name].join(known) if all(parts) else None
        if op.name != "arith.cmpi" or op.operands[0].type is not INDEX:
            return None
        relation = _RELATIONS.get(op.predicate)  # type: ignore[attr-defined]
        if not (relation and all(self.factors(operand, user) for operand in op.operands)):
            return None
        return f" {relation} ".join(self._text(self._shapes.of(each)) for each in op.operands)

    def _factors(self, size: Poly) -> list[int | str]:
        if len(size.terms) != 1:
            return [self._text(size) if size.terms else 0]
        ((monomial, number),) = size
        texts = []
        for meaning in (self._shapes.symbols.meanings[symbol] for symbol in monomial):
            if not isinstance(meaning, Derived):
                assert isinstance(meaning, Extent)
                texts.append(self.names[meaning])
            elif meaning.kind != "floordiv":
                texts.append(
                    f"{meaning.kind}({self._text(meaning.lhs)}, {self._text(meaning.rhs)})"
                )
            else:
                divisor = meaning.rhs.constant or 1
                text = self._quotient(meaning.lhs, divisor)
                if number % divisor == 0:  # A rounded size stays one factor.
                    text, number = f"({text}) * {divisor}", number // divisor
                texts.append(text)
        return [number, *texts]

    def _quotient(self, dividend: Poly, divisor: int) -> str:
        rounds_up = dividend.terms.get(()) == divisor - 1
        text = self._text(dividend - (divisor - 1) * rounds_up)
        return f"{grouped(text)} {'ceildiv' if rounds_up else 'floordiv'} {divisor}"

    def _text(self, size: Poly) -> str:
        terms = []
        for monomial, coefficient in self._shapes.symbols.normal(size):
            number, *texts = self._factors(Poly({monomial: abs(coefficient)}))
            factors = [*[str(number)] * (number != 1 or not texts), *map(str, texts)]
            term = " * ".join(map(grouped, factors)) if factors[1:] else factors[0]
            terms.append(f"{'-' if coefficient < 0 else '+'} {term}")
        return " ".join(terms).removeprefix("+ ") or "0"


def grouped(text: str) -> str:
    """A formula in parentheses, unless it is one term that needs none."""
    depth = 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == " " and depth == 0:
            return f"({text})"
    return text


class ModuleSizes:
    """The `ArgumentSizes` of each function, made on first use. The IR must not change meanwhile."""

    def __init__(self) -> None:
        self._functions: dict[Operation, ArgumentSizes] = {}

    def around(self, op: Operation) -> ArgumentSizes | None:
        function = function_around(op)
        if function and function not in self._functions:
            self._functions[function] = ArgumentSizes(function)
        return self._functions[function] if function else None

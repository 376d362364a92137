"""Models dense constants, and recognises one that a pass has folded from an earlier tensor."""

import math
import operator
from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from padopt.checking.proof import elements
from padopt.checking.proof.integers import delinearized, linearized
from padopt.checking.proof.tensors import Tensor, axes
from padopt.checking.proof.terms import Term, make, number
from padopt.interpreter.ops.constants import decoded
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import Data, as_array
from padopt.ir import Attribute, DenseElementsAttr, DenseResourceAttr, Type


class Table:
    """The data of a dense constant. Calling it gives the term for an element."""

    def __init__(self, data: Data) -> None:
        self.data = data

    def __call__(self, *indices: Term) -> Term:
        pairs = zip(indices, self.data.shape, strict=True)
        if all(index.kind == "number" and 0 <= index.payload < size for index, size in pairs):
            return elements.constant(self.data[tuple(index.payload for index in indices)].item())
        return make("table", self, indices)


class Constants:
    """The tensor that each constant stands for, in all versions of a function.

    A constant that holds the data of a tensor which an earlier version computes, such as a pad of
    its weights, stands for that tensor. So folding leaves the terms as they were. One that holds
    the data of another constant, in another shape, stands for a reshape of that.
    """

    def __init__(self) -> None:
        self._tensors: dict[Attribute, Tensor] = {}
        self._earlier: dict[Type, dict[Tensor, None]] = {}
        self._tables: dict[Hashable, list[Table]] = {}

    def remember(self, computed: Sequence[tuple[Type, Tensor]]) -> None:
        """Notes the tensors that a version has computed, with their element types."""
        for element_type, tensor in computed:
            self._earlier.setdefault(element_type, {})[tensor] = None

    def tensor(self, value: Attribute) -> Tensor:
        if value not in self._tensors:
            self._tensors[value] = self._read(value)
        return self._tensors[value]

    def _read(self, value: Attribute) -> Tensor:
        if isinstance(value, DenseResourceAttr) and value.key:
            # The file does not hold the data, so the proof is for any.
            sizes = [number(size) for size in value.type.shape]
            return Tensor.of(sizes, lambda indices: elements.unknown(value, *indices))
        data = as_array(decoded(value)).data
        assert isinstance(value, DenseElementsAttr)
        shape = tuple(number(size) for size in data.shape)
        if not data.size:
            return Tensor(shape, elements.POISON)
        if value.is_splat:
            return Tensor(shape, elements.constant(data.flat[0].item()))
        alike = [x for x in self._earlier.get(value.type.element, ()) if x.shape == shape]
        shared = {tensor: _elements_in_common(tensor, data) for tensor in alike}
        if any(shared.values()):
            return max(shared, key=shared.__getitem__)
        key = value.type.element, data.size, data.flat[0].tobytes(), data.flat[-1].tobytes()
        for table in self._tables.setdefault(key, []):
            if np.array_equal(_bits(table.data).ravel(), _bits(data).ravel()):
                return _reshaped(table, shape)
        self._tables[key].append(Table(data))
        return _reshaped(self._tables[key][-1], shape)


def _reshaped(table: Table, shape: Sequence[Term]) -> Tensor:
    own = [number(size) for size in table.data.shape]
    if own == list(shape):
        return Tensor.of(shape, lambda at: table(*at))
    return Tensor.of(shape, lambda at: table(*delinearized(linearized(at, shape), own)))


def _elements_in_common(tensor: Tensor, data: Data) -> int:
    """Counts the tensor's defined elements, or gives 0 if any of them differs from `data`."""
    grid = np.indices(data.shape, sparse=True)
    try:
        with np.errstate(all="ignore"):
            bits, poison = _Evaluation(dict(zip(axes(data.ndim), grid, strict=True))).element(
                tensor.body
            )
    except Unsupported:
        return 0
    is_defined = ~np.broadcast_to(poison, data.shape)
    return 0 if np.any((bits != _bits(data)) & is_defined) else int(is_defined.sum())


def _bits(data: Any) -> Data:
    return np.asarray(data).view(np.int64)


class _Evaluation:
    """Evaluates, on whole arrays of indices, terms that only copy constants."""

    def __init__(self, variables: Mapping[Term, Any]) -> None:
        self._integers = dict(variables)

    def element(self, term: Term) -> tuple[Any, Any]:
        """The bits of the elements, and which of them are poison."""
        match term.kind:
            case "poison":
                return 0, True
            case "float":
                return _bits(elements.value_of(term)), False
            case "int":
                return self.integer(term.args[0]), False
            case "if":
                condition = self.integer(term.args[0])
                sides = zip(*map(self.element, term.args[1:]), strict=True)
                bits, poison = (np.where(condition, *side) for side in sides)
                return bits, poison
            case "table":
                # An index is out of bounds only on a side that an `if` does not take.
                data = term.payload.data
                pairs = zip(term.args, data.shape, strict=True)
                return _bits(data[tuple(self.integer(x) % size for x, size in pairs)]), False
            case "element":
                indices = map(self.integer, term.args)
                inner = _Evaluation(dict(zip(axes(len(term.args)), indices, strict=True)))
                return inner.element(term.payload.body)
        raise Unsupported("it is no constant")

    def integer(self, term: Term) -> Any:
        if term not in self._integers:
            self._integers[term] = self._compute(term)
        return self._integers[term]

    def _compute(self, term: Term) -> Any:
        if term.kind == "number":
            return term.payload
        if term.kind not in _ON_ARRAYS and term.kind != "sum":
            raise Unsupported("it is no constant")
        args = [self.integer(arg) for arg in term.args]
        if term.kind == "sum":
            return sum(map(operator.mul, term.payload, args))
        return _ON_ARRAYS[term.kind](*args)


_ON_ARRAYS: dict[str, Any] = {
    "product": lambda *factors: math.prod(factors),
    "floordiv": np.floor_divide,
    "not_negative": lambda a: np.greater_equal(a, 0),
    "is_zero": lambda a: np.equal(a, 0),
    "and": lambda *parts: reduce(np.logical_and, parts, np.True_),
    "not": np.logical_not,
    "if": np.where,
}

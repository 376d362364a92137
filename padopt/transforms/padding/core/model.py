"""All that padding knows of one kind of op.

To pad another kind of op, derive a class from `PaddingModel` and name the op's class, as in
`class SoftmaxModel(PaddingModel, op=SoftmaxOp)`. Our own models are in `padding.models`.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from padopt.affine import AffineMap
from padopt.analysis.neutral import AbstractScalar, PaddingValue, zero_of
from padopt.analysis.padding_contents import Border, Contents, Demand, join, scalar_of
from padopt.analysis.sizes import Sizes
from padopt.ir import Extent, Operation, TensorType, Value, number_attr
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.padding.core.growth import Padded, Plan, grown_dims, grown_type
from padopt.transforms.padding.core.links import Link, Relation, Use
from padopt.transforms.padding.core.masks import Limits, Masking, Remedy

if TYPE_CHECKING:
    from padopt.transforms.padding.core.engine import Engine

Op = TypeVar("Op", bound=Operation)

_OWN_MODELS = "padopt.transforms.padding.models"
_MODELS: dict[type[Operation], type["PaddingModel[Any]"]] = {}


class PaddingModel(Generic[Op]):
    """Says how padding crosses one op. By default it does not: the op gets unpadded tensors.

    On padded operands the op must be defined, and must give the original's results as the real
    elements of its own, whenever the padding holds what `needs` asks for.
    """

    stop_reason = "padopt has no rule for padding it"
    """Why padding stops at a dim that is in no link."""
    moves_elements: ClassVar[bool] = False
    """Each element of a result is an element of an operand, and stays padding if it was."""

    def __init__(self, op: Op) -> None:
        self.op = op

    def __init_subclass__(cls, op: type[Operation] | None = None) -> None:
        super().__init_subclass__()
        if op is not None:
            _MODELS[op] = cls
            _model_class.cache_clear()

    # Which dims the op ties

    def obstacle(self) -> str | None:
        """Why padding cannot cross the op whatever its dims are, as the end of a sentence."""
        if self.op.is_unknown:
            return "padopt does not know it"
        for value in (*self.op.operands, *self.op.results):
            if isinstance(value.type, TensorType) and not can_be_padded(value):
                return f"{value.type} has an encoding, or elements that have no constants"
        return None

    def links(self, sizes: Sizes) -> Iterable[Link]:
        """The groups of dims that can grow together. Any other dim keeps its real size."""
        return ()

    def relations(self) -> Iterable[Relation]:
        """What the op needs of dims that it merges, splits, or takes apart in blocks."""
        return ()

    def unit_pairings(self) -> Iterable[Sequence[Sequence[Link]]]:
        """For each run of unit dims that may be tied in several ways, those ways, likeliest first.

        These dims are in none of the `links`.
        """
        return ()

    def tie(self, operands: Mapping[int, int], results: Mapping[int, int]) -> Link:
        """A link between one dim of each of some operands and results, given by position."""
        uses = (Use(self.op, position, dim) for position, dim in operands.items())
        defined = (Extent(self.op.results[position], dim) for position, dim in results.items())
        return Link(tuple(uses), tuple(defined))

    def tie_alike(self, dims: Iterable[int]) -> list[Link]:
        """Links that tie each of these dims across all tensor operands and all results."""
        types, results = self.op.operand_types, range(len(self.op.results))
        tensors = [n for n, type_ in enumerate(types) if isinstance(type_, TensorType)]
        return [self.tie(dict.fromkeys(tensors, n), dict.fromkeys(results, n)) for n in dims]

    # What its operands' padding must hold

    def needs(self) -> Mapping[int, tuple[Collection[int], float]]:
        """By operand: the dims along which real results read its padding, and what it must hold."""
        return {}

    def demands(self, plan: Plan) -> Mapping[int, Demand]:
        """By operand, what the op asks of the padding once its dims have grown as planned."""
        return {
            n: Demand(
                frozenset(dims).intersection(grown_dims(plan.of_operand(self.op, n))),
                number_attr(number, self.op.operands[n].tensor_type.element),
            )
            for n, (dims, number) in self.needs().items()
        }

    def flows(self, plan: Plan) -> list[Link]:
        """The grown links, and one for each grown relation: where a result's padding comes from."""
        merged = [
            Link(
                tuple(use for link in relation.links for use in link.uses),
                tuple(extent for link in relation.links for extent in link.defined),
            )
            for relation in plan.relations.get(self.op, ())
        ]
        return [*plan.links.get(self.op, ()), *merged]

    def forwards(self, use: Use, defined: Value, padding: PaddingValue) -> bool:
        """Whether a value that the op defines gets this padding if the operand has it."""
        return self.moves_elements

    def overwrites(self, position: int) -> bool:
        """Whether the operand is a destination of which the op uses only the shape."""
        return False

    # What its results' padding then holds

    def holds(
        self, border: Border, operands: Mapping[int, AbstractScalar]
    ) -> AbstractScalar | float | None:
        """What the results hold past the end of the dims in `border`; None for anything.

        `operands` says what each operand holds past the end of the dims that are tied to those.
        """
        return join(*operands.values()) if self.moves_elements and operands else None

    # How it is built on padded operands

    def build(self, engine: "Engine") -> None:
        """Build the op on padded operands just before it, and tell the engine its results."""
        op, plan = self.op, engine.plan
        operands = [self.padded_operand(n, engine) for n in range(len(op.operands))]
        builder, growths = engine.rewriter.before(op), list(map(plan.of_value, op.results))
        twin = type(op)(
            [operand.value for operand in operands],
            [grown_type(r, own) if own else r.type for r, own in zip(op.results, growths)],  # noqa: B905
            dict(op.attributes),
            [region.clone({}) for region in op.regions],
        )
        self.restate_sizes(twin, engine, builder)
        results = zip(op.results, builder.insert(twin).results, growths, strict=True)
        engine.replace(
            op, [Padded(new, own, self.contents(old, operands, plan)) for old, new, own in results]
        )

    def padded_operand(self, position: int, engine: "Engine") -> Padded:
        """An operand at its planned shape, with the padding that the op needs."""
        demand = self.demands(engine.plan).get(position)
        return engine.operand(self.op, position, reset_to=demand)

    def restate_sizes(self, twin: Operation, engine: "Engine", builder: Builder) -> None:
        """Put the padded sizes into the detached twin of an op that spells out its sizes."""

    def contents(self, result: Value, operands: Sequence[Padded], plan: Plan) -> Contents:
        """What each border of a result holds, given the padded operands."""
        flows = self.flows(plan)

        def held(border: Border) -> AbstractScalar:
            dims: dict[int, list[int]] = {}
            for link in flows:
                if any(each.value is result and each.dim in border for each in link.defined):
                    for use in link.uses:
                        dims.setdefault(use.position, []).append(use.dim)
            scalar = self.holds(border, {n: operands[n].at(own) for n, own in dims.items()})
            if isinstance(scalar, int | float):
                return scalar_of(number_attr(scalar, result.tensor_type.element))
            return scalar or AbstractScalar()

        return Contents.tabulate(grown_dims(plan.of_value(result)), held)

    def end_region(self, terminator: Operation, engine: "Engine") -> None:
        """Called once the ops before a terminator in one of the op's regions have been built."""

    def finish(self, engine: "Engine") -> None:
        """Called once all replaced ops are erased, for an op that `build` changed in place."""

    def read_padded(self, real: Value, padded: Padded, engine: "Engine") -> None:
        """If the op, which is not replaced, can do without unpadding `real`, have it do so."""


class LoopNestModel(PaddingModel[Op], ABC):
    """The model of an op that stands for a loop nest, which `--pad` can pad on its own.

    Its operands are its inputs, and then a destination for each result.
    """

    @property
    @abstractmethod
    def maps(self) -> Sequence[AffineMap]:
        """The indexing map of each operand."""

    @abstractmethod
    def extents_by_loop(self) -> list[list[Extent]]:
        """For each loop, the operand dims that it indexes alone."""

    @abstractmethod
    def check(self) -> Declined | None:
        """Why the op cannot be padded on its own, or None."""

    @abstractmethod
    def remedy(
        self,
        grown: Sequence[int],
        given: Mapping[int, PaddingValue],
        *,
        original_runs: bool,
        finite_math: bool,
    ) -> Remedy:
        """The padding values and the mask that keep the results when these loops grow."""

    def reads(self, position: int) -> bool:
        """Whether the elements of an operand are used in computing the results."""
        return not self.overwrites(position)

    @abstractmethod
    def rebuild(
        self, operands: Sequence[Value], masking: Masking, limits: Limits, rewriter: Rewriter
    ) -> Operation:
        """Insert the op on other operands just before it, masked past `limits` if it must be."""


def can_be_padded(value: Value) -> bool:
    """Whether the value is a ranked tensor with no encoding, whose elements have constants."""
    type_ = value.type
    return (
        isinstance(type_, TensorType) and not type_.encoding and zero_of(type_.element) is not None
    )


def loop_nest_ops() -> tuple[type[Operation], ...]:
    """The classes of the ops that have a `LoopNestModel`."""
    import_module(_OWN_MODELS)
    return tuple(kind for kind, model in _MODELS.items() if issubclass(model, LoopNestModel))


def model_of(op: Operation) -> PaddingModel[Any]:
    """A new model for the op, of the class that is registered for its own or a base class."""
    kind: type = type(op)
    return _model_class(kind)(op)


@cache
def _model_class(kind: type[Operation]) -> type[PaddingModel[Any]]:
    import_module(_OWN_MODELS)
    return next((_MODELS[base] for base in kind.__mro__ if base in _MODELS), PaddingModel)

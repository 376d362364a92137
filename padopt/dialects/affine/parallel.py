"""affine.parallel."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from padopt.affine import AffineExpr, AffineMap, dim, symbol
from padopt.dialects.affine.control import AffineLoop, induction_facts
from padopt.dialects.common.elementwise import REDUCTIONS
from padopt.ir import (
    I32,
    INDEX,
    Body,
    DenseElementsAttr,
    Fact,
    FloatType,
    Formula,
    IntegerAttr,
    IntegerType,
    Invalid,
    Operands,
    Results,
    TensorType,
    Type,
    Value,
)
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.parsing.reader import Argument, Use

_MOST_LOOPS = 1 << 16

_GROUPS: prop.Property[list[int]] = prop.Property(
    f"at most {_MOST_LOOPS} elements of type i32",
    lambda a: (
        isinstance(a, DenseElementsAttr)
        and a.type.element is I32
        and a.type.element_count <= _MOST_LOOPS
    ),
    DenseElementsAttr.integers,
    lambda sizes: DenseElementsAttr.of(
        TensorType((len(sizes),), I32), [IntegerAttr(size, I32) for size in sizes]
    ),
)


def _can_reduce(kind: str, type_: Type) -> bool:
    if kind.endswith("f"):
        return isinstance(type_, FloatType)
    return kind == "assign" or (isinstance(type_, IntegerType) and kind[-1] in ("i", type_.sign))


def _spans(groups: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(groups, initial=0))]


def _read_group(reader: Reader, word: str) -> tuple[AffineMap, list[Use]]:
    """Read one expression, or several in `min(...)` or `max(...)`."""
    if reader.accept(word):
        return reader.subscripts("()")
    ahead = 0
    while reader.kind(ahead) not in (",", ")", Kind.END):
        at = reader.position + ahead
        ahead += 1 + (reader.tokens.closer(at) - at if reader.kind(ahead) == "(" else 0)
    return reader.expressions(reader.position + ahead)


def _read_bounds(reader: Reader, word: str) -> tuple[AffineMap, list[int], list[Use]]:
    """One map for all the loops, how many of its results each loop has, and its operands."""
    groups = reader.delimited("()", lambda: _read_group(reader, word))
    dims: dict[str, Use] = {}
    symbols: dict[str, Use] = {}

    def position(known: dict[str, Use], use: Use) -> int:
        name = reader.tokens.texts[use]
        known.setdefault(name, use)
        return list(known).index(name)

    results: list[AffineExpr] = []
    for map_, uses in groups:
        own_dims = [dim(position(dims, use)) for use in uses[: map_.num_dims]]
        own_symbols = [symbol(position(symbols, use)) for use in uses[map_.num_dims :]]
        results += [result.replace(own_dims, own_symbols) for result in map_.results]
    whole = AffineMap(len(dims), len(symbols), tuple(results))
    return whole, [len(map_.results) for map_, _ in groups], [*dims.values(), *symbols.values()]


def _write_bounds(
    printer: Printer, word: str, groups: Sequence[int], map_: AffineMap, operands: Sequence[Value]
) -> str:
    def write(results: Sequence[AffineExpr]) -> str:
        text = printer.subscripts(map_.with_results(results), operands)
        return text if len(results) == 1 else f"{word}({text})"

    return ", ".join(write(map_.results[span]) for span in _spans(groups))


class ParallelOp(AffineLoop):
    name = "affine.parallel"
    reductions = prop.array_of(prop.keyword(*REDUCTIONS))
    lower_bounds_map = prop.affine_map().stored_as("lowerBoundsMap")
    lower_bounds_groups = _GROUPS.stored_as("lowerBoundsGroups")
    upper_bounds_map = prop.affine_map().stored_as("upperBoundsMap")
    upper_bounds_groups = _GROUPS.stored_as("upperBoundsGroups")
    steps = prop.array_of(prop.integer())
    inputs = Operands(INDEX)
    outputs = Results()
    body = Body("affine.yield", implicit=True)
    format = " {@loops}{attrs}"
    elided = (
        *("lowerBoundsMap", "lowerBoundsGroups", "upperBoundsMap", "upperBoundsGroups"),
        *("reductions", "steps"),
    )

    def bounds(self) -> Sequence[tuple[AffineMap, Sequence[Value]]]:
        count = self.lower_bounds_map.num_inputs
        return (
            (self.lower_bounds_map, self.operands[:count]),
            (self.upper_bounds_map, self.operands[count:]),
        )

    @classmethod
    def read_loops(cls, reader: Reader, draft: Draft) -> None:
        def read_argument() -> Argument:
            name = reader.use()
            return Argument(name, INDEX, reader.location(name))

        def read_reduction() -> str:
            if (kind := reader.string()) not in REDUCTIONS:
                raise reader.error(f"expected one of {', '.join(REDUCTIONS)}", reader.position - 1)
            return kind

        arguments = reader.delimited("()", read_argument)
        reader.expect("=")
        lower, lower_groups, lower_uses = _read_bounds(reader, "max")
        reader.expect("to")
        upper, upper_groups, upper_uses = _read_bounds(reader, "min")
        has_steps = reader.accept("step")
        draft.set(
            lower_bounds_map=lower,
            lower_bounds_groups=lower_groups,
            upper_bounds_map=upper,
            upper_bounds_groups=upper_groups,
            steps=reader.delimited("()", reader.integer) if has_steps else [1] * len(arguments),
            reductions=reader.delimited("()", read_reduction) if reader.accept("reduce") else [],
        )
        draft.uses["inputs"] = lower_uses + upper_uses
        draft.types["outputs"] = reader.arrow_types()
        draft.regions["body"] = reader.region(arguments)

    def write_loops(self, printer: Printer) -> str:
        lower, upper = self.bounds()
        text = f"({printer.values(self.body.block.arguments)})"
        text += f" = ({_write_bounds(printer, 'max', self.lower_bounds_groups, *lower)})"
        text += f" to ({_write_bounds(printer, 'min', self.upper_bounds_groups, *upper)})"
        if any(step != 1 for step in self.steps):
            text += f" step ({printer.sizes(self.steps)})"
        if self.results:
            kinds = ", ".join(f'"{kind}"' for kind in self.reductions)
            text += f" reduce ({kinds}) -> ({printer.types(self.result_types)})"
        return f"{text} {printer.region(self.body, arguments=False)}"

    def verify_signature(self) -> None:
        super().verify_signature()
        for groups, map_ in (
            (self.lower_bounds_groups, self.lower_bounds_map),
            (self.upper_bounds_groups, self.upper_bounds_map),
        ):
            is_partition = sum(groups) == len(map_.results) and min(groups, default=1) > 0
            if len(groups) != len(self.steps) or not is_partition:
                raise Invalid("needs a lower bound, an upper bound and a step for each loop")
        if len(self.reductions) != len(self.results):
            raise Invalid("needs one reduction for each result")
        for kind, type_ in zip(self.reductions, self.result_types, strict=True):
            if not _can_reduce(kind, type_):
                raise Invalid(f"cannot reduce {type_} with {kind}")

    def verify_structure(self) -> None:
        if [argument.type for argument in self.body.block.arguments] != [INDEX] * len(self.steps):
            raise Invalid(f"needs a body that takes {len(self.steps)} indices")
        super().verify_structure()

    def preconditions(self) -> Sequence[Formula] | None:
        return self.bound_conditions() if min(self.steps, default=1) > 0 else None

    def facts_about(self, value: Value) -> Sequence[Fact]:
        if value.op is not None:
            return ()
        lower, upper = (Formula.of_map(*bound) for bound in self.bounds())
        return induction_facts(
            lower[_spans(self.lower_bounds_groups)[value.index]],
            upper[_spans(self.upper_bounds_groups)[value.index]],
            self.steps[value.index],
        )

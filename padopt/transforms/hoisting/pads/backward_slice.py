"""The backward slice of a pad: what it needs from each loop and branch around it."""

from collections.abc import Iterable

from padopt.analysis.backward_slice import post_order
from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion import LoopDim, dims_of, is_bounded, is_steered_by_poison
from padopt.analysis.effects import first_with_effects
from padopt.analysis.sizes import shape_rule
from padopt.analysis.used_values import used_values
from padopt.dialects.affine.scopes import is_valid_symbol
from padopt.ir import INDEX, Block, Extent, Formula, LoopLike, Operation, Quantity, Value
from padopt.ir.sizes import Atom
from padopt.rewrite.declined import Declined
from padopt.transforms.hoisting.pads.nest import (
    Dependency,
    KnownSize,
    Level,
    bounds_of,
    describe_loop,
    divides_by_a_variable,
    initial_value,
    inputs_of,
    is_harmless,
    key_of,
    measured_by,
    spans_of,
    value_of,
    yielded_value,
)


class BackwardSlice:
    """Grows the slice one block at a time, from the inside out, and gives each level its role."""

    def __init__(self, root: Operation, bounds: Bounds, *, may_harm: bool = False) -> None:
        """Pass `may_harm` to skip the proofs of harmlessness, if the guards do not matter."""
        self._root = root
        self._bounds = bounds
        self._needed: dict[Atom, None] = dict.fromkeys(used_values(root))
        """The atoms that the slice so far uses from outside the blocks that it has left."""
        self._unchecked: list[Dependency] = [root]
        """The dependencies not yet proven harmless. They are proven only when a level needs it."""
        self._may_harm = may_harm
        self._affine_user = _first_needing_affine_dims([root])

    def leave(self, block: Block, accumulator: Value | None = None) -> list[Level] | Declined:
        """Extends the slice past `block`, and returns that block's levels, outermost first.

        The pad may depend on no iter_arg that changes, except `accumulator`.
        """
        op = block.parent_op
        assert op is not None
        dims = dims_of(op) if isinstance(op, LoopLike) else []
        dependencies, arguments = self._take_from(block)
        indexing = [dim for dim in dims if dim.variable in arguments]
        iter_args = [argument for argument in arguments if argument.index >= len(dims)]
        changing = [v for v in iter_args if v is not accumulator and yielded_value(v) is not v]
        if any(divides_by_a_variable(Formula.of(b)) for dim in dims for b in bounds_of(dim)):
            message = f"a bound of {describe_loop(op)} divides by a value that may be 0 above it"
            return Declined("enclosing-op", message, op, hint="compute the bound before the loop")
        self._affine_user = self._affine_user or _first_needing_affine_dims(dependencies)
        if refusal := self._refusal(dependencies, changing, indexing):
            return refusal
        self._unchecked += dependencies
        self._need(map(initial_value, iter_args))
        # Only a parallel loop has several dims, and their order is free. Indexing dims go
        # innermost, where no guard comes between them, so that one loop can stand for them all.
        inside_out = sorted(dims, key=indexing.__contains__)[::-1]
        levels = [self._level(block, dim, dim in indexing) for dim in inside_out]
        levels = levels or [self._level(block, None, is_indexing=False)]
        levels[0] = levels[0]._replace(dependencies=dependencies, iter_args=iter_args)
        return levels[::-1]

    def _level(self, block: Block, dim: LoopDim | None, is_indexing: bool) -> Level:
        level = Level(block, dim, "index", [], [])
        if dim is not None and is_indexing:
            self._need([*bounds_of(dim), dim.range.step])
            self._may_harm = self._may_harm or not self._may_copy_early(dim)
            return level
        may_not_run = dim is None or not dim.always_runs(self._bounds)
        if not may_not_run or self._is_all_harmless():
            return level._replace(role="unguarded", may_not_run=may_not_run)
        self._need(level.op.operands if dim is None else bounds_of(dim))
        return level._replace(role="guard", may_not_run=True)

    def _may_copy_early(self, dim: LoopDim) -> bool:
        """Whether it is harmless to speculate a copy of the loop, and to allocate all its tiles."""
        return (
            self._bounds.proves(dim.range.step, ">", 0)
            and not is_steered_by_poison(dim.loop)
            and (
                dim.constant_trips() is not None
                or any(is_bounded(span, self._bounds) for span in spans_of(dim))
            )
        )

    def _need(self, quantities: Iterable[Quantity]) -> None:
        for quantity in quantities:
            # A formula has no atom for a constant, but its op may have to be cloned.
            atoms = [quantity] if isinstance(quantity, Value) else Formula.of(quantity).atoms
            self._needed.update(dict.fromkeys(atoms))

    def _take_from(self, block: Block) -> tuple[list[Dependency], list[Value]]:
        """The dependencies and the block arguments that the slice needs from `block`."""
        sources: dict[Atom, Dependency | None] = {}

        def inputs(atom: Atom) -> Iterable[Atom]:
            if value_of(atom).block is not block:
                return ()
            source = sources[atom] = _dependency_for(atom)
            return () if source is None else reversed(inputs_of(source))

        atoms = post_order(reversed(self._needed), inputs)
        self._needed = {atom: None for atom in atoms if atom not in sources}
        dependencies = {key_of(each): each for each in sources.values() if each is not None}
        arguments = {value_of(atom): None for atom, each in sources.items() if each is None}
        if not block.ordered:
            block.renumber()
        return sorted(dependencies.values(), key=_position), list(arguments)

    def _refusal(
        self, dependencies: list[Dependency], changing: list[Value], indexing: list[LoopDim]
    ) -> Declined | None:
        if changing:
            iter_arg = changing[0]
            return Declined(
                "loop-carried",
                f"the pad depends on {iter_arg}, which {describe_loop(iter_arg.owner)} carries",
                iter_arg,
                f"{iter_arg} may change in each iteration",
                "if the pad is of an accumulator, outputs=true carries it through the loop",
            )
        for op in (self._root, *dependencies):
            if isinstance(op, Operation) and (culprit := first_with_effects(op)):
                return _has_effects(culprit)
        if indexing and indexing[0].loop.name == "affine.for" and self._affine_user:
            return _stays_affine(self._affine_user, indexing[0].loop)
        for dim in indexing:
            if not dim.counts_as_signed(self._bounds):
                return Declined(
                    "unsigned-loop",
                    f"the pad depends on {describe_loop(dim.loop)}, whose unsigned bounds may "
                    "have the top bit set",
                    dim.loop,
                    hint="drop `unsigned` if they never do",
                )
        return None

    def _is_all_harmless(self) -> bool:
        while self._unchecked and not self._may_harm:
            self._may_harm = not is_harmless(self._unchecked.pop(), self._bounds)
        return not self._may_harm


def _dependency_for(atom: Atom) -> Dependency | None:
    """The op or the shape rule that gives the atom; None if it comes from a block argument."""
    formula = shape_rule(atom) if isinstance(atom, Extent) or measured_by(atom.op) else None
    return value_of(atom).op if formula is None else KnownSize(atom, formula)


def _position(dependency: Dependency) -> tuple[bool, int]:
    op = value_of(dependency.size).op if isinstance(dependency, KnownSize) else dependency
    return (False, 0) if op is None else (True, op.order)


def _first_needing_affine_dims(dependencies: Iterable[Dependency]) -> Operation | None:
    """The first affine loop or branch in the dependencies that needs an enclosing affine loop."""
    ops = (each for each in dependencies if isinstance(each, Operation) and each.regions)
    for op in (inner for outer in ops for inner in outer.walk()):
        if op.regions and op.name.startswith("affine."):
            indices = [value for value in op.operands if value.type is INDEX]
            if not all(map(is_valid_symbol, indices)):
                return op
    return None


def _stays_affine(user: Operation, loop: Operation) -> Declined:
    return Declined(
        "enclosing-op",
        f"the pad depends on an {user.name}, which would not be valid in the scf.for that stands "
        f"for {describe_loop(loop)} in the copy nest",
        user,
        hint="lower it to scf first, with mlir-opt --lower-affine",
    )


def _has_effects(culprit: Operation) -> Declined:
    what = "is unknown to padopt" if culprit.is_unknown else "has effects"
    named = f" ({culprit.results[0]})" if culprit.results and culprit.results[0].name else ""
    return Declined(
        "has-effects",
        f"the pad depends on {culprit.name}{named}, which {what}",
        culprit,
        f"this {culprit.name} cannot be moved",
        "move it above the loops if its result is the same in every iteration",
    )

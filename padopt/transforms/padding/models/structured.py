"""Pads a linalg op with a body, and resets the padding that it would read or should leave.

The cheapest way that keeps the results is taken:

1. A producer without reductions selects the value that its users need in its padding.

       linalg.yield %y     =>     %masked = arith.select %in_bounds, %y, %zero
                                  linalg.yield %masked

2. A matmul or a convolution keeps its body, since back ends match on it. If an operand's border is
   not neutral for it, that border alone is filled.
3. Any other op masks its own added iterations.

A loop can grow if it indexes each output by itself, and each input by itself or in a window.
"""

from collections.abc import Iterable, Mapping, Sequence

from padopt.affine import AffineMap
from padopt.analysis.loop_roles import roles_of
from padopt.analysis.neutral import AddedIterations, PaddingValue
from padopt.analysis.padding_contents import Contents, Demand, PaddedIterations, scalar_of
from padopt.analysis.sizes import Sizes
from padopt.dialects.cf import AssertOp
from padopt.dialects.linalg import GenericOp, IndexOp, LinalgOp
from padopt.ir import Extent, Formula, Value, is_available
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.padding.core import masks
from padopt.transforms.padding.core.engine import Engine
from padopt.transforms.padding.core.growth import Padded, Plan, grown_dims
from padopt.transforms.padding.core.links import Link, Use
from padopt.transforms.padding.core.masks import Limits, Masking, Remedy
from padopt.transforms.padding.core.model import LoopNestModel
from padopt.transforms.padding.core.tensors import materialize_padding
from padopt.transforms.utils.iteration_space import find_obstacle


class StructuredModel(LoopNestModel[LinalgOp], op=LinalgOp):
    stop_reason = "it reads the dim through a window"
    _iterations: PaddedIterations

    @property
    def maps(self) -> Sequence[AffineMap]:
        return self.op.maps

    def extents_by_loop(self) -> list[list[Extent]]:
        return self.op.extents_by_loop()

    def obstacle(self) -> str | None:
        if reason := super().obstacle():
            return reason
        if not self.op.on_tensors:
            return "it works on memrefs"
        # An assertion runs only in the real iterations, since it makes the mask a branch.
        if not all(
            isinstance(op, AssertOp) or not (op.is_unknown or op.own_effects())
            for op in self.op.walk()
        ):
            return "its body has effects, or holds an op that padopt does not know"
        return None

    def check(self) -> Declined | None:
        if not self.op.on_tensors:
            message = "not padded: the op works on memrefs"
            return Declined("not-on-tensors", message, hint="pad earlier")
        return find_obstacle(self.op, "padded")

    def links(self, sizes: Sizes) -> Iterable[Link]:
        op, inputs = self.op, len(self.op.inputs)
        alone: list[list[Use]] = [[] for _ in op.iterators]
        windows: list[list[Use]] = [[] for _ in op.iterators]
        for position, map_ in enumerate(op.maps):
            for dim, subscript in enumerate(map_.results):
                for loop in subscript.used_dims():
                    (alone if subscript.kind == "dim" else windows)[loop].append(
                        Use(op, position, dim)
                    )
        for loop, uses in enumerate(alone):
            static = {Formula.of(use.extent).constant for use in uses} - {None}
            if len(static) < 2 and all(use.position < inputs for use in windows[loop]):
                results = (Extent(op.results[n - inputs], dim) for _, n, dim in uses if n >= inputs)
                yield Link(tuple(uses), tuple(results), loop, tuple(windows[loop]))

    def reads(self, position: int) -> bool:
        return bool(self.op.argument_of(position).users)

    def overwrites(self, position: int) -> bool:
        is_output = position >= len(self.op.inputs)
        return is_output and self.maps[position].is_permutation and not self.reads(position)

    def forwards(self, use: Use, defined: Value, padding: PaddingValue) -> bool:
        return self.op.copied_operand(defined.index) == use.position

    def remedy(
        self,
        grown: Sequence[int],
        given: Mapping[int, PaddingValue],
        *,
        original_runs: bool,
        finite_math: bool,
    ) -> Remedy:
        added = AddedIterations(
            self.op, grown, original_runs=original_runs, finite_math=finite_math
        )
        return masks.choose_remedy(self.op, added, given)

    def demands(self, plan: Plan) -> Mapping[int, Demand]:
        op, links = self.op, {link.loop or 0: link for link in plan.links[self.op]}
        self._iterations = PaddedIterations(
            op,
            list(links),
            original_runs=plan.has_first_iteration(op),
            finite_math=plan.finite_math,
        )
        unaided = self._masking([Contents()] * len(op.operands))
        if unaided == "none":
            return {}
        remedy = masks.choose_remedy(op, self._iterations.added, {})
        # Padding values are worth asking for only if they allow a cheaper mask.
        if remedy.masking in (unaided, "branch"):
            return {}
        read = [links[loop] for loop in masks.masked_loops(self._output_maps, links, unaided)]
        return {
            n: Demand(
                frozenset(u.dim for link in read for u in link.uses if u.position == n), value
            )
            for n, value in enumerate(remedy.values)
            if value is not None and self.reads(n)
            if n < len(op.inputs) or op.maps[n].is_permutation
        }

    @property
    def _output_maps(self) -> Sequence[AffineMap]:
        return self.maps[len(self.op.inputs) :]

    def _masking(self, contents: Sequence[Contents]) -> Masking:
        return masks.cheapest(lambda masked: self._iterations.accept(contents, masked=masked))

    def build(self, engine: Engine) -> None:
        op, plan, rewriter = self.op, engine.plan, engine.rewriter
        operands = [engine.operand(op, n) for n in range(len(op.operands))]
        masking = self._masking([operand.contents for operand in operands])
        for n, operand in enumerate(op.operands if masking != "none" and roles_of(op) else ()):
            if masking != "none" and (demand := engine.demands.of_operand.get((op, n))):
                operands[n] = engine.tensors.reset(operand, operands[n], demand, op)
                masking = self._masking([operand.contents for operand in operands])
        held = [operand.contents for operand in operands]
        contents = [
            Contents() if masking == "branch" else self._iterations.result(result.index, held)
            for result in op.results
        ]
        links, builder = {link.loop or 0: link for link in plan.links[op]}, rewriter.before(op)

        def limits(loops: Iterable[int]) -> Limits:
            uses = {loop: links[loop].uses[0] for loop in loops}
            return {
                loop: engine.tensors.limit(
                    use.extent, operands[use.position].growths[use.dim], builder
                )
                for loop, use in uses.items()
            }

        own_limits = limits(masks.masked_loops(self._output_maps, links, masking))
        selections = []
        for n, result in enumerate(op.results):
            grown = grown_dims(plan.of_value(result))
            demand = self._selectable_demand(result, engine)
            if demand and not demand.is_met(contents[n], grown):
                scalar = materialize_padding(demand.value, result.tensor_type.element, builder)
                along = {self._output_maps[n].results[dim].value for dim in demand.dims}
                selections.append((n, limits(loop for loop in links if loop in along), scalar))
                contents[n] = contents[n].overwritten(grown, demand.dims, scalar_of(demand.value))
        values = [operand.value for operand in operands]
        counted = {each.dim for each in op.region.block.ops if isinstance(each, IndexOp)}
        factored = [
            loop
            for loop, link in links.items()
            for _, n, dim in link.uses[:1]
            if loop in counted and (growth := operands[n].growths[dim]) and growth.factors
        ]
        digits = {n: own for n, own in limits(factored).items() if not isinstance(own, Value)}
        built = self._insert(values, bool(selections or digits) or masking != "none", rewriter)
        masks.renumber_indices(built, digits, rewriter)
        masks.mask(built, masking, own_limits, rewriter)
        for selection in selections:
            masks.select_padding_value(built, *selection, rewriter)
        results = zip(built.results, map(plan.of_value, op.results), contents, strict=True)
        engine.replace(op, [Padded(*result) for result in results])

    def _selectable_demand(self, result: Value, engine: Engine) -> Demand | None:
        """What the users ask of a result's padding, if a select in the body can give that."""
        demand = engine.demands.of_value.get(result)
        if demand is None or not self._output_maps[result.index].is_permutation:
            return None
        is_usable = not isinstance(demand.value, Value) or is_available(demand.value, self.op)
        return demand if is_usable else None

    def rebuild(
        self, operands: Sequence[Value], masking: Masking, limits: Limits, rewriter: Rewriter
    ) -> LinalgOp:
        built = self._insert(operands, masking != "none", rewriter)
        masks.mask(built, masking, limits, rewriter)
        return built

    def _insert(self, operands: Sequence[Value], as_generic: bool, rewriter: Rewriter) -> LinalgOp:
        inputs = len(self.op.inputs)
        built = self.op.with_operands(operands[:inputs], operands[inputs:])
        if as_generic and not isinstance(built, GenericOp):
            named, built = built, built.generalized()
            named.erase()
        return rewriter.before(self.op).insert(built)

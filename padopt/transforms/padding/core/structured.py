"""Builds a linalg op on padded tensors, and mends the padding that it would read or should leave.

The cheapest way that keeps the results is taken:

1. A producer without reductions selects the value that its users need in its padding.

       linalg.yield %y     =>     %masked = arith.select %in_bounds, %y, %zero
                                  linalg.yield %masked

2. A matmul or a convolution keeps its body, since back ends match on it. If an operand's border is
   not neutral for it, that border alone is filled.
3. Any other op masks its own added iterations.
"""

from padopt.analysis.dim_classes import Link
from padopt.analysis.loop_roles import roles_of
from padopt.analysis.padding_contents import Contents, scalar_of
from padopt.dialects.linalg import GenericOp, LinalgOp
from padopt.ir import Value, is_available
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.padding.core.demands import Demands
from padopt.transforms.padding.core.growth import Plan, grown_dims
from padopt.transforms.padding.core.tensors import Padded, Tensors
from padopt.transforms.padding.one_op import masks
from padopt.transforms.padding.one_op.building import materialize_padding


def build_structured(
    op: LinalgOp,
    operands: list[Padded],
    plan: Plan,
    demands: Demands,
    tensors: Tensors,
    rewriter: Rewriter,
) -> list[Padded]:
    """Build the op on its padded operands, just before it, and return its padded results."""
    iterations, links = demands.iterations[op], plan.links[op]

    def contents() -> list[Contents]:
        return [operand.contents for operand in operands]

    is_exact = iterations.accept(contents())
    if not is_exact and roles_of(op):
        for n, operand in enumerate(op.operands):
            if not is_exact and (demand := demands.of_operand.get((op, n))):
                operands[n] = tensors.mended(operand, operands[n], demand, op)
                is_exact = iterations.accept(contents())
    is_harmless = is_exact or iterations.accept(contents(), masked=True)
    results = [
        Padded(
            r,
            plan.of_value(r),
            iterations.result(r.index, contents()) if is_harmless else Contents(),
        )
        for r in op.results
    ]
    unmet = [
        (result, demand)
        for result in results
        if (demand := demands.of_value.get(result.value))
        if op.maps[len(op.inputs) + result.value.index].is_permutation
        if not demand.is_met(result.contents, grown_dims(result.growths))
        if not isinstance(demand.value, Value) or is_available(demand.value, op)
    ]

    values, builder = [operand.value for operand in operands], rewriter.before(op)
    built = op.with_operands(values[: len(op.inputs)], values[len(op.inputs) :])
    if (unmet or not is_exact) and not isinstance(built, GenericOp):
        named, built = built, built.generalized()
        named.erase()

    def limits(among: list[Link]) -> dict[int, Value]:
        loops = [(link.loop, link.uses[0].extent) for link in among if link.loop is not None]
        return tensors.limits(loops, builder)

    masked = [link for link in links if not is_harmless or len(link.defined) < len(op.results)]
    own_limits = {} if is_exact else limits(masked)
    selections = []
    for result, demand in unmet:
        along = [
            link
            for link in links
            if any(e.value is result.value and e.dim in demand.dims for e in link.defined)
        ]
        scalar = materialize_padding(demand.value, result.value.tensor_type.element, builder)
        selections.append((result.value.index, limits(along), scalar))
        results[result.value.index] = result._replace(
            contents=result.contents.overwritten(
                grown_dims(result.growths), demand.dims, scalar_of(demand.value)
            )
        )
    builder.insert(built)
    if not is_exact:
        mask = masks.select_accumulators if is_harmless else masks.branch_around_body
        mask(built, own_limits, rewriter)
    for selection in selections:
        masks.select_padding_value(built, *selection, rewriter)
    return [result._replace(value=new) for result, new in zip(results, built.results, strict=True)]

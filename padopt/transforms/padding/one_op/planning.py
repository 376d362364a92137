"""Decides how an op is padded: sizes, values, masks, and which earlier padding is reused."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.neutral import AbstractScalar, PaddingValue
from padopt.analysis.padding_contents import PaddingContents
from padopt.analysis.tensor_ops import is_uninitialised
from padopt.ir import Tileable, Value
from padopt.rewrite.declined import Declined
from padopt.transforms.padding.core.masks import Masking, Remedy
from padopt.transforms.padding.core.model import LoopNestModel, model_of
from padopt.transforms.padding.one_op.options import Options
from padopt.transforms.padding.one_op.reuse import padded_source
from padopt.transforms.padding.one_op.shapes import PaddedDim, PaddedLoop, plan_loops, plan_operands
from padopt.transforms.utils.iteration_space import static_size


class Caveat(NamedTuple):
    """A warning about what the user gave."""

    code: str
    message: str
    hint: str


class Plan(NamedTuple):
    op: Tileable
    model: LoopNestModel[Any]
    options: Options
    loops: list[PaddedLoop]
    shapes: list[list[PaddedDim | None]]
    padded: list[int]
    """The operands that get a pad, unless they are in `reused` or `grown`."""
    values: list[PaddingValue]
    reused: dict[int, Value]
    grown: list[int]
    """The operands that are a `tensor.empty`, and are replaced by a larger one."""
    masking: Masking
    caveats: list[Caveat]

    def summary(self) -> str:
        sizes = "x".join(str(loop.padded().constant).replace("None", "?") for loop in self.loops)
        parts = [f"padded the loops of {self.op.name} to {sizes}"]
        if fresh := [n for n in self.padded if n not in (*self.reused, *self.grown)]:
            parts.append(f"with {_describe(self.values, fresh)}")
        if self.reused:
            parts.append(f"reusing the padding of operand {', '.join(map(str, self.reused))}")
        if self.grown:
            parts.append(f"growing the tensor.empty of operand {', '.join(map(str, self.grown))}")
        if self.masking != "none":
            parts.append("and masked the added iterations, since no value is right for them")
        return ", ".join(parts)

    def grown_windows(self) -> list[Caveat]:
        """A warning if the padding more than doubles a window, which multiplies the work."""
        indices = [
            index for map_ in self.model.maps for index in map_.results if index.kind != "dim"
        ]
        for n in sorted({loop for index in indices for loop in index.used_dims()}):
            real, padded = static_size(self.loops[n].extent), self.loops[n].size
            if self.op.iterators[n] == "reduction" and real and padded and padded > 2 * real:
                message = f"the window of {self.op.name} grows from {real} to {padded} in dim {n}"
                hint = "choose loops by role, as in --pad='n=16 k=16', or use --align"
                return [Caveat("window-grows", message, hint)]
        return []


def plan(op: Tileable, options: Options, analyses: Analyses) -> Plan | Declined:
    """Decide how to pad an op that has a `LoopNestModel`. This changes nothing."""
    model, bounds = model_of(op), analyses.get(Bounds)
    assert isinstance(model, LoopNestModel)
    if missing := [loop for loop in options.sizes if loop >= len(op.iterators)]:
        message = f"not padded: there is no dim {missing[0]} among {len(op.iterators)} loops"
        return Declined("wrong-count", message, hint="dims are counted from 0")
    loops = model.check() or plan_loops(model, options, bounds)
    if isinstance(loops, Declined):
        return loops
    shapes = plan_operands(model, loops, options, bounds)
    if isinstance(shapes, Declined):
        return shapes
    padded = [
        n
        for n, shape in enumerate(shapes)
        if any(shape) or (shape and (options.pads_domain or options.is_nofold(n)))
    ]
    remedy_for = partial(
        model.remedy,
        [n for n, loop in enumerate(loops) if loop.grows],
        original_runs=not any(loop.may_gain_first_iteration for loop in loops),
        finite_math=options.finite_math,
    )
    values, masking, accepts = remedy_for(options.values)
    caveats = [_assumed_size(n, loop) for n, loop in enumerate(loops) if loop.is_assumed_to_fit]
    if options.values and not accepts(values):
        caveats.append(_harmful_values(remedy_for({}), padded))

    reused, grown = {}, []
    contents: list[PaddingValue | AbstractScalar] = list(values)
    for n in padded:
        if _stays_empty(op.operands[n], shapes[n]):
            grown.append(n)  # LLVM cannot compile a pad of no elements.
            continue
        if is_uninitialised(op.operands[n]) and options.grows_empties and not options.is_nofold(n):
            contents[n] = AbstractScalar()
            if not model.reads(n) or accepts(contents):
                grown.append(n)
            else:
                contents[n] = values[n]
        if (whole := padded_source(op.operands[n], shapes[n], bounds)) is None:
            continue
        contents[n] = held = analyses.get(PaddingContents).outside(whole, op.operands[n]).everywhere
        if (held.number is not None and held.number is values[n]) or accepts(contents):
            reused[n] = whole
        else:
            contents[n] = values[n]
    return Plan(op, model, options, loops, shapes, padded, values, reused, grown, masking, caveats)


def _stays_empty(operand: Value, shape: Sequence[PaddedDim | None]) -> bool:
    pairs = zip(operand.tensor_type.shape, shape, strict=True)
    return any(size == 0 and target is None for size, target in pairs)


def _describe(values: Sequence[PaddingValue], operands: Sequence[int]) -> str:
    """The values in words, such as "-inf for operand 0, 0.0 for operand 1"."""
    words = {n: getattr(values[n], "value", values[n]) for n in operands}
    return ", ".join(f"{'poison' if w is None else w} for operand {n}" for n, w in words.items())


def _harmful_values(better: Remedy, padded: list[int]) -> Caveat:
    return Caveat(
        "harmful-padding-value",
        "the given padding values may change the result",
        "leave them out, and the added iterations are masked"
        if better.masking != "none"
        else f"leave them out, to get {_describe(better.values, padded)}",
    )


def _assumed_size(position: int, loop: PaddedLoop) -> Caveat:
    return Caveat(
        "unproven-padding-size",
        f"dim {position} is padded to {loop.size}, but it is not proven to be at most that",
        "a larger size makes a pad amount negative; tile the op first",
    )

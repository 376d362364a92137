"""What every rewrite of a tensor.pad shares."""

from padopt.analysis.effects import first_with_effects
from padopt.dialects.tensor import PadOp
from padopt.ir import Value, integer_of
from padopt.rewrite.declined import Declined


def negative_amount(pad: PadOp) -> Declined | None:
    """The refusal for a pad that has a negative constant among its amounts."""
    for side, amounts in (("low", pad.mixed_low), ("high", pad.mixed_high)):
        for dim, amount in enumerate(amounts):
            if (number := integer_of(amount)) is not None and number < 0:
                return Declined(
                    "negative-amount",
                    f"the {side} pad amount of dim {dim} is negative: {number}",
                    amount if isinstance(amount, Value) else None,
                    hint="crop with tensor.extract_slice, and pad by amounts of 0 or more",
                )
    return None


def unfit_for_lowering(pad: PadOp) -> Declined | None:
    """The refusal for a pad that no slice op can stand in for."""
    return negative_amount(pad) or mixed_elements(pad.source, pad.result)


def mixed_elements(source: Value, result: Value) -> Declined | None:
    """MLIR's verifier lets a pad or a pack change the element type, but gives that no meaning."""
    before, after = source.tensor_type.element, result.tensor_type.element
    if before is after:
        return None
    message = f"the source holds {before}, but the result holds {after}"
    return Declined("mixed-elements", message, source, hint="convert the source first")


def effect_in_region(pad: PadOp) -> Declined | None:
    """The refusal of a rewrite that changes when or how often the pad's region runs."""
    if (culprit := first_with_effects(pad)) is None:
        return None
    message = f"the pad's region holds {culprit.name}, which may use memory or have an effect"
    return Declined("region-has-effects", message, culprit, hint="move it out of the region")


def has_encoding(pad: PadOp) -> Declined | None:
    """The refusal of a rewrite that lays the padded tensor out in memory."""
    for tensor in (pad.source, pad.result):
        if tensor.tensor_type.encoding is not None:
            message = f"{tensor} has an encoding, which may give it another layout in memory"
            return Declined("has-encoding", message, tensor, hint="set the encoding afterwards")
    return None


def pads_around(pad: PadOp) -> int:
    """How many pads hold this one. The deepest go first, because a pad's region may be copied."""
    return sum(isinstance(op, PadOp) for op in pad.ancestors())

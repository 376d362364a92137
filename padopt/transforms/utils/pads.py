"""Checks on a `tensor.pad` that several rewrites share."""

from padopt.analysis.effects import first_with_effects
from padopt.dialects.tensor import PadOp
from padopt.ir import Value, integer_of
from padopt.rewrite.declined import Declined


def negative_amount(pad: PadOp) -> Declined | None:
    """Declines a pad that has a negative constant among its amounts."""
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
    """Declines a pad that cannot be expressed with slice ops."""
    return negative_amount(pad) or mixed_elements(pad.source, pad.result)


def mixed_elements(source: Value, result: Value) -> Declined | None:
    """Declines a pad or a pack that changes the element type, which verifies but has no meaning."""
    before, after = source.tensor_type.element, result.tensor_type.element
    if before is after:
        return None
    message = f"the source holds {before}, but the result holds {after}"
    return Declined("mixed-elements", message, source, hint="convert the source first")


def effect_in_region(pad: PadOp) -> Declined | None:
    """Declines a pad whose region has effects, for a rewrite that changes when the region runs."""
    if (culprit := first_with_effects(pad)) is None:
        return None
    message = f"the pad's region holds {culprit.name}, which may use memory or have an effect"
    return Declined("region-has-effects", message, culprit, hint="move it out of the region")


def has_encoding(pad: PadOp) -> Declined | None:
    """Declines a pad of a tensor with an encoding, for a rewrite that lays it out in memory."""
    for tensor in (pad.source, pad.result):
        if tensor.tensor_type.encoding is not None:
            message = f"{tensor} has an encoding, which may give it another layout in memory"
            return Declined("has-encoding", message, tensor, hint="set the encoding afterwards")
    return None


def pads_around(pad: PadOp) -> int:
    """The number of pads around this one.

    Rewrite inner pads first, since a region may be copied.
    """
    return sum(isinstance(op, PadOp) for op in pad.ancestors())

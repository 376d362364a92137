"""What every rewrite of a tensor.pad shares."""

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

"""What a flag or a script asks of padding."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from padopt.analysis.neutral import PaddingValue

CopyBack = Literal["none", "linalg.copy", "bufferization.materialize_in_destination"]
Sizing = Literal["box", "run-time", "domain-multiple", "domain-exact"]


class Options(NamedTuple):
    sizes: Mapping[int, int | None]
    """For each loop to pad, its multiple, if it has one; for `domain-exact`, its new size."""
    sizing: Sizing = "box"
    """box: round up the static bound. run-time: round up dynamic sizes as they are. The other two
    are those of `pad_tiling_interface`, which gives each operand a pad even if it fits."""
    values: Mapping[int, PaddingValue] = {}
    """The padding values, by operand. If there are any, they are obeyed and nothing is masked."""
    nofold: Sequence[bool] = ()
    copy_back: CopyBack = "none"
    finite_math: bool = False
    grows_empties: bool = False
    """A `tensor.empty` is made larger instead of padded, where its padding cannot matter."""

    def is_nofold(self, operand: int) -> bool:
        return any(self.nofold[operand : operand + 1])

    @property
    def pads_domain(self) -> bool:
        return self.sizing.startswith("domain")

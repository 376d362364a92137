"""What a linalg body does with partly known scalars, and which values are neutral for it.

| To ask | Use |
|---|---|
| what is known about a scalar | `AbstractScalar` |
| what an op or a body gives for such scalars | `evaluate`, `evaluate_body` |
| whether an op is defined for them | `is_harmless` |
| which padding keeps an op's results, or whether some does | `AddedIterations` |
| whether a reduction may run in another order | `is_reorderable` |

The laws of each op come from its row in its dialect: see `padopt.ir.algebra`.
"""

from padopt.analysis.neutral.abstract_scalar import AbstractScalar
from padopt.analysis.neutral.definedness import is_harmless
from padopt.analysis.neutral.evaluation import evaluate, evaluate_body
from padopt.analysis.neutral.padding_values import AddedIterations, PaddingValue, zero_of
from padopt.analysis.neutral.reductions import is_reorderable

__all__ = [
    "AbstractScalar",
    "AddedIterations",
    "PaddingValue",
    "evaluate",
    "evaluate_body",
    "is_harmless",
    "is_reorderable",
    "zero_of",
]

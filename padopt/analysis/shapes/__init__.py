"""Gives each dim of a function as a polynomial of its few independent sizes.

Front ends compute shapes in i64, with selects, divisions and assertions. This analysis runs those
ops on polynomials, and learns from whatever always runs, until nothing more is learnt.

| Module | Its job |
|---|---|
| `polynomial` | polynomials over numbered symbols |
| `symbols` | what each symbol stands for, its range, and what it has been solved as |
| `evaluation` | runs integer ops and shape rules on polynomials |
| `learning` | `Shapes`, which finds the facts, and says where they hold |
| `arguments` | the dims of the arguments, and other sizes spelled in terms of those |

`analysis.sizes` follows the same shape rules, but learns nothing, so its answers hold anywhere.
"""

from padopt.analysis.shapes.learning import Guard, Shapes
from padopt.analysis.shapes.polynomial import Poly

__all__ = ["Guard", "Poly", "Shapes"]

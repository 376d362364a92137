"""Value bounds: what is known about index values and extents, from the ops that produce them.

An answer holds wherever the quantities in the question are defined. So a loop counts as running
only if the question depends on its induction variable. Index arithmetic is taken not to overflow.

Questions and answers are `Formula`s. Inside this package they are polynomials over numbered
variables, because elimination needs exact coefficients, where an affine expression wraps at 64
bits, and one spelling for each product of unknowns. No polynomial leaves the package.

The facts that a question reaches are solved by Fourier-Motzkin elimination, with a case split for
each `min` and `max`. This is tighter on two-level tiling than substituting bounds by sign, and
unlike an integer-set library it accepts steps that are known only at run time. Budgets on depth and
work keep a question's cost independent of the function's length; past them the answer is unknown.
The tests compare it with brute force.
"""

from padopt.analysis.bounds.queries import Answer, Bound, Bounds, Comparison
from padopt.analysis.bounds.terms import FactCache

__all__ = ["Answer", "Bound", "Bounds", "Comparison", "FactCache"]

"""Value bounds: what is known about index values and extents, from the ops that produce them.

An answer holds wherever the quantities in the question are defined. So a loop counts as running
only if the question depends on its induction variable. Index arithmetic is taken not to overflow.

Questions and answers are `Formula`s. Inside this package they are polynomials over numbered
variables, because elimination needs exact coefficients, where an affine expression wraps at 64
bits, and one spelling for each product of unknowns. No polynomial leaves the package.
"""

from padopt.analysis.bounds.queries import Answer, Bound, Bounds, Comparison
from padopt.analysis.bounds.terms import FactCache

__all__ = ["Answer", "Bound", "Bounds", "Comparison", "FactCache"]

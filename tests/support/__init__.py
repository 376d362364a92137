"""Helpers shared by the tests. docs/contributing.md shows how to test a rewrite.

`llvm` runs programs through LLVM; mark such a test `@llvm.needs_llvm`, or `@llvm.needs_iree`.

- `mlir_opt(text, *flags)` and `iree_opt(text, *flags)` give what LLVM 22 and LLVM 24 print.
- `run(text, *inputs, data=, function=)` gives, for each input and kind of data, the `.arguments`
  and `.results` as NumPy arrays, and how many `.pads` ran.
- `assert_same_results(before, after, *inputs)` gives the pads that ran before and after, in all.

An input has a shape or an array for each tensor and a number for each scalar, as in
`[(7, 9), (9, 13), 4]`. Shapes are filled with `mixed`, `negative`, `positive` and `infinite` data,
or with the kinds in `data=`. Give all inputs in one call: it costs three launches, however many
there are. `LLVMError` reports a slice out of bounds, a wrong cast, operand or pad size, a negative
size and a division by zero. `tensor.empty` holds NaNs or junk, so an uninitialised element shows.

| Module | What it has |
|---|---|
| `equivalence` | `assert_equivalent` and `assert_same`; `assert_same_or_stopped` for assertions |
| `buckets` | `static`, which asserts that a bucketed function is static and right |
| `rewrites` | `flags_that_rewrite` and `program_rewritten_by`, to assert that a rewrite happened |
| `programs`, `layers` | seeded programs, and graphs for fusion. Hypothesis is seeded too |
| `data` | `make_arguments` and `assert_same_arrays`, to run a program without LLVM |
| `fuzz` | mutants of the lit suite, for the front end |
| `pages` | runs the examples in the docs |
| `editing` | the `buffer` fixture, which talks to `padopt --lsp` as real editors do |
"""

import os
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = Path(sysconfig.get_path("scripts"))


def path_with_scripts():
    """A PATH on which this environment's `padopt`, `lit` and `filecheck` come first."""
    return os.pathsep.join([str(SCRIPTS), os.environ["PATH"]])

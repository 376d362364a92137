"""Proves that a function computes what another does, for all sizes and data.

`prover.prove` is the entry point, and docs/proofs.md explains the method. In the order of use:

- `terms`, `integers`, `elements`, `tensors`: the symbolic values.
- `execution`, `ops`, `operators`, `tables`, `summaries`: run a function on them, each loop once.
- `definedness`: the new function traps only where the original does.
- `assertions`: where the original stops at a `cf.assert`, the new function does too.
- `refinement`, `reductions`, `matching`, `induction`, `padding`: their results are the same.
- `vacuity`: the original is defined on some input that matters.
- `laws`: every assumption about arithmetic on data. `solver`: the interface to z3.

No rule of the rewrites is used here. A guess, such as which iteration writes an element, is always
checked by the solver, so a bad one can only make the proof fail.
"""

"""The pattern sets that fold empty tensors, slices, and values that loop bounds make constant."""

from padopt.dialects.transform.cleanup import FoldTensorEmptyOp, PatternsOp
from padopt.rewrite.greedy import Patterns
from padopt.script.adapters import pattern_set
from padopt.transforms.cleanup import fold_empty, fold_subsets, loop_facts


@pattern_set("tensor.fold_tensor_empty")
def empty_tensor_patterns(op: FoldTensorEmptyOp) -> Patterns:
    return fold_empty.patterns(op.fold_single_use_only)


@pattern_set("tensor.fold_tensor_subset_ops")
def subset_patterns(_: PatternsOp) -> Patterns:
    return fold_subsets.PATTERNS


@pattern_set("scf.for_loop_canonicalization")
def loop_patterns(_: PatternsOp) -> Patterns:
    return loop_facts.PATTERNS

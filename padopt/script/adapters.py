"""Finds the function that runs a script op. Its module is imported when the op is met."""

from collections.abc import Callable
from typing import Any, TypeVar

from padopt.ir import Operation
from padopt.ir.registry import REGISTRY
from padopt.rewrite.greedy import Patterns
from padopt.script.failures import Payloads
from padopt.script.state import State

Adapter = Callable[[Any, State], Payloads]
PatternSet = Callable[[Any], Patterns]
A = TypeVar("A", bound=Adapter)
P = TypeVar("P", bound=PatternSet)

_ADAPTERS = REGISTRY["transform"].adapters
_ADAPTERS.defer(
    __package__,
    applying="""apply_cse apply_dce apply_licm apply_patterns apply_registered_pass
        structured.generalize""",
    buffers="""bufferization.eliminate_empty_tensors bufferization.empty_tensor_to_alloc_tensor
        structured.bufferize_to_allocation""",
    cleanup="""affine.simplify_min_max_affine_ops apply_patterns.canonicalization
        apply_patterns.linalg.tiling_canonicalization""",
    constants="apply_patterns.tensor.rewrite_as_constant",
    control="foreach include sequence with_pdl_patterns",
    folding="""apply_patterns.scf.for_loop_canonicalization apply_patterns.tensor.fold_tensor_empty
        apply_patterns.tensor.fold_tensor_subset_ops""",
    hoisting="structured.hoist_pad structured.hoist_pad.build_packing_loop_nest",
    inspection="annotate debug.emit_param_as_remark debug.emit_remark_at print verify",
    lowering="""apply_patterns.linalg.decompose_pad structured.lower_pack
        structured.lower_unpack structured.rewrite_in_destination_passing_style
        tensor.make_loop_independent""",
    matching="""collect_matching foreach_match match.operation_empty match.operation_name
        match.param.cmpi""",
    navigation="""cast get_consumers_of_result get_defining_op get_operand get_parent_op
        get_producer_of_operand get_result merge_handles num_associations param.constant select
        split_handle structured.match""",
    packing="""apply_patterns.linalg.decompose_pack_unpack
        apply_patterns.tensor.fold_into_pack_and_unpack structured.pack structured.pack_greedily
        structured.pack_transpose""",
    padding="structured.pad structured.pad_tiling_interface",
    pdl_matching="pdl_match",
    restructuring="loop.hoist_loop_invariant_subsets structured.interchange structured.split",
    tiling="""loop.peel structured.fuse structured.fuse_into_containing_op
        structured.tile_using_for structured.tile_using_forall""",
    vectorizing="structured.vectorize",
)


def adapter(kind: type[Operation]) -> Callable[[A], A]:
    """Registers `run(op, state)`, which returns the payload of each of the op's results."""
    return lambda function: _ADAPTERS.add(kind.name, function)


def pattern_set(name: str) -> Callable[[P], P]:
    """Registers `patterns(op)`, which gives the patterns of `transform.apply_patterns.<name>`."""
    return lambda function: _ADAPTERS.add(f"transform.apply_patterns.{name}", function)


def is_implemented(op: Operation) -> bool:
    return op.name in _ADAPTERS


def implementation(op: Operation) -> Any:
    """An Adapter, or for an op inside `apply_patterns` a PatternSet."""
    return _ADAPTERS.get(op.name)

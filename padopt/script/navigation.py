"""Adapters for the script ops that make handles out of handles."""

from collections.abc import Sequence

from padopt.diagnostics import Note
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.transform import navigation as ops
from padopt.ir import IntegerAttr, Operation, Value
from padopt.rewrite.capture_barriers import is_barrier, seen_through, users_of
from padopt.script.adapters import adapter
from padopt.script.failures import Payloads, definite, silenceable
from padopt.script.state import State

_TILEABLE = {"linalg.pack", "linalg.unpack", "linalg.softmax", "tensor.pad"}
_LOOPS = {"affine.for", "affine.parallel", "scf.for", "scf.forall", "scf.parallel", "scf.while"}


def _has_interface(op: Operation, interface: str) -> bool:
    if interface == "LoopLikeInterface":
        return op.name in _LOOPS
    return isinstance(op, LinalgOp) or (interface == "TilingInterface" and op.name in _TILEABLE)


def _matches(op: ops.MatchOp, found: Operation) -> bool:
    if op.ops is not None and found.name not in op.ops:
        return False
    if op.interface is not None and not _has_interface(found, op.interface):
        return False
    if op.op_attrs is not None:
        attributes = {**found.attributes, **found.derived_attributes()}
        if any(attributes.get(key) is not value for key, value in op.op_attrs.entries):
            return False
    if op.filter_result_type is not None and found.result_types != [op.filter_result_type]:
        return False
    if (wanted := op.filter_operand_types) is not None:
        # A single type in the filter applies to every operand.
        count = len(found.operands) if len(wanted) == 1 else 1
        return found.operand_types == list(wanted) * count
    return True


def inner_first(op: Operation, found: list[Operation] | None = None) -> list[Operation]:
    """The op and all that it holds, each after those inside it, as mlir-opt walks them."""
    found = [] if found is None else found
    for region in op.regions:
        for block in region.blocks:
            for inner in block.ops:
                inner_first(inner, found)
    if not is_barrier(op):
        found.append(op)
    return found


@adapter(ops.MatchOp)
def match(op: ops.MatchOp, state: State) -> Payloads:
    targets = state.ops(op.target)
    if len(targets) != 1:
        message = f"requires exactly one target handle, but {op.target} holds {len(targets)} ops"
        raise definite(op, "handle-size", message)
    return [[found for found in inner_first(targets[0]) if _matches(op, found)]]


@adapter(ops.SelectOp)
def select(op: ops.SelectOp, state: State) -> Payloads:
    return [[target for target in state.ops(op.target) if target.name == op.op_name]]


@adapter(ops.GetProducerOfOperandOp)
def get_producer_of_operand(op: ops.GetProducerOfOperandOp, state: State) -> Payloads:
    producers, number = [], op.operand_number
    for target in state.ops(op.target):
        exists = 0 <= number < len(target.operands)
        producer = seen_through(target.operands[number]).op if exists else None
        if producer is None:
            why = f"{target.operands[number]} is an argument" if exists else "there is none"
            message = f"could not find a producer for operand number: {number} of {target.name}"
            note = Note("target op", target.location)
            raise silenceable(op, "no-producer", f"{message}: {why}", note)
        producers.append(producer)
    return [producers]


@adapter(ops.GetConsumersOfResultOp)
def get_consumers_of_result(op: ops.GetConsumersOfResultOp, state: State) -> Payloads:
    targets = state.ops(op.target)
    if not targets:
        return [[]]
    if len(targets) > 1:
        raise definite(op, "handle-size", "handle must be mapped to exactly one payload op")
    if not 0 <= op.result_number < len(targets[0].results):
        raise definite(op, "bad-position", "result number overflow")
    # The latest use comes first, as in mlir-opt.
    return [users_of(targets[0].results[op.result_number])[::-1]]


def _is_isolated(op: Operation) -> bool:
    """An unknown op without operands or results that captures nothing is taken to be isolated.

    That is the shape of other projects' functions, such as `util.func` and `gpu.func`.
    """
    if not op.is_unknown:
        return op.is_isolated
    return not (op.operands or op.results or op.captured_values())


@adapter(ops.GetParentOp)
def get_parent_op(op: ops.GetParentOp, state: State) -> Payloads:
    parents = []
    for target in state.ops(op.target):
        fitting = [
            parent
            for parent in target.ancestors()
            if (_is_isolated(parent) or not op.isolated_from_above)
            and op.op_name in (None, parent.name)
        ]
        if len(fitting) >= op.nth_parent:
            parents.append(fitting[op.nth_parent - 1])
        elif op.allow_empty_results:
            return [[]]
        else:
            message = "could not find a parent op that matches all requirements"
            raise silenceable(op, "no-parent", message, Note("target op", target.location))
    return [list(dict.fromkeys(parents)) if op.deduplicate else parents]


@adapter(ops.GetDefiningOp)
def get_defining_op(op: ops.GetDefiningOp, state: State) -> Payloads:
    values: list[Value] = state.handles[op.target]
    for value in values:
        if value.op is None:
            note = Note("target value", value.location)
            raise silenceable(op, "no-producer", "cannot get defining op of block argument", note)
    return [[value.op for value in values]]


def _pick(op: ops.GetValuesOp, target: Operation, values: Sequence[Value]) -> list[Value]:
    for position in op.raw_position_list:
        if not -len(values) <= position < len(values):
            message = f"position {position} is out of range for {len(values)} values"
            note = Note("while considering positions of this payload operation", target.location)
            raise silenceable(op, "bad-position", message, note)
    listed = [position % len(values) for position in op.raw_position_list]
    if op.is_all or op.is_inverted:
        listed = [position for position in range(len(values)) if position not in listed]
    return [seen_through(values[position]) for position in listed]


@adapter(ops.GetOperandOp)
def get_operand(op: ops.GetOperandOp, state: State) -> Payloads:
    return [[value for each in state.ops(op.target) for value in _pick(op, each, each.operands)]]


@adapter(ops.GetResultOp)
def get_result(op: ops.GetResultOp, state: State) -> Payloads:
    return [[value for each in state.ops(op.target) for value in _pick(op, each, each.results)]]


@adapter(ops.SplitHandleOp)
def split_handle(op: ops.SplitHandleOp, state: State) -> Payloads:
    items, count = state.handles[op.handle], len(op.results)
    may_be_short = not op.fail_on_payload_too_small or (op.pass_through_empty_handle and not items)
    may_be_long = op.overflow_result is not None
    if (len(items) < count and not may_be_short) or (len(items) > count and not may_be_long):
        message = f"{op.handle} expected to contain {count} payloads but it contains {len(items)}"
        raise silenceable(op, "handle-size", f"{message} payloads")
    results = [items[position : position + 1] for position in range(count)]
    if op.overflow_result is not None:
        results[op.overflow_result] += items[count:]
    return results


@adapter(ops.MergeHandlesOp)
def merge_handles(op: ops.MergeHandlesOp, state: State) -> Payloads:
    items = [item for handle in op.handles for item in state.handles[handle]]
    return [list(dict.fromkeys(items)) if op.deduplicate else items]


@adapter(ops.CastOp)
def cast(op: ops.CastOp, state: State) -> Payloads:
    return [state.ops(op.target)]


@adapter(ops.NumAssociationsOp)
def num_associations(op: ops.NumAssociationsOp, state: State) -> Payloads:
    return [[IntegerAttr(len(state.handles[op.handle]))]]


@adapter(ops.ParamConstantOp)
def param_constant(op: ops.ParamConstantOp, state: State) -> Payloads:
    return [[op.value]]

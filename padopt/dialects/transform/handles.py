"""The types of handles, and the base class of the ops that pass them around."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from padopt.ir import DYNAMIC, DialectType, Invalid, Operand, Operation, Type, Value
from padopt.ir.constraints import Constraint, either

ANY_OP = DialectType("transform.any_op")
PDL_OPERATION = DialectType("pdl.operation")

MOVED_OPS = {"tensor.pack": "linalg.pack", "tensor.unpack": "linalg.unpack"}
"""A script op that has one of the older names does not verify, and so is read as one of 2023."""


def _named(description: str, *names: str) -> Constraint:
    return Constraint(
        description,
        lambda t: (
            isinstance(t, DialectType) and t.name in names and parameter_of(t) not in MOVED_OPS
        ),
    )


OPS = _named("a handle to ops", "transform.any_op", "transform.op", "pdl.operation")
VALUES = _named("a handle to values", "transform.any_value")
PARAMS = _named(
    "a parameter",
    "transform.param",
    "transform.any_param",
    "transform.affine_map",
    "transform.type",
)
HANDLE = either(OPS, VALUES, PARAMS)
SIZE = either(PARAMS, OPS)

TYPES = "{attrs} : {signature(operands, results)}"
"""How the format of most script ops ends."""


def handle_to(op_name: str) -> DialectType:
    return DialectType("transform.op", f'<"{op_name}">')


def parameter_of(type_: Type) -> str:
    """The `i64` of `!transform.param<i64>`, or the op's name in `!transform.op<"...">`."""
    return type_.body[1:-1].strip().strip('"') if isinstance(type_, DialectType) else ""


def same_kind(first: Type, second: Type) -> bool:
    """Whether both hold ops, both values or both parameters."""
    return all(kind.accepts(first) == kind.accepts(second) for kind in (OPS, VALUES, PARAMS))


class ScriptOp(Operation):
    allows_repeated_targets: ClassVar[bool] = False
    """Whether a handle that it consumes may hold an op twice."""

    def consumed_handles(self) -> Sequence[Value]:
        """The operands that may not be used after this op."""
        return ()

    def sequence_names(self) -> Sequence[tuple[str, ...]]:
        """The references to the named sequences that this op runs."""
        return ()


class TargetOp(ScriptOp):
    """A script op that works on the ops in one handle."""

    target = Operand(OPS)

    consumes_target: ClassVar[bool] = False

    def consumed_handles(self) -> Sequence[Value]:
        return (self.target,) if self.consumes_target else ()


class ReplacingOp(TargetOp):
    """A script op that consumes its target, and returns handles to what took its place."""

    consumes_target = True
    format = " {target}" + TYPES

    def result_hints(self) -> Sequence[str]:
        fields = self.schema.results
        return [field.name for field in fields if field.values(self)] if len(fields) > 1 else ()


def check_sizes(name: str, static: Sequence[int], dynamic: Sequence[Value]) -> None:
    if static.count(DYNAMIC) != len(dynamic):
        raise Invalid(f"needs one operand for each dynamic entry of '{name}'")


def check_permutation(name: str, order: Sequence[int]) -> None:
    if sorted(order) != list(range(len(order))):
        raise Invalid(f"expects {name} to be a permutation, found {list(order)}")


def is_script_op(op: Operation) -> bool:
    """Whether the op is in the transform dialect, be it known to padopt or not."""
    return op.name.startswith("transform.")


def outermost_script_ops(holder: Operation) -> Iterator[Operation]:
    for region in holder.regions:
        for op in (op for block in region.blocks for op in block.ops):
            if is_script_op(op):
                yield op
            elif op.regions:
                yield from outermost_script_ops(op)


def is_consumed(handle: Value) -> bool:
    return any(
        isinstance(user, ScriptOp) and handle in user.consumed_handles() for user in handle.users
    )

"""Changes an op's operands and types in place, with casts around it, if the outcome verifies.

Every pattern that makes a size static goes through this module, and so has one more condition than
its own docstring states: the new op must verify. A size that is wrong only in code that never runs
must not become an error by being made static.
"""

from collections.abc import Sequence
from typing import Any

from padopt.affine.expr import fits_int64
from padopt.dialects.tensor import CastOp
from padopt.ir import (
    DYNAMIC,
    Invalid,
    Operation,
    Shape,
    Size,
    TensorType,
    Type,
    Value,
    integer_of,
    shapes_agree,
)
from padopt.ir.verifier import verify_signature
from padopt.memo import memoized
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.utils.slicing import cast_to


class _PlannedCast(Value):
    __slots__ = ("source",)

    def __init__(self, source: Value, type_: Type) -> None:
        super().__init__(type_, None, 0)
        self.source = source


def planned_cast(tensor: Value, shape: Sequence[int]) -> Value:
    """Stand in for a cast of the tensor to this shape, which `update_if_valid` will insert."""
    type_ = tensor.tensor_type.with_shape(shape)
    return tensor if type_ is tensor.type else _PlannedCast(tensor, type_)


def defining_op(value: Value, name: str) -> Operation | None:
    """Return the op that defines the value, if that op has this name."""
    return value.op if value.op is not None and value.op.name == name else None


def is_as_static(type_: Type, other: Type) -> bool:
    """Whether two tensor types are equal, except that the first may have more static sizes."""
    return (
        isinstance(type_, TensorType)
        and isinstance(other, TensorType)
        and type_.with_shape(other.shape) is other
        and type_.rank == other.rank
        and all(b in (a, DYNAMIC) for a, b in zip(type_.shape, other.shape, strict=True))
    )


def uncast(value: Value) -> Value:
    """The source of a cast that only forgets sizes; any other value as it is."""
    cast = value.op
    if isinstance(cast, CastOp) and is_as_static(cast.source.type, value.type):
        return cast.source
    return value


def refined(shape: Shape, known: Sequence[int]) -> Shape:
    """`shape`, with `known` in the place of each dynamic size."""
    return tuple(b if a == DYNAMIC else a for a, b in zip(shape, known, strict=True))


def has_integer_operand(op: Operation) -> bool:
    """Whether some operand is an integer or index constant."""
    return not {None}.issuperset(map(integer_of, op.operands))


def static_where_valid(sizes: Sequence[Size]) -> list[Size]:
    """The sizes with each constant as a number, unless it is negative."""
    numbers = map(integer_of, sizes)
    return [size if n is None or n < 0 else n for size, n in zip(sizes, numbers, strict=True)]


def verifies(op: Operation) -> bool:
    """Whether a detached op, which may lack its regions, passes the verifier."""
    try:
        verify_signature(op)
        if not op.schema.regions and not op.parents:
            op.verify_structure()
    except Invalid:
        return False
    return True


def update_if_valid(
    op: Operation,
    rewriter: Rewriter,
    shapes: Sequence[Shape] | None = None,
    operands: Sequence[Value] | None = None,
    **fields: Any,
) -> bool:
    """Give the op new fields or operands, and its results new shapes, if it then verifies.

    Returns False, with the IR untouched, if it would not verify or if nothing would change.
    """
    types: Sequence[Type] = op.result_types
    if shapes is not None:
        types = [r.tensor_type.with_shape(s) for r, s in zip(op.results, shapes, strict=True)]
    trial = type(op)(op.operands if operands is None else operands, types, dict(op.attributes))
    if fields:
        trial.update(**fields)
    operands = trial.operands
    casts = [(v.source.type, v.type) for v in operands if isinstance(v, _PlannedCast)]
    is_sound = (
        (operands, trial.attributes, types) != (op.operands, op.attributes, op.result_types)
        and all(_may_cast(*pair) for pair in (*casts, *zip(op.result_types, types, strict=True)))
        and verifies(trial)
    )
    trial.erase()
    if not is_sound:
        return False
    # The block of an op that feeds its parent has no room for casts.
    before = rewriter.before(op.parent_op if op.feeds_parent and op.parent_op else op, op)
    op.attributes = trial.attributes
    rewriter.set_operands(
        op,
        [
            insert_cast(before, v.source, v.type) if isinstance(v, _PlannedCast) else v
            for v in operands
        ],
    )
    after = rewriter.after(op)
    for result, type_ in zip(op.results, types, strict=True):
        refine_type(result, type_, after, rewriter)
    return True


@memoized
def _may_cast(first: Type, second: Type) -> bool:
    if isinstance(first, TensorType) and isinstance(second, TensorType):
        return shapes_agree(first.shape, second.shape) and all(map(fits_int64, second.shape))
    return first is second


def insert_cast(builder: Builder, tensor: Value, type_: Type) -> Value:
    """Call `cast_to` if the types differ, and name the new value for `--keep-names`."""
    if tensor.type is type_:
        return tensor
    assert isinstance(type_, TensorType)
    return name_after(cast_to(builder, tensor, type_), tensor, "cast")


def refine_type(value: Value, type_: Type, builder: Builder, rewriter: Rewriter) -> None:
    """Change the type of a value. Its users get a cast to the old type."""
    if (old := value.type) is type_:
        return
    rewriter.set_type(value, type_)
    if value.users:
        back = insert_cast(builder, value, old)
        rewriter.replace_uses(value, back, lambda user: user is not back.op)


def replace_by_cast(op: Operation, values: Sequence[Value], rewriter: Rewriter) -> bool:
    """Replace the op's results by tensors whose types differ at most in what sizes they know."""
    pairs = list(zip(values, op.results, strict=True))
    for value, result in pairs:
        type_ = value.tensor_type
        is_alike = type_.with_shape(result.tensor_type.shape) is result.type
        if value.op is op or not is_alike or not _may_cast(type_, result.type):
            return False
    builder = rewriter.before(op)
    rewriter.replace(op, [insert_cast(builder, value, result.type) for value, result in pairs])
    return True


def replace_if_valid(op: Operation, rewriter: Rewriter, *made: Operation) -> bool:
    """Insert the detached ops and replace `op` by the last one, if they all verify."""
    if not all(map(verifies, made)):
        for new in made:
            new.erase()
        return False
    builder = rewriter.before(op)
    for new in made:
        builder.insert(new)
    rewriter.replace(op, [insert_cast(builder, made[-1].result, op.result.type)])
    return True

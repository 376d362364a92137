"""What the ops on buffers share: strides, subscripts and alignment."""

from collections.abc import Sized
from typing import NamedTuple

from padopt.affine import AffineExpr, constant
from padopt.ir import (
    DYNAMIC,
    AffineMapAttr,
    Invalid,
    MemRefType,
    StridedLayoutAttr,
    Type,
    Value,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import Constraint


class StridedLayout(NamedTuple):
    """The strides and the offset of a memref, in elements. Any of them may be DYNAMIC."""

    strides: tuple[int, ...]
    offset: int


def times(a: int, b: int) -> int:
    """A product of numbers that may be DYNAMIC."""
    return DYNAMIC if a and b and DYNAMIC in (a, b) else a * b


def plus(a: int, b: int) -> int:
    return DYNAMIC if DYNAMIC in (a, b) else a + b


def find_layout(type_: MemRefType) -> StridedLayout | None:
    """The memref's strides and offset, or None if its layout is not strided."""
    layout = type_.layout
    if isinstance(layout, StridedLayoutAttr):
        return StridedLayout(layout.strides, layout.offset)
    if isinstance(layout, AffineMapAttr):
        return _layout_of_map(layout, type_.rank)
    if layout is not None:
        return None
    strides, stride = [], 1
    for size in reversed(type_.shape):
        strides.append(stride)
        stride = times(stride, size or DYNAMIC)
    return StridedLayout(tuple(reversed(strides)), 0)


def _layout_of_map(layout: AffineMapAttr, rank: int) -> StridedLayout | None:
    if len(layout.value.results) != 1:
        return None
    address = layout.value.simplified().results[0]
    if any(part.kind in ("mod", "floordiv", "ceildiv") for part in address.walk()):
        return None

    def at(unit: int | None) -> AffineExpr:
        return address.replace([constant(int(n == unit)) for n in range(rank)], ())

    parts = layout.value.with_results([at(None), *(at(n) - at(None) for n in range(rank))])
    offset, *strides = (
        part.value if part.kind == "constant" else DYNAMIC for part in parts.simplified().results
    )
    return StridedLayout(tuple(strides), offset)


def memref_type(value: Value) -> MemRefType:
    assert isinstance(value.type, MemRefType)
    return value.type


def layout_of(value: Value) -> StridedLayout:
    layout = find_layout(memref_type(value))
    if layout is None:
        raise Invalid(f"needs a memref with a strided layout, not {value.type}")
    return layout


STRIDED = Constraint(
    "a ranked memref with a strided layout",
    lambda type_: isinstance(type_, MemRefType) and find_layout(type_) is not None,
)
STATIC_MEMREF = Constraint(
    "a memref of static shape", lambda type_: isinstance(type_, MemRefType) and type_.is_static
)


def alignment() -> prop.Property[int | None]:
    number = prop.integer()
    return number.changed(
        description="a positive power of two of type i64",
        accepts=lambda a: number.accepts(a) and a.value > 0 and a.value.bit_count() == 1,
    ).optional()


def check_index_count(base: Value, indices: Sized) -> None:
    if len(indices) != base.shaped_type.rank:
        raise Invalid(
            f"needs {base.shaped_type.rank} indices for {base.type}, but has {len(indices)}"
        )


def check_same(part: str, first: Type, second: Type) -> None:
    """Raise `Invalid` unless both types have the same "element" or memory "space"."""
    if getattr(first, part) is not getattr(second, part):
        noun = "element type" if part == "element" else "memory space"
        raise Invalid(f"needs the same {noun} in {first} and {second}")


def check_dynamic_sizes(result: Value, sizes: Sized) -> None:
    wanted = result.shaped_type.shape.count(DYNAMIC)
    if len(sizes) != wanted:
        raise Invalid(f"needs {wanted} dynamic sizes for {result.type}, but has {len(sizes)}")


def has_identity_layout(type_: MemRefType) -> bool:
    """Whether the layout is the identity map. `strided<[1]>` is, though the type keeps it."""
    return type_.layout is None or type_.layout is StridedLayoutAttr((1,), 0)


def check_plain_layout(*values: Value) -> None:
    for value in values:
        if isinstance(value.type, MemRefType) and not has_identity_layout(value.type):
            raise Invalid(f"needs the identity layout, but has {value.type}")

"""The ops that allocate a buffer, copy a tensor into it, and hand it back as a tensor."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from padopt.dialects.bufferization import MaterializeInDestinationOp, ToBufferOp, ToTensorOp
from padopt.dialects.linalg import CopyOp
from padopt.ir import (
    DYNAMIC,
    Attribute,
    IntegerAttr,
    MemRefType,
    Size,
    StridedLayoutAttr,
    Type,
    Value,
    split_sizes,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after

AllocName = Literal["memref.alloc", "memref.alloca"]
CopyName = Literal["bufferization.materialize_in_destination", "memref.copy", "linalg.copy"]


class Options(NamedTuple):
    memory_space: Attribute | None = None
    alloc_op: AllocName = "memref.alloc"
    copy_op: CopyName = "bufferization.materialize_in_destination"
    deallocates: bool = False
    """A buffer on the heap is freed at the end of its block."""

    @property
    def on_stack(self) -> bool:
        return self.alloc_op == "memref.alloca"


def allocate(
    builder: Builder, like: Value, sizes: Sequence[Size], options: Options, rewriter: Rewriter
) -> Value:
    """Build a buffer for a tensor. `sizes` has values just where the tensor's type is dynamic."""
    space, type_ = options.memory_space, like.tensor_type
    if isinstance(space, IntegerAttr) and space.value == 0:
        space = None
    memref = MemRefType(type_.shape, type_.element, None, space)
    buffer = builder.create(options.alloc_op, dynamic_sizes=split_sizes(sizes)[1], memref=memref)
    if options.deallocates and not options.on_stack:
        last = builder.block.last
        assert last is not None
        at_end = rewriter.before if last.is_terminator else rewriter.after
        at_end(last, buffer).create("memref.dealloc", memref=buffer.result)
    return name_after(buffer.result, like, "buffer")


def view_for_reading(builder: Builder, tensor: Value) -> Value:
    """Build a memref of a tensor, with a layout that fits whatever buffer the tensor gets."""
    type_ = tensor.tensor_type
    layout = StridedLayoutAttr((DYNAMIC,) * type_.rank, DYNAMIC)
    memref = MemRefType(type_.shape, type_.element, layout)
    view = builder.insert(ToBufferOp.create(tensor=tensor, read_only=True, buffer=memref))
    return name_after(view.result, tensor, "buffer")


def copy_into(builder: Builder, tensor: Value, buffer: Value, options: Options) -> None:
    if options.copy_op == "memref.copy":
        builder.create("memref.copy", source=view_for_reading(builder, tensor), target=buffer)
    elif options.copy_op == "linalg.copy":
        builder.insert(CopyOp.build(view_for_reading(builder, tensor), buffer))
    else:
        builder.insert(MaterializeInDestinationOp.build(tensor, buffer))


def as_tensor(builder: Builder, buffer: Value, type_: Type) -> Value:
    """Build the one tensor that stands for a buffer, and that may be updated in place."""
    op = ToTensorOp.create(buffer=buffer, restrict=True, writable=True, result=type_)
    return builder.insert(op).result

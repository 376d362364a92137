"""The memref dialect."""

from padopt.ir.registry import REGISTRY

DIALECT = REGISTRY["memref"]
DIALECT.ops.defer(
    __name__,
    buffers="alloc alloca copy dealloc dim load rank store",
    views="cast collapse_shape expand_shape memory_space_cast reinterpret_cast reshape subview"
    " transpose view",
    storage="alloca_scope alloca_scope.return assume_alignment distinct_objects"
    " extract_aligned_pointer_as_index extract_strided_metadata get_global global realloc",
    atomics_and_dma="atomic_rmw atomic_yield dma_start dma_wait generic_atomic_rmw prefetch",
)
__getattr__ = DIALECT.find_class

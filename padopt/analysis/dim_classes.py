"""Dim classes: the tensor dims that must grow together if one of them is padded.

Each op that padding can cross links some dims of its operands and results. A dim that is in no link
is pinned: the op needs it at its real size. The classes are what the links join.
"""

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from padopt.analysis.effects import is_effect_free
from padopt.analysis.neutral import zero_of
from padopt.analysis.sizes import Sizes
from padopt.dialects.common.elementwise import ElementwiseOp
from padopt.dialects.linalg import FillOp, LinalgOp, SoftmaxOp
from padopt.dialects.scf import IfOp
from padopt.dialects.tensor import (
    CastOp,
    CollapseShapeOp,
    ConcatOp,
    EmptyOp,
    ExpandShapeOp,
    ExtractSliceOp,
    GenerateOp,
    InsertSliceOp,
    PadOp,
    SplatOp,
)
from padopt.ir import (
    DYNAMIC,
    DenseElementsAttr,
    Extent,
    FloatType,
    Formula,
    LoopLike,
    Operation,
    TensorType,
    Type,
    Value,
    constant_of,
    integer_of,
    number_attr,
)
from padopt.ir.dominance import immediate_dominators


class Use(NamedTuple):
    """One dim of one operand of an op."""

    op: Operation
    position: int
    dim: int

    @property
    def extent(self) -> Extent:
        return Extent(self.op.operands[self.position], self.dim)


class Link(NamedTuple):
    """Dims that one op needs to be equal: of what it uses, and of what it defines."""

    uses: tuple[Use, ...]
    defined: tuple[Extent, ...]
    loop: int | None = None
    """In a linalg op, the loop that runs over them."""

    @property
    def extents(self) -> list[Extent]:
        return [*(use.extent for use in self.uses), *self.defined]


def tensor_ops(ops: Iterable[Operation]) -> Iterator[Operation]:
    """The ops and those nested in them, each definition before its uses.

    Ops that compute single elements are left out, and so are blocks that no branch reaches.
    """
    for op in ops:
        yield op
        if op.regions and not isinstance(op, LinalgOp | PadOp | GenerateOp):
            for region in op.regions:
                blocks = immediate_dominators(region) if len(region.blocks) > 1 else region.blocks
                yield from tensor_ops(inner for block in blocks for inner in block.ops)


def is_uniform(value: Value) -> bool:
    """Whether the tensor is empty, or one scalar throughout, and so can be made at any size."""
    constant = constant_of(value)
    if isinstance(constant, DenseElementsAttr):
        return constant.splat_value is not None
    return isinstance(value.op, EmptyOp | FillOp | SplatOp)


def obstacle(op: Operation) -> str | None:
    """Why padding cannot cross an op whatever its dims are, as the end of a sentence."""
    if op.is_unknown:
        return "padopt does not know it"
    for value in () if isinstance(op, LoopLike | IfOp) else (*op.operands, *op.results):
        if isinstance(value.type, TensorType) and not _can_be_padded(value):
            return f"{value.type} has an encoding, or elements that have no constants"
    if isinstance(op, LinalgOp | SoftmaxOp) and not op.on_tensors:
        return "it works on memrefs"
    if isinstance(op, SoftmaxOp) and not _has_infinity(op.input.tensor_type.element):
        return "its elements cannot hold -inf"
    if isinstance(op, LinalgOp) and not is_effect_free(op):
        return "its body has effects, or holds an op that padopt does not know"
    if isinstance(op, ElementwiseOp) and op.element_conditions() != ():
        return "it could trap on the padding"
    if isinstance(op, ElementwiseOp) and _chooses_a_shape(op):
        return "it chooses between tensors whose sizes may differ"
    if isinstance(op, PadOp) and op.padding_value is None:
        return "its padding value depends on the position"
    return None


def _chooses_a_shape(op: Operation) -> bool:
    """Whether the op is a select, on one scalar condition, between dynamic tensors."""
    types = [type_ for type_ in op.operand_types if isinstance(type_, TensorType)]
    return 0 < len(types) < len(op.operands) and not types[0].is_static


def _has_infinity(type_: Type) -> bool:
    return isinstance(type_, FloatType) and math.isinf(number_attr(-math.inf, type_).value)


def _can_be_padded(value: Value) -> bool:
    type_ = value.type
    return (
        isinstance(type_, TensorType) and not type_.encoding and zero_of(type_.element) is not None
    )


class DimClasses:
    """The links of some ops, and the classes that they form.

    `may_link` can veto a link. `sliding` names, for a convolution, the image loops that may grow;
    any other loop that a window uses is pinned.
    """

    def __init__(
        self,
        ops: Iterable[Operation],
        sizes: Sizes,
        may_link: Callable[[Operation, Link], bool],
        sliding: Callable[[Operation], Collection[int]] = lambda op: (),
    ) -> None:
        self._sizes, self._sliding = sizes, sliding
        self._parents: dict[Hashable, Hashable] = {}
        self.links: dict[Operation, list[Link]] = {}
        for op in ops:
            is_made_to_size = len(op.results) == 1 and is_uniform(op.result)
            if not (op.results and op.operands) or is_made_to_size or obstacle(op):
                continue
            self.links[op] = [link for link in self._links_of(op) if may_link(op, link)]
            for link in self.links[op]:
                # An empty or a fill that CSE has shared must not tie its users together.
                for extent in link.extents:
                    if not is_uniform(extent.value):
                        self._parents[self.find(link)] = self.find(extent)

    def find(self, member: Link | Extent) -> Hashable:
        """The class of a link or a dim, as an object that is equal only for the same class."""
        node: Hashable = member
        while (parent := self._parents.get(node, node)) != node:
            self._parents[node] = self._parents.get(parent, parent)
            node = self._parents[node]
        return node

    def _links_of(self, op: Operation) -> Iterable[Link]:
        if isinstance(op, LinalgOp):
            return _loop_links(op, self._sliding(op))
        if isinstance(op, LoopLike):
            return () if op.is_parallel else _carried_links(op)
        if isinstance(op, IfOp):
            return _branch_links(op)
        ranked = (*op.operands, *op.results) if isinstance(op, CastOp) else op.results
        if not all(isinstance(value.type, TensorType) for value in ranked):
            return ()
        if isinstance(op, ExtractSliceOp | InsertSliceOp):
            return self._slice_links(op)
        if isinstance(op, CollapseShapeOp | ExpandShapeOp):
            return _reshape_links(op)
        dims: Sequence[int] = range(op.result.tensor_type.rank)
        if isinstance(op, ConcatOp):
            dims = [dim for dim in dims if dim != op.dim]
        elif isinstance(op, PadOp):
            amounts = zip(dims, op.mixed_low, op.mixed_high, strict=True)
            dims = [dim for dim, low, high in amounts if integer_of(low) == integer_of(high) == 0]
        elif not isinstance(op, ElementwiseOp | CastOp | SoftmaxOp):
            return ()
        tensors = [n for n, value in enumerate(op.operands) if isinstance(value.type, TensorType)]
        return [
            Link(tuple(Use(op, n, dim) for n in tensors), tuple(Extent(r, dim) for r in op.results))
            for dim in dims
        ]

    def _slice_links(self, op: ExtractSliceOp | InsertSliceOp) -> Iterator[Link]:
        """The dims that the slice takes whole."""
        kept = [dim for dim in range(len(op.static_sizes)) if dim not in op.dropped_dims]
        offsets, sizes, strides = op.slice
        for part_dim, dim in enumerate(kept):
            is_plain = integer_of(offsets[dim]) == 0 and integer_of(strides[dim]) == 1
            if not (is_plain and self._sizes.are_equal(sizes[dim], Extent(op.whole, dim))):
                continue
            if isinstance(op, ExtractSliceOp):
                yield Link((Use(op, 0, dim),), (Extent(op.result, part_dim),))
            else:
                yield Link((Use(op, 0, part_dim), Use(op, 1, dim)), (Extent(op.result, dim),))


def _loop_links(op: LinalgOp, sliding: Collection[int]) -> Iterator[Link]:
    uses: list[list[Use]] = [[] for _ in op.iterators]
    pinned: set[int] = set()
    inputs = len(op.inputs)
    for position, map_ in enumerate(op.maps):
        for dim, index in enumerate(map_.results):
            if index.kind == "dim":
                uses[index.value].append(Use(op, position, dim))
            else:
                pinned.update(
                    n for n in index.used_dims() if position >= inputs or n not in sliding
                )
    for loop, group in enumerate(uses):
        static = {Formula.of(use.extent).constant for use in group} - {None}
        if loop not in pinned and len(static) < 2:
            results = (Extent(op.results[n - inputs], dim) for _, n, dim in group if n >= inputs)
            yield Link(tuple(group), tuple(results), loop)


def _reshape_links(op: CollapseShapeOp | ExpandShapeOp) -> Iterator[Link]:
    """The dims that the reshape groups with nothing but unit dims."""
    is_collapse = isinstance(op, CollapseShapeOp)
    expanded = (op.src if is_collapse else op.result).tensor_type.shape
    for collapsed, group in enumerate(op.reassociation):
        # Among unit dims alone, the real one is first if a reduction has kept the others.
        likeliest = group[0 if group[-1] == len(expanded) - 1 else -1]
        large = [dim for dim in group if expanded[dim] != 1] or [likeliest]
        if len(large) == 1:
            source, result = (large[0], collapsed) if is_collapse else (collapsed, large[0])
            yield Link((Use(op, 0, source),), (Extent(op.result, result),))


def _fixed_dims(op: Operation, result: Value) -> list[int]:
    """The dims of a result of control flow whose sizes are known before the op runs."""
    shape = result.tensor_type.shape if _can_be_padded(result) else ()
    return [dim for dim, size in enumerate(shape) if size != DYNAMIC or op.size_of(result, dim)]


def _carried_links(loop: LoopLike) -> Iterator[Link]:
    first_init, ending = len(loop.operands) - len(loop.results), loop.loop_body.terminator
    for n, (iter_arg, result) in enumerate(zip(loop.iter_args, loop.results, strict=True)):
        for dim in _fixed_dims(loop, result):
            uses = Use(loop, first_init + n, dim), Use(ending, n, dim)
            yield Link(uses, (Extent(iter_arg, dim), Extent(result, dim)))


def _branch_links(op: IfOp) -> Iterator[Link]:
    for n, result in enumerate(op.results):
        for dim in _fixed_dims(op, result):
            uses = tuple(Use(region.block.terminator, n, dim) for region in op.regions)
            yield Link(uses, (Extent(result, dim),))

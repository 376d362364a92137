"""Gets each tensor of the original at the padded shape that an op needs it in.

A tensor is padded or unpadded right after its definition, so that this runs once however often the
tensor is used, and outside the loops that only use it.
"""

from padopt.analysis.neutral import PaddingValue, zero_of
from padopt.analysis.padding_contents import Contents, Demand, join, scalar_of
from padopt.analysis.tensor_ops import is_uniform, is_uninitialised
from padopt.dialects.linalg import FillOp
from padopt.dialects.tensor import EmptyOp
from padopt.ir import (
    ArrayAttr,
    Block,
    DenseElementsAttr,
    Extent,
    Formula,
    Operation,
    Size,
    Slice,
    Type,
    Value,
    constant_of,
    is_available,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.padding.core.growth import (
    Growth,
    Growths,
    Padded,
    Plan,
    grown_dims,
    grown_type,
)
from padopt.transforms.padding.core.links import Use
from padopt.transforms.utils.slicing import extract, fit_sizes, insert, pad_toward, stated_sizes


def materialize_padding(given: PaddingValue, type_: Type, builder: Builder) -> Value:
    """A padding value as an SSA value of that type: a constant, or poison for None."""
    if isinstance(given, Value):
        return given
    if given is None:
        value = builder.create("ub.poison", result=type_).result
    elif isinstance(given, ArrayAttr):
        value = builder.create("complex.constant", value=given, result=type_).result
    else:
        value = builder.materialize(given)
    value.name = "filler"
    return value


class Tensors:
    """The padded counterpart of each tensor, and the conversions between padded shapes."""

    def __init__(self, plan: Plan, rewriter: Rewriter) -> None:
        self._plan, self._rewriter = plan, rewriter
        self.produced: dict[Value, Padded] = {}
        """What stands for each result of a replaced op."""
        self.pads: dict[Operation, Value] = {}
        """Each pad that was built, and the tensor of the original that it pads."""
        self.unpadded_for: list[Operation] = []
        """The replaced ops that needed a dim unpadded."""
        self.unused: list[Value] = []
        """The tensors and sizes that may be dead once all ops are replaced."""
        self._converted: dict[object, Padded] = {}
        self._sizes: dict[object, Size] = {}
        # Inserting before the next op of the original keeps new ops in the order of their making.
        self._next = {op: op.next for op in plan.ops}
        self._first: dict[Block, Operation] = {}
        for op in plan.ops:
            assert op.parent is not None
            self._first.setdefault(op.parent, op)
        # Sizes are traced now, since the shape rule of a loop that is half rewritten fails.
        for link in (link for links in plan.links.values() for link in links):
            for extent in link.extents:
                plan.sizes.of(extent)

    def after(self, value: Value, origin: Operation) -> Builder:
        """A builder after a definition, or at the start of the scope for a value from outside."""
        anchor = self._first.get(value.block) if value.op is None else self._next.get(value.op)
        if anchor is None and value.op in self._next:
            return self._rewriter.before(origin).at_end_of(value.block)
        return self._rewriter.before(anchor or self._plan.ops[0], value.op or origin)

    def size(self, extent: Extent, growth: Growth | None, at: Builder) -> Size:
        """The real or the padded size of a dim. `at` is a place where the tensor exists."""
        real = self._plan.sizes.of(extent)
        return self._computed(growth.of(real) if growth else real, at)

    def stated_size(self, extent: Extent, growth: Growth, at: Builder) -> Size:
        """The padded size of a dim, as a number just where the padded type is static."""
        size = self.size(extent, growth, at)
        return at.materialize(size) if growth.size is None else size

    def _computed(self, size: Formula, at: Builder) -> Size:
        if size.constant is not None:
            return size.constant
        key = size.expr, size.atoms
        if key in self._sizes:
            return self._sizes[key]
        if len(size.atoms) > 1:
            return at.compute(self._on_replacements(size))
        (atom,) = size.atoms
        builder = self.after(atom.value if isinstance(atom, Extent) else atom, self._plan.ops[0])
        if size.expr.kind != "symbol":
            real = builder.materialize(self._computed(Formula.of(atom), at))
            size = Formula(size.expr, (real,))
        self._sizes[key] = computed = builder.compute(self._on_replacements(size))
        self.unused += [computed] if isinstance(computed, Value) else []
        return computed

    def _on_replacements(self, size: Formula) -> Formula:
        """The size, with each dim that has not grown read from the tensor that will remain."""
        atoms = list(size.atoms)
        for n, atom in enumerate(atoms):
            if isinstance(atom, Extent):
                padded = self.produced.get(atom.value)
                if padded and not padded.growths[atom.dim]:
                    atoms[n] = Extent(padded.value, atom.dim)
        return Formula(size.expr, tuple(atoms))

    def sizes(self, value: Value, growths: Growths, at: Builder) -> list[Size]:
        """The sizes of a tensor once it has grown so, static just where its type then is."""
        sizes = [self.size(Extent(value, n), growth, at) for n, growth in enumerate(growths)]
        return fit_sizes(at, sizes, grown_type(value, growths).shape)

    def get(self, value: Value, growths: Growths, demand: Demand | None, user: Operation) -> Padded:
        """The tensor at that shape. New padding meets the demand; old padding stays as it is."""
        source = self.produced.get(value) or Padded(value, (None,) * len(growths))
        if source.growths == growths:
            return source
        padding = demand.value if demand else None
        # The demand may come from a later op, whose zero point is not defined yet.
        if padding is None or (isinstance(padding, Value) and not is_available(padding, user)):
            padding = zero_of(value.tensor_type.element)
        key = value, growths, padding
        if key in self._converted:
            return self._converted[key]
        builder, is_shared = self._place(value, padding, user)
        if 0 in grown_type(value, growths).shape:
            converted = self.empty(value, growths, builder)  # LLVM cannot compile its pad.
        elif is_uniform(value):
            converted = self._remade(value, growths, builder)
        else:
            unpadded = self.unpad(value, source, growths, builder)
            self.unpadded_for += [user] if unpadded is not source else []
            converted = self._pad(value, unpadded, growths, padding, builder)
        if is_shared:
            self._converted[key] = converted
        return converted

    def _place(self, value: Value, padding: PaddingValue, user: Operation) -> tuple[Builder, bool]:
        """Where to convert a tensor, and whether its other users can reach that place."""
        builder = self.after(value, user)
        if isinstance(padding, Value) and not (
            builder.anchor and is_available(padding, builder.anchor)
        ):
            return self._rewriter.before(user), False
        return builder, True

    def empty(self, value: Value, growths: Growths, at: Builder) -> Padded:
        """A tensor of the padded shape, for an output whose elements are all overwritten."""
        made = EmptyOp.build(self.sizes(value, growths, at), value.tensor_type.element)
        self.unused.append(value)
        return Padded(name_after(at.insert(made).result, value, "padded"), growths)

    def _remade(self, value: Value, growths: Growths, builder: Builder) -> Padded:
        """An empty, a fill or a splat, made again at the larger size."""
        op, constant = value.owner, constant_of(value)
        if isinstance(constant, DenseElementsAttr):
            self.unused.append(value)
            larger = builder.materialize(
                DenseElementsAttr(grown_type(value, growths), constant.digits)
            )
            name_after(larger, value, "padded")
            return Padded(larger, growths, Contents(scalar_of(constant.splat_value)))
        empty = self.empty(value, growths, builder)
        if is_uninitialised(value):
            return empty
        filled = builder.insert(FillOp.build(op.operands[0], empty.value)).result
        name_after(filled, value, "padded")
        return Padded(filled, growths, Contents(scalar_of(op.operands[0])))

    def unpad(self, value: Value, source: Padded, wanted: Growths, builder: Builder) -> Padded:
        """The padded tensor without whatever padding is in the way of the wanted shape."""
        kept = tuple(map(_kept, source.growths, wanted))
        if kept == source.growths:
            return source
        sizes = [
            builder.dim(source.value, n)
            if had == keeps
            else self.size(Extent(value, n), keeps, builder)
            for n, (had, keeps) in enumerate(zip(source.growths, kept, strict=True))
        ]
        sizes = fit_sizes(builder, sizes, grown_type(value, kept).shape)
        corner = extract(builder, source.value, Slice.from_origin(sizes)).result
        return Padded(name_after(corner, value, "unpadded"), kept, source.contents)

    def _pad(
        self, value: Value, source: Padded, wanted: Growths, padding: PaddingValue, builder: Builder
    ) -> Padded:
        if source.growths == wanted:
            return source
        high: list[Size] = []
        for n, (had, growth) in enumerate(zip(source.growths, wanted, strict=True)):
            real = self._plan.sizes.of(Extent(value, n))
            added = (
                growth.of(real) - (had.of(real) if had else real)
                if growth != had and growth
                else None
            )
            high.append(0 if added is None else self._computed(added, builder))
        type_ = grown_type(value, wanted)
        scalar = materialize_padding(padding, type_.element, builder)
        high = [
            builder.materialize(amount) if wanted[n] and type_.shape[n] < 0 else amount
            for n, amount in enumerate(high)
        ]
        pad = builder.insert(pad_toward(source.value, [0] * type_.rank, high, scalar, type_))
        self.pads[pad] = value
        new = [n for n in grown_dims(wanted) if not source.growths[n]]
        longer = [n for n in grown_dims(wanted) if source.growths[n] != wanted[n]]
        old, held = source.contents, scalar_of(padding)
        mixed = Contents.tabulate(
            grown_dims(wanted),
            lambda b: old.at(b) if b.isdisjoint(longer) else join(old.at(b), held),
        )
        contents = mixed.overwritten(grown_dims(wanted), new, held)
        return Padded(name_after(pad.result, value, "padded"), wanted, contents)

    def reset(self, value: Value, padded: Padded, demand: Demand, user: Operation) -> Padded:
        """The padded tensor with each border that does not meet the demand filled anew."""
        grown = grown_dims(padded.growths)
        if demand.is_met(padded.contents, grown) or 0 in padded.value.tensor_type.shape:
            return padded
        key = padded.value, demand
        if key in self._converted:
            return self._converted[key]
        builder, is_shared = self._place(value, demand.value, user)
        if builder.anchor is None or not is_available(padded.value, builder.anchor):
            builder, is_shared = self._rewriter.before(user), False
        scalar = materialize_padding(demand.value, value.tensor_type.element, builder)
        dims, tensor = sorted(demand.dims.intersection(grown)), padded.value
        if is_uninitialised(value):
            tensor = builder.insert(FillOp.build(scalar, tensor)).result
        for dim in () if is_uninitialised(value) else dims:
            tensor = self._fill_border(Extent(value, dim), padded, tensor, scalar, builder)
        contents = padded.contents.overwritten(grown, dims, scalar_of(demand.value))
        result = Padded(name_after(tensor, value, "reset"), padded.growths, contents)
        if is_shared:
            self._converted[key] = result
        return result

    def _fill_border(
        self, extent: Extent, padded: Padded, tensor: Value, scalar: Value, builder: Builder
    ) -> Value:
        growth, real = padded.growths[extent.dim], self._plan.sizes.of(extent)
        assert growth is not None
        sizes = stated_sizes(builder, padded.value)
        offsets: list[Size] = [0] * len(sizes)
        offsets[extent.dim] = self._computed(real, builder)
        sizes[extent.dim] = self._computed(growth.of(real) - real, builder)
        empty = builder.insert(EmptyOp.build(sizes, scalar.type)).result
        border = builder.insert(FillOp.build(scalar, empty)).result
        return insert(
            builder, name_after(border, extent.value, "border"), tensor, Slice.of(offsets, sizes)
        ).result

    def limit(self, use: Use, at: Builder) -> Value:
        """The real size of an operand's dim, for a mask to compare with."""
        return at.materialize(self.size(use.extent, None, at))


def _kept(had: Growth | None, wanted: Growth | None) -> Growth | None:
    """The growth that remains of `had` on the way to `wanted`."""
    if had is None or had == wanted:
        return had
    if wanted is None or had.size is None or wanted.size is None:
        return None
    return Growth(min(had.size, wanted.size))

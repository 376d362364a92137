"""Gets each tensor of the original at the padded shape that an op needs it in.

A tensor is padded or unpadded right after its definition, so that this runs once however often the
tensor is used, and outside the loops that only use it.
"""

from collections.abc import Sequence
from functools import partial

from padopt.analysis.neutral import PaddingValue, zero_of
from padopt.analysis.padding_contents import Contents, Demand, join, scalar_of
from padopt.analysis.sizes import shape_rule
from padopt.analysis.tensor_ops import VIEWS, dynamic_extents, is_uniform, is_uninitialised
from padopt.dialects.common.reshapes import product
from padopt.dialects.linalg import FillOp
from padopt.dialects.tensor import EmptyOp, ExtractSliceOp
from padopt.ir import (
    DYNAMIC,
    ArrayAttr,
    Block,
    DenseElementsAttr,
    Extent,
    Formula,
    Operation,
    Size,
    Type,
    Value,
    constant_of,
    is_available,
)
from padopt.ir.sizes import Atom
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.padding.core import conversions
from padopt.transforms.padding.core.conversions import Axis
from padopt.transforms.padding.core.growth import (
    Growth,
    Growths,
    Padded,
    Plan,
    grown_dims,
    grown_type,
)
from padopt.transforms.padding.core.masks import Digit
from padopt.transforms.utils.slicing import (
    cast_to,
    fit_sizes,
)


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


def usable_padding(tensor: Value, demand: Demand | None, user: Operation) -> PaddingValue:
    """The value for new padding before an op: the one that is demanded, or else zero."""
    padding = demand.value if demand else None
    # The demand may come from a later op, whose zero point is not defined yet.
    if padding is None or (isinstance(padding, Value) and not is_available(padding, user)):
        return zero_of(tensor.tensor_type.element)
    return padding


class Tensors:
    """The padded counterpart of each tensor, and the conversions between padded shapes."""

    def __init__(self, plan: Plan, rewriter: Rewriter) -> None:
        self._plan, self._rewriter = plan, rewriter
        self.produced: dict[Value, Padded] = {}
        """What stands for each result of a replaced op."""
        self.pads: dict[Operation, Value] = {}
        """Each pad that was built, and the tensor of the original that it pads."""
        self.callers_pads: set[Operation] = set()
        """The pads that a caller may do instead, since nothing relies on their value."""
        self.copied_for: list[Operation] = []
        """The replaced ops that needed a dim unpadded, or longer than its padding."""
        self.unused: list[Value] = []
        """The tensors and sizes that may be dead once all ops are replaced."""
        self._converted: dict[object, Padded] = {}
        self._sizes: dict[object, Size] = {}
        self._untraced: dict[Extent, Value] = {}
        # Inserting before the next op of the original keeps new ops in the order of their making.
        self._next = {op: op.next for op in plan.ops}
        self._first: dict[Block, Operation] = {}
        for op in plan.ops:
            assert op.parent is not None
            self._first.setdefault(op.parent, op)
        # Sizes are traced now, since the shape rule of a loop that is half rewritten fails.
        for op in plan.links:
            for extent in dynamic_extents([*op.operands, *op.results]):
                plan.sizes.of(extent)
            for extent in (extent for link in plan.links[op] for extent in link.extents):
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
        return self.computed(growth.of(real) if growth else real, at)

    def stated_size(self, extent: Extent, growth: Growth, at: Builder) -> Size:
        """The padded size of a dim, as a number just where the padded type is static."""
        size = self.size(extent, growth, at)
        return at.materialize(size) if growth.size is None else size

    def computed(self, size: Formula, at: Builder) -> Size:
        """A traced size. One that has a single source is computed once, right after that."""
        if size.constant is not None:
            return size.constant
        key = size.expr, size.atoms
        if key in self._sizes:
            return self._sizes[key]
        if len(size.atoms) > 1 or self._is_untraced(size.atoms[0]):
            return at.compute(self._on_replacements(size))
        (atom,) = size.atoms
        builder = self.after(atom.value if isinstance(atom, Extent) else atom, self._plan.ops[0])
        if size.expr.kind != "symbol":
            real = builder.materialize(self.computed(Formula.of(atom), at))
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
                elif self._is_untraced(atom):
                    atoms[n] = self._by_rule(atom)
        return Formula(size.expr, tuple(atoms))

    def _is_untraced(self, atom: Atom) -> bool:
        """Whether the trace of a size ends at a dim that grows, as that of a long sum does."""
        grows = isinstance(atom, Extent) and self._plan.of_value(atom.value)[atom.dim]
        return bool(grows) and shape_rule(atom) is not None

    def _by_rule(self, extent: Extent) -> Value:
        """The real size of a dim, from those of its op's operands."""
        if extent not in self._untraced and (rule := shape_rule(extent)):
            at = self._rewriter.before(extent.value.owner)
            parts = [self.computed(self._plan.sizes.of(atom), at) for atom in rule.atoms]
            size = at.compute(rule.substituted(list(map(Formula.of, parts))))
            self._untraced[extent] = at.materialize(size)
        return self._untraced[extent]

    def sizes(self, value: Value, growths: Growths, at: Builder) -> list[Size]:
        """The sizes of a tensor once it has grown so, static just where its type then is."""
        sizes = [self.size(Extent(value, n), growth, at) for n, growth in enumerate(growths)]
        return fit_sizes(at, sizes, grown_type(value, growths).shape)

    def get(self, value: Value, growths: Growths, demand: Demand | None, user: Operation) -> Padded:
        """The tensor at that shape. New padding meets the demand; old padding stays as it is."""
        source = self.produced.get(value) or Padded(value, (None,) * len(growths))
        if source.growths == growths:
            return source
        padding = usable_padding(value, demand, user)
        key = value, growths, padding
        if (known := self._converted.get(key)) and is_available(known.value, user):
            return known
        builder, _ = self._place(value, padding, user)
        factors = (factor for growth in growths if growth for factor in growth.factors)
        if value not in self.produced and any(factor.atoms for factor in factors):
            # The sizes of the factors may be defined, or checked, only after the tensor.
            builder = self._rewriter.before(user)
        if 0 in grown_type(value, growths).shape:
            converted = self.empty(value, growths, builder)  # LLVM cannot compile its pad.
        elif is_uniform(value):
            converted = self._remade(value, growths, builder)
        else:
            unpadded = self.unpad(
                value, self._regrouped(value, source, growths, builder), growths, builder
            )
            self.copied_for += [user] if unpadded is not source else []
            converted = self._pad(value, unpadded, growths, padding, builder)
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

    def _axes(self, value: Value, had: Growths, wanted: Growths) -> conversions.Axes:
        """How each dim changes. Of two growths that differ, neither may have factors."""
        axes, shape = list[list[Axis]](), grown_type(value, wanted).shape
        for n, (old, new) in enumerate(zip(had, wanted, strict=True)):
            real, growth = self._plan.sizes.of(Extent(value, n)), old or new
            if old == new or growth is None:
                axes.append([])
            elif growth.factors:
                pairs = [(f.real, f.padded) if new else (f.padded, f.real) for f in growth.factors]
                axes.append([Axis(*pair, pair[1].constant is not None) for pair in pairs])
            else:
                before, after = (each.of(real) if each else real for each in (old, new))
                is_static = shape[n] != DYNAMIC
                axes.append([Axis(before, Formula.of(shape[n]) if is_static else after, is_static)])
        return axes

    def _regrouped(self, value: Value, source: Padded, wanted: Growths, builder: Builder) -> Padded:
        """The tensor with its padding moved, where unpadding it would take a dynamic shape."""
        moves = {
            n: (old, new)
            for n, (old, new) in enumerate(zip(source.growths, wanted, strict=True))
            if old and new and old != new and old.size and new.size
            if old.has_bucketed_factors or new.has_bucketed_factors
        }
        if not moves:
            return source
        factors = {
            n: [self._digits(growth, builder) for growth in pair] for n, pair in moves.items()
        }
        growths = tuple(wanted[n] if n in moves else old for n, old in enumerate(source.growths))
        sizes = self.sizes(value, growths, builder)
        tensor = conversions.regrouped(source.value, sizes, factors, builder, self._rewriter)
        return Padded(name_after(tensor, value, "regrouped"), growths)

    def unpad(self, value: Value, source: Padded, wanted: Growths, builder: Builder) -> Padded:
        """The padded tensor without whatever padding is in the way of the wanted shape."""
        kept = tuple(map(_kept, source.growths, wanted))
        if kept == source.growths:
            return source
        axes, compute = self._axes(value, source.growths, kept), partial(self.computed, at=builder)
        tensor = conversions.unpadded(source.value, axes, compute, builder)
        self.unused += [source.value] if isinstance(source.value.op, ExtractSliceOp) else []
        tensor = cast_to(builder, name_after(tensor, value, "unpadded"), grown_type(value, kept))
        return Padded(tensor, kept, source.contents)

    def _pad(
        self, value: Value, source: Padded, wanted: Growths, padding: PaddingValue, builder: Builder
    ) -> Padded:
        if source.growths == wanted:
            return source
        axes, compute = (
            self._axes(value, source.growths, wanted),
            partial(self.computed, at=builder),
        )
        scalar = partial(materialize_padding, padding, value.tensor_type.element, builder)
        tensor, pad = conversions.padded(source.value, axes, scalar, compute, builder)
        self.pads[pad] = value
        tensor = cast_to(builder, name_after(tensor, value, "padded"), grown_type(value, wanted))
        if not self._plan.trusts_callers and source.value is value and self._is_given(value):
            self.callers_pads.add(pad)
            return Padded(tensor, wanted)
        new = [n for n in grown_dims(wanted) if not source.growths[n]]
        longer = [n for n in grown_dims(wanted) if source.growths[n] != wanted[n]]
        old, held = source.contents, scalar_of(padding)
        mixed = Contents.tabulate(
            grown_dims(wanted),
            lambda b: old.at(b) if b.isdisjoint(longer) else join(old.at(b), held),
        )
        return Padded(tensor, wanted, mixed.overwritten(grown_dims(wanted), new, held))

    def _is_given(self, tensor: Value) -> bool:
        """Whether a dynamic tensor is from before the plan's ops, or is a view of one that is."""
        while any(dynamic_extents([tensor])) and tensor not in self.produced:
            if tensor.op not in self._next:
                return True
            if not isinstance(tensor.op, VIEWS):
                break
            tensor = tensor.op.operands[0]
        return False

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
        dims = sorted(demand.dims.intersection(grown))
        tensor = self._filled_past(value, padded, dims, scalar, builder)
        contents = padded.contents.overwritten(grown, dims, scalar_of(demand.value))
        result = Padded(name_after(tensor, value, "reset"), padded.growths, contents)
        if is_shared:
            self._converted[key] = result
        return result

    def _filled_past(
        self, value: Value, padded: Padded, dims: Sequence[int], scalar: Value, builder: Builder
    ) -> Value:
        tensor, shape = padded.value, value.tensor_type.shape
        if is_uninitialised(value):
            return builder.insert(FillOp.build(scalar, tensor)).result
        growths = {dim: growth for dim in dims if (growth := padded.growths[dim])}
        # A border of dynamic size would put a dynamic op into a static body.
        if any(g.factors or (g.size and shape[dim] == DYNAMIC) for dim, g in growths.items()):
            limits = {n: self.limit(Extent(value, n), g, builder) for n, g in growths.items()}
            return conversions.with_selected(tensor, limits, scalar, builder, self._rewriter)
        for dim, growth in growths.items():
            real = self._plan.sizes.of(Extent(value, dim))
            start, size = (self.computed(each, builder) for each in (real, growth.of(real) - real))
            tensor = conversions.with_border(tensor, dim, start, size, scalar, builder)
        return tensor

    def limit(self, extent: Extent, growth: Growth | None, at: Builder) -> Value | list[Digit]:
        """The real size of a dim or of its factors, for a mask to compare with."""
        if growth is None or not growth.factors:
            return at.materialize(self.size(extent, None, at))
        return self._digits(growth, at)

    def _digits(self, growth: Growth, at: Builder) -> list[Digit]:
        return [
            Digit(
                self.computed(product(inner.padded for inner in growth.factors[n + 1 :]), at),
                self.computed(factor.padded, at) if n else None,
                self.computed(factor.real, at),
                factor.growth is not None,
            )
            for n, factor in enumerate(growth.factors)
        ]


def _kept(had: Growth | None, wanted: Growth | None) -> Growth | None:
    """The growth that remains of `had` on the way to `wanted`."""
    if had is None or had == wanted:
        return had
    if wanted is None or had.size is None or wanted.size is None or had.factors or wanted.factors:
        return None
    return Growth(min(had.size, wanted.size))

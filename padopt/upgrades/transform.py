"""Script ops as older versions of LLVM spelt them.

    %f = transform.get_closest_isolated_parent %op

becomes

    %f = transform.get_parent_op %op {deduplicate, isolated_from_above} : (...) -> ...
"""

from collections.abc import Sequence
from typing import Any, ClassVar

from padopt.dialects.transform import cleanup, control, navigation, rewrites, tiling
from padopt.dialects.transform.handles import (
    ANY_OP,
    MOVED_OPS,
    PDL_OPERATION,
    ScriptOp,
    handle_to,
)
from padopt.ir import (
    FALSE,
    I1,
    I32,
    TRUE,
    UNIT,
    UNKNOWN,
    ArrayAttr,
    Attribute,
    Body,
    DenseArrayAttr,
    DictionaryAttr,
    IntegerAttr,
    Invalid,
    Operand,
    Operands,
    Operation,
    OptionalOperand,
    Results,
    StringAttr,
    Type,
    UnknownOp,
    find_op,
)
from padopt.ir import properties as prop
from padopt.ir.fields import SEGMENT_SIZES, segment_sizes
from padopt.ir.types import I64
from padopt.syntax import Draft, OldOp, Printer, Reader
from padopt.syntax.format_fields import TypeSlot

_MOVED_HANDLES: dict[Type, Type] = {handle_to(a): handle_to(b) for a, b in MOVED_OPS.items()}


class _OldScriptOp(OldOp, register=False):
    """A script op that may leave out its types. A handle then has the type of its other uses."""

    today: ClassVar[type[Operation]]

    @classmethod
    def read_types(cls, reader: Reader, draft: Draft) -> None:
        schema = cls.schema
        count = sum(map(len, draft.uses.values()))
        inputs: Sequence[Type] = [UNKNOWN] * count
        outputs: Sequence[Type] = [UNKNOWN] * (reader.named_results or cls.result_count(draft))
        reader.is_repeatable = False
        if reader.accept(":"):
            if reader.peek() == "(":
                signature = reader.function_type()
                inputs, outputs = signature.inputs, signature.outputs
            else:
                inputs = [reader.type()] * count
                outputs = [reader.type()] if reader.accept("to") else outputs
        for name, types in (("operands", inputs), ("results", outputs)):
            TypeSlot(schema, name).put([_MOVED_HANDLES.get(t, t) for t in types], reader, draft)
        for field in schema.values:
            if field.fixed_type is not None and draft.types[field.name] == [UNKNOWN]:
                del draft.types[field.name]

    def write_types(self, printer: Printer) -> str:
        raise AssertionError("an older op is replaced before anything is printed")

    def verify_signature(self) -> None:
        """Check nothing: today's op is verified once it has replaced this one."""

    def modernize(self, attributes: dict[str, Attribute]) -> None:
        """Turn the op's attributes into those of today's op."""

    @classmethod
    def result_count(cls, draft: Draft) -> int:
        """The number of results, for an op that is written with neither their names nor types."""
        return len(cls.schema.results)

    def new_result_types(self) -> list[Type]:
        usual = PDL_OPERATION if self.operand_types[:1] == [PDL_OPERATION] else ANY_OP
        return [usual if type_ is UNKNOWN else type_ for type_ in self.result_types]

    def upgrade(self) -> Sequence[Operation]:
        attributes = dict(self.attributes)
        self.modernize(attributes)
        return [self.today(self.operands, self.new_result_types(), attributes)]


def _make_dense(attributes: dict[str, Attribute], old: str, new: str) -> None:
    """Lists of integers were `[1, 2]` before they were `array<i64: 1, 2>`."""
    found = attributes.pop(old, None)
    if isinstance(found, ArrayAttr):
        numbers = [item.signed for item in found.items if isinstance(item, IntegerAttr)]
        if len(numbers) < len(found.items):
            raise Invalid(f"attribute '{old}' must be a list of integers")
        found = DenseArrayAttr(I64, tuple(numbers))
    if found is not None:
        _add(attributes, new, found, old)


def _add(attributes: dict[str, Attribute], key: str, value: Attribute, old: str) -> None:
    if attributes.setdefault(key, value) is not value:
        raise Invalid(f"has the older attribute '{old}' as well as today's form of it")


class _Pad(_OldScriptOp, register=False):
    name = "transform.structured.pad"
    today = rewrites.PadOp
    target = Operand()
    pad_to_multiple_of = Operands()
    static_pad_to_multiple_of = prop.dense_integers().optional()
    use_prescribed_tensor_shapes = prop.flag()
    outputs = Results()
    format = rewrites.PadOp.format.rpartition(" : ")[0] + "{@types}"

    def new_result_types(self) -> list[Type]:
        types = super().new_result_types()
        added = PDL_OPERATION if PDL_OPERATION in types else ANY_OP
        return types + [added] * (3 - len(types))

    def modernize(self, attributes: dict[str, Attribute]) -> None:
        _make_dense(attributes, "pad_to_multiple_of", "static_pad_to_multiple_of")
        if (flags := attributes.pop("pack_paddings", None)) is not None:
            _add(attributes, "nofold_flags", flags, "pack_paddings")
        # The op began to copy its result back just before it got its second result.
        if attributes.pop("copy_back", FALSE if len(self.results) == 1 else None) is FALSE:
            attributes.setdefault("copy_back_op", StringAttr("none"))
        if attributes.get("copy_back_op") is StringAttr("bufferization.copy_tensor"):
            del attributes["copy_back_op"]


class _Tile(_OldScriptOp, register=False):
    today = tiling.TileUsingForOp
    target = Operand()
    dynamic_sizes = Operands()
    static_sizes = prop.dense_integers()
    scalable_sizes = prop.dense_integers(I1).optional()
    outputs = Results()
    format = " {target} {@sizes}{attrs}{@types}"

    @classmethod
    def read_sizes(cls, reader: Reader, draft: Draft) -> None:
        reader.accept("tile_sizes")
        tiling.TileUsingForOp.read_sizes(reader, draft)
        if reader.accept("interchange"):
            reader.expect("=")
            order = reader.delimited("[]", reader.integer)
            draft.attributes["interchange"] = DenseArrayAttr(I64, tuple(order))

    write_sizes = _OldScriptOp.write_types

    @classmethod
    def result_count(cls, draft: Draft) -> int:
        sizes = draft.attributes["static_sizes"]
        assert isinstance(sizes, DenseArrayAttr)
        return 1 + sum(size != 0 for size in sizes.values)

    def modernize(self, attributes: dict[str, Attribute]) -> None:
        _make_dense(attributes, "interchange", "interchange")
        attributes.setdefault("scalable_sizes", DenseArrayAttr(I1, (0,) * len(self.static_sizes)))


class _Parent(_OldScriptOp, register=False):
    today = navigation.GetParentOp
    target = Operand()
    outputs = Results()
    format = " {target}{attrs}{@types}"


class _ClosestIsolatedParent(_Parent, register=False):
    def modernize(self, attributes: dict[str, Attribute]) -> None:
        attributes |= self.today.create(isolated_from_above=True, deduplicate=True).attributes


class _ParentFor(_Parent, register=False):
    def modernize(self, attributes: dict[str, Attribute]) -> None:
        loop = "scf.for" if attributes.pop("affine", FALSE) is FALSE else "affine.for"
        attributes |= self.today.create(op_name=loop, deduplicate=True).attributes
        attributes["nth_parent"] = attributes.pop("num_loops", IntegerAttr(1))


class _SplitHandles(_OldScriptOp, register=False):
    today = navigation.SplitHandleOp
    handle = Operand()
    num_result_handles = prop.integer()
    outputs = Results()
    format = " {handle} in [{num_result_handles}]{attrs}{@types}"

    def modernize(self, attributes: dict[str, Attribute]) -> None:
        if attributes.pop("num_result_handles") is not IntegerAttr(len(self.results)):
            raise Invalid(f"needs {self.num_result_handles} results, but has {len(self.results)}")


class _MergeHandles(_OldScriptOp, register=False):
    today = navigation.MergeHandlesOp
    deduplicate = prop.flag()
    handles = Operands()
    outputs = Results()
    format = "{deduplicate? deduplicate} {handles}{attrs}{@types}"

    def new_result_types(self) -> list[Type]:
        return self.operand_types[:1] if self.result_types == [UNKNOWN] else self.result_types


class _RegisteredPass(_OldScriptOp, register=False):
    today = cleanup.ApplyRegisteredPassOp
    target = Operand()
    pass_name = prop.bare_string()
    options = prop.string().implied("")
    outputs = Results()
    format = " {pass_name} to {target}{attrs}{@types}"

    def modernize(self, attributes: dict[str, Attribute]) -> None:
        words = (word.partition("=") for word in self.options.split())
        options = {key: StringAttr(value if equals else "true") for key, equals, value in words}
        attributes["options"] = DictionaryAttr.of(options)


class _Match(_OldScriptOp, navigation.MatchOp, register=False):
    today = navigation.MatchOp
    format = navigation.MatchOp.format.rpartition(" : ")[0] + "{@types}"

    def modernize(self, attributes: dict[str, Attribute]) -> None:
        if self.ops is not None:
            names = (StringAttr(MOVED_OPS.get(name, name)) for name in self.ops)
            attributes["ops"] = ArrayAttr(tuple(names))


class _Sequence(_OldScriptOp, register=False):
    """Its operand had no type at first, and a failure always propagated."""

    today: ClassVar[type[Operation]] = control.SequenceOp
    root = OptionalOperand()
    failure_propagation_mode = prop.keyword("propagate", "suppress", type_=I32, first=1).optional()
    outputs = Results()
    body = Body("transform.yield", implicit=True)
    format = (
        "{@root}{failure_propagation_mode? failures({failure_propagation_mode})}"
        "{attrs(keyword)} {body}{outputs? : {type(outputs)}}"
    )

    default_dialect = "transform"

    @classmethod
    def read_root(cls, reader: Reader, draft: Draft) -> None:
        uses = draft.uses["root"] = [reader.use()] if reader.at_value() else []
        draft.types["root"] = [reader.type() if reader.accept(":") else UNKNOWN for _ in uses]
        reader.is_repeatable = False

    def upgrade(self) -> Sequence[Operation]:
        made = control.SequenceOp.create(
            root=self.root,
            failure_propagation_mode=self.failure_propagation_mode or "propagate",
            outputs=self.result_types,
            body=self.body.take(),
        )
        made.attributes |= self.discardable_attributes
        return [made]


class _WithPdlPatterns(_Sequence, register=False):
    body = Body()
    format = "{@root}{attrs(keyword)} {body}"

    def upgrade(self) -> Sequence[Operation]:
        attributes = dict(self.attributes)
        return [control.WithPdlPatternsOp(self.operands, [], attributes, [self.body.take()])]


class _TileToForall(_OldScriptOp, tiling.TileUsingForallOp, register=False):
    """Its results were the other way round: the loop, and then the tiled op."""

    today = tiling.TileUsingForallOp
    format = today.format.rpartition(" : ")[0] + "{@types}"

    def upgrade(self) -> Sequence[Operation]:
        self.results = self.results[::-1]
        return super().upgrade()


class _Fuse(_OldScriptOp, register=False):
    today = tiling.FuseOp
    target = Operand()
    tile_sizes = prop.attribute(ArrayAttr, "a list of sizes").optional()
    tile_interchange = prop.attribute(ArrayAttr, "a list of loops").optional()
    apply_cleanup = prop.boolean().optional()
    use_forall = prop.boolean().optional()
    outputs = Results()
    format = (
        " {target}{tile_sizes? {tile_sizes}}{tile_interchange? interchange {tile_interchange}}"
        "{@switches}{attrs}{@types}"
    )

    @classmethod
    def read_switches(cls, reader: Reader, draft: Draft) -> None:
        for key in ("apply_cleanup", "use_forall"):
            if reader.accept(key):
                reader.expect("=")
                draft.attributes[key] = reader.attribute(typed=False)

    def modernize(self, attributes: dict[str, Attribute]) -> None:
        _make_dense(attributes, "tile_sizes", "static_tile_sizes")
        _make_dense(attributes, "tile_interchange", "static_tile_interchange")
        for key in ("apply_cleanup", "use_forall"):
            if attributes.pop(key, FALSE) in (TRUE, UNIT):
                attributes[key] = UNIT
        attributes[SEGMENT_SIZES] = segment_sizes([self.operands, (), ()])


class _WithOneResult(_OldScriptOp, register=False):
    """An op that got its second result later."""

    target = Operand()
    outputs = Results()

    def new_result_types(self) -> list[Type]:
        types = super().new_result_types()
        return types + [PDL_OPERATION if PDL_OPERATION in types else ANY_OP] * (2 - len(types))


class _FuseIntoContaining(_WithOneResult, register=False):
    today = tiling.FuseIntoContainingOp
    containing_op = Operand()
    format = " {target} into {containing_op}{attrs}{@types}"


class _Peel(_WithOneResult, register=False):
    """It took any handle at first, so one may need a cast."""

    today = tiling.PeelOp
    format = " {target}{attrs}{@types}"

    def upgrade(self) -> Sequence[Operation]:
        (peel,), wanted = super().upgrade(), handle_to("scf.for")
        if self.target.type is wanted:
            return [peel]
        cast = navigation.CastOp([self.target], [wanted])
        peel.set_operands(cast.results)
        return [cast, peel]


class _Interchange(_OldScriptOp, register=False):
    today = tiling.InterchangeOp
    target = Operand()
    outputs = Results()
    format = " {target}{@order}{attrs}{@types}"

    @classmethod
    def read_order(cls, reader: Reader, draft: Draft) -> None:
        if reader.accept("iterator_interchange"):
            reader.expect("=")
            draft.attributes["iterator_interchange"] = reader.attribute()

    def modernize(self, attributes: dict[str, Attribute]) -> None:
        _make_dense(attributes, "iterator_interchange", "iterator_interchange")


class _Vectorize(_OldScriptOp, register=False):
    """While it had a result, the name stood for an op that is left to mlir-opt."""

    today = tiling.VectorizeOp
    target = Operand()
    outputs = Results()
    format = " {target}{attrs}{@types}"

    @classmethod
    def result_count(cls, draft: Draft) -> int:
        return 0

    def upgrade(self) -> Sequence[Operation]:
        if not self.results:
            return super().upgrade()
        op = UnknownOp(self.operands, self.new_result_types(), dict(self.attributes))
        op.name = "transform.structured.vectorize_children_and_apply_patterns"
        return [op]


_SPELLINGS: dict[str, type[_OldScriptOp]] = {
    "apply_registered_pass": _RegisteredPass,
    "get_closest_isolated_parent": _ClosestIsolatedParent,
    "loop.get_parent_for": _ParentFor,
    "loop.peel": _Peel,
    "merge_handles": _MergeHandles,
    "sequence": _Sequence,
    "split_handles": _SplitHandles,
    "structured.fuse": _Fuse,
    "structured.fuse_into_containing_op": _FuseIntoContaining,
    "structured.interchange": _Interchange,
    "structured.match": _Match,
    "structured.pad": _Pad,
    "structured.tile": _Tile,
    "structured.tile_to_scf_for": _Tile,
    "structured.tile_to_forall_op": _TileToForall,
    "structured.tile_to_foreach_thread_op": _TileToForall,
    "structured.tile_using_for": _Tile,
    "structured.vectorize": _Vectorize,
    "with_pdl_patterns": _WithPdlPatterns,
}


def _variant(name: str, *bases: type, **members: Any) -> type[Operation]:
    return type(name, bases, {"name": name, **members}, register=False)


def old_ops(name: str) -> Sequence[type[Operation]]:
    if (spelling := _SPELLINGS.get(name.removeprefix("transform."))) is not None:
        return [_variant(name, spelling)]
    today = find_op(name)
    if today is None or not issubclass(today, ScriptOp) or today.schema.regions:
        return []
    head, types, _ = (today.format or "").partition("{attrs} : ")
    if not types:
        head, types, _ = (today.format or "").partition("{attrs}{target? : ")
    untyped = head + "{attrs}{@types}"
    return [_variant(name, _OldScriptOp, today, today=today, format=untyped)] if types else []

"""Contractions whose indexing maps the user may give: the matmul family and linalg.contract."""

from typing import Any, ClassVar, Self

from padopt.affine import AffineMap
from padopt.dialects.linalg import bodies
from padopt.dialects.linalg.named import CAST, MAPS, PlainNamedOp
from padopt.ir import Invalid, Value
from padopt.syntax import Draft, Printer, Reader


def parse_maps(row: str) -> tuple[AffineMap, ...]:
    """The maps of a row like `"mnk: mk kn mn"`: the loops in order, then each operand's indices."""
    loops, *operands = row.replace(":", "").split()
    return tuple(AffineMap.projection(len(loops), map(loops.index, word)) for word in operands)


def iterators_for(output: AffineMap) -> tuple[str, ...]:
    """The iterator types for an output map: a loop is a reduction unless it indexes the output."""
    kept = output.dim_positions()
    return tuple("parallel" if loop in kept else "reduction" for loop in range(output.num_dims))


def _before_casts(value: Value) -> Value:
    while value.op is not None and len(value.op.operands) == 1 and not value.op.own_effects():
        value = value.op.operands[0]
    return value


class ContractionOp(PlainNamedOp):
    """A named contraction. Its body must add a product of the inputs to the output."""

    arity = 2
    body_builder = staticmethod(bodies.multiply_add)

    def verify_structure(self) -> None:
        super().verify_structure()
        if not self._multiplies_and_adds():
            raise Invalid("its body must add the product of the inputs to the output")

    def _multiplies_and_adds(self) -> bool:
        block = self.regions[0].blocks[0]
        lhs, rhs, out = block.arguments
        total = _before_casts(block.terminator.operands[0]).op
        terms = [_before_casts(value) for value in total.operands] if total else []
        if total is None or len(terms) != 2 or out not in terms:
            return False
        product = terms[terms[0] is out].op
        return (
            product is not None
            and (product.mlir_name, total.mlir_name) in bodies.MULTIPLY_ADD_PAIRS
            and [_before_casts(value) for value in product.operands] in ([lhs, rhs], [rhs, lhs])
        )


class WithGivenMaps(PlainNamedOp):
    """A named op that is written with ` indexing_maps = [...]`, unless they are its default."""

    indexing_maps = MAPS
    elided: ClassVar[tuple[str, ...]] = ("indexing_maps",)

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return self.indexing_maps

    @property
    def has_default_maps(self) -> bool:
        return False

    @classmethod
    def read_maps(cls, reader: Reader, draft: Draft) -> None:
        if reader.accept("indexing_maps"):
            reader.expect("=")
            start = reader.position
            draft.attributes["indexing_maps"] = given = reader.attribute()
            if not MAPS.accepts(given):
                raise reader.error("expected an array of affine maps", start)

    def write_maps(self, printer: Printer) -> str:
        if self.has_default_maps:
            return ""
        return f" indexing_maps = {printer.term(self.attributes['indexing_maps'])}"


class _GivenContraction(WithGivenMaps, ContractionOp):
    cast = CAST
    format = "{@maps}{@whole}"

    def verify_kind(self) -> None:
        super().verify_kind()
        if len(self.maps) != 3:
            raise Invalid(f"has {len(self.maps)} indexing maps for 3 operands")
        for n, map_ in enumerate(self.maps):
            if not map_.is_projected_permutation:
                raise Invalid(f"indexing map #{n} must be a list of distinct dims, not {map_}")


class ContractOp(_GivenContraction):
    name = "linalg.contract"

    @property
    def iterators(self) -> tuple[str, ...]:
        return iterators_for(self.maps[-1])

    def verify_kind(self) -> None:
        super().verify_kind()
        lhs, rhs, out = (set(map_.used_dims()) for map_ in self.maps)
        if lone := sorted((lhs ^ rhs) - out):
            raise Invalid(f"d{lone[0]} indexes only one input, so it must index the output")
        if not (lhs & rhs) - out:
            raise Invalid("needs a dim that indexes both inputs but not the output")


class _Matmul(_GivenContraction):
    """A matmul, whose maps may transpose an input or broadcast it in one of the listed ways."""

    default_maps: ClassVar[tuple[AffineMap, ...]]
    broadcasts: ClassVar[tuple[tuple[AffineMap, ...], ...]]
    has_fixed_output: ClassVar[bool] = True

    @classmethod
    def create(cls, **fields: Any) -> Self:
        return super().create(**{"indexing_maps": cls.default_maps} | fields)

    @property
    def iterators(self) -> tuple[str, ...]:
        return iterators_for(self.default_maps[-1])

    @property
    def has_default_maps(self) -> bool:
        return self.maps == self.default_maps

    @classmethod
    def read_whole(cls, reader: Reader, draft: Draft) -> None:
        super().read_whole(reader, draft)
        draft.attributes.setdefault("indexing_maps", MAPS.encode(cls.default_maps))

    def verify_kind(self) -> None:
        super().verify_kind()
        for n, allowed in enumerate(self.broadcasts):
            given, usual = self.maps[n], self.default_maps[n]
            if given.used_dims() != usual.used_dims() and given not in allowed:
                raise Invalid(f"indexing map #{n} must transpose or broadcast {usual}, not {given}")
        if self.has_fixed_output and self.maps[2] != self.default_maps[2]:
            raise Invalid(f"indexing map #2 must be {self.default_maps[2]}")


class MatmulOp(_Matmul):
    name = "linalg.matmul"
    default_maps = parse_maps("mnk: mk kn mn")
    indexing_maps = MAPS.optional().changed(absent=default_maps)  # type: ignore[assignment]
    broadcasts = (parse_maps("mnk: k"),) * 2
    has_fixed_output = False


class BatchMatmulOp(_Matmul):
    name = "linalg.batch_matmul"
    default_maps = parse_maps("bmnk: bmk bkn bmn")
    indexing_maps = MAPS.optional().changed(absent=default_maps)  # type: ignore[assignment]
    broadcasts = parse_maps("bmnk: k bk mk"), parse_maps("bmnk: k bk kn")


class BatchReduceMatmulOp(_Matmul):
    name = "linalg.batch_reduce_matmul"
    default_maps = parse_maps("bmnk: bmk bkn mn")
    indexing_maps = MAPS.optional().changed(absent=default_maps)  # type: ignore[assignment]
    broadcasts = BatchMatmulOp.broadcasts

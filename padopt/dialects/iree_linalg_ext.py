"""IREE's attention op, which is `softmax(query @ key.T * scale + mask) @ value`.

    %r = iree_linalg_ext.attention <indexing_maps = [...]>
        ins(%q, %k, %v, %scale, %mask : ...) outs(%empty : tensor<2x10x12xf32>) {
    ^bb0(%score: f32):
      iree_linalg_ext.yield %score : f32
    } -> tensor<2x10x12xf32>

The mask is optional. An integer mask adds 0 where its lowest bit is set, and -inf elsewhere. The
region maps each score before the mask is added. The elements of the output operand are not read.

The dialect is IREE's, so these classes are not registered. The parser tries `forms`, and an op that
fits none of them stays an unknown op. There is a class for each spelling, so that a copy of an op
can be read by the release of IREE that wrote the original.
"""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.affine import AffineMap
from padopt.dialects.common import scans
from padopt.dialects.common.yields import CustomYield, YieldOp
from padopt.dialects.linalg.indexing import verify_maps, verify_static_shapes
from padopt.dialects.linalg.structured import IndexedOp, shape_of
from padopt.ir import (
    F32,
    Body,
    DictionaryAttr,
    FloatType,
    IntegerType,
    Invalid,
    Operand,
    Operands,
    Operation,
    Result,
    TensorType,
    Value,
    element_of,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_TENSOR
from padopt.syntax import Draft, Printer, Reader

QUERY, KEY, VALUE, SCALE, MASK = range(5)
"""The positions of the inputs."""

_TUNING = ("lowering_config", "compilation_info")
_OPERANDS = (
    " ins({inputs} : {type(inputs)}) outs({output} : {type(output)}) {region} -> {type(result)}"
)


class AttentionLoops(NamedTuple):
    """The loops of an attention op, by the operands that they index."""

    batch: list[int]
    queries: list[int]
    keys: list[int]
    features: list[int]
    """The head size of query and key, which their product sums over."""
    columns: list[int]
    """The head size of the value and the result."""


class AttentionOp(IndexedOp, register=False):
    """The op in the generic form. Its subclasses are the custom forms."""

    name = "iree_linalg_ext.attention"
    inputs = Operands()
    output = Operand(RANKED_TENSOR)
    result = Result(RANKED_TENSOR)
    region = Body(blocks="any")
    indexing_maps = prop.array_of(prop.affine_map())
    decomposition_config = prop.attribute(DictionaryAttr).optional()

    is_borrowed = True

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return self.indexing_maps

    @property
    def iterators(self) -> tuple[str, ...]:
        kept = self.maps[-1].used_dims()
        return tuple("parallel" if n in kept else "reduction" for n in range(self.maps[0].num_dims))

    @property
    def mask(self) -> Value | None:
        return self.inputs[MASK] if len(self.inputs) > MASK else None

    @property
    def loops(self) -> AttentionLoops:
        query, key, value, output = (set(self.maps[n].used_dims()) for n in (QUERY, KEY, VALUE, -1))
        return AttentionLoops(
            batch=sorted(query & key & value & output),
            queries=sorted((query & output) - key - value),
            keys=sorted((key & value) - query - output),
            features=sorted((query & key) - value - output),
            columns=sorted((value & output) - query - key),
        )

    @property
    def maps_scores(self) -> bool:
        """Whether the region is one block from an f32 to an f32, as IREE's decomposition needs."""
        blocks = self.region.blocks
        if len(blocks) != 1 or not isinstance(last := blocks[0].last, YieldOp):
            return False
        return [value.type for value in (*blocks[0].arguments, last.yielded)] == [F32, F32]

    @property
    def keeps_scores(self) -> bool:
        """Whether the region only yields the score that it is given."""
        if not self.maps_scores:
            return False
        block = self.region.block
        return block.first is block.last and block.terminator.operands[0] is block.arguments[0]

    def verify_signature(self) -> None:
        super().verify_signature()
        types = self.operand_types
        if len(self.inputs) not in (MASK, MASK + 1) or not isinstance(types[SCALE], FloatType):
            raise Invalid("takes a query, a key, a value, a scale and perhaps a mask")
        for n, type_ in enumerate(types):
            is_mask = n == MASK < len(self.inputs)
            elements = (FloatType, IntegerType) if is_mask else FloatType
            is_tensor = isinstance(type_, TensorType) and isinstance(element_of(type_), elements)
            if n != SCALE and not is_tensor:
                raise Invalid(f"operand #{n} must be a ranked tensor of floats, but is {type_}")
        # In the older spelling, a property that changes the meaning looks like any attribute.
        if unknown := [k for k in self.discardable_attributes if "." not in k and k not in _TUNING]:
            raise Invalid(f"has the unknown attribute '{unknown[0]}'")
        shapes = [shape_of(type_) for type_ in types]
        count = self.maps[0].num_dims if self.maps else 0
        verify_maps(self.maps, count, tuple(map(len, shapes)))
        verify_static_shapes(self.maps, shapes)
        self._verify_loops(count)

    def _verify_loops(self, count: int) -> None:
        loops = self.loops
        in_mask = self.maps[MASK].used_dims() if self.mask is not None else []
        if (
            any(
                len(m.used_dims()) != len(m.results) or None in m.dim_positions() for m in self.maps
            )
            or sum(map(len, loops)) != count
            or not {*loops.batch, *loops.queries, *loops.keys}.issuperset(in_mask)
        ):
            raise Invalid("does not have the indexing maps of two products and a mask")


class _WithAttributes(AttentionOp, register=False):
    """`attention {indexing_maps = [...]} ins(...)`"""

    format = "{attrs}" + _OPERANDS


class _WithProperties(AttentionOp, register=False):
    """`attention <indexing_maps = [...]> ins(...)`, as IREE 3.14 writes it."""

    format = " {@properties}{attrs}" + _OPERANDS
    elided = ("indexing_maps", "decomposition_config")

    @classmethod
    def read_properties(cls, reader: Reader, draft: Draft) -> None:
        offset = reader.tokens.offsets[reader.position]
        text = reader.angles().strip()
        found = reader.terms.attribute(text if text.startswith("{") else f"{{{text}}}", offset)
        assert isinstance(found, DictionaryAttr)
        draft.attributes |= dict(found.entries)

    def write_properties(self, printer: Printer) -> str:
        entries = [(key, self.attributes[key]) for key in self.elided if key in self.attributes]
        return f"<{printer.dictionary(entries).strip()[1:-1]}>"


def forms(name: str, is_generic: bool, holder: Operation) -> Sequence[type[Operation]]:
    """The classes that may read an op of this dialect, which stands directly in `holder`."""
    if name == AttentionOp.name:
        return [AttentionOp] if is_generic else [_WithProperties, _WithAttributes]
    if name == YieldOp.name and isinstance(holder, AttentionOp):
        return [YieldOp] if is_generic else [CustomYield]
    return scans.forms(name, is_generic, holder)

"""linalg.generic, which spells out its maps, iterators and body."""

from collections.abc import Sequence
from typing import Self

from padopt.affine import AffineMap
from padopt.dialects.linalg.attributes import ITERATOR_TYPE
from padopt.dialects.linalg.structured import SegmentedOp
from padopt.ir import ArrayAttr, Attribute, Block, DictionaryAttr, Region, StringAttr, Value
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader

_ITERATORS = "iterator_types"
_TRAITS = ("doc", "indexing_maps", _ITERATORS, "library_call")
# The custom form spells an iterator type as a string.
_AS_ENUM: dict[Attribute, Attribute] = {
    StringAttr(case): ITERATOR_TYPE.attribute(case) for case in ITERATOR_TYPE.cases
}
_AS_STRING = {enum: string for string, enum in _AS_ENUM.items()}


class GenericOp(SegmentedOp):
    name = "linalg.generic"
    indexing_maps = prop.array_of(prop.affine_map())
    iterator_types = prop.array_of(prop.enum(ITERATOR_TYPE))
    doc = prop.string().optional()
    library_call = prop.string().optional()
    format = " {@traits}{@operands}{@extras} {region}{arrow(result_tensors)}"

    @classmethod
    def build(
        cls,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        maps: Sequence[AffineMap],
        iterators: Sequence[str],
        region: Region,
    ) -> Self:
        return cls.create(
            inputs=inputs,
            outputs=outputs,
            indexing_maps=maps,
            iterator_types=iterators,
            region=region,
        )

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return self.indexing_maps

    @property
    def iterators(self) -> tuple[str, ...]:
        return self.iterator_types

    def argument_hints(self, block: Block) -> Sequence[str | None]:
        return ["in"] * len(self.inputs) + ["out"] * len(self.outputs)

    @classmethod
    def read_traits(cls, reader: Reader, draft: Draft) -> None:
        start = reader.position
        traits = reader.attribute()
        entries = dict(traits.entries) if isinstance(traits, DictionaryAttr) else {}
        iterators = entries.get(_ITERATORS)
        if not isinstance(iterators, ArrayAttr):
            raise reader.error(f"expected a dictionary with the array '{_ITERATORS}'", start)
        for item in iterators.items:
            if item not in _AS_ENUM and item not in _AS_STRING:
                message = f'an iterator type must be "parallel" or "reduction", not {item}'
                raise reader.error(message, start)
        entries[_ITERATORS] = ArrayAttr(tuple([_AS_ENUM.get(i, i) for i in iterators.items]))
        draft.attributes |= entries

    def write_traits(self, printer: Printer) -> str:
        traits = {key: self.attributes[key] for key in _TRAITS if key in self.attributes}
        iterators = traits[_ITERATORS]
        assert isinstance(iterators, ArrayAttr)
        traits[_ITERATORS] = ArrayAttr(tuple([_AS_STRING[item] for item in iterators.items]))
        return printer.term(DictionaryAttr(tuple(traits.items())))

    @classmethod
    def read_extras(cls, reader: Reader, draft: Draft) -> None:
        if reader.accept("attrs"):
            reader.expect("=")
            reader.attributes(draft)

    def write_extras(self, printer: Printer) -> str:
        text = printer.attributes(self, self.schema.inherent)
        return text and f" attrs = {text}"

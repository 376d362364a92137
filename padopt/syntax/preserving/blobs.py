"""Reads and adds the blobs that `dense_resource` attributes refer to."""

from collections.abc import Sequence
from functools import cached_property
from itertools import count

from padopt.ir import (
    DenseElementsAttr,
    DenseResourceAttr,
    FloatType,
    IntegerType,
    Operation,
    ShapedType,
)
from padopt.ir.elements import scalar_layout
from padopt.syntax.parsing.resources import BLOBS
from padopt.syntax.preserving.trivia import WrittenFile, written_of

_OPENING = len('"0x') + 8
"""A blob opens with its alignment, in four bytes."""
_ALIGNED_TO_64 = '"0x40000000'


class Blobs:
    """The blobs of the file that holds an op."""

    def __init__(self, op: Operation) -> None:
        self._top = [op, *op.ancestors()][-1]
        written = written_of(self._top)
        self._file = (written and written.file) or WrittenFile()
        self._has_file = written is not None and written.file is not None
        self._blobs = self._file.resources.get("dialect_resources", {}).get("builtin", {})

    def holds(self, resource: DenseResourceAttr) -> bool:
        """Whether the file has the blob, with just the bytes that the attribute's type needs."""
        _, size, parts = scalar_layout(resource.type.element)
        length = _OPENING + 2 * size * parts * resource.type.element_count + len('"')
        return len(self._blobs.get(resource.key, "")) == length

    def digits(self, resource: DenseResourceAttr) -> str:
        """The elements of a blob that the file holds, in hex."""
        return self._blobs[resource.key][_OPENING:-1]

    def add(
        self, type_: ShapedType, digits: str, sources: Sequence[DenseResourceAttr]
    ) -> DenseResourceAttr:
        """A blob with these elements: a new one, unless the file has it already.

        It is named after and aligned like the first of those that it was made from, if any.
        """
        origins, source = self._file.blob_origins, sources[0].key if sources else ""
        blob = f'{self._blobs[source][:_OPENING] if sources else _ALIGNED_TO_64}{digits}"'
        self._file.folded_blobs.update(each.key for each in sources)
        # Strings that differ mostly do so in their length or their first characters.
        key = next((key for key, other in self._blobs.items() if other == blob), None)
        if key is None:
            stem = f"{source}_folded" if sources else "shared"
            names = (f"{stem}{f'_{n}' * bool(n)}" for n in count())
            taken = {*self._blobs, *(() if sources else self._named)}
            key = next(name for name in names if name not in taken)
            self._blobs[key], origins[key] = blob, origins.get(source, source)
            self._file.resources.setdefault(BLOBS[0], {})[BLOBS[1]] = self._blobs
        return DenseResourceAttr(type_, key)

    def adopt(self, dense: DenseElementsAttr) -> DenseResourceAttr | None:
        """A blob with the elements of an inline constant, which equal constants share.

        There is none for a splat, for elements such as i1 that do not fill whole bytes, or in a
        module that was not read from a file.
        """
        element = dense.type.element
        has_bytes = isinstance(element, FloatType | IntegerType) and element.width % 8 == 0
        is_possible = has_bytes and self._has_file and not dense.is_splat
        return self.add(dense.type, dense.digits, ()) if is_possible else None

    @cached_property
    def _named(self) -> set[str]:
        """The keys that constants name. The file need not have a blob for each."""
        values = (value for op in self._top.walk() for value in op.attributes.values())
        return {value.key for value in values if isinstance(value, DenseResourceAttr)}

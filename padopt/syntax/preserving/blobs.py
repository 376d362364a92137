"""Reads and adds the blobs that `dense_resource` attributes refer to."""

from collections.abc import Sequence
from itertools import count

from padopt.ir import DenseResourceAttr, Operation, ShapedType
from padopt.ir.elements import scalar_layout
from padopt.syntax.preserving.trivia import WrittenFile, written_of

_OPENING = len('"0x') + 8
"""A blob opens with its alignment, in four bytes."""


class Blobs:
    """The blobs of the file that holds an op."""

    def __init__(self, op: Operation) -> None:
        written = written_of([op, *op.ancestors()][-1])
        self._file = (written and written.file) or WrittenFile()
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
        """A new blob, named after and aligned like the first of those that it was made from."""
        source, origins = sources[0], self._file.blob_origins
        names = (f"{source.key}_folded{f'_{n}' * bool(n)}" for n in count())
        key = next(name for name in names if name not in self._blobs)
        self._blobs[key] = f'{self._blobs[source.key][:_OPENING]}{digits}"'
        self._file.folded_blobs.update(each.key for each in sources)
        origins[key] = origins.get(source.key, source.key)
        return DenseResourceAttr(type_, key)

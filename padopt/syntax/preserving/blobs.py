"""Reads and adds the blobs that `dense_resource` attributes refer to."""

from itertools import count

from padopt.ir import DenseResourceAttr, Operation, ShapedType
from padopt.ir.elements import scalar_layout
from padopt.syntax.preserving.trivia import WrittenFile, written_of
from padopt.syntax.printing.resources import resource_pieces

_OPENING = len('"0x') + 8
"""A blob opens with its alignment, in four bytes."""


class Blobs:
    """The blobs of the file that holds an op."""

    def __init__(self, op: Operation) -> None:
        self._top = [op, *op.ancestors()][-1]
        written = written_of(self._top)
        self._file = (written and written.file) or WrittenFile()
        self._blobs = self._file.resources.get("dialect_resources", {}).get("builtin", {})
        self._sources: set[str] = set()

    def holds(self, resource: DenseResourceAttr) -> bool:
        """Whether the file has the blob, with just the bytes that the attribute's type needs."""
        _, size, parts = scalar_layout(resource.type.element)
        length = _OPENING + 2 * size * parts * resource.type.element_count + len('"')
        return len(self._blobs.get(resource.key, "")) == length

    def digits(self, resource: DenseResourceAttr) -> str:
        """The elements of a blob that the file holds, in hex."""
        return self._blobs[resource.key][_OPENING:-1]

    def add(self, type_: ShapedType, digits: str, source: DenseResourceAttr) -> DenseResourceAttr:
        """A new blob, named after and aligned like the one that its elements came from."""
        names = (f"{source.key}_folded{f'_{n}' * bool(n)}" for n in count())
        key = next(name for name in names if name not in self._blobs)
        self._blobs[key] = f'{self._blobs[source.key][:_OPENING]}{digits}"'
        self._sources.add(source.key)
        return DenseResourceAttr(type_, key)

    def write_back(self) -> None:
        """Under `--keep-names`, put the resource section in step with the blobs that are used."""
        if not (self._sources and self._file.keeps_spelling):
            return
        texts = [str(piece) for op in self._top.walk() for piece in _mentions(op)]
        section = "".join(resource_pieces(self._file.resources, " ".join(texts))).strip("\n")
        for anchor in self._file.anchors:
            for position in reversed(range(len(anchor.before))):
                if anchor.before[position].startswith("{-#"):
                    anchor.before[position : position + 1] = [section] if section else []
                    section = ""


def _mentions(op: Operation) -> list[object]:
    """The parts of an op in which a resource may be named."""
    written = written_of(op)
    parts: list[object] = [a for a in op.attributes.values() if not hasattr(a, "digits")]
    return [
        *parts,
        getattr(op, "properties", ""),
        *(written.text if written and op.is_unknown else ()),
    ]

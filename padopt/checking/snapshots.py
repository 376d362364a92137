"""Copies a module into the form that is checked. Nothing here needs NumPy."""

from padopt.checking.foreign_functions import convert_foreign_functions
from padopt.ir import DenseElementsAttr, DenseResourceAttr, FloatType, IntegerType, Operation
from padopt.syntax.preserving.trivia import written_of

_ALIGNMENT_DIGITS = 8
"""A blob opens with its alignment, in four bytes."""


def snapshot(root: Operation) -> Operation:
    """A copy that stands alone: resources are inlined, and `util.func` has become `func.func`."""
    copy = root.clone()
    written = written_of(root)
    resources = written.file.resources if written and written.file else {}
    if blobs := resources.get("dialect_resources", {}).get("builtin"):
        for op in copy.walk():
            for key, found in op.attributes.items():
                if isinstance(found, DenseResourceAttr) and found.key in blobs:
                    op.attributes[key] = _inlined(found, blobs[found.key])
    convert_foreign_functions(copy)
    return copy


def _inlined(resource: DenseResourceAttr, blob: str) -> DenseElementsAttr | DenseResourceAttr:
    element = resource.type.element
    digits = blob.strip('"').removeprefix("0x")[_ALIGNMENT_DIGITS:].upper()
    size = (element.width + 7) // 8 if isinstance(element, IntegerType | FloatType) else 8
    if len(digits) == 2 * size * resource.type.element_count:
        return DenseElementsAttr(resource.type, digits)
    # The interpreter refuses this, whereas it would invent data for a resource that has no blob.
    return DenseResourceAttr(resource.type, "")

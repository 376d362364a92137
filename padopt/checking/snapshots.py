"""Copies a module into the form that is checked. Nothing here needs NumPy."""

import re
from collections.abc import Mapping

from padopt.checking.changes import text_of
from padopt.checking.foreign_functions import convert_foreign_functions
from padopt.ir import (
    DenseElementsAttr,
    DenseResourceAttr,
    FloatType,
    IntegerType,
    Operation,
    StringAttr,
)
from padopt.syntax.preserving.trivia import written_of

_ALIGNMENT_DIGITS = 8
"""A blob opens with its alignment, in four bytes."""
_RESOURCE = re.compile(r'dense_resource<"?([^>"]+)')


def snapshot(root: Operation) -> Operation:
    """Copies a module, with `util.func` turned into `func.func` and the resources inlined."""
    copy = root.clone()
    # This comes first, since it turns the loads of globals into constants that name resources.
    convert_foreign_functions(copy)
    written = written_of(root)
    resources = written.file.resources if written and written.file else {}
    if blobs := resources.get("dialect_resources", {}).get("builtin"):
        for op in copy.walk():
            for key, found in op.attributes.items():
                if isinstance(found, DenseResourceAttr) and found.key in blobs:
                    op.attributes[key] = _inlined(found, blobs[found.key])
            if op.is_unknown:
                _attach_blobs(op, blobs)
    return copy


def _attach_blobs(op: Operation, blobs: Mapping[str, str]) -> None:
    """Stores the blobs that an unknown op names in the op, so that a change to one is seen."""
    for key in _RESOURCE.findall(text_of(op)):
        if key in blobs:
            op.attributes[f"blob of {key}"] = StringAttr(blobs[key].upper())


def _inlined(resource: DenseResourceAttr, blob: str) -> DenseElementsAttr | DenseResourceAttr:
    element = resource.type.element
    digits = blob.strip('"').removeprefix("0x")[_ALIGNMENT_DIGITS:].upper()
    size = (element.width + 7) // 8 if isinstance(element, IntegerType | FloatType) else 8
    if len(digits) == 2 * size * resource.type.element_count:
        return DenseElementsAttr(resource.type, digits)
    # The interpreter refuses this, whereas it would invent data for a resource that has no blob.
    return DenseResourceAttr(resource.type, "")

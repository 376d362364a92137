"""linalg.elementwise: one scalar function, chosen by an attribute, under any indexing maps."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from padopt.affine import AffineMap
from padopt.dialects.linalg import bodies
from padopt.dialects.linalg.attributes import ARITY, ELEMENTWISE_KIND
from padopt.dialects.linalg.matmul import WithGivenMaps
from padopt.dialects.linalg.named import MAPS
from padopt.dialects.linalg.structured import shape_of
from padopt.ir import Attribute, Invalid, Type
from padopt.ir import properties as prop
from padopt.syntax import Draft, Reader

_KIND = prop.enum(ELEMENTWISE_KIND)


def _identities(types: Sequence[Type]) -> tuple[AffineMap, ...]:
    return (AffineMap.identity(len(shape_of(types[-1]))),) * len(types)


class ElementwiseOp(WithGivenMaps):
    name = "linalg.elementwise"
    kind = _KIND.changed(
        style="attribute", accepts=lambda kind: _KIND.accepts(kind) and _KIND.decode(kind) in ARITY
    )
    format = " kind={kind}{@maps}{@whole}"
    elided = ("indexing_maps", "kind")

    @classmethod
    def create(cls, **fields: Any) -> Self:
        types = [value.type for value in (*fields["inputs"], *fields["outputs"])]
        return super().create(**{"indexing_maps": _identities(types)} | fields)

    @classmethod
    def definition(cls, attributes: Mapping[str, Attribute]) -> tuple[int, bodies.BodyBuilder]:
        if not _KIND.accepts(attributes.get("kind")):
            raise Invalid(f"'kind' must be {_KIND.description}")
        function = _KIND.decode(attributes["kind"])
        return ARITY.get(function, 1), bodies.applied(function)

    @property
    def has_default_maps(self) -> bool:
        return self.maps == _identities(self.operand_types)

    @classmethod
    def read_whole(cls, reader: Reader, draft: Draft) -> None:
        super().read_whole(reader, draft)
        types = draft.types["inputs"] + draft.types["outputs"]
        draft.attributes.setdefault("indexing_maps", MAPS.encode(_identities(types)))

"""`loc(...)` attributes, and the tie between an op's place in the file and its `loc(...)`."""

from typing import Final

from padopt.diagnostics import Location, Source
from padopt.ir.attributes import quote
from padopt.ir.interning import Attribute, Speller

NOWHERE: Final = Location(Source("<unknown>", ""), 0)
"""The location of an op that was built but not yet inserted."""


class LocationAttr(Attribute):
    def spell_inside(self, nested: Speller) -> str:
        raise NotImplementedError

    def spell(self, nested: Speller) -> str:
        return f"loc({self.spell_inside(nested)})"


def _child(location: LocationAttr, nested: Speller) -> str:
    """The text of a nested location, which has no `loc(...)` around it."""
    text = nested(location)
    return text[4:-1] if text.startswith("loc(") else text


class UnknownLoc(LocationAttr):
    def spell_inside(self, nested: Speller) -> str:
        return "unknown"


class FileLoc(LocationAttr):
    def __init__(self, file: str, start: tuple[int, int], end: tuple[int, int]) -> None:
        self.file = file
        self.start = start
        self.end = end

    def spell_inside(self, nested: Speller) -> str:
        (line, column), (end_line, end_column) = self.start, self.end
        text = f"{quote(self.file)}:{line}:{column}"
        if self.start == self.end:
            return text
        return f"{text} to {'' if line == end_line else end_line}:{end_column}"


class NameLoc(LocationAttr):
    def __init__(self, name: str, child: LocationAttr) -> None:
        self.name = name
        self.child = child

    def spell_inside(self, nested: Speller) -> str:
        if isinstance(self.child, UnknownLoc):
            return quote(self.name)
        return f"{quote(self.name)}({_child(self.child, nested)})"


class CallSiteLoc(LocationAttr):
    def __init__(self, callee: LocationAttr, caller: LocationAttr) -> None:
        self.callee = callee
        self.caller = caller

    def spell_inside(self, nested: Speller) -> str:
        return f"callsite({_child(self.callee, nested)} at {_child(self.caller, nested)})"


class FusedLoc(LocationAttr):
    def __init__(self, parts: tuple[LocationAttr, ...], metadata: Attribute | None) -> None:
        self.parts = parts
        self.metadata = metadata

    def spell_inside(self, nested: Speller) -> str:
        metadata = f"<{nested(self.metadata)}>" if self.metadata else ""
        return f"fused{metadata}[{', '.join(_child(part, nested) for part in self.parts)}]"


class AnnotatedLocation(Location):
    """The place of an op or argument that was written with a `loc(...)` of its own."""

    __slots__ = ("annotation",)

    def __init__(self, place: Location, annotation: LocationAttr) -> None:
        super().__init__(place.source, place.offset, place.end)
        self.annotation = annotation


class StrippedLocation(Location):
    """A place that diagnostics still point to, but that is printed as `loc(unknown)`."""

    __slots__ = ()


def debug_location(location: Location) -> LocationAttr:
    """What `--mlir-print-debuginfo` shows."""
    if isinstance(location, AnnotatedLocation):
        return location.annotation
    if location is NOWHERE or isinstance(location, StrippedLocation):
        return UnknownLoc()
    place = (location.line, location.column)
    return FileLoc(location.source.name, place, place)

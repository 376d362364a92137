"""Most ops repeat an earlier one but for the names of their values, and are not read again."""

from collections.abc import Sequence

from padopt.ir import Region
from padopt.syntax.op_reading import Plan
from padopt.syntax.outline import OpOutline
from padopt.syntax.reader import Argument, PendingRegion
from padopt.syntax.words import Words

Key = tuple[str, ...]


class Repeats:
    def __init__(self, words: Words) -> None:
        self._kinds = words.kinds
        self._blanked = words.without_value_names()
        self._known: dict[Key, tuple[Plan, int]] = {}

    def key(self, outline: OpOutline, name: int) -> Key:
        """The op's own words, from its name on, without what is in its regions."""
        blanked = self._blanked
        if not outline.regions:
            return tuple(blanked[name : outline.end])
        words: list[str] = []
        for region in outline.regions:
            words += blanked[name : region.opening + 1]
            name = region.closing
        return (*words, *blanked[name : outline.end])

    def remember(self, key: Key, plan: Plan, outline: OpOutline, name: int) -> None:
        """Keeps the plan only if `recall` can make it right for another op."""
        named = [*plan.uses, *(a.name for region in plan.written for a in region.arguments)]
        head_end = outline.regions[0].opening if outline.regions else outline.end
        if (
            self._kinds[name] in "Ds"  # What a bare name means depends on where it stands.
            and "loc" not in key
            and [region.outline for region in plan.written] == outline.regions
            and all(index < head_end for index in named)
            and not any(region.blocks for region in plan.regions)
        ):
            self._known[key] = plan, name

    def forget(self, key: Key) -> None:
        self._known.pop(key, None)

    def recall(self, key: Key, outline: OpOutline, name: int) -> Plan | None:
        if (known := self._known.get(key)) is None:
            return None
        plan, shift = known[0], name - known[1]
        uses = [use + shift for use in plan.uses]
        twin = Plan(plan.kind, uses, plan.operand_types, plan.result_types, plan.attributes)
        if plan.regions:
            regions = {region: Region() for region in plan.regions}
            twin.regions = list(regions.values())
            twin.written = [
                PendingRegion(regions[old.region], own, _shifted(old.arguments, shift))
                for old, own in zip(plan.written, outline.regions, strict=True)
            ]
        return twin


def _shifted(arguments: Sequence[Argument], shift: int) -> list[Argument]:
    return [Argument(argument.name + shift, argument.type) for argument in arguments]

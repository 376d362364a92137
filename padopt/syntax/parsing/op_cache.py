"""The op cache: an op that repeats an earlier one but for its values' names is read once."""

from collections.abc import Sequence

from padopt.ir import Region
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.lexing.lexer import Tokens
from padopt.syntax.parsing.operation_state import OperationState
from padopt.syntax.parsing.outline import OpOutline
from padopt.syntax.parsing.reader import Argument, PendingRegion

Key = tuple[str, ...]


class OpCache:
    def __init__(self, tokens: Tokens) -> None:
        self._kinds = tokens.kinds
        self._blanked = tokens.without_value_names()
        self._known: dict[Key, tuple[OperationState, int]] = {}

    def key(self, outline: OpOutline, name: int) -> Key:
        """The op's own tokens, from its name on, without what is in its regions."""
        blanked = self._blanked
        if not outline.regions:
            return tuple(blanked[name : outline.end])
        tokens: list[str] = []
        for region in outline.regions:
            tokens += blanked[name : region.opening + 1]
            name = region.closing
        return (*tokens, *blanked[name : outline.end])

    def remember(self, key: Key, state: OperationState, outline: OpOutline, name: int) -> None:
        """Cache an op's state, if a repeat of the op can reuse it by shifting its token indices."""
        named = [*state.uses, *(a.name for region in state.written for a in region.arguments)]
        head_end = outline.regions[0].opening if outline.regions else outline.end
        if (
            # What a bare name means depends on where it stands.
            self._kinds[name] in (Kind.DOTTED_NAME, Kind.STRING)
            and "loc" not in key
            and [region.outline for region in state.written] == outline.regions
            and all(index < head_end for index in named)
            and not any(region.blocks for region in state.regions)
        ):
            self._known[key] = state, name

    def forget(self, key: Key) -> None:
        self._known.pop(key, None)

    def recall(self, key: Key, outline: OpOutline, name: int) -> OperationState | None:
        if (known := self._known.get(key)) is None:
            return None
        state, shift = known[0], name - known[1]
        uses = [use + shift for use in state.uses] if state.uses else ()
        twin = OperationState(
            state.kind, uses, state.operand_types, state.result_types, state.attributes
        )
        twin.llvm = state.llvm
        if len(state.regions) == len(state.written) == 1:
            region, arguments = Region(), _shifted(state.written[0].arguments, shift)
            twin.regions = [region]
            twin.written = [PendingRegion(region, outline.regions[0], arguments)]
        elif state.regions:
            regions = {region: Region() for region in state.regions}
            twin.regions = list(regions.values())
            twin.written = [
                PendingRegion(regions[old.region], own, _shifted(old.arguments, shift))
                for old, own in zip(state.written, outline.regions, strict=True)
            ]
        return twin


def _shifted(arguments: Sequence[Argument], shift: int) -> list[Argument]:
    return [Argument(argument.name + shift, argument.type) for argument in arguments]

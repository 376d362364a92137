"""Keeps the same tiles from being stored twice.

    %a = <copy nest of %v>                           %a = <copy nest of %v>
    scf.for { use(tensor.extract_slice %a) }    =>   scf.for { use(tensor.extract_slice %a) }
    %b = <copy nest of %v>                           scf.for { use(tensor.extract_slice %a) }
    scf.for { use(tensor.extract_slice %b) }

This is legal if both copy nests compute the same from the same values, and the first dominates
the second. A copy nest has no effects.

A pad that is only padded again is not hoisted on its own. It is in the backward slice of the second
pad, so the one nest runs both, and only the finished tiles are stored.
"""

from collections.abc import Hashable
from typing import NamedTuple

from padopt.analysis.cache import Analyses
from padopt.analysis.effects import is_effect_free
from padopt.dialects.scf import IfOp
from padopt.dialects.tensor import CastOp, DimOp, PadOp
from padopt.ir import Operation, ShapedType, Value, is_available, may_capture
from padopt.rewrite.declined import Declined
from padopt.transforms.cleanup.cse import signature_of
from padopt.transforms.hoisting.pads.nest import indexing_dims
from padopt.transforms.hoisting.pads.planning import Options, Plan, plan
from padopt.transforms.hoisting.pads.remarks import subject_of

_MAX_DEPTH = 6
"""How many producers deep the values that a nest uses from outside are compared."""


def carrier_of(pad: PadOp, options: Options, analyses: Analyses) -> PadOp | None:
    """A second pad of this pad's result, whose hoisting moves this pad as far as it can go."""
    if (outer := _padded_again_by(pad)) is None:
        return None
    own, theirs = plan(pad, options, analyses), plan(outer, options, analyses)
    if isinstance(theirs, Declined) or theirs.accumulator is not None:
        return None
    if isinstance(own, Declined):
        return outer
    goes_as_far = own.levels[0].op is theirs.levels[0].op
    same_dims = indexing_dims(own.levels) == indexing_dims(theirs.levels)
    return outer if own.tiles_shape is not None and goes_as_far and same_dims else None


def _padded_again_by(pad: PadOp) -> PadOp | None:
    """The pad that is the only reader of this pad's result, looking through casts and branches."""
    value = pad.result
    while True:
        readers = [user for user in value.users if not isinstance(user, DimOp)]
        if len(readers) != 1 or value.users[reader := readers[0]] != 1:
            return None
        if reader.parent is not value.block:
            return None
        if isinstance(reader, PadOp):
            return reader
        if isinstance(reader, CastOp):
            value = reader.result
        elif reader.is_terminator and isinstance(branch := reader.parent_op, IfOp):
            value = branch.results[reader.operands.index(value)]
        else:
            return None


class Stored(NamedTuple):
    tiles: Value
    subject: str
    """The name, for remarks, of the pad that the tiles were made for."""


class SharedTiles:
    """The tensors of tiles that one run of the pass has made, keyed by their value numbers."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._shared: dict[int, Stored] = {}

    def find_or_add(self, tiles: Value, made_by: Plan) -> Stored | None:
        """Finds an equal, earlier tensor that the pad's loops may read, or records this one."""
        number = _Numbering(self._numbers).of_nest(tiles)
        twin, loop = self._shared.get(number), made_by.levels[0].op
        if twin is not None and _is_usable(twin.tiles, loop):
            return twin
        self._shared[number] = Stored(tiles, subject_of(made_by.pad))
        return None


def _is_usable(value: Value, at: Operation) -> bool:
    if value.owner.parent is None or at.parent is None:
        return False
    return is_available(value, at) and may_capture(at.parent, value)


class _Numbering:
    """Value numbering: values get one number only if they are computed in the same way."""

    def __init__(self, numbers: dict[Hashable, int]) -> None:
        self._numbers = numbers
        self._known: dict[Value, int] = {}

    def _number(self, *key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def of_nest(self, tiles: Value) -> int:
        return self._number(self._of_op(tiles.owner, 0, _MAX_DEPTH), tiles.index)

    def _of_op(self, op: Operation, nesting: int, depth: int) -> int:
        """Numbers the op and its results. Block arguments are told apart by their `nesting`."""
        parts: list[Hashable] = [self._of_value(value, depth) for value in op.operands]
        for region in op.regions:
            if len(region.blocks) > 1:
                return self._number(op)
            for block in region.blocks:
                for argument in block.arguments:
                    self._known[argument] = self._number(nesting, argument.index, argument.type)
                inner = {each: self._of_op(each, nesting + 1, depth) for each in block.ops}
                # Without effects, an op counts only through the ops that have no results.
                parts.append(tuple(number for each, number in inner.items() if not each.results))
        number = self._number(signature_of(op), *parts)
        for result in op.results:
            self._known[result] = self._number(number, result.index)
        return number

    def _of_value(self, value: Value, depth: int) -> int:
        op = value.op
        if value not in self._known and depth and op is not None and _is_compared_by_parts(op):
            self._of_op(op, 0, depth - 1)
        return self._known[value] if value in self._known else self._number(value)


def _is_compared_by_parts(op: Operation) -> bool:
    """Whether an op is numbered by its structure, since each nest has its own copy of it.

    That holds for constants, sizes and slices, but weights are too large to hash.
    """
    is_weights = op.constant_value() is not None and isinstance(op.results[0].type, ShapedType)
    return not op.regions and not is_weights and is_effect_free(op)

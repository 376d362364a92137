"""Finishes an op once it has been read: adds what is implicit, and upgrades an older op."""

from collections.abc import Sequence
from contextlib import suppress

from padopt.diagnostics import Location, error
from padopt.ir import NOWHERE, Block, Invalid, Operation, Region, op_class
from padopt.ir.verifier import verify_signature
from padopt.syntax.parsing.op_names import OldOp
from padopt.syntax.parsing.reader import PendingRegion
from padopt.syntax.preserving.trivia import written_of


def complete_regions(op: Operation, written: Sequence[PendingRegion]) -> None:
    """Add the blocks and terminators that the custom form leaves out."""
    bodies = dict(zip(op.regions, op.schema.regions, strict=False))
    for region, _, _ in written:
        if (body := bodies.get(region)) is None:
            continue
        if not region.blocks and (body.implicit or body.blocks == "one"):
            region.append(Block())
        if body.implicit and body.terminator:
            block = region.blocks[-1]
            if block.last is None or not block.last.is_terminator:
                block.insert(op_class(body.terminator).create())
    op.after_reading()
    for region in op.regions:
        for block in region.blocks:
            if block.last is not None and block.last.location is NOWHERE:
                _locate(region, op.location)


def _locate(region: Region, location: Location) -> None:
    for block in region.blocks:
        for op in block.ops:
            if op.location is NOWHERE:
                op.location = location
                for inner in op.regions:
                    _locate(inner, location)


def upgrade(old: OldOp) -> None:
    """Replace an older op with today's ops, which take its names and comments."""
    try:
        old.verify_regions()
        made = old.upgrade()
    except Invalid as fault:
        raise error("invalid-op", f"'{old.name}' op {fault}", old.location) from None
    replace(old, made)


def keep_meaning(op: Operation) -> None:
    """Replace an op that was read in generic form, if its custom form would mean something else."""
    with suppress(Invalid):  # The verifier reports an op that is wrong.
        verify_signature(op)
        if op.parent and len(op.regions) == len(op.regions[0].blocks) == 1:
            op.verify_structure()
            if (equal := op.faithful_form()) is not None:
                replace(op, [equal])


def replace(old: Operation, made: Sequence[Operation]) -> None:
    """Replace `old` with detached ops. The last takes over its results, names and comments."""
    assert old.parent is not None
    for op in made:
        old.parent.insert(op, before=old)
        for inner in op.walk():
            if inner.location is NOWHERE:
                inner.location = old.location
    for before, after in zip(old.results, made[-1].results if made else (), strict=False):
        after.name = before.name
        before.replace_uses(after)
    if made and (written := written_of(old)) is not None:
        written.text = ()
        made[-1].written = written
    old.erase()

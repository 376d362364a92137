"""Small passes that make the driver do each of the things that a pass can ask of it."""

from dataclasses import dataclass
from typing import Literal

from padopt import Declined, Pass, UsageError, option
from padopt.dialects.func import FuncOp, ReturnOp
from padopt.ir import StringAttr, UnknownOp


@dataclass(frozen=True)
class Tag(Pass):
    """Append a word to the tag of each unknown op."""

    word: str = option("x", "What to append.", main=True)

    def run(self, root, context):
        for op in context.ops(root, UnknownOp):
            old = op.attributes.get("tag")
            op.attributes["tag"] = StringAttr((old.value if old else "") + self.word)
            context.applied(op, "tagged", f"appended {self.word}")


@dataclass(frozen=True)
class Refuse(Pass):
    """Decline each return."""

    def run(self, root, context):
        for op in context.ops(root, ReturnOp):
            context.declined(op, Declined("no-way", "not done", op.operands[0], hint="ask nicely"))


@dataclass(frozen=True)
class Chatter(Pass):
    """Write on both streams."""

    def run(self, root, context):
        context.write(f"ran on {root.name}\n", stdout=True)
        context.write("aside\n")


@dataclass(frozen=True)
class Corrupt(Pass):
    """Make functions return nothing, whatever their type."""

    def run(self, root, context):
        for function in context.ops(root, FuncOp):
            block = function.regions[0].block
            block.last.detach()
            block.insert(ReturnOp(), before=None)


@dataclass(frozen=True)
class Crash(Pass):
    """Raise an exception."""

    def run(self, root, context):
        raise KeyError("lost")


@dataclass(frozen=True)
class AllKinds(Pass):
    """Take an option of every kind.

    It records itself,
    and changes nothing.

    Group: Samples
    Example: padopt --all-kinds='2 transpose=1,0'
    --remarks
    """

    loops: int | Literal["auto"] = option("auto", "Depth.", main=True, maximum=9)
    max_bytes: int | None = option(None, "Limit.", minimum=1)
    outputs: bool = option(False, "Switch.")
    copy_back: Literal["none", "linalg.copy"] = option("none", "Choice.")
    transpose: tuple[int, ...] = option((), "Permutation.")
    nofold: tuple[bool, ...] | None = option(None, "Switches.")
    values: tuple[str, ...] = option((), "Words.")
    path: str = option("", "Text.")
    share: float = option(0.5, "Fraction.")

    def check(self):
        if sorted(self.transpose) != list(range(len(self.transpose))):
            raise UsageError("'transpose' must be a permutation")

    def run(self, root, context):
        context.records.append(self)

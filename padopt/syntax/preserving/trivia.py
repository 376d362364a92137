"""What the parser keeps of the source text, for unknown ops and for `--keep-names`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from padopt.diagnostics import Location
from padopt.ir import Operation
from padopt.ir.interning import Term
from padopt.ir.registry import BASE_LLVM

Resources = dict[str, dict[str, dict[str, str]]]
"""A file's resources as they were spelt, by section, group and key."""


class Slot(NamedTuple):
    """A place in an op's text that is filled in when it is printed."""

    kind: Literal["operand", "result", "argument", "region", "successor"]
    position: int
    argument: int = 0
    """For an argument, its position in the region that `position` gives."""


Template = Sequence[str | Slot | Term]


class Anchor:
    """A place that comments belong to: an op, a label, or the end of a region or of the file."""

    def __init__(self) -> None:
        self.before: list[str] = []
        """Comments and blank lines; outside any region also aliases and resource sections."""
        self.aliases: dict[Term, str] = {}
        """The aliases that the lines in `before` define."""
        self.inside: list[tuple[int, str]] = []
        """The comments within its own text, each with the index of a token before it."""
        self.after = ""
        """The comment at the end of its last line, with the spaces before it."""
        self.location: Location | None = None
        self.start = self.last = 0
        """The indices of its first token and, for an op or a label, of its last."""


class WrittenOp(Anchor):
    def __init__(self, is_foreign: bool = False) -> None:
        super().__init__()
        self.results: Template = ()
        self.result_names: list[str | None] = []
        self.text: Template = ()
        """The op's text from its name on. It is empty if the op must be printed anew."""
        self.fingerprint: object = None
        self.is_foreign = is_foreign
        """An unknown op in custom syntax, which only its text can print."""
        self.llvm = BASE_LLVM
        """The newer version of LLVM that the text is from, if LLVM 22 cannot read it."""
        self.named_regions: set[int] = set()
        """The positions of the regions whose arguments the op's own text names."""
        self.twins: dict[tuple[int, int], int] = {}
        """Region arguments that share their name with an operand, and that operand's position."""
        self.file: WrittenFile | None = None
        """What was recorded about the whole file. Only the root op has it."""


class WrittenLabel(Anchor):
    def __init__(self) -> None:
        super().__init__()
        self.text: Template = ()
        """The label's text, which is empty for an entry block with no label."""
        self.types: Sequence[Term] = ()


class WrittenRegion(Anchor):
    def __init__(self) -> None:
        super().__init__()
        self.opening = ""
        """The comment after the opening brace."""
        self.one_line_ops: list[Operation] | None = None
        """Its ops, if it is one block and all on one line."""
        self.opening_index = 0
        self.starts_on_its_line = False
        """Whether the first op is on the line of the opening brace."""


class WrittenFile(Anchor):
    def __init__(self) -> None:
        super().__init__()
        self.anchors: list[Anchor] = []
        """Every anchor of the file, in the order of the source."""
        self.resources: Resources = {}
        self.folded_blobs: set[str] = set()
        """The keys of the blobs that constant folding has read."""
        self.blob_origins: dict[str, str] = {}
        """For each blob that it has made, the key of the written one that it came from, if any."""
        self.foreign_aliases: dict[Term, str] = {}
        """The aliases that unknown ops, and other dialects' types and attributes, refer to."""
        self.aliased_bodies: dict[tuple[str, str], Sequence[str | Term]] = {}
        """For the name and body of such a type or attribute, that body with its aliases."""
        self.has_implicit_module = False
        self.keeps_spelling = False
        self.llvm = BASE_LLVM
        """The newest version of LLVM whose spelling the file has."""


def fingerprint(op: Operation, text: Template) -> object:
    """A value that changes when the op's recorded text no longer describes the op."""
    shown = {s.position for s in text if isinstance(s, Slot) and s.kind == "region"}
    return (
        op.operand_types,
        op.result_types,
        dict(op.attributes),
        len(op.successors),
        [
            [[argument.type for argument in block.arguments] for block in region.blocks[:1]]
            if position in shown
            else [(inner, inner.operands, dict(inner.attributes)) for inner in region.walk()]
            for position, region in enumerate(op.regions)
        ],
    )


def written_of(op: Operation) -> WrittenOp | None:
    return op.written if isinstance(op.written, WrittenOp) else None


def llvm_of(root: Operation) -> int:
    """The version of LLVM that a parsed file came from, as far as its spelling shows."""
    written = written_of(root)
    return written.file.llvm if written and written.file else BASE_LLVM


def is_foreign(op: Operation) -> bool:
    """Whether it is an unknown op in custom syntax."""
    return isinstance(op.written, WrittenOp) and op.written.is_foreign

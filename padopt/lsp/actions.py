"""Code actions and formatting. Each runs the driver, as the command line would."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lsprotocol import types

from padopt.analysis.loop_roles import roles_of
from padopt.diagnostics import Diagnostic, Source
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import EmptyOp, PadOp
from padopt.driver import Outcome, Settings, Status, process
from padopt.driver.chunks import USUAL_MARKER
from padopt.ir import DYNAMIC, Operation
from padopt.lsp.document import Chunk, Cursor, Document, Refusal
from padopt.lsp.facts import hoisting_of
from padopt.passes.lookup import create_pass
from padopt.passes.pipeline import AnchoredPass
from padopt.rewrite.declined import Declined
from padopt.syntax.parsing.function_spans import Span
from padopt.transforms.hoisting.loop_independent import enclosing_loops

MULTIPLE = 8
"""What the actions pad and align to, and the tile size of a loop that has no role."""
_PLAIN_SYMBOL = re.compile(r'@(?:[a-zA-Z_][\w$.]*|"[^"\\\n]*")', re.ASCII)


class Action(NamedTuple):
    title: str
    flag: str
    """The pass, as `NAME=OPTIONS`."""
    target: Span
    """The pass may rewrite the ops that start on these lines of the document."""
    obstacle: str = ""
    """Why the pass would decline, if that is known without running it."""


def actions_at(document: Document, offset: int) -> list[Action]:
    """The actions for the op under the cursor, the likeliest first."""
    text = document.text.source.text
    # In the indent, or after the last token, the cursor stands for the op on its line.
    start = document.text.source.line_starts[document.text.line(offset)]
    if line := re.compile(r"[ \t]*(\S.*)").match(text, start):
        offset = min(max(offset, line.start(1)), start + len(line[0].rstrip()) - 1)
    cursor = document.cursor(offset)
    if cursor.op is None or not cursor.is_valid:
        return []
    around = [cursor.op, *cursor.op.ancestors()]
    op = next((each for each in around if isinstance(each, PadOp | LinalgOp)), cursor.op)
    function = next((each for each in around if each.is_function), None)
    return [*_op_actions(op, cursor.chunk.span(op.location)), *_function_actions(function, cursor)]


def _op_actions(op: Operation, name: Span) -> Iterator[Action]:
    if isinstance(op, PadOp):
        (decision,) = hoisting_of([op])
        obstacle = decision.message if isinstance(decision, Declined) else ""
        yield Action("Hoist this pad", "hoist-padding", name, obstacle)
        yield Action("Decompose this pad", "decompose-pad", name)
    if isinstance(op, PadOp | EmptyOp) and enclosing_loops(op):
        if DYNAMIC in op.result.tensor_type.shape:
            noun = "pad" if isinstance(op, PadOp) else "tensor"
            yield Action(f"Make this {noun} loop-independent", "make-loop-independent", name)
    elif isinstance(op, LinalgOp) and op.iterators:
        sizes = op.static_loop_sizes
        if roles_of(op):
            yield Action("Tile this op", "tile=auto", name)
        else:
            tiles = ",".join(str(MULTIPLE * (kind == "parallel")) for kind in op.iterators)
            if str(MULTIPLE) in tiles:
                yield Action(f"Tile this op by {tiles}", f"tile={tiles}", name)
        if op.on_tensors and DYNAMIC in sizes:
            yield Action("Pad this op to static sizes", "pad", name)
        if op.on_tensors and any(size == DYNAMIC or size % MULTIPLE for size in sizes):
            yield Action(f"Pad this op to multiples of {MULTIPLE}", f"pad={MULTIPLE}", name)


def _function_actions(function: Operation | None, cursor: Cursor) -> Iterator[Action]:
    whole = function and cursor.part.source_map.range_of(function)
    if function and whole and any(map(roles_of, function.walk())):
        title = f"Align this function to multiples of {MULTIPLE}"
        yield Action(title, f"align={MULTIPLE}", cursor.chunk.span(whole))


def edits_for(document: Document, action: Action) -> list[types.TextEdit]:
    """Run the action on its chunk. Raises Refusal if that fails or changes nothing."""
    chunk = document.cursor(action.target.start).chunk
    text, hidden = _without_broken_functions(chunk)
    first, last = (
        text.count("\n", 0, _shifted(edge - chunk.start, hidden)) + 1 for edge in action.target
    )
    settings = Settings(
        [AnchoredPass(create_pass(*action.flag.split("=", 1)))],
        lines=range(first, last + 1),
        keep_names=True,
        keep_untouched_lines=True,
        read_back=True,
        remarks=True,
    )
    outcome = process(Source(document.text.source.name, text), settings)
    if outcome.status is not Status.DONE or outcome.text == text:
        raise Refusal(_reason(outcome))
    new = outcome.text
    for (start, end), stand_in in hidden:
        if new.count(stand_in) != 1:
            raise Refusal("fix the errors in the other functions first")
        new = new.replace(stand_in, chunk.text[start:end])
    return document.text.edits(Span(chunk.start, chunk.start + len(chunk.text)), new)


def _without_broken_functions(chunk: Chunk) -> tuple[str, list[tuple[Span, str]]]:
    """The chunk's text with a stand-in op for each function with an error, and the replacements.

    A stand-in names the same symbols as its function, so that no pass deletes them as unused.
    """
    pieces, hidden, done = [], [], 0
    for n, (part, span, *_) in enumerate(chunk.file.functions):
        if part not in chunk.verification.valid:
            symbols = ", ".join(dict.fromkeys(_PLAIN_SYMBOL.findall(part.text)))
            stand_in = f'"padopt.broken_function_{n}"() {{symbols = [{symbols}]}} : () -> ()'
            pieces += [chunk.text[done : span.start], stand_in]
            hidden.append((span, stand_in))
            done = span.end
    return "".join(pieces) + chunk.text[done:], hidden


def _shifted(offset: int, hidden: list[tuple[Span, str]]) -> int:
    """Convert an offset in the chunk to an offset in the text that has the stand-ins."""
    return offset + sum(len(new) - (end - start) for (start, end), new in hidden if end <= offset)


def _reason(outcome: Outcome) -> str:
    found = [message for message in outcome.messages if isinstance(message, Diagnostic)]
    found.sort(key=lambda each: ("error", "remark", "warning").index(each.severity))
    return f"{found[0].message} [{found[0].code}]" if found else "there is nothing to change"


def formatting(document: Document) -> list[types.TextEdit] | None:
    """The edits that `--keep-names` makes; None if the file has an error."""
    source = document.text.source
    outcome = process(
        source, Settings(keep_names=True, split_input_file=USUAL_MARKER, read_back=True)
    )
    if outcome.status is not Status.DONE:
        return None
    return document.text.edits(Span(0, len(source.text)), outcome.text)

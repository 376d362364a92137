"""Finds what is printed for each op, where the input or the output is for an LLVM after 22.

The IR is not changed: a pass that runs after a dump still sees the ops that were read.
"""

from padopt.diagnostics import InputError, Note, error
from padopt.ir import I1, DenseElementsAttr, Operation, UnknownOp
from padopt.ir.elements import SparseElementsAttr
from padopt.ir.interning import Term
from padopt.ir.registry import BASE_LLVM
from padopt.syntax.preserving.trivia import WrittenFile, written_of
from padopt.syntax.printing.names import Respelling
from padopt.syntax.versions import NewerOp, differences, newer_class, opaque_since


def respell(root: Operation, file: WrittenFile, llvm: int, generic: bool) -> Respelling:
    """Decide how each op is printed for a version. Raises InputError if it cannot express an op."""
    found = Respelling({}, set(), packs_bits=llvm == BASE_LLVM)
    for op in root.walk():
        newer = _stand_in(op, max(llvm, file.llvm)) if not op.is_unknown else None
        if llvm == BASE_LLVM:
            shown = _for_base_version(op)
        else:
            _check_expressible(op, llvm)
            shown = newer or op
        if shown is not op:
            found.stand_ins[op] = shown
        if (written := written_of(op)) is not None and not op.is_unknown:
            text = _text_of(op)
            is_respelt = isinstance(newer, NewerOp) and newer.is_respelt(text)
            if (written.llvm != llvm and is_respelt) or (
                file.llvm != llvm
                and '"0x' in text
                and any(map(_holds_bits, op.attributes.values()))
            ):
                found.outdated.add(op)
        if generic and isinstance(shown, NewerOp) and shown is not op:
            shown.encode()
    return found


def check_kept_aliases(file: WrittenFile, llvm: int) -> None:
    """Refuse to keep the text of an alias that the other version would read differently."""
    for anchor in file.anchors if file.llvm != llvm else ():
        for term, name in anchor.aliases.items():
            lines = (line for line in anchor.before if line.startswith(name))
            if _holds_bits(term) and any('"0x' in line for line in lines):
                note = Note("print it once without --keep-names")
                message = f"LLVM {llvm} lays out the i1 elements of '{name}' differently"
                raise error("not-in-llvm", message, anchor.location, note)


def _stand_in(op: Operation, llvm: int) -> Operation | None:
    row = differences(llvm).get(op.mlir_name)
    kind = row and newer_class(row.successor or op.mlir_name, llvm)
    return kind.stand_in(op) if kind else None


def _for_base_version(op: Operation) -> Operation:
    if isinstance(op, NewerOp):
        if (plain := op.to_plain()) is None:
            raise _inexpressible(op, type(op).novelty(op) or "", BASE_LLVM, op.llvm)
        return plain
    if isinstance(op, UnknownOp):
        since = opaque_since(op.mlir_name, f"{_text_of(op)} {op.properties}")
        if since is not None:
            raise _inexpressible(op, " in this form" * bool(op.namesake), BASE_LLVM, since)
    return op


def _check_expressible(op: Operation, llvm: int) -> None:
    if op.is_unknown or (row := differences(llvm).get(op.mlir_name)) is None:
        return
    if row.refuses is not None and (what := row.refuses(op)) is not None:
        raise _inexpressible(op, f" with {what}", llvm, BASE_LLVM)
    for field in () if isinstance(op, NewerOp) else row.added.values():
        if field.key in op.attributes:
            # LLVM 22 gives it no meaning, so it would change what the op computes.
            raise _inexpressible(op, f" with a plain attribute '{field.key}'", llvm, BASE_LLVM)


def _inexpressible(op: Operation, what: str, llvm: int, other: int) -> InputError:
    message = f"LLVM {llvm} cannot express '{op.mlir_name}'{what}"
    return error("not-in-llvm", message, op.location, Note(f"LLVM {other} can: use --llvm={other}"))


def _text_of(op: Operation) -> str:
    written = written_of(op)
    return "".join(piece for piece in written.text if isinstance(piece, str)) if written else ""


def _holds_bits(term: Term) -> bool:
    return isinstance(term, DenseElementsAttr | SparseElementsAttr) and term.type.element is I1

"""Finds what is printed for each op, where the input or the output is for an LLVM after 22.

The IR is not changed: a pass that runs after a dump still sees the ops that were read.
"""

import re

from padopt.diagnostics import InputError, Note, error
from padopt.ir import Operation, UnknownOp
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
            is_respelt = isinstance(newer, NewerOp) and newer.is_respelt(_text_of(op))
            if written.llvm != llvm and is_respelt:
                found.outdated.add(op)
        elif written is not None and file.llvm != llvm:
            _check_bits_have_a_type(op, llvm)
        if generic and isinstance(shown, NewerOp) and shown is not op:
            shown.encode()
    return found


def _check_bits_have_a_type(op: Operation, llvm: int) -> None:
    """Refuse hex data in an unknown op's text that may be bits, whose layout cannot be changed."""
    text = _text_of(op)
    if re.search(r'dense\s*<\s*"0x\w++"\s*>(?!\s*:)', text) and re.search(r"x[su]?i1\b", text):
        message = f"LLVM {llvm} lays out hex i1 elements differently, and no type follows these"
        raise error("not-in-llvm", message, op.location, Note("write them as true and false"))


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

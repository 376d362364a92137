"""Verifies a file that was read in parts. A function that has not changed is not verified again."""

from collections.abc import Collection, Iterable
from itertools import chain

from padopt.diagnostics import Diagnostic
from padopt.ir import Invalid, Operation
from padopt.ir.verifier import Verifier, verify_signature
from padopt.syntax.parsing.parts import PartedFile
from padopt.syntax.parsing.recovery import Part


class _FrameVerifier(Verifier):
    def __init__(self, functions: Collection[Operation]) -> None:
        super().__init__()
        self._functions = functions

    def check_op(self, op: Operation) -> None:
        if op not in self._functions:
            super().check_op(op)

    def report_hidden_operand(self, op: Operation) -> None:
        if op not in self._functions:
            super().report_hidden_operand(op)


class Verification:
    """The verifier's errors in each part that has no syntax error."""

    def __init__(self, file: PartedFile, earlier: "Verification | None") -> None:
        self._frame = frame = file.frame
        # Verifying an op may inspect the ops around it.
        known = earlier._verifiers if earlier and earlier._frame is frame else {}
        self._verifiers: dict[Part, Verifier] = {
            function.part: known.get(function.part) or _verified(function.ops, Verifier())
            for function in file.functions
            if not function.part.is_broken
        }
        functions = {op for function in file.functions for op in function.ops}
        if frame.module is not None and not frame.is_broken:
            self._verifiers[frame] = _verified([frame.module], _FrameVerifier(functions))
        self.errors: list[Diagnostic] = [
            *chain.from_iterable(verifier.errors for verifier in self._verifiers.values())
        ]
        self.valid = {part for part, verifier in self._verifiers.items() if not verifier.errors}
        """The parts with no error of their own."""
        if frame in self.valid and all(map(_has_valid_signature, functions)):
            self._check_symbols(part for part in file.parts if part in self.valid)

    def _check_symbols(self, parts: Iterable[Part]) -> None:
        verifier = Verifier()
        for part in parts:
            verifier.symbol_users, count = self._verifiers[part].symbol_users, len(verifier.errors)
            verifier.check_symbols()
            if len(verifier.errors) > count:
                self.valid.remove(part)
        self.errors += verifier.errors


def _verified(ops: Iterable[Operation], verifier: Verifier) -> Verifier:
    for op in ops:
        verifier.check_op(op)
    return verifier


def _has_valid_signature(op: Operation) -> bool:
    try:
        if not op.is_unknown:
            verify_signature(op)
    except Invalid:
        return False
    return True

"""Finds the script to run, and checks all of it before anything is changed."""

from collections.abc import Iterator, Sequence

from padopt.diagnostics import Diagnostic, InputError, Note
from padopt.dialects.transform import control, inspection, matching, navigation
from padopt.dialects.transform.cleanup import ApplyPatternsOp, PatternsOp
from padopt.dialects.transform.control import (
    NamedSequenceOp,
    SequenceOp,
    WithPdlPatternsOp,
    YieldOp,
)
from padopt.dialects.transform.handles import OPS, ScriptOp, outermost_script_ops
from padopt.dialects.transform.matching import CollectMatchingOp, ForeachMatchOp
from padopt.ir import Operation, SymbolTables
from padopt.script.adapters import is_implemented
from padopt.script.failures import definite
from padopt.script.left_to_mlir_opt import how_to_split, whose_job
from padopt.script.state import Host

MAIN = "__transform_main"
MAX_INCLUDE_DEPTH = 100

Entry = NamedSequenceOp | SequenceOp | WithPdlPatternsOp


class Program:
    """The sequence to start with, and all that it includes. Raises InputError."""

    def __init__(
        self, root: Operation, libraries: Sequence[Operation], entry_point: str, context: Host
    ) -> None:
        self._context = context
        self._symbols = SymbolTables()
        self._scripts = [op for holder in (root, *libraries) for op in outermost_script_ops(holder)]
        self._library_ops = [op for holder in libraries for op in outermost_script_ops(holder)]
        self._checked: set[Operation] = set()
        self._matchers: set[Operation] = set()
        self._errors: list[Diagnostic] = []
        self.callees: dict[Operation, list[NamedSequenceOp]] = {}
        self.entry = self._find_entry(root, entry_point)
        self._check([self.entry])
        if self._errors:
            raise InputError(*self._errors)

    def _find_entry(self, root: Operation, name: str) -> Entry:
        found: Sequence[Entry] = _definitions(self._scripts, name)[:1]
        if not found and name == MAIN:
            unnamed = (op for op in self._scripts if isinstance(op, SequenceOp | WithPdlPatternsOp))
            found = [op for op in unnamed if not op.operands]
        if not found:
            names = [f"@{op.sym_name}" for op in self._scripts if isinstance(op, NamedSequenceOp)]
            notes = [Note(f"hint: entry-point= picks one of {', '.join(names)}")] if names else []
            message = f"could not find a nested named sequence with name: {name}"
            raise definite(root, "no-entry-point", message, *notes)
        if len(found) > 1:
            note = Note("previous top-level transform op", found[0].location)
            raise definite(found[1], "no-entry-point", "more than one top-level transform op", note)
        arguments = found[0].body.block.arguments
        if len(arguments) != 1 or not OPS.accepts(arguments[0].type):
            message = "the entry point must take one argument, a handle to the payload's root op"
            raise definite(found[0], "no-entry-point", message)
        return found[0]

    def _check(self, callers: list[Operation]) -> None:
        """Check the last sequence of `callers`, a chain in which each sequence includes the
        next."""
        sequence = callers[-1]
        self._checked.add(sequence)
        self._warn_of_attributes(sequence)
        for op in list(sequence.walk())[1:]:
            is_pattern = op.name == "pdl.pattern" and isinstance(op.parent_op, WithPdlPatternsOp)
            if is_pattern or any(map(_is_opaque, _holders(op, sequence))):
                continue
            if not isinstance(op, YieldOp) and not is_implemented(op):
                self._refuse_unsupported(op)
            elif isinstance(op, PatternsOp) and not isinstance(op.parent_op, ApplyPatternsOp):
                self._refuse(op, "invalid-op", f"'{op.name}' belongs in transform.apply_patterns")
            else:
                self._warn_of_attributes(op)
            for path in op.sequence_names() if isinstance(op, ScriptOp) else ():
                self._check_callee(op, path, callers)
            if isinstance(op, CollectMatchingOp | ForeachMatchOp) and not self._errors:
                count = len(op.matchers) if isinstance(op, ForeachMatchOp) else 1
                for matcher in self.callees[op][:count]:
                    self._check_matcher(matcher)

    def _refuse_unsupported(self, op: Operation) -> None:
        message = f"padopt does not implement '{op.name}'{whose_job(op.name)}"
        is_first = all(error.code != "unsupported-op" for error in self._errors)
        self._refuse(op, "unsupported-op", message, *(how_to_split(op) if is_first else ()))

    def _check_matcher(self, matcher: Operation) -> None:
        """Check that a matcher changes no IR, since it runs on every op and may fail half-way."""
        if matcher in self._matchers:
            return
        self._matchers.add(matcher)
        for op in list(matcher.walk())[1:]:
            if not _only_looks(op):
                message = f"a matcher may hold only ops that change nothing, not '{op.name}'"
                self._refuse(op, "bad-matcher", message)
            for callee in self.callees.get(op, ()):
                self._check_matcher(callee)

    def _check_callee(self, op: Operation, path: tuple[str, ...], callers: list[Operation]) -> None:
        declared = self._symbols.lookup(op, path)
        assert isinstance(declared, NamedSequenceOp)
        name = declared.sym_name
        found = [declared] if declared.body.blocks else _definitions(self._library_ops, name)
        if not found:
            hint = Note("hint: --transform-preload-library loads the file that defines it")
            self._refuse(op, "no-definition", f"unresolved external named sequence @{name}", hint)
        elif len(found) > 1:
            notes = [Note("defined here", each.location) for each in found]
            self._refuse(op, "no-definition", f"doubly defined symbol @{name}", *notes)
        elif found[0].signature is not declared.signature:
            message = f"external definition has a mismatching signature ({found[0].signature})"
            self._refuse(op, "no-definition", message, Note("defined here", found[0].location))
        elif found[0] in callers:
            self._refuse(op, "recursion", "recursion not allowed in named sequences")
        elif len(callers) > MAX_INCLUDE_DEPTH:
            self._refuse(op, "recursion", f"includes nest more than {MAX_INCLUDE_DEPTH} deep")
        else:
            self.callees.setdefault(op, []).append(found[0])
            if found[0] not in self._checked:
                self._check([*callers, found[0]])

    def _refuse(self, op: Operation, code: str, message: str, *notes: Note) -> None:
        self._errors.append(Diagnostic("error", code, message, op.location, notes))

    def _warn_of_attributes(self, op: Operation) -> None:
        known = sorted(field.key for field in op.schema.properties.values())
        for key in op.discardable_attributes:
            notes = [Note(f"hint: its attributes are {', '.join(known)}")] if known else []
            message = f"attribute '{key}' has no effect on {op.name}"
            self._context.warn(op, "ignored-attribute", message, *notes)


def _only_looks(op: Operation) -> bool:
    """Whether the op leaves the payload unchanged, not counting the ops that it holds or
    includes."""
    looking = (control, inspection, matching, navigation)
    is_looking = type(op).__module__ in (module.__name__ for module in looking)
    return is_looking and not isinstance(op, inspection.AnnotateOp | ForeachMatchOp)


def _definitions(ops: Sequence[Operation], name: str) -> list[NamedSequenceOp]:
    named = (op for op in ops if isinstance(op, NamedSequenceOp))
    return [op for op in named if op.sym_name == name and op.body.blocks]


def _is_opaque(holder: Operation) -> bool:
    """Whether the op's regions hold something other than script ops, such as a PDL pattern."""
    return holder.is_unknown or holder.name == "pdl.pattern"


def _holders(op: Operation, sequence: Operation) -> Iterator[Operation]:
    while (holder := op.parent_op) is not None and holder is not sequence:
        yield (op := holder)

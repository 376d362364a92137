"""The extra checks of `--verify-roundtrip` and `--allow-unregistered-dialect=false`."""

from padopt.diagnostics import InputError, Note, Source, error
from padopt.ir import Operation, verify
from padopt.ir.registry import dialect_names
from padopt.passes.manager import BrokenIRError
from padopt.syntax import PrintOptions, parse, print_op
from padopt.syntax.preserving.trivia import is_foreign, llvm_of


def verify_round_trip(root: Operation) -> None:
    """Raise BrokenIRError unless the custom and the generic form both read back as the same IR."""
    # An unknown op in custom syntax has no generic form.
    has_generic_form = not any(map(is_foreign, root.walk()))
    exact = PrintOptions(generic=has_generic_form, llvm=llvm_of(root))
    wanted = print_op(root, exact)
    for generic in {False, has_generic_form}:
        text = print_op(root, exact._replace(generic=generic))
        try:
            copy = parse(Source("<round trip>", text), implicit_module=False)
            verify(copy)
        except InputError as fault:
            raise BrokenIRError(*fault.diagnostics) from None
        if print_op(copy, exact) != wanted:
            message = f"the {'generic' if generic else 'custom'} form reads back as other IR"
            raise BrokenIRError(*error("round-trip", message, root.location).diagnostics)


def verify_dialects_are_known(root: Operation) -> None:
    """Raise InputError at the first op of a dialect that padopt does not have."""
    for op in root.walk():
        name = getattr(op, "namesake", "") or op.name
        if (op.is_unknown or op.is_borrowed) and name.partition(".")[0] not in dialect_names():
            advice = Note("leave out --allow-unregistered-dialect=false to pass it through")
            message = f"'{name}' is of a dialect that padopt does not have"
            raise error("unregistered-dialect", message, op.location, advice)

"""Prints a whole file: aliases, the root op, and resources."""

from collections.abc import Mapping

from padopt.ir import Operation
from padopt.ir.interning import Term
from padopt.ir.locations import LocationAttr, debug_location
from padopt.ir.registry import BASE_LLVM
from padopt.syntax.limits import allow_deep_recursion
from padopt.syntax.preserving.trivia import WrittenFile, written_of
from padopt.syntax.printing.aliases import AliasingSpellings, Spellings, renumber_distinct
from padopt.syntax.printing.names import CanonicalNames, Names, Respelling
from padopt.syntax.printing.printer import Printer, PrintOptions
from padopt.syntax.printing.resources import resource_pieces


def print_op(root: Operation, options: PrintOptions = PrintOptions()) -> str:  # noqa: B008
    """The text of a file that holds `root`. An op inside another is printed alone, with the names
    that its values have in the whole."""
    return "".join(print_pieces(root, options))


def print_pieces(root: Operation, options: PrintOptions) -> list[str]:
    """The text of `print_op` in pieces, so that weights can be written out without being copied."""
    allow_deep_recursion()
    top = [root, *root.ancestors()][-1]
    written = written_of(top)
    file = (written and written.file) or WrittenFile()
    llvm = options.llvm or file.llvm
    if not options.llvm and llvm == BASE_LLVM:
        return _print(root, top, file, options, None)
    from padopt.syntax.printing.hex_bits import lay_out_bits
    from padopt.syntax.printing.respelling import respell

    is_newer = max(llvm, file.llvm) > BASE_LLVM
    respelling = respell(root, file, llvm, options.generic) if is_newer else None
    return lay_out_bits(_print(root, top, file, options, respelling), packs_bits=llvm == BASE_LLVM)


def _print(
    root: Operation,
    top: Operation,
    file: WrittenFile,
    options: PrintOptions,
    respelling: Respelling | None,
) -> list[str]:
    if options.keep_names and file.keeps_spelling and root is top:
        from padopt.syntax.preserving.keeping_printer import print_kept
        from padopt.syntax.preserving.kept_names import KeptNames

        pieces = print_kept(root, file, options, KeptNames(root, respelling))
        if not (file.folded_blobs or file.blob_origins):
            return pieces
        from padopt.syntax.preserving.resource_section import with_folded_blobs

        return with_folded_blobs("".join(pieces), root, file)
    names = CanonicalNames(top, options.generic, respelling)
    if options.local_scope or root is not top:
        return [renumber_distinct("".join(Printer(options, names, Spellings()).lines(root)))]
    text, spellings = _print_with_aliases(root, options, names, file, file.foreign_aliases)
    resources = resource_pieces(file.resources, text, root)
    return [*spellings.with_weights(renumber_distinct(text)), *resources, "\n"]


def _print_with_aliases(
    root: Operation,
    options: PrintOptions,
    names: Names,
    file: WrittenFile,
    chosen: Mapping[Term, str],
    is_final: bool = False,
) -> tuple[str, AliasingSpellings]:
    spellings = AliasingSpellings(chosen, file.aliased_bodies, is_final)
    printer = Printer(options, names, spellings)
    body = printer.lines(root)
    if (final := spellings.final_names()) is not None:
        return _print_with_aliases(root, options, names, file, final, is_final=True)
    definitions = spellings.definitions()
    late = _late_aliases(root, printer, definitions) if options.debug_info else set()
    before = [line for term, line in definitions.items() if term not in late]
    after = [line for term, line in definitions.items() if term in late]
    return "".join([*before, *body, *after]), spellings


def _late_aliases(root: Operation, printer: Printer, definitions: Mapping[Term, str]) -> set[Term]:
    """The aliases that only the locations of ops need are defined after the IR."""
    late, early = Spellings(), Spellings()
    for op in root.walk():
        late[debug_location(op.location)]
        for attribute in op.attributes.values():
            early[attribute]
    for location in printer.argument_locations:
        early[location]
    return {t for t in definitions if isinstance(t, LocationAttr) and t in late and t not in early}

"""The functions that `import padopt` offers."""

from padopt import syntax
from padopt.diagnostics import Diagnostic, InputError
from padopt.diagnostics.saved_text import SavedText
from padopt.ir import Operation, verify
from padopt.passes import Pass
from padopt.passes.manager import PassManager
from padopt.passes.pipeline import AnchoredPass, joined, parse_pipeline


def parse(text: str, name: str = "<string>", *, keep_names: bool = False) -> Operation:
    """The verified module in `text`, which errors call `name`. Raises InputError."""
    module = syntax.parse(SavedText(name, text).source, keep_spelling=keep_names, warn=_warn)
    verify(module)
    return module


def run(module: Operation, *passes: str | Pass, strict: bool = False) -> list[Diagnostic]:
    """Rewrite the module in place, and return the remarks and warnings.

    A string is a pipeline, such as `hoist-padding{loops=2},cse`. Raises UsageError before
    anything is changed, or InputError.
    """
    pipeline = [
        anchored
        for given in passes
        for anchored in (parse_pipeline(given) if isinstance(given, str) else [AnchoredPass(given)])
    ]
    manager = PassManager(remarks=True, strict=strict)
    context = manager.context
    for anchored in joined(pipeline):
        manager.run(anchored, module)
        if context.failed:
            break
    diagnostics = [message for message in context.messages if isinstance(message, Diagnostic)]
    if context.failed:
        raise InputError(*[found for found in diagnostics if found.severity == "error"])
    texts = [message for message in context.messages if isinstance(message, str)]
    printed = [Diagnostic("remark", "printed", text) for text in (*context.printed, *texts)]
    return diagnostics + printed


def to_text(module: Operation, *, generic: bool = False, keep_names: bool = False) -> str:
    """What the command line prints. `keep_names` needs a module that was parsed with it."""
    return syntax.print_op(module, syntax.PrintOptions(generic=generic, keep_names=keep_names))


def _warn(diagnostic: Diagnostic) -> None:
    import warnings

    warnings.warn(str(diagnostic), stacklevel=1)

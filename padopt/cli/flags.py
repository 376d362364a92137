"""The flags that are not passes, as a click command. Each fills the field of its name."""

import re
from typing import TYPE_CHECKING, Any

import click

from padopt.passes import UsageError
from padopt.passes.lookup import pass_names
from padopt.passes.usage import did_you_mean

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class _Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from padopt.cli.pass_help import pass_rows

        with formatter.section("Passes"):
            formatter.write_dl(pass_rows())
        super().format_options(ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        flags = [f"--{name}" for name in pass_names()]
        passes = [CompletionItem(flag) for flag in flags if flag.startswith(incomplete)]
        return passes + super().shell_complete(ctx, incomplete)


def _line_range(_context: click.Context, _flag: click.Parameter, given: list[str]) -> range | None:
    if not given:
        return None
    if len(given) > 1:
        raise click.BadParameter("it is given twice, but one range holds for all passes.")
    text = given[0]
    found = re.fullmatch(r"([0-9]{1,18})(?::([0-9]{1,18}))?", text)
    if found is None or not 1 <= int(found[1]) <= int(found[2] or found[1]):
        raise click.BadParameter(f"'{text}' is not A:B with 1 <= A <= B.")
    return range(int(found[1]), int(found[2] or found[1]) + 1)


def _job_count(_context: click.Context, _flag: click.Parameter, count: int) -> int:
    if count < 1:
        raise click.BadParameter(f"it must be at least 1, not {count}.")
    return count


def _list_passes(context: click.Context, _flag: click.Parameter, given: bool) -> None:
    if given and not context.resilient_parsing:
        from padopt.cli.pass_help import pass_list

        click.echo(pass_list(), nl=False)
        context.exit()


def _print_completion(context: click.Context, _flag: click.Parameter, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        context.exit(complete(f"{shell}_source"))


def _switch(flags: str, help: str, **details: Any) -> click.Option:
    return click.Option(flags.split(), is_flag=True, help=help, **details)


def _valued(flags: str, metavar: str, help: str, **details: Any) -> click.Option:
    return click.Option(flags.split(), metavar=metavar, help=help, **details)


_PATH = click.Path(readable=False)
_FLAGS = [
    # These two are taken out before click reads the line, and are here for help and completion.
    _valued("--pass", "NAME[=OPTIONS]", "Run a pass.", expose_value=False),
    _valued("--pass-pipeline", "TEXT", "Run passes, in mlir-opt's syntax.", expose_value=False),
    _valued(
        "--lines",
        "A:B",
        "Rewrite only ops that start on these lines.",
        callback=_line_range,
        multiple=True,
    ),
    _switch("--remarks", "Say what each pass did or declined, and why."),
    _switch("--strict", "Fail if a pass declines a rewrite."),
    _valued(
        "--report",
        "[=table|json]",
        "Print what each pad costs on stderr.",
        type=click.Choice(["table", "json"]),
    ),
    _switch("--verify-equivalence", "Run each changed function before and after the passes."),
    _switch("--prove", "Prove it for all sizes, and --compare-with too; needs padopt[prove]."),
    _valued("--compare-with", "FILE", "Check that FILE computes the same.", type=_PATH),
    _valued(
        "--inputs",
        "'[@NAME] WORDS'",
        "Check on these: a shape, number, .npy file or ? for each argument, or %NAME=WORD.",
        multiple=True,
    ),
    _valued("-o --output", "FILE", "Write to FILE instead of stdout.", type=_PATH),
    _switch("--keep-names", "Keep the input's names, comments and spelling."),
    _valued(
        "--llvm",
        "22|24",
        "Write this LLVM's spelling. The default is the input's.",
        type=click.Choice(["22", "24"]),
        callback=lambda _context, _flag, version: version and int(version),
    ),
    _switch("-i --in-place", "Replace each file with its result."),
    _switch("--check", "Exit with 3 if -i would change a file."),
    _switch("--diff", "Print what -i would change; exit with 3 if anything."),
    _valued(
        "--golden", "FILE", "Print a diff and exit with 3 unless FILE is the output.", type=_PATH
    ),
    _switch("--update-golden", "Write the output to the --golden file."),
    _valued("-j --jobs", "N", "Work on N files at once.", callback=_job_count, default=1),
    _valued("--stdin-filename", "NAME", "What messages and diffs call stdin.", type=_PATH),
    _valued(
        "--diagnostics",
        "text|json",
        "The form of errors, warnings and remarks.",
        type=click.Choice(["text", "json"]),
        default="text",
    ),
    _switch("--split-input-file", "Treat the parts between '// -----' lines separately."),
    _switch("--verify-diagnostics", "Hold diagnostics to the expected-error comments."),
    _switch("--no-implicit-module", "Do not wrap the input in a module."),
    _switch("--mlir-print-op-generic", "Print every op in the generic form."),
    _switch("--mlir-print-debuginfo", "Print locations."),
    _switch("--mlir-print-local-scope", "Print maps and locations in place, without aliases."),
    _switch("--mlir-print-ir-after-all", "Print the IR on stderr after each pass."),
    _switch("--mlir-timing", "Print the time of each stage on stderr."),
    _switch("--allow-unregistered-dialect", "Always the case.", expose_value=False),
    _switch("--mlir-disable-threading", "Always the case.", expose_value=False),
    _switch("--lsp", "Be a language server on stdin and stdout. It takes no other flag."),
    _switch("--debug", "Print a traceback if padopt itself fails."),
    _switch("--list-passes", "List the passes.", callback=_list_passes, expose_value=False),
    _valued(
        "--completion",
        "bash|zsh|fish",
        "Print a completion script for the shell.",
        type=click.Choice(["bash", "zsh", "fish"]),
        callback=_print_completion,
        expose_value=False,
    ),
]

COMMAND = _Command(
    "padopt",
    params=[click.Argument(["files"], nargs=-1, type=_PATH, metavar="[FILE ... | -]"), *_FLAGS],
    options_metavar="[PASSES] [OPTIONS]",
    add_help_option=False,
    help="Read MLIR, run passes on it in the order given, and print it. A folder stands for the "
    ".mlir files under it, and no file for stdin.\n\n"
    "A pass takes its options after '=', as words: --hoist-padding='2 transpose=1,0'.",
    epilog="Exit status: 0 done; 1 wrong input, or a required rewrite declined; 2 wrong command "
    "line; 3 a comparison found a difference; 4 it could not decide; 70 a fault in padopt.",
)
click.version_option(package_name="padopt", message="%(prog)s %(version)s")(COMMAND)
click.help_option("-h", "--help")(COMMAND)

TAKES_VALUE = {
    flag: not parameter.is_flag
    for parameter in COMMAND.params
    if isinstance(parameter, click.Option)
    for flag in parameter.opts
}


def read_flags(words: list[str]) -> dict[str, Any] | None:
    """Values by field name, or None if a flag such as `--help` has answered already."""
    try:
        return COMMAND.make_context("padopt", list(words), max_content_width=100).params
    except click.exceptions.Exit:
        return None
    except click.UsageError as fault:
        message = fault.format_message().removesuffix(".")
        if isinstance(fault, click.BadParameter) and fault.param is not None:
            choices = getattr(fault.param.type, "choices", ())
            given = [b for a, b in zip(words, words[1:], strict=False) if a in fault.param.opts]
            message += did_you_mean(given[-1], choices) if given else ""
        raise UsageError(message[0].lower() + message[1:]) from None


def complete(instruction: str) -> int:
    """Answer a shell, by click's protocol."""
    from click.shell_completion import shell_complete

    settings = {"ignore_unknown_options": True}
    return shell_complete(COMMAND, settings, "padopt", "_PADOPT_COMPLETE", instruction)

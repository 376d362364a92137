"""The flags that are not passes, as a click command. Each fills the field of its name."""

import re
from typing import TYPE_CHECKING, Any

import click

from padopt.driver.chunks import USUAL_MARKER
from padopt.passes import UsageError
from padopt.passes.lookup import find_pass, pass_names, usual_spelling
from padopt.passes.usage import did_you_mean

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_ALWAYS_ON = ("-h", "--help", "--help-all", "--version", "--mlir-print-ir-module-scope")
_OFF = "--turn-off-"
"""The start of a switch's hidden twin, which click gets for `--switch=false`."""


class _Command(click.Command):
    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        flags = [f"--{name}" for name in pass_names()]
        passes = [CompletionItem(flag) for flag in flags if flag.startswith(incomplete)]
        return passes + super().shell_complete(ctx, incomplete)


class _Switch(click.Option):
    """A flag without a value, with a twin that turns it off and that help does not show."""

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        super().add_to_parser(parser, ctx)
        twins = [_OFF + flag.lstrip("-") for flag in self.opts]
        parser.add_option(obj=self, opts=twins, dest=self.name, action="store_const", const=False)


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


def _pass_list(_context: click.Context, _flag: click.Parameter, given: list[str]) -> list[str]:
    names = [usual_spelling(name.strip(), "")[0] for text in given for name in text.split(",")]
    return [find_pass(name).name for name in names]


def _marker(_context: click.Context, _flag: click.Parameter, given: str | None) -> str | None:
    if given is not None and given.lower() in _TRUTH:
        return USUAL_MARKER if _TRUTH[given.lower()] else None
    if given is not None and ("\n" in given or not given.strip()):
        raise click.BadParameter("a marker is some text on one line.")
    return given and given.strip()


def _expectation_level(_context: click.Context, _flag: click.Parameter, given: str) -> str | None:
    if given is None or given in ("all", "only-expected"):
        return given
    if given.lower() not in _TRUTH:
        hint = did_you_mean(given, ["all", "only-expected"])
        raise click.BadParameter(f"'{given}' is neither 'all' nor 'only-expected'{hint}")
    return "all" if _TRUTH[given.lower()] else None


def _list_passes(context: click.Context, _flag: click.Parameter, given: bool) -> None:
    if given and not context.resilient_parsing:
        from padopt.cli.pass_help import pass_list

        click.echo(pass_list(), nl=False)
        context.exit()


def _print_help(context: click.Context, flag: click.Parameter, given: bool) -> None:
    """Answer `--help` or `--help-all`. `context.obj` has the names of the passes on the line."""
    if not given or context.resilient_parsing:
        return
    from padopt.cli.pass_help import all_passes, help_on, write_pass

    # Each pass's summary is written to fit a line of 80 columns.
    formatter = click.HelpFormatter(width=max(80, context.make_formatter().width))
    if flag.name == "help_all":
        _write_overview(context, formatter, everything=True)
        for found in all_passes():
            write_pass(formatter, found)
    elif context.obj:
        for name in dict.fromkeys(context.obj):
            write_pass(formatter, help_on(name))
    else:
        _write_overview(context, formatter, everything=False)
    click.echo(formatter.getvalue(), nl=False)
    context.exit()


def _write_overview(
    context: click.Context, formatter: click.HelpFormatter, *, everything: bool
) -> None:
    from padopt.cli.pass_help import write_groups

    COMMAND.format_usage(context, formatter)
    COMMAND.format_help_text(context, formatter)
    write_groups(formatter)
    flags = [flag for flag in COMMAND.params if everything or flag.name in _EVERYDAY]
    with formatter.section("Options" if everything else "Everyday options"):
        formatter.write_dl([row for flag in flags if (row := flag.get_help_record(context))])
    COMMAND.format_epilog(context, formatter)


def _print_completion(context: click.Context, _flag: click.Parameter, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        context.exit(complete(f"{shell}_source"))


def _switch(flags: str, help: str, **details: Any) -> click.Option:
    return _Switch(flags.split(), is_flag=True, flag_value=True, help=help, **details)


def _valued(flags: str, metavar: str, help: str, **details: Any) -> click.Option:
    return click.Option(flags.split(), metavar=metavar, help=help, **details)


_PATH = click.Path(readable=False)
_FLAGS = [
    # These two are taken out before click reads the line, and are here for help and completion.
    _valued("--pass", "NAME[=OPTIONS]", "Run a pass.", expose_value=False),
    _valued("-p --pass-pipeline", "TEXT", "Run passes, in mlir-opt's syntax.", expose_value=False),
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
        "Print the costs of pads, matmuls and convolutions on stderr.",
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
        "--golden",
        "FILE|FOLDER",
        "Print a diff and exit with 3 unless FILE is the output. A FOLDER mirrors the inputs.",
        type=_PATH,
    ),
    _switch("--update-golden", "Write the output to the --golden file or folder."),
    _valued("-j --jobs", "N", "Work on N files at once.", callback=_job_count, default=1),
    _valued("--stdin-filename", "NAME", "What messages and diffs call stdin.", type=_PATH),
    _valued(
        "--diagnostics",
        "text|json",
        "The form of errors, warnings and remarks.",
        type=click.Choice(["text", "json"]),
        default="text",
    ),
    _valued(
        "--split-input-file",
        "[=MARKER]",
        "Treat the parts between '// -----' lines separately.",
        callback=_marker,
    ),
    _valued(
        "--verify-diagnostics",
        "[=all|only-expected]",
        "Hold diagnostics to the expected-error comments.",
        callback=_expectation_level,
    ),
    _switch("--verify-each", "Verify after each pass; =false, only after the last.", default=True),
    _switch("--verify-roundtrip", "Check that the printed IR reads back the same."),
    _switch("--no-implicit-module", "Do not wrap the input in a module."),
    _switch("--mlir-print-op-generic", "Print every op in the generic form."),
    _switch("--mlir-print-debuginfo", "Print locations."),
    _switch("--mlir-print-local-scope", "Print maps and locations in place, without aliases."),
    _valued(
        "--mlir-elide-elementsattrs-if-larger",
        "N",
        "Leave out constants of more than N elements.",
        type=click.IntRange(min=0),
    ),
    _valued(
        "--mlir-elide-resource-strings-if-larger",
        "N",
        "Leave out resources of more than N characters.",
        type=click.IntRange(min=0),
    ),
    _switch("--mlir-print-ir-before-all", "Print the IR on stderr before each pass."),
    _switch("--mlir-print-ir-after-all", "Print the IR on stderr after each pass."),
    *[
        _valued(
            f"--mlir-print-ir-{when}",
            "PASS,...",
            f"Print the IR on stderr {when} these passes.",
            callback=_pass_list,
            multiple=True,
        )
        for when in ("before", "after")
    ],
    _switch("--mlir-pass-statistics", "Print the ops that each pass added and erased on stderr."),
    _switch("--mlir-timing", "Print the time of each stage on stderr."),
    _switch("--allow-unregistered-dialect", "The default; =false refuses them.", default=True),
    _switch("--mlir-print-ir-module-scope", "Always the case.", expose_value=False),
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
    *[
        _switch(flags, text, callback=_print_help, expose_value=False, is_eager=True)
        for flags, text in (
            ("-h --help", "Show this; with a pass, its options and an example."),
            ("--help-all", "Show every option, and the help of each pass."),
        )
    ],
]
_EVERYDAY = {
    *("output", "in_place", "diff", "keep_names", "llvm", "golden", "update_golden"),
    *("remarks", "strict", "report", "verify_equivalence", "prove", "compare_with"),
    *("help", "help_all", "version"),
}
"""The flags that `--help` shows, by the names of their fields."""

COMMAND = _Command(
    "padopt",
    params=[click.Argument(["files"], nargs=-1, type=_PATH, metavar="[FILE ... | -]"), *_FLAGS],
    options_metavar="[PASSES] [OPTIONS]",
    add_help_option=False,
    help="Read MLIR, run passes on it in the order given, and print it. A folder stands for the "
    ".mlir files under it, and no file for stdin.\n\n"
    "A pass takes its options after '=', as in --align='16 max-work=2', and 'padopt --align "
    "--help' lists them. New to padopt? Start with docs/tutorial.md.",
    epilog="Exit status: 0 done; 1 wrong input, or a required rewrite declined; 2 wrong command "
    "line; 3 a comparison found a difference; 4 it could not decide; 70 a fault in padopt.",
)
click.version_option(package_name="padopt", message="%(prog)s %(version)s")(COMMAND)

TAKES_VALUE = {
    flag: not parameter.is_flag
    for parameter in COMMAND.params
    if isinstance(parameter, click.Option)
    for flag in parameter.opts
}
OPTIONAL_VALUES = {"--report": "table", "--split-input-file": "true", "--verify-diagnostics": "all"}
"""What each of these flags means without `=`."""


def switch_words(flag: str, value: str) -> list[str]:
    """What click reads for `--switch=value`. Raises UsageError."""
    is_on = _TRUTH.get(value.lower())
    if is_on is None:
        raise UsageError(
            f"{flag} does not take a value other than true or false, but got '{value}'"
        )
    if not is_on and flag in _ALWAYS_ON:
        raise UsageError(f"{flag} cannot be turned off")
    return [flag if is_on else _OFF + flag.lstrip("-")]


def read_flags(words: list[str], passes: list[str]) -> dict[str, Any] | None:
    """Values by field name, or None if a flag such as `--help` has answered already.

    `passes` names the passes on the line, for `--help`.
    """
    try:
        return COMMAND.make_context("padopt", list(words), max_content_width=100, obj=passes).params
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

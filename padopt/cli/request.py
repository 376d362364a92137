"""Reads the command line into a `Request`, and checks that its flags fit together."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from padopt.diagnostics.saved_text import read_file
from padopt.driver import Settings
from padopt.passes import UsageError
from padopt.passes.lookup import create_pass, names_builtin_pass, pass_names, usual_spelling
from padopt.passes.pipeline import AnchoredPass, joined, parse_pipeline
from padopt.passes.usage import did_you_mean

STDIN = "-"
_EXCLUSIVE = [
    ("in_place", "check"),
    ("in_place", "diff"),
    *[(a, b) for a in ("in_place", "check", "diff") for b in ("output", "golden")],
    ("output", "golden"),
]
_ELIDING = ("mlir_elide_elementsattrs_if_larger", "mlir_elide_resource_strings_if_larger")
_LOSSY_WITHOUT_NAMES = ("mlir_print_local_scope", "verify_diagnostics")
"""Without `--keep-names`, these leave out the resources, and the chunks that are meant to fail."""
_PassFlag = tuple[str | None, str]
"""The name of a pass and its options, or None and the text of a pipeline."""


class Request(NamedTuple):
    """What a command line asks for. Each field but `settings` is set by the flag of its name."""

    settings: Settings
    files: Sequence[str] = ()
    output: str | None = None
    in_place: bool = False
    check: bool = False
    diff: bool = False
    golden: str | None = None
    update_golden: bool = False
    jobs: int = 1
    stdin_filename: str | None = None
    diagnostics: str = "text"
    lsp: bool = False

    @property
    def edits_source(self) -> bool:
        """Whether the output replaces the input or is compared with it: `-i`, `--check` or
        `--diff`."""
        return self.in_place or self.check or self.diff

    @property
    def lossy_flag(self) -> str | None:
        """A given flag that leaves weights or whole chunks out of the output, if there is one."""
        settings = self.settings
        fields = [field for field in _ELIDING if getattr(settings, field) is not None]
        if not settings.keep_names:
            fields += (field for field in _LOSSY_WITHOUT_NAMES if getattr(settings, field))
        return f"--{fields[0].replace('_', '-')}" if fields else None


def read_request(words: Sequence[str]) -> Request | None:
    """Read a command line; None if a flag such as `--help` has answered. Raises UsageError."""
    pass_flags, rest = _take_passes(words)
    values: dict[str, Any] | None = {"files": rest}
    # Importing click takes a tenth of a small run, so files and passes alone do without it.
    if any(map(_is_flag, rest)):
        from padopt.cli.flags import read_flags

        named = [usual_spelling(name, value)[0] for name, value in pass_flags if name is not None]
        values = read_flags(rest, named)
    if values is None:
        return None
    # Only now are the passes made, so that `--help` also answers for one that lacks an option.
    pipeline = _pipeline(pass_flags)
    if values.get("lsp") and len(words) > 1:
        raise UsageError("--lsp takes no file, pass or other flag")
    if values.get("compare_with") is not None:
        values["compare_with"] = read_file(values["compare_with"]).source
    settings = Settings(pipeline, **{k: v for k, v in values.items() if k in Settings._fields})
    request = Request(settings, **{k: v for k, v in values.items() if k not in Settings._fields})
    request = request._replace(files=request.files or [STDIN])
    _check_flags_agree(request)
    if not request.edits_source:
        return request
    reformats = not pipeline or settings.mlir_print_op_generic or settings.mlir_print_debuginfo
    return request._replace(
        settings=settings._replace(
            keep_names=True, keep_untouched_lines=not reformats, read_back=request.in_place
        )
    )


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != STDIN


def _pipeline(pass_flags: list[_PassFlag]) -> list[AnchoredPass]:
    passes: list[AnchoredPass] = []
    for name, value in pass_flags:
        if name is None:
            passes += parse_pipeline(value)
        else:
            passes.append(AnchoredPass(create_pass(name, value)))
    return joined(passes)


def _take_passes(words: Sequence[str]) -> tuple[list[_PassFlag], list[str]]:
    """Split the arguments into the passes and the words for click, which would lose the passes'
    order."""
    pass_flags: list[_PassFlag] = []
    rest: list[str] = []
    pending = list(reversed(words))
    while pending:
        word = pending.pop()
        if word == "--":
            return pass_flags, [*rest, word, *reversed(pending)]
        if not _is_flag(word):
            rest.append(word)
            continue
        name, equals, value = word.removeprefix("-").removeprefix("-").partition("=")
        if name in ("pass", "pass-pipeline", "p"):
            if not equals and not pending:
                raise UsageError(f"{word} needs a value")
            value = value if equals else pending.pop()
            if name == "pass":
                name, _, options = value.partition("=")
                pass_flags.append((name, options))
            else:
                pass_flags.append((None, value))
        elif not names_builtin_pass(name, value) and (own := _own_flag(word, name, pending)):
            rest += own
        else:
            if pending and _looks_like_options(pending[-1]):
                meant = f"{value} {pending[-1]}".strip()
                raise UsageError(
                    f"a pass takes its options as one word after '=': --{name}='{meant}'"
                )
            pass_flags.append((name, value))
    return pass_flags, rest


def _own_flag(word: str, name: str, pending: list[str]) -> list[str]:
    """The words that click gets for a flag of padopt's own; none for the flag of a plugin's pass.

    Unlike click, mlir-opt takes a long flag with one dash, and `=` after a short one or a switch.
    """
    from padopt.cli.flags import OPTIONAL_VALUES, TAKES_VALUE, switch_words
    from padopt.passes.mlir_opt_flags import advice, is_mlir_opt_flag

    flag = f"-{name}" if len(name) == 1 else f"--{name}"
    _, equals, value = word.partition("=")
    if flag in OPTIONAL_VALUES:
        # Supply the default value, or click would take the next word for it.
        return [flag, value or OPTIONAL_VALUES[flag]]
    if flag in TAKES_VALUE:
        if not TAKES_VALUE[flag]:
            return switch_words(flag, value) if equals else [flag]
        return [flag, value] if equals else [flag, pending.pop()] if pending else [flag]
    passes = pass_names()
    if name in passes:
        return []
    if is_mlir_opt_flag(name):
        raise UsageError(advice(name, value))
    known = [*TAKES_VALUE, *(f"--{known}" for known in passes)]
    # Joined short flags, as in `-ij 2` and `-oFILE`, are click's to read.
    if re.fullmatch(r"-[ih]*([ih]|j[0-9]*|o.*)", word, re.DOTALL) and not _is_typo(word, known):
        return [word]
    hint = did_you_mean(flag, known)
    raise UsageError(f"unknown flag '{word.partition('=')[0]}'{hint or '; see padopt --help'}")


def _is_typo(word: str, known: Sequence[str]) -> bool:
    """Whether a word that reads as `-oFILE` is nearly a long flag, as `-one-shot-bufferise` is."""
    from difflib import get_close_matches

    from padopt.passes.mlir_opt_flags import known_names

    name = word[1:].partition("=")[0]
    names = [*(flag.lstrip("-") for flag in known), *known_names()]
    # Compare only with flags that start alike, or `-ooutput` would count as a typo of `-output`.
    rivals = [rival for rival in names if rival[:2] == name[:2] or rival[1:3] == name[2:0:-1]]
    return "." not in name and bool(get_close_matches(name, rivals, cutoff=0.8))


def _looks_like_options(word: str) -> bool:
    is_options = re.fullmatch(r"([0-9,]+|auto|\w[\w-]*=.*)( .*)?", word)
    return bool(is_options) and not os.path.exists(word)


def _check_eliding_loses_nothing(request: Request) -> None:
    """Refuse to elide weights when the output would replace a file or be checked for
    equivalence."""
    given = request._asdict() | request.settings._asdict()
    eliding = [key for key in _ELIDING if given[key] is not None]
    exact = ("in_place", "check", "diff", "verify_equivalence", "compare_with", "prove")
    if eliding and (other := next(filter(given.get, exact), None)):
        first, second = (field.replace("_", "-") for field in (eliding[0], other))
        raise UsageError(f"--{first} drops data, so it cannot be used with --{second}")


def _check_flags_agree(request: Request) -> None:
    for pair in _EXCLUSIVE:
        if all(getattr(request, field) not in (None, False) for field in pair):
            first, second = (field.replace("_", "-") for field in pair)
            raise UsageError(f"--{first} and --{second} cannot be used together")
    settings = request.settings
    if settings.inputs and not settings.has_check:
        raise UsageError("--inputs needs --verify-equivalence or --compare-with=FILE")
    _check_eliding_loses_nothing(request)
    if request.update_golden and request.golden is None:
        raise UsageError("--update-golden needs --golden=FILE or --golden=FOLDER")
    if request.in_place and STDIN in request.files:
        raise UsageError("--in-place needs a file or a folder, not stdin")
    if request.stdin_filename is not None and STDIN not in request.files:
        raise UsageError("--stdin-filename names stdin, but the input is a file")
    if STDIN in request.files and len(request.files) > 1:
        raise UsageError("give either files or '-' for stdin, not both")
    is_many = len(request.files) > 1 or os.path.isdir(request.files[0])
    if settings.compare_with and is_many:
        raise UsageError("--compare-with needs a single file")
    if settings.lines is not None and is_many:
        raise UsageError("--lines needs a single file")

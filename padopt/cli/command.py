"""Runs the command once: reads the arguments, processes the files, and returns the exit status."""

import os
import sys
from collections.abc import Sequence

from padopt.cli.files import expand_folders, input_paths, is_among, library_paths
from padopt.cli.request import Request, read_request
from padopt.cli.terminal import rendered, show
from padopt.cli.work import FileResult, work_on_files
from padopt.cli.writing import write_file, write_stdout
from padopt.driver import Status, failure, worst
from padopt.driver.chunks import MARKER
from padopt.passes import UsageError


def run(words: Sequence[str]) -> int:
    """Run the command and return its status. All output is flushed, so the process may end."""
    try:
        if instruction := os.environ.get("_PADOPT_COMPLETE"):
            from padopt.cli.flags import complete

            return complete(instruction)
        request = read_request(words)
        if request is not None and request.lsp:
            return _be_language_server()
        return Status.DONE if request is None else _serve(request)
    except BrokenPipeError:
        raise
    except Exception as fault:
        # The command line itself may be at fault, so look for these flags in the raw arguments.
        flags = [word.lstrip("-") for word in words]
        outcome = failure(fault, debug="debug" in flags)
        form = "json" if "diagnostics=json" in "=".join(flags) else "text"
        show(rendered(outcome.messages, form), sys.stderr)
        return outcome.status


def _be_language_server() -> int:
    from importlib.util import find_spec

    if find_spec("pygls") is None:
        raise UsageError("--lsp needs pygls; install it with: pip install 'padopt[lsp]'")
    from padopt.lsp.server import serve

    return serve()


def _serve(request: Request) -> Status:
    folder = None
    if request.golden is not None:
        from padopt.cli.golden import GoldenFolder, names_folder

        if names_folder(request.golden, request.files):
            folder = GoldenFolder(request.golden, request)
    if folder is None:
        _check_destination(request)
    results = work_on_files(folder.inputs if folder else expand_folders(request.files), request)
    show([span for result in results for span in result.stderr], sys.stderr)
    status = worst(result.status for result in results)
    if folder is not None:
        compared = folder.compare(results)
        _print_diff(compared.text)
        # Render each message alone: they are about different files, so the limit on errors must not
        # apply.
        for message in compared.messages:
            show(rendered([message], request.diagnostics), sys.stderr)
        return worst([status, compared.status])
    if request.edits_source:
        _print_diff("".join(piece for result in results for piece in result.pieces))
        return status
    return _deliver(results, status, request)


def _check_destination(request: Request) -> None:
    """Refuse an `-o` or a golden file that cannot hold the output, or whose data would be lost."""
    path = request.golden if request.update_golden else request.output
    if path is None:
        return
    if path.lower().endswith(".mlirbc"):
        raise UsageError(
            f"{path} is a name for bytecode, but padopt writes text; use a pipe: "
            "padopt FILE PASSES | mlir-opt --emit-bytecode -o FILE.mlirbc"
        )
    if is_among(path, library_paths(request)):
        raise UsageError(f"the output would replace the transform library {path}")
    if request.update_golden and is_among(path, input_paths(request)):
        raise UsageError(f"{path} would be both an input and a golden file")
    if (lossy := request.lossy_flag) and is_among(path, input_paths(request)):
        raise UsageError(f"{lossy} drops data, so -o cannot replace the input {path}")


def _deliver(results: list[FileResult], status: Status, request: Request) -> Status:
    """Send the IR to stdout, to a file, or to a comparison."""
    pieces = [piece for result in results for piece in (MARKER, *result.pieces)][1:]
    printed = "".join(result.printed for result in results)
    if status is not Status.DONE:
        is_to_stdout = request.output in (None, "-") and request.golden is None
        if request.settings.split_input_file and is_to_stdout:
            write_stdout(printed, *pieces)
        return status
    if request.golden is not None:
        from padopt.cli.golden import compare_file

        diff = compare_file(request.golden, printed + "".join(pieces), request.update_golden)
        _print_diff(diff)
        return Status.DIFFERENT if diff else Status.DONE
    write_stdout(printed)
    expected = next((result.digest for result in results if result.digest), None)
    write_file("-" if request.output is None else request.output, *pieces, expected=expected)
    return status


def _print_diff(diff: str) -> None:
    if diff and sys.stdout and sys.stdout.isatty():
        from padopt.cli.diffs import coloured

        show(coloured(diff), sys.stdout)
    else:
        write_stdout(diff)

"""The `padopt` command: flags, files and exit statuses."""

import gc
import os
import sys
from typing import NoReturn

_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main() -> NoReturn:
    """Run the command and end the process. `padopt.cli.command.run` returns instead."""
    # The IR is one large cycle that lives to the end: collecting or freeing it is wasted time.
    gc.disable()
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w", errors="replace")  # noqa: SIM115
    try:
        from padopt.cli.command import run

        status: int = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except BrokenPipeError:
        status = _PIPE_CLOSED
    os._exit(status)

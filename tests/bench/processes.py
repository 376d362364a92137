"""Runs the tools, for their output or for their cost."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from typing import NamedTuple

MLIR_OPT = "mlir-opt-22"
_LONGEST_MESSAGE = 2000


class ToolError(Exception):
    """A tool is missing, or it failed."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def _command(tool: str, arguments) -> list[str]:
    """Python tools come from the environment that runs the benchmark, active or not."""
    path = shutil.which(tool, path=sysconfig.get_path("scripts")) or shutil.which(tool)
    if path is None:
        raise ToolError(f"{tool} is not installed; docs/speed.md says what the benchmark needs")
    return [path, *map(str, arguments)]


def _failure(command: list[str], stderr: str) -> ToolError:
    return ToolError(f"{shlex.join(command)} failed:\n{stderr[:_LONGEST_MESSAGE]}")


def output(tool: str, *arguments, stdin: str = "") -> str:
    command = _command(tool, arguments)
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise _failure(command, done.stderr)
    return done.stdout


def cost(tool: str, *arguments) -> Cost:
    """The user and system time, and the peak resident memory, of one whole process."""
    command = _command(tool, arguments)
    # An installed package has its bytecode, so let a checkout write its own.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile("w+") as stderr:
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr, env=environment)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            stderr.seek(0)
            raise _failure(command, stderr.read(_LONGEST_MESSAGE))
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def least_costs(commands: list[list], runs: int) -> list[Cost]:
    """Runs the commands in turns, so that a busy spell of the machine slows them all."""
    rounds = [[cost(*command) for command in commands] for _ in range(runs)]
    return [min(costs) for costs in zip(*rounds, strict=True)]

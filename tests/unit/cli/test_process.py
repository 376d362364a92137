"""What only a real process shows: signals, terminals, imports, shells and installed packages."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.command import BROKEN, PROGRAM

PADOPT = [sys.executable, "-m", "padopt"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def test_a_plain_run_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "padopt", "--hoist-padding"]
    done = subprocess.run(command, input=PROGRAM, text=True, capture_output=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "padopt.driver" in imported
    assert not imported & {"click", "rich", "numpy", "importlib.metadata", "json", "difflib"}


def test_a_closed_pipe_ends_quietly():
    with subprocess.Popen(PADOPT, **PIPES) as child:
        child.stdout.close()
        child.stdin.write(PROGRAM.encode())
        child.stdin.close()
        assert (child.stderr.read(), child.wait()) == (b"", 141)


def test_ctrl_c_ends_quietly(tmp_path):
    os.mkfifo(pipe := tmp_path / "slow.mlir")
    # A shell starts background jobs with the signal ignored.
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen([*PADOPT, pipe], preexec_fn=restore, **PIPES) as child:
        # Opening returns once padopt has started and is reading.
        with open(pipe, "w"):
            child.send_signal(signal.SIGINT)
        assert (*child.communicate(), child.returncode) == (b"", b"", 130)


def test_a_terminal_gets_colour_and_progress(tmp_path):
    (tmp_path / "a.mlir").write_text(PROGRAM.replace("  return", "return"))
    (tmp_path / "b.mlir").write_text(BROKEN.replace("f32\n", "f32 // [/bold]\n"))
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", "PYTHONUTF8": "1"}
    command = [*PADOPT, "--diff", tmp_path]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                screen += piece
    os.close(ours)
    for shown in (b"2/2", b"\x1b[1;31merror: ", b"// [/bold]", b"\x1b[32m+  return"):
        assert shown in screen


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("--pad=4 --hoist", "--hoist-padding"), ("a.mlir --keep", "--keep-names")],
)
def test_bash_completes_passes_and_flags(typed, offered):
    script = f"""
        eval "$(padopt --completion=bash)"
        COMP_WORDS=(padopt {typed}); COMP_CWORD=2
        _padopt_completion padopt; echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == [offered]


def test_a_pass_from_an_installed_package(tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
        '[project]\nname = "counter"\nversion = "1"\n'
        '[project.entry-points."padopt.passes"]\ncount-ops = "counter:CountOps"\n'
    )
    (tmp_path / "counter").mkdir()
    (tmp_path / "counter/__init__.py").write_text(
        "import dataclasses, padopt\n"
        "@dataclasses.dataclass(frozen=True)\n"
        "class CountOps(padopt.Pass):\n"
        "    label: str = padopt.option('ops', 'What to call them.', main=True)\n"
        "    def run(self, root, context):\n"
        "        context.write(f'{len(list(root.walk()))} {self.label}')\n"
    )
    site = tmp_path / "site"
    install = ["install", "-q", "--no-index", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", *install, tmp_path], check=True)
    done = subprocess.run(
        [*PADOPT, "--count-ops=things"],
        input=PROGRAM,
        text=True,
        capture_output=True,
        env={**os.environ, "PYTHONPATH": str(site)},
    )
    assert (done.returncode, done.stderr) == (0, "5 things")


@pytest.mark.parametrize(
    ("closed", "status", "says"),
    [(0, 1, "cannot read stdin"), (1, 1, "cannot write to stdout"), (2, 0, "func.func")],
)
def test_a_closed_stream_is_no_fault_of_ours(closed, status, says):
    done = subprocess.run(
        PADOPT, input=PROGRAM, text=True, capture_output=True, preexec_fn=lambda: os.close(closed)
    )
    assert done.returncode == status
    assert says in done.stdout + done.stderr

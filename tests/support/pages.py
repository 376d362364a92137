"""Runs the examples of a Markdown page, in the copy of the repository that it is given.

- A `console` block holds `$ command` lines, each followed by its exact stdout and stderr. A line of
  `...` stands for any lines. `--update` keeps an output that matches, and writes any other in full.
- A command may fail only if the block shows its output or its `$?`.
- A page's `python` blocks run as one script, which must not raise.
- `<!-- not run -->` on the line before a block skips it. Use it for install commands.
- `<!-- file: NAME -->` before a block saves it as a file for the examples that follow.
"""

import os
import re
import subprocess
import sys

BLOCK = re.compile(
    r"^(?:<!-- (?P<note>not run|file: \S+) -->\n+)?"
    r"(?P<fence>```+)(?P<language>\w*).*\n(?P<body>(?:.*\n)*?)(?P=fence)$",
    re.M,
)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.M)
END = "\x1e"
NEVER_EXPECTED = {70: "a fault in padopt", 126: "cannot be run", 127: "not found"}


def check_page(text, folder):
    """Run the examples in `folder`. Returns the page with the outputs that they really gave."""
    script = ""

    def run_block(block):
        nonlocal script
        note, body = block["note"], block["body"]
        if note and note.startswith("file: "):
            path = folder / note.removeprefix("file: ")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(body, encoding="utf-8")
        elif not note and block["language"] == "console":
            body = run_session(body, folder)
        elif not note and block["language"] == "python":
            # Blank lines give a traceback the page's line numbers.
            script += "\n" * (text.count("\n", 0, block.start("body")) - script.count("\n")) + body
        return text[block.start() : block.start("body")] + body + block["fence"]

    updated = BLOCK.sub(run_block, text)
    if script:
        (folder / "page.py").write_text(script, encoding="utf-8")
        done = launch([sys.executable, "page.py"], folder)
        assert done.returncode == 0, f"a Python example failed:\n{done.stdout}"
    return updated


def launch(command, folder):
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"COLUMNS": "100", "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    )


def run_session(body, folder):
    before, *parts = COMMAND.split(body)
    assert parts and not before, f"a console block starts with `$ command`:\n{body}"
    commands, shown = parts[::2], parts[1::2]
    # The subshell restores the status, for an `echo $?` that follows.
    after = f"status=$?; printf '{END}%s{END}' $status; (exit $status)"
    script = "".join(f"{command}\n{after}\n" for command in commands)
    printed = launch(["bash", "-o", "pipefail", "-c", script], folder).stdout
    *pieces, _ = printed.split(END)
    assert len(pieces) == 2 * len(commands), f"the shell stopped early in:\n{body}\n{printed}"
    updated = ""
    for n, (command, expected) in enumerate(zip(commands, shown, strict=True)):
        actual, status = pieces[2 * n], int(pieces[2 * n + 1])
        shows_failure = expected.strip(". \n") or "$?" in "".join(commands[n : n + 2])
        assert status == 0 or (shows_failure and status not in NEVER_EXPECTED), (
            f"`{command}` exited with {status} {NEVER_EXPECTED.get(status, '')}\n{actual}"
        )
        actual = "".join(f"{line}\n" for line in lines(actual))
        updated += f"$ {command}\n{expected if matches(expected, actual) else actual}"
    return updated


def lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]


def matches(expected, actual):
    """A line of `...` stands for any number of lines."""
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + r"\n"
        for line in lines(expected)
    )
    return re.fullmatch(pattern, actual) is not None

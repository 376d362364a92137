"""The lit suite's `%expect`: compare stdin with a test's expected file, or update that file.

Usage: expect.py check|update TEST [NAME]
"""

import sys


def main(mode, test, *name):
    path = ".".join([test.removesuffix(".mlir"), *name, "expected"])
    actual = sys.stdin.buffer.read()
    if mode == "update":
        with open(path, "wb") as file:
            file.write(actual)
        return 0
    try:
        with open(path, "rb") as file:
            expected = file.read()
    except FileNotFoundError:
        return f"{path} does not exist; `pytest --update` writes it"
    if actual == expected:
        return 0

    import difflib  # Slow to import, and only a failing test needs it.

    lines = [text.splitlines(keepends=True) for text in (expected, actual)]
    difference = difflib.diff_bytes(difflib.unified_diff, *lines, path.encode(), b"actual")
    sys.stdout.buffer.writelines(difference)
    return "the output differs; `pytest --update` accepts it"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

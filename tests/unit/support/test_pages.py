import pytest

from tests.support.pages import check_page


def console(body):
    return f"```console\n{body}```\n"


@pytest.mark.parametrize(
    "page",
    [
        console("$ seq 5\n1\n...\n5\n$ echo a \\\n  b\na b\n"),
        console("$ false\n$ echo $?\n1\n"),
        "<!-- not run -->\n" + console("$ false\n"),
        "<!-- file: in/a.txt -->\n```text\nhello\n```\n" + console("$ cat in/a.txt\nhello\n"),
        "```python\nx = 1\n```\nText.\n```python\nassert x == 1\n```\n",
    ],
)
def test_a_true_page_is_left_alone(page, tmp_path):
    assert check_page(page, tmp_path) == page


@pytest.mark.parametrize("shown", ["", "1\n", "...\n1\n", "1\n2\n3\n"])
def test_a_wrong_output_is_corrected(shown, tmp_path):
    assert check_page(console(f"$ seq 2\n{shown}"), tmp_path) == console("$ seq 2\n1\n2\n")


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (console("$ false | cat\n...\n"), "exited with 1"),
        (console("$ ./absent\nsome output\n"), "not found"),
        (console("seq 2\n"), "starts with"),
        ("Text.\n\n```python\n1 / 0\n```\n", 'page.py", line 4'),
    ],
)
def test_a_failing_example_is_reported(page, message, tmp_path):
    with pytest.raises(AssertionError, match=message):
        check_page(page, tmp_path)

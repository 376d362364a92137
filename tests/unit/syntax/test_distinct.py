import re

import pytest

from padopt.diagnostics import Source
from padopt.syntax import PrintOptions, parse, print_op


def numbers(text, **options):
    printed = print_op(parse(Source("", text)), PrintOptions(**options))
    return [int(number) for number in re.findall(r"distinct\[(\d+)\]", printed)]


@pytest.mark.parametrize(("local_scope", "wanted"), [(False, [0, 1, 1]), (True, [0, 1, 0])])
def test_they_are_numbered_in_the_order_of_the_output(local_scope, wanted):
    text = '"a.b"() {a = distinct[7]<>, b = distinct[3]<1>, c = distinct[7]<>} : () -> ()'
    assert numbers(text, local_scope=local_scope) == wanted


def test_those_in_text_that_passes_through_keep_their_identity():
    text = """"a.b"() {a = distinct[5]<>, b = #my.group<id = distinct[0]<>>} : () -> ()
    my.op {a = distinct[5]<>, b = "distinct[9]<>"}"""
    assert numbers(text) == [0, 1, 0, 9]

"""What `--resolve-dims` learns about sizes, and one input for each fact that it must not learn."""

import re
from itertools import product

import numpy as np
import pytest

from tests.support import llvm
from tests.support.equivalence import assert_same_or_stopped
from tests.support.scripts import run_text
from tests.support.snippets import Function

FLAGS = "--resolve-dims", "--canonicalize", "--cse"


class Export(Function):
    """Computes sizes in i64, as front ends do."""

    def size(self, source, dim):
        return self.op(f"arith.index_cast {self.dim(source, dim)} : index to i64", "i64")

    def number(self, value):
        return self.constant(value, "i64") if isinstance(value, int) else value

    def binary(self, name, lhs, rhs):
        return self.op(f"arith.{name} {self.number(lhs)}, {self.number(rhs)} : i64", "i64")

    def test(self, predicate, lhs, rhs):
        return self.op(
            f"arith.cmpi {predicate}, {self.number(lhs)}, {self.number(rhs)} : i64", "i1"
        )

    def require(self, predicate, lhs, rhs):
        self.line(f'cf.assert {self.test(predicate, lhs, rhs)}, "{predicate}"')

    def index(self, value):
        return self.op(f"arith.index_cast {value} : i64 to index", "index")

    def reshape(self, source, sizes, shape):
        listed = ", ".join(map(self.number, sizes))
        sizes = self.op(f"tensor.from_elements {listed} : $T", f"{len(sizes)}xi64")
        return self.op(f"tensor.reshape {source}({sizes}) : ($({source}), $({sizes})) -> $T", shape)

    def sized(self, value):
        """A tensor of that many ones, which shows what the size was computed as."""
        return self.fill("?", self.index(value), value=1)


def resolved(text, *inputs):
    """The resolved text. Where the original stops at an assertion, it must stop too."""
    return assert_same_or_stopped(text, FLAGS, inputs)


def lengths(*numbers):
    return [(number,) for number in numbers]


def each_length(*numbers):
    """Inputs for a function of one vector."""
    return [[shape] for shape in lengths(*numbers)]


def split_heads():
    f = Export("?x?x6")
    batch, length = f.size("%a0", 0), f.size("%a0", 1)
    rows = f.binary("muli", batch, length)
    heads = f.binary("divsi", f.binary("muli", rows, 6), f.binary("muli", rows, 3))
    return f.text(f.reshape("%a0", [rows, heads, 3], "?x?x3"))


@pytest.mark.llvm
def test_a_reshape_becomes_a_collapse_and_an_expand():
    after = resolved(split_heads(), [(2, 5, 6)], [(1, 1, 6)])
    assert "tensor.reshape" not in after and "i64" not in after and "tensor<?x2x3xf32>" in after
    llvm.assert_same_results(split_heads(), after, [(2, 5, 6)])


@pytest.mark.llvm
def test_a_split_into_two_dynamic_dims_stays_lowerable_on_request():
    f = Export("?x?x4")
    batch, length = f.size("%a0", 0), f.size("%a0", 1)
    rows = f.reshape("%a0", [f.binary("muli", batch, length), 4], "?x4")
    text = f.text(f.reshape(f.op(f"arith.negf {rows} : $T", "?x4"), [batch, length, 4], "?x?x4"))
    assert "tensor.reshape" not in resolved(text, [(2, 3, 4)])
    after = run_text(text, "--resolve-dims=lowerable=true", "--canonicalize").text
    assert after.count("tensor.reshape") == 1
    llvm.assert_same_results(text, after, [(2, 3, 4)])


def test_a_reshape_without_common_factors_goes_through_one_dim():
    f = Export("?x?")
    text = f.text(f.reshape("%a0", [f.size("%a0", 1), f.size("%a0", 0)], "?x?"))
    assert "tensor.collapse_shape" in resolved(text, [(2, 3)], [(3, 3)])


def test_a_reshape_to_sizes_that_are_data_stays():
    f = Export("?x4", "2xi64")
    f.require("sgt", f.size("%a0", 0), 0)
    text = f.text(f.op("tensor.reshape %a0(%a1) : ($(%a0), $(%a1)) -> $T", "?x?"))
    assert "tensor.reshape" in run_text(text, *FLAGS).text


def test_of_assertions_that_imply_each_other_one_stays():
    f = Export("?", "?", "?")
    a, b, c = (f.size(name, 0) for name in f.arguments)
    for pair in (a, b), (b, a), (b, c), (a, c), (f.binary("muli", a, 2), f.binary("addi", b, c)):
        f.require("eq", *pair)
    inputs = (lengths(*each) for each in product((3, 4), repeat=3))
    after = resolved(f.text(f.sized(c)), *inputs)
    assert after.count("cf.assert") == 2


def test_a_minimum_that_is_asserted_to_be_the_size_is_a_bound():
    f = Export("?")
    size = f.size("%a0", 0)
    least = f.op(f"arith.select {f.test('slt', size, 8)}, {size}, {f.number(8)} : i64", "i64")
    f.require("eq", least, size)
    after = resolved(f.text(f.sized(least)), *each_length(7, 8, 9))
    assert "arith.select" not in after and after.count("cf.assert") == 1


@pytest.mark.parametrize(
    "opening",
    [
        "scf.if %a2 {",
        "%one = arith.constant 1 : index\nscf.for %i = %one to %a3 step %one {",
    ],
)
def test_nothing_is_learnt_from_an_assertion_that_may_not_run(opening):
    f = Export("?", "?", "i1", "index")
    a, b = f.size("%a0", 0), f.size("%a1", 0)
    f.line(opening)
    f.require("eq", a, b)
    f.line("}")
    inputs = ([(3,), (n,), runs, 2 * runs] for n in (3, 5) for runs in (False, True))
    after = resolved(f.text(f.sized(a), f.sized(b)), *inputs)
    assert "cf.assert" in after


def test_nothing_is_learnt_from_another_block():
    f = Export("?", "?", "i1")
    a, b = f.size("%a0", 0), f.size("%a1", 0)
    result = f.sized(b)
    f.line("cf.cond_br %a2, ^check, ^end\n^check:")
    f.require("eq", a, b)
    f.line("cf.br ^end\n^end:")
    assert "cf.assert" in resolved(f.text(result), [(3,), (5,), False], [(3,), (5,), True])


@pytest.mark.parametrize("call", ["func.call @outside() : () -> ()", '"my.exit"() : () -> ()'])
def test_an_assertion_does_not_move_above_an_op_that_may_not_return(call):
    f = Export("?", "?")
    result = f.sized(f.size("%a1", 0))
    f.line(call)
    f.require("eq", f.size("%a0", 0), f.size("%a1", 0))
    after = run_text(f.text(result) + "func.func private @outside()", *FLAGS).text
    assert after.index("tensor.empty") < after.index("() -> ()") < after.index("cf.assert")
    assert "tensor.dim %arg1" in after.partition("tensor.empty")[0]


@pytest.mark.parametrize("where", ["function", "callee"])
def test_an_assertion_that_is_not_understood_still_stops_the_op_that_it_protects(where):
    f = Export("?", "?")
    a, b = (f.op(f"arith.trunci {f.size(x, 0)} : i64 to i32", "i32") for x in f.arguments)
    same = f.op(f"arith.cmpi eq, {a}, {b} : i32", "i1")
    check = 'cf.assert {}, "sizes"'
    f.line(f"func.call @check({same}) : (i1) -> ()" if where == "callee" else check.format(same))
    total = f.named("add", ["%a0", "%a1"], f.empty("?", f.index(f.size("%a1", 0))))
    callee = f"func.func private @check(%c: i1) {{\n{check.format('%c')}\nreturn\n}}"
    inputs = (lengths(*each) for each in product((3, 4), repeat=2))
    assert "do not match" in resolved(f.text(total) + callee, *inputs)


def test_an_assertion_on_data_stays_where_it_is():
    f = Export("?", "1xi64")
    stated = f.op(f"tensor.extract %a1[{f.constant(0, 'index')}] : $(%a1)", "i64")
    length = f.op(f"arith.index_cast {f.index(stated)} : index to i64", "i64")
    f.require("eq", length, f.size("%a0", 0))
    after = run_text(f.text(f.sized(f.size("%a0", 0))), *FLAGS).text
    assert after.index("tensor.extract") < after.index("cf.assert")


def test_a_select_on_a_scalar_does_not_make_its_tensors_equal():
    f = Export("?", "?", "i1")
    chosen = f.op("arith.select %a2, %a0, %a1 : $T", "?")
    text = f.text(chosen, f.sized(f.size("%a1", 0)), f.sized(f.size("%a0", 0)))
    assert "i64" not in resolved(text, [(3,), (5,), True], [(3,), (5,), False])


def test_the_joined_dims_of_a_concat_need_not_be_equal():
    f = Export("?x?", "?x?")
    joined = f.concat(0, ["%a0", "%a1"], "?x?")
    assert "i64" not in resolved(f.text(joined, f.sized(f.size("%a1", 0))), [(2, 3), (4, 3)])


DIVISIONS = ["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"]


@pytest.mark.parametrize("name", [*DIVISIONS, "minsi", "minui", "maxsi", "maxui"])
@pytest.mark.parametrize(("offset", "divisor"), [(0, 4), (-6, 4), (3, -4), (7, 1)])
def test_divisions_and_extremes_keep_their_sign_and_rounding(name, offset, divisor):
    f = Export("?")
    size = f.size("%a0", 0)
    value = f.binary(name, f.binary("addi", f.binary("muli", size, 2), offset), divisor)
    # An offset, unlike a size, may be any number, and the result shows it.
    low = f.index(f.binary("addi", f.binary("andi", value, 7), 0))
    shown = f.index(value)
    is_small = f.op(f"arith.cmpi ult, {shown}, {f.constant(20, 'index')} : index", "i1")
    f.line(f"%made = scf.if {is_small} -> tensor<?xf32> {{")
    f.line(f"scf.yield {f.fill('?', shown, value=1)} : tensor<?xf32>\n}} else {{")
    f.line(f"scf.yield {f.fill('?', low, value=2)} : tensor<?xf32>\n}}")
    f.types["%made"] = "tensor<?xf32>"
    after = resolved(f.text("%made", f.sized(size)), *each_length(0, 1, 2, 3, 4, 9))
    assert "tensor.empty(%dim)" in after


@pytest.mark.parametrize(
    "predicate", ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
)
@pytest.mark.parametrize("offset", [0, -2])
def test_a_comparison_is_learnt_with_its_own_bound(predicate, offset):
    f = Export("?")
    size = f.size("%a0", 0)
    shifted = f.binary("addi", size, offset)
    f.require(predicate, shifted, 3)
    bounds = [(p, n) for p in ("sge", "sle") for n in (2, 3, 4)]
    tests = [f.op(f"arith.extui {f.test(p, shifted, n)} : i1 to i64", "i64") for p, n in bounds]
    text = f.text(f.sized(size), *map(f.sized, tests))
    assert "cf.assert" in resolved(text, *each_length(*range(8)))


def test_narrow_and_wrapping_arithmetic_is_not_followed():
    f = Export("?")
    size = f.size("%a0", 0)
    byte = f.op(f"arith.trunci {size} : i64 to i2", "i2")
    wrapped = f.binary("muli", f.binary("muli", size, 2**62), 4)
    f.require("eq", f.op(f"arith.extui {byte} : i2 to i64", "i64"), size)
    assert "arith.trunci" in resolved(f.text(f.sized(size), f.sized(wrapped)), *each_length(3, 5))


def test_a_true_bit_is_minus_one_when_its_sign_is_extended():
    f = Export("?")
    size = f.size("%a0", 0)
    bit = f.op(f"arith.index_cast {f.test('sge', size, 0)} : i1 to index", "index")
    less = f.op(f"arith.addi {f.index(size)}, {bit} : index", "index")
    assert "tensor.empty" in resolved(f.text(f.fill("?", less), f.sized(size)), [(3,)])


def test_a_bound_on_data_is_still_asserted():
    f = Export("?", "1xi64")
    stated = f.index(f.op(f"tensor.extract %a1[{f.constant(0, 'index')}] : $(%a1)", "i64"))
    f.require("sgt", f.op(f"arith.index_cast {stated} : index to i64", "i64"), 0)
    rows = f.pad(f.fill("?", stated), [1], [0], "?")
    text = f.text(f.sized(f.size("%a0", 0)), f.sized(f.size(rows, 0)))
    assert "cf.assert" in resolved(text, *([(3,), np.array([n])] for n in (0, 2)))


def test_an_index_argument_may_be_negative():
    f = Export("?", "index")
    f.require("sge", f.op("arith.index_cast %a1 : index to i64", "i64"), 0)
    assert "cf.assert" in resolved(f.text(f.sized(f.size("%a0", 0))), [(3,), -1], [(3,), 0])


def test_neither_side_of_an_asserted_or_is_a_fact():
    f = Export("?", "?")
    a, b = f.size("%a0", 0), f.size("%a1", 0)
    either = f.op(f"arith.ori {f.test('eq', a, b)}, {f.test('eq', b, 1)} : i1", "i1")
    f.line(f'cf.assert {either}, "cannot be broadcast"')
    inputs = lengths(3, 3), lengths(3, 1), lengths(3, 2)
    assert "arith.ori" in resolved(f.text(f.sized(a), f.sized(b)), *inputs)


def test_a_size_is_not_solved_in_terms_of_its_own_half():
    f = Export("?x3")
    rows = f.size("%a0", 0)
    half = f.binary("divsi", rows, 2)
    f.require("eq", rows, f.binary("muli", half, 2))
    text = f.text(f.reshape("%a0", [half, 6], "?x6"), f.sized(rows))
    assert "cf.assert" in resolved(text, [(4, 3)], [(5, 3)])


def test_what_runs_before_an_op_that_may_not_return_is_left_alone():
    f = Export("?", "?")
    same = f.op(f"arith.cmpi eq, {f.dim('%a0', 0)}, {f.dim('%a1', 0)} : index", "i1")
    f.line(f'cf.assert {same}, "early"\n"my.exit"() : () -> ()\ncf.assert {same}, "late"')
    after = run_text(f.text(f.sized(f.size("%a1", 0))), "--resolve-dims").text
    assert after.index('"early"') < after.index("my.exit") and "i64" not in after


def test_a_reshape_with_an_encoding_stays():
    f = Export('tensor<?x6xf32, "rows">')
    text = f.text(f.reshape("%a0", [f.size("%a0", 0), 2, 3], 'tensor<?x2x3xf32, "rows">'))
    assert "tensor.reshape" in run_text(text, *FLAGS).text


def test_a_size_is_not_solved_in_terms_of_half_of_an_equal_one():
    f = Export("?", "?")
    first, second = f.size("%a0", 0), f.size("%a1", 0)
    half = f.binary("divsi", second, 2)
    f.require("eq", first, second)
    f.require("eq", first, f.binary("muli", half, 2))
    assert "cf.assert" in resolved(f.text(f.sized(half)), [(4,), (4,)], [(5,), (5,)], [(4,), (5,)])


def test_the_region_of_an_unknown_op_captures_no_size():
    f = Export("?")
    result = f.sized(f.size("%a0", 0))
    f.line('"my.isolated"() ({')
    f.line(f'"my.use"({f.empty("?", f.index(f.binary("addi", 2, 2)))}) : (tensor<?xf32>) -> ()')
    f.line("}) : () -> ()")
    inside = run_text(f.text(result), "--resolve-dims").text.partition("my.isolated")[2]
    assert re.search(r"(%\w+) = .*tensor.empty\(\1\)", inside, re.S)

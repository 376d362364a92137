import numpy as np
import pytest

from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.hoisting import compare_runs, function, hoist, pad

WHOLE, TILE = "tensor<?xf32>", "tensor<4xf32>"
TAKE = f"%part = tensor.extract_slice %acc[2] [%len] [1] : {WHOLE} to {WHOLE}"
GAP = "%gap = arith.subi %c3, %len : index"
DOUBLE = f"%new = linalg.add ins(%box, %box : {TILE}, {TILE}) outs(%box : {TILE}) -> {TILE}"
CUT = f"%cut = tensor.extract_slice %new[1] [%len] [1] : {TILE} to {WHOLE}"
PUT = f"%next = tensor.insert_slice %cut into %acc[2] [%len] [1] : {WHOLE} into {WHOLE}"
BOX = pad(low="1")
SAME_AT_RUN_TIME = "%bits = arith.ori %len, %len : index\n%same = arith.xori %bits, %c0 : index"


def loop(result, variable, end, carried, init, body, yielded, type_=WHOLE):
    return f"""{result} = scf.for {variable} = %c0 to {end} step %c1
        iter_args({carried} = {init}) -> ({type_}) {{
      {body}
      scf.yield {yielded} : {type_}
    }}"""


def program(body):
    return function(f"%v: {WHOLE}, %len: index, %p: index, %q: index", body, WHOLE)


def accumulating(take=TAKE, gap=GAP, box=BOX, work=DOUBLE, cut=CUT, put=PUT):
    body = "\n".join([take, gap, box, work, cut, put])
    return program(loop("%result", "%k", "%p", "%acc", "%v", body, "%next"))


def generic(body, read="i", kind="f32"):
    return f"""%new = linalg.generic {{iterator_types = ["parallel"],
        indexing_maps = [affine_map<(i) -> ({read})>, affine_map<(i) -> (i)>]}}
        ins(%box : {TILE}) outs(%box : {TILE}) {{
      ^bb0(%in: f32, %old: f32):
        {body}
        linalg.yield %value : f32
      }} -> {TILE}"""


ON_THE_SLICE = loop(
    "%tile",
    "%k",
    "%p",
    "%slice",
    "%part",
    "\n".join([GAP, pad("%slice", "1"), DOUBLE, CUT]),
    "%cut",
)
INNER = loop(
    "%inner", "%k", "%p", "%acc", "%outer", "\n".join([TAKE, GAP, BOX, DOUBLE, CUT, PUT]), "%next"
)
CARRIED = {
    "low padding": accumulating(),
    "an amount from the slice's size": accumulating(
        gap=f"%size = tensor.dim %part, %c0 : {WHOLE}\n%gap = arith.subi %c3, %size : index"
    ),
    "an element put into the tile": accumulating(
        work=f"%new = tensor.insert %half into %box[%c1] : {TILE}"
    ),
    "a cut by another size, which the insertion needs to be equal": accumulating(
        cut=f"{SAME_AT_RUN_TIME}\n{CUT.replace('%len', '%same')}"
    ),
    "a cut and an insertion by a size that the pad needs to be equal": accumulating(
        gap=f"{SAME_AT_RUN_TIME}\n{GAP.replace('%len', '%same')}",
        cut=CUT.replace("%len", "%same"),
        put=PUT.replace("%len", "%same"),
    ),
    "a copy back": accumulating(
        put=f"%copy = linalg.copy ins(%cut : {WHOLE}) outs(%part : {WHOLE}) -> {WHOLE}\n"
        + PUT.replace("%cut", "%copy")
    ),
    "a loop on the padded tile": accumulating(
        work=loop(
            "%new",
            "%t",
            "%c2",
            "%b",
            "%box",
            DOUBLE.replace("%box", "%b").replace("%new", "%twice"),
            "%twice",
            TILE,
        )
    ),
    "two loops": program(loop("%result", "%j", "%q", "%outer", "%v", INNER, "%inner")),
    "a slice between two loops": program(
        loop(
            "%result",
            "%j",
            "%q",
            "%acc",
            "%v",
            f"{TAKE}\n{ON_THE_SLICE}\n{PUT.replace('%cut', '%tile')}",
            "%next",
        )
    ),
}


@llvm.needs_llvm
@pytest.mark.parametrize("name", CARRIED)
def test_carried_accumulator_computes_the_same(name):
    text = CARRIED[name]
    hoisted = hoist(text, "loops=2 outputs=true")
    assert hoisted.codes == ["carried"]
    # In the last two inputs the slice would be out of bounds, if a loop ran.
    inputs = [[(7,), 2, 3, 2], [(7,), 0, 1, 1], [(7,), 2, 0, 2], [(3,), 9, 0, 0], [(3,), -1, -4, 0]]
    assert llvm.assert_same_results(text, hoisted.text, *inputs, data="mixed")[1] == 2


@llvm.needs_llvm
def test_a_pad_that_adds_nothing_needs_no_cut():
    take = f"%part = tensor.extract_slice %acc[2] [4] [1] : {WHOLE} to {TILE}"
    put = f"%next = tensor.insert_slice %new into %acc[2] [4] [1] : {TILE} into {WHOLE}"
    text = accumulating(
        take, "", pad("%part nofold", high="0", types=f"{TILE} to {TILE}"), DOUBLE, "", put
    )
    hoisted = hoist(text).text
    assert llvm.assert_same_results(text, hoisted, [(7,), 0, 3, 0], data="mixed") == (3, 1)


DIVIDE = """%whole = arith.fptosi %old : f32 to i32
  %ten = arith.constant 10 : i32
  %quotient = arith.divsi %ten, %whole : i32
  %value = arith.sitofp %quotient : i32 to f32"""
PEEK = "%seen = tensor.extract {} : {}\n" + generic("%value = arith.addf %in, %seen : f32")
DECLINED = {
    "a neighbour is read": (
        "padding-is-read",
        {"work": generic("%value = arith.addf %in, %old : f32", "3 - i")},
    ),
    "the padding is a divisor": ("padding-is-read", {"work": generic(DIVIDE)}),
    "the whole tile is a divisor": (
        "padding-is-read",
        {
            "work": f"""%whole = arith.fptosi %box : {TILE} to tensor<4xi32>
              %quotient = arith.divui %whole, %whole : tensor<4xi32>
              %new = arith.sitofp %quotient : tensor<4xi32> to {TILE}"""
        },
    ),
    "the tile is put into another tensor": (
        "padding-is-read",
        {
            "work": f"""%wide = tensor.insert_slice %box into %v[1] [4] [1] : {TILE} into {WHOLE}
              %new = tensor.extract_slice %wide[0] [4] [1] : {WHOLE} to {TILE}"""
        },
    ),
    "an element is read": (
        "padding-is-read",
        {"work": PEEK.replace("{} : {}", f"%box[%c3] : {TILE}")},
    ),
    "the whole tensor is read": (
        "not-an-accumulator",
        {"work": PEEK.replace("{} : {}", f"%acc[%c2] : {WHOLE}")},
    ),
    "the cut is shifted": ("not-an-accumulator", {"cut": CUT.replace("%new[1]", "%new[0]")}),
    "it goes back elsewhere": ("not-an-accumulator", {"put": PUT.replace("%acc[2]", "%acc[1]")}),
    "it goes into another tensor": ("not-an-accumulator", {"put": PUT.replace("%acc", "%v")}),
    "the slice moves": (
        "not-an-accumulator",
        {"take": TAKE.replace("[2]", "[%k]"), "put": PUT.replace("[2]", "[%k]")},
    ),
}


@pytest.mark.parametrize("name", DECLINED)
def test_what_is_no_accumulator_stays(name):
    code, parts = DECLINED[name]
    text = accumulating(**parts)
    hoisted = hoist(text, "loops=1 outputs=true")
    assert hoisted.codes == [code]
    assert hoisted.text == hoist(text, "loops=0").text


def test_arithmetic_on_whole_tiles_keeps_the_padding_in_place():
    text = accumulating(work=f"%new = arith.mulf %box, %box : {TILE}")
    hoisted = hoist(text)
    assert hoisted.codes == ["carried"]
    assert compare_runs(text, hoisted.text, [(np.arange(5.0), 2, 2, 0)]) == [[0, 1, 16, 81, 4]]


def test_a_cut_whose_size_changes_before_the_insertion_is_not_carried():
    size = "%size = tensor.dim %slice, %c0 : tensor<?xf32>\n" + GAP.replace("%len", "%size")
    body = "\n".join([size, pad("%slice", "1"), DOUBLE, CUT.replace("%len", "%k")])
    inner = loop("%tile", "%k", "%p", "%slice", "%part", body, "%cut")
    body = f"{TAKE}\n{inner}\n{PUT.replace('%cut', '%tile')}"
    text = program(loop("%result", "%j", "%q", "%acc", "%v", body, "%next"))
    assert hoist(text).codes == ["not-an-accumulator"]


def from_a_fill(start, box=None):
    whole = f"%part = tensor.extract_slice %acc[0] [%size] [1] : {WHOLE} to {WHOLE}"
    put = PUT.replace("[2]", "[0]")
    body = "\n".join([whole, GAP, box or BOX, DOUBLE, CUT, put]).replace("%len", "%size")
    return program(
        f"""%size = affine.min affine_map<(d0) -> (3, d0)>(%len)
        {start}
        {loop("%result", "%k", "%p", "%acc", "%init", body, "%next")}"""
    )


STARTS = {
    "a padded fill": f"""%empty = tensor.empty() : {TILE}
      %wide = linalg.fill ins(%half : f32) outs(%empty : {TILE}) -> {TILE}
      %init = tensor.extract_slice %wide[1] [%size] [1] : {TILE} to {WHOLE}""",
    "a plain fill": f"""%out = tensor.extract_slice %v[0] [%size] [1] : {WHOLE} to {WHOLE}
      %init = linalg.fill ins(%half : f32) outs(%out : {WHOLE}) -> {WHOLE}""",
}


@llvm.needs_llvm
@pytest.mark.parametrize("name", STARTS)
def test_a_loop_after_a_fill_needs_no_pad(name):
    text = from_a_fill(STARTS[name])
    hoisted = hoist(text).text
    ops = "tensor.extract_slice", "tensor.insert_slice", "linalg.fill", "scf.if"
    assert [hoisted.count(op) for op in ops] == [1, 0, 1, 0]
    inputs = [(7,), 2, 3, 0], [(7,), 9, 0, 0]
    assert llvm.assert_same_results(text, hoisted, *inputs, data="mixed") == (3, 0)


@pytest.mark.parametrize(
    "text",
    [
        from_a_fill(STARTS["a padded fill"].replace("%wide[1]", "%wide[0]")),
        from_a_fill(STARTS["a padded fill"], pad("%part nofold", "1")),
    ],
    ids=["the cut is elsewhere", "nofold"],
)
def test_a_pad_that_is_still_needed_after_a_fill_stays(text):
    hoisted = hoist(text)
    assert hoisted.codes == ["carried"] and hoisted.text.count("tensor.pad") == 1


def test_only_auto_carries_by_default():
    text = accumulating()
    assert hoist(text).codes == ["carried"]
    assert hoist(text, "loops=1").codes == hoist(text, "outputs=false").codes == ["loop-carried"]


def test_an_accumulator_is_carried_above_a_stop_with_a_check():
    stop = '%ok = arith.cmpi sle, %len, %q : index\ncf.assert %ok, "too long"\n'
    text = accumulating(take=stop + TAKE)
    hoisted = hoist(text)
    assert hoisted.codes == ["carried"]
    inputs = [(np.arange(5.0), size, trips, 3) for size in (2, 9) for trips in (0, 2)]
    assert compare_runs(text, hoisted.text, inputs).count("cf.assert") == 1


def scaling_by_the_sum(op, element="i32"):
    """Each step combines every element with the sum of the padded tile."""
    whole, tile, one = f"tensor<3x{element}>", f"tensor<4x{element}>", f"tensor<{element}>"
    add, zero = ("addi", "0") if element == "i32" else ("addf", "0.0")
    return f"""func.func @main(%v: {whole}, %s: {one}, %p: index) -> {whole} {{
      %zero = arith.constant {zero} : {element}
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.for %k = %c0 to %p step %c1 iter_args(%acc = %v) -> ({whole}) {{
        %box = tensor.pad %acc low[0] high[1] {{
        ^bb0(%i: index):
          tensor.yield %zero : {element}
        }} : {whole} to {tile}
        %sum = linalg.reduce {{ arith.{add} }} ins(%box : {tile}) outs(%s : {one}) dimensions = [0]
        %wide = linalg.broadcast ins(%sum : {one}) outs(%box : {tile}) dimensions = [0]
        %new = linalg.{op} ins(%box, %wide : {tile}, {tile}) outs(%box : {tile}) -> {tile}
        %cut = tensor.extract_slice %new[0] [3] [1] : {tile} to {whole}
        scf.yield %cut : {whole}
      }}
      return %r : {whole}
    }}"""


def test_padding_that_is_read_is_carried_if_each_step_leaves_the_pads_value_in_it():
    text = scaling_by_the_sum("mul")
    assert hoist(text).codes == ["carried"]
    assert_equivalent(text, "--hoist-padding")


@pytest.mark.parametrize(("op", "element"), [("add", "i32"), ("mul", "f32")])
def test_padding_that_is_read_and_may_change_is_not_carried(op, element):
    assert hoist(scaling_by_the_sum(op, element)).codes == ["padding-is-read"]

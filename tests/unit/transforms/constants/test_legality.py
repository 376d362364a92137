"""An input for each condition under which constant folding must leave an op, or take care."""

import re

import pytest

from padopt.transforms.constants import repeated_nests
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import run_text

FLAG = "--fold-constants"


def main(body, result="!4", returned="%r"):
    """A function with some constants. `!2x?` stands for `tensor<2x?xi32>`."""
    numbers = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(-4, 6))
    text = f"""func.func @main() -> ({result}) {{
      {numbers}
      %v = arith.constant 7 : i32
      %w = arith.constant dense<[1, 2, 3, 4]> : !4
      %u = arith.constant dense<[5, 6, 7, 8]> : !4
      %m = arith.constant dense<[[1, 2], [3, 4]]> : !2x2
      %ones = arith.constant dense<1> : !4
      %d = tensor.cast %w : !4 to !?
      {body}
      return {returned} : {result}
    }}"""
    return re.sub(r"!([\dx?]+)", r"tensor<\1xi32>", text)


def codes(text, *flags):
    return [message.code for message in run_text(text, *(flags or [FLAG]), "--remarks").messages]


def pad(source="%w", types="!4 to !5", body="tensor.yield %v : i32", high=1):
    return (
        f"%r = tensor.pad {source} low[0] high[{high}] {{\n^bb0(%i: index):\n{body}\n}} : {types}"
    )


def generic(maps, operands, types, yielded, results="%r", second="parallel"):
    listed = ", ".join(f"affine_map<(i, j) -> ({each})>" for each in maps)
    arguments = ", ".join(f"%a{n}: i32" for n in range(len(maps)))
    return f"""{results} = linalg.generic
        {{indexing_maps = [{listed}], iterator_types = ["parallel", "{second}"]}} {operands} {{
      ^bb0({arguments}):
        linalg.yield {yielded}
      }} -> ({types})"""


def loop(header, body="scf.yield %t : !4", suffix=""):
    return f"%r = scf.for {header} iter_args(%t = %w) -> (!4) {suffix} {{\n{body}\n}}"


def padded_constant(literal, element, value, encoding=""):
    old, new = (f"tensor<{n}x{element}{encoding}>" for n in (2, 3))
    body = f"%k = arith.constant {literal} : {old}\n%e = arith.constant 0 : {element}\n"
    return main(body + pad("%k", f"{old} to {new}", f"tensor.yield {value} : {element}"), new)


SQUARE = "ins(%m : !2x2) outs(%m : !2x2)"
TWO_OUTPUTS = "ins(%m : !2x2) outs(%m, %m : !2x2, !2x2)"
LEFT_ALONE = {
    "arithmetic in linalg": main("%r = linalg.add ins(%w, %u : !4, !4) outs(%w : !4) -> !4"),
    "arithmetic on tensors": main("%r = arith.addi %w, %u : !4"),
    "an op without a rule": main("%r = tensor.insert %v into %w[%c0] : !4"),
    "padding by position": padded_constant("dense<[1, 2]>", "index", "%i"),
    "an effect in a pad": main(pad(body="vector.print %v : i32\ntensor.yield %v : i32"), "!5"),
    "an unsigned loop": main(loop("unsigned %i = %c0 to %c-1 step %c1")),
    "a loop on i32": main(loop("%i = %v to %v step %v", suffix=": i32")),
    "a scalar op with two results": main(
        "%lo, %hi = arith.mului_extended %v, %v : i32\n" + pad(body="tensor.yield %hi : i32"), "!5"
    ),
    "two results": main(
        generic(
            ["i, j", "j, i", "i, j"], TWO_OUTPUTS, "!2x2, !2x2", "%a0, %a0 : i32, i32", "%r, %s"
        ),
        "!2x2",
    ),
    "the output is yielded": main(generic(["i, j", "j, i"], SQUARE, "!2x2", "%a1 : i32"), "!2x2"),
    "a reduction": main(
        "%o = tensor.empty() : !2\n"
        + generic(
            ["i, j", "i"], "ins(%m : !2x2) outs(%o : !2)", "!2", "%a0 : i32", "%r", "reduction"
        ),
        "!2",
    ),
    "a diagonal": main(
        "%o = tensor.empty() : !2x1\n"
        + generic(["i, i", "i, j"], "ins(%m : !2x2) outs(%o : !2x1)", "!2x1", "%a0 : i32"),
        "!2x1",
    ),
    "a broadcast that repeats": main(
        "%o = tensor.empty() : !4x2\n"
        "%r = linalg.broadcast ins(%w : !4) outs(%o : !4x2) dimensions = [1]",
        "!4x2",
    ),
    "an encoding": padded_constant("dense<[1, 2]>", "i32", "%e", ', "tiled"'),
    "a sparse constant": main(
        "%k = arith.constant sparse<[[1]], [5]> : !4\n"
        "%r = tensor.concat dim(0) %k, %w : (!4, !4) -> !8",
        "!8",
    ),
    "an unknown region": main(f"my.region {{\n{pad()}\nmy.use %r\n}}", returned="%w"),
}


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_these_are_left_alone(name):
    text = LEFT_ALONE[name]
    assert codes(text) == [] and run_text(text, FLAG).text == run_text(text).text


def test_only_the_selected_lines_are_folded():
    assert codes(main(pad(), "!5")) == ["folded"]
    assert codes(main(pad(), "!5"), FLAG, "--lines=1") == []


def packed(tile, outer):
    return main(
        f"""%o = tensor.empty(%c{outer}) : !?x{tile}
        %r = linalg.pack %d inner_dims_pos = [0] inner_tiles = [{tile}] into %o
            : !? -> !?x{tile}""",
        f"!?x{tile}",
    )


def expanded(rows, columns):
    return main(
        f"""%k = tensor.cast %ones : !4 to !?
        %r = tensor.expand_shape %k [[0, 1]] output_shape [%c{rows}, %c{columns}] : !? into !?x?""",
        "!?x?",
    )


def padded_slice(offset, size, step=1):
    sliced = f"%s = tensor.extract_slice %d[%c{offset}] [%c{size}] [%c{step}] : !? to !?\n"
    return main(sliced + pad("%s", "!? to !?"), "!?")


UNDEFINED = {
    "a wrong cast": main("%k = tensor.cast %d : !? to !3\n" + pad("%k", "!3 to !4")),
    "a division by zero": main(
        "%z = arith.subi %v, %v : i32\n%q = arith.divui %v, %z : i32\n"
        + pad(body="tensor.yield %q : i32"),
        "!5",
    ),
    "a copy of another size": main(
        """%s = tensor.extract_slice %w[0] [%c1] [1] : !4 to !?
        %r = linalg.copy ins(%s : !?) outs(%d : !?) -> !?""",
        "!?",
    ),
    "a negative pad of a splat": main(
        "%k = arith.constant dense<7> : !4\n" + pad("%k", "!4 to !?", high="%c-1"), "!?"
    ),
    "a negative offset": padded_slice(-2, 1),
    "a slice past the end": padded_slice(3, 2),
    "an insertion of another shape": main(
        """%s = tensor.extract_slice %m[0, 0] [%c1, %c2] [1, 1] : !2x2 to !?x?
        %r = tensor.insert_slice %s into %m[0, 0] [%c2, %c1] [1, 1] : !?x? into !2x2""",
        "!2x2",
    ),
    "a partial tile without a padding value": packed(3, 2),
    "a pack into another shape": packed(2, 3),
    "a negative step": main(loop("%i = %c2 to %c0 step %c-1")),
    "negative sizes": expanded(-2, -2),
    "a reshape to more elements": expanded(2, 3),
}


@pytest.mark.parametrize("name", UNDEFINED)
def test_an_undefined_op_is_declined(name):
    assert codes(UNDEFINED[name]) == ["undefined"]


@pytest.mark.parametrize(
    "body",
    [
        "%r = linalg.transpose ins(%m : !2x2) outs(%m : !2x2) permutation = [1, 0]",
        """%k = tensor.concat dim(0) %m, %m : (!2x2, !2x2) -> !4x2
        %r = tensor.extract_slice %k[0, 0] [1, 2] [1, 1] : !4x2 to !1x2""",
        pad().replace("%r", "%k") + "\n%r = tensor.extract_slice %k[0] [1] [1] : !5 to !1",
    ],
)
def test_max_bytes_bounds_the_result_and_each_tensor_on_the_way(body):
    text = main(body, re.findall(r"![\dx]+", body)[-1])
    assert codes(text) == ["folded"]
    assert set(codes(text, f"{FLAG}=max-bytes=15")) == {"too-large"}


def test_a_tensor_that_only_starts_with_the_padding_value_is_no_splat():
    text = main("%k = arith.constant dense<[7, 1, 7, 7]> : !4\n" + pad("%k"), "!5")
    assert "dense<[7, 1, 7, 7, 7]>" in run_text(text, FLAG).text


def test_a_blob_holds_every_element_of_a_splat():
    text = main("%k = arith.constant dense_resource<k> : !1\n" + pad("%k", "!1 to !2"), "!2")
    text += '{-# dialect_resources: { builtin: { k: "0x0400000007000000" } } #-}'
    assert '"0x040000000700000007000000"' in run_text(text, FLAG).text


def test_a_tensor_from_outside_a_loop_is_not_written_in_place():
    body = """%s = tensor.extract_slice %t[3] [1] [1] : !4 to !1
      %next = tensor.insert_slice %s into %outer[%i] [1] [1] : !1 into !4
      scf.yield %next : !4"""
    outer = "%outer = tensor.insert_slice %u into %w[0] [4] [1] : !4 into !4\n"
    text = main(outer + loop("%i = %c0 to %c2 step %c1", body))
    assert "dense<[5, 8, 7, 8]>" in run_text(text, FLAG).text


def nest(name, header="scf.for %i = %c0 to %c2 step %c1", **changes):
    """A loop that copies elements of `source` into `start`, each to the place that `to` gives."""
    given = {"source": "%w", "start": "%u", "to": "i + n", "n": "%shift", "type": "!4"} | changes
    source, start, to, n, type_ = given.values()
    return f"""%{name} = {header} iter_args(%t = {start}) -> ({type_}) {{
      %s = tensor.extract_slice {source}[%i] [1] [1] : !4 to !1
      %k = affine.apply affine_map<(i, n) -> ({to})>(%i, {n})
      %next = tensor.insert_slice %s into %t[%k] [1] [1] : !1 into {type_}
      {header.partition(".")[0]}.yield %next : {type_}
    }}\n"""


SHIFTS = """%shift = arith.constant 1 : index
%other = arith.constant 2 : index
%short = tensor.extract_slice %u[0] [%c3] [1] : !4 to !?
"""
DIFFERENT_NESTS = {
    "an index from outside": ({}, {"n": "%other"}),
    "the body": ({}, {"to": "i + n + 1"}),
    "an attribute": ({"header": "affine.for %i = 0 to 2"}, {"header": "affine.for %i = 0 to 3"}),
    "which operand is which": (
        {"header": "scf.for %i = %c0 to %c2 step %c2"},
        {"header": "scf.for %i = %c0 to %c0 step %c2"},
    ),
    "a splat": ({}, {"source": "%ones"}),
    "a shape": ({"start": "%d", "type": "!?"}, {"start": "%short", "type": "!?"}),
}


@pytest.mark.parametrize("name", DIFFERENT_NESTS)
def test_a_nest_that_differs_in_one_thing_is_not_taken_for_an_earlier_one(name):
    usual, other = DIFFERENT_NESTS[name]
    body = SHIFTS + nest("a", **usual) + nest("b", **usual) + nest("c", **other)
    text = main(body, ", ".join([usual.get("type", "!4")] * 3), "%a, %b, %c")
    assert ".for" not in assert_equivalent(text, FLAG)


TWO_TENSORS = """%r, %r_other = scf.for %i = %c0 to %c1 step %c1
    iter_args(%x = %w, %y = %u) -> (!4, !4) {
  scf.yield %y, %x : !4, !4
}\n"""
TWO_ELEMENT_TYPES = loop(
    "%i = %c0 to %c1 step %c1",
    """%n = tensor.dim %bytes, %c0 : tensor<2xi8>
    %s = tensor.extract_slice %u[%n] [1] [1] : !4 to !1
    %next = tensor.insert_slice %s into %t[0] [1] [1] : !1 into !4
    scf.yield %next : !4""",
)


@pytest.mark.parametrize("body", [TWO_TENSORS, TWO_ELEMENT_TYPES])
def test_a_repeated_nest_that_is_no_single_gather_is_run_again(body):
    bytes_ = "%bytes = arith.constant dense<[1, 2]> : tensor<2xi8>\n"
    text = main(bytes_ + body + "\n" + body.replace("%r", "%q"), "!4, !4", "%r, %q")
    assert ".for" not in assert_equivalent(text, FLAG)


def test_a_large_nest_is_not_numbered(monkeypatch):
    monkeypatch.setattr(repeated_nests, "_MOST_ELEMENTS", 3)
    monkeypatch.delattr(repeated_nests, "_Numbering")
    assert codes(main(SHIFTS + nest("a") + nest("b"), "!4, !4", "%a, %b")) == ["folded"] * 2


def test_a_repeated_nest_does_not_expand_a_splat():
    idle = loop("%i = %c0 to %c1 step %c1").replace("%w", "%big").replace("!4", "!99999")
    body = f"%big = arith.constant dense<1> : !99999\n{idle}\n{idle.replace('%r', '%q')}"
    assert codes(main(body, "!99999, !99999", "%r, %q")) == ["folded"] * 2

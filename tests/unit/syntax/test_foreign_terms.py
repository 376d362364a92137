"""Other projects' attributes: as a memref's layout, and with aliases inside them."""

import pytest

import padopt

BUFFER = "memref<4x4xf32, #my.layout<4>, #my.space<fast>>"


def reprint(text):
    printed = padopt.to_text(padopt.parse(text))
    assert padopt.to_text(padopt.parse(printed)) == printed
    return printed


def function(body, arguments=f"%m: {BUFFER}, %i: index"):
    return f"func.func @f({arguments}) {{\n  {body}\n  return\n}}\n"


def test_a_memref_has_another_projects_layout_and_memory_space():
    module = padopt.parse(function(f"%x = memref.load %m[%i, %i] : {BUFFER}"))
    (load,) = (op for op in module.walk() if op.name == "memref.load")
    type_ = load.operands[0].type
    assert (str(type_.layout), str(type_.space)) == ("#my.layout<4>", "#my.space<fast>")


@pytest.mark.parametrize(
    "op",
    [
        f"memref.alloc() : {BUFFER}",
        f"memref.subview %arg0[0, 0] [2, 2] [1, 1] : {BUFFER} to {BUFFER.replace('4x4', '2x2')}",
        f"memref.cast %arg0 : {BUFFER} to {BUFFER.replace('<4>', '<8>')}",
        f"memref.collapse_shape %arg0 [[0, 1]] : {BUFFER} into {BUFFER.replace('4x4', '16')}",
    ],
)
def test_ops_on_such_a_memref_pass_through(op):
    assert op in reprint(function(f"%r = {op}", f"%arg0: {BUFFER}"))


@pytest.mark.parametrize(
    "type_", ["memref<4xf32, 1, 2>", "memref<*xf32, #a.b, #a.c>", "memref<4xf32, #a.b, #a.c, #a.d>"]
)
def test_two_memory_spaces_are_refused(type_):
    with pytest.raises(padopt.InputError, match="at most a layout and then a memory space"):
        padopt.parse(f"func.func private @f({type_})")


ALIASES = """
#fast = #my.space<fast>
#rows = affine_map<(d0) -> (d0)>
!tile = !my.tile<32x32, f32>
#layout = #my.layout<#rows, memref<4x!tile, #fast>, "#fast">
"""


def test_aliases_inside_another_dialects_attribute_are_kept_and_defined():
    printed = reprint(ALIASES + "func.func private @f(!my.box<#layout>)")
    assert printed.splitlines()[:6] == [
        "!tile = !my.tile<32x32, f32>",
        "#fast = #my.space<fast>",
        "#map = affine_map<(d0) -> (d0)>",
        '#layout = #my.layout<#map, memref<4x!tile, #fast>, "#fast">',
        "module {",
        "  func.func private @f(!my.box<#layout>)",
    ]


def test_a_type_with_an_alias_inside_equals_the_one_written_in_full():
    body = "func.func @f(%a: !my.box<#fast>) -> !my.box<#my.space<fast>> {\n"
    assert "-> !my.box<#fast>" in reprint(ALIASES + body + "return %a : !my.box<#fast>\n}")


def test_an_unregistered_op_in_generic_form_is_not_upgraded():
    assert '"maxf"(' in reprint(function('%r = "maxf"(%a, %a) : (f32, f32) -> f32', "%a: f32"))

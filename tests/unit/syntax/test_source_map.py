import re
import subprocess
import sys
from pathlib import Path

import pytest

import padopt
from padopt.diagnostics import Source
from padopt.syntax.parsing.source_mapper import parse_with_source_map

LIT = Path(__file__).parents[2] / "lit"
VALID = [p for p in sorted(LIT.glob("dialects/*.mlir")) if not re.search("errors|invalid", p.name)]


def mapped(text):
    return parse_with_source_map(Source("a.mlir", text))


def assert_one_name(marked):
    """«...» is a definition, and each ‹...› one of its uses. It has no others."""
    text = re.sub("[«»‹›]", "", marked)
    start = len(re.sub("[‹›]", "", marked[: marked.index("«")]))
    name = mapped(text)[1].occurrence_at(start).name
    marks = [(name.definition, "«»"), *((use, "‹›") for use in name.uses)]
    for location, (left, right) in sorted(marks, key=lambda mark: -mark[0].offset):
        text = f"{text[: location.offset]}{left}{location.text}{right}{text[location.end :]}"
    assert text == marked


NAMES = {
    "a result, in one of two scopes": """
        func.func @f(%a: f32) { «%x» = arith.negf %a : f32
          %y = arith.addf ‹%x›, ‹%x› : f32 return }
        func.func @g(%a: f32) { %x = arith.negf %a : f32
          %y = arith.addf %x, %x : f32 return }""",
    "a group of results": """
        «%g»:2, %h = "a.b"() : () -> (i1, i1, i1)
        "a.c"(‹%g›#1, %h, ‹%g›) : (i1, i1, i1) -> ()""",
    "a use before the definition": '"a.c"(‹%x›) : (i1) -> ()\n«%x» = "a.b"() : () -> i1',
    "an iter_arg": """
        func.func @f(%n: index) {
          scf.for %i = %n to %n step %n iter_args(«%s» = %n) -> index { scf.yield ‹%s› : index }
          return }""",
    "a subscript that repeats": """
        func.func @f(%m: memref<?xf32>, «%i»: index) {
          affine.load %m[‹%i› + ‹%i›] : memref<?xf32> return }""",
    "an unknown op's argument": """
        util.func @f(«%in»: i1) {
          %out = flow.clone ‹%in› : i1 // %in
          my.loop (‹%in›: i1) { my.use ‹%in› }
        }""",
    "an upgraded op's result": """
        func @f(%a: f32) -> f32 { «%x» = addf %a, %a : f32
          return ‹%x› : f32 }""",
    "a block": """
        func.func @f() { cf.br ‹^next›
        «^next»: my.jump ‹^next›
        }""",
    "a symbol": """
        func.func private «@f»()
        func.func @g() { call ‹@f›() : () -> ()
          "func.call"() <{callee = ‹@f›}> {note = "@f"} : () -> ()
          return }
        module { func.func private @f() }""",
    "a symbol in generic form": """
        "func.func"() <{sym_name = «"f"», function_type = () -> ()}> ({
          func.call ‹@f›() : () -> ()
          func.return }) : () -> ()""",
    "an unknown op's symbol": """
        util.func @g() {
          util.call ‹@f›() : () -> ()
        }
        util.func «@f»() {
          util.return
        }""",
    "a nested symbol": """
        gpu.module @kernels {
          gpu.func «@f»() {
            gpu.return
          }
        }
        func.func @f() {
          gpu.launch_func @kernels::‹@f› blocks in ()
          return }""",
    "an alias": """
        «#m» = affine_map<(i) -> (i)>
        #same = affine_map<(i) -> (i)>
        #layout = #my.layout<‹#m›, #same>
        my.op ‹#m› {text = "#m"} : memref<4xf32, ‹#m›>""",
    "a location's alias": '"a.b"() : () -> () loc(‹#l›)\n«#l» = loc("x")',
}


@pytest.mark.parametrize("case", NAMES)
def test_a_definition_and_its_uses(case):
    assert_one_name(NAMES[case])


TEXT = """func.func @f(%n: index) {
  scf.for %i = %n to %n step %n {
    %a = arith.addi %i, %n : index loc("x")
  }
  return
}"""


def test_the_ranges_of_ops_and_operands():
    module, source_map = mapped(TEXT)
    add = source_map.op_at(TEXT.index("addi"))
    assert source_map.range_of(add).text == '%a = arith.addi %i, %n : index loc("x")'
    assert add.location.text == "arith.addi"
    assert (add.location.end_point.line, add.location.end_point.column) == (3, 20)
    assert source_map.operand_location(add, 1).offset == TEXT.index("%n : index")
    assert source_map.op_at(TEXT.index("}")).name == "scf.for"
    assert source_map.op_at(TEXT.index("\n  return")).name == "func.func"
    assert source_map.range_of(add.next) is source_map.range_of(module) is None
    assert source_map.occurrence_at(TEXT.index("step")) is None


def test_a_name_stands_for_the_value_that_an_upgrade_made():
    text = "func @f() {\n  %t = linalg.init_tensor [4] : tensor<4xf32>\n  return\n}"
    module, source_map = mapped(text)
    (empty,) = (op for op in module.walk() if op.name == "tensor.empty")
    assert source_map.occurrence_at(text.index("%t")).target is empty.results[0]
    assert source_map.op_at(text.index("%t")) is empty


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.stem)
def test_every_operand_is_found_under_its_own_name(path):
    module, source_map = mapped(path.read_text().split("// -----")[0])
    located = [
        (location, operand)
        for op in module.walk()
        for position, operand in enumerate(op.operands)
        if (location := source_map.operand_location(op, position))
    ]
    assert located
    for location, operand in located:
        assert source_map.occurrence_at(location.offset).target is operand
        assert source_map.name_of(operand).definition.text == location.text.partition("#")[0]


def test_a_plain_parse_makes_no_map():
    check = (
        "import sys, padopt; padopt.parse(''); print(any('source_map' in m for m in sys.modules))"
    )
    root = Path(padopt.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", check], cwd=root, text=True) == "False\n"

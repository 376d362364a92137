import re

import pytest

import padopt
from padopt.ir import op_class
from padopt.rewrite.rewriter import Rewriter, name_after
from tests.support import ROOT

SOURCE = """\
// A heading.

#twice = affine_map<(i) -> (i * 2)>  // an alias

func.func @f(%n: index,  // the size
             %x: f32) -> f32 {  // the body
  %one   = arith.constant 1.0 : f32

  // About the sum.
  %sum = arith.addf %x, // inside
      %one : f32  // after
  %r:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %sum) -> (f32, f32) {
    %t = arith.negf %x : f32
    scf.yield %t, %a : f32, f32
    // At the end.
  }
  %t = arith.mulf %r#0, %r#1 : f32
  cf.br ^exit(%t : f32)
^exit(%out: f32):  // a label
  return %out : f32
}
// The last line.
"""


def kept(module):
    text = padopt.to_text(module, keep_names=True)
    assert padopt.to_text(padopt.parse(text, keep_names=True), keep_names=True) == text
    assert padopt.to_text(padopt.parse(text)) == padopt.to_text(module)
    return text


def parse(text=SOURCE):
    module = padopt.parse(text, keep_names=True)
    values = {r.name: r for op in reversed(list(module.walk())) for r in op.results}
    return module, values


def test_an_untouched_file_comes_back_as_it_was():
    assert kept(parse()[0]) == SOURCE


def test_indentation_is_mended():
    flat = "func.func @f() {\n// why\n\t\t\treturn\n    }"
    assert kept(parse(flat)[0]) == "func.func @f() {\n  // why\n  return\n}\n"


def test_an_op_with_another_operand_keeps_its_spelling():
    module, values = parse()
    values["sum"].op.set_operand(0, values["one"])
    assert kept(module) == SOURCE.replace("addf %x,", "addf %one,")


def test_a_changed_op_is_printed_anew_with_its_comments():
    module, values = parse()
    values["sum"].op.update(fastmath="fast")
    wanted = "%sum = arith.addf %x, %one fastmath<fast> : f32  // after\n"
    assert "  // About the sum.\n  // inside\n  " + wanted in kept(module)


def test_the_comments_of_an_erased_op_stay():
    module, values = parse()
    Rewriter().replace(values["sum"].op, [values["one"]])
    assert "f32\n\n  // About the sum.\n  // inside\n  // after\n  %r:2 = " in kept(module)


def test_comments_go_before_the_ops_that_replace_theirs():
    module, values = parse()
    old, rewriter = values["sum"].op, Rewriter()
    half = rewriter.before(old).create("arith.negf", operand=old.operands[0]).result
    whole = rewriter.before(old).create("arith.subf", lhs=values["one"], rhs=half)
    name_after(half, old.result, "negated")
    rewriter.replace(old, whole.results)
    wanted = (
        "// after\n  %sum_negated = arith.negf %x : f32\n  %sum = arith.subf %one, %sum_negated"
    )
    assert wanted in kept(module)


def test_a_new_op_uses_the_files_aliases_and_takes_no_name():
    module, values = parse()
    twice = padopt.parse("#m = affine_map<(i) -> (i * 2)>\n%n = my.n\naffine.apply #m(%n)")
    size = values["r#0"].op.operands[0]
    made = op_class("affine.apply").create(map=twice.regions[0].block.last.map, inputs=[size])
    Rewriter().before(values["r#0"].op).insert(made).result.name = "t"
    assert "%t_1 = affine.apply #twice(%n)" in kept(module)


def test_a_move_renames_only_what_would_clash():
    module, values = parse()
    Rewriter().move(values["t"].op, before=values["r#0"].op)
    text = kept(module)
    assert "  %t = arith.negf %x : f32\n  %r:2" in text
    assert "%t_1 = arith.mulf" in text


def rewritten(text, pipeline):
    module = padopt.parse(text, keep_names=True)
    padopt.run(module, pipeline)
    return kept(module)


@pytest.mark.parametrize(
    ("names", "position", "wanted"),
    [("%8:2", 1, "%v8_1_padded"), ("%r:2", 1, "%r_1_padded"), ("%7, %8", 1, "%v8_padded")],
)
def test_a_value_of_the_source_that_is_renamed_reads_back(names, position, wanted):
    uses = names.replace(":2", f"#0, {names[:2]}#1")
    module, _ = parse(f'{names} = "a.b"() : () -> (i1, i1)\n"a.c"({uses}) : (i1, i1) -> ()')
    result = module.regions[0].block.first.results[position]
    name_after(result, result, "padded")
    assert wanted in kept(module)


PADDED = """\
func.func @f(%x: tensor<3xf32>, %zero: f32, %c: i1, %start: tensor<f32>) -> tensor<f32> {
  %box = tensor.pad %x low[0] high[2] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<3xf32> to tensor<5xf32>
  %value = scf.if %c -> tensor<5xf32> {
    scf.yield %box : tensor<5xf32>
  }
  else {
    scf.yield %box : tensor<5xf32>
  }
  %sum = linalg.reduce ins(%value : tensor<5xf32>) outs(%start : tensor<f32>) dimensions = [0]
    (%in: f32, %out: f32) {
      %square = arith.mulf %in, %in : f32
      %added = arith.addf %square, %out : f32
      linalg.yield %added : f32
    }
  return %sum : tensor<f32>
}
"""


@pytest.mark.parametrize("pipeline", ["decompose-pad", "pad{4}", "tile{2}", "canonicalize"])
def test_comments_stay_in_order_through_a_pass(pipeline):
    lines = PADDED.splitlines()
    source = "".join(f"// {2 * n}\n{line} // {2 * n + 1}\n" for n, line in enumerate(lines))
    text = rewritten(source, pipeline)
    assert text != kept(parse(source)[0])
    assert re.findall(r"// (\d+)", text) == [str(n) for n in range(2 * len(lines))]


def test_a_comment_does_not_go_into_the_region_of_a_new_op():
    assert "\n  // why\n" in rewritten(PADDED.replace("  %sum =", "  // why\n  %sum ="), "pad{4}")


def test_the_heading_and_the_aliases_stay_ahead_of_ops_that_move():
    source = """\
// heading
%x = "a.b"() : () -> index
#ones = dense<1> : tensor<2xi32>
"a.c"(%x) : (index) -> ()
%c = arith.constant #ones
"a.c"(%c) : (tensor<2xi32>) -> ()
"""
    wanted = "// heading\n#ones = dense<1> : tensor<2xi32>\n%c = arith.constant #ones\n%x = "
    assert rewritten(source, "canonicalize").startswith(wanted)


def test_regions_keep_their_lines():
    source = """\
func.func @f(%m: vector<4xi1>, %v: vector<4xf32>, %i: index, %t: tensor<1xindex>) {
  %a = vector.mask %m { vector.yield %v : vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  %b = vector.mask %m { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  %c = vector.mask %m {
    vector.reduction <add>, %v : vector<4xf32> into f32
  } : vector<4xi1> -> f32
  scf.for %k = %i to %i step %i {}
  %d = tensor.generate { ^bb0(%j: index): tensor.yield %j : index } : tensor<2xindex>
  return
}
"""
    assert kept(parse(source)[0]) == source


def test_new_index_math_is_named_for_its_purpose():
    source = (ROOT / "docs/examples/plain-matmul.mlir").read_text()
    text = rewritten(source, "tile{2,3,4},pad,hoist-padding")
    names = set(re.findall(r"%(\w+) =", text))
    assert {"A_dim0", "i2_trips", "i2_trip", "C_tile_padded_high"} <= names
    assert not [name for name in names if re.match("apply|dim|for|if", name)]


def test_an_inner_name_does_not_capture_a_value_that_is_defined_further_down():
    text = """
    func.func @f(%c: i1, %z: f32) {
      cf.br ^first
    ^second:
      scf.if %c {
        %v = arith.addf %z, %z : f32
        %x = arith.mulf %z, %z : f32
        "my.use"(%x, %v) : (f32, f32) -> ()
      }
      return
    ^first:
      %v = arith.mulf %z, %z : f32
      "my.use"(%v) : (f32) -> ()
      cf.br ^second
    }"""
    module = padopt.parse(text, keep_names=True)
    padopt.run(module, "cse")
    kept = padopt.to_text(module, keep_names=True)
    assert kept.count("arith.mulf") == 1
    assert padopt.to_text(padopt.parse(kept)) == padopt.to_text(module)


def test_an_implicit_in_parallel_stays_implicit():
    text = "scf.forall (%i) in (4) {\n  my.use %i\n}\n"
    assert padopt.to_text(padopt.parse(text, keep_names=True), keep_names=True) == text

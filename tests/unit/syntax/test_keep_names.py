import padopt
from padopt.ir import op_class
from padopt.rewrite.rewriter import Rewriter, name_after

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
    wanted = "  // About the sum.\n  // inside\n  %sum = arith.addf %x, %one fastmath<fast> : f32  // after\n"
    assert wanted in kept(module)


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

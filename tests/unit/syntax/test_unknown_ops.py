from textwrap import dedent

import pytest

import padopt
from padopt.ir import F32, UNKNOWN


def reprint(text):
    printed = padopt.to_text(padopt.parse(text))
    assert padopt.to_text(padopt.parse(printed)) == printed
    assert padopt.to_text(padopt.parse(text.replace("\n", " "))) == printed
    return printed


def body(text):
    lines = reprint(text).splitlines()
    return dedent("\n".join(lines[lines.index("module {") + 1 : -2])) + "\n"


def find(module, name):
    return next(op for op in module.walk() if op.name == name)


def test_values_are_renamed_and_the_rest_stays():
    assert body("""
        util.func public @f(%x: f32 {my.unit}, %y: !my.t<"}">) -> f32 attributes {a = 1} {
          %a, %b = my.split %x
              into [2] : f32
          my.barrier
          %c:2 = my.pair(%b, %a) {flag} : f32
          util.return %c#1 : f32
        }
    """) == dedent("""\
        util.func public @f(%arg0: f32 {my.unit}, %arg1: !my.t<"}">) -> f32 attributes {a = 1} {
          %0:2 = my.split %arg0 into [2] : f32
          my.barrier
          %1:2 = my.pair(%0#1, %0#0) {flag} : f32
          util.return %1#1 : f32
        }
    """)


def test_a_known_use_teaches_the_type():
    module = padopt.parse("%a = my.make\n%b = my.make\n%c = arith.negf %a : f32")
    assert [op.result.type for op in module.regions[0].block.ops] == [F32, UNKNOWN, F32]


def test_two_known_uses_must_agree():
    with pytest.raises(padopt.InputError, match="used as f64 here, but has type f32"):
        padopt.parse("%a = my.make\narith.negf %a : f32\narith.negf %a : f64")


def test_new_names_in_a_header_are_arguments_of_the_next_region():
    module = padopt.parse("""
        %n = my.make
        my.herd tile (%x) in (%size = %n) { my.use %x, %size } else (%y) { my.use %y }
    """)
    herd = find(module, "my.herd")
    assert [value.name for value in herd.operands] == ["n"]
    assert [[a.name for a in r.block.arguments] for r in herd.regions] == [["x", "size"], ["y"]]


def test_a_name_that_may_be_a_use_or_a_definition_is_both():
    text = """
        func.func @f(%t: i32) {
          my.launch(%t) = (%t: f32) {
            %n = arith.negf %t : f32
            my.end
          }
          return
        }
    """
    assert "my.launch(%arg0) = (%arg0: f32) {\n      %0 = arith.negf %arg0 : f32" in reprint(text)
    launch = find(padopt.parse(text), "my.launch")
    assert launch.captured_values() == []


def test_a_declaration_defines_nothing():
    assert body("util.func private @f(%x: f32)") == "util.func private @f(%x: f32)\n"


def test_an_undeclared_value_is_an_error():
    with pytest.raises(padopt.InputError, match="undeclared SSA value %x"):
        padopt.parse("my.use %x : f32")


def test_successors_are_renamed():
    printed = reprint("""
        func.func @f(%c: i1) {
          my.branch %c, ^exit, ^loop(%c : i1)
        ^loop(%d: i1):
          my.jump ^exit
        ^exit:
          return
        }
    """)
    assert "my.branch %arg0, ^bb2, ^bb1(%arg0 : i1)" in printed
    assert "^bb2:  // 2 preds: ^bb0, ^bb1" in printed


def test_the_aliases_that_unknown_ops_use_keep_their_names():
    assert reprint("""
        #unused = #my.attr<0>
        #inner = #my.attr<1>
        #map = #my.layout<#inner>
        #shift = affine_map<(i) -> (i + 1)>
        !ct = !my.ciphertext<7>
        %0 = my.op layout(#map) {by = #shift} : tensor<2x!ct>
    """) == dedent("""\
        !ct = !my.ciphertext<7>
        #inner = #my.attr<1>
        #map1 = affine_map<(d0) -> (d0 + 1)>
        #map = #my.layout<#inner>
        module {
          %0 = my.op layout(#map) {by = #map1} : tensor<2x!ct>
        }

    """)


def test_a_terminator_of_ours_may_end_an_unknown_region():
    assert "scf.yield %0 : f32" in reprint("my.loop { %a = my.make scf.yield %a : f32 }")


def test_a_dialect_that_is_named_after_ours_is_no_slip():
    assert "tensorx.pad" in reprint("tensorx.pad 1")


def test_there_is_no_generic_form():
    with pytest.raises(padopt.InputError, match="'my.op' is not an op that padopt knows"):
        padopt.to_text(padopt.parse("my.op 1"), generic=True)


def test_a_name_that_may_be_an_argument_or_a_later_value_is_refused():
    with pytest.raises(padopt.InputError, match="cannot tell whether %late"):
        padopt.parse("my.holder(%late) { my.end 0 }\n%late = my.make")
    assert "my.use %arg0" in reprint("my.holder(%late) { my.use %late }\n%late = my.make")


def test_a_whole_number_may_be_a_float_only_beside_unknown_ops():
    constant = "%c = arith.constant -10 : f32\n"
    with pytest.warns(UserWarning, match="needs a decimal point"):
        assert "-1.000000e+01 : f32" in reprint(constant + "my.use %c")
    with pytest.raises(padopt.InputError, match="needs a decimal point"):
        padopt.parse(constant)


def test_one_header_may_name_the_arguments_of_two_regions():
    text = "%n = my.make\nmy.while(%i = %n, %j = %n) cond { my.use %i } do { my.use %j, %i }"
    assert "my.use %arg0\n  } do {\n    my.use %arg1, %arg0\n" in reprint(text)


@pytest.mark.parametrize("rest", ['"name"(%0) : (i1) -> i1', "%0 applies my.add across [0]"])
def test_what_looks_like_an_op_on_an_unknown_ops_line_is_a_part_of_it(rest):
    text = f"module {{\n  %0 = my.make\n  %1 = my.op {rest}\n}}\n\n"
    assert padopt.to_text(padopt.parse(text)) == text


def test_without_lines_to_tell_by_an_unnamed_result_is_refused():
    with pytest.raises(padopt.InputError, match="cannot tell whether 'name' is an op"):
        padopt.parse('%0 = my.make %1 = my.op "name"(%0) : (i1) -> i1')


def test_another_tools_file_keeps_the_old_spellings_that_no_pass_needs():
    text = """
        func.func @f() {{
          %t = linalg.init_tensor [4] : tensor<4xf32>
          %m = bufferization.to_memref %t : memref<4xf32>
          %n = bufferization.to_memref %t : memref<4xf32>
          {} %m {{my.flag}}
          return
        }}
    """
    kept, upgraded = reprint(text.format("my.use")), reprint(text.format("gpu.use"))
    assert kept.count("to_memref %0 : memref<4xf32>") == upgraded.count("to_buffer") == 2
    assert "tensor.empty" in kept


@pytest.mark.parametrize("tail", [": (i1) -> (i1)", 'loc(callsite("a" at "b"))'])
def test_only_a_last_location_is_left_out_of_an_ops_text(tail):
    kept = "" if tail.startswith("loc") else f" {tail}"
    assert f"my.op size(4){kept}\n" in reprint(f"my.op size(4) {tail}")

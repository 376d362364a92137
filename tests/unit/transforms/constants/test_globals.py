"""--fold-constants on IREE's globals, and on constants that several places share."""

import re

import numpy as np
import pytest

from padopt.transforms.constants import folding
from tests.support import iree
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import run_text

T, PADDED = "tensor<2x6xf32>", "tensor<2x8xf32>"
WEIGHT = np.arange(1, 13, dtype="f4").reshape(2, 6)
INLINE = f"dense<{WEIGHT.tolist()}> : {T}"
RESOURCE = f"dense_resource<blob> : {T}"
PARAMETER = f'#flow.parameter.named<"model"::"w"> : {T}'
HEX = WEIGHT.tobytes().hex().upper()
SECTION = f'{{-# dialect_resources: {{ builtin: {{ blob: "0x04000000{HEX}" }} }} #-}}'


def heads(load=f"util.global.load @w : {T}", value="0.5"):
    """Pads each of two heads from 3 to 4."""
    return f"""
      %v = arith.constant {value} : f32
      %w = {load}
      %e = tensor.expand_shape %w [[0], [1, 2]] output_shape [2, 2, 3] : {T} into tensor<2x2x3xf32>
      %p = tensor.pad %e low[0, 0, 0] high[0, 0, 1] {{
      ^bb0(%i: index, %j: index, %k: index):
        tensor.yield %v : f32
      }} : tensor<2x2x3xf32> to tensor<2x2x4xf32>
      %r = tensor.collapse_shape %p [[0], [1, 2]] : tensor<2x2x4xf32> into {PADDED}"""


def function(name="main", body=None):
    return f"""util.func public @{name}(%x: {PADDED}) -> {PADDED} {{{body or heads()}
      %y = arith.mulf %x, %r : {PADDED}
      util.return %y : {PADDED}
    }}\n"""


def module(value, *functions, words="private"):
    return f"util.global {words} @w = {value}\n{''.join(functions) or function()}{SECTION}"


def definitions(text):
    return re.findall(r"util\.global [a-z ]*@(\w+)", text)


def initializer(*lines):
    return "\n".join(["util.initializer {", *lines, "util.return", "}\n"])


@pytest.mark.parametrize("flags", [(), ("--keep-names",)])
@pytest.mark.parametrize("value", [INLINE, RESOURCE])
def test_a_chain_on_a_global_becomes_a_global(value, flags):
    text = assert_equivalent(module(value), "--fold-constants", *flags)
    assert definitions(text) == ["w_folded"] and "tensor." not in text
    assert value is INLINE or HEX not in text


def test_aliases_and_attributes_are_understood_under_keep_names():
    text = module(INLINE.replace(T, "!t")).replace("@w =", "@w {stream.affinity = #here} =")
    text = run_text(f"!t = {T}\n#here = 1\n{text}", "--fold-constants", "--keep-names").text
    assert "@w_folded {stream.affinity = 1 : i64} = dense<" in text and "tensor.pad" not in text


def test_the_generic_form_stays_generic():
    text = f"""
    "util.global"() <{{initial_value = {INLINE}, sym_name = "w", sym_visibility = "private",
                      type = {T}}}> : () -> ()
    {function(body=heads(f'"util.global.load"() <{{global = @w}}> : () -> {T}'))}"""
    text = assert_equivalent(text, "--fold-constants")
    assert text.count('"util.global"') == 1 and "<{global = @w_folded}>" in text


def test_a_global_stays_if_it_is_public_or_still_used():
    assert definitions(run_text(module(INLINE, words=""), "--fold-constants").text)[0] == "w"
    other = f"func.func @g() -> {T} {{\n%w = util.global.load @w : {T}\nreturn %w : {T}\n}}"
    text = assert_equivalent(module(RESOURCE, function(), other), "--fold-constants")
    assert definitions(text) == ["w", "w_folded"]


def test_a_name_that_is_taken_is_not_used_again():
    text = assert_equivalent(module(INLINE, function("w_folded")), "--fold-constants")
    assert definitions(text) == ["w_folded_1"]


@pytest.mark.parametrize(
    ("words", "other"),
    [
        ("private mutable", ""),
        ("private", f"util.func @g() {{\n%p = util.global.address @w : !util.ptr<{T}>\n}}\n"),
        ("private", f"util.func @g(%x: {T}) {{\nutil.global.store %x, @w : {T}\n}}\n"),
    ],
)
def test_a_global_that_may_change_is_not_folded(words, other):
    text = run_text(module(INLINE, other, function(), words=words), "--fold-constants").text
    assert definitions(text) == ["w"]


@pytest.mark.parametrize("value", [PARAMETER, f"dense_resource<__elided__> : {T}"])
def test_data_that_is_elsewhere_is_padded_once_in_an_initializer(value):
    text = assert_equivalent(module(value, function("f"), function("g")), "--fold-constants")
    once, _, calls = text.partition("util.func")
    assert once.count("util.initializer") == once.count("tensor.pad") == 1
    assert "tensor." not in calls and calls.count("util.global.load @w_folded") == 2


def test_the_new_initializer_follows_the_one_that_overwrites_the_initial_value():
    store = initializer(f"%c = arith.constant dense<2.0> : {T}", f"util.global.store %c, @w : {T}")
    text = assert_equivalent(module(INLINE, function(), store), "--fold-constants")
    assert re.findall(r"store %\w+, @(\w+)", text) == ["w", "w_folded"]


def test_no_initializer_is_added_if_another_makes_a_call():
    outcome = run_text(
        module(PARAMETER, function(), initializer("util.call @other() : () -> ()")),
        *("--fold-constants", "--remarks"),
    )
    assert definitions(outcome.text) == ["w"]
    assert "initializer-calls" in [message.code for message in outcome.messages]


def test_an_undefined_chain_does_not_move_to_an_initializer():
    body = f"""
      %n = arith.constant 5 : index
      %w = util.global.load @w : {T}
      %s = tensor.extract_slice %w[0, %n] [2, 4] [1, 1] : {T} to tensor<2x4xf32>
      %r = tensor.concat dim(1) %s, %s : (tensor<2x4xf32>, tensor<2x4xf32>) -> {PADDED}"""
    for offset, count in (("5", 0), ("2", 1)):
        text = module(PARAMETER, function(body=body.replace("5", offset)))
        assert run_text(text, "--fold-constants").text.count("util.initializer") == count


@pytest.mark.parametrize("load", [f"util.global.load @w : {T}", f"arith.constant {RESOURCE}"])
def test_equal_folds_are_computed_once_and_share_their_result(load, monkeypatch):
    computed, digits = [], folding._digits
    monkeypatch.setattr(folding, "_digits", lambda *a, **k: computed.append(a) or digits(*a, **k))
    bodies = {"f": heads(load), "g": heads(load), "h": heads(load, "0.25")}
    text = run_text(
        module(RESOURCE, *map(function, bodies, bodies.values())), "--fold-constants"
    ).text
    assert len(computed) == 2 == text.count("blob_folded: ") + text.count("blob_folded_1: ")
    assert "blob_folded_2" not in text and "tensor.pad" not in text


def test_two_globals_of_one_type_are_told_apart():
    other = f"util.global private @u = dense<{(-WEIGHT).tolist()}> : {T}\n"
    functions = function("f"), function("g", heads(f"util.global.load @u : {T}"))
    text = assert_equivalent(other + module(INLINE, *functions), "--fold-constants")
    assert definitions(text) == ["u_folded", "w_folded"]


def test_a_reshape_keeps_the_blob():
    text = f"""func.func @f() -> tensor<12xf32> {{
      %w = arith.constant {RESOURCE}
      %r = tensor.collapse_shape %w [[0, 1]] : {T} into tensor<12xf32>
      return %r : tensor<12xf32>
    }}{SECTION}"""
    assert "dense_resource<blob> : tensor<12xf32>" in assert_equivalent(text, "--fold-constants")


BIG = "tensor<200xf32>"
BIG_HEX = np.arange(200, dtype="f4").tobytes().hex().upper()
BIG_CONSTANT = f'arith.constant dense<"0x{BIG_HEX}"> : {BIG}'


def test_branches_share_a_large_constant():
    text = f"""func.func @f(%c: i1, %x: {BIG}) -> {BIG} {{
      %r = scf.if %c -> {BIG} {{
        %w = {BIG_CONSTANT}
        scf.yield %w : {BIG}
      }} else {{
        %w = {BIG_CONSTANT}
        %y = arith.addf %x, %w : {BIG}
        scf.yield %y : {BIG}
      }}
      return %r : {BIG}
    }}"""
    text = assert_equivalent(text, "--fold-constants")
    assert text.count(BIG_HEX) == 1 and "dense_resource" not in text


@pytest.mark.parametrize("flags", [(), ("--keep-names",)])
@pytest.mark.parametrize("section", ["", SECTION])
def test_functions_share_a_large_constant_as_a_blob(flags, section):
    missing = f"func.func @h() {{\n%m = arith.constant dense_resource<shared> : {BIG}\nreturn\n}}"
    text = "\n".join(
        f"func.func @{name}() -> {BIG} {{\n%w = {BIG_CONSTANT}\nreturn %w : {BIG}\n}}"
        for name in "fg"
    )
    text = assert_equivalent(f"{text}\n{missing}\n{section}", "--fold-constants", *flags)
    assert text.count(BIG_HEX) == 1 and text.count("dense_resource<shared_1>") == 2


@pytest.mark.parametrize("more", [(), ("--canonicalize",), ("--fold-constants",)])
def test_a_weight_and_its_broadcast_to_a_batch_of_one_are_stored_once(more):
    plain, batch = "tensor<10x20xf32>", "tensor<1x10x20xf32>"
    text = f"""func.func @f() -> ({plain}, {batch}, tensor<200xi32>) {{
      %w = arith.constant dense<"0x{BIG_HEX}"> : {plain}
      %other_type = arith.constant dense<"0x{BIG_HEX}"> : tensor<200xi32>
      %e = tensor.empty() : {batch}
      %b = linalg.broadcast ins(%w : {plain}) outs(%e : {batch}) dimensions = [0]
      return %w, %b, %other_type : {plain}, {batch}, tensor<200xi32>
    }}"""
    text = assert_equivalent(text, "--fold-constants", *more)
    assert "linalg.broadcast" not in text
    assert text.count(BIG_HEX) == 2 and text.count("dense_resource<") == 1


def test_elided_constants_are_not_taken_for_one():
    elided = f"arith.constant dense_resource<__elided__> : {BIG}"
    text = f"""func.func @f() -> ({BIG}, {BIG}) {{
      %a = {elided}
      %b = {elided}
      return %a, %b : {BIG}, {BIG}
    }}"""
    assert run_text(text, "--fold-constants").text.count("__elided__") == 2


@iree.needs_runtime
@pytest.mark.parametrize("value", [RESOURCE, PARAMETER])
def test_iree_runs_the_result(value, tmp_path):
    text = run_text(module(value), "--fold-constants").text
    assert "@w_folded" in text
    result = iree.run(text, [np.ones((2, 8), "f4")], tmp_path, parameters={"w": WEIGHT})
    wanted = np.pad(WEIGHT.reshape(2, 2, 3), [(0, 0), (0, 0), (0, 1)], constant_values=0.5)
    assert result.tolist() == wanted.reshape(2, 8).tolist()

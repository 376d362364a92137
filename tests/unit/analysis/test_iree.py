"""What is read from the text of IREE's globals and boundary ops."""

import pytest

import padopt
from padopt.analysis import iree

PROGRAM = """
util.global private @w {inlining_policy = #util.inline.never} = dense<1.0> : tensor<4xf32>
util.global private mutable @state = dense<1.0> : tensor<4xf32>
util.global // not mutable
  @"a b" = #flow.parameter.named<"model"::"mutable"> : tensor<4xf32>
"util.global"() <{sym_name = "g", type = tensor<4xf32>}> : () -> ()
"util.global"() <{is_mutable, sym_name = "m", type = tensor<4xf32>}> : () -> ()
util.initializer {
  %early = util.global.load @g : tensor<4xf32>
  util.return
}
util.func public @f(%view: !hal.buffer_view, %fence: !hal.fence) {
  %n = hal.buffer_view.dim<%view : !hal.buffer_view>[0] : index
  %a = hal.tensor.import wait(%fence) => %view : !hal.buffer_view -> tensor<?xf32>{%n}
  %b = hal.tensor.import %view "wait(" : !hal.buffer_view -> tensor<?xf32>{%n}
  %c = hal.tensor.import on(#hal.device.affinity<@gpu>) wait(%fence) => %view
    : !hal.buffer_view -> tensor<4xf32>
  %w = util.global.load immutable @w : tensor<4xf32>
  %state = util.global.load @state : tensor<4xf32>
  %quoted = util.global.load @"a b" : tensor<4xf32>
  %g = "util.global.load"() <{global = @g}> : () -> tensor<4xf32>
  %m = util.global.load @m : tensor<4xf32>
  %missing = util.global.load @missing : tensor<4xf32>
  util.return
}
"""


@pytest.fixture(params=[False, True])
def ops(request):
    return list(padopt.parse(PROGRAM, keep_names=request.param).walk())


def test_only_a_load_of_an_immutable_global_outside_initializers_is_a_constant(ops):
    assert [op.result.name for op in ops if iree.is_constant_load(op)] == ["w", "quoted", "g"]


def test_an_erased_global_is_forgotten(ops):
    load = next(filter(iree.is_constant_load, ops))
    iree.loaded_global(load).op.erase()
    assert not iree.is_constant_load(load)


def test_an_import_is_of_the_buffer_view_and_not_of_the_fence(ops):
    assert [view.index for op in ops if (view := iree.imported_from(op))] == [0, 0, 0]
    assert [op.result.name for op in ops if iree.is_boundary(op)] == ["n", "a", "b", "c"]

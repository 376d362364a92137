"""The script ops for lowering: their failures, and that they emit what mlir-opt does."""

import pytest

import padopt
from padopt.diagnostics import InputError
from tests.support import llvm

LOOP = """
func.func @f(%n: index, %table: memref<?xindex>) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %loaded = memref.load %table[%i] : memref<?xindex>
    %room = tensor.empty(SIZE) : tensor<?xf32>
    "my.use"(%room) : (tensor<?xf32>) -> ()
  }
  return
}"""
ANY = "!transform.any_op"


def scripted(payload, target, step, handle=ANY):
    return f"""{payload}
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {ANY} {{transform.readonly}}) {{
        %op = transform.structured.match ops{{["{target}"]}} in %root : ({ANY}) -> {handle}
        {step}
        transform.yield
      }}
    }}"""


def interpret(text):
    module = padopt.parse(text)
    padopt.run(module, "transform-interpreter")
    return padopt.to_text(module)


def independent(loops):
    return f"""%new = transform.tensor.make_loop_independent %op {{num_loops = {loops}}}
        : ({ANY}) -> {ANY}
        transform.annotate %new "returned" : {ANY}"""


DESTINATION = f"transform.structured.rewrite_in_destination_passing_style %op : ({ANY}) -> {ANY}"


@pytest.mark.parametrize(
    ("size", "returned"), [("%i", "tensor.extract_slice"), ("%n", "tensor.empty")]
)
def test_make_loop_independent_returns_what_stands_for_the_op(size, returned):
    after = interpret(scripted(LOOP.replace("SIZE", size), "tensor.empty", independent(1)))
    (line,) = [line for line in after.splitlines() if "{returned}" in line]
    assert returned in line


@pytest.mark.parametrize(
    ("target", "step", "code", "words"),
    [
        ("tensor.empty", independent(3), "too-few-loops", "could not find 1-th enclosing loop"),
        ("tensor.empty", independent(1), "no-bound", "no upper bound for %loaded"),
        ("memref.load", independent(1), "unsupported-op", "unsupported target op"),
        ("memref.load", DESTINATION, "unsupported-op", "has no form with a destination"),
    ],
)
def test_failures_give_their_reason(target, step, code, words):
    with pytest.raises(InputError) as caught:
        interpret(scripted(LOOP.replace("SIZE", "%loaded"), target, step))
    (error,) = caught.value.diagnostics
    assert error.code == code
    assert words in error.message


@llvm.needs_llvm
@pytest.mark.parametrize(
    ("name", "results"),
    [
        ("pack", "tensor.pad tensor.expand_shape linalg.transpose"),
        ("unpack", "tensor.empty linalg.transpose tensor.collapse_shape tensor.extract_slice"),
    ],
)
@pytest.mark.parametrize(
    ("plain", "tiled"), [("3x8x12", "3x3x4x4x2"), ("3x?x?", "?x3x?x4x2"), ("1x2x4", "1x1x1x4x2")]
)
def test_relayouts_are_lowered_as_mlir_opt_lowers_them(name, results, plain, tiled):
    source, dest = (f"tensor<{s}xf32>" for s in [plain, tiled][:: 1 if name == "pack" else -1])
    payload = f"""func.func @f(%s: {source}, %d: {dest}) -> {dest} {{
      %r = linalg.{name} %s outer_dims_perm = [2, 0, 1] inner_dims_pos = [2, 1]
        inner_tiles = [4, 2] into %d : {source} -> {dest}
      return %r : {dest}
    }}"""
    handle = f'!transform.op<"linalg.{name}">'
    types = ", ".join(f'!transform.op<"{result}">' for result in results.split())
    step = f"transform.structured.lower_{name} %op : ({handle}) -> ({types})"
    text = scripted(payload, f"linalg.{name}", step, handle)
    assert interpret(text) == llvm.mlir_opt(text, "--transform-interpreter")

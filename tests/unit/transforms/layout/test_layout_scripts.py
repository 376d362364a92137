"""The script ops and the sets of patterns for packing and for buffers."""

import random

import pytest

from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.programs import linalg_op, lowerable
from tests.support.scripts import PAYLOAD, diagnostics, match, run_script, run_text, with_script

FLAGS = "--transform-interpreter", "--erase-schedule"
LINALG = "%op = transform.structured.match interface{LinalgOp} in %root : (!op) -> !op\n"
MATMUL = match("%op", "linalg.matmul")


def scripted(body, payload=PAYLOAD, inputs=()):
    """The payload after a script, once it is shown to compute the same."""
    return assert_equivalent(with_script(body, payload), *FLAGS, inputs=inputs)


def failure(body, payload=PAYLOAD):
    [error] = diagnostics(run_script(body, payload=payload), "error")
    return error


def pack(sizes):
    return f"%packed = transform.structured.pack %op packed_sizes = {sizes} : (!op) -> !op\n"


def patterns(name):
    applying = f"transform.apply_patterns to %f {{ transform.apply_patterns.{name} }} : !op"
    return match("%f", "func.func") + applying


def test_any_op_is_packed_with_values_that_keep_its_result():
    packed = 0
    for seed in range(12):
        program, choose = (
            linalg_op(seed, "generic" if seed % 3 else None),
            random.Random(seed).choice,
        )
        body = LINALG + pack([choose([0, 0, 2, 3]) for _ in range(program.loops)])
        if errors := diagnostics(run_script(body, payload=program.text), "error"):
            assert errors[0].code in ("unsupported-map", "order-matters")
        else:
            packed += "linalg.pack" in scripted(body, program.text, program.inputs)
    assert packed >= 6


def reduction(combiner, element="f32"):
    return f"""
    func.func @main(%t: tensor<3x5x{element}>, %init: tensor<{element}>) -> tensor<{element}> {{
      %r = linalg.reduce ins(%t : tensor<3x5x{element}>) outs(%init : tensor<{element}>)
          dimensions = [0, 1] (%a: {element}, %b: {element}) {{
        %c = arith.{combiner} %a, %b : {element}
        linalg.yield %c : {element}
      }}
      return %r : tensor<{element}>
    }}"""


@llvm.needs_llvm
def test_a_maximum_is_not_packed_with_zero():
    text = reduction("maximumf")
    after = run_script(LINALG + pack([2, 2]), payload=text).text
    assert "0xFF800000" in after
    llvm.assert_same_results(text, after, [(3, 5), ()])


def test_the_terms_of_a_difference_keep_their_order():
    text = reduction("subi", "i32")
    assert "linalg.pack" in scripted(LINALG + pack([0, 2]), text)
    assert failure(LINALG + pack([2, 0]), text).code == "order-matters"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (MATMUL + pack([2, 2]), "wrong-count"),
        (MATMUL + pack([2, -2, 0]), "bad-size"),
        (LINALG + pack([2, 2]), "handle-size"),
        (match("%op", "func.func") + pack([2]), "wrong-op-kind"),
    ],
)
def test_pack_says_what_is_wrong(body, code):
    assert failure(body).code == code


def greedily(sizes, order, multiples=""):
    return (
        f"%packed = transform.structured.pack_greedily %op matmul_packed_sizes = {sizes}"
        f" {multiples and f'matmul_padded_sizes_next_multiple_of = {multiples}'}"
        f" matmul_inner_dims_order = {order} : (!op) -> !op\n"
    )


def transpose(found, permutations):
    return (
        f"%target = {found} : (!op) -> !op\n"
        f"%t:3 = transform.structured.pack_transpose %target with_compute_op(%packed)"
        f" {permutations} : (!op, !op) -> (!op, !op, !op)"
    )


def producer(position):
    return f"transform.get_producer_of_operand %packed[{position}]"


UNPACK = "transform.get_consumers_of_result %packed[0]"
AS_MLIR_OPT = [
    pack([2, 0, 4]),
    greedily([2, 3, 4], [2, 0, 1]),
    greedily([2, 0, 0], [1, 2, 0], [0, 4, 8]),
    pack([2, 3, 4]) + transpose(producer(1), "outer_perm = [1, 0]"),
    pack([2, 3, 4]) + transpose(UNPACK, "inner_perm = [1, 0]"),
]


@llvm.needs_llvm
@pytest.mark.parametrize("body", AS_MLIR_OPT)
def test_a_matmul_is_packed_as_mlir_opt_packs_it(body):
    payload = PAYLOAD.replace(" {kernel}", "")
    theirs = llvm.mlir_opt(with_script(MATMUL + body, payload), "--transform-interpreter")
    ours = scripted(MATMUL + body, payload, ["7x9 9x5 7x5"])
    tidy = "--erase-schedule", "--canonicalize", "--cse"
    assert run_text(ours, *tidy).text == run_text(theirs, *tidy).text


def test_a_tile_that_covers_a_dynamic_loop_is_never_empty():
    payload = PAYLOAD.replace("7x9x", "7x?x").replace("9x5x", "?x5x")
    body = MATMUL + greedily([2, 3, 0], [0, 1, 2], [0, 0, 4])
    assert "affine.max" in scripted(body, payload, ["7x0 0x5 7x5", "7x9 9x5 7x5"])


def test_pack_greedily_hands_on_an_op_without_a_matmul():
    body = LINALG + greedily([2, 2, 2], [0, 1, 2]) + 'transform.annotate %packed "seen" : !op'
    after = scripted(body)
    assert "linalg.fill {seen}" in after
    assert "linalg.matmul" not in after


def test_transposing_the_pack_of_an_output_transposes_its_unpack():
    after = scripted(MATMUL + pack([2, 3, 4]) + transpose(producer(2), "outer_perm = [1, 0]"))
    assert after.count("outer_dims_perm = [1, 0]") == 2


def test_a_permutation_must_fit_the_pack():
    error = failure(MATMUL + pack([2, 3, 4]) + transpose(producer(0), "inner_perm = [2, 1, 0]"))
    assert error.message.startswith("invalid inner_perm")


def test_packs_and_unpacks_of_one_tile_are_decomposed():
    decomposed = 0
    for program in map(lowerable.relayout, range(30)):
        after = scripted(patterns("linalg.decompose_pack_unpack"), program.text, program.inputs)
        decomposed += "pack " not in after
    assert decomposed >= 4


def transposed(name, source, shape, order):
    before, after = ("x".join(map(str, s)) for s in (shape, [shape[n] for n in order]))
    return f"""%{name}_empty = tensor.empty() : tensor<{after}xf32>
      %{name} = linalg.transpose ins({source} : tensor<{before}xf32>)
          outs(%{name}_empty : tensor<{after}xf32>) permutation = {order}"""


TILING = "outer_dims_perm = [2, 0, 1] inner_dims_pos = [2, 0] inner_tiles = [3, 2]"


@pytest.mark.parametrize("kind", ["pack", "unpack"])
def test_transposes_fold_into_either_side(kind):
    if kind == "pack":
        first, last = transposed("a", "%t", [4, 5, 7], [2, 0, 1]), [2, 4, 4, 3, 2]
        given, op, order = "4x5x7", "pack %a padding_value(%v : f32)", [1, 2, 0, 4, 3]
        types = "tensor<7x4x5xf32> -> tensor<2x4x4x3x2xf32>"
    else:
        first, last = transposed("a", "%t", [4, 4, 2, 2, 3], [2, 0, 1, 4, 3]), [7, 4, 5]
        given, op, order = "4x4x2x2x3", "unpack %a", [1, 2, 0]
        types = "tensor<2x4x4x3x2xf32> -> tensor<7x4x5xf32>"
    result = f"tensor<{'x'.join(str(last[n]) for n in order)}xf32>"
    text = f"""
    func.func @main(%t: tensor<{given}xf32>, %v: f32) -> {result} {{
      {first}
      %d = tensor.empty() : {types.split()[-1]}
      %b = linalg.{op} {TILING} into %d : {types}
      {transposed("c", "%b", last, order)}
      return %c : {result}
    }}"""
    assert "linalg.transpose" not in scripted(patterns("tensor.fold_into_pack_and_unpack"), text)


@pytest.mark.parametrize(("value", "folds"), [("%v", True), ("%w", False)])
def test_a_pad_folds_into_a_pack_with_its_value(value, folds):
    text = f"""
    func.func @main(%t: tensor<5xf32>, %d: tensor<2x4xf32>, %v: f32, %w: f32) -> tensor<2x4xf32> {{
      %p = tensor.pad %t low[0] high[1] {{
      ^bb0(%i: index):
        tensor.yield {value} : f32
      }} : tensor<5xf32> to tensor<6xf32>
      %r = linalg.pack %p padding_value(%v : f32) inner_dims_pos = [0] inner_tiles = [4] into %d
          : tensor<6xf32> -> tensor<2x4xf32>
      return %r : tensor<2x4xf32>
    }}"""
    assert (
        "tensor.pad" not in scripted(patterns("tensor.fold_into_pack_and_unpack"), text)
    ) == folds


def constant_pad(returned="%g", nofold=""):
    return f"""
    func.func @main() -> (tensor<3x?xi8>, tensor<2x2xi8>) {{
      %w = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
      %v = arith.constant -1 : i8
      %c2 = arith.constant 2 : index
      %p = tensor.pad %w {nofold} low[1, 0] high[0, %c2] {{
      ^bb0(%i: index, %j: index):
        tensor.yield %v : i8
      }} : tensor<2x2xi8> to tensor<3x?xi8>
      %g = tensor.generate {{
      ^bb0(%i: index, %j: index):
        tensor.yield %v : i8
      }} : tensor<2x2xi8>
      return %p, {returned} : tensor<3x?xi8>, tensor<2x2xi8>
    }}"""


def test_pads_and_generates_become_constants():
    after = run_script(patterns("tensor.rewrite_as_constant"), payload=constant_pad()).text
    assert "dense<[[-1, -1, -1, -1], [1, 2, -1, -1], [3, 4, -1, -1]]>" in after
    assert "dense<-1> : tensor<2x2xi8>" in after


@pytest.mark.parametrize(
    ("text", "option", "folds"),
    [
        (constant_pad("%w"), "", False),
        (constant_pad("%w"), "aggressive", True),
        (constant_pad(nofold="nofold"), "aggressive", False),
        (constant_pad().replace("constant 2 :", "constant 999999999999 :"), "", False),
    ],
    ids=["shared", "aggressive", "nofold", "huge"],
)
def test_not_every_pad_of_a_constant_is_folded(text, option, folds):
    after = run_script(patterns(f"tensor.rewrite_as_constant {option}"), payload=text).text
    assert ("tensor.pad" not in after) == folds


UPDATES = """
func.func @main(%t: tensor<?xf32>, %v: f32, %i: index) -> tensor<?xf32> {
  %empty = tensor.empty() : tensor<2xf32>
  %fill = linalg.fill ins(%v : f32) outs(%empty : tensor<2xf32>) -> tensor<2xf32>
  %one = arith.constant 1 : index
  %next = arith.addi %i, %one : index
  %a = tensor.insert_slice %fill into %t[%next] [2] [1] : tensor<2xf32> into tensor<?xf32>
  %b = tensor.insert %v into %a[%i] : tensor<?xf32>
  %c = bufferization.alloc_tensor() copy(%b) : tensor<?xf32>
  %d = linalg.negf ins(%c : tensor<?xf32>) outs(%t : tensor<?xf32>) -> tensor<?xf32>
  %p = tensor.pad %d low[1] high[%i] {
  ^bb0(%j: index):
    tensor.yield %v : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %p : tensor<?xf32>
}"""
INPUT = [(6,), 9, 2]
WRITERS = """linalg.fill tensor.insert_slice tensor.insert bufferization.alloc_tensor linalg.negf
    tensor.pad"""


def to_allocation(names, attributes=""):
    op = f"transform.structured.bufferize_to_allocation %op {{{attributes}}} : !op"
    return match("%op", *names.split()) + f"%buffer, %new = {op}\n"


@llvm.needs_llvm
@pytest.mark.parametrize(
    "attributes",
    ["", "bufferize_destination_only", 'memcpy_op = "linalg.copy"', 'memcpy_op = "memref.copy"'],
)
def test_each_kind_of_op_gets_a_buffer(attributes):
    after = scripted(to_allocation(WRITERS, attributes), UPDATES, [INPUT])
    assert after.count("memref.alloc(") == len(WRITERS.split())
    assert ("tensor.insert " in after) == ("destination_only" in attributes)
    llvm.assert_same_results(UPDATES, after, INPUT, data="infinite")


def test_the_start_of_a_loop_gets_a_buffer_whatever_the_loop_does():
    text = """
    func.func @main(%t: tensor<?xf32>, %n: index) -> tensor<?xf32> {
      %r = scf.for %i = %n to %n step %n iter_args(%a = %t) -> tensor<?xf32> {
        %b = "my.grow"(%a) : (tensor<?xf32>) -> tensor<?xf32>
        scf.yield %b : tensor<?xf32>
      }
      return %r : tensor<?xf32>
    }"""
    after = run_script(to_allocation("scf.for", "bufferize_destination_only"), payload=text).text
    assert after.index("bufferization.to_tensor") < after.index("scf.for")
    assert failure(to_allocation("scf.for"), text).code == "unsupported-op"


@llvm.needs_llvm
def test_a_masked_write_moves_to_the_buffer_as_in_mlir_opt():
    text = """
    func.func @main(%t: tensor<9xf32>, %v: vector<4xf32>, %i: index, %m: vector<4xi1>)
        -> tensor<9xf32> {
      %r = vector.mask %m { vector.transfer_write %v, %t[%i] : vector<4xf32>, tensor<9xf32> }
          : vector<4xi1> -> tensor<9xf32>
      return %r : tensor<9xf32>
    }"""
    script = with_script(to_allocation("vector.mask"), text)
    theirs = llvm.mlir_opt(script, "--transform-interpreter")
    tidy = "--erase-schedule", "--canonicalize"
    assert run_text(script, "--transform-interpreter", *tidy).text == run_text(theirs, *tidy).text


def test_the_handles_hold_the_buffer_and_the_new_ops():
    body = (
        to_allocation("tensor.pad")
        + """
      %alloc = transform.get_defining_op %buffer : (!transform.any_value) -> !op
      %fill = transform.select "linalg.fill" in %new : (!op) -> !op
      transform.annotate %alloc "buffer" : !op
      transform.annotate %fill "new" : !op"""
    )
    after = run_script(body, payload=UPDATES).text
    assert "{buffer} : memref<?xf32>" in after
    assert after.count("linalg.fill {new}") == 1


@pytest.mark.parametrize("attributes", ["emit_dealloc", 'alloc_op = "memref.alloca"'])
@pytest.mark.parametrize(
    ("name", "codes"), [("tensor.pad", ["buffer-escapes"]), ("linalg.negf", [])]
)
def test_a_buffer_that_is_freed_too_early_gets_a_warning(attributes, name, codes):
    outcome = run_script(to_allocation(name, attributes), payload=UPDATES)
    assert [each.code for each in diagnostics(outcome, "warning")] == codes


@pytest.mark.parametrize("name", ["arith.addi", "tensor.empty"])
def test_an_op_without_a_destination_gets_no_buffer(name):
    assert failure(to_allocation(name), UPDATES).message.startswith("failed to bufferize operation")


ELIMINATE = match("%f", "func.func") + "transform.bufferization.eliminate_empty_tensors %f : !op"


def test_an_empty_becomes_the_slice_that_it_is_inserted_into():
    after = scripted(ELIMINATE, UPDATES, [INPUT])
    assert "tensor.empty" not in after
    assert (
        after.index("arith.addi") < after.index("tensor.extract_slice") < after.index("linalg.fill")
    )


def test_no_slice_moves_above_an_op_that_may_guard_it():
    guarded = UPDATES.replace("  %one =", '  "my.check"(%i) : (index) -> ()\n  %one =')
    assert "tensor.empty" in run_script(ELIMINATE, payload=guarded).text


@pytest.mark.parametrize(
    ("dest", "flags", "stays"),
    [("tensor", "", False), ("memref", "restrict writable", False), ("memref", "writable", True)],
)
def test_an_empty_becomes_the_destination_that_it_is_materialized_in(dest, flags, stays):
    result = "tensor<2xf32>" * (dest == "tensor")
    text = f"""
    func.func @main(%d: {dest}<2xf32>, %v: f32) -> ({result}) {{
      %empty = tensor.empty() : tensor<2xf32>
      %fill = linalg.fill ins(%v : f32) outs(%empty : tensor<2xf32>) -> tensor<2xf32>
      {result and "%r ="} bufferization.materialize_in_destination %fill in {flags} %d
          : (tensor<2xf32>, {dest}<2xf32>) -> ({result})
      return {result and f"%r : {result}"}
    }}"""
    assert ("tensor.empty" in scripted(ELIMINATE, text)) == stays


def test_an_empty_becomes_an_alloc_tensor():
    empty, alloc = (f'!transform.op<"{n}">' for n in ("tensor.empty", "bufferization.alloc_tensor"))
    body = f"""%e = transform.structured.match ops{{["tensor.empty"]}} in %root : (!op) -> {empty}
      %a = transform.bufferization.empty_tensor_to_alloc_tensor %e : ({empty}) -> {alloc}"""
    assert "bufferization.alloc_tensor() : tensor<2xf32>" in scripted(body, UPDATES, [INPUT])

"""--fuse-pad and --bufferize-pad."""

import pytest

import padopt
from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.programs import lowerable
from tests.support.programs.layers import padded_layers
from tests.support.scripts import diagnostics, run_text


def said(text, *flags, severity="remark"):
    return diagnostics(run_text(text, *flags, "--remarks"), severity)


def buffers_and_copies(text):
    flags = "--one-shot-bufferize=bufferize-function-boundaries", "--cse", "--canonicalize"
    bufferized = llvm.mlir_opt(text, *flags)
    return bufferized.count("memref.alloc"), bufferized.count("memref.copy")


def test_fused_programs_compute_the_same():
    borders = 0
    for program in map(padded_layers, range(16)):
        after = assert_equivalent(program.text, "--fuse-pad", inputs=program.inputs)
        assert "tensor.pad" not in after
        borders += after.count("tensor.insert_slice") > after.count("alloc_tensor")
    assert 3 <= borders <= 13


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(30, 33))
def test_llvm_needs_one_buffer_for_each_fused_pad_and_no_copy(seed):
    program = padded_layers(seed)
    after = run_text(program.text, "--fuse-pad", "--canonicalize", "--cse").text
    assert buffers_and_copies(after) == (program.text.count("tensor.pad"), 0)
    llvm.assert_same_results(program.text, after, *program.inputs, data=["mixed", "infinite"])


SQUARE = "linalg.square ins(%x : !t) outs(%e : !t) -> !t"
ZEROS = "%zeros = linalg.fill ins(%v : f32) outs(%e : !t) -> !t"
READ = "%other = linalg.negf ins(%s : !t) outs(%y : !t) -> !t"
USE_PAD = "%used = linalg.negf ins(%p : !p) outs(%p : !p) -> !p"


def program(producer=SQUARE, first="", before="", after="", returned="%p, %y", size=4):
    text = f"""
    func.func @main(%x: !t, %y: !t, %v: f32) -> (!p, !t) {{
      %e = tensor.empty() : !t
      {first}
      %s = {producer}
      {before}
      %p = tensor.pad %s low[1, 1] high[1, 1] {{
      ^bb0(%i: index, %j: index):
        tensor.yield %v : f32
      }} : !t to !p
      {after}
      return {returned} : !p, !t
    }}"""
    padded = f"tensor<{size + 2}x{size + 2}xf32>"
    return text.replace("!t", f"tensor<{size}x{size}xf32>").replace("!p", padded)


TILED = """scf.for %k = %c0 to %c4 step %c2 iter_args(%t = %e) -> !t {
        %rows = tensor.extract_slice %x[%k, 0] [2, 4] [1, 1] : !t to tensor<2x4xf32>
        %room = tensor.extract_slice %t[%k, 0] [2, 4] [1, 1] : !t to tensor<2x4xf32>
        %tile = linalg.negf ins(%rows : tensor<2x4xf32>) outs(%room : tensor<2x4xf32>)
            -> tensor<2x4xf32>
        %next = tensor.insert_slice %tile into %t[%k, 0] [2, 4] [1, 1] : tensor<2x4xf32> into !t
        scf.yield %next : !t
      }"""
FUSED = {
    "read-before": program(before=READ, returned="%p, %other"),
    "read-after": program(after=READ, returned="%p, %other"),
    "border": program(size=32),
    "border-and-read": program(after=READ, returned="%p, %other", size=32),
    "shared-fill": program(
        "linalg.matmul ins(%x, %x : !t, !t) outs(%zeros : !t) -> !t",
        first=ZEROS,
        after="%other = linalg.add ins(%x, %zeros : !t, !t) outs(%y : !t) -> !t",
        returned="%p, %other",
    ),
    "loop": program(TILED, "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 2, 4))),
}


@pytest.mark.parametrize("name", FUSED)
def test_these_are_fused(name):
    assert "tensor.pad" not in assert_equivalent(FUSED[name], "--fuse-pad")


@llvm.needs_llvm
@pytest.mark.parametrize("name", FUSED)
def test_what_is_fused_is_not_copied(name):
    after = run_text(FUSED[name], "--fuse-pad", "--canonicalize", "--cse").text
    assert buffers_and_copies(after) == (1 + (name == "shared-fill"), 0)


def collapsed(inner, outer="4x4", also_returned="%x"):
    """A pad of a collapse of a sum, which starts from a fill."""
    rows, columns = outer.split("x")
    padded = f"{'?' if rows == '?' else int(rows) + 2}x{int(columns) + 2}"
    identity = "affine_map<(i, j, k) -> (i, j, k)>"
    return f"""
    !in = tensor<{inner}xf32>
    !out = tensor<{outer}xf32>
    func.func @main(%x: !in, %v: f32) -> (tensor<{padded}xf32>, !in, index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = tensor.dim %x, %c1 : !in
      %e = tensor.empty({"%n" * ("?" in inner)}) : !in
      %start = linalg.fill ins(%v : f32) outs(%e : !in) -> !in
      %s = linalg.generic {{indexing_maps = [{identity}, {identity}],
          iterator_types = ["parallel", "parallel", "parallel"]}}
          ins(%x : !in) outs(%start : !in) {{
      ^bb0(%a: f32, %b: f32):
        %sum = arith.addf %a, %b : f32
        linalg.yield %sum : f32
      }} -> !in
      %r = tensor.collapse_shape %s [[0, 1], [2]] : !in into !out
      %rows = tensor.dim %r, %c0 : !out
      %p = tensor.pad %r low[1, 1] high[1, 1] {{
      ^bb0(%i: index, %j: index):
        tensor.yield %v : f32
      }} : !out to tensor<{padded}xf32>
      return %p, {also_returned}, %rows : tensor<{padded}xf32>, !in, index
    }}"""


COLLAPSED = {
    "static": collapsed("1x4x4"),
    "dynamic": collapsed("1x?x4", "?x4"),
}


@pytest.mark.parametrize("name", COLLAPSED)
def test_a_pad_is_fused_through_a_collapse_of_unit_dims(name):
    assert "tensor.pad" not in assert_equivalent(COLLAPSED[name], "--fuse-pad")
    assert "linalg.generic now writes" in str(run_text(COLLAPSED[name], "--fuse-pad", "--remarks"))


@llvm.needs_llvm
@pytest.mark.parametrize("name", COLLAPSED)
def test_what_is_fused_through_a_collapse_is_not_copied(name):
    after = run_text(COLLAPSED[name], "--fuse-pad", "--canonicalize", "--cse").text
    assert buffers_and_copies(after) == (1, 0)
    llvm.assert_same_results(COLLAPSED[name], after, [(1, 4, 4), 2.0])


@pytest.mark.parametrize("text", [collapsed("2x2x4"), collapsed("1x4x4", also_returned="%s")])
def test_a_collapse_that_joins_dims_or_shares_its_source_is_no_producer(text):
    assert "tensor.pad" in run_text(text, "--fuse-pad").text


@pytest.mark.parametrize(("size", "fills"), [(4, 1), (32, 4)])
def test_only_the_border_of_a_large_tensor_is_filled(size, fills):
    assert run_text(program(size=size), "--fuse-pad").text.count("linalg.fill") == fills


IN_A_BRANCH = program(before="%r = scf.execute_region -> !p {", after="scf.yield %p : !p }")
EFFECT = """linalg.map ins(%x : !t) outs(%e : !t) (%a: f32, %b: f32) {
        "my.op"() : () -> ()
        linalg.yield %a : f32
      }"""


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (program(returned="%p, %s"), "other-uses"),
        (program(after=f"{USE_PAD}\n{READ}", returned="%used, %other"), "other-uses"),
        (program(before=READ.replace("outs(%y", "outs(%s"), returned="%p, %other"), "other-uses"),
        (program("arith.negf %x : !t"), "no-producer"),
        (program("linalg.matmul ins(%x, %x : !t, !t) outs(%y : !t) -> !t"), "reads-destination"),
        (IN_A_BRANCH.replace("return %p", "return %r"), "producer-elsewhere"),
        (program(EFFECT), "producer-has-effects"),
    ],
)
def test_a_pad_that_is_not_fused_is_left_alone(text, code):
    assert [each.code for each in said(text, "--fuse-pad")] == [code]
    assert run_text(text, "--fuse-pad").text == run_text(text).text


@pytest.mark.parametrize("options", ["", "=alloc=stack", "=memory-space=3"])
def test_bufferized_pads_compute_the_same(options):
    for each in map(lowerable.pads, range(6)):
        after = assert_equivalent(each.text, f"--bufferize-pad{options}", inputs=each.inputs)
        assert "tensor.pad" not in after


@llvm.needs_llvm
@pytest.mark.parametrize(("seed", "alloc"), [(40, "heap"), (41, "stack"), (42, "stack")])
def test_llvm_agrees_on_bufferized_pads(seed, alloc):
    each = padded_layers(seed)
    after = run_text(each.text, f"--bufferize-pad=alloc={alloc}").text
    assert ("memref.alloca" in after) == (alloc == "stack")
    llvm.assert_same_results(each.text, after, *each.inputs, data=["mixed", "infinite"])


@pytest.mark.parametrize(
    ("space", "printed"),
    [("0", ""), ("3", ", 3"), ("#gpu.address_space<workgroup>", ", #gpu.address_space<workgroup>")],
)
def test_the_buffer_is_in_the_chosen_memory_space(space, printed):
    after = run_text(program(), f"--bufferize-pad=memory-space={space}").text
    assert f"memref.alloc() : memref<6x6xf32{printed}>" in after


@pytest.mark.parametrize("space", ["shared", "1.5", "#alias"])
def test_a_memory_space_must_be_one(space):
    with pytest.raises(padopt.UsageError, match="must be a number or an attribute"):
        padopt.run(padopt.parse(program()), f"bufferize-pad{{memory-space={space}}}")


def test_a_buffer_on_the_stack_is_never_returned():
    text = program(after=USE_PAD, returned="%used, %y")
    flag = "--bufferize-pad=alloc=stack"
    assert [each.code for each in said(text, flag)] == ["bufferized", "copied-off-stack"]
    assert "bufferization.alloc_tensor() copy(" in assert_equivalent(text, flag)


def test_a_buffer_on_the_stack_is_copied_before_it_loses_its_rank():
    hidden = """%any = tensor.cast %p : !p to tensor<*xf32>
      %q = tensor.cast %any : tensor<*xf32> to !p"""
    after = run_text(program(after=hidden, returned="%q, %y"), "--bufferize-pad=alloc=stack").text
    assert after.index("alloc_tensor") < after.index("tensor.cast")


def sum_in_a_loop(high, size):
    return f"""
    func.func @main(%x: tensor<4xf32>, %n: index, %v: f32) -> f32 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %v) -> f32 {{
        %p = tensor.pad %x low[0] high[{high}] {{
        ^bb0(%j: index):
          tensor.yield %sum : f32
        }} : tensor<4xf32> to tensor<{size}xf32>
        %element = tensor.extract %p[%i] : tensor<{size}xf32>
        %next = arith.addf %sum, %element : f32
        scf.yield %next : f32
      }}
      return %r : f32
    }}"""


def test_the_stack_does_not_grow_in_a_loop():
    flag = "--bufferize-pad=alloc=stack"
    after = assert_equivalent(sum_in_a_loop(4, 8), flag, inputs=["4 7 2"])
    assert after.index("memref.alloca") < after.index("scf.for")
    assert "alloc_tensor" not in after
    assert not said(sum_in_a_loop(4, 8), flag, severity="warning")
    [warning] = said(sum_in_a_loop("%i", "?"), flag, severity="warning")
    assert warning.code == "stack-grows"
    assert "memref.alloca" not in run_text(sum_in_a_loop("%i", "?"), flag).text


@pytest.mark.parametrize("flag", ["--fuse-pad", "--bufferize-pad"])
def test_a_tensor_with_an_encoding_has_no_known_layout(flag):
    text = program().replace("xf32>", 'xf32, "tiled">')
    assert [each.code for each in said(text, flag)] == ["has-encoding"]

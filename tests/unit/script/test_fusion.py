"""`fuse`, `fuse_into_containing_op`, `tile_using_forall` and `loop.peel`, run before and after."""

import random
import re

import pytest

from padopt.transforms.tiling.fusion import producer_chain
from tests.support import llvm
from tests.support.equivalence import assert_same
from tests.support.scripts import codes, match, rewritten, signature

ROOT = "%op = transform.structured.match attributes {root} in %root : (!op) -> !op\n"


def layer(rng, dynamic):
    """A matmul between elementwise ops, as its text and its inputs. The last op is marked."""
    m, n, k = (rng.randint(1, 9) for _ in range(3))
    a, b, c = (
        f"tensor<{'?x?' if dynamic else f'{rows}x{columns}'}xf32>"
        for rows, columns in ((m, k), (k, n), (m, n))
    )
    ops = [
        f"%neg = linalg.negf ins(%a : {a}) outs(%a : {a}) -> {a}",
        rng.choice(
            [
                f"%init = linalg.fill ins(%v : f32) outs(%c : {c}) -> {c}",
                f"%init = linalg.add ins(%c, %c : {c}, {c}) outs(%c : {c}) -> {c}",
            ]
        ),
        f"%r = linalg.matmul MARK ins(%neg, %b : {a}, {b}) outs(%init : {c}) -> {c}",
    ]
    if rng.random() < 0.5:
        ops[-1] = ops[-1].replace("%r", "%mm").replace("MARK", "")
        into = rng.choice(["%c", "%mm", "%init"])
        ops.append(f"%r = linalg.sub MARK ins(%mm, %init : {c}, {c}) outs({into} : {c}) -> {c}")
    body = "\n  ".join(ops).replace("MARK", "{root}")
    text = f"func.func @main(%a: {a}, %b: {b}, %c: {c}, %v: f32) -> {c} {{\n  {body}\n"
    shapes = [(m, n, k), *([(1, 7, 0), (0, 3, 2), (11, 2, 5)] if dynamic else [])]
    inputs = [[(m, k), (k, n), (m, n), 1.5] for m, n, k in shapes]
    return text + f"  return %r : {c}\n}}\n", inputs, 2 if "sub" in body else 3


def before_the_loops(text):
    return re.split(r"scf\.for", text)[0]


def fused_by_fuse(seed):
    rng = random.Random(seed)
    text, inputs, rank = layer(rng, dynamic=seed % 2)
    use_forall = rng.random() < 0.3
    sizes = [rng.choice([0, 1, 2, 3, 4]) for _ in range(2 if use_forall else rank)]
    sizes[0] = sizes[0] or 2
    order = rng.sample(range(len(sizes)), len(sizes))
    loops = 1 if use_forall else sum(map(bool, sizes))
    script = ROOT + f"transform.structured.fuse %op tile_sizes {sizes} interchange {order}"
    script += " {use_forall}" * use_forall + signature(1, 1 + loops)
    after = rewritten(script, text)
    assert "linalg.negf" in after.partition("scf.for")[2]
    return text, after, inputs


def fused_into_forall(seed):
    rng = random.Random(seed)
    text, inputs, rank = layer(rng, dynamic=seed % 2)
    sizes = [rng.randint(1, 5), rng.randint(0, 5)]
    how = rng.choice(["num_threads", "tile_sizes"])
    script = ROOT + match("%others", "linalg.negf", "linalg.fill", "linalg.add")
    if rank == 2:
        script = ROOT + match(
            "%others", "linalg.negf", "linalg.fill", "linalg.add", "linalg.matmul"
        )
    script += f"%t, %all = transform.structured.tile_using_forall %op {how} {sizes}"
    script += signature(1, 2) + "transform.structured.fuse_into_containing_op %others into %all"
    after = rewritten(script + signature(2, 2), text)
    assert "linalg.matmul" in after.partition("scf.forall")[2]
    return text, after, inputs


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("fuse", [fused_by_fuse, fused_into_forall])
def test_fusion_keeps_the_results(fuse, seed):
    before, after, inputs = fuse(seed)
    llvm.assert_same_results(before, after, *inputs, data=["mixed", "infinite"])


MATMUL = """
func.func @main(%a: TYPE, %b: TYPE, %c: TYPE, %v: f32) -> TYPE {
  %init = linalg.fill ins(%v : f32) outs(%c : TYPE) -> TYPE
  %r = linalg.matmul {root} ins(%a, %b : TYPE, TYPE) outs(%init : TYPE) -> TYPE
  return %r : TYPE
}
""".replace("TYPE", "tensor<?x?xf32>")
MATMUL_INPUT = [(5, 7), (7, 3), (5, 3), 2.0]
FUSE_FILL = match("%fill", "linalg.fill") + "transform.structured.fuse_into_containing_op %fill"
FUSE_FILL += " into %loop" + signature(2, 2)


@pytest.mark.parametrize(
    "tiling",
    ["tile_using_forall %op tile_sizes [2, 2]", "tile_using_forall %op num_threads [4, 2]"],
)
def test_a_loop_stops_starting_from_a_fill_that_its_tiles_cover(tiling):
    script = ROOT + f"%t, %loop = transform.structured.{tiling}" + signature(1, 2) + FUSE_FILL
    after = rewritten(script, MATMUL, "--canonicalize")
    assert "linalg.fill" not in before_the_loops(after) and "linalg.fill" in after
    assert_same(MATMUL, after, [MATMUL_INPUT])


def test_a_fill_stays_outside_a_tiled_reduction():
    script = ROOT + "transform.structured.fuse %op tile_sizes [2, 0, 3]" + signature(1, 3)
    assert "tiles-not-owned" in codes(script, MATMUL, "remark")
    after = rewritten(script, MATMUL)
    assert after.count("linalg.fill") == before_the_loops(after).count("linalg.fill") == 1
    assert_same(MATMUL, after, [MATMUL_INPUT])
    script = ROOT + "%t, %loop = transform.structured.tile_using_for %op tile_sizes [0, 0, 3]"
    assert codes(script + signature(1, 2) + FUSE_FILL, MATMUL) == ["tiles-not-owned"]


def by_hand(producer, count=4, offset="i * 2", source="%p", init="%y", more=""):
    """A forall over tiles of 2 of a tensor of 8, with the producer's result returned as well."""
    return f"""
    func.func @main(%x: T, %y: T, %v: f32) -> (T, T) {{
      %p = {producer}
      %r = scf.forall (%i) in ({count}) shared_outs(%out = {init}) -> (T) {{
        %at = affine.apply affine_map<(i) -> ({offset})>(%i)
        %part = tensor.extract_slice {source}[%at] [2] [1] : T to tensor<2xf32>
        %new = arith.negf %part : tensor<2xf32>
        {more}
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %new into %out[%at] [2] [1] : tensor<2xf32> into T
        }}
      }}
      return %r, %p : T, T
    }}""".replace("T", "tensor<8xf32>")


SUM = """linalg.generic {p, indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
    iterator_types = ["parallel"]} ins(%x : T) outs(%y : T) {
    ^bb0(%in: f32, %old: f32):
      %sum = arith.addf %in, %old : f32
      linalg.yield %sum : f32
    } -> T"""
FUSE_MARKED = (
    "%p = transform.structured.match attributes {p} in %root : (!op) -> !op\n"
    + match("%loop", "scf.forall")
    + "transform.structured.fuse_into_containing_op %p into %loop"
    + signature(2, 2)
)


@pytest.mark.parametrize(
    ("count", "offset", "is_covered"),
    [(4, "i * 2", True), (3, "i * 2", False), (2, "i * 4", False)],
)
@pytest.mark.parametrize("is_carried", [False, True])
def test_the_producer_goes_only_where_the_tiles_cover_it(count, offset, is_covered, is_carried):
    uses = {"source": "%out", "init": "%p"} if is_carried else {}
    text = by_hand(SUM, count, offset, **uses)
    if is_carried:
        text = text.replace("return %r, %p", "return %r, %x")
    after = rewritten(FUSE_MARKED, text, "--canonicalize")
    assert after.count("linalg.generic") == (1 if is_covered else 2)
    is_warned = is_carried and not is_covered
    assert codes(FUSE_MARKED, text, "warning") == ["tiles-do-not-cover"] * is_warned
    assert_same(text, after, [[(8,), (8,), 1.0]])


def test_tiles_that_overlap_are_not_owned():
    text = by_hand(SUM, offset="i", source="%out", init="%p")
    assert codes(FUSE_MARKED, text) == ["tiles-not-owned"]


def test_what_cannot_be_tiled_is_copied():
    text = by_hand("arith.addf %x, %y {p} : T")
    assert "arith.addf" in rewritten(FUSE_MARKED, text).partition("scf.forall")[2]
    text = by_hand("linalg.softmax {p} dimension(0) ins(%x : T) outs(%y : T) -> T")
    assert codes(FUSE_MARKED, text, "warning") == ["needs-whole-dim"]
    assert_same(text, rewritten(FUSE_MARKED, text), [[(8,), (8,), 1.0]])


def test_a_dim_does_not_copy_the_producer():
    dim = "%c0 = arith.constant 0 : index\n%n = tensor.dim %p, %c0 : T"
    assert rewritten(FUSE_MARKED, by_hand(SUM, more=dim)).count("linalg.generic") == 2


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (by_hand('"my.source"() {p} : () -> T'), "has-effects"),
        (by_hand(SUM, source="%x"), "no-producer"),
        (by_hand("arith.constant {p} 4 : index", "%p", source="%x"), "not-carried"),
        (
            by_hand(SUM, source="%x", more='"my.task"() ({"my.use"(%p) : (T) -> ()}) : () -> ()'),
            "unknown-op",
        ),
    ],
    ids=lambda each: each[:12],
)
def test_a_producer_that_cannot_be_fused(text, code):
    assert codes(FUSE_MARKED, text.replace("return %r, %p", "return %r, %x")) == [code]


VIEWS = {
    "slice": ("9x8", "tensor.extract_slice %e[2, 1] [6, 4] [1, 1] : S to R", "6x4", [2, 3]),
    "rank-reduced": (
        "9x3x8",
        "tensor.extract_slice %e[2, 1, 1] [6, 1, 4] [1, 1, 1] : S to R",
        "6x4",
        [4],
    ),
    "expand": ("24", "tensor.expand_shape %e [[0, 1]] output_shape [6, 4] : S into R", "6x4", [4]),
    "expand-row": (
        "24",
        "tensor.expand_shape %e [[0, 1]] output_shape [6, 4] : S into R",
        "6x4",
        [1, 3],
    ),
    "collapse": ("1x6x2x2", "tensor.collapse_shape %e [[0, 1], [2, 3]] : S into R", "6x4", [4]),
}


def through_a_view(source, view, result, sizes):
    source, result = f"tensor<{source}xf32>", f"tensor<{result}xf32>"
    text = (
        f"""func.func @main(%x: S, %y: R) -> R {{
      %e = linalg.negf ins(%x : S) outs(%x : S) -> S
      %view = {view}
      %r = linalg.abs {{root}} ins(%view : R) outs(%y : R) -> R
      return %r : R
    }}""".replace("S", source)
        .replace("R", result)
        .replace("abs {root} ins(%view :", "ceil {root} ins(%view :")
    )
    script = ROOT + f"transform.structured.fuse %op tile_sizes {sizes} {{apply_cleanup}}"
    return text, script + signature(1, 1 + len(sizes))


@pytest.mark.parametrize("name", VIEWS)
def test_cleanup_fuses_through_views(name):
    text, script = through_a_view(*VIEWS[name])
    after = rewritten(script, text, "--canonicalize")
    assert "linalg.negf" not in before_the_loops(after)
    assert_same(text, after)
    after = rewritten(script.replace("{apply_cleanup}", ""), text, "--canonicalize")
    assert "linalg.negf" in before_the_loops(after)


@pytest.mark.parametrize(("name", "sizes"), [("expand", [2, 2]), ("collapse", [2, 3])])
def test_a_slice_that_is_no_box_above_a_reshape_stays(name, sizes):
    text, script = through_a_view(*VIEWS[name][:3], sizes)
    after = rewritten(script, text, "--canonicalize")
    assert "linalg.negf" in before_the_loops(after)


def test_fusion_stops_at_its_limit(monkeypatch):
    monkeypatch.setattr(producer_chain, "MAX_TILES", 0)
    script = ROOT + "transform.structured.fuse %op tile_sizes [2]" + signature(1, 2)
    assert "too-many-tiles" in codes(script, MATMUL, "remark")


def test_sizes_in_one_handle_and_a_mapping():
    script = ROOT + (
        "%two = transform.param.constant 2 : i64 -> !n\n"
        "%both = transform.merge_handles %two, %two : !n\n"
        "transform.structured.tile_using_forall %op num_threads *(%both)"
        " (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op, !n) -> (!op, !op)"
    )
    after = rewritten(script, MATMUL)
    assert " in (2, 2) " in after and "{mapping = [#gpu.block<y>, #gpu.block<x>]}" in after
    assert codes(script.replace("#gpu.block<y>, ", ""), MATMUL) == ["bad-tile-size"]


@pytest.mark.parametrize("front", ["false", "true"])
def test_peeling_returns_the_main_loop_and_then_the_other(front):
    script = ROOT + (
        "%t, %loop = transform.structured.tile_using_for %op tile_sizes [2]"
        ' : (!op) -> (!op, !transform.op<"scf.for">)\n'
        f"%main, %other = transform.loop.peel %loop {{peel_front = {front}}}"
        ' : (!transform.op<"scf.for">) -> (!op, !op)\n'
        'transform.annotate %main "main_loop" : !op\ntransform.annotate %other "peeled" : !op'
    )
    after = rewritten(script, MATMUL)
    assert (after.index("{peeled}") < after.index("{main_loop}")) == (front == "true")
    assert_same(MATMUL, after, [MATMUL_INPUT, [(1, 1), (1, 1), (1, 1), 0.5]])


PADDED = """
func.func @main(%x: tensor<5xf32>, %y: tensor<12xf32>, %v: f32) -> tensor<12xf32> {
  %e = linalg.negf ins(%x : tensor<5xf32>) outs(%x : tensor<5xf32>) -> tensor<5xf32>
  %p = tensor.pad %e low[4] high[3] {
  ^bb0(%i: index):
    tensor.yield %v : f32
  } : tensor<5xf32> to tensor<12xf32>
  %r = linalg.ceil ins(%p : tensor<12xf32>) outs(%y : tensor<12xf32>) -> tensor<12xf32>
  return %r : tensor<12xf32>
}
"""


@pytest.mark.parametrize("name", ["tensor.pad", "linalg.ceil"])
def test_fusion_goes_on_above_a_pad_and_the_handle_holds_no_guard(name):
    script = match("%op", name) + "transform.structured.fuse %op tile_sizes [3]"
    after = rewritten(
        script + f' : (!op) -> (!transform.op<"{name}">, !op)', PADDED, "--canonicalize"
    )
    assert after.index("scf.if") < after.index("linalg.negf")
    assert_same(PADDED, after)


def by_run_time_tiles(size, is_carried):
    source, init, last = ("%out", "%p", "%x") if is_carried else ("%p", "%x", "%p")
    return f"""func.func @main(%x: T, %y: T, %given: index) -> (T, T) {{
      %some = affine.max affine_map<()[n] -> (n, 1)>()[%given]
      %p = {SUM}
      %count = affine.apply affine_map<()[n] -> (8 ceildiv n)>()[{size}]
      %r = scf.forall (%i) in (%count) shared_outs(%out = {init}) -> (T) {{
        %at = affine.apply affine_map<(i)[n] -> (i * n)>(%i)[{size}]
        %length = affine.min affine_map<(i)[n] -> (8 - i * n, n)>(%i)[{size}]
        %part = tensor.extract_slice {source}[%at] [%length] [1] : T to tensor<?xf32>
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %part into %out[%at] [%length] [1] : tensor<?xf32> into T
        }}
      }}
      return %r, {last} : T, T
    }}""".replace("T", "tensor<8xf32>")


@llvm.needs_llvm
@pytest.mark.parametrize("is_carried", [False, True])
@pytest.mark.parametrize(("size", "is_guarded"), [("%given", True), ("%some", False)])
def test_the_producer_still_runs_if_the_tile_size_is_negative(size, is_guarded, is_carried):
    text = by_run_time_tiles(size, is_carried)
    after = rewritten(FUSE_MARKED, text, "--canonicalize")
    assert "linalg.generic" not in before_the_loops(after)
    assert ("scf.if" in after) == is_guarded
    assert codes(FUSE_MARKED, text, "warning") == []
    llvm.assert_same_results(text, after, [(8,), (8,), 3], [(8,), (8,), -3], data=["mixed"])

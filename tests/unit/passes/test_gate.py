"""`--require-aligned` passes only what it has judged, and the passes say what they left."""

import re
import shlex

import pytest

from padopt.passes.builtin._unknown_ops import LOWERINGS
from tests.support import llvm
from tests.support.equivalence import said
from tests.support.scripts import run_text

T, M, V = "tensor<5x5xf32>", "memref<5x5xf32>", "vector<5x5xf32>"
TORCH = "!torch.vtensor<[5,5],f32>"
GATE = "--require-aligned=16"
PRODUCT = "%p = arith.mulf %x, %y : f32\n"


def function(body, type_=T):
    return f"func.func @main(%a: {type_}, %b: {type_}, %c: {type_}) {{\n{body}\nreturn\n}}"


def maps(*indices, loops="m, n, k"):
    return f"indexing_maps = [{', '.join(f'affine_map<({loops}) -> ({i})>' for i in indices)}]"


def generic(body, indices=("m, k", "k, n", "m, n")):
    return (
        f'%r = linalg.generic {{{maps(*indices)}, iterator_types = ["parallel", "parallel", '
        f'"reduction"]}} ins(%a, %b : {T}, {T}) outs(%c : {T}) {{\n'
        f"^bb0(%x: f32, %y: f32, %z: f32):\n{body}\nlinalg.yield %s : f32\n}} -> {T}"
    )


def matmul(m, n, k):
    a, b, c = f"tensor<{m}x{k}xf32>", f"tensor<{k}x{n}xf32>", f"tensor<{m}x{n}xf32>"
    return (
        f"func.func @f{k}(%a: {a}, %b: {b}, %c: {c}) -> {c} {{\n"
        f"%r = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}\nreturn %r : {c}\n}}\n"
    )


def in_loops(place):
    return function(
        "affine.for %m = 0 to 5 { affine.for %k = 0 to 5 {\n"
        f"%x = affine.load %a[%m, %k] : {M}\n%y = affine.load %b[%k, 0] : {M}\n"
        f"%z = affine.load %c[{place}] : {M}\n{PRODUCT}%s = arith.addf %z, %p : f32\n"
        f"affine.store %s, %c[{place}] : {M}\n}} }}",
        M,
    )


def multiplied_then_summed(left):
    cube = "tensor<5x5x5xf32>"
    kinds = 'iterator_types = ["parallel", "parallel", "parallel"]'
    return function(
        f"%e = tensor.empty() : {cube}\n"
        f"%l = linalg.broadcast ins(%a : {T}) outs(%e : {cube}) dimensions = [1]\n"
        f"%q = linalg.generic {{{maps('m, n, k', 'k, n', 'm, n, k')}, {kinds}}} "
        f"ins({left}, %b : {cube}, {T}) outs(%e : {cube}) {{\n"
        f"^bb0(%x: f32, %y: f32, %z: f32):\n{PRODUCT}linalg.yield %p : f32\n}} -> {cube}\n"
        f"%r = linalg.reduce {{arith.addf}} ins(%q : {cube}) outs(%c : {T}) dimensions = [2]"
    )


def codes(outcome):
    return [message.code for message in outcome.messages]


DENSE = function(f"%r = my.dense %a, %b : {T}")
DISTANCE = (
    "%d = arith.subf %x, %y : f32\n%p = arith.mulf %d, %d : f32\n%s = arith.addf %z, %p : f32"
)
VECTOR_KINDS = 'iterator_types = ["parallel", "parallel", "reduction"]'
UNJUDGED = {
    "tensors": ("my.dense", DENSE),
    "memrefs": ("my.dense", function(f'"my.dense"(%a, %a) : ({M}, {M}) -> ()', M)),
    "foreign tensors": ("my.mm", function(f"%r = my.mm %a, %b : {TORCH}", TORCH)),
    "types only in text": ("my.mm", function(f"%w = my.weights : {T}\n%r = my.mm %w, %w")),
    "types behind an alias": (
        "my.mm",
        f"!t = {T}\n" + function("%w = my.weights : !t\n%r = my.mm %w, %w : f32"),
    ),
    "types only at the use": (
        "my.mm",
        function(f"%w = my.load {{n = 1 : i64}}\n%r = my.mm %w, %w : ({T}, {T}) -> {T}"),
    ),
    "captured": ("my.mm", function("my.region {\n%r = my.mm %a, %b : f32\n}")),
    "an unknown property": (
        "arith.mulf",
        function(f'%r = "arith.mulf"(%a, %b) <{{mode}}> : ({T}, {T}) -> {T}'),
    ),
    "a distance": ("linalg.generic", function(generic(DISTANCE))),
    "two terms": (
        "linalg.generic",
        function(generic(PRODUCT + "%t = arith.addf %z, %p : f32\n%s = arith.addf %t, %x : f32")),
    ),
    "a product op and a sum op": ("linalg.reduce", multiplied_then_summed("%l")),
    "scalar loops": ("arith.addf", in_loops("%m, 0")),
    "a branch in scalar loops": (
        "arith.addf",
        in_loops("%m, 0")
        .replace("%x =", "affine.if affine_set<(k) : (k >= 1)>(%k) {\n%x =")
        .replace("} }", "} } }"),
    ),
    "an iter_arg": (
        "math.fma",
        function(
            "%0 = arith.constant 0.0 : f32\n"
            "%r = affine.for %k = 0 to 5 iter_args(%z = %0) -> f32 {\n"
            f"%x = tensor.extract %a[%k, %k] : {T}\n%y = tensor.extract %b[%k, %k] : {T}\n"
            "%s = math.fma %x, %y, %z : f32\naffine.yield %s : f32\n}"
        ),
    ),
    "vector.contract": (
        "vector.contract",
        function(
            f"%r = vector.contract {{{maps('m, k', 'k, n', 'm, n')}, {VECTOR_KINDS}}} "
            f"%a, %b, %c : {V}, {V} into {V}",
            V,
        ),
    ),
    "a vector dot product": (
        "vector.reduction",
        function(
            "%p = arith.mulf %a, %b : vector<5xf32>\n"
            "%r = vector.reduction <add>, %p : vector<5xf32> into f32",
            "vector<5xf32>",
        ),
    ),
}
HARMLESS = {
    "one tensor": function(f"%n = my.count : index\n%r = my.tile %a, %n : {T}"),
    "scalars": function("%n = my.count : index\n%r = my.add %n, %n : index"),
    "a return": f"util.func @f(%a: {T}) -> ({T}, {T}) {{\nutil.return %a, %a : {T}, {T}\n}}",
    "squares": function(generic("%p = arith.mulf %x, %x : f32\n%s = arith.addf %z, %p : f32")),
    "a maximum of products": function(generic(PRODUCT + "%s = arith.maximumf %z, %p : f32")),
    "elementwise loops": in_loops("%m, %k"),
    "a weighted sum of a whole tensor": multiplied_then_summed("%e"),
}


@pytest.mark.parametrize(("name", "text"), UNJUDGED.values(), ids=list(UNJUDGED))
def test_the_gate_names_what_it_cannot_judge_unless_told_to_ignore_it(name, text):
    outcome = run_text(text, GATE)
    assert (outcome.status, outcome.text, codes(outcome)) == (4, "", ["cannot-judge"])
    assert f"cannot judge {name}:" in said(outcome)
    assert run_text(text, f"{GATE} ignore=other.op").status == 4
    assert run_text(text, f"{GATE} ignore=other.op,{name[:-1]}*").status == 0
    assert codes(run_text(text, "--align=16")) == ["ops-left-alone"]


@pytest.mark.parametrize("text", HARMLESS.values(), ids=list(HARMLESS))
def test_the_gate_passes_what_cannot_be_a_matmul(text):
    outcome = run_text(text, "--align=16", GATE)
    assert (outcome.status, codes(outcome)) == (0, [])


def test_a_fault_outweighs_an_op_that_is_not_judged():
    outcome = run_text(matmul(3, 16, 16) + DENSE, GATE)
    assert (outcome.status, codes(outcome)) == (1, ["not-aligned", "cannot-judge"])


def test_op_rules_out_a_known_op_but_not_an_unknown_one():
    aligned, flag = matmul(16, 16, 16), f"{GATE} op=linalg.matmul"
    assert run_text(aligned + function(generic(DISTANCE)), flag).status == 0
    assert run_text(aligned + DENSE, flag).status == 4


def test_a_test_can_expect_the_error():
    text = function(f"// expected-error @below {{{{cannot judge}}}}\n%r = my.dense %a, %b : {T}")
    assert run_text(text, GATE, "--verify-diagnostics").status == 0


def test_many_unknown_ops_give_few_errors_and_the_likely_matmul_comes_first():
    names = [*(f"my.op{n % 40}" for n in range(200)), "my.conv2d"]
    outcome = run_text(function("\n".join(f"{name} %a, %b : {T}" for name in names)), GATE)
    assert len(outcome.messages) == 4
    assert "my.conv2d" in outcome.messages[0].message
    assert "my.op0 (and 4 more of that name)" in outcome.messages[1].message
    assert "my.op26, and 13 more" in outcome.messages[3].notes[0].message


@pytest.mark.parametrize("flag", ["--align=16", "--pad=16", "--pack=m=4"])
def test_a_pass_warns_once_of_unknown_ops(flag):
    text = matmul(16, 16, 16) + function(f"my.one %a, %b : {T}\nmy.two %a, %b : {T}")
    outcome = run_text(text, flag, "--pad=16")
    assert (outcome.status, codes(outcome)) == (0, ["ops-left-alone"])
    assert "my.one, my.two" in said(outcome)
    assert not run_text(text, f"{flag} ignore=my.*").messages


def test_the_gate_excuses_the_dims_that_max_work_leaves_alone():
    text, options = matmul(3, 30, 16), "16 max-work=2"
    assert run_text(text, f"--align={options}", f"--require-aligned={options}").status == 0
    assert "m = 3 is not" in said(run_text(text, f"--align={options}", GATE))
    unaligned = run_text(text, f"--require-aligned={options}")
    assert unaligned.messages[0].message.endswith("aligned: n = 30 is not a multiple of 16")


def test_the_gate_excuses_a_dim_that_is_tied_to_a_costly_one():
    t = "tensor<13x13xf32>"
    text = function(
        f"%r = linalg.matmul ins(%a, %b : {t}, {t}) outs(%c : {t}) -> {t}\n"
        f"%s = linalg.matmul ins(%r, %b : {t}, {t}) outs(%c : {t}) -> {t}",
        t,
    )
    options = "n=2 k=15 max-work=2"  # Either multiple is cheap, but a dim that has both is not.
    assert run_text(text, f"--align={options}", f"--require-aligned={options}").status == 0


@pytest.mark.parametrize(
    ("text", "options", "warning"),
    [
        (matmul(8, 16, 16), "16", None),
        (matmul(7, 16, 16), "16", "2.3 times its multiply-adds$"),
        (matmul("?", 4, 16), "16", "4.0 times"),
        (matmul(4, 16, 16) + matmul(2, 16, 32), "16", "8.0 times .* more than double: 1"),
        (matmul(4, 16, 16), "16 max-work=4", None),
        (matmul(8, 8, 8), "16 max-work=2", "8.0 times"),
    ],
)
def test_align_warns_once_if_the_work_more_than_doubles(text, options, warning):
    messages = run_text(text, f"--align={options}").messages
    assert [message.code for message in messages] == ["more-work"] * bool(warning)
    for message in messages:
        assert re.search(warning, message.message)
        assert "max-work" in message.notes[0].message


B, ONE = "tensor<1x5x5xf32>", "tensor<1xf32>"
ONNX = (
    "attributes {torch.onnx_meta.ir_version = 8 : si64, torch.onnx_meta.opset_version = 17 : si64}"
)
ATTENTION = maps("b, m, d", "b, k, d", "b, k, n", "", "b, m, n", loops="b, m, n, d, k")
FRONT_ENDS = {
    "tosa.": (
        B,
        "",
        f'%z = "tosa.const"() <{{values = dense<0.0> : {ONE}}}> : () -> {ONE}\n'
        f"%r = tosa.matmul %a, %a, %z, %z : ({B}, {B}, {ONE}, {ONE}) -> {B}",
    ),
    "stablehlo.": (T, "", f"%r = stablehlo.dot %a, %a : ({T}, {T}) -> {T}"),
    "torch.aten.": (TORCH, "", f"%r = torch.aten.mm %a, %a : {TORCH}, {TORCH} -> {TORCH}"),
    "torch.operator": (
        TORCH,
        ONNX,
        f'%r = torch.operator "onnx.MatMul"(%a, %a) : ({TORCH}, {TORCH}) -> {TORCH}',
    ),
    "iree_linalg_ext.attention": (
        B,
        "",
        f"%s = arith.constant 1.0 : f32\n%e = tensor.empty() : {B}\n"
        f"%r = iree_linalg_ext.attention <{ATTENTION}> {{unheard_of}} "
        f"ins(%a, %a, %a, %s : {B}, {B}, {B}, f32) outs(%e : {B}) {{\n"
        f"^bb0(%x: f32):\niree_linalg_ext.yield %x : f32\n}} -> {B}",
    ),
}


@pytest.mark.parametrize(
    "prefix",
    [
        pytest.param(p, marks=llvm.needs_llvm if p == "tosa." else llvm.needs_iree)
        for p in LOWERINGS
    ],
)
def test_the_command_in_the_hint_gives_a_file_that_can_be_aligned(prefix):
    type_, attributes, body = FRONT_ENDS[prefix]
    text = f"func.func @f(%a: {type_}) -> {type_} {attributes} {{\n{body}\nreturn %r : {type_}\n}}"
    hint = run_text(text, GATE).messages[-1].notes[0].message
    tool, *flags = shlex.split(hint.partition("first: ")[2])
    lowered = {"mlir-opt": llvm.mlir_opt, "iree-opt": llvm.iree_opt}[tool](text, *flags)
    assert set(codes(run_text(lowered, GATE))) == {"not-aligned"}
    assert run_text(lowered, "--align=16", GATE).status == 0

"""`--inline`, `--symbol-dce`, `--strip-debuginfo`, generalizing, and canonicalize's options."""

import random
import re

import pytest

from tests.support import llvm
from tests.support.programs import linalg_op

SYMBOLS = """
memref.global "private" @unused_global : memref<2xf32>
memref.global "private" @table : memref<2xf32>
func.func private @unused_declaration()
func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}
func.func private @reads() {
  %t = memref.get_global @table : memref<2xf32>
  return
}
func.func private @in_attribute()
module @inner attributes {sym_visibility = "private"} {
  func.func nested @reached()
  func.func nested @reads()
}
module @lost attributes {sym_visibility = "private"} {
  func.func private @gone()
}
func.func @main() attributes {a = [{b = @in_attribute}], c = @inner::@reached} {
  call @reads() : () -> ()
  return
}
"""
LOCATED = """\
#here = loc("a.py":1:2)
#kept = loc("b.py":3:4)
func.func @f(%x: f32 loc(#here)) -> f32 attributes {from = #kept, too = loc("c.py":5:6)} {
  // loc(in a comment)
  %y = arith.negf %x : f32 loc(fused[#here, "name(" ("d.py":7:8)])  // stays
  "my.op"() ({
  ^bb0(%i: index loc("e.py":1:1)):
    "my.end"() {text = " loc(text)"} : () -> () loc(#late)
  }) : () -> ()
  return %y : f32 loc(unknown)
} loc(#here)
#late = loc("f.py":9:9)
"""
BRANCHY = """
func.func private @pick(%c: i1, %a: f32, %b: f32) -> f32 {
  cf.cond_br %c, ^yes, ^no
^yes:
  return %a : f32
^no:
  %n = arith.negf %b : f32
  return %n : f32
}
"""


def symbols(text):
    return re.findall(r"(?:func\.func|memref\.global|module)[^@\n]*@(\w+)", text)


@llvm.needs_llvm
def test_symbol_dce_is_as_in_mlir_opt(padopt):
    out = padopt("--symbol-dce", text=SYMBOLS).out
    assert symbols(out) == ["table", "reads", "in_attribute", "inner", "reached", "main"]
    assert out == llvm.mlir_opt(SYMBOLS, "--symbol-dce")


@pytest.mark.parametrize("flags", [[], ["--keep-names"]])
@pytest.mark.parametrize(
    "user",
    [
        "my.call @helper()",
        'my.call @"helper"',
        'my.call "helper"',
        "my.call #alias",
        '"my.call"() <{to = @elsewhere::@helper}> : () -> ()',
        '"my.call"() {to = ["helper"]} : () -> ()',
        "%0 = ub.poison : !my.pointer<@helper>",
    ],
)
def test_an_unknown_op_may_name_a_symbol_in_any_way(padopt, user, flags):
    text = f"#alias = [@helper]\nfunc.func private @helper()\nfunc.func private @other()\n{user}\n"
    assert symbols(padopt("--symbol-dce", *flags, text=text).out) == ["helper"]


def test_a_symbol_that_holds_an_unknown_op_stays_with_what_it_names(padopt):
    text = "func.func private @g()\nfunc.func private @f() {\nmy.call @g\nreturn\n}"
    _, out, err = padopt("--symbol-dce", "--remarks", text=text)
    assert symbols(out) == ["g", "f"] and "[holds-unknown-op]" in err


@llvm.needs_llvm
def test_strip_debuginfo_is_as_in_mlir_opt(padopt):
    flags = "--strip-debuginfo", "--mlir-print-debuginfo", "--mlir-print-local-scope"
    out = padopt(*flags, text=LOCATED).out
    theirs = llvm.mlir_opt(LOCATED, *flags, "--allow-unregistered-dialect")
    assert out.strip() == theirs.strip() and "a.py" not in out


def test_strip_debuginfo_edits_kept_text(padopt):
    assert padopt("--strip-debuginfo", "--keep-names", text=LOCATED).out == (
        """\
#kept = loc("b.py":3:4)
func.func @f(%x: f32) -> f32 attributes {from = #kept, too = loc("c.py":5:6)} {
  // loc(in a comment)
  %y = arith.negf %x : f32  // stays
  "my.op"() ({
  ^bb0(%i: index):
    "my.end"() {text = " loc(text)"} : () -> ()
  }) : () -> ()
  return %y : f32
}
"""
    )
    foreign = '#l = loc("a.py":1:2)\nmy.func @f(%x: f32 loc(#l)) {\nmy.return %x\n}'
    assert "a.py" in padopt(text=foreign).out
    assert "loc" not in padopt("--strip-debuginfo", text=foreign).out


@llvm.needs_llvm
@pytest.mark.parametrize("kind", ["matmul", "batch", "conv", "pooling", "quantized"])
def test_generalized_ops_compute_the_same(padopt, kind):
    program = linalg_op(1, kind)
    out = padopt("--linalg-generalize-named-ops", text=program.text).out
    assert set(re.findall(r"= (linalg\.\w+)", out)) == {"linalg.generic"}
    assert out != padopt(text=program.text).out
    theirs = llvm.mlir_opt(program.text, "--linalg-generalize-named-ops")
    assert llvm.mlir_opt(out, "--canonicalize") == llvm.mlir_opt(theirs, "--canonicalize")
    llvm.assert_same_results(program.text, out, *program.inputs)


def calling_program(seed):
    """Functions that call earlier ones, some with branches, and a loop of calls in @main."""
    pick, text, straight = random.Random(seed), BRANCHY, []
    for n in range(4):
        lines, values = [], ["%a", "%b"]
        may_branch = n % 2
        for step in range(4):
            x, y = pick.choices(values, k=2)
            callees = [f"f{m}" for m in range(n)] + ["pick"] if may_branch else straight
            if callees and pick.random() < 0.6:
                op = f"call @{pick.choice(callees)}(%c, {x}, {y}) : (i1, f32, f32) -> f32"
            else:
                op = f"arith.{pick.choice(['subf', 'mulf', 'maximumf'])} {x}, {y} : f32"
            lines.append(f"%v{step} = {op}")
            values.append(f"%v{step}")
        body = "\n".join([*lines, "%r = arith.subf %v3, %v2 : f32", "return %r : f32"])
        text += f"func.func private @f{n}(%c: i1, %a: f32, %b: f32) -> f32 {{\n{body}\n}}\n"
        straight += [] if may_branch else [f"f{n}"]
    return f"""{text}func.func @main(%t: tensor<4xf32>) -> tensor<4xf32> {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %a = tensor.extract %t[%c0] : tensor<4xf32>
      %b = tensor.extract %t[%c1] : tensor<4xf32>
      %c = arith.cmpf olt, %a, %b : f32
      %s = call @f3(%c, %a, %b) : (i1, f32, f32) -> f32
      %u = call @pick(%c, %s, %a) : (i1, f32, f32) -> f32
      %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%o = %t) -> tensor<4xf32> {{
        %x = tensor.extract %o[%i] : tensor<4xf32>
        %y = func.call @f2(%c, %x, %u) : (i1, f32, f32) -> f32
        %z = arith.addf %y, %u : f32
        %n = tensor.insert %z into %o[%i] : tensor<4xf32>
        scf.yield %n : tensor<4xf32>
      }}
      return %r : tensor<4xf32>
    }}"""


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(4))
def test_inlined_programs_compute_the_same(padopt, seed):
    text = calling_program(seed)
    status, out, err = padopt("--inline", "--canonicalize=region-simplify=aggressive", text=text)
    assert (status, err, symbols(out)) == (0, "", ["main"]) and "call" not in out
    llvm.assert_same_results(text, out, [(4,)])
    kept = padopt("--inline", "--keep-names", text=text).out
    assert padopt(text=kept).out == padopt("--inline", text=text).out


@llvm.needs_llvm
@pytest.mark.parametrize("flag", ["--inline", "--inline=default-pipeline="])
def test_inline_is_as_in_mlir_opt(padopt, flag):
    text = """func.func private @outside(i32) -> i32
    func.func private @never_called() { return }
    func.func private @left(%x: i32) -> i32 attributes {no_inline} { return %x : i32 }
    func.func @public(%x: i32, %y: i32) -> i32 {
      %s = arith.addi %x, %y : i32
      %o = call @outside(%s) : (i32) -> i32
      return %o : i32
    }
    func.func private @middle(%x: i32) -> i32 {
      %zero = arith.constant 0 : i32
      %r = call @public(%x, %zero) : (i32, i32) -> i32
      return %r : i32
    }
    func.func @main(%x: i32) -> i32 {
      %a = call @middle(%x) : (i32) -> i32
      %b = call @left(%a) : (i32) -> i32
      return %b : i32
    }"""
    out = padopt(flag, text=text).out
    assert symbols(out) == ["outside", "left", "public", "main"]
    assert out == llvm.mlir_opt(text, flag)


@pytest.mark.parametrize(
    ("body", "holder", "code"),
    [
        ("func.call @g(%i) : (index) -> ()", "scf.execute_region {{ {}\nscf.yield }}", "recursive"),
        ("my.op %i", "{}", "holds-unknown-op"),
        ("", "my.region {{\n{}\n}}", "holds-unknown-op"),
        ("cf.br ^next\n^next:", "scf.forall (%j) in (4) {{ {} }}", "needs-blocks"),
        ("affine.for %k = 0 to %i {}", "scf.forall (%j) in (4) {{ {} }}", "affine-scope"),
        (
            "%m = memref.alloca() : memref<9xf32>",
            "scf.forall (%j) in (4) {{ {} }}",
            "stack-would-grow",
        ),
        (
            "%m = memref.alloca() : memref<9xf32>",
            "cf.br ^a\n^a:\n{}\ncf.br ^a\n^b:",
            "stack-would-grow",
        ),
    ],
)
def test_calls_that_stay(padopt, body, holder, code):
    call = holder.format("func.call @g(%n) : (index) -> ()")
    text = f"func.func private @g(%i: index) {{\n{body}\nreturn\n}}\n"
    text += f"func.func @f(%n: index) {{\n{call}\nreturn\n}}"
    _, out, err = padopt("--inline=default-pipeline=", "--remarks", text=text)
    assert out == padopt(text=text).out and f"[{code}]" in err


def test_calls_that_double_stop_at_the_limit(padopt, monkeypatch):
    monkeypatch.setattr("padopt.passes.builtin.inline.MAX_COPIED_OPS", 100)
    calls = "call @f{0}() : () -> ()\n" * 2
    text = "func.func private @f0()\n" + "".join(
        f"func.func @f{n + 1}() {{\n{calls.format(n)}return\n}}\n" for n in range(40)
    )
    status, out, err = padopt("--inline", "--remarks", text=text)
    assert status == 0 and "[too-large]" in err and 32 <= out.count("call @f0") < 200


def test_the_limit_is_foreseen_before_that_many_ops_are_copied(padopt, monkeypatch):
    monkeypatch.setattr("padopt.passes.builtin.inline._OPS_COPIED_ON_TRIAL", 100)
    calls = "call @f{0}() : () -> ()\n" * 2
    chain = "".join(f"func.func @f{n + 1}() {{\n{calls.format(n)}return\n}}\n" for n in range(40))
    _, out, err = padopt("--inline", "--remarks", text=f"func.func private @f0()\n{chain}")
    assert "[too-large]" in err and out.count("call @") < 300
    # Few calls are past the trial, but their forecast is below the limit.
    short = chain[: chain.index("func.func @f9")]
    assert "call @f1" not in padopt("--inline", text=f"func.func private @f0()\n{short}").out


def test_a_function_that_never_returns_is_inlined_only_where_a_block_may_end(padopt):
    text = """func.func private @fail() -> index { ub.unreachable }
    func.func @f(%c: i1) -> index {
      scf.if %c {
        %never = func.call @fail() : () -> index
      }
      %r = call @fail() : () -> index
      return %r : index
    }"""
    status, out, err = padopt("--inline", "--remarks", text=text)
    assert status == 0 and "[needs-blocks]" in err
    assert (out.count("call @fail"), out.count("ub.unreachable")) == (1, 2)


def test_inline_options_and_indirect_calls(padopt):
    text = f"""{BRANCHY}func.func @f(%c: i1, %a: f32) -> f32 {{
      %g = constant @pick : (i1, f32, f32) -> f32
      %r = call_indirect %g(%c, %a, %a) : (i1, f32, f32) -> f32
      return %r : f32
    }}"""
    assert symbols(padopt("--inline", text=text).out) == ["f"]
    for option in ("inlining-threshold=100", "max-iterations=0"):
        assert "call_indirect" in padopt(f"--inline={option}", text=text).out


def test_limits_on_canonicalize(padopt):
    chain = "".join(f"%v{n + 1} = arith.addi %v{n}, %zero : i32\n" for n in range(5))
    text = f"func.func @f(%v0: i32) -> i32 {{\n%zero = arith.constant 0 : i32\n{chain}"
    text += "return %v5 : i32\n}"

    def left(options):
        status, out, err = padopt(f"--canonicalize={options}", "--keep-names", text=text)
        assert (status, err) == (0, "")
        return re.findall(r"(%\w+) = arith.addi", out)

    assert left("max-iterations=-1 test-convergence") == []
    assert left("max-iterations=1 max-num-rewrites=2") == ["%v3", "%v4", "%v5"]
    assert len(left("max-iterations=2 max-num-rewrites=2")) == 1
    assert left("max-iterations=1 max-num-rewrites=2 top-down=false")[0] == "%v1"
    status, _, err = padopt("--canonicalize=max-iterations=1 test-convergence", text=text)
    assert status == 1 and "[not-settled]" in err


@pytest.mark.parametrize(
    ("level", "labels"),
    [
        ("disabled", ["^a(%u: f32)", "^b", "^never"]),
        ("normal", ["^a", "^b"]),
        ("aggressive", ["^a"]),
    ],
)
def test_region_simplify(padopt, level, labels):
    text = """func.func @f(%c: i32, %x: f32, %y: f32) -> f32 {
      cf.switch %c : i32, [default: ^b, 1: ^a(%x : f32), 2: ^b]
    ^a(%u: f32):
      return %y : f32
    ^b:
      return %y : f32
    ^never:
      return %x : f32
    }"""
    out = padopt(f"--canonicalize=region-simplify={level}", "--keep-names", text=text).out
    assert re.findall(r"(?m)^\s*(\^.*):$", out) == labels

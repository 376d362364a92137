"""Pairs of programs, each aimed at one assumption in the meaning of an op."""

import pytest

from padopt.driver import Status
from tests.support.equivalence import run_checked, said
from tests.support.proofs import is_proved

T, M, ONE = "tensor<4xf32>", "memref<4xf32>", "tensor<1xf32>"
PRELUDE = """
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c3 = arith.constant 3 : index
%nine = arith.constant 9.0 : f32
"""


def pair(arguments, type_, body, first, second, beside=""):
    """Two programs that define %r. They have `first` and `second` in place of the body's `$`."""
    text = (
        f"func.func @f({arguments}) -> {type_} {{{PRELUDE}{body}\nreturn %r : {type_}\n}}{beside}"
    )
    return text.replace("$", first), text.replace("$", second)


def swapped(arguments, type_, body, first, second, beside=""):
    """Two programs that run `first` and `second` in opposite orders."""
    return pair(arguments, type_, body, f"{first}\n{second}", f"{second}\n{first}", beside)


def buffer(name, op="alloc"):
    """Allocates a buffer that holds %x."""
    return f"""{name} = memref.{op}() : {M}
      bufferization.materialize_in_destination %x in writable {name} : ({T}, {M}) -> ()\n"""


def to_tensor(name, source):
    return f"{name} = bufferization.to_tensor {source} restrict : {M} to {T}\n"


def constant_result(type_, body, bits):
    return pair("", type_, "$", body, f"%r = arith.constant {bits} : {type_}")


def forall(body, offset="%i", count=3, size=1):
    """A loop that starts from %x, and whose iterations insert %s."""
    return f"""%r = scf.forall (%i) in ({count}) shared_outs(%o = %x) -> {T} {{
      %next = arith.addi %i, %c1 : index
      {body}
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %s into %o[{offset}] [{size}] [1] : tensor<{size}xf32> into {T}
      }}
    }}"""


def narrow_loop(type_, upper, step, compare=""):
    return f"""%l = arith.constant 0 : {type_}
      %u = arith.constant {upper} : {type_}
      %s = arith.constant {step} : {type_}
      %r = scf.for {compare} %i = %l to %u step %s iter_args(%a = %x) -> f32 : {type_} {{
        %b = arith.addf %a, %x : f32
        scf.yield %b : f32
      }}"""


X = f"%x: {T}"
FILL = f"linalg.fill ins(%nine : f32) outs(%m : {M})"
FREE = f"memref.dealloc %m : {M}"
NEGATE = f"%r = arith.negf %t : {T}"
BACKED = buffer("%m") + to_tensor("%t", "%m")
HALF = "memref<2xf32, strided<[1], offset: 1>>"
SHIFT = """{ %j = arith.addi %i, %c1 : index
  %v = memref.load %m[%i] : memref<4xf32>
  memref.store %v, %m[%j] : memref<4xf32> }"""
FMA = """%a = arith.constant {} : {type_}
  %b = arith.constant {} : {type_}
  %c = arith.constant {} : {type_}
  %f = math.fma %a, %b, %c : {type_}
  %r = arith.bitcast %f : {type_} to i{width}"""
DIFFERENT = {
    "index remainder leaves its guard": pair(
        "",
        "index",
        """%x = arith.constant -9223372036854775808 : index
        %y = arith.constant -1 : index
        $""",
        "%r = arith.constant 0 : index",
        "%r = index.rems %x, %y",
    ),
    "zero is raised to a negative power": pair(
        "%x: i32",
        "i32",
        """%zero = arith.constant 0 : i32
        %minus = arith.constant -1 : i32
        $
        %r = arith.addi %x, %x : i32""",
        "",
        "%p = math.ipowi %zero, %minus : i32",
    ),
    "a ceiling division becomes affine": pair(
        "%x: index, %y: index",
        "index",
        "$",
        "%r = arith.ceildivsi %x, %y : index",
        "%r = affine.apply affine_map<(d)[s] -> (d ceildiv s)>(%x)[%y]",
    ),
    "indices are declared disjoint": pair(
        "%x: index, %y: index",
        "index",
        "%r = affine.linearize_index $ [%x, %y] by (4) : index",
        "",
        "disjoint",
    ),
    "a signed counter wraps": pair(
        "%x: f32", "f32", "$", narrow_loop("i32", 120, 50), narrow_loop("i8", 120, 50)
    ),
    "an unsigned counter wraps": pair(
        "%x: f32", "f32", "$", narrow_loop("i32", 250, 100), narrow_loop("i8", 250, 100, "unsigned")
    ),
    "an unsigned integer rounds twice to bf16": constant_result(
        "bf16",
        "%k = arith.constant 0x8080000000000001 : i64\n%r = arith.uitofp %k : i64 to bf16",
        "0x5F00",
    ),
    "negf quiets a signalling NaN": constant_result(
        "i16",
        """%f = arith.constant 0x7F81 : bf16
        %g = arith.negf %f : bf16
        %r = arith.bitcast %g : bf16 to i16""",
        "0xFFC1",
    ),
    "clampf ignores the sign of zero": constant_result(
        "f32",
        """%x = arith.constant 0.0 : f32
        %low = arith.constant -0.0 : f32
        %r = math.clampf %x to [%low, %nine] : f32""",
        "-0.0",
    ),
    "a stride of 0 is read": pair(
        f"{X}, %s: index",
        "tensor<2xf32>",
        f"$\n%r = tensor.extract_slice %x[0] [2] [%m] : {T} to tensor<2xf32>",
        "%m = arith.addi %s, %c0 : index",
        "%m = arith.maxsi %s, %c1 : index",
    ),
    "a stride of 0 is written": pair(
        f"{X}, %p: tensor<2xf32>, %s: index",
        T,
        f"$\n%r = tensor.insert_slice %p into %x[0] [2] [%m] : tensor<2xf32> into {T}",
        "%m = arith.addi %s, %c0 : index",
        "%m = arith.maxsi %s, %c1 : index",
    ),
    "a thread reads what an earlier one writes": pair(
        X, T, forall(f"%s = tensor.extract_slice $[%i] [1] [1] : {T} to {ONE}", "%next"), "%x", "%o"
    ),
    "a thread reads what a later one writes": pair(
        X, T, forall(f"%s = tensor.extract_slice $[%next] [1] [1] : {T} to {ONE}"), "%x", "%o"
    ),
    "a thread extracts an element that another writes": pair(
        X,
        T,
        forall(f"""%e = tensor.extract $[%c0] : {T}
            %n = arith.negf %e : f32
            %s = tensor.splat %n : {ONE}"""),
        "%x",
        "%o",
    ),
    "threads write one element": pair(
        X,
        T,
        "$",
        f"""%s = tensor.extract_slice %x[2] [1] [1] : {T} to {ONE}
        %r = tensor.insert_slice %s into %x[0] [1] [1] : {ONE} into {T}""",
        forall(f"%s = tensor.extract_slice %x[%i] [1] [1] : {T} to {ONE}", "0"),
    ),
    "a loop over a buffer becomes parallel": pair(
        f"%m: {M}",
        "index",
        f"$ {SHIFT}\n%r = arith.constant 0 : index",
        "scf.for %i = %c0 to %c3 step %c1",
        "scf.parallel (%i) = (%c0) to (%c3) step (%c1)",
    ),
    "a use moves past a write": swapped(X, T, BACKED + "$", NEGATE, FILL),
    "a use moves past a dealloc": swapped(X, T, BACKED + "$", NEGATE, FREE),
    "a use of a slice moves past a write": swapped(
        X,
        ONE,
        BACKED + f"%s = tensor.extract_slice %t[1] [1] [1] : {T} to {ONE}\n$",
        f"%r = arith.negf %s : {ONE}",
        FILL,
    ),
    "a copy of a backed tensor is dropped": pair(
        X,
        T,
        BACKED + f"$\n{FILL}",
        f"%r = linalg.copy ins(%t : {T}) outs(%x : {T}) -> {T}",
        f"%r = tensor.cast %t : {T} to {T}",
    ),
    "a use moves past a write to a global": swapped(
        X,
        T,
        f"%m = memref.get_global @g : {M}\n" + to_tensor("%t", "%m") + "$",
        f"%r = arith.addf %t, %x : {T}",
        FILL,
        f'memref.global "private" @g : {M} = dense<1.0>',
    ),
    "a constant global is written": pair(
        X,
        T,
        f"%m = memref.get_global @g : {M}\n$\n%r = arith.negf %x : {T}",
        "",
        FILL,
        f'memref.global "private" constant @g : {M} = dense<1.0>',
    ),
    "a stack buffer is returned": pair(
        X, T, buffer("%m", "$") + to_tensor("%r", "%m"), "alloc", "alloca"
    ),
    "a slice of a stack buffer is returned": pair(
        X,
        ONE,
        buffer("%m", "$")
        + to_tensor("%t", "%m")
        + f"%r = tensor.extract_slice %t[1] [1] [1] : {T} to {ONE}",
        "alloc",
        "alloca",
    ),
    "a stack buffer is returned through a whole insertion": pair(
        X,
        T,
        buffer("%m", "$")
        + to_tensor("%t", "%m")
        + f"%r = tensor.insert_slice %t into %x[0] [4] [1] : {T} into {T}",
        "alloc",
        "alloca",
    ),
    "a stack buffer leaves its scope": pair(
        X,
        T,
        f"%m = memref.alloca_scope -> {M} {{\n"
        + buffer("%b", "$")
        + f"memref.alloca_scope.return %b : {M} }}\n"
        + to_tensor("%t", "%m")
        + NEGATE,
        "alloc",
        "alloca",
    ),
    "a stack buffer is freed": pair(
        X, T, buffer("%m", "$") + f"{FREE}\n%r = arith.negf %x : {T}", "alloc", "alloca"
    ),
    "a buffer is freed twice": pair(
        X, T, buffer("%m") + f"{FREE}\n$\n%r = arith.negf %x : {T}", "", FREE
    ),
    "a write moves past a dealloc": swapped(
        X, T, buffer("%m") + f"$\n%r = arith.negf %x : {T}", FILL, FREE
    ),
    "a copy out of a view becomes a cast": pair(
        f"%m: {M}",
        "f32",
        f"""%v = memref.subview %m[%c1] [2] [1] : {M} to memref<2xf32, strided<[1], offset: ?>>
        $
        %r = memref.load %d[%c0] : memref<2xf32>""",
        """%d = memref.alloc() : memref<2xf32>
        memref.copy %v, %d : memref<2xf32, strided<[1], offset: ?>> to memref<2xf32>""",
        "%d = memref.cast %v : memref<2xf32, strided<[1], offset: ?>> to memref<2xf32>",
    ),
    "a copy between overlapping views loses its temporary": pair(
        f"%m: {M}",
        "index",
        f"""%a = memref.subview %m[0] [2] [1] : {M} to memref<2xf32, strided<[1]>>
        %b = memref.subview %m[1] [2] [1] : {M} to {HALF}
        $
        %r = arith.constant 0 : index""",
        f"""%t = memref.alloc() : memref<2xf32>
        memref.copy %a, %t : memref<2xf32, strided<[1]>> to memref<2xf32>
        memref.copy %t, %b : memref<2xf32> to {HALF}""",
        f"memref.copy %a, %b : memref<2xf32, strided<[1]>> to {HALF}",
    ),
}
SAME = {
    "a bitcast there and back": pair(
        "%x: tensor<64x64xi16>",
        "tensor<64x64xi16>",
        "$",
        """%f = arith.bitcast %x : tensor<64x64xi16> to tensor<64x64xbf16>
        %r = arith.bitcast %f : tensor<64x64xbf16> to tensor<64x64xi16>""",
        "%r = tensor.cast %x : tensor<64x64xi16> to tensor<64x64xi16>",
    ),
    "a narrow counter just fits": pair(
        "%x: f32", "f32", "$", narrow_loop("i32", 100, 127), narrow_loop("i8", 100, 127)
    ),
    "a stride of 0 repeats an element": pair(
        X,
        "tensor<9xf32>",
        "$",
        f"%r = tensor.extract_slice %x[1] [9] [%c0] : {T} to tensor<9xf32>",
        f"%e = tensor.extract %x[%c1] : {T}\n%r = tensor.splat %e : tensor<9xf32>",
    ),
    "the last write along a stride of 0 stays": pair(
        f"{X}, %p: tensor<2xf32>",
        T,
        "$",
        f"%r = tensor.insert_slice %p into %x[3] [2] [%c0] : tensor<2xf32> into {T}",
        f"%e = tensor.extract %p[%c1] : tensor<2xf32>\n%r = tensor.insert %e into %x[%c3] : {T}",
    ),
    "a thread reads a part of its own tile": pair(
        X,
        T,
        "%c2 = arith.constant 2 : index\n"
        + forall(
            f"""%at = arith.muli %i, %c2 : index
            %p = tensor.extract_slice $[%at] [1] [1] : {T} to {ONE}
            %e = tensor.extract %p[%c0] : {ONE}
            %s = tensor.splat %e : tensor<2xf32>""",
            "%at",
            count=2,
            size=2,
        ),
        "%x",
        "%o",
    ),
    "a stack buffer is used in its scope": pair(
        X, T, buffer("%m", "$") + to_tensor("%t", "%m") + NEGATE, "alloc", "alloca"
    ),
}


@pytest.mark.parametrize("name", DIFFERENT)
def test_a_wrong_rewrite_is_refuted_and_not_proved(name):
    before, after = DIFFERENT[name]
    outcome = run_checked(before, other=after)
    assert outcome.status is Status.DIFFERENT, said(outcome)
    assert not is_proved(before, after)


@pytest.mark.parametrize("name", SAME)
def test_a_right_rewrite_passes_and_is_proved(name):
    before, after = SAME[name]
    outcome = run_checked(before, other=after)
    assert outcome.status is Status.DONE, said(outcome)
    assert is_proved(before, after)


@pytest.mark.parametrize(
    ("operands", "width", "fused", "rounded_twice"),
    [
        (("0x34000001", "0x3EFFFFFE", "0x3F800001"), 32, 0x3F800001, 0x3F800002),
        ((0.1, 10.0, -1.0), 64, 0x3C90000000000000, 0),
    ],
)
def test_an_fma_of_constants_rounds_once(operands, width, fused, rounded_twice):
    body = FMA.format(*operands, type_=f"f{width}", width=width)
    assert is_proved(*constant_result(f"i{width}", body, fused))
    assert not is_proved(*constant_result(f"i{width}", body, rounded_twice))


def test_the_bits_of_a_computed_nan_are_not_proved():
    body = """%zero = arith.constant 0.0 : f32
      %nan = arith.divf %zero, %zero : f32
      %r = arith.bitcast %nan : f32 to i32"""
    for bits in ("0x7FC00000", "0xFFC00000"):
        assert not is_proved(*constant_result("i32", body, bits)[::-1])


def test_a_mutable_global_is_not_taken_for_its_initial_value():
    before, after = pair(
        X,
        T,
        f"%m = memref.get_global @g : {M}\n$\n%r = arith.negf %x : {T}",
        FILL,
        "",
        f"memref.global @g : {M} = dense<1.0>",
    )
    assert run_checked(before, other=after).status is Status.UNDECIDED


@pytest.mark.parametrize("prints", ["", "vector.print %nine : f32"])
def test_a_callee_that_is_given_one_buffer_twice_does_not_speak_for_its_caller(prints):
    callee = f"""func.func private @g(%a: {M}, %m: {M}) -> f32 {{
      {PRELUDE} $
      return %r : f32
    }}"""
    before, after = swapped(
        f"%m: {M}",
        "f32",
        f"%r = call @g(%m, %m) : ({M}, {M}) -> f32\n{prints}",
        f"%r = memref.load %a[%c0] : {M}",
        FILL,
        callee,
    )
    status = run_checked(before, other=after).status
    assert status is (Status.UNDECIDED if prints else Status.DIFFERENT)

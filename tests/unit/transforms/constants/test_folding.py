import re

import pytest

from padopt.transforms.constants import repeated_nests
from tests.support import llvm
from tests.support.data import make_arguments, split_type, tensor_type
from tests.support.equivalence import assert_equivalent
from tests.support.programs import tensor_chain
from tests.support.scripts import run_text

WEIGHTS = "dense<[" + ", ".join(str([float(r * 9 + c) for c in range(9)]) for r in range(5)) + "]>"
LAYER = f"""func.func @main(%x: tensor<3x5xf32>, %c: tensor<3x9xf32>) -> tensor<3x9xf32> {{
  %w = arith.constant {WEIGHTS} : tensor<5x9xf32>
  %y = linalg.matmul ins(%x, %w : tensor<3x5xf32>, tensor<5x9xf32>)
                     outs(%c : tensor<3x9xf32>) -> tensor<3x9xf32>
  return %y : tensor<3x9xf32>
}}"""


def pad(constant, value="0.5", element="f32", size=2, high=1, resources="", op="arith"):
    old, new = f"tensor<{size}x{element}>", f"tensor<{size + high}x{element}>"
    section = f"{{-# dialect_resources: {{ builtin: {{ {resources} }} }} #-}}" if resources else ""
    return f"""func.func @main() -> {new} {{
  %v = {op}.constant {value} : {element}
  %w = arith.constant {constant} : {old}
  %p = tensor.pad %w low[0] high[{high}] {{
  ^bb0(%i: index):
    tensor.yield %v : {element}
  }} : {old} to {new}
  return %p : {new}
}}
{section}"""


def folded(text, *flags):
    return run_text(text, "--fold-constants", *flags).text


def codes(text, flag="--fold-constants"):
    return [message.code for message in run_text(text, flag, "--remarks").messages]


@pytest.mark.parametrize(
    ("element", "given", "value", "result"),
    [
        ("i4", "[1, -8]", "7", "[1, -8, 7]"),
        ("i24", "[1, 70000]", "-2", "[1, 70000, -2]"),
        ("index", "[1, 2]", "3", "[1, 2, 3]"),
        ("bf16", "[0x7FC1, 0xFF80]", "0x7F80", "[0x7FC1, 0xFF80, 0x7F80]"),
        ("f32", "[0x7F800001, -0.0]", "0.0", "[0x7F800001, -0.000000e+00, 0.000000e+00]"),
        ("f8E4M3FN", "[1.0, 2.0]", "0.5", "[1.000000e+00, 2.000000e+00, 5.000000e-01]"),
    ],
)
def test_every_element_keeps_its_bits(element, given, value, result):
    text = folded(pad(f"dense<{given}>", value, element))
    assert f"dense<{result}>" in text and "tensor.pad" not in text


def test_complex_and_boolean_elements():
    pairs = pad(
        "dense<[(1.0, 2.0), (3.0, 4.0)]>", "[5.0 : f32, 6.0 : f32]", "complex<f32>", op="complex"
    )
    assert "(5.000000e+00,6.000000e+00)]>" in folded(pairs)
    assert "dense<[true, false, true]>" in folded(pad("dense<[true, false]>", "1", "i1"))


@pytest.mark.parametrize("flags", [(), ("--keep-names",)])
def test_a_resource_stays_a_resource_and_the_old_blob_goes(flags):
    text = pad("dense_resource<w>", resources='w: "0x400000000000803F00000040"')
    result = folded(text, "--verify-equivalence", *flags)
    assert re.findall(r'(\w+): "0x(\w+)"', result) == [
        ("w_folded", "400000000000803F000000400000003F")
    ]


def test_a_resource_without_its_data_is_left_alone():
    for text in pad("dense_resource<w>"), pad("dense_resource<w>", resources='w: "0x0400000000"'):
        assert folded(text) == run_text(text).text


def test_a_huge_splat_is_never_expanded():
    assert f"dense<5.000000e-01> : tensor<{10**12 + 1}xf32>" in folded(
        pad("dense<0.5>", size=10**12)
    )
    assert codes(pad("dense<1.0>", size=10**6)) == ["too-large"]


def test_limits_and_undefined_ops_are_declined():
    text = pad("dense<[1.0, 2.0]>")
    assert codes(text, "--fold-constants=max-bytes=11") == ["too-large"]
    assert codes(text, "--fold-constants=max-bytes=12") == ["folded"]
    assert codes(pad("dense<[1.0, 2.0]>", high=-1)) == ["undefined"]
    looping = """func.func @f() -> tensor<2xi8> {
      %w = arith.constant dense<[1, 2]> : tensor<2xi8>
      %r = affine.for %i = 0 to 1000000000 iter_args(%t = %w) -> tensor<2xi8> {
        affine.yield %t : tensor<2xi8>
      }
      return %r : tensor<2xi8>
    }"""
    assert codes(looping) == ["too-many-iterations"]


@llvm.needs_llvm
@pytest.mark.parametrize(
    ("flags", "shape"),
    [
        (["--align=4"], "8x12"),
        (["--tile=2,4,2", "--pad", "--hoist-padding"], "3x3x2x4"),
        (["--tile=2,4,2", "--pad", "--hoist-padding=transpose=1,0"], "3x3x4x2"),
        (["--pack=m=2 n=4 k=2"], "3x3x4x2"),
        (["--pack=m=2 n=4 k=2", "--lower-pack"], "3x3x4x2"),
    ],
)
def test_weights_are_padded_and_packed_once(flags, shape):
    result = run_text(LAYER, *flags, "--fold-constants", "--canonicalize").text
    assert re.findall(r"arith.constant dense<.*: tensor<(\S+)xf32>", result) == [shape]
    llvm.assert_same_results(LAYER, result, [(3, 5), (3, 9)], data=("mixed", "infinite"))


def test_a_tensor_that_is_used_again_is_not_written_in_place():
    text = """func.func @main() -> (tensor<3xi32>, tensor<3xi32>) {
      %w = arith.constant dense<[1, 2]> : tensor<2xi32>
      %e = tensor.empty() : tensor<3xi32>
      %a = tensor.insert_slice %w into %e[0] [2] [1] : tensor<2xi32> into tensor<3xi32>
      %b = tensor.insert_slice %w into %a[1] [2] [1] : tensor<2xi32> into tensor<3xi32>
      %s = tensor.extract_slice %a[1] [1] [1] : tensor<3xi32> to tensor<1xi32>
      %c = tensor.insert_slice %s into %b[0] [1] [1] : tensor<1xi32> into tensor<3xi32>
      return %b, %c : tensor<3xi32>, tensor<3xi32>
    }"""
    assert re.findall(r"dense<(.*?)>", folded(text)) == ["[1, 1, 2]", "[2, 1, 2]"]


def with_constant_arguments(program):
    """The program with the first of its inputs in place of its arguments."""
    header, _, body = program.text.partition("\n")
    lines = [re.sub(r"@main\(.*?\) ->", "@main() ->", header)]
    arrays = make_arguments(program.types, program.inputs[0], "mixed")
    for n, (type_, array) in enumerate(zip(program.types, arrays, strict=True)):
        if not type_.startswith("tensor"):
            lines.append(f"%arg{n} = arith.constant {array.tolist()} : {type_}")
            continue
        static = tensor_type(array.shape, split_type(type_)[1])
        lines.append(
            f"%k{n} = arith.constant dense<{array.tolist() if array.size else ''}> : {static}"
        )
        lines.append(f"%arg{n} = tensor.cast %k{n} : {static} to {type_}")
    return "\n".join([*lines, body])


def test_random_chains_of_constants_fold_to_what_they_compute():
    changed = 0
    for seed in range(30):
        text = with_constant_arguments(tensor_chain(seed))
        changed += assert_equivalent(text, "--fold-constants") != run_text(text).text
    assert changed >= 15


def test_threads_that_swap_two_outputs_read_both_before_they_write():
    t, one = "tensor<2xi32>", "tensor<1xi32>"
    text = f"""func.func @main() -> ({t}, {t}) {{
      %a = arith.constant dense<[1, 2]> : {t}
      %b = arith.constant dense<[3, 4]> : {t}
      %r:2 = scf.forall (%i) in (2) shared_outs(%x = %a, %y = %b) -> ({t}, {t}) {{
        %p = tensor.extract_slice %x[%i] [1] [1] : {t} to {one}
        %q = tensor.extract_slice %y[%i] [1] [1] : {t} to {one}
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %q into %x[%i] [1] [1] : {one} into {t}
          tensor.parallel_insert_slice %p into %y[%i] [1] [1] : {one} into {t}
        }}
      }}
      return %r#0, %r#1 : {t}, {t}
    }}"""
    assert "scf.forall" not in assert_equivalent(text, "--fold-constants")


@pytest.mark.parametrize("flags", [("--tile=m=2 n=4 k=2",), ("--tile=m=2 n=4 k=2 parallel=true",)])
def test_equal_layers_each_get_their_own_packed_weights(flags, monkeypatch):
    x, w = "tensor<3x5xf32>", "tensor<5x5xf32>"
    lines = [f"func.func @main(%x0: {x}) -> {x} {{"]
    for n in range(4):
        weights = [[float((r * 5 + c) * (n + 1) % 7 - 3) for c in range(5)] for r in range(5)]
        lines.append(f"%w{n} = arith.constant dense<{weights}> : {w}")
        lines.append(
            f"%x{n + 1} = linalg.matmul ins(%x{n}, %w{n} : {x}, {w}) outs(%x0 : {x}) -> {x}"
        )
    text = "\n".join([*lines, f"return %x4 : {x}", "}"])
    hoisted = run_text(text, *flags, "--pad", "--hoist-padding=forall=true").text
    numbered, number = [], repeated_nests._Numbering.of
    monkeypatch.setattr(
        repeated_nests._Numbering, "of", lambda *given: numbered.append(1) or number(*given)
    )
    packed = assert_equivalent(hoisted, "--fold-constants")
    assert len(set(re.findall(r"dense<.*> : tensor<2x3x2x4xf32>", packed))) == 4
    assert len(numbered) == 1

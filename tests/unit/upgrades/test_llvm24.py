"""LLVM 24's spellings are read, and either version's can be written."""

import re
import subprocess
import sys

import pytest

import padopt
from padopt.driver import Status
from padopt.ir import find_op
from padopt.syntax.versions import differences, newer_class
from tests.support import llvm
from tests.support.equivalence import said
from tests.support.scripts import run_text

TYPES = {
    "f": "f32",
    "h": "f16",
    "i": "index",
    "n": "i32",
    "m": "memref<8xf32>",
    "mm": "memref<2x4xf32>",
    "t": "tensor<8xf32>",
    "v": "vector<4xf32>",
    "vv": "vector<2x4xf32>",
    "w": "vector<4xi1>",
    "x": "vector<4xi32>",
}
SCRIPT = """module attributes {transform.with_named_sequence} {
transform.named_sequence @s(%op: !op {transform.consumed}) {
BODY
transform.yield
}
}
"""
UNPACK = '%u = transform.cast %op : !op to !op"linalg.unpack"\n'
LOWERED = '!op"tensor.empty", !op"linalg.transpose", !op"tensor.collapse_shape"'
LOWERED += ', !op"tensor.extract_slice"'
LOWER_UNPACK = 'transform.structured.lower_unpack %u : (!op"linalg.unpack") -> (' + LOWERED
BITS = [n % 3 == 0 for n in range(104)]
PACKED = sum(bit << n for n, bit in enumerate(BITS)).to_bytes(13, "little").hex().upper()
UNPACKED = bytes(BITS).hex()


def program(body):
    """A module around some ops, in which `$m` is the type of `%m` and `!op` that of a handle."""
    if "transform." in body:
        text = re.sub(r'!op(".*?")', r"!transform.op<\1>", SCRIPT.replace("BODY", body))
        return text.replace("!op", "!transform.any_op")
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in TYPES.items())
    body = re.sub(r"\$(\w+)", lambda found: TYPES[found[1]], body)
    callee = "func.func private @g(f32)\n" * ("@g" in body)
    return f"{callee}func.func @f({arguments}) {{\n{body}\nreturn\n}}\n"


def printed(text, *flags):
    outcome = run_text(text, *flags)
    assert outcome.status is Status.DONE, said(outcome)
    return outcome.text


# Each holds an op in both spellings, as «LLVM 22's¦LLVM 24's».
RESPELT = [
    "%0 = memref.alloc() «{alignment = 64, tag}¦alignment = 64 {tag}» : $m",
    "%0 = memref.realloc %m «{alignment = 8}¦alignment = 8» : $m to $m",
    "%0 = memref.load %m[%i] «{alignment = 4}¦alignment(4)» : $m",
    "memref.store %f, %m[%i] «{nontemporal = true, alignment = 4}¦nontemporal(true) alignment(4)»"
    " : $m",
    "%0 = vector.load %m[%i] «{nontemporal = true}¦nontemporal = true» : $m, $v",
    "vector.scatter %m[%i] [%x], %w, %v «{alignment = 4}¦alignment = 4» : $m, $x, $w, $v",
    "%0 = vector.insert_strided_slice %v, %vv «{offsets = [1, 0], strides = [1]}¦"
    "offsets = [1, 0], strides = [1]» : $v into $vv",
    "%0:2 = vector.scan <add>, %vv, %v «{reduction_dim = 0, inclusive = true}¦"
    "reduction_dim = 0, inclusive = true» : $vv, $v",
    "%0 = math.isnan %f «{fastmath = #arith.fastmath<nsz>}¦fastmath<nsz>» : f32",
    "%0 = bufferization.alloc_tensor() «{memory_space = 1}¦<{memory_space = 1}>» : $t",
    "func.call @g(%f) «{no_inline}¦<no_inline>» : (f32) -> ()",
    "%0 = linalg.elementwise «kind=#linalg.elementwise_kind¦»<exp> ins(%t : $t) outs(%t : $t)"
    " -> $t",
    f'%0 = arith.constant dense<"0x«{PACKED}¦{UNPACKED}»"> : tensor<104xi1>',
    '%0:3 = transform.structured.pad %op «{¦<»copy_back_op = "none", padding_dimensions = [0]«}¦>»'
    " : (!op) -> (!op, !op, !op)",
    "%0 = transform.get_parent_op %op «{¦<»deduplicate, nth_parent = 2«}¦>» : (!op) -> !op",
    'transform.print %op «{name = "x"}¦name = "x"» : !op',
    "%0 = transform.split_handle %op «{¦»overflow_result = 0«}¦» : (!op) -> !op",
    "transform.apply_patterns to %op {\n"
    "transform.apply_patterns.tensor.fold_tensor_empty «{¦»fold_single_use_only = true«}¦»\n"
    "} «{apply_cse}¦apply_cse» : !op",
    "%0 = transform.tensor.make_loop_independent %op «{¦»num_loops = 1«}¦» : (!op) -> !op",
    "%0:2 = transform.structured.fuse %op tile_sizes [2] «{¦»use_forall«}¦» : (!op) -> (!op, !op)",
    '%l = transform.cast %op : !op to !op"scf.for"\n'
    '%0:2 = transform.loop.peel %l «{¦»peel_front = true«}¦» : (!op"scf.for") -> (!op, !op)',
    UNPACK + "%a, %b, %c, %d«¦, %e» = " + LOWER_UNPACK + '«¦, !op"linalg.copy"»)',
]
# These differ only in the generic form.
RE_ENCODED = [
    "%0:3 = transform.structured.tile_using_for %op tile_sizes [2, 4] interchange = [1, 0]"
    " : (!op) -> (!op, !op, !op)",
    "affine.dma_wait %m[0], %i : $m",
    "%0 = vector.multi_reduction <add>, %vv, %v [0] : $vv to $v",
]
# What LLVM 22 cannot express, with the words of the error.
ONLY_24 = {
    "%0 = arith.addf %f, %f downward fastmath<nnan> : f32": "'arith.addf' with 'roundingmode'",
    "%0 = math.fma %f, %f, %f to_nearest_even : f32": "'math.fma' with 'roundingmode'",
    "%0 = linalg.map { arith.mulf {roundingmode = 2 : i32} } ins(%t, %t : $t, $t) outs(%t : $t)": (
        "'arith.mulf' with 'roundingmode'"
    ),
    "%0 = arith.uitofp %n nneg : i32 to f32": "'arith.uitofp' with 'nonNeg'",
    "%0 = arith.convertf %h upward : f16 to bf16": "'arith.convertf'",
    "%0 = arith.flush_denormals %f : f32": "'arith.flush_denormals'",
    "%0 = arith.maximumnumf %f, %f : f32": "'arith.maximumnumf'",
    "%0:2 = arith.subui_extended %n, %n : i32, i1": "'arith.subui_extended'",
    "%0 = memref.load %m[%i] invariant(true) : $m": "'memref.load' with 'invariant'",
    "%0 = vector.step : $x": "'vector.step' on integers",
    "%0 = linalg.elementwise <log1p> ins(%t : $t) outs(%t : $t) -> $t": (
        "'linalg.elementwise' of the kind 'log1p'"
    ),
    "linalg.pack %m inner_dims_pos = [0] inner_tiles = [4] into %mm : $m -> $mm": (
        "'linalg.pack' on memrefs"
    ),
    "linalg.unpack %mm inner_dims_pos = [0] inner_tiles = [4] into %m : $mm -> $m": (
        "'linalg.unpack' on memrefs"
    ),
    "scf.parallel unsigned (%j) = (%i) to (%i) step (%i) {\nscf.reduce\n}": (
        "'scf.parallel' in this form"
    ),
    f'{UNPACK}%0:5 = {LOWER_UNPACK}, !op"linalg.copy")\ntransform.print %0#4 : !op"linalg.copy"': (
        "'transform.structured.lower_unpack' with a handle to the copy"
    ),
}
GONE = [
    "%0 = linalg.tanh ins(%t : $t) outs(%t : $t) -> $t",
    "%0 = linalg.max {tag} ins(%t, %f : $t, f32) outs(%t : $t) -> $t",
    "linalg.reciprocal ins(%m : $m) outs(%m : $m)",
]


def both(sample):
    return [program(re.sub("«(.*?)¦(.*?)»", side, sample)) for side in (r"\1", r"\2")]


def chunks(texts):
    return "// -----\n".join(texts)


@pytest.mark.parametrize("sample", RESPELT)
def test_a_file_goes_back_in_its_own_spelling_unless_another_is_chosen(sample):
    old, new = both(sample)
    as_22, as_24 = printed(old), printed(new)
    assert as_22 != as_24
    assert printed(new, "--llvm=22") == as_22
    assert printed(old, "--llvm=24") == as_24 == printed(as_24)
    assert printed(printed(new, "--mlir-print-op-generic"), "--llvm=24") == as_24


@pytest.mark.parametrize("sample", RESPELT)
def test_kept_text_is_respelt_only_for_the_other_version(sample):
    old, new = both(sample)
    for text, own, other in ((old, "22", "24"), (new, "24", "22")):
        kept = printed(text, "--keep-names")
        assert kept.split() == text.split()
        assert printed(text, "--keep-names", f"--llvm={own}") == kept
        moved = printed(text, "--keep-names", f"--llvm={other}")
        assert moved != kept
        assert printed(moved) == printed(text, f"--llvm={other}")


@pytest.mark.parametrize(("body", "words"), ONLY_24.items())
def test_what_llvm_22_lacks_is_kept_for_24_and_refused_for_22(body, words):
    text = printed(program(body))
    assert printed(text, "--llvm=24") == text
    outcome = run_text(text, "--llvm=22")
    assert outcome.status is Status.BAD_INPUT
    assert f"LLVM 22 cannot express {words}" in said(outcome)
    assert outcome.messages[0].code == "not-in-llvm"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("%0 = arith.constant dense<1> : tensor<2xui8>", "'arith.constant' with elements of"),
        ("%0 = arith.addf %f, %f {roundingmode = 1 : i32} : f32", "'arith.addf' with a plain"),
        (
            "%0 = tensor.pad %t low[-1] high[0] {\n^bb0(%j: index):\ntensor.yield %f : f32\n}"
            " : $t to tensor<7xf32>",
            "'tensor.pad' with negative padding",
        ),
    ],
)
def test_what_llvm_24_lacks_is_refused_for_it(body, words):
    printed(program(body))
    assert f"LLVM 24 cannot express {words}" in said(run_text(program(body), "--llvm=24"))


def test_a_named_op_that_is_gone_is_written_as_an_elementwise():
    text = printed(program(GONE[1]), "--llvm=24", "--mlir-print-local-scope")
    assert "linalg.elementwise <max_signed> indexing_maps = [" in text
    assert "affine_map<(d0) -> ()>, affine_map<(d0) -> (d0)>] {tag} ins(" in text
    kept = printed(program(GONE[0]), "--llvm=24", "--keep-names")
    assert "%0 = linalg.elementwise <tanh> ins(%t : " in kept


@llvm.needs_iree
def test_llvm_24_prints_what_we_print():
    texts = [both(sample)[1] for sample in RESPELT] + list(map(program, RE_ENCODED + GONE))
    text = chunks(texts + [program(body) for body in ONLY_24 if "unsigned" not in body])
    flags = ("--split-input-file", "--llvm=24")
    ours = printed(text, *flags)
    assert llvm.iree_opt(ours, flags[0]) == ours
    generic = llvm.iree_opt(ours, flags[0], "--mlir-print-op-generic")
    assert printed(generic, *flags) == ours
    junk = " {operandSegmentSizes = array<i32: 1, 1, 0, 0>}"
    assert printed(text, *flags, "--mlir-print-op-generic") == generic.replace(junk, "")


@llvm.needs_llvm
def test_llvm_22_prints_what_we_print_from_24():
    texts = chunks([both(sample)[1] for sample in RESPELT] + list(map(program, RE_ENCODED)))
    generic = printed(texts, "--split-input-file", "--llvm=24", "--mlir-print-op-generic")
    ours = printed(generic, "--split-input-file", "--llvm=22")
    assert llvm.mlir_opt(ours, "--split-input-file") == ours


def test_every_row_fits_its_op():
    for name, row in differences(24).items():
        if find_op(name) is not None and not row.successor:
            kind = newer_class(name, 24)
            assert set(kind.moved) <= {*kind.schema.inherent, *kind.schema.properties}, name


def test_all_chunks_of_a_file_go_back_to_one_tool():
    text = printed(chunks([program(GONE[0]), both(RESPELT[0])[1]]), "--split-input-file")
    assert "linalg.elementwise <tanh>" in text


def test_a_diff_shows_the_change_of_version(tmp_path):
    old, new = both(RESPELT[2])
    (path := tmp_path / "a.mlir").write_text(old)
    subprocess.run(["padopt", path, "--cse", "--llvm=24", "--lines=1", "-i"], check=True)
    assert path.read_text().split() == new.split()


def test_bits_that_the_versions_read_differently_are_refused():
    byte = '%b = arith.constant dense<"0x01"> : tensor<8xi1>\n'
    assert "[true, false, false" in printed(program(byte))
    assert "as one for all" in said(run_text(program(byte + "%0 = vector.step : $x")))
    aliased = '#bits = dense<"0x1D"> : tensor<8xi1>\n' + program("%0 = arith.constant #bits")
    assert "[true, false, true, true" in printed(aliased, "--keep-names", "--llvm=24")


def test_a_pack_on_memrefs_is_verified_and_left_alone():
    pack = "linalg.pack %m inner_dims_pos = [0] inner_tiles = [N] into %mm : $m -> $mm"
    text = program(pack.replace("N", "4"))
    assert printed(text, "--lower-pack", "--canonicalize", "--cse") == printed(text)
    assert "the packed type must be" in said(run_text(program(pack.replace("N", "2"))))


def test_a_spelling_that_does_not_read_may_be_newer():
    message = said(run_text(program("%0 = memref.alloc() colour = 4 : $m")))
    assert "'memref.alloc' is from a newer LLVM" in message and "generic form" in message
    assert "newer" not in said(run_text(program("%0 = memref.alloc() : memref<8xf31>")))


def test_a_file_from_llvm_22_does_not_load_the_table():
    check = "import padopt, sys; padopt.to_text(padopt.parse(sys.argv[1]));"
    check += "print('padopt.syntax.versions' in sys.modules)"
    for text, is_loaded in zip(both(RESPELT[0]), (b"False\n", b"True\n"), strict=True):
        assert subprocess.check_output([sys.executable, "-c", check, text]) == is_loaded


def test_the_python_api_keeps_the_version_too():
    assert "alignment = 64 {tag}" in padopt.to_text(padopt.parse(both(RESPELT[0])[1]))


def test_the_fifth_result_of_lower_unpack_is_the_copy():
    script = program(
        '%u = transform.structured.match ops{["linalg.unpack"]} in %op'
        ' : (!op) -> !op"linalg.unpack"\n'
        f'%0:5 = {LOWER_UNPACK}, !op"linalg.copy")\n'
        'transform.annotate %0#4 "fifth" : !op"linalg.copy"'
    )
    payload = """func.func @f(%tiles: tensor<2x4xf32>, %t: tensor<7xf32>) -> tensor<7xf32> {
      %0 = linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [4] into %t
        : tensor<2x4xf32> -> tensor<7xf32>
      return %0 : tensor<7xf32>
    }\n"""
    script = script.replace("@s(", "@__transform_main(").replace("consumed", "readonly")
    assert "linalg.copy {fifth}" in printed(payload + script, "--transform-interpreter")

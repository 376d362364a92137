"""Blobs and hexadecimal one-bit elements keep their meaning, also in text that is not parsed."""

import re

import pytest

import padopt
from tests.support import llvm
from tests.support.scripts import run_text


def section(*entries):
    lines = "".join(f"      {entry}\n" for entry in entries)
    return "\n{-#\n  dialect_resources: {\n    builtin: {\n" + lines + "    }\n  }\n#-}\n"


def keys(text):
    padopt.parse(text)
    return re.findall(r'(\w+): "0x', text)


W, OTHER = 'w: "0x040000000000803F00000040"', 'other: "0x040000001111111122222222"'
FOLDABLE = """
func.func @f() -> tensor<4xf32> {
  %z = arith.constant 0.0 : f32
  %w = arith.constant dense_resource<w> : tensor<2xf32>
  %p = tensor.pad %w low[0] high[2] {
  ^bb0(%i: index):
    tensor.yield %z : f32
  } : tensor<2xf32> to tensor<4xf32>
  return %p : tensor<4xf32>
}"""


@pytest.mark.parametrize("flags", [(), ("--keep-names",)])
@pytest.mark.parametrize(
    "naming",
    [
        "#o = dense_resource<w> : tensor<2xf32>\nmy.global @g(#o)",
        "my.global @g(dense_resource <w> : tensor<2xf32>)",
        'my.global @g(dense_resource<"w"> : tensor<2xf32>)',
        "my.global @g(dense_resource< // why\n w> : tensor<2xf32>)",
        "my.global @g from w",
        '"my.global"() {data = #my.blob<w>} : () -> ()',
        '"my.global"() : () -> !my.table<[w]>',
    ],
)
def test_a_blob_stays_while_any_text_can_name_it(naming, flags):
    text = run_text(naming + FOLDABLE + section(W), "--fold-constants", *flags).text
    assert sorted(keys(text)) == ["w", "w_folded"]


@pytest.mark.parametrize("flags", [(), ("--keep-names",)])
def test_a_value_a_symbol_or_a_comment_names_no_blob(flags):
    text = "%w = my.global @w // w\nmy.use %w" + FOLDABLE.replace("%w", "%v") + section(W)
    assert keys(run_text(text, "--fold-constants", *flags).text) == ["w_folded"]


def test_folding_keeps_the_comments_and_the_other_entries_of_a_section():
    entries = "// first", W.replace(": ", ": // within\n") + ", // after", OTHER + " // last"
    text = run_text(FOLDABLE + section(*entries), "--fold-constants", "--keep-names").text
    assert keys(text) == ["w_folded", "other"]
    assert re.findall(r"// (\w+)", text) == ["first", "within", "after", "last"]


@pytest.mark.parametrize("entries", [(W + ",", OTHER), (OTHER + ", // note", W), (W,)])
def test_a_blob_goes_with_its_comma_when_its_folded_form_is_dead(entries):
    text = FOLDABLE.replace("func.func", "func.func private") + section(*entries)
    text = run_text(text, "--fold-constants", "--symbol-dce", "--keep-names").text
    assert keys(text) == ["other"] * (len(entries) - 1)


@pytest.mark.parametrize(
    ("blob", "fault"),
    [
        ('"0x030000000000803F"', "power of two"),
        ('"0x000000000000803F"', "power of two"),
        ('"0x04000000ZZ00803F"', "pairs of hexadecimal digits"),
        ('"0x040000000"', "pairs of hexadecimal digits"),
        ('"text"', "pairs of hexadecimal digits"),
        ("true", "pairs of hexadecimal digits"),
        ('"0x0400"', "power of two"),
    ],
)
def test_a_malformed_blob_is_refused_at_its_place(blob, fault):
    [found] = run_text(section(OTHER + ",", f"w: {blob}")).messages
    assert fault in found.message and "'w'" in found.message and found.location.line == 6


def test_an_empty_blob_is_read_as_llvm_prints_it():
    text = '"a.b"() {x = dense_resource<w> : tensor<0xf32>} : () -> ()'
    assert keys(run_text(text + section('w: "0x00000000"')).text) == ["w"]


PLACES = [
    "my.constant BITS : tensor<4xi1>",
    "my.constant(BITS : vector<2x2xui1>)",
    "!t = tensor<4xsi1>\nmy.constant BITS : !t",
    '"my.op"() {a = #my.wrap<BITS : tensor<4xi1>>} : () -> ()',
    "my.constant sparse<[[0], [1], [5], [7]], HEX> : tensor<9xi1>",
]
KEPT_PLACES = [
    '"my.op"() {a = [BITS : tensor<4xi1>]} : () -> ()',
    '#a = {b = BITS : tensor<4xi1>}\n"my.op"() {a = #a} : () -> ()',
]


def holding(place, digits):
    return place.replace("BITS", "dense <HEX>").replace("HEX", f'"0x{digits}"')


@pytest.mark.parametrize(
    ("place", "flags"),
    [*((p, ()) for p in PLACES), *((p, ("--keep-names",)) for p in PLACES + KEPT_PLACES)],
)
def test_bits_in_kept_text_get_the_layout_of_the_version(place, flags):
    for digits, version in [("05", 24), ("01000100", 22)]:
        text = run_text(holding(place, digits), f"--llvm={version}", *flags).text
        assert re.findall("true|false", text) == ["true", "false", "true", "false"]
    assert '"0x05"' in run_text(holding(place, "05"), *flags).text


def test_many_bits_in_an_unknown_op_stay_hexadecimal():
    packed, unpacked = (f'dense<"0x{each * 13}">' for each in ("03", "0101000000000000"))
    assert unpacked in run_text(f"my.op {packed} : tensor<104xi1>", "--llvm=24").text
    assert packed in run_text(f"my.op {unpacked} : tensor<104xi1>", "--llvm=22").text


def test_strings_comments_and_wider_elements_are_not_bits():
    text = (
        'my.op "dense<\\"0x05\\"> : tensor<4xi1>" dense<"0x0505"> : tensor<4xi16>'
        ' // dense<"0x05"> : tensor<4xi1>\n'
    )
    assert run_text(text, "--llvm=24", "--keep-names").text == text


def test_bits_whose_type_is_elsewhere_in_an_unknown_op_are_refused():
    text = '%c = my.constant dense<"0x05"> {a} : tensor<4xi1>'
    assert [found.code for found in run_text(text, "--llvm=24").messages] == ["not-in-llvm"]


@llvm.needs_llvm
@pytest.mark.parametrize("element", ["ui1", "si1"])
def test_signed_and_unsigned_bits_are_packed_as_in_llvm(element):
    text = f'"a.b"() {{x = dense<"0x{"1D" * 13}"> : tensor<104x{element}>}} : () -> ()'
    assert run_text(text).text == llvm.mlir_opt(text, "--allow-unregistered-dialect")
    assert "0x0100010101000000" in run_text(text, "--llvm=24").text


@pytest.mark.parametrize("byte", ["7F", "80"])
def test_a_number_too_long_for_decimal_is_printed_in_hex_and_read_again(byte):
    text = f'%c = arith.constant dense<"0x{byte * 2000}"> : tensor<2xi16000>'
    attributes = [
        padopt.parse(each).regions[0].block.first.attributes for each in (text, run_text(text).text)
    ]
    assert attributes[0] == attributes[1]


@pytest.mark.parametrize("flags", [(), ("--keep-names",)])
def test_the_first_block_of_an_unknown_op_with_operands_may_have_a_label(flags):
    text = "func.func @f(%x: i32) {\nmy.threads ins(%x : i32) {\n^load:\nmy.copy %x\n}\nreturn\n}"
    printed = run_text(text, *flags).text
    (threads,) = [op for op in padopt.parse(text).walk() if op.name == "my.threads"]
    assert [block.arguments for block in threads.regions[0].blocks] == [[]]
    assert run_text(printed, *flags).text == printed

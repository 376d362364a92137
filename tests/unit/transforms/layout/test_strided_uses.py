"""--pad-strides carries the new strides to each use of a buffer, or declines."""

import pytest

from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import run_text
from tests.unit.transforms.layout.strided_programs import FLAG, negate, program, remarks

ONLY_M = f"{FLAG} memory-space=0"
LOWER = "%v = memref.subview %m[2, 1] [2, 4] [1, 1] : !m to <2x4; 10, 1; 21>\n"
OTHER = "%b = memref.alloc() : !m\n linalg.fill ins(%one : f32) outs(%b : !m)\n"
FOREIGN = "%b = bufferization.to_buffer %x : tensor<4x10xf32> to !m\n"
COLUMN = "%v = memref.subview %m[0, 0] [4, 1] [1, 1] : !m to <4; 1; 0>\n"
TENSOR = "%t = bufferization.to_tensor %m restrict : !m to tensor<4x10xf32>\n"
FLATTEN = "%f = memref.collapse_shape %v [[0, 1]] : !m into <40>"


def viewed(line, shape="4x10"):
    """A program that negates `%v`, whose type ends the line."""
    return program(f"{line}\n{negate('%v', line[line.rindex(' <') :])}", shape)


def moved(place, view="%m", type_="!m", vector="vector<4xf32>", attributes=""):
    return f"""
    %w = vector.load {view}[{place}] {attributes} : {type_}, {vector}
    %negated = arith.negf %w : {vector}
    vector.store %negated, {view}[{place}] : {type_}, {vector}"""


def masked(length):
    return f"""
    %mask = vector.create_mask {length} : vector<4xi1>
    %w = vector.broadcast %one : f32 to vector<4xf32>
    vector.maskedstore %m[%c1, %c8], %mask, %w : !m, vector<4xi1>, vector<4xf32>"""


def transferred(attributes):
    return f"""
    %w = vector.transfer_read %m[%c1, %c8], %one {attributes} : !m, vector<4xf32>
    vector.transfer_write %w, %m[%c0, %c0] : vector<4xf32>, !m"""


def gathered(base, type_):
    return f"""
    %at = arith.constant dense<[0, 15]> : vector<2xi32>
    %all = arith.constant dense<true> : vector<2xi1>
    %w = vector.broadcast %one : f32 to vector<2xf32>
    %g = vector.gather {base}[%c0, %c0] [%at], %all, %w
        : {type_}, vector<2xi32>, vector<2xi1>, vector<2xf32> into vector<2xf32>"""


def of_vectors(place="%v[%n] : memref<4x!v, strided<[1]>>"):
    return f"""!v = vector<4xf32>
    func.func @f(%n: index) {{
      %m = memref.alloc() : memref<4x1x!v>
      %v = memref.subview %m[0, 0] [4, 1] [1, 1] : memref<4x1x!v> to memref<4x!v, strided<[1]>>
      %w = vector.load {place}, !v
      return
    }}"""


def swapped(start):
    return f"""{start}
    %v, %u = scf.for %i = %c0 to %n step %c1 iter_args(%p = %m, %q = %b) -> (!m, !m) {{
      linalg.add ins(%p, %q : !m, !m) outs(%p : !m)
      scf.yield %q, %p : !m, !m
    }}
    memref.store %one, %v[%c3, %c1] : !m
    """


def aligned(start, alignment):
    view = f"<2x10; 10, 1; {10 * start}>"
    return f"""
    %s = memref.subview %m[{start}, 0] [2, 10] [1, 1] : !m to {view}
    %v = memref.assume_alignment %s, {alignment} : {view}
    {negate("%v", view)}"""


# Each program, with a piece of what it becomes.
PADDED = {
    "subview": (viewed(LOWER.strip()), "strided<[16, 1], offset: 33>"),
    "column": (
        viewed("%v = memref.subview %m[0, 3] [4, 1] [1, 1] : !m to <4; 10; 3>"),
        "memref<4xf32, strided<[16], offset: 3>>",
    ),
    "row": (
        viewed("%v = memref.subview %m[3, 0] [1, 10] [1, 1] : !m to <10; 1; 30>"),
        "memref<10xf32, strided<[1], offset: 48>>",
    ),
    "steps": (
        viewed("%v = memref.subview %m[%n, 1] [2, 3] [%c1, 3] : !m to <2x3; ?, 3; ?>"),
        "memref<4x16xf32>",
    ),
    "transpose": (
        viewed("%v = memref.transpose %m (i, j) -> (j, i) : !m to <10x4; 1, 10; 0>"),
        "strided<[1, 16]>",
    ),
    "expand": (
        viewed(
            "%v = memref.expand_shape %m [[0, 1], [2, 3]] output_shape [2, 2, 2, 5]"
            " : !m into <2x2x2x5>"
        ),
        "strided<[32, 16, 5, 1]>",
    ),
    "collapse-of-rows": (
        viewed("%v = memref.collapse_shape %m [[0, 1], [2]] : !m into <6x10>", "2x3x10"),
        "memref<6x10xf32, strided<[16, 1]>>",
    ),
    "collapse-of-dynamic-rows": (
        viewed("%v = memref.collapse_shape %m [[0, 1], [2]] : !m into <?x?>", "?x?x?"),
        "memref<?x?xf32, strided<[?, 1]>>",
    ),
    "collapse-within-a-row": (
        viewed(
            "%e = memref.expand_shape %m [[0], [1, 2]] output_shape [4, 2, 5] : !m into <4x2x5>\n"
            "%v = memref.collapse_shape %e [[0], [1, 2]] : <4x2x5> into <4x10>"
        ),
        "into memref<4x10xf32, strided<[16, 1]>>",
    ),
    "collapse-of-one-row": (
        viewed("%v = memref.collapse_shape %m [[0, 1]] : !m into <10>", "1x10"),
        "memref<10xf32, strided<[1]>>",
    ),
    "collapse-of-one-column": (
        viewed("%v = memref.collapse_shape %m [[0, 1]] : !m into <4>", "4x1"),
        "memref<4xf32, strided<[16]>>",
    ),
    "casts": (
        viewed(
            f"{LOWER} %any = memref.cast %v : <2x4; 10, 1; 21> to <?x?; ?, ?; ?>\n".replace(
                "%v", "%s"
            )
            + "%v = memref.cast %any : <?x?; ?, ?; ?> to <2x4; 10, 1; 21>"
        ),
        "to memref<2x4xf32, strided<[?, 1], offset: ?>>",
    ),
    "dynamic": (program(negate("%m", "!m"), "?x?"), "ceildiv 16"),
    "loop-over-two-buffers": (program(swapped(OTHER)), "-> (memref<4x10xf32, strided<[16, 1]>>,"),
    "loop-with-another-buffer": (
        program(swapped(FOREIGN)),
        "-> (memref<4x10xf32, strided<[?, 1]>>,",
    ),
    "if": (
        program(
            FOREIGN + "%v = scf.if %flag -> !m { scf.yield %m : !m } else { scf.yield %b : !m }\n"
            "%s = memref.subview %v[2, 1] [2, 4] [1, 1] : !m to <2x4; 10, 1; 21>\n"
            + negate("%s", "<2x4; 10, 1; 21>")
        ),
        "strided<[?, 1], offset: ?>",
    ),
    "select": (
        program(f"{OTHER} %v = arith.select %flag, %m, %b : !m\n {negate('%v', '!m')}"),
        "memref<4x16xf32>",
    ),
    "while": (
        program(f"""
        %k, %v = scf.while (%i = %c0, %p = %m) : (index, !m) -> (index, !m) {{
          %go = arith.cmpi slt, %i, %n : index
          scf.condition(%go) %i, %p : index, !m
        }} do {{
        ^bb0(%j: index, %q: !m):
          {negate("%q", "!m")}
          %next = arith.addi %j, %c1 : index
          scf.yield %next, %q : index, !m
        }}"""),
        "-> (index, memref<4x10xf32, strided<[16, 1]>>)",
    ),
    "branch": (
        program(
            f"{OTHER} cf.cond_br %flag, ^next(%m : !m), ^next(%b : !m)\n"
            f"^next(%v: !m):\n {negate('%v', '!m')}"
        ),
        ": memref<4x10xf32, strided<[16, 1]>>):",
    ),
    "vector-to-the-end-of-a-row": (program(moved("%n, %c6")), "memref<4x16xf32>"),
    "vector-of-one-element": (
        program(COLUMN + moved("%n", "%v", "<4; 1; 0>", "vector<1xf32>"), "4x1"),
        "strided<[16]>",
    ),
    "mask-ends-in-the-row": (program(masked("%n")), "memref<4x16xf32>"),
    "masked-transfer": (
        program(
            "%mask = vector.create_mask %n : vector<4xi1>"
            + transferred(", %mask {in_bounds = [true]}")
        ),
        "memref<4x16xf32>",
    ),
    "tensor-sees-a-later-write": (
        program(
            TENSOR + "memref.store %one, %m[%c0, %c0] : !m\n"
            "%e = tensor.extract %t[%c0, %c0] : tensor<4x10xf32>\n"
            "memref.store %e, %m[%c1, %c1] : !m"
        ),
        "memref<4x16xf32>",
    ),
    "transfer-past-the-row": (program(transferred("")), "memref<4x16xf32>"),
}


def shape_for(text):
    shape = text.split("tensor<")[1].split("xf32")[0]
    return tuple(3 if size == "?" else int(size) for size in shape.split("x"))


@pytest.mark.parametrize("name", PADDED)
def test_the_new_strides_reach_each_use(name):
    text, piece = PADDED[name]
    inputs = [(shape_for(text), flag) for flag in (True, False)]
    after = assert_equivalent(text, ONLY_M, inputs=inputs)
    assert piece in after
    assert run_text(after, ONLY_M).text == after


@pytest.mark.parametrize(("start", "alignment"), [(0, 16), (2, 8)])
def test_an_alignment_that_still_holds_is_no_obstacle(start, alignment):
    after = run_text(program(aligned(start, alignment)), ONLY_M).text
    assert f", {alignment} : memref<2x10xf32, strided<[16, 1]" in after


@pytest.mark.parametrize("other", ["%m", "%b"])
def test_a_cast_forgets_each_stride_that_may_change(other):
    any_ = "<4x4; ?, ?; 0>"
    body = f"""{OTHER}
    %turned = memref.transpose {other} (i, j) -> (j, i) : !m to <4x4; 1, 4; 0>
    %p = memref.cast %m : !m to {any_}
    %q = memref.cast %turned : <4x4; 1, 4; 0> to {any_}
    %either = arith.select %flag, %p, %q : {any_}
    %v = memref.cast %either : {any_} to <4x4; 4, 1; 0>"""
    after = assert_equivalent(program(body, "4x4"), ONLY_M, inputs=["4x4 true"])
    assert "strided<[4, 1]" not in after


def test_a_load_of_one_element_that_is_a_vector_spans_no_rows():
    assert remarks(of_vectors("%m[%n, %n] : memref<4x1x!v>")) == ["padded-rows"]


@llvm.needs_llvm
@pytest.mark.parametrize("name", ["collapse-of-dynamic-rows", "casts", "if"])
def test_llvm_agrees(name):
    text = PADDED[name][0].replace("xf32, 1>", "xf32>")
    inputs = [(shape_for(text), flag) for flag in (True, False)]
    llvm.assert_same_results(text, run_text(text, FLAG).text, *inputs, data=["mixed"])


DECLINED = {
    "collapses-rows": {
        "flattened": program(FLATTEN.replace("%v", "%m")),
        "after-a-loop": program(swapped(FOREIGN) + FLATTEN),
        "after-a-cast": program(
            "%v = memref.cast %m : !m to <?x?>\n"
            "%f = memref.collapse_shape %v [[0, 1]] : <?x?> into <?>"
        ),
        "after-an-expand": program(
            "%v = memref.expand_shape %m [[0, 1], [2]] output_shape [2, 2, 10] : !m into <2x2x10>\n"
            "%f = memref.collapse_shape %v [[0], [1, 2]] : <2x2x10> into <2x20>"
        ),
        "unit-stride-is-lost": program(
            "%f = memref.collapse_shape %m [[0, 1]] : !m into <?>", "1x?"
        ),
        "tensor-would-be-a-copy": program(
            TENSOR
            + "%f = tensor.collapse_shape %t [[0, 1]] : tensor<4x10xf32> into tensor<40xf32>\n"
            "memref.store %one, %m[%c0, %c0] : !m\n"
            "%e = tensor.extract %f[%c0] : tensor<40xf32>\n memref.store %e, %m[%c1, %c1] : !m"
        ),
    },
    "reinterprets": {
        "cast": program(
            "%v = memref.reinterpret_cast %m to offset: [0], sizes: [40], strides: [1] : !m to <40>"
        ),
    },
    "raw-pointer": {
        "address": program("%p = memref.extract_aligned_pointer_as_index %m : !m -> index"),
        "strides": program(
            "%p:6 = memref.extract_strided_metadata %m"
            " : !m -> memref<f32>, index, index, index, index, index"
        ),
    },
    "escapes": {
        "call": program("func.call @f(%m) : (!m) -> ()", more="func.func private @f(!m)"),
        "return": "func.func @f() -> !m { %m = memref.alloc() : !m\n return %m : !m }".replace(
            "!m", "memref<4x10xf32>"
        ),
        "unranked": program("%v = memref.cast %m : !m to memref<*xf32>"),
        "stored": program(
            "%box = memref.alloca() : memref<memref<4x10xf32>>\n"
            "memref.store %m, %box[] : memref<memref<4x10xf32>>"
        ),
        "back-from-a-tensor": program(
            TENSOR + "%v = bufferization.to_buffer %t : tensor<4x10xf32> to !m"
        ),
    },
    "unknown-op": {
        "operand": program('"other.use"(%m) : (!m) -> ()'),
        "unknown-property": program(
            '%e = "memref.load"(%m, %n, %n) <{odd}> : (!m, index, index) -> f32'
        ),
        "captured": program(f'"other.region"() ({{ {negate("%m", "!m")} }}) : () -> ()'),
        "shares-a-block": program(
            FOREIGN + "cf.cond_br %flag, ^next(%m : !m), ^side\n"
            '^side:\n "other.br"(%b)[^next] : (!m) -> ()\n ^next(%v: !m):'
        ),
        "shares-a-result": program(
            FOREIGN + "%v = scf.execute_region -> !m {\n cf.cond_br %flag, ^a, ^b\n"
            '^a:\n scf.yield %m : !m\n ^b:\n "other.yield"(%b) : (!m) -> ()\n }'
        ),
    },
    "spans-rows": {
        "by-one-element": program(moved("%c1, %c7")),
        "perhaps": program("%j = arith.addi %n, %c5 : index" + moved("%c1, %j")),
        "scalable": program(moved("%c1, %c0", vector="vector<[4]xf32>")),
        "down-a-column": program(COLUMN + moved("%c0", "%v", "<4; 1; 0>"), "4x1"),
        "one-scalable-lane": program(moved("%c1, %c0", vector="vector<[1]xf32>")),
        "from-one-element": program(
            "%v = memref.subview %m[0, 0] [1, 1] [1, 1] : !m to memref<f32, strided<[]>>"
            + masked("%n").replace("%m[%c1, %c8]", "%v[]").replace("!m", "memref<f32, strided<[]>>")
        ),
        "mask": program(masked("%c3")),
        "affine": program("%w = affine.vector_load %m[1, 7] : !m, vector<4xf32>"),
        "transfer-said-to-fit": program(transferred("{in_bounds = [true]}")),
        "transfer-of-other-elements": program(
            "%byte = arith.constant 0.0 : f32\n"
            "%w = vector.transfer_read %m[%c1, %c8], %byte : !m, vector<2xf64>"
        ),
        "gather": program(gathered("%m", "!m")),
        "gather-from-a-tensor": program(TENSOR + gathered("%t", "tensor<4x10xf32>")),
        "column-of-vectors": of_vectors(),
    },
    "stated-alignment": {
        "view": program(aligned(2, 16)),
        "load": program(moved("%c2, %c0", attributes="{alignment = 16}")),
    },
    "freed-indirectly": {
        "or-another": program(
            FOREIGN + "%v = arith.select %flag, %m, %b : !m\n memref.dealloc %v : !m"
        ),
        "outside-its-block": program(
            "%v = scf.execute_region -> !m { %b = memref.alloc() : !m\n scf.yield %b : !m }\n"
            "memref.dealloc %v : !m\n func.call @f(%m) : (!m) -> ()",
            more="func.func private @f(!m)",
        ),
    },
}


@pytest.mark.parametrize(("code", "name"), [(c, name) for c in DECLINED for name in DECLINED[c]])
def test_a_use_that_depends_on_the_layout_is_declined(code, name):
    text = DECLINED[code][name]
    assert remarks(text)[-1] == code
    assert run_text(text, ONLY_M).text == run_text(text).text


@pytest.mark.parametrize(
    ("shape", "made", "code"),
    [
        ("4x?", "tensor.cast %t : !t to !t", "escapes"),
        ("4x?", "linalg.negf ins(%x : !t) outs(%t : !t) -> !t", "escapes"),
        ("4x?", "scf.if %flag -> !t { scf.yield %t : !t } else { scf.yield %x : !t }", "escapes"),
        ("4x?", "linalg.negf ins(%t : !t) outs(%x : !t) -> !t", "padded-rows"),
        ("?x10", "tensor.cast %t : !t to !t", "padded-rows"),
    ],
)
def test_a_tensor_with_dynamic_strides_must_not_reach_a_call(shape, made, code):
    body = f"""%t = bufferization.to_tensor %m restrict writable : !m to !t
    %u = {made}
    func.call @use(%u) : (!t) -> ()"""
    text = program(body, shape, "func.func private @use(!t)")
    assert remarks(text.replace("!t", f"tensor<{shape}xf32>")) == [code]

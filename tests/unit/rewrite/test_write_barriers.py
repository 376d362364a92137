"""No pass moves the read of a `to_tensor` across a write to its buffer."""

import pytest

import padopt
from padopt.analysis.cache import Analyses
from padopt.analysis.code_motion.buffer_reads import find_crossings
from tests.support import llvm
from tests.support.scripts import codes, match, run_text, signature

T, M = "tensor<4x4xf32>", "memref<4x4xf32>"
WRITE = "linalg.fill ins(%v : f32) outs(%m : M)"


def program(body):
    text = f"""
    memref.global "private" @state : M = dense<1.0>
    func.func private @reset(%v: f32) {{
      %m = memref.get_global @state : M
      linalg.fill ins(%v : f32) outs(%m : M)
      return
    }}
    func.func @main(%x: T, %v: f32) -> T {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %true = arith.constant true
      %e = tensor.empty() : T
      %m = memref.get_global @state : M
      bufferization.materialize_in_destination %x in writable %m : (T, M) -> ()
      %t = bufferization.to_tensor %m restrict : M to T
      {body}
      return %r : T
    }}"""
    return text.replace("T", T).replace("M", M)


def unary(name, result, source):
    return f"{result} = linalg.{name} ins({source} : T) outs(%e : T) -> T\n"


def transpose(result, source):
    return f"{result} = linalg.transpose ins({source} : T) outs(%e : T) permutation = [1, 0]\n"


def pad(result, source, before, after):
    return f"""{result} = tensor.pad {source} low[0, 0] high[{after - before}, 0] {{
      ^bb0(%i: index, %j: index):
        tensor.yield %v : f32
    }} : tensor<{before}x4xf32> to tensor<{after}x4xf32>
    """


def rows(source, count):
    return f"%r = tensor.extract_slice {source}[1, 0] [4, 4] [1, 1] : tensor<{count}x4xf32> to T\n"


def loop(body):
    """Adds up the %part of each iteration, which ends with the write."""
    return f"""%r = scf.for %k = %c0 to %c3 step %c1 iter_args(%acc = %x) -> T {{
      {body}
      %sum = linalg.add ins(%acc, %part : T, T) outs(%acc : T) -> T
      WRITE
      scf.yield %sum : T
    }}"""


ADD = "%r = linalg.add ins(%a, %b : T, T) outs(%e : T) -> T"
MATMUL = "%a = linalg.matmul ins(%t, %x : T, T) outs(%x : T) -> T\n"
NEGATE = unary("negf", "%a", "%t")
FUSE = "--tile=2,2,0 fuse=true"
MOVES = {
    "consumer": (MATMUL + "WRITE\n" + unary("abs", "%r", "%a"), FUSE),
    "producer": (NEGATE + "WRITE\n%r = linalg.matmul ins(%a, %x : T, T) outs(%x : T) -> T", FUSE),
    "fuse-pad": (NEGATE + "WRITE\n" + pad("%p", "%a", 4, 6) + rows("%p", 6), "--fuse-pad"),
    "swap": (pad("%p", "%t", 4, 6) + "WRITE\n" + rows("%p", 6), "--swap-slice-of-pad"),
    "two-pads": (
        pad("%p", "%t", 4, 5) + "WRITE\n" + pad("%q", "%p", 5, 6) + rows("%q", 6),
        "--canonicalize",
    ),
    "transposes": (
        transpose("%a", "%t") + "WRITE\n" + transpose("%b", "%a") + unary("abs", "%r", "%b"),
        "--canonicalize",
    ),
    "folds-to-the-buffer": (
        transpose("%a", "%t") + transpose("%b", "%a") + "WRITE\n" + unary("abs", "%r", "%b"),
        "--canonicalize",
    ),
    "cse": (NEGATE + "WRITE\n" + unary("negf", "%b", "%t") + ADD, "--cse"),
    "licm": (loop(unary("negf", "%part", "%t")), "--loop-invariant-code-motion"),
    "hoist-padding": (
        loop(pad("%p", "%t", 4, 6) + rows("%p", 6).replace("%r", "%part")),
        "--hoist-padding",
    ),
    "view": (
        "%flat = tensor.collapse_shape %t [[0, 1]] : T into tensor<16xf32>\n"
        "%same = tensor.expand_shape %flat [[0, 1]] output_shape [4, 4] : tensor<16xf32> into T\n"
        + loop(unary("negf", "%part", "%same")),
        "--loop-invariant-code-motion",
    ),
    "out-of-a-region": (
        f"%b = scf.if %true -> T {{ {transpose('%a', '%t')} scf.yield %a : T }}"
        "else { scf.yield %x : T }\nWRITE\n" + transpose("%c", "%b") + unary("abs", "%r", "%c"),
        "--canonicalize",
    ),
}


@llvm.needs_llvm
@pytest.mark.parametrize("name", MOVES)
def test_a_read_stays_on_its_side_of_the_write(name):
    body, flag = MOVES[name]
    unwritten = program(body.replace("WRITE", ""))
    assert run_text(unwritten, flag).text != run_text(unwritten).text
    before = program(body.replace("WRITE", WRITE))
    llvm.assert_same_results(before, run_text(before, flag).text, [(4, 4), 5.0], data=["mixed"])


@pytest.mark.parametrize("name", ["consumer", "producer", "fuse-pad"])
def test_fusion_names_the_write(name):
    body, flag = MOVES[name]
    outcome = run_text(program(body.replace("WRITE", WRITE)), flag, "--remarks")
    (remark,) = [each for each in outcome.messages if each.code == "buffer-written"]
    assert any("linalg.fill" in note.location.text for note in remark.notes if note.location)


def test_a_script_names_the_write():
    text = program(NEGATE + WRITE + "\n" + unary("abs", "%r", "%a"))
    script = match("%a", "linalg.negf") + match("%r", "linalg.abs")
    script += "%t, %loop = transform.structured.tile_using_forall %r tile_sizes [2]"
    script += signature(1, 2) + "transform.structured.fuse_into_containing_op %a into %loop"
    assert codes(script + signature(2, 2), text) == ["buffer-written"]


@pytest.mark.parametrize(
    ("between", "is_crossed"),
    [
        ("memref.dealloc %m : M", True),
        ("func.call @reset(%v) : (f32) -> ()", True),
        ('"my.op"() : () -> ()', True),
        (f"scf.if %true {{ {WRITE} }}", True),
        ("%other = memref.alloc() : M\nmemref.copy %other, %m : M to M", True),
        ("%other = memref.alloc() : M\nmemref.copy %m, %other : M to M", False),
        ("%other = memref.alloc() : M\nlinalg.copy ins(%m : M) outs(%other : M)", False),
        ("%read = memref.load %m[%c0, %c0] : M", False),
        ('cf.assert %true, "never"', False),
        (f"cf.br ^last\n^first:\n{WRITE}\ncf.br ^last\n^last:", True),
    ],
)
def test_what_counts_as_a_write(between, is_crossed):
    module = padopt.parse(program(f"{NEGATE}{between}\n{unary('abs', '%r', '%a')}"))
    crossings = find_crossings(module.regions[0].block.ops[-1], Analyses())
    assert [each.value.name for each in crossings] == ["a"] * is_crossed


def test_a_write_after_all_reads_stops_nothing():
    text = program(MATMUL + unary("abs", "%r", "%a") + "memref.dealloc %m : M")
    assert "linalg.abs" in run_text(text, FUSE).text.partition("scf.for")[2].split("scf.yield")[0]


def test_a_round_trip_through_a_buffer_that_is_written_later_stays():
    body = "%b = bufferization.to_buffer %x : T to M\n%a = bufferization.to_tensor %b : M to T\n"
    for write, count in (("", 0), (WRITE.replace("%m", "%b"), 1)):
        text = program(f"{body}{write}\n{unary('abs', '%r', '%a')}")
        assert run_text(text, "--canonicalize").text.count("to_tensor") == count

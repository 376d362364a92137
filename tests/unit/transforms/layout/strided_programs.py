"""Programs that use one buffer in some way, for the tests of --pad-strides."""

import re

from tests.support.scripts import diagnostics, run_text

FLAG = "--pad-strides=64"


def spelled(text):
    """Spells out `<4x10>` as a memref of f32, and `<2x4; 10, 1; 20>` as one with that layout."""
    layout = r"memref<\1xf32, strided<[\2], offset: \3>>"
    text = re.sub(r"(?<=[ (])<([\d?x]+); ([-\d?, ]+); ([\d?]+)>", layout, text)
    return re.sub(r"(?<=[ (])<([\d?x]+)>", r"memref<\1xf32>", text)


def program(body, shape="4x10", more=""):
    """`%m` holds a copy of `%x` while the body runs, and is then returned as a tensor."""
    dims, tensor = shape.split("x"), f"tensor<{shape}xf32>"
    measured = "\n".join(f"%d{n} = tensor.dim %x, %c{n} : {tensor}" for n in range(len(dims)))
    sizes = ", ".join(f"%d{n}" for n, size in enumerate(dims) if size == "?")
    return spelled(
        f"""
    func.func @main(%x: {tensor}, %flag: i1) -> {tensor} {{
      {" ".join(f"%c{n} = arith.constant {n} : index" for n in range(9))}
      %one = arith.constant 1.0 : f32
      %n = arith.select %flag, %c1, %c2 : index
      {measured}
      %m = memref.alloc({sizes}) : !m
      bufferization.materialize_in_destination %x in writable %m : ({tensor}, !m) -> ()
      {body}
      %out = memref.alloc({sizes}) : !out
      memref.copy %m, %out : !m to !out
      %r = bufferization.to_tensor %out restrict : !out to {tensor}
      return %r : {tensor}
    }}
    {more}""".replace("!m", f"<{shape}>").replace("!out", f"memref<{shape}xf32, 1>")
    )


def negate(view, type_):
    return f"linalg.negf ins({view} : {type_}) outs({view} : {type_})"


def remarks(text, flag=f"{FLAG} memory-space=0"):
    """The code of what is said about each buffer."""
    outcome = run_text(text, flag, "--remarks")
    assert outcome.text is not None, outcome.messages
    return [each.code for each in diagnostics(outcome, "remark")]

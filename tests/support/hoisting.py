"""Small loop nests around one pad, and a way to hoist it."""

from typing import NamedTuple

import padopt
from padopt.interpreter.calling import run_function
from padopt.interpreter.functions import functions_of
from padopt.interpreter.traps import Trap

_CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3, 4, 10))


class Hoisted(NamedTuple):
    text: str
    remarks: list

    @property
    def codes(self):
        return [remark.code for remark in self.remarks]


def hoist(text, options=""):
    module = padopt.parse(text)
    remarks = padopt.run(module, f"hoist-padding{{{options}}}")
    return Hoisted(padopt.to_text(module), remarks)


def _outcomes(text, inputs):
    """For each input the result, or the name of the op that ends the run."""
    main = functions_of(padopt.parse(text))["main",]
    for given in inputs:
        try:
            yield run_function(main, *given)[0].tolist()
        except Trap as trap:
            yield trap.op.name


def compare_runs(text, hoisted, inputs):
    """Returns the outcomes where `text` is defined, which it is if an assertion stops it."""
    pairs = zip(inputs, _outcomes(text, inputs), strict=True)
    defined = [(given, x) for given, x in pairs if not isinstance(x, str) or x == "cf.assert"]
    expected = [outcome for _, outcome in defined]
    assert list(_outcomes(hoisted, [given for given, _ in defined])) == expected, text + hoisted
    return expected


def function(arguments, body, result="tensor<4xf32>"):
    """`body` may use %c0 to %c4, %c10 and %half, and defines %result."""
    return f"""func.func @main({arguments}) -> {result} {{
      {_CONSTANTS}
      %half = arith.constant 0.5 : f32
      {body}
      return %result : {result}
    }}"""


def pad(
    source="%part", low="0", high="%gap", types="tensor<?xf32> to tensor<4xf32>", value="%half"
):
    return f"""%box = tensor.pad {source} low[{low}] high[{high}] {{
      ^bb0(%x: index):
        tensor.yield {value} : f32
      }} : {types}"""


def tile(end="%n", at="%k"):
    """Defines %part, a slice of %v, and %gap, what it lacks of 4 elements."""
    return f"""%len = affine.min affine_map<(d0, d1) -> (4, d1 - d0)>({at}, {end})
      %gap = affine.apply affine_map<(d0) -> (4 - d0)>(%len)
      %part = tensor.extract_slice %v[{at}] [%len] [1] : tensor<?xf32> to tensor<?xf32>"""


USE = """%out = linalg.sub ins(%box, %sum : tensor<4xf32>, tensor<4xf32>)
      outs(%sum : tensor<4xf32>) -> tensor<4xf32>"""
PADDED_TILE = f"{tile()}\n{pad()}\n{USE}"
UP_TO_Q = f"{tile(end='%q')}\n{pad()}\n{USE}"
WHOLE = f"%gap = arith.subi %c4, %n : index\n{pad('%v')}\n{USE}"


def dynamic_tile(size):
    return f"""{size}
      %part = tensor.extract_slice %v[%k] [%len] [1] : tensor<?xf32> to tensor<?xf32>
      {pad(low="1", high="2", types="tensor<?xf32> to tensor<?xf32>")}
      %scalar = tensor.empty() : tensor<f32>
      %start = linalg.fill ins(%half : f32) outs(%scalar : tensor<f32>) -> tensor<f32>
      %total = linalg.reduce {{ arith.addf }} ins(%box : tensor<?xf32>)
        outs(%start : tensor<f32>) dimensions = [0]
      %new = tensor.extract %total[] : tensor<f32>
      %old = tensor.extract %sum[%j] : tensor<4xf32>
      %both = arith.addf %old, %new : f32
      %out = tensor.insert %both into %sum[%j] : tensor<4xf32>"""


def nest(body=PADDED_TILE, j="%c0 to %c3 step %c1", k="%c0 to %n step %c4", between="", before=""):
    """Loops over %j and %k. `body` makes %out from %sum; %p and %q are free index arguments."""

    def header(bounds, carried):
        bounds, _, type_ = bounds.partition(" : ")
        return f"{bounds} iter_args({carried}) -> (tensor<4xf32>){type_ and f' : {type_}'}"

    return function(
        "%v: tensor<?xf32>, %init: tensor<4xf32>, %p: index, %q: index",
        f"""%n = tensor.dim %v, %c0 : tensor<?xf32>
        {before}
        %result = scf.for %j = {header(j, "%outer = %init")} {{
          {between}
          %inner = scf.for %k = {header(k, "%sum = %outer")} {{
            {body}
            scf.yield %out : tensor<4xf32>
          }}
          scf.yield %inner : tensor<4xf32>
        }}""",
    )

"""Small loop nests around one pad, and a way to hoist it."""

from typing import NamedTuple

import padopt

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

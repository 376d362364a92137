"""Hoisting sees loops only through `LoopLike`, so one predicate decides which ones it crosses."""

import numpy as np
import pytest

from padopt.ir import LoopLike
from padopt.transforms.hoist_padding import nest, planning
from tests.support.hoisting import compare_runs, function, hoist, pad, tile

TILE, ROWS = "tensor<4xf32>", "tensor<3x2x4xf32>"
ARGUMENTS = f"%v: tensor<?xf32>, %init: {ROWS}, %n: index, %p: index"
PADDED = f"{tile()}\n{pad()}"
PLACE = f"[%k, %j, 0] [1, 1, 4] [1, 1, 1] : {TILE} into {ROWS}"

LOOPS = {
    "scf.forall": f"""%result = scf.forall (%j, %k) in (%p, 3)
        shared_outs(%out = %init) -> {ROWS} {{
      {PADDED}
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %box into %out{PLACE}
      }}
    }}""",
    "affine.for": f"""%result = affine.for %j = 0 to %p iter_args(%outer = %init) -> {ROWS} {{
      %inner = affine.for %k = 1 to 3 iter_args(%out = %outer) -> {ROWS} {{
        {PADDED}
        %next = tensor.insert_slice %box into %out{PLACE}
        affine.yield %next : {ROWS}
      }}
      affine.yield %inner : {ROWS}
    }}""",
}


@pytest.mark.parametrize("name", LOOPS)
def test_only_the_predicate_keeps_pads_in_other_loops(name, monkeypatch):
    text = function(ARGUMENTS, LOOPS[name], ROWS)
    assert hoist(text).codes == ["enclosing-op"]
    for module in (nest, planning):
        monkeypatch.setattr(module, "is_crossed", lambda op: isinstance(op, LoopLike))
    hoisted = hoist(text)
    assert "along the loop over %k, for reuse in the loop over %j" in hoisted.remarks[0].message
    assert hoisted.text.rindex("tensor.pad") < hoisted.text.index(name)
    inputs = [(np.arange(5.0), np.ones((3, 2, 4)), n, p) for n, p in ((5, 2), (3, 1), (99, 0))]
    assert len(compare_runs(text, hoisted.text, inputs)) == 3

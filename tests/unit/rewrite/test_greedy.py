from collections import Counter

import padopt
from padopt.rewrite.greedy import Patterns, apply_greedily
from padopt.rewrite.rewriter import Rewriter

TWO_FUNCTIONS = """
func.func @f(%x: f32) -> f32 {
  %before = math.sin %x : f32
  %changed = math.exp %before : f32
  %after = math.cos %changed : f32
  return %after : f32
}
func.func @g(%x: f32) -> f32 {
  %elsewhere = math.tan %x : f32
  return %elsewhere : f32
}"""


def test_an_op_is_visited_again_only_if_its_function_has_changed_since():
    visits, patterns = Counter(), Patterns()

    @patterns.on("math.*")
    def touch_the_exponential_once(op, rewriter):
        visits[op.name] += 1
        if op.name != "math.exp" or visits[op.name] > 1:
            return False
        rewriter.modified(op)
        return True

    assert apply_greedily(padopt.parse(TWO_FUNCTIONS), patterns, Rewriter())
    assert visits == {"math.sin": 2, "math.exp": 2, "math.cos": 1, "math.tan": 1}

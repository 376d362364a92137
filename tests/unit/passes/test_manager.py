from dataclasses import dataclass

import pytest

import padopt
from padopt.diagnostics import Source
from padopt.driver import Settings, process
from padopt.ir import may_capture
from padopt.passes.pipeline import parse_pipeline

CAPTURING = """
func.func @f(%n: index) {
  %twice = arith.addi %n, %n : index
  my.region {
    %again = arith.addi %twice, %twice : index
    my.use %again
  }
  return
}
"""

MATMULS = """
func.func @f(%a: tensor<?x?xf32>, %b: tensor<5x5xf32>) {
  %x = linalg.matmul ins(%a, %a : tensor<?x?xf32>, tensor<?x?xf32>)
                     outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
  %y = linalg.exp ins(%b : tensor<5x5xf32>) outs(%b : tensor<5x5xf32>) -> tensor<5x5xf32>
  return
}
"""


def said(pipeline, **flags):
    outcome = process(Source("in.mlir", MATMULS), Settings(parse_pipeline(pipeline), **flags))
    return [(message.severity, message.code) for message in outcome.messages]


def test_a_plugin_sees_real_producers_even_around_a_built_in_pass():
    seen = []

    @dataclass(frozen=True)
    class Look(padopt.Pass):
        """Look at the captured value."""

        def run(self, root, context):
            context.run_pass(root, "cse")
            outer, inner = [op for op in root.walk() if op.name == "arith.addi"]
            assert inner.lhs is outer.result
            assert may_capture(inner.parent, outer.result)
            assert not may_capture(inner.parent, outer.lhs)
            seen.append(padopt.to_text(root))

    module = padopt.parse(CAPTURING)
    padopt.run(module, Look())
    assert seen == [padopt.to_text(padopt.parse(CAPTURING))]


@pytest.mark.parametrize(
    ("pipeline", "flags", "expected"),
    [
        ("pad", {}, [("warning", "all-declined")]),
        ("pad,pad", {}, [("warning", "all-declined")] * 2),
        ("pad{4}", {}, []),
        ("pad", {"verify_diagnostics": True}, []),
        ("pad{4 op=linalg.matvec}", {}, [("warning", "matches-no-op")]),
        ("pad{4 op=linalg.matvec}", {"strict": True}, [("error", "matches-no-op")]),
    ],
)
def test_a_pass_that_does_nothing_says_so(pipeline, flags, expected):
    assert said(pipeline, **flags) == expected


def test_remarks_take_the_place_of_the_warning():
    assert {severity for severity, _ in said("pad", remarks=True)} == {"remark"}

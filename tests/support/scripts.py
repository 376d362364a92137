"""Runs a transform script on a small payload. In a script, `!op` and `!n` are handle types."""

from padopt.cli.request import read_request
from padopt.diagnostics import Diagnostic, Source
from padopt.driver import process

PAYLOAD = """\
func.func @main(%A: tensor<7x9xf32>, %B: tensor<9x5xf32>, %C: tensor<7x5xf32>) -> tensor<7x5xf32> {
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%C : tensor<7x5xf32>) -> tensor<7x5xf32>
  %r = linalg.matmul {kernel} ins(%A, %B : tensor<7x9xf32>, tensor<9x5xf32>)
      outs(%init : tensor<7x5xf32>) -> tensor<7x5xf32>
  return %r : tensor<7x5xf32>
}
"""


def with_script(body, payload=PAYLOAD, more=""):
    """`body` has the payload's root in %root. `more` holds other named sequences."""
    text = f"""{payload}
module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: !op) {{
    {body}
    transform.yield
  }}
  {more}
}}
"""
    return text.replace("!op", "!transform.any_op").replace("!n", "!transform.param<i64>")


def match(handle, *names, within="%root"):
    listed = ", ".join(f'"{name}"' for name in names)
    return f"{handle} = transform.structured.match ops{{[{listed}]}} in {within} : (!op) -> !op\n"


def run_text(text, *flags):
    return process(Source("script.mlir", text), read_request([*flags, "--debug"]).settings)


def run_script(body, *flags, payload=PAYLOAD, more=""):
    text = with_script(body, payload, more)
    return run_text(text, "--transform-interpreter", "--erase-schedule", *flags)


def diagnostics(outcome, severity):
    return [m for m in outcome.messages if isinstance(m, Diagnostic) and m.severity == severity]


def line_at(location):
    return location.source.text.splitlines()[location.line - 1]


def rewritten(body, payload, *flags, more=""):
    """The payload after a script, which must succeed."""
    outcome = run_script(body, *flags, payload=payload, more=more)
    assert not diagnostics(outcome, "error"), outcome.messages
    assert outcome.text is not None, outcome.messages
    return outcome.text


def codes(body, payload, severity="error", more=""):
    """The codes of the diagnostics of one severity that a script gives under `--remarks`."""
    outcome = run_script(body, "--remarks", payload=payload, more=more)
    return [found.code for found in diagnostics(outcome, severity)]


def signature(inputs, results):
    return f" : ({', '.join(['!op'] * inputs)}) -> ({', '.join(['!op'] * results)})\n"

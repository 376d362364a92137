"""Error hints for a script op or a pass that only mlir-opt implements."""

from padopt.diagnostics import Note
from padopt.dialects.transform.cleanup import ApplyPatternsOp
from padopt.ir import Operation


def whose_job(name: str) -> str:
    """The end of an error message for an op or a pass that is left to mlir-opt by design, or ""."""
    if "vector" in name:
        return "; beyond transform.structured.vectorize, work on vectors is mlir-opt's job"
    is_one_shot = "one-shot-bufferize" in name.replace("_", "-")
    return "; one-shot bufferization is mlir-opt's job" if is_one_shot else ""


def how_to_split(op: Operation) -> list[Note]:
    """Hints on running the script with padopt up to this op, and with mlir-opt from it on."""
    step = op.parent_op if isinstance(op.parent_op, ApplyPatternsOp) else op
    return [
        Note(
            f"hint: split the script: move {step.name} and the ops after it into a second"
            " transform.named_sequence, say @rest, which matches its targets again"
        ),
        Note(
            "hint: then run: padopt FILE --transform-interpreter"
            " | mlir-opt --transform-interpreter=entry-point=rest"
        ),
    ]

"""The remarks that say what happened to a pad."""

from padopt.dialects.tensor import PadOp
from padopt.ir import TensorType
from padopt.rewrite.declined import Declined
from padopt.transforms.hoisting.pads.nest import Level
from padopt.transforms.hoisting.pads.planning import Plan


def subject_of(pad: PadOp) -> str:
    return repr(pad.result) if pad.result.name else "the pad"


def describe(plan: Plan) -> tuple[str, str]:
    """The code and the message of a remark."""
    loops, subject = plan.loops, subject_of(plan.pad)
    reusing = [level for level in loops if level.role != "index"]
    if plan.accumulator is not None:
        code, message = "carried", f"{subject} is carried in padded form through {_named(loops)}"
    elif plan.tiles_shape is None:
        code, message = "moved", f"moved {subject} out of {_named(loops)}"
    else:
        tiles = TensorType(plan.tiles_shape.shape, plan.tiles_shape.element)
        indexing = [level for level in loops if level.role == "index"]
        code, message = "packed", f"stored {subject} in {tiles} along {_named(indexing)}"
        if reusing:
            message += f", for reuse in {_named(reusing)}"
    if plan.is_guarded:
        message += ", under a guard in case it would not have run"
    if plan.obstacle is not None:
        message += f"; it goes no further because {plan.obstacle.message}"
    return code, message


def describe_refusal(pad: PadOp, reason: Declined) -> Declined:
    return reason._replace(message=f"{subject_of(pad)} is not hoisted: {reason.message}")


def _named(loops: list[Level]) -> str:
    names = [level.dim.variable.name for level in loops if level.dim]
    noun = "loop" if len(loops) == 1 else "loops"
    if None in names:
        return f"{len(loops)} {noun}"
    return f"the {noun} over {', '.join(f'%{name}' for name in names)}"

"""The patterns of `--canonicalize`. A topic is imported when one of its ops is first met."""

from collections.abc import Callable, Sequence
from importlib import import_module

from padopt.ir import Operation
from padopt.rewrite.greedy import Pattern, Patterns, apply_greedily
from padopt.rewrite.rewriter import Rewriter

_ROOTS_OF_TOPIC = {
    "affine_maps": "affine.apply affine.max affine.min",
    "integers": "arith.addi arith.cmpi arith.extsi arith.extui arith.muli arith.select arith.subi"
    " arith.xori",
    "shapes": "tensor.cast tensor.dim tensor.empty tensor.generate",
    "slices": "tensor.extract_slice tensor.insert_slice tensor.parallel_insert_slice",
    "pads": "tensor.pad",
    "elements": "tensor.extract tensor.insert",
    "reshapes": "tensor.collapse_shape tensor.concat tensor.expand_shape",
    "packs": "linalg.pack linalg.unpack",
    "structured": "linalg.*",
    "transposes": "linalg.broadcast linalg.transpose",
    "fills": "linalg.copy linalg.pack linalg.transpose tensor.collapse_shape tensor.expand_shape"
    " tensor.extract tensor.insert_slice tensor.pad",
    "loops": "scf.for",
    "parallel_loops": "scf.forall",
    "branches": "scf.execute_region scf.if scf.index_switch",
}


class CanonicalPatterns(Patterns):
    def for_op(self, name: str) -> Sequence[Pattern]:
        wanted = {name, name.partition(".")[0] + ".*"}
        return [
            pattern
            for topic, roots in _ROOTS_OF_TOPIC.items()
            if not wanted.isdisjoint(roots.split())
            for pattern in import_module(f"{__name__}.{topic}").PATTERNS.for_op(name)
        ]


def canonicalize(
    root: Operation, rewriter: Rewriter, selected: Callable[[Operation], bool] = lambda op: True
) -> bool:
    """Simplifies the selected ops inside `root`. Returns whether a fixed point was reached."""
    return apply_greedily(root, CanonicalPatterns(), rewriter, selected)

"""The patterns of `--canonicalize`. A topic is imported when one of its ops is first met."""

from collections.abc import Callable, Sequence

from padopt.ir import Operation
from padopt.ir.registry import REGISTRY
from padopt.rewrite.greedy import GreedyOptions, Pattern, Patterns, apply_greedily
from padopt.rewrite.rewriter import Rewriter

# An op's patterns are tried in the order of these modules.
REGISTRY["affine"].patterns.defer(__name__, affine_maps="apply max min")
REGISTRY["arith"].patterns.defer(__name__, integers="addi cmpi extsi extui muli select subi xori")
REGISTRY["linalg"].patterns.defer("padopt.transforms.layout", canonical_patterns="pack unpack")
REGISTRY["linalg"].patterns.defer(
    __name__,
    structured="*",
    transposes="broadcast transpose",
    fills="copy pack transpose",
)
REGISTRY["scf"].patterns.defer(
    __name__, loops="for", parallel_loops="forall", branches="execute_region if index_switch"
)
REGISTRY["tensor"].patterns.defer(
    __name__,
    shapes="cast dim empty generate",
    slices="extract_slice insert_slice parallel_insert_slice",
    pads="pad",
    elements="extract insert",
    reshapes="collapse_shape concat expand_shape",
    fills="collapse_shape expand_shape extract insert_slice pad",
)


class CanonicalPatterns(Patterns):
    def for_op(self, name: str) -> Sequence[Pattern]:
        dialect = REGISTRY.find(name)
        topics = dialect.patterns.load(name) if dialect else ()
        return [pattern for topic in topics for pattern in topic.PATTERNS.for_op(name)]


def canonicalize(
    root: Operation,
    rewriter: Rewriter,
    selected: Callable[[Operation], bool] = lambda op: True,
    options: GreedyOptions = GreedyOptions(),  # noqa: B008
) -> bool:
    """Simplifies the selected ops inside `root`. Returns whether a fixed point was reached."""
    return apply_greedily(root, CanonicalPatterns(), rewriter, selected, options)

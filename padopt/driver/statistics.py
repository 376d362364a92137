"""`--mlir-pass-statistics`: the ops that each pass added and erased."""

from collections import Counter
from collections.abc import Collection, Sequence

from padopt.ir import Operation

_RULE = f"==={'-' * 73}===\n"


def count_changes(before: Collection[Operation], root: Operation) -> Counter[str]:
    """The statistics of a pass, given the set of ops that it started from."""
    after = set(root.walk())
    counts = Counter(f"added {op.name}" for op in after if op not in before)
    counts.update(f"erased {op.name}" for op in before if op not in after)
    return Counter({"ops before": len(before) - 1, "ops after": len(after) - 1, **counts})


def render(titles: Sequence[str], statistics: Sequence[Counter[str]]) -> str:
    """The report in mlir-opt's layout, with a title and its counts for each pass."""
    lines = [_RULE, f"{'':25}... Pass statistics report ...\n", _RULE]
    for title, counts in zip(titles, statistics, strict=True):
        totals = ["ops before", "ops after"]
        width = len(str(max(counts.values(), default=0)))
        lines.append(f"{title}\n")
        for name in [*totals, *sorted(counts.keys() - totals)]:
            lines.append(f"  (S) {counts[name]:{width}} {name}\n")
    return "".join(lines)

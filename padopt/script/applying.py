"""Adapters for the script ops that run patterns and passes on all that is inside an op."""

from collections.abc import Iterator

from padopt.analysis.effects import is_trivially_dead
from padopt.dialects.linalg import GenericOp, LinalgOp
from padopt.dialects.transform import cleanup as ops
from padopt.dialects.transform.rewrites import GeneralizeOp
from padopt.ir import I1, AnyLoop, Attribute, FloatAttr, IntegerAttr, Operation, StringAttr
from padopt.rewrite.declined import Declined
from padopt.rewrite.greedy import MAX_SWEEPS, Patterns, apply_greedily
from padopt.script.adapters import adapter, implementation
from padopt.script.failures import Payloads, definite, wrong_kind
from padopt.script.state import Made, State
from padopt.transforms.cleanup.cse import eliminate_common_subexpressions
from padopt.transforms.hoisting.licm import hoist_invariants


@adapter(ops.ApplyPatternsOp)
def apply_patterns(op: ops.ApplyPatternsOp, state: State) -> Payloads:
    patterns = Patterns(*(implementation(named)(named) for named in op.patterns.walk()))
    rewriter, selected = state.rewriter, state.context.selected
    for key in ("max_iterations", "max_num_rewrites"):
        if getattr(op, key) != -1:
            message = f"attribute '{key}' has no effect: patterns run until nothing changes"
            state.context.warn(op, "ignored-attribute", message)

    def rewrite(target: Operation) -> Made | Declined:
        for _ in range(MAX_SWEEPS):
            if not apply_greedily(target, patterns, rewriter, selected):
                break
            if not (op.apply_cse and eliminate_common_subexpressions(target, rewriter, selected)):
                return []
        return Declined("no-fixed-point", "the patterns were still changing the IR at their cap")

    return state.each(op, Operation, rewrite, works_inside=True)


@adapter(ops.ApplyCseOp)
def apply_cse(op: ops.ApplyCseOp, state: State) -> Payloads:
    def rewrite(target: Operation) -> Made:
        eliminate_common_subexpressions(target, state.rewriter, state.context.selected)
        return []

    return state.each(op, Operation, rewrite, works_inside=True)


@adapter(ops.ApplyDceOp)
def apply_dce(op: ops.ApplyDceOp, state: State) -> Payloads:
    def rewrite(target: Operation) -> Made:
        # Users come after producers, so one backward sweep finds every chain of dead ops.
        for inner in reversed(list(target.walk())[1:]):
            if state.context.selected(inner) and is_trivially_dead(inner):
                state.rewriter.erase(inner)
        return []

    return state.each(op, Operation, rewrite, works_inside=True)


@adapter(ops.ApplyLicmOp)
def apply_licm(op: ops.ApplyLicmOp, state: State) -> Payloads:
    def rewrite(target: Operation) -> Made:
        if not isinstance(target, AnyLoop):
            raise wrong_kind(op, target)
        hoist_invariants(target, state.rewriter, state.context.selected)
        return []

    return state.each(op, Operation, rewrite, works_inside=True)


@adapter(GeneralizeOp)
def generalize(op: GeneralizeOp, state: State) -> Payloads:
    def rewrite(target: LinalgOp) -> Made:
        if isinstance(target, GenericOp):
            return [target]
        generic = state.rewriter.before(target).insert(target.generalized())
        state.rewriter.replace(target, generic.results)
        return [generic]

    return state.each(op, LinalgOp, rewrite)


@adapter(ops.ApplyRegisteredPassOp)
def apply_registered_pass(op: ops.ApplyRegisteredPassOp, state: State) -> Payloads:
    options = " ".join(
        f"{key}={{{','.join(_option_words(op, option, state))}}}"
        for key, option in op.options.entries
    )

    def rewrite(target: Operation) -> Made:
        state.run_pass(op, target, op.pass_name, options)
        return [target]

    return state.each(op, Operation, rewrite, works_inside=True)


def _option_words(op: ops.ApplyRegisteredPassOp, option: Attribute, state: State) -> Iterator[str]:
    for item in ops.option_items(option):
        if (position := ops.param_position(item)) is None:
            yield _spell_option(op, item)
        else:
            for param in state.handles[op.dynamic_options[position]]:
                yield from (_spell_option(op, each) for each in ops.option_items(param))


def _spell_option(op: Operation, item: Attribute) -> str:
    if isinstance(item, StringAttr):
        return item.value
    if isinstance(item, IntegerAttr):
        return str(bool(item.value)).lower() if item.type is I1 else str(item.value)
    if isinstance(item, FloatAttr):
        return str(item.value)
    raise definite(op, "bad-pass", f"an option must be a string, a number or a list, not {item}")

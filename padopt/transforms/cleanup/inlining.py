"""Replaces a call by a copy of the function's body.

    func.func private @twice(%x) { %y = arith.addf %x, %x; return %y }
    %r = call @twice(%a)                    =>    %r = arith.addf %a, %a

A body of several blocks splits the caller's block, and each `return` becomes a branch to the rest.
The function must not be recursive or hold an unknown op, which is never copied. The place of the
call must allow all that the function does: see `plan`.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from padopt.diagnostics import Location
from padopt.dialects.func import CallIndirectOp, CallOp, ConstantOp, FuncOp, ReturnOp
from padopt.ir import Block, Operation, SymbolTables, Value
from padopt.ir.dominance import is_on_a_cycle
from padopt.ir.locations import AnnotatedLocation, CallSiteLoc, debug_location
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.syntax.limits import MAX_NESTING

Call = CallOp | CallIndirectOp

_ANY_INDICES = ("affine.apply", "affine.min", "affine.max")
"""The affine ops that take any index values, except inside an affine loop."""
_MAY_BRANCH = ("func.func", "scf.execute_region")
_RUN_ONCE = ("scf.if", "scf.index_switch", "scf.execute_region", "affine.if")
_DEEPEST = MAX_NESTING // 2


def callee_of(op: Operation, symbols: SymbolTables) -> FuncOp | None:
    """The function that the op calls, if it is a call of a known function that has a body."""
    if isinstance(op, CallOp):
        found = symbols.lookup(op, op.callee)
    elif isinstance(op, CallIndirectOp) and isinstance(constant := op.callee.op, ConstantOp):
        found = symbols.lookup(constant, constant.value)
    else:
        return None
    return found if isinstance(found, FuncOp) and found.body.blocks else None


def bottom_up(functions: Sequence[FuncOp], symbols: SymbolTables) -> list[list[FuncOp]]:
    """The strongly connected components of the call graph, callees before their callers."""
    callees = {f: [c for op in f.walk() if (c := callee_of(op, symbols))] for f in functions}
    callers: dict[FuncOp, list[FuncOp]] = {function: [] for function in functions}
    for caller, called in callees.items():
        for callee in called:
            callers[callee].append(caller)
    # Kosaraju's algorithm.
    seen: set[FuncOp] = set()
    order = [done for function in functions for done in _postorder(function, callers, seen)]
    seen.clear()
    return [group for f in reversed(order) if (group := list(_postorder(f, callees, seen)))]


def count_copies(
    groups: Sequence[Sequence[FuncOp]], inlined_callee: Callable[[Operation], FuncOp | None]
) -> Counter[FuncOp]:
    """How often each body is copied if every call is inlined. `groups` is from `bottom_up`."""
    copies: Counter[FuncOp] = Counter()
    for group in reversed(groups):
        for caller in group:
            for callee in filter(None, map(inlined_callee, caller.walk())):
                if callee not in group:
                    copies[callee] += 1 + copies[caller]
    return copies


def _postorder(
    start: FuncOp, edges: Mapping[FuncOp, Sequence[FuncOp]], seen: set[FuncOp]
) -> Iterator[FuncOp]:
    path = [] if start in seen else [(start, iter(edges[start]))]
    seen.add(start)
    while path:
        following = next((each for each in path[-1][1] if each not in seen), None)
        if following is None:
            yield path.pop()[0]
        else:
            seen.add(following)
            path.append((following, iter(edges[following])))


def plan(call: Call, callee: FuncOp) -> Declined | None:
    """Why the body of a function that is not recursive cannot stand in place of the call."""
    start = f"@{callee.sym_name} is not inlined:"
    body = list(callee.body.walk())
    around = []
    for holder in call.ancestors():
        if isinstance(holder, FuncOp):
            break
        around.append(holder)
    if unknown := next((op for op in (*body, *around) if op.is_unknown), None):
        where = "the call stands in" if unknown in around else "it holds"
        message = f"{start} {where} an op that padopt does not know"
        return Declined("holds-unknown-op", message, unknown)
    if around and needs_branches(callee) and around[0].name not in _MAY_BRANCH:
        what = "has several blocks" if len(callee.body.blocks) > 1 else "does not return"
        message = f"{start} it {what}, and {around[0].name} may have only one block"
        return Declined("needs-blocks", message, hint="put the call in an scf.execute_region")
    # In its own function, each argument is a valid affine symbol.
    in_affine_loop = any(op.name in ("affine.for", "affine.parallel") for op in around)
    affine = (op for op in body if around and op.name.startswith("affine."))
    if op := next((op for op in affine if in_affine_loop or op.name not in _ANY_INDICES), None):
        message = f"{start} inside {around[0].name}, its values may not be valid affine symbols"
        return Declined("affine-scope", message, op)
    op = next((op for op in body if op.name == "memref.alloca"), None)
    if op is not None and _may_repeat(call, around):
        message = f"{start} in a loop, its stack memory would not be freed between iterations"
        return Declined("stack-would-grow", message, op)
    if around and len(around) + _depth(callee) > _DEEPEST:
        return Declined("too-large", f"{start} regions would nest more than {_DEEPEST} deep")
    return None


def needs_branches(callee: FuncOp) -> bool:
    """Whether the body is anything but one block that returns, and so splits the caller's block."""
    return len(callee.body.blocks) > 1 or not isinstance(callee.body.block.last, ReturnOp)


def _may_repeat(call: Call, around: Sequence[Operation]) -> bool:
    blocks = (op.parent for op in (call, *around) if op.parent is not None)
    return any(op.name not in _RUN_ONCE for op in around) or any(map(is_on_a_cycle, blocks))


def _depth(root: Operation) -> int:
    depths: dict[Operation | None, int] = {root.parent_op: 0}
    for op in root.walk():
        depths[op] = depths[op.parent_op] + 1
    return max(depths.values())


def apply(call: Call, callee: FuncOp, rewriter: Rewriter) -> None:
    body = callee.body.clone({})
    for block in body.blocks:
        block.name = None  # The caller may have a block of that name.
    for op in body.walk():
        op.location = _called_from(op.location, call.location)
    for argument, value in zip(body.block.arguments, call.arguments, strict=True):
        argument.replace_uses(value)
    builder = rewriter.before(call)
    *first_ops, end = body.block.ops
    for op in first_ops:
        op.detach()
        builder.insert(op)
    if not needs_branches(callee):
        returned: Sequence[Value] = end.operands
        end.erase()
    else:
        returned = _splice(call, end, body.blocks[1:], rewriter)
    for result, value in zip(call.results, returned, strict=True):
        if result.name and value not in call.operands:
            value.name = result.name
    rewriter.replace(call, returned)


def _splice(call: Call, end: Operation, blocks: list[Block], rewriter: Rewriter) -> list[Value]:
    """End the call's block with `end`, and put `blocks` before its rest. Returns the results."""
    head = call.parent
    assert head is not None
    rest = Block(call.result_types)
    while (op := call.next) is not None:
        op.detach()
        rest.insert(op)
    end.detach()
    rewriter.after(call).insert(end)
    rewriter.insert_blocks([*blocks, rest], after=head)
    for block in (head, *blocks):
        if isinstance(last := block.terminator, ReturnOp):
            branch = rewriter.before(last).create("cf.br", dest_operands=last.operands)
            branch.successors = (rest,)
            rewriter.erase(last)
    return list(rest.arguments)


def _called_from(inner: Location, call: Location) -> Location:
    """An op keeps its place in the file. If it has a `loc(...)`, that comes to name the call."""
    if not isinstance(inner, AnnotatedLocation):
        return inner
    return AnnotatedLocation(inner, CallSiteLoc(inner.annotation, debug_location(call)))

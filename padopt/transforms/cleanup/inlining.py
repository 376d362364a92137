"""Replaces a call by a copy of the function's body.

    func.func private @twice(%x) { %y = arith.addf %x, %x; return %y }
    %r = call @twice(%a)                    =>    %r = arith.addf %a, %a

A body of several blocks splits the caller's block, and each `return` becomes a branch to the rest.
The function must not be recursive or hold an unknown op, which is never copied. The place of the
call must allow all that the function does: see `plan`.
"""

from collections.abc import Iterator, Mapping, Sequence

from padopt.diagnostics import Location
from padopt.dialects.func import CallIndirectOp, CallOp, ConstantOp, FuncOp, ReturnOp
from padopt.ir import Block, Operation, SymbolTables, Value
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
    if around and len(callee.body.blocks) > 1 and around[0].name not in _MAY_BRANCH:
        message = f"{start} it has several blocks, and {around[0].name} may have only one"
        return Declined("needs-blocks", message, hint="put the call in an scf.execute_region")
    # In its own function, each argument is a valid affine symbol.
    in_affine_loop = any(op.name in ("affine.for", "affine.parallel") for op in around)
    affine = (op for op in body if around and op.name.startswith("affine."))
    if op := next((op for op in affine if in_affine_loop or op.name not in _ANY_INDICES), None):
        message = f"{start} inside {around[0].name}, its values may not be valid affine symbols"
        return Declined("affine-scope", message, op)
    may_repeat = any(op.name not in _RUN_ONCE for op in around) or _is_on_a_cycle([call, *around])
    if may_repeat and (op := next((op for op in body if op.name == "memref.alloca"), None)):
        message = f"{start} in a loop, its stack memory would not be freed between iterations"
        return Declined("stack-would-grow", message, op)
    if around and len(around) + _depth(callee) > _DEEPEST:
        return Declined("too-large", f"{start} regions would nest more than {_DEEPEST} deep")
    return None


def _is_on_a_cycle(ops: Sequence[Operation]) -> bool:
    """Whether a branch may lead back to the block of one of the ops."""
    for block in (op.parent for op in ops if op.parent is not None):
        seen: set[Block] = set()
        pending = [block]
        while pending:
            new = set(pending.pop().terminator.successors) - seen
            seen |= new
            pending += new
        if block in seen:
            return True
    return False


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
    if len(body.blocks) == 1 and isinstance(end, ReturnOp):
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
    head, holder = call.parent, call.parent_op
    assert head is not None and head.parent is not None and holder is not None
    rest = Block(call.result_types)
    while (op := call.next) is not None:
        op.detach()
        rest.insert(op)
    end.detach()
    rewriter.after(call).insert(end)
    old, cut = head.parent.blocks, head.parent.blocks.index(head) + 1
    rewriter.set_blocks(holder, head.parent, [*old[:cut], *blocks, rest, *old[cut:]])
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

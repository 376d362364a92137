"""Moves the static body of a bucket into a function of its own.

    %p = tensor.pad %x : tensor<?x50xf32> to tensor<8x50xf32>     %p = tensor.pad %x ...
    %y = linalg.matmul ins(%p, %w)                          =>    %y = call @main_8(%p, %rows)
    %r = tensor.extract_slice %y[0, 0] [%rows, 70]                %r = tensor.extract_slice %y ...

The function takes the padded tensors and then the real sizes, and keeps the order of the original's
arguments and results. It makes its own constants, so that their pads can be folded, and weights
become resources, so that all functions share one copy. The body must have been built without
relying on what the arguments' padding holds.
"""

from collections.abc import Collection, Sequence
from itertools import count
from operator import le

from padopt.analysis import iree
from padopt.analysis.backward_slice import post_order
from padopt.analysis.effects import is_effect_free
from padopt.analysis.tensor_ops import VIEWS, gives_tensor, is_constant
from padopt.analysis.used_values import used_values
from padopt.dialects.arith import ConstantOp
from padopt.dialects.common.dims import DimLike
from padopt.dialects.func import CallOp, FuncOp, ReturnOp
from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import (
    Block,
    DenseElementsAttr,
    FunctionType,
    Operation,
    Region,
    Slice,
    TensorType,
    Value,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter
from padopt.syntax.preserving.blobs import Blobs
from padopt.transforms.padding.function.bucket import Body, Bucketing
from padopt.transforms.padding.function.dynamic_ops import is_dynamic
from padopt.transforms.utils.slicing import extract

MAX_INLINE_DIGITS = 512
"""A constant with more hex digits than this is stored once, as a resource."""


def apply(plan: Bucketing, bodies: Sequence[Body], rewriter: Rewriter) -> None:
    """Outline each body. The new functions follow the old one, and are named by their sizes."""
    function = last = plan.shapes.function
    assert function.parent is not None
    stem = iree.symbol_name(function)
    taken, blobs = set(map(iree.symbol_name, function.parent.ops)), Blobs(function)
    for op in function.walk():
        dense = op.value if isinstance(op, ConstantOp) else None
        if not isinstance(dense, DenseElementsAttr) or len(dense.digits) <= MAX_INLINE_DIGITS:
            continue
        if resource := blobs.adopt(dense):
            rewriter.update(op, value=resource)
    for body in bodies:
        wanted = f"{stem}_{'x'.join(map(str, body.sizes))}"
        name = next(name for n in count() if (name := wanted + f"_{n}" * bool(n)) not in taken)
        taken.add(name)
        last = rewriter.after(last, function).insert(_Outliner(plan, body, rewriter).run(name))


class _Outliner:
    def __init__(self, plan: Bucketing, body: Body, rewriter: Rewriter) -> None:
        self._plan, self._ops, self._rewriter = plan, body.ops, rewriter
        self._entering: dict[Value, int] = {}
        """The padded arguments and the views before them, each with the argument's position."""
        self._moved: dict[Operation, None] = {}
        self._leaving: list[Operation] = []
        self._sort(body.outcome.callers_pads)

    def _sort(self, callers_pads: Collection[Operation]) -> None:
        """Tell the ops that move from those that pad arguments, unpad results, or compute sizes."""
        own = set(self._ops)
        for op in self._ops:
            source = op.operands[0] if isinstance(op, VIEWS) or op in callers_pads else None
            is_given = (
                source and is_dynamic(source) and (source.op not in own or source in self._entering)
            )
            if source and is_given and self._moved.keys().isdisjoint(v.op for v in used_values(op)):
                self._entering[op.result] = self._entering.get(source, _position(source))
            elif not _is_size(op) or any(value.op in self._moved for value in used_values(op)):
                self._moved[op] = None
        for op in reversed(self._ops):
            is_unpad = isinstance(op, (*VIEWS, ExtractSliceOp)) and is_dynamic(op.result)
            users = (
                (each for user in op.results[0].users for each in (user, *user.ancestors()))
                if is_unpad
                else ()
            )
            if is_unpad and op in self._moved and self._moved.keys().isdisjoint(users):
                del self._moved[op]
                self._leaving.insert(0, op)

    def run(self, name: str) -> FuncOp:
        rewriter, moved, shapes = self._rewriter, list(self._moved), self._plan.shapes
        inside = {inner for op in moved for inner in op.walk()}
        results = [r for op in moved for r in op.results if not inside.issuperset(r.users)]
        results.sort(key=lambda result: _result_position(result, inside))
        at = rewriter.after(self._ops[-1])
        sizes = {shapes.of(dim): at.materialize(at.dim(*dim)) for dim in self._plan.dims}
        used = [value for op in moved for value in used_values(op) if value.op not in inside]
        remade, passed = self._remade(used)
        same = {
            v: sizes[shapes.of(v)]
            for v in passed
            if isinstance(v.op, DimLike) and shapes.of(v) in sizes
        }
        wholes = self._wholes(passed)
        others = [value for value in passed if value not in same and value not in wholes]
        others.sort(key=lambda value: self._entering.get(value, _position(value)))
        arguments = [*others, *sizes.values()]
        block = Block([value.type for value in arguments])
        mapping: dict[Value, Value] = dict(zip(arguments, block.arguments, strict=True))
        for old, new in mapping.items():
            new.name = old.name
        mapping |= {value: mapping[size] for value, size in same.items()}
        builder = Builder(block, None, shapes.function.location)
        for part, whole in wholes.items():
            mapping[part] = mapping[whole]
            if part.type is not whole.type:
                corner = Slice.from_origin(part.tensor_type.shape)
                mapping[part] = extract(builder, mapping[whole], corner).result
        for op in (*remade, *moved):
            builder.clone(op, mapping)
        builder.insert(ReturnOp([mapping[result] for result in results]))
        types = tuple(result.type for result in results)
        call = at.insert(CallOp.create(callee=(name,), arguments=arguments, outputs=types))
        for old, new in zip(results, call.results, strict=True):
            rewriter.replace_uses(old, new, lambda user: user not in inside)
        for op in self._leaving:
            op.detach()
            at.insert(op)
        for op in reversed(moved):
            rewriter.erase(op)
        rewriter.erase_dead(used)
        for op in remade:
            if op.parent is not None and iree.is_constant_load(op) and not op.is_used:
                rewriter.erase(op)
        signature = FunctionType(tuple(value.type for value in arguments), types)
        return FuncOp.create(sym_name=name, function_type=signature, body=Region(block))

    def _wholes(self, passed: Sequence[Value]) -> dict[Value, Value]:
        """For each pad of an argument that a larger or an earlier one can stand for, that one."""
        pads: dict[Value, list[Value]] = {}
        for value in passed:
            if value in self._entering and isinstance(value.op, PadOp) and not is_dynamic(value):
                pads.setdefault(value.op.source, []).append(value)
        return {
            part: whole
            for own in pads.values()
            for whole in [max(own, key=lambda value: value.tensor_type.element_count)]
            for part in own
            if part is not whole and all(map(le, part.tensor_type.shape, whole.tensor_type.shape))
        }

    def _remade(self, used: Sequence[Value]) -> tuple[list[Operation], list[Value]]:
        """The ops that the new function repeats, in order, and the values that it takes."""
        is_fixed: dict[Value, bool] = {}
        for value in post_order(
            used, lambda v: used_values(v.op) if v.op and not is_dynamic(v) else ()
        ):
            is_pure = value.op is not None and not is_dynamic(value) and is_effect_free(value.op)
            is_fixed[value] = is_constant(value) or (
                is_pure and all(is_fixed[v] for v in used_values(value.owner))
            )

        def is_remade(value: Value) -> bool:
            return is_fixed[value] or bool(
                value.op and _is_size(value.op) and not _reads_tensor(value.op)
            )

        needed = list(post_order(used, lambda v: used_values(v.owner) if is_remade(v) else ()))
        remade = dict.fromkeys(value.owner for value in needed if is_remade(value))
        return list(remade), [value for value in needed if not is_remade(value)]


def _reads_tensor(op: Operation) -> bool:
    return any(isinstance(type_, TensorType) for type_ in op.operand_types)


def _is_size(op: Operation) -> bool:
    """Whether the op computes a scalar from scalars and dims, and may be repeated."""
    gives_scalars = op.results and not gives_tensor(op)
    is_harmless = op.preconditions() == () or isinstance(op, DimLike)
    return bool(gives_scalars) and is_harmless and not op.regions and is_effect_free(op)


def _position(value: Value) -> int:
    """The position of the argument that a value is or is imported from; others come last."""
    argument = iree.argument_behind(value)
    return argument.index if argument else 2**31


def _result_position(value: Value, inside: Collection[Operation]) -> int:
    """The position of the function's result that a value becomes; others come last."""
    while user := next(
        (op for op in value.users if op not in inside and not isinstance(op, DimLike)), None
    ):
        position, parent = list(user.operands).index(value), user.parent_op
        if user.next is None and parent and parent.is_function:
            return position
        results = parent.results if user.is_terminator and parent else user.results
        if not results:
            break
        value = results[min(position, len(results) - 1)]
    return 2**31

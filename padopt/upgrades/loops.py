"""Loops that were removed or have changed.

    scf.foreach_thread (%i) in (%n) { ... }

becomes

    scf.forall (%i) in (%n) { ... }
"""

from collections.abc import Sequence

from padopt.dialects.affine.parallel import ParallelOp as AffineParallelOp
from padopt.dialects.linalg.structured import tensors_among
from padopt.dialects.scf import ForOp, YieldOp
from padopt.dialects.scf.flow import verify_types
from padopt.ir import (
    DYNAMIC,
    INDEX,
    ArrayAttr,
    Block,
    Body,
    Invalid,
    Operand,
    Operands,
    Operation,
    Region,
    Results,
    TensorType,
    Value,
    op_class,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_TENSOR
from padopt.syntax import Argument, Draft, Reader
from padopt.syntax.parsing.finalize_op import replace
from padopt.upgrades.buffers import OLD_REDUCTIONS
from padopt.upgrades.declaring import Old, reading_as, spelt
from padopt.upgrades.old_attributes import as_other


@spelt("scf.reduce")
class Reduce(Old):
    """The scf.reduce of one result, which stood anywhere in the loop. repairs.py gathers them."""

    value = Operand()
    region = Body("scf.reduce.return")
    format = "({value}) : {type(value)} {region}{attrs}"

    def upgrade(self) -> Sequence[Operation]:
        return [as_other(self, op_class("scf.reduce"))]


@spelt("affine.parallel")
class AffineParallel(Old, AffineParallelOp, register=False):
    @classmethod
    def read_loops(cls, reader: Reader, draft: Draft) -> None:
        words = {f'"{old}"': f'"{new}"' for old, new in OLD_REDUCTIONS.items()}
        with reading_as(reader, words, reader.tokens.kinds.find("{", reader.position, reader.end)):
            super().read_loops(reader, draft)

    def upgrade(self) -> Sequence[Operation]:
        return [as_other(self, AffineParallelOp)]


class _Loop(Old):
    @classmethod
    def read_variables(cls, reader: Reader, draft: Draft) -> None:
        names = reader.delimited("()", reader.use)
        draft.notes["arguments"] = [Argument(name, INDEX) for name in names]

    @classmethod
    def read_body(cls, reader: Reader, draft: Draft) -> None:
        draft.regions["body"] = reader.region(draft.notes["arguments"])


class _Threads(_Loop):
    num_threads = Operands(INDEX)
    result_tensors = Results(RANKED_TENSOR)
    body = Body("scf.forall.in_parallel", implicit=True)

    def forall(self, outputs: Sequence[Value]) -> Operation:
        rank = len(self.num_threads)
        return self.become(
            "scf.forall",
            static_lower_bound=[0] * rank,
            static_upper_bound=[DYNAMIC] * rank,
            static_step=[1] * rank,
            dynamic_upper_bound=self.num_threads,
            outputs=outputs,
            result_tensors=self.result_types,
            body=self.body.take(),
        )


@spelt("scf.foreach_thread")
class SharingThreads(_Threads):
    """scf.foreach_thread in the generic form of LLVM 16. Its custom form is that of scf.forall."""

    outputs = Operands(like="result_tensors")

    def upgrade(self) -> Sequence[Operation]:
        return [self.forall(self.outputs)]


@spelt("scf.foreach_thread")
class CapturingThreads(_Threads):
    """scf.foreach_thread of LLVM 15, where each result was the outer tensor of an insertion."""

    format = " {@variables} in ({num_threads}){arrow(result_tensors)} {@body}{attrs}"

    def upgrade(self) -> Sequence[Operation]:
        block = self.body.block
        insertions = [op for part in block.terminator.regions for op in part.walk()]
        if len(insertions) != len(self.results) or not all(op.feeds_parent for op in insertions):
            raise Invalid("needs one insertion for each result")
        outputs = [value for op in insertions for value in op.operands[1:2]]
        for op, output in zip(insertions, outputs, strict=False):
            op.set_operand(1, block.add_argument(output.type))
        return [self.forall(outputs)]


@spelt("linalg.tiled_loop")
class TiledLoop(_Loop):
    """linalg.tiled_loop. It becomes a nest of scf.for, which suits both kinds of iterator."""

    lower_bound = Operands(INDEX)
    upper_bound = Operands(INDEX)
    step = Operands(INDEX)
    inputs = Operands()
    outputs = Operands()
    iterator_types = prop.array_of(prop.string()).optional()
    distribution_types = prop.attribute(ArrayAttr, "an array").optional()
    result_tensors = Results(RANKED_TENSOR)
    body = Body("linalg.yield", implicit=True)
    format = (
        " {@variables} = ({lower_bound}) to ({upper_bound}) step ({step}){@operands}"
        "{iterator_types? iterators {iterator_types}}"
        "{distribution_types? distribution {distribution_types}} {@body}{attrs}"
    )

    @classmethod
    def read_operands(cls, reader: Reader, draft: Draft) -> None:
        def read_binding() -> tuple[int, Argument]:
            name = reader.use()
            reader.expect("=")
            use = reader.use()
            reader.expect(":")
            return use, Argument(name, reader.type())

        for word, field in (("ins", "inputs"), ("outs", "outputs")):
            bindings = reader.delimited("()", read_binding) if reader.accept(word) else []
            draft.uses[field] = [use for use, _ in bindings]
            draft.types[field] = [argument.type for _, argument in bindings]
            draft.notes["arguments"] += [argument for _, argument in bindings]
        draft.types["result_tensors"] = tensors_among(draft.types["outputs"])

    def verify_signature(self) -> None:
        if not len(self.lower_bound) == len(self.upper_bound) == len(self.step) > 0:
            raise Invalid("needs as many lower bounds, upper bounds and steps, and at least one")
        if self.result_types != tensors_among([value.type for value in self.outputs]):
            raise Invalid("must have a result of the type of each output tensor")

    def upgrade(self) -> Sequence[Operation]:
        block, rank = self.body.block, len(self.step)
        bound = [*self.inputs, *self.outputs]
        types = [*[INDEX] * rank, *(value.type for value in bound)]
        verify_types("the body's arguments", block.arguments, types)
        variables = block.arguments[:rank]
        # Only the output tensors are carried. The other arguments are names for outer values.
        for n, (argument, value) in enumerate(zip(block.arguments[rank:], bound, strict=True)):
            if n < len(self.inputs) or not isinstance(value.type, TensorType):
                argument.replace_uses(value)
                block.erase_argument(argument.index)
        replace(block.terminator, [YieldOp(block.terminator.operands)])
        outer = [Block([INDEX, *self.result_types]) for _ in range(rank - 1)]
        for variable, holder in zip(variables, outer, strict=False):
            holder.arguments[0].name = variable.name
            variable.replace_uses(holder.arguments[0])
            block.erase_argument(0)
        regions = [*map(Region, outer), self.body.take()]
        carried: Sequence[Value] = [v for v in self.outputs if isinstance(v.type, TensorType)]
        loops = []
        for n, region in enumerate(regions):
            operands = [self.lower_bound[n], self.upper_bound[n], self.step[n], *carried]
            loops.append(ForOp(operands, self.result_types, {}, [region]))
            carried = region.block.arguments[1:]
        for holder, loop in zip(outer, loops[1:], strict=True):
            holder.insert(loop)
            holder.insert(YieldOp(loop.results))
        return [self.hand_over(loops[0])]

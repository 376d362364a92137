"""Finds the arguments that a module's calls give to its private functions.

A compiler may specialise a private function for its callers, as `mlir-opt --sccp` does. Such a
function may then differ on arguments that no call gives, without any fault.
"""

from typing import NamedTuple

import numpy as np

from padopt.analysis.symbol_uses import SymbolMentions
from padopt.checking.input_spec import ArgumentSpec
from padopt.checking.outcomes import is_private
from padopt.interpreter.calling import parameters
from padopt.interpreter.functions import functions_of
from padopt.interpreter.machine import Machine
from padopt.interpreter.ops.constants import decoded
from padopt.interpreter.ops.elementwise import ELEMENTWISE_OPS
from padopt.interpreter.traps import Stop
from padopt.interpreter.values import Array, as_array
from padopt.ir import Operation, ShapedType, Value
from padopt.ir.symbols import symbol_of

_MOST_CALL_SITES = 8
_DEEPEST_FOLDING = 32


class CallSite(NamedTuple):
    """What one chain of calls, from an entry point down, fixes of a function's arguments."""

    arguments: list[ArgumentSpec]
    sources: list[Value | None]
    """For each argument, the entry point's argument that is passed on unchanged, if one is."""
    is_unconditional: bool = True

    @property
    def gives_any_input(self) -> bool:
        """Whether the calls can give every input that agrees with `arguments`."""
        pairs = zip(self.sources, self.arguments, strict=True)
        open_ = [source for source, argument in pairs if argument.data is None]
        return self.is_unconditional and None not in open_ and len(set(open_)) == len(open_)


class Callers:
    """The calls of the functions in one module."""

    def __init__(self, root: Operation) -> None:
        self._machine = Machine()
        self._users: dict[Operation, list[Operation]] = {}
        functions = list(functions_of(root).values())
        mentions = SymbolMentions(root)
        for op in root.walk():
            symbols, names = mentions.of(op)
            named = [function for function in functions if names and symbol_of(function) in names]
            for symbol in {*symbols, *named}:
                self._users.setdefault(symbol, []).append(op)

    def _calls(self, function: Operation) -> list[Operation]:
        """The calls of a function, or none if it can also be reached in some other way."""
        users = self._users.get(function, [])
        are_calls = all(op.name == "func.call" and _function_around(op) for op in users)
        return users if are_calls and is_private(function) else []

    def entry_points(self, function: Operation) -> list[Operation]:
        """The callers, direct or not, that can be entered from outside, or that nothing calls."""
        reached = [function]
        for callee in reached:
            for call in self._calls(callee):
                if (caller := _function_around(call)) and caller not in reached:
                    reached.append(caller)
        return [caller for caller in reached[1:] if not self._calls(caller)]

    def call_sites(self, function: Operation, below: tuple[Operation, ...] = ()) -> list[CallSite]:
        """The chains of calls that lead to a function. `below` holds the rest of the chain."""
        arguments, calls = parameters(function), self._calls(function)
        anything = [ArgumentSpec()] * len(arguments)
        if not calls:
            return [CallSite(anything, list(arguments))]
        unknown = [CallSite(anything, [None] * len(arguments), is_unconditional=False)]
        if function in below:
            return unknown
        sites: list[CallSite] = []
        for call in calls:
            caller = _function_around(call)
            assert caller is not None
            outer = self.call_sites(caller, (*below, function))
            sites += [self._site(call, caller, site) for site in outer]
            if len(sites) > _MOST_CALL_SITES:
                return unknown
        return sites

    def _site(self, call: Operation, caller: Operation, outer: CallSite) -> CallSite:
        given = dict(zip(parameters(caller), outer.arguments, strict=True))
        passed = dict(zip(parameters(caller), outer.sources, strict=True))
        arguments, sources = [], []
        for operand in call.operands:
            source = operand
            if operand.op and operand.op.name in ("tensor.cast", "memref.cast"):
                source = operand.op.operands[0]
            argument = self._known(source, given, 0)
            if argument.shape is None and source is not operand:
                is_ranked = isinstance(source.type, ShapedType)
                argument = ArgumentSpec(source.shaped_type.shape if is_ranked else None)
            arguments.append(argument)
            sources.append(passed.get(source))
        is_unconditional = outer.is_unconditional and call.parent is caller.regions[0].blocks[0]
        return CallSite(arguments, sources, is_unconditional)

    def _known(self, value: Value, given: dict[Value, ArgumentSpec], depth: int) -> ArgumentSpec:
        """What is fixed of a value: its data, if elementwise ops compute it from constants."""
        op = value.op
        if op is None or depth > _DEEPEST_FOLDING or value in given:
            return given.get(value, ArgumentSpec())
        given[value] = ArgumentSpec()
        try:
            if op.name in ("arith.constant", "index.constant"):
                array = as_array(decoded(op.attributes["value"]))
            elif op.name in ELEMENTWISE_OPS:
                operands = [self._known(x, given, depth + 1).data for x in op.operands]
                arrays = [Array(data) for data in operands if data is not None]
                if len(arrays) < len(operands):
                    return given[value]
                with np.errstate(all="ignore"):
                    array = as_array(self._machine.evaluator(op)(*arrays)).trimmed()
            else:
                return given[value]
        except Stop:
            return given[value]
        if array.poison is None:
            given[value] = ArgumentSpec(array.shape, np.array(array.data))
        return given[value]


def _function_around(op: Operation) -> Operation | None:
    return next((outer for outer in op.ancestors() if outer.name == "func.func"), None)

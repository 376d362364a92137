"""Every scalar op means what it does in LLVM: in the interpreter, the prover and the folds."""

import math
from functools import cache

import numpy as np
import pytest

import padopt
import padopt.checking.proof.ops
from padopt.checking.proof import elements
from padopt.checking.proof.execution import Execution
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tables import Constants
from padopt.checking.proof.terms import term_scope
from padopt.dialects.arith import ConstantOp
from padopt.interpreter.formats import format_of
from padopt.interpreter.functions import functions_of
from padopt.interpreter.machine import IMPLEMENTATIONS, Machine
from padopt.interpreter.traps import Trap, Unsupported
from padopt.interpreter.values import Array, as_array, as_scalar
from padopt.ir import FloatAttr, Value
from padopt.ir.attributes import scalar_attr
from padopt.ir.registry import REGISTRY
from tests.support import llvm
from tests.support import scalar_ops as ops

TYPES = [*ops.INTEGERS, *ops.FLOATS]
WITHOUT_OPERANDS = {"arith.constant", "index.constant", "index.bool.constant", "index.sizeof"}
NEITHER_RUN_NOR_FOLDED = {"arith.scaling_extf", "arith.scaling_truncf", "math.sincos"}
ONLY_FOLDED = {"arith.addui_extended", "arith.mulsi_extended", "arith.mului_extended"}
KEEP_NAN_BITS = {"arith.bitcast", "arith.negf", "math.absf", "math.copysign"}
INEXACT = {f"math.{name}" for name in [*ops.LIBRARY_FUNCTIONS, "powf", "fpowi", "atan2"]}


def test_every_scalar_op_is_covered():
    known = {
        name for dialect in ("arith", "index", "math") for name in REGISTRY[dialect].ops.names()
    }
    covered = {use.name for type_ in TYPES for use in ops.uses_of(type_)}
    assert len(known) > 100
    missing = known - covered - WITHOUT_OPERANDS - NEITHER_RUN_NOR_FOLDED
    assert not missing, "add a use of each new op to tests/support/scalar_ops.py"
    assert not (NEITHER_RUN_NOR_FOLDED | ONLY_FOLDED) & IMPLEMENTATIONS.keys()


def parsed(use, type_):
    function = functions_of(padopt.parse(ops.function_text(use, type_)))["f",]
    return function, function.regions[0].block.first


def decoded(bits, type_):
    return np.asarray(format_of(type_).from_bits(np.array(bits, np.uint64)))


def encoded(data, type_):
    return format_of(type_).to_bits(np.asarray(data)).tolist()


def is_bf16_tie(number):
    """Whether the number, rounded to f32, lies halfway between two numbers of bf16."""
    return np.float32(number).view(np.uint32) & 0xFFFF == 0x8000


def agrees(use, type_, operands, got, wanted):
    """Whether results are LLVM's, up to what the op's definition leaves open."""
    if type_ == "bf16" and use.name == "math.copysign" and math.isnan(ops.number_of(got[0], type_)):
        return wanted[0] in (got[0], got[0] | 0x40)  # LLVM's code for x86 goes through f32.
    if got == wanted or use.results[0] not in ops.FLOATS or use.name in KEEP_NAN_BITS:
        return got == wanted
    a, b = (ops.number_of(bits[0], use.results[0]) for bits in (got, wanted))
    if use.name == "math.powf" and a == 1 and math.isnan(b):
        return math.isnan(sum(ops.number_of(bits, type_) for bits in operands))  # If it signals.
    if use.results == ("bf16",) and b == 0 and 0 < abs(a) < 2**-126:
        return True  # Some CPUs flush it.
    if use.name == "math.expm1" and math.isfinite(b):
        # LLVM computes exp(x) - 1.
        return abs(a - b) <= 2 * (ops.number_of(ops.bits_of(1, type_) + 1, type_) - 1) * (
            1 + abs(b)
        )
    if math.isnan(a) or math.isnan(b):
        return math.isnan(a) and math.isnan(b)
    if use.name in ("arith.maxnumf", "arith.minnumf"):
        return a == b == 0 and set(operands) == {*got, *wanted}
    if use.results == ("bf16",) and type_ != "f32" and use.name.endswith(("itofp", "truncf")):
        # LLVM rounds once when it folds these, but its code for x86 goes through f32.
        number = operands[0] if use.name == "arith.uitofp" else ops.number_of(operands[0], type_)
        return abs(got[0] - wanted[0]) == 1 and is_bf16_tie(number)
    if type_ == "bf16" and use.name == "math.fma":
        x, y, z = (ops.number_of(bits, type_) for bits in operands)
        return abs(got[0] - wanted[0]) == 1 and is_bf16_tie(x * y + z)  # Likewise.
    return use.name in INEXACT and abs(got[0] - wanted[0]) <= 2


def assert_agreement(type_, results_of):
    """`results_of` takes a use and its inputs, and yields pairs of an input and its results."""
    wrong, compared = [], 0
    with np.errstate(all="ignore"):
        for use, expected in ops.llvm_results(type_).items():
            for operands, got in results_of(use, list(expected)):
                compared += 1
                if not agrees(use, type_, operands, got, expected[operands]):
                    numbers = [list(map(hex, x)) for x in (operands, got, expected[operands])]
                    wrong.append("{} on {} gives {}, not {}".format(use.text, *numbers))
    assert not wrong, "\n".join(wrong)
    assert compared > 100


@llvm.needs_llvm
@pytest.mark.parametrize("type_", TYPES)
def test_the_interpreter_gives_llvms_results(type_):
    def results_of(use, inputs):
        if use.name in ONLY_FOLDED:
            return
        _, op = parsed(use, type_)
        evaluate = Machine().evaluator(op)
        columns = list(map(decoded, zip(*inputs, strict=True), op.operand_types))
        # Python ints and arrays take different paths.
        calls = [(inputs, list(map(Array, columns)))] * ("delinearize" not in use.name)
        if type_ in ops.INTEGERS:
            calls += [([row], [int(x[n]) for x in columns]) for n, row in enumerate(inputs)]
        for rows, operands in calls:
            results = evaluate(*operands)
            arrays = list(map(as_array, results if len(op.results) > 1 else [results]))
            assert all(array.poison is None for array in arrays), use.text
            bits = map(encoded, [array.data.ravel() for array in arrays], op.result_types)
            yield from zip(rows, zip(*bits, strict=True), strict=True)

    assert_agreement(type_, results_of)


@pytest.mark.parametrize("type_", TYPES)
def test_undefined_inputs_trap_or_give_poison(type_):
    for use in ops.uses_of(type_):
        inputs = [x for x in ops.inputs_of(use, type_) if not ops.is_defined(use, type_, x)]
        function, op = parsed(use, type_) if inputs else (None, None)
        machine = Machine()
        for bits in inputs:
            arguments = [as_scalar(Array(x)) for x in map(decoded, bits, op.operand_types)]
            try:
                results = machine.run(function, arguments, math.inf)
            except Trap:
                continue
            assert as_array(results[0]).poison is not None, (use.text, bits)


@llvm.needs_llvm
@pytest.mark.parametrize("type_", TYPES)
def test_the_prover_gives_llvms_results_on_constants(type_):
    def results_of(use, inputs):
        if use.name in ONLY_FOLDED:
            return
        function, op = parsed(use, type_)
        run = Execution(solver, Constants())
        run.machine.evaluator = cache(run.machine.evaluator)
        for bits in inputs:
            try:
                terms = run.call(function, list(map(constant, bits, op.operand_types)))
            except Unsupported:
                assert "disjoint" in use.text
                return
            assert elements.POISON not in terms, (use.text, bits)
            if None not in (values := list(map(elements.value_of, terms))):
                yield bits, tuple(map(encoded, map(wrapped, values), op.result_types))

    def wrapped(value):
        return np.uint64(value % 2**64) if isinstance(value, int) else value

    constant = cache(lambda bits, type_: elements.constant(decoded(bits, type_).item()))
    with term_scope():
        solver = Solver(budget=10**12)
        assert_agreement(type_, results_of)


@llvm.needs_llvm
@pytest.mark.parametrize("type_", TYPES)
def test_folds_give_llvms_results(type_):
    @cache
    def constant(bits, type_):
        return ConstantOp.create(value=scalar_attr(bits, type_), result=type_).result

    def bits_of(folded, known):
        if isinstance(folded, Value):
            return known[folded]
        return folded.bits if isinstance(folded, FloatAttr) else folded.unsigned

    def results_of(use, inputs):
        _, op = parsed(use, type_)
        unknowns = list(op.operands)
        for bits in inputs:
            constants = list(map(constant, bits, op.operand_types))
            known = dict(zip(unknowns + constants, bits * 2, strict=True))
            # The identities show where one operand is unknown, or two are one value.
            choices = [constants, [unknowns[0], *constants[1:]], [constants[0], *unknowns[1:]]]
            if use.operands == ["x", "y"] and bits[0] == bits[1]:
                choices.append([unknowns[0]] * 2)
            for operands in choices:
                op.set_operands(operands)
                if folded := op.fold():
                    yield bits, tuple(bits_of(result, known) for result in folded)

    assert_agreement(type_, results_of)

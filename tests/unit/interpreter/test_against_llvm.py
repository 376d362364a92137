"""The interpreter gives what compiled code gives."""

import itertools

import numpy as np
import pytest

import padopt
from padopt.interpreter.calling import run_function
from padopt.interpreter.functions import functions_of
from tests.support import llvm
from tests.support.data import DTYPES, assert_same_arrays
from tests.support.programs import linalg_op, tensor_chain, tiled_nest

pytestmark = llvm.needs_llvm


def assert_runs_alike(text, *inputs, **options):
    function = functions_of(padopt.parse(text))["main",]
    for run in llvm.run(text, *inputs, **options):
        results = run_function(function, *run.arguments)
        assert_same_arrays(results, run.results, f"on {run.given} with {run.data} data of\n{text}")


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("generator", [linalg_op, tiled_nest, tensor_chain])
def test_generated_programs(generator, seed):
    program = generator(seed)
    assert_runs_alike(program.text, *program.inputs)


def assert_lines_run_alike(element, lines, xs, ys):
    """Each line is `op operands : types` with the type of its result, run on every x and y."""
    pairs = np.array(list(itertools.product(xs, ys)), DTYPES[element])
    source = f"tensor<{len(pairs)}x{element}>"
    types = [f"tensor<{len(pairs)}x{result}>" for _, result in lines]
    identity = "affine_map<(i) -> (i)>"
    maps = ", ".join([identity] * (len(lines) + 2))
    numbered = list(enumerate(lines))
    results = ", ".join(f"%r#{n}" for n, _ in numbered)
    text = "\n".join(
        [
            f"func.func @main(%xs: {source}, %ys: {source}) -> ({', '.join(types)}) {{",
            *(f"%e{n} = tensor.empty() : {type_}" for n, type_ in enumerate(types)),
            f"%r:{len(lines)} = linalg.generic {{indexing_maps = [{maps}],",
            f'iterator_types = ["parallel"]}} ins(%xs, %ys : {source}, {source})',
            f"outs({results.replace('r#', 'e')} : {', '.join(types)}) {{",
            f"^bb0(%x: {element}, %y: {element},",
            ", ".join(f"%o{n}: {result}" for n, (_, result) in numbered) + "):",
            *(f"%v{n} = {line}" for n, (line, _) in numbered),
            f"linalg.yield {results.replace('r#', 'v')} : {', '.join(r for _, r in lines)}",
            f"}} -> ({', '.join(types)})",
            f"return {results} : {', '.join(types)}\n}}",
        ]
    )
    assert_runs_alike(text, [pairs[:, 0], pairs[:, 1]], data="mixed")


@pytest.mark.parametrize("width", [8, 64])
def test_integer_ops(width):
    type_, top = f"i{width}", 2 ** (width - 1) - 1
    binary = "addi subi muli andi ori xori maxsi minsi maxui minui divsi divui remsi remui"
    lines = [
        *((f"arith.{name} %x, %y : {type_}", type_) for name in binary.split()),
        *((f"arith.{n} %x, %y : {type_}", type_) for n in ("floordivsi", "ceildivsi", "ceildivui")),
        *((f"math.{name} %x : {type_}", type_) for name in ("absi", "ctlz", "cttz", "ctpop")),
        *(
            (f"arith.cmpi {predicate}, %x, %y : {type_}", "i1")
            for predicate in ["eq", "ne", *(s + p for s in "su" for p in ("lt", "le", "gt", "ge"))]
        ),
        *((f"arith.{name} %x : {type_} to f32", "f32") for name in ("sitofp", "uitofp")),
        *((f"arith.index_cast{ui} %x : {type_} to index", "index") for ui in ("", "ui")),
        (f"arith.trunci %x : {type_} to i1", "i1"),
    ]
    assert_lines_run_alike(
        type_, lines, [-top, -7, -1, 0, 1, 6, top], [-top - 1, -3, -1, 1, 2, top]
    )
    shifts = [(f"arith.{name} %x, %y : {type_}", type_) for name in ("shli", "shrsi", "shrui")]
    assert_lines_run_alike(type_, shifts, [-top - 1, -7, 0, 5, top], [0, 1, width - 1])


@pytest.mark.parametrize("type_", ["f16", "f32", "f64"])
def test_float_ops(type_):
    binary = "addf subf mulf divf maximumf minimumf maxnumf minnumf"
    unary = "absf ceil floor round roundeven trunc sqrt exp log"
    predicates = [o + p for o in "ou" for p in ("eq", "gt", "ge", "lt", "le", "ne")]
    lines = [
        *((f"arith.{name} %x, %y : {type_}", type_) for name in binary.split()),
        *((f"math.{name} %x : {type_}", type_) for name in unary.split()),
        *((f"arith.cmpf {p}, %x, %y : {type_}", "i1") for p in [*predicates, "ord", "uno"]),
    ]
    numbers = [-np.inf, -2.5, -0.0, 0.0, 0.1, 0.5, 3, 2049, np.inf, np.nan]
    assert_lines_run_alike(type_, lines, numbers, numbers)

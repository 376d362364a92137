"""The conditions of `--simplify-linalg`. tests/lit/simplify-linalg shows each rewrite."""

import pytest

from tests.support.equivalence import assert_equivalent
from tests.support.rewrites import flags_that_rewrite

FLAG = "--simplify-linalg"


def generic(ins, outs, maps, iterators, body):
    """`ins` and `outs` map names to types, and the body calls their elements %e0, %e1 and so on."""
    loops = ", ".join("ijk"[: len(iterators)])
    listed = ", ".join(f"affine_map<({loops}) -> ({each})>" for each in maps)
    kinds = ", ".join({"p": '"parallel"', "r": '"reduction"'}[each] for each in iterators)
    types = [*ins.values(), *outs.values()]
    arguments = ", ".join(f"%e{n}: f32" for n in range(len(types)))
    return f"""linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}}
      ins({", ".join(ins)} : {", ".join(ins.values())})
      outs({", ".join(outs)} : {", ".join(outs.values())}) {{
      ^bb0({arguments}): {body} }} -> ({", ".join(outs.values())})"""


def function(arguments, body, result, type_):
    listed = ", ".join(f"{name}: {each}" for name, each in arguments.items())
    return f"func.func @main({listed}) -> {type_} {{\n{body}\nreturn {result} : {type_}\n}}"


def tensor(shape):
    return f"tensor<{shape}xf32>"


COPY = "linalg.yield %e0 : f32"
ADD = "%s = arith.addf %e0, %e1 : f32 linalg.yield %s : f32"


def broadcast_and_reader(
    source="3", whole="3x4", maps=("i", "i, j"), body=COPY, result="3x4", reads=("i, j", "i, j")
):
    given = {"%x": tensor(source), "%b": tensor(whole), "%y": tensor(result)}
    copies = generic({"%x": given["%x"]}, {"%b": given["%b"]}, maps, "pp", body)
    kinds = "pp" if "j" in reads[1] else "pr"
    total = generic({"%0": given["%b"]}, {"%y": given["%y"]}, reads, kinds, ADD)
    return function(given, f"%0 = {copies}\n%1 = {total}", "%1", given["%y"])


def collapsed_broadcast(whole, source, read):
    """A broadcast to three dims, of which the first two are merged and then read."""
    rows, more, columns = map(int, whole.split("x"))
    given = {"%x": tensor(source), "%b": tensor(whole), "%y": tensor(f"{rows * more}x{columns}")}
    copies = generic({"%x": given["%x"]}, {"%b": given["%b"]}, (read, "i, j, k"), "ppp", COPY)
    merged = f"tensor.collapse_shape %0 [[0, 1], [2]] : {given['%b']} into {given['%y']}"
    total = generic({"%1": given["%y"]}, {"%y": given["%y"]}, ("i, j", "i, j"), "pp", ADD)
    return function(given, f"%0 = {copies}\n%1 = {merged}\n%2 = {total}", "%2", given["%y"])


def two_results(body, second="3", second_map="i", source="3x4", source_map="i, j"):
    outs = {"%a": tensor("3"), "%b": tensor(second)}
    op = generic({"%x": tensor(source)}, outs, [source_map, "i", second_map], "pr", body)
    return function({"%x": tensor(source), **outs}, f"%0:2 = {op}", "%0#0", tensor("3"))


SUMS = """%s = arith.addf %e0, %e1 : f32 %t = arith.addf %e0, %e2 : f32
  linalg.yield %s, %t : f32, f32"""


def transposed_product(rows, maps=("i, k", "j, k", "i, j"), right="5x4"):
    ins, outs = {"%x": tensor(f"{rows}x4"), "%w": tensor(right)}, {"%y": tensor(f"{rows}x5")}
    body = "%p = arith.mulf %e0, %e1 : f32 %s = arith.addf %e2, %p : f32 linalg.yield %s : f32"
    return function(ins | outs, f"%0 = {generic(ins, outs, maps, 'ppr', body)}", "%0", outs["%y"])


def product_of_a_transpose(rows):
    given = {"%x": tensor(f"{rows}x4"), "%w": tensor("5x4"), "%t": tensor("4x5")}
    given["%y"] = result = tensor(f"{rows}x5")
    body = f"""
      %0 = linalg.transpose ins(%w : {given["%w"]}) outs(%t : {given["%t"]}) permutation = [1, 0]
      %1 = linalg.matmul ins(%x, %0 : {given["%x"]}, {given["%t"]}) outs(%y : {result}) -> {result}
    """
    return function(given, body, "%1", result)


def softmax(type_):
    op = f"%0 = linalg.softmax dimension(0) ins(%x : {type_}) outs(%y : {type_}) -> {type_}"
    return function({"%x": type_, "%y": type_}, op, "%0", type_)


def concat(first, second, result):
    op = f"%0 = tensor.concat dim(0) %a, %b : ({first}, {second}) -> {result}"
    return function({"%a": first, "%b": second}, op, "%0", result)


REWRITTEN = {
    "a broadcast": broadcast_and_reader(),
    "a broadcast that writes transposed": broadcast_and_reader(source="4", maps=("i", "j, i")),
    "a broadcast that is read transposed": broadcast_and_reader(
        result="4x3", reads=("j, i", "i, j")
    ),
    "a broadcast of a unit dim": broadcast_and_reader(source="3x1", maps=("i, 0", "i, j")),
    "a broadcast whose added dims are merged": collapsed_broadcast("2x3x4", "4", "k"),
    "a broadcast that is merged with a unit dim": collapsed_broadcast("3x1x4", "3", "i"),
    "a transpose that one row reads": product_of_a_transpose(1),
    "an unused sum": two_results(SUMS),
    "a transposed operand of many rows": transposed_product("?"),
    "a softmax down the columns": softmax(tensor("3x?")),
    "a concat with sizes that only one part states": concat(
        tensor("2x?"), tensor("?x3"), tensor("?x3")
    ),
}
LEFT_ALONE = {
    "a broadcast that computes": broadcast_and_reader(body=ADD),
    "a broadcast that yields its destination": broadcast_and_reader(body="linalg.yield %e1 : f32"),
    "a copy that writes only the diagonal": broadcast_and_reader(
        whole="3x3", result="3x3", maps=("j", "i, i")
    ),
    "a broadcast that alone sizes a loop": broadcast_and_reader(result="3", reads=("i, j", "i")),
    "a broadcast that hides a static size": broadcast_and_reader(whole="?x4", result="5x4"),
    "a broadcast that is merged with its source's dim": collapsed_broadcast("2x3x4", "3x4", "j, k"),
    "a result that feeds the used one": two_results(SUMS.replace("%e0, %e1", "%e2, %e1")),
    "a result that an assertion reads": two_results(
        f'%ok = arith.cmpf ord, %e2, %e2 : f32 cf.assert %ok, "NaN" {SUMS}'
    ),
    "a result that alone sizes a loop": two_results(SUMS, "3x4", "i, j", "3", "i"),
    "a transposed operand of few rows": transposed_product(2),
    "an operand whose columns are contiguous": transposed_product(
        8, ("i, k", "k, j", "i, j"), "4x5"
    ),
    "a transpose that many rows read": product_of_a_transpose(8),
    "a softmax without -inf": softmax("tensor<3xf8E4M3FN>"),
    "a concat with an encoding": concat(*(f'tensor<{n}xf32, "a">' for n in (2, 3, 5))),
}


@pytest.mark.parametrize("name", REWRITTEN)
def test_it_rewrites(name):
    assert flags_that_rewrite(REWRITTEN[name], FLAG)
    assert_equivalent(REWRITTEN[name], FLAG)


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_it_leaves_alone(name):
    assert not flags_that_rewrite(LEFT_ALONE[name], FLAG)

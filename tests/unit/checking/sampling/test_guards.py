"""A branch that cannot run needs no input, and one that can is reached or reported."""

import itertools
import random

import pytest

import padopt
from padopt.checking.sampling.reachability import Reachability
from padopt.driver import Status
from padopt.interpreter.calling import as_elements, observe
from padopt.interpreter.machine import Machine
from padopt.ir import INDEX
from tests.support.equivalence import run_checked, said


def in_loop(body):
    """`body` makes %out of %acc, once for each tile of %t."""
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 4, 19, 37))
    return f"""func.func @f(%t: tensor<?xindex>, %p: index, %q: index) -> index {{
      {constants}
      %n = tensor.dim %t, %c0 : tensor<?xindex>
      %r = scf.for %k = %c0 to %n step %c4 iter_args(%acc = %c1) -> index {{
        %again = tensor.dim %t, %c0 : tensor<?xindex>
        %len = affine.min affine_map<(k)[n] -> (4, n - k)>(%k)[%n]
        %end = arith.addi %k, %len : index
        {body}
        scf.yield %out : index
      }}
      return %r : index
    }}"""


def guarded(condition, added="%c1"):
    return in_loop(f"""{condition}
      %out = scf.if %g -> index {{
        %more = arith.addi %acc, {added} : index
        scf.yield %more : index
      }} else {{
        scf.yield %acc : index
      }}""")


def compare(words, name="%g"):
    return f"{name} = arith.cmpi {words} : index\n"


@pytest.mark.parametrize(
    "words", ["slt, %k, %again", "ule, %end, %n", "ne, %len, %c0", "sle, %len, %c4", "eq, %p, %p"]
)
def test_a_guard_that_always_holds_may_go(words):
    outcome = run_checked(
        guarded(compare(words)), other=in_loop("%out = arith.addi %acc, %c1 : index")
    )
    assert outcome.status is Status.DONE, said(outcome)


def test_code_that_cannot_run_may_change():
    loop = """%out = scf.for %i = %end to %k step %c1 iter_args(%x = %acc) -> index {
      scf.yield %i : index
    }"""
    outcome = run_checked(in_loop(loop), other=in_loop(loop.replace("yield %i", "yield %p")))
    assert outcome.status is Status.DONE, said(outcome)


def test_a_guard_of_several_parts_is_passed():
    condition = (
        compare("eq, %p, %c19", "%a")
        + compare("eq, %q, %c37", "%b")
        + compare("eq, %n, %c19", "%c")
        + "%ab = arith.andi %a, %b : i1\n%g = arith.andi %ab, %c : i1"
    )
    outcome = run_checked(guarded(condition), other=guarded(condition, "%c4"))
    assert outcome.status is Status.DIFFERENT
    assert "--inputs='19 19 37'" in said(outcome)


def random_guards(pick):
    names, lines = ["%c0", "%c1", "%c4", "%n", "%again", "%k", "%len", "%end", "%p"], []
    for n in range(3):
        a, b = pick.choices(names, k=2)
        kind = pick.choice(["min", "max", "addi", "subi", "muli", "minsi", "maxsi"])
        factor, how = pick.randint(-2, 2), pick.choice(["-", "mod"])
        map_ = f"affine_map<(a, b) -> (a * {factor} + 1, b {how} 2)>"
        is_affine = kind in ("min", "max")
        op = f"affine.{kind} {map_}({a}, {b})" if is_affine else f"arith.{kind} {a}, {b} : index"
        lines.append(f"%v{n} = {op}")
        names += [f"%v{n}"] * 2
    predicates = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "uge"]
    for name in "%a", "%b", "%c":
        lines.append(compare(", ".join([pick.choice(predicates), *pick.choices(names, k=2)]), name))
    lines.append(f"%d = arith.{pick.choice(['andi', 'ori'])} %b, %c : i1")
    start, end = pick.choices(names, k=2)
    inner = f"scf.if %d {{ scf.for %i = {start} to {end} step %c37 {{}} }} else {{ scf.yield }}"
    lines.append(f"scf.if %a {{ {inner} }} else {{ {inner} }}")
    return in_loop("\n".join(lines) + "\n%out = arith.addi %acc, %c1 : index")


def test_what_is_proved_never_to_run_never_does():
    proved = 0
    for seed in range(80):
        module = padopt.parse(random_guards(random.Random(seed)))
        function = next(op for op in module.walk() if op.name == "func.func")
        blocks = [block for op in function.walk() for r in op.regions for block in r.blocks]
        dead, machine = set(filter(Reachability(function).never_runs, blocks)), Machine()
        for size, p in itertools.product((1, 2, 4, 5, 11), (-3, 0, 1, 4, 12)):
            observe(machine, function, [as_elements(x, INDEX) for x in ([0] * size, p, 0)])
            assert not dead & machine.entered, (seed, size, p)
        proved += len(dead)
    assert proved > 80

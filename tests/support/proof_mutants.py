"""Looks for false proofs: a mutant of a right rewrite that is proved, and differs when it is run.

python -m tests.support.proof_mutants 10000
"""

import argparse
import re
import shlex
from collections import Counter
from functools import lru_cache
from random import Random

import padopt
from padopt.checking.changes import structure
from padopt.checking.input_spec import read_inputs
from padopt.checking.sampling.constants import Constants
from padopt.checking.sampling.input_space import InputSpace
from padopt.checking.sampling.search import Search
from padopt.checking.sampling.trials import Trials
from padopt.diagnostics import InputError
from padopt.interpreter.traps import OverBudget
from padopt.ir import verify
from tests.support.equivalence import words_for
from tests.support.programs import layers, linalg_op, lowerable, network, tensor_chain, tiled_nest
from tests.support.proofs import is_proved, main_of
from tests.support.scripts import run_text

MUTANTS_PER_REWRITE = 20
_MOST_ATTEMPTS = 2000
REWRITES = [
    (linalg_op, "--pad=multiple-of=4"),
    (tiled_nest, "--hoist-padding=2"),
    (tensor_chain, "--lower-pack --decompose-pad --canonicalize"),
    (linalg_op, "--tile=2,3"),
    (tiled_nest, "--hoist-padding=3 --canonicalize --cse"),
    (tensor_chain, "--swap-slice-of-pad --resolve-dims --canonicalize"),
    (linalg_op, "--tile=2,0,3 --pad --hoist-padding=2 --canonicalize"),
    (tiled_nest, "--make-loop-independent=1 --loop-invariant-code-motion --decompose-pad"),
    (network, "--align=4 --canonicalize --cse"),
    (layers.network, "--pack='m=4 n=2 k=2' --canonicalize"),
    (layers.network, "--tile='m=2 n=3 fuse=true parallel=true' --tile='k=2 peel=true'"),
    (layers.padded_layers, "--fuse-pad"),
    (lowerable.pads, "--bufferize-pad"),
    (linalg_op, "--align=4"),
]
_SWAPS = [
    ("arith.addf", "arith.subf", "arith.mulf", "arith.maximumf", "arith.maxnumf"),
    ("arith.addi", "arith.subi", "arith.muli", "arith.maxsi", "arith.minsi", "arith.divsi"),
    ("arith.andi", "arith.ori", "arith.xori"),
    ("affine.min", "affine.max"),
    (" ceildiv ", " floordiv ", " mod "),
    (" slt,", " sle,", " sgt,", " sge,", " ult,", " eq,", " ne,"),
    (" + ", " - "),
    ("d0", "d1", "d2"),
    ("s0", "s1"),
    ("0.000000e+00", "-0.000000e+00", "1.000000e+00"),
    ("0xFF800000", "0x7F800000", "0x7FC00000"),
]
_NUMBER = re.compile(r"(?<![\w.#%<+])-?\d+(?![\w.])")


@lru_cache(maxsize=1)
def right_rewrite(n):
    """A generated program, and what passes have made of it. The rewrite has been proved."""
    generate, flags = REWRITES[n % len(REWRITES)]
    for seed in range(100 * n, 100 * n + 100):
        program = generate(seed)
        after = run_text(program.text, *shlex.split(flags), "--mlir-print-local-scope").text
        unchanged = run_text(program.text, "--mlir-print-local-scope").text
        if after and after != unchanged and mutant_of(after, 0) and is_proved(program.text, after):
            return program, after
    raise AssertionError(f"no rewrite by {flags} was proved")


def _with_other_number(text, random):
    found = random.choice(list(_NUMBER.finditer(text)))
    changed = int(found[0]) + random.choice([-1, 1, 1, 2])
    return padopt.parse(f"{text[: found.start()]}{changed}{text[found.end() :]}")


def _with_other_word(text, random):
    sites = [
        (found, words)
        for words in _SWAPS
        for word in words
        for found in re.finditer(re.escape(word), text)
    ]
    found, words = random.choice(sites)
    return padopt.parse(text[: found.start()] + random.choice(words) + text[found.end() :])


def _with_other_operand(text, random):
    module = padopt.parse(text)
    uses = [(op, n) for op in module.walk() for n in range(len(op.operands))]
    op, n = random.choice(uses)
    values = dict.fromkeys(user.operands[k] for user, k in uses)
    op.set_operand(n, random.choice([x for x in values if x.type is op.operands[n].type]))
    verify(module)
    return module


@lru_cache(maxsize=1)
def _structure_of(text):
    return structure(padopt.parse(text))


def mutant_of(text, seed):
    """A valid module that differs from the text in one number, word or operand, if there is one."""
    random = Random(seed)
    for _ in range(_MOST_ATTEMPTS):
        mutate = random.choice([_with_other_number, _with_other_word, _with_other_operand])
        try:
            module = mutate(text, random)
        except (InputError, IndexError):
            continue
        if structure(module) != _structure_of(text):
            return module
    return None


def differs_when_run(program, module):
    """Whether sampling finds a difference, on the program's own inputs or on ones of its own."""
    old, new = main_of(program.text), main_of(module)
    given = [read_inputs(words_for(x).split(), old) for x in program.inputs[:1]]
    for inputs in [*given, ()]:
        space = InputSpace(old, inputs, Constants([old, new]), False)
        search = Search(Trials(old, 150_000), new, space, effort=0.01 if inputs else 0.05)
        try:
            if search.run(lambda: True, must_finish=False):
                return True
        except OverBudget:
            continue
    return False


def fate_of(seed):
    """What becomes of a mutant: "unproved", "proved", or "false proof"; and the mutant."""
    program, after = right_rewrite(seed // MUTANTS_PER_REWRITE)
    module = mutant_of(after, seed)
    if not is_proved(program.text, module):
        return "unproved", module
    return "false proof" if differs_when_run(program, module) else "proved", module


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0, help="the number of the first mutant")
    options = parser.parse_args()
    fates = Counter()
    for done, seed in enumerate(range(options.seed, options.seed + options.count), 1):
        fate, module = fate_of(seed)
        fates[fate] += 1
        if fate == "false proof":
            program = right_rewrite(seed // MUTANTS_PER_REWRITE)[0]
            print(f"// mutant {seed}\n{program.text}\n// -----\n{padopt.to_text(module)}")
        if done % 250 == 0 or done == options.count:
            print(f"{done} mutants: {dict(fates)}", flush=True)
    return bool(fates["false proof"])


if __name__ == "__main__":
    raise SystemExit(main())

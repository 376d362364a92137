"""Fuzzes the front end with seeded mutations of the lit suite's files.

By hand: python -m tests.support.fuzz COUNT [--seed N] [--llvm] [--show]

Each mutant must be refused with a located error, or print and read back the same, with and without
`--keep-names`. The suite runs 1,000. `--llvm` also asks mlir-opt-22, and `--show` prints each
mutant that is reported. A few disagreements are expected: padopt accepts older syntax, and refuses
a recursive script only when it runs. The mutants change whenever the lit suite does.
"""

import argparse
import functools
import random
import re
import subprocess
import traceback
import warnings
from collections import Counter
from pathlib import Path

import padopt
from tests.support import llvm

LIT = Path(__file__).parents[1] / "lit"
WORD = re.compile(r'"(?:[^"\\\n]|\\.)*"|[%#!@^][\w$.#-]+|[a-zA-Z_][\w$.]*|[0-9.]+|->|\S')
ODD = [
    *'()[]{}<>,:=?*-"#%^@',
    "->",
    "0",
    "-1",
    "1.5",
    str(2**63),
    "i0",
    "unit",
    "loc(unknown)",
    "é",
]


def read(text, keep_names=False):
    with warnings.catch_warnings(action="ignore"):
        return padopt.parse(text, keep_names=keep_names)


@functools.cache
def samples(old=False):
    """Valid programs of a readable size: each file's functions one by one, custom and generic.

    Those in older syntax are a set of their own, since mlir-opt reads none of them.
    """
    found = []
    for path in sorted(LIT.rglob("*.mlir")):
        if (path.parent.name == "upgrades") != old:
            continue
        for chunk in path.read_text().split("// -----"):
            chunk = re.sub(r"(?m)^ *//.*\n", "", chunk)
            aliases = "".join(re.findall(r"(?m)^[#!].*\n", chunk))
            functions = re.findall(r"(?ms)^func.*?^}\n", chunk)
            for text in [aliases + function for function in functions[1:]] + [chunk] * (
                len(chunk) < 4000
            ):
                try:
                    module = read(text)
                    found.append(text)
                    found.append(padopt.to_text(module, generic=True))
                except padopt.InputError:
                    continue
    return [text for text in found if text.strip()]


def mutant(seed, old=False):
    pick = random.Random(seed)
    text = pick.choice(samples(old))
    for _ in range(pick.choice([1, 1, 1, 2, 3])):
        words = list(WORD.finditer(text))
        if not words:
            break
        word = pick.choice(words)
        alike = [other[0] for other in words if other[0][0].isalpha() == word[0][0].isalpha()]
        kin = [other for other in alike if other[0] == word[0][0] or other[0].isdigit()]
        lines = text.splitlines(keepends=True)
        line = pick.randrange(len(lines))
        new = pick.choice(["", word[0] + " " + word[0], *map(pick.choice, (ODD, alike, kin, kin))])
        text = pick.choices(
            [
                text[: word.start()] + new + text[word.end() :],
                text[: word.end()] + " " + pick.choice(ODD) + text[word.end() :],
                "".join(lines[:line] + lines[line + 1 :]),
                "".join(lines[:line] + [pick.choice(lines)] + lines[line:]),
                text[: word.start()],
            ],
            weights=[14, 2, 2, 1, 0.3],
        )[0]
    return text


def check(text):
    """The module, or None if it is refused. Any other outcome raises."""
    try:
        module = read(text)
    except padopt.InputError as refusal:
        assert all(found.location and len(found.message) < 2000 for found in refusal.diagnostics)
        return None
    printed = padopt.to_text(module)
    assert padopt.to_text(read(printed)) == printed, "it does not read back the same"
    kept = padopt.to_text(read(text, keep_names=True), keep_names=True)
    assert padopt.to_text(read(kept)) == printed, "--keep-names changes its meaning"
    assert padopt.to_text(read(kept, True), keep_names=True) == kept, "--keep-names is not stable"
    return module


def verdict(text, module):
    """How padopt and mlir-opt compare on a mutant, and what mlir-opt said."""
    if module is not None and any(op.is_unknown for op in module.walk()):
        return "has unknown ops", ""
    command = [llvm.OPT, "--allow-unregistered-dialect", "--mlir-disable-threading"]
    done = subprocess.run(command, input=text.encode(), capture_output=True, timeout=60)
    said = done.stderr.decode(errors="replace")
    if done.returncode not in (0, 1):
        return "mlir-opt crashes", said
    if (module is None) == bool(done.returncode):
        return "both reject" if module is None else "both accept", said
    return "only padopt rejects" if module is None else "only padopt accepts", said


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0, help="of the first mutant")
    parser.add_argument("--llvm", action="store_true", help="compare verdicts with mlir-opt's")
    parser.add_argument("--show", action="store_true", help="print each mutant that is reported")
    options = parser.parse_args()
    tally = Counter()
    for seed in range(options.seed, options.seed + options.count):
        text, said = mutant(seed), ""
        try:
            module = check(text)
            outcome, said = verdict(text, module) if options.llvm else ("fine", "")
        except Exception:
            outcome, said = "FAULT", traceback.format_exc(-2)
        tally[outcome] += 1
        if outcome in ("FAULT", "only padopt accepts"):
            print(f"seed {seed}: {outcome}: {said[:600]}", text * options.show, sep="\n")
    print(dict(tally.most_common()))
    return bool(tally["FAULT"])


if __name__ == "__main__":
    raise SystemExit(main())

"""The registry loads on first use, refuses duplicates, and lists what its modules declare."""

import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest

import padopt
from padopt.ir import DialectEnum, Operation, define_op, find_op, op_class
from padopt.ir.operation import add_row
from padopt.ir.registry import REGISTRY, Dialect, DuplicateDefinition, dialect_names, op_names
from padopt.transforms.layout import canonical_patterns
from tests.support import ROOT


def in_new_process(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def modules_of(package):
    found = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    return [import_module(module.name) for module in found]


def test_a_class_cannot_replace_an_op_that_is_not_loaded_yet():
    names = ["tensor.pad", "tensor.gather", "arith.addi", "math.exp", "linalg.dot", "func.call"]
    code = f"""
from padopt.ir import Operation, op_class
for name in {names}:
    try:
        type("Impostor", (Operation,), dict(name=name))
    except ValueError:
        print(op_class(name).__module__.split(".")[1])
"""
    assert in_new_process(code) == ["dialects"] * len(names)


def test_nothing_is_defined_twice():
    ours = op_class("tensor.pad")
    op_class("linalg.generic")
    for declare in (
        lambda: define_op(Operation, "tensor.pad"),
        lambda: add_row(Operation, "tensor.pad"),
        lambda: DialectEnum("linalg.iterator_type", ["other"]),
        lambda: REGISTRY.add(Dialect("tensor")),
    ):
        with pytest.raises(DuplicateDefinition, match="is already defined"):
            declare()
    assert op_class("tensor.pad") is ours


def test_an_op_that_is_defined_late_is_found_and_its_dialect_stays_open():
    assert padopt.parse("late.op").regions[0].block.first.is_unknown
    late = define_op(Operation, "late.op", format="{attrs}")
    assert type(padopt.parse("late.op").regions[0].block.first) is late
    assert "late" not in dialect_names()
    assert find_op("late.other") is None


def test_only_what_is_met_is_imported():
    code = """
import sys
from padopt.ir import op_class
op_class("linalg.pack"), op_class("math.exp")
from padopt.dialects.tensor import GatherOp
print(*sys.modules)
"""
    loaded = {name.removeprefix("padopt.") for name in in_new_process(code)}
    assert {"dialects.linalg.relayout", "dialects.tensor.gathering"} <= loaded
    unmet = {"dialects.linalg.table", "dialects.tensor.elements", "dialects.vector"}
    assert not loaded & {*unmet, "upgrades.names", "transforms", "script"}


def test_each_op_is_found_without_the_help_of_another():
    """An op that its dialect does not list would be known only once its module had been loaded."""
    modules_of("padopt.dialects")
    ours = [name for dialect in dialect_names() for name in op_names(dialect)]
    code = """
from padopt.ir.registry import dialect_names, op_names
from padopt.transforms.layout import canonical_patterns
print(*(name for dialect in dialect_names() for name in op_names(dialect)))
"""
    assert in_new_process(code) == ours
    assert all(op_class(name).name == name for name in ours)


def test_each_pattern_is_listed_for_its_ops():
    topics = [
        m for m in modules_of("padopt.transforms.cleanup.canonical") if hasattr(m, "PATTERNS")
    ]
    topics.append(canonical_patterns)
    assert topics
    for dialect in dialect_names():
        for name in op_names(dialect):
            wanted = {topic for topic in topics if topic.PATTERNS.for_op(name)}
            assert set(REGISTRY[dialect].patterns.load(name)) == wanted, name


def test_each_script_adapter_is_listed():
    modules_of("padopt.script")
    adapters = REGISTRY["transform"].adapters
    listed = sorted(f"transform.{name}" for own in adapters.modules.values() for name in own)
    assert listed == adapters.names()
    assert all(adapters.get(name) for name in listed)


def test_each_old_spelling_is_in_a_module_that_its_dialect_lists():
    modules_of("padopt.upgrades")
    report = """
from padopt.ir.registry import REGISTRY
from padopt.transforms.layout import canonical_patterns
print(*REGISTRY[{!r}].spellings.names())
"""
    for name in ("std", "linalg", "memref", "tensor"):
        assert in_new_process(report.format(name)) == REGISTRY[name].spellings.names()


def test_another_upgrader_adds_its_spellings(monkeypatch):
    class Next:
        lookalikes = ()

        def meanings(self, name):
            return [op_class("arith.negf")] if name == "arith.fneg" else []

        def respell(self, text):
            return text

        def repair(self, root, names, warn):
            pass

    monkeypatch.setattr(REGISTRY, "upgraders", [*REGISTRY.upgraders, Next()])
    text = "func.func @f(%a: f32) {\n%b = arith.fneg %a : f32\nreturn\n}"
    assert "arith.negf %arg0 : f32" in padopt.to_text(padopt.parse(text))

"""padopt as a user gets it: from a wheel, away from the source tree."""

import os
import subprocess
import sys
import sysconfig
import tomllib

import pytest

from tests.support import ROOT

EXAMPLE = ROOT / "docs" / "examples" / "matmul.mlir"


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output_of(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    [wheel] = folder.glob("*.whl")
    options = ["--no-deps", "--no-index", "--no-compile", "--target", folder / "site"]
    output_of(sys.executable, "-m", "pip", "install", *options, wheel)
    return folder / "site"


@pytest.fixture
def python(site, tmp_path):
    """Runs Python on the wheel. `-S` hides an editable install, which could fill in its gaps."""
    folders = [site, sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    return lambda *words: output_of(sys.executable, "-S", *words, cwd=tmp_path, env=environment)


def test_the_package_comes_from_the_wheel(site, python):
    assert python("-c", "import padopt; print(padopt.__file__)").startswith(str(site))


def test_the_grammars_and_the_typing_marker_ship(site):
    shipped = sorted(path.name for path in site.glob("padopt/grammars/*.lark"))
    assert shipped
    assert shipped == sorted(path.name for path in ROOT.glob("grammars/*.lark"))
    assert (site / "padopt" / "py.typed").exists()


@pytest.mark.parametrize("way", ["script", "module"])
def test_the_main_job_runs_from_another_folder(site, python, way):
    command = [site / "bin" / "padopt"] if way == "script" else ["-m", "padopt"]
    assert "tensor<?x?x4x3xf32>" in python(*command, EXAMPLE, "--hoist-padding=2")


def test_the_version_is_the_one_in_the_metadata(python):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["version"] in python("-m", "padopt", "--version").split()


def test_no_grammar_is_compiled_after_the_install(site, python):
    python("-m", "padopt", EXAMPLE)
    assert not list(site.glob("padopt/syntax/lexing/__pycache__/*.tables"))
    assert len(list(site.glob("padopt/grammars/*.tables"))) == len(
        list(ROOT.glob("grammars/*.lark"))
    )

"""Nothing heavy is imported before it is needed, by a command or by its workers."""

import ast
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import occproof
import occproof.testing

NUMERIC = {"hypothesis", "matplotlib", "numpy", "scipy", "sympy"}
ENGINES = {*NUMERIC, "flint", "lark", "pebble", "pydantic", "z3", "occproof.algebra"}


def imported(*arguments):
    """Return the modules that Python imports, those of forked workers included."""
    command = [sys.executable, "-X", "importtime", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    return set(re.findall(r"(?m)^import time:.*\| +(\S+)$", done.stderr))


def test_help_loads_no_engine():
    found = imported("-m", "occproof", "--help")
    assert "typer" in found
    assert not found & {*ENGINES, "rich"}


def test_the_plugin_loads_no_engine_where_there_is_no_case():
    found = imported("-c", "import occproof.testing.plugin")
    assert "pytest" in found
    assert not found & ENGINES


def test_a_small_check_loads_only_what_it_uses(saved):
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    case = re.search(r"`mine.toml`.*?```toml\n(.*?)```", readme, re.DOTALL)[1]
    found = imported("-m", "occproof", "check", saved(case))
    assert "occproof.backends.finite.analysis" in found
    unused = ("certificate", "companion", "general", "backends.walk", "render.latex", "render.html")
    assert not found & {*NUMERIC, *(f"occproof.{name}" for name in unused)}


@pytest.mark.parametrize("package", [occproof, occproof.testing])
def test_each_public_name_is_what_type_checkers_take_it_for(package):
    source = ast.parse(Path(package.__file__).read_text(encoding="utf-8"))
    declared = next(node for node in source.body if isinstance(node, ast.If))
    homes = {alias.name: line.module for line in declared.body for alias in line.names}
    assert sorted(homes) == sorted(package.__all__)
    assert set(homes) <= set(dir(package))
    for name, module in homes.items():
        assert getattr(package, name) is getattr(import_module(module), name)
    assert not hasattr(package, "misspelt")

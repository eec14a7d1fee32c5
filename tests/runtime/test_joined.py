"""The one file, as a framework's linters and type checkers see it."""

import ast
import collections
import sys

import pytest

from cudnn_vendor_build._project import shim_joiner
from projects import run, write

CALLER = """
from ._cudnn_vendor import Frontend, require, suports, supports

supports(backend=">=9.12", symbols=["Graph"])
require(backend=">=9.12")
require(bakend=">=9.12")
Frontend(__file__).require(bakend=">=9.12")
"""


@pytest.fixture
def framework(tmp_path):
    write(tmp_path / "mine/__init__.py", "")
    (tmp_path / "mine/_cudnn_vendor.py").write_bytes(shim_joiner.joined())
    return tmp_path


def check(folder, *command, code=0):
    return run(sys.executable, "-m", *command, cwd=folder, code=code).stdout


def test_it_passes_ruff_and_pylint_with_their_defaults(framework):
    shim = "mine/_cudnn_vendor.py"
    assert "passed" in check(framework, "ruff", "check", "--isolated", shim)
    check(framework, "ruff", "format", "--check", "--isolated", shim)
    assert "10.00/10" in check(framework, "pylint", "--persistent=n", shim)


@pytest.mark.parametrize(
    "checker", [("mypy", "--strict"), ("pyright", "--pythonpath", sys.executable)]
)
def test_a_type_checker_passes_it_and_rejects_what_is_misspelt(framework, checker):
    write(framework / "mine/caller.py", CALLER)
    said = check(framework, *checker, "mine", code=1)
    errors = [line for line in said.splitlines() if " error: " in line]
    assert all("caller.py" in line for line in errors), said
    assert ["suports" in line for line in errors] == [True, False, False]
    assert ["bakend" in line for line in errors] == [False, True, True]


def test_no_module_takes_a_name_from_another():
    """In the one file, the later definition would win."""
    names = collections.Counter()
    for node in ast.parse(shim_joiner.joined()).body:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            names[node.name] += 1
        elif isinstance(node, ast.Assign):
            names.update(map(ast.unparse, node.targets))
        elif isinstance(node, ast.AnnAssign):
            names[ast.unparse(node.target)] += 1
    assert [name for name, count in names.items() if count > 1] == []

"""The public interface is documented, its examples run, and docs/api.md is up to date."""

import ast
import doctest
import importlib
from pathlib import Path

import pytest

import negjax
from docs import generate_api
from negjax.neural.layers.graphs import registered_layers

pytestmark = pytest.mark.usefixtures("shared_programs")
PACKAGE = Path(negjax.__file__).parent
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)
PUBLIC = [member for members in generate_api.SECTIONS.values() for member in members]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_in_docstrings_print_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(module))
    registered_layers.clear()
    assert attempted and not failed


@pytest.mark.parametrize(("module", "name"), PUBLIC)
def test_every_public_argument_is_documented(module, name):
    member = getattr(importlib.import_module(module), name)
    if module in ("negjax", "negjax.nn"):
        assert "Example:" in member.__doc__
    for qualified, node in generate_api.definitions(member):
        if isinstance(node, ast.FunctionDef):
            arguments = [a.arg for a in ast.walk(node.args) if isinstance(a, ast.arg)]
        else:
            arguments = [ast.unparse(f.target) for f in node.body if isinstance(f, ast.AnnAssign)]
        for argument in {a for a in arguments if a[0] != "_"} - {"self", "cls"}:
            assert f"{argument}:" in ast.get_docstring(node), (qualified, argument)


def test_the_api_reference_is_up_to_date():
    assert generate_api.PAGE.read_text(encoding="utf-8") == generate_api.render(), "run make docs"

"""Writes docs/api.md from the docstrings of the public interface. `make docs` runs it."""

import ast
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import negjax
from negjax import nn

PAGE = Path(__file__).with_name("api.md")
_INTRODUCTION = """\
# API reference

```python
import negjax

help(negjax.fit)
```

`make docs` generates this page from the docstrings, and the tests run their examples. For the
commands, see `negjax --help`.
"""
# The heading of each part of the page, and the module and names that it describes.
SECTIONS = {
    "`negjax`": [("negjax", name) for name in sorted(negjax.__all__, key=lambda n: n[0].isupper())],
    "What those functions return": [
        ("negjax.scoring.report", "Report"),
        ("negjax.scoring.bootstrap", "Difference"),
        ("negjax.annotation.projection", "Projection"),
    ],
    "`negjax.nn`": [("negjax.nn", name) for name in nn.__all__ if callable(getattr(nn, name))],
}
_SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Example):\n((?:(?: .*)?\n)+)", re.M)


def render() -> str:
    """Returns the text of the page."""
    blocks = [_INTRODUCTION]
    for heading, members in SECTIONS.items():
        blocks.append(f"## {heading}")
        if heading == "`negjax.nn`":
            blocks.append(inspect.getdoc(nn) or "")
        for module, name in members:
            blocks += _describe(getattr(importlib.import_module(module), name))
    return "\n\n".join(block.strip("\n") for block in blocks) + "\n"


def definitions(member: Any) -> Iterator[tuple[str, ast.FunctionDef | ast.ClassDef]]:
    """Yields a function, or a class and its public methods, each with its qualified name."""
    (node,) = ast.parse(inspect.getsource(member)).body
    assert isinstance(node, ast.FunctionDef | ast.ClassDef)
    yield node.name, node
    for method in node.body if isinstance(node, ast.ClassDef) else ():
        if isinstance(method, ast.FunctionDef) and re.match("[a-z]|__call__", method.name):
            yield f"{node.name}.{method.name}", method


def _describe(member: Any) -> Iterator[str]:
    for name, node in definitions(member):
        yield f"{'####' if '.' in name else '###'} `{name}`"
        if signature := _signature(node, vars(importlib.import_module(member.__module__))):
            yield f"```python\n{signature}\n```"
        yield _SECTION.sub(_as_markdown, (ast.get_docstring(node) or "") + "\n")


def _signature(node: ast.FunctionDef | ast.ClassDef, namespace: dict[str, Any]) -> str:
    """Returns the signature as the source has it, but with the values of named defaults."""

    def with_value(default: ast.expr) -> ast.expr:
        is_named = isinstance(default, ast.Name | ast.Attribute) or "len(" in ast.unparse(default)
        value = eval(ast.unparse(default), namespace) if is_named else default
        return ast.Constant(value) if isinstance(value, str | int | float) else default

    functions = [node] if isinstance(node, ast.FunctionDef) else node.body
    for function in functions:
        if isinstance(function, ast.FunctionDef) and function.name in (node.name, "__init__"):
            if "property" in "".join(map(ast.unparse, function.decorator_list)):
                return ""
            arguments = function.args
            arguments.args = [a for a in arguments.args if a.arg not in ("self", "cls")]
            arguments.defaults = list(map(with_value, arguments.defaults))
            arguments.kw_defaults = [d and with_value(d) for d in arguments.kw_defaults]
            returns = function.returns if function is node else None
            result = f" -> {ast.unparse(returns)}" if returns else ""
            return f"{node.name}({ast.unparse(arguments)}){result}"
    fields = [
        f"{ast.unparse(field.target)}: {ast.unparse(field.annotation)}"
        + (f"={ast.unparse(with_value(field.value))}" if field.value else "")
        for field in node.body
        if isinstance(field, ast.AnnAssign) and not ast.unparse(field.target).startswith("_")
    ]
    return f"{node.name}({', '.join(fields)})" if fields else ""


def _as_markdown(section: re.Match[str]) -> str:
    title, body = section[1], textwrap.dedent(section[2]).strip("\n")
    if title == "Example":
        return f"```pycon\n{body}\n```\n\n"
    if title in ("Returns", "Yields"):
        return f"**{title}:** {body}\n\n"
    items = re.sub(r"^([\w*]+):", r"- `\1`:", body, flags=re.M)
    return f"**{title}:**\n\n{items}\n\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")

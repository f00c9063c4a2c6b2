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
_LINE_LENGTH = 100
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
            yield f"```text\n{signature}\n```"
        yield _SECTION.sub(_as_markdown, (ast.get_docstring(node) or "") + "\n")


def _signature(node: ast.FunctionDef | ast.ClassDef, namespace: dict[str, Any]) -> str:
    """Returns how a function or class is called, with the values of its defaults."""

    def parameter(name: str, annotation: ast.expr | None, default: ast.expr | None) -> str:
        text = f"{name}: {ast.unparse(annotation)}" if annotation else name
        if default is None:
            return text
        return f"{text} = {eval(ast.unparse(default), namespace)!r}"

    body = [node] if isinstance(node, ast.FunctionDef) else node.body
    functions = [x for x in body if isinstance(x, ast.FunctionDef)]
    function = next((x for x in functions if x is node or x.name in ("__init__", "__new__")), None)
    if function is None:  # It is a dataclass, a named tuple or a Flax module.
        fields = [x for x in body if isinstance(x, ast.AnnAssign)]
        parameters = [
            parameter(ast.unparse(x.target), x.annotation, _field_default(x.value)) for x in fields
        ]
        if not fields or any(text.startswith("_") for text in parameters):
            return ""
    elif any("property" in ast.unparse(decorator) for decorator in function.decorator_list):
        return ""
    else:
        a = function.args
        defaults = [None] * (len(a.args) - len(a.defaults)) + [*a.defaults]
        positional = [pair for pair in zip(a.args, defaults, strict=True) if pair[0].annotation]
        parameters = [parameter(x.arg, x.annotation, default) for x, default in positional]
        parameters += ["*"] if a.kwonlyargs else []
        keywords = zip(a.kwonlyargs, a.kw_defaults, strict=True)
        parameters += [parameter(x.arg, x.annotation, default) for x, default in keywords]
        parameters += [parameter(f"**{a.kwarg.arg}", a.kwarg.annotation, None)] if a.kwarg else []
    returns = node.returns if isinstance(node, ast.FunctionDef) else None
    result = " -> " + ast.unparse(returns).strip("'") if returns else ""
    if len(line := f"{node.name}({', '.join(parameters)}){result}") <= _LINE_LENGTH:
        return line
    return f"{node.name}(\n" + "".join(f"    {text},\n" for text in parameters) + f"){result}"


def _field_default(value: ast.expr | None) -> ast.expr | None:
    """Looks through a call of `dataclasses.field` for its default."""
    if isinstance(value, ast.Call) and ast.unparse(value.func) == "field":
        return next((keyword.value for keyword in value.keywords if keyword.arg == "default"), None)
    return value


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

"""The directions that WORKSPACE.md gives."""

import ast
import graphlib
from pathlib import Path

import negjax

PACKAGE = Path(negjax.__file__).parent
ORDER = [
    *(
        "version",
        "machine",
        "errors",
        "limits",
        "progress",
        "streams",
        "files",
        "upgrade",
        "stored",
        "compilation_cache",
        "checked",
        "config",
    ),
    *("flags", "systems"),
    *(
        "annotation",
        "spacy_input",
        "text",
        "formats",
        "scoring",
        "datasets",
        "models",
        "tasks",
        "views",
        "runs",
        "reports",
    ),
    *(
        "sherlock",
        "neural",
        "nn",
        "resolver",
        "api",
        "bulk",
        "prediction",
        "distributed",
        "spacy_storage",
        "spacy_component",
    ),
    *("__init__", "cli"),
]
HOMES = {
    **dict.fromkeys(("jax", "flax", "optax", "orbax"), ("neural", "nn")),
    **dict.fromkeys(("datasets", "pyspark"), ("distributed",)),
    "pandas": ("bulk", "distributed"),
    "absl": ("flags",),
    "pycrfsuite": ("sherlock",),
    "spacy": ("text", "spacy_input", "spacy_storage", "spacy_component"),
    "tensorflow_datasets": ("datasets",),
}


def imports():
    for path in PACKAGE.rglob("*.py"):
        group = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                above = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path, group, f"{above}{x.name}".split(".")) for x in node.names)


def test_a_group_imports_only_from_those_before_it():
    for path, group, (package, *rest) in imports():
        if package == "negjax":
            importer = ORDER.index(group if group in ORDER else "cli")  # The rest are commands.
            assert ORDER.index(rest[0] if rest else "__init__") <= importer, (path, rest)


def test_each_heavy_library_has_one_home():
    for path, group, (package, *_) in imports():
        assert group in HOMES.get(package, [group]), (path, package)


def test_no_module_imports_itself_through_others():
    modules = {
        path: ("negjax", *path.relative_to(PACKAGE).with_suffix("").parts)
        for path in PACKAGE.rglob("*.py")
    }
    names = {tuple(part for part in name if part != "__init__"): name for name in modules.values()}
    imported = {name: set() for name in modules.values()}
    for path, _, name in imports():
        # The name is that of a module, or of something in one.
        if target := names.get(tuple(name)) or names.get(tuple(name[:-1])):
            imported[modules[path]].add(target)
    assert sum(map(len, imported.values())) > len(modules)
    graphlib.TopologicalSorter(imported).prepare()


def test_no_private_name_of_a_library_is_used():
    for path, _, (package, *rest) in imports():
        assert package == "negjax" or not any(name.startswith("_") for name in rest), path
        assert package != "unittest" and "._src" not in path.read_text(encoding="utf-8"), path

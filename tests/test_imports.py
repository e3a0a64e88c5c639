"""Imports run one way, in Python and in both crates, wherever in a file they stand."""

import ast
import re
from graphlib import CycleError, TopologicalSorter

import pytest

from suites import ROOT


def circle_in(graph):
    try:
        TopologicalSorter({name: used - {name} for name, used in graph.items()}).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def python_imports():
    names = {}
    for file in (ROOT / "python").rglob("*.py"):
        module = ".".join(file.relative_to(ROOT / "python").with_suffix("").parts)
        found = names[module.removesuffix(".__init__")] = []
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                found += [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Import):
                found += [alias.name for alias in node.names]
    return {
        module: {name if name in names else name.rpartition(".")[0] for name in found}
        for module, found in names.items()
    }


def rust_imports(source, folder):
    """Among the modules directly in `folder`, each with all that is inside it."""
    graph = {}
    for file in folder.rglob("*.rs"):
        parts = file.relative_to(folder).with_suffix("").parts
        if parts in (("lib",), ("mod",)):
            continue
        ups = len(parts) - (parts[-1] == "mod")
        absolute = "::".join(("crate", *folder.relative_to(source).parts))
        code = re.sub(r"//.*|#\[cfg\(test\)\]\nmod \w+ \{(?s:.*)", "", file.read_text("utf-8"))
        paths = re.findall(
            rf"(?<!::)(?:{absolute}|{'::'.join(['super'] * ups)})::(\w+|\{{[^;]*\}})", code
        )
        used = {name for path in paths for name in re.findall(r"(?<!::)\b\w+", path)}
        graph.setdefault(parts[0], set()).update(used)
    return graph


def test_python_has_no_circle():
    graph = python_imports()
    assert "jsonladder._types.msgspec" in graph["jsonladder._types"]  # Inside a function.
    assert circle_in(graph) is None


SOURCES = [ROOT / "rust" / crate / "src" for crate in ("core", "bindings")]
FOLDERS = [(source, file.parent) for source in SOURCES for file in sorted(source.rglob("mod.rs"))]
# The rules of the tolerant reader call one another, as those of a grammar do.
FOLDERS = [(source, folder) for source, folder in FOLDERS if "tolerant" not in folder.parts]


def test_a_circle_is_seen():
    assert circle_in(rust_imports(SOURCES[0], SOURCES[0] / "tolerant"))


@pytest.mark.parametrize(
    ("source", "folder"),
    [*zip(SOURCES, SOURCES, strict=True), *FOLDERS],
    ids=lambda path: str(path.relative_to(ROOT)),
)
def test_rust_has_no_circle(source, folder):
    assert circle_in(rust_imports(source, folder)) is None

"""What is released keeps working: the public names, their signatures, the stubs and the layers."""

import ast
import importlib
import inspect
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from suites import DATA, ROOT

MODULES = [
    "",
    ".compat",
    ".compat.json_repair",
    ".constrain",
    ".http",
    ".literals",
    ".providers",
    ".providers.base",
    ".polars",
    ".spark",
]
# The classes that users make. The library alone makes the others.
CONSTRUCTORS = [
    "Grammar",
    "Reply",
    "ReplyReader",
    "Schema",
    "Stream",
    "TokenMask",
    "ToolCall",
    "Toolbox",
    "Transport",
]


def signature(function):
    """Names, kinds and defaults; annotations may be sharpened freely."""
    parameters = inspect.signature(function).parameters.values()
    public = [each for each in parameters if each.name != "self" and each.name[0] != "_"]
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in public]))


def describe(name, thing):
    if inspect.isroutine(thing):
        yield name + signature(thing)
        return
    yield name
    owner = thing if inspect.isclass(thing) else type(thing)
    if owner.__module__.startswith("jsonladder") and not issubclass(owner, Exception):
        members = {*dir(thing), *getattr(owner, "__dataclass_fields__", ())}
        inherited = set(dir(next((kind for kind in (dict, str) if issubclass(owner, kind)), tuple)))
        for member in sorted(each for each in members - inherited if each[0] != "_"):
            value = getattr(thing, member, None)
            is_method = callable(value) and inspect.isroutine(value)
            yield f"{name}.{member}{signature(value) if is_method else ''}"
        if name.rpartition(".")[2] in CONSTRUCTORS:
            yield name + signature(thing)


def public_api():
    for suffix in MODULES:
        module = importlib.import_module("jsonladder" + suffix)
        for name in sorted(module.__all__):
            thing = getattr(module, name)
            is_borrowed = getattr(thing, "__module__", "").startswith("json.") or name[:4] == "dump"
            full_name = f"{module.__name__}.{name}"
            yield from [full_name] if is_borrowed else describe(full_name, thing)


def test_public_names_and_signatures():
    """A line of that file may gain a parameter with a default, and never changes otherwise."""
    assert list(public_api()) == (DATA / "public-api.txt").read_text("utf-8").splitlines()


def test_every_definition_in_the_stubs_has_a_docstring():
    stubs = ast.parse((ROOT / "python/jsonladder/_native.pyi").read_text("utf-8"))
    definitions = [n for n in ast.walk(stubs) if isinstance(n, ast.FunctionDef | ast.ClassDef)]
    assert len(definitions) > 100
    assert [(one.lineno, one.name) for one in definitions if not ast.get_docstring(one)] == []


def test_the_stubs_match_the_extension(tmp_path):
    # PyO3 lists every name of the module there, the private ones too.
    (tmp_path / "allowed").write_text("jsonladder._native.__all__")
    command = [sys.executable, "-m", "mypy.stubtest", "jsonladder._native", "--allowlist=allowed"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_imports_run_one_way():
    imports = {}
    for file in (ROOT / "python").rglob("*.py"):
        name = ".".join(file.relative_to(ROOT / "python").with_suffix("").parts)
        statements = ast.parse(file.read_bytes()).body
        imports[name.removesuffix(".__init__")] = [
            f"{statement.module}.{alias.name}"
            for statement in statements
            if isinstance(statement, ast.ImportFrom)
            for alias in statement.names
        ]
    graph = {
        module: {name if name in imports else name.rpartition(".")[0] for name in names}
        for module, names in imports.items()
    }
    order = list(TopologicalSorter(graph).static_order())  # Raises on a cycle.
    assert order.index("jsonladder._errors") < order.index("jsonladder")


@pytest.mark.parametrize("folder", ["calls", "reply"])
def test_the_readers_of_a_reply_import_one_way(folder):
    files = {file.stem: file for file in (ROOT / "rust/core/src" / folder).glob("*.rs")}
    paths = re.compile(rf"(?:super|crate::{folder})::(\w+|{{[^}}]*}})")
    graph = {
        name: files.keys() & re.findall(r"\w+", " ".join(paths.findall(file.read_text("utf-8"))))
        for name, file in files.items()
    }
    assert any(graph.values())
    TopologicalSorter(graph).prepare()  # Raises on a cycle.


def test_import_loads_nothing_heavy():
    code = "import json, sys; m = sys.modules; had = {*m}; import jsonladder; print(*{*m} - had)"
    added = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "jsonladder._native" in added.split()
    assert {name.partition(".")[0] for name in added.split()} <= {"jsonladder", "__future__"}


if __name__ == "__main__":
    print(*public_api(), sep="\n")

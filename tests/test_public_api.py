"""What is released keeps working: the public names, their signatures and the stubs."""

import ast
import importlib
import inspect
import subprocess
import sys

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


def test_import_loads_nothing_heavy():
    code = "import json, sys; m = sys.modules; had = {*m}; import jsonladder; print(*{*m} - had)"
    added = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "jsonladder._native" in added.split()
    assert {name.partition(".")[0] for name in added.split()} <= {"jsonladder", "__future__"}


if __name__ == "__main__":
    print(*public_api(), sep="\n")

"""Schemas and tools, from the files and the modules that the command is given."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from jsonladder import Schema, SchemaError
from jsonladder.cli._messages import CannotRun

if TYPE_CHECKING:
    from jsonladder import Toolbox

ABOUT_A_FILE = {"$schema", "$id", "$comment", "title", "description"}


class Loader:
    """`files` are those that it has read, which no output may overwrite."""

    def __init__(self, *, formats: bool) -> None:
        self.formats, self.files = formats, list[str]()

    def schema(self, name: str) -> Schema[Any]:
        with _explained(f"--schema {name}"):
            if _is_type(name):
                return Schema(self._imported("--schema", name), formats=self.formats)
            _refuse_definitions(name, document := self._json(Path(name)))
            if not (registry := self._beside(Path(name), document)):
                return Schema(document, formats=self.formats)
            if not _id_of(document):
                # References go up and down from here, as they do among the files.
                registry[uri := Path(name).absolute().as_uri()] = document
                document = {key: document[key] for key in ("type",) if key in document}
                document["$ref"] = uri
            return Schema(document, formats=self.formats, registry=registry)

    def tools(self, name: str) -> Toolbox:
        from jsonladder import Toolbox

        with _explained(f"--tools {name}"):
            given = self._imported("--tools", name) if _is_type(name) else self._listed(Path(name))
            try:
                toolbox = given if isinstance(given, Toolbox) else Toolbox(given)
            except (TypeError, ValueError) as error:
                raise CannotRun(f"--tools {name}: {error}") from None
        if not toolbox.schemas:
            raise CannotRun(f"--tools {name} has no tool")
        return toolbox

    def _json(self, file: Path) -> Any:
        self.files.append(str(file))
        return json.loads(file.read_bytes())

    def _listed(self, file: Path) -> Any:
        """A list of definitions may stand alone, in a request, or with one on each line."""
        if file.suffix == ".jsonl":
            self.files.append(str(file))
            return [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]
        match document := self._json(file):
            case {"tools": [*definitions]} | {"result": {"tools": [*definitions]}}:
                return definitions
            case {"name": str()} | {"function": {"name": str()}}:
                return [document]
        return document

    def _beside(self, file: Path, root: Any) -> dict[str, Any]:
        """By URI, the files that relative references lead to. Nothing else is opened."""
        registry: dict[str, Any] = {}
        pending = [(file, file.absolute().as_uri(), root)]
        while pending:
            file, uri, document = pending.pop()
            for reference in _references(document):
                address, relative = urldefrag(reference).url, urlsplit(reference)
                if relative.scheme or not relative.path or reference.startswith("/"):
                    continue
                target = urljoin(urljoin(uri, _id_of(document)), address)
                other = Path(os.path.normpath(file.parent / unquote(relative.path)))
                if target not in registry and other.is_file():
                    with _explained(str(other)):
                        registry[target] = self._json(other)
                    pending.append((other, target, registry[target]))
        return registry

    def _imported(self, flag: str, name: str) -> Any:
        """What `package.module:Name` or `folder/module.py:Name` stands for."""
        try:
            module = _module(name)
            self.files.append(module.__file__ or name)
            return reduce(getattr, name.rpartition(":")[2].split("."), module)
        except Exception as error:
            raise CannotRun(f"{flag} {name}: {type(error).__name__}: {error}") from None


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except SchemaError as error:
        raise CannotRun(f"{what}: {error._command_message or error}") from None
    except ImportError as error:
        raise CannotRun(f"{what}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise CannotRun(f"{what} is not JSON: {error}") from None


def _id_of(document: Any) -> str:
    name = document.get("$id") if isinstance(document, Mapping) else None
    return name if isinstance(name, str) and urlsplit(name).scheme else ""


def _references(document: Any) -> Iterator[str]:
    pending = [document]
    while pending:
        match pending.pop():
            case [*parts]:
                pending += parts
            case {**members}:
                pending += members.values()
                yield from (it for it in [members.get("$ref")] if isinstance(it, str))


def _refuse_definitions(name: str, document: Any) -> None:
    keys = document.keys() - ABOUT_A_FILE if isinstance(document, dict) else set()
    if keys and keys <= {"$defs", "definitions"}:
        holder = min(keys)
        first = next(iter(document[holder] if isinstance(document[holder], dict) else ()), "Name")
        raise CannotRun(
            f"--schema {name} has only definitions, so it would accept every value; "
            f'say which is meant, as in "$ref": {json.dumps(f"#/{holder}/{first}")}'
        )


def _is_type(name: str) -> bool:
    return bool(re.fullmatch(r".+:[\w.]+", name)) and not Path(name).exists()


def _module(name: str) -> ModuleType:
    module = name.rpartition(":")[0]
    if not module.endswith(".py"):
        sys.path.insert(0, str(Path.cwd()))
        return import_module(module)
    file = Path(module).resolve()
    # Under its own name, a file called types.py would be taken for Python's.
    alias = f"jsonladder_schema_{os.fsencode(file).hex()}"
    if alias not in sys.modules:
        sys.path.append(str(file.parent))
        loader = SourceFileLoader(alias, str(file))
        sys.modules[alias] = module_from_spec(ModuleSpec(alias, loader))
        sys.modules[alias].__file__ = str(file)
        loader.exec_module(sys.modules[alias])
    return sys.modules[alias]

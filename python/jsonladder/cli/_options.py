"""The schema and the options of reading, which both commands take."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from functools import reduce
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from jsonladder import Schema, SchemaError, parse
from jsonladder.cli._messages import CannotRun

ABOUT_A_FILE = {"$schema", "$id", "$comment", "title", "description"}
GRADES = ("exact", "extracted", "normalized", "guessed", "truncated")


class _Once(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{flag} is given twice, and only one would count")
        setattr(namespace, self.dest, value)


def add_arguments(parser: argparse.ArgumentParser, *, needs_schema: bool) -> None:
    add = parser.add_argument_group("what is accepted").add_argument
    add(
        "--schema",
        action=_Once,
        required=needs_schema,
        help="a JSON Schema file, or a type as module:Class",
    )
    add(
        "--allow",
        action="append",
        metavar="GRADE",
        help=f"the worst grade that is accepted: {', '.join(GRADES)} (default: normalized); "
        "or grades and fix kinds with commas between, to accept just those; or warnings",
    )
    add("--deny", action="append", metavar="KINDS", help="fix and warning kinds that are refused")
    add(
        "--partial",
        choices=["strings", "complete", "all"],
        default="strings",
        help="what is kept of a value that is cut off (default: strings)",
    )
    add("--coerce", action="store_true", help='convert where the schema asks, as "24" to 24')
    add("--coerce-kinds", action="append", metavar="KINDS", help="conversions to make, by name")
    add("--dialect", metavar="NAME", help="the texts answer this API's lowering of the schema")
    add("--thinking", action="store_true", help="each text starts inside a reasoning block")
    add("--latex", action="store_true", help=r"the texts hold LaTeX, so \tau is no tab")


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= sys.maxsize:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `parse`."""
    allow, deny, coerce = (
        ",".join(given or ()).replace(",", " ").split()
        for given in (arguments.allow, arguments.deny, arguments.coerce_kinds)
    )
    if coerce and arguments.coerce:
        raise CannotRun("give --coerce or --coerce-kinds, not both")
    chosen = {
        name: getattr(arguments, name) for name in ("partial", "thinking", "latex", "dialect")
    }
    chosen |= {"deny": deny, "coerce": coerce or arguments.coerce}
    if arguments.allow:
        chosen["allow"] = allow[0] if len(allow) == 1 and allow[0] in GRADES else allow
    try:
        parse("", **chosen)
    except ValueError as error:
        message = f"--{error}".replace("coerce takes True, or", "coerce-kinds takes")
        raise CannotRun(message.replace("an adapter or a name", "a name")) from None
    return chosen


def schema(name: str | None) -> Schema[Any] | None:
    if name is None:
        return None
    try:
        return Schema(_imported(name) if _is_type(name) else _document(name))
    except SchemaError as error:
        raise CannotRun(f"--schema {name}: {error._command_message or error}") from None
    except ImportError as error:
        raise CannotRun(f"--schema {name}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise CannotRun(f"--schema {name} is not JSON: {error}") from None


def _document(name: str) -> Any:
    document = json.loads(Path(name).read_bytes())
    keys = document.keys() - ABOUT_A_FILE if isinstance(document, dict) else set()
    if keys and keys <= {"$defs", "definitions"}:
        holder = min(keys)
        first = next(iter(document[holder] if isinstance(document[holder], dict) else ()), "Name")
        raise CannotRun(
            f"--schema {name} has only definitions, so it would accept every value; "
            f'say which is meant, as in "$ref": {json.dumps(f"#/{holder}/{first}")}'
        )
    return document


def schema_file(name: str) -> str:
    """The file that a schema has been read from."""
    return (_module(name).__file__ or name) if _is_type(name) else name


def _is_type(name: str) -> bool:
    return bool(re.fullmatch(r".+:[\w.]+", name)) and not Path(name).exists()


def _imported(name: str) -> Any:
    """What `package.module:Name` or `folder/module.py:Name` stands for."""
    try:
        return reduce(getattr, name.rpartition(":")[2].split("."), _module(name))
    except Exception as error:
        raise CannotRun(f"--schema {name}: {type(error).__name__}: {error}") from None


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

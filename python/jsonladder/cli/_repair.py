"""Write the value in one model reply as strict JSON."""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Iterator

from jsonladder import DecodeError, ValidationError, parse, repair
from jsonladder._native import _inert_json
from jsonladder.cli import _explain, _inputs, _options
from jsonladder.cli._loading import Loader
from jsonladder.cli._messages import CannotRun, say, write
from jsonladder.cli._outputs import write_stdout

EXITS = "Exit status: 0 if JSON was written, 1 if none was acceptable, 2 if it could not run."
WIDEST_INDENT = 64
TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|\[\s*\]|\{\s*\}|[][{},:]|[^][{},:"\s]+')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", default="-", metavar="FILE", help="(default: standard input)")
    add("--indent", type=_indent, metavar="N", help="put each item on a line, N spaces deeper")
    add("--explain", action="store_true", help="show each fix under its line, on standard error")
    group = parser.add_argument_group("what is accepted")
    about = "a JSON Schema file, or a type as module:Class"
    group.add_argument("--schema", action=_options.Once, help=about)
    _options.add_arguments(group)


def _indent(text: str) -> int:
    if not text.isdecimal() or int(text) > WIDEST_INDENT:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to {WIDEST_INDENT}")
    return int(text)


def run(arguments: argparse.Namespace) -> int:
    loader, options = Loader(formats=not arguments.no_formats), _options.options(arguments)
    schema = None if arguments.schema is None else loader.schema(arguments.schema)
    name = _inputs.shown(arguments.file)
    with _inputs.as_it_is(arguments.file) as stream:
        data = stream.read()
    try:
        text = data.decode(json.detect_encoding(data)).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise CannotRun(f"{name} is not UTF-8: {error}") from None
    if arguments.explain:
        for note in _explain.notes(name, text, parse(text, schema, **options)):
            write(sys.stderr, note)
    try:
        repaired = repair(text, schema=schema, **options).strip()
    except ValidationError as error:
        say(f"{name} does not match the schema:")
        write(sys.stderr, "\n".join(f"  {line}" for line in str(error).split("\n")))
        return 1
    except DecodeError as error:
        words = error._command_message or error.msg
        say(f"{name}:{error.lineno}:{error.colno}: {words}")
        return 1
    if arguments.indent is not None:
        repaired = "".join(_indented(repaired, " " * arguments.indent))
    output = f"{repaired}\n".encode()
    write_stdout(_inert_json(output) if sys.stdout.isatty() else output)
    return 0


def _indented(text: str, step: str) -> Iterator[str]:
    """JSON, laid out as by `json.dumps`, but with every number and string spelled as it was."""
    depth = 0
    for match in TOKEN.finditer(text):
        token = match[0]
        if token in ("[", "{", ","):
            depth += token != ","
            yield f"{token}\n{step * depth}"
        elif token in ("]", "}"):
            depth -= 1
            yield f"\n{step * depth}{token}"
        elif token[0] in "[{":
            yield token[0] + token[-1]
        else:
            yield ": " if token == ":" else token

"""From a text to a verdict. The limits on size, nesting and work are left out."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from . import extract, strict, tolerant
from .fix import GRADE_OF, GRADES, WARNINGS, grade_of, with_covered
from .reading import NOTHING
from .schema import coercion, fit
from .schema.keywords import is_valid
from .schema.nodes import Node


class Result(NamedTuple):
    # Why the value is not accepted; None when it is.
    cause: str | None
    data: object = None
    # None when the text holds no value.
    grade: str | None = None
    fixes: set = frozenset()
    warnings: set = frozenset()


@dataclass
class Options:
    schema: Node | None = None
    stop: str = "complete"
    allow: str | set = "normalized"
    deny: set = frozenset()
    partial: str = "strings"
    coerce: bool = False
    thinking: bool = False
    latex: bool = False
    # Whether the whole text is valid JSON.
    is_json: bool = False

    def refuses(self, kind):
        allow = self.allow
        if isinstance(allow, str):
            allow = GRADES[: GRADES.index(allow) + 1]
        elif allow and allow <= WARNINGS:
            allow = {*allow, "extracted", "normalized"}
        is_allowed = kind in with_covered(allow) or GRADE_OF.get(kind, "guessed") in allow
        # To ask for conversions is to accept them.
        return kind in with_covered(self.deny) or not (is_allowed or kind.startswith("coerced_"))


def parse(text, schema=None, **options):
    """Raises NeedsGuess for a text with no plain reading, and Undecided where it says so."""
    options = Options(None if schema is None else Node.root(schema), **options)
    if _is_json(text.removeprefix("\ufeff")) and not options.thinking:
        return _judge(text, _read_json(text, options), options)
    return _judge(text, extract.best(text, options), options)


def parse_all(text, schema=None, **options):
    options = Options(None if schema is None else Node.root(schema), **options)
    lines = re.findall(r"[^ \t\r\n][^\n]*", text.removeprefix("\ufeff"))
    if _is_json(text.removeprefix("\ufeff")) and not options.thinking:
        readings = [_read_json(text, options)]
    elif all(map(_is_json, lines)) and not options.thinking:
        readings = [tolerant.read(line + "\n", 0, options) for line in lines]
    else:
        readings = extract.every(text, options)
    for reading in readings if len(readings) > 1 else ():
        reading.fixes.add("sibling")
    return [_judge(text, reading, options) for reading in readings]


def _is_json(text):
    try:
        strict.parse(text)
    except strict.NotStrict:
        return False
    return True


def _read_json(text, options):
    start = len(text) - len(text.lstrip("\ufeff \t\r\n"))
    reading = tolerant.read(text, start, replace(options, is_json=True))
    reading.fixes |= {"bom"} if text.startswith("\ufeff") else set()
    return reading


def _judge(text, reading, options):
    """The stop comes first, then the fixes and warnings, and last the schema."""
    stop, schema = options.stop, options.schema
    if reading is None:
        return Result("no_json" if stop == "complete" else stop)
    if stop == "truncated":
        reading.fixes.add("truncated")
        reading.cut_if_number_touches(len(text), options.partial)
    data, fixes = reading.data, reading.fixes
    if schema and data is not NOTHING:
        if fit.passes_as_echo(schema, data):
            reading.warn("schema_echo")
        if options.coerce:
            data, changes = coercion.coerce(schema, data)
            fixes |= {kind for kind, _ in changes}
    refused = {*filter(options.refuses, fixes | reading.damage), *(reading.warnings & options.deny)}
    if stop != "complete":
        cause = stop
    elif "truncated" in refused or data is NOTHING:
        cause = "truncated"
    elif refused:
        cause = "repair_refused"
    else:
        cause = "schema" if schema and not is_valid(schema, data) else None
    data = None if data is NOTHING else data
    return Result(cause, data, grade_of(fixes), fixes, reading.warnings)

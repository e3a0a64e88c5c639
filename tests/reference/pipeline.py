"""From a text to a verdict: strict parsing, and only if that fails the search and repair; then the
stop, the options and the schema. The limits on size, nesting and work are left out."""

import re
from dataclasses import dataclass, field

from . import extract, strict, tolerant, warnings
from .fix import GRADE_OF, GRADES, SPLIT_FROM, Fix, grade_of
from .schema import coercion
from .schema.keywords import is_valid
from .schema.nodes import Node
from .source import Source


@dataclass
class Result:
    data: object = None
    # None when the text holds no JSON.
    grade: str | None = None
    # Why the value is not accepted; None when it is.
    cause: str | None = None
    fixes: list[Fix] = field(default_factory=list)
    warnings: list[Fix] = field(default_factory=list)


@dataclass
class Task:
    """All that decides how a text is read."""

    schema: Node | None = None
    stop: str = "complete"
    allow: str | set = "normalized"
    deny: set = frozenset()
    partial: str = "strings"
    coerce: bool = False
    thinking: bool = False
    latex: bool = False

    def refused(self, fixes, suspicions):
        """The kinds that keep a reading from being accepted."""
        allow = self.allow
        if isinstance(allow, str):
            allow = GRADES[: GRADES.index(allow) + 1]
        # To ask for coercions is to accept them.
        repairs = {fix.kind for fix in fixes if not fix.kind.startswith("coerced_")}
        allowed = {kind for kind, grade in GRADE_OF.items() if kind in allow or grade in allow}
        denied = {fix.kind for fix in fixes + suspicions} & _with_split_kinds(self.deny)
        return (repairs - _with_split_kinds(allowed)) | denied


def _with_split_kinds(kinds):
    return {*kinds, *(new for new, old in SPLIT_FROM.items() if old in kinds)}


def parse(text, schema=None, **options):
    task = _task(schema, options)
    source = Source(text, task.latex)
    readings = _read(source, task, extract.best)
    return _judge(source, readings[0], task) if readings else _without_value(task)


def parse_all(text, schema=None, **options):
    task = _task(schema, options)
    source = Source(text, task.latex)
    rows = not task.thinking and _rows_with_scalars(source)
    readings = rows or _read(source, task, extract.every)
    results = [_judge(source, reading, task) for reading in readings]
    return results if results or task.stop == "complete" else [_without_value(task)]


def _task(schema, options):
    return Task(None if schema is None else Node.root(schema), **options)


def _read(source, task, choose):
    if task.thinking or not _is_json(source.text):
        return extract.search(source, task, choose)
    # JSON needs no repair, but warnings need to know where everything stands.
    return [tolerant.read(source, source.skip_whitespace(0), task.partial)]


def _is_json(text):
    try:
        strict.parse(text)
    except strict.NotStrict:
        return False
    return True


def _rows_with_scalars(source):
    """The rows of JSON Lines, if a scalar is among them: the search would take it for prose."""
    text = source.text
    lines = list(re.compile(r"[^ \t\r\n][^\n]*").finditer(text, text.startswith("\ufeff")))
    if not all(_is_json(line[0]) for line in lines):
        return None
    if len(lines) < 2 or all(line[0][0] in "{[" for line in lines):
        return None
    rows = [tolerant.read(source, line.start(), "all") for line in lines]
    for row in rows:
        row.fixes.append(Fix("sibling", *row.span))
    return rows


def _without_value(task):
    return Result(cause="no_json" if task.stop == "complete" else task.stop)


def _judge(source, reading, task):
    suspicions = list(warnings.find(source, reading, task.schema))
    if task.stop == "truncated" and "truncated" not in reading.kinds:
        _cut_by_stop(source, reading, task.partial)
    data, fixes = reading.data, reading.fixes
    if task.schema and task.coerce and reading.root:
        data, changes = coercion.coerce(task.schema, data)
        # Coercion works on plain data here, so its fixes have a path but span the whole value.
        fixes += [Fix(kind, *reading.span, path) for kind, path in changes]
    refused = task.refused(fixes, suspicions)
    if task.stop != "complete":
        cause = task.stop
    elif "truncated" in refused or reading.root is None:
        cause = "truncated"
    elif refused:
        cause = "repair_refused"
    elif task.schema and not is_valid(task.schema, data):
        cause = "schema"
    else:
        cause = None
    grade = grade_of(fix.kind for fix in fixes)
    return Result(data, grade, cause, _in_order(fixes), _in_order(suspicions))


def _cut_by_stop(source, reading, partial):
    """The value looks whole, but the provider says that there was more to come."""
    dropped = len(source)
    if reading.is_number and source.is_end(reading.end) and partial != "all":
        reading.root, dropped = None, reading.start
    reading.fixes.append(Fix("truncated", dropped, len(source)))


def _in_order(fixes):
    return sorted(fixes, key=lambda fix: fix.start)

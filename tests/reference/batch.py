"""A summary, and the records of `jsonladder check`, worked out one row at a time with `parse`."""

import json
import re
from collections import Counter

import jsonladder as jl

ABOUT_A_PROPERTY = {
    "required",
    "dependentRequired",
    "dependencies",
    "additionalProperties",
    "unevaluatedProperties",
}
MISSING = object()
WARNINGS = [
    "duplicate_key",
    "suspicious_escape",
    "elision",
    "swallowed_markup",
    "split_number",
    "terminal_code",
    "schema_echo",
    "non_finite_number",
    "lone_surrogate",
    "amid_prose",
]


def summary(results):
    """The grades, causes and fixes, and for each fault its count and its first row."""
    grades = Counter(result.grade for result in results if result.ok)
    causes = Counter(result.cause for result in results if not result.ok)
    fixes = Counter(kind for result in results for kind in {fix.kind for fix in result.fixes})
    rows_by_fault = {}
    for row, result in enumerate(results):
        for violation in result.violations if result.cause == "schema" else ():
            path = tuple(None if isinstance(step, int) else step for step in violation.path)
            detail = violation.message if violation.keyword in ABOUT_A_PROPERTY else ""
            rows_by_fault.setdefault((path, violation.keyword, detail), set()).add(row)
    faults = [(fault[1], len(rows), min(rows)) for fault, rows in rows_by_fault.items()]
    return grades, causes, fixes, sorted(faults)


def find(row, name):
    """A whole key first, and then a path."""
    if isinstance(row, dict) and name in row:
        return row[name]
    for step in re.findall(r"[^][.]+", name.removeprefix("$.")):
        if isinstance(row, dict) and step in row:
            row = row[step]
        elif isinstance(row, list) and re.fullmatch(r"-?\d+", step):
            if not -len(row) <= int(step) < len(row):
                return MISSING
            row = row[int(step)]
        else:
            return MISSING
    return row


def record(line, schema, field):
    """What a line gives, but for its number and its message."""
    try:
        reply = line = line.decode()
    except UnicodeDecodeError:
        return {"cause": "encoding", "text": line.decode(errors="backslashreplace")}
    if field is not None:
        try:
            reply = find(json.loads(line), field)
        except json.JSONDecodeError:
            return {"cause": "bad_line", "text": line}
        if reply is MISSING or reply is None:
            return {"cause": "no_text" if reply is None else "missing_field", "text": line}
        if not isinstance(reply, str):
            reply = json.dumps(reply, ensure_ascii=False)
    result = jl.parse(reply, schema)
    warnings = {"warnings": warning_kinds(result)} if result.warnings else {}
    if result.ok:
        return {"grade": result.grade, "value": result.data} | warnings
    return {"cause": result.cause, "text": reply} | warnings


def warning_kinds(result):
    return sorted({warning.kind for warning in result.warnings}, key=WARNINGS.index)


def check(data, schema, field=None):
    """The record of each line that is not blank."""
    lines = (line.removeprefix("\ufeff".encode()).rstrip(b"\r") for line in data.split(b"\n"))
    return [
        {"line": number} | record(line, schema, field)
        for number, line in enumerate(lines, 1)
        if line.strip(b" \t\r\f")
    ]

"""Pydantic's errors as violations, in the words that a JSON Schema's have."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from jsonladder._native import Violation
from jsonladder._types.model import Path, shortened

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

# The JSON Schema keyword for each of Pydantic's errors that has one.
KEYWORDS = {
    "missing": "required",
    "missing_argument": "required",
    "extra_forbidden": "additionalProperties",
    "unexpected_keyword_argument": "additionalProperties",
    "literal_error": "enum",
    "enum": "enum",
    "greater_than": "exclusiveMinimum",
    "greater_than_equal": "minimum",
    "less_than": "exclusiveMaximum",
    "less_than_equal": "maximum",
    "multiple_of": "multipleOf",
    "string_too_short": "minLength",
    "string_too_long": "maxLength",
    "string_pattern_mismatch": "pattern",
    "too_short": "minItems",
    "too_long": "maxItems",
    "int_parsing": "type",
    "int_from_float": "type",
    "float_parsing": "type",
    "bool_parsing": "type",
    "none_required": "type",
    "date_parsing": "format",
    "date_from_datetime_parsing": "format",
    "datetime_parsing": "format",
    "datetime_from_date_parsing": "format",
    "time_parsing": "format",
    "time_delta_parsing": "format",
    "uuid_parsing": "format",
    "url_parsing": "format",
}
# Keywords that report the same fault under another name.
SYNONYMS = {"const": "enum", "minProperties": "minItems", "maxProperties": "maxItems"}
# Faults that belong to an object, and name one of its keys.
ABOUT_A_KEY = {
    "required": "is a required property",
    "additionalProperties": "is not an allowed property",
}
# A discriminator's faults are those of its key, where that is a plain one.
TAG_KEYWORDS = {"union_tag_not_found": "required", "union_tag_invalid": "enum"}


def violations(errors: list[ErrorDetails], data: Any, ours: list[Violation]) -> list[Violation]:
    """Each error, in the words of `ours` where the JSON Schema finds the same fault."""
    by_path = defaultdict(list)
    for violation in ours:
        by_path[violation.path].append(violation)
    faults = [_fault(error, data, by_path) for error in errors]
    return list(dict.fromkeys(fault.violation for fault in _in_meant_branches(faults, 0)))


@dataclass
class _Fault:
    violation: Violation
    # For each union on the way down: where it is in the data, and Pydantic's name for the branch.
    branches: list[tuple[Path, str | int]]
    confirmed: bool


def _fault(error: ErrorDetails, data: Any, ours: dict[Path, list[Violation]]) -> _Fault:
    kind, location, message = error["type"], error["loc"], error["msg"]
    keyword = KEYWORDS.get(kind, "type" if kind.endswith("_type") else kind)
    subject = ""
    if tag := _tag_of(error):
        keyword, location = TAG_KEYWORDS[kind], (*location, tag)
    if keyword in ABOUT_A_KEY and location:
        *steps, key = location
        location = tuple(steps)
        if isinstance(key, int):
            keyword, message = "minItems", f"item {key} is required"
        else:
            subject = repr(key if len(key) <= 60 else key[:60] + "...")
            message = f"{subject} {ABOUT_A_KEY[keyword]}"
    path, branches = _follow(location, data)
    if location[-1:] == ("[key]",) and path[-1:] != ("[key]",):
        message = f"the key is not valid: {message}"
    for candidate in ours.get(path, ()):
        same = SYNONYMS.get(candidate.keyword, candidate.keyword) == keyword
        in_union = candidate.keyword in ("anyOf", "oneOf") and keyword in ("type", "enum")
        if (same or in_union) and candidate.message.startswith(subject):
            return _Fault(candidate, branches, confirmed=True)
    message = re.sub(r"^(Value error|Assertion failed), ", "", message)
    if kind == "json_invalid":
        # The position is in what Pydantic was given, which is not always the whole text.
        message = re.sub(r" at line \d+ column \d+$", "", message)
    return _Fault(Violation(path, keyword, (), shortened(message)), branches, confirmed=False)


def _tag_of(error: ErrorDetails) -> str | None:
    if error["type"] not in TAG_KEYWORDS:
        return None
    # Pydantic names it `'name'`, or `'name' | 'alias'`; a function is `name()`.
    named = re.search(r"'([^']+)'$", error.get("ctx", {}).get("discriminator", ""))
    return named[1] if named else None


def _follow(location: Path, data: Any) -> tuple[Path, list[tuple[Path, str | int]]]:
    """Splits Pydantic's location into a path in the data and the names of union branches."""
    path: Path = ()
    branches = []
    for step in location:
        in_object = isinstance(data, dict) and step in data
        if in_object or (isinstance(data, list) and isinstance(step, int) and step < len(data)):
            path, data = (*path, step), data[step]
        elif step != "[key]":
            branches.append((path, step))
    return path, branches


def _in_meant_branches(faults: list[_Fault], depth: int) -> list[_Fault]:
    """Keeps one branch of each union: the one that our validator chose, else the least wrong."""
    unions: dict[Path, dict[str | int, list[_Fault]]] = defaultdict(lambda: defaultdict(list))
    for fault in faults:
        if len(fault.branches) > depth:
            place, name = fault.branches[depth]
            unions[place][name].append(fault)
    kept: set[int] = set()
    for place, branches in unions.items():
        narrowed = (_in_meant_branches(branch, depth + 1) for branch in branches.values())
        meant = min(narrowed, key=lambda branch: _distance(branch, place))
        # With a tag that names no branch, what one of them thinks of the rest is beside the point.
        unnamed = [fault for fault in meant if _is_unknown_tag(fault, place)]
        kept.update(map(id, unnamed if unnamed and len(branches) > 1 else meant))
    return [fault for fault in faults if len(fault.branches) <= depth or id(fault) in kept]


def _distance(branch: list[_Fault], place: Path) -> tuple[bool, int, int]:
    doubtful = [fault.violation for fault in branch if not fault.confirmed]
    other_kind = any(one.keyword == "type" and one.path == place for one in doubtful)
    return other_kind, sum(one.keyword in KEYWORDS.values() for one in doubtful), len(branch)


def _is_unknown_tag(fault: _Fault, union: Path) -> bool:
    in_every_branch = fault.violation.keyword in ("anyOf", "oneOf")
    return in_every_branch and fault.violation.path[:-1] == union and fault.branches[-1][0] == union

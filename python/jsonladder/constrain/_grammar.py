"""A schema as a grammar of llguidance, and the list of what that grammar leaves out."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from llguidance import LLMatcher

from jsonladder._errors import SchemaError
from jsonladder._lowering import lower, lowered, patterns
from jsonladder._lowering.dialects import BOUNDS, SIZES, Dialect, Rule
from jsonladder._lowering.document import Node
from jsonladder._lowering.limits import all_nodes
from jsonladder._lowering.lower import Unenforced
from jsonladder._native import Schema

_UNSATISFIABLE = "Unsatisfiable schema: "

_LEAP_YEAR = "([0-9]{2}(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)"
_YEAR = "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_DATE = f"({_YEAR}-(02-([01].|2[0-8])|(0[13-9]|1.)-..)|{_LEAP_YEAR}-02-29)"
_LABEL = "[A-Za-z0-9](-?[A-Za-z0-9]){0,31}"
_HOST = rf"{_LABEL}(\.{_LABEL})*"
_ATOM = "[A-Za-z0-9_+'%-]"
# llguidance's own formats let through 29 February of any year, a leap second at any time of
# day, and host names that IDNA forbids. These narrow them to what every validator accepts.
_NARROWER_FORMATS: dict[str, list[Node]] = {
    "date": [{"pattern": f"^{_DATE}$"}],
    "time": [{"pattern": "^..:..:[0-5]"}],
    "date-time": [{"pattern": f"^{_DATE}T..:..:[0-5]"}],
    "hostname": [{"pattern": f"^{_HOST}$", "maxLength": 253}],
    "email": [
        {"pattern": rf"^{_ATOM}+(\.{_ATOM}+)*@{_HOST}$", "maxLength": 254},
        {"pattern": "^[^@]{1,64}@"},
    ],
}


def _compile(schema: Node, max_whitespace: int = 0) -> str:
    # Left unbounded, white space is where a small model runs away.
    spaces = rf"[\x20\x0A\x09]{{1,{max_whitespace}}}" if max_whitespace else None
    options: Any = {"whitespace_pattern": spaces} if spaces else {"whitespace_flexible": False}
    return LLMatcher.grammar_from_json_schema(json.dumps(schema), overrides=options)


def _objection(schema: Node) -> str:
    """llguidance's reason for refusing `schema`, or nothing. It reports errors; it never raises."""
    try:
        is_error, messages = LLMatcher.validate_grammar_with_warnings(_compile(schema))
    except ValueError as error:  # Except for what it cannot read as JSON, such as NaN.
        return str(error)
    return messages[0] if is_error else ""


def _if_accepted(keyword: str) -> Rule:
    """Keep a keyword with the values that this version of llguidance takes."""

    def rule(value: Any, kind: str) -> Any:
        if keyword == "pattern":
            value = patterns.for_rust(value)
        elif isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)
        objection = _objection({"type": kind, keyword: value})
        return None if objection and not objection.startswith(_UNSATISFIABLE) else value

    return rule


def _dialect(keywords: str) -> Dialect:
    rules = {keyword: _if_accepted(keyword) for keyword in keywords.split()}
    return Dialect("llguidance", rules, pattern_properties=True)


_ALONE = f"{BOUNDS} {SIZES} multipleOf pattern format"
_WITH_COUNTS, _WITHOUT_COUNTS = _dialect(f"{_ALONE} minProperties maxProperties"), _dialect(_ALONE)
# Whether llguidance takes property counts and patternProperties depends on their neighbours.
_DIALECTS = (
    _WITH_COUNTS,
    _WITHOUT_COUNTS,
    replace(_WITH_COUNTS, pattern_properties=False),
    replace(_WITHOUT_COUNTS, pattern_properties=False),
)


class Grammar:
    """What a mask enforces of `schema`. Raises SchemaError if it finds that no value can meet it.

    `lowered` is the part that is enforced, and `unenforced` lists the rest. Validate the output
    against `schema` all the same. At most `max_whitespace` characters stand between two tokens
    of JSON.
    """

    __module__ = "jsonladder.constrain"

    def __init__(self, schema: Any, *, max_whitespace: int = 20) -> None:
        if not isinstance(max_whitespace, int) or max_whitespace < 0:
            raise ValueError(f"max_whitespace must be 0 or more, not {max_whitespace!r}")
        self.schema: Schema[Any] = Schema(schema)
        for dialect in _DIALECTS:
            self.lowered = lower(self.schema, dialect, object_root=False)
            _narrow_formats(self.lowered)
            objection = _objection(self.lowered)
            if objection.startswith(_UNSATISFIABLE):
                reason = objection.removeprefix(_UNSATISFIABLE)
                raise SchemaError(f"no value can meet the schema: {reason:.300}")
            if not objection:
                break
        else:
            raise SchemaError(f"llguidance cannot compile the schema: {objection:.300}")
        plan = lowered(self.schema, dialect, object_root=False)
        self.unenforced: list[Unenforced] = list(plan.unenforced)
        self._source = _compile(self.lowered, max_whitespace)


def _narrow_formats(root: Node) -> None:
    for node in all_nodes(root):
        if node.get("format") in _NARROWER_FORMATS and "enum" not in node:
            node["allOf"] = [dict(part) for part in _NARROWER_FORMATS[node["format"]]]


def as_grammar(schema: Any) -> Grammar:
    return schema if isinstance(schema, Grammar) else Grammar(schema)

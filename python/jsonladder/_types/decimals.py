"""Pydantic reads a JSON number as a float, even for a Decimal. A string keeps every digit."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from jsonladder._native import Schema

# More digits than a float is sure to hold, an exponent beyond its range, or a last zero.
_LONG_NUMBER = re.compile(r"[0-9.]{17}|[0-9][eE][-+]?[0-9]{3}|\.[0-9]+0\b")


class _Spelled(float):
    spelling: str


def _spelled(spelling: str) -> _Spelled:
    number = _Spelled(spelling)
    number.spelling = spelling
    return number


def keeping_digits(validate: Callable[..., Any], as_strings: Schema[Any]) -> Callable[..., Any]:
    """`as_strings` is the type's schema, but takes only a string for a Decimal."""

    def validate_exactly(text: str | bytes, **options: Any) -> Any:
        if _LONG_NUMBER.search(text if isinstance(text, str) else text.decode("latin-1")):
            text = _with_strings(text, as_strings)
        return validate(text, **options)

    return validate_exactly


def _with_strings(text: str | bytes, as_strings: Schema[Any]) -> str:
    root = [json.loads(text, parse_float=_spelled)]
    for violation in as_strings.violations(root[0]):
        *steps, last = (0, *violation.path)
        holder: Any = root
        for step in steps:
            holder = holder[step]
        if isinstance(number := holder[last], _Spelled) and _LONG_NUMBER.search(number.spelling):
            holder[last] = number.spelling
    return json.dumps(root[0])

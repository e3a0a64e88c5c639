"""Python's values as the JSON that records hold."""

from __future__ import annotations

import json
from typing import Any


def as_json(value: Any) -> str:
    """Dates, decimals, UUIDs and bytes from a table become strings."""
    return json.dumps(value, ensure_ascii=False, default=as_string)


def as_cell(value: Any) -> bytes:
    if value is None or value != value:
        return b""
    # A lone surrogate comes out as JSON's escape for it.
    return as_json(value).encode(errors="backslashreplace")


def as_string(value: Any) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)

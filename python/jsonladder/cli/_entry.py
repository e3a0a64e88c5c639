"""A row that has been taken apart in Python, on its way to the checker."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple


class Entry(NamedTuple):
    # The reply; with a `reject`, what the record shows. Bytes need not be UTF-8.
    text: str | bytes | None
    # JSON, or empty.
    id: bytes = b""
    stop: str = "complete"
    # A cause and its message.
    reject: tuple[str, str] | None = None
    # The kinds of fix that it took to get `text`.
    fixes: Sequence[str] = ()


def as_json(value: Any) -> str:
    """Dates, decimals, UUIDs and bytes from a table become strings."""
    return json.dumps(value, ensure_ascii=False, default=_as_string)


def as_id(value: Any) -> bytes:
    if value is None or value != value:
        return b""
    # A lone surrogate comes out as JSON's escape for it.
    return as_json(value).encode(errors="backslashreplace")


def _as_string(value: Any) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)

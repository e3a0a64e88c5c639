"""Rows that have been taken apart in Python, on their way to the checker."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from jsonladder._native import _stop_of

PROVIDERS = ("openai", "anthropic", "gemini")
# What is worth one call of the checker.
GROUP_ROWS = 2000
GROUP_BYTES = 1 << 20


class Entry(NamedTuple):
    # The reply; with a `reject`, what the record shows. Bytes need not be UTF-8.
    text: str | bytes | None
    # The first of the carried fields, each as JSON or empty.
    cells: Sequence[bytes] = ()
    stop: str = "complete"
    # A cause and its message.
    reject: tuple[str, str] | None = None


class Group(NamedTuple):
    """Rows of a table, each with its line."""

    rows: list[tuple[int, Entry]]
    # Of a Parquet file: the Arrow array of each carried field that is a whole column.
    arrays: Mapping[str, Any] = {}


@dataclass(frozen=True)
class Fields:
    """The names of the fields that are read from a table."""

    text: str
    stop: str | None
    carried: Sequence[str]

    def wanted(self) -> list[str]:
        return [name for name in (self.text, self.stop, *self.carried) if name is not None]

    def entry(self, row: Mapping[str, Any]) -> Entry:
        """`row` has the value of each wanted field that exists."""
        cells = [as_cell(row.get(name)) for name in self.carried]
        if self.text not in row:
            return Entry("", cells, reject=("missing_field", f"The row has no field {self.text!r}"))
        text = row[self.text]
        if not isinstance(text, str | bytes | None):
            text = as_json(text)
        if self.stop is None:
            return Entry(text, cells)
        word = row.get(self.stop)
        is_word = isinstance(word, str) and word.isascii()
        return Entry(text, cells, (_stop_of(str(word).strip()) if is_word else None) or "failed")


def batch_id(line: Mapping[str, Any]) -> Any:
    """What a provider's batch API matches a result and its request by."""
    ids = (line.get(key) for key in ("custom_id", "key", "metadata"))
    return next((one for one in ids if one is not None), None)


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

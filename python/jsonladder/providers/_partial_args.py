"""Gemini's streamed arguments, which are values at paths, written out again as JSON text."""

from __future__ import annotations

import json
import re
from typing import Any

from jsonladder.providers._wire import Json, ResponseError, optional, string

Path = list[str | int]

_STEP = re.compile(
    r"""\.([^.\[]+)|\[([0-9]{1,9})\]|\['((?:[^'\\]|\\.)*)'\]|\["((?:[^"\\]|\\.)*)"\]"""
)
_LARGEST_EXACT_DOUBLE = 2**53


def _parse_path(text: str) -> Path:
    path: Path = []
    at = 1
    while text.startswith("$") and (step := _STEP.match(text, at)):
        name, index, single_quoted, double_quoted = step.groups()
        if single_quoted is not None:
            requoted = {"\\'": "'", '"': '\\"'}
            double_quoted = re.sub(r'\\.|"', lambda m: requoted.get(m[0], m[0]), single_quoted)  # noqa: B023
        try:
            path.append(name or (int(index) if index else json.loads(f'"{double_quoted}"')))
        except ValueError:
            break
        at = step.end()
    if at != len(text) or not path or isinstance(path[0], int):
        raise ResponseError(f"{text!r} is not the path of an argument")
    return path


def _scalar(entry: Json) -> Any:
    number = entry.get("numberValue")
    if isinstance(number, float) and number.is_integer() and abs(number) < _LARGEST_EXACT_DOUBLE:
        return int(number)
    return optional(entry, "boolValue", bool) if number is None else number


class ArgumentWriter:
    """Values come in the order of the text. A path that returns shows as a duplicate key."""

    def __init__(self) -> None:
        self._path: Path = []
        self.in_string = False

    def write(self, entry: Json) -> str:
        path, text = _parse_path(string(entry, "jsonPath")), optional(entry, "stringValue", str)
        if self.in_string and path != self._path:
            raise ResponseError("an argument began before the string before it had ended")
        if self.in_string:
            written = ""
        elif text is None:
            return self._move_to(path) + json.dumps(_scalar(entry))
        else:
            written = self._move_to(path) + '"'
        self.in_string = bool(entry.get("willContinue"))
        escaped = json.dumps(text or "", ensure_ascii=False)[1:-1]
        return written + escaped + ("" if self.in_string else '"')

    def close(self) -> str:
        return "" if self.in_string else _closers(self._path)

    def _move_to(self, path: Path) -> str:
        last, self._path = self._path, path
        shared = 0
        while shared < min(len(last), len(path)) - 1 and last[shared] == path[shared]:
            shared += 1
        written = _closers(last[shared + 1 :])
        for depth, step in enumerate(path[shared:], shared):
            before = last[depth] if depth == shared and last else None
            is_index = isinstance(step, int)
            expected = before + 1 if isinstance(before, int) else 0 if before is None else None
            if (is_index or isinstance(before, int)) and step != expected:
                raise ResponseError("the items of an array argument came out of order")
            written += "," if before is not None else "[" if is_index else "{"
            written += "" if is_index else json.dumps(step, ensure_ascii=False) + ":"
        return written


def _closers(path: Path) -> str:
    return "".join("]" if isinstance(step, int) else "}" for step in reversed(path))

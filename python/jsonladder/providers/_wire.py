"""Reading JSON that came from a server, whose shape cannot be taken for granted."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from jsonladder._agents.reply import UnreadableArguments
from jsonladder._native import _is_blank, _plain, guard

Json = dict[str, Any]
T = TypeVar("T")

_ANY_OBJECT = {"type": "object"}
# Broken arguments are echoed so that the model sees them, but servers limit their length.
_LONGEST_ECHO = 100_000
# Fields that the SDKs' own parsing helpers add, and that the servers reject.
_SDK_FIELDS = frozenset({"parsed", "parsed_arguments", "parsed_output"})


class ResponseError(ValueError):
    """The response or event is not of this API, or not of its shape."""

    __module__ = "jsonladder.providers"


plain, is_blank = _plain, _is_blank


def optional(parent: Json, key: str, kind: type[T]) -> T | None:
    """The value of `key`, or None. Raises ResponseError if it is not of type `kind`."""
    value = parent.get(key)
    if value is None or isinstance(value, kind):
        return value
    raise ResponseError(f"{key!r} should be of type {kind.__name__}, not {type(value).__name__}")


def string(parent: Json, key: str) -> str:
    """The string under `key`; empty if there is none."""
    return optional(parent, key, str) or ""


def child(parent: Json, key: str) -> Json:
    """The object under `key`; empty if there is none."""
    return optional(parent, key, dict) or {}


def children(parent: Json, key: str) -> list[Json]:
    """The list of objects under `key`; empty if there is none."""
    items = optional(parent, key, list) or []
    for item in items:
        if not isinstance(item, dict):
            raise ResponseError(f"{key!r} should hold only objects")
    return items


def first_choice(choices: list[Json]) -> Json:
    """The choice or candidate with index 0. A stream may interleave it with the others."""
    for choice in choices:
        if not choice.get("index"):
            return choice
    return {}


def joined_text(parts: list[Json], kind: str = "text", key: str = "text") -> str:
    return "".join(string(part, key) for part in parts if part.get("type") == kind)


def error_text(error: Any) -> str:
    while isinstance(error, dict) and isinstance(error.get("error"), dict | str):
        if not error["error"] or (isinstance(error["error"], str) and error.get("message")):
            break
        error = error["error"]
    return str(error.get("message") or error) if isinstance(error, dict) else str(error)


def sendable(part: Json) -> Json:
    return {k: v for k, v in part.items() if v is not None and k not in _SDK_FIELDS}


def as_text(value: Any) -> str:
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def whole_object(text: str) -> Json | None:
    """The object that `text` spells in strict JSON, if it does."""
    try:
        value = json.loads(text, parse_constant=int)  # `int` rejects NaN and Infinity.
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def echoed_object(arguments: Any) -> Json:
    """Arguments for the history. Servers parse it, so broken ones would fail every later turn.

    Those that have one reading go back mended, as a Toolbox runs them.
    """
    text = "" if arguments is None else as_text(arguments)
    whole = whole_object(text if text.strip() else "{}")
    if whole is None and not isinstance(arguments, UnreadableArguments):
        read = guard(text, _ANY_OBJECT, stop="complete", allow="normalized", coerce="coerced_json")
        whole = read.data if read.ok else None
    if whole is not None and _is_encodable(whole):
        return whole
    return {"invalid_json": text[:_LONGEST_ECHO].encode(errors="backslashreplace").decode()}


def _is_encodable(data: Json) -> bool:
    """An SDK cannot send half a surrogate pair, or the infinity that 1e999 is read as."""
    try:
        json.dumps(data, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return False
    return True


def echoed_name(name: str) -> str:
    """A tool's name for the history, where APIs check it too, even if the model made it up."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unknown"


def echoed_text(arguments: Any) -> str:
    if isinstance(arguments, str) and whole_object(arguments) is not None:
        return str(arguments)
    return json.dumps(echoed_object(arguments))


def count(parent: Json, *path: str) -> int:
    """The number of tokens at `path`, or 0. An odd count is no reason to lose a reply."""
    value: Any = parent
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if type(value) is int else 0


def as_object(value: Any) -> Json:
    if not hasattr(value, "model_dump") and not isinstance(value, (dict, Mapping)):
        raise ResponseError(f"expected a dict or the SDK's object, not {type(value).__name__}")
    try:
        data: Json = plain(value)
    except RecursionError:
        raise ResponseError("it is nested too deeply") from None
    return data

"""The message of a Chat stream, less its tool calls, put together from its deltas."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from jsonladder.providers._wire import Json, children, is_blank, string

_TEXT = {"type": "text"}
_STREAMED_TEXT = ("refusal", "reasoning", "reasoning_content", "reasoning_text", "thinking")
# The lists whose items arrive in pieces: OpenRouter's and LiteLLM's.
_STREAMED_LISTS = ("reasoning_details", "thinking_blocks")
# Any other string or number describes the chunk, as `channel` and `token_id` do.
_KEPT_SCALARS = re.compile("^(role|name)$|reason|think|thought|signature|encrypted")


@dataclass(slots=True)
class _Item:
    fields: Json
    key: str | None
    pieces: list[Any] = field(default_factory=list)

    def whole(self) -> Json:
        if self.key is None:
            return self.fields
        is_nested = any(isinstance(piece, list) for piece in self.pieces)
        if not is_nested:
            return self.fields | {self.key: "".join(self.pieces)}
        inner = Items()  # Mistral's `thinking` is a list of text parts in its turn.
        for piece in self.pieces:
            inner.add(piece if isinstance(piece, list) else [{"type": "text", "text": piece}])
        return self.fields | {self.key: inner.whole()}


class Items:
    """A list of objects, each of which may come in pieces of one `type` and `index`.

    A signature ends an item. Without an index, only the last item can be continued.
    """

    def __init__(self) -> None:
        self._items: list[_Item] = []
        self._indexed: dict[tuple[str, str], _Item] = {}

    def add(self, pieces: list[Any]) -> None:
        for piece in children({"a streamed list": pieces}, "a streamed list"):
            key = next((k for k in ("text", "thinking", "summary") if k in piece), None)
            key = key if key and isinstance(piece[key], str | list) else None
            item = self._continued(piece) if key or piece.get("signature") else None
            if item is None:
                self._items.append(item := _Item({}, key))
                self._indexed[_position(piece)] = item
            item.fields |= {
                k: v for k, v in piece.items() if k != key and (v or k not in item.fields)
            }
            item.key = item.key or key
            if key and piece[key] and not _repeats(piece, key, item):
                item.pieces.append(piece[key])

    def add_text(self, text: str) -> None:
        if self._items and self._items[-1].fields == _TEXT and self._items[-1].key == "text":
            self._items[-1].pieces.append(text)
        else:
            self.add([_TEXT | {"text": text}])

    def _continued(self, piece: Json) -> _Item | None:
        item = self._indexed.get(_position(piece))
        if item is None or item.fields.get("signature"):
            return None
        if piece.get("index") is None and item is not self._items[-1]:
            return None
        ids = item.fields.get("id"), piece.get("id")
        return None if all(ids) and ids[0] != ids[1] else item

    def whole(self) -> list[Json]:
        return [item.whole() for item in self._items]


def _position(piece: Json) -> tuple[str, str]:
    return str(piece.get("type")), str(piece.get("index"))


def _repeats(piece: Json, key: str, item: _Item) -> bool:
    """Some versions of LiteLLM send the whole text again with the signature."""
    return (
        bool(piece.get("signature") and item.pieces) and piece[key] == item.whole()[str(item.key)]
    )


class StreamedMessage:
    def __init__(self) -> None:
        self._fields: Json = {"role": "assistant"}
        self._texts: dict[str, list[str]] = {}
        self._lists: dict[str, Items] = {}

    def add(self, delta: Json) -> None:
        for key, value in delta.items():
            if key in ("tool_calls", "function_call") or is_blank(value):
                continue
            if key == "content":
                items = self._lists.get(key) or self._lists.setdefault(key, Items())
                items.add(value) if isinstance(value, list) else items.add_text(string(delta, key))
            elif key in _STREAMED_LISTS:
                self._lists.setdefault(key, Items()).add(children(delta, key))
            elif key in _STREAMED_TEXT and isinstance(value, str):
                self._texts.setdefault(key, []).append(value)
            elif isinstance(value, dict | list) or _KEPT_SCALARS.search(str(key)):
                self._merge(key, value)

    def _merge(self, key: str, value: Any) -> None:
        known = self._fields.get(key)
        if isinstance(value, dict):
            # LiteLLM repeats each piece of reasoning under `provider_specific_fields`.
            own = {k: v for k, v in value.items() if k not in _STREAMED_LISTS}
            self._fields[key] = (known if isinstance(known, dict) else {}) | own
        elif isinstance(value, list) and isinstance(known, list):
            known += value
        else:
            self._fields[key] = value

    def whole(self) -> Json:
        message = self._fields | {key: "".join(pieces) for key, pieces in self._texts.items()}
        message |= {key: items.whole() for key, items in self._lists.items()}
        parts: Any = message.get("content", ())
        if len(parts) == 1 and parts[0].keys() == {"type", "text"} and parts[0]["type"] == "text":
            message["content"] = parts[0]["text"]
        return message

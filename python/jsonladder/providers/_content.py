"""What a tool returned, in one form from which each API's tool result is written."""

from __future__ import annotations

import dataclasses
import datetime
import json
import sys
from base64 import b64encode
from collections import deque
from collections.abc import Collection, ItemsView, KeysView, Mapping, ValuesView
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv6Address
from pathlib import PurePath
from typing import Any
from uuid import UUID

from jsonladder.providers._wire import Json

_MCP_RESULT_KEYS = {"content", "structuredContent", "isError", "resultType", "_meta"}
# What `model_dump()` calls these keys, and those of a block, without `by_alias`.
_MCP_SPELLINGS = {
    "structured_content": "structuredContent",
    "is_error": "isError",
    "result_type": "resultType",
    "mime_type": "mimeType",
    "meta": "_meta",
}
# An object with other keys than these is a record that happens to have a `type` and a `text`.
_TEXT_BLOCK_KEYS = {"type", "text", "annotations", "_meta", "cache_control", "citations"}


class Shape:
    """A type of content block, and the fields that tell it from a record with the same `type`."""

    def __init__(self, kind: str, **fields: type) -> None:
        self._kind = kind
        self._fields = fields

    def fits(self, block: Any) -> bool:
        if not isinstance(block, dict) or block.get("type") != self._kind:
            return False
        if "text" in self._fields and not block.keys() <= _TEXT_BLOCK_KEYS:
            return False
        return all(isinstance(block.get(key), kind) for key, kind in self._fields.items())


_MCP_BLOCKS = (
    Shape("text", text=str),
    Shape("image", mimeType=str, data=str),
    Shape("audio", mimeType=str, data=str),
    Shape("resource", resource=dict),
    Shape("resource_link", uri=str),
)


@dataclass(frozen=True, slots=True)
class Media:
    """An image or another file in a tool's output. `data` is in base64."""

    mime_type: str
    data: str

    @property
    def url(self) -> str:
        """As a `data:` URL."""
        return f"data:{self.mime_type};base64,{self.data}"

    @property
    def note(self) -> str:
        """What stands for it where the API cannot carry it."""
        return f"[The tool also returned {self.mime_type}, which cannot be shown here.]"


@dataclass(frozen=True, slots=True)
class ToolContent:
    """A tool's output: as JSON `data`, and as the `parts` of text and media that a model reads."""

    data: Any
    parts: tuple[str | Media, ...]
    is_error: bool = False

    @property
    def text(self) -> str:
        """All the parts, with a note in place of each that is not text."""
        return "\n".join(part if isinstance(part, str) else part.note for part in self.parts)

    def parts_for(self, mime_types: Collection[str]) -> list[str | Media]:
        """The parts that are not blank, with a note in place of media of any other type."""
        parts = (
            p if isinstance(p, str) or p.mime_type in mime_types else p.note for p in self.parts
        )
        return [part for part in parts if isinstance(part, Media) or part.strip()]


IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def content_of(output: Any, *, is_error: bool = False) -> ToolContent:
    try:
        data = json_data(_without_extensions(output))
    except RecursionError:
        raise ValueError("the tool's output holds itself, or is nested too deeply") from None
    blocks, structured = None, None
    if isinstance(data, dict) and (result := _as_on_the_wire(data)).keys() <= _MCP_RESULT_KEYS:
        structured, content = result.get("structuredContent"), result.get("content")
        content = list(map(_as_on_the_wire, content)) if isinstance(content, list) else content
        is_marked = "isError" in data or "structuredContent" in data or content == []
        is_bare = is_marked and not content and ("isError" in result or structured is not None)
        if are_blocks(content, _MCP_BLOCKS) or is_bare:
            blocks, is_error = content or [], is_error or result.get("isError") is True
    elif are_blocks(listed := data if isinstance(data, list) else [data], _MCP_BLOCKS):
        blocks = listed
    if blocks is None:
        return ToolContent(data, (_spelled(data),), is_error)
    parts = tuple(map(_mcp_part, blocks))
    if is_error and structured is None and not any(parts):
        parts = ("The tool failed.",)  # Anthropic rejects an error without content.
    if structured is None:
        structured = "\n".join(part for part in parts if isinstance(part, str))
    elif not any(isinstance(part, str) for part in parts):
        parts = (_spelled(structured), *parts)
    return ToolContent(structured, parts, is_error)


def _without_extensions(output: Any) -> Any:
    """An MCP result without the keys that the protocol lacks, such as FastMCP's `data`.

    Anything else stays whole. With other keys, text blocks alone may be the content of a record.
    """
    is_record = dataclasses.is_dataclass(output) or hasattr(output, "model_dump")
    if is_record and not isinstance(output, type | Enum):
        output = _fields_of(output)
    if not isinstance(output, dict) or not isinstance(output.get("content"), list):
        return output
    result = _as_on_the_wire(output)
    if result.keys() <= _MCP_RESULT_KEYS:
        return output
    blocks = list(map(_as_on_the_wire, json_data(result["content"])))
    if are_blocks(blocks, _MCP_BLOCKS):
        has_media = any(isinstance(_mcp_part(block), Media) for block in blocks)
        is_result = has_media or "isError" in result or "structuredContent" in result
    else:
        is_result = not blocks and "structuredContent" in result
    return {k: v for k, v in result.items() if k in _MCP_RESULT_KEYS} if is_result else output


def _as_on_the_wire(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    return {_MCP_SPELLINGS.get(key, key): value for key, value in part.items()}


def are_blocks(data: Any, shapes: Collection[Shape]) -> bool:
    """Whether `data` is a list of content blocks, each of one of these shapes."""
    if not isinstance(data, list) or not data:
        return False
    return all(any(shape.fits(block) for shape in shapes) for block in data)


def _mcp_part(block: Json) -> str | Media:
    source = block["resource"] if isinstance(block.get("resource"), dict) else block
    if isinstance(text := source.get("text"), str):
        return text
    if isinstance(data := source.get("data") or source.get("blob"), str):
        return Media(source.get("mimeType") or "application/octet-stream", data)
    return _spelled(block)


def _spelled(data: Any) -> str:
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def json_data(value: Any) -> Any:
    """`value` as JSON data. Raises TypeError for an object that has no plain spelling."""
    if isinstance(value, Enum):
        return json_data(value.value)
    if isinstance(value, str):
        # An SDK cannot send half a surrogate pair, as in the name of a file that is not UTF-8.
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return {_spelled(json_data(key)): json_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple | deque | range | KeysView | ValuesView | ItemsView):
        return [json_data(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(json_data, value), key=_spelled)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(
        value, datetime.timedelta | Decimal | PurePath | UUID | IPv4Address | IPv6Address
    ):
        return str(value)
    if isinstance(value, bytes | bytearray):
        return b64encode(value).decode()
    if not isinstance(value, type) and (fields := _fields_of(value)) is not _NO_FIELDS:
        return json_data(fields)
    raise TypeError(
        f"a tool's output cannot hold {type(value).__name__}; return text, JSON data, "
        "a Pydantic model or a dataclass"
    )


_NO_FIELDS = object()


def _fields_of(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        # MCP's objects are known by their names on the wire, where unused fields are absent.
        is_mcp = any(c.__module__.split(".")[0] in ("mcp", "mcp_types") for c in type(value).mro())
        return value.model_dump(mode="json", by_alias=True, exclude_none=is_mcp)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "__struct_fields__"):  # msgspec
        return sys.modules["msgspec"].to_builtins(value, enc_hook=json_data)
    if hasattr(value, "unicode_string"):  # Pydantic's URLs
        return value.unicode_string()
    return value.tolist() if hasattr(value, "tolist") else _NO_FIELDS  # NumPy

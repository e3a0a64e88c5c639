"""Ollama's own chat API."""

from __future__ import annotations

import json
import re
from base64 import b64decode
from typing import Any

from jsonladder.providers.base import (
    Accumulator,
    KnownAdapter,
    Media,
    Reply,
    Tool,
    ToolCall,
    ToolContent,
    child,
    children,
    dialect_of,
    echoed_object,
    optional,
    parts_of,
    string,
)

Json = dict[str, Any]

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/webp")
# All that the Python client passes on of a parameter's schema.
_PARAMETER_KEYWORDS = ("type", "items", "description", "enum")
_BAD_CALL = re.compile(r"error parsing tool call: raw='(.*)', err=(.*)", re.DOTALL)
# For Qwen and GLM the server passes on what Go's XML or JSON decoder said, without the call.
_UNQUOTED_BAD_CALL = re.compile(
    "XML syntax error|expected element type|failed to parse (XML|JSON)|empty function name"
    "|invalid character '|unexpected end of JSON input|json: cannot unmarshal|EOF$"
)


def _message(response: Json) -> Json:
    """/api/generate has the text and the thinking at the top, and no calls."""
    if "message" in response:
        return child(response, "message")
    return {"content": response.get("response"), "thinking": response.get("thinking")}


class OllamaAccumulator(Accumulator):
    def prepare(self) -> None:
        self._text = self.begin("message", {})
        self._last: Json = {"done": False}

    def take(self, event: Json) -> None:
        if "done" not in event:
            return
        if self.ended:
            self.fail("a second message began; use one Accumulator for each response")
        message = _message(event)
        self.extend(self._text, "thinking", string(message, "thinking"))
        self.show_reasoning(string(message, "thinking"))
        self.extend(self._text, "content", string(message, "content"), show=True)
        for entry in children(message, "tool_calls"):  # A call comes whole.
            key, function = len(self.blocks), child(entry, "function")
            block = self.begin(key, {"name": function.get("name"), "entry": entry}, is_call=True)
            self.show(function.get("arguments"), block)
            self.finish(key)
        self._last, self.ended = event, event["done"] is True

    def response(self) -> Json:
        message: Json = {key: self._text.text(key) for key in ("content", "thinking")}
        message["tool_calls"] = [b.start["entry"] for b in self.blocks.values() if b.start]
        return self._last | {"message": {"role": "assistant"} | message}


class Ollama(KnownAdapter):
    Accumulator = OllamaAccumulator
    name = api = "ollama"
    title = "Ollama"
    dialect = dialect_of("ollama")
    token_settings = ("options.num_predict",)

    def is_event(self, data: Json) -> bool:
        return self.is_response(data)

    def read_error(self, error: Any) -> Reply:
        """The server answers a call that it cannot parse with an error, which may quote it."""
        failure = super().read_error(getattr(error, "error", error))
        if bad := _BAD_CALL.match(failure.reason or ""):
            return Reply(bad[1], stop="failed", reason=failure.reason, objection=bad[2])
        is_about_request = getattr(error, "status_code", None) in range(400, 500)
        if _UNQUOTED_BAD_CALL.match(failure.reason or "") and not is_about_request:
            objection = f"its tool call could not be parsed: {failure.reason}"
            return Reply(stop="failed", reason=failure.reason, objection=objection)
        return failure

    def write_turn(self, response: Json) -> list[Json]:
        message = {key: value for key, value in _message(response).items() if value}
        if images := optional(message, "images", list):
            message["images"] = list(filter(None, map(_image, images)))
        for entry in children(message, "tool_calls"):
            function = child(entry, "function")
            entry["function"] = function | {"arguments": echoed_object(function.get("arguments"))}
        return [{"role": "assistant", "content": ""} | message]

    def write_recovered(self, turn: list[Json], text: str, calls: list[ToolCall]) -> list[Json]:
        entries = [
            {"id": c.id, "function": {"name": c.name, "arguments": c.arguments}} for c in calls
        ]
        return [turn[0] | {"content": text, "tool_calls": entries + turn[0].get("tool_calls", [])}]

    def write_messages(self, messages: list[Json]) -> list[Json]:
        return [
            m | _flat(parts_of(m["content"])) if isinstance(m.get("content"), list) else m
            for m in messages
        ]

    def write_format(self, schema: Json) -> Json:
        return schema

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        functions = (tool.heading | {"parameters": _parameters(tool.schema)} for tool in tools)
        return [{"type": "function", "function": function} for function in functions]

    def write_result(self, call: ToolCall, content: ToolContent) -> Json:
        heading = {"role": "tool", "tool_name": call.name}
        heading |= {"tool_call_id": call.id} if call.id else {}
        return heading | _flat(content.parts_for(_IMAGE_TYPES))

    def with_format(self, request: Json, output_format: Json) -> Json:
        return request | {"format": output_format}

    def with_json_mode(self, request: Json) -> Json:
        return request | {"format": "json"}

    def send(self, client: Any, model: str, messages: list[Json], request: Json) -> Any:
        return client.chat(model=model, messages=messages, **request)


def _flat(parts: list[Any]) -> Json:
    """A message has one text, and its images beside it."""
    if strays := [part for part in parts if not isinstance(part, str | Media)]:
        raise ValueError(f"Ollama takes text and images in data: URLs, not {strays[0]!r:.80}")
    parts = [p if isinstance(p, str) else _image(p.data) or p.note for p in parts]
    text = {"content": "\n".join(part for part in parts if isinstance(part, str))}
    images = [part for part in parts if isinstance(part, bytes)]
    return text | ({"images": images} if images else {})


def _image(data: Any) -> bytes | None:
    """Bytes, because the client takes a string for the path of a file to send."""
    text = "".join(str(data).split())
    try:
        return b64decode(text.replace("-", "+").replace("_", "/"), validate=True)
    except ValueError:
        return None


def _parameters(schema: Json) -> Json:
    """`schema` with what the client would drop of each parameter spelled out in its description."""
    definitions = schema.get("$defs", {})
    properties = {}
    for name, node in schema.get("properties", {}).items():
        if node is False:
            continue
        if "$ref" in node:
            node = definitions[node["$ref"].rpartition("/")[2]]
        if lost := {k: v for k, v in node.items() if k not in (*_PARAMETER_KEYWORDS, "title")}:
            note = f"JSON Schema: {json.dumps(lost, ensure_ascii=False)}"
            node = node | {"description": f"{node.get('description', '')} {note}".lstrip()}
        properties[name] = node
    return schema | {"properties": properties}

"""The Anthropic Messages API."""

from __future__ import annotations

from typing import Any

from jsonladder._agents.reply import Message, Reply, ToolCall
from jsonladder._lowering.dialects import DIALECTS
from jsonladder.providers._accumulator import Accumulator, Block
from jsonladder.providers._adapter import KnownAdapter
from jsonladder.providers._claude import lacks_later_system_messages
from jsonladder.providers._content import IMAGE_TYPES, Media, Shape, ToolContent, are_blocks
from jsonladder.providers._messages import SYSTEM_ROLES, in_place_of_text
from jsonladder.providers._tools import Tool
from jsonladder.providers._wire import (
    Json,
    as_text,
    child,
    children,
    echoed_object,
    optional,
    sendable,
    string,
)

# The API has no default, and the SDK refuses much larger values without streaming.
_MAX_TOKENS = 4096
# Each type of delta: the key of its text, and the key in the block that the text builds.
_DELTAS = {
    "text_delta": ("text", "text"),
    "input_json_delta": ("partial_json", "input"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("signature", "signature"),
    "compaction_delta": ("content", "content"),
}
# What a model wrote for itself before it declined. The model that took over must not get it.
_VOID_AFTER_FALLBACK = ("tool_use", "thinking", "redacted_thinking", "connector_text")
_RESULT_BLOCKS = (
    Shape("text", text=str),
    Shape("image", source=dict),
    Shape("document", source=dict),
    Shape("search_result", source=str, title=str, content=list),
    Shape("tool_reference", tool_name=str),
)


class MessageAccumulator(Accumulator):
    def prepare(self) -> None:
        self._message: Json = {}
        self._incomplete: set[int | None] = set()

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                if self._message or self.blocks:
                    self.fail("a second message began; use one Accumulator for each response")
                self._message = child(event, "message") | {"stop_reason": None}
            case "content_block_start":
                while self._incomplete:  # A `fallback` block takes the place of such a one.
                    self.withdraw(self._incomplete.pop())
                start = child(event, "content_block")
                is_call = start.get("type") == "tool_use"
                block = self.begin(optional(event, "index", int), start, is_call=is_call)
                self.show(start.get("input") if is_call else start.get("text"), block)
                self.show_reasoning(string(start, "thinking"))
                self.ended = False
                if start.get("type") == "fallback":  # The calls before it are withdrawn.
                    for earlier in self.blocks.values():
                        earlier.is_open = False
            case "content_block_delta":
                self._take_delta(event, child(event, "delta"))
            case "content_block_stop":
                index = optional(event, "index", int)
                self.finish(index)
                if event.get("incomplete") and index in self.blocks:
                    self._incomplete.add(index)
            case "message_delta":
                usage = child(self._message, "usage") | sendable(child(event, "usage"))
                self._message |= sendable(child(event, "delta")) | {"usage": usage}
                self.ended = bool(self._message.get("stop_reason"))

    def _take_delta(self, event: Json, delta: Json) -> None:
        kind, index = string(delta, "type"), optional(event, "index", int)
        if kind == "citations_delta":
            start = self.continued(index, needs_start=False).start
            start["citations"] = [*children(start, "citations"), child(delta, "citation")]
        elif kind in _DELTAS:
            source, key = _DELTAS[kind]
            block = self.continued(index, needs_start=key != "text")
            is_shown = key == "text" or block.call is not None
            self.extend(block, key, string(delta, source), show=is_shown)
            if key == "thinking":
                self.show_reasoning(string(delta, source))
            if "encrypted_content" in delta:
                block.start["encrypted_content"] = delta["encrypted_content"]

    def response(self) -> Json:
        content = [_content_block(b) for n, b in self.blocks.items() if n not in self._incomplete]
        left_out = [_incomplete_block(self.blocks[index]) for index in self._incomplete]
        message = self._message | {"type": "message", "role": "assistant", "content": content}
        return message | ({"incomplete_content": left_out} if left_out else {})


def _content_block(block: Block) -> Json:
    built = {"type": "text"} | block.start
    for key in block.pieces.keys() - {"input"}:
        built[key] = as_text(built.get(key) or "") + block.text(key)
    if block.call is not None or "input" in block.pieces:
        # Some servers send the whole input at the start. Otherwise it is only a placeholder.
        built["input"] = block.text("input") or built.get("input") or ("" if block.is_open else {})
    return built


def _incomplete_block(block: Block) -> Json:
    built = _content_block(block)
    if "input" in built:
        built["tool_use_id"], built["partial_json"] = built.pop("id", None), built.pop("input")
    return built | {"type": f"incomplete_{built['type']}"}


def _standing_blocks(message: Json) -> list[Json]:
    """The content, less what became void when a model declined and another took over."""
    blocks = children(message, "content")
    handover = max((i for i, b in enumerate(blocks) if b.get("type") == "fallback"), default=0)
    earlier = _without_waiting_server_calls(blocks[:handover], blocks)
    standing = [block for block in earlier if block.get("type") not in _VOID_AFTER_FALLBACK]
    return standing + blocks[handover:]


def _without_waiting_server_calls(blocks: list[Json], content: list[Json]) -> list[Json]:
    """`blocks`, less the calls of the server's own tools that have no result in `content`."""
    answered = {string(block, "tool_use_id") for block in content}
    return [
        block
        for block in blocks
        if not string(block, "type").endswith("_tool_use") or string(block, "id") in answered
    ]


class Anthropic(KnownAdapter):
    Accumulator = MessageAccumulator
    name = api = "anthropic"
    title = "Anthropic Messages"
    takes_any_id = False
    dialect = DIALECTS["anthropic"]
    tool_names = "[A-Za-z0-9_-]{1,128}"

    def is_event(self, data: Json) -> bool:
        return str(data.get("type")).startswith(("message_", "content_block_"))

    def write_turn(self, response: Json) -> list[Message]:
        content = []
        for block in map(sendable, _standing_blocks(response)):
            kind = string(block, "type")
            if kind.endswith("tool_use"):
                block["input"] = echoed_object(block.get("input"))
            # The API rejects blank text, and thinking that was cut before its signature.
            needed = {"text": "text", "thinking": "signature"}.get(kind)
            if needed is None or string(block, needed).strip():
                content.append(block)
        has_calls = any(block.get("type") == "tool_use" for block in content)
        if not has_calls and self.stop_of(response.get("stop_reason")) != "paused":
            # This turn is over, and the API rejects one that still waits or ends in thinking.
            content = _without_waiting_server_calls(content, content)
            while content and string(content[-1], "type").endswith("thinking"):
                content.pop()
        return [{"role": "assistant", "content": content}] if content else []

    def write_recovered(self, turn: list[Json], text: str, calls: list[ToolCall]) -> list[Json]:
        new: list[Json] = [{"type": "text", "text": text}] if text else []
        new += [
            {"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls
        ]
        blocks = turn[0]["content"] if turn else []
        content = in_place_of_text(blocks, lambda block: block.get("type") == "text", new)
        return [{"role": "assistant", "content": content}]

    def write_format(self, schema: Json) -> Json:
        return {"type": "json_schema", "schema": schema}

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        return [
            tool.heading | {"input_schema": tool.schema} | ({"strict": True} if tool.strict else {})
            for tool in tools
        ]

    def write_result(self, call: ToolCall, content: ToolContent) -> Json:
        block = {"type": "tool_result", "tool_use_id": call.id, "content": _result(content)}
        return sendable(
            block | {"is_error": content.is_error or None, "toolset_name": call.namespace}
        )

    def write_answers(self, answers: list[Json]) -> list[Message]:
        return [{"role": "user", "content": answers}]

    def resumes(self, reply: Reply) -> bool:
        return reply.stop == "paused"

    def with_format(self, request: Json, output_format: Json) -> Json:
        config = {**request.get("output_config", {}), "format": output_format}
        return request | {"output_config": config}

    def with_forced_tool(self, request: Json, name: str, engine: str | None) -> Json:
        return {"tool_choice": {"type": "tool", "name": name}} | request

    def send(self, client: Any, model: str, messages: list[Message], request: Json) -> Any:
        system, messages = _place_system(messages, may_stay=not lacks_later_system_messages(model))
        if system:
            request = request | {"system": [*_text_blocks(request.get("system") or []), *system]}
        request = {"max_tokens": _MAX_TOKENS} | request
        return client.messages.create(model=model, messages=messages, **request)


def _result(content: ToolContent) -> Any:
    listed = content.data if isinstance(content.data, list) else [content.data]
    if are_blocks(listed, _RESULT_BLOCKS):
        return listed
    parts = content.parts_for((*IMAGE_TYPES, "application/pdf"))
    return content.text if all(isinstance(p, str) for p in parts) else list(map(_block, parts))


def _block(part: str | Media) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.mime_type, "data": part.data}
    return {"type": "image" if part.mime_type in IMAGE_TYPES else "document", "source": source}


def _place_system(messages: list[Message], *, may_stay: bool) -> tuple[list[Json], list[Message]]:
    """The blocks for `system`, and the messages.

    A later system message stays among them, since changing `system` would void the cache and the
    signatures of thinking. The API takes one only between the user's turn and the model's.
    """
    top: list[Json] = []
    placed: list[Message] = []
    waiting: list[Message] = []

    def place_waiting() -> None:
        if waiting and placed[-1].get("role") == "user":
            blocks = [block for m in waiting for block in _text_blocks(m["content"])]
            content = blocks if waiting[1:] else waiting[0]["content"]
            placed.append(waiting[0] | {"role": "system", "content": content})
            waiting.clear()

    for message in messages:
        if message.get("role") not in SYSTEM_ROLES:
            if message.get("role") != "user":
                place_waiting()
            placed.append(message)
        elif placed and may_stay:
            waiting.append(message)
        else:
            top += _text_blocks(message["content"])
    place_waiting()
    return top + [block for m in waiting for block in _text_blocks(m["content"])], placed


def _text_blocks(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return list(content)

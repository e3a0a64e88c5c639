"""The Anthropic Messages API."""

from __future__ import annotations

from typing import Any

from jsonladder._agents.reply import Message, Reply, ToolCall
from jsonladder.providers._accumulator import Accumulator, Block
from jsonladder.providers._adapter import Adapter, split_system, stop_table
from jsonladder.providers._wire import (
    Json,
    as_text,
    child,
    children,
    echoed_object,
    joined_text,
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


class MessageAccumulator(Accumulator):
    def __init__(self, *, max_tokens: int | None = None) -> None:
        super().__init__(max_tokens=max_tokens)
        self._message: Json = {}

    def _take(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                if self._message or self._blocks:
                    self._fail("a second message began; use one Accumulator for each response")
                self._message = child(event, "message") | {"stop_reason": None}
            case "content_block_start":
                start = child(event, "content_block")
                is_call = start.get("type") == "tool_use"
                block = self._begin(optional(event, "index", int), start, is_call=is_call)
                self._show(start.get("input") if is_call else start.get("text"), block)
                self._ended = False
                if start.get("type") == "fallback":  # The calls before it are withdrawn.
                    for earlier in self._blocks.values():
                        earlier.is_open = False
            case "content_block_delta":
                self._take_delta(event, child(event, "delta"))
            case "content_block_stop":
                self._finish(event)
            case "message_delta":
                usage = child(self._message, "usage") | sendable(child(event, "usage"))
                self._message |= sendable(child(event, "delta")) | {"usage": usage}
                self._ended = bool(self._message.get("stop_reason"))

    def _take_delta(self, event: Json, delta: Json) -> None:
        kind = string(delta, "type")
        if kind == "citations_delta":
            start = self._continued(event, is_text=True).start
            start["citations"] = [*children(start, "citations"), child(delta, "citation")]
        elif kind in _DELTAS:
            source, key = _DELTAS[kind]
            block = self._continued(event, is_text=key == "text")
            is_shown = key == "text" or block.call is not None
            self._extend(block, key, string(delta, source), show=is_shown)
            if "encrypted_content" in delta:
                block.start["encrypted_content"] = delta["encrypted_content"]

    def _response(self) -> Json:
        content = [_content_block(block) for block in self._blocks.values()]
        return self._message | {"type": "message", "role": "assistant", "content": content}


def _content_block(block: Block) -> Json:
    built = {"type": "text"} | block.start
    for key in block.pieces.keys() - {"input"}:
        built[key] = as_text(built.get(key) or "") + block.text(key)
    if block.call is not None or "input" in block.pieces:
        # Some servers send the whole input at the start. Otherwise it is only a placeholder.
        built["input"] = block.text("input") or built.get("input") or ""
    return built


def _standing_blocks(message: Json) -> list[Json]:
    """The content, less the calls of a model that declined and handed over to a fallback."""
    blocks = children(message, "content")
    handover = max((i for i, b in enumerate(blocks) if b.get("type") == "fallback"), default=0)
    return [b for i, b in enumerate(blocks) if i >= handover or b.get("type") != "tool_use"]


class Anthropic(Adapter):
    Accumulator = MessageAccumulator
    _name = "anthropic"
    _title = "Anthropic Messages"
    _stops = stop_table(
        complete="end_turn tool_use stop_sequence",
        truncated="max_tokens model_context_window_exceeded",
        refused="refusal",
        paused="pause_turn compaction server_timeout",
    )
    _tool_names = "[A-Za-z0-9_-]{1,128}"
    _output_tokens = ("usage", "output_tokens")

    def _is_response(self, data: Json) -> bool:
        return "content" in data and (data.get("type") == "message" or "stop_reason" in data)

    def _is_event(self, data: Json) -> bool:
        return str(data.get("type")).startswith(("message_", "content_block_"))

    def _read(self, response: Json) -> Reply:
        blocks = _standing_blocks(response)
        calls = [
            ToolCall(
                optional(block, "id", str),
                string(block, "name"),
                "" if block.get("input") is None else block["input"],
                namespace=optional(block, "toolset_name", str),
            )
            for block in blocks
            if block.get("type") == "tool_use"
        ]
        reason = optional(response, "stop_reason", str)
        stop = self._stop(reason)
        if reason == "stop_sequence" and calls and blocks[-1].get("type") == "tool_use":
            stop = "truncated"  # A call that the model finished ends in "tool_use".
        reason = string(child(response, "stop_details"), "explanation") or reason
        return Reply(joined_text(blocks), stop=stop, tool_calls=calls, reason=reason)

    def _turn(self, response: Json) -> list[Message]:
        content = []
        for block in map(sendable, _standing_blocks(response)):
            kind = string(block, "type")
            if kind.endswith("tool_use"):
                block["input"] = echoed_object(block.get("input"))
            # The API rejects blank text, and thinking that was cut before its signature.
            needed = {"text": "text", "thinking": "signature"}.get(kind)
            if needed is None or string(block, needed).strip():
                content.append(block)
        return [{"role": "assistant", "content": content}] if content else []

    def _output_format(self, lowered: Json) -> Json:
        return {"type": "json_schema", "schema": lowered}

    def _tool(self, heading: Json, lowered: Json, strict: bool) -> Json:
        return heading | {"input_schema": lowered} | ({"strict": True} if strict else {})

    def _tool_result(self, call: ToolCall, output: Any, *, is_error: bool) -> Json:
        block = {"type": "tool_result", "tool_use_id": call.id, "content": as_text(output)}
        return block | ({"is_error": True} if is_error else {})

    def _answers(self, answers: list[Json]) -> list[Message]:
        return [{"role": "user", "content": answers}]

    def _resumes(self, reply: Reply) -> bool:
        return reply.stop == "paused"

    def _with_format(self, request: Json, output_format: Json) -> Json:
        config = {**request.get("output_config", {}), "format": output_format}
        return request | {"output_config": config}

    def _with_forced_tool(self, request: Json, tool: Json, name: str) -> Json:
        choice = {"type": "tool", "name": name}
        return {"tool_choice": choice} | request | {"tools": [*request.get("tools", ()), tool]}

    def _send(self, client: Any, name: str, messages: list[Message], request: Json) -> Any:
        system, messages = split_system(messages)
        if system:
            sources = filter(None, (request.get("system"), *system))
            request = request | {"system": [block for s in sources for block in _text_blocks(s)]}
        request = {"max_tokens": _MAX_TOKENS} | request
        return client.messages.create(model=name, messages=messages, **request)


def _text_blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)

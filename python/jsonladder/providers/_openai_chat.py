"""OpenAI Chat Completions, and the many servers that imitate it, not all of them closely."""

from __future__ import annotations

from typing import Any

from jsonladder._agents.reply import Message, Reply, ToolCall
from jsonladder.providers._accumulator import Accumulator, Block
from jsonladder.providers._adapter import Adapter, stop_table
from jsonladder.providers._wire import (
    Json,
    ResponseError,
    as_text,
    child,
    children,
    echoed_text,
    first_choice,
    joined_text,
    optional,
    sendable,
    string,
    whole_object,
)

_STREAMED_TEXT = ("content", "refusal", "reasoning", "reasoning_content")


def _content(message: Json) -> str:
    if isinstance(message.get("content"), list):
        return joined_text(children(message, "content"))
    return string(message, "content")


def _body(entry: Json) -> tuple[str, str]:
    """The keys under which an entry of `tool_calls` has its call, and the call its arguments."""
    return ("custom", "input") if entry.get("custom") else ("function", "arguments")


def _arguments(call: Json, key: str = "arguments") -> Any:
    return "" if call.get(key) is None else call[key]


def _call_id(entry: Json, position: int) -> str:
    return string(entry, "id") or f"call_{position}"


class ChatAccumulator(Accumulator):
    """Pass `cumulative=True` for a server that repeats all the arguments so far in each chunk.

    That is never inferred: a fragment may rightly begin with the text before it.
    """

    def __init__(self, *, max_tokens: int | None = None, cumulative: bool = False) -> None:
        super().__init__(max_tokens=max_tokens)
        self._cumulative = cumulative
        self._message = Block({"role": "assistant"})
        self._head: Json = {}
        self._finish_reason: str | None = None
        self._latest: dict[int | None, Block] = {}
        self._by_id: dict[tuple[int | None, str], Block] = {}
        self._possible_repeats: set[int | None] = set()
        self._legacy = False

    def _take(self, event: Json) -> None:
        if event.get("type") == "chunk":  # The SDK's `stream` helper wraps each chunk.
            event = child(event, "chunk")
        self._head |= {key: event[key] for key in ("id", "model", "usage") if event.get(key)}
        choice = first_choice(children(event, "choices"))
        delta = child(choice, "delta")
        calls = children(delta, "tool_calls")
        if delta.get("function_call") and not calls:
            self._legacy, calls = True, [{"function": delta["function_call"]}]
        known_calls = self._calls
        for entry in calls:
            self._take_call(entry)
        self._take_message(delta)
        if self._fragments or self._calls > known_calls:
            self._ended = False  # An earlier finish_reason did not cover this.
        if reason := string(choice, "finish_reason"):
            self._ended = True
            if not self._finish_reason or self._adapter._stop(self._finish_reason) == "complete":
                self._finish_reason = reason

    def _take_message(self, delta: Json) -> None:
        message = self._message
        for key, value in delta.items():
            if key in ("tool_calls", "function_call") or not value:
                continue
            if key in _STREAMED_TEXT:
                text = _content(delta) if key == "content" else string(delta, key)
                self._extend(message, key, text, show=key == "content")
            elif isinstance(value, list) and isinstance(message.start.get(key), list):
                message.start[key] += value
            else:
                message.start[key] = value

    def _take_call(self, entry: Json) -> None:
        body, key = _body(entry)
        call = child(entry, body)
        index, call_id, name = (
            optional(entry, "index", int),
            string(entry, "id"),
            string(call, "name"),
        )
        text = as_text(_arguments(call, key))
        block = self._by_id.get((index, call_id)) or self._latest.get(index)
        if block is None and index is None and not name and self._blocks:
            block = self._blocks[self._calls - 1]
        if block is None or self._begins_another(block, index, call_id, name, text):
            if block is not None and name == block.start["name"]:
                self._possible_repeats.add(self._calls)
            block = self._begin(self._calls, {"name": name, "entry": {}}, is_call=True)
        elif name != block.start["name"]:
            block.start["name"] += name
        self._latest[index] = block
        if call_id:
            self._by_id[index, call_id] = block
        # Unknown fields go back in the history: one may be a signature. The first id stands.
        fields = {k: v for k, v in entry.items() if v and k != "index"}
        block.start["entry"] = fields | block.start["entry"]
        if self._cumulative and text:
            so_far = block.text("arguments")
            if not text.startswith(so_far):
                self._fail("cumulative arguments did not repeat what came before")
            text = text.removeprefix(so_far)
        if text:
            self._extend(block, "arguments", text, show=True)

    def _begins_another(
        self, block: Block, index: int | None, call_id: str, name: str, text: str
    ) -> bool:
        """Whether a fragment in the place of `block` is a new call.

        Some servers give every call the same index and others change the id within a call, so
        neither decides alone. In doubt the fragments are joined, which no guard approves.
        """
        if not name or not block.start["name"]:
            return False
        is_new_id = bool(call_id) and (index, call_id) not in self._by_id
        pieces = block.pieces.get("arguments", [])
        if name != block.start["name"]:
            return is_new_id or bool(pieces)
        if not is_new_id and (call_id or not text.strip()):
            return False
        may_be_whole = bool(pieces) and pieces[-1].rstrip()[-1:] in "}"
        return may_be_whole and whole_object(block.text("arguments")) is not None

    def _has_open_call(self) -> bool:
        return False  # This API has no event that ends one call.

    def _response(self) -> Json:
        message = self._message.start | {
            key: self._message.text(key) for key in self._message.pieces
        }
        entries = []
        for block in self._blocks.values():
            if block.call in self._possible_repeats and not block.pieces:
                continue  # Only the name again, under a changed id.
            body, key = _body(block.start["entry"])
            call = {"name": block.start["name"], key: block.text("arguments")}
            entries.append({"type": body} | block.start["entry"] | {body: call})
        if self._legacy and len(entries) == 1 and "function" in entries[0]:
            message["function_call"] = entries[0]["function"]
        elif entries:
            message["tool_calls"] = entries
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason}
        return self._head | {"object": "chat.completion", "choices": [choice]}


class OpenAIChat(Adapter):
    Accumulator = ChatAccumulator
    _name = "openai_chat"
    _title = "OpenAI Chat Completions"
    _stops = stop_table(
        complete="stop tool_calls function_call", truncated="length", refused="content_filter"
    )
    _tool_names = "[A-Za-z0-9_-]{1,64}"
    _output_tokens = ("usage", "completion_tokens")
    _serves_engines = True

    def _is_response(self, data: Json) -> bool:
        return "choices" in data and not self._is_event(data)

    def _is_event(self, data: Json) -> bool:
        if data.get("object") == "chat.completion.chunk":
            return True
        choices = data.get("choices")
        if not isinstance(choices, list) or (
            data.get("object") == "chat.completion" and not choices
        ):
            return False
        return not any(isinstance(c, dict) and "message" in c and "delta" not in c for c in choices)

    def _read(self, response: Json) -> Reply:
        choice = first_choice(children(response, "choices"))
        if not choice:
            return Reply(stop="failed", reason="the response has no choices")
        message = child(choice, "message")
        calls = []
        for position, entry in enumerate(children(message, "tool_calls")):
            body, key = _body(entry)
            if not entry.get(body):
                raise ResponseError(f"tool call {position} has no {body!r}")
            call = child(entry, body)
            calls.append(
                ToolCall(
                    _call_id(entry, position),
                    string(call, "name"),
                    _arguments(call, key),
                    kind="custom" if body == "custom" else "function",
                )
            )
        if not calls and (call := child(message, "function_call")):
            calls = [ToolCall(None, string(call, "name"), _arguments(call), kind="legacy")]
        reason, refusal = optional(choice, "finish_reason", str), string(message, "refusal")
        stop = "refused" if refusal else self._stop(reason)
        return Reply(_content(message), stop=stop, tool_calls=calls, reason=refusal or reason)

    def _turn(self, response: Json) -> list[Message]:
        message = sendable(child(first_choice(children(response, "choices")), "message"))
        message = {key: value for key, value in message.items() if value != []}
        entries = children(message, "tool_calls")
        for position, entry in enumerate(entries):
            entries[position] = sendable(entry) | {"id": _call_id(entry, position)}
            entries[position].pop("index", None)
            if entry.get("function"):
                entries[position] |= {"type": "function", "function": _echoed(entry["function"])}
        if message.get("function_call"):
            message["function_call"] = _echoed(message["function_call"])
        return [{"role": "assistant", "content": None if entries else ""} | message]

    def _output_format(self, lowered: Json) -> Json:
        settings = {"name": "answer", "schema": lowered, "strict": True}
        return {"type": "json_schema", "json_schema": settings}

    def _tool(self, heading: Json, lowered: Json, strict: bool) -> Json:
        return {"type": "function", "function": heading | {"parameters": lowered, "strict": strict}}

    def _tool_result(self, call: ToolCall, output: Any, *, is_error: bool) -> Json:
        if call.kind == "legacy":
            return {"role": "function", "name": call.name, "content": as_text(output)}
        return {"role": "tool", "tool_call_id": call.id, "content": as_text(output)}

    def _with_format(self, request: Json, output_format: Json) -> Json:
        return request | {"response_format": output_format}

    def _with_forced_tool(self, request: Json, tool: Json, name: str) -> Json:
        choice = {"type": "function", "function": {"name": name}}
        return {"tool_choice": choice} | request | {"tools": [*request.get("tools", ()), tool]}

    def _send(self, client: Any, name: str, messages: list[Message], request: Json) -> Any:
        return client.chat.completions.create(model=name, messages=messages, **request)


def _echoed(call: Json) -> Json:
    return sendable(call) | {"arguments": echoed_text(call.get("arguments"))}

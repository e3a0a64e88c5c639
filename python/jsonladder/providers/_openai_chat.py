"""OpenAI Chat Completions, and the many servers that imitate it, not all of them closely."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from jsonladder._agents.ask import awaited
from jsonladder._agents.reply import Message, Reply, ToolCall
from jsonladder._lowering.dialects import DIALECTS, ENGINES
from jsonladder.providers._accumulator import Accumulator, Block
from jsonladder.providers._adapter import KnownAdapter
from jsonladder.providers._claude import is_claude
from jsonladder.providers._content import ToolContent
from jsonladder.providers._deltas import StreamedMessage
from jsonladder.providers._tools import Tool
from jsonladder.providers._wire import (
    Json,
    as_text,
    child,
    children,
    echoed_text,
    error_text,
    first_choice,
    is_blank,
    joined_text,
    optional,
    sendable,
    string,
    whole_object,
)

# Fields of a reply that servers reject in a request.
_NOT_SENT_BACK = ("channel", "executed_tools", "index", "logprobs", "metadata", "token_ids")
# For a turn that is wholly empty: some servers reject one, and others the lack of a turn.
_EMPTY_TURN = "(no reply)"
_REASONING_FIELDS: dict[str, type[str | list[Any]]] = {
    **dict.fromkeys(("reasoning", "reasoning_content", "reasoning_text"), str),
    **dict.fromkeys(("reasoning_details", "thinking_blocks", "content"), list),
}


def _content(message: Json) -> str:
    if isinstance(message.get("content"), list):
        return joined_text(children(message, "content"))
    return string(message, "content")


def _reasoning_in(message: Json, key: str) -> str:
    value = message.get(key)
    if isinstance(value, _REASONING_FIELDS[key]):
        return value if isinstance(value, str) else "".join(map(_thought, value))
    return ""


def _thought(item: Any) -> str:
    if not isinstance(item, dict) or item.get("type") == "text":
        return ""
    thought = item.get("thinking") or item.get("text") or item.get("summary")
    if isinstance(thought, list):
        return joined_text(children({"thinking": thought}, "thinking"))
    return thought if isinstance(thought, str) else ""


def _is_unfilled(call: Any) -> bool:
    """Not `is_blank`, since arguments that come as an object may hold nothing but zeros."""
    return not any(call.values()) if isinstance(call, dict) else not call


def _entries(message: Json) -> list[Json]:
    """The tool calls of a message or delta, less the blank objects that stand in unused fields."""
    entries = []
    for entry in children(message, "tool_calls"):
        is_custom = not _is_unfilled(entry.get("custom"))
        if is_custom or not _is_unfilled(entry.get("function")) or not _is_stand_in(entry):
            unused = "function" if is_custom else "custom"
            entries.append({key: value for key, value in entry.items() if key != unused})
    return entries


def _is_stand_in(entry: Json) -> bool:
    return is_blank({key: value for key, value in entry.items() if key not in ("index", "type")})


def _legacy_call(message: Json) -> Json:
    return {} if _is_unfilled(message.get("function_call")) else child(message, "function_call")


def _body(entry: Json) -> tuple[str, str]:
    """The keys under which an entry of `tool_calls` has its call, and the call its arguments."""
    return ("custom", "input") if entry.get("custom") else ("function", "arguments")


def _chunk(event: Json) -> Json:
    """The chunk itself, which OpenAI's `stream` helper and Mistral's SDK each wrap."""
    inner = event.get("chunk") if event.get("type") == "chunk" else event.get("data")
    return inner if isinstance(inner, dict) and "choices" not in event else event


def _arguments(call: Json, key: str = "arguments") -> Any:
    return "" if call.get(key) is None else call[key]


def _call_id(entry: Json, position: int) -> str:
    return string(entry, "id") or f"call_{position}"


class ChatAccumulator(Accumulator):
    """Pass `cumulative=True` for a server that repeats all the arguments so far in each chunk.

    That is never inferred: a fragment may rightly begin with the text before it.
    """

    def __init__(self, *, cumulative: bool = False, **settings: Any) -> None:
        super().__init__(**settings)
        self._cumulative = cumulative
        self._message = StreamedMessage()
        self._head: Json = {}
        self._finish_reason: str | None = None
        self._latest: dict[int | None, Block] = {}
        self._by_id: dict[tuple[int | None, str], Block] = {}
        self._possible_repeats: set[int | None] = set()
        self._legacy = False
        self._reasoning_field: str | None = None
        self._unsigned: list[str] = []

    def take(self, event: Json) -> None:
        event = _chunk(event)
        groq = child(event, "x_groq")
        for key in ("id", "model", "usage"):
            if not is_blank(value := event.get(key)) or not is_blank(value := groq.get(key)):
                self._head[key] = value
        choice = first_choice(children(event, "choices"))
        for error in (choice.get("error"), groq.get("error")):
            if not is_blank(error):
                self.fail(error_text(error))
        delta = child(choice, "delta")
        calls = _entries(delta)
        if not calls and (call := _legacy_call(delta)):
            self._legacy, calls = True, [{"function": call}]
        known_calls = self._calls
        self._take_reasoning(delta)
        for entry in calls:
            self._take_call(entry)
        self.show(_content(delta))
        self._message.add(delta)
        if self._has_added() or self._calls > known_calls:
            self.ended = False  # An earlier finish_reason did not cover this.
        if reason := string(choice, "finish_reason"):
            self.ended = True
            if not self._finish_reason or self.adapter.stop_of(self._finish_reason) == "complete":
                self._finish_reason = reason

    def _take_reasoning(self, delta: Json) -> None:
        """Only the first field that had any is shown, since the others repeat it."""
        for field in () if self._reasoning_field else _REASONING_FIELDS:
            if field in delta and _reasoning_in(delta, field):
                self._reasoning_field = field
                break
        key = self._reasoning_field
        if key is None or not delta.get(key):
            return
        text = _reasoning_in(delta, key)
        if isinstance(delta[key], list) and any(x.get("signature") for x in children(delta, key)):
            # Some versions of LiteLLM send the whole text again with the signature.
            text = "" if text == "".join(self._unsigned) else text
            self._unsigned.clear()
        else:
            self._unsigned.append(text)
        self.show_reasoning(text)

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
        if block is None and index is None and not name and self.blocks:
            block = next(reversed(self.blocks.values()))
        if block is None or self._begins_another(block, index, call_id, name, text):
            if block is not None and name == block.start["name"]:
                self._possible_repeats.add(self._calls)
            block = self.begin(self._calls, {"name": name, "entry": {}}, is_call=True)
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
                self.fail("cumulative arguments did not repeat what came before")
            text = text.removeprefix(so_far)
        if text:
            self.extend(block, "arguments", text, show=True)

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

    def has_open_call(self) -> bool:
        return False  # This API has no event that ends one call.

    def response(self) -> Json:
        message = self._message.whole()
        entries = []
        for block in self.blocks.values():
            if block.call in self._possible_repeats and not block.pieces:
                continue  # Only the name again, under a changed id.
            body, key = _body(block.start["entry"])
            call = {"name": block.start["name"], key: block.text("arguments")}
            entry = block.start["entry"]
            entries.append({"type": body} | entry | {body: child(entry, body) | call})
        if self._legacy and len(entries) == 1 and "function" in entries[0]:
            message["function_call"] = entries[0]["function"]
        elif entries:
            message["tool_calls"] = entries
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason}
        return self._head | {"object": "chat.completion", "choices": [choice]}


class OpenAIChat(KnownAdapter):
    Accumulator: type[ChatAccumulator] = ChatAccumulator
    name = api = "openai_chat"
    title = "OpenAI Chat Completions"
    dialect = DIALECTS["openai_chat"]
    engines = ENGINES
    token_settings = ("max_tokens", "max_completion_tokens")

    def is_event(self, data: Json) -> bool:
        data = _chunk(data)
        if data.get("object") == "chat.completion.chunk":
            return True
        choices = data.get("choices")
        if not isinstance(choices, list) or (
            data.get("object") == "chat.completion" and not choices
        ):
            return False
        parts = [choice.keys() for choice in choices if isinstance(choice, dict)]
        return all("delta" in keys or keys.isdisjoint(("message", "text")) for keys in parts)

    def read_error(self, error: Any) -> Reply:
        """Groq answers a bad tool call, or bad JSON, with an error that quotes it."""
        body = _error_body(error)
        failure = super().read_error(body or error)
        if not isinstance(text := body.get("failed_generation"), str):
            return failure
        return replace(failure, text=text, objection=failure.reason)

    def write_turn(self, response: Json) -> list[Message]:
        received = child(first_choice(children(response, "choices")), "message")
        message = {
            key: value
            for key, value in sendable(received).items()
            # DeepSeek wants its reasoning back even when that is empty.
            if key not in _NOT_SENT_BACK and (key == "reasoning_content" or not is_blank(value))
        }
        message.pop("tool_calls", None)
        if entries := _entries(received):
            message["tool_calls"] = [_echoed_entry(entry, n) for n, entry in enumerate(entries)]
        if call := _legacy_call(received):
            message["function_call"] = _echoed(call)
        if blocks := message.pop("thinking_blocks", None):
            message |= _signed_thinking(children({"thinking_blocks": blocks}, "thinking_blocks"))
        is_empty = not any(value for key, value in message.items() if key != "role")
        content = None if entries else _EMPTY_TURN if is_empty else ""
        return [{"role": "assistant", "content": content} | message]

    def write_recovered(self, turn: list[Json], text: str, calls: list[ToolCall]) -> list[Json]:
        functions = ({"name": c.name, "arguments": echoed_text(c.arguments)} for c in calls)
        entries = [
            {"id": call.id, "type": "function", "function": function}
            for call, function in zip(calls, functions, strict=True)
        ]
        entries += turn[0].get("tool_calls", ())
        return [turn[0] | {"content": text or None, "tool_calls": entries}]

    def write_format(self, schema: Json) -> Json:
        settings = {"name": "answer", "schema": schema, "strict": True}
        return {"type": "json_schema", "json_schema": settings}

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        functions = (t.heading | {"parameters": t.schema, "strict": t.strict} for t in tools)
        return [{"type": "function", "function": function} for function in functions]

    def write_result(self, call: ToolCall, content: ToolContent) -> Json:
        if call.kind == "legacy":
            return {"role": "function", "name": call.name, "content": content.text}
        return {"role": "tool", "tool_call_id": call.id, "content": content.text}

    def with_format(self, request: Json, output_format: Json) -> Json:
        return request | {"response_format": output_format}

    def with_json_mode(self, request: Json) -> Json:
        return self.with_format(request, {"type": "json_object"})

    def with_forced_tool(self, request: Json, name: str, engine: str | None) -> Json:
        if engine == "ollama":  # It has no such setting.
            return request
        if engine == "llama.cpp":  # It reads only a string here, and takes an object for "auto".
            return {"tool_choice": "required"} | request
        return {"tool_choice": {"type": "function", "function": {"name": name}}} | request

    def can_force_tool(self, model: str, request: Json) -> bool:
        # LiteLLM and OpenRouter turn these settings into Claude's extended thinking.
        settings = request | (request.get("extra_body") or {})
        effort = settings.get("reasoning_effort") or settings.get("reasoning")
        thinks = is_claude(model) and effort not in (None, "none")
        return not thinks and super().can_force_tool(model, request)

    def send(self, client: Any, model: str, messages: list[Message], request: Json) -> Any:
        return _create(client, request, is_async=False)(model=model, messages=messages, **request)

    async def asend(self, client: Any, model: str, messages: list[Message], request: Json) -> Any:
        create = _create(client, request, is_async=True)
        return await awaited(create(model=model, messages=messages, **request))


def _create(client: Any, request: Json, *, is_async: bool) -> Any:
    """The function that makes a request, in OpenAI's SDK and its copies, LiteLLM or Mistral's."""
    if hasattr(client, "acompletion"):  # The module, or a Router.
        return client.acompletion if is_async else client.completion
    if not hasattr(client, "chat") and callable(client):
        return client
    if hasattr(client.chat, "completions"):
        return client.chat.completions.create
    method = "stream" if request.get("stream") else "complete"
    return getattr(client.chat, f"{method}_async" if is_async else method)


def _error_body(error: Any) -> Json:
    """The innermost error object of a body or an exception. LiteLLM has it only in its message."""
    body = getattr(error, "body", error)
    if isinstance(error, Exception) and "failed_generation" not in str(body or ""):
        body = str(error)
    if isinstance(body, Exception | str):
        text = str(body)
        try:
            body = json.JSONDecoder().raw_decode(text, max(text.find("{"), 0))[0]
        except (ValueError, RecursionError):
            return {}
    while isinstance(body, dict) and isinstance(body.get("error"), dict):
        body = body["error"]
    return body if isinstance(body, dict) else {}


def _signed_thinking(blocks: list[Json]) -> Json:
    """Anthropic, to which LiteLLM passes these on, rejects a block that lacks its signature."""
    signed = [b for b in blocks if b.get("signature") or b.get("type") != "thinking"]
    whole = [{key: value for key, value in b.items() if key != "index"} for b in signed]
    return {"thinking_blocks": whole} if whole else {}


def _echoed_entry(entry: Json, position: int) -> Json:
    fields = {k: v for k, v in sendable(entry).items() if k != "index"}
    body, _ = _body(entry)
    call = _echoed(child(entry, body)) if body == "function" else entry[body]
    return fields | {"id": _call_id(entry, position), "type": body, body: call}


def _echoed(call: Json) -> Json:
    return sendable(call) | {"arguments": echoed_text(call.get("arguments"))}

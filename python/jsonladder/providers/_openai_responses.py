"""The OpenAI Responses API."""

from __future__ import annotations

from typing import Any

from jsonladder._agents.reply import Message, Reply, ToolCall
from jsonladder.providers._accumulator import Accumulator, Block
from jsonladder.providers._adapter import Adapter, stop_table
from jsonladder.providers._wire import (
    Json,
    as_text,
    child,
    children,
    echoed_text,
    joined_text,
    optional,
    sendable,
    string,
    whole_object,
)

# The types of item that are calls, each with the key of its arguments.
_CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
# The events that stream a string, less ".delta" or ".done", each with the key of that string.
_STREAMED = {
    "response.output_text": "text",
    "response.refusal": "refusal",
    "response.function_call_arguments": "arguments",
    "response.custom_tool_call_input": "input",
}
_PART_TYPES = {"text": "output_text", "refusal": "refusal"}
_ENDS = ("response.completed", "response.incomplete", "response.failed", "response.cancelled")


def _arguments_key(item: Json) -> str | None:
    return _CALLS.get(string(item, "type"))


class ResponsesAccumulator(Accumulator):
    def __init__(self, *, max_tokens: int | None = None) -> None:
        super().__init__(max_tokens=max_tokens)
        self._last: Json = {}
        self._keys: dict[str, Any] = {}

    def _take(self, event: Json) -> None:
        kind = string(event, "type")
        stream, _, phase = kind.rpartition(".")
        if stream == "response" and event.get("response"):
            self._last = child(event, "response")
            self._ended = kind in _ENDS
            if kind != "response.completed" and self._last.get("status") in (None, "completed"):
                self._last["status"] = phase
            for index, item in enumerate(children(self._last, "output")):
                self._check_repeated({"output_index": index}, item)
        elif stream == "response.output_item":
            item = child(event, "item")
            block = self._block(event, item)
            self._check_repeated(event, item)
            block.start, block.is_open = item, phase != "done"
            if phase == "done" and (key := _arguments_key(item)):
                self._complete(block, key, as_text(item.get(key) or ""))
        elif key := _STREAMED.get(stream):
            block = self._block(event, {"type": "message", "role": "assistant"})
            if key in _CALLS.values() and block.call is None:
                block.call = -1  # Its name never came, so only a whole item can stand for it.
            elif phase == "delta":
                self._extend(block, key, string(event, "delta"), show=self._is_shown(block, key))
            elif phase == "done" and (block.call is not None or not block.text(key)):
                self._complete(block, key, string(event, key))

    def _is_shown(self, block: Block, key: str) -> bool:
        return key != "refusal" and block.start.get("phase") != "commentary"

    def _key(self, event: Json, item: Json) -> Any:
        item_id = string(event, "item_id") or string(item, "id")
        index = optional(event, "output_index", int)
        key = self._keys.get(item_id, item_id if index is None else index)
        if item_id:
            self._keys[item_id] = key
        return key

    def _block(self, event: Json, item: Json) -> Block:
        key = self._key(event, item)
        return self._blocks.get(key) or self._begin(key, item, is_call=bool(_arguments_key(item)))

    def _complete(self, block: Block, key: str, whole: str) -> None:
        """Take a `.done` event, which repeats the whole string."""
        streamed = block.text(key)
        self._check_same(streamed, whole)
        if whole.startswith(streamed) and self._is_shown(block, key):
            self._show(whole[len(streamed) :], block)
        block.pieces[key] = [whole]

    def _check_repeated(self, event: Json, item: Json) -> None:
        block, key = self._blocks.get(self._key(event, item)), _arguments_key(item)
        if block and key:
            self._check_same(block.text(key), as_text(item.get(key) or ""))

    def _check_same(self, streamed: str, whole: str) -> None:
        # A server that parses a cut call may repeat it as `{}`, or with a value closed early.
        same_value = whole_object(whole) is not None and whole_object(whole) == whole_object(
            streamed
        )
        if streamed.strip() and streamed != whole and not same_value:
            self._fail("the arguments that were streamed differ from those that were repeated")

    def _has_open_call(self) -> bool:
        return not self._last.get("output") and super()._has_open_call()

    def _response(self) -> Json:
        if self._ended and self._last.get("output"):
            return self._last
        output = [_item(block) for block in self._blocks.values()]
        return self._last | {"object": "response", "output": output}


def _item(block: Block) -> Json:
    if not block.is_open:
        return block.start
    if key := _arguments_key(block.start):
        return block.start | {key: block.text(key) or block.start.get(key), "status": "incomplete"}
    if block.start.get("type") != "message":
        return block.start
    parts = [
        {"type": kind, key: block.text(key)} for key, kind in _PART_TYPES.items() if block.text(key)
    ]
    return block.start | {"content": parts, "status": "incomplete"}


class OpenAIResponses(Adapter):
    Accumulator = ResponsesAccumulator
    _name = "openai_responses"
    _title = "OpenAI Responses"
    _stops = stop_table(
        complete="completed",
        truncated="incomplete incomplete:max_output_tokens incomplete:max_messages "
        "incomplete:reasoning_deadline_exceeded",
        refused="incomplete:content_filter",
        paused="queued in_progress incomplete:steered",
    )
    _tool_names = "[A-Za-z0-9_-]{1,64}"
    _output_tokens = ("usage", "output_tokens")

    def _is_response(self, data: Json) -> bool:
        return data.get("object") == "response" or isinstance(data.get("output"), list)

    def _is_event(self, data: Json) -> bool:
        return str(data.get("type")).startswith("response.")

    def _read(self, response: Json) -> Reply:
        items = children(response, "output")
        messages = [item for item in items if item.get("type") == "message"]
        answers = [item for item in messages if item.get("phase") != "commentary"]
        text = "".join(joined_text(children(item, "content"), "output_text") for item in answers)
        parts = [part for item in messages for part in children(item, "content")]
        calls = [
            ToolCall(
                optional(item, "call_id", str),
                string(item, "name"),
                "" if item.get(key) is None else item[key],
                namespace=optional(item, "namespace", str),
                kind="custom" if key == "input" else "function",
            )
            for item in items
            if (key := _arguments_key(item))
        ]
        reason = optional(response, "status", str)
        if detail := string(child(response, "incomplete_details"), "reason"):
            reason = f"{reason}:{detail}"
        stop = self._stop(reason)
        if any(part.get("type") == "refusal" for part in parts):
            stop, reason = "refused", joined_text(parts, "refusal", "refusal")
        elif stop == "complete" and any(
            item.get("status") not in (None, "completed")
            for item in (*answers, *filter(_arguments_key, items))
        ):
            stop, reason = "truncated", "an output item was left unfinished"
        return Reply(text, stop=stop, tool_calls=calls, reason=reason)

    def _turn(self, response: Json) -> list[Message]:
        items = [sendable(item) for item in children(response, "output")]
        for item in items:
            if item.get("type") == "function_call":
                item["arguments"] = echoed_text(item.get("arguments"))
            elif item.get("type") == "message":
                item["content"] = [sendable(part) for part in children(item, "content")]
        # The API rejects reasoning without the item that it led to, which a cut reply may lack.
        while items and items[-1].get("type") == "reasoning":
            items.pop()
        return items

    def _output_format(self, lowered: Json) -> Json:
        return {"type": "json_schema", "name": "answer", "schema": lowered, "strict": True}

    def _tool(self, heading: Json, lowered: Json, strict: bool) -> Json:
        return {"type": "function", **heading, "parameters": lowered, "strict": strict}

    def _tool_result(self, call: ToolCall, output: Any, *, is_error: bool) -> Json:
        kind = "custom_tool_call_output" if call.kind == "custom" else "function_call_output"
        return {"type": kind, "call_id": call.id, "output": as_text(output)}

    def _with_format(self, request: Json, output_format: Json) -> Json:
        return request | {"text": {**request.get("text", {}), "format": output_format}}

    def _with_forced_tool(self, request: Json, tool: Json, name: str) -> Json:
        choice = {"type": "function", "name": name}
        return {"tool_choice": choice} | request | {"tools": [*request.get("tools", ()), tool]}

    def _send(self, client: Any, name: str, messages: list[Message], request: Json) -> Any:
        return client.responses.create(model=name, input=messages, **request)

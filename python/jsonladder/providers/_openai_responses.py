"""The OpenAI Responses API."""

from __future__ import annotations

from typing import Any

from jsonladder._agents.reply import Message, ToolCall
from jsonladder._lowering.dialects import DIALECTS
from jsonladder.providers._accumulator import Accumulator, Block
from jsonladder.providers._adapter import KnownAdapter
from jsonladder.providers._builtin_calls import builtin_output
from jsonladder.providers._content import IMAGE_TYPES, Shape, ToolContent, are_blocks
from jsonladder.providers._messages import in_place_of_text
from jsonladder.providers._tools import Tool
from jsonladder.providers._wire import (
    Json,
    as_text,
    child,
    children,
    echoed_text,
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
_STREAMED_REASONING = ("response.reasoning_text", "response.reasoning_summary_text")
_RESULT_BLOCKS = (Shape("input_text", text=str), Shape("input_image"), Shape("input_file"))
_PART_TYPES = {"text": "output_text", "refusal": "refusal"}
_ENDS = ("response.completed", "response.incomplete", "response.failed", "response.cancelled")


def _arguments_key(item: Json) -> str | None:
    return _CALLS.get(string(item, "type"))


class ResponsesAccumulator(Accumulator):
    def prepare(self) -> None:
        self._last: Json = {}
        self._keys: dict[str, Any] = {}
        self._reasoned: dict[Any, str] = {}
        self._reasoning_part: object = None

    def take(self, event: Json) -> None:
        kind = string(event, "type")
        stream, _, phase = kind.rpartition(".")
        if stream == "response" and event.get("response"):
            self._last = child(event, "response")
            self.ended = kind in _ENDS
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
            elif phase == "done" and self._key(event, item) not in self._reasoned:
                self._take_reasoning(event, kind, "\n\n".join(_thoughts([item])))
        elif stream in _STREAMED_REASONING and phase == "delta":
            self._take_reasoning(event, stream, string(event, "delta"))
        elif key := _STREAMED.get(stream):
            block = self._block(event, {"type": "message", "role": "assistant"})
            if key in _CALLS.values() and block.call is None:
                block.call = -1  # Its name never came, so only a whole item can stand for it.
            elif phase == "delta":
                self.extend(block, key, string(event, "delta"), show=self._is_shown(block, key))
            elif phase == "done" and (block.call is not None or not block.text(key)):
                self._complete(block, key, string(event, key))

    def _take_reasoning(self, event: Json, source: str, text: str) -> None:
        """An item may have both its text and a summary. The one that comes first is shown."""
        key = self._key(event, child(event, "item"))
        if text and self._reasoned.setdefault(key, source) == source:
            part = key, event.get("summary_index"), event.get("content_index")
            self.show_reasoning(text if self._reasoning_part in (None, part) else f"\n\n{text}")
            self._reasoning_part = part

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
        return self.blocks.get(key) or self.begin(key, item, is_call=bool(_arguments_key(item)))

    def _complete(self, block: Block, key: str, whole: str) -> None:
        """Take a `.done` event, which repeats the whole string."""
        streamed = block.text(key)
        self._check_same(streamed, whole)
        if whole.startswith(streamed) and self._is_shown(block, key):
            self.show(whole[len(streamed) :], block)
        block.pieces[key] = [whole]

    def _check_repeated(self, event: Json, item: Json) -> None:
        block, key = self.blocks.get(self._key(event, item)), _arguments_key(item)
        if block and key:
            self._check_same(block.text(key), as_text(item.get(key) or ""))

    def _check_same(self, streamed: str, whole: str) -> None:
        # A server that parses a cut call may repeat it as `{}`, or with a value closed early.
        same_value = whole_object(whole) is not None and whole_object(whole) == whole_object(
            streamed
        )
        if streamed.strip() and streamed != whole and not same_value:
            self.fail("the arguments that were streamed differ from those that were repeated")

    def has_open_call(self) -> bool:
        return not self._last.get("output") and super().has_open_call()

    def response(self) -> Json:
        if self.ended and self._last.get("output"):
            return self._last
        output = [_item(block) for block in self.blocks.values()]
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


def _thoughts(items: list[Json]) -> list[str]:
    thoughts = [item for item in items if item.get("type") == "reasoning"]
    parts = [p for item in thoughts for p in children(item, "content") or children(item, "summary")]
    return [string(part, "text") for part in parts]


def _output(content: ToolContent) -> Any:
    if are_blocks(content.data, _RESULT_BLOCKS):
        return content.data
    parts = content.parts_for(IMAGE_TYPES)
    if all(isinstance(part, str) for part in parts):
        return content.text
    return [
        {"type": "input_text", "text": part}
        if isinstance(part, str)
        else {"type": "input_image", "image_url": part.url}
        for part in parts
    ]


class OpenAIResponses(KnownAdapter):
    Accumulator = ResponsesAccumulator
    name = api = "openai_responses"
    title = "OpenAI Responses"
    dialect = DIALECTS["openai_responses"]
    has_namespaces = True
    token_settings = ("max_output_tokens",)

    def is_event(self, data: Json) -> bool:
        return str(data.get("type")).startswith("response.")

    def write_turn(self, response: Json) -> list[Message]:
        items = [sendable(item) for item in children(response, "output")]
        for item in items:
            item.pop("created_by", None)  # No item of a request has it.
            if item.get("type") == "function_call":
                item["arguments"] = echoed_text(item.get("arguments"))
            elif item.get("type") == "message":
                item["content"] = [sendable(part) for part in children(item, "content")]
        # The API rejects reasoning without the item that it led to, which a cut reply may lack.
        while items and items[-1].get("type") == "reasoning":
            items.pop()
        return items

    def write_recovered(self, turn: list[Json], text: str, calls: list[ToolCall]) -> list[Json]:
        new: list[Json] = [{"role": "assistant", "content": text}] if text else []
        for call in calls:
            heading = {"type": "function_call", "call_id": call.id, "name": call.name}
            new.append(heading | {"arguments": echoed_text(call.arguments)})
        return in_place_of_text(turn, lambda item: item.get("type") == "message", new)

    def write_format(self, schema: Json) -> Json:
        return {"type": "json_schema", "name": "answer", "schema": schema, "strict": True}

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        entries: list[Json] = []
        groups: dict[str | None, list[Json]] = {None: entries}
        for tool in tools:
            if tool.namespace not in groups:
                heading = {"name": tool.namespace, "description": tool.namespace_description}
                members = groups[tool.namespace] = []
                entries.append({"type": "namespace", **heading, "tools": members})
            settings = {"parameters": tool.schema, "strict": tool.strict}
            groups[tool.namespace].append({"type": "function", **tool.heading, **settings})
        return entries

    def write_result(self, call: ToolCall, content: ToolContent) -> Json:
        if call.kind == "builtin":
            return builtin_output(call, content)
        kind = "custom_tool_call_output" if call.kind == "custom" else "function_call_output"
        return {"type": kind, "call_id": call.id, "output": _output(content)}

    def with_format(self, request: Json, output_format: Json) -> Json:
        return request | {"text": {**request.get("text", {}), "format": output_format}}

    def with_json_mode(self, request: Json) -> Json:
        return self.with_format(request, {"type": "json_object"})

    def with_forced_tool(self, request: Json, name: str, engine: str | None) -> Json:
        return {"tool_choice": {"type": "function", "name": name}} | request

    def send(self, client: Any, model: str, messages: list[Message], request: Json) -> Any:
        return client.responses.create(model=model, input=messages, **request)

"""Gemini's Interactions API."""

from __future__ import annotations

from typing import Any

from jsonladder._agents.reply import Message, Reply, ToolCall
from jsonladder._lowering.dialects import DIALECTS
from jsonladder.providers._accumulator import Accumulator, Block
from jsonladder.providers._adapter import KnownAdapter
from jsonladder.providers._content import IMAGE_TYPES, Media, Shape, ToolContent, are_blocks
from jsonladder.providers._messages import SYSTEM_ROLES, in_place_of_text, parts_of, split_system
from jsonladder.providers._tools import Tool
from jsonladder.providers._wire import (
    Json,
    child,
    children,
    echoed_object,
    joined_text,
    optional,
    sendable,
    string,
    whole_object,
)

_INPUT_STEPS = ("user_input", "system_input", "function_result")
_MEDIA = ("image", "audio", "video", "document")
_RESULT_BLOCKS = (
    Shape("text", text=str),
    Shape("image", mime_type=str, data=str),
    Shape("image", mime_type=str, uri=str),
)


class InteractionAccumulator(Accumulator):
    def prepare(self) -> None:
        self._interaction: Json = {}

    def take(self, event: Json) -> None:
        match event.get("event_type"):
            case "interaction.created":
                self._interaction = child(event, "interaction")
            case "interaction.status_update":
                self._interaction["status"] = status = string(event, "status")
                # More steps may follow a good status, so only the last event can end well.
                self.ended = status != "in_progress" and self.adapter.stop_of(status) != "complete"
            case "interaction.completed":
                self._interaction |= {"status": None} | child(event, "interaction")
                self.ended = True
            case "step.start":
                start = child(event, "step")
                is_call = start.get("type") == "function_call"
                block = self.begin(optional(event, "index", int), start, is_call=is_call)
                self.ended = False
                if is_call or start.get("type") == "model_output":
                    self.show(
                        start.get("arguments") or joined_text(children(start, "content")), block
                    )
                elif start.get("type") == "thought":
                    self.show_reasoning(joined_text(children(start, "summary")))
            case "step.delta":
                self._take_delta(optional(event, "index", int), child(event, "delta"))
            case "step.stop":
                self.finish(optional(event, "index", int))

    def _take_delta(self, index: int | None, delta: Json) -> None:
        kind = string(delta, "type")
        if kind == "text":
            block = self.continued(index, needs_start=False)
            is_shown = block.start.get("type", "model_output") == "model_output"
            self.extend(block, "text", string(delta, "text"), show=is_shown)
        elif kind == "arguments_delta":
            block = self.continued(index)
            self.extend(block, "arguments", string(delta, "arguments"), show=block.call is not None)
        elif kind == "thought_signature":
            self.extend(self.continued(index), "signature", string(delta, "signature"))
        elif kind == "thought_summary":
            _append(self.continued(index).start, "summary", [child(delta, "content")])
            self.show_reasoning(joined_text([child(delta, "content")]))
        elif kind in _MEDIA:
            block = self.continued(index, needs_start=False)
            _append(block.start, "content", [*_streamed_text(block), delta])
            block.pieces.pop("text", None)
        elif kind.endswith(("_call", "_result")):
            self._take_tool_delta(self.continued(index), delta)

    def _take_tool_delta(self, block: Block, delta: Json) -> None:
        """The server's own tools send whole fields of their step, and not pieces of text."""
        for key, value in sendable(delta).items():
            known = block.start.get(key)
            if isinstance(known, list) and isinstance(value, list):
                known += value
            elif isinstance(known, dict) and isinstance(value, dict):
                known |= value
            elif value or key not in block.start:
                block.start[key] = value
        if block.call is not None:
            self.show(delta.get("arguments"), block)

    def response(self) -> Json:
        steps = [_step(block) for block in self.blocks.values()]
        return self._interaction | {"steps": steps or self._interaction.get("steps") or []}


def _append(step: Json, key: str, items: list[Json]) -> None:
    if not isinstance(step.get(key), list):
        step[key] = []
    step[key] += items


def _streamed_text(block: Block) -> list[Json]:
    return [{"type": "text", "text": block.text("text")}] if "text" in block.pieces else []


def _step(block: Block) -> Json:
    step = {"type": "model_output"} | block.start
    if text := _streamed_text(block):
        step["content"] = children(step, "content") + text
    if "signature" in block.pieces:
        step["signature"] = block.text("signature")
    if block.call is not None:
        unwritten = "" if block.is_open else {}
        step["arguments"] = block.text("arguments") or step.get("arguments") or unwritten
    elif arguments := whole_object(block.text("arguments")):
        step["arguments"] = arguments
    return step


def _latest_steps(interaction: Json) -> list[Json]:
    """The model's last turn. A stored interaction also has its input, with calls that have run."""
    steps = children(interaction, "steps")
    inputs = (i + 1 for i, step in enumerate(steps) if step.get("type") in _INPUT_STEPS)
    return steps[max(inputs, default=0) :]


class GeminiInteractions(KnownAdapter):
    Accumulator = InteractionAccumulator
    name = api = "gemini_interactions"
    title = "Gemini Interactions"
    dialect = DIALECTS["gemini_interactions"]
    tool_names = "[A-Za-z_][A-Za-z0-9_.:-]{0,127}"
    token_settings = ("generation_config.max_output_tokens",)

    def is_event(self, data: Json) -> bool:
        return "event_type" in data

    def write_turn(self, response: Json) -> list[Message]:
        steps = [sendable(step) for step in _latest_steps(response)]
        for step in steps:
            if step.get("type") == "function_call":
                step["arguments"] = echoed_object(step.get("arguments"))
        return steps

    def write_recovered(self, turn: list[Json], text: str, calls: list[ToolCall]) -> list[Json]:
        output = {"type": "model_output", "content": [{"type": "text", "text": text}]}
        new: list[Json] = [output] if text else []
        for call in calls:
            heading = {"type": "function_call", "id": call.id, "name": call.name}
            new.append(heading | {"arguments": call.arguments})
        return in_place_of_text(turn, lambda step: step.get("type") == "model_output", new)

    def write_messages(self, messages: list[Message]) -> list[Message]:
        return list(map(_input, messages))

    def write_format(self, schema: Json) -> Json:
        return {"type": "text", "mime_type": "application/json", "schema": schema}

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        return [{"type": "function", **tool.heading, "parameters": tool.schema} for tool in tools]

    def write_result(self, call: ToolCall, content: ToolContent) -> Json:
        parts = content.parts_for(IMAGE_TYPES)
        result: Any = content.text
        if are_blocks(content.data, _RESULT_BLOCKS):
            result = content.data
        elif not all(isinstance(part, str) for part in parts):
            result = list(map(_content_part, parts))
        step = {"type": "function_result", "call_id": call.id, "name": call.name, "result": result}
        return step | ({"is_error": True} if content.is_error else {})

    def with_format(self, request: Json, output_format: Json) -> Json:
        return request | {"response_format": output_format}

    def with_json_mode(self, request: Json) -> Json:
        return self.with_format(request, {"type": "text", "mime_type": "application/json"})

    def with_forced_tool(self, request: Json, name: str, engine: str | None) -> Json:
        choice = {"allowed_tools": {"mode": "any", "tools": [name]}}
        config = {"tool_choice": choice, **dict(request.get("generation_config", {}))}
        return request | {"generation_config": config}

    def stored_as(self, reply: Reply, request: Json) -> Json | None:
        stored = (
            reply.raw.get("id") if isinstance(reply.raw, dict) else getattr(reply.raw, "id", None)
        )
        if stored and request.get("store") is not False and reply.stop == "complete":
            return {"previous_interaction_id": stored}
        return None

    def send(self, client: Any, model: str, messages: list[Message], request: Json) -> Any:
        system, messages = split_system(messages)
        if system:
            instructions = filter(None, (request.get("system_instruction"), *system))
            request = request | {"system_instruction": "\n\n".join(instructions)}
        return client.interactions.create(model=model, input=messages, **request)

    async def asend(self, client: Any, model: str, messages: list[Message], request: Json) -> Any:
        return await super().asend(getattr(client, "aio", client), model, messages, request)


def _input(message: Message) -> Json:
    if "role" not in message or message["role"] in SYSTEM_ROLES:
        return message
    kind = "model_output" if message["role"] in ("assistant", "model") else "user_input"
    return {"type": kind, "content": list(map(_content_part, parts_of(message["content"])))}


def _content_part(part: Any) -> Any:
    if isinstance(part, Media):
        return {"type": "image", "mime_type": part.mime_type, "data": part.data}
    return {"type": "text", "text": part} if isinstance(part, str) else part

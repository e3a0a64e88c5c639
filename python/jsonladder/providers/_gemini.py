"""Gemini's generateContent API."""

from __future__ import annotations

import json
import re
from typing import Any

from jsonladder._agents.reply import Message, ToolCall
from jsonladder._lowering.dialects import DIALECTS
from jsonladder.providers._accumulator import Accumulator, Block
from jsonladder.providers._adapter import KnownAdapter
from jsonladder.providers._content import Media, ToolContent
from jsonladder.providers._messages import SYSTEM_ROLES, in_place_of_text, parts_of, split_system
from jsonladder.providers._partial_args import ArgumentWriter
from jsonladder.providers._tools import Tool
from jsonladder.providers._wire import (
    Json,
    child,
    children,
    echoed_object,
    first_choice,
    sendable,
    string,
)

_RESULT_MEDIA = ("image/png", "image/jpeg", "image/webp", "application/pdf")


def _camel(fields: Json) -> Json:
    """One level in the wire's spelling. The SDK dumps snake_case, and the API takes both."""
    return {re.sub("_(.)", lambda m: m[1].upper(), str(k)): v for k, v in sendable(fields).items()}


def _candidate(response: Json) -> Json:
    return _camel(first_choice(children(response, "candidates")))


def _parts(response: Json) -> list[Json]:
    return [_camel(part) for part in children(child(_candidate(response), "content"), "parts")]


class ContentAccumulator(Accumulator):
    def prepare(self) -> None:
        self._head: Json = {}
        self._ending: Json = {}
        self._writing: tuple[Block, ArgumentWriter] | None = None

    def take(self, event: Json) -> None:
        self._head |= {k: v for k, v in _camel(event).items() if k not in ("candidates", "parsed")}
        for part in _parts(event):
            if "functionCall" in part:
                self._take_call(part, _camel(child(part, "functionCall")))
            else:
                self._take_other(part)
        candidate = _candidate(event)
        if self._has_added():
            self.ended = False
        if reason := string(candidate, "finishReason"):
            earlier = self.adapter.stop_of(self._ending.get("finishReason", "STOP"))
            if earlier in ("complete", "paused"):  # The SDK carries on after CONTINUATION.
                self._ending = {
                    "finishReason": reason,
                    "finishMessage": candidate.get("finishMessage"),
                }
            self.ended = True

    def _take_other(self, part: Json) -> None:
        text, rest = string(part, "text"), {k: v for k, v in part.items() if k != "text"}
        block = self.blocks.get(len(self.blocks) - 1)
        # A signed part must go back as it came, so only plain text is joined.
        if not (
            block and "text" in block.pieces and block.start == rest and rest.keys() <= {"thought"}
        ):
            block = self.begin(len(self.blocks), rest)
        if "text" in part:
            self.extend(block, "text", text, show=not part.get("thought"))
        if part.get("thought"):
            self.show_reasoning(text)

    def _take_call(self, part: Json, call: Json) -> None:
        name = string(call, "name")
        if self._writing is None or name:
            start = {"name": name, "part": part, "call": call}
            self._writing = self.begin(len(self.blocks), start, is_call=True), ArgumentWriter()
            self.ended = False
        block, writer = self._writing
        block.start["part"] = part | block.start["part"]
        if call.get("args"):
            block.start["call"]["args"] = call["args"]
            self.show(call["args"], block)
        for entry in children(call, "partialArgs"):
            self.extend(block, "args", writer.write(_camel(entry)), show=True)
        if not call.get("willContinue"):
            self.extend(block, "args", writer.close(), show=True)
            block.is_open, self._writing = writer.in_string, None
        if block.start["call"].get("args") and block.text("args"):
            self.fail("a call had both whole and partial arguments")

    def response(self) -> Json:
        content = {"role": "model", "parts": [_part(block) for block in self.blocks.values()]}
        return self._head | {"candidates": [{"content": content} | self._ending]}


def _part(block: Block) -> Json:
    if block.call is None:
        return block.start | {key: block.text(key) for key in block.pieces}
    call = {
        k: v for k, v in block.start["call"].items() if k not in ("partialArgs", "willContinue")
    }
    part: Json = block.start["part"]
    return part | {
        "functionCall": call | ({"args": block.text("args")} if block.text("args") else {})
    }


class Gemini(KnownAdapter):
    Accumulator = ContentAccumulator
    name = api = "gemini"
    title = "Gemini generateContent"
    dialect = DIALECTS["gemini"]
    tool_names = "[A-Za-z_][A-Za-z0-9_.:-]{0,127}"
    token_settings = (
        "max_output_tokens",
        "maxOutputTokens",
        "config.max_output_tokens",
        "config.maxOutputTokens",
    )

    def is_event(self, data: Json) -> bool:
        return self.is_response(data)

    def write_turn(self, response: Json) -> list[Message]:
        parts = [part for part in _parts(response) if part not in ({}, {"text": ""})]
        for part in parts:
            if call := _camel(child(part, "functionCall")):
                echoed = {"args": echoed_object(call["args"])} if "args" in call else {}
                part["functionCall"] = call | echoed
        return [{"role": "model", "parts": parts}] if parts else []

    def write_recovered(self, turn: list[Json], text: str, calls: list[ToolCall]) -> list[Json]:
        new: list[Json] = [{"text": text}] if text else []
        new += [{"functionCall": {"id": c.id, "name": c.name, "args": c.arguments}} for c in calls]
        parts = turn[0]["parts"] if turn else []
        parts = in_place_of_text(
            parts, lambda part: "text" in part and not part.get("thought"), new
        )
        return [{"role": "model", "parts": parts}]

    def write_messages(self, messages: list[Message]) -> list[Message]:
        return list(map(_content, messages))

    def write_format(self, schema: Json) -> Json:
        return {"responseMimeType": "application/json", "responseJsonSchema": schema}

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        declarations = [tool.heading | {"parametersJsonSchema": tool.schema} for tool in tools]
        return [{"functionDeclarations": declarations}] if tools else []

    def write_result(self, call: ToolCall, content: ToolContent) -> Json:
        carried = content.parts_for(_RESULT_MEDIA)
        media = [part for part in carried if isinstance(part, Media)]
        data = json.loads(json.dumps(content.data), parse_constant=str)  # JSON has no NaN.
        if len(media) < sum(isinstance(part, Media) for part in content.parts):
            data = "\n".join(part for part in carried if isinstance(part, str))
        answer = {
            "id": call.id,
            "name": call.name,
            "response": {"error" if content.is_error else "output": data},
            "parts": [_inline(part.mime_type, part.data) for part in media] or None,
        }
        return {"functionResponse": sendable(answer)}

    def write_answers(self, answers: list[Json]) -> list[Message]:
        return [{"role": "user", "parts": answers}]

    def with_format(self, request: Json, output_format: Json) -> Json:
        return _settings(request) | output_format

    def with_json_mode(self, request: Json) -> Json:
        return self.with_format(request, {"responseMimeType": "application/json"})

    def with_tool(self, request: Json, tool: Json) -> Json:
        return super().with_tool(_settings(request), tool)

    def with_forced_tool(self, request: Json, name: str, engine: str | None) -> Json:
        choice = {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": [name]}}
        return {"toolConfig": choice} | request

    def send(self, client: Any, model: str, messages: list[Message], request: Json) -> Any:
        config = _settings(request)
        models = client.models
        send = (
            models.generate_content_stream
            if config.pop("stream", False)
            else models.generate_content
        )
        system, messages = split_system(messages)
        if system:
            given = config.get("systemInstruction") or []
            config["systemInstruction"] = [
                *(given if isinstance(given, list) else [given]),
                *system,
            ]
        return send(model=model, contents=messages, config=config)

    async def asend(self, client: Any, model: str, messages: list[Message], request: Json) -> Any:
        return await super().asend(getattr(client, "aio", client), model, messages, request)


def _settings(request: Json) -> Json:
    """The generation config, which may be given as `config=`, as keywords, or as both."""
    given = _camel(dict(request.get("config") or {}))
    return given | _camel({key: value for key, value in request.items() if key != "config"})


def _content(message: Message) -> Message:
    if "content" not in message or message.get("role") in SYSTEM_ROLES:
        return message
    role = "model" if message.get("role") in ("assistant", "model") else "user"
    return {"role": role, "parts": list(map(_input_part, parts_of(message["content"])))}


def _input_part(part: Any) -> Any:
    if isinstance(part, Media):
        return _inline(part.mime_type, part.data)
    return {"text": part} if isinstance(part, str) else part


def _inline(mime_type: str, data: str) -> Json:
    return {"inlineData": {"mimeType": mime_type, "data": data}}

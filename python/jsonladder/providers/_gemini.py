"""Gemini's generateContent API."""

from __future__ import annotations

import re
from typing import Any

from jsonladder._agents.reply import Message, Reply, ToolCall
from jsonladder.providers._accumulator import Accumulator, Block
from jsonladder.providers._adapter import Adapter, split_system, stop_table
from jsonladder.providers._partial_args import ArgumentWriter
from jsonladder.providers._wire import (
    Json,
    child,
    children,
    echoed_object,
    first_choice,
    optional,
    sendable,
    string,
)


def _camel(fields: Json) -> Json:
    """One level in the wire's spelling. The SDK dumps snake_case, and the API takes both."""
    return {re.sub("_(.)", lambda m: m[1].upper(), str(k)): v for k, v in sendable(fields).items()}


def _candidate(response: Json) -> Json:
    return _camel(first_choice(children(response, "candidates")))


def _parts(response: Json) -> list[Json]:
    return [_camel(part) for part in children(child(_candidate(response), "content"), "parts")]


def _block_reason(response: Json) -> str:
    return string(_camel(child(_camel(response), "promptFeedback")), "blockReason")


def _is_partial(call: Json) -> bool:
    return bool(call.get("willContinue") or call.get("partialArgs"))


class ContentAccumulator(Accumulator):
    def __init__(self, *, max_tokens: int | None = None) -> None:
        super().__init__(max_tokens=max_tokens)
        self._head: Json = {}
        self._ending: Json = {}
        self._writing: tuple[Block, ArgumentWriter] | None = None

    def _take(self, event: Json) -> None:
        self._head |= {k: v for k, v in _camel(event).items() if k not in ("candidates", "parsed")}
        for part in _parts(event):
            if "functionCall" in part:
                self._take_call(part, _camel(child(part, "functionCall")))
            else:
                self._take_other(part)
        candidate = _candidate(event)
        if self._fragments:
            self._ended = False
        if reason := string(candidate, "finishReason"):
            earlier = self._adapter._stop(self._ending.get("finishReason", "STOP"))
            if earlier in ("complete", "paused"):  # The SDK carries on after CONTINUATION.
                self._ending = {
                    "finishReason": reason,
                    "finishMessage": candidate.get("finishMessage"),
                }
            self._ended = True

    def _take_other(self, part: Json) -> None:
        text, rest = string(part, "text"), {k: v for k, v in part.items() if k != "text"}
        block = self._blocks.get(len(self._blocks) - 1)
        # A signed part must go back as it came, so only plain text is joined.
        if not (
            block and "text" in block.pieces and block.start == rest and rest.keys() <= {"thought"}
        ):
            block = self._begin(len(self._blocks), rest, is_call=False)
        if "text" in part:
            self._extend(block, "text", text, show=not part.get("thought"))

    def _take_call(self, part: Json, call: Json) -> None:
        name = string(call, "name")
        if self._writing is None or name:
            start = {"name": name, "part": part, "call": call}
            self._writing = self._begin(len(self._blocks), start, is_call=True), ArgumentWriter()
            self._ended = False
        block, writer = self._writing
        block.start["part"] = part | block.start["part"]
        if call.get("args"):
            block.start["call"]["args"] = call["args"]
            self._show(call["args"], block)
        for entry in children(call, "partialArgs"):
            self._extend(block, "args", writer.write(_camel(entry)), show=True)
        if not call.get("willContinue"):
            self._extend(block, "args", writer.close(), show=True)
            block.is_open, self._writing = writer.in_string, None
        if block.start["call"].get("args") and block.text("args"):
            self._fail("a call had both whole and partial arguments")

    def _response(self) -> Json:
        content = {"role": "model", "parts": [_part(block) for block in self._blocks.values()]}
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


class Gemini(Adapter):
    Accumulator = ContentAccumulator
    _name = "gemini"
    _title = "Gemini generateContent"
    _stops = stop_table(
        complete="STOP",
        truncated="MAX_TOKENS",
        refused="SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII MODEL_ARMOR "
        "ESCALATION PUP_LIMITED_DISABLED IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION",
        paused="CONTINUATION",
    )
    _tool_names = "[A-Za-z_][A-Za-z0-9_.:-]{0,127}"
    _output_tokens = ("usageMetadata", "candidatesTokenCount")

    def _is_response(self, data: Json) -> bool:
        return not _camel(data).keys().isdisjoint(("candidates", "promptFeedback", "usageMetadata"))

    def _is_event(self, data: Json) -> bool:
        return self._is_response(data)

    def _read(self, response: Json) -> Reply:
        parts, candidate = _parts(response), _candidate(response)
        text = "".join(string(part, "text") for part in parts if not part.get("thought"))
        found = [_camel(child(part, "functionCall")) for part in parts if "functionCall" in part]
        calls = [
            ToolCall(optional(c, "id", str), string(c, "name"), c.get("args", {})) for c in found
        ]
        reason = optional(candidate, "finishReason", str)
        stop = self._stop(reason)
        if blocked := _block_reason(response):
            stop, reason = "refused", blocked
        elif stop == "complete" and any(map(_is_partial, found)):
            stop, reason = "truncated", "this is one chunk of a streamed call"
        elif stop != "complete" and (message := string(candidate, "finishMessage")):
            reason = f"{reason}: {message}"
        return Reply(text, stop=stop, tool_calls=calls, reason=reason)

    def _turn(self, response: Json) -> list[Message]:
        parts = [part for part in _parts(response) if part not in ({}, {"text": ""})]
        for part in parts:
            if call := _camel(child(part, "functionCall")):
                echoed = {"args": echoed_object(call["args"])} if "args" in call else {}
                part["functionCall"] = call | echoed
        return [{"role": "model", "parts": parts}] if parts else []

    def _output_format(self, lowered: Json) -> Json:
        return {"responseMimeType": "application/json", "responseJsonSchema": lowered}

    def _tool(self, heading: Json, lowered: Json, strict: bool) -> Json:
        return {"functionDeclarations": [heading | {"parametersJsonSchema": lowered}]}

    def _tool_list(self, tools: list[Json]) -> list[Json]:
        declarations = [tool["functionDeclarations"][0] for tool in tools]
        return [{"functionDeclarations": declarations}] if tools else []

    def _tool_result(self, call: ToolCall, output: Any, *, is_error: bool) -> Json:
        response = {"error" if is_error else "output": output}
        return {
            "functionResponse": sendable({"id": call.id, "name": call.name, "response": response})
        }

    def _answers(self, answers: list[Json]) -> list[Message]:
        return [{"role": "user", "parts": answers}]

    def _with_format(self, request: Json, output_format: Json) -> Json:
        return _settings(request) | output_format

    def _with_forced_tool(self, request: Json, tool: Json, name: str) -> Json:
        config = _settings(request)
        choice = {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": [name]}}
        return {"toolConfig": choice} | config | {"tools": [*config.get("tools", ()), tool]}

    def _send(self, client: Any, name: str, messages: list[Message], request: Json) -> Any:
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
        return send(model=name, contents=[_content(m) for m in messages], config=config)


def _settings(request: Json) -> Json:
    """The generation config, which may be given as `config=`, as keywords, or as both."""
    given = _camel(dict(request.get("config") or {}))
    return given | _camel({key: value for key, value in request.items() if key != "config"})


def _content(message: Message) -> Message:
    if "content" not in message:
        return message
    content = message["content"]
    parts = [content] if isinstance(content, str) else content
    role = "model" if message.get("role") in ("assistant", "model") else "user"
    return {"role": role, "parts": [{"text": p} if isinstance(p, str) else p for p in parts]}

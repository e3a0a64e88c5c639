"""Amazon Bedrock's Converse and ConverseStream, as boto3 has them."""

from __future__ import annotations

import asyncio
import inspect
import json
import re
from base64 import b64decode
from typing import Any

from jsonladder.providers.base import (
    Accumulator,
    Block,
    KnownAdapter,
    Media,
    ResponseError,
    Tool,
    ToolCall,
    ToolContent,
    child,
    children,
    dialect_of,
    echoed_name,
    echoed_object,
    in_place_of_text,
    optional,
    parts_of,
    split_system,
    string,
)

Json = dict[str, Any]

_EVENTS = (
    "messageStart",
    "contentBlockStart",
    "contentBlockDelta",
    "contentBlockStop",
    "messageStop",
    "metadata",
)
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MEDIA_BLOCKS = ("image", "document", "video")
_SOURCES = ("bytes", "s3Location", "text", "content")
# The usual keywords of other APIs, with their names in `inferenceConfig`.
_INFERENCE_SETTINGS = {"max_tokens": "maxTokens", "temperature": "temperature", "top_p": "topP"}
# A model's id names its maker, as in us.meta.llama3-70b. Other ids are opaque.
_MAKER = re.compile(r"([a-z0-9]+)\.[a-z][a-z0-9]*-[^/]*$")


class ConverseAccumulator(Accumulator):
    def prepare(self) -> None:
        self._ending: Json = {"stopReason": None}

    def take(self, event: Json) -> None:
        for kind in event:
            if str(kind).endswith("Exception"):
                self.fail(string(child(event, kind), "message") or kind)
            elif kind in _EVENTS:
                self._take(kind, child(event, kind))

    def _take(self, kind: str, body: Json) -> None:
        index = optional(body, "contentBlockIndex", int)
        match kind:
            case "messageStart" if self.blocks or self.ended:
                self.fail("a second message began; use one Accumulator for each response")
            case "contentBlockStart":
                start = child(body, "start")
                use = child(start, "toolUse")
                self.begin(index, start | {"name": use.get("name")}, is_call=_is_ours(use))
                self.ended = False
            case "contentBlockDelta":
                self._take_delta(index, child(body, "delta"))
                self.ended = False
            case "contentBlockStop":
                self.finish(index)
            case "messageStop":
                self._ending |= body
                self.ended = True
            case "metadata":
                self._ending |= body

    def _take_delta(self, index: int | None, delta: Json) -> None:
        # Text and reasoning have no event that starts them.
        block = self.continued(index, needs_start="toolUse" in delta)
        if "text" in delta:
            self.extend(block, "text", string(delta, "text"), show=True)
        if "toolUse" in delta:
            piece = string(child(delta, "toolUse"), "input")
            self.extend(block, "input", piece, show=block.call is not None)
        reasoning = child(delta, "reasoningContent")
        for key in reasoning:
            self.extend(block, f"reasoning.{key}", string(reasoning, key))
        self.show_reasoning(string(reasoning, "text"))
        if results := children(delta, "toolResult"):
            block.start["results"] = block.start.get("results", []) + results

    def response(self) -> Json:
        content = [written for block in self.blocks.values() if (written := _block(block))]
        return self._ending | {"output": {"message": {"role": "assistant", "content": content}}}


def _block(block: Block) -> Json | None:
    if use := child(block.start, "toolUse"):
        return {"toolUse": use | {"input": block.text("input") or ("" if block.is_open else {})}}
    if result := child(block.start, "toolResult"):
        return {"toolResult": result | {"content": block.start.get("results", [])}}
    if redacted := block.pieces.get("reasoning.redactedContent"):
        return {"reasoningContent": {"redactedContent": b"".join(map(_decoded, redacted))}}
    if block.pieces.keys() & {"reasoning.text", "reasoning.signature"}:
        signed = (
            {"signature": signature} if (signature := block.text("reasoning.signature")) else {}
        )
        return {
            "reasoningContent": {"reasoningText": {"text": block.text("reasoning.text")} | signed}
        }
    return {"text": block.text("text")} if "text" in block.pieces else None


def _is_ours(use: Json) -> bool:
    return bool(use) and use.get("type") != "server_tool_use"


def _content(response: Json) -> list[Json]:
    return children(child(child(response, "output"), "message"), "content")


def _reasoning(block: Json) -> Json:
    return child(child(block, "reasoningContent"), "reasoningText")


class Bedrock(KnownAdapter):
    Accumulator = ConverseAccumulator
    name = api = "bedrock"
    title = "Bedrock Converse"
    takes_any_id = False
    dialect = dialect_of("bedrock")
    auto_limits = dialect_of("anthropic").limits
    token_settings = ("inferenceConfig.maxTokens", "max_tokens")

    def is_event(self, data: Json) -> bool:
        return len(data) == 1 and any(
            key in _EVENTS or str(key).endswith("Exception") for key in data
        )

    def write_turn(self, response: Json) -> list[Json]:
        content = [_sendable(block) for block in _content(response) if not _is_rejected(block)]
        while content and "reasoningContent" in content[-1]:  # No turn may end in it.
            content.pop()
        return [{"role": "assistant", "content": content}] if content else []

    def write_recovered(self, turn: list[Json], text: str, calls: list[ToolCall]) -> list[Json]:
        new: list[Json] = [{"text": text}] if text else []
        new += [
            {"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}} for c in calls
        ]
        content = in_place_of_text(turn[0]["content"] if turn else [], lambda b: "text" in b, new)
        return [{"role": "assistant", "content": content}]

    def write_messages(self, messages: list[Json]) -> list[Json]:
        return [m | {"content": list(map(_part, parts_of(m["content"])))} for m in messages]

    def write_format(self, schema: Json) -> Json:
        definition = {"name": "answer", "schema": json.dumps(schema, ensure_ascii=False)}
        return {"type": "json_schema", "structure": {"jsonSchema": definition}}

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        # Models without strict tools reject the field even when it is false.
        specs = (
            t.heading | {"inputSchema": {"json": t.schema}} | ({"strict": True} if t.strict else {})
            for t in tools
        )
        return [{"toolSpec": spec} for spec in specs]

    def write_result(self, call: ToolCall, content: ToolContent) -> Json:
        blocks = list(map(_part, content.parts_for(_IMAGE_TYPES))) or [{"text": "(no output)"}]
        listed = content.data if isinstance(content.data, list) else [content.data]
        # An object by itself, with one key such as "text", is rather a record.
        if listed and all(map(_is_own, listed)) and (listed is content.data or _media_of(*listed)):
            blocks = list(map(_sendable, listed))
        result = {"toolUseId": call.id, "content": blocks}
        return {"toolResult": result | ({"status": "error"} if content.is_error else {})}

    def write_answers(self, answers: list[Json]) -> list[Json]:
        return [{"role": "user", "content": answers}]

    def with_format(self, request: Json, output_format: Json) -> Json:
        return _merged(request, "outputConfig", {"textFormat": output_format})

    def with_tool(self, request: Json, tool: Json) -> Json:
        request = _settings(request)
        config = super().with_tool(request.get("toolConfig", {}), tool)
        return request | {"toolConfig": config}

    def with_forced_tool(self, request: Json, name: str, engine: str | None) -> Json:
        config = {"toolChoice": {"tool": {"name": name}}} | request["toolConfig"]
        return request | {"toolConfig": config}

    def can_force_tool(self, model: str, request: Json) -> bool:
        fields = request.get("additionalModelRequestFields") or {}
        thinking = {"thinking": fields.get("thinking") or fields.get("reasoning_config")}
        return _has_all_features(model) and super().can_force_tool(model, thinking)

    def send(self, client: Any, model: str, messages: list[Json], request: Json) -> Any:
        request = _settings(request)
        system, messages = split_system(messages)
        if system:
            request["system"] = [*request.get("system", ()), *system]
        if not _has_all_features(model):
            messages = [m | {"content": list(map(_without_status, m["content"]))} for m in messages]
        request |= {"modelId": model, "messages": _alternating(messages)}
        if not request.pop("stream", False):
            return client.converse(**request)
        response = client.converse_stream(**request)
        return _stream_of(response) if inspect.isawaitable(response) else response["stream"]

    async def asend(self, client: Any, model: str, messages: list[Json], request: Json) -> Any:
        """boto3 blocks, so it runs in a thread. aiobotocore's clients are awaited."""

        def whole() -> Any:
            response = self.send(client, model, messages, request)
            is_stream = request.get("stream") and not inspect.isawaitable(response)
            return list(response) if is_stream else response

        response = await asyncio.to_thread(whole)
        return await response if inspect.isawaitable(response) else response


async def _stream_of(pending: Any) -> Any:
    return (await pending)["stream"]


def _has_all_features(model: str) -> bool:
    """Only Claude and Nova take a forced tool, and a `status` on a tool's result."""
    maker = _MAKER.search(model)
    return maker is None or maker[1] in ("anthropic", "amazon")


def _without_status(block: Json) -> Json:
    if "toolResult" not in block:
        return block
    return {"toolResult": {k: v for k, v in block["toolResult"].items() if k != "status"}}


def _alternating(messages: list[Json]) -> list[Json]:
    """The API rejects two messages of one role in a row."""
    joined: list[Json] = []
    for message in messages:
        if joined and joined[-1]["role"] == message["role"]:
            joined[-1]["content"] += message["content"]
        else:
            joined.append(message | {"content": list(message["content"])})
    return joined


def _merged(request: Json, key: str, settings: Json) -> Json:
    return request | {key: {**request.get(key, {}), **settings}}


def _settings(request: Json) -> Json:
    """A copy of `request`, with `tools` and the usual keywords where Converse has them."""
    request = dict(request)
    for ours, theirs in _INFERENCE_SETTINGS.items():
        if ours in request:
            value = request.pop(ours)
            request = _merged(request, "inferenceConfig", {theirs: value})
    if tools := request.pop("tools", None):
        request = _merged(request, "toolConfig", {"tools": tools})
    return request


def _part(part: Any) -> Any:
    if isinstance(part, Media):
        source = {"bytes": _decoded(part.data)}
        return {"image": {"format": part.mime_type.removeprefix("image/"), "source": source}}
    return {"text": part} if isinstance(part, str) else part


def _is_own(block: Any) -> bool:
    """Whether `block` is written as the API has the content of a tool's result."""
    match block:
        case {"text": str(text), **rest}:
            return bool(text.strip()) and not rest
        case {"json": dict(), **rest} | {"searchResult": {"content": list()}, **rest}:
            return not rest
    return isinstance(block, dict) and bool(_media_of(block))


def _is_rejected(block: Json) -> bool:
    """The API rejects blank text. Claude and DeepSeek R1 reject reasoning with no signature."""
    if "reasoningText" in child(block, "reasoningContent"):
        return not string(_reasoning(block), "signature")
    return "text" in block and not string(block, "text").strip()


def _media_of(block: Json) -> str | None:
    kinds = (kind for kind in _MEDIA_BLOCKS if isinstance(block.get(kind), dict))
    return next((kind for kind in kinds if _is_source(block[kind].get("source"))), None)


def _is_source(source: Any) -> bool:
    return isinstance(source, dict) and list(source) in ([key] for key in _SOURCES)


def _sendable(block: Json) -> Json:
    """`block` with a call that is valid, and with bytes where plain data has base64."""
    if use := child(block, "toolUse"):
        name, arguments = echoed_name(string(use, "name")), echoed_object(use.get("input"))
        return {"toolUse": use | {"name": name, "input": arguments}}
    if redacted := string(child(block, "reasoningContent"), "redactedContent"):
        return {"reasoningContent": {"redactedContent": _decoded(redacted)}}
    if (kind := _media_of(block)) and (data := string(block[kind]["source"], "bytes")):
        return {kind: block[kind] | {"source": {"bytes": _decoded(data)}}}
    return block


def _decoded(text: str) -> bytes:
    try:
        return b64decode(text.replace("-", "+").replace("_", "/"))  # Either alphabet may come.
    except ValueError:
        raise ResponseError(f"{text[:40]!r} is not base64") from None

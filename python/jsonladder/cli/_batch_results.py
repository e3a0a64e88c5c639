"""The lines of the result files that the providers' batch APIs write."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from jsonladder import Reply, ToolCall, providers
from jsonladder._native import _json_at, _printable
from jsonladder.cli._entry import Entry, as_cell, as_json, batch_id
from jsonladder.providers._wire import Json, ResponseError, child, error_text

LONGEST_REASON = 500
RESPONSE_FIELDS = {"openai": "response.body", "anthropic": "result.message", "gemini": "response"}


def _failed(error: Any) -> Reply:
    return Reply(stop="failed", reason=error_text(error))


def _openai(line: Json) -> Reply:
    if line.get("error"):
        return _failed(line["error"])
    response = child(line, "response")
    body, status = child(response, "body"), response.get("status_code", 200)
    if status not in (200, "200"):
        return _failed(body.get("error") or f"HTTP status {status}")
    if not body:
        raise ResponseError("it has neither response.body nor error")
    return (providers.openai_responses if "output" in body else providers.openai_chat).read(body)


def _anthropic(line: Json) -> Reply:
    result = child(line, "result")
    if "type" not in result:
        raise ResponseError("it has no result.type")
    if result["type"] != "succeeded":
        return _failed(result.get("error") or result["type"])
    return providers.anthropic.read(child(result, "message"))


def _gemini(line: Json) -> Reply:
    if error := line.get("error") or line.get("status"):
        return _failed(error)
    if "response" not in line:
        raise ResponseError("it has neither response nor error")
    return providers.gemini.read(child(line, "response"))


READERS: dict[str, Callable[[Json], Reply]] = {
    "openai": _openai,
    "anthropic": _anthropic,
    "gemini": _gemini,
}
DIALECTS = {
    "openai": providers.openai_chat,
    "anthropic": providers.anthropic,
    "gemini": providers.gemini,
}


def unwrapper(provider: str) -> Callable[[bytes], Entry]:
    """Takes apart a line that is known to be JSON."""

    def unwrap(text: bytes) -> Entry:
        row_id = b""
        try:
            line = json.loads(text)
            if not isinstance(line, dict):
                raise ResponseError("it is not an object")
            row_id = as_cell(batch_id(line))
            reply = READERS[provider](line)
        except (ValueError, RecursionError) as error:
            problem = f"The line is not a batch result of {provider}: {_printable(str(error))}"
            return Entry(None, [row_id], reject=("bad_line", problem))
        calls = [_as_written(call, line, text) for call in reply.tool_calls]
        return _entry(replace(reply, tool_calls=calls))._replace(cells=[row_id])

    return unwrap


def _as_written(call: ToolCall, line: Json, text: bytes) -> ToolCall:
    """The call with text for arguments. Dumping an object would round numbers and merge keys."""
    if isinstance(call.arguments, str):
        return call
    written = as_json(call.arguments)
    results = {key: line.get(key) for key in ("result", "response")}
    for field, value in _arguments_in(results):
        if as_json(value) == written and (found := _json_at(text, field)):
            return replace(call, arguments=found.decode())
    return replace(call, arguments=written)


def _arguments_in(value: Any, field: str = "$", depth: int = 8) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list) and depth:
        for step, part in value.items() if isinstance(value, dict) else enumerate(value):
            if step in ("input", "args", "arguments"):
                yield f"{field}.{step}", part
            elif str(step).isascii():
                yield from _arguments_in(part, f"{field}.{step}", depth - 1)


def _entry(reply: Reply) -> Entry:
    if reply.stop in ("failed", "refused"):
        problem = "The request failed" if reply.stop == "failed" else "The model refused to answer"
        reason = _printable((reply.reason or "no reason was given")[:LONGEST_REASON])
        return Entry(reply.text or None, reject=(reply.stop, f"{problem}: {reason}"))
    if len(reply.tool_calls) > 1:
        problem = f"The reply has {len(reply.tool_calls)} tool calls, where one value is wanted"
        return Entry(None, reject=("several_calls", problem))
    for call in reply.tool_calls:
        reply = replace(reply, text=str(call.arguments))
    return Entry(reply.text, stop=reply.stop)

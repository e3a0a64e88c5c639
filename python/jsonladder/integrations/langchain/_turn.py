"""The verdicts on the calls of one message, and the messages that take its place."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, Tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

import jsonladder as jl
from jsonladder.integrations._judge import ANY_OBJECT, Judge, refusal
from jsonladder.integrations.langchain._messages import Texts
from jsonladder.literals import Stop

# The key of `response_metadata` under which a refusal keeps its verdict.
VERDICT = "jsonladder"


@dataclass(frozen=True, slots=True)
class JudgedCall:
    """`call` has the approved arguments, or else ones that every API takes back as history."""

    call: ToolCall
    result: jl.Result[Any]

    def answer(self, text: str | None = None) -> ToolMessage:
        return ToolMessage(
            text or refusal(self.result),
            tool_call_id=self.call["id"],
            name=self.call["name"],
            status="error",
            response_metadata={VERDICT: self.result.to_dict(values=False)},
        )


def schemas_of(tools: Iterable[Any], names: set[str | None]) -> dict[str, Any]:
    """The schema of each tool that has one of these names."""
    schemas = {}
    for tool in tools:
        if isinstance(tool, BaseTool) and tool.name not in names:
            continue
        model = tool.tool_call_schema if isinstance(tool, BaseTool) else None
        # The model knows the one argument of a plain Tool as "__arg1".
        if isinstance(model, type) and issubclass(model, BaseModel) and not isinstance(tool, Tool):
            schemas[tool.name] = model
            continue
        try:
            function = convert_to_openai_tool(tool).get("function", {})
        except ValueError:
            continue  # A provider's built-in tool.
        schemas[function.get("name")] = function.get("parameters", ANY_OBJECT)
    return schemas


def judged_calls(
    judge: Judge,
    message: AIMessage,
    texts: Texts,
    schemas: Mapping[str, Any],
    stop: Stop,
) -> list[JudgedCall]:
    is_anthropic = message.response_metadata.get("stop_reason") == "tool_use"
    judged = []
    ids: set[str] = set()
    for call, arguments in _as_written(message, texts):
        name = call["name"] or "unnamed"
        result = judge.call(arguments, schemas.get(name, True), stop, trusts_empty=is_anthropic)
        # An answer is known by its id, so each call needs one of its own.
        call_id = call["id"] if call["id"] and call["id"] not in ids else f"call_{uuid4().hex[:24]}"
        ids.add(call_id)
        rewritten = ToolCall(
            type="tool_call",
            id=call_id,
            name=name,
            args=result.data if result.ok else _echo(arguments),
        )
        judged.append(JudgedCall(rewritten, result))
    return judged


def with_calls(message: AIMessage, judged: list[JudgedCall]) -> AIMessage:
    """`message`, with no trace of the arguments that LangChain repaired or could not read."""
    calls = {each.call["id"]: each.call for each in judged}
    content = message.content
    if isinstance(content, list):
        content = [_block_with(block, calls) for block in content]
    tool_calls = [each.call for each in judged]
    return message.model_copy(
        update={"content": content, "tool_calls": tool_calls, "invalid_tool_calls": []}
    )


def _as_written(message: AIMessage, texts: Texts) -> Iterator[tuple[Any, Any]]:
    """Each call, with the text of its arguments where that can be had."""
    texts = texts or _kept_texts(message)
    known = {call["id"] for call in [*message.tool_calls, *message.invalid_tool_calls]}
    # A server may give several calls one id, or none, so texts are also paired by their order.
    waiting: dict[str | None, list[str]] = defaultdict(list)
    for call_id, text in texts:
        waiting[call_id if call_id in known else None].append(text)
    for unread in message.invalid_tool_calls:
        with suppress(ValueError):
            waiting[unread["id"]].remove(unread["args"] or "")
    for call in message.tool_calls:
        candidates = waiting[call["id"]] or waiting[None]
        yield call, candidates.pop(0) if candidates else call["args"]
    for unread in message.invalid_tool_calls:
        yield unread, unread["args"]


def _kept_texts(message: AIMessage) -> Texts:
    """What some models keep unstreamed: in the content (Responses), or beside it."""
    blocks = [block for block in message.content if isinstance(block, dict)]
    kept = [(b.get("call_id"), b.get("arguments")) for b in blocks if "call_id" in b]
    for entry in message.additional_kwargs.get("tool_calls") or ():
        kept.append((entry.get("id"), (entry.get("function") or {}).get("arguments")))
    return [(call_id, text) for call_id, text in kept if isinstance(text, str)]


def _echo(arguments: Any) -> dict[str, Any]:
    if isinstance(arguments, dict):
        return arguments
    whole = jl.parse(arguments or "{}", ANY_OBJECT, allow="exact", deny="non_finite_number")
    return whole.data if whole.ok else {"invalid_json": arguments}


def _block_with(block: Any, calls: Mapping[Any, ToolCall]) -> Any:
    call = calls.get(block.get("call_id") or block.get("id")) if isinstance(block, dict) else None
    if call is None:
        return block
    if block["type"] == "tool_use":
        return {k: v for k, v in block.items() if k != "partial_json"} | {"input": call["args"]}
    if block["type"] == "function_call":
        return block | {"arguments": json.dumps(call["args"], ensure_ascii=False)}
    if block["type"] in ("tool_call", "tool_call_chunk", "invalid_tool_call"):
        return {k: v for k, v in block.items() if k != "error"} | dict(call)
    return block

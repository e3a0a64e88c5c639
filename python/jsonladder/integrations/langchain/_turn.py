"""From LangChain's messages and tools to a Reply and schemas, and back."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, Tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

import jsonladder as jl
from jsonladder._agents.checker import Call, Turn, as_typed
from jsonladder.integrations._shared import NOT_RUN, as_written, stop_among
from jsonladder.literals import Stop

# Our key in a message: for a reply's calls as they were written, and for a refusal's verdict.
KEY = "jsonladder"
# Where chat models put the stop in `response_metadata`.
_STOP_KEY = re.compile(r"(normalized_)?finish_reason|stop_reason|stopReason|done_reason|status")
_SEND_AGAIN = f"{NOT_RUN} Another call of the same reply was refused. Send this one again too."


def stop_in(metadata: Mapping[str, Any]) -> Stop | None:
    words = [v for k, v in metadata.items() if isinstance(v, str) and _STOP_KEY.fullmatch(k)]
    # Merging chunks joins their strings, so a stop that was sent twice reads "stopstop".
    return stop_among(*(re.sub(r"^(.{1,64}?)\1+$", r"\1", word) for word in words))


def schemas_of(tools: Iterable[Any]) -> dict[str, Any]:
    schemas: dict[str, Any] = {}
    for tool in tools:
        model = tool.tool_call_schema if isinstance(tool, BaseTool) else None
        # The model knows the one argument of a plain Tool as "__arg1".
        if isinstance(model, type) and issubclass(model, BaseModel) and not isinstance(tool, Tool):
            schemas[tool.name] = model
            continue
        with suppress(ValueError, KeyError):  # A provider's built-in tool.
            definition = convert_to_openai_tool(tool)
            function = definition.get("function", definition)
            schema = function.get("parameters", {"type": "object"})
            schemas[function["name"]] = as_typed(schema, not isinstance(tool, BaseTool | dict))
    return schemas


def reply_of(message: AIMessage, pieces: Sequence[Any], stop: Stop) -> jl.Reply:
    """`pieces` are those of `_joined`, if any were heard."""
    metadata, usage = message.response_metadata, dict(message.usage_metadata or {})
    calls = _joined(pieces or pieces_in(message.additional_kwargs, message.content))
    # LangChain keeps no order between these two lists, so an invalid call counts as the earlier.
    parsed: list[Any] = [*message.invalid_tool_calls, *message.tool_calls]
    if len(calls) < len(parsed):
        ids = {call_id for call_id, *_ in calls}
        calls += [[c["id"], c["name"], c["args"]] for c in parsed if c["id"] not in ids]
        if "total_cost" in usage and metadata.get("finish_reason") == "tool_calls":
            # A cache has it as repaired. With new ids, the next request is no hit.
            calls = [[None, name, jl.UnreadableArguments(json.dumps(a))] for _, name, a in calls]
    word = metadata.get("stop_reason") or metadata.get("stopReason")
    return jl.Reply(
        str(message.text),
        stop=stop,
        tool_calls=[jl.ToolCall(id_, name or "", as_written(a, word)) for id_, name, a in calls],
        usage=jl.Usage(output_tokens=usage.get("output_tokens", 0)),  # type: ignore[arg-type]
        reasoning=str(message.additional_kwargs.get("reasoning_content") or ""),
    )


def _joined(pieces: Iterable[Any]) -> list[list[Any]]:
    """The id, name and argument text of each call, from pieces that have an index before these."""
    calls: list[list[Any]] = []
    latest: dict[Any, list[Any]] = {}
    for index, call_id, name, text in pieces:
        call = latest.get(index)
        # As LangChain merges them: a piece with no index, or with another id, begins a call.
        if call is None or index is None or (call_id and call[0] not in (None, call_id)):
            calls.append(call := [None, "", []])
            latest[index] = call
        call[:2] = call[0] or call_id or None, call[1] + (name if name and name != call[1] else "")
        call[2].append(text or "")
    return [[call_id, name, "".join(texts)] for call_id, name, texts in calls]


def pieces_in(fields: Mapping[str, Any], content: Iterable[Any] = ()) -> list[Any]:
    """Unstreamed calls that have their text: of Chat Completions, or in the content (Responses)."""
    blocks = [block for block in content if isinstance(block, dict)]
    kept = [(b["call_id"], b) for b in blocks if b.get("type") == "function_call"]
    kept += [
        (c.get("id"), c["function"]) for c in fields.get("tool_calls") or () if "function" in c
    ]
    texts = [(id_, call) for id_, call in kept if isinstance(call.get("arguments"), str | None)]
    return [[None, id_, call.get("name"), call.get("arguments") or ""] for id_, call in texts]


def with_turn(message: AIMessage, turn: Turn, *, marks: bool) -> AIMessage:
    """`message` as it was meant. With `marks`, a refused call carries its refusal."""
    calls = {}
    for call in turn.calls:
        arguments = json.loads(call.marked() if marks else call.arguments)
        calls[call.id] = ToolCall(type="tool_call", id=call.id, name=call.name, args=arguments)
    content: Any = message.content
    if isinstance(content, list):
        content = [_block_with(block, calls) for block in content]
        if turn.text is not None:
            others = [b for b in content if isinstance(b, dict) and b.get("type") != "text"]
            content = others + ([{"type": "text", "text": turn.text}] if turn.text else [])
    elif turn.text is not None:
        content = turn.text
    extras = {key: value for key, value in message.additional_kwargs.items() if key != KEY}
    if turn.reasoning:
        extras["reasoning_content"] = (extras.get("reasoning_content") or "") + turn.reasoning
    changes = {"content": content, "additional_kwargs": extras, "invalid_tool_calls": []}
    return message.model_copy(update=changes | {"tool_calls": list(calls.values())})


def _block_with(block: Any, calls: Mapping[Any, ToolCall]) -> Any:
    call = calls.get(block.get("call_id") or block.get("id")) if isinstance(block, dict) else None
    if call is None:
        return block
    kept = {key: value for key, value in block.items() if key not in ("partial_json", "error")}
    if block["type"] == "tool_use":
        return kept | {"name": call["name"], "input": call["args"]}
    if block["type"] == "function_call":
        return kept | {"name": call["name"], "arguments": json.dumps(call["args"])}
    is_standard = block["type"] in ("tool_call", "tool_call_chunk", "invalid_tool_call")
    return kept | dict(call) if is_standard else block


def note_on(call: Call) -> dict[str, Any]:
    """A verdict, as data that a checkpoint can keep."""
    return {"name": call.name, "refusal": call.refusal, KEY: call.result.to_dict(values=False)}


def answer(call_id: str | None, note: Mapping[str, Any]) -> ToolMessage:
    fields = {"name": note["name"], "status": "error", "response_metadata": {KEY: note[KEY]}}
    return ToolMessage(note["refusal"] or _SEND_AGAIN, tool_call_id=call_id, **fields)


def check_attempts(history: Sequence[BaseMessage], calls: Sequence[Call], limit: int) -> None:
    """`calls` give nothing to run. Raises if they make `limit` such replies in a row."""
    replies = 1
    for message in reversed(history):
        if isinstance(message, AIMessage) and message.tool_calls:
            replies += 1
        elif not isinstance(message, ToolMessage) or not message.text.startswith(NOT_RUN):
            break
    if replies < limit:
        return
    results = [call.result for call in calls if call.refusal]
    advice = " Raise max_tokens or, if the server sends no finish reason, pass require_stop=False."
    raise jl.AttemptsExhausted(
        f"the tool calls of {replies} replies in a row were refused. The last was told: "
        f"{results[0].feedback()}{advice if results[0].stop == 'truncated' else ''}",
        results,
    )

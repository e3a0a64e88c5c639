"""A reply as the model meant it: what a server left in the text, and an unreported cut."""

from __future__ import annotations

import hashlib
import re
import secrets
from dataclasses import replace
from functools import partial
from typing import Any

from jsonladder._agents.format import Format
from jsonladder._agents.reply import Reply, ToolCall, UnreadableArguments, received
from jsonladder._agents.toolbox import Toolbox
from jsonladder._native import guard, read_reply

# Mistral takes ids of nine letters or digits, and every other API takes those too.
_ID_LENGTH = 9


def settled(
    reply: Reply,
    tools: Toolbox | None,
    *,
    max_tokens: int | None = None,
    thinking: bool = False,
    format: str | Format = "auto",
    response_id: object = None,
    keeps_kimi_ids: bool = True,
    is_stop_assumed: bool = False,
) -> Reply:
    """`reply`, ready for `tools.check`. The first keywords are those of an adapter's `read`.

    The ids of recovered calls follow from `response_id`, and are random without one.
    """
    has_words = reply.text or reply.reasoning
    if tools is not None and has_words and reply.stop != "refused" and not reply.objection:
        reply = _recovered(reply, tools, format, thinking, response_id, keeps_kimi_ids)
    if reply.stop != "complete" or not (reply.tool_calls or is_stop_assumed):
        return reply
    if reply.usage and reply.usage.has_spent(max_tokens):
        return replace(reply, stop="truncated", reason=f"all {max_tokens} tokens were used")
    # Tokens to spare prove nothing, since the context may have run out first.
    if tools is not None and reply.tool_calls:
        *earlier, last = reply.tool_calls
        if _may_be_cut_after_name(last, tools):
            last = replace(last, arguments=UnreadableArguments())
            return replace(reply, tool_calls=[*earlier, last])
    return reply


def is_undivided(reply: Reply) -> bool:
    """Whether the server has left any reasoning that the prompt opened at the start of the text."""
    return not reply.reasoning.strip()


def _may_be_cut_after_name(call: ToolCall, tools: Toolbox) -> bool:
    """Whether a call has no argument text, although its tool has parameters."""
    if not isinstance(call.arguments, str | None) or (call.arguments or "").strip():
        return False
    name = tools.resolve(call.name, call.namespace)
    schema = tools.schemas[name].json_schema if name and call.kind != "custom" else None
    keywords = ("properties", "$ref", "allOf", "anyOf", "oneOf")
    return isinstance(schema, dict) and any(map(schema.get, keywords))


def _recovered(
    reply: Reply,
    tools: Toolbox,
    format: str | Format,
    thinking: bool,
    response_id: object,
    keeps_kimi_ids: bool,
) -> Reply:
    # A strict mode has the model write null for an optional parameter that it leaves out.
    nulls = getattr(getattr(reply.dialect, "dialect", None), "all_required", False)
    read_text = partial(
        read_reply, tools=tools, stop=reply.stop, format=format, _omits_by_null=nulls
    )
    read = read_text(reply.text, thinking=thinking and is_undivided(reply))
    reasoning = "\n".join(filter(None, (reply.reasoning, read.reasoning)))
    if not (read.text or read.tool_calls or reply.tool_calls):
        # A server that saw no end of the reasoning has put the call there.
        inside = read_text(reply.reasoning, thinking=True)
        if inside.tool_calls:
            read, reasoning = inside, inside.reasoning
    if read.text == reply.text.strip() and not read.tool_calls:
        return reply
    # Some servers parse a call and leave its text too.
    parsed = [(call.name, _data_of(call.arguments)) for call in reply.tool_calls]
    seed = _digest(f"{response_id or secrets.token_hex()} {read.raw}")
    keeps_ids = keeps_kimi_ids and read.format == "kimi_k2"
    calls = [
        replace(
            call,
            id=call.id if _is_usable(call.id, keeps_ids) else _digest(f"{seed} {n}")[:_ID_LENGTH],
            arguments=received(call.arguments, reply.dialect),
        )
        for n, call in enumerate(read.tool_calls)
        if (call.name, call.arguments) not in parsed
    ]
    calls += reply.tool_calls
    return replace(reply, text=read.text, reasoning=reasoning, tool_calls=calls, format=read.format)


def _data_of(arguments: Any) -> Any:
    return guard(arguments, True, stop="complete").data


def _is_usable(call_id: str | None, keeps_any: bool) -> bool:
    """Ids that count from 0 in each turn would clash in the history, so most are replaced."""
    return bool(call_id and (keeps_any or re.fullmatch(r"[A-Za-z0-9_-]{9,40}", call_id)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()

"""Calls and reasoning that a server has left in a reply's text, and how they are sent back."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from jsonladder._agents.reply import Reply, ToolCall, received
from jsonladder._agents.toolbox import Toolbox
from jsonladder._native import read_reply
from jsonladder.providers._wire import Json, echoed_name, echoed_object

# Mistral takes ids of nine letters or digits, and every other API takes those too.
_ID_LENGTH = 9


def recovered(
    reply: Reply,
    tools: Toolbox,
    response: Json,
    origin: object,
    *,
    thinking: bool,
    keeps_kimi_ids: bool,
) -> Reply:
    """`reply` with the calls and the reasoning of its text where they belong."""
    read = read_reply(reply.text, tools, stop=reply.stop, thinking=thinking and is_undivided(reply))
    reasoning = "\n".join(filter(None, (reply.reasoning, read.reasoning)))
    if not (read.text or read.tool_calls or reply.tool_calls):
        # A server that saw no end of the reasoning has put the call there.
        inside = read_reply(reply.reasoning, tools, stop=reply.stop, thinking=True)
        if inside.tool_calls:
            read, reasoning = inside, inside.reasoning
    if read.text == reply.text.strip() and not read.tool_calls:
        return reply
    parsed = [(call.name, echoed_object(call.arguments)) for call in reply.tool_calls]
    seed = f"{response.get('id')} {response.get('created_at')} {read.raw}"
    digest = hashlib.sha256(seed.encode(errors="surrogatepass")).hexdigest()
    calls = [
        _identified(call, f"{digest} {number}", origin, read.format, keeps_kimi_ids)
        for number, call in enumerate(read.tool_calls)
        # Some servers parse a call and leave its text too.
        if (call.name, call.arguments) not in parsed
    ]
    return replace(
        reply,
        text=read.text,
        reasoning=reasoning,
        tool_calls=calls + reply.tool_calls,
        format=read.format,
    )


def is_undivided(reply: Reply) -> bool:
    """Whether the server has left any reasoning that the prompt opened at the start of the text."""
    return not reply.reasoning.strip()


def _identified(
    call: ToolCall, seed: str, origin: object, format: str | None, keeps_kimi_ids: bool
) -> ToolCall:
    """Ids that count from 0 in each turn would clash in the history, so most are replaced."""
    is_usable = re.fullmatch(r"[A-Za-z0-9_-]{9,40}", call.id or "")
    keeps_id = call.id and (is_usable or (format == "kimi_k2" and keeps_kimi_ids))
    new_id = hashlib.sha256(seed.encode()).hexdigest()[:_ID_LENGTH]
    made = ToolCall(call.id if keeps_id else new_id, call.name, received(call.arguments, origin))
    object.__setattr__(made, "_written", call._written)
    return made


def sendable_calls(reply: Reply) -> list[ToolCall]:
    """The calls that were recovered, each with a name and arguments that any API takes."""
    return [
        ToolCall(call.id, echoed_name(call.name), dict(echoed_object(call.arguments)))
        for call in reply.tool_calls
        if hasattr(call, "_written")
    ]


def in_place_of_text(
    blocks: list[Json], is_text: Callable[[Json], Any], new: list[Json]
) -> list[Json]:
    """`blocks` with `new` where the first of its text stood, or else at the end."""
    place = next((at for at, block in enumerate(blocks) if is_text(block)), len(blocks))
    return blocks[:place] + new + [block for block in blocks[place:] if not is_text(block)]

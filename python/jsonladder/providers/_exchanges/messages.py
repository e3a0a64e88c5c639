"""Anthropic's Messages on the wire."""

from __future__ import annotations

import json
from typing import Any

from jsonladder.providers import anthropic
from jsonladder.providers._anthropic import _DELTAS as _STRING_DELTAS
from jsonladder.providers._exchanges.base import (
    OURS,
    Api,
    Call,
    Mend,
    Phase,
    Rewriter,
    function,
    member,
    objects,
)
from jsonladder.providers._messages import in_place_of_text
from jsonladder.providers._wire import Json, ResponseError, child, children, count, echoed_object

# The tools that Anthropic defines and the client runs. Their schemas are not in the request.
_CLIENT_TOOLS = ("bash_", "computer_", "memory_", "text_editor_")
# For each type of block: its strings that come in deltas, with the type of those.
_STREAMED = {
    "text": {"text": "text_delta"},
    "thinking": {"thinking": "thinking_delta", "signature": "signature_delta"},
}
_DELTAS = (*_STRING_DELTAS, "citations_delta")


class Messages(Api):
    route = "/messages"
    adapter = anthropic
    keep_alive = b'event: ping\ndata: {"type": "ping"}\n\n'
    arguments_are_text = False

    def functions(self, request: Json) -> list[Json]:
        tools = [tool for tool in objects(request.get("tools")) if not _is_the_servers(tool)]
        return [
            function(tool, tool.get("input_schema") or {"type": "object"})
            for tool in tools
            if "name" in tool
        ]

    def has_effects(self, request: Json) -> bool:
        has_own = any(map(_is_the_servers, objects(request.get("tools"))))
        return has_own or bool(request.get("mcp_servers") or request.get("container"))

    def output_format(self, request: Json) -> Any:
        return member(request.get("output_config"), "format") or request.get("output_format")

    def mend_history(self, turns: list[Any]) -> list[Any]:
        def has_blocks(turn: Any) -> bool:
            return member(turn, "role") == "assistant" and bool(objects(turn.get("content")))

        def sendable(turn: Json) -> Json:
            kept = [block for block in turn["content"] if member(block, "signature") != OURS]
            blocks = [
                block | {"input": echoed_object(block.get("input"))}
                if member(block, "type") == "tool_use" and not isinstance(block.get("input"), dict)
                else block
                for block in kept
            ]
            return turn | {"content": blocks or turn["content"][0].get("thinking")}

        return [sendable(turn) if has_blocks(turn) else turn for turn in turns]

    def mended(self, response: Json, mend: Mend) -> Json:
        blocks = children(response, "content")
        uses = [n for n, block in enumerate(blocks) if _is_call(block)]
        # The calls before a change of model are void, and were not judged.
        void = uses[: len(uses) - len(mend.sent)]
        calls = dict(zip(uses[len(void) :], mend.sent, strict=True))
        blocks = [
            _tool_use(call, block) if (call := calls.get(n)) else block
            for n, block in enumerate(blocks)
            if n not in void
        ]
        if mend.text is not None:
            first = next((block for block in blocks if block.get("type") == "text"), {})
            new = [_thinking(mend.reasoning)] if mend.reasoning else []
            new += [first | {"type": "text", "text": mend.text}] if mend.text else []
            new += [_tool_use(call, {"type": "tool_use", "id": call.id}) for call in mend.recovered]
            blocks = in_place_of_text(blocks, lambda block: block.get("type") == "text", new)
        stop = {"stop_reason": "tool_use", "stop_sequence": None} if mend.recovered else {}
        return response | {"content": blocks} | stop

    def phase(self, event: Json) -> Phase:
        match event.get("type"):
            case "message_start" if any(map(_is_use, children(child(event, "message"), "content"))):
                raise ResponseError("a call came before the first block")
            case "content_block_start":
                block = child(event, "content_block")
                is_text = block.get("type") == "text" and not block.get("text")
                return "call" if _is_use(block) else "opener" if is_text else "plain"
            case "message_delta":
                return "closing"
            case "message_stop":
                return "last"
        return "plain"

    def rewriter(self) -> Rewriter:
        return _BlockRewriter(self)

    def error(self, message: str, code: str, status: int) -> Json:
        kinds = {403: "permission_error", 413: "request_too_large", 504: "timeout_error"}
        kind = kinds.get(status, "invalid_request_error" if status < 500 else "api_error")
        return {"type": "error", "error": {"type": kind, "message": message, "code": code}}

    def error_event(self, body: Json) -> Json:
        return body | {"type": "error"}


def _is_the_servers(tool: Json) -> bool:
    kind = str(tool.get("type") or "custom")
    return kind not in ("custom", "function") and not kind.startswith(_CLIENT_TOOLS)


def _is_use(block: Json) -> bool:
    return block.get("type") == "tool_use"


def _is_call(block: Json) -> bool:
    return _is_use(block) and not block.get("toolset_name")


def _tool_use(call: Call, old: Json) -> Json:
    return old | {"name": call.name, "input": json.loads(call.arguments)}


def _thinking(text: str) -> Json:
    return {"type": "thinking", "thinking": text, "signature": OURS}


def _key(block: Json) -> str:
    return f"{block.get('type')} {block.get('id')}"


def _unknown_deltas(events: list[Json]) -> dict[str, list[Json]]:
    """The deltas that the adapter puts into no block, by the key of theirs."""
    keys: dict[int, str] = {}
    found: dict[str, list[Json]] = {}
    for event in events:
        index, kind = count(event, "index"), event.get("type")
        if kind == "content_block_start":
            keys[index] = _key(child(event, "content_block"))
        elif kind == "content_block_delta" and child(event, "delta").get("type") not in _DELTAS:
            found.setdefault(keys.get(index, _key({"type": "text"})), []).append(event)
    return found


class _BlockRewriter(Rewriter):
    def __init__(self, api: Messages) -> None:
        self._api = api
        self._next = 0
        self._open: str | None = None
        """The type of the last block, if it is ours to stop: `OURS` for reasoning that we moved."""
        self._unstopped: list[int] = []
        """The other blocks that are open. llama.cpp stops none before the reply ends."""
        self._sent_others = 0
        """The blocks of this attempt that have been sent, but for text."""
        self._is_first_attempt = True

    def passed(self, event: Json) -> None:
        index = count(event, "index")
        if event.get("type") == "content_block_start":
            is_text = child(event, "content_block").get("type") == "text"
            self._unstopped += [self._next - 1] * bool(self._open) + [index] * (not is_text)
            self._open, self._next = "text" if is_text else None, index + 1
            self._sent_others += not is_text
        elif event.get("type") == "content_block_stop" and index in self._unstopped:
            self._unstopped.remove(index)
        elif event.get("type") == "content_block_stop":
            self._open = None

    def abandon(self) -> None:
        self._sent_others, self._is_first_attempt = 0, False

    def _start(self, block: Json, kind: str) -> list[Json]:
        events = [*self._stop(), {"type": "content_block_start", "index": self._next}]
        events[-1]["content_block"] = block
        self._open, self._next = kind, self._next + 1
        return events

    def _delta(self, kind: str, key: str, text: str) -> Json:
        delta = {"type": kind, key: text}
        return {"type": "content_block_delta", "index": self._next - 1, "delta": delta}

    def _stop(self) -> list[Json]:
        kind, self._open = self._open, None
        signed = [self._delta("signature_delta", "signature", OURS)] if kind == OURS else []
        return [*signed, {"type": "content_block_stop", "index": self._next - 1}] if kind else []

    def text(self, text: str, *, is_reasoning: bool = False) -> list[Json]:
        block = _thinking(text) if is_reasoning else {"type": "text", "text": text}
        return self._events_of(block)

    def _events_of(self, block: Json) -> list[Json]:
        """Text and our reasoning go on in the block that is open."""
        kind = str(block.get("type"))
        if kind.endswith("tool_use"):
            events = self._start(block | {"input": {}}, kind)
            arguments = json.dumps(echoed_object(block.get("input")), ensure_ascii=False)
            return [*events, self._delta("input_json_delta", "partial_json", arguments)]
        strings = _STREAMED.get(kind, {})
        own = OURS if block.get("signature") == OURS else kind
        goes_on = own == self._open and own in ("text", OURS)
        events = [] if goes_on else self._start(block | dict.fromkeys(strings, ""), own)
        keys = [key for key in strings if block.get(key) and (own, key) != (OURS, "signature")]
        return events + [self._delta(strings[key], key, block[key]) for key in keys]

    def close(self, response: Json, held: list[Json], mends: list[Mend]) -> list[Json]:
        blocks = children(response, "content")
        others = [n for n, block in enumerate(blocks) if block.get("type") != "text"]
        rest = [block for n, block in enumerate(blocks) if n not in others[: self._sent_others]]
        message = self._api.mended(response | {"content": rest}, mends[0])
        events, unknown = self._ends_of_unstopped(held), _unknown_deltas(held)
        for block in message["content"]:
            events += self._events_of(block)
            events += [each | {"index": self._next - 1} for each in unknown.pop(_key(block), ())]
        events += self._stop()
        for event in held:
            if event.get("type") == "message_delta":
                stop = {key: message.get(key) for key in ("stop_reason", "stop_sequence")}
                usage = {"usage": message["usage"]} if message.get("usage") else {}
                events.append(event | {"delta": child(event, "delta") | stop} | usage)
            elif not str(event.get("type")).startswith(("message_start", "content_block_")):
                events.append(event)
        return events

    def _ends_of_unstopped(self, held: list[Json]) -> list[Json]:
        late = [it for it in held if self._is_first_attempt and "delta" in it]
        late = [it for it in late if child(it, "delta").get("type") != "text_delta"]
        stops = [{"type": "content_block_stop", "index": index} for index in self._unstopped]
        return [it for it in late if it.get("index") in self._unstopped] + stops

    def agrees(self, response: Json, held: list[Json]) -> bool:
        started = sum(_is_use(child(event, "content_block")) for event in held)
        return started == len(anthropic.read(response).tool_calls)

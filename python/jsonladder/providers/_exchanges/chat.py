"""Chat Completions on the wire."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jsonladder.providers import openai_chat
from jsonladder.providers._exchanges.base import (
    Api,
    Call,
    Mend,
    Phase,
    Rewriter,
    function,
    member,
    objects,
)
from jsonladder.providers._wire import Json, child, children, count, echoed_text, is_blank

_CALL_KEYS = ("tool_calls", "function_call")
_REASONING_KEYS = ("reasoning_content", "reasoning")


class Chat(Api):
    route = "/chat/completions"
    adapter = openai_chat
    names_events = False

    def functions(self, request: Json) -> list[Json]:
        listed = [tool["function"] for tool in objects(request.get("tools")) if "function" in tool]
        listed += objects(request.get("functions"))
        return [function(each, member(each, "parameters")) for each in listed]

    def custom_tools(self, request: Json) -> list[Any]:
        return [member(tool.get("custom"), "name") for tool in objects(request.get("tools"))]

    def has_effects(self, request: Json) -> bool:
        kinds = {str(tool.get("type", "function")) for tool in objects(request.get("tools"))}
        return request.get("web_search_options") is not None or not kinds <= {"function", "custom"}

    def output_format(self, request: Json) -> Any:
        setting = request.get("response_format")
        schema = member(member(setting, "json_schema"), "schema") or member(setting, "schema")
        return {"type": member(setting, "type"), "schema": schema}

    def token_limit(self, request: Json) -> int | None:
        limit = super().token_limit(request)
        return limit and limit * (count(request, "n") or 1)

    def mend_history(self, turns: list[Any]) -> list[Any]:
        return [_with_calls(turn, _sendable) if _has_calls(turn) else turn for turn in turns]

    def choices(self, response: Json) -> dict[int, Json]:
        listed = children(response, "choices")
        if len(listed) < 2 and not (listed and listed[0].get("index")):
            return {0: response}
        is_event = "delta" in listed[0]
        return {
            count(choice, "index") if is_event else position: response
            | {"choices": [choice | {"index": 0}]}
            for position, choice in enumerate(listed)
        }

    def joined(self, choices: list[Json]) -> Json:
        if len(choices) == 1:
            return choices[0]
        listed = [each["choices"][0] | {"index": n} for n, each in enumerate(choices)]
        return choices[0] | {"choices": listed}

    def mended(self, response: Json, mend: Mend) -> Json:
        (choice,), sent = response["choices"], iter(mend.sent)
        message = _with_calls(child(choice, "message"), lambda old: _function(next(sent), old))
        if mend.text is not None:
            message["content"] = _content(message.get("content"), mend.text)
        if mend.reasoning:
            had = {key: it for key in _REASONING_KEYS if isinstance(it := message.get(key), str)}
            for key in [key for key in had if had[key]] or _REASONING_KEYS[:1]:
                message[key] = "\n".join(filter(None, (had.get(key), mend.reasoning)))
        if mend.recovered:
            entries = [
                {"id": call.id, "type": "function", "function": _function(call, {})}
                for call in mend.recovered
            ]
            message["tool_calls"] = entries + children(message, "tool_calls")
            choice = choice | {"finish_reason": "tool_calls"}
        return response | {"choices": [choice | {"message": message}]}

    def phase(self, event: Json) -> Phase:
        choices = children(event, "choices")
        if any(_has_calls(choice.get("delta")) or choice.get("index") for choice in choices):
            return "call"
        return "closing" if any(choice.get("finish_reason") for choice in choices) else "plain"

    def rewriter(self) -> Rewriter:
        return _ChunkRewriter(self)


def _has_calls(message: Any) -> bool:
    return isinstance(message, dict) and any(map(message.get, _CALL_KEYS))


def _with_calls(message: Json, changed: Callable[[Json], Json]) -> Json:
    """A copy in which `changed` has replaced the name and the arguments of each function's call."""

    def is_call(body: Any) -> bool:
        return isinstance(body, dict) and any(body.values())

    entries = [
        entry | {"function": changed(entry["function"])}
        if is_call(entry.get("function")) and not is_call(entry.get("custom"))
        else entry
        for entry in objects(message.get("tool_calls"))
    ]
    if not any(is_call(entry.get("function")) for entry in entries):
        legacy: Any = message.get("function_call")
        return message | ({"function_call": changed(legacy)} if is_call(legacy) else {})
    return message | {"tool_calls": entries}


def _sendable(call: Json) -> Json:
    arguments = call.get("arguments")
    return call if isinstance(arguments, dict) else call | {"arguments": echoed_text(arguments)}


def _function(call: Call | None, old: Json) -> Json:
    return old if call is None else old | {"name": call.name, "arguments": call.arguments}


def _content(old: Any, text: str) -> Any:
    others = [part for part in objects(old) if part.get("type") != "text"]
    return [*others, {"type": "text", "text": text}] if others else text or None


class _ChunkRewriter(Rewriter):
    def __init__(self, api: Chat) -> None:
        self._api = api
        self._head: Json = {}
        self._has_role: set[int] = set()

    def received(self, event: Json) -> None:
        if event.get("choices") and not self._head:
            self._head = {key: event[key] for key in event if key not in ("choices", "usage")}

    def passed(self, event: Json) -> None:
        if any(child(choice, "delta").get("role") for choice in children(event, "choices")):
            self._has_role.add(0)

    def _chunk(self, delta: Json, index: int = 0) -> Json:
        role = {} if index in self._has_role else {"role": "assistant"}
        self._has_role.add(index)
        choice = {"index": index, "delta": role | delta, "finish_reason": None}
        return self._head | {"choices": [choice]}

    def text(self, text: str, *, is_reasoning: bool = False) -> list[Json]:
        return [self._chunk({_REASONING_KEYS[0] if is_reasoning else "content": text})]

    def close(self, response: Json, held: list[Json], mends: list[Mend]) -> list[Json]:
        ends: dict[int, tuple[Any, list[Json]]] = {}
        chunks: list[Json] = []
        parts = self._api.choices(response).values()
        for index, (part, mend) in enumerate(zip(parts, mends, strict=True)):
            (choice,) = self._api.mended(part, mend)["choices"]
            ends[index] = choice["finish_reason"], _last_deltas(choice["message"], mend)

        chunks += [self._chunk({}, index) for index in ends if index not in self._has_role]

        def flush(index: int) -> None:
            reason, deltas = ends.get(index, (None, []))
            ends[index] = reason, []
            chunks.extend(self._chunk(delta, index) for delta in deltas)

        # What the held chunks have beside text and calls goes on, in its order.
        for event in held:
            rest = []
            for choice in children(event, "choices"):
                index, taken = count(choice, "index"), ("role", "content", *_CALL_KEYS)
                delta = {k: v for k, v in child(choice, "delta").items() if k not in taken}
                if choice.get("finish_reason"):
                    flush(index)
                    rest.append(choice | {"delta": delta, "finish_reason": ends[index][0]})
                elif not is_blank(choice | {"index": None, "delta": delta}):
                    rest.append(choice | {"delta": delta})
            own = event.keys() - self._head.keys() - {"choices", "usage"}
            if rest or own or event.get("usage") or not event.get("choices"):
                usage = {"usage": response["usage"]} if event.get("usage") else {}
                same = {"id": self._head["id"]} if "id" in event.keys() & self._head else {}
                chunks.append(
                    event | same | usage | ({"choices": rest} if "choices" in event else {})
                )
        for index in list(ends):
            flush(index)
        return chunks

    def agrees(self, response: Json, held: list[Json]) -> bool:
        return _joined_by_index(held, "delta") == _joined_by_index([response], "message")


def _joined_by_index(parts: list[Json], holder: str) -> list[list[str]]:
    """The name and the arguments of each call, as an SDK puts them together."""
    calls: dict[Any, tuple[list[Any], list[Any]]] = {}
    for choice in (choice for part in parts for choice in children(part, "choices")):
        for position, entry in enumerate(children(child(choice, holder), "tool_calls")):
            body = child(entry, "function") | child(entry, "custom")
            place = count(entry, "index") if holder == "delta" else position
            name, arguments = calls.setdefault((count(choice, "index"), place), ([], []))
            name.append(body.get("name") or "")
            arguments.append(body.get("arguments") or body.get("input") or "")
    joined = (["".join(map(str, pieces)) for pieces in calls[key]] for key in sorted(calls))
    return list(filter(any, joined))


def _last_deltas(message: Json, mend: Mend) -> list[Json]:
    entries = children(message, "tool_calls")
    deltas: list[Json] = [
        {_REASONING_KEYS[0]: mend.reasoning},
        {"content": mend.text},
        {"function_call": message.get("function_call")},
        *(
            {"tool_calls": [{"id": f"call_{n}"} | one | {"index": n}]}
            for n, one in enumerate(entries)
        ),
    ]
    return [delta for delta in deltas if any(delta.values())]

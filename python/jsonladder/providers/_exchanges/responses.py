"""The Responses API on the wire."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from typing import Any

from jsonladder.providers import openai_responses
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
from jsonladder.providers._wire import Json, as_text, child, children, count, echoed_text, string

_CLIENT_TOOLS = ("function", "custom", "namespace", "local_shell", "apply_patch", "computer")
_ENDS = ("response.completed", "response.incomplete", "response.failed", "response.cancelled")
# For each type of item with text: the type of its part, and the start of that part's events.
_PARTS = {
    "message": ("output_text", "response.output_text"),
    "reasoning": ("reasoning_text", "response.reasoning_text"),
}
_ARGUMENTS = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
}
_OF_ARGUMENTS = tuple(start for _, start in _ARGUMENTS.values())
# The events that are written anew from the items.
_OF_ITEMS = (*_OF_ARGUMENTS, "response.output_", "response.content_part.", "response.refusal.")
_OF_ITEMS += ("response.reasoning_",)
# Starts the id of a call that the server knows only as text.
_RECOVERED = "call_jl_"


class Responses(Api):
    route = "/responses"
    adapter = openai_responses
    history = "input"
    continues = "previous_response_id"

    def functions(self, request: Json) -> list[Json]:
        return [
            function(tool, tool.get("parameters")) | ({"namespace": group} if group else {})
            for group, tool in _tools_in(request, "function")
        ]

    def custom_tools(self, request: Json) -> list[Any]:
        return [tool.get("name") for _, tool in _tools_in(request, "custom")]

    def has_effects(self, request: Json) -> bool:
        is_stored = any(map(request.get, ("conversation", "previous_response_id", "background")))
        return is_stored or not all(map(_is_the_clients, objects(request.get("tools"))))

    def output_format(self, request: Json) -> Any:
        return member(request.get("text"), "format")

    def mend_history(self, turns: list[Any]) -> list[Any]:
        calls = [item for item in objects(turns) if item.get("type") == "function_call"]
        known = {str(item.get("call_id")) for item in calls}

        def sendable(item: Json) -> Json:
            call_id = str(item.get("call_id"))
            if call_id.startswith(_RECOVERED) and call_id not in known:
                output = as_text(item.get("output"))
                return {"role": "user", "content": f"The tool that you called gave:\n{output}"}
            if item.get("type") == "function_call":
                item = item | {"arguments": echoed_text(item.get("arguments"))}
            return {key: item[key] for key in item if key != "id"} if _is_ours(item) else item

        unknown = ("reasoning", "item_reference", None)
        kept = [
            it for it in turns if not _is_ours(it) or "role" in it or it.get("type") not in unknown
        ]
        return [sendable(item) if isinstance(item, dict) else item for item in kept]

    def mended(self, response: Json, mend: Mend) -> Json:
        sent = iter(mend.sent)
        items = [
            _function_call(call, item)
            if item.get("type") == "function_call" and (call := next(sent))
            else item
            for item in children(response, "output")
        ]
        if mend.text is not None:
            first = next(filter(_is_answer, items), None)
            new = [_item("reasoning", mend.reasoning)] if mend.reasoning else []
            new += [_item("message", mend.text, first)] if mend.text else []
            for call in mend.recovered:
                ids = {"id": _new_id("fc"), "call_id": f"{_RECOVERED}{call.id}"}
                new.append(_function_call(call, {"type": "function_call", **ids}))
                new[-1]["status"] = "completed"
            items = in_place_of_text(items, _is_answer, new)
        return response | {"output": items}

    def phase(self, event: Json) -> Phase:
        kind, item = string(event, "type"), child(event, "item")
        if kind in _ENDS:
            return "last"
        items = [item, *children(child(event, "response"), "output")]
        if kind.startswith(_OF_ARGUMENTS) or any(map(_is_call, items)):
            return "call"
        is_opener = item.get("type") == "message" or kind == "response.content_part.added"
        return "opener" if is_opener and kind.endswith(".added") else "plain"

    def rewriter(self) -> Rewriter:
        return _ItemRewriter(self)

    def error_event(self, body: Json) -> Json:
        # The API's own fields are flat, and the SDK raises only for `error`.
        return child(body, "error") | body | {"type": "error"}


def _tools_in(request: Json, kind: str) -> Iterator[tuple[Any, Json]]:
    """Each with its namespace. A search for tools adds those that it finds to the history."""
    for holder in (request, *objects(request.get("input"))):
        for tool in objects(holder.get("tools")):
            group = tool.get("name") if tool.get("type") == "namespace" else None
            members = objects(tool.get("tools")) if group else [tool]
            yield from ((group, each) for each in members if each.get("type") == kind)


def _is_the_clients(tool: Json) -> bool:
    if tool.get("type") == "shell":
        return member(tool.get("environment"), "type") in (None, "local")
    return str(tool.get("type")).startswith(_CLIENT_TOOLS) or tool.get("execution") == "client"


def _is_call(item: Json) -> bool:
    kind = str(item.get("type"))
    return kind in (*_ARGUMENTS, "mcp_approval_request") or (
        kind.endswith("_call") and "call_id" in item
    )


def _is_answer(item: Json) -> bool:
    refuses = any(part.get("type") == "refusal" for part in objects(item.get("content")))
    return item.get("type") == "message" and item.get("phase") != "commentary" and not refuses


def _new_id(prefix: str) -> str:
    return f"{prefix}_{OURS}_{secrets.token_hex(8)}"


def _is_ours(item: Any) -> bool:
    return f"_{OURS}_" in str(member(item, "id"))


def _is_written(item: Json) -> bool:
    """Whether its text comes from a mend: it is the answer, or reasoning that we have moved."""
    return _is_answer(item) or (_is_ours(item) and item.get("type") == "reasoning")


def _function_call(call: Call, old: Json) -> Json:
    named = {key: old[key] for key in old if key != "namespace"} | {"name": call.name}
    grouped = {"namespace": call.namespace} if call.namespace else {}
    return named | grouped | {"arguments": call.arguments}


def _part(kind: str, text: str) -> Json:
    part = {"type": _PARTS[kind][0], "text": text}
    return part | {"annotations": []} if kind == "message" else part


def _item(kind: str, text: str, old: Json | None = None) -> Json:
    """A message or a piece of reasoning, with the other fields of `old` and of its first part."""
    own: Json = {"role": "assistant"} if kind == "message" else {"summary": []}
    own |= {"id": _new_id("msg" if kind == "message" else "rs"), "type": kind} | (old or {})
    first = next(iter(children(own, "content")), {})
    kept = first if first.get("type") == _PARTS[kind][0] else {}
    return own | {"status": "completed", "content": [_part(kind, text) | kept | {"text": text}]}


class _ItemRewriter(Rewriter):
    def __init__(self, api: Responses) -> None:
        self._api = api
        self._sequence = 0
        self._id: Any = None
        self._items: list[Json] = []
        """All that the client has been told of."""
        self._open: dict[int, list[str]] = {}
        """The text of each that is open, by its place. llama.cpp ends none before the reply."""
        self._with_part: set[int] = set()
        self._earlier = 0
        """How many of the items are of attempts that were refused."""

    def passed(self, event: Json) -> None:
        self._sequence = count(event, "sequence_number") + 1
        self._id = self._id or child(event, "response").get("id")
        kind, item = string(event, "type").removeprefix("response."), child(event, "item")
        if kind == "output_item.added" or (kind == "output_item.done" and not self._open):
            self._open[len(self._items)] = []
            self._items.append(item)
        if not self._open:
            return
        item_id = event.get("item_id") or item.get("id")
        at = max(self._open, key=lambda at: (self._items[at].get("id") == item_id, at))
        if kind == "output_item.done":
            self._items[at] = item
            del self._open[at]
        elif kind == "content_part.added":
            self._with_part.add(at)
        elif kind in ("output_text.delta", "reasoning_text.delta"):
            self._open[at].append(string(event, "delta"))

    def abandon(self) -> None:
        self._earlier = len(self._items)

    def _event(self, kind: str, **fields: Any) -> Json:
        self._sequence += 1
        return {"type": kind, **fields, "sequence_number": self._sequence - 1}

    def _of_item(self, at: int, kind: str, **fields: Any) -> Json:
        if "item" not in fields:
            fields = {"item_id": self._items[at].get("id")} | fields
        return self._event(kind, output_index=at, **fields)

    def _of_text(self, at: int, phase: str, **text: str) -> Json:
        kind = self._items[at]["type"]
        logprobs: Json = {"logprobs": []} if kind == "message" else {}
        return self._of_item(at, f"{_PARTS[kind][1]}.{phase}", content_index=0, **text, **logprobs)

    @property
    def _last(self) -> int:
        return len(self._items) - 1

    def _add(self, item: Json, **emptied: Any) -> list[Json]:
        events = self._finish(self._last) if self._open and _is_written(self._items[-1]) else []
        if "id" in item and any(each.get("id") == item["id"] for each in self._items):
            item = item | {"id": _new_id(str(item["id"]).partition("_")[0])}
        self._items.append(item)
        self._open[self._last] = []
        begun = item | emptied | ({"status": "in_progress"} if "status" in item else {})
        return [*events, self._of_item(self._last, "response.output_item.added", item=begun)]

    def _finish(self, at: int) -> list[Json]:
        if (pieces := self._open.pop(at, None)) is None:
            return []
        item, events = self._items[at], []
        if (pieces or at in self._with_part) and item.get("type") in _PARTS:
            item = self._items[at] = _item(item["type"], "".join(pieces), item)
        if at in self._with_part and item.get("type") in _PARTS:
            part = item["content"][0]
            events.append(self._of_text(at, "done", text=part["text"]))
            events += [self._of_item(at, "response.content_part.done", content_index=0, part=part)]
        return [*events, self._of_item(at, "response.output_item.done", item=item)]

    def text(self, text: str, *, is_reasoning: bool = False) -> list[Json]:
        return self._more(_item("reasoning" if is_reasoning else "message", text))

    def _more(self, item: Json) -> list[Json]:
        """The events of an item's text, which goes on in the item that is open."""
        kind, text = item["type"], item["content"][0]["text"]
        goes_on = self._last in self._open and _is_written(self._items[-1])
        events = [] if goes_on and self._items[-1]["type"] == kind else self._add(item, content=[])
        if (at := self._last) not in self._with_part:
            self._with_part.add(at)
            part = _part(kind, "")
            events += [self._of_item(at, "response.content_part.added", content_index=0, part=part)]
        self._open[at].append(text)
        return [*events, self._of_text(at, "delta", delta=text)]

    def _events_of(self, item: Json) -> list[Json]:
        if _is_written(item):
            return self._more(item)
        if (streamed := _ARGUMENTS.get(string(item, "type"))) is None:
            return self._add(item) + self._finish(self._last)
        key, start = streamed
        events, whole, at = self._add(item, **{key: ""}), item.get(key), self._last
        events.append(self._of_item(at, f"{start}.delta", delta=whole))
        events.append(self._of_item(at, f"{start}.done", name=item.get("name"), **{key: whole}))
        return events + self._finish(at)

    def close(self, response: Json, held: list[Json], mends: list[Mend]) -> list[Json]:
        items = children(response, "output")
        others = [n for n, item in enumerate(items) if not _is_answer(item)]
        sent = [n for n, it in enumerate(self._items) if n >= self._earlier and not _is_written(it)]
        for at, n in zip(sent, others, strict=False):
            if at in self._open and not _is_call(items[n]):
                self._items[at] = items[n]  # It may have got a signature since it began.
                self._open[at] = [string(part, "text") for part in children(items[n], "content")]
        left = [at for at in self._open if at < self._last or not _is_written(self._items[at])]
        events = [event for at in left for event in self._finish(at)]
        rest = [it for n, it in enumerate(items) if n not in others[: len(sent)] or _is_call(it)]
        response = self._api.mended(response | {"output": rest}, mends[0])
        events += [event for item in response["output"] for event in self._events_of(item)]
        events += self._finish(self._last)
        # The API refuses reasoning without the item that it led to, and that was never sent.
        earlier = self._items[: self._earlier]
        while earlier and earlier[-1].get("type") == "reasoning" and not _is_ours(earlier[-1]):
            earlier.pop()
        response["output"] = earlier + self._items[self._earlier :]
        if self._id not in (None, last := response.get("id")):
            response["id"] = self._id  # The SDK refuses a stream whose id changes.
            self.renamed = str(self._id), last
        places = {item.get("id"): at for at, item in enumerate(self._items)}
        for event in held:
            fields = {key: event[key] for key in event if key not in ("type", "sequence_number")}
            if (kind := string(event, "type")) in _ENDS:
                events.append(self._event(kind, **fields | {"response": response}))
            elif not kind.startswith(_OF_ITEMS) and fields.keys().isdisjoint(("response", "item")):
                if "output_index" in fields and (item_id := str(fields.get("item_id"))) in places:
                    fields["output_index"] = places[item_id]
                events.append(self._event(kind, **fields))
        return events

    def agrees(self, response: Json, held: list[Json]) -> bool:
        def calls(items: list[Json]) -> set[str]:
            return {f"{it.get('call_id')} {it.get('name')}" for it in items if _is_call(it)}

        return calls([child(event, "item") for event in held]) <= calls(response["output"])

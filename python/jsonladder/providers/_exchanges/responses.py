"""The Responses API on the wire."""

from __future__ import annotations

import secrets
from typing import Any

from jsonladder.providers import openai_responses
from jsonladder.providers._exchanges.base import (
    OURS,
    Api,
    Call,
    Mend,
    Rewriter,
    Role,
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
# Starts the id of a call that the server knows only as text.
_RECOVERED = "call_jl_"


class Responses(Api):
    route = "/responses"
    adapter = openai_responses
    history = "input"
    continues = "previous_response_id"

    def functions(self, request: Json) -> list[Json]:
        # A search for tools adds those that it finds to the history.
        holders = [request, *objects(request.get("input"))]
        return [one for holder in holders for one in _functions_among(holder.get("tools"))]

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

        kept = [it for it in turns if not (_is_ours(it) and it.get("type") == "reasoning")]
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

    def role(self, event: Json) -> Role:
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


def _functions_among(tools: Any) -> list[Json]:
    found = []
    for tool in objects(tools):
        if tool.get("type") == "function":
            found.append(function(tool, tool.get("parameters")))
        elif tool.get("type") == "namespace":
            inner = [one for one in objects(tool.get("tools")) if one.get("type") == "function"]
            members = _functions_among(inner)
            found.append({"type": "namespace", "name": tool.get("name"), "tools": members})
    return found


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
    return item.get("type") == "message" and item.get("phase") != "commentary"


def _new_id(prefix: str) -> str:
    return f"{prefix}_{OURS}_{secrets.token_hex(8)}"


def _is_ours(item: Any) -> bool:
    return f"_{OURS}_" in str(member(item, "id"))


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
    return own | {"status": "completed", "content": [kept | _part(kind, text)]}


class _ItemRewriter(Rewriter):
    def __init__(self, api: Responses) -> None:
        self._api = api
        self._sequence = 0
        self._id: Any = None
        self._items: list[Json] = []
        """All that the client has been told of. The last may be open."""
        self._pieces: list[str] | None = None
        """The text of the last item, while that is open."""
        self._has_part = False
        self._earlier = 0
        """How many of the items are of attempts that were refused."""

    def passed(self, event: Json) -> None:
        self._sequence = count(event, "sequence_number") + 1
        self._id = self._id or child(event, "response").get("id")
        match string(event, "type").removeprefix("response."):
            case "output_item.added":
                self._items.append(child(event, "item"))
                self._pieces, self._has_part = [], False
            case "output_item.done":
                self._items[-1:] = [
                    *self._items[-1:] * (self._pieces is None),
                    child(event, "item"),
                ]
                self._pieces = None
            case "content_part.added":
                self._has_part = True
            case "output_text.delta" | "reasoning_text.delta" if self._pieces is not None:
                self._pieces.append(string(event, "delta"))

    def abandon(self) -> None:
        self._earlier = len(self._items)

    def _event(self, kind: str, **fields: Any) -> Json:
        self._sequence += 1
        return {"type": kind, **fields, "sequence_number": self._sequence - 1}

    def _of_item(self, kind: str, **fields: Any) -> Json:
        if "item" not in fields:
            fields = {"item_id": self._items[-1].get("id")} | fields
        return self._event(kind, output_index=len(self._items) - 1, **fields)

    def _of_text(self, phase: str, **text: str) -> Json:
        kind = self._items[-1]["type"]
        logprobs: Json = {"logprobs": []} if kind == "message" else {}
        return self._of_item(f"{_PARTS[kind][1]}.{phase}", content_index=0, **text, **logprobs)

    def _add(self, item: Json, **emptied: Any) -> list[Json]:
        events = self._finish()
        if "id" in item and any(each.get("id") == item["id"] for each in self._items):
            item = item | {"id": _new_id(str(item["id"]).partition("_")[0])}
        self._items.append(item)
        self._pieces, self._has_part = [], False
        begun = item | emptied | ({"status": "in_progress"} if "status" in item else {})
        return [*events, self._of_item("response.output_item.added", item=begun)]

    def _finish(self) -> list[Json]:
        pieces, self._pieces, events = self._pieces, None, []
        if pieces is None:
            return []
        if self._has_part and (kind := self._items[-1].get("type")) in _PARTS:
            item = self._items[-1] = _item(str(kind), "".join(pieces), self._items[-1])
            part = item["content"][0]
            events.append(self._of_text("done", text=part["text"]))
            events.append(self._of_item("response.content_part.done", content_index=0, part=part))
        return [*events, self._of_item("response.output_item.done", item=self._items[-1])]

    def text(self, text: str, *, is_reasoning: bool = False) -> list[Json]:
        return self._more(_item("reasoning" if is_reasoning else "message", text))

    def _more(self, item: Json) -> list[Json]:
        """The events of an item's text, which goes on in the item that is open."""
        kind, text = item["type"], item["content"][0]["text"]
        goes_on = self._pieces is not None and self._items[-1].get("type") == kind
        events = [] if goes_on else self._add(item, content=[])
        if not self._has_part:
            self._has_part, part = True, _part(kind, "")
            events.append(self._of_item("response.content_part.added", content_index=0, part=part))
        assert self._pieces is not None
        self._pieces.append(text)
        return [*events, self._of_text("delta", delta=text)]

    def _events_of(self, item: Json) -> list[Json]:
        if _is_answer(item) or (_is_ours(item) and item["type"] == "reasoning"):
            return self._more(item)
        if (streamed := _ARGUMENTS.get(string(item, "type"))) is None:
            return self._add(item)
        key, start = streamed
        events, whole = self._add(item, **{key: ""}), item.get(key)
        events.append(self._of_item(f"{start}.delta", delta=whole))
        return [*events, self._of_item(f"{start}.done", name=item.get("name"), **{key: whole})]

    def close(self, response: Json, held: list[Json], mends: list[Mend]) -> list[Json]:
        sent = sum(not _is_answer(it) and not _is_ours(it) for it in self._items[self._earlier :])
        items = children(response, "output")
        others = [n for n, item in enumerate(items) if not _is_answer(item)]
        rest = [item for n, item in enumerate(items) if n not in others[:sent]]
        response = self._api.mended(response | {"output": rest}, mends[0])
        events = [event for item in response["output"] for event in self._events_of(item)]
        events += self._finish()
        # The API refuses reasoning without the item that it led to, and that was never sent.
        earlier = self._items[: self._earlier]
        while earlier and earlier[-1].get("type") == "reasoning" and not _is_ours(earlier[-1]):
            earlier.pop()
        response["output"] = earlier + self._items[self._earlier :]
        if self._id not in (None, last := response.get("id")):
            response["id"] = self._id  # The SDK refuses a stream whose id changes.
            self.renamed = str(self._id), last
        for event in held:
            fields = {key: event[key] for key in event if key not in ("type", "sequence_number")}
            if (kind := string(event, "type")) in _ENDS:
                events.append(self._event(kind, **fields | {"response": response}))
            elif fields.keys().isdisjoint(("response", "item", "item_id", "output_index")):
                events.append(self._event(kind, **fields))
        return events

    def agrees(self, response: Json, held: list[Json]) -> bool:
        def calls(items: list[Json]) -> set[str]:
            return {f"{it.get('call_id')} {it.get('name')}" for it in items if _is_call(it)}

        return calls([child(event, "item") for event in held]) <= calls(response["output"])

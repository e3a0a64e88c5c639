"""What a guard on the wire needs to know of an API."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from jsonladder.providers._adapter import Adapter
from jsonladder.providers._wire import Json, count

Phase = Literal["plain", "opener", "call", "closing", "last"]
"""Of an event. An opener is of use only with what follows it, and `last` ends the stream."""

OURS = "jsonladder"
"""Marks what we have put into a turn, and the API would not take back."""


@dataclass(frozen=True, slots=True)
class Call:
    """An approved call, with its arguments as JSON."""

    id: str | None
    name: str
    namespace: str | None
    arguments: str


@dataclass(frozen=True, slots=True)
class Mend:
    """How a reply is to change."""

    text: str | None = None
    """In place of all its text, unless it is None."""
    reasoning: str = ""
    """What was taken out of the text."""
    recovered: list[Call] = field(default_factory=list)
    """The calls that were."""
    sent: list[Call | None] = field(default_factory=list)
    """One for each call of a function that the API has sent, or None if it stays as it is."""

    def __bool__(self) -> bool:
        return self.text is not None or any(self.sent)


class Rewriter(ABC):
    """Follows the events that a client has been sent, and writes others in place of the rest."""

    renamed: tuple[str, Any] | None = None
    """The id that the client has for the turn, and that of the attempt which was approved."""

    def received(self, event: Json) -> None:  # noqa: B027
        """Take note of any event of the server's."""

    @abstractmethod
    def passed(self, event: Json) -> None:
        """Take note of an event that has gone to the client as it came."""

    @abstractmethod
    def text(self, text: str, *, is_reasoning: bool = False) -> list[Json]:
        """The events that add to the text, or to the reasoning."""

    @abstractmethod
    def close(self, response: Json, held: list[Json], mends: list[Mend]) -> list[Json]:
        """The events that end the turn as `response` does, with a mend for each choice.

        Each mend has the text that is not sent yet. `held` are the events that are not.
        """

    def abandon(self) -> None:  # noqa: B027
        """Later events are those of another attempt."""

    def agrees(self, response: Json, held: list[Json]) -> bool:
        """Whether a client would find no other calls in the events than `response` has."""
        return True


class Api(ABC):
    route: ClassVar[str]
    adapter: ClassVar[Adapter]
    history: ClassVar[str] = "messages"
    """The key of a request's earlier turns."""
    continues: ClassVar[str] = ""
    """The key under which a request names a reply that the server has stored."""
    keep_alive: ClassVar[bytes] = b": keep-alive\n\n"
    names_events: ClassVar[bool] = True
    """Whether an event's type is also its name in the stream. If not, `[DONE]` ends that."""
    arguments_are_text: ClassVar[bool] = True

    @abstractmethod
    def functions(self, request: Json) -> list[Json]:
        """The definitions of the tools that take JSON, each perhaps with its `namespace`."""

    def custom_tools(self, request: Json) -> list[Any]:
        """The names of those that take free text."""
        return []

    @abstractmethod
    def has_effects(self, request: Json) -> bool:
        """Whether sending it again would do something again."""

    @abstractmethod
    def output_format(self, request: Json) -> Any:
        """The setting that asks for JSON, with its `type` and perhaps a `schema`."""

    def token_limit(self, request: Json) -> int | None:
        limits = (count(request, key) for key in reversed(self.adapter.token_settings))
        return next((limit for limit in limits if limit > 0), None)  # llama.cpp has -1 for none.

    @abstractmethod
    def mend_history(self, turns: list[Any]) -> list[Any]:
        """The turns, with nothing in them that the API would refuse for ever."""

    def choices(self, response: Json) -> dict[int, Json]:
        """A response or an event, as one for each of its choices."""
        return {0: response}

    def joined(self, choices: list[Json]) -> Json:
        """The response that has these choices."""
        return choices[0]

    @abstractmethod
    def mended(self, response: Json, mend: Mend) -> Json:
        """A copy of a response with one choice. Its other fields stay."""

    @abstractmethod
    def phase(self, event: Json) -> Phase:
        """Raises ResponseError for an event with a call that the adapter would not see."""

    @abstractmethod
    def rewriter(self) -> Rewriter:
        """One for a new stream."""

    def error(self, message: str, code: str, status: int) -> Json:
        """The body of an error."""
        kind = "invalid_request_error" if status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def error_event(self, body: Json) -> Json:
        """The event that ends a stream with what `error` gave."""
        return body

    def frame(self, event: Json) -> bytes:
        """An event as it stands in the stream."""
        name = f"event: {event['type']}\n" if self.names_events and "type" in event else ""
        return f"{name}data: {json.dumps(event, separators=(',', ':'))}\n\n".encode()


def objects(value: Any) -> list[Json]:
    """The objects of a list in a request. What is of another shape is for the server to refuse."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def member(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def function(heading: Any, schema: Any) -> Json:
    """A tool's definition, with only what decides a verdict."""
    if isinstance(schema, dict):  # Programs in Go write null for an empty `required`.
        schema = {key: value for key, value in schema.items() if value is not None}
    return {"name": member(heading, "name"), "parameters": schema}

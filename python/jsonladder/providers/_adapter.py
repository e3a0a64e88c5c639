"""The shape that all five adapters share. A subclass supplies tables and the wire format."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from jsonladder._agents.guard import rejection
from jsonladder._agents.reply import Message, Reply, Stop, ToolCall, received
from jsonladder._agents.toolbox import Toolbox
from jsonladder._errors import SchemaError
from jsonladder._lowering import lower
from jsonladder._lowering.dialects import DIALECTS, ENGINES, UNENFORCED, Dialect
from jsonladder._lowering.limits import check_request
from jsonladder._lowering.restore import Restorer
from jsonladder.providers import _accumulator
from jsonladder.providers._model import Model
from jsonladder.providers._wire import Json, ResponseError, child, error_text, optional, plain

if TYPE_CHECKING:
    from jsonladder._native import Result

_ADAPTERS: list[Adapter] = []


def stop_table(**groups: str) -> dict[str, Stop]:
    """{provider's value: our stop}, from each of our stops with the values that mean it."""
    table: dict[str, Any] = {v: stop for stop, values in groups.items() for v in values.split()}
    return table


class Adapter(ABC):
    """One provider's API. Takes plain dicts or the objects of its SDK, and imports no SDK."""

    Accumulator: ClassVar[type[_accumulator.Accumulator]]
    _name: ClassVar[str]
    _title: ClassVar[str]
    _stops: ClassVar[Mapping[str, Stop]]
    _tool_names: ClassVar[str]
    _output_tokens: ClassVar[tuple[str, str]]
    _serves_engines: ClassVar[bool] = False

    def __init__(self) -> None:
        self.Accumulator._adapter = self
        _ADAPTERS.append(self)

    def __repr__(self) -> str:
        return f"jsonladder.providers.{self._name}"

    def lower(self, schema: Any, *, engine: str | None = None) -> Json:
        """The part of `schema` that the API enforces, with the rest moved into descriptions.

        Raises SchemaError, with the place, for a shape that the API cannot express.
        """
        dialect = self._dialect_of(engine)
        return lower(schema, dialect, object_root=dialect.object_root)

    def output_format(self, schema: Any, *, engine: str | None = None) -> Json:
        """The request's setting that holds the reply's text to `schema`."""
        return self._output_format(self.lower(schema, engine=engine))

    def tool(
        self,
        name: str,
        schema: Any,
        description: str = "",
        *,
        strict: bool = True,
        engine: str | None = None,
    ) -> Json:
        """An entry for the request's `tools`. Without `strict`, any shape can be sent."""
        return self._tool(*self._lowered_tool(name, schema, description, strict, engine))

    def tools(
        self, toolbox: Toolbox, *, strict: bool = True, engine: str | None = None
    ) -> list[Json]:
        """The request's `tools`, checked against the limits that hold for them together."""
        lowered = [
            self._lowered_tool(name, schema, toolbox.descriptions.get(name, ""), strict, engine)
            for name, schema in toolbox.schemas.items()
        ]
        if strict:
            check_request([schema for _, schema, _ in lowered], self._dialect_of(engine))
        return self._tool_list([self._tool(*tool) for tool in lowered])

    def read(self, response: Any, *, max_tokens: int | None = None) -> Reply:
        """The Reply in a response. An error body gives the stop "failed".

        Some servers report a tool call that was cut off as finished. Pass the request's
        `max_tokens`, and a reply with calls that used all of them counts as "truncated".
        """
        try:
            data = _as_object(response)
            if self._is_response(data):
                reply = self._read(data)
            elif data.get("error"):
                reply = Reply(stop="failed")
            else:
                raise ResponseError(self._describe_stranger(data))
            usage, count = self._output_tokens
            used = optional(child(data, usage), count, int) or 0
            max_tokens = max_tokens or optional(data, "max_output_tokens", int)
        except ResponseError as error:
            raise ResponseError(f"not a response of {self._title}: {error}") from None
        if data.get("error"):
            reply = replace(reply, stop="failed", reason=error_text(data["error"]))
        elif reply.stop == "complete" and reply.tool_calls and max_tokens and used >= max_tokens:
            reply = replace(reply, stop="truncated", reason=f"all {max_tokens} tokens were used")
        origin = Restorer(self._name)
        calls = [replace(c, arguments=received(c.arguments, origin)) for c in reply.tool_calls]
        return replace(reply, tool_calls=calls, raw=response, _origin=origin)

    def tool_result(self, call: ToolCall, output: Any) -> Json:
        """The answer to a call that ran: `output` is text or JSON data."""
        return self._tool_result(call, output, is_error=False)

    def tool_error(self, call: ToolCall, result: Result[Any] | str) -> Json:
        """The answer to a call that `guard` refused, or that failed with the given message."""
        message = result if isinstance(result, str) else rejection(result)
        return self._tool_result(call, message, is_error=True)

    def follow_up(self, reply: Reply, answers: Iterable[Json] = ()) -> list[Message]:
        """What to append to the history: the model's whole turn, then an answer to each call."""
        answers = list(answers)
        if len(answers) != len(reply.tool_calls):
            raise ValueError(
                f"the reply has {len(reply.tool_calls)} tool calls but {len(answers)} answers "
                "were given; answer each call with tool_result or tool_error"
            )
        if reply.raw is None:
            raise ValueError(f"follow_up needs a Reply from {self!r}.read or its Accumulator")
        self.read(reply.raw)  # Raises for the reply of another API.
        return self._turn(plain(reply.raw)) + (self._answers(answers) if answers else [])

    def model(
        self,
        client: Any,
        name: str,
        *,
        via: Literal["format", "tool", "prompt"] = "format",
        engine: str | None = None,
        **request: Any,
    ) -> Model:
        """A model for `ask` or `aask`, from the official SDK's client.

        `via` says how the schema reaches the model: as the output format, as a tool that it must
        call, or in the prompt. `request` goes into every request.
        """
        if via not in ("format", "tool", "prompt"):
            raise ValueError(f"via must be 'format', 'tool' or 'prompt', not {via!r}")
        self._dialect_of(engine)
        return Model(self, client, name, request, via, engine)

    def _dialect_of(self, engine: str | None) -> Dialect:
        if engine is None:
            return DIALECTS[self._name]
        if not self._serves_engines:
            raise ValueError("engine= is for servers that are reached through openai_chat")
        if engine not in ENGINES:
            raise ValueError(f"engine must be one of {', '.join(ENGINES)}, not {engine!r}")
        return ENGINES[engine]

    def _lowered_tool(
        self, name: str, schema: Any, description: str, strict: bool, engine: str | None
    ) -> tuple[Json, Json, bool]:
        if not re.fullmatch(self._tool_names, name):
            raise SchemaError(
                f"{self._title} takes tool names of the form {self._tool_names}, not {name!r}"
            )
        dialect = self._dialect_of(engine) if strict else UNENFORCED
        try:
            lowered = lower(schema, dialect, object_root=True)
        except SchemaError as error:
            raise SchemaError(f"tool {name!r}: {error}") from None
        description = description or lowered.get("description", "")
        return (
            {"name": name} | ({"description": description} if description else {}),
            lowered,
            strict,
        )

    def _stop(self, value: str | None) -> Stop:
        return self._stops.get(value or "", "failed")

    def _event(self, event: Any) -> Json:
        data = _as_object(event)
        if not self._is_event(data) and any(
            a._is_response(data) or a._is_event(data) for a in _ADAPTERS
        ):
            raise ResponseError(self._describe_stranger(data))
        return data

    def _describe_stranger(self, data: Json) -> str:
        for adapter in (self, *_ADAPTERS):
            title, name = adapter._title, adapter._name
            if adapter._is_response(data):
                return f"it looks like a response of {title}; use {name}.read"
            if adapter._is_event(data):
                return f"it looks like a stream event of {title}; use {name}.Accumulator"
        return f"its keys are {list(data)[:12]}"

    def _tool_list(self, tools: list[Json]) -> list[Json]:
        return tools

    def _answers(self, answers: list[Json]) -> list[Message]:
        """The messages that carry the answers to one turn's calls."""
        return answers

    def _resumes(self, reply: Reply) -> bool:
        """Whether sending the turn back, and nothing else, makes the model carry on."""
        return False

    def _stored_as(self, reply: Reply, request: Json) -> Json | None:
        """The setting that stands for the history up to `reply`, where the server keeps it."""
        return None

    @abstractmethod
    def _is_response(self, data: Json) -> bool: ...

    @abstractmethod
    def _is_event(self, data: Json) -> bool: ...

    @abstractmethod
    def _read(self, response: Json) -> Reply: ...

    @abstractmethod
    def _turn(self, response: Json) -> list[Message]:
        """The model's turn as history, with its reasoning and signatures."""

    @abstractmethod
    def _output_format(self, lowered: Json) -> Json: ...

    @abstractmethod
    def _tool(self, heading: Json, lowered: Json, strict: bool) -> Json:
        """`heading` has the name and the description."""

    @abstractmethod
    def _tool_result(self, call: ToolCall, output: Any, *, is_error: bool) -> Json: ...

    @abstractmethod
    def _with_format(self, request: Json, output_format: Json) -> Json: ...

    @abstractmethod
    def _with_forced_tool(self, request: Json, tool: Json, name: str) -> Json:
        """`request` with one more tool, which must be called unless the request says otherwise."""

    @abstractmethod
    def _send(self, client: Any, name: str, messages: list[Message], request: Json) -> Any:
        """Call the SDK. Returns a response or a stream, or an awaitable of either."""


def _as_object(value: Any) -> Json:
    if not isinstance(value, Mapping) and not hasattr(value, "model_dump"):
        raise ResponseError(f"expected a dict or the SDK's object, not {type(value).__name__}")
    try:
        data: Json = plain(value)
    except RecursionError:
        raise ResponseError("it is nested too deeply") from None
    return data


def split_system(messages: list[Message]) -> tuple[list[Any], list[Message]]:
    """The contents of the system messages, which some APIs take apart, and the other messages."""
    roles = ("system", "developer")
    system = [message["content"] for message in messages if message.get("role") in roles]
    return system, [message for message in messages if message.get("role") not in roles]

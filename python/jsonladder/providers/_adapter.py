"""The class that every adapter derives from."""

from __future__ import annotations

import pkgutil
import sys
from typing import (
    Any,
    ClassVar,
    Self,
    SupportsIndex,
    TypedDict,
    TypeVar,
    Unpack,
    get_args,
    overload,
)

from jsonladder._agents.format import Format
from jsonladder._agents.reply import Reply
from jsonladder._agents.toolbox import Toolbox
from jsonladder._native import Schema, _is_response, _read_response, _received
from jsonladder.literals import Options
from jsonladder.providers import _accumulator
from jsonladder.providers._model import Model, Via
from jsonladder.providers._reader import origin_for
from jsonladder.providers._streams import AsyncReplyStream, ReplyStream, ReplyText
from jsonladder.providers._wire import Json, ResponseError
from jsonladder.providers._writer import Writer

T = TypeVar("T")


class _AccumulatorSettings(TypedDict, total=False):
    max_tokens: int | None
    assume_complete: bool
    cumulative: bool
    tools: Toolbox | None
    format: str | Format


class StreamOptions(Options, _AccumulatorSettings, total=False):
    """The options of `parse` and of `Accumulator`."""


class _NoStreams(_accumulator.Accumulator):
    def take(self, event: Json) -> None:
        raise ResponseError(f"{self.adapter!r} has no Accumulator, so it reads no streams")

    def response(self) -> Json:
        return {"error": "no event has come"}


class Adapter(Writer):
    """One provider's API. Takes plain dicts or the objects of its SDK, and imports no SDK.

    To add an API, derive from this with the help of `jsonladder.providers.base`.
    """

    Accumulator: type[_accumulator.Accumulator] = _NoStreams
    """Puts a streamed reply together."""

    def __new__(cls, *arguments: Any, **settings: Any) -> Self:
        # Each adapter gets a class of its own, so that two can share the code of one.
        self = super().__new__(cls)
        shared = self.Accumulator
        own = {"adapter": self, "__module__": shared.__module__, "__doc__": shared.__doc__}
        self.Accumulator = type(shared.__name__, (shared,), own)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "Accumulator"}

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if getattr(sys.modules["jsonladder.providers"], self.name, None) is self:
            return pkgutil.resolve_name, (f"jsonladder.providers:{self.name}",)
        return super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        is_ours = type(self).__module__.startswith("jsonladder.providers.")
        return f"jsonladder.providers.{self.name}" if is_ours else self.name

    def model(
        self,
        client: Any,
        name: str,
        *,
        via: Via = "format",
        engine: str | None = None,
        assume_complete: bool = False,
        **request: Any,
    ) -> Model:
        """A model for `ask` or `aask`, from the SDK's client.

        `via` says how the schema reaches the model: as the output format, as a tool to call, in
        the prompt with JSON mode on, or in the prompt alone. `request` goes into every request.
        """
        if via not in get_args(Via):
            raise ValueError(f"via must be 'format', 'tool', 'json' or 'prompt', not {via!r}")
        self.dialect_for(engine)
        return Model(self, self.Accumulator, client, name, request, via, engine, assume_complete)

    @overload
    def stream(
        self,
        events: Any,
        schema: type[T] | Schema[T],
        *,
        tool: str | None = None,
        engine: str | None = None,
        **options: Unpack[StreamOptions],
    ) -> ReplyStream[T]: ...
    @overload
    def stream(
        self,
        events: Any,
        schema: object = None,
        *,
        tool: str | None = None,
        engine: str | None = None,
        **options: Unpack[StreamOptions],
    ) -> ReplyStream[Any]: ...
    def stream(
        self,
        events: Any,
        schema: object = None,
        *,
        tool: str | None = None,
        engine: str | None = None,
        **options: Any,
    ) -> ReplyStream[Any]:
        """`jsonladder.stream` for the SDK's events, with the stop and the lowering known.

        It follows the reply's text, or the arguments of `tool`. `options` are those of `parse` and
        of `Accumulator`.
        """
        return ReplyStream(events, schema, *self._following(tool, engine, options))

    @overload
    def astream(
        self,
        events: Any,
        schema: type[T] | Schema[T],
        *,
        tool: str | None = None,
        engine: str | None = None,
        **options: Unpack[StreamOptions],
    ) -> AsyncReplyStream[T]: ...
    @overload
    def astream(
        self,
        events: Any,
        schema: object = None,
        *,
        tool: str | None = None,
        engine: str | None = None,
        **options: Unpack[StreamOptions],
    ) -> AsyncReplyStream[Any]: ...
    def astream(
        self,
        events: Any,
        schema: object = None,
        *,
        tool: str | None = None,
        engine: str | None = None,
        **options: Any,
    ) -> AsyncReplyStream[Any]:
        """As `stream`, for `async for`. `events` may be a request that is not awaited yet."""
        return AsyncReplyStream(events, schema, *self._following(tool, engine, options))

    def _following(
        self, tool: str | None, engine: str | None, options: Json
    ) -> tuple[ReplyText, Json]:
        keys = _AccumulatorSettings.__optional_keys__ & options.keys()
        settings = {key: options.pop(key) for key in keys}
        if tool is not None or settings.get("tools") is not None:
            # The reasoning is then no part of the text that is followed.
            settings["thinking"] = options.pop("thinking", False)
        text = ReplyText(self.Accumulator(**settings), tool, settings.get("tools"))
        return text, {"dialect": self.dialect_for(engine)} | options


class KnownAdapter(Adapter):
    """One whose responses the core reads, as it does in batches."""

    api: ClassVar[str]
    """The `name` of our adapter for that API."""

    def is_response(self, data: Json) -> bool:
        return _is_response(self.api, data)

    def read_response(self, response: Json) -> Reply:
        if isinstance(reply := _read_response(self.api, response, self.stop_of), str):
            raise ResponseError(reply)
        return reply

    def _receive(self, response: Any) -> tuple[Reply, Json]:
        own, ours = type(self), KnownAdapter
        is_ours = own.read_response is ours.read_response and own.is_response is ours.is_response
        sound = is_ours and _received(self.api, response, self.stop_of, origin_for(self.dialect))
        return sound or super()._receive(response)

"""From an SDK's events to snapshots, partial objects and a verdict."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace
from typing import Any, Self, TypeVar

from jsonladder._agents.ask import awaited
from jsonladder._agents.reply import Reply, ToolCall
from jsonladder._agents.toolbox import Toolbox
from jsonladder._native import Event, Result
from jsonladder._reading.stream import AsyncSnapshots, Follower, Snapshots
from jsonladder.literals import StopWord
from jsonladder.providers._accumulator import Accumulator
from jsonladder.providers._model import arguments_text
from jsonladder.providers._wire import Json, ResponseError

T = TypeVar("T")


class ReplyText:
    """The text that a stream follows: the reply's own, or the arguments of one tool."""

    def __init__(self, accumulator: Accumulator, tool: str | None, tools: Toolbox | None) -> None:
        self.accumulator = accumulator
        self._tool = tool
        self._tools = tools
        self._call: int | None = None
        self._pieces: list[str] = []

    def feed(self, event: Any) -> tuple[str, bool]:
        """The text that `event` adds, and whether it replaces all that came before."""
        withdrawals = self.accumulator._withdrawals
        fragments = [each for each in self.accumulator.feed(event) if not each.is_reasoning]
        if self.accumulator._withdrawals != withdrawals:
            self._call = None
            return self.catch_up(self.accumulator.close())
        if self._tool is not None:
            fragments = [each for each in fragments if self._is_followed(each.name)]
            self._call = fragments[0].call if fragments and self._call is None else self._call
        self._pieces.append("".join(each.text for each in fragments if each.call == self._call))
        return self._pieces[-1], False

    def catch_up(self, reply: Reply) -> tuple[str, bool]:
        """As `feed`, for what `reply` has that no fragment showed."""
        shown, whole = "".join(self._pieces), reply.text
        if self._tool is not None:
            whole = shown if self.refusal(reply) is not None else arguments_text(self._calls(reply))
        self._pieces = [whole]
        return (whole[len(shown) :], False) if whole.startswith(shown) else (whole, True)

    def refusal(self, reply: Reply) -> Result[Any] | None:
        """The toolbox's objection to a followed call that was recovered from the text.

        Its arguments alone do not show that it stood in reasoning, or that its markup was cut.
        """
        recovered = [call for call in self._calls(reply) if call.source is not None]
        if self._tools is None or not recovered:
            return None
        checked = self._tools.check(replace(reply, tool_calls=recovered))
        return next((each.result for each in checked if not each.ok), None)

    def _calls(self, reply: Reply) -> list[ToolCall]:
        return [call for call in reply.tool_calls if self._is_followed(call.name, call.namespace)]

    def _is_followed(self, name: str | None, namespace: str | None = None) -> bool:
        if name is None or self._tool is None:
            return False
        meant = self._tools.resolve(name, namespace) if self._tools else None
        return self._tool in (name, meant)


class _ReplyFollower(Follower[T]):
    _text: ReplyText
    _is_reset = False
    _refusal: Result[T] | None = None

    @property
    def result(self) -> Result[T]:
        """The Result for the whole reply, once the events have run out or after `close`."""
        return super().result if self._refusal is None else self._refusal

    def close(self, stop: StopWord | None = None) -> Result[T]:
        """Stop reading, and give the Result. A reply that had not ended counts as truncated."""
        super().close(stop)
        return self.result

    @property
    def reply(self) -> Reply:
        """The Reply, with its calls and usage, once the events have run out or after `close`."""
        stop, reply = self.result.stop, self._text.accumulator.close()
        return reply if reply.stop == stop else replace(reply, stop=stop)

    def _feed(self, chunk: Any) -> None:
        self._show(*self._text.feed(chunk))

    def _end(self) -> None:
        reply = self._text.accumulator.close()
        self._show(*self._text.catch_up(reply))
        self._refusal = self._text.refusal(reply)
        self._stream.close(reply.stop)

    def _show(self, text: str, replaces: bool) -> None:
        if replaces:
            self._stream, self._is_reset = self._new_stream(), True
        if text:
            self._stream.feed(text)

    def _new_events(self) -> Iterable[Event]:
        resets, self._is_reset = [Event._reset()] * self._is_reset, False
        return [*resets, *super()._new_events()]


class ReplyStream(_ReplyFollower[T], Snapshots[T]):
    """What `adapter.stream` gives. However it ends, it closes the SDK's stream."""

    def __init__(self, source: Any, schema: object, text: ReplyText, options: Json) -> None:
        self._text = text
        self._opened = ExitStack()
        source = _unwrapped(source)
        if isinstance(source, AsyncIterable) or inspect.isawaitable(source):
            raise TypeError("these events are asynchronous; use astream")
        if hasattr(source, "close"):
            self._opened.callback(source.close)
        super().__init__(self._events(source), schema, None, options)

    def _events(self, source: Any) -> Iterator[Any]:
        with self._opened:
            is_helper = not isinstance(source, Iterable)
            yield from self._opened.enter_context(source) if is_helper else source

    def _fail(self) -> None:
        super()._fail()
        self._opened.close()

    def close(self, stop: StopWord | None = None) -> Result[T]:
        """Stop reading, and give the Result. A reply that had not ended counts as truncated."""
        self._opened.close()
        return super().close(stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncReplyStream(_ReplyFollower[T], AsyncSnapshots[T]):
    """What `adapter.astream` gives. To stop early, use `async with` or `aclose`."""

    def __init__(self, source: Any, schema: object, text: ReplyText, options: Json) -> None:
        self._text = text
        self._opened = AsyncExitStack()
        self._own(source := _unwrapped(source))
        super().__init__(self._events(source), schema, None, options)

    def _own(self, source: Any) -> None:
        if close := getattr(source, "aclose", None) or getattr(source, "close", None):
            self._opened.push_async_callback(lambda: awaited(close()))

    async def _events(self, source: Any) -> AsyncIterator[Any]:
        async with self._opened:
            if inspect.isawaitable(source):
                self._own(source := _unwrapped(await source))
            if not isinstance(source, AsyncIterable | Iterable):
                source = await self._opened.enter_async_context(source)
            async for event in source if isinstance(source, AsyncIterable) else _in_thread(source):
                yield event

    async def aclose(self) -> Result[T]:
        """`close`, which also closes the SDK's stream."""
        result = self.close()
        await self._opened.aclose()
        return result

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _unwrapped(source: Any) -> Any:
    if isinstance(source, Mapping) and "stream" in source:  # As boto3 returns it.
        return source["stream"]
    ways = ("__iter__", "__aiter__", "__await__", "__enter__", "__aenter__")
    is_whole = isinstance(source, Mapping | str | bytes) or hasattr(type(source), "model_dump")
    if is_whole or not any(hasattr(source, way) for way in ways):
        raise ResponseError(
            f"expected a stream of events, not {type(source).__name__}; "
            "request one with stream=True, or pass a whole response to read"
        )
    return source


async def _in_thread(events: Iterable[Any]) -> AsyncIterator[Any]:
    """For an SDK that blocks, as boto3 does."""
    remaining, end = iter(events), object()
    while (event := await asyncio.to_thread(next, remaining, end)) is not end:
        yield event

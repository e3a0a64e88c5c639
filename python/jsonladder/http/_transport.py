"""The transports. The exchange is written once, with `await`, and the synchronous one steps it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Iterator
from typing import Any, Generic, TypeVar

import httpx2

from jsonladder.http._exchange import guarded
from jsonladder.http._task import OnResult, Settings
from jsonladder.literals import Allow, Coerce, Deny
from jsonladder.providers._exchanges import api_at

T = TypeVar("T")


class _Guard(Generic[T]):
    _default: type[T]

    def __init__(
        self,
        transport: T | None = None,
        *,
        allow: Allow = "normalized",
        deny: Deny = (),
        coerce: Coerce | None = None,
        independent: bool = False,
        max_attempts: int = 3,
        thinking: bool = False,
        assume_complete: bool = False,
        on_result: OnResult | None = None,
    ) -> None:
        self._settings = Settings(
            {"allow": allow, "deny": deny, "coerce": coerce, "independent": independent},
            max_attempts=max_attempts,
            thinking=thinking,
            assume_complete=assume_complete,
            on_result=on_result,
        )
        self._transport = self._default() if transport is None else transport


def _is_guarded(request: httpx2.Request) -> bool:
    return request.method == "POST" and api_at(request.url.path) is not None


class AsyncTransport(_Guard[httpx2.AsyncBaseTransport], httpx2.AsyncBaseTransport):
    """`Transport`, for `httpx2.AsyncClient`."""

    _default = httpx2.AsyncHTTPTransport

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if not _is_guarded(request):
            return await self._transport.handle_async_request(request)
        await request.aread()
        return await guarded(request, self._transport.handle_async_request, self._settings)

    async def aclose(self) -> None:
        await self._transport.aclose()


class Transport(_Guard[httpx2.BaseTransport], httpx2.BaseTransport):
    """Lets only approved tool calls reach the client, and asks the model again for the others.

    It sends through `transport`. `allow`, `deny`, `coerce` and `independent` are a Toolbox's, and
    `thinking` and `assume_complete` are as for an adapter's `read`. A request is sent at most
    `max_attempts` times. `on_result` gets the Result of each call and of each answer in JSON.
    """

    _default = httpx2.HTTPTransport

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if not _is_guarded(request):
            return self._transport.handle_request(request)
        request.read()
        response = _stepped(guarded(request, self._send, self._settings))
        if isinstance(response.stream, _Awaitable):
            response.stream = response.stream.inner
        elif not isinstance(response.stream, httpx2.SyncByteStream):
            response.stream = _Stepped(response.stream)
        return response

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        response = self._transport.handle_request(request)
        assert isinstance(response.stream, httpx2.SyncByteStream)
        response.stream = _Awaitable(response.stream)
        return response

    def close(self) -> None:
        self._transport.close()


def _stepped(awaitable: Awaitable[T]) -> T:
    """The result of something that never waits, since all that it awaits blocks."""
    try:
        awaitable.__await__().send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise RuntimeError("a synchronous transport has awaited something")


class _Awaitable(httpx2.AsyncByteStream):
    def __init__(self, inner: httpx2.SyncByteStream) -> None:
        self.inner = inner

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self.inner:
            yield chunk

    async def aclose(self) -> None:
        self.inner.close()


class _Stepped(httpx2.SyncByteStream):
    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __iter__(self) -> Iterator[bytes]:
        chunks = aiter(self._inner)
        while (chunk := _stepped(anext(chunks, None))) is not None:
            yield chunk

    def close(self) -> None:
        _stepped(self._inner.aclose())

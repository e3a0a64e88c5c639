"""The side of `serve` that faces one client: its request's body, our response, and its leaving."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2

from jsonladder.http._exchange import KEEP_ALIVE
from jsonladder.http._failure import MOST_BYTES, Failure
from jsonladder.http._relay import QUIET_SECONDS
from jsonladder.providers._exchanges import Api

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

REQUEST_SECONDS = 60
_OF_ONE_HOP = {
    *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization"),
    *(b"proxy-connection", b"te", b"trailer", b"transfer-encoding", b"upgrade"),
}


class Left(Exception):
    """The client has closed its connection."""


def end_to_end(headers: httpx2.Headers) -> list[tuple[bytes, bytes]]:
    """The headers that a proxy passes on."""
    named = {name.lower().encode() for name in headers.get_list("connection", split_commas=True)}
    pairs = ((name.lower(), value) for name, value in headers.raw)
    return [pair for pair in pairs if pair[0] not in _OF_ONE_HOP and pair[0] not in named]


class Client:
    """`origin` is that of a web page which may read the response."""

    def __init__(self, receive: Receive, send: Send, origin: str | None) -> None:
        self._receive, self._send, self._origin = receive, send, origin
        self._keep_alive: Callable[[], bytes] | None = None
        self._takes_event = self._is_finished = False
        self.status: int | None = None
        """Set once the response has begun."""

    async def body(self) -> bytes:
        chunks, size, has_more = [], 0, True
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                while has_more:
                    if (message := await self._receive())["type"] == "http.disconnect":
                        raise Left
                    chunks.append(message.get("body", b""))
                    size, has_more = size + len(chunks[-1]), message.get("more_body", False)
                    if size > MOST_BYTES:
                        why = f"a request may have at most {MOST_BYTES >> 20} MiB"
                        raise Failure(413, "request_too_large", why)
        except TimeoutError:
            why = f"the request did not arrive in {REQUEST_SECONDS} seconds"
            raise Failure(408, "request_timeout", why) from None
        return b"".join(chunks)

    @asynccontextmanager
    async def watched(self, seconds: float) -> AsyncIterator[None]:
        """Ends the work inside with Left if the client leaves, and with TimeoutError in time."""
        async with asyncio.timeout(seconds) as timeout:
            watcher = asyncio.create_task(self._watch(timeout))
            try:
                yield
            except asyncio.CancelledError:
                if watcher.done() and timeout.expired():
                    raise Left from None
                raise
            finally:
                watcher.cancel()

    async def _watch(self, timeout: asyncio.Timeout) -> None:
        message: Message = {}
        while message.get("type") != "http.disconnect":
            with suppress(TimeoutError):
                async with asyncio.timeout(QUIET_SECONDS / 2):
                    message = await self._receive()
            if self._keep_alive and (ping := self._keep_alive()):
                await self._more(ping)
        if not (self._is_finished or timeout.expired()):
            timeout.reschedule(0)

    async def _more(self, body: bytes) -> None:
        await self._send({"type": "http.response.body", "body": body, "more_body": True})

    async def _finish(self, body: bytes = b"") -> None:
        self._is_finished, self._keep_alive = True, None
        await self._send({"type": "http.response.body", "body": body})

    async def respond(self, response: httpx2.Response) -> None:
        headers = end_to_end(response.headers)
        if self._origin is not None:
            headers = [pair for pair in headers if pair[0] != b"access-control-allow-origin"]
            headers += [
                (b"access-control-allow-origin", self._origin.encode()),
                (b"vary", b"origin"),
            ]
        self.status = response.status_code
        await self._send({"type": "http.response.start", "status": self.status, "headers": headers})
        self._keep_alive = response.extensions.get(KEEP_ALIVE)
        self._takes_event = "event-stream" in response.headers.get("content-type", "")
        self._takes_event &= "content-encoding" not in response.headers
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        async for chunk in response.stream:
            await self._more(chunk)
        await self._finish()

    async def fail(self, failure: Failure, api: Api) -> None:
        """Any other response that has begun is left unfinished, which breaks the connection."""
        if self.status is None:
            await self.respond(failure.response(api))
        elif self._takes_event and not self._is_finished:
            await self._finish(b"\n\n" + failure.frame(api))

"""The events of a stream, each with the bytes that it came as."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator
from typing import NamedTuple

import httpx2

from jsonladder.http._failure import MOST_BYTES, Failure


class Frame(NamedTuple):
    raw: bytes
    name: str = ""
    data: str = ""


async def limited(response: httpx2.Response) -> AsyncIterator[bytes]:
    """The body, decompressed."""
    size = 0
    async for chunk in response.aiter_bytes():
        if (size := size + len(chunk)) > MOST_BYTES:
            raise Failure.of_nonsense(f"it is larger than {MOST_BYTES >> 20} MiB")
        yield chunk


async def frames(response: httpx2.Response) -> AsyncGenerator[Frame]:
    """The parser gets a line at a time, so an event ends with the line that it got last."""
    raw: list[bytes] = []

    async def lines() -> AsyncIterator[bytes]:
        waiting = b""
        async for chunk in limited(response):
            pieces = (waiting + chunk).splitlines(keepends=True)
            waiting = pieces.pop() if pieces and pieces[-1].endswith(b"\r") else b""
            for line in pieces:
                if line.startswith(b":") and not any(map(bytes.strip, raw)):
                    yield b"id:\n"  # The parser then reports a keep-alive, which must not wait.
                raw.append(line)
                # After a lone CR the parser would wait to see whether an LF follows.
                yield line + b"\n" if line.endswith(b"\r") else line
        raw.append(waiting)
        yield b"\n\n"  # Some clients take a last event that lacks its blank line.

    headers = {"content-type": "text/event-stream; charset=utf-8-sig"}
    parsed = httpx2.Response(200, headers=headers, content=lines(), request=response.request)
    async for event in httpx2.EventSource(parsed, max_event_size=None):
        frame = Frame(b"".join(raw), event.event, event.data)
        raw.clear()
        yield frame
    yield Frame(b"".join(raw))

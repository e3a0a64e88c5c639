"""One request of a client's, and the attempts that it takes to answer it."""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import httpx2

import jsonladder as jl
from jsonladder.http._failure import Failure, unread_response
from jsonladder.http._frames import frames, limited
from jsonladder.http._relay import Relay
from jsonladder.http._task import Settings, Task, Verdict
from jsonladder.providers import ResponseError
from jsonladder.providers._exchanges import Api, api_at
from jsonladder.providers._wire import Json, error_text, whole_object

Send = Callable[[httpx2.Request], Awaitable[httpx2.Response]]

KEEP_ALIVE = "jsonladder.keep_alive"
"""The extension of a streamed response that gives bytes to send, if its client has waited long."""
_OF_THE_BODY = ("content-length", "content-encoding", "transfer-encoding")
_BROKEN = (httpx2.TransportError, httpx2.DecodingError)


async def guarded(request: httpx2.Request, send: Send, settings: Settings) -> httpx2.Response:
    """The response to a request whose body has been read, if it goes to a known route."""
    api = api_at(request.url.path)
    assert api is not None
    body = _object_in(request)
    if body is None:
        return await _unread(request, send, api)
    changes = {}
    if isinstance(turns := body.get(api.history), list):
        changes[api.history] = api.mend_history(turns)
    if api.continues in body:
        changes[api.continues] = settings.stored_as(body[api.continues])
    if any(body[key] != changed for key, changed in changes.items()):
        request = _with_body(request, body := body | changes)
    try:
        task = Task(api, body, settings)
        if not task.has_tools and task.schema is None:
            return await send(request)
        return await _Exchange(task, request, body, send).response()
    except Failure as failure:
        return failure.response(api)


def _object_in(request: httpx2.Request) -> Json | None:
    try:
        content = request.content
        if "content-encoding" in request.headers:
            content = httpx2.Response(200, headers=request.headers, content=content).content
        body = jl.loads(content, allow="exact")
    except (ValueError, httpx2.DecodingError):
        return None
    return body if isinstance(body, dict) else None


async def _unread(request: httpx2.Request, send: Send, api: Api) -> httpx2.Response:
    """A server may take what is no JSON to us, and its calls would then go unchecked."""
    response = await send(request)
    may_have_tools = "content-encoding" in request.headers or b'"tools"' in request.content
    if not (response.is_success and may_have_tools):
        return response
    await response.aclose()
    why = "no reply can be checked, as the request cannot be read: send JSON in UTF-8, uncompressed"
    return Failure(400, "bad_request", why).response(api)


def _without(headers: httpx2.Headers, names: tuple[str, ...]) -> list[tuple[bytes, bytes]]:
    return [pair for pair in headers.raw if pair[0].decode("latin-1").lower() not in names]


def _with_body(request: httpx2.Request, body: Json, *dropped: str) -> httpx2.Request:
    headers, content = _without(request.headers, _OF_THE_BODY + dropped), json.dumps(body).encode()
    return httpx2.Request(
        "POST", request.url, headers=headers, content=content, extensions=request.extensions
    )


def _added(one: Any, other: Any) -> Any:
    """Two reports of usage, with their numbers added up."""
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _added(one.get(key), other.get(key)) for key in other | one}
    is_number = all(type(each) in (int, float) for each in (one, other))
    return one + other if is_number else one if other is None else other


class _Exchange:
    def __init__(self, task: Task, request: httpx2.Request, body: Json, send: Send) -> None:
        self._task, self._request, self._body, self._send = task, request, body, send
        self._api: Api = task.api
        self._has_effects = task.api.has_effects(body)
        self._usages: list[Any] = []

    async def _attempt(self) -> httpx2.Response:
        response = await self._send(self._request)
        response.request = self._request
        return response

    async def response(self) -> httpx2.Response:
        while (upstream := await self._attempt()).is_success:
            kind = upstream.headers.get("content-type", "")
            if "event-stream" in kind or (self._body.get("stream") and "json" not in kind):
                return await self._streamed(upstream)
            try:
                content = b"".join([chunk async for chunk in limited(upstream)])
            finally:
                await upstream.aclose()
            if (approved := self._whole(content)) is not None:
                headers = httpx2.Headers(_without(upstream.headers, _OF_THE_BODY))
                response = unread_response(upstream.status_code, headers, approved)
                response.extensions = upstream.extensions
                return response
        return upstream

    def _whole(self, content: bytes) -> bytes | None:
        """The body for the client, or None if the model is to be asked again."""
        assumes = self._task.settings.assume_complete
        try:
            response = jl.loads(content, allow="exact")
            parts = self._api.choices(response) if isinstance(response, dict) else {0: response}
            replies = [self._api.adapter.read(it, assume_complete=assumes) for it in parts.values()]
        except ValueError as error:
            why = error if isinstance(error, ResponseError) else "it is not JSON"
            raise Failure.of_nonsense(why) from None
        if (verdicts := self._approved(replies, is_streamed=False)) is None:
            return None
        if len(self._usages) == 1 and not any(verdict.mend for verdict in verdicts):
            return content
        mended = [
            self._api.mended(it.reply.raw, it.mend) if it.mend else it.reply.raw for it in verdicts
        ]
        return json.dumps(self._with_usage(self._api.joined(mended))).encode()

    def _with_usage(self, response: Json) -> Json:
        usage = reduce(_added, self._usages)
        return response | {"usage": usage} if usage else response

    def _is_last(self) -> bool:
        """Of the attempt that is yet to be judged."""
        return self._has_effects or len(self._usages) + 1 >= self._task.settings.max_attempts

    def _approved(self, replies: list[jl.Reply], *, is_streamed: bool) -> list[Verdict] | None:
        """The verdict on each choice. With None, the next request is ready."""
        is_last = self._is_last()
        self._usages.append(replies[0].raw.get("usage"))
        verdicts = [
            self._task.judge(it, is_last=is_last, is_streamed=is_streamed) for it in replies
        ]
        refused = next((verdict for verdict in verdicts if verdict.refusal is not None), None)
        if refused is None:
            return verdicts
        if is_last or refused.reply.stop == "refused":
            raise self._spent(refused)
        earlier = self._body.get(self._api.history) or []
        earlier = earlier if isinstance(earlier, list) else [{"role": "user", "content": earlier}]
        self._body = self._body | {self._api.history: [*earlier, *self._feedback(refused)]}
        self._request = _with_body(self._request, self._body, "idempotency-key")
        return None

    def _feedback(self, refused: Verdict) -> list[Any]:
        adapter, reply = self._api.adapter, refused.reply
        assert refused.refusal is not None
        if not reply.tool_calls:
            return adapter.retry_messages(reply, refused.refusal.feedback())
        pairs = zip(reply.tool_calls, refused.answers, strict=True)
        outputs = [jl.ToolOutput(call, answer, refused.refusal) for call, answer in pairs]
        try:
            return adapter.follow_up(reply, outputs)
        except ValueError:  # The answer to a computer's call can only be a screenshot.
            return []

    def _spent(self, refused: Verdict) -> Failure:
        count, reply = len(self._usages), refused.reply
        assert refused.refusal is not None
        what, code = ("tool call", "tool_call") if reply.tool_calls else ("answer", "answer")
        tries = "1 attempt" if count == 1 else f"{count} attempts"
        if self._has_effects:
            tries += ", as a request with server-side tools or a stored conversation is sent once"
        advice = ""
        if reply.stop == "truncated":
            advice = " If the reply ran out of tokens, raise their limit."
        if reply.stop != "complete" and reply.reason in (None, "the stream ended early"):
            advice = " If the server never says why a reply ended, set assume_complete."
        feedback = refused.refusal.feedback()
        message = f"no acceptable {what} in {tries}. The last was refused: {feedback}{advice}"
        return Failure(422, f"{code}_refused", message)

    async def _streamed(self, upstream: httpx2.Response) -> httpx2.Response:
        relay = Relay(self._task)
        chunks = self._relayed(upstream, relay) if self._task.has_tools else self._seen(upstream)
        # Until something has been sent, a failure can still be the response's status.
        body = _Body(await anext(chunks, b""), chunks, self._api)
        headers = _without(upstream.headers, _OF_THE_BODY)
        extensions = upstream.extensions | (
            {KEEP_ALIVE: relay.keep_alive} if self._task.has_tools else {}
        )
        status = upstream.status_code
        return httpx2.Response(status, headers=headers, stream=body, extensions=extensions)

    async def _seen(self, upstream: httpx2.Response) -> AsyncGenerator[bytes]:
        """A stream that has no calls passes untouched, and its answer is judged for the record."""
        accumulator = self._api.adapter.Accumulator(
            assume_complete=self._task.settings.assume_complete
        )
        is_judged = False
        async with aclosing(upstream), aclosing(frames(upstream)) as events:
            async for frame in events:
                event = whole_object(frame.data)
                with suppress(ResponseError):
                    accumulator.feed(event or frame.data if frame.data else {})
                    is_last = self._api.phase(event) == "last" if event else frame.data == "[DONE]"
                    # A client may leave as soon as it has the last event.
                    if not is_judged and (is_judged := is_last or not frame.name):
                        self._task.judge(accumulator.close(), is_last=True, is_streamed=True)
                yield frame.raw

    async def _relayed(self, upstream: httpx2.Response, relay: Relay) -> AsyncGenerator[bytes]:
        while True:
            relay.begin()
            broken: Exception | None = None
            async with aclosing(upstream), aclosing(frames(upstream)) as events:
                try:
                    async for frame in events:
                        yield relay.feed(frame)
                        if relay.has_ended:
                            break
                except _BROKEN as error:
                    broken = error
                except ResponseError as error:
                    broken = Failure.of_nonsense(error)
                if relay.has_failed:
                    return
                if (rest := self._rest(relay, broken)) is not None:
                    yield rest
                    # Reading on to the end lets the connection be used again.
                    with suppress(*_BROKEN):
                        async for frame in events:
                            yield frame.raw if frame.data.strip() in ("", "[DONE]") else b""
                    return
            upstream = await self._next_stream()

    def _rest(self, relay: Relay, broken: Exception | None) -> bytes | None:
        """What ends the stream, or None if the model is to be asked again."""
        try:
            replies = relay.replies()
        except ResponseError as error:
            raise broken or Failure.of_nonsense(error) from None
        if broken is not None:
            # Asking a silent server again would multiply the time that the client waits.
            is_final = self._is_last() or isinstance(broken, httpx2.TimeoutException)
            if is_final or not any(map(self._task.has_calls, replies)):
                raise broken
            replies = [replace(reply, stop="truncated") for reply in replies]
        if (verdicts := self._approved(replies, is_streamed=True)) is None:
            return None
        response = self._api.joined([reply.raw for reply in replies])
        return relay.close(self._with_usage(response), verdicts)

    async def _next_stream(self) -> httpx2.Response:
        upstream = await self._attempt()
        if upstream.is_success:
            return upstream
        async with aclosing(upstream):
            content = b"".join([chunk async for chunk in limited(upstream)])
        body = whole_object(content.decode(errors="replace")) or {}
        why = error_text(body or upstream.reason_phrase)
        message = f"a refused reply was asked for again, and the server answered: {why}"
        # A client tells by the server's own error whether to wait or to shorten its history.
        own = body if isinstance(body.get("error"), dict) else None
        raise Failure(upstream.status_code, "upstream_error", message, own)


class _Body(httpx2.AsyncByteStream):
    """A stream that has begun, so that a failure is now its last event."""

    def __init__(self, first: bytes, rest: AsyncGenerator[bytes], api: Api) -> None:
        self._first, self._rest, self._api = first, rest, api

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._first
        try:
            async for chunk in self._rest:
                if chunk:
                    yield chunk
        except Failure as failure:
            yield failure.frame(self._api)

    async def aclose(self) -> None:
        await self._rest.aclose()

"""The transport as an ASGI application, before one upstream."""

from __future__ import annotations

import ipaddress
import logging
from collections.abc import Collection
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

import httpx2
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, generate_latest

import jsonladder as jl
from jsonladder.http._client import Client, Left, Message, Receive, Send, end_to_end
from jsonladder.http._failure import Failure
from jsonladder.http._transport import AsyncTransport
from jsonladder.providers._exchanges import CHAT, api_at

log = logging.getLogger("jsonladder.serve")

CONNECT_SECONDS = 10
EXCHANGE_SECONDS = 3600
MOST_REQUESTS = 1024
_SET_ANEW = {b"host", b"content-length", b"expect"}


class Proxy:
    """`options` are those of the transport. `timeout` is the longest silence of the upstream."""

    def __init__(
        self,
        upstream: str,
        *,
        is_loopback: bool,
        origins: Collection[str],
        timeout: float,
        **options: Any,
    ) -> None:
        self._upstream = httpx2.URL(upstream)
        self._is_loopback, self._origins = is_loopback, origins
        connect = min(CONNECT_SECONDS, timeout)
        self._extensions = {"timeout": httpx2.Timeout(timeout, connect=connect).as_dict()}
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=32)
        inner = httpx2.AsyncHTTPTransport(limits=limits)
        self._transport = AsyncTransport(inner, on_result=self._record, **options)
        self._open = 0
        self._registry = CollectorRegistry()

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(f"jsonladder_{name}", about, labels, registry=self._registry)

        self._requests = counter("requests", "Requests, by their response's status.", "status")
        self._verdicts = counter("verdicts", "Verdicts on calls and answers.", "cause", "grade")
        self._fixes = counter("fixes", "Fixes and warnings, by their kind.", "kind")

    def _record(self, result: jl.Result[Any]) -> None:
        cause, grade = result.cause or "accepted", result.grade or "none"
        is_plain = result.ok and grade == "exact"
        kinds = [] if is_plain else sorted({it.kind for it in result.fixes + result.warnings})
        self._verdicts.labels(cause, grade).inc()
        for kind in kinds:
            self._fixes.labels(kind).inc()
        log.info("verdict=%s grade=%s stop=%s fixes=%s", cause, grade, result.stop, ",".join(kinds))

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        headers = httpx2.Headers(scope["headers"])
        origin = headers.get("origin")
        client = Client(receive, send, origin if origin in self._origins else None)
        self._open += 1
        try:
            self._admit(headers)
            await self._answer(scope, headers, client)
        except Left:
            pass
        except Exception as error:  # The server would log its message, which may quote the model.
            failure = Failure.of(error)
            log.warning("error=%s status=%d", failure.code, failure.status)
            await client.fail(failure, api_at(scope["path"]) or CHAT)
        finally:
            self._open -= 1
            self._requests.labels(client.status or "left").inc()

    def _admit(self, headers: httpx2.Headers) -> None:
        origin, host = headers.get("origin"), headers.get("host", "")
        # A page can make its own name lead to this machine, and is then of the same origin.
        is_own_name = _is_address_or_localhost(host)
        if origin is None:
            is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        else:
            is_foreign = origin not in self._origins and not (
                is_own_name and origin == f"http://{host}"
            )
        if is_foreign:
            message = "requests from web pages are refused, unless --allow-origin names them"
            raise Failure(403, "foreign_origin", message)
        if self._is_loopback and not is_own_name:
            raise Failure(403, "foreign_host", "use the address that serve listens on as the host")
        if self._open > MOST_REQUESTS:
            raise Failure(503, "too_many_requests", f"{MOST_REQUESTS} requests are open already")

    async def _answer(self, scope: Message, headers: httpx2.Headers, client: Client) -> None:
        if (own := self._own_response(scope, headers)) is not None:
            return await client.respond(own)
        url, content = self._url(scope), await client.body()
        passed = [pair for pair in end_to_end(headers) if pair[0] not in _SET_ANEW]
        request = httpx2.Request(
            scope["method"], url, headers=passed, content=content, extensions=self._extensions
        )
        is_guarded = scope["method"] == "POST" and api_at(url.path) is not None
        codings = set(headers.get("accept-encoding", "gzip").replace(",", " ").split())
        if is_guarded and not codings <= {"gzip", "deflate", "identity"}:
            request.headers["accept-encoding"] = "identity"  # We could not read the others.
        async with (
            client.watched(EXCHANGE_SECONDS),
            aclosing(await self._transport.handle_async_request(request)) as response,
        ):
            if is_guarded and 300 <= response.status_code < 400:
                # The client would follow it, and get its reply unchecked.
                message = "the server redirects; give its final address as --upstream"
                raise Failure(502, "upstream_redirect", message)
            await client.respond(response)

    def _own_response(self, scope: Message, headers: httpx2.Headers) -> httpx2.Response | None:
        if scope["method"] == "OPTIONS" and headers.get("origin") in self._origins:
            wanted = headers.get("access-control-request-headers", "")
            allowed = {"access-control-allow-methods": "*", "access-control-allow-headers": wanted}
            return httpx2.Response(204, headers=allowed)
        if scope["path"] == "/health":
            return httpx2.Response(200, json={"status": "ok"})
        if scope["path"] == "/metrics":
            kind = {"content-type": CONTENT_TYPE_LATEST}
            return httpx2.Response(200, headers=kind, content=generate_latest(self._registry))
        return None

    def _url(self, scope: Message) -> httpx2.URL:
        """The client's `/v1` stands for the upstream's path, and its root for what is above."""
        path: bytes = scope["raw_path"]
        if not path.startswith(b"/") or {".", ".."} & set(scope["path"].split("/")):
            raise Failure(400, "bad_path", "the path must start with / and have no . or .. in it")
        base, _, own_query = self._upstream.raw_path.partition(b"?")
        if (base := base.rstrip(b"/")) and (path + b"/").startswith(b"/v1/"):
            path = base + path.removeprefix(b"/v1")
        else:
            path = base.removesuffix(b"/v1") + path
        query = b"&".join(filter(None, (own_query, scope["query_string"])))
        try:
            return self._upstream.copy_with(raw_path=path + b"?" + query if query else path)
        except (httpx2.InvalidURL, UnicodeError):
            raise Failure(400, "bad_path", "the path is not that of a URL") from None


def _is_address_or_localhost(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or bool(ipaddress.ip_address(name))
    except ValueError:
        return False

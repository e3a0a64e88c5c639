"""Why an exchange ends without a reply."""

from __future__ import annotations

import json

import httpx2

from jsonladder.providers._exchanges import Api
from jsonladder.providers._wire import Json

MOST_BYTES = 64 << 20
"""Of a reply that is judged, and of a request to `serve`."""


def unread_response(status: int, headers: httpx2.Headers, content: bytes) -> httpx2.Response:
    """A client measures `elapsed` only of a response that it reads itself."""
    headers["content-length"] = str(len(content))
    return httpx2.Response(status, headers=headers, stream=httpx2.ByteStream(content))


class Failure(Exception):
    """It reaches the client as an error of the API, or as the server's own `body`."""

    def __init__(self, status: int, code: str, message: str, body: Json | None = None) -> None:
        super().__init__(f"jsonladder: {message}")
        self.status, self.code, self._body = status, code, body

    def _error(self, api: Api) -> Json:
        return self._body or api.error(str(self), self.code, self.status)

    @classmethod
    def of_nonsense(cls, why: object) -> Failure:
        return cls(502, "bad_upstream_reply", f"the server's reply cannot be checked: {why}")

    @classmethod
    def of(cls, error: Exception) -> Failure:
        if isinstance(error, Failure):
            return error
        if isinstance(error, httpx2.TimeoutException | TimeoutError):
            return cls(504, "upstream_timeout", "the server did not answer in time")
        why = f"{type(error).__name__}: {error}".removesuffix(": ")
        if not isinstance(error, httpx2.RequestError):
            return cls.of_nonsense(why)
        return cls(502, "upstream_unreachable", f"the connection to the server failed ({why})")

    def response(self, api: Api) -> httpx2.Response:
        headers = {"content-type": "application/json"}
        headers |= {"x-should-retry": "false"} if self.status < 500 else {}
        content = json.dumps(self._error(api)).encode()
        return unread_response(self.status, httpx2.Headers(headers), content)

    def frame(self, api: Api) -> bytes:
        """For a stream that has begun."""
        return api.frame(api.error_event(self._error(api)))

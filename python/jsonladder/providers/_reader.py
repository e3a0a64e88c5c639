"""The half of an adapter that reads what the API sent."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, ClassVar

from jsonladder._agents.format import Format
from jsonladder._agents.recovery import settled
from jsonladder._agents.reply import Reply, Stop, received
from jsonladder._agents.toolbox import Toolbox
from jsonladder._lowering.dialects import UNENFORCED, Dialect
from jsonladder._lowering.restore import Restorer
from jsonladder._native import _stop_of
from jsonladder.providers._strangers import described
from jsonladder.providers._wire import Json, ResponseError, as_object, count, error_text, is_blank

# What tells one response from another.
_ID_KEYS = ("id", "responseId", "created_at")

origin_for = lru_cache(maxsize=64)(Restorer)


class Reader(ABC):
    name: ClassVar[str] = "adapter"
    """What the adapter is called in code."""
    title: ClassVar[str] = "this API"
    """What the API is called in errors."""
    dialect: ClassVar[Dialect] = UNENFORCED
    """The schemas that the API accepts."""
    stops: ClassVar[Mapping[str, Stop]] = {}
    """Words for why a reply ended that only this API has, with the stop that each means."""
    takes_any_id: ClassVar[bool] = True
    """Whether the id of a call may have other characters than letters, digits, `_` and `-`."""

    def read(
        self,
        response: Any,
        *,
        max_tokens: int | None = None,
        assume_complete: bool = False,
        tools: Toolbox | None = None,
        thinking: bool = False,
        format: str | Format = "auto",
    ) -> Reply:
        """The Reply in a response. An error body gives the stop "failed".

        Some servers report a tool call that was cut off as finished. Pass the request's
        `max_tokens`, and a reply with calls that used all of them counts as "truncated".
        `assume_complete` is for a server that gives no reason for stopping. With `tools`, calls
        and reasoning that the server left in the text become calls and reasoning; `thinking` and
        `format` are then those of `read_reply`.
        """
        reply, data = self._receive(response)
        if tools is None and not (assume_complete or max_tokens or "max_output_tokens" in data):
            return reply
        is_assumed = assume_complete and reply.stop == "failed" and not reply.reason
        if is_assumed:
            reply = replace(reply, stop="complete", reason=None)
        return settled(
            reply,
            tools,
            max_tokens=max_tokens or count(data, "max_output_tokens"),
            thinking=thinking,
            format=format,
            response_id=tools and [data[key] for key in _ID_KEYS if data.get(key)],
            keeps_kimi_ids=self.takes_any_id,
            is_stop_assumed=is_assumed,
        )

    def _receive(self, response: Any) -> tuple[Reply, Json]:
        """The Reply as the server sent it, and the response as a dict."""
        try:
            data = as_object(response)
            reply = self._read_any(data)
        except ResponseError as error:
            raise ResponseError(f"not a response of {self.title}: {error}") from None
        origin = origin_for(self.dialect)
        calls = [replace(c, arguments=received(c.arguments, origin)) for c in reply.tool_calls]
        return replace(reply, tool_calls=calls, raw=response, _origin=origin), data

    def _read_any(self, data: Json) -> Reply:
        failure = None if is_blank(data.get("error")) else self.read_error(data["error"])
        if not self.is_response(data):
            if failure is None:
                raise ResponseError(described(data))
            return failure
        reply = self.read_response(data)
        return with_failure(reply, failure) if failure else reply

    def stop_of(self, word: str | None) -> Stop:
        """The stop that the API's word means. A missing or unknown word is "failed"."""
        return self.stops.get(word or "") or _stop_of(word or "") or "failed"

    @abstractmethod
    def is_response(self, data: Json) -> bool:
        """Whether `data` is a whole response of this API. It may be of any shape."""

    def is_event(self, data: Json) -> bool:
        """Whether `data` is an event of this API's streams. It may be of any shape."""
        return False

    @abstractmethod
    def read_response(self, response: Json) -> Reply:
        """The text, calls, stop, reason and usage of a response, which is a copy in plain data.

        Leave arguments as they came. Raise ResponseError for a wrong shape.
        """

    def read_error(self, error: Any) -> Reply:
        """The Reply for the `error` of a body or an event, or for an exception of the SDK.

        Where the server refused what the model wrote, give that text and an `objection`: `ask`
        then tells the model. It lets any other exception pass.
        """
        return Reply(stop="failed", reason=error_text(error))


def with_failure(reply: Reply, failure: Reply) -> Reply:
    """What had come of `reply` when the server reported `failure`."""
    if failure.objection:
        return replace(failure, text=reply.text + failure.text, usage=reply.usage, raw=reply.raw)
    return replace(reply, stop="failed", reason=failure.reason)

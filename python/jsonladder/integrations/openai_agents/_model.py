"""What a guarded agent's model does besides: it has each reply checked, and may ask again."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator
from contextlib import aclosing
from contextvars import ContextVar
from typing import Any

from openai import APIConnectionError

import jsonladder as jl
from agents import FunctionTool, ItemHelpers, Model, ModelBehaviorError
from jsonladder._agents.checker import REFUSED, Checker
from jsonladder.integrations._shared import ATTEMPTS, is_transport_error, stop_among
from jsonladder.integrations.openai_agents._items import checked
from jsonladder.providers.base import echoed_object, echoed_text

_ENDS = ("response.completed", "response.incomplete", "response.failed", "response.error", "error")
_PARAMETERS = [*inspect.signature(Model.get_response).parameters][1:]


class ChecksReplies:
    """A mixin for a Model. The parameters are those of the SDK's interface."""

    _jsonladder: Any

    async def get_response(self, *arguments: Any, **keywords: Any) -> Any:
        attempts = _Attempts(self._jsonladder.checker, arguments, keywords)
        while True:
            try:
                return attempts.checked(await attempts.send(super().get_response))  # type: ignore[misc]
            except ModelBehaviorError as error:
                if not _is_cut(error) or not attempts.try_again():
                    raise

    async def stream_response(self, *arguments: Any, **keywords: Any) -> AsyncIterator[Any]:
        """The SDK acts only on the event that ends a reply, so that is checked or held back."""
        attempts = _Attempts(self._jsonladder.checker, arguments, keywords)
        while True:
            has_begun, has_ended, items = False, False, []
            try:
                async with aclosing(attempts.send(super().stream_response)) as events:  # type: ignore[misc]
                    async for event in events:
                        has_begun = True
                        if event.type == "response.output_item.done":
                            items.append(event.item)
                        elif event.type == "response.completed":
                            event.response.output = event.response.output or items
                            attempts.checked(event.response)
                        elif event.type == "response.incomplete" and _ran_out(event.response):
                            raise ModelBehaviorError("the reply was cut off at max_output_tokens")
                        has_ended |= event.type in _ENDS
                        yield event
                if not has_ended:
                    raise ModelBehaviorError("the stream ended before receiving a finish_reason")
                return
            except Exception as error:
                is_drop = isinstance(error, APIConnectionError) or is_transport_error(error)
                is_cut = _is_cut(error) or (is_drop and has_begun)
                if has_ended or not is_cut or not attempts.try_again():
                    raise

    # Only these two have the finish reason of Chat Completions. The second is any-llm's.
    async def _fetch_response(self, *arguments: Any, **keywords: Any) -> Any:
        return _CHUNKS.get().overheard(await super()._fetch_response(*arguments, **keywords))  # type: ignore[misc]

    async def _fetch_chat_response(self, *arguments: Any, **keywords: Any) -> Any:
        return _CHUNKS.get().overheard(await super()._fetch_chat_response(*arguments, **keywords))  # type: ignore[misc]


class _Attempts:
    """The requests for one turn."""

    def __init__(self, checker: Checker, arguments: Any, keywords: dict[str, Any]) -> None:
        self._checker, self._arguments, self._keywords = checker, list(arguments), keywords
        self._request = dict(zip(_PARAMETERS, arguments, strict=False)) | keywords
        given = self._request["input"]
        self._input = self._first = given if isinstance(given, str) else list(map(_sendable, given))
        # A hosted tool may have run already, and a stored conversation has the cut reply in it.
        is_repeatable = all(isinstance(tool, FunctionTool) for tool in self._request["tools"])
        self._left = ATTEMPTS if is_repeatable and not keywords.get("conversation_id") else 1

    def send(self, method: Any) -> Any:
        self._chunks = _Chunks()
        _CHUNKS.set(self._chunks)
        if "input" in self._keywords:
            return method(*self._arguments, **self._keywords | {"input": self._input})
        return method(self._arguments[0], self._input, *self._arguments[2:], **self._keywords)

    def checked(self, response: Any) -> Any:
        unsaid = "complete" if self._chunks.stream is None else self._checker.missing_stop
        stop = stop_among(*self._chunks.finish_reasons) or unsaid
        response.output = checked(self._checker, response, stop, self._request)
        return response

    def try_again(self) -> bool:
        """Records a cut reply. True if the next request is ready."""
        feedback = self._checker.reported(jl.parse("", stop="truncated")).feedback()
        told = {"role": "user", "content": feedback}
        self._input = [*ItemHelpers.input_to_new_input_list(self._first), told]
        self._left -= 1
        return self._left > 0


class _Chunks:
    """Hears the finish reasons of Chat Completions, standing in for the stream if there is one."""

    def __init__(self) -> None:
        self.stream: Any = None
        self.finish_reasons: set[Any] = set()

    def overheard(self, fetched: Any) -> Any:
        if isinstance(fetched, tuple):
            self.stream, self._chunks = fetched[1], aiter(fetched[1])
            return fetched[0], self
        self.finish_reasons |= {c.finish_reason for c in getattr(fetched, "choices", None) or ()}
        return fetched

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def __aiter__(self) -> _Chunks:
        return self

    async def __anext__(self) -> Any:
        return self.overheard(await anext(self._chunks))


_CHUNKS: ContextVar[_Chunks] = ContextVar("jsonladder_chunks")


def _sendable(item: Any) -> Any:
    """Some servers parse the arguments in the history, and would reject every later request."""
    if not isinstance(item, dict) or item.get("type") != "function_call":
        return item
    data = echoed_object(item.get("arguments"))
    return item | {"arguments": echoed_text(data if data.pop(REFUSED, None) else item["arguments"])}


def _ran_out(response: Any) -> bool:
    return getattr(response.incomplete_details, "reason", None) == "max_output_tokens"


def _is_cut(error: Exception) -> bool:
    """The SDK's errors for a cut reply differ from its others only in their words. Ours do too."""
    words = ("max_output_tokens", "before receiving a finish_reason")
    return isinstance(error, ModelBehaviorError) and any(word in str(error) for word in words)

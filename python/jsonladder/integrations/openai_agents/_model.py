"""What an agent's model does besides: it asks again for a cut reply, and mends the history."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from openai import APIConnectionError

import jsonladder as jl
from agents import FunctionTool, ItemHelpers, ModelBehaviorError
from jsonladder.integrations._judge import ATTEMPTS, is_transport_error
from jsonladder.providers.base import echoed_text

_ENDS = ("response.completed", "response.incomplete", "response.failed", "response.error", "error")


class AsksAgain:
    """A mixin for a Model. The parameters are those of the SDK's interface."""

    _jsonladder: Any

    async def get_response(
        self,
        system_instructions: Any,
        input: Any,
        model_settings: Any,
        tools: Any,
        *rest: Any,
        **keywords: Any,
    ) -> Any:
        send = super().get_response  # type: ignore[misc]
        attempts = _Attempts(self._jsonladder.judge, input, model_settings, tools, keywords)
        while True:
            try:
                response = await send(
                    system_instructions, attempts.input, model_settings, tools, *rest, **keywords
                )
                attempts.check_tokens(response)
                return response
            except ModelBehaviorError as error:
                if not _is_cut(error) or not attempts.try_again():
                    raise

    async def stream_response(
        self,
        system_instructions: Any,
        input: Any,
        model_settings: Any,
        tools: Any,
        *rest: Any,
        **keywords: Any,
    ) -> AsyncIterator[Any]:
        """The SDK acts only on the event that ends a reply, so that of a cut one is held back."""
        send = super().stream_response  # type: ignore[misc]
        attempts = _Attempts(self._jsonladder.judge, input, model_settings, tools, keywords)
        while True:
            has_begun = has_ended = False
            arguments = system_instructions, attempts.input, model_settings, tools, *rest
            try:
                async with aclosing(send(*arguments, **keywords)) as events:
                    async for event in events:
                        has_begun = True
                        if event.type == "response.completed":
                            attempts.check_tokens(event.response)
                        elif event.type == "response.incomplete" and _ran_out(event.response):
                            raise _CutError("the reply was cut off at max_output_tokens")
                        has_ended |= event.type in _ENDS
                        yield event
                if not has_ended:
                    raise _CutError("the stream ended before the reply did")
                return
            except Exception as error:
                is_drop = isinstance(error, APIConnectionError) or is_transport_error(error)
                is_cut = _is_cut(error) or (is_drop and has_begun)
                if has_ended or not is_cut or not attempts.try_again():
                    raise


class _CutError(ModelBehaviorError):
    pass


class _Attempts:
    """The requests for one turn."""

    def __init__(
        self, judge: Any, input: Any, settings: Any, tools: Any, keywords: dict[str, Any]
    ) -> None:
        self.input = self._first_input = (
            input if isinstance(input, str) else list(map(_sendable, input))
        )
        self._judge = judge
        self._limit = settings.max_tokens
        # A hosted tool may have run already, and a stored conversation has the cut reply in it.
        is_repeatable = all(isinstance(tool, FunctionTool) for tool in tools)
        self._left = ATTEMPTS if is_repeatable and not keywords.get("conversation_id") else 1

    def check_tokens(self, response: Any) -> None:
        """The finish reason is hidden, but a reply that used every token shows its cut."""
        has_calls = any(getattr(item, "type", "") == "function_call" for item in response.output)
        if has_calls and response.usage and response.usage.output_tokens == self._limit:
            raise _CutError(f"the reply was cut off at max_tokens, which is {self._limit}")

    def try_again(self) -> bool:
        """Records a cut reply. True if the next request is ready."""
        feedback = self._judge.reported(jl.parse("", stop="truncated")).feedback()
        told = {"role": "user", "content": feedback}
        self.input = [*ItemHelpers.input_to_new_input_list(self._first_input), told]
        self._left -= 1
        return self._left > 0


def _sendable(item: Any) -> Any:
    """Some servers parse the arguments in the history, and would reject every later request."""
    if not isinstance(item, dict) or item.get("type") != "function_call":
        return item
    return item | {"arguments": echoed_text(item.get("arguments"))}


def _ran_out(response: Any) -> bool:
    return getattr(response.incomplete_details, "reason", None) == "max_output_tokens"


def _is_cut(error: Exception) -> bool:
    """The SDK's errors for a cut reply differ from its others only in their words."""
    words = ("max_output_tokens", "before receiving a finish_reason")
    return isinstance(error, _CutError) or (
        isinstance(error, ModelBehaviorError) and any(word in str(error) for word in words)
    )

"""A model for `ask`, made of an adapter and its SDK's client."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterable, Awaitable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from jsonladder._agents.ask import Prepared
from jsonladder._agents.reply import Message, ModelTurn, Reply
from jsonladder._lowering.restore import Restorer
from jsonladder.providers._wire import Json, as_text, plain

if TYPE_CHECKING:
    from jsonladder.providers._adapter import Adapter

_ANSWER_TOOL = "answer"
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


@dataclass(frozen=True, slots=True)
class Model:
    """Call it with messages to get a Reply, or an awaitable one if the client is asynchronous."""

    _adapter: Adapter
    _client: Any = field(repr=False)
    name: str
    _request: Json = field(repr=False)  # It may hold headers with keys.
    _via: str
    _engine: str | None
    _sent: Restorer | None = None
    _may_wait: bool = True

    def __call__(self, messages: list[Message]) -> Any:
        history, request = self._history(messages)
        response = self._adapter._send(self._client, self.name, history, request)
        if not inspect.isawaitable(response):
            return self._read(response)
        return self._await(response) if self._may_wait else response  # `ask` will refuse it.

    def _prepare_for_ask(self, schema: Any, *, is_async: bool) -> Prepared:
        """This model with `schema` in its requests."""
        adapter, request = self._adapter, self._request
        # google-genai has one client for both ways of calling.
        client = getattr(self._client, "aio", self._client) if is_async else self._client
        model = replace(self, _client=client, _may_wait=is_async)
        if self._via == "prompt":
            return Prepared(model, schema_in_prompt=True)
        if self._via == "format":
            request = adapter._with_format(
                request, adapter.output_format(schema, engine=self._engine)
            )
        else:
            tool = adapter.tool(_ANSWER_TOOL, schema, "Give your answer.", engine=self._engine)
            request = adapter._with_forced_tool(request, tool, _ANSWER_TOOL)
        sent = Restorer(self._engine or adapter._name, is_certain=True)
        # An engine masks tokens with the schema, but does not show it to the model.
        unseen = self._engine is not None and self._via == "format"
        return Prepared(replace(model, _request=request, _sent=sent), schema_in_prompt=unseen)

    def _history(self, messages: list[Message]) -> tuple[list[Message], Json]:
        """`messages` in the API's form, with each turn of the model as it was received."""
        adapter, request = self._adapter, self._request
        history: list[Message] = []
        for before, message in zip([None, *messages], messages, strict=False):
            if isinstance(message, ModelTurn) and message.reply.raw is not None:
                if stored := adapter._stored_as(message.reply, request):
                    history = [m for m in history if m.get("role") in ("system", "developer")]
                    request = request | stored
                else:
                    history += adapter._turn(plain(message.reply.raw))
            elif isinstance(before, ModelTurn) and before.reply.tool_calls:
                calls = before.reply.tool_calls
                history += adapter._answers(
                    [adapter.tool_error(c, message["content"]) for c in calls]
                )
            elif not (isinstance(before, ModelTurn) and adapter._resumes(before.reply)):
                history.append(dict(message))
        return history, request

    def _max_tokens(self) -> int | None:
        limits = (self._request.get(key) for key in _TOKEN_LIMITS)
        return next((limit for limit in limits if isinstance(limit, int)), None)

    def _read(self, response: Any) -> Reply:
        if not self._request.get("stream"):
            return self._answer(self._adapter.read(response, max_tokens=self._max_tokens()))
        accumulator = self._adapter.Accumulator(max_tokens=self._max_tokens())
        for event in response:
            accumulator.feed(event)
        return self._answer(accumulator.close())

    async def _await(self, pending: Awaitable[Any]) -> Reply:
        response = await pending
        if isinstance(response, AsyncIterable):
            response = [event async for event in response]
        return self._read(response)

    def _answer(self, reply: Reply) -> Reply:
        """`reply` with the answer as its text, and with what is known of the schema sent."""
        calls = reply.tool_calls
        if (
            self._sent
            and self._via == "tool"
            and calls
            and all(c.name == _ANSWER_TOOL for c in calls)
        ):
            reply = replace(reply, text="\n".join(as_text(c.arguments or "{}") for c in calls))
        elif self._sent and calls and reply.stop == "complete":
            reply = replace(
                reply, stop="paused", reason="the model called a tool instead of answering"
            )
        return replace(reply, _origin=self._sent)

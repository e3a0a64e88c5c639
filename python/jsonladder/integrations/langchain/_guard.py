"""Middleware that judges each tool call as the model wrote it, before the agent acts on it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, TypeVar

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.structured_output import AutoStrategy, ToolStrategy
from langchain_core.exceptions import IncompleteStreamError, ModelConnectionError
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

import jsonladder as jl
from jsonladder.integrations._judge import NOT_RUN, Judge, OnResult, is_transport_error
from jsonladder.integrations.langchain._messages import Recorder, recording, stop_in
from jsonladder.integrations.langchain._model import overheard
from jsonladder.integrations.langchain._turn import (
    VERDICT,
    JudgedCall,
    judged_calls,
    schemas_of,
    with_calls,
)
from jsonladder.literals import Allow

T = TypeVar("T")

_HELD_BACK = f"{NOT_RUN} Another call of the same reply was refused. Send this one again too."


class Guard(AgentMiddleware[Any, Any, Any]):
    """Runs only the calls that `jsonladder.guard` approves, and answers the others with feedback.

    After `max_attempts` replies in a row that give nothing to run, it raises AttemptsExhausted.
    `require_stop=False` is for a server whose streams never say why they ended.
    """

    def __init__(
        self,
        *,
        allow: Allow = "exact",
        max_attempts: int = 5,
        require_stop: bool = True,
        on_result: OnResult | None = None,
    ) -> None:
        super().__init__()
        if max_attempts < 1:
            raise ValueError(f"max_attempts must be at least 1, not {max_attempts}")
        self._judge = Judge(allow, on_result)
        self._max_attempts = max_attempts
        self._require_stop = require_stop

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        send = partial(handler, request.override(model=overheard(request.model)))
        return self._guarded(request, *self._recorded(send))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        send = partial(handler, request.override(model=overheard(request.model)))
        return self._guarded(request, *await self._arecorded(send))

    def bind_tools(
        self, model: BaseChatModel, tools: Sequence[Any], **settings: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """`model.bind_tools(tools)` for a graph of your own: it asks until all calls are approved.

        A ToolNode runs every call of a message, so one refused call holds back the others.
        """
        bound = overheard(model).bind_tools(tools, **settings)

        def settle(
            messages: list[BaseMessage], attempt: int, reply: AIMessage, recorder: Recorder
        ) -> AIMessage | None:
            judged = self._judged(reply, recorder, tools, model, {})
            reply = with_calls(reply, judged)
            if all(each.result.ok for each in judged):
                return reply
            self._check_attempts(attempt, judged)
            messages += [reply, *(e.answer(_HELD_BACK if e.result.ok else None) for e in judged)]
            return None

        def ask(prompt: LanguageModelInput, config: RunnableConfig) -> AIMessage:
            messages, attempts, reply = _messages_of(prompt), count(1), None
            while reply is None:
                sent = partial(bound.invoke, [*messages], config)
                reply = settle(messages, next(attempts), *self._recorded(sent))
            return reply

        async def aask(prompt: LanguageModelInput, config: RunnableConfig) -> AIMessage:
            messages, attempts, reply = _messages_of(prompt), count(1), None
            while reply is None:
                sent = partial(bound.ainvoke, [*messages], config)
                reply = settle(messages, next(attempts), *await self._arecorded(sent))
            return reply

        return RunnableLambda(ask, aask, name="Guard")

    def _recorded(self, send: Callable[[], T]) -> tuple[T, Recorder]:
        """Sends again when a stream breaks off. The SDKs do so only until its first byte."""
        attempts = count(1)
        while True:
            with recording() as recorder:
                try:
                    return send(), recorder
                except Exception as error:
                    if next(attempts) == self._max_attempts or not _is_drop(error, recorder):
                        raise

    async def _arecorded(self, send: Callable[[], Awaitable[T]]) -> tuple[T, Recorder]:
        attempts = count(1)
        while True:
            with recording() as recorder:
                try:
                    return await send(), recorder
                except Exception as error:
                    if next(attempts) == self._max_attempts or not _is_drop(error, recorder):
                        raise

    def _guarded(
        self, request: ModelRequest[Any], response: ModelResponse[Any], recorder: Recorder
    ) -> ModelResponse[Any]:
        if not response.result or not isinstance(reply := response.result[0], AIMessage):
            return response
        answers = response.result[1:]
        outputs = _output_schemas(request.response_format)
        judged = self._judged(reply, recorder, request.tools, request.model, outputs)
        refused = {each.call["id"]: each for each in judged if not each.result.ok}
        if judged and not any(each.result.ok for each in judged):
            self._check_attempts(_refused_turns(request.messages) + 1, judged)
        # LangChain has answered the calls that carry structured output, on repaired arguments.
        # Beside a refused call that output is held back, or it would end the run.
        held = {e.call["id"]: e for e in judged if refused and e.call["name"] in outputs}
        ours = {key: each.answer(_HELD_BACK) for key, each in held.items()}
        ours |= {key: each.answer() for key, each in refused.items()}
        kept = [each for each in answers if getattr(each, "tool_call_id", None) not in ours]
        is_void = bool(held) or len(kept) < len(answers)
        # The agent runs only the calls that have no answer yet, and then asks the model again.
        return replace(
            response,
            result=[with_calls(reply, judged), *kept, *ours.values()],
            structured_response=None if is_void else response.structured_response,
        )

    def _judged(
        self,
        reply: AIMessage,
        recorder: Recorder,
        tools: Sequence[Any],
        model: BaseChatModel,
        outputs: dict[str, Any],
    ) -> list[JudgedCall]:
        names = {call["name"] for call in [*reply.tool_calls, *reply.invalid_tool_calls]}
        if not names:
            return []
        stream, stop = recorder.stream_of(reply), stop_in(reply.response_metadata)
        texts = stream.texts() if stream else recorder.unstreamed_texts(reply)
        if stop is None:
            # A fake model names no provider, and gives no stop.
            is_owed = self._require_stop and "model_provider" in reply.response_metadata
            stop = "truncated" if is_owed and stream is not None else "complete"
        if stop == "complete" and _used_every_token(reply, model):
            stop = "truncated"
        return judged_calls(self._judge, reply, texts, schemas_of(tools, names) | outputs, stop)

    def _check_attempts(self, attempt: int, judged: list[JudgedCall]) -> None:
        if attempt >= self._max_attempts:
            results = [each.result for each in judged if not each.result.ok]
            advice = ""
            if results[-1].stop == "truncated":
                advice = (
                    " Raise max_tokens or, if the server sends no finish reason,"
                    " pass require_stop=False."
                )
            raise jl.AttemptsExhausted(
                f"the tool calls of {attempt} replies in a row were refused. "
                f"The last was told: {results[-1].feedback()}{advice}",
                results,
            )


def _is_drop(error: Exception, recorder: Recorder) -> bool:
    is_known = isinstance(error, ModelConnectionError | IncompleteStreamError)
    return recorder.broke_off and (is_known or is_transport_error(error))


def _used_every_token(reply: AIMessage, model: BaseChatModel) -> bool:
    """Some servers label such a reply as finished."""
    limit, usage = getattr(model, "max_tokens", None), reply.usage_metadata
    return isinstance(limit, int) and usage is not None and usage["output_tokens"] == limit


def _output_schemas(response_format: Any) -> dict[str, Any]:
    """The tools that may stand for the agent's structured output."""
    if isinstance(response_format, AutoStrategy):
        response_format = ToolStrategy(response_format.schema)
    specs = response_format.schema_specs if isinstance(response_format, ToolStrategy) else []
    return {spec.name: spec.json_schema for spec in specs}


def _refused_turns(messages: Sequence[BaseMessage]) -> int:
    """How many of the last replies had all their calls refused."""
    turns = 0
    for message in reversed(messages):
        if isinstance(message, AIMessage) and message.tool_calls:
            turns += 1
        elif not isinstance(message, ToolMessage) or VERDICT not in message.response_metadata:
            break
    return turns


def _messages_of(prompt: LanguageModelInput) -> list[BaseMessage]:
    if isinstance(prompt, PromptValue):
        return [*prompt.to_messages()]
    return [HumanMessage(prompt)] if isinstance(prompt, str) else convert_to_messages(prompt)

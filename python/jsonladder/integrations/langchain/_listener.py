"""A callback that has each reply checked as the model wrote it, before any middleware sees it."""

from __future__ import annotations

import functools
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain.agents.middleware import ModelRequest
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook
from langgraph.prebuilt.tool_node import ToolInvocationError

from jsonladder._agents.checker import REFUSED, Call, Checker, Turn, as_typed
from jsonladder.integrations.langchain import _turn
from jsonladder.integrations.langchain._turn import KEY, schemas_of, with_turn


@dataclass(slots=True)
class _Run:
    prompt: list[BaseMessage]
    settings: dict[str, Any]
    metadata: dict[str, Any]
    pieces: list[Any] | None = None  # None until it streams.


class _Listener(BaseCallbackHandler, ABC):
    """Puts the checked message in the place of each that a model returns inside `listening`."""

    run_inline = True  # In a thread pool, chunks could overtake each other.
    raise_error = True

    def __init__(self, checker: Checker, tools: Sequence[Any]) -> None:
        self._checker, self._tools = checker, tools
        self._runs: dict[UUID, _Run] = {}
        self._originals: list[tuple[Any, Any]] = []

    @contextmanager
    def listening(self) -> Iterator[None]:
        token = _LISTENER.set(self)
        try:
            yield
        finally:
            _LISTENER.reset(token)
            for generation, message in self._originals:  # A cache may hold the same object.
                generation.message = message

    @property
    def broke_off(self) -> bool:
        """Whether a stream began and did not end."""
        return any(run.pieces is not None for run in self._runs.values())

    def on_chat_model_start(self, serialized: Any, messages: Any, **run: Any) -> None:
        self._runs[run["run_id"]] = _Run(messages[0], run["invocation_params"], run["metadata"])
        if module := sys.modules.get("langchain_openai.chat_models.base"):
            _keep_texts(module)

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, run_id: UUID, **_: Any) -> None:
        run, message = self._runs.get(run_id), getattr(chunk, "message", None)
        if run is None:
            return
        if run.pieces is None:
            run.pieces = []
            if message is not None:  # The list is full by the time that a cache stores the reply.
                message.additional_kwargs[KEY] = {"is_streamed": True, "pieces": run.pieces}
        for part in getattr(message, "tool_call_chunks", ()):
            run.pieces.append([part.get(key) for key in ("index", "id", "name", "args")])

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if (run := self._runs.pop(run_id, None)) is None:
            return
        generation: Any = response.generations[0][0]
        self._originals.append((generation, generation.message))
        shown = run.settings.get("tools") or (run.settings.get("toolConfig") or {}).get("tools")
        generation.message = self._checked(generation.message, run, schemas_of(shown or ()))

    @abstractmethod
    def _checked(self, message: AIMessage, run: _Run, shown: dict[str, Any]) -> AIMessage:
        """`shown` has the schemas of the tools that were sent, if the model's settings say."""

    def _judged(self, message: AIMessage, run: _Run, schemas: dict[str, Any], **rest: Any) -> Turn:
        kept = message.additional_kwargs.get(KEY, {})
        is_streamed = run.pieces is not None or kept.get("is_streamed")
        is_stop_owed = is_streamed and "fake" not in run.settings.get("_type", "")
        stop = self._checker.missing_stop if is_stop_owed else "complete"
        stop = _turn.stop_in(message.response_metadata) or stop
        reply = _turn.reply_of(message, run.pieces or kept.get("pieces", ()), stop)
        limit, choice = run.metadata.get("ls_max_tokens"), run.settings.get("tool_choice")
        return self._checker.turn(reply, schemas, limit, choice, **rest)


class Listener(_Listener):
    """For one request of a guarded agent. Its `calls` are for the Guard to run or to answer."""

    def __init__(self, checker: Checker, request: ModelRequest[Any], defers: bool) -> None:
        super().__init__(checker, request.tools)
        self.request, self._defers = request, defers
        self.calls: dict[str | None, Call] = {}
        self.outputs: dict[str, Any] = {}

    def _checked(self, message: AIMessage, run: _Run, shown: dict[str, Any]) -> AIMessage:
        request, strategy = self.request, self.request.response_format
        # Middleware may ask a model on its own account, as for a summary that quotes calls.
        is_turn = [m.content for m in run.prompt[-1:]] == [m.content for m in request.messages[-1:]]
        self.outputs = _output_schemas(strategy)
        tools = schemas_of([*self._tools, *request.tools]) | self.outputs
        schemas = shown | tools if shown or is_turn else {}
        # Of the strategies, only a ToolStrategy has no answer in text.
        output = None if isinstance(strategy, ToolStrategy) else getattr(strategy, "schema", None)
        turn = self._judged(message, run, schemas, output=output, defers=self._defers)
        self.calls |= {call.id: call for call in turn.calls if not call.is_deferred}
        return with_turn(message, turn, marks=False)


class SubagentListener(_Listener):
    """For an agent that a tool runs. It has no Guard, so its calls are refused as they start."""

    def __init__(self, checker: Checker, tools: Sequence[Any], max_attempts: int) -> None:
        super().__init__(checker, tools)
        self._max_attempts = max_attempts

    def on_tool_start(self, serialized: Any, input_str: str, **run: Any) -> None:
        if isinstance(inputs := run.get("inputs"), dict) and REFUSED in inputs:
            raise _Refusal(inputs[REFUSED])

    def _checked(self, message: AIMessage, run: _Run, shown: dict[str, Any]) -> AIMessage:
        if run.metadata.get("langgraph_node") != "model":
            return message
        schemas = as_typed(shown) or schemas_of(self._tools)
        turn = self._judged(message, run, schemas, defers=not shown)
        if turn.calls and all(call.refusal for call in turn.calls):
            _turn.check_attempts(run.prompt, turn.calls, self._max_attempts)
        return with_turn(message, turn, marks=True)


class _Refusal(ToolInvocationError):
    """The error that a ToolNode sends to the model."""

    def __init__(self, message: str) -> None:
        self.message, self.args = message, (message,)


class Request(ModelRequest[Any]):
    """Shows the listener the tools that later middleware adds."""

    def override(self, **changes: Any) -> ModelRequest[Any]:
        request = super().override(**changes)
        if isinstance(listener := _LISTENER.get(), Listener):
            listener.request = request
        return request


def _output_schemas(strategy: Any) -> dict[str, Any]:
    """The tools that may stand for the agent's structured output."""
    if strategy is None or isinstance(strategy, ProviderStrategy):
        return {}
    if not isinstance(strategy, ToolStrategy):
        strategy = ToolStrategy(strategy.schema if isinstance(strategy, AutoStrategy) else strategy)
    specs = strategy.schema_specs
    return {s.name: as_typed(s.json_schema, s.schema_kind != "json_schema") for s in specs}


@functools.cache
def _keep_texts(module: Any) -> None:
    """Unstreamed, ChatOpenAI reads "" and `[]` as `{}`, raises for a string, and keeps no text."""
    convert = module._convert_dict_to_message

    def convert_with_texts(data: Any) -> Any:
        if _LISTENER.get() is None or not (pieces := _turn.pieces_in(data)):
            return convert(data)
        ids = {call_id for _, call_id, _, text in pieces if not text.lstrip().startswith("{")}
        objects = [call for call in data["tool_calls"] if call.get("id") not in ids]
        message = convert({**data, "tool_calls": objects})
        message.additional_kwargs[KEY] = {"pieces": pieces}
        return message

    module._convert_dict_to_message = convert_with_texts


# A context variable keeps concurrent runs apart, and reaches any model that middleware swaps in.
_LISTENER: ContextVar[_Listener | None] = ContextVar("jsonladder_listener", default=None)
register_configure_hook(_LISTENER, inheritable=False)

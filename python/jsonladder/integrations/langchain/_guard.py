"""Middleware that lets only approved tool calls run, and answers the others."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from itertools import takewhile
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.exceptions import IncompleteStreamError, ModelConnectionError
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

import jsonladder as jl
from jsonladder._agents.checker import UNSEEN, Checker, OnResult
from jsonladder.integrations._shared import is_transport_error
from jsonladder.integrations.langchain._listener import Listener, Request, SubagentListener
from jsonladder.integrations.langchain._turn import answer, check_attempts, note_on, schemas_of
from jsonladder.literals import Allow, Coerce, Deny

_CALLS = "jsonladder_calls"
_DROPS = (ConnectionError, ModelConnectionError, IncompleteStreamError)


class _State(AgentState[Any]):
    # By id, the verdicts on the last reply's calls.
    jsonladder_calls: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]


class Guard(AgentMiddleware[Any, Any, Any]):
    """Runs only the calls that a `Toolbox` with these options approves, and answers the others.

    After `max_attempts` replies in a row that give nothing to run, it raises AttemptsExhausted.
    `require_stop=False` is for a server whose streams never say why they ended.
    """

    state_schema = _State

    def __init__(
        self,
        *,
        allow: Allow = "normalized",
        deny: Deny = (),
        coerce: Coerce | None = None,
        independent: bool = False,
        max_attempts: int = 5,
        require_stop: bool = True,
        on_result: OnResult | None = None,
    ) -> None:
        super().__init__()
        if max_attempts < 1:
            raise ValueError(f"max_attempts must be at least 1, not {max_attempts}")
        self._max_attempts = max_attempts
        self._checker = Checker(
            on_result, require_stop, allow=allow, deny=deny, coerce=coerce, independent=independent
        )

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return _Asking(self, request, in_agent=True).ask(handler)

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return await _Asking(self, request, in_agent=True).aask(handler)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        admitted = self._admitted(request)
        with SubagentListener(self._checker, request.runtime.tools, self._max_attempts).listening():
            return admitted if isinstance(admitted, ToolMessage) else handler(admitted)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        admitted = self._admitted(request)
        with SubagentListener(self._checker, request.runtime.tools, self._max_attempts).listening():
            return admitted if isinstance(admitted, ToolMessage) else await handler(admitted)

    def bind_tools(
        self, model: BaseChatModel, tools: Sequence[Any], **settings: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """`model.bind_tools(tools)` for a graph of your own: it asks until all calls are approved.

        A ToolNode runs every call of a message, so one refused call holds back the others.
        """
        bound = model.bind_tools(tools, **settings) | (lambda reply: ModelResponse([reply]))

        def asking(prompt: Any) -> _Asking:
            given = prompt.to_messages() if isinstance(prompt, PromptValue) else prompt
            messages: Any = convert_to_messages([given] if isinstance(given, str) else given)
            parts: Any = {"model": model, "messages": messages, "tools": list(tools)}
            return _Asking(self, ModelRequest(**parts), in_agent=False)

        def ask(prompt: LanguageModelInput, config: RunnableConfig) -> Any:
            return asking(prompt).ask(lambda request: bound.invoke(request.messages, config))

        async def aask(prompt: LanguageModelInput, config: RunnableConfig) -> Any:
            return await asking(prompt).aask(lambda asked: bound.ainvoke(asked.messages, config))

        return RunnableLambda(ask, aask, name="Guard")

    def _admitted(self, request: ToolCallRequest) -> ToolCallRequest | ToolMessage:
        """A refusal is sent here, so that a person or a limit that answers first answers alone."""
        call_id, notes = request.tool_call["id"], request.state.get(_CALLS, {})
        if _is_edited(request):
            return request
        if notes.get(call_id, {}).get("refusal"):
            return answer(call_id, notes[call_id])
        messages = request.state["messages"]
        at = max((n for n, m in enumerate(messages) if isinstance(m, AIMessage)), default=None)
        listed = [] if at is None else messages[at].tool_calls
        own = next((call for call in listed if call["id"] == call_id), request.tool_call)
        calls = [*takewhile(lambda call: call["id"] != call_id, listed), own]
        # Middleware may make a call, point it at another tool, or hide its tool from the model.
        unjudged = [c for c in calls if notes.get(c["id"], {}).get("name") != c["name"]]
        if not unjudged:
            return request
        schemas = schemas_of(filter(None, [*request.runtime.tools, request.tool]))
        if own not in unjudged:  # It is approved, unless an earlier call holds it back.
            unjudged.append({"id": call_id, "name": str(call_id), "args": {}})
            schemas[str(call_id)] = UNSEEN
        made = [jl.ToolCall(call["id"], call["name"], call["args"]) for call in unjudged]
        reply = jl.Reply(stop="complete", tool_calls=made)
        judged = self._checker.turn(reply, schemas, reports=False).calls
        if judged[-1].refusal or own in unjudged:
            self._checker.reported(judged[-1].result)
        if judged[-1].refusal:
            if len(judged) == len(listed) and all(call.refusal for call in judged):
                check_attempts(messages[:at], judged, self._max_attempts)
            return answer(call_id, note_on(judged[-1]) | {"name": own["name"]})
        if judged[-1].result.grade == "exact":
            return request
        added = {k: v for k, v in request.tool_call["args"].items() if k not in own["args"]}
        arguments = json.loads(judged[-1].arguments) | added
        return request.override(tool_call=request.tool_call | {"args": arguments})


def _is_edited(request: ToolCallRequest) -> bool:
    """Whether a person has written the call, in either mode of HumanInTheLoopMiddleware."""
    task = request.runtime.config.get("configurable", {}).get("__pregel_scratchpad")
    decisions = [each for each in getattr(task, "resume", ()) if isinstance(each, dict)]
    is_listed = request.tool_call["id"] in (request.state.get("hitl_edited_tool_calls") or ())
    return is_listed or any("edited_action" in decision for decision in decisions)


class _Asking:
    """The requests for one turn."""

    def __init__(self, guard: Guard, request: ModelRequest[Any], in_agent: bool) -> None:
        self._request: Any = Request(**{f.name: getattr(request, f.name) for f in fields(request)})
        self._checker, self._max_attempts = guard._checker, guard._max_attempts
        self._in_agent, self._drops = in_agent, 0

    def ask(self, handler: Any) -> Any:
        while True:
            with self._attempt():
                if outcome := self._outcome(handler(self._request)):
                    return outcome

    async def aask(self, handler: Any) -> Any:
        while True:
            with self._attempt():
                if outcome := self._outcome(await handler(self._request)):
                    return outcome

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """Passes over a stream that breaks off. The SDKs send again only until its first byte."""
        self._listener = Listener(self._checker, self._request, defers=self._in_agent)
        try:
            with self._listener.listening():
                yield
        except Exception as error:
            self._drops += 1
            is_drop = isinstance(error, _DROPS) or is_transport_error(error)
            if not (is_drop and self._listener.broke_off) or self._drops == self._max_attempts:
                raise

    def _outcome(self, response: ModelResponse[Any]) -> Any:
        """None if the next request is ready instead."""
        request, listener = self._request, self._listener
        replies = [each for each in response.result if isinstance(each, AIMessage)]
        made = replies[-1].tool_calls if replies else []
        calls = [listener.calls[call["id"]] for call in made if call["id"] in listener.calls]
        refused = [call for call in calls if call.refusal]
        notes = {call.id: note_on(call) for call in calls}
        tools = {tool.name: tool for tool in request.tools if isinstance(tool, BaseTool)}
        # An agent ends once it has answers from only such tools, even if one is a refusal.
        ends = {tools[call["name"]].return_direct for call in made if call["name"] in tools}
        would_end = ends == {True} and len(calls) == len(made)
        asks_again = refused and (would_end or not self._in_agent)
        if asks_again or (refused and len(refused) == len(made)):
            check_attempts(request.messages, refused, self._max_attempts)
        if asks_again:
            told = [answer(call_id, note) for call_id, note in notes.items()]
            self._request = request.override(messages=[*request.messages, replies[-1], *told])
            return None
        # LangChain has answered the calls that carry structured output, which would end the run.
        if held := [call.id for call in calls if refused and call.name in listener.outputs]:
            kept = [m for m in response.result if getattr(m, "tool_call_id", None) not in held]
            told = [answer(call_id, notes[call_id]) for call_id in held]
            response = replace(response, result=[*kept, *told], structured_response=None)
        if not self._in_agent:
            return replies[-1]
        return ExtendedModelResponse(response, Command(update={_CALLS: notes}))

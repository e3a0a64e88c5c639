"""A copy of an agent that judges its tool calls, its handoffs and its output."""

from __future__ import annotations

import copy
import weakref
from types import CellType, FunctionType
from typing import Any, TypeVar

from agents.run_internal import run_loop

import agents
from agents import Agent, FunctionTool, Handoff, ModelBehaviorError, RunContextWrapper, Tool
from jsonladder._agents.checker import REFUSED, Checker, OnResult
from jsonladder.integrations._shared import read_answer
from jsonladder.integrations.openai_agents._model import ChecksReplies
from jsonladder.literals import Allow, Coerce, Deny
from jsonladder.providers.base import echoed_object

A = TypeVar("A", bound=Agent[Any])
T = TypeVar("T")


def guarded(
    agent: A,
    *,
    allow: Allow = "normalized",
    deny: Deny = (),
    coerce: Coerce | None = None,
    independent: bool = False,
    require_stop: bool = True,
    on_result: OnResult | None = None,
) -> A:
    """A copy of `agent` that runs only approved calls, and whose output is whole.

    The tools of its MCP servers are guarded too, and the agents that it hands off to or has as
    tools. The options are a `Toolbox`'s. `require_stop=False` is for streams with no finish reason.
    """
    options = {"allow": allow, "deny": deny, "coerce": coerce, "independent": independent}
    return _Guard(Checker(on_result, require_stop, **options)).agent(agent)


class _Guard:
    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        # By the id of each original, which is kept alive. Handoffs may lead in a circle.
        self._copies: dict[int, tuple[Agent[Any], Any]] = {}
        self._classes: dict[type, type] = {}

    def agent(self, agent: A) -> A:
        if isinstance(agent, _Guarded):
            return agent
        if not isinstance(agent, Agent):
            raise TypeError(f"guarded takes an Agent, not {type(agent).__name__}")
        if id(agent) not in self._copies:
            clone = agent.clone(output_type=self._output(agent.output_type))
            self._copies[id(agent)] = agent, (clone := self.extended(clone, _Guarded))
            clone.handoffs = [self.handoff(target) for target in agent.handoffs]
            clone.tools = list(map(self.tool, agent.tools))
        guarded_agent: A = self._copies[id(agent)][1]
        return guarded_agent

    def handoff(self, target: Any) -> Any:
        if isinstance(target, Agent):
            return self.agent(target)
        if not isinstance(target, Handoff) or hasattr(target, "_jsonladder"):
            return target

        async def hand_off(context: RunContextWrapper[Any], arguments: str) -> Any:
            if refusal := echoed_object(arguments).get(REFUSED):
                raise ModelBehaviorError(refusal)
            return self.agent(await target.on_invoke_handoff(context, arguments))

        handoff: Any = copy.copy(target)
        handoff.on_invoke_handoff, handoff._jsonladder = hand_off, self
        # A stored run finds its agent again by this, and would resume with the unguarded one.
        if target._agent_ref and isinstance(original := target._agent_ref(), Agent):
            handoff._agent_ref = weakref.ref(self.agent(original))
        return handoff

    def tool(self, tool: Any) -> Any:
        """A tool from `as_tool` keeps its agent in a closure, which no hook reaches."""
        inner = getattr(tool, "_agent_instance", None)
        if not isinstance(inner, Agent) or isinstance(inner, _Guarded):
            return tool
        tool = copy.copy(tool)
        tool._agent_instance, run = self.agent(inner), tool.on_invoke_tool._invoke_tool_impl
        cell = CellType(tool._agent_instance)
        cells = tuple(cell if each.cell_contents is inner else each for each in run.__closure__)
        rebound = FunctionType(run.__code__, run.__globals__, closure=cells)
        tool.on_invoke_tool._invoke_tool_impl = rebound
        return tool

    def _output(self, output_type: Any) -> Any:
        if output_type is None or output_type is str:
            return output_type
        is_schema = isinstance(output_type, agents.AgentOutputSchemaBase)
        schema = output_type if is_schema else agents.AgentOutputSchema(output_type)
        return self.extended(schema, _GuardsOutput)

    def extended(self, original: T, mixin: type) -> T:
        """`original` with methods mixed in. The SDK tests for its classes, so a proxy would fail.

        The guard is kept on the class, which is all that `Agent.clone` passes on besides fields.
        """
        if (base := type(original)) not in self._classes:
            bases = (base,) if issubclass(base, mixin) else (mixin, base)
            self._classes[base] = type(base.__name__, bases, {"_jsonladder": self})
        extended: T = object.__new__(self._classes[base])
        extended.__dict__ = original.__dict__  # A model keeps its connection there.
        return extended


class _Guarded:
    """A mixin for an Agent. Tools and handoffs may come later, so they are guarded on use."""

    _jsonladder: _Guard

    @property
    def handoffs(self) -> Any:
        targets = vars(self)["handoffs"]
        targets[:] = map(self._jsonladder.handoff, targets)
        return targets

    @handoffs.setter
    def handoffs(self, targets: Any) -> None:
        vars(self)["handoffs"] = targets

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        tools = await super().get_all_tools(run_context)  # type: ignore[misc]
        return [_with_guardrail(self._jsonladder.tool(tool)) for tool in tools]


def _with_guardrail(tool: Tool) -> Tool:
    if isinstance(tool, FunctionTool):
        tool = copy.copy(tool)
        tool.tool_input_guardrails = [_GUARDRAIL, *(tool.tool_input_guardrails or ())]
    return tool


def _send_refusal(data: agents.ToolInputGuardrailData) -> agents.ToolGuardrailFunctionOutput:
    if refusal := echoed_object(data.context.tool_arguments).get(REFUSED):
        return agents.ToolGuardrailFunctionOutput.reject_content(str(refusal))
    return agents.ToolGuardrailFunctionOutput.allow()


_GUARDRAIL = agents.ToolInputGuardrail[Any](_send_refusal, name="jsonladder")


class _GuardsOutput:
    _jsonladder: _Guard

    def validate_json(self: Any, json_str: str) -> Any:
        checker = self._jsonladder.checker
        answer = read_answer(json_str, self.json_schema(), None)
        if answer.text is None:
            result = checker.reported(answer.if_invalid)
            raise ModelBehaviorError(result.feedback()) from result.error
        try:
            value = super().validate_json(answer.text)  # type: ignore[misc]
        except ModelBehaviorError as error:
            result = answer.if_invalid
            result = checker.reported(result.reject(str(error), "schema") if result.ok else result)
            raise ModelBehaviorError(result.feedback()) from error
        checker.reported(answer.if_valid)
        return value


def _get_model(agent: Agent[Any], run_config: Any) -> Any:
    model = _get_bare_model(agent, run_config)
    guard = getattr(agent, "_jsonladder", None)
    return guard.extended(model, ChecksReplies) if guard else model


# No hook of an agent reaches a model that is given by name, or in the RunConfig.
_get_bare_model = vars(run_loop)["get_model"]
vars(run_loop)["get_model"] = _get_model

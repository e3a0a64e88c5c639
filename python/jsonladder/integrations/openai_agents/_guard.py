"""A copy of an agent that judges its tool calls, its handoffs and its output."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import jsonladder as jl
from agents import (
    Agent,
    AgentOutputSchema,
    AgentOutputSchemaBase,
    FunctionTool,
    Handoff,
    Model,
    ModelBehaviorError,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
)
from jsonladder.integrations._judge import Judge, OnResult, read_answer, refusal
from jsonladder.integrations.openai_agents._model import AsksAgain

A = TypeVar("A", bound=Agent[Any])
T = TypeVar("T")

_NAME = "jsonladder"


def guarded(agent: A, *, on_result: OnResult | None = None) -> A:
    """A copy of `agent` whose function tools run only approved calls, and whose output is whole.

    The tools of its MCP servers are guarded too, and the agents that it hands off to.
    """
    return _Guard(Judge(on_result=on_result)).agent(agent)


class _Guard:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        # By the id of each original, which is kept alive. Handoffs may lead in a circle.
        self._copies: dict[int, tuple[Agent[Any], Any]] = {}

    def agent(self, agent: A) -> A:
        if isinstance(agent, _GuardsTools):
            return agent
        if not isinstance(agent, Agent):
            raise TypeError(f"guarded takes an Agent, not {type(agent).__name__}")
        if id(agent) not in self._copies:
            tools = [self.tool(tool) for tool in agent.tools]
            clone = agent.clone(tools=tools, output_type=self._output(agent.output_type))
            clone = self._extended(clone, _GuardsTools)
            if _is_the_sdks(agent.model):
                clone.model = self._extended(agent.model, AsksAgain)
                clone.model.__dict__ = agent.model.__dict__  # Both use one connection.
            self._copies[id(agent)] = agent, clone
            clone.handoffs = [self._handoff(target) for target in agent.handoffs]
        return self._copies[id(agent)][1]

    def tool(self, tool: Tool) -> Tool:
        if not isinstance(tool, FunctionTool):
            return tool
        guardrails = tool.tool_input_guardrails or []
        if any(each.name == _NAME for each in guardrails):
            return tool
        verdict = self._verdicts(tool.params_json_schema, tool.strict_json_schema)

        def check(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            result = verdict(data.context.tool_arguments)
            if result.ok:
                return ToolGuardrailFunctionOutput.allow(result)
            return ToolGuardrailFunctionOutput.reject_content(refusal(result), result)

        tool = copy.copy(tool)
        tool.tool_input_guardrails = [ToolInputGuardrail(check, name=_NAME), *guardrails]
        return tool

    def _verdicts(self, as_sent: Any, is_strict: bool) -> Callable[[str], jl.Result[Any]]:
        as_declared = _with_optional_defaults(as_sent) if is_strict else as_sent

        def verdict(text: str) -> jl.Result[Any]:
            # Some servers turn a cut call into `{}`, which a strict schema does not allow.
            schema = as_sent if "".join(text.split()) == "{}" else as_declared
            return self.judge.call(text, schema, "complete")

        return verdict

    def _handoff(self, target: Agent[Any] | Handoff[Any, Any]) -> Any:
        if isinstance(target, Agent):
            return self.agent(target)

        verdict = self._verdicts(target.input_json_schema, target.strict_json_schema)
        has_input = bool(target.input_json_schema.get("properties"))

        async def hand_off(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
            if has_input and not (result := verdict(arguments or "")).ok:
                raise ModelBehaviorError(refusal(result)) from result.error
            return self.agent(await target.on_invoke_handoff(context, arguments))

        handoff = copy.copy(target)
        handoff.on_invoke_handoff = hand_off
        # A stored run finds its agent again by this, and would resume with the unguarded one.
        if (reference := getattr(target, "_agent_ref", None)) and (original := reference()):
            handoff._agent_ref = weakref.ref(self.agent(original))
        return handoff

    def _output(self, output_type: Any) -> Any:
        if output_type is None or output_type is str:
            return output_type
        is_schema = isinstance(output_type, AgentOutputSchemaBase)
        schema = output_type if is_schema else AgentOutputSchema(output_type)
        return self._extended(schema, _GuardsOutput)

    def _extended(self, original: T, mixin: type) -> T:
        """A copy with a method mixed in. The SDK tests for its classes, so a proxy would fail.

        The guard is kept on the class, which is all that `Agent.clone` passes on besides fields.
        """
        base = type(original)
        bases = (base,) if issubclass(base, mixin) else (mixin, base)
        extended: T = object.__new__(type(base.__name__, bases, {"_jsonladder": self}))
        vars(extended).update(vars(original))
        return extended


class _GuardsTools:
    """For the tools that come later: an MCP server's, and those added to the agent or a clone."""

    _jsonladder: _Guard

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        tools = await super().get_all_tools(run_context)  # type: ignore[misc]
        return [self._jsonladder.tool(tool) for tool in tools]


class _GuardsOutput:
    _jsonladder: _Guard

    def validate_json(self: Any, json_str: str) -> Any:
        judge = self._jsonladder.judge
        answer = read_answer(json_str, self.json_schema(), None, {})
        if answer.text is None:
            result = judge.reported(answer.if_invalid)
            raise ModelBehaviorError(result.feedback()) from result.error
        try:
            value = super().validate_json(answer.text)  # type: ignore[misc]
        except ModelBehaviorError as error:
            result = answer.if_invalid
            result = judge.reported(result.reject(str(error), "schema") if result.ok else result)
            raise ModelBehaviorError(result.feedback()) from error
        judge.reported(answer.if_valid)
        return value


def _is_the_sdks(model: Any) -> bool:
    """A Model that the user wrote from scratch may keep its state where a copy cannot share it."""
    kinds = (kind for kind in type(model).__mro__ if issubclass(kind, Model) and kind is not Model)
    return any(kind.__module__.startswith("agents.") for kind in kinds)


def _with_optional_defaults(node: Any) -> Any:
    """A strict schema requires every property, but the function needs only some of them.

    The SDK drops a default of None, so a property that may be null counts as having one.
    """
    if isinstance(node, list):
        return [_with_optional_defaults(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _with_optional_defaults(value) for key, value in node.items()}
    properties, required = node.get("properties"), node.get("required")
    if isinstance(properties, dict) and isinstance(required, list):
        node["required"] = [name for name in required if not _has_default(properties.get(name))]
    return node


def _has_default(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    return "default" in schema or {"type": "null"} in schema.get("anyOf", ())

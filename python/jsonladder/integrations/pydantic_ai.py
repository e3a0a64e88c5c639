"""Pydantic AI: `Agent(model, capabilities=[Guard()])`."""

from __future__ import annotations

import json
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import jsonladder as jl
from jsonladder.integrations._judge import (
    ATTEMPTS,
    Judge,
    OnResult,
    read_answer,
    refusal,
    stop_among,
)
from jsonladder.integrations._requirements import importing
from jsonladder.literals import Allow, Stop

with importing("pydantic-ai"):
    from pydantic import ValidationError
    from pydantic_ai import (
        ModelRequest,
        ModelRequestNode,
        ModelResponse,
        ModelRetry,
        RunContext,
        ToolCallPart,
        ToolDefinition,
        ToolReturnPart,
        UserPromptPart,
    )
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ModelConnectionError
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.output import OutputContext

__all__ = ["Guard"]

Arguments = str | dict[str, Any]

# The key under which the history keeps the text of a call that was cut off.
_CUT = "invalid_json"


@dataclass
class Guard(AbstractCapability[Any]):
    """Lets only approved tool calls run and only whole output pass. Others raise ModelRetry.

    `allow` is for tool calls, as in `jsonladder.guard`. Output in text is read as `parse` reads
    it. `require_stop=False` is for a server that never says why a reply ended.
    """

    _: KW_ONLY
    allow: Allow = "exact"
    require_stop: bool = True
    on_result: OnResult | None = None

    def __post_init__(self) -> None:
        self._judge = Judge(self.allow, self.on_result)

    async def on_node_run_error(self, ctx: RunContext[Any], *, node: Any, error: Exception) -> Any:
        """Asks again when a stream breaks off. The SDKs do so only until its first byte."""
        last = ctx.messages[-1] if ctx.messages else None
        broke_off = isinstance(error, ModelConnectionError) and error.phase == "read"
        if not broke_off or not isinstance(last, ModelResponse) or last.state != "interrupted":
            raise error
        responses = [each for each in ctx.messages if isinstance(each, ModelResponse)]
        states = [each.state for each in responses[-ATTEMPTS:]]
        if states.count("interrupted") == ATTEMPTS:
            raise error
        answers = [
            ToolReturnPart(
                content=refusal(self._judge.call(call.args, True, "truncated")),
                outcome="retried",
                tool_name=call.tool_name,
                tool_call_id=call.tool_call_id,
            )
            for call in last.tool_calls
        ]
        plea = UserPromptPart(jl.parse(last.text or "", stop="truncated").feedback())
        return ModelRequestNode(ModelRequest(parts=answers or [plea]))

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        limit = (request_context.model_settings or {}).get("max_tokens")
        if response.tool_calls and response.usage.output_tokens == limit:
            response = replace(response, finish_reason="length")  # Some servers do not say so.
        if response.finish_reason != "length":
            return response
        # Pydantic AI ends the run at cut arguments. Set inside an object, they are sent back.
        return replace(response, parts=[_enclosed(part) for part in response.parts])

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Arguments
    ) -> Arguments:
        return self._approved(ctx, call, tool_def, args)

    async def wrap_output_validate(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any, handler: Any
    ) -> Any:
        call, tool = output_context.tool_call, output_context.tool_def
        if ctx.partial_output:
            return await handler(output)
        if call is not None and tool is not None:
            return await handler(self._approved(ctx, call, tool, output))
        if not isinstance(output, str):
            return await handler(output)
        definition, stop = output_context.object_def, self._last_stop(ctx)
        answer = read_answer(output, definition.json_schema if definition else True, stop, {})
        if answer.text is None:
            raise ModelRetry(self._judge.reported(answer.if_invalid).feedback())
        try:
            value = await handler(answer.text)
        except ValidationError as error:
            result = answer.if_invalid
            faults = "; ".join(fault["msg"] for fault in error.errors())
            self._judge.reported(result.reject(faults, cause="schema") if result.ok else result)
            if result.ok:
                raise
            raise ModelRetry(result.feedback()) from error
        self._judge.reported(answer.if_valid)
        return value

    async def before_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any
    ) -> Any:
        """An output function may act, so it gets no arguments that are still being written."""
        if not output_context.has_function:
            return output
        stop = self._last_stop(ctx)
        if ctx.partial_output:
            stop = None if output_context.mode == "text" else "truncated"
        if stop not in (None, "complete"):
            result = jl.parse("", stop=stop)
            raise ModelRetry(
                refusal(result if ctx.partial_output else self._judge.reported(result))
            )
        return output

    def _last_stop(self, ctx: RunContext[Any]) -> Stop | None:
        """None in `run_stream`, where the history does not have the response yet."""
        last = ctx.messages[-1] if ctx.messages else None
        return self._stop(last) if isinstance(last, ModelResponse) else None

    def _approved(
        self, ctx: RunContext[Any], call: ToolCallPart, tool: ToolDefinition, args: Arguments
    ) -> Arguments:
        response = _response_with(call, ctx)
        stop: Stop = "complete" if response is None else self._stop(response)
        written: Any = "" if call.args is None and not args else args
        if stop == "truncated" and isinstance(args, dict) and args.keys() == {_CUT}:
            written = args[_CUT]
        word = (response.provider_details or {}).get("finish_reason") if response else None
        # Anthropic streams `{}` as no text, and so may a test model, which names no response.
        trusts_empty = word == "tool_use" or bool(response and not response.provider_response_id)
        schema = tool.parameters_json_schema
        result = self._judge.call(written, schema, stop, trusts_empty=trusts_empty)
        if not result.ok:
            raise ModelRetry(refusal(result))
        return args if result.grade == "exact" else json.dumps(result.data)

    def _stop(self, response: ModelResponse) -> Stop:
        word = (response.provider_details or {}).get("finish_reason")
        # Where a chat stream gave no reason, Pydantic AI writes "stop".
        has_real_calls = bool(response.tool_calls and response.provider_response_id)
        is_assumed = has_real_calls and response.finish_reason == "stop" and not word
        if self.require_stop and (response.state == "incomplete" or is_assumed):
            return "truncated"
        return stop_among(response.finish_reason, word) or "complete"


def _response_with(call: ToolCallPart, ctx: RunContext[Any]) -> ModelResponse | None:
    """None for a call that the history does not have: one that is streaming, or made by a tool."""
    responses = (each for each in reversed(ctx.messages) if isinstance(each, ModelResponse))
    last = next(responses, None)
    identity = call.tool_call_id, call.args
    calls = last.tool_calls if last else []
    return last if any((each.tool_call_id, each.args) == identity for each in calls) else None


def _enclosed(part: Any) -> Any:
    if not isinstance(part, ToolCallPart) or (part.args and not isinstance(part.args, str)):
        return part
    text = str(part.args or "")
    return part if jl.parse(text, allow="exact").ok else replace(part, args={_CUT: text})

"""Pydantic AI: `Agent(model, capabilities=[Guard()])`."""

from __future__ import annotations

import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import jsonladder as jl
from jsonladder._agents.checker import Call, Checker, OnResult, Turn, as_typed
from jsonladder.integrations._requirements import importing
from jsonladder.integrations._shared import ATTEMPTS, NOT_RUN, as_written, read_answer, stop_among
from jsonladder.literals import Allow, Coerce, Deny, Stop

with importing("pydantic-ai"):
    from pydantic import ValidationError
    from pydantic_ai import ModelRequestNode, ModelRetry, RunContext, ToolDefinition, messages
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ModelConnectionError, ToolFailed
    from pydantic_ai.messages import ModelResponse, ToolCallPart
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.output import OutputContext

__all__ = ["Guard"]


@dataclass
class Guard(AbstractCapability[Any]):
    """Lets only approved tool calls run and only whole output pass. Others raise ModelRetry.

    The options for calls are those of a `Toolbox`. Output in text is read as `parse` reads it.
    `require_stop=False` is for a server that never says why a reply ended.
    """

    _: KW_ONLY
    allow: Allow = "normalized"
    deny: Deny = ()
    coerce: Coerce | None = None
    independent: bool = False
    require_stop: bool = True
    on_result: OnResult | None = None

    def __post_init__(self) -> None:
        options = {name: getattr(self, name) for name in ("allow", "deny", "coerce", "independent")}
        self._checker = Checker(self.on_result, self.require_stop, **options)
        # Of the run's last response: its stop, and by id each call's verdict and first arguments.
        self._stop: Stop | None = None
        self._calls: dict[str, tuple[Call, Any]] = {}

    async def for_run(self, ctx: RunContext[Any]) -> Guard:
        return copy.copy(self)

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
        answers: list[messages.ModelRequestPart] = [
            messages.ToolReturnPart(
                call.tool_name, self._told(call.args), call.tool_call_id, outcome="retried"
            )
            for call in last.tool_calls
        ]
        plea = messages.UserPromptPart(jl.parse(last.text or "", stop="truncated").feedback())
        return ModelRequestNode(messages.ModelRequest(parts=answers or [plea]))

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        word = (response.provider_details or {}).get("finish_reason")
        is_real = response.provider_url is not None  # A test's model has none, and gives no stop.
        is_unsaid = is_real and not word
        self._stop = stop_among(response.finish_reason, word) or "complete"
        has_none = request_context.streaming and is_unsaid and response.finish_reason is None
        if has_none or response.state == "incomplete":
            self._stop = self._checker.missing_stop
        # Where a chat stream gave no reason, Pydantic AI writes "stop". For xAI that is real.
        is_assumed = is_unsaid and response.finish_reason == "stop"
        stop = self._checker.missing_stop if is_assumed else self._stop
        made = []
        for part in response.tool_calls:
            arguments = as_written(part.args, word) if is_real else part.args or {}
            made.append(jl.ToolCall(part.tool_call_id, part.tool_name, arguments))
        text, thinking = response.text or "", response.thinking or ""
        usage = jl.Usage(output_tokens=response.usage.output_tokens)
        reply = jl.Reply(text, stop=stop, tool_calls=made, usage=usage, reasoning=thinking)
        asked, settings = request_context.model_request_parameters, request_context.model_settings
        schemas = {name: _schema_of(ctx, tool) for name, tool in asked.tool_defs.items()}
        limit, choice = (settings or {}).get("max_tokens"), (settings or {}).get("tool_choice")
        is_echo = response.provider_name == "test"  # TestModel answers with its tools' names.
        output = asked.output_object and asked.output_object.json_schema
        turn = self._checker.turn(reply, schemas, limit, "none" if is_echo else choice, output)
        first = [None] * len(turn.recovered) + [part.args or {} for part in response.tool_calls]
        self._calls = {c.id: (c, arguments) for c, arguments in zip(turn.calls, first, strict=True)}
        return _with_turn(response, turn)

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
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
        definition = output_context.object_def
        answer = read_answer(output, definition.json_schema if definition else True, self._stop)
        if answer.text is None:
            raise ModelRetry(self._checker.reported(answer.if_invalid).feedback())
        try:
            value = await handler(answer.text)
        except ValidationError as error:
            result = answer.if_invalid
            faults = "; ".join(fault["msg"] for fault in error.errors())
            self._checker.reported(result.reject(faults, cause="schema") if result.ok else result)
            if result.ok:
                raise
            raise ModelRetry(result.feedback()) from error
        self._checker.reported(answer.if_valid)
        return value

    async def before_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any
    ) -> Any:
        """An output function may act, so it gets no arguments that are still being written."""
        if not output_context.has_function:
            return output
        if ctx.partial_output and output_context.mode != "text":
            raise ModelRetry(NOT_RUN)
        if not ctx.partial_output and self._stop not in (None, "complete"):
            raise ModelRetry(self._told("", self._stop))
        return output

    def _told(self, arguments: Any, stop: Stop | None = "truncated") -> str:
        result = self._checker.reported(jl.guard(arguments, True, stop=stop))
        return f"{NOT_RUN} {result.feedback()}"

    def _approved(self, ctx: Any, part: ToolCallPart, tool: ToolDefinition, args: Any) -> Any:
        call, first = self._calls.get(part.tool_call_id, (None, args))
        if call is None or (call.name != tool.name and not call.refusal):
            # A tool made the call, another hook renamed it, or an earlier run deferred it.
            reply = jl.Reply(stop="complete", tool_calls=[jl.ToolCall(None, tool.name, args)])
            call, first = *self._checker.turn(reply, {tool.name: _schema_of(ctx, tool)}).calls, args
        if call.refusal:
            # A call that is only held back uses none of its tool's retries.
            is_free = call.result.cause == "held_back" and tool.kind != "output"
            raise (ToolFailed if is_free else ModelRetry)(call.refusal)
        # `run_stream` goes on with the response as it came. Another hook's changes stand.
        return call.arguments if (args or {}) == first and call.result.grade != "exact" else args


def _schema_of(ctx: Any, tool: ToolDefinition) -> Any:
    """A tool with only a schema, as from MCP, has a validator that takes anything."""
    known = ((ctx.tool_manager and ctx.tool_manager.tools) or {}).get(tool.name)
    title = getattr(known and known.args_validator, "title", None)
    return as_typed(tool.parameters_json_schema, title not in ("any", "dict[str,any]"))


def _with_turn(response: ModelResponse, turn: Turn) -> ModelResponse:
    parts: list[Any] = [messages.ThinkingPart(turn.reasoning)] if turn.reasoning else []
    texts, calls = [turn.text] if turn.text else [], iter(turn.native)
    recovered = [ToolCallPart(call.name, call.arguments, call.id) for call in turn.recovered]
    for part in response.parts:
        if isinstance(part, ToolCallPart):
            call = next(calls)
            mended: dict[str, Any] = {"tool_name": call.name, "tool_call_id": call.id}
            if not (call.result.ok and call.result.grade == "exact"):
                mended["args"] = call.arguments
            parts += [*recovered, replace(part, **mended)]
            recovered = []
        elif not isinstance(part, messages.TextPart) or turn.text is None:
            parts.append(part)
        elif texts:
            parts.append(replace(part, content=texts.pop()))
    return replace(response, parts=parts + recovered)

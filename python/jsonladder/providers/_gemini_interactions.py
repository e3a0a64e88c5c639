"""Gemini's Interactions API."""

from __future__ import annotations

from typing import Any

from jsonladder._agents.reply import Message, Reply, ToolCall
from jsonladder.providers._accumulator import Accumulator, Block
from jsonladder.providers._adapter import Adapter, split_system, stop_table
from jsonladder.providers._wire import (
    Json,
    as_text,
    child,
    children,
    echoed_object,
    error_text,
    joined_text,
    optional,
    sendable,
    string,
)

_INPUT_STEPS = ("user_input", "system_input", "function_result")


class InteractionAccumulator(Accumulator):
    def __init__(self, *, max_tokens: int | None = None) -> None:
        super().__init__(max_tokens=max_tokens)
        self._interaction: Json = {}

    def _take(self, event: Json) -> None:
        match event.get("event_type"):
            case "interaction.created":
                self._interaction = child(event, "interaction")
            case "interaction.status_update":
                self._interaction["status"] = status = string(event, "status")
                # More steps may follow a good status, so only the last event can end well.
                self._ended = status != "in_progress" and self._adapter._stop(status) != "complete"
            case "interaction.completed":
                self._interaction |= {"status": None} | child(event, "interaction")
                self._ended = True
            case "step.start":
                start = child(event, "step")
                is_call = start.get("type") == "function_call"
                block = self._begin(optional(event, "index", int), start, is_call=is_call)
                self._ended = False
                if is_call or start.get("type") == "model_output":
                    self._show(
                        start.get("arguments") or joined_text(children(start, "content")), block
                    )
            case "step.delta":
                self._take_delta(event, child(event, "delta"))
            case "step.stop":
                self._finish(event)

    def _take_delta(self, event: Json, delta: Json) -> None:
        match delta.get("type"):
            case "text":
                block = self._continued(event, is_text=True)
                is_shown = block.start.get("type", "model_output") == "model_output"
                self._extend(block, "text", string(delta, "text"), show=is_shown)
            case "arguments_delta":
                block = self._continued(event, is_text=False)
                self._extend(
                    block, "arguments", string(delta, "arguments"), show=block.call is not None
                )
            case "thought_signature":
                self._extend(
                    self._continued(event, is_text=False), "signature", string(delta, "signature")
                )
            case "thought_summary":
                start = self._continued(event, is_text=False).start
                start["summary"] = [*children(start, "summary"), child(delta, "content")]

    def _response(self) -> Json:
        steps = [_step(block) for block in self._blocks.values()]
        return self._interaction | {"steps": steps or self._interaction.get("steps") or []}


def _step(block: Block) -> Json:
    step = {"type": "model_output"} | block.start
    if "text" in block.pieces:
        step["content"] = [*children(step, "content"), {"type": "text", "text": block.text("text")}]
    if "signature" in block.pieces:
        step["signature"] = block.text("signature")
    if block.call is not None:
        step["arguments"] = block.text("arguments") or step.get("arguments") or ""
    return step


def _latest_steps(interaction: Json) -> list[Json]:
    """The model's last turn. A stored interaction also has its input, with calls that have run."""
    steps = children(interaction, "steps")
    inputs = (i + 1 for i, step in enumerate(steps) if step.get("type") in _INPUT_STEPS)
    return steps[max(inputs, default=0) :]


class GeminiInteractions(Adapter):
    Accumulator = InteractionAccumulator
    _name = "gemini_interactions"
    _title = "Gemini Interactions"
    _stops = stop_table(
        complete="completed requires_action",
        truncated="incomplete budget_exceeded",
        paused="queued in_progress idle requires_continuation",
    )
    _tool_names = "[A-Za-z_][A-Za-z0-9_.:-]{0,127}"
    _output_tokens = ("usage", "total_output_tokens")

    def _is_response(self, data: Json) -> bool:
        if "steps" in data or data.get("object") == "interaction":
            return True
        # One that is queued, or has failed, may have no steps yet.
        others = ("object", "type", "event_type", "output", "response", "choices", "candidates")
        return "status" in data and "id" in data and data.keys().isdisjoint(others)

    def _is_event(self, data: Json) -> bool:
        return "event_type" in data

    def _read(self, response: Json) -> Reply:
        steps = _latest_steps(response)
        outputs = [step for step in steps if step.get("type") == "model_output"]
        text = "".join(joined_text(children(step, "content")) for step in outputs)
        calls = [
            ToolCall(
                optional(step, "id", str), string(step, "name"), sendable(step).get("arguments", {})
            )
            for step in steps
            if step.get("type") == "function_call"
        ]
        reason = optional(response, "status", str)
        stop = self._stop(reason)
        if errors := children(response, "errors") + [s["error"] for s in outputs if s.get("error")]:
            stop = "failed" if stop == "complete" else stop
            reason = "; ".join(map(error_text, errors))
        return Reply(text, stop=stop, tool_calls=calls, reason=reason)

    def _turn(self, response: Json) -> list[Message]:
        steps = [sendable(step) for step in _latest_steps(response)]
        for step in steps:
            if step.get("type") == "function_call":
                step["arguments"] = echoed_object(step.get("arguments"))
        return steps

    def _output_format(self, lowered: Json) -> Json:
        return {"type": "text", "mime_type": "application/json", "schema": lowered}

    def _tool(self, heading: Json, lowered: Json, strict: bool) -> Json:
        return {"type": "function", **heading, "parameters": lowered}

    def _tool_result(self, call: ToolCall, output: Any, *, is_error: bool) -> Json:
        step = {"type": "function_result", "call_id": call.id, "name": call.name}
        return step | {"result": as_text(output)} | ({"is_error": True} if is_error else {})

    def _with_format(self, request: Json, output_format: Json) -> Json:
        return request | {"response_format": output_format}

    def _with_forced_tool(self, request: Json, tool: Json, name: str) -> Json:
        choice = {"allowed_tools": {"mode": "any", "tools": [name]}}
        config = {"tool_choice": choice, **dict(request.get("generation_config", {}))}
        return request | {"generation_config": config, "tools": [*request.get("tools", ()), tool]}

    def _stored_as(self, reply: Reply, request: Json) -> Json | None:
        stored = (
            reply.raw.get("id") if isinstance(reply.raw, dict) else getattr(reply.raw, "id", None)
        )
        if stored and request.get("store") is not False and reply.stop == "complete":
            return {"previous_interaction_id": stored}
        return None

    def _send(self, client: Any, name: str, messages: list[Message], request: Json) -> Any:
        system, messages = split_system(messages)
        if system:
            instructions = filter(None, (request.get("system_instruction"), *system))
            request = request | {"system_instruction": "\n\n".join(instructions)}
        return client.interactions.create(
            model=name, input=[_input(m) for m in messages], **request
        )


def _input(message: Message) -> Json:
    if "role" not in message:
        return message
    content = message["content"]
    kind = "model_output" if message["role"] in ("assistant", "model") else "user_input"
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {"type": kind, "content": parts}

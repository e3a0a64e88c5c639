"""DSPy: `dspy.configure(adapter=Adapter())`."""

from __future__ import annotations

import enum
import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from itertools import count
from typing import Any, Literal, get_args, get_origin

import jsonladder as jl
from jsonladder import providers
from jsonladder._agents.checker import UNSEEN, Checker, OnResult, Turn, as_typed
from jsonladder.integrations._requirements import importing
from jsonladder.integrations._shared import ATTEMPTS, as_written, stop_among
from jsonladder.literals import Allow, Coerce, Deny, Options, Stop

with importing("dspy"):
    import dspy
    from dspy.clients.call_result import response_text
    from dspy.lm15 import TextPart, ThinkingPart, ToolCallPart
    from dspy.utils import exceptions
    from dspy.utils.exceptions import AdapterParseError
    from pydantic import TypeAdapter, ValidationError

__all__ = ["Adapter"]

# The ways in which a stream breaks off. DSPy does not ask for it again.
_DROPS = (exceptions.LMStreamAssemblyError, exceptions.LMTransportError, exceptions.LMServerError)
_APIS = (providers.openai_chat, providers.openai_responses, providers.anthropic, providers.gemini)


class _Request:
    """It stands in for the stream that `streamify` reads, to see arguments as they are written."""

    def __init__(self, settings: dict[str, Any], inputs: dict[str, Any]) -> None:
        values = [v for each in inputs.values() for v in (each if type(each) is list else [each])]
        self.schemas = {str(v.name): _parameters_of(v) for v in values if isinstance(v, dspy.Tool)}
        self.settings, self.stream = settings, dspy.settings.send_stream
        self.stop: Stop | None = None
        self.has_calls = self.lacks_finish = False
        self.streamed: dict[str, list[str]] = {}
        self._latest: dict[int, list[str]] = {}

    async def send(self, chunk: Any) -> None:
        for choice in chunk.get("choices", ()) if isinstance(chunk, dict) else ():
            self.lacks_finish = not choice["finish_reason"]
            for call in choice["delta"].get("tool_calls", ()):
                if call.get("id"):
                    self._latest[call["index"]] = self.streamed.setdefault(call["id"], [])
                self._latest.get(call["index"], []).append(call["function"]["arguments"] or "")
        await self.stream.send(chunk)

    def reply_of(self, response: Any, missing_stop: Stop) -> jl.Reply:
        """DSPy says "tool_call" of every response with a call, whatever the provider said."""
        data = response.provider_data or {}  # After a stream, only its last event.
        sent = _as_sent(data)
        lacks_finish = self.lacks_finish or ("usageMetadata" in data and not (sent and sent.reason))
        words = [sent and sent.reason and sent.stop, lacks_finish and missing_stop]
        written = {call.id: call.arguments for call in sent.tool_calls} if sent else {}
        written |= {call_id: "".join(text) for call_id, text in self.streamed.items()}
        word = (data.get("delta") or {}).get("stop_reason") if "type" in data else None
        calls = []
        for call in response.tool_calls:
            # So DSPy passes on what is not JSON. And its cache has `{}` for a stream's empty text.
            kept: Any = call.input or ({} if sent else "")
            kept = kept["partial_json"] if [*kept] == ["partial_json"] else kept
            arguments = as_written(written.get(call.id, kept), word)
            calls.append(jl.ToolCall(call.id, call.name, arguments))
        stop = stop_among(response.finish_reason, *words) or "complete"
        usage = jl.Usage(output_tokens=response.usage.output_tokens or 0)
        return jl.Reply(response_text(response) or "", stop=stop, tool_calls=calls, usage=usage)


_REQUEST: ContextVar[_Request | None] = ContextVar("jsonladder_request", default=None)


class _Refused(AdapterParseError):
    def __init__(self, signature: Any, text: str, feedback: str, is_call: bool = False) -> None:
        super().__init__("jsonladder", signature, text, message=feedback)
        self.feedback, self.is_call = feedback, is_call


# DSPy's stream listeners know an adapter by the name of its class.
class JSONAdapter(dspy.JSONAdapter):
    """DSPy's JSONAdapter, but it raises AdapterParseError for a cut or guessed field or tool call.

    It first asks again, up to `max_attempts` in all: by default 3, but 1 for a refused field.
    The options for calls are those of a `Toolbox`; `allow` and `deny` are for fields too, as in
    `jsonladder.parse`. Other keywords are those of DSPy's adapter.
    """

    def __init__(
        self,
        *,
        max_attempts: int | None = None,
        allow: Allow = "normalized",
        deny: Deny = (),
        coerce: Coerce | None = None,
        independent: bool = False,
        require_stop: bool = True,
        on_result: OnResult | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        if max_attempts is not None and max_attempts < 1:
            raise ValueError(f"max_attempts must be at least 1, not {max_attempts}")
        self._options: Options = {"allow": allow, "deny": deny}
        jl.parse("", **self._options)  # A bad option raises now.
        self._max_attempts = max_attempts
        options = {"deny": deny, "coerce": coerce, "independent": independent}
        self._checker = Checker(on_result, require_stop, **options)
        with suppress(ValueError):  # A field may be guessed, but never a call.
            self._checker = Checker(on_result, require_stop, allow=allow, **options)

    def __call__(
        self, lm: Any, lm_kwargs: dict[str, Any], signature: Any, demos: Any, inputs: dict[str, Any]
    ) -> Any:
        asked, attempts = signature, count(1)
        while True:
            try:
                with _listening(lm.kwargs | lm_kwargs, inputs):
                    return super().__call__(lm, dict(lm_kwargs), asked, demos, dict(inputs))
            except (AdapterParseError, *_DROPS) as error:
                asked, lm_kwargs = self._asking_again(signature, lm_kwargs, error, next(attempts))

    async def acall(
        self, lm: Any, lm_kwargs: dict[str, Any], signature: Any, demos: Any, inputs: dict[str, Any]
    ) -> Any:
        asked, attempts = signature, count(1)
        while True:
            try:
                with _listening(lm.kwargs | lm_kwargs, inputs):
                    return await super().acall(lm, dict(lm_kwargs), asked, demos, dict(inputs))
            except (AdapterParseError, *_DROPS) as error:
                asked, lm_kwargs = self._asking_again(signature, lm_kwargs, error, next(attempts))

    def _call_postprocess(self, processed: Any, original: Any, responses: list[Any]) -> list[Any]:
        request, values = _REQUEST.get() or _Request({}, {}), []
        taken_out = original.output_fields.keys() - processed.output_fields.keys()
        is_native = any(_holds_calls(original.output_fields[n].annotation) for n in taken_out)
        for response in responses:
            reply = request.reply_of(response, self._checker.missing_stop)
            if is_native:
                shape = _shape_of(processed)
                answer = shape if shape["required"] else None
                response = _with_turn(response, self._approved(original, reply, request, answer))
            request.stop, request.has_calls = reply.stop, bool(response.tool_calls)
            values += super()._call_postprocess(processed, original, [response])
        return values

    def parse(self, signature: Any, completion: str) -> dict[str, Any]:
        request = _REQUEST.get() or _Request({}, {})
        result = jl.parse(completion, _shape_of(signature), stop=request.stop, **self._options)
        fields, is_call = {}, False
        if result.ok:
            try:
                fields = self._fields(signature, result.data, request)
            except AdapterParseError as error:
                is_call = getattr(error, "is_call", False)
                result = result.reject(_feedback(error), cause="schema")
        # Text beside native tool calls is often prose. DSPy passes over its failure.
        if not request.has_calls:
            self._checker.reported(result)
        if not result.ok:
            raise _Refused(signature, completion, result.feedback(), is_call) from result.error
        return fields

    def _fields(self, signature: Any, data: dict[str, Any], request: _Request) -> dict[str, Any]:
        """DSPy would repair a string that stands for another type, so that is settled first."""
        data, kept = dict(data), {}
        for name, field in signature.output_fields.items():
            if not isinstance(text := data.get(name), str) or _is_textual(field.annotation):
                continue
            try:
                kept[name] = TypeAdapter(field.annotation).validate_python(text)
            except ValidationError:
                inner = jl.parse(text, **self._options)
                if not inner.ok:
                    feedback = f"$.{name}: this string does not hold a whole value of that type."
                    raise _Refused(signature, text, feedback) from inner.error
                data[name] = inner.data
        for name, field in signature.output_fields.items():
            # Without native tool calls they come in a field, where DSPy repairs their arguments.
            if _holds_calls(field.annotation) and name in data:
                data[name] = self._with_approved_calls(signature, data[name], request)
        fields: dict[str, Any] = super().parse(signature, json.dumps(data))
        return fields | kept

    def _with_approved_calls(self, signature: Any, value: Any, request: _Request) -> Any:
        entries = list(_calls_in(value))
        calls = [jl.ToolCall(None, str(name), holder.get(key)) for holder, name, key in entries]
        turn = self._approved(signature, jl.Reply(stop="complete", tool_calls=calls), request, None)
        for (holder, _, key), call in zip(entries, turn.native, strict=True):
            holder.update({"name": call.name, key: json.loads(call.arguments)})
        return value

    def _approved(self, signature: Any, reply: jl.Reply, request: _Request, shape: Any) -> Turn:
        """DSPy has no way to answer one call, so a reply is approved as a whole or not at all."""
        schemas = request.schemas or {call.name: UNSEEN for call in reply.tool_calls}
        limit = request.settings.get("max_tokens") or request.settings.get("max_completion_tokens")
        turn = self._checker.turn(reply, schemas, limit, request.settings.get("tool_choice"), shape)
        if refused := [call for call in turn.calls if call.refusal]:
            feedback = "\n".join(f"{call.name}: {call.refusal}" for call in refused)
            first = refused[0].result
            raise _Refused(signature, str(first.text), feedback, is_call=True) from first.error
        return turn

    def _asking_again(
        self, signature: Any, settings: dict[str, Any], error: Exception, attempt: int
    ) -> tuple[Any, dict[str, Any]]:
        """The attempt's number keeps DSPy's cache from giving the same reply again."""
        is_call = getattr(error, "is_call", False)
        broke_off = dspy.settings.send_stream is not None and isinstance(error, _DROPS)
        if attempt >= (self._max_attempts or (ATTEMPTS if is_call or broke_off else 1)):
            raise error
        if isinstance(error, AdapterParseError):
            note = f"Attempt {attempt} at this task was rejected. {_feedback(error)}"
            signature = signature.with_instructions(f"{signature.instructions}\n\n{note}")
        return signature, settings | {"cache": False} if is_call else settings


Adapter = JSONAdapter


@contextmanager
def _listening(settings: dict[str, Any], inputs: dict[str, Any]) -> Iterator[None]:
    token = _REQUEST.set(request := _Request(settings, inputs))
    try:
        with dspy.context(send_stream=None if request.stream is None else request):
            yield
    finally:
        _REQUEST.reset(token)


def _as_sent(data: Any) -> jl.Reply | None:
    for adapter in _APIS:
        with suppress(providers.ResponseError):
            return adapter.read(data)
    return None


def _with_turn(response: Any, turn: Turn) -> Any:
    parts: list[Any] = [ThinkingPart(turn.reasoning)] if turn.reasoning else []
    replaced = ToolCallPart if turn.text is None else (ToolCallPart, TextPart)
    parts += [part for part in response.message.parts if not isinstance(part, replaced)]
    parts += [TextPart(turn.text)] if turn.text else []
    states = [()] * len(turn.recovered) + [call.continuation for call in response.tool_calls]
    for call, state in zip(turn.calls, states, strict=True):
        parts.append(ToolCallPart(call.id, call.name, json.loads(call.arguments), state))
    message = replace(response.message, parts=tuple(parts or [TextPart("")]))
    return replace(response, message=message)


def _feedback(error: AdapterParseError) -> str:
    return getattr(error, "feedback", None) or str(error).partition("\n\nAdapter ")[0]


def _shape_of(signature: Any) -> dict[str, Any]:
    """Enough of a schema to tell the answer from other JSON. DSPy converts the fields."""
    fields = signature.output_fields
    # DSPy would turn null into the text "None".
    texts = {name: {"not": {"type": "null"}} for name, f in fields.items() if f.annotation is str}
    required = [name for name, field in fields.items() if _is_required(field)]
    properties = dict.fromkeys(fields, True) | texts
    return {"type": "object", "properties": properties, "required": required}


def _is_required(field: Any) -> bool:
    kinds = [field.annotation, *getattr(field.annotation, "__args__", ())]
    return field.is_required() and not any(kind in (Any, None, type(None)) for kind in kinds)


def _is_textual(annotation: Any) -> bool:
    is_choice = isinstance(annotation, enum.EnumMeta) or get_origin(annotation) is Literal
    return annotation is str or is_choice


def _holds_calls(annotation: Any) -> bool:
    return annotation is dspy.ToolCalls or any(map(_holds_calls, get_args(annotation)))


def _calls_in(value: Any) -> Iterator[tuple[dict[str, Any], Any, str]]:
    """Each call in any form that `dspy.ToolCalls` takes: its dict, its name, its arguments' key."""
    if isinstance(value, list):
        for item in value:
            yield from _calls_in(item)
    elif isinstance(value, dict) and "tool_calls" in value:
        yield from _calls_in(value["tool_calls"])
    elif isinstance(value, dict) and isinstance(function := value.get("function"), dict):
        yield function, function.get("name") or value.get("name"), "arguments"
    elif isinstance(value, dict) and "name" in value:
        yield value, value["name"], "args" if "args" in value else "arguments"


def _parameters_of(tool: Any) -> Any:
    """DSPy says that whatever shows no default is required, but the function knows better."""
    schema, needs = tool.as_function_tool().parameters, inspect.signature(tool.func).parameters
    named = [p for p in needs.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    required = [p.name for p in named if p.default is p.empty and p.name in tool.args]
    closed = {} if tool.has_kwargs else {"additionalProperties": False}
    return as_typed(dict(schema) | {"required": required} | closed, not tool.has_kwargs)

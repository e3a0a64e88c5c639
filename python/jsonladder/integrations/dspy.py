"""DSPy: `dspy.configure(adapter=Adapter())`."""

from __future__ import annotations

import enum
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any, Literal, get_args, get_origin

import jsonladder as jl
from jsonladder import providers
from jsonladder.integrations._judge import (
    ANY_OBJECT,
    Judge,
    OnResult,
    refusal,
    stop_among,
)
from jsonladder.integrations._requirements import importing
from jsonladder.literals import Allow, Kind, Options, Stop

with importing("dspy"):
    import dspy
    from dspy.utils.callback import BaseCallback
    from dspy.utils.exceptions import AdapterParseError, LMStreamAssemblyError, LMTransportError
    from pydantic import TypeAdapter, ValidationError

__all__ = ["Adapter"]

# The last two are for a stream that broke off, which DSPy does not ask for again.
_RETRIED = (AdapterParseError, LMStreamAssemblyError, LMTransportError)


class _Responses(BaseCallback):
    """The responses to one request. DSPy shows an adapter's `parse` only their text.

    It also stands in for the stream that `streamify` reads, to see arguments as they are written.
    """

    def __init__(self, stream: Any, inputs: dict[str, Any]) -> None:
        self.schemas = {tool.name: _parameters_of(tool) for tool in _tools_among(inputs)}
        self.received: list[Any] = []
        self.streamed: dict[str, list[str]] = {}
        self._stream = stream
        self._latest: dict[int, list[str]] = {}

    async def send(self, chunk: Any) -> None:
        choices = chunk.get("choices") if isinstance(chunk, dict) else None
        for call in choices[0]["delta"].get("tool_calls", ()) if choices else ():
            if call.get("id"):
                self._latest[call["index"]] = self.streamed.setdefault(call["id"], [])
            self._latest.get(call["index"], []).append(call["function"]["arguments"] or "")
        await self._stream.send(chunk)

    def on_lm_end(self, call_id: str, outputs: Any, exception: Any = None) -> None:
        if hasattr(outputs, "finish_reason"):
            self.received.append(outputs)

    @property
    def stop(self) -> Stop:
        """Of `n` completions, one that is cut spoils them all, as an unreadable one does."""
        words = [word for response in self.received for word in _stop_words(response)]
        return stop_among(*words) or "complete"


_RESPONSES: ContextVar[_Responses | None] = ContextVar("jsonladder_responses", default=None)


class _Refused(AdapterParseError):
    def __init__(self, signature: Any, text: str, feedback: str) -> None:
        super().__init__("jsonladder", signature, text, message=feedback)
        self.feedback = feedback


# DSPy's stream listeners know an adapter by the name of its class.
class JSONAdapter(dspy.JSONAdapter):
    """DSPy's JSONAdapter, but it raises AdapterParseError for a cut or guessed field or tool call.

    With `max_attempts` above 1 it first asks again, with feedback. `allow` and `deny` are those of
    `jsonladder.parse`, and other keywords those of DSPy's adapter.
    """

    def __init__(
        self,
        *,
        max_attempts: int = 1,
        allow: Allow = "normalized",
        deny: Kind | Iterable[Kind] = (),
        on_result: OnResult | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        if max_attempts < 1:
            raise ValueError(f"max_attempts must be at least 1, not {max_attempts}")
        self._options: Options = {"allow": allow, "deny": deny}
        jl.parse("", **self._options)  # A bad option raises now.
        self._max_attempts = max_attempts
        self._judge = Judge(on_result=on_result)

    def __call__(
        self, lm: Any, lm_kwargs: dict[str, Any], signature: Any, demos: Any, inputs: dict[str, Any]
    ) -> Any:
        asked, attempts = signature, count(1)
        while True:
            try:
                with _listening(inputs) as responses:
                    values = super().__call__(lm, dict(lm_kwargs), asked, demos, dict(inputs))
                return self._with_approved_calls(values, responses, signature)
            except _RETRIED as error:
                asked = self._asking_again(signature, error, next(attempts))

    async def acall(
        self, lm: Any, lm_kwargs: dict[str, Any], signature: Any, demos: Any, inputs: dict[str, Any]
    ) -> Any:
        asked, attempts = signature, count(1)
        while True:
            try:
                with _listening(inputs) as responses:
                    values = await super().acall(lm, dict(lm_kwargs), asked, demos, dict(inputs))
                return self._with_approved_calls(values, responses, signature)
            except _RETRIED as error:
                asked = self._asking_again(signature, error, next(attempts))

    def parse(self, signature: Any, completion: str) -> dict[str, Any]:
        responses = _RESPONSES.get()
        if responses is not None and any(each.tool_calls for each in responses.received):
            return self._beside_calls(signature, completion, responses.stop)
        stop = None if responses is None else responses.stop
        result = jl.parse(completion, _shape_of(signature), stop=stop, **self._options)
        fields = {}
        if result.ok:
            try:
                fields = self._fields(signature, result.data)
            except AdapterParseError as error:
                result = result.reject(_feedback(error), cause="schema")
        if not self._judge.reported(result).ok:
            raise _Refused(signature, completion, result.feedback()) from result.error
        return fields

    def _beside_calls(self, signature: Any, completion: str, stop: Stop) -> dict[str, Any]:
        """Text beside native tool calls is often prose. DSPy passes over its failure."""
        result = jl.parse(completion, _shape_of(signature), stop=stop, **self._options)
        if not result.ok:
            raise _Refused(signature, completion, result.feedback())
        return self._fields(signature, result.data)

    def _fields(self, signature: Any, data: dict[str, Any]) -> dict[str, Any]:
        """DSPy would repair a string that stands for another type, so that is settled first."""
        data, as_written = dict(data), {}
        for name, field in signature.output_fields.items():
            if not isinstance(text := data.get(name), str) or _is_textual(field.annotation):
                continue
            try:
                as_written[name] = TypeAdapter(field.annotation).validate_python(text)
            except ValidationError:
                inner = jl.parse(text, **self._options)
                if not inner.ok:
                    feedback = f"$.{name}: this string does not hold a whole value of that type."
                    raise _Refused(signature, text, feedback) from inner.error
                data[name] = inner.data
        self._check_calls_in_fields(signature, data)
        fields: dict[str, Any] = super().parse(signature, json.dumps(data))
        return fields | as_written

    def _check_calls_in_fields(self, signature: Any, data: dict[str, Any]) -> None:
        """Without native tool calls they come in a field, where DSPy repairs their arguments."""
        responses = _RESPONSES.get()
        schemas = responses.schemas if responses else {}
        for name, field in signature.output_fields.items():
            if _holds_calls(field.annotation):
                for tool, arguments in _calls_in(data.get(name)):
                    result = self._judge.call(arguments, schemas.get(tool, True), "complete")
                    if not result.ok:
                        raise _Refused(signature, str(result.text), refusal(result))

    def _with_approved_calls(self, values: Any, responses: _Responses, signature: Any) -> Any:
        for response in responses.received:
            reply = _as_sent(response)
            written = {call.id: call.arguments for call in reply.tool_calls} if reply else {}
            written |= {call_id: "".join(text) for call_id, text in responses.streamed.items()}
            is_anthropic = (response.provider_data or {}).get("type") == "message_delta"
            for call in response.tool_calls:
                # This is how DSPy passes on arguments that are not JSON.
                unread = call.input.get("partial_json") if len(call.input) == 1 else None
                arguments = written.get(call.id, call.input if unread is None else unread)
                schema = responses.schemas.get(call.name, True)
                result = self._judge.call(
                    arguments, schema, responses.stop, trusts_empty=is_anthropic
                )
                if not result.ok:
                    raise _Refused(signature, str(result.text), refusal(result)) from result.error
        return values

    def _asking_again(self, signature: Any, error: Exception, attempt: int) -> Any:
        """The attempt's number keeps DSPy's cache from giving the same reply again."""
        if attempt >= self._max_attempts:
            raise error
        if not isinstance(error, AdapterParseError):
            return signature
        note = f"Attempt {attempt} at this task was rejected. {_feedback(error)}"
        return signature.with_instructions(f"{signature.instructions}\n\n{note}")


Adapter = JSONAdapter


@contextmanager
def _listening(inputs: dict[str, Any]) -> Iterator[_Responses]:
    stream = dspy.settings.send_stream
    token = _RESPONSES.set(responses := _Responses(stream, inputs))
    callbacks = [*dspy.settings.callbacks, responses]
    try:
        with dspy.context(callbacks=callbacks, send_stream=None if stream is None else responses):
            yield responses
    finally:
        _RESPONSES.reset(token)


def _as_sent(response: Any) -> jl.Reply | None:
    """The provider's own response. After a stream, DSPy keeps only its last event."""
    for adapter in (providers.openai_chat, providers.openai_responses, providers.anthropic):
        try:
            return adapter.read(response.provider_data)
        except providers.ResponseError:
            continue
    return None


def _stop_words(response: Any) -> list[str]:
    """DSPy says "tool_call" of every response with a call, even if the provider said "length"."""
    reply = _as_sent(response)
    return [response.finish_reason, *([reply.stop] if reply and reply.reason else [])]


def _feedback(error: AdapterParseError) -> str:
    return getattr(error, "feedback", None) or str(error).partition("\n\nAdapter ")[0]


def _shape_of(signature: Any) -> dict[str, Any]:
    """Enough of a schema to tell the answer from other JSON. DSPy converts the fields."""
    fields = signature.output_fields
    # DSPy would turn null into the text "None".
    texts = {name: {"not": {"type": "null"}} for name, f in fields.items() if f.annotation is str}
    required = [name for name, field in fields.items() if _is_required(field)]
    return ANY_OBJECT | {"properties": dict.fromkeys(fields, True) | texts, "required": required}


def _is_required(field: Any) -> bool:
    kinds = [field.annotation, *getattr(field.annotation, "__args__", ())]
    return field.is_required() and not any(kind in (Any, None, type(None)) for kind in kinds)


def _is_textual(annotation: Any) -> bool:
    is_choice = isinstance(annotation, enum.EnumMeta) or get_origin(annotation) is Literal
    return annotation is str or is_choice


def _holds_calls(annotation: Any) -> bool:
    return annotation is dspy.ToolCalls or any(map(_holds_calls, get_args(annotation)))


def _calls_in(value: Any) -> Iterator[tuple[str, Any]]:
    """The name and the arguments of each call, in every form that `dspy.ToolCalls` takes."""
    if isinstance(value, list):
        for item in value:
            yield from _calls_in(item)
    elif isinstance(value, dict) and "tool_calls" in value:
        yield from _calls_in(value["tool_calls"])
    elif isinstance(value, dict) and isinstance(function := value.get("function"), dict):
        yield str(function.get("name") or value.get("name")), function.get("arguments")
    elif isinstance(value, dict) and "name" in value:
        yield str(value["name"]), value.get("args", value.get("arguments"))


def _tools_among(inputs: dict[str, Any]) -> list[Any]:
    values = [v for value in inputs.values() for v in (value if type(value) is list else [value])]
    return [value for value in values if isinstance(value, dspy.Tool)]


def _parameters_of(tool: Any) -> dict[str, Any]:
    """DSPy tells the model that every argument is required, and checks that itself."""
    return ANY_OBJECT | {"properties": tool.args or {}}

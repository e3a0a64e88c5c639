"""The verdicts that all the integrations share, made with the library's public API."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jsonladder as jl
from jsonladder.literals import Allow, Stop

OnResult = Callable[[jl.Result[Any]], object]

ANY_OBJECT = {"type": "object"}
# How often one request is sent, where a framework has no setting for that.
ATTEMPTS = 3
NOT_RUN = "The call was not run."
_EMPTY = (
    "It has no arguments, as if it had been cut off after its name. "
    "Send it again with its arguments written out, even if they are the defaults."
)
_MISSPELLED = "The JSON does not match the schema:"


@dataclass(frozen=True, slots=True)
class Judge:
    """`allow` is that of `guard`. `on_result` hears of every verdict."""

    allow: Allow = "exact"
    on_result: OnResult | None = None

    def __post_init__(self) -> None:
        jl.guard("{}", True, stop="complete", allow=self.allow)  # A bad `allow` raises now.

    def call(
        self, arguments: Any, schema: Any, stop: Stop, *, trusts_empty: bool = False
    ) -> jl.Result[Any]:
        """The verdict on a tool call. `schema` is a type, or what the model was shown.

        Servers label cut calls as finished, so empty text passes for `{}` only if the tool has no
        parameters, or with `trusts_empty`, for an API that always writes `{}` so.
        """
        compiled = schema_of(schema)
        is_empty = arguments is None or (isinstance(arguments, str) and not arguments.strip())
        if is_empty and stop == "complete" and not trusts_empty and _has_parameters(compiled):
            result = jl.guard("", compiled, stop="complete").reject(_EMPTY, cause="truncated")
        else:
            result = jl.guard(arguments, compiled, stop=stop, allow=self.allow)
        if result.ok and not isinstance(result.data, dict):
            result = result.reject("The arguments must be a JSON object.", cause="schema")
        if result.ok and isinstance(schema, dict) and (faults := _misspelled(result.data, schema)):
            result = result.reject("\n- ".join([_MISSPELLED, *faults]), cause="schema")
        return self.reported(result)

    def reported(self, result: jl.Result[Any]) -> jl.Result[Any]:
        if self.on_result is not None:
            self.on_result(result)
        return result


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's final answer, read for a framework that builds the value itself.

    `text` is strict JSON for the framework, or None if the reply is refused as it is written.
    """

    text: str | None
    if_valid: jl.Result[Any]
    if_invalid: jl.Result[Any]


def read_answer(text: str, schema: Any, stop: Stop | None, options: Mapping[str, Any]) -> Answer:
    """The schema helps to find the value and words its faults, but the framework's type decides."""
    used: Any = schema_of(schema)
    strictly = result = jl.parse(text, used, stop=stop, **options)
    if strictly.cause == "schema":
        unchecked = jl.parse(text, stop=stop, **options)
        if unchecked.ok and unchecked.data == strictly.data:
            result, used = unchecked, None
    # `repair` keeps each number as it was spelled, which matters to a Decimal.
    return Answer(jl.repair(text, schema=used, **options) if result.ok else None, result, strictly)


def refusal(result: jl.Result[Any]) -> str:
    return f"{NOT_RUN} {result.feedback()}"


def stop_among(*words: Any) -> Stop | None:
    """Our stop for what a framework and its provider each say, the worse if they differ."""
    stops = [_stop_of(word) for word in words if word and isinstance(word, str)]
    known = [stop for stop in stops if stop is not None]
    if not known:
        return "failed" if stops else None
    return next((stop for stop in known if stop != "complete"), "complete")


def is_transport_error(error: Exception) -> bool:
    """The SDKs let the HTTP client's own error through, and they use several clients."""
    return any(kind.__name__ == "TransportError" for kind in type(error).__mro__)


def schema_of(schema: Any) -> jl.Schema[Any]:
    return _compiled(json.dumps(schema)) if isinstance(schema, dict) else jl.Schema(schema)


@lru_cache(maxsize=1024)
def _compiled(text: str) -> jl.Schema[Any]:
    """Formats are left to the framework, as is a schema that cannot be compiled here."""
    try:
        return jl.Schema(json.loads(text), formats=False)
    except jl.SchemaError:
        return jl.Schema(
            {"properties": dict.fromkeys(json.loads(text).get("properties", ()), True)}
        )


def _misspelled(arguments: Any, schema: dict[str, Any]) -> list[str]:
    """The keys that nearly match an absent property, which the framework's type would drop."""
    violations = _closed(json.dumps(schema)).violations(arguments)
    unknown = (str(each) for each in violations if each.keyword == "additionalProperties")
    return [fault for fault in unknown if "; did you mean " in fault]


@lru_cache(maxsize=1024)
def _closed(text: str) -> jl.Schema[Any]:
    def close(node: dict[str, Any]) -> dict[str, Any]:
        is_record = node.get("type") == "object" and isinstance(node.get("properties"), dict)
        return {"additionalProperties": False} | node if is_record else node

    return _compiled(json.dumps(json.loads(text, object_hook=close)))


def _has_parameters(schema: jl.Schema[Any]) -> bool:
    document = schema.json_schema
    keywords = ("properties", "$ref", "allOf", "anyOf", "oneOf")
    return isinstance(document, dict) and any(map(document.get, keywords))


@lru_cache(maxsize=256)
def _stop_of(word: Any) -> Stop | None:
    try:
        return jl.parse("0", stop=word).stop
    except ValueError:
        return None

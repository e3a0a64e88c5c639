"""What the integrations share, besides the Checker."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import jsonladder as jl
from jsonladder._native import _stop_of
from jsonladder.literals import Stop

# How often one request is sent, where a framework has no setting for that.
ATTEMPTS = 3
NOT_RUN = "The call was not run."


def as_written(arguments: Any, stop_word: Any) -> Any:
    """The APIs whose word is "tool_use", Anthropic's and Bedrock's, stream `{}` as no text."""
    return arguments or {} if stop_word == "tool_use" else arguments


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's final answer, read for a framework that builds the value itself.

    `text` is strict JSON for the framework, or None if the reply is refused as it is written.
    """

    text: str | None
    if_valid: jl.Result[Any]
    if_invalid: jl.Result[Any]


def read_answer(text: str, schema: Any, stop: Stop | None) -> Answer:
    """The schema helps to find the value and words its faults, but the framework's type decides."""
    try:
        used = jl.Schema(schema, formats=False)
    except jl.SchemaError:
        used = None
    strictly = result = jl.parse(text, used, stop=stop)
    if strictly.cause == "schema":
        unchecked = jl.parse(text, stop=stop)
        if unchecked.ok and unchecked.data == strictly.data:
            result, used = unchecked, None
    # `repair` keeps each number as it was spelled, which matters to a Decimal.
    return Answer(jl.repair(text, schema=used) if result.ok else None, result, strictly)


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

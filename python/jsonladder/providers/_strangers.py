"""Names the source of what was given to the wrong adapter, by marks that only that source has."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from jsonladder.providers._wire import Json

Mark = Callable[[Json], bool]


class _Source(NamedTuple):
    adapter: str
    title: str
    is_response: Mark
    is_event: Mark


def _lists(data: Json, key: str, *inner: str) -> bool:
    """Whether `key` has a list with an object in it that has one of the keys `inner`."""
    items = data.get(key)
    return isinstance(items, list) and any(_has(item, *inner) for item in items)


def _has(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(keys)


def _is_gemini(data: Json) -> bool:
    return _lists(data, "candidates", "finishReason", "finish_reason") or any(
        _has(candidate.get("content"), "parts")
        for candidate in (data["candidates"] if _lists(data, "candidates", "content") else ())
        if isinstance(candidate, dict)
    )


def _is_ollama(data: Json) -> bool:
    return "model" in data and _has(data, "message", "response")


_SOURCES = (
    _Source(
        "openai_chat",
        "OpenAI Chat Completions",
        lambda data: _lists(data, "choices", "message") and not _lists(data, "choices", "delta"),
        lambda data: _lists(data, "choices", "delta"),
    ),
    _Source(
        "openai_responses",
        "OpenAI Responses",
        lambda data: data.get("object") == "response",
        lambda data: str(data.get("type")).startswith("response."),
    ),
    _Source(
        "anthropic",
        "Anthropic Messages",
        lambda data: data.get("type") == "message" and _has(data, "stop_reason", "usage"),
        lambda data: str(data.get("type")).startswith(("message_start", "content_block_")),
    ),
    _Source("gemini", "Gemini generateContent", _is_gemini, _is_gemini),
    _Source(
        "gemini_interactions",
        "Gemini Interactions",
        lambda data: (
            data.get("object") == "interaction"
            or (data.keys() >= {"id", "status"} and _lists(data, "steps", "type"))
        ),
        lambda data: str(data.get("event_type")).startswith(("interaction.", "step.")),
    ),
    _Source(
        "bedrock",
        "Bedrock Converse",
        lambda data: "stopReason" in data and _has(data.get("output"), "message"),
        lambda data: _has(data, "messageStart", "contentBlockDelta", "messageStop"),
    ),
    _Source(
        "ollama",
        "Ollama",
        lambda data: _is_ollama(data) and data.get("done") is True,
        lambda data: _is_ollama(data) and data.get("done") is False,
    ),
)


def recognized(data: Json) -> str | None:
    """What `data` is and what reads it, unless there is any doubt."""
    if data.keys() >= {"additional_kwargs", "response_metadata"}:
        return "it looks like a message of LangChain; use jsonladder.integrations.langchain"
    found = [s for s in _SOURCES if s.is_response(data) or s.is_event(data)]
    if len(found) != 1:
        return None
    adapter, title, is_response, _ = found[0]
    if is_response(data):
        return f"it looks like a response of {title}; use {adapter}.read"
    return f"it looks like a stream event of {title}; use {adapter}.Accumulator"


def described(data: Json) -> str:
    return recognized(data) or f"its keys are {list(data)[:12]}"

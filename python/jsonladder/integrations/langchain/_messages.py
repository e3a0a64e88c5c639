"""What a provider really sent, which LangChain's finished messages no longer show."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from jsonladder.integrations._judge import stop_among
from jsonladder.literals import Stop
from jsonladder.providers import openai_chat

Texts = list[tuple[str | None, str]]
"""The id and the argument text of each call, in order."""

# Where chat models put the stop in `response_metadata`.
_STOP_KEYS = (
    "finish_reason",
    "normalized_finish_reason",
    "stop_reason",
    "stopReason",
    "done_reason",
    "status",
)


def stop_in(metadata: Mapping[str, Any]) -> Stop | None:
    words = [word for key in _STOP_KEYS if isinstance(word := metadata.get(key), str)]
    # Merging chunks joins their strings, so a stop that was sent twice reads "stopstop".
    return stop_among(*(re.sub(r"^(.{1,64}?)\1+$", r"\1", word) for word in words))


class StreamedCalls:
    """The argument text of each call in one stream."""

    def __init__(self) -> None:
        self._ids: dict[Any, str | None] = {}
        self._pieces: dict[Any, list[str]] = defaultdict(list)
        self._latest: dict[Any, tuple[Any, int]] = {}

    def add(self, index: Any, call_id: str | None, text: str | None) -> None:
        key = self._latest.get(index)
        # As LangChain merges them: a chunk with no index, or with another id, begins a call.
        if key is None or index is None or (call_id and self._ids[key] not in (None, call_id)):
            key = self._latest[index] = (index, len(self._ids))
        self._ids[key] = self._ids.get(key) or call_id or None
        self._pieces[key].append(text or "")

    def texts(self) -> Texts:
        return [(call_id, "".join(self._pieces[key])) for key, call_id in self._ids.items()]


class Recorder(BaseCallbackHandler):
    """Listens to the model calls that are made inside `recording`."""

    run_inline = True  # In a thread pool, chunks could overtake each other.

    def __init__(self) -> None:
        self._open: dict[UUID, StreamedCalls] = defaultdict(StreamedCalls)
        self._finished: dict[str | None, StreamedCalls] = {}
        self._response_id: Any = None
        self._unstreamed: Texts = []

    @property
    def broke_off(self) -> bool:
        """Whether a stream began and did not end."""
        return bool(self._open)

    def stream_of(self, message: AIMessage) -> StreamedCalls | None:
        """None for a message that was not streamed."""
        return self._finished.get(message.id)

    def unstreamed_texts(self, message: AIMessage) -> Texts:
        """Empty unless `message` was made of the last response that `record_response` got."""
        calls = len(message.tool_calls) + len(message.invalid_tool_calls)
        is_same = self._response_id == message.response_metadata.get("id")
        return self._unstreamed if is_same and len(self._unstreamed) == calls else []

    def latest_texts(self) -> Texts:
        """Of the reply that the model is about to return."""
        streams = list(self._open.values())
        return streams[-1].texts() if streams else self._unstreamed

    def record_response(self, body: str) -> None:
        """Takes the body of an unstreamed response of Chat Completions."""
        try:
            response = json.loads(body)
            calls = openai_chat.read(response).tool_calls
        except ValueError:
            self._unstreamed = []
            return
        self._response_id = response.get("id")
        self._unstreamed = [(c.id, str(c.arguments)) for c in calls if isinstance(c.arguments, str)]

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, run_id: UUID, **_: Any) -> None:
        calls = self._open[run_id]
        for part in getattr(getattr(chunk, "message", None), "tool_call_chunks", ()):
            calls.add(part.get("index"), part.get("id"), part.get("args"))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if (calls := self._open.pop(run_id, None)) is not None:
            self._finished[response.generations[0][0].message.id] = calls  # type: ignore[union-attr]


# A context variable keeps concurrent runs apart, and follows a model that other middleware swaps.
_RECORDER: ContextVar[Recorder | None] = ContextVar("jsonladder_recorder", default=None)
register_configure_hook(_RECORDER, inheritable=False)


def record_response(body: str) -> None:
    if (recorder := _RECORDER.get()) is not None:
        recorder.record_response(body)


def latest_texts() -> Texts:
    return [] if (recorder := _RECORDER.get()) is None else recorder.latest_texts()


@contextmanager
def recording() -> Iterator[Recorder]:
    token = _RECORDER.set(recorder := Recorder())
    try:
        yield recorder
    finally:
        _RECORDER.reset(token)

"""A stream on its way to the client. Events pass as they came until the reply needs a change."""

from __future__ import annotations

import json
import time
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import jsonladder as jl
from jsonladder.http._frames import Frame
from jsonladder.http._task import Task, Verdict
from jsonladder.providers import Fragment, ResponseError
from jsonladder.providers._accumulator import Accumulator
from jsonladder.providers._exchanges.base import Mend
from jsonladder.providers._wire import Json, is_blank

QUIET_SECONDS = 1.0
"""How long a client hears nothing while a call is held."""
_DONE = b"data: [DONE]\n\n"


class _Held(NamedTuple):
    raw: bytes
    event: Json | None
    text: str = ""
    is_idle: bool = False
    """It opens a text, or follows such an event with nothing to show. A mend may want no text."""


class Relay:
    """For each attempt: `begin`, `feed` until it `has_ended`, `replies`, and perhaps `close`."""

    def __init__(self, task: Task) -> None:
        self._task, self._api = task, task.api
        self._rewriter = task.api.rewriter()
        self._is_rewriting = self._is_holding = self._has_begun = False
        self._last_output = time.monotonic()
        self._reader: jl.ReplyReader | None = None
        self._shown: list[Fragment] = []
        """What the client has of the text, which is all of the first attempt."""
        self._waiting: list[Fragment] = []
        """What the reader has shown of a text that is rewritten, and the client lacks."""
        self._unread = ""
        """The text of the held events that the reader has not shown."""
        self._has_prose = self._has_advanced = False
        """Whether the reader has shown any text, and any since events were last let go."""
        self._has_reasoning = False

    def begin(self) -> None:
        if self._has_begun:
            # The text of a later attempt may speak of our feedback, so it waits for its verdict.
            self._is_holding = self._is_rewriting = True
            self._rewriter.abandon()
        self._has_begun = True
        self._held: deque[_Held] = deque()
        self._accumulators: dict[int, Accumulator] = {}
        self._saw_done = self.has_ended = False
        self.has_failed = False
        """Whether the server has sent an error, which ends the stream."""

    def keep_alive(self) -> bytes:
        """Something to send, if the client has waited for long on our account."""
        is_waiting = self._is_late() and (self._is_holding or any(it.text for it in self._held))
        return self._output(self._api.keep_alive) if is_waiting else b""

    def _is_late(self) -> bool:
        return time.monotonic() - self._last_output >= QUIET_SECONDS

    def _output(self, output: bytes) -> bytes:
        self._last_output = time.monotonic() if output else self._last_output
        return output

    def feed(self, frame: Frame) -> bytes:
        """What can be sent now. Raises ResponseError for an event that cannot be read."""
        event, text, phase = self._event_in(frame), "", "plain"
        if event is None:
            self._saw_done = self.has_ended = frame.data.strip() == "[DONE]"
            for accumulator in self._accumulators.values() if self._saw_done else ():
                accumulator.feed("[DONE]")
        elif event.get("type") == "error" or not is_blank(event.get("error")):
            self.has_failed = self.has_ended = True
            error: Json = {key: event[key] for key in ("type", "error") if key in event}
            return self._api.frame(error) if self._api.phase(event) == "call" else frame.raw
        else:
            phase = self._api.phase(event)
            self._is_holding |= phase in ("call", "closing")
            self.has_ended = phase == "last"
            self._rewriter.received(event)
            text = self._text_in(event)
        self._is_holding |= self.has_ended
        is_ping = event is None or event.get("type") == "ping"
        is_empty = text.isspace() or (is_ping and not self._is_late())
        is_idle = phase == "opener" or (is_empty and bool(self._held) and self._held[-1].is_idle)
        self._held.append(_Held(frame.raw, event, text, is_idle))
        return self._output(self._release()) or self.keep_alive()

    def _event_in(self, frame: Frame) -> Json | None:
        data = frame.data.strip()
        if data in ("", "[DONE]") or (frame.name != "message" and data[0] != "{"):
            return None
        try:
            event = json.loads(data)
        except (ValueError, RecursionError):
            event = None
        if not isinstance(event, dict):
            raise ResponseError("an event is not a JSON object")
        is_named = self._api.names_events and frame.name != "message"
        return {"type": frame.name} | event if is_named else event

    def _text_in(self, event: Json) -> str:
        """Puts the event to its reply, and its text to the reader."""
        text = ""
        for index, part in self._api.choices(event).items():
            if index not in self._accumulators:
                assumes = self._task.settings.assume_complete
                self._accumulators[index] = self._api.adapter.Accumulator(assume_complete=assumes)
            for fragment in self._accumulators[index].feed(part):
                self._has_reasoning |= fragment.kind == "reasoning"
                self._is_holding |= fragment.kind == "arguments"
                text += fragment.text if fragment.kind == "text" and index == 0 else ""
        if text and self._task.recovers and not self._is_holding:
            thinking = self._task.settings.thinking and not self._has_reasoning
            self._reader = self._reader or jl.ReplyReader(self._task.toolbox, thinking=thinking)
            self._unread += "" if self._is_rewriting else text
            for fragment in self._reader.feed(text):
                self._take(fragment)
        return text

    def _take(self, fragment: Fragment) -> None:
        rest, shown = self._unread.lstrip(), fragment.text.lstrip()
        if fragment.kind == "text" and not self._is_rewriting and rest.startswith(shown):
            self._unread, self._has_advanced, self._has_prose = rest[len(shown) :], True, True
        elif fragment.kind == "arguments" or self._has_prose or self._is_holding:
            self._is_holding = True  # Whether markup after prose is a leak shows only at the end.
        else:
            self._is_rewriting = True
            self._waiting.append(fragment)

    def _release(self) -> bytes:
        if self._is_holding:
            return b""
        if self._is_rewriting:
            waiting, self._waiting = self._waiting, []
            self._shown += waiting
            texts = (self._rewriter.text(it.text, is_reasoning=it.is_reasoning) for it in waiting)
            return b"".join(map(self._frames, texts))
        # The reader keeps white space back, which is no reason for an event to wait.
        unread, kept = len(self._unread.lstrip()), deque[_Held]()
        if (unread and not self._has_advanced) or self._held[-1].is_idle:
            return b""
        while self._held and (unread > 0 or self._held[-1].is_idle):
            kept.appendleft(self._held.pop())
            unread -= len(kept[0].text)
        passed, self._held, self._has_advanced = self._held, kept, False
        for each in passed:
            self._shown.append(Fragment(each.text))
            if each.event is not None:
                self._rewriter.passed(each.event)
        return b"".join(each.raw for each in passed)

    def _frames(self, events: list[Json]) -> bytes:
        return b"".join(map(self._api.frame, events))

    def replies(self) -> list[jl.Reply]:
        """One for each choice, as far as it has come."""
        if not self._accumulators:
            raise ResponseError("the stream has no events")
        return [self._accumulators[index].close() for index in sorted(self._accumulators)]

    def close(self, response: Json, verdicts: list[Verdict]) -> bytes:
        """The rest of a turn that is approved. `response` has the usage of all attempts."""
        events = [each.event for each in self._held if each.event is not None]
        is_changed = self._is_rewriting or any(verdict.mend for verdict in verdicts)
        if not is_changed and self._rewriter.agrees(response, events):
            return b"".join(each.raw for each in self._held)
        first, *others = (verdict.whole_mend for verdict in verdicts)
        closing = self._frames(
            self._rewriter.close(response, events, [self._unsent(first), *others])
        )
        if self._rewriter.renamed:
            self._task.settings.rename(*self._rewriter.renamed)
        return closing + _DONE * self._saw_done

    def _unsent(self, mend: Mend) -> Mend:
        """The mend, with only the text and the reasoning that the client lacks."""
        text, reasoning = (
            "".join(each.text for each in self._shown if each.kind == kind)
            for kind in ("text", "reasoning")
        )
        return replace(
            mend, text=_beyond(text, mend.text or ""), reasoning=_beyond(reasoning, mend.reasoning)
        )


def _beyond(sent: str, whole: str) -> str:
    """What `whole` adds to the text that was sent. One that begins otherwise follows it."""
    if whole.startswith(sent):
        return whole.removeprefix(sent)
    if whole.lstrip().startswith(words := sent.strip()):
        return whole.lstrip().removeprefix(words).removeprefix(sent[len(sent.rstrip()) :])
    return whole and f"\n\n{whole}"

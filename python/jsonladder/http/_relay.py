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
    is_opener: bool = False


class Relay:
    """For each attempt: `begin`, `feed` until it `has_ended`, `replies`, and perhaps `close`."""

    def __init__(self, task: Task) -> None:
        self._task, self._api = task, task.api
        self._rewriter = task.api.rewriter()
        self._is_rewriting = False
        self._said = ""
        """The text that the client has of attempts that were refused."""
        self._shown: list[str] = []
        self._last_output = time.monotonic()
        self._attempts = 0

    def begin(self) -> None:
        self._attempts += 1
        self._said += "".join(self._shown)
        self._shown = []
        self._held: deque[_Held] = deque()
        self._accumulators: dict[int, Accumulator] = {}
        self._reader: jl.ReplyReader | None = None
        self._waiting: list[Fragment] = []
        """What the reader has shown, and the client does not have yet."""
        self._unread = ""
        """The text of the held events that the reader has not shown."""
        self._has_prose = self._has_advanced = False
        """Whether the reader has shown any text, and any since events were last let go."""
        self._has_text = self._has_reasoning = self._saw_done = self.has_ended = False
        # The text of a later attempt may speak of our feedback, so it waits for its verdict.
        self._is_holding = self._attempts > 1
        self.has_failed = False
        """Whether the server has sent an error, which ends the stream."""
        if self._is_holding:
            self._is_rewriting = True
            self._rewriter.abandon()

    def keep_alive(self) -> bytes:
        """Something to send, if the client has waited for long on our account."""
        is_late = time.monotonic() - self._last_output >= QUIET_SECONDS
        return self._output(self._api.keep_alive) if is_late and self._is_waiting() else b""

    def _is_waiting(self) -> bool:
        return self._is_holding or any(each.text for each in self._held)

    def _output(self, output: bytes) -> bytes:
        self._last_output = time.monotonic() if output else self._last_output
        return output

    def feed(self, frame: Frame) -> bytes:
        """What can be sent now. Raises ResponseError for an event that cannot be read."""
        event = self._event_in(frame)
        if event is None:
            self._saw_done = self.has_ended = frame.data.strip() == "[DONE]"
            for accumulator in self._accumulators.values() if self._saw_done else ():
                accumulator.feed("[DONE]")
            self._held.append(_Held(frame.raw, None))
            self._is_holding |= self._saw_done
        elif event.get("type") == "error" or not is_blank(event.get("error")):
            self.has_failed = self.has_ended = True
            return self._api.frame(event) if self._api.role(event) == "call" else frame.raw
        else:
            role = self._api.role(event)
            self._is_holding |= role in ("call", "closing", "last")
            self.has_ended = role == "last"
            self._rewriter.received(event)
            self._held.append(_Held(frame.raw, event, self._text_in(event), role == "opener"))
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
        self._has_text |= bool(text)
        if text and self._task.recovers and self._attempts == 1:
            thinking = self._task.settings.thinking and not self._has_reasoning
            self._reader = self._reader or jl.ReplyReader(self._task.toolbox, thinking=thinking)
            self._unread += "" if self._is_rewriting or self._is_holding else text
            self._take(self._reader.feed(text))
        return text

    def _take(self, fragments: list[Fragment]) -> None:
        for fragment in fragments:
            if fragment.kind == "arguments":
                self._is_holding = True
                continue
            self._waiting.append(fragment)
            if self._is_rewriting or self._is_holding:
                continue
            rest, shown = self._unread.lstrip(), fragment.text.lstrip()
            if fragment.kind == "text" and rest.startswith(shown):
                self._unread, self._has_advanced, self._has_prose = rest[len(shown) :], True, True
            else:
                # Whether markup after prose is a leak shows only at the end.
                self._is_holding, self._is_rewriting = self._has_prose, not self._has_prose

    def _release(self) -> bytes:
        if self._is_holding:
            return b""
        if self._is_rewriting:
            return self._frames(self._events_of_waiting())
        # The reader keeps white space back, which is no reason for an event to wait.
        unread, kept = len(self._unread.lstrip()), deque[_Held]()
        if unread and not self._has_advanced:
            return b""
        while self._held and (unread > 0 or self._held[-1].is_opener):
            kept.appendleft(self._held.pop())
            unread -= len(kept[0].text)
        passed, self._held, self._has_advanced = self._held, kept, False
        known = "".join(each.text for each in kept)[:-unread]
        self._waiting = [Fragment(known)] if known else []
        for each in passed:
            self._shown.append(each.text)
            if each.event is not None:
                self._rewriter.passed(each.event)
        return b"".join(each.raw for each in passed)

    def _events_of_waiting(self) -> list[Json]:
        waiting, self._waiting, events = self._waiting, [], []
        for fragment in waiting:
            self._shown += [] if fragment.is_reasoning else [fragment.text]
            events += self._rewriter.text(fragment.text, is_reasoning=fragment.is_reasoning)
        return events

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
        mends = [self._unsent(verdicts[0]), *(verdict.whole_mend for verdict in verdicts[1:])]
        closing = self._frames(self._rewriter.close(response, events, mends))
        if self._rewriter.renamed:
            self._task.settings.rename(*self._rewriter.renamed)
        return closing + _DONE * self._saw_done

    def _unsent(self, verdict: Verdict) -> Mend:
        """The mend, with only the text and the reasoning that the client lacks."""
        mend = verdict.mend
        if self._attempts > 1 or not self._has_text:
            text = verdict.whole_mend.text or ""
            text = "" if text.strip() == self._said.strip() else text
            return replace(mend, text=f"\n\n{text}" if text and self._said.strip() else text)
        if mend.text is None and not self._is_rewriting:
            return replace(mend, text="".join(each.text for each in self._held))
        if self._reader is not None:
            self._reader.close(verdict.reply.stop)
            self._take(self._reader.last_fragments)
        text, reasoning = (
            "".join(each.text for each in self._waiting if each.kind == kind)
            for kind in ("text", "reasoning")
        )
        return replace(mend, text=text + verdict.examples, reasoning=reasoning)

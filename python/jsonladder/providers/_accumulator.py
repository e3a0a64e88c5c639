"""What every stream has in common: it is put together again, and then read like a response."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

from jsonladder._agents.reply import Reply
from jsonladder._native import Stream
from jsonladder.providers._wire import Json, ResponseError, as_text, error_text, optional

if TYPE_CHECKING:
    from jsonladder.providers._adapter import Adapter


@dataclass(frozen=True, slots=True)
class Fragment:
    """New text, to be shown: of the reply when `call` is None, or of one call's arguments.

    `call` numbers the calls in the order in which they began.
    """

    text: str
    call: int | None = None
    name: str | None = None


@dataclass(slots=True)
class Block:
    """A part of a reply that is arriving. `pieces` has the fragments of each of its strings."""

    start: Json
    call: int | None = None
    is_open: bool = True
    pieces: dict[str, list[str]] = field(default_factory=dict)

    def text(self, key: str) -> str:
        return "".join(self.pieces.get(key, ()))


class Accumulator(ABC):
    """Puts a streamed reply together. Pass `max_tokens` as for `read`."""

    _adapter: ClassVar[Adapter]

    def __init__(self, *, max_tokens: int | None = None) -> None:
        self._max_tokens = max_tokens
        self._blocks: dict[Any, Block] = {}
        self._calls = 0
        self._fragments: list[Fragment] = []
        self._shown: dict[int | None, list[str]] = {}
        self._streams: dict[int | None, Stream[Any]] = {}
        self._failure: str | None = None
        self._ended = False

    def feed(self, event: Any) -> list[Fragment]:
        """Take one event, as a dict or the SDK's object, and return the text that it added."""
        self._fragments = []
        if isinstance(event, str) and event.strip() == "[DONE]":
            return []
        try:
            data = self._adapter._event(event)
            if data.get("error") or "error" in (data.get("type"), data.get("event_type")):
                self._fail(error_text(data))
            self._take(data)
        except ResponseError as error:
            # A caller that carries on has lost a piece, and what is left may still look whole.
            self._fail(str(error))
            raise ResponseError(f"not an event of {self._adapter._title}: {error}") from None
        return self._fragments

    def stream(self, call: int | None = None) -> Stream[Any]:
        """A Stream that follows the arguments of the call with this number, or the reply's text.

        It is for showing progress. To act on a call, check the Reply that `close` gives.
        """
        if call not in self._streams:
            self._streams[call] = Stream(check_same_thread=False)  # `feed` sets the order.
            self._streams[call].feed("".join(self._shown.pop(call, ())))
        return self._streams[call]

    def close(self) -> Reply:
        """The reply so far. Unless the stream said how it ended, its stop is "truncated"."""
        reply = self._adapter.read(self._response(), max_tokens=self._max_tokens)
        if self._failure is not None:
            return replace(reply, stop="failed", reason=self._failure)
        if not self._ended and reply.stop != "refused":
            return replace(reply, stop="truncated", reason="the stream ended early")
        if reply.stop == "complete" and self._has_open_call():
            return replace(reply, stop="truncated", reason="a tool call was left unfinished")
        return reply

    @abstractmethod
    def _take(self, event: Json) -> None:
        """Apply one event. Pass over those of an unknown type."""

    @abstractmethod
    def _response(self) -> Json:
        """What the API would have returned without streaming, but with arguments as raw text."""

    def _has_open_call(self) -> bool:
        return any(block.is_open and block.call is not None for block in self._blocks.values())

    def _fail(self, reason: str) -> None:
        self._failure = self._failure or reason

    def _begin(self, key: Any, start: Json, *, is_call: bool) -> Block:
        if key in self._blocks:
            self._fail(f"part {key} of the stream began twice")
        block = self._blocks[key] = Block(start, self._calls if is_call else None)
        self._calls += is_call
        return block

    def _show(self, text: Any, block: Block | None = None) -> None:
        if not text:
            return
        call, name = (None, None) if block is None else (block.call, block.start.get("name"))
        self._fragments.append(fragment := Fragment(as_text(text), call, name))
        if call not in self._streams:
            self._shown.setdefault(call, []).append(fragment.text)
        elif not self._streams[call].closed:
            self._streams[call].feed(fragment.text)

    def _extend(self, block: Block, key: str, text: str, *, show: bool = False) -> None:
        block.pieces.setdefault(key, []).append(text)
        if show:
            self._show(text, block)

    def _continued(self, event: Json, *, is_text: bool) -> Block:
        """The block that a delta adds to, for the APIs that number their blocks."""
        index = optional(event, "index", int)
        if index not in self._blocks:
            if not is_text:
                self._fail(f"the start of part {index} of the stream is missing")
            self._begin(index, {}, is_call=False)
        self._blocks[index].is_open = True
        return self._blocks[index]

    def _finish(self, event: Json) -> None:
        if block := self._blocks.get(optional(event, "index", int)):
            block.is_open = False

"""What every stream has in common: it is put together again, and then read like a response."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import Any, ClassVar, SupportsIndex

from jsonladder._agents.format import Format
from jsonladder._agents.recovery import is_undivided
from jsonladder._agents.reply import Fragment as Fragment
from jsonladder._agents.reply import Reply, ToolCall
from jsonladder._agents.reply_reader import ReplyReader
from jsonladder._agents.toolbox import Toolbox
from jsonladder._native import Stream
from jsonladder.providers._reader import Reader, with_failure
from jsonladder.providers._strangers import described, recognized
from jsonladder.providers._wire import Json, ResponseError, as_object, as_text, is_blank

_KEEP_ALIVES = ("ping", "keepalive")


@dataclass(slots=True)
class Block:
    """A part of a reply that is arriving. `pieces` has the fragments of each of its strings.

    `call` is its number among the calls, if it is one. A call's name is `start["name"]`.
    """

    start: Json
    call: int | None = None
    is_open: bool = True
    pieces: dict[str, list[str]] = field(default_factory=dict)

    def text(self, key: str) -> str:
        """One of its strings, as far as it has come."""
        return "".join(self.pieces.get(key, ()))


class Accumulator(ABC):
    """Puts a streamed reply together. The settings are those of the adapter's `read`."""

    adapter: ClassVar[Reader]

    def __init__(
        self,
        *,
        max_tokens: int | None = None,
        assume_complete: bool = False,
        tools: Toolbox | None = None,
        thinking: bool = False,
        format: str | Format = "auto",
    ) -> None:
        self.blocks: dict[Any, Block] = {}
        """The parts of the reply by their keys, in the order in which they began."""
        self.ended = False
        """Whether the stream has said how it ended, and has added nothing since."""
        self._max_tokens = max_tokens
        self._assume_complete = assume_complete
        self._tools = tools
        self._thinking = thinking
        self._format = format
        self._text_reader = None if tools is None else ReplyReader(tools, format=format)
        self._may_start_in_reasoning = thinking
        self._recovered: dict[int, int] = {}
        self._recovered_ids: dict[tuple[int, str], str | None] = {}
        self._calls = 0
        self._fragments: list[Fragment] = []
        self._shown: dict[int | None, list[str]] = {}
        self._streams: dict[int | None, Stream[Any]] = {}
        self._failure: Reply | None = None
        self._has_own_event = False
        self._stranger: Json | None = None
        self._saw_done = False
        self._withdrawals = 0
        self.prepare()

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        # The class that was made for one adapter has no name by which pickle could find it.
        if "adapter" in vars(type(self)):
            return _blank_accumulator, (self.adapter,), vars(self)
        return super().__reduce_ex__(protocol)

    def feed(self, event: Any) -> list[Fragment]:
        """Take one event, as a dict or the SDK's object, and return the text that it added."""
        self._fragments = []
        if isinstance(event, str) and event.strip() == "[DONE]":
            self._saw_done = True
            return []
        try:
            data = as_object(event)
            if not is_blank(data.get("error")):
                self._failure = self._failure or self.adapter.read_error(data["error"])
            elif "error" in (data.get("type"), data.get("event_type")):
                self._failure = self._failure or self.adapter.read_error(data)
            self._check_source(data)
            self.take(data)
        except ResponseError as error:
            # A caller that carries on has lost a piece, and what is left may still look whole.
            self.fail(str(error))
            raise self._not_an_event(error) from None
        if self.ended and (reader := self._text_reader):
            self._text_reader = None
            reader.close("complete")
            self._show_recovered(reader.last_fragments)
        return self._fragments

    def _check_source(self, data: Json) -> None:
        if self.adapter.is_event(data):
            self._has_own_event = True
        elif self.adapter.is_response(data) or recognized(data):
            raise ResponseError(described(data))
        elif data and data.get("type") not in _KEEP_ALIVES:
            self._stranger = self._stranger or data

    def _not_an_event(self, why: object) -> ResponseError:
        return ResponseError(f"not an event of {self.adapter.title}: {why}")

    def stream(self, call: int | None = None) -> Stream[Any]:
        """A Stream that follows the arguments of the call with this number, or the reply's text.

        It is for showing progress. To act on a call, check the Reply that `close` gives.
        """
        if call not in self._streams:
            self._streams[call] = Stream(check_same_thread=False)  # `feed` sets the order.
            self._streams[call].feed("".join(self._shown.pop(call, ())))
        return self._streams[call]

    def close(self) -> Reply:
        """The reply so far. Unless the stream said how it ended, its stop is "truncated".

        Raises ResponseError if there were events, and none was of this API.
        """
        if self._stranger and not (self._has_own_event or self._failure):
            raise self._not_an_event(described(self._stranger))
        reply = self.adapter.read(
            self.response(),
            max_tokens=self._max_tokens,
            assume_complete=self._assume_complete,
            tools=self._tools,
            thinking=self._thinking,
            format=self._format,
        )
        reply = replace(reply, tool_calls=[*starmap(self._identified, enumerate(reply.tool_calls))])
        if self._failure is not None:
            return with_failure(reply, self._failure)
        if not self.ended and reply.stop != "refused" and not self._is_assumed_whole(reply):
            return replace(reply, stop="truncated", reason="the stream ended early")
        if reply.stop == "complete" and self.has_open_call():
            return replace(reply, stop="truncated", reason="a tool call was left unfinished")
        return reply

    def _identified(self, position: int, call: ToolCall) -> ToolCall:
        """A recovered call keeps its first id, which is random where responses have none."""
        if call.source is None:
            return call
        key = position, call.source.text
        return replace(call, id=self._recovered_ids.setdefault(key, call.id))

    def _is_assumed_whole(self, reply: Reply) -> bool:
        if not self._assume_complete or not self._has_own_event:
            return False
        # A call that was cut after its name looks like one without arguments, so it needs a sign
        # that the stream came to its end.
        has_sign = self._saw_done or bool(reply.usage and reply.usage.output_tokens)
        return has_sign or all(str(call.arguments).strip() for call in reply.tool_calls)

    def prepare(self) -> None:  # noqa: B027
        """Set up the state of a subclass, before the first event."""

    @abstractmethod
    def take(self, event: Json) -> None:
        """Apply one event, which is a copy in plain data. Pass over those of an unknown type."""

    @abstractmethod
    def response(self) -> Json:
        """What the API would have returned without streaming, but with arguments as raw text."""

    def has_open_call(self) -> bool:
        """Whether a call lacks the event that ends it, in an API that has such an event."""
        return any(block.is_open and block.call is not None for block in self.blocks.values())

    def fail(self, reason: str) -> None:
        """Make the reply's stop "failed", whatever follows. The first reason stands."""
        self._failure = self._failure or Reply(stop="failed", reason=reason)

    def begin(self, key: Any, start: Json, *, is_call: bool = False) -> Block:
        """Add a block under `key`. The reply fails if there is one already."""
        if key in self.blocks:
            self.fail(f"part {key} of the stream began twice")
        block = self.blocks[key] = Block(start, self._calls if is_call else None)
        self._calls += is_call
        return block

    def continued(self, key: Any, *, needs_start: bool = True) -> Block:
        """The block that a delta adds to. The reply fails if it `needs_start` and has not begun."""
        if key not in self.blocks:
            if needs_start:
                self.fail(f"the start of part {key} of the stream is missing")
            self.begin(key, {})
        self.blocks[key].is_open = True
        return self.blocks[key]

    def extend(self, block: Block, key: str, text: str, *, show: bool = False) -> None:
        """Add to one of a block's strings. `show` is for the reply's text and for arguments."""
        block.pieces.setdefault(key, []).append(text)
        if show:
            self.show(text, block)

    def show(self, text: Any, block: Block | None = None) -> None:
        """Hand the caller a Fragment, of a call if `block` is one. Data is written as JSON."""
        if not text:
            return
        call = block.call if block else None
        if call is None and self._text_reader:
            if self._may_start_in_reasoning and is_undivided(self.adapter.read(self.response())):
                self._text_reader = ReplyReader(self._tools, format=self._format, thinking=True)
            self._may_start_in_reasoning = False
            self._show_recovered(self._text_reader.feed(as_text(text)))
            return
        name = block.start.get("name") if block and call is not None else None
        self._hand_over(Fragment(as_text(text), call, name))

    def show_reasoning(self, text: str) -> None:
        """Hand the caller a Fragment of reasoning. No `stream` follows it."""
        if text:
            self._fragments.append(Fragment(text, is_reasoning=True))

    def _show_recovered(self, fragments: list[Fragment]) -> None:
        """Calls in the text are numbered among the others."""
        for fragment in fragments:
            if fragment.call is not None:
                if fragment.call not in self._recovered:
                    self._recovered[fragment.call] = self._calls
                    self._calls += 1
                self._hand_over(replace(fragment, call=self._recovered[fragment.call]))
            elif fragment.is_reasoning:
                self.show_reasoning(fragment.text)
            else:
                self._hand_over(fragment)

    def _has_added(self) -> bool:
        """Whether this event has added text or arguments, which no earlier ending covers."""
        return any(not fragment.is_reasoning for fragment in self._fragments)

    def _hand_over(self, fragment: Fragment) -> None:
        call = fragment.call
        self._fragments.append(fragment)
        if call not in self._streams:
            self._shown.setdefault(call, []).append(fragment.text)
        elif not self._streams[call].closed:
            self._streams[call].feed(fragment.text)

    def finish(self, key: Any) -> None:
        """Mark a block as ended."""
        if block := self.blocks.get(key):
            block.is_open = False

    def withdraw(self, key: Any) -> Block | None:
        """Remove a block that the server took back, and return it."""
        self._withdrawals += key in self.blocks
        return self.blocks.pop(key, None)


def _blank_accumulator(adapter: Any) -> Any:
    return adapter.Accumulator()  # A pickle of an earlier release lacks some attributes.

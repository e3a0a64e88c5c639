"""What a model sent back, in one form for every provider."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Literal, get_args

from jsonladder._native import _stop_of, _WrittenCalls

Stop = Literal["complete", "truncated", "refused", "paused", "failed"]
STOPS: tuple[Stop, ...] = get_args(Stop)

Message = dict[str, Any]


class _FromText:
    """A slot that is no field, so a call that is changed with `replace` is judged as it is then."""

    __slots__ = ("_written",)
    _written: tuple[_WrittenCalls, int]
    """Set by `read_reply`: the calls as the model wrote them, and this one's place among them."""


@dataclass(frozen=True, slots=True)
class ToolCall(_FromText):
    """A request to run a tool. `arguments` is as received, text or an object, and unchecked."""

    id: str | None
    name: str
    arguments: Any
    _: KW_ONLY
    namespace: str | None = None
    kind: Literal["function", "custom", "legacy", "builtin"] = "function"


_CALL_SLOTS = ("id", "name", "arguments", "namespace", "kind", "_written")


def _get_call_state(call: ToolCall) -> list[Any]:
    return [getattr(call, name) for name in _CALL_SLOTS if hasattr(call, name)]


def _set_call_state(call: ToolCall, state: list[Any]) -> None:
    for name, value in zip(_CALL_SLOTS, state, strict=False):
        object.__setattr__(call, name, value)


ToolCall.__getstate__ = _get_call_state  # type: ignore[assignment, method-assign]
ToolCall.__setstate__ = _set_call_state  # type: ignore[attr-defined]


@dataclass(frozen=True, slots=True)
class Fragment:
    """New text, to be shown: of the reply, of its reasoning, or of one call's arguments.

    `call` numbers the calls in the order in which they began.
    """

    text: str
    call: int | None = None
    name: str | None = None
    is_reasoning: bool = False

    @property
    def kind(self) -> Literal["text", "reasoning", "arguments"]:
        if self.call is not None:
            return "arguments"
        return "reasoning" if self.is_reasoning else "text"


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens, counted alike for every provider. Two of these add up with `+`."""

    input_tokens: int = 0
    output_tokens: int = 0
    _: KW_ONLY
    cached_tokens: int = 0
    """The part of `input_tokens` that was read from a cache."""
    reasoning_tokens: int = 0
    """The part of `output_tokens` that went into reasoning, where the API says."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        if not isinstance(other, Usage):
            return NotImplemented
        names = [each.name for each in fields(self)]
        return Usage(**{name: getattr(self, name) + getattr(other, name) for name in names})


@dataclass(frozen=True, slots=True)
class Reply:
    """One turn of a model. Only the stop "complete" says that the model finished it.

    `reason` is the provider's own word for the stop, or the text of its refusal or error.
    `objection` is set on a failed reply when the server refused what the model wrote, and says why.
    `format` is that of the calls which were read from text.
    """

    text: str = ""
    _: KW_ONLY
    stop: Stop
    tool_calls: list[ToolCall] = field(default_factory=list)
    reason: str | None = None
    raw: Any = field(default=None, repr=False, compare=False)
    _origin: object = field(default=None, repr=False, compare=False)
    # Pickles hold the fields in order, so new ones go at the end, each with a plain default.
    usage: Usage | None = field(default=None, compare=False)
    reasoning: str = field(default="", repr=False)
    objection: str | None = field(default=None, repr=False)
    format: str | None = field(default=None, repr=False)

    @property
    def dialect(self) -> object:
        """What to pass as `dialect=` with a part of this reply; None if no adapter read it."""
        return self._origin

    def __post_init__(self) -> None:
        if self.stop in STOPS:
            return
        if not isinstance(self.stop, str) or (stop := _stop_of(self.stop)) is None:
            wanted = f"one of {', '.join(STOPS)}, or a provider's word for one"
            raise ValueError(f"stop must be {wanted}, not {self.stop!r}")
        object.__setattr__(self, "reason", self.reason or self.stop)
        object.__setattr__(self, "stop", stop)


def _set_state(record: Reply | Fragment, state: list[Any]) -> None:
    """A pickle of an earlier release lacks the last fields."""
    for position, each in enumerate(fields(record)):
        value = state[position] if position < len(state) else each.default
        object.__setattr__(record, each.name, value)


# Before Python 3.11.4, `dataclass` would replace a method of this name.
Reply.__setstate__ = _set_state  # type: ignore[attr-defined]
Fragment.__setstate__ = _set_state  # type: ignore[attr-defined]


def total_usage(replies: Iterable[Reply]) -> Usage | None:
    """None unless a reply has reported any."""
    reported = [reply.usage for reply in replies if reply.usage is not None]
    return sum(reported, Usage()) if reported else None


class ReceivedText(str):
    """Arguments that remember their API, so that `guard` can undo its lowering."""

    origin: object


class ReceivedObject(dict[str, Any]):
    """The same, for an API that sends arguments as an object."""

    origin: object


def received(arguments: Any, origin: object) -> Any:
    if not isinstance(arguments, str | dict):
        return arguments
    marked = ReceivedText(arguments) if isinstance(arguments, str) else ReceivedObject(arguments)
    marked.origin = origin
    return marked


class ModelTurn(dict[str, Any]):
    """An assistant message that keeps its Reply, so that an adapter can send back all of it."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(role="assistant", content=reply.text)
        self.reply = reply

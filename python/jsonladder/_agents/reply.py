"""What a model sent back, in one form for every provider."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Literal, get_args

from jsonladder._native import CallSource, _stop_of

Stop = Literal["complete", "truncated", "refused", "paused", "failed"]
STOPS: tuple[Stop, ...] = get_args(Stop)

Message = dict[str, Any]


class UnreadableArguments(str):
    """What a call has in place of arguments that could not be read: its text. No guard approves it.

    It is empty for a call that may have been cut off after its name.
    """

    __module__ = "jsonladder"
    __slots__ = ()


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A request to run a tool. `arguments` is as received, text or an object, and unchecked.

    `source` is set if the call was read from a reply's text. It is then judged as it was written,
    for as long as `arguments` is what was read.
    """

    __module__ = "jsonladder"

    id: str | None
    name: str
    arguments: Any
    _: KW_ONLY
    namespace: str | None = None
    kind: Literal["function", "custom", "legacy", "builtin"] = "function"
    source: CallSource | None = field(default=None, repr=False, compare=False)


def _set_call_state(call: ToolCall, state: list[Any]) -> None:
    if isinstance(state[-1], tuple) and len(state) == len(fields(call)):  # Stored by version 0.2.
        text = state[2]
        arguments = UnreadableArguments(text) if isinstance(text, str) else text
        state = [*state[:2], arguments, *state[3:-1], CallSource(*state[-1])]
    _set_state(call, state)


@dataclass(frozen=True, slots=True)
class Fragment:
    """New text, to be shown: of the reply, of its reasoning, or of one call's arguments.

    `call` numbers the calls in the order in which they began.
    """

    __module__ = "jsonladder.providers"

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

    __module__ = "jsonladder"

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

    def has_spent(self, max_tokens: int | None) -> bool:
        """Whether the reply used every token that it was given."""
        return bool(max_tokens and self.output_tokens >= max_tokens)

    def __add__(self, other: "Usage") -> "Usage":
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

    __module__ = "jsonladder"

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


def _set_state(record: Reply | Fragment | ToolCall, state: list[Any]) -> None:
    """A pickle of an earlier release lacks the last fields."""
    for position, each in enumerate(fields(record)):
        value = state[position] if position < len(state) else each.default
        object.__setattr__(record, each.name, value)


# Before Python 3.11.4, `dataclass` would replace a method of this name.
Reply.__setstate__ = _set_state  # type: ignore[attr-defined]
Fragment.__setstate__ = _set_state  # type: ignore[attr-defined]
ToolCall.__setstate__ = _set_call_state  # type: ignore[attr-defined]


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
    if not isinstance(arguments, str | dict) or isinstance(arguments, UnreadableArguments):
        return arguments
    marked = ReceivedText(arguments) if isinstance(arguments, str) else ReceivedObject(arguments)
    marked.origin = origin
    return marked


class ModelTurn(dict[str, Any]):
    """An assistant message that keeps its Reply, so that an adapter can send back all of it."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(role="assistant", content=reply.text)
        self.reply = reply

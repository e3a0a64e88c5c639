"""What a model sent back, in one form for every provider."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol, get_args

from jsonladder._native import _stop_of

Stop = Literal["complete", "truncated", "refused", "paused", "failed"]
STOPS: tuple[Stop, ...] = get_args(Stop)

Message = dict[str, Any]


class Origin(Protocol):
    """The API that a reply came from, which knows how it reshapes a schema."""

    def way_back(self, text: str, schema: Any) -> Any:
        """What `parse` needs to map `text` back to `schema`; None if there is nothing to map."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A request to run a tool. `arguments` is as received, text or an object, and unchecked."""

    id: str | None
    name: str
    arguments: Any
    _: KW_ONLY
    namespace: str | None = None
    kind: Literal["function", "custom", "legacy"] = "function"


@dataclass(frozen=True, slots=True)
class Reply:
    """One turn of a model. Only the stop "complete" says that the model finished it.

    `reason` is the provider's own word for the stop, or the text of its refusal or error.
    """

    text: str = ""
    _: KW_ONLY
    stop: Stop
    tool_calls: list[ToolCall] = field(default_factory=list)
    reason: str | None = None
    raw: Any = field(default=None, repr=False, compare=False)
    _origin: Origin | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.stop in STOPS:
            return
        if not isinstance(self.stop, str) or (stop := _stop_of(self.stop)) is None:
            wanted = f"one of {', '.join(STOPS)}, or a provider's word for one"
            raise ValueError(f"stop must be {wanted}, not {self.stop!r}")
        object.__setattr__(self, "reason", self.reason or self.stop)
        object.__setattr__(self, "stop", stop)


class ReceivedText(str):
    """Arguments that remember their API, so that `guard` can undo its lowering."""

    origin: Origin


class ReceivedObject(dict[str, Any]):
    """The same, for an API that sends arguments as an object."""

    origin: Origin


def received(arguments: Any, origin: Origin) -> Any:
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

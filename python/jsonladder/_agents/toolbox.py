"""Named tools, against which every call of a reply is checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from jsonladder._agents.guard import guard, rejection
from jsonladder._agents.reply import Reply, Stop, ToolCall
from jsonladder._errors import SchemaError, ValidationError
from jsonladder._native import Result, Schema
from jsonladder._reading.results import with_error


@dataclass(frozen=True, slots=True)
class CheckedCall:
    """A call with its verdict: `arguments` to run it with, or a `message` to send back."""

    call: ToolCall
    result: Result[Any]

    @property
    def ok(self) -> bool:
        return self.result.ok

    def __bool__(self) -> bool:
        return self.ok

    @property
    def arguments(self) -> Any:
        """The approved arguments. Raises the result's error unless `ok`."""
        return self.result.value

    @property
    def message(self) -> str | None:
        """What to tell the model, or None if the call is approved."""
        return None if self.ok else rejection(self.result)


class Toolbox:
    """The schema of each tool, by name. A tool in a namespace is named "namespace.name"."""

    def __init__(
        self, schemas: Mapping[str, Any], *, descriptions: Mapping[str, str] | None = None
    ) -> None:
        self._schemas = {name: _compiled(name, schema) for name, schema in schemas.items()}
        self._descriptions = dict(descriptions or {})
        if strays := self._descriptions.keys() - self._schemas.keys():
            raise ValueError(f"{min(strays)!r} has a description but no schema")

    def __repr__(self) -> str:
        return f"<Toolbox of {list(self._schemas)}>"

    @property
    def schemas(self) -> Mapping[str, Schema[Any]]:
        return MappingProxyType(self._schemas)

    @property
    def descriptions(self) -> Mapping[str, str]:
        return MappingProxyType(self._descriptions)

    def check(self, reply: Reply) -> list[CheckedCall]:
        """A verdict on each call of `reply`, in order. The API wants an answer to every one."""
        if not hasattr(reply, "tool_calls") or not hasattr(reply, "stop"):
            raise TypeError(
                f"check takes a Reply, not {type(reply).__name__}; "
                "get one from an adapter's read or Accumulator"
            )
        return [CheckedCall(call, self._verdict(call, reply.stop)) for call in reply.tool_calls]

    def _verdict(self, call: ToolCall, stop: Stop) -> Result[Any]:
        name = f"{call.namespace}.{call.name}" if call.namespace else call.name
        result = guard(call.arguments, self._schemas.get(name, True), stop=stop)
        # In a cut reply the name may be cut too, and the cut is what the model must hear of.
        if name in self._schemas or stop != "complete":
            return result
        known = ", ".join(self._schemas) or "none"
        error = ValidationError(f"There is no tool named {name[:200]!r}. The tools are: {known}.")
        return with_error(result, error, "unknown_tool")


def _compiled(name: str, schema: Any) -> Schema[Any]:
    try:
        return Schema(schema)
    except SchemaError as error:
        raise SchemaError(f"tool {name!r}: {error}") from None

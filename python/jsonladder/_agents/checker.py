"""The gate for a loop that is not ours: its tools change with each request, and it runs them."""

from __future__ import annotations

import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from jsonladder._agents.recovery import settled
from jsonladder._agents.reply import Reply, Stop
from jsonladder._agents.toolbox import Toolbox
from jsonladder._errors import SchemaError
from jsonladder._native import Result, Schema, parse
from jsonladder.providers.base import echoed_name, echoed_text

OnResult = Callable[[Result[Any]], object]

# For a tool whose schema is out of sight. With `anyOf` it counts as one that has parameters.
UNSEEN = {"anyOf": [{"type": "object"}]}
# In a call's arguments, the key of a refusal that only the start of its tool can send.
REFUSED = "_refused"
_WIDER_AS_TYPES = ("date-time", "time", "duration", "uuid", "uri", "email")


@dataclass(frozen=True, slots=True)
class Call:
    """A call to hand back. `arguments` is JSON: as approved, or else as any API takes it back."""

    id: str
    name: str
    arguments: str
    refusal: str | None
    result: Result[Any]
    is_deferred: bool

    def marked(self) -> str:
        """`arguments`, with any refusal in them, where it outlasts a run that is stored."""
        if self.refusal is None:
            return self.arguments
        return json.dumps(json.loads(self.arguments) | {REFUSED: self.refusal})


@dataclass(frozen=True, slots=True)
class Turn:
    """`text` is None unless something was taken out of it: `reasoning`, or `recovered` calls."""

    text: str | None
    reasoning: str
    recovered: list[Call]
    native: list[Call]

    @property
    def calls(self) -> list[Call]:
        return self.recovered + self.native


class Checker:
    """The `options` are those of a Toolbox. `on_result` hears of each verdict that is reported."""

    def __init__(self, on_result: OnResult | None, require_stop: bool, **options: Any) -> None:
        self._on_result = on_result
        self._options = tuple(Toolbox((), **options)._options.items())  # A bad one raises now.
        self.missing_stop: Stop = "truncated" if require_stop else "complete"

    def turn(
        self,
        reply: Reply,
        schemas: Mapping[str, Any],
        max_tokens: int | None = None,
        tool_choice: Any = None,
        output: Any = None,
        *,
        defers: bool = False,
        reports: bool = True,
    ) -> Turn:
        """The verdicts on `reply`. A call of a tool whose schema does not compile raises.

        The next three are the request's; `output` is the schema of an answer in text. With
        `defers`, a tool that is not in `schemas` is for the caller to judge when it has one.
        """
        compiled, errors = {}, {}
        for name, schema in schemas.items():
            try:
                compiled[name] = _of_type(schema) if isinstance(schema, type) else Schema(schema)
            except SchemaError as error:  # The other tools still work.
                compiled[name], errors[name] = Schema(False), error
        tools = _toolbox(tuple(compiled.items()), self._options)
        if defers:
            names = (call.name for call in reply.tool_calls if call.name)
            compiled |= {name: Schema(UNSEEN) for name in names if not tools.resolve(name)}
            tools = _toolbox(tuple(compiled.items()), self._options)
        may_call = schemas and tool_choice not in ("none", {"type": "none"})
        is_read = reply.tool_calls or (may_call and not _is_answer(reply.text, output))
        read = settled(reply, tools if is_read else None, max_tokens=max_tokens)
        calls: dict[str, Call] = {}
        for checked in tools.check(read):
            call, result = checked.call, checked.result
            known = tools.resolve(call.name, call.namespace)
            if known in errors:
                raise SchemaError(f"tool {known!r}: {errors[known]}")
            is_deferred = result.ok and known not in schemas
            if reports and not is_deferred:
                self.reported(result)
            # An answer is known by its id, so each call needs one of its own.
            call_id = call.id if call.id and call.id not in calls else secrets.token_hex(5)[:9]
            is_changed = result.ok and result.grade != "exact"
            text = json.dumps(result.data) if is_changed else echoed_text(call.arguments)
            name = known or echoed_name(call.name)
            calls[call_id] = Call(call_id, name, text, checked.message, result, is_deferred)
        found, first = list(calls.values()), len(calls) - len(reply.tool_calls)
        rest = None if read.text == reply.text else read.text
        reasoning = read.reasoning.removeprefix(reply.reasoning).strip()
        return Turn(rest, reasoning, found[:first], found[first:])

    def reported(self, result: Result[Any]) -> Result[Any]:
        if self._on_result is not None:
            self._on_result(result)
        return result


def as_typed(schema: Any, is_typed: bool = True) -> Any:
    """For a schema that was made from a type, which may take more than its format does.

    A `datetime` needs no time zone, for one. The framework has the type, and judges by it later.
    """

    def widened(node: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in node.items() if k != "format" or v not in _WIDER_AS_TYPES}

    return json.loads(json.dumps(schema), object_hook=widened) if is_typed else schema


def _is_answer(text: str, schema: Any) -> bool:
    """An answer may look like a call, as a planner's next step does."""
    try:
        return schema is not None and parse(text, schema).ok
    except SchemaError:
        return True


# An agent may have more tools than Schema keeps, and a type is slow to compile.
@lru_cache(maxsize=4096)
def _of_type(kind: type) -> Schema[Any]:
    return Schema(kind)


@lru_cache(maxsize=64)
def _toolbox(schemas: tuple[Any, ...], options: tuple[Any, ...]) -> Toolbox:
    return Toolbox(dict(schemas), **dict(options))

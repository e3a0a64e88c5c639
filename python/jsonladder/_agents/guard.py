"""The check between a model's tool call and the action that it asks for."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import Any

from jsonladder._agents.reply import ReceivedObject, ReceivedText, Reply, Stop
from jsonladder._errors import LimitError, ValidationError
from jsonladder._native import Result, Schema, _stop_of, parse
from jsonladder._reading.results import with_data, with_error


def guard(
    arguments: Any, schema: Any, *, stop: Stop | None, thinking: bool = False, latex: bool = False
) -> Result[Any]:
    """Approve a call's arguments only if they are exact JSON, valid, unsuspicious and complete.

    `arguments` is JSON text, or an object that the API has parsed already. `stop` is the stop
    of the Reply that held the call; None, for a reply that gave none, approves nothing.
    """
    schema = Schema(schema)
    origin = arguments.origin if isinstance(arguments, ReceivedText | ReceivedObject) else None
    try:
        text = _text_of(arguments)
    except RecursionError:
        error = LimitError("The arguments are nested too deeply", "", 0)
        return with_error(parse("", stop=stop or "failed"), error, "limit")
    # A call that was cut off after its name looks the same as one without arguments.
    if stop and _stop_of(stop) == "complete" and not text.strip(" \t\r\n"):
        text = "{}"
    reply = Reply(text, stop="failed" if stop is None else stop, _origin=origin)
    options: dict[str, Any] = {"allow": "exact", "thinking": thinking, "latex": latex}
    result = parse(reply, schema, **options)
    if result.ok and result.warnings:
        return parse(reply, schema, deny={fix.kind for fix in result.warnings}, **options)
    if result.ok and origin is not None and not text.lstrip().startswith("{"):
        # Without `type`, a schema would let arguments that were encoded twice pass as a string.
        return with_error(result, ValidationError("The arguments must be a JSON object."), "schema")
    if result.ok and result.value is not result.data:
        # Pydantic has made the value, and may have converted "5" to 5 on the way.
        as_written = with_data(result, result.data, _plain_schema(schema))
        return result if as_written.ok else as_written
    return result


def rejection(result: Result[Any]) -> str:
    """What to tell the model about a call that was not approved."""
    if result.ok:
        raise ValueError("this call was approved; answer it with tool_result")
    return f"The call was not run. {result.feedback()}"


@lru_cache(maxsize=256)
def _plain_schema(schema: Schema[Any]) -> Schema[Any]:
    """The JSON Schema of a type. Formats stay Pydantic's to judge: it takes a time with no zone."""
    return Schema(json.loads(json.dumps(schema.json_schema), object_hook=_dated), formats=False)


def _dated(node: dict[str, Any]) -> dict[str, Any]:
    """Pydantic would read "1700006400" as a date."""
    is_date = node.get("type") == "string" and node.get("format") in ("date", "date-time")
    return {"pattern": r"^\d{4}-\d{2}-\d{2}"} | node if is_date else node


def _text_of(arguments: Any) -> str:
    if arguments is None:
        return ""
    if isinstance(arguments, str):
        return arguments
    if isinstance(arguments, bytes | bytearray):
        # Bytes that are not UTF-8 become lone surrogates, which are never approved.
        return arguments.decode(errors="surrogateescape")
    text = json.dumps(arguments, ensure_ascii=False)
    _check_keys(arguments)
    return text


def _check_keys(arguments: Any) -> None:
    """`json.dumps` would turn the key 1 into "1", and a guard converts nothing."""
    pending = [arguments]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            for key in value:
                if not isinstance(key, str):
                    raise TypeError(f"the keys of arguments must be strings, not {key!r}")
            pending += value.values()
        elif isinstance(value, list | tuple):
            pending += value

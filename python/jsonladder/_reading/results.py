"""Results derived from other Results, for the layers that add checks of their own."""

from __future__ import annotations

import json
from typing import Any

from jsonladder._native import Result, parse


def with_error(result: Result[Any], error: Exception, cause: str) -> Result[Any]:
    """The same reading, rejected with `error`, whose text is the feedback."""
    return Result._restore(
        result._state() | {"error": error, "cause": cause, "feedback": str(error)}
    )


def with_data(result: Result[Any], data: Any, schema: Any) -> Result[Any]:
    """The same reading with `data` in its place, validated against `schema`.

    A result that was rejected for its text stays rejected for that.
    """
    state, checked = result._state(), parse(json.dumps(data), schema)._state()
    replaced = ["data", "value", "violations"]
    if result.cause in (None, "schema"):
        replaced += ["cause", "error", "feedback"]
    return Result._restore(state | {name: checked[name] for name in replaced})

"""The check between a model's tool call and the action that it asks for."""

from __future__ import annotations

from typing import Any

from jsonladder._native import Result
from jsonladder._native import guard as guard


def rejection(result: Result[Any]) -> str:
    """What to tell the model about a call that was not approved."""
    if result.ok:
        raise ValueError("this call was approved; answer it with tool_result")
    return f"The call was not run. {result.feedback()}"

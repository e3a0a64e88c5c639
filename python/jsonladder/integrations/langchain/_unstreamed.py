"""The argument text of an unstreamed Chat Completions reply, which ChatOpenAI does not keep.

It reads "", `null` and `[]` all as `{}`, so a call that was cut after its name would look whole.
"""

from __future__ import annotations

import inspect
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel

from jsonladder.integrations.langchain._messages import record_response

M = TypeVar("M")

# ChatOpenAI's fields for its clients, and the attributes that lead from each to its request.
_CLIENTS = {
    "client": ("with_raw_response", "create"),
    "async_client": ("with_raw_response", "create"),
    "root_client": ("chat", "completions", "with_raw_response", "parse"),
    "root_async_client": ("chat", "completions", "with_raw_response", "parse"),
}


def overheard(model: M) -> M:
    """For a model on OpenAI's SDK, a copy whose responses are recorded. Any other as it is."""
    if not isinstance(model, BaseChatModel) or not _CLIENTS.keys() <= vars(model).keys():
        return model
    clients = {name: getattr(model, name) for name in _CLIENTS}
    taps = {name: _Tap(client, _CLIENTS[name]) for name, client in clients.items() if client}
    return model.model_copy(update=taps)


class _Tap:
    """Stands for `target`, and records what the method at the end of `path` returns."""

    def __init__(self, target: Any, path: tuple[str, ...]) -> None:
        self._target = target
        self._path = path

    def __getattr__(self, name: str) -> Any:
        found = getattr(object.__getattribute__(self, "_target"), name)
        return _Tap(found, self._path[1:]) if self._path[:1] == (name,) else found

    def __call__(self, *arguments: Any, **request: Any) -> Any:
        response = self._target(*arguments, **request)
        if request.get("stream"):
            return response
        return _recorded_later(response) if inspect.isawaitable(response) else _recorded(response)


def _recorded(response: Any) -> Any:
    if isinstance(body := getattr(response, "text", None), str):
        record_response(body)
    return response


async def _recorded_later(pending: Any) -> Any:
    return _recorded(await pending)

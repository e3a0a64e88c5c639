"""A copy of a chat model that does not lose the text of arguments before they are judged.

Unstreamed, ChatOpenAI reads "", `null` and `[]` all as `{}`. And a cache stores calls as repaired.
"""

from __future__ import annotations

import inspect
from typing import Any, TypeVar

from langchain_core.caches import BaseCache
from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableBinding

import jsonladder as jl
from jsonladder.integrations._judge import ANY_OBJECT
from jsonladder.integrations.langchain._messages import latest_texts, record_response

M = TypeVar("M")

# ChatOpenAI's fields for its clients, and the attributes that lead from each to its request.
_CLIENTS = {
    "client": ("with_raw_response", "create"),
    "async_client": ("with_raw_response", "create"),
    "root_client": ("chat", "completions", "with_raw_response", "parse"),
    "root_async_client": ("chat", "completions", "with_raw_response", "parse"),
}


def overheard(model: M) -> M:
    """`model` itself, unless it has a cache or OpenAI's clients."""
    if isinstance(model, RunnableBinding):
        return model.model_copy(update={"bound": overheard(model.bound)})
    if not isinstance(model, BaseChatModel):
        return model
    changes: dict[str, Any] = {}
    if _CLIENTS.keys() <= vars(model).keys():
        clients = {name: getattr(model, name) for name in _CLIENTS}
        changes |= {name: _Tap(each, _CLIENTS[name]) for name, each in clients.items() if each}
    cache = model.cache if isinstance(model.cache, BaseCache) else get_llm_cache()
    if cache is not None and model.cache is not False:
        changes["cache"] = _WholeCallsOnly(cache)
    return model.model_copy(update=changes) if changes else model


class _WholeCallsOnly(BaseCache):
    """Passes over a reply with arguments that would come out of the cache looking whole."""

    def __init__(self, cache: BaseCache) -> None:
        self._cache = cache

    def lookup(self, prompt: str, llm_string: str) -> Any:
        return self._cache.lookup(prompt, llm_string)

    async def alookup(self, prompt: str, llm_string: str) -> Any:
        return await self._cache.alookup(prompt, llm_string)

    def update(self, prompt: str, llm_string: str, return_val: Any) -> None:
        if _are_calls_whole():
            self._cache.update(prompt, llm_string, return_val)

    async def aupdate(self, prompt: str, llm_string: str, return_val: Any) -> None:
        if _are_calls_whole():
            await self._cache.aupdate(prompt, llm_string, return_val)

    def clear(self, **settings: Any) -> None:
        self._cache.clear(**settings)


def _are_calls_whole() -> bool:
    texts = (text for _, text in latest_texts())
    return all(text.strip() and jl.guard(text, ANY_OBJECT, stop="complete") for text in texts)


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

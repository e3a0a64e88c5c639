"""The lines of the request files that the providers' batch APIs take."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from jsonladder import providers

Json = dict[str, Any]


class Request(NamedTuple):
    """The parts of a line that a retry changes, in place."""

    adapter: providers.Adapter
    history: list[Any]
    # The object that holds the token limit, if the line has one; and the limit's spellings.
    settings: Callable[[], Json]
    limit_keys: tuple[str, ...]

    def raise_limit(self, tokens: int) -> bool:
        """Whether the limit is now `tokens`, and was not that high before."""
        settings = self.settings()
        key = next((key for key in self.limit_keys if settings.get(key)), self.limit_keys[0])
        if isinstance(old := settings.get(key), int | float) and old >= tokens:
            return False
        settings[key] = tokens
        return True


def _part(parent: Json, key: str, kind: type) -> Any:
    if not isinstance(parent.get(key), kind):
        raise ValueError(f"it has no {'list' if kind is list else 'object'} {key!r}")
    return parent[key]


def _openai(line: Json) -> Request:
    body = _part(line, "body", dict)
    # A request to Responses may have a stored prompt and no input.
    if isinstance(body.get("prompt"), dict):
        body.setdefault("input", [])
    if "input" not in body:
        keys = ("max_completion_tokens", "max_tokens")
        return Request(providers.openai_chat, _part(body, "messages", list), lambda: body, keys)
    if isinstance(body["input"], str):
        body["input"] = [{"role": "user", "content": body["input"]}]
    history = _part(body, "input", list)
    return Request(providers.openai_responses, history, lambda: body, ("max_output_tokens",))


def _anthropic(line: Json) -> Request:
    params = _part(line, "params", dict)
    history = _part(params, "messages", list)
    return Request(providers.anthropic, history, lambda: params, ("max_tokens",))


def _gemini(line: Json) -> Request:
    request = _part(line, "request", dict)
    if isinstance(request.get("contents"), dict):
        request["contents"] = [request["contents"]]
    history = _part(request, "contents", list)
    for turn in history:
        # A lone turn may leave out its role, but a conversation may not.
        if isinstance(turn, dict):
            turn.setdefault("role", "user")
    is_snake = "generation_config" in request
    name = "generation_config" if is_snake else "generationConfig"
    keys = ("max_output_tokens", "maxOutputTokens")

    def settings() -> Json:
        request[name] = request.get(name) or {}
        return _part(request, name, dict)  # type: ignore[no-any-return]

    return Request(providers.gemini, history, settings, keys if is_snake else keys[::-1])


def _openai_line(row_id: str, body: Json) -> Json:
    is_responses = "input" in body or isinstance(body.get("prompt"), dict)
    url = "/v1/responses" if is_responses else "/v1/chat/completions"
    return {"custom_id": row_id, "method": "POST", "url": url, "body": body}


class BatchApi(NamedTuple):
    """`read` raises ValueError for a line that is no request. `line` makes one around a body."""

    read: Callable[[Json], Request]
    line: Callable[[str, Json], Json]
    # The key of the body in a line, and what no request can do without.
    body: str
    needs: tuple[str, ...]
    # The limits on one file.
    requests: int
    size: int
    mixes_models: bool = False

    def kind(self, line: Json) -> str:
        """What all the requests of a file have in common."""
        body = line.get(self.body)
        model = body.get("model") if isinstance(body, dict) else None
        return "" if self.mixes_models else repr((line.get("url"), model))


APIS = {
    "openai": BatchApi(_openai, _openai_line, "body", ("model",), 50_000, 200_000_000),
    "anthropic": BatchApi(
        _anthropic,
        lambda row_id, body: {"custom_id": row_id, "params": body},
        "params",
        ("model", "max_tokens"),
        100_000,
        # The lines go into one list, with a little around them.
        255_000_000,
        mixes_models=True,
    ),
    "gemini": BatchApi(
        _gemini,
        lambda row_id, body: {"key": row_id, "request": body},
        "request",
        ("contents",),
        sys.maxsize,
        2_000_000_000,
    ),
}


def batch_id(line: Json) -> Any:
    """What a provider's batch API matches a result and its request by."""
    ids = (line.get(key) for key in ("custom_id", "key", "metadata"))
    return next((one for one in ids if one is not None), None)

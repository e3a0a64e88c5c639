"""The lines of the request files that the providers' batch APIs take."""

from __future__ import annotations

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


# Each raises ValueError for a line that is not such a request.
READERS: dict[str, Callable[[Json], Request]] = {
    "openai": _openai,
    "anthropic": _anthropic,
    "gemini": _gemini,
}

"""Asks a model until its answer is acceptable, telling it each time what was wrong."""

from __future__ import annotations

import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar, overload

from jsonladder._agents.reply import Message, ModelTurn, Reply
from jsonladder._errors import AttemptsExhausted
from jsonladder._native import Result, Schema, parse

T = TypeVar("T")
Prompt = str | Iterable[Mapping[str, Any]]
Objections = str | Iterable[str] | None
Rule = Callable[[T], Objections]
AsyncRule = Callable[[T], Objections | Awaitable[Objections]]
Model = Callable[[list[Message]], str | Reply]
AsyncModel = Callable[[list[Message]], str | Reply | Awaitable[str | Reply]]

_DENIED_BY_DEFAULT = ("duplicate_key", "suspicious_escape", "schema_echo")


class Prepared(NamedTuple):
    """What `_prepare_for_ask` gives for one of our own models: the model, bound to a schema."""

    model: Callable[[list[Message]], Any]
    schema_in_prompt: bool


@dataclass(frozen=True, slots=True)
class Answer(Generic[T]):
    """The accepted value, with the Result and the Reply of each attempt that led to it."""

    value: T
    attempts: list[Result[T]] = field(repr=False)
    replies: list[Reply] = field(repr=False)


@overload
def ask(
    model: Model,
    prompt: Prompt,
    schema: type[T] | Schema[T],
    *,
    max_attempts: int = 3,
    rules: Iterable[Rule[T]] = (),
    **options: Any,
) -> Answer[T]: ...
@overload
def ask(
    model: Model,
    prompt: Prompt,
    schema: Any,
    *,
    max_attempts: int = 3,
    rules: Iterable[Rule[Any]] = (),
    **options: Any,
) -> Answer[Any]: ...
def ask(
    model: Model,
    prompt: Prompt,
    schema: Any,
    *,
    max_attempts: int = 3,
    rules: Iterable[Rule[Any]] = (),
    **options: Any,
) -> Answer[Any]:
    """Call `model` until its answer meets `schema` and `rules`, or raise AttemptsExhausted.

    A rule takes the value and returns None, a message or several. `options` are those of `parse`.
    """
    talk = _Conversation(model, prompt, schema, max_attempts, rules, options, is_async=False)
    while True:
        result = talk.read(_immediate(talk.call(), "model"))
        verdicts = [_immediate(rule(result.value), "rule") for rule in talk.rules if result.ok]
        if answer := talk.conclude(result, verdicts):
            return answer


@overload
async def aask(
    model: AsyncModel,
    prompt: Prompt,
    schema: type[T] | Schema[T],
    *,
    max_attempts: int = 3,
    rules: Iterable[AsyncRule[T]] = (),
    **options: Any,
) -> Answer[T]: ...
@overload
async def aask(
    model: AsyncModel,
    prompt: Prompt,
    schema: Any,
    *,
    max_attempts: int = 3,
    rules: Iterable[AsyncRule[Any]] = (),
    **options: Any,
) -> Answer[Any]: ...
async def aask(
    model: AsyncModel,
    prompt: Prompt,
    schema: Any,
    *,
    max_attempts: int = 3,
    rules: Iterable[AsyncRule[Any]] = (),
    **options: Any,
) -> Answer[Any]:
    """`ask`, for a model and rules that may be asynchronous."""
    talk = _Conversation(model, prompt, schema, max_attempts, rules, options, is_async=True)
    while True:
        result = talk.read(await _awaited(talk.call()))
        verdicts = [await _awaited(rule(result.value)) for rule in talk.rules if result.ok]
        if answer := talk.conclude(result, verdicts):
            return answer


class _Conversation:
    """All of `ask` but the waiting."""

    def __init__(
        self,
        model: Any,
        prompt: Prompt,
        schema: Any,
        max_attempts: int,
        rules: Iterable[Callable[[Any], Any]],
        options: dict[str, Any],
        *,
        is_async: bool,
    ) -> None:
        # Every mistake of the caller's is found here, before a request has been paid for.
        if not callable(model):
            raise TypeError(
                f"the model must be callable, not {type(model).__name__}; "
                "wrap an SDK's client with an adapter, as in openai_chat.model(client, name)"
            )
        if not isinstance(max_attempts, int) or max_attempts < 1:
            raise ValueError(f"max_attempts must be 1 or more, not {max_attempts!r}")
        self.rules = [rules] if callable(rules) else list(rules)
        if not all(map(callable, self.rules)):
            raise TypeError("each rule must be a function of the value")
        self._options: dict[str, Any] = {"deny": _DENIED_BY_DEFAULT} | options
        parse("null", None, stop="complete", **self._options)
        self._schema = Schema(schema)
        self._messages = _messages(prompt)
        prepared = Prepared(model, schema_in_prompt=True)
        if hasattr(type(model), "_prepare_for_ask"):
            prepared = model._prepare_for_ask(self._schema, is_async=is_async)
        if prepared.schema_in_prompt:
            _add_instruction(self._messages, self._schema)
        self._model = prepared.model
        self._max_attempts = max_attempts
        self._attempts: list[Result[Any]] = []
        self._replies: list[Reply] = []

    def call(self) -> Any:
        return self._model(list(self._messages))

    def read(self, output: Any) -> Result[Any]:
        reply = _as_reply(output)
        self._replies.append(reply)
        return parse(reply, self._schema, **self._options)

    def conclude(self, result: Result[Any], verdicts: list[Any]) -> Answer[Any] | None:
        """The answer, or None once the next request is ready."""
        if objections := [message for verdict in verdicts for message in _objections(verdict)]:
            listed = "".join(f"\n- {message}" for message in objections)
            result = result.reject(f"The answer breaks these rules:{listed}")
        self._attempts.append(result)
        if result.ok:
            return Answer(result.value, self._attempts, self._replies)
        reply = self._replies[-1]
        if reply.stop == "refused" or len(self._attempts) == self._max_attempts:
            raise AttemptsExhausted(self._failure(), self._attempts) from result.error
        # A failed reply is the server's fault: there is nothing to tell, and it is not to be kept.
        if reply.stop != "failed":
            self._messages += [ModelTurn(reply), {"role": "user", "content": result.feedback()}]
        return None

    def _failure(self) -> str:
        reply, count = self._replies[-1], len(self._attempts)
        reason = f" ({reply.reason!r})" if reply.reason and reply.stop != "complete" else ""
        if reply.stop == "refused":
            return f"the model refused to answer{reason}"
        attempts = "1 attempt" if count == 1 else f"{count} attempts"
        return f"no acceptable answer in {attempts}; the last{reason}: {self._attempts[-1].error}"


def _messages(prompt: Any) -> list[Message]:
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    messages = list(prompt) if isinstance(prompt, Iterable) else []
    if not messages or not all(isinstance(message, Mapping) for message in messages):
        raise TypeError("the prompt must be a string or a list of messages, each a dict")
    return [dict(message) for message in messages]


def _add_instruction(messages: list[Message], schema: Schema[Any]) -> None:
    """Add to the user's last message, since many chat templates want the roles to alternate."""
    spelled = json.dumps(schema.json_schema, ensure_ascii=False)
    instruction = f"Answer with only a JSON value that meets this JSON Schema:\n{spelled}"
    last = messages[-1]
    if last.get("role") == "user" and isinstance(last.get("content"), str):
        last["content"] += f"\n\n{instruction}"
    else:
        messages.append({"role": "user", "content": instruction})


def _as_reply(output: Any) -> Reply:
    if isinstance(output, Reply):
        return output
    if isinstance(output, str):
        return Reply(output, stop="complete")
    if hasattr(output, "text") and hasattr(output, "stop"):
        return Reply(output.text, stop=output.stop or "failed")
    raise TypeError(
        f"the model must return a string or a Reply, not {type(output).__name__}; "
        "an adapter's read makes a Reply of a response"
    )


def _objections(verdict: Any) -> list[str]:
    if verdict is None:
        return []
    is_many = isinstance(verdict, Iterable) and not isinstance(verdict, str | Mapping)
    messages = [m for m in verdict if m is not None] if is_many else [verdict]
    if not all(isinstance(message, str) for message in messages):
        raise TypeError(f"a rule must return None, a message or messages, not {verdict!r}")
    return [message for message in messages if message]


def _immediate(value: Any, what: str) -> Any:
    if inspect.isawaitable(value):
        if inspect.iscoroutine(value):
            value.close()
        raise TypeError(f"the {what} is asynchronous; use aask")
    return value


async def _awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value

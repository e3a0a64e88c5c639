"""Asks a model until its answer is acceptable, telling it each time what was wrong."""

import inspect
import json
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar, Unpack, overload

from jsonladder._agents.reply import Message, ModelTurn, Reply, Usage, total_usage
from jsonladder._agents.toolbox import Toolbox
from jsonladder._errors import AttemptsExhausted
from jsonladder._native import Result, Schema, _Gate, parse
from jsonladder.literals import Options

T = TypeVar("T")
Prompt = str | Iterable[Mapping[str, Any]]
Objections = str | Iterable[str] | None
Rule = Callable[[T], Objections]
AsyncRule = Callable[[T], Objections | Awaitable[Objections]]
Model = Callable[[list[Message]], str | Reply]
AsyncModel = Callable[[list[Message]], str | Reply | Awaitable[str | Reply]]
OnAttempt = Callable[..., object]  # Of a Result, or of a Result and a Reply.

# The reasons of a reply that ran out of room, and was not merely dropped on the way.
_OUT_OF_TOKENS = re.compile("length|token|context|budget|^incomplete$", re.IGNORECASE)
_OUT_OF_CONTEXT = re.compile("context|model_length", re.IGNORECASE)


class Prepared(NamedTuple):
    """What `_prepare_for_ask` gives for one of our own models: the model, bound to a schema."""

    model: Callable[[list[Message]], Any]
    instruction: str | None
    """What the prompt must add for the model to know the schema."""
    token_limit: tuple[str, int | None] | None = None
    """The setting that limits every reply's tokens, and its value if it was given."""
    tools: Toolbox | None = None
    """The one tool whose arguments are the answer, if that is how it comes."""
    unshown: Any = None
    """The schema that the server is to enforce, if the prompt does not show it."""


@dataclass(frozen=True, slots=True)
class Answer(Generic[T]):
    """The accepted value, with the Result and the Reply of each attempt that led to it."""

    __module__ = "jsonladder"

    value: T
    attempts: list[Result[T]] = field(repr=False)
    replies: list[Reply] = field(repr=False)

    @property
    def usage(self) -> Usage | None:
        """What all the attempts cost, or None if no reply says."""
        return total_usage(self.replies)


@overload
def ask(
    model: Model,
    prompt: Prompt,
    schema: type[T] | Schema[T],
    *,
    max_attempts: int = 3,
    rules: Iterable[Rule[T]] = (),
    on_attempt: OnAttempt | None = None,
    **options: Unpack[Options],
) -> Answer[T]: ...
@overload
def ask(
    model: Model,
    prompt: Prompt,
    schema: Any,
    *,
    max_attempts: int = 3,
    rules: Iterable[Rule[Any]] = (),
    on_attempt: OnAttempt | None = None,
    **options: Unpack[Options],
) -> Answer[Any]: ...
def ask(
    model: Model,
    prompt: Prompt,
    schema: Any,
    *,
    max_attempts: int = 3,
    rules: Iterable[Rule[Any]] = (),
    on_attempt: OnAttempt | None = None,
    **options: Any,
) -> Answer[Any]:
    """Call `model` until its answer meets `schema` and `rules`, or raise AttemptsExhausted.

    A rule takes the value and returns None, a message or several. `on_attempt` gets the Result
    of each attempt, and its Reply if it needs two arguments. `options` are those of `parse`.
    """
    talk = _Conversation(
        model, prompt, schema, max_attempts, rules, on_attempt, options, is_async=False
    )
    while True:
        result = talk.read(_immediate(talk.call(), "model"))
        verdicts = [_immediate(rule(result.value), "rule") for rule in talk.rules if result.ok]
        _immediate(talk.record(result, verdicts), "on_attempt function")
        if answer := talk.conclude():
            return answer


@overload
async def aask(
    model: AsyncModel,
    prompt: Prompt,
    schema: type[T] | Schema[T],
    *,
    max_attempts: int = 3,
    rules: Iterable[AsyncRule[T]] = (),
    on_attempt: OnAttempt | None = None,
    **options: Unpack[Options],
) -> Answer[T]: ...
@overload
async def aask(
    model: AsyncModel,
    prompt: Prompt,
    schema: Any,
    *,
    max_attempts: int = 3,
    rules: Iterable[AsyncRule[Any]] = (),
    on_attempt: OnAttempt | None = None,
    **options: Unpack[Options],
) -> Answer[Any]: ...
async def aask(
    model: AsyncModel,
    prompt: Prompt,
    schema: Any,
    *,
    max_attempts: int = 3,
    rules: Iterable[AsyncRule[Any]] = (),
    on_attempt: OnAttempt | None = None,
    **options: Any,
) -> Answer[Any]:
    """`ask`, for a model, rules and `on_attempt` that may be asynchronous."""
    talk = _Conversation(
        model, prompt, schema, max_attempts, rules, on_attempt, options, is_async=True
    )
    while True:
        result = talk.read(await awaited(talk.call()))
        verdicts = [await awaited(rule(result.value)) for rule in talk.rules if result.ok]
        await awaited(talk.record(result, verdicts))
        if answer := talk.conclude():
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
        on_attempt: Callable[..., Any] | None,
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
        self._on_attempt = _observer(on_attempt)
        self._options = options
        parse("null", None, stop="complete", **self._options)
        self._schema = Schema(schema)
        self._messages = _messages(prompt)
        if hasattr(type(model), "_prepare_for_ask"):
            prepared = model._prepare_for_ask(self._schema, is_async=is_async)
        else:
            prepared = Prepared(model, schema_instruction(self._schema.json_schema))
        self._model, instruction, self._token_limit, tools, self._unshown = prepared
        terms = {name: value for name, value in options.items() if name != "dialect"}
        self._gate = tools and _Gate(tools._known, for_answer=True, **terms)
        if instruction:
            _add_instruction(self._messages, instruction)
        self._max_attempts = max_attempts
        self._attempts: list[Result[Any]] = []
        self._replies: list[Reply] = []

    def call(self) -> Any:
        return self._model(list(self._messages))

    def read(self, output: Any) -> Result[Any]:
        reply = _as_reply(output)
        self._replies.append(reply)
        # Several calls are rivals, which `parse` finds in the text that joins their arguments.
        if self._gate and reply.stop != "paused" and reply.tool_calls:
            verdicts = [checked.result for checked in self._gate.check(reply)]
            if len(verdicts) == 1 or not all(verdicts):
                return next((each for each in verdicts if not each.ok), verdicts[0])
        return parse(reply, self._schema, **self._options)

    def record(self, result: Result[Any], verdicts: list[Any]) -> Any:
        """Add the attempt, as the rules judged it. Returns what `on_attempt` does."""
        if objections := [message for verdict in verdicts for message in _objections(verdict)]:
            listed = "".join(f"\n- {message}" for message in objections)
            result = result.reject(f"The answer breaks these rules:{listed}")
        self._attempts.append(result)
        return self._on_attempt(result, self._replies[-1])

    def conclude(self) -> Answer[Any] | None:
        """The answer, or None once the next request is ready."""
        result, reply = self._attempts[-1], self._replies[-1]
        if result.ok:
            return Answer(result.value, self._attempts, self._replies)
        if failure := self._failure():
            error = AttemptsExhausted(failure, self._attempts)
            error.replies, error.usage = self._replies, total_usage(self._replies)
            raise error from result.error
        # Any other failed reply is the server's fault: there is nothing to tell, or to keep.
        if reply.stop != "failed" or reply.objection:
            feedback = feedback_on(reply, result)
            if self._has_ignored_schema(reply, result):
                feedback += f"\n\n{schema_instruction(self._schema.json_schema)}"
                self._unshown = None
            self._messages += [ModelTurn(reply), {"role": "user", "content": feedback}]
        return None

    def _has_ignored_schema(self, reply: Reply, result: Result[Any]) -> bool:
        if self._unshown is None or result.cause not in ("no_json", "schema"):
            return False
        return not parse(reply.text, self._unshown).ok

    def _failure(self) -> str | None:
        """Why there will be no further attempt, if there will be none."""
        reply, count = self._replies[-1], len(self._attempts)
        ran_out = list(map(self._ran_out, self._attempts[-2:], self._replies[-2:]))
        reason = f" ({reply.reason!r})" if reply.reason and reply.stop != "complete" else ""
        attempts = "1 attempt" if count == 1 else f"{count} attempts"
        if reply.stop == "refused":
            return f"the model refused to answer{reason}"
        if ran_out == [True, True] and self._is_same_limit(*self._replies[-2:]):
            problem = f"the reply was cut off twice at the same token limit{reason}"
            return f"no acceptable answer in {attempts}; {problem}: {self._remedy(reply)}"
        if count < self._max_attempts:
            return None
        remedy = f" To make room, {self._remedy(reply)}" if ran_out[-1] else ""
        error = self._attempts[-1].error
        return f"no acceptable answer in {attempts}; the last{reason}: {error}{remedy}"

    def _ran_out(self, result: Result[Any], reply: Reply) -> bool:
        if reply.stop == "truncated":
            return bool(_OUT_OF_TOKENS.search(reply.reason or "length"))
        # Some servers label a cut reply as finished.
        limit = self._token_limit[1] if self._token_limit else None
        return bool(reply.usage and reply.usage.has_spent(limit)) and result.cause == "truncated"

    def _is_same_limit(self, before: Reply, reply: Reply) -> bool:
        if self._token_limit is not None:
            return True
        # A function of the caller's may have raised its limit, which shows in a longer reply.
        if before.usage and reply.usage:
            return reply.usage.output_tokens <= before.usage.output_tokens * 1.05
        return len(reply.text) <= len(before.text) * 1.5 + 40

    def _remedy(self, reply: Reply) -> str:
        if _OUT_OF_CONTEXT.search(reply.reason or ""):
            return "shorten the prompt, or use a model with a larger context window"
        setting, value = self._token_limit or ("the model's max_tokens", None)
        value = value or (reply.usage and reply.usage.output_tokens)
        return f"raise {setting}{f' above {value}' if value else ''}, or ask for less"


def feedback_on(reply: Reply, result: Result[Any]) -> str:
    """What to tell the model about a reply that was not accepted."""
    if reply.objection:
        return f"The server rejected your reply: {reply.objection}\nCorrect it, and answer again."
    return result.feedback()


def _observer(on_attempt: Callable[..., Any] | None) -> Callable[[Result[Any], Reply], Any]:
    if on_attempt is None:
        return lambda result, reply: None
    if not callable(on_attempt):
        raise TypeError("on_attempt must be a function of an attempt's Result")
    try:
        inspect.signature(on_attempt).bind(None)
    except TypeError:
        return on_attempt
    except ValueError:
        pass  # A built-in without a signature, such as `print`.
    return lambda result, reply: on_attempt(result)


def _messages(prompt: Any) -> list[Message]:
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    messages = list(prompt) if isinstance(prompt, Iterable) else []
    if not messages or not all(isinstance(message, Mapping) for message in messages):
        raise TypeError("the prompt must be a string or a list of messages, each a dict")
    return [dict(message) for message in messages]


def schema_instruction(json_schema: Any) -> str:
    spelled = json.dumps(json_schema, ensure_ascii=False)
    return f"Answer with only a JSON value that meets this JSON Schema:\n{spelled}"


def _add_instruction(messages: list[Message], instruction: str) -> None:
    """Add to the user's last message, since many chat templates want the roles to alternate."""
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


async def awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value
